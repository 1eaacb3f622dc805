"""Selection of each node's strongest edges, and triangle statistics that show whether those edges are reliable."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from hiclear.graph.matrices import compute_degrees
from hiclear.graph.partitions import group_by_label
from hiclear.graph.sparsity_pattern import SparsityPattern

_MAX_CLUSTERING_NEIGHBOURS = 10
_SAMPLED_NODE_COUNT = 200
_SAMPLED_EDGE_COUNT = 2000
_SHARED_NEIGHBOUR_PSEUDOCOUNT = _SAMPLED_EDGE_COUNT / 20
_SORT_CHUNK_ENTRIES = 1 << 18
_DEFAULT_STRONGEST_COUNT = 15
_MIN_KNN_DEGREE = 5
_MIN_FRACTION_AT_MIN_DEGREE = 0.03


def estimate_clustering_coefficient(pattern: SparsityPattern, weights: np.ndarray, rng: np.random.Generator) -> float:
    """Estimate the clustering coefficient of the graph of each node's strongest edges, scaled so that chance is 0.

    Similarities between points in a metric space give 0.3 or more, for any number of points. Edges selected by noise
    give about 0. Each weight is divided by the neighbour's degree, or shared hubs would inflate the estimate.
    """
    neighbour_count = min(_MAX_CLUSTERING_NEIGHBOURS, max(2, pattern.node_count // 6))
    degrees = compute_degrees(pattern.to_matrix(weights))

    @cache
    def find_strongest_neighbours(node: int) -> frozenset[int]:
        row = slice(pattern.indptr[node], pattern.indptr[node + 1])
        columns = np.arange(pattern.node_count) if pattern.is_dense else pattern.columns[row]
        tie_breakers = 1 + 1e-5 * rng.random(len(columns))
        relative_weights = weights[row] / degrees[columns] * tie_breakers
        top = np.argpartition(-relative_weights, min(neighbour_count, len(columns)) - 1)[:neighbour_count]
        return frozenset(columns[top[relative_weights[top] > 0]].tolist())

    triangle_count = path_count = 0
    for node in rng.permutation(pattern.node_count)[:_SAMPLED_NODE_COUNT].tolist():
        for neighbour in find_strongest_neighbours(node):
            second_neighbours = find_strongest_neighbours(neighbour) - {node}
            triangle_count += len(second_neighbours & find_strongest_neighbours(node))
            path_count += len(second_neighbours)
    chance = neighbour_count / pattern.node_count
    return (triangle_count / max(path_count, 1) - chance) / (1 - chance) if chance < 1 else 0.0


def estimate_triangle_enrichment(network: sparse.csr_array, labels: np.ndarray, rng: np.random.Generator) -> float:
    """Estimate the common neighbours per edge between communities, relative to such edges rewired at random.

    A block model gives 1. Points in a metric space give more, because these edges join nearby points.
    """
    external_entries = np.flatnonzero(SparsityPattern.from_csr(network).apply_pairwise(np.not_equal, labels))
    if not len(external_entries):
        return 1.0
    sampled_entries = rng.choice(external_entries, _SAMPLED_EDGE_COUNT)
    sources = np.searchsorted(network.indptr, sampled_entries, "right") - 1
    targets = network.indices[sampled_entries]

    def average_common_neighbours(first: np.ndarray, second: np.ndarray) -> float:
        return (network[first].multiply(network[second]).nnz + _SHARED_NEIGHBOUR_PSEUDOCOUNT) / max(len(first), 1)

    rewired_targets = rng.permutation(targets)
    is_external = labels[sources] != labels[rewired_targets]
    expected = average_common_neighbours(sources[is_external], rewired_targets[is_external])
    return average_common_neighbours(sources, targets) / expected


def is_knn_graph(pattern: SparsityPattern) -> bool:
    """Return whether many nodes have exactly the minimum degree, as in a symmetrised k-nearest-neighbour graph."""
    degrees = np.diff(pattern.indptr)
    return bool(np.quantile(degrees, _MIN_FRACTION_AT_MIN_DEGREE, method="higher") == degrees.min() >= _MIN_KNN_DEGREE)


def select_strongest_edges(
    pattern: SparsityPattern, weights: np.ndarray, count: int = _DEFAULT_STRONGEST_COUNT
) -> sparse.csr_array:
    """Return the symmetric network of the edges that are among the `count` strongest of either endpoint."""
    (thresholds,) = find_rank_thresholds(pattern, weights, (count,))
    entry_indices = np.flatnonzero(weights > pattern.broadcast_rows(thresholds))
    directed = sparse.csr_array(pattern.select_entries(entry_indices).to_matrix(weights[entry_indices]))
    return sparse.csr_array(directed.maximum(directed.T))


def find_rank_thresholds(pattern: SparsityPattern, weights: np.ndarray, ranks: tuple[int, ...]) -> np.ndarray:
    """Return, for each rank r in `ranks` and each row, the largest weight below the row's r-th largest, or 0.

    `weights > threshold` then selects the top r entries and all that tie with them. The shape is (ranks, nodes).
    """
    thresholds = np.zeros((len(ranks), pattern.node_count), weights.dtype)
    for row_length, nodes in enumerate(group_by_label(np.diff(pattern.indptr))):
        if row_length <= min(ranks):
            continue
        chunk_size = 1 + _SORT_CHUNK_ENTRIES // row_length
        for start in range(0, len(nodes), chunk_size):
            chunk = nodes[start : start + chunk_size]
            rows = np.sort(sliding_window_view(weights, row_length)[pattern.indptr[chunk]], axis=1)
            for index, rank in enumerate(ranks):
                if rank < row_length:
                    lower_counts = np.count_nonzero(rows < rows[:, -rank, None], axis=1)
                    largest_lower = rows[np.arange(len(chunk)), lower_counts - 1]
                    thresholds[index, chunk] = np.where(lower_counts > 0, largest_lower, 0)
    return thresholds
