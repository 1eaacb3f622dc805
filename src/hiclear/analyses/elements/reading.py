"""Reading the elements of each chromosome, and their contacts in each map and resolution."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from hiclear.analyses.elements.networks import (
    ElementPairs,
    compute_pair_contacts,
    count_partners,
    divide_by_sqrt_decay,
    list_element_pairs,
    normalize_sqrt_vc,
)
from hiclear.core.arguments import Tables, get_source_name
from hiclear.core.chromosomes import require_common_chromosomes
from hiclear.core.errors import InputError
from hiclear.core.formatting import format_list
from hiclear.core.intervals import merge_intervals
from hiclear.core.limits import MAX_EDGES, check_limit
from hiclear.io.annotations.intervals import NO_NAME, read_intervals
from hiclear.io.maps.bands import BandShape
from hiclear.io.maps.coarsen import find_stored_resolution, round_up_resolution, supports_resolution
from hiclear.io.maps.contact_map import ContactMap
from hiclear.io.maps.coverage import read_bands_with_coverage
from hiclear.io.maps.map_set import MapSet

_MIN_DEFAULT_RESOLUTION_BP = 5_000
_MAX_DEFAULT_RESOLUTION_BP = 50_000
_COARSENING_FACTORS = (2, 5)


class Elements(NamedTuple):
    """The elements of one chromosome."""

    intervals: np.ndarray  # rows of start and end in bp
    states: np.ndarray  # the names of each element's states, joined by commas, the longest first


@dataclass(frozen=True)
class ContactView:
    """One chromosome of one map at one resolution, which gives one network of the elements."""

    contact_map: ContactMap
    chrom: str  # as `contact_map` names it
    resolution_bp: int


def select_resolutions(maps: MapSet, requested_bp: Sequence[int]) -> list[list[int]]:
    """Return, for each map, the resolutions in `requested_bp` that it supports, or its defaults if there are none."""
    for resolution_bp in requested_bp:
        if not any(supports_resolution(contact_map, resolution_bp) for contact_map in maps.maps):
            find_stored_resolution(maps.maps[0], resolution_bp)  # raises an error that lists the stored resolutions
    return [
        [resolution_bp for resolution_bp in requested_bp if supports_resolution(contact_map, resolution_bp)]
        or _list_default_resolutions(contact_map)
        for contact_map in maps.maps
    ]


def _list_default_resolutions(contact_map: ContactMap) -> list[int]:
    finest_bp = round_up_resolution(contact_map, _MIN_DEFAULT_RESOLUTION_BP)
    coarser_bp = (finest_bp * factor for factor in _COARSENING_FACTORS)
    return [finest_bp, *(resolution_bp for resolution_bp in coarser_bp if resolution_bp <= _MAX_DEFAULT_RESOLUTION_BP)]


def _merge_states(rows: pd.DataFrame) -> Elements:
    intervals = merge_intervals(rows[["start", "end"]].to_numpy())
    element_indices = np.searchsorted(intervals[:, 0], rows["start"], "right") - 1
    lengths_bp = (rows["end"] - rows["start"]).groupby([element_indices, rows["name"]]).sum()
    states: list[list[str]] = [[] for _ in intervals]
    for index, name in lengths_bp.sort_values(ascending=False, kind="stable").index:
        states[index].append(name)
    return Elements(intervals, np.array([",".join(names) for names in states], object))


def read_elements(states: Tables, pattern: str, maps: MapSet) -> dict[str, Elements]:
    """Merge the adjacent intervals of `states` whose names match the regular expression `pattern`.

    Return the elements of each selected chromosome of `maps` that has any. If `states` has no names,
    all its intervals are used.
    """
    table = read_intervals(states)
    source = get_source_name(states, "states")
    selected_names = _match_state_names(table["name"].unique().tolist(), pattern, source)
    map_chrom_names = require_common_chromosomes(
        table["chrom"].unique().tolist(), maps.chromsizes, source=source, other=maps.maps[0].name
    )
    table = table[table["name"].isin(selected_names) & (table["end"] > table["start"])]
    tables_by_chrom = dict(iter(table.groupby(table["chrom"].map(map_chrom_names))))
    elements_by_chrom = {}
    for chrom, region in maps.selected_regions.items():
        if chrom in tables_by_chrom:
            intervals, element_states = _merge_states(tables_by_chrom[chrom])
            in_region = (intervals[:, 1] > region.start) & (intervals[:, 0] < region.end)
            if in_region.any():
                elements_by_chrom[chrom] = Elements(intervals[in_region], element_states[in_region])
    if not elements_by_chrom:
        raise InputError(
            f"{source}: has no element on {format_list(maps.selected_regions)} of {maps.maps[0].name}; "
            "check the region, and "
            "that the files are from the same genome assembly"
        )
    return elements_by_chrom


def _match_state_names(names: list[str], pattern: str, source: str) -> list[str]:
    if names == [NO_NAME]:
        return names
    try:
        matches = [name for name in names if re.search(pattern, name, re.IGNORECASE)]
    except re.error as error:
        raise InputError(f"--element-states {pattern!r} is not a regular expression ({error}); correct it") from None
    if not matches:
        raise InputError(
            f"{source}: no state matches {pattern!r} (it has {format_list(names)}); select the enhancer and promoter "
            "states with --element-states, or give '.' to use every interval"
        )
    return matches


def read_element_contacts(
    views: Sequence[ContactView],
    elements: np.ndarray,
    max_distance_bp: int,
    blacklist: np.ndarray,
    *,
    correct_decay: bool,
) -> tuple[ElementPairs, list[np.ndarray]]:
    """Return the pairs of `elements` within `max_distance_bp`, and for each view the SQRTVC contact of each pair.

    `correct_decay` also applies `divide_by_sqrt_decay`, which the paper does not.
    """
    pair_count = count_partners(elements, max_distance_bp).sum()
    check_limit(
        pair_count, MAX_EDGES, source=views[0].chrom, quantity="the number of pairs", remedy="use a shorter --reach"
    )
    pairs = list_element_pairs(elements, max_distance_bp)
    contacts = []
    for (contact_map, chrom), map_views in groupby(views, key=lambda view: (view.contact_map, view.chrom)):
        band_width_bp = min(max_distance_bp, contact_map.chromsizes[chrom])
        shapes = [BandShape(view.resolution_bp, band_width_bp // view.resolution_bp + 1) for view in map_views]
        for band, coverage in read_bands_with_coverage(contact_map, chrom, shapes):
            values = normalize_sqrt_vc(band, coverage, blacklist)
            if correct_decay:
                values = divide_by_sqrt_decay(values)
            contacts.append(compute_pair_contacts(values, band.bin_edges, elements, pairs))
    return pairs, contacts
