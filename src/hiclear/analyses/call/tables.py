"""Converting each chromosome's calls to the rows of the result's tables."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from hiclear.analyses.call.chromosome import ChromosomeCalls
from hiclear.analyses.call.domains.nesting import compute_nesting
from hiclear.analyses.call.result import CallResult
from hiclear.core.intervals import complement_intervals
from hiclear.core.lengths import Region
from hiclear.io.maps.coarsen import get_bin_edges, supports_resolution
from hiclear.io.maps.map_set import MapSet
from hiclear.pipeline.tables import Columns, concatenate_chromosomes

_DECIMALS = 4
_TABLE_NAMES = ("boundaries", "domains", "gaps", "breaks", "strength", "insulation")


class ChromosomeOutput(NamedTuple):
    calls: ChromosomeCalls
    insulation: np.ndarray  # on the solver's bins
    seconds: float


def round_values(values: np.ndarray) -> np.ndarray:
    """Round for output. Adding zero turns -0 into 0."""
    return values.round(_DECIMALS) + 0.0


def get_flanking_bins(positions_bp: np.ndarray, bin_edges: np.ndarray) -> np.ndarray:
    """Return the interval of the two bins around each position. Both halves are as long as the shorter bin."""
    index = np.searchsorted(bin_edges, positions_bp).clip(1, len(bin_edges) - 2)
    flank_bp = np.minimum(bin_edges[index] - bin_edges[index - 1], bin_edges[index + 1] - bin_edges[index])
    return np.column_stack([bin_edges[index] - flank_bp, bin_edges[index] + flank_bp])


def _build_bed6(intervals: np.ndarray, names: list[str], scores: np.ndarray) -> dict[str, Any]:
    """Return BED6 columns without `chrom`, for `scores` from 0 to 1."""
    return {
        "start": intervals[:, 0],
        "end": intervals[:, 1],
        "name": names,
        "score": (1000 * scores.clip(0, 1)).round(),
        "strand": ["."] * len(intervals),
    }


def _mark_contained(intervals: np.ndarray, region: Region) -> np.ndarray:
    return (intervals[:, 0] >= region.start) & (intervals[:, 1] <= region.end)


def _build_boundaries(calls: ChromosomeCalls, region: Region, bin_edges: np.ndarray) -> Columns:
    intervals = get_flanking_bins(calls.boundaries, bin_edges)
    selected = _mark_contained(intervals, region)
    names = [f"{region.chrom}:{position}" for position in intervals[selected].sum(axis=1) // 2]
    strength = calls.strength[selected]
    statistics = {"strength": round_values(strength), "q_value": calls.q_value[selected]}
    return _build_bed6(intervals[selected], names, strength) | statistics


def _build_domains(calls: ChromosomeCalls, region: Region) -> Columns:
    selected = _mark_contained(calls.domains, region)
    intervals = calls.domains[selected]
    levels, parent_indices = compute_nesting(intervals)
    names = [f"{region.chrom}:{start}-{end}" for start, end in intervals.tolist()]
    scores = 1 - np.exp(-calls.domain_log_fold[selected].clip(0)) / 2
    parents = [names[index] if index >= 0 else "." for index in parent_indices]
    return _build_bed6(intervals, names, scores) | {"level": levels, "parent": parents}


def _build_gaps(calls: ChromosomeCalls, region: Region, end_bp: int) -> Columns:
    unmasked = complement_intervals(calls.masked, 0, calls.bin_edges[-1])
    masked = complement_intervals(unmasked, region.start, end_bp)
    domains = calls.domains[_mark_contained(calls.domains, region)]
    gaps = np.concatenate([masked, complement_intervals(np.concatenate([domains, masked]), region.start, end_bp)])
    order = np.argsort(gaps[:, 0])
    reasons = np.where(order < len(masked), "masked", "no_domain").tolist()
    return {"start": gaps[order, 0], "end": gaps[order, 1], "reason": reasons}


def _build_breakpoints(calls: ChromosomeCalls, region: Region, bin_edges: np.ndarray) -> Columns:
    intervals, kinds, contact_ratios = calls.breakpoints
    is_point = intervals[:, :1] == intervals[:, 1:]
    intervals = np.where(is_point, get_flanking_bins(intervals[:, 0], bin_edges), intervals)
    selected = np.flatnonzero(_mark_contained(intervals, region))
    scores = 1 - np.minimum(contact_ratios, 1 / contact_ratios)
    return _build_bed6(intervals[selected], [kinds[index] for index in selected], scores[selected])


def _build_track(column_name: str, values: np.ndarray, bin_edges: np.ndarray, region: Region) -> Columns:
    bin_edges = bin_edges.clip(region.start, region.end)
    selected = (np.diff(bin_edges) > 0) & ~np.isnan(values)
    starts, ends = bin_edges[:-1][selected], bin_edges[1:][selected]
    return {"start": starts, "end": ends, column_name: round_values(values[selected])}


def _build_chromosome_tables(output: ChromosomeOutput, requested: Region, bin_edges: np.ndarray) -> dict[str, Columns]:
    """Return the rows within the `requested` region, which is first extended to whole bins."""
    start_bp = int(bin_edges[np.searchsorted(bin_edges, requested.start, "right") - 1])
    end_bp = int(bin_edges[min(np.searchsorted(bin_edges, requested.end or bin_edges[-1]), len(bin_edges) - 1)])
    region = Region(requested.chrom, start_bp, end_bp)
    calls = output.calls
    return {
        "boundaries": _build_boundaries(calls, region, bin_edges),
        "domains": _build_domains(calls, region),
        "gaps": _build_gaps(calls, region, end_bp),
        "breaks": _build_breakpoints(calls, region, bin_edges),
        "strength": _build_track("strength", calls.strength_track, calls.bin_edges, region),
        "insulation": _build_track("insulation", output.insulation, calls.bin_edges, region),
    }


def _get_longest_bin_edges(maps: MapSet, chrom: str, resolution_bp: int) -> np.ndarray:
    candidates = (
        get_bin_edges(contact_map, name, resolution_bp)
        for contact_map, name in maps.get_chromosome_sources(chrom).values()
        if supports_resolution(contact_map, resolution_bp)
    )
    return max(candidates, key=len)


def build_tables(outputs: Mapping[str, ChromosomeOutput], maps: MapSet, resolution_bp: int) -> dict[str, Columns]:
    """Return the tables of a `CallResult`. A selected chromosome that is not in `outputs` becomes one masked gap."""
    parts: dict[str, dict[str, Columns]] = {name: {} for name in _TABLE_NAMES}
    for chrom, region in maps.selected_regions.items():
        if chrom in outputs:
            bin_edges = _get_longest_bin_edges(maps, chrom, resolution_bp)
            for name, columns in _build_chromosome_tables(outputs[chrom], region, bin_edges).items():
                parts[name][chrom] = columns
        else:
            parts["gaps"][chrom] = {"start": [region.start], "end": [region.end], "reason": ["masked"]}
    return {name: concatenate_chromosomes(parts[name], getattr(CallResult, name).column_types) for name in parts}
