"""Elementary operations on partitions. A partition is an array `labels` with the community index of each node."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from hiclear.graph.matrices import Matrix

_DENSE_SEARCH_STEPS = 3


def renumber_labels(labels: np.ndarray) -> np.ndarray:
    """Return consecutive labels from 0, in the order of each community's first node."""
    _, first_nodes, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_nodes))[inverse]


def group_by_label(labels: np.ndarray) -> list[np.ndarray]:
    """Return the sorted node indices of each label from 0 to `labels.max()`."""
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


def aggregate_network(network: Matrix, labels: np.ndarray) -> sparse.csr_array:
    """Return the total weight between each pair of communities. The diagonal counts each internal edge twice."""
    membership = sparse.csr_array((np.ones(len(labels), network.dtype), (labels, np.arange(len(labels)))))
    return sparse.csr_array(membership @ network @ membership.T)


def find_components(network: Matrix) -> np.ndarray:
    """Return the index of each node's connected component in the symmetric `network`."""
    if isinstance(network, np.ndarray):  # a few breadth-first steps usually visit every node, and avoid a sparse copy
        is_visited = network[0] != 0
        for _ in range(_DENSE_SEARCH_STEPS):
            is_visited |= network @ is_visited.astype(network.dtype) != 0
            if is_visited.all():
                return np.zeros(len(network), dtype=np.int32)
    # In a symmetric network the strong components equal the weak ones, and need no transposed copy.
    return connected_components(sparse.csr_array(network), connection="strong")[1]
