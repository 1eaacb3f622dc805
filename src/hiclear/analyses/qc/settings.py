"""The bin sizes on which the libraries are measured, and the chromosomes that are modeled."""

import math
from typing import NamedTuple

from hiclear.analyses.qc.scan import MAX_PROFILED_CHROMOSOMES
from hiclear.core.limits import MIN_CHROMOSOME_BINS
from hiclear.io.maps.bands import BandShape
from hiclear.io.maps.coarsen import find_stored_resolution, round_up_resolution
from hiclear.io.maps.contact_map import ContactMap
from hiclear.io.maps.map_set import MapSet
from hiclear.model.similarity import MAX_BLOCK_BP, PROFILE_WIDTH_BLOCKS, choose_block_bp

_DEFAULT_RESOLUTION_BP = 10_000
_MIN_LONGEST_CHROMOSOME_BINS = 1000  # a small genome gets finer bins than the default
_MODEL_BINS_PER_BLOCK = 10  # enough to resolve the coverage within a block
_MIN_BAND_WIDTH_BINS = 50  # for the estimate of the noise


class MapSettings(NamedTuple):
    resolution_bp: int  # of P(s) and of the fractions by distance
    band_shape: BandShape  # of the background model, which gives the mask, the noise and the similarity
    bias_width_bins: int


class QcSettings(NamedTuple):
    by_map: list[MapSettings]
    block_bp: int  # of the similarity
    profiled_chroms: list[str]  # the other selected chromosomes are only counted


def _choose_resolution(contact_map: ContactMap, requested_bp: int | None, longest_bp: int) -> int:
    if requested_bp is not None:
        find_stored_resolution(contact_map, requested_bp)  # raises an error that lists the alternatives
        return requested_bp
    target_bp = max(1, min(_DEFAULT_RESOLUTION_BP, longest_bp // _MIN_LONGEST_CHROMOSOME_BINS))
    if not contact_map.has_native_resolution:
        return round_up_resolution(contact_map, target_bp)
    stored = contact_map.resolutions
    return max((resolution_bp for resolution_bp in stored if resolution_bp <= target_bp), default=stored[0])


def _create_map_settings(resolution_bp: int, block_bp: int) -> MapSettings:
    bins_per_block = round(block_bp / resolution_bp)
    max_factor = max(1, bins_per_block // _MODEL_BINS_PER_BLOCK)
    bin_bp = resolution_bp * max(factor for factor in range(1, max_factor + 1) if bins_per_block % factor == 0)
    bias_width_bins = (PROFILE_WIDTH_BLOCKS + 1) * block_bp // bin_bp
    return MapSettings(resolution_bp, BandShape(bin_bp, max(_MIN_BAND_WIDTH_BINS, bias_width_bins)), bias_width_bins)


def choose_settings(maps: MapSet) -> QcSettings:
    longest_bp = max(maps.chromsizes.values())
    resolutions_bp = [_choose_resolution(contact_map, maps.resolution, longest_bp) for contact_map in maps.maps]
    common_bp = math.lcm(*resolutions_bp)
    # Failing a common multiple, the finer maps use the bin edges that are nearest to the edges of the blocks.
    block_bp = choose_block_bp(common_bp if common_bp <= MAX_BLOCK_BP else max(resolutions_bp), longest_bp)
    by_map = [_create_map_settings(resolution_bp, block_bp) for resolution_bp in resolutions_bp]
    min_length_bp = MIN_CHROMOSOME_BINS * max(settings.band_shape.bin_bp for settings in by_map)
    chroms = [chrom for chrom in maps.selected_regions if maps.chromsizes[chrom] >= min_length_bp]
    longest_chroms = set(sorted(chroms, key=lambda chrom: -maps.chromsizes[chrom])[:MAX_PROFILED_CHROMOSOMES])
    return QcSettings(by_map, block_bp, [chrom for chrom in chroms if chrom in longest_chroms])
