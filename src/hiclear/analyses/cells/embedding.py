"""The embedding of the cells: the leading eigenvectors of their fused similarity, which is applied but never stored."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator

from hiclear.analyses.cells.features import COVERAGE_VIEW, DECAY_VIEW
from hiclear.graph.view_fusion import fuse_views
from hiclear.graph.view_selection import weigh_views

_SAMPLE_CELL_COUNT = 1000  # on which the views are scaled and weighted
# Library quality changes these two views more than the others, and the few distance strata carry little information.
_PRIOR_WEIGHTS = {DECAY_VIEW: 0.4, COVERAGE_VIEW: 0.6}
_EIGENVALUE_COUNT = 50
_KRYLOV_BLOCK_SIZE = 64
_KRYLOV_STEP_COUNT = 7
_NOISE_EDGE_MARGIN = 1.15
# Components just below the noise edge still hold part of a weak or rare cell type.
_MIN_COMPONENT_COUNT = 15
_MAX_RELATIVE_DECAY_NORM = 2  # of the norm that is typical at a cell's depth; mitotic cells are far beyond it
_TINY = 1e-12


class Embedding(NamedTuple):
    coordinates: np.ndarray  # cells by components
    precisions: np.ndarray  # each cell's inverse noise variance, relative to the median cell's
    significant_count: int  # the number of leading components above the noise edge
    view_weights: dict[str, float]


def _fit_norm_trend(rows: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """Return the norm that is typical of `rows` at each cell's depth, from a quadratic fit in log-log space.

    Dividing by it removes the effect of depth. Dividing a few coordinates by their own norm would also split a
    continuous gradient into two modes.
    """
    norms = np.linalg.norm(rows, axis=1)
    log_norms = np.log(np.maximum(norms, 0.1 * np.median(norms) + _TINY))
    design = np.vander(np.log(depths) - np.log(depths).mean(), 3)
    ridge = np.diag([1.0, 1.0, 0.0])  # for few cells, or equal depths
    return np.exp(design @ np.linalg.solve(design.T @ design + ridge, design.T @ log_norms))


def _normalize_view(name: str, features: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """Scale `features` in place so that their inner products have unit variance. Return those of the sample."""
    norms = np.sqrt(np.einsum("ij,ij->i", features, features))
    if name == DECAY_VIEW:
        norms = np.maximum(_fit_norm_trend(features, depths), norms / _MAX_RELATIVE_DECAY_NORM)
    features /= np.maximum(norms, _TINY)[:, None]
    sample = features[:_SAMPLE_CELL_COUNT]
    similarity = sample @ sample.T
    np.fill_diagonal(similarity, 0)
    std = max(float(similarity.std()), _TINY)
    features /= np.sqrt(std)
    return similarity / std


def _create_similarity_operator(features: np.ndarray) -> LinearOperator:
    """Return the inner products of `features` without the diagonal, which holds each cell's counting noise."""
    diagonal = np.einsum("ij,ij->i", features, features)[:, None]

    def multiply(block: np.ndarray) -> np.ndarray:
        block = block.reshape(len(features), -1).astype(np.float32)
        return features @ (block.T @ features).T - diagonal * block

    return LinearOperator((len(features),) * 2, multiply, matmat=multiply, dtype=np.float32)


