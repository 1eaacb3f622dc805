"""The one pass over a map's pixels, which sums them by chromosome pair, by distance and by bin."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hiclear.core.errors import InputError
from hiclear.core.intervals import mark_covered_bins
from hiclear.core.jit import jit_compile
from hiclear.core.pixel_rows import PixelRows
from hiclear.io.maps.coarsen import coarsen_map
from hiclear.io.maps.contact_map import ContactMap

IGNORED_DIAGONALS = 2  # they hold unligated and self-ligated fragments; `cooler balance` ignores as many
MAX_PROFILED_CHROMOSOMES = 100
# A bin's group is the index of its chromosome among the profiled ones, or one of these.
CONTIG_GROUP = MAX_PROFILED_CHROMOSOMES
_EXCLUDED_GROUP = CONTIG_GROUP + 1


class ContactSums(NamedTuple):
    """The sums of the rows of one or more consecutive chromosomes."""

    trans: np.ndarray  # by the group of the column
    diagonals: np.ndarray  # cis, by distance in bins
    coverage: np.ndarray  # cis, by bin, without the IGNORED_DIAGONALS


def select_resolution(contact_map: ContactMap, resolution_bp: int) -> ContactMap:
    """Return a view with `resolution_bp` as its only resolution, so that coarser bands are built from the same rows."""
    view = copy.copy(coarsen_map(contact_map, resolution_bp))
    view.resolutions = (resolution_bp,)
    return view


def assign_bin_groups(
    contact_map: ContactMap,
    resolution_bp: int,
    selected_names: Mapping[str, str],
    profiled_chroms: Sequence[str],
    blacklist: Mapping[str, np.ndarray],
) -> np.ndarray:
    """Return the group of each bin of the genome. `selected_names` has the map's name for each selected chromosome."""
    bin_ranges = contact_map.get_bin_ranges(resolution_bp)
    groups = np.full(max(bins.stop for bins in bin_ranges.values()), _EXCLUDED_GROUP, np.uint8)
    group_by_chrom = {chrom: index for index, chrom in enumerate(profiled_chroms)}
    for chrom, name in selected_names.items():
        chrom_groups = groups[bin_ranges[name].start : bin_ranges[name].stop]
        chrom_groups[:] = group_by_chrom.get(chrom, CONTIG_GROUP)
        if chrom in blacklist:
            is_masked = mark_covered_bins(contact_map.get_edges(name, resolution_bp), blacklist[chrom])
            chrom_groups[is_masked] = _EXCLUDED_GROUP
    return groups


@jit_compile
def _add_pixels(
    first_row: int, indptr: np.ndarray, columns: np.ndarray, values: np.ndarray, cis_stops: np.ndarray,
    groups: np.ndarray, origin: int, trans: np.ndarray, diagonals: np.ndarray, coverage: np.ndarray,
) -> bool:  # fmt: skip
    """Add a block to the three sums, and return whether a pixel was negative, infinite or below the diagonal.

    `cis_stops` has the bin after the end of each row's chromosome, and `coverage` starts at the bin `origin`.
    """
    has_invalid = False
    for index in range(len(indptr) - 1):
        row = first_row + index
        if groups[row] == _EXCLUDED_GROUP:
            continue
        cis_stop = cis_stops[index]
        row_sum = 0.0
        for pixel in range(np.uint64(indptr[index]), np.uint64(indptr[index + 1])):
            column = columns[pixel]
            value = values[pixel]
            group = groups[np.uint64(column)]
            if not (value >= 0 and value < np.inf and column >= row):
                has_invalid |= not np.isnan(value)
            elif column >= cis_stop:
                trans[group] += value
            elif group != _EXCLUDED_GROUP:
                diagonals[np.uint64(column - row)] += value
                if column - row >= IGNORED_DIAGONALS:
                    coverage[np.uint64(column - origin)] += value
                    row_sum += value
        coverage[row - origin] += row_sum
    return has_invalid


def sum_contacts(
    contact_map: ContactMap,
    resolution_bp: int,
    span: range,
    groups: np.ndarray,
    consume_block: Callable[[PixelRows], None] | None = None,
) -> ContactSums:
    """Sum the rows `span`, which covers whole chromosomes, and pass each block on to `consume_block`."""
    chrom_stops = np.array([bins.stop for bins in contact_map.get_bin_ranges(resolution_bp).values()])
    sums = ContactSums(np.zeros(_EXCLUDED_GROUP + 1), np.zeros(len(span)), np.zeros(len(span)))
    for stored_block in contact_map.read_chromosomes(resolution_bp, span):
        block = stored_block.normalize_dtypes()
        cis_stops = chrom_stops[np.searchsorted(chrom_stops, block.first_row + np.arange(block.row_count), "right")]
        if _add_pixels(*block, cis_stops, groups, span.start, *sums):
            raise InputError(
                f"{contact_map.name}: has negative or infinite counts, or pixels below the diagonal; "
                "give raw or balanced contacts, not log ratios or differences"
            )
        if consume_block:
            consume_block(block)
    return sums._replace(trans=sums.trans[:_EXCLUDED_GROUP])
