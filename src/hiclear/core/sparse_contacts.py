"""One chromosome's contact matrix at all distances in sparse form, with its sums and products."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hiclear.core.coarsening import RowCoarsener, build_coarse_index
from hiclear.core.jit import jit_compile
from hiclear.core.pixel_rows import PixelRows


@jit_compile
def _add_marginals(
    first_row: int, indptr: np.ndarray, columns: np.ndarray, values: np.ndarray, valid_bins: np.ndarray,
    bin_sums: np.ndarray, diagonal_sums: np.ndarray,
) -> None:  # fmt: skip
    for row in range(len(indptr) - 1):
        i = first_row + row
        row_sum = 0.0
        if valid_bins[i]:
            for pixel in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                j = np.uint64(columns[pixel])
                value = values[pixel] * valid_bins[j] * (columns[pixel] > i)
                bin_sums[j] += value
                diagonal_sums[np.uint64(columns[pixel] - i)] += value
                row_sum += value
            bin_sums[i] += row_sum


@jit_compile
def _add_products(
    first_row: int, indptr: np.ndarray, columns: np.ndarray, values: np.ndarray, distance_weights: np.ndarray,
    vector: np.ndarray, products: np.ndarray,
) -> None:  # fmt: skip
    for row in range(len(indptr) - 1):
        i = first_row + row
        row_sum = np.complex64(0)
        row_entry = vector[i]
        for pixel in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            j = np.uint64(columns[pixel])
            distance = np.uint64(columns[pixel] - i)
            if distance >= len(distance_weights):
                break
            value = values[pixel] * distance_weights[distance]
            row_sum += np.complex64(complex(value * vector[j].real, value * vector[j].imag))
            products[j] += np.complex64(complex(value * row_entry.real, value * row_entry.imag))
        products[i] += row_sum


@jit_compile
def _add_group_sums(
    first_row: int, indptr: np.ndarray, columns: np.ndarray, values: np.ndarray, distance_weights: np.ndarray,
    bin_groups: np.ndarray, sums: np.ndarray,
) -> None:  # fmt: skip
    for row in range(len(indptr) - 1):
        i = first_row + row
        group_sums = sums[bin_groups[i]]
        for pixel in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            column_group = np.uint64(bin_groups[np.uint64(columns[pixel])])
            group_sums[column_group] += values[pixel] * distance_weights[np.uint64(columns[pixel] - i)]


@dataclass(frozen=True)
class SparseContacts:
    """The upper triangle U of a cis contact matrix, with bins indexed from 0 and positive float32 values.

    The blocks are kept as they were read, since concatenating them would double the memory. Each row is in one
    block, so no result depends on where the blocks end. Below, `distance_weights[d]` scales the pixels on diagonal d.
    """

    bin_count: int
    blocks: list[PixelRows]

    def coarsen_bins(self, factor: int, valid_bins: np.ndarray) -> SparseContacts:
        """Return the contacts between `valid_bins`, with every `factor` bins summed into one."""
        return collect_contacts(self.blocks, 0, valid_bins, factor)

    def compute_marginals(self, valid_bins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the sums per bin and per diagonal, over pixels between `valid_bins` and off the main diagonal."""
        bin_sums, diagonal_sums = np.zeros((2, self.bin_count))
        for block in self.blocks:
            _add_marginals(*block, valid_bins.astype(np.float32), bin_sums, diagonal_sums)
        return bin_sums, diagonal_sums

    def multiply_vectors(self, distance_weights: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """Multiply the weighted matrix U + U.T by `vectors`, of shape (n,) or (2, n).

        Diagonals beyond `distance_weights` count as zero. Two vectors are packed into one complex vector, so that the
        pixels are traversed once.
        """
        packed = (vectors if vectors.ndim == 1 else vectors[0] + 1j * vectors[1]).astype(np.complex64)
        products = np.zeros_like(packed)
        for block in self.blocks:
            _add_products(*block, distance_weights.astype(np.float32), packed, products)
        return np.array(products.real if vectors.ndim == 1 else [products.real, products.imag], float)

    def sum_by_group(self, distance_weights: np.ndarray, bin_groups: np.ndarray, group_count: int) -> np.ndarray:
        """Sum the weighted matrix U + U.T over each pair of `bin_groups`, to shape (group_count, group_count)."""
        sums = np.zeros((group_count, group_count))
        for block in self.blocks:
            _add_group_sums(*block, distance_weights.astype(np.float32), bin_groups.astype(np.int32), sums)
        return sums + sums.T


def collect_contacts(blocks: Iterable[PixelRows], origin: int, valid_bins: np.ndarray, factor: int) -> SparseContacts:
    """Collect one chromosome's positive pixels from `blocks`, with every `factor` bins summed into one.

    The chromosome has `len(valid_bins)` bins, and its first has the index `origin` in `blocks`. They hold all
    its rows, in order. Pixels of other chromosomes and of invalid bins are dropped.
    """
    coarse_index = build_coarse_index([len(valid_bins)], factor)
    coarsener = RowCoarsener(coarse_index, origin=origin, valid_bins=valid_bins, dtype=np.float32)
    coarse_blocks = (coarsener.coarsen_block(block) for block in blocks)
    return SparseContacts(int(coarse_index[-1]), [block for block in coarse_blocks if block.row_count])
