"""Elementary operations on symmetric adjacency matrices, dense or CSR."""

from typing import Any

import numpy as np
from scipy import sparse

type Matrix = np.ndarray | sparse.csr_array


def get_stored_values(matrix: Any) -> np.ndarray:
    """Return the explicit entries of a sparse `matrix`, or all entries of a dense one, as a flat array."""
    return matrix.data if sparse.issparse(matrix) else matrix.ravel(order="K")


def get_csr_arrays(network: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return `indptr`, `indices` and `data` in fixed dtypes, so that each numba function is compiled only once."""
    indices = network.indices.astype(np.int32, copy=False)
    weights = network.data.astype(np.float32, copy=False)
    return network.indptr.astype(np.int64), indices, weights


def compute_degrees(network: Matrix) -> np.ndarray:
    """Return the weighted degree (row sum) of each node, in the dtype of `network`."""
    return network @ np.ones(network.shape[0], network.dtype)


def extract_subnetwork(network: Matrix, nodes: np.ndarray) -> Matrix:
    """Return the subnetwork induced by the sorted indices `nodes`, or `network` itself if they are all its nodes."""
    if len(nodes) == network.shape[0]:
        return network
    return network[np.ix_(nodes, nodes)] if isinstance(network, np.ndarray) else network[nodes][:, nodes]


def normalize_adjacency(network: Matrix, regularization: float = 0.0) -> Matrix:
    """Return D^-½ A D^-½ for the adjacency matrix A = `network` and its degrees D.

    `regularization` times the mean degree is added to D, so that eigenvectors do not localise on low-degree nodes.
    """
    degrees = compute_degrees(network)
    scale = 1 / np.sqrt(np.maximum(degrees + regularization * degrees.mean(), np.finfo(degrees.dtype).tiny))
    if isinstance(network, np.ndarray):
        normalized = network * scale
        normalized *= scale[:, None]
        return normalized
    values = network.data * np.repeat(scale, np.diff(network.indptr)) * scale[network.indices]
    return sparse.csr_array((values, network.indices, network.indptr), shape=network.shape)


def list_upper_edges(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows, columns and weights of the strict upper triangle of `matrix`, in row-major order."""
    edges = matrix.sorted_indices().tocoo()
    is_upper = edges.row < edges.col
    return edges.row[is_upper], edges.col[is_upper], edges.data[is_upper].astype(float)


def build_symmetric_matrix(
    node_count: int, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray
) -> sparse.csr_array:
    """Build a symmetric matrix from the output of `list_upper_edges`. Edges with an index of -1 are dropped."""
    is_valid = (rows >= 0) & (columns >= 0)
    triangle = sparse.csr_array((weights[is_valid], (rows[is_valid], columns[is_valid])), (node_count, node_count))
    return triangle + triangle.T
