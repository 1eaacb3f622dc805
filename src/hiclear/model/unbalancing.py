"""Recovering the raw counts of a balanced map, whose pixels are weight_i * weight_j * an integer.

Far from the diagonal of a low-coverage map, most nonzero pixels hold one read, which determines the weights. Such a map
needs them, because a bin's raw coverage determines its noise. A high-coverage map is modeled as well without them.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hiclear.core.jit import jit_compile
from hiclear.model.banded_sums import compute_marginals

_MAX_SPARSE_DENSITY = 0.6  # on a diagonal with a lower fraction of nonzero pixels, most of those hold one read
_SINGLE_READ_ITERATIONS = 8
_INTEGER_ITERATIONS = 20
_STEP_EXPONENT = 0.6  # a pixel corrects both of its bins
_MAX_MEAN_ROUNDING_ERROR = 0.02
_MAX_READS = 2**16  # of the median pixel; float32 has too few digits to show the rounding errors of larger values
_MAX_SPARSE_BIN_COVERAGE = 4  # relative to the median bin, for a bin with fewer nonzero pixels than the median
_MIN_NONZERO_FRACTION = 0.4  # of the median bin's number of nonzero pixels


@jit_compile
def _sum_corrections(band: np.ndarray, scales: np.ndarray, start_diagonal: int, max_reads: float) -> np.ndarray:
    """Return, by bin, the weighted sum of (nearest integer / scaled value) over its pixels, and the sum of the weights.

    Only diagonals from `start_diagonal` on are used, and the integers are clipped to [1, `max_reads`].
    """
    sums = np.zeros((2, len(scales)), np.float32)
    one = np.float32(1)
    for i in range(len(band)):
        row = band[i, start_diagonal:]
        column_scales = scales[i + start_diagonal :]
        column_corrections = sums[0, i + start_diagonal :]
        column_weights = sums[1, i + start_diagonal :]
        row_correction = row_weight = np.float32(0)
        for d in range(len(row)):
            value = row[d] * scales[i] * column_scales[d]
            reads = min(max(np.rint(value), one), np.float32(max_reads))
            weight = np.float32(value > 0) / (reads * reads)
            correction = weight * reads / max(value, np.float32(1e-30))
            column_corrections[d] += correction
            column_weights[d] += weight
            row_correction += correction
            row_weight += weight
        sums[0, i] += row_correction
        sums[1, i] += row_weight
    return sums


def _sum_by_bin(band: np.ndarray) -> np.ndarray:
    """Return each bin's sum over its row and its column of an upper band, without the main diagonal."""
    diagonal_weights = (np.arange(band.shape[1]) > 0).astype(np.float32)
    return compute_marginals(band.astype(np.float32), np.ones(len(band), np.float32), diagonal_weights)[0]


def _find_undetermined_bins(raw_counts: np.ndarray) -> np.ndarray:
    """Return the mask of the bins whose few pixels do not determine a weight, so that their fit has diverged.

    Any large value is close to an integer, so rounding errors do not reveal them. But in real counts, a bin with more
    reads also has more nonzero pixels.
    """
    nonzero_counts = _sum_by_bin(raw_counts > 0)
    coverage = _sum_by_bin(raw_counts)
    has_reads = nonzero_counts > 0
    is_sparse = nonzero_counts < np.median(nonzero_counts[has_reads])
    return is_sparse & (coverage > _MAX_SPARSE_BIN_COVERAGE * np.median(coverage[has_reads]))


@np.errstate(over="ignore", invalid="ignore")  # a fit that overflows fails the test of the rounding errors
def recover_raw_counts(band: np.ndarray) -> np.ndarray | None:
    """Return the upper band of integer counts that was balanced to `band`, or None if none fits.

    Bins whose counts cannot be recovered are empty in the result.
    """
    density = np.count_nonzero(band, axis=0) / max(np.count_nonzero(band.any(axis=1)), 1)
    first_sparse_diagonal = int(np.flatnonzero(np.append(True, density[1:] > _MAX_SPARSE_DENSITY))[-1]) + 1
    sparse_values = band[:, first_sparse_diagonal:]
    if np.count_nonzero(sparse_values) < len(band):
        return None
    # The inverse balancing weights. They are first fitted as if every sparse pixel held one read.
    scales = np.full(sum(band.shape), np.median(sparse_values[sparse_values > 0]) ** -0.5, np.float32)
    stages = (_SINGLE_READ_ITERATIONS, first_sparse_diagonal, 1.0), (_INTEGER_ITERATIONS, 1, np.inf)
    for iteration_count, start_diagonal, max_reads in stages:
        for _ in range(iteration_count):
            corrections, weights = _sum_corrections(band, scales, start_diagonal, max_reads)
            scales *= np.divide(corrections, weights, out=np.ones_like(scales), where=weights > 0) ** _STEP_EXPONENT
    column_scales = sliding_window_view(scales, band.shape[1])[: len(band)]
    reads = band * scales[: len(band), None] * column_scales
    raw_counts = reads.round()
    rounding_errors = abs(reads - raw_counts)[:, 1:][band[:, 1:] > 0]
    if not rounding_errors.mean() < _MAX_MEAN_ROUNDING_ERROR or not 0 < np.median(raw_counts[band > 0]) < _MAX_READS:
        return None
    is_determined = np.pad(~_find_undetermined_bins(raw_counts), (0, band.shape[1] - 1))
    return np.where(is_determined[: len(band), None] & sliding_window_view(is_determined, band.shape[1]), raw_counts, 0)


def find_overcorrected_bins(band: np.ndarray) -> np.ndarray:
    """Return the mask of the bins that balancing scaled up from very few reads, detected by their many zero pixels."""
    nonzero_counts = _sum_by_bin(band > 0)
    return nonzero_counts < _MIN_NONZERO_FRACTION * np.median(nonzero_counts[nonzero_counts > 0])
