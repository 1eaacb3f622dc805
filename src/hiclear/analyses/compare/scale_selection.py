"""Selecting one resolution and one smoothing scale for all conditions."""

from collections.abc import Mapping
from dataclasses import replace
from math import lcm

from hiclear.analyses.call.exports import ScaleSelection, find_unusable_chromosomes, select_scale
from hiclear.analyses.compare.design import Design
from hiclear.core.errors import InputError
from hiclear.core.formatting import format_list
from hiclear.core.lengths import format_length
from hiclear.core.skipping import SkipReason
from hiclear.io.maps.coarsen import find_stored_resolution, supports_resolution
from hiclear.io.maps.map_set import MapSet
from hiclear.model.sampling import GenomeSample
from hiclear.model.scale import MAX_BIN_BP, ScaleParameters

_PREFERRED_RESOLUTION_BP = 10_000


def set_common_resolution(maps: MapSet) -> MapSet:
    """Restrict `maps` that store different resolutions to one that all of them can be coarsened to."""
    if maps.resolution is not None:
        for contact_map in maps.maps:
            find_stored_resolution(contact_map, maps.resolution)  # raises if the map cannot be coarsened to it
        return maps
    if len({(contact_map.resolutions, contact_map.has_native_resolution) for contact_map in maps.maps}) == 1:
        return maps
    stored = sorted({size for contact_map in maps.maps for size in contact_map.resolutions})
    common = [size for size in stored if all(supports_resolution(contact_map, size) for contact_map in maps.maps)]
    if not common:
        listing = "; ".join(
            f"{contact_map.name} has {format_list(map(format_length, contact_map.resolutions))}"
            for contact_map in maps.maps
        )
        common_multiple = lcm(*(contact_map.resolutions[0] for contact_map in maps.maps))
        alternative = f", or use -r {common_multiple}" if common_multiple <= MAX_BIN_BP else ""
        raise InputError(f"the maps have no resolution in common ({listing}); bin them alike{alternative}")
    return replace(
        maps, resolution=max((size for size in common if size <= _PREFERRED_RESOLUTION_BP), default=common[0])
    )


def split_conditions(maps: MapSet, design: Design) -> dict[str, MapSet]:
    """Return each condition's maps, at a common resolution. Each keeps the names and sizes of all chromosomes."""
    maps = set_common_resolution(maps)
    groups = zip(design.split_conditions(maps.maps), design.split_conditions(maps.local_names), strict=True)
    return {
        name: replace(maps, maps=list(replicates), local_names=list(local_names))
        for name, (replicates, local_names) in zip(design.conditions, groups, strict=True)
    }


def select_common_scale(
    conditions: Mapping[str, MapSet], sample: GenomeSample, *, kernel_bp: int | None
) -> dict[str, ScaleSelection]:
    """Calibrate each of `conditions` at the coarsest of the scales that `call` would select for them."""

    def calibrate(name: str, scale: ScaleParameters | None = None) -> ScaleSelection:
        selection = select_scale(sample.restrict_to(conditions[name]), bandwidth_bp=kernel_bp, scale=scale)
        map_names = format_list(contact_map.name for contact_map in conditions[name].maps)
        if selection.is_too_coarse:
            resolution = format_length(selection.scale.bin_bp)
            raise InputError(f"{map_names}: bins of {resolution} are as large as domains; use 100 kb or finer")
        if selection.calibration is None:
            raise InputError(
                f"{map_names}: condition {name} has too few contacts to detect any change; "
                "add replicates, or sequence deeper"
            )
        return selection

    selections = {name: calibrate(name) for name in conditions}
    common_scale = max((selection.scale for selection in selections.values()), key=lambda scale: scale.bandwidth_bp)
    return {
        name: selection if selection.scale == common_scale else calibrate(name, common_scale)
        for name, selection in selections.items()
    }


def find_uncallable_chromosomes(
    conditions: Mapping[str, MapSet], selections: Mapping[str, ScaleSelection]
) -> dict[str, SkipReason]:
    """Return the skip reason of each chromosome that any condition cannot use at its scale."""
    skips: dict[str, SkipReason] = {}
    for name, maps in conditions.items():
        skips |= find_unusable_chromosomes(maps, selections[name])
    return skips
