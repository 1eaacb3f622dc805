"""Fusion of several views of a network, with the weights α estimated on held-out pairs.

S overfits the noise of the views that it was computed from, so the paper's score <W_l, S> can favour pure noise.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hiclear.graph.matrices import Matrix, compute_degrees, normalize_adjacency
from hiclear.graph.sparsity_pattern import SparsityPattern
from hiclear.graph.spectrum import DEGREE_REGULARIZATION, approximate_spectrum, get_max_rank
from hiclear.solver.parameters import compute_view_weights

_HELD_OUT_FRACTION = 0.2
_DEFAULT_RANK = 10
_REFIT_COUNT = 2
_MIN_Z_SCORE = 2.0


def standardize_views(pattern: SparsityPattern, views: Sequence[Matrix]) -> list[np.ndarray]:
    """Return `views` as flat arrays on `pattern`, on one scale."""
    return [_standardize_view(pattern, pattern.flatten_matrix(view)) for view in views]


def _standardize_view(pattern: SparsityPattern, view: np.ndarray) -> np.ndarray:
    """Divide the flat array `view` by its standard deviation over all pairs, or by its magnitude if it is constant."""
    pair_count = pattern.node_count * (pattern.node_count - 1)
    mean = view.sum(dtype=float) / pair_count
    mean_square = np.square(view).sum(dtype=float) / pair_count
    variance = mean_square - mean**2 if mean_square > (1 + 1e-6) * mean**2 else mean_square or 1
    return view / np.float32(np.sqrt(variance))


def fuse_views(views: Sequence[Any], alpha: np.ndarray) -> Any:
    """Return the sum of `views`, which are flat arrays or matrices, weighted by `alpha` and in their dtype."""
    total = float(alpha[0]) * views[0]
    for weight, view in zip(alpha[1:], views[1:], strict=True):
        total += float(weight) * view
    return total


def estimate_view_weights(
    pattern: SparsityPattern, views: Sequence[np.ndarray], community_count: int | None, rng: np.random.Generator
) -> np.ndarray:
    """Return α in proportion to the signal of each standardised view, which maximises the fused signal-to-noise ratio.

    Each view starts from its best score under a basis fitted to the unweighted mean or to any single view. So many
    noisy views cannot mask an informative one, and views that show different splits all keep their weight.
    """
    rank = min(max(community_count or _DEFAULT_RANK, 2), get_max_rank(pattern.node_count))
    hash_keys = rng.integers(2**32, size=pattern.node_count, dtype=np.uint32) | np.uint32(1)
    # The product of two keys modulo 2³² is a symmetric hash of the pair.
    held_out_entries = np.flatnonzero(pattern.apply_pairwise(np.multiply, hash_keys) < _HELD_OUT_FRACTION * 2**32)
    held_out_pattern = pattern.select_entries(held_out_entries)
    is_off_diagonal = held_out_pattern.rows != held_out_pattern.columns
    # Held-out pairs are imputed with the mean in a dense matrix, and removed from a sparse one.
    backgrounds = np.array([view.mean() if pattern.is_dense else 0 for view in views], np.float32)
    held_out_matrices = [
        held_out_pattern.to_matrix((view[held_out_entries] - background) * is_off_diagonal)
        for view, background in zip(views, backgrounds, strict=True)
    ]
    view_degrees = [compute_degrees(pattern.to_matrix(view)) for view in views]

    def score_views(alpha: np.ndarray) -> np.ndarray:
        """Return the z-score of each view's <W_l, F Fᵀ> on the held-out pairs, for F fitted to the fusion by `alpha`.

        F is truncated at the rank with the highest score. Later eigenvectors fit the pattern of held-out pairs, and
        would penalise the least noisy views.
        """
        training = fuse_views(views, alpha)
        training[held_out_entries] = alpha @ backgrounds
        normalized = normalize_adjacency(pattern.to_matrix(training), DEGREE_REGULARIZATION)
        basis = approximate_spectrum(normalized, rank).vectors[:, 1:]
        scores_by_rank = []
        for matrix, degrees in zip(held_out_matrices, view_degrees, strict=True):
            centred = basis - degrees @ basis / (degrees.sum() or 1)  # or shared hubs would count as agreement
            agreement = (centred * (matrix @ centred)).sum(axis=0, dtype=float).cumsum()
            squared_norms = np.square(centred.T @ centred, dtype=float).cumsum(axis=0).cumsum(axis=1).diagonal()
            null_std = np.sqrt(2 * _HELD_OUT_FRACTION * np.where(squared_norms > 0, squared_norms, 1))
            scores_by_rank.append(agreement / null_std)
        return np.max(scores_by_rank, axis=1, initial=0)

    equal_weights = np.full(len(views), 1 / len(views))
    z_scores = np.max([score_views(alpha) for alpha in (equal_weights, *np.eye(len(views)))], axis=0)
    for _ in range(_REFIT_COUNT):
        z_scores = np.maximum(z_scores, score_views(_convert_scores_to_weights(z_scores)))
    return _convert_scores_to_weights(z_scores)


def _convert_scores_to_weights(z_scores: np.ndarray) -> np.ndarray:
    """Return weights that sum to 1, shrunk towards equality if even the best view is barely significant."""
    signal = np.sqrt(np.maximum(z_scores**2 - _MIN_Z_SCORE**2, 0))
    shrinkage = (2 * _MIN_Z_SCORE / max(z_scores.max(), _MIN_Z_SCORE)) ** 2
    return compute_view_weights(np.log(np.hypot(signal, shrinkage)), gamma=1.0)
