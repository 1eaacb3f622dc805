"""The windows and distances of the loop test at one resolution."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hiclear.model.scale import DEFAULT_BANDWIDTH_BP, ScaleParameters

# Lengths are those of cohesin loops in mammalian Hi-C, which bins of 10 kb resolve. On finer bins, all shrink in
# proportion, so the choice of resolution is also the choice of the spot's width.
REFERENCE_RESOLUTION_BP = 10_000
MAX_RECOMMENDED_RESOLUTION_BP = 25_000
MAX_RESOLUTION_BP = 50_000  # on larger bins, most loops are shorter than the minimum distance
_SPOT_STD_BP = 7_000
_FLANK_START_BP = 30_000  # past the spot's shoulder
_FLANK_LENGTH_BP = 50_000  # shorter than most domains
_ANCHOR_RANGE_BP = (20_000, 400_000)  # the distances at which an anchor's stripe is visible
_MERGE_DISTANCE_BP = 25_000  # about the diameter of a spot
_MIN_DISTANCE_BP = 50_000
_MIN_DISTANCE_BINS = 4  # at a shorter distance, the quadrant that faces the diagonal has no pixel
_BINNING_VARIANCE = 1 / 6  # in squared bins: the bin's width, and the anchor's unknown position in it
_MAX_FLANK_START_BINS = 1.5  # the edge of the 3 x 3 spot
_DEFAULT_MAX_DISTANCE_BP = 2_000_000
_DEFAULT_MAX_DISTANCE_BINS = 500  # bounds the band's memory on bins finer than 4 kb


@dataclass(frozen=True)
class LoopGeometry:
    """Weights are indexed by the offset from a pixel in bins, from -`radius_bins` to `radius_bins`."""

    resolution_bp: int
    requested_max_distance_bp: int | None = None

    @property
    def nominal_bin_bp(self) -> int:
        """The bin size that converts this package's reference lengths to bins."""
        return max(self.resolution_bp, REFERENCE_RESOLUTION_BP)

    @property
    def spot_std_bins(self) -> float:
        return float(np.sqrt((_SPOT_STD_BP / self.nominal_bin_bp) ** 2 + _BINNING_VARIANCE))

    @property
    def _flank_bins(self) -> tuple[float, float]:
        start = min(_MAX_FLANK_START_BINS, _FLANK_START_BP / self.nominal_bin_bp)
        return start, start + 1 + _FLANK_LENGTH_BP / self.nominal_bin_bp

    @property
    def radius_bins(self) -> int:
        return int(np.ceil(self._flank_bins[1] - 0.5))

    @cached_property
    def spot_weights(self) -> np.ndarray:
        offsets = np.arange(-self.radius_bins, self.radius_bins + 1)
        return (np.exp(-0.5 * (offsets / self.spot_std_bins) ** 2) * (abs(offsets) <= 1)).astype(np.float32)

    @cached_property
    def downstream_weights(self) -> np.ndarray:
        """The fraction of each bin that lies in the downstream flank."""
        offsets = np.arange(-self.radius_bins, self.radius_bins + 1)
        start, end = self._flank_bins
        return (np.minimum(offsets + 0.5, end) - np.maximum(offsets - 0.5, start)).clip(0).astype(np.float32)

    @cached_property
    def upstream_weights(self) -> np.ndarray:
        return self.downstream_weights[::-1].copy()

    @property
    def anchor_range_bins(self) -> tuple[int, int]:
        near_bp, far_bp = _ANCHOR_RANGE_BP
        return max(1, round(near_bp / self.nominal_bin_bp)), far_bp // self.nominal_bin_bp

    @property
    def min_distance_bins(self) -> int:
        return max(_MIN_DISTANCE_BINS, _MIN_DISTANCE_BP // self.nominal_bin_bp)

    @property
    def max_distance_bins(self) -> int:
        if self.requested_max_distance_bp is not None:
            return self.requested_max_distance_bp // self.resolution_bp
        return min(_DEFAULT_MAX_DISTANCE_BP // self.resolution_bp, _DEFAULT_MAX_DISTANCE_BINS)

    @property
    def band_width_bins(self) -> int:
        """The diagonals that the windows of the longest loop cover."""
        return self.max_distance_bins + 2 * self.radius_bins

    @property
    def model_scale(self) -> ScaleParameters:
        """The scale of the background model, whose bias is fitted over the same distance as for `call`."""
        bandwidth_bp = DEFAULT_BANDWIDTH_BP * self.resolution_bp / self.nominal_bin_bp
        return ScaleParameters(bandwidth_bp, self.resolution_bp, self.band_width_bins * self.resolution_bp)

    @property
    def merge_distance_bp(self) -> float:
        """Two calls whose anchors are both this close are one loop."""
        return self.resolution_bp * max(_MAX_FLANK_START_BINS, _MERGE_DISTANCE_BP / self.nominal_bin_bp)