def _compute_spectrum(similarity: Any, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return the leading eigenvalues and eigenvectors of the double-centred `similarity`, a matrix or an operator.

    An operator is solved in a block Krylov space. ARPACK would pass over the features once per vector, not per block.
    """
    cell_count = similarity.shape[0]
    if isinstance(similarity, np.ndarray):
        centred = similarity - similarity.mean(axis=0, dtype=float)
        values, vectors = np.linalg.eigh(centred - centred.mean(axis=1, keepdims=True))
    else:
        basis = np.full((cell_count, 1), cell_count**-0.5)  # later blocks are orthogonal to it, and thus centred
        products = [rng.standard_normal((cell_count, _KRYLOV_BLOCK_SIZE))]
        for _ in range(_KRYLOV_STEP_COUNT):
            block = products[-1]
            for _ in range(2):  # the second pass removes the rounding error of the first
                block = np.linalg.qr(block - basis @ (basis.T @ block)).Q
            basis = np.c_[basis, block]
            products.append(similarity @ block)
        values, coefficients = np.linalg.eigh(basis[:, 1:].T @ np.hstack(products[1:]))
        vectors = basis[:, 1:] @ coefficients[:, -_EIGENVALUE_COUNT:]
    count = min(_EIGENVALUE_COUNT, max(2, cell_count // 3))
    vectors = vectors[:, ::-1][:, :count]
    return values[::-1][:count], vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(count)])


def count_significant_values(values: np.ndarray) -> int:
    """Return how many of the descending eigenvalues `values` exceed the edge of the noise spectrum.

    Near that edge, the j-th noise eigenvalue is linear in j^(2/3), so the trailing values extrapolate to it.
    """
    ranks = np.arange(1, len(values) + 1) ** (2 / 3)
    start = min(len(values) // 3, len(values) - 2)
    _, edge = np.polyfit(ranks[start:], values[start:], 1)
    return int((values > _NOISE_EDGE_MARGIN * max(edge, _TINY)).sum())


def _embed_views(
    similarities: Mapping[str, Any], alpha: Sequence[float], depths: np.ndarray, rng: np.random.Generator
) -> Embedding:
    weights = np.array([_PRIOR_WEIGHTS.get(name, 1.0) for name in similarities]) * alpha
    weights /= weights.sum()
    values, vectors = _compute_spectrum(fuse_views(list(similarities.values()), weights), rng)
    significant_count = count_significant_values(values)
    # The zero diagonal lowers all eigenvalues by the mean signal of a cell. For a few deep cells, that would leave the
    # noise components with no variance, and the slightest difference would be a cluster.
    values = values.clip(values[:significant_count].sum() / len(depths))
    coordinates = (vectors * np.sqrt(values))[:, : max(_MIN_COMPONENT_COUNT, significant_count + 1)]
    # A shallow cell lies closer to the origin than a deep one of its type. Undoing that also magnifies its noise.
    coordinates /= _fit_norm_trend(coordinates[:, : significant_count or None], depths)[:, None]
    noise_std = _fit_norm_trend(coordinates[:, min(significant_count, coordinates.shape[1] // 2) :], depths)
    precisions = (np.median(noise_std) / noise_std) ** 2
    return Embedding(
        coordinates, precisions, significant_count, dict(zip(similarities, weights.round(4).tolist(), strict=True))
    )


def embed_cells(
    features: np.ndarray, view_slices: Mapping[str, slice], depths: np.ndarray, rng: np.random.Generator
) -> Embedding:
    """Return the embedding of the rows of `features`, which are in random order and are overwritten."""
    views = {name: features[:, columns] for name, columns in view_slices.items()}
    similarities: dict[str, Any] = {name: _normalize_view(name, view, depths) for name, view in views.items()}
    alpha = weigh_views([np.maximum(similarity, 0) for similarity in similarities.values()], rng).alpha
    if 2 * np.count_nonzero(alpha) <= len(alpha) or np.ptp(alpha[alpha > 0]) > _TINY:
        # No majority of the views agrees. Weights by signal would then favour the view with the fewest features.
        alpha = np.ones(len(alpha))
    if len(features) > _SAMPLE_CELL_COUNT:
        similarities = {name: _create_similarity_operator(view) for name, view in views.items()}
    embedding = _embed_views(similarities, alpha.tolist(), depths, rng)
    if not embedding.significant_count and not alpha.all():
        # Views of the same contacts also agree in their noise, so the one view with a signal may have been dropped.
        return _embed_views(similarities, [1.0] * len(alpha), depths, rng)
    return embedding
