"""The set of node pairs that the solver works on, and conversions between matrices and flat arrays over it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from hiclear.core.jit import jit_compile
from hiclear.core.limits import MAX_DENSE_ROWS
from hiclear.graph.matrices import Matrix, compute_degrees

_MIN_DENSE_FRACTION = 0.3  # with this fraction of non-zero pairs, dense storage is cheaper than CSR


@jit_compile
def _fill_row_products(basis: np.ndarray, indptr: np.ndarray, indices: np.ndarray, products: np.ndarray) -> None:
    for i in range(len(indptr) - 1):
        for entry in range(indptr[i], indptr[i + 1]):
            total = basis.dtype.type(0)
            for column in range(basis.shape[1]):
                total += basis[i, column] * basis[indices[entry], column]
            products[entry] = total


@dataclass(frozen=True)
class SparsityPattern:
    """The entries of a square CSR matrix, or without `indices` all pairs in row-major order.

    A matrix on the pattern is a flat array with one value per entry, as `hiclear.solver` takes it.
    """

    indptr: np.ndarray
    indices: np.ndarray | None = None

    @classmethod
    def create_dense(cls, node_count: int) -> SparsityPattern:
        return cls(np.arange(node_count + 1, dtype=np.int64) * node_count)

    @classmethod
    def from_csr(cls, network: sparse.csr_array) -> SparsityPattern:
        return cls(network.indptr, network.indices)

    @classmethod
    def from_union(cls, networks: Sequence[Matrix]) -> SparsityPattern:
        """Return the pairs that are non-zero in any of `networks`, or all pairs if one of them is dense enough.

        The result does not depend on whether a network is stored as a dense or a sparse array.
        """
        node_count = networks[0].shape[0]
        entry_counts = (network.size if sparse.issparse(network) else np.count_nonzero(network) for network in networks)
        if node_count <= MAX_DENSE_ROWS and any(count >= _MIN_DENSE_FRACTION * node_count**2 for count in entry_counts):
            return cls.create_dense(node_count)
        union = sum((sparse.csr_array(network) for network in networks[1:]), sparse.csr_array(networks[0]))
        union.sort_indices()
        return cls(union.indptr.astype(np.int64), union.indices.astype(np.int32, copy=False))

    @property
    def node_count(self) -> int:
        return len(self.indptr) - 1

    @property
    def is_dense(self) -> bool:
        return self.indices is None

    @property
    def rows(self) -> np.ndarray:
        """The row index of each entry."""
        return self.broadcast_rows(np.arange(self.node_count))

    @cached_property
    def columns(self) -> np.ndarray:
        """The column index of each entry."""
        if self.indices is None:
            return np.tile(np.arange(self.node_count, dtype=np.int32), self.node_count)
        return self.indices

    def broadcast_rows(self, node_values: np.ndarray) -> np.ndarray:
        """Return `node_values[row]` for each entry."""
        return np.repeat(node_values, np.diff(self.indptr))

    def normalize_rows(self, values: np.ndarray) -> np.ndarray:
        """Divide each row of the flat array `values` by its sum."""
        return values / self.broadcast_rows(np.maximum(compute_degrees(self.to_matrix(values)), np.float32(1e-30)))

    def apply_pairwise(self, operation: np.ufunc, node_values: np.ndarray) -> np.ndarray:
        """Return `operation(node_values[row], node_values[column])` for each entry."""
        if self.is_dense:
            return operation.outer(node_values, node_values).ravel()
        return operation(self.broadcast_rows(node_values), node_values[self.columns])

    def compute_row_products(self, basis: np.ndarray) -> np.ndarray:
        """Return F Fᵀ on the entries, for F = `basis` of shape (nodes, rank)."""
        basis = np.ascontiguousarray(basis)
        if self.is_dense:
            return (basis @ basis.T.copy()).ravel()  # on a view NumPy would mirror one triangle, which is slower
        products = np.empty(len(self.columns), basis.dtype)
        _fill_row_products(basis, self.indptr, self.columns, products)
        return products

    def flatten_matrix(self, network: Matrix) -> np.ndarray:
        """Return `network` as a flat array. The pattern must contain all its non-zero entries."""
        if self.is_dense:
            return (network if isinstance(network, np.ndarray) else network.toarray()).ravel()
        network = sparse.csr_array(network)
        network.sort_indices()
        if network.nnz == len(self.columns):
            return network.data
        network_indices = SparsityPattern.from_csr(network)._compute_linear_indices()
        values = np.zeros(len(self.columns), network.dtype)
        values[np.searchsorted(self._compute_linear_indices(), network_indices)] = network.data
        return values

    def _compute_linear_indices(self) -> np.ndarray:
        return self.broadcast_rows(np.arange(self.node_count, dtype=np.int64) * self.node_count) + self.columns

    def to_matrix(self, values: np.ndarray) -> Matrix:
        """Return a dense or CSR matrix that shares memory with the flat array `values`."""
        if self.is_dense:
            return values.reshape(self.node_count, self.node_count)
        indptr = self.indptr.astype(np.int32) if self.indptr[-1] < 2**31 else self.indptr
        return sparse.csr_array((values, self.columns, indptr), shape=(self.node_count, self.node_count))

    def select_entries(self, entry_indices: np.ndarray) -> SparsityPattern:
        """Return the sparse pattern of the entries at the sorted `entry_indices`."""
        columns = entry_indices % self.node_count if self.is_dense else self.columns[entry_indices]
        return SparsityPattern(np.searchsorted(entry_indices, self.indptr), columns.astype(np.int32))

    def to_symmetric_matrix(self, values: np.ndarray) -> sparse.csr_array:
        """Return (S + Sᵀ) / 2 without explicit zeros, for S given as the flat array `values`."""
        entry_indices = np.flatnonzero(values > 0)
        half = self.select_entries(entry_indices).to_matrix(values[entry_indices] / 2)
        return half + half.T
