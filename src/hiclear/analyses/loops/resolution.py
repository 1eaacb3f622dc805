"""Selecting the resolution of `loops`, and with it the width of the spot."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from hiclear.analyses.call.exports import get_band_shape, list_candidate_resolutions
from hiclear.analyses.loops import defaults
from hiclear.analyses.loops.evidence import collect_evidence
from hiclear.analyses.loops.geometry import MAX_RECOMMENDED_RESOLUTION_BP, REFERENCE_RESOLUTION_BP, LoopGeometry
from hiclear.analyses.loops.selection import select_loops
from hiclear.analyses.loops.windows import WindowSums
from hiclear.core.intervals import NO_INTERVALS
from hiclear.core.lengths import format_length
from hiclear.core.skipping import ChromosomeSkippedError
from hiclear.io.maps.coarsen import supports_resolution
from hiclear.io.maps.map_set import MapSet
from hiclear.model.chromosome import ChromosomeModel
from hiclear.model.chromosome_fitting import fit_chromosome_model
from hiclear.model.sampling import GenomeSample

# With fewer, bins of twice the size find more loops. It is about 30 million contacts for a human genome at 10 kb.
SUFFICIENT_CONTACTS_PER_BIN = 150
_FINE_TARGETS_BP = (5000, 2000, 1000)
_COARSE_TARGET_BP = 2 * REFERENCE_RESOLUTION_BP
_UNSTORED_PENALTY = 0.25  # on the log scale: a stored resolution this near a target saves summing finer bins
_SAMPLE_BP = 32_000_000
_SAMPLE_DISTANCE_BINS = 200
# Finer bins split clusters of loops, and so find more in any deep map. Narrow spots multiply the count.
_MIN_LOOP_COUNT_GAIN = 2
_MIN_LOOP_COUNT = 5


class ResolutionSelection(NamedTuple):
    resolution_bp: int
    reason: str
    loop_counts: dict[int, int]  # in the sample, by resolution, if finer bins were tried


def _find_nearest_resolution(maps: MapSet, stored_bp: Sequence[int], target_bp: int) -> int:
    """Return the stored resolution, or the multiple of one, that is nearest to `target_bp`."""
    multiples = [size * max(1, round(target_bp / size)) for size in stored_bp]
    supported = [size for size in multiples if any(supports_resolution(source, size) for source in maps.maps)]
    return min(
        [*stored_bp, *supported],
        key=lambda size: abs(np.log(size / target_bp)) + _UNSTORED_PENALTY * (size not in stored_bp),
    )


def _fit_regions(sample: GenomeSample, geometries: Sequence[LoopGeometry]) -> list[list[ChromosomeModel]]:
    """Return the models of the sampled regions for each of `geometries`, which are ordered from fine to coarse."""
    scales = [geometry.model_scale for geometry in geometries]
    regions = sample.read_regions(
        lambda contact_map: [get_band_shape(contact_map, scale, scale.band_width_bins) for scale in scales], _SAMPLE_BP
    )
    models: list[list[ChromosomeModel]] = [[] for _ in scales]
    for chrom, bands_by_scale in regions:
        blacklist = sample.blacklist.get(chrom, NO_INTERVALS)
        for scale_models, scale, bands in zip(models, scales, bands_by_scale, strict=True):
            with suppress(ChromosomeSkippedError):
                scale_models.append(fit_chromosome_model(bands, scale, blacklist, sample.fit_band))
    return models


def _create_sample_geometry(resolution_bp: int) -> LoopGeometry:
    return LoopGeometry(resolution_bp, _SAMPLE_DISTANCE_BINS * resolution_bp)


def _count_loops(sample: GenomeSample, resolutions_bp: Sequence[int]) -> dict[int, int]:
    """Return the number of loops in the sample at each of `resolutions_bp`, which are ordered from fine to coarse."""
    geometries = [_create_sample_geometry(resolution_bp) for resolution_bp in resolutions_bp]
    counts = {}
    for geometry, models in zip(geometries, _fit_regions(sample, geometries), strict=True):
        evidence = [collect_evidence(WindowSums(model, geometry), mapper=sample.mapper)[0] for model in models]
        counts[geometry.resolution_bp] = select_loops(evidence, geometry, defaults.FDR).loop_count if models else 0
    return counts


def select_resolution(sample: GenomeSample) -> ResolutionSelection:
    """Start near 10 kb. Move to coarser bins for low coverage, and to finer ones for narrow spots."""
    maps = sample.maps
    stored_bp, stored_reason = list_candidate_resolutions(maps)
    if maps.resolution is not None:
        return ResolutionSelection(maps.resolution, stored_reason, {})
    default_bp = _find_nearest_resolution(maps, stored_bp, REFERENCE_RESOLUTION_BP)
    coarse_bp = _find_nearest_resolution(maps, stored_bp, _COARSE_TARGET_BP)
    fine_bp = sorted({_find_nearest_resolution(maps, stored_bp, target) for target in _FINE_TARGETS_BP} - {default_bp})
    reason = "the default" if fine_bp else "the finest that the map has"
    if coarse_bp == default_bp and not fine_bp:
        return ResolutionSelection(default_bp, reason, {})

    geometry = _create_sample_geometry(default_bp)
    (models,) = _fit_regions(sample, [geometry])
    contacts_per_bp = np.median([WindowSums(model, geometry).reads_per_bin for model in models] or [0]) / default_bp
    if contacts_per_bp * default_bp < SUFFICIENT_CONTACTS_PER_BIN and default_bp < coarse_bp:
        return ResolutionSelection(coarse_bp, f"because the coverage is too low for {format_length(default_bp)}", {})
    fine_bp = [size for size in fine_bp if contacts_per_bp * size >= SUFFICIENT_CONTACTS_PER_BIN]
    if not fine_bp:
        return ResolutionSelection(default_bp, reason, {})

    loop_counts = _count_loops(sample, [*fine_bp, default_bp])
    best_bp = default_bp
    for size in reversed(fine_bp):
        if loop_counts[size] >= max(_MIN_LOOP_COUNT, _MIN_LOOP_COUNT_GAIN * loop_counts[best_bp]):
            best_bp = size
            reason = "finer than the default because the loops are narrow"
    return ResolutionSelection(best_bp, reason, loop_counts)


def describe_required_coverage(contacts_per_bin: float, resolution_bp: int) -> str:
    """Return the resolution, or else the depth, at which `contacts_per_bin` would be sufficient for loops."""
    deficit = SUFFICIENT_CONTACTS_PER_BIN / contacts_per_bin
    required_bp = resolution_bp * int(np.ceil(deficit))
    requirement = f"loops need about {SUFFICIENT_CONTACTS_PER_BIN} contacts per bin"
    if required_bp <= MAX_RECOMMENDED_RESOLUTION_BP:
        return f"{requirement}, so use bins of {format_length(required_bp)} or more"
    remedy_bp = max(resolution_bp, MAX_RECOMMENDED_RESOLUTION_BP // resolution_bp * resolution_bp)
    depth_factor = np.ceil(deficit * resolution_bp / remedy_bp)
    return f"{requirement}, which takes {depth_factor:,.0f} times the reads at {format_length(remedy_bp)}"
