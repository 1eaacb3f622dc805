"""The variance inflation of sums of many pixels when reads are clustered, as in pooled single nuclei.

It is estimated from checkerboard contrasts between blocks of pixels. Clustered reads multiply a block's variance by the
same factor at any distance. Real structure also adds variance, but in proportion to the squared counts, so its factor
falls with distance.
"""

from typing import NamedTuple

import numpy as np

from hiclear.model.banded import BandedBackgroundModel
from hiclear.model.blocks import sum_blocks
from hiclear.model.contrasts import Contrasts, add_contrast_sums

_BLOCK_SIZES_BINS = (4, 8, 16, 32)
_MAX_ROWS = 4000
INFLATION_WIDTH_BINS = 96  # the diagonals that are used, or _TREND_WIDTH_BLOCKS if that is more
_MIN_WIDTH_BLOCKS = 6
_TREND_WIDTH_BLOCKS = 12  # over fewer, the corners of domains can hide the trend with distance
_SEGMENT_COUNT = 7
_MIN_SEGMENT_BLOCKS = 10
# Blocks this large resolve compartments, whose variance shows no trend with distance.
_MIN_COMPARTMENT_BLOCK_BP = 400_000
_DEFAULT_DISPERSION = (
    0.05  # between blocks, where the trend cannot tell it; more than real maps have far from the diagonal
)
_MIN_INFLATION = 1.3
_TREND_NOISE = 1.5  # the relative standard error of a variance ratio, times the root of the number of blocks


class _BlockVariance(NamedTuple):
    """The variance of block sums over that of independent reads, and their mean reads, at two ranges of distance."""

    near_ratio: float
    near_reads: float
    far_ratio: float
    far_reads: float
    block_count: int  # along the diagonal

    @property
    def dispersion(self) -> float:
        """The squared coefficient of variation from structure, judged by the trend with distance beyond its noise."""
        trend = self.near_ratio - self.far_ratio * (1 + _TREND_NOISE * self.block_count**-0.5)
        return max(0, trend) / max(self.near_reads - self.far_reads, 1e-9)

    def remove_structure(self, dispersion: float) -> float:
        """Return the variance ratio that remains without structure of the given `dispersion`."""
        return self.far_ratio - dispersion * self.far_reads

    def has_clusters(self, max_dispersion: float) -> bool:
        """Test whether most of the variance remains without structure, and is significantly above Poisson."""
        inflation = min(self.near_ratio, self.remove_structure(max_dispersion))
        return inflation > max(_MIN_INFLATION + 5 * self.block_count**-0.5, self.far_ratio / 2)


def _measure_block_variance(
    model: BandedBackgroundModel, rows: range, block_bins: int, count_unit: float
) -> _BlockVariance | None:
    """Return the medians over segments of `rows`, or None if there are too few blocks.

    Clusters occur everywhere, unlike a rearrangement. `count_unit` is the value of one read.
    """
    width_bins = min(model.measured_width, max(INFLATION_WIDTH_BINS, _TREND_WIDTH_BLOCKS * block_bins))
    width_blocks = width_bins // block_bins - 1
    if width_blocks < _MIN_WIDTH_BLOCKS - 1:
        return None
    observed, expected = sum_blocks(model, np.arange(rows.start, rows.stop + 1, block_bins), width_blocks)
    valid_blocks = np.flatnonzero(expected.any(axis=1))
    if len(valid_blocks) < _SEGMENT_COUNT * _MIN_SEGMENT_BLOCKS:
        return None
    decay = expected.sum(axis=0) / np.maximum(np.count_nonzero(expected, axis=0), 1).astype(np.float32)
    inverse_decay = 1 / np.where(decay > 0, decay, np.inf)
    segment_statistics = []
    for blocks in np.array_split(valid_blocks, _SEGMENT_COUNT):
        segment = slice(blocks[0], blocks[-1] + 2)
        sums = np.zeros((4, width_blocks - 1), np.float32)
        add_contrast_sums(observed[segment] * inverse_decay, expected[segment] * inverse_decay, sums)
        contrasts = Contrasts.from_sums(sums, decay)
        if contrasts.diagonal_count > 1:
            near_and_far = contrasts.split_by_distance()
            segment_statistics.append([(part.variance_to_mean_ratio, part.decay.mean()) for part in near_and_far])
    if len(segment_statistics) < _SEGMENT_COUNT // 2:
        return None
    (near_ratio, near_reads), (far_ratio, far_reads) = np.median(segment_statistics, axis=0) / count_unit
    return _BlockVariance(near_ratio, near_reads, far_ratio, far_reads, len(valid_blocks))


def estimate_variance_inflation(model: BandedBackgroundModel, count_unit: float) -> float:
    """Return the variance of a sum of many pixels over that of independent reads of value `count_unit`."""
    rows = model.find_highest_coverage_rows(_MAX_ROWS)
    bin_bp = np.median(np.diff(model.bin_edges))
    has_clusters = False
    max_dispersion = 0.0
    inflations = []
    for block_bins in _BLOCK_SIZES_BINS:
        variance = _measure_block_variance(model, rows, block_bins, count_unit)
        if variance is None:
            break
        has_compartments = block_bins * bin_bp >= _MIN_COMPARTMENT_BLOCK_BP
        has_trend = model.measured_width >= _TREND_WIDTH_BLOCKS * block_bins
        min_dispersion = _DEFAULT_DISPERSION if has_compartments or not has_trend else 0
        # To be conservative, the test allows for twice the steepest trend of this block size and the smaller ones.
        max_dispersion = max(max_dispersion, 2 * variance.dispersion, min_dispersion)
        has_clusters |= variance.has_clusters(max_dispersion)
        inflations.append(variance.remove_structure(max(variance.dispersion, _DEFAULT_DISPERSION * has_compartments)))
        if has_compartments and len(inflations) > 1:  # no boundary test sums larger blocks
            break
    if not has_clusters:
        return 1.0
    excess = (np.array(inflations) - 1).clip(0)
    # A block's border splits some clusters, and their fraction halves as its size doubles. Extrapolate to none.
    extrapolated = (2 * np.sqrt(excess[1:]) - np.sqrt(excess[:-1])).clip(0) ** 2
    return 1 + float(np.concatenate([excess, extrapolated]).max())
