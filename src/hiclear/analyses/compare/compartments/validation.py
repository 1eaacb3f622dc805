"""Rejecting maps whose compartments would differ only because of how they were stored."""

import math

import numpy as np

from hiclear.analyses.compare.harmonization import reject_offset_maps
from hiclear.core.errors import InputError
from hiclear.core.intervals import NO_INTERVALS
from hiclear.core.lengths import format_length
from hiclear.core.limits import MIN_CHROMOSOME_BINS
from hiclear.io.maps.bands import BandShape, read_bands
from hiclear.io.maps.coarsen import round_up_resolution
from hiclear.io.maps.map_set import MapSet
from hiclear.model.sampling import GenomeSample

_MIN_OFFSET_BIN_BP = 10_000
_OFFSET_WIDTH_BINS = 50
_OFFSET_SAMPLE_BINS = 6400
_DISTANCE_BIN_BP = 500_000
_PREFERRED_CHROMOSOME_BP = 50_000_000  # long enough to show the end of a band, and quick to read
_MIN_MISSING_PIXELS = 100  # so many cannot be empty by chance
_MIN_RELATIVE_OCCUPANCY = 0.25
_MAX_BAND_FRACTION = 0.75  # of the longest distance in any map; the few pixels beyond it change no score


def _get_common_bin_size(maps: MapSet, min_bin_bp: int) -> int:
    """Return the smallest bin size of at least `min_bin_bp` that all `maps` can be coarsened to."""
    unit_bp = math.lcm(*(round_up_resolution(contact_map, _MIN_OFFSET_BIN_BP) for contact_map in maps.maps))
    return unit_bp * math.ceil(min_bin_bp / unit_bp)


def reject_offset_samples(sample: GenomeSample) -> None:
    """Raise InputError if the bins of one map are shifted against another's in any sampled region."""
    shape = BandShape(_get_common_bin_size(sample.maps, _MIN_OFFSET_BIN_BP), _OFFSET_WIDTH_BINS)
    names = {index: contact_map.name for index, contact_map in enumerate(sample.maps.maps)}
    for chrom, (bands,) in sample.read_regions(lambda _: [shape], _OFFSET_SAMPLE_BINS * shape.bin_bp):
        blacklist = sample.blacklist.get(chrom, NO_INTERVALS)
        models = {index: sample.fit_band(band, shape.width_bins, blacklist) for index, (_, band) in bands.items()}
        if models := {index: model for index, model in models.items() if model.valid_bin_count >= MIN_CHROMOSOME_BINS}:
            reject_offset_maps(models, names, chrom)


def reject_banded_maps(maps: MapSet) -> None:
    """Raise InputError for a map whose contacts end at a distance at which another map still has them."""
    shared_chroms = [chrom for chrom in maps.selected_regions if all(chrom in names for names in maps.local_names)]
    if not shared_chroms:
        return
    chrom = min(shared_chroms, key=lambda name: abs(math.log(maps.chromsizes[name] / _PREFERRED_CHROMOSOME_BP)))
    bin_bp = _get_common_bin_size(maps, _DISTANCE_BIN_BP)
    shape = BandShape(bin_bp, maps.chromsizes[chrom] // bin_bp + 1)
    # Occupied pixels, unlike counts, mean the same in raw and in balanced maps.
    occupied = [
        np.count_nonzero(read_bands(contact_map, name, [shape])[0].values, axis=0)
        for contact_map, name in maps.get_chromosome_sources(chrom).values()
    ]
    max_occupied = np.max(occupied, axis=0)
    for contact_map, counts in zip(maps.maps, occupied, strict=True):
        width = int(np.flatnonzero(counts).max(initial=0))
        # The last diagonals of a band are about as full as in the other maps; those of a low-coverage map fade.
        last_diagonals = slice(width // 2, width + 1)
        is_abrupt = counts[last_diagonals].sum() > _MIN_RELATIVE_OCCUPANCY * max_occupied[last_diagonals].sum()
        is_short = width < _MAX_BAND_FRACTION * np.flatnonzero(max_occupied).max(initial=0)
        if is_abrupt and is_short and max_occupied[width + 1 :].sum() > _MIN_MISSING_PIXELS:
            raise InputError(
                f"{contact_map.name}: holds only a band, with no contact beyond {format_length((width + 1) * bin_bp)} "
                f"on {chrom}, and compartments are compared at all distances; give the map with all its contacts"
            )
