"""The contacts of one cell, as every single-cell reader returns them."""

from typing import NamedTuple

import numpy as np

from hiclear.core.errors import InputError
from hiclear.io.maps.contact_map import ContactMap
from hiclear.io.maps.tiling import Bins
from hiclear.io.maps.triangle import Pixels, concatenate_pixels

DEFAULT_PAIR_RESOLUTION_BP = 10_000  # for input without bins; fine enough for domains and loops in a pooled map
_NO_PIXELS = Pixels(*np.zeros((3, 0), np.int32))


class CellContacts(NamedTuple):
    """The upper triangle of a cell's map, cis and trans. Pixels may be unsorted, and may repeat."""

    bins: Bins
    pixels: Pixels
    has_declared_sizes: bool = False  # False if the chromosomes end at the cell's last contacts
    has_fixed_resolution: bool = True  # False for read pairs and variable-size bins, which fit any resolution
    assembly: str = "unknown"


def validate_counts(pixels: Pixels, source: str) -> Pixels:
    """Return `pixels` without missing values. Raise InputError for a negative or infinite count."""
    if pixels.values.dtype.kind == "f":
        pixels = pixels.take(~np.isnan(pixels.values))
    if pixels.values.min(initial=0) < 0 or np.isinf(pixels.values.max(initial=0)):
        raise InputError(f"{source}: has a negative or infinite count; give raw counts")
    return pixels


def read_map_contacts(contact_map: ContactMap, resolution_bp: int | None) -> CellContacts:
    """Read the coarsest stored resolution that divides `resolution_bp`, or else the finest."""
    if contact_map.denoised_from:
        raise InputError(f"{contact_map.name}: is a denoised map; use the raw map, {contact_map.denoised_from}")
    divisors = (size for size in contact_map.resolutions if resolution_bp and resolution_bp % size == 0)
    stored_bp = max(divisors, default=contact_map.resolutions[0])
    offsets = np.cumsum([0, *map(len, contact_map.get_bin_ranges(stored_bp).values())])
    genome_edges = None
    if not contact_map.has_uniform_bins:
        widths = (np.diff(contact_map.get_edges(chrom, stored_bp)) for chrom in contact_map.chromsizes)
        genome_edges = np.cumsum(np.concatenate([[0], *widths]))
    blocks = (
        Pixels(block.get_row_indices().astype(np.int32), block.columns, block.values)
        for block in contact_map.read_chromosomes(stored_bp)
    )
    return CellContacts(
        Bins(contact_map.chromsizes, stored_bp, offsets, genome_edges),
        validate_counts(concatenate_pixels([_NO_PIXELS, *blocks]), contact_map.name),
        contact_map.has_declared_sizes,
        contact_map.has_native_resolution and contact_map.has_uniform_bins,
        contact_map.assembly,
    )
