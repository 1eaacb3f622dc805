"""Classification of a network, to select the community detection method. No single method suits all networks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from hiclear.graph.blocks import BlockModelFit, fit_block_model, fit_block_model_to_csr
from hiclear.graph.matrices import Matrix, get_stored_values
from hiclear.graph.neighbours import (
    estimate_clustering_coefficient,
    estimate_triangle_enrichment,
    is_knn_graph,
    select_strongest_edges,
)
from hiclear.graph.sparsity_pattern import SparsityPattern

_LOW_CLUSTERING = 0.03
_HIGH_CLUSTERING = 0.2
_MIN_LOCAL_TRIANGLE_ENRICHMENT = 1.4
_MAX_KNN_DENSITY = 0.8  # the degrees of a nearly full matrix are constant too


class NetworkClass(NamedTuple):
    is_local: bool  # weights reflect a distance, as between points in a metric space or bins of a chromosome
    is_point_cloud: bool = False  # every node has its nearest neighbours, so a sparse cut is a low-density region
    block_fit: BlockModelFit | None = None  # for a non-local network, unless its weights are too noisy


def is_knn_view(view: Matrix) -> bool:
    """Return whether the non-zero entries of `view`, which may be stored densely, form a nearest-neighbour graph."""
    is_sparse = np.count_nonzero(get_stored_values(view)) < _MAX_KNN_DENSITY * view.shape[0] ** 2
    return bool(is_sparse and is_knn_graph(SparsityPattern.from_csr(sparse.csr_array(view))))


def has_knn_view(
    views: Sequence[Matrix], pattern: SparsityPattern, weights: np.ndarray, rng: np.random.Generator
) -> bool:
    """Return whether one of `views` is a nearest-neighbour graph, and their fusion `weights` has triangles.

    Such views describe points in a space by construction, even if they are too noisy for `classify_network` to show it.
    """
    return any(map(is_knn_view, views)) and estimate_clustering_coefficient(pattern, weights, rng) > _LOW_CLUSTERING


def classify_network(
    pattern: SparsityPattern, weights: np.ndarray, rng: np.random.Generator, *, is_fused: bool = False
) -> NetworkClass:
    """Classify the network as local if it has more triangles than a fitted block model explains.

    The test uses the strongest edges, whose triangles are the most informative. With `is_fused` the network is a
    union of views, whose degrees do not show whether these were nearest-neighbour graphs, so they are assumed to be.
    """
    clustering = estimate_clustering_coefficient(pattern, weights, rng)
    (rng,) = rng.spawn(1)  # the trial fits must not affect the caller's later draws
    is_point_cloud = is_fused or pattern.is_dense or is_knn_graph(pattern)
    block_fit = None
    if clustering > (_LOW_CLUSTERING if is_point_cloud else _HIGH_CLUSTERING):
        is_unweighted = not pattern.is_dense and weights.min() == weights.max()
        if is_unweighted:
            strongest_edges = sparse.csr_array(pattern.to_matrix(weights))
        else:
            strongest_edges = select_strongest_edges(pattern, weights)
        trial_fit = fit_block_model_to_csr(strongest_edges, rng)
        enrichment = estimate_triangle_enrichment(strongest_edges, trial_fit.posterior.labels, rng)
        if enrichment > _MIN_LOCAL_TRIANGLE_ENRICHMENT:
            return NetworkClass(is_local=True, is_point_cloud=is_point_cloud)
        if is_unweighted or (pattern.is_dense and clustering > _HIGH_CLUSTERING):
            block_fit = trial_fit
    if block_fit is None and not pattern.is_dense:
        block_fit = fit_block_model(pattern, weights, None, rng)
    return NetworkClass(is_local=False, block_fit=block_fit)
