"""The "local" regime for one network whose strongest edges are reliable, such as image similarities or contacts."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from hiclear.graph.community_count import partition_by_modularity
from hiclear.graph.denoising import NeighbourProblem, limit_neighbour_count
from hiclear.graph.kmeans import cluster_embedding
from hiclear.graph.matrices import normalize_adjacency
from hiclear.graph.modularity import compute_modularity, merge_to_count, refine_labels, run_louvain_with_min_count
from hiclear.graph.records import Basis
from hiclear.graph.regime_fit import RegimeFit
from hiclear.graph.separated_clusters import apply_separated_clusters, find_separated_clusters
from hiclear.graph.sparsity_pattern import SparsityPattern
from hiclear.graph.spectrum import compute_spectrum_by_component, get_max_rank

_DEFAULT_NEIGHBOUR_COUNT = 15
_OVERCLUSTERING_FACTORS = (1.3, 1.6, 1.9, 2.2, 2.5, 2.8, 3.0)


class ChainPrior(NamedTuple):
    """Settings for a network that is known to be chain-like, such as the elements along a chromosome."""

    neighbour_count: int  # the default k
    scale_nodes: int  # use the modularity resolution of a network of this size, whatever the chain's length


def fit_local(
    pattern: SparsityPattern,
    weights: np.ndarray,
    links: np.ndarray | None,
    community_count: int | None,
    neighbour_count: int | None,
    rng: np.random.Generator,
    chain_prior: ChainPrior | None = None,
    *,
    is_point_cloud: bool = False,
) -> RegimeFit:
    """Run the solver from each node's k strongest edges, and partition the resulting network.

    `weights` and `links` are flat arrays on `pattern`. A count of None is estimated from the data. With
    `is_point_cloud` the nodes are points in a metric space, and a cluster without a gap is one community.
    """
    default_count, scale_nodes = chain_prior or (_DEFAULT_NEIGHBOUR_COUNT, None)
    neighbour_count = neighbour_count or limit_neighbour_count(default_count, pattern.node_count, community_count)
    cluster_labels = np.full(pattern.node_count, -1)
    if is_point_cloud and community_count is None:
        network = pattern.to_matrix(weights)
        cluster_labels = find_separated_clusters(network, [network], np.ones(1), rng.spawn(1)[0])
    is_fully_separated = cluster_labels.min() >= 0

    problem = NeighbourProblem.create(pattern, weights, links, neighbour_count)
    initial_network = problem.build_initial_network()
    weak_edges = problem.build_weak_edges()
    if is_fully_separated:
        labels = cluster_labels
    elif community_count is None:
        labels = partition_by_modularity(initial_network, scale_nodes, rng)
    else:
        labels = run_louvain_with_min_count(initial_network, community_count, rng)
        labels = merge_to_count(initial_network + weak_edges, labels, community_count)
    # In a chain the community count is linear in the length, so the cost of eigenvectors is cubic.
    fit = problem.run_solver(labels, rng, use_indicators=chain_prior is not None)
    if is_fully_separated:
        return fit
    labels = _improve_partition(fit.network, weak_edges, labels, rng, fit.basis)
    return replace(fit, labels=apply_separated_clusters(labels, cluster_labels))


def _improve_partition(
    network: sparse.csr_array,
    weak_edges: sparse.csr_array,
    initial_labels: np.ndarray,
    rng: np.random.Generator,
    basis: Basis,
) -> np.ndarray:
    """Return the candidate partition of highest modularity with as many communities as `initial_labels`.

    Candidates come from overclustering F to several degrees and merging back. k-means with exactly C clusters would
    assign some to small tight groups of nodes, and merge true communities in exchange.
    """
    community_count = int(initial_labels.max()) + 1
    max_rank = get_max_rank(len(initial_labels))
    scaled_counts = (factor * community_count for factor in _OVERCLUSTERING_FACTORS)
    cluster_counts = sorted({int(count) for count in scaled_counts if count <= max_rank})
    partitions = [initial_labels, refine_labels(network, initial_labels, rng)]
    if cluster_counts and community_count > 1 and basis == "eigenvectors":
        spectrum = compute_spectrum_by_component(normalize_adjacency(network), cluster_counts[-1], upper_bound=1.0)
        for cluster_count in cluster_counts:
            labels = cluster_embedding(spectrum.vectors[:, :cluster_count], cluster_count, rng, restart_count=1)
            labels = refine_labels(network, labels, rng)
            labels = merge_to_count(network + weak_edges, labels, community_count)
            partitions.append(refine_labels(network, labels, rng))
    return max(
        (labels for labels in partitions if labels.max() + 1 == community_count),
        key=lambda labels: compute_modularity(network, labels),
    )
