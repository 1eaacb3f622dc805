"""The settings of a search for loops, and the chromosomes that it skips."""

from hiclear.analyses.loops.geometry import MAX_RECOMMENDED_RESOLUTION_BP, MAX_RESOLUTION_BP, LoopGeometry
from hiclear.analyses.loops.resolution import ResolutionSelection, select_resolution
from hiclear.core.errors import InputError
from hiclear.core.lengths import format_length
from hiclear.core.limits import MIN_CHROMOSOME_BINS
from hiclear.core.skipping import SkipReason
from hiclear.io.maps.map_set import MapSet
from hiclear.model.coverage_sampling import find_low_coverage_contigs
from hiclear.pipeline.runner import MapRun


def _create_geometry(maps: MapSet, resolution_bp: int, reach_bp: int | None) -> LoopGeometry:
    if resolution_bp > MAX_RESOLUTION_BP:
        raise InputError(
            f"{maps.maps[0].name}: bins of {format_length(resolution_bp)} are too coarse for loops; "
            f"use a resolution of {format_length(MAX_RECOMMENDED_RESOLUTION_BP)} or finer"
        )
    geometry = LoopGeometry(resolution_bp, reach_bp)
    if reach_bp is not None and geometry.max_distance_bins < 2 * geometry.min_distance_bins:
        raise InputError(
            f"--reach must be at least {format_length(2 * geometry.min_distance_bins * resolution_bp)} on bins of "
            f"{format_length(resolution_bp)}, got {format_length(reach_bp)}; increase it or omit it"
        )
    return geometry


def _find_unusable_chromosomes(maps: MapSet, bin_bp: int) -> dict[str, SkipReason]:
    short_chroms = [name for name in maps.selected_regions if maps.chromsizes[name] < MIN_CHROMOSOME_BINS * bin_bp]
    too_short = SkipReason(kind="too short", detail=f"under {MIN_CHROMOSOME_BINS} bins of {format_length(bin_bp)}")
    return find_low_coverage_contigs(maps, bin_bp) | dict.fromkeys(short_chroms, too_short)


def prepare_run(run: MapRun, reach_bp: int | None = None) -> tuple[LoopGeometry, ResolutionSelection]:
    """Select the resolution, and add the unusable chromosomes to `run.skips`. Raise InputError for coarse bins."""
    selection = select_resolution(run.sample)
    geometry = _create_geometry(run.maps, selection.resolution_bp, reach_bp)
    run.skips |= _find_unusable_chromosomes(run.maps, geometry.resolution_bp)
    return geometry, selection
