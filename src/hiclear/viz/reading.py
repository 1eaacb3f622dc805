"""Reading the contacts of a figure, with replicates summed, at a resolution that their coverage supports."""

import math
from collections.abc import Sequence

import numpy as np

from hiclear.core.band import Band
from hiclear.core.chromosomes import match_chromosomes
from hiclear.io.maps.bands import BandShape, read_bands
from hiclear.io.maps.coarsen import find_stored_resolution, supports_resolution
from hiclear.io.maps.contact_map import ContactMap
from hiclear.viz.map_transforms import balance_band, fit_band
from hiclear.viz.windows import Window

_MIN_WINDOW_BINS = 60
_MIN_READS_PER_PIXEL = 5
_ROUND_FACTORS = [multiple * 10**exponent for exponent in range(12) for multiple in (1, 2, 5)]


def round_up_factor(min_factor: float) -> int:
    """Return the first of 1, 2, 5, 10, 20, ... that is at least `min_factor`."""
    return next(factor for factor in _ROUND_FACTORS if factor >= min_factor)


def align_bands(bands: Sequence[Band]) -> list[Band]:
    """Extend all `bands` to the longest, since a map without chromosome lengths ends at its last contact."""
    bin_edges = max((band.bin_edges for band in bands), key=len)
    return [band.extend_to(bin_edges) for band in bands]


def read_summed_bands(
    maps: Sequence[ContactMap], chrom: str, shapes: Sequence[BandShape], span_bp: tuple[int, int] | None = None
) -> list[Band]:
    """Return the sum of `maps` as one band for each of `shapes`, or an empty list if no map extends into `span_bp`.

    Maps that are too coarse for a shape are ignored, unless all are.
    """
    readable_maps = [
        contact_map for contact_map in maps if all(supports_resolution(contact_map, shape.bin_bp) for shape in shapes)
    ]
    for shape in shapes:
        find_stored_resolution((readable_maps or maps)[0], shape.bin_bp)  # raises if no map is readable
    start_bp = span_bp[0] if span_bp else 0
    bands_by_map = [
        read_bands(contact_map, stored_chrom, shapes, span_bp=span_bp)
        for contact_map in readable_maps
        for stored_chrom in match_chromosomes([chrom], contact_map.chromsizes).values()
        if contact_map.chromsizes[stored_chrom] > start_bp
    ]
    return [
        bands[0]._replace(values=np.sum([band.values for band in bands], axis=0))
        for bands in map(align_bands, zip(*bands_by_map, strict=True))
    ]


def choose_ratio_resolution(maps: Sequence[ContactMap], window: Window, resolution_bp: int) -> int:
    """Return the multiple of `resolution_bp` at which long-range pixels have enough reads for observed / expected."""
    bin_count = window.length // resolution_bp
    bands = read_summed_bands(maps, window.chrom, [BandShape(resolution_bp, max(3, bin_count // 3))], window.span)
    if not bands:
        return resolution_bp
    balanced = balance_band(bands[0], fit_band(bands[0]).bias).values
    long_range = balanced[:, balanced.shape[1] // 2 :]
    if not (long_range > 0).any():
        return resolution_bp
    empty_fraction = np.mean(long_range[np.isfinite(long_range)] == 0)
    reads_per_pixel = -math.log(max(empty_fraction, 1e-3))  # the Poisson mean that leaves this fraction empty
    required_factor = round_up_factor((_MIN_READS_PER_PIXEL / reads_per_pixel) ** 0.5)
    max_factor = max(1, min(required_factor, bin_count // _MIN_WINDOW_BINS))
    return resolution_bp * max(factor for factor in _ROUND_FACTORS if factor <= max_factor)
