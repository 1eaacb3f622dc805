"""The length scales of an analysis.

All follow from the smoothing bandwidth (`--kernel`), which is the finest scale at which boundaries are detected.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hiclear.core.errors import InputError
from hiclear.core.lengths import format_length

DEFAULT_BANDWIDTH_BP = 25_000  # about the distance over which contact directionality reverses at a mammalian boundary
_MAX_BANDWIDTH_BP = 200_000
MIN_BANDWIDTH_BINS = 0.5
_DEFAULT_MAX_DISTANCE_BP = 4_000_000  # beyond the longest mammalian TADs
MAX_BIN_BP = 500_000  # larger bins are as large as domains
_BINS_PER_BANDWIDTH = 2.5  # finer bins cost time, and improve only the positions of boundaries
_MAX_REFINEMENT_FACTOR = 10
_MIN_BAND_WIDTH_BINS = 6

# Lengths in units of the bandwidth.
_BIAS_WIDTH_BANDWIDTHS = 40
_MIN_BAND_WIDTH_BANDWIDTHS = 40
_MAX_BAND_WIDTH_BANDWIDTHS = 320
# These two were fitted on the same maps as `analyses/call/fitted_constants.py`.
_SOLVER_WIDTH_BANDWIDTHS = 24
_BOUNDARY_SCALES_BANDWIDTHS = 1.4, 3.4, 10.0


@dataclass(frozen=True)
class ScaleParameters:
    """The bandwidth and resolution of a run. Properties named `*_bins` are in solver bins of `bin_bp`."""

    bandwidth_bp: float  # the smoothing bandwidth
    resolution_bp: int  # the resolution of the results
    requested_max_distance_bp: int | None = None  # `--reach`

    @property
    def bin_bp(self) -> int:
        """The solver's bin size, a multiple of the resolution."""
        return self.resolution_bp * max(1, int(self.bandwidth_bp / _BINS_PER_BANDWIDTH / self.resolution_bp))

    @property
    def refinement_bin_bp(self) -> int:
        """The bin size at which boundary positions are refined."""
        return self.resolution_bp * -(-self.bin_bp // (self.resolution_bp * _MAX_REFINEMENT_FACTOR))

    @property
    def bandwidth_bins(self) -> float:
        return self.bandwidth_bp / self.bin_bp

    @property
    def boundary_scales_bins(self) -> tuple[float, ...]:
        """The scales at which boundary scores are computed, finest first."""
        return tuple(factor * self.bandwidth_bins for factor in _BOUNDARY_SCALES_BANDWIDTHS)

    @property
    def default_max_distance_bp(self) -> float:
        lower_bound_bp = _MIN_BAND_WIDTH_BANDWIDTHS * self.bandwidth_bp
        upper_bound_bp = _MAX_BAND_WIDTH_BANDWIDTHS * self.bandwidth_bp
        return min(max(_DEFAULT_MAX_DISTANCE_BP, lower_bound_bp), upper_bound_bp)

    @property
    def band_width_bins(self) -> int:
        """The width of the band that is read, which is also the maximum domain length."""
        max_distance_bp = self.requested_max_distance_bp or self.default_max_distance_bp
        return max(_MIN_BAND_WIDTH_BINS, round(max_distance_bp / self.bin_bp))

    @property
    def bias_width_bins(self) -> int:
        """The width of the band to which the bias is fitted."""
        return min(self.band_width_bins, round(_BIAS_WIDTH_BANDWIDTHS * self.bandwidth_bins))

    @property
    def solver_width_bins(self) -> int:
        """The width of the band that the solver uses."""
        return min(self.band_width_bins, round(_SOLVER_WIDTH_BANDWIDTHS * self.bandwidth_bins))

    @property
    def projector_width_bins(self) -> int:
        """The projector's width. The solver's network lies near the diagonal, so a quarter of its width suffices."""
        return -(-self.solver_width_bins // 4)


def validate_max_distance(max_distance_bp: int, bin_bp: int) -> None:
    if max_distance_bp < 3 * bin_bp:
        raise InputError(
            f"--reach must be at least three bins of {format_length(bin_bp)}, got {format_length(max_distance_bp)}; "
            "increase it or omit it"
        )


def create_scale(bandwidth_bp: float, resolutions_bp: Sequence[int], max_distance_bp: int | None) -> ScaleParameters:
    """Combine `bandwidth_bp` with the coarsest of `resolutions_bp` that resolves it, or else with the finest."""
    sufficient = [resolution for resolution in resolutions_bp if resolution <= bandwidth_bp / _BINS_PER_BANDWIDTH]
    return ScaleParameters(bandwidth_bp, max(sufficient, default=min(resolutions_bp)), max_distance_bp)


def list_candidate_scales(resolutions_bp: Sequence[int], max_distance_bp: int | None) -> list[ScaleParameters]:
    """Return the scales whose bandwidths are the default times a power of two, finest first. There is at least one."""
    min_exponent = int(np.ceil(np.log2(MIN_BANDWIDTH_BINS * min(resolutions_bp) / DEFAULT_BANDWIDTH_BP)))
    bandwidths_bp = [DEFAULT_BANDWIDTH_BP * 2.0**exponent for exponent in range(min_exponent, max(min_exponent, 0) + 8)]
    max_bandwidth_bp = _MAX_BANDWIDTH_BP if max_distance_bp is None else min(_MAX_BANDWIDTH_BP, max_distance_bp / 4)
    return [
        create_scale(bandwidth_bp, resolutions_bp, max_distance_bp)
        for bandwidth_bp in bandwidths_bp
        if bandwidth_bp <= max(max_bandwidth_bp, bandwidths_bp[0])
    ]
