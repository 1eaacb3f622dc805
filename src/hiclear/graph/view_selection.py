"""Selection and weighting of the views of a network by their agreement with each other.

The paper's α rewards a view for matching an S that the view itself shaped, so a view with permuted nodes scores as
well as a real one. Here each view is scored only against the leading eigenvectors of the other views.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.sparse.csgraph import connected_components

from hiclear.graph.matrices import Matrix, compute_degrees, get_stored_values, normalize_adjacency
from hiclear.graph.partitions import renumber_labels
from hiclear.graph.records import ViewStatus
from hiclear.graph.regimes import is_knn_view
from hiclear.graph.separated_clusters import has_cluster_structure
from hiclear.graph.sparsity_pattern import SparsityPattern
from hiclear.graph.spectrum import DEGREE_REGULARIZATION, approximate_spectrum
from hiclear.graph.view_fusion import estimate_view_weights, fuse_views, standardize_views

_BASIS_RANK = 10
# A view is dropped only if other views agree with a z-score above the first value, and it stays below the second.
# The interval between them protects the weakest of several equally weak views.
_DECISIVE_Z_SCORE = 8.0
_SIGNIFICANT_Z_SCORE = 4.0
_MIN_RELATIVE_LINK_Z_SCORE = 0.4  # likewise for few links, as a fraction of the best view's z-score
_MIN_RELATIVE_SIGNAL = 0.1  # a view with less than this fraction of the largest signal is dropped as noise
_MIN_NODE_COUNT = 4  # the null variance of the agreement is undefined for fewer nodes


@dataclass(frozen=True)
class ViewWeights:
    """The result of `weigh_views`. Each field has one element per view."""

    alpha: np.ndarray  # sums to 1, and is 0 for a dropped view
    agreement: np.ndarray  # the largest z-score of agreement with another view that was kept, or 0
    status: list[ViewStatus]


def weigh_views(
    views: Sequence[Matrix],
    rng: np.random.Generator,
    *,
    links: Matrix | None = None,
    community_count: int | None = None,
    has_independent_noise: bool = False,
) -> ViewWeights:
    """Select and weight `views`: symmetric, non-negative float32 matrices on the same nodes, with zero diagonals.

    Views that agree form a group. The largest group is kept with equal weights, and all other views are dropped. If
    `links` agree with some views, only these are eligible. If several groups tie, as two unrelated views do, nothing
    identifies the relevant one: each is weighted by its signal on held-out pairs, for which `community_count` is the
    rank, and dropped only if it shows no community structure.

    `has_independent_noise` declares that the views differ only by noise in each entry, as replicates of different
    coverage do. All kept views are then weighted by their signal.
    """
    if len(views) == 1:
        return ViewWeights(np.ones(1), np.zeros(1), ["unconfirmed"])
    bases = [_compute_basis(view) for view in views]
    z_scores = np.array([_score_agreement(normalize_adjacency(view, DEGREE_REGULARIZATION), bases) for view in views])
    z_scores = (z_scores + z_scores.T) / 2
    np.fill_diagonal(z_scores, 0)

    has_edges = np.array([get_stored_values(view).any() for view in views])
    is_eligible = has_edges if has_edges.any() else ~has_edges
    if links is not None and (link_z_scores := _score_agreement(links, bases)).max() > _SIGNIFICANT_Z_SCORE:
        is_linked = link_z_scores > min(_SIGNIFICANT_Z_SCORE, _MIN_RELATIVE_LINK_Z_SCORE * link_z_scores.max())
        is_eligible = is_linked | (z_scores[:, is_linked] > _SIGNIFICANT_Z_SCORE).any(axis=1)
    groups = np.full(len(views), -1)
    groups[is_eligible] = _find_largest_groups(z_scores[np.ix_(is_eligible, is_eligible)])
    is_kept = groups >= 0
    alpha = np.zeros(len(views))
    kept_views = list(compress(views, is_kept))
    if has_independent_noise:
        alpha[is_kept] = _weigh_by_signal(kept_views, np.arange(len(kept_views)), community_count, rng)
    else:
        alpha[is_kept] = _weigh_by_signal(kept_views, groups[is_kept], community_count, rng)
        alpha[_find_unimodal_views(views, np.where(alpha > 0, groups, -1), rng)] = 0
    alpha /= alpha.sum()

    is_confirmed = len(np.unique(groups[alpha > 0])) == 1 and np.count_nonzero(alpha) > 1
    status = np.select(
        [~has_edges, ~is_eligible, ~is_kept, alpha == 0],
        ["noise", "unrelated to links", "unrelated", "noise"],
        "confirmed" if is_confirmed else "unconfirmed",
    )
    return ViewWeights(alpha, z_scores[:, alpha > 0].max(axis=1, initial=0), status.tolist())


def _find_largest_groups(z_scores: np.ndarray) -> np.ndarray:
    """Return each view's index among the largest groups of agreeing views, or -1 if it is in none of them."""
    _, groups = connected_components(z_scores > _DECISIVE_Z_SCORE, directed=False)
    group_sizes = np.bincount(groups)[groups]
    members = np.flatnonzero(group_sizes == group_sizes.max())
    largest_groups = np.full(len(groups), -1)
    is_attached = z_scores[:, members].max(axis=1) > _SIGNIFICANT_Z_SCORE
    member_groups = renumber_labels(groups[members])
    largest_groups[is_attached] = member_groups[z_scores[:, members].argmax(axis=1)][is_attached]
    largest_groups[members] = member_groups
    return largest_groups


