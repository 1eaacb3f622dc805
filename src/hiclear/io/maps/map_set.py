"""Opening the maps of one sample, and matching selections and annotations to their chromosome names."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hiclear.core.arguments import PathLike, Tables, get_source_name, to_list
from hiclear.core.chromosomes import find_chromosome, require_common_chromosomes
from hiclear.core.errors import InputError
from hiclear.core.lengths import Region, RegionLike, format_length, parse_length, parse_region
from hiclear.io.maps.contact_map import ContactMap
from hiclear.io.maps.opening import MapSource, open_map


@dataclass(frozen=True)
class MapSet:
    """Replicates or resolutions of one sample. Chromosomes are keyed by the first map's names."""

    maps: list[ContactMap]
    resolution: int | None  # in bp, if the user requested one
    chromsizes: dict[str, int]
    local_names: list[dict[str, str]]  # per map, its local name for each chromosome that it has
    selected_regions: dict[str, Region]  # the regions to analyse, in the maps' chromosome order
    region: str | None = None  # the --region option, as `run.json` records it

    @property
    def formats(self) -> list[str]:
        """The detected format of each map, as a value of `--format`."""
        return [contact_map.format for contact_map in self.maps]

    def get_chromosome_sources(self, chrom: str) -> dict[int, tuple[ContactMap, str]]:
        """Return each map that has `chrom` and its local name for `chrom`, keyed by the map's index."""
        return {
            index: (contact_map.subset_to_chromosome(names[chrom]), names[chrom])
            for index, (contact_map, names) in enumerate(zip(self.maps, self.local_names, strict=True))
            if chrom in names
        }


def merge_chromosomes(maps: Sequence[ContactMap]) -> tuple[dict[str, int], list[dict[str, str]]]:
    """Return the greatest length of each chromosome in `maps`, and each map's local chromosome names.

    Raise InputError if two declared lengths differ by more than one bin.
    """
    chromsizes = dict(maps[0].chromsizes)
    declared_sizes: dict[str, int] = {}
    local_names = []
    for contact_map in maps:
        common_names = require_common_chromosomes(
            contact_map.chromsizes, chromsizes, source=contact_map.name, other=maps[0].name
        )
        local_names.append({common_names.get(name, name): name for name in contact_map.chromsizes})
        for chrom, local_name in local_names[-1].items():
            size = contact_map.chromsizes[local_name]
            chromsizes[chrom] = max(size, chromsizes.get(chrom, 0))
            if not contact_map.has_declared_sizes:
                continue
            earlier_size = declared_sizes.setdefault(chrom, size)
            if abs(earlier_size - size) > contact_map.resolutions[-1]:
                raise InputError(
                    f"{contact_map.name}: {local_name} is {size:,} bp long, but {earlier_size:,} bp in an earlier map; "
                    "use maps from the same genome assembly"
                )
    return chromsizes, local_names


def _select_regions(
    chromsizes: dict[str, int], chrom_names: Sequence[str], region: Region | None, source: str
) -> dict[str, Region]:
    """Return the regions that --chrom (`chrom_names`) and --region select. With neither, that is every chromosome."""
    requested = {find_chromosome(name, chromsizes, source=source) for name in chrom_names}
    if region is None:
        return {
            chrom: Region(chrom, 0, size) for chrom, size in chromsizes.items() if chrom in requested or not requested
        }
    chrom = find_chromosome(region.chrom, chromsizes, source=source)
    size = chromsizes[chrom]
    if requested - {chrom}:
        raise InputError(f"--region is on {chrom}, but --chrom selects other chromosomes; give only one of the two")
    if region.start >= size:
        raise InputError(f"{source}: {chrom} ends at {format_length(size)}; give a region inside it")
    return {chrom: Region(chrom, region.start, min(region.end or size, size))}


def open_maps(
    sources: MapSource | Sequence[MapSource],
    *,
    resolution: int | str | None = None,
    chrom: str | Sequence[str] | None = None,
    region: RegionLike | None = None,
    bins: PathLike | None = None,
    format: str | None = None,
) -> MapSet:
    """Open `sources` as one sample, and reject denoised maps. The keywords are the command-line options."""
    if not to_list(sources):
        raise InputError("no contact map was given; give at least one")
    resolution_bp = None if resolution is None else parse_length(resolution)
    chrom_names = [] if chrom is None else [str(name) for name in to_list(chrom)]
    parsed_region = None if region is None else parse_region(region)
    # Files that do not name their chromosome are assigned to this one.
    single_chrom = chrom_names[0] if len(chrom_names) == 1 else None
    if parsed_region:
        single_chrom = parsed_region.chrom
    maps = [
        open_map(source, resolution=resolution_bp, chrom=single_chrom, bins=bins, format=format)
        for source in to_list(sources)
    ]
    for contact_map in maps:
        if contact_map.denoised_from:
            raise InputError(
                f"{contact_map.name}: is a denoised map, whose smoothed pixels would give false results; "
                f"use the raw map, {contact_map.denoised_from}"
            )
    chromsizes, local_names = merge_chromosomes(maps)
    selected_regions = _select_regions(chromsizes, chrom_names, parsed_region, maps[0].name)
    region_text = region if region is None or isinstance(region, str) else str(parsed_region)
    return MapSet(maps, resolution_bp, chromsizes, local_names, selected_regions, region_text)


def read_blacklist(source: Tables | None, maps: MapSet) -> dict[str, np.ndarray]:
    """Return the intervals in `source` as (n, 2) arrays of start and end, keyed by the chromosome names of `maps`."""
    if source is None:
        return {}
    from hiclear.io.annotations.intervals import read_intervals

    table = read_intervals(source, allow_empty=True)
    if table.empty:
        return {}
    names = table["chrom"].unique().tolist()
    common_names = require_common_chromosomes(
        names, maps.chromsizes, source=get_source_name(source, "masked intervals"), other=maps.maps[0].name
    )
    rows_by_chrom = table.groupby(table["chrom"].map(common_names), observed=True)
    return {str(chrom): rows[["start", "end"]].to_numpy(np.int64) for chrom, rows in rows_by_chrom}


class CisLinks(NamedTuple):
    """The links whose two anchors are on one chromosome."""

    anchors: np.ndarray  # (n, 4): start1, end1, start2 and end2 in bp, with the upstream anchor first
    scores: np.ndarray  # higher is stronger; 1 if the file has no scores

    @property
    def midpoints(self) -> np.ndarray:
        return (self.anchors[:, ::2] + self.anchors[:, 1::2]) // 2


def read_cis_links(source: Tables | None, maps: MapSet) -> dict[str, CisLinks]:
    """Return the cis links in `source`, keyed by the chromosome names of `maps`. Chromosomes without any are absent."""
    if source is None:
        return {}
    from hiclear.io.annotations.links import read_links

    table = read_links(source)
    names = sorted({*table["chrom1"].unique(), *table["chrom2"].unique()})
    common_names = require_common_chromosomes(
        names, maps.chromsizes, source=get_source_name(source, "links"), other=maps.maps[0].name
    )
    first_chroms = table["chrom1"].map(common_names)
    second_chroms = table["chrom2"].map(common_names)
    return {
        str(chrom): CisLinks(rows[["start1", "end1", "start2", "end2"]].to_numpy(), rows["score"].to_numpy(float))
        for chrom, rows in table.groupby(first_chroms.where(first_chroms == second_chroms))
    }
