"""Validation of a user's adjacency matrix, and its conversion to a symmetric network without self-loops."""

from typing import Any

import numpy as np
from scipy import sparse

from hiclear.core.errors import InputError
from hiclear.core.limits import MAX_DENSE_ROWS, MAX_NODES, check_limit
from hiclear.graph.matrices import Matrix, get_stored_values

_TILE_SIZE = 256  # a tile and its transpose fit in the CPU cache


def prepare_network(matrix: Any, *, source: object, keep_scale: bool = False) -> Matrix:
    """Return a validated, symmetric copy of `matrix` with a zero diagonal. `source` names it in error messages.

    A pair given in one direction keeps its weight; a pair given in both gets their mean. The copy is float32 with a
    maximum weight of 1, or with `keep_scale` float64 on the original scale.
    """
    matrix = validate_matrix(matrix, source)
    divisor = 1.0 if keep_scale else float(get_stored_values(matrix).max(initial=0)) or 1.0
    dtype = np.float64 if keep_scale else np.float32
    if sparse.issparse(matrix):
        scaled = sparse.csr_array(((matrix.data / divisor).astype(dtype), matrix.indices, matrix.indptr), matrix.shape)
        return _symmetrize_sparse(scaled)
    return _symmetrize_dense(np.divide(matrix, divisor, out=np.empty(matrix.shape, dtype), casting="same_kind"))


def validate_matrix(matrix: Any, source: object) -> Any:
    """Return `matrix` as an array or CSR array. Raise InputError unless it is square, finite and non-negative."""
    is_sparse = sparse.issparse(matrix)
    if not is_sparse:
        try:
            matrix = np.asarray(matrix)
        except ValueError:
            raise InputError(f"{source}: its rows differ in length; give a square matrix") from None
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"{source}: its shape is {matrix.shape}; give a square matrix, with a row for each node")
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{source}: has values of dtype {matrix.dtype}; give real numbers as weights")
    max_nodes = MAX_NODES if is_sparse else MAX_DENSE_ROWS
    check_limit(matrix.shape[0], max_nodes, source=source, quantity="the number of nodes", remedy="give a subnetwork")
    if is_sparse:
        matrix = sparse.csr_array(matrix)
    values = matrix.data if is_sparse else matrix
    if not (values.min(initial=0) >= 0 and np.isfinite(values.max(initial=0))):
        index = np.unravel_index(np.argmin((values >= 0) & np.isfinite(values)), values.shape)
        row, column = (matrix.tocoo().row[index], matrix.indices[index]) if is_sparse else index
        raise InputError(
            f"{source}: row {row}, column {column} (counted from 0) {describe_invalid_weight(values[index])}"
        )
    return matrix


def describe_invalid_weight(weight: float) -> str:
    """Describe a NaN, negative or infinite `weight` and its remedy, as the end of an error message."""
    if np.isnan(weight):
        return "has a missing (NaN) weight; write 0 where there is no edge"
    if weight < 0:
        return f"has the negative weight {weight:g}; weights are similarities, so clip or shift them to 0 or more"
    return "has an infinite weight; replace it with a finite one"


def _symmetrize_dense(matrix: np.ndarray) -> np.ndarray:
    np.fill_diagonal(matrix, 0)
    for top in range(0, len(matrix), _TILE_SIZE):
        for left in range(top, len(matrix), _TILE_SIZE):
            upper = matrix[top : top + _TILE_SIZE, left : left + _TILE_SIZE]
            lower = matrix[left : left + _TILE_SIZE, top : top + _TILE_SIZE].T
            if not np.array_equal(upper, lower):
                upper[:] = lower[:] = np.where((upper > 0) & (lower > 0), (upper + lower) / 2, upper + lower)
    return matrix


def _symmetrize_sparse(matrix: sparse.csr_array) -> sparse.csr_array:
    rows = np.repeat(np.arange(matrix.shape[0], dtype=matrix.indices.dtype), np.diff(matrix.indptr))
    matrix.data[rows == matrix.indices] = 0
    matrix = matrix.copy()  # its index arrays are shared with the caller's matrix
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    transposed = matrix.T.tocsr()
    total = matrix + transposed
    matrix.data[:] = transposed.data[:] = 1
    direction_counts = (matrix + transposed).data
    total.data /= direction_counts
    return total