def _weigh_by_signal(
    views: Sequence[Matrix], groups: np.ndarray, community_count: int | None, rng: np.random.Generator
) -> np.ndarray:
    """Return weights that are equal within each of `groups`, and in total proportional to its held-out signal."""
    group_sizes = np.bincount(groups)
    group_weights = np.ones(1)
    if len(group_sizes) > 1:
        pattern = SparsityPattern.from_union(views)
        standardized = standardize_views(pattern, views)
        group_means = [fuse_views(standardized, (groups == group) / size) for group, size in enumerate(group_sizes)]
        group_weights = estimate_view_weights(pattern, group_means, community_count, rng)
        group_weights[group_weights < _MIN_RELATIVE_SIGNAL * group_weights.max()] = 0
    return (group_weights / group_sizes)[groups]


def _find_unimodal_views(views: Sequence[Matrix], groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return which views are in a group of nearest-neighbour graphs of a unimodal cloud, unless all groups are such.

    The graph of random features predicts its own held-out edges well, but has no communities. `groups` is -1 for a view
    that is already dropped.
    """
    is_unimodal = np.zeros(len(views), bool)
    kept_groups = np.unique(groups[groups >= 0])
    if len(kept_groups) == 1:
        return is_unimodal
    for group in kept_groups:
        members = list(compress(views, groups == group))
        if all(map(is_knn_view, members)):
            alpha = np.full(len(members), 1 / len(members))
            is_unimodal[groups == group] = not has_cluster_structure(members, alpha, rng)
    return is_unimodal & ~is_unimodal[groups >= 0].all()


def _compute_basis(view: Matrix) -> np.ndarray:
    """Return the leading non-trivial eigenvectors of `view`, with rows of unit length so that no few nodes dominate."""
    node_count = view.shape[0]
    if not get_stored_values(view).any():
        return np.zeros((node_count, 1), view.dtype)
    rank = max(1, min(_BASIS_RANK, node_count // 4))
    basis = approximate_spectrum(normalize_adjacency(view, DEGREE_REGULARIZATION), rank + 1).vectors[:, 1:]
    return basis / np.maximum(np.linalg.norm(basis, axis=1, keepdims=True), np.finfo(basis.dtype).eps)


def _score_agreement(network: Matrix, bases: Sequence[np.ndarray]) -> np.ndarray:
    """Return, for each F in `bases`, the z-score of <`network`, F Fᵀ> against random permutations of the nodes.

    Both matrices are double-centred without their diagonals, so that shared hubs do not count as agreement. Their
    correlation then has the permutation variance 2 / (n (n - 3)). F Fᵀ is never formed.
    """
    node_count = network.shape[0]
    z_scores = np.zeros(len(bases))
    if node_count < _MIN_NODE_COUNT:
        return z_scores

    def centre_product(product: float, row_sums: np.ndarray, other_row_sums: np.ndarray) -> float:
        total_term = row_sums.sum() * other_row_sums.sum() / (node_count - 1)
        return product - (2 * row_sums @ other_row_sums - total_term) / (node_count - 2)

    degrees = compute_degrees(network).astype(float)
    squared_norm = np.square(get_stored_values(network)).sum(dtype=float)
    network_variance = centre_product(squared_norm, degrees, degrees)
    if network_variance <= np.finfo(np.float32).resolution * squared_norm:  # empty, or constant up to rounding
        return z_scores
    for index, basis in enumerate(bases):
        product = (basis * (network @ basis)).sum(dtype=float)
        rows = basis.astype(float)
        diagonal = np.square(rows).sum(axis=1)
        row_sums = rows @ rows.sum(axis=0) - diagonal
        basis_variance = centre_product(np.square(rows.T @ rows).sum() - diagonal @ diagonal, row_sums, row_sums)
        if basis_variance > 0:
            correlation = centre_product(product, degrees, row_sums) / np.sqrt(network_variance * basis_variance)
            z_scores[index] = correlation * np.sqrt(node_count * (node_count - 3) / 2)
    return z_scores
