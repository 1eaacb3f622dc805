"""Masks and exposures: which bins and pixels carry no information, or less than their neighbors."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hiclear.core.intervals import find_runs

DEFAULT_MIN_COVERAGE_FRACTION = 0.15  # of the median bin's coverage
_MIN_CAPTURED_FRACTION = 0.02  # well below the relative coverage that a tenfold amplification leaves to other regions
_MIN_SEGMENT_BINS = 10  # shorter runs of bins are not treated as a captured region
_LOCAL_RADIUS_BLOCKS = 4
_MIN_EXPECTED_READS_ACROSS_GAP = 20.0  # at which observing none cannot be chance
_TRUNCATION_FRACTION = 0.3


def _compute_running_median(values: np.ndarray, radius: int) -> np.ndarray:
    windows = sliding_window_view(np.pad(values, radius, mode="reflect"), 2 * radius + 1)
    return np.partition(windows, radius, axis=1)[:, radius]


def _compute_local_density(density: np.ndarray, block_bins: int) -> np.ndarray:
    """Return the median `density` of the blocks around each bin; beside a step, that of the lower flank."""
    blocks = np.pad(density, (0, -len(density) % block_bins), mode="reflect").reshape(-1, block_bins)
    block_medians = _compute_running_median(np.median(blocks, axis=1), _LOCAL_RADIUS_BLOCKS)
    neighbor_minima = sliding_window_view(np.pad(block_medians, 1, mode="edge"), 3).min(axis=1)
    return np.repeat(neighbor_minima, block_bins)[: len(density)]


def find_valid_bins(
    coverage: np.ndarray, bin_sizes_bp: np.ndarray, min_coverage_fraction: float, width: int
) -> np.ndarray:
    """Return the mask of the bins with enough `coverage` to be modeled.

    A bin is masked if its coverage is below `min_coverage_fraction` of the median or, as in region capture, far below
    that of the region where the median read lies. In a low-coverage region several times `width` bins long, the median
    is that region's.
    """
    density = coverage / np.maximum(bin_sizes_bp, np.median(bin_sizes_bp))
    is_nonzero = density > 0
    if not is_nonzero.any():
        return is_nonzero
    # The running median keeps isolated baits and collapsed repeats from being taken for a captured region.
    sorted_density = np.sort(_compute_running_median(density[is_nonzero], _MIN_SEGMENT_BINS // 2))
    read_weighted_median = sorted_density[np.searchsorted(np.cumsum(sorted_density), sorted_density.sum() / 2)]
    robust_maximum = sorted_density[-min(len(sorted_density), 3 * _MIN_SEGMENT_BINS)]
    min_density = _MIN_CAPTURED_FRACTION * min(read_weighted_median, robust_maximum)
    median_density = np.median(density[is_nonzero])
    local_density = _compute_local_density(density, width)
    reference = np.where(local_density > min_density, np.minimum(local_density, median_density), median_density)
    return density > np.maximum(min_coverage_fraction * reference, min_density)


def correct_exposure_for_bin_sizes(exposure: np.ndarray, bin_edges: np.ndarray, decay: np.ndarray) -> np.ndarray:
    """Scale each pixel's exposure by the decay at its distance in bp, relative to its diagonal's median distance.

    Returns `exposure` itself if the bins are uniform.
    """
    bin_sizes = np.diff(bin_edges)
    diagonals = np.flatnonzero(decay)
    if len(diagonals) < 2 or (bin_sizes[:-1] == bin_sizes[0]).all():
        return exposure
    midpoints = (bin_edges[:-1] + bin_edges[1:]) / 2
    padding = midpoints[-1] + np.median(bin_sizes) * np.arange(1, len(decay))
    distances = (sliding_window_view(np.append(midpoints, padding), len(decay)) - midpoints[:, None])[:, 1:]
    median_distances = np.median(distances, axis=0)
    exponent = np.polyfit(np.log(median_distances[diagonals - 1]), np.log(decay[diagonals]), 1, w=diagonals**-0.5)[0]
    correction = np.pad((distances / median_distances) ** exponent, ((0, 0), (1, 0)), constant_values=1)
    return exposure * correction.astype(np.float32)


def mask_pixels_across_gaps(
    counts: np.ndarray, exposure: np.ndarray, bias: np.ndarray, decay: np.ndarray
) -> np.ndarray:
    """Set the exposure to zero across each gap that no read spans, as between separately captured regions.

    Returns `exposure` itself if there is no such gap.
    """
    width = len(decay) - 1
    masked_exposure = exposure
    segments = find_runs(bias > 0)
    segments = segments[np.diff(segments).ravel() >= _MIN_SEGMENT_BINS]
    for gap_start, gap_stop in zip(segments[:-1, 1], segments[1:, 0], strict=True):
        if gap_stop - gap_start >= width or counts[gap_start - 1, gap_stop - gap_start + 1 :].any():
            continue
        rows = np.arange(max(0, gap_stop - width), gap_start)
        columns = rows[:, None] + np.arange(width + 1)
        spans_gap = (columns >= gap_stop) & (columns < len(bias))
        expected = spans_gap * bias[rows, None] * bias.take(columns, mode="clip") * decay
        count_unit = counts[rows].min(where=counts[rows] > 0, initial=np.inf)
        if not counts[rows][expected > 0].any() and expected.sum() > _MIN_EXPECTED_READS_ACROSS_GAP * count_unit:
            if masked_exposure is exposure:
                masked_exposure = np.broadcast_to(exposure, counts.shape).copy()
            masked_exposure[rows] *= ~spans_gap
    return masked_exposure


def find_measured_width(decay: np.ndarray) -> int:
    """Return the last diagonal with data. Some files hold only a band, so `decay` drops to zero before its end.

    Contacts do not fall faster than distance ** -2. The band therefore ends where `decay` * distance² is last above
    _TRUNCATION_FRACTION of its running maximum. A single empty diagonal of a low-coverage map does not end it.
    """
    scaled_decay = decay * np.arange(len(decay)) ** 2.0
    return int(np.flatnonzero(scaled_decay >= _TRUNCATION_FRACTION * np.maximum.accumulate(scaled_decay))[-1])
