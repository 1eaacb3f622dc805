"""The link weight: a factor in [0, 1] for the user's trusted links, according to how well the data support them."""

import numpy as np
from scipy import sparse

from hiclear.graph.matrices import build_symmetric_matrix, compute_degrees, list_upper_edges
from hiclear.graph.sparsity_pattern import SparsityPattern

_MIN_Z_SCORE = 2.5
_HELD_OUT_FRACTION = 0.25


def compute_link_weight(excess: np.ndarray, null_std: float, true_link_excess: float) -> float:
    """Return the mean of `excess`, shrunk by its standard error, as a fraction of `true_link_excess`, at most 1.

    `excess` is a statistic of each link minus its expectation for comparable unlinked pairs, and `null_std` is its
    standard deviation for one such pair. The weight is 0 if the mean is not significant.
    """
    if not len(excess) or null_std <= 0 or true_link_excess <= 0:
        return 0.0
    mean = float(excess.mean())
    threshold = _MIN_Z_SCORE * null_std / np.sqrt(len(excess))
    return float(min(np.sqrt(mean**2 - threshold**2) / true_link_excess, 1)) if mean > threshold else 0.0


def estimate_link_weight(pattern: SparsityPattern, weights: np.ndarray, links: np.ndarray, labels: np.ndarray) -> float:
    """Return the larger of two estimates of the link weight. `weights` and `links` are flat arrays on `pattern`.

    One tests whether linked pairs share a community in `labels`, which must have been found without the links. The
    other tests whether their weights are higher than their degrees predict.
    """
    link_entries = np.flatnonzero(links > 0)
    link_pattern = pattern.select_entries(link_entries)
    is_upper = link_pattern.rows < link_pattern.columns
    is_internal = link_pattern.apply_pairwise(np.equal, labels)[is_upper]
    sizes = np.bincount(labels)
    internal_pair_count = float((sizes * (sizes - 1)).sum())
    pair_count = pattern.node_count * (pattern.node_count - 1)
    internal_fraction = internal_pair_count / pair_count
    bernoulli_std = np.sqrt(internal_fraction * (1 - internal_fraction))
    community_estimate = compute_link_weight(is_internal - internal_fraction, bernoulli_std, 1 - internal_fraction)

    degrees = compute_degrees(pattern.to_matrix(weights)).astype(float)
    mean_weight = degrees.sum() / pair_count
    expected = link_pattern.apply_pairwise(np.multiply, degrees / degrees.mean())[is_upper] * mean_weight
    weight_std = np.sqrt(max(np.square(weights).sum(dtype=float) / pair_count - mean_weight**2, 0))
    internal_mean = weights[pattern.apply_pairwise(np.equal, labels)].sum(dtype=float) / max(internal_pair_count, 1)
    # A single community gives no reference level, so any significant excess gets the full weight.
    true_link_excess = internal_mean - mean_weight if len(sizes) > 1 else np.finfo(float).eps
    degree_estimate = compute_link_weight(weights[link_entries][is_upper] - expected, weight_std, true_link_excess)
    return max(community_estimate, degree_estimate)


def split_links(links: sparse.csr_array, rng: np.random.Generator) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Split the symmetric `links` at random into training and held-out links."""
    rows, columns, scores = list_upper_edges(links)
    is_held_out = rng.random(len(scores)) < _HELD_OUT_FRACTION
    training, held_out = (
        build_symmetric_matrix(links.shape[0], rows[mask], columns[mask], scores[mask].astype(links.dtype))
        for mask in (~is_held_out, is_held_out)
    )
    return training, held_out
