"""Modularity optimisation in a sparse network: local moves, the Louvain method, and merging to a given count."""

import numpy as np
from scipy import sparse

from hiclear.core.jit import jit_compile
from hiclear.graph.matrices import Matrix, compute_degrees, get_csr_arrays
from hiclear.graph.partitions import aggregate_network, renumber_labels

CONVERGED_MOVE_FRACTION = 1e-3  # a sweep that moves at most this fraction of the nodes has converged
_MAX_SHUFFLED_BLOCKS = 4096
_MAX_SWEEPS = 20


@jit_compile
def _move_nodes(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    degrees: np.ndarray,
    order: np.ndarray,
    labels: np.ndarray,
    volumes: np.ndarray,
    weight_to_community: np.ndarray,
    penalty: float,
) -> int:
    """Move each node in `order` to the adjacent community that raises modularity most, and return the move count.

    `labels` and `volumes` are updated in place. `weight_to_community` is a zeroed work array, and `penalty` is the
    resolution divided by the total degree.
    """
    move_count = 0
    for i in order:
        for entry in range(indptr[i], indptr[i + 1]):
            if indices[entry] != i:
                weight_to_community[labels[indices[entry]]] += weights[entry]
        best = current = labels[i]
        volumes[current] -= degrees[i]
        best_gain = weight_to_community[current] - penalty * degrees[i] * volumes[current] + 1e-9 * degrees[i]
        for entry in range(indptr[i], indptr[i + 1]):
            candidate = labels[indices[entry]]
            gain = weight_to_community[candidate] - penalty * degrees[i] * volumes[candidate]
            if weight_to_community[candidate] > 0 and gain > best_gain:
                best = candidate
                best_gain = gain
            weight_to_community[candidate] = 0
        volumes[best] += degrees[i]
        labels[i] = best
        move_count += best != current
    return move_count


def compute_modularity(network: sparse.csr_array, labels: np.ndarray, resolution: float = 1.0) -> float:
    fractions = aggregate_network(network, labels).astype(float)
    fractions /= fractions.sum()
    return float(fractions.trace() - resolution * (compute_degrees(fractions) ** 2).sum())


def _draw_node_order(node_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return a random order of the nodes. A large network is shuffled in short blocks, for memory locality."""
    block_size = 1 + node_count // _MAX_SHUFFLED_BLOCKS
    block_starts = block_size * rng.permutation(-(-node_count // block_size))
    order = np.add.outer(block_starts, np.arange(block_size)).ravel()
    return order[order < node_count]


def refine_labels(
    network: sparse.csr_array, labels: np.ndarray, rng: np.random.Generator, resolution: float = 1.0
) -> np.ndarray:
    """Return a renumbered copy of `labels` after single-node moves that raise modularity, run to convergence."""
    labels = labels.astype(np.int32)
    degrees = compute_degrees(network).astype(float)
    csr_arrays = get_csr_arrays(network)
    volumes = np.bincount(labels, degrees)
    order = _draw_node_order(len(labels), rng)
    penalty = resolution / degrees.sum()
    for _ in range(_MAX_SWEEPS):
        move_count = _move_nodes(*csr_arrays, degrees, order, labels, volumes, np.zeros(len(volumes)), penalty)
        if move_count <= CONVERGED_MOVE_FRACTION * len(labels):
            break
    return renumber_labels(labels)


def run_louvain(network: sparse.csr_array, rng: np.random.Generator, resolution: float = 1.0) -> np.ndarray:
    """Return the labels of the Louvain method (Blondel et al. 2008): move nodes, aggregate communities, repeat."""
    labels = np.arange(network.shape[0])
    aggregated = network
    while True:
        groups = refine_labels(aggregated, np.arange(aggregated.shape[0]), rng, resolution)
        if groups.max() + 1 == aggregated.shape[0]:
            return refine_labels(network, labels, rng, resolution)
        labels = groups[labels]
        aggregated = aggregate_network(aggregated, groups)


def run_louvain_with_min_count(network: sparse.csr_array, min_count: int, rng: np.random.Generator) -> np.ndarray:
    """Raise the resolution of the Louvain method until it finds at least `min_count` communities."""
    resolution = 1.0
    while resolution < network.shape[0] ** 2:
        labels = run_louvain(network, rng, resolution)
        if labels.max() + 1 >= min_count:
            return labels
        resolution *= max(1.5, min_count / (labels.max() + 1))
    return np.arange(network.shape[0])


def find_closest_communities(aggregated: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return each community's neighbour of highest linkage in the `aggregated` network, and that linkage.

    The linkage is the weight between two communities divided by the product of their volumes. A community without a
    neighbour gets its own index and a linkage of 0.
    """
    volumes = compute_degrees(aggregated).astype(float)
    pairs = aggregated.tocoo()
    # Symmetric jitter far below the weights' precision breaks ties, so that many pairs are mutually closest.
    jitter = np.random.default_rng(0).random(len(volumes))
    linkage = pairs.data / (volumes[pairs.row] * volumes[pairs.col]) * (pairs.row != pairs.col)
    linkage *= 1 + 1e-9 * (jitter[pairs.row] + jitter[pairs.col])
    max_linkage = np.zeros(len(volumes))
    np.maximum.at(max_linkage, pairs.row, linkage)
    is_closest = (linkage == max_linkage[pairs.row]) & (linkage > 0)
    partners = np.arange(len(volumes))
    partners[pairs.row[is_closest]] = pairs.col[is_closest]
    return partners, max_linkage


def merge_to_count(network: Matrix, labels: np.ndarray, community_count: int) -> np.ndarray:
    """Repeatedly merge the two communities of highest linkage, until `community_count` remain."""
    if labels.max() < community_count:
        return labels
    aggregated = aggregate_network(network, labels).astype(float)
    while (excess := aggregated.shape[0] - community_count) > 0:
        aggregated = (aggregated + aggregated.T) / 2  # rounding errors could leave no pair mutually closest
        partners, linkage = find_closest_communities(aggregated)
        if linkage.any():
            # Merging never raises a linkage, so merging one pair at a time would also merge all these mutual pairs.
            candidates = np.argsort(-linkage, kind="stable")[: excess + 1]
            is_mutual = partners[partners[candidates]] == candidates
            sources = candidates[is_mutual & (partners[candidates] > candidates)][:excess]
            targets = partners[sources]
        else:  # the communities are disconnected, so merge the smallest first
            pair_count = max(1, excess // 4)
            smallest = np.argsort(compute_degrees(aggregated), kind="stable")[: 2 * pair_count]
            sources, targets = smallest.reshape(-1, 2).T
        mapping = np.arange(len(partners))
        mapping[sources] = targets
        mapping = renumber_labels(mapping)
        labels = mapping[labels]
        aggregated = aggregate_network(aggregated, mapping)
    return renumber_labels(labels)
