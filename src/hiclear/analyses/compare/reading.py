"""Reading one chromosome from all the maps of a comparison, on common bins."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from hiclear.analyses.call.exports import get_band_shape
from hiclear.core.band import Band
from hiclear.core.errors import InputError
from hiclear.io.maps.bands import read_bands
from hiclear.model.agreement import have_same_reads
from hiclear.model.scale import ScaleParameters
from hiclear.pipeline.runner import ChromosomeInput

_MAX_CHANCE_MATCH_PIXELS = 50  # two nearly empty contigs can be equal by chance


def get_map_names(chromosome: ChromosomeInput) -> dict[int, str]:
    return {index: contact_map.name for index, (contact_map, _) in chromosome.maps.items()}


def _extend_to_common_bins(bands: Sequence[Band], names: Sequence[str]) -> list[Band]:
    """Pad all `bands` to the longest, since a contact list does not say where a chromosome ends."""
    longest = max(range(len(bands)), key=lambda index: bands[index].bin_edges[-1])
    bin_edges = bands[longest].bin_edges
    for band, name in zip(bands, names, strict=True):
        if not np.array_equal(band.bin_edges[:-1], bin_edges[: len(band.bin_edges) - 1]):
            raise InputError(f"{name}: its bins are not those of {names[longest]}; bin the maps alike")
    return [band.extend_to(bin_edges) if band.bin_edges[-1] < bin_edges[-1] else band for band in bands]


def _reject_identical_bands(bands: Sequence[Band], names: Sequence[str]) -> None:
    for (first, first_name), (second, second_name) in combinations(zip(bands, names, strict=True), 2):
        has_enough_pixels = np.count_nonzero(first.values[:, 1]) > _MAX_CHANCE_MATCH_PIXELS
        if has_enough_pixels and have_same_reads(first.values, second.values):
            raise InputError(
                f"{second_name}: holds the same contacts as {first_name}; give each experiment once, in one condition"
            )


def read_chromosome(chromosome: ChromosomeInput, scale: ScaleParameters) -> dict[int, Band]:
    """Return the band of each map that has the chromosome, by map index and on common bins."""
    names = []
    bands = []
    for contact_map, chrom in chromosome.maps.values():
        shape = get_band_shape(contact_map, scale, scale.band_width_bins)
        names.append(contact_map.name)
        bands += read_bands(contact_map, chrom, [shape], mapper=chromosome.mapper)
    bands = _extend_to_common_bins(bands, names)
    _reject_identical_bands(bands, names)
    return dict(zip(chromosome.maps, bands, strict=True))
