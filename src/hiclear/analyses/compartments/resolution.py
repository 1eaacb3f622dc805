"""Selecting the resolution of the compartment scores."""

from typing import NamedTuple

import numpy as np

from hiclear.analyses.compartments.chromosome import SEARCH_RESOLUTION_BP
from hiclear.analyses.compartments.pattern import LONG_RANGE_BP
from hiclear.analyses.compartments.reading import sample_rows
from hiclear.core.errors import InputError
from hiclear.core.formatting import format_list
from hiclear.io.maps.coarsen import find_stored_resolution, supports_resolution
from hiclear.io.maps.map_set import MapSet

_STANDARD_RESOLUTIONS_BP = (10_000, 20_000, 25_000, 40_000, 50_000, 100_000)
_MAX_DEFAULT_BIN_COUNT = 10_000  # on the longest chromosome
MIN_LONG_RANGE_CONTACTS = 500  # per bin, for its score to depend little on its neighbours'


class ResolutionSelection(NamedTuple):
    output_bp: int
    solver_bp: int  # divides `output_bp`; phasing may need finer bins than the output has
    reason: str


def _is_supported(maps: MapSet, resolution_bp: int) -> bool:
    return all(supports_resolution(contact_map, resolution_bp) for contact_map in maps.maps)


def _estimate_long_range_contacts_per_bp(maps: MapSet, chrom: str, resolution_bp: int) -> float:
    contacts_per_bp = 0.0
    for contact_map, stored_name in maps.get_chromosome_sources(chrom).values():
        stored_resolution_bp = find_stored_resolution(contact_map, resolution_bp)
        bin_range = contact_map.get_bin_ranges(stored_resolution_bp)[stored_name]
        contact_count = 0.0
        nonempty_row_count = 0
        for rows in sample_rows(contact_map, bin_range, stored_resolution_bp, include_trans=False):
            distance_bp = (rows.columns - rows.get_row_indices()) * stored_resolution_bp
            values = rows.values[(rows.columns < bin_range.stop) & (distance_bp >= LONG_RANGE_BP) & (rows.values > 0)]
            # Balanced values are not read counts, but each nonzero pixel holds at least one read.
            contact_count += float(values.sum()) if (values % 1 == 0).all() else len(values)
            nonempty_row_count += int(np.count_nonzero(np.diff(rows.indptr)))
        # The upper triangle holds half of a bin's contacts.
        contacts_per_bp += 2 * contact_count / max(nonempty_row_count * stored_resolution_bp, 1)
    return contacts_per_bp


def _select_default_resolution(maps: MapSet) -> tuple[int, str]:
    """Return the finest resolution that the coverage of `maps` allows, and the reason for it."""
    finest_bp = int(np.lcm.reduce([contact_map.resolutions[0] for contact_map in maps.maps]))
    stored = {size for contact_map in maps.maps for size in contact_map.resolutions}
    near_search_resolution_bp = max(SEARCH_RESOLUTION_BP // finest_bp, 1) * finest_bp
    candidates = {*_STANDARD_RESOLUTIONS_BP, *stored, finest_bp, near_search_resolution_bp}
    supported = sorted(size for size in candidates if _is_supported(maps, size))
    if supported[0] > SEARCH_RESOLUTION_BP:
        return supported[0], "the finest that the map has"
    *finer, coarsest_bp = (size for size in supported if size <= SEARCH_RESOLUTION_BP)
    longest_chrom = max(maps.selected_regions, key=maps.chromsizes.__getitem__)
    min_resolution_bp = max(_STANDARD_RESOLUTIONS_BP[0], maps.chromsizes[longest_chrom] / _MAX_DEFAULT_BIN_COUNT)
    finer = [size for size in finer if size >= min_resolution_bp]
    if not finer:
        return coarsest_bp, "the default, or the nearest that the map has"
    contacts_per_bp = _estimate_long_range_contacts_per_bp(maps, longest_chrom, coarsest_bp)
    for size in finer:
        if contacts_per_bp * size >= MIN_LONG_RANGE_CONTACTS:
            return size, f"the finest standard size with {MIN_LONG_RANGE_CONTACTS} long-range contacts per bin"
    return coarsest_bp, "coverage is too low for finer bins"


def select_resolution(maps: MapSet) -> ResolutionSelection:
    """Return the requested or the default resolution of `maps`, with the resolution at which to fit the pattern."""
    output_bp, reason = (maps.resolution, "as given") if maps.resolution else _select_default_resolution(maps)
    for contact_map in maps.maps:
        find_stored_resolution(contact_map, output_bp)  # raises if the map cannot be coarsened to it
    if len({contact_map.has_uniform_bins for contact_map in maps.maps}) > 1:
        names = format_list(contact_map.name for contact_map in maps.maps)
        raise InputError(f"{names}: only some have bins of one size; bin them alike")
    min_factor = -(-output_bp // SEARCH_RESOLUTION_BP)
    divisors = (output_bp // factor for factor in range(min_factor, 4 * min_factor) if output_bp % factor == 0)
    solver_bp = next((divisor for divisor in divisors if _is_supported(maps, divisor)), output_bp)
    return ResolutionSelection(output_bp, solver_bp, reason)
