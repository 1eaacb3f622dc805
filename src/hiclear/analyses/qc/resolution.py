"""The finest resolutions that a library's depth supports. They may be finer than the bins of its file."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hiclear.analyses.call.exports import estimate_sensitivity
from hiclear.analyses.compartments.exports import LONG_RANGE_BP, MIN_LONG_RANGE_CONTACTS

UNSUPPORTED = 0
_RESOLUTIONS_BP = tuple(1000 * size_kb for size_kb in (1, 2, 5, 10, 20, 25, 40, 50, 100, 250, 500, 1000))

_MIN_BOUNDARY_RESOLUTION_BP = 5_000  # the finest at which the signal-to-noise ratio was measured
_MAX_BOUNDARY_RESOLUTION_BP = 250_000
_BOUNDARY_WINDOW_BINS = 40  # `call` counts a bin's contacts this far, at a bandwidth of one bin
_SIGNAL_TO_NOISE_PER_CONTACT = 0.037  # of `call`'s boundary scores: the median over six real maps, from 5 to 100 kb
_MIN_BOUNDARY_SENSITIVITY = 0.8  # by `call`'s estimate; this takes about 1,000 contacts per bin in all

_MAX_LOOP_RESOLUTION_BP = 25_000
_LOOP_LENGTH_BP = 200_000
_MIN_LOOP_PIXEL_READS = 12  # at which a twofold enrichment has a Poisson z-score of 3


class SupportedResolutions(NamedTuple):
    boundaries_bp: int
    loops_bp: int
    compartments_bp: int


def _find_finest(is_supported: Callable[[int], bool], max_resolution_bp: int = _RESOLUTIONS_BP[-1]) -> int:
    return next((size for size in _RESOLUTIONS_BP if size <= max_resolution_bp and is_supported(size)), UNSUPPORTED)


def find_supported_resolutions(reads_per_bp: np.ndarray, bin_bp: int) -> SupportedResolutions:
    """`reads_per_bp` has the reads on each diagonal of a map with bins of `bin_bp`, over the unmasked length."""
    distances_bp = np.arange(len(reads_per_bp)) * bin_bp

    def supports_boundaries(resolution_bp: int) -> bool:
        if resolution_bp < _MIN_BOUNDARY_RESOLUTION_BP:
            return False
        # P(s) is near 1 / s, so the window holds about the same reads per bp for bins finer than the map's.
        distances_bins = distances_bp / max(resolution_bp, bin_bp)
        in_window = np.minimum(distances_bins, 1) * (distances_bins <= _BOUNDARY_WINDOW_BINS)
        signal_to_noise = _SIGNAL_TO_NOISE_PER_CONTACT * 2 * resolution_bp * (reads_per_bp @ in_window)
        return estimate_sensitivity(np.array([signal_to_noise]), np.ones(1), 1) >= _MIN_BOUNDARY_SENSITIVITY

    def supports_loops(resolution_bp: int) -> bool:
        diagonal = max(1, round(_LOOP_LENGTH_BP / bin_bp))
        reads_per_square_bp = reads_per_bp[diagonal : diagonal + 1].sum() * diagonal / _LOOP_LENGTH_BP
        return reads_per_square_bp * resolution_bp**2 >= _MIN_LOOP_PIXEL_READS

    def supports_compartments(resolution_bp: int) -> bool:
        return 2 * resolution_bp * reads_per_bp[distances_bp >= LONG_RANGE_BP].sum() >= MIN_LONG_RANGE_CONTACTS

    return SupportedResolutions(
        _find_finest(supports_boundaries, _MAX_BOUNDARY_RESOLUTION_BP),
        _find_finest(supports_loops, _MAX_LOOP_RESOLUTION_BP),
        _find_finest(supports_compartments),
    )
