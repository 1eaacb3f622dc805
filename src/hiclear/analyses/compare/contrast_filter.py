"""The linear filter that turns the pixels around a bin edge into the strength of a boundary there.

Its weights are the generalized least-squares estimate of the depletion of the contacts that cross the edge. The noise
has three parts: each bin's bias, counting noise, and broad patches in which any two libraries differ by a few percent.
At low coverage the filter uses all reads. At high coverage the patches dominate, and it responds to the sharp step.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

FLANK_BINS = 24
BAND_WIDTH_BINS = 32
_DECAY_LENGTH_BINS = 24  # a boundary's effect decays with distance, as the adjacent domains end
_MIN_PATCH_VARIANCE = 0.045**2
_PATCH_LENGTH_BINS = 8
_SPLIT_HALF_DECAY_LENGTH_BINS = 8
_SPLIT_HALF_VARIANCE_RATIO = 0.25
_BIAS_VARIANCE = 1e3  # in effect a flat prior
_LOG2_VARIANCE_RATIO_RANGE = (-5, 2)  # the weights hardly change below this range, and would waste reads above it


class ContrastFilter(NamedTuple):
    """The two weight arrays are upper bands of shape (2 * FLANK_BINS, BAND_WIDTH_BINS + 1), centred on the edge."""

    flank_weights: np.ndarray  # the positive weights, mostly on pixels that do not cross the edge
    crossing_weights: np.ndarray  # the magnitudes of the negative weights
    gain: float  # converts log(flank mean / crossing mean) to the log fold depletion of crossing contacts
    impulse_response: np.ndarray  # to a boundary of strength 1, at lags from -2 * FLANK_BINS to 2 * FLANK_BINS
    step_response: float  # to a depletion of 1 at all distances, as at a step in copy number


def select_filter(adjacent_read_count: float, patch_variance: float) -> ContrastFilter:
    """Return the filter for `adjacent_read_count` reads between adjacent bins, and the relative `patch_variance`."""
    log2_ratio = np.log2(max(adjacent_read_count, 1) * max(patch_variance, _MIN_PATCH_VARIANCE))
    variance_ratio = 2.0 ** round(np.clip(log2_ratio, *_LOG2_VARIANCE_RATIO_RANGE))
    return _design_filter(variance_ratio, _DECAY_LENGTH_BINS, range(1, BAND_WIDTH_BINS + 1))


def get_split_half_filters() -> list[ContrastFilter]:
    """Return filters on the odd and on the even diagonals, whose noise is independent.

    They use short distances, where compartments contribute least.
    """
    return [
        _design_filter(_SPLIT_HALF_VARIANCE_RATIO, _SPLIT_HALF_DECAY_LENGTH_BINS, range(first, BAND_WIDTH_BINS + 1, 2))
        for first in (1, 2)
    ]


@cache
def _design_filter(variance_ratio: float, decay_length_bins: float, diagonals: range) -> ContrastFilter:
    """Solve for the weights on `diagonals`. `variance_ratio` is the patch variance over the counting variance."""
    offsets = np.arange(-FLANK_BINS, FLANK_BINS)
    rows, columns = np.nonzero(np.isin(offsets - offsets[:, None], diagonals))
    distance = columns - rows

    def compute_boundary_signal(edge: int) -> np.ndarray:
        crosses_edge = (offsets[rows] < edge) & (offsets[columns] >= edge)
        return -np.exp(-((distance / decay_length_bins) ** 2)) * crosses_edge

    incidence = np.eye(len(offsets))[rows] + np.eye(len(offsets))[columns]
    patch_correlation = np.exp(-abs(offsets[:, None] - offsets) / _PATCH_LENGTH_BINS)
    covariance = variance_ratio * patch_correlation[rows][:, rows] * patch_correlation[columns][:, columns]
    covariance += _BIAS_VARIANCE * incidence @ incidence.T + np.diag(distance)
    weights = np.linalg.solve(covariance, compute_boundary_signal(0))
    weights /= weights @ compute_boundary_signal(0)

    # The caller also weights pixels by their reads, which fall about as 1 / distance.
    band = np.zeros((len(offsets), BAND_WIDTH_BINS + 1), np.float32)
    band[rows, distance] = weights * distance
    lags = range(-2 * FLANK_BINS, 2 * FLANK_BINS + 1)
    impulse_response = np.array([weights @ compute_boundary_signal(-lag) for lag in lags])
    step_response = float(weights @ np.sign(compute_boundary_signal(0)))
    return ContrastFilter(band.clip(0), (-band).clip(0), float(weights.clip(0).sum()), impulse_response, step_response)


def apply_filter(band: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted sum of the upper `band` around each of its `len(band) + 1` bin edges.

    `weights` is one of the two weight arrays of a `ContrastFilter`.
    """
    sums_by_filter_row = weights @ band.T
    totals = np.zeros(len(band) + 2 * FLANK_BINS + 1, np.float32)
    for filter_row, sums in enumerate(sums_by_filter_row):
        totals[2 * FLANK_BINS - filter_row :][: len(band)] += sums
    return totals[FLANK_BINS:-FLANK_BINS].astype(float)
