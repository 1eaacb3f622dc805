"""The compiled passes over an upper band on which `BandedBackgroundModel` is built.

In all of them, i is a row and d a diagonal. A band or an exposure with a single row applies to all rows.
"""

import numpy as np

from hiclear.core.jit import jit_compile

_ROWS_PER_FLUSH = 256  # float32 is fast, but too imprecise for the sum over a chromosome


@jit_compile
def compute_marginals(band: np.ndarray, bias: np.ndarray, decay: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sums of band_ij * bias_i * bias_j by bin, weighted by `decay`, and by diagonal, unweighted."""
    bin_count = len(bias)
    diagonal_count = len(decay)
    padded_bias = np.zeros(bin_count + diagonal_count, np.float32)
    bin_sums = np.zeros(bin_count + diagonal_count, np.float32)
    partial_diagonal_sums = np.zeros(diagonal_count, np.float32)
    diagonal_sums = np.zeros(diagonal_count)
    for i in range(bin_count):
        padded_bias[i] = bias[i]
    for i in range(bin_count):
        row = band[min(i, len(band) - 1)]
        column_bias = padded_bias[i:]
        column_sums = bin_sums[i:]
        row_bias = bias[i]
        row_sum = np.float32(0)
        for d in range(diagonal_count):
            pixel = row_bias * column_bias[d] * row[d]
            partial_diagonal_sums[d] += pixel
            column_sums[d] += pixel * decay[d]
            row_sum += pixel * decay[d]
        bin_sums[i] += row_sum
        if i % _ROWS_PER_FLUSH == _ROWS_PER_FLUSH - 1 or i == bin_count - 1:
            for d in range(diagonal_count):
                diagonal_sums[d] += partial_diagonal_sums[d]
                partial_diagonal_sums[d] = 0
    return bin_sums[:bin_count], diagonal_sums


@jit_compile
def sum_flanks(band: np.ndarray, bias: np.ndarray, decay: np.ndarray, start_distance: int) -> np.ndarray:
    """Return each bin's downstream and upstream sums of band_ij * bias_i * bias_j * decay, with shape (2, bins).

    `decay[0]` applies to diagonal `start_distance`, and nearer diagonals are ignored.
    """
    sums = np.zeros((2, len(bias)), np.float32)
    for i in range(len(bias) - start_distance):
        row = band[min(i, len(band) - 1), start_distance:]
        column_bias = bias[i + start_distance :]
        upstream_sums = sums[1, i + start_distance :]
        row_bias = bias[i]
        downstream_sum = np.float32(0)
        for d in range(min(len(decay), len(column_bias))):
            pixel = row_bias * column_bias[d] * row[d] * decay[d]
            upstream_sums[d] += pixel
            downstream_sum += pixel
        sums[0, i] = downstream_sum
    return sums


@jit_compile
def fill_window(
    counts: np.ndarray, exposure: np.ndarray, bias: np.ndarray, inverse_decay: np.ndarray, start_row: int,
    lower_width: int, observed: np.ndarray, expected: np.ndarray,
) -> None:  # fmt: skip
    """Write observed / decay and expected / decay from row `start_row` and diagonal -`lower_width` on."""
    row_count, column_count = observed.shape
    for i in range(max(0, start_row - lower_width), min(len(bias), start_row + row_count)):
        diagonal_count = min(len(inverse_decay), len(bias) - i)
        row_counts = counts[i]
        row_exposure = exposure[min(i, len(exposure) - 1)]
        column_bias = bias[i:]
        row_bias = bias[i]
        if i >= start_row:
            row_observed = observed[i - start_row, lower_width:]
            row_expected = expected[i - start_row, lower_width:]
            for d in range(min(diagonal_count, column_count - lower_width)):
                weight = row_bias * column_bias[d] * row_exposure[d] * np.float32(inverse_decay[d] > 0)
                ratio = row_counts[d] * inverse_decay[d] * np.float32(weight > 0)
                row_expected[d] = weight
                row_observed[d] = ratio
        # The mirror images of this row's pixels, below the diagonal.
        for d in range(max(1, start_row - i), min(diagonal_count, lower_width + 1, start_row + row_count - i)):
            weight = row_bias * column_bias[d] * row_exposure[d] * np.float32(inverse_decay[d] > 0)
            ratio = row_counts[d] * inverse_decay[d] * np.float32(weight > 0)
            row = np.uint64(i + d - start_row)
            column = np.uint64(lower_width - d)
            expected[row, column] = weight
            observed[row, column] = ratio
