"""Observed and expected counts, summed over square blocks of bins."""

import numpy as np

from hiclear.core.jit import jit_compile
from hiclear.model.banded import BandedBackgroundModel


@jit_compile
def _add_block_sums(
    counts: np.ndarray, exposure: np.ndarray, bias: np.ndarray, decay: np.ndarray, block_edges: np.ndarray,
    sums: np.ndarray,
) -> None:  # fmt: skip
    """Sum the rows of each block by column first, which vectorizes, and then sum those columns by block."""
    block_count = len(block_edges) - 1
    for block in range(block_count):
        stop_block = min(block + sums.shape[2], block_count)
        start = block_edges[block]
        stop = block_edges[stop_block]
        column_sums = np.zeros((2, stop - start), np.float32)
        for i in range(start, block_edges[block + 1]):
            row_counts = counts[i]
            row_exposure = exposure[min(i, len(exposure) - 1)]
            column_bias = bias[i:]
            observed_sums = column_sums[0, i - start :]
            expected_sums = column_sums[1, i - start :]
            for d in range(min(len(decay), stop - i)):
                expected = column_bias[0] * column_bias[d] * row_exposure[d] * decay[d]
                observed_sums[d] += row_counts[d] * np.float32(expected > 0)
                expected_sums[d] += expected
        for column_block in range(block, stop_block):
            for column in range(block_edges[column_block] - start, block_edges[column_block + 1] - start):
                sums[0, block, column_block - block] += column_sums[0, column]
                sums[1, block, column_block - block] += column_sums[1, column]


def sum_blocks(model: BandedBackgroundModel, block_edges: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the observed and expected counts as upper bands of `width` blocks. `block_edges` are bin indices."""
    sums = np.zeros((2, len(block_edges) - 1, width + 1), np.float32)
    _add_block_sums(model.counts, model.exposure, model.bias, model.decay, block_edges, sums)
    return sums[0], sums[1]
