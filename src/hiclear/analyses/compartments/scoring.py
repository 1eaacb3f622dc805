"""From open maps to phased scores, which both `compartments` and `compare --compartments` start from."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from hiclear.analyses.compartments.chromosome import MIN_LENGTH_BP, Checkerboard
from hiclear.analyses.compartments.genome import (
    MIN_SUPPORT_Z,
    calibrate_scores,
    find_unsupported_chromosomes,
    find_weak_chromosomes,
)
from hiclear.analyses.compartments.phasing import (
    Phase,
    compute_track_sign,
    explain_unphaseable_map,
    phase_chromosomes,
)
from hiclear.analyses.compartments.reading import (
    has_trans_contacts,
    map_stored_bins_to_rows,
    read_trans_contacts,
    search_chromosome,
)
from hiclear.analyses.compartments.resolution import ResolutionSelection, select_resolution
from hiclear.analyses.compartments.scores import ChromosomeScores, compute_scores, compute_unphased_scores
from hiclear.analyses.compartments.strength import Strength, add_strength_sums, compute_strength
from hiclear.analyses.compartments.trans import TransSummary, build_trans_layout, compute_trans_z_scores, embed_profiles
from hiclear.core.arguments import Table
from hiclear.core.errors import InputError
from hiclear.core.formatting import format_list
from hiclear.core.lengths import format_length
from hiclear.core.skipping import SkipReason
from hiclear.io.maps.map_set import MapSet
from hiclear.pipeline.runner import MapRun

if TYPE_CHECKING:
    from hiclear.io.annotations.tracks import GenomeTrack

_TOO_SHORT = SkipReason(kind="too short", detail=f"under {format_length(MIN_LENGTH_BP)}; give whole chromosomes")
_BROAD_PATTERN = SkipReason(
    kind="unclear",
    detail="no checkerboard was detected, only regions of many megabases, which may be arms or compartments; "
    "give --phase a track that is high in A, such as gene density, to tell which",
)
_WEAK_PATTERN = SkipReason(
    kind="unclear",
    detail="its pattern is much weaker than the other chromosomes', so it may lie within A or within B; "
    "give a map with trans contacts, or select it alone with --chrom",
)
_MIN_CONFIRMED_PER_CONTRADICTED = 3  # chromosomes, for a track to be usable on the confirmed ones
_NO_CHECKERBOARD_KINDS = ("unclear", "too thin", "too coarse")
_TRUST_REMEDY = "give a track that is high in A, or add --trust-phase if this one is"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class GenomeScores:
    """The first three mappings have an entry for each called chromosome."""

    resolution: ResolutionSelection
    checkerboards: Mapping[str, Checkerboard]
    phases: Mapping[str, Phase]
    scores: Mapping[str, ChromosomeScores]
    trans: TransSummary | None  # None if no map has trans contacts
    unphased_scores: Mapping[str, ChromosomeScores]  # of the skipped chromosomes that have a pattern
    track_description: str | None  # the quantity and the file that `phase` gave


def estimate_strength(
    genome: GenomeScores, map_indices: Iterable[int] | None = None, chroms: Iterable[str] | None = None
) -> Strength | None:
    """Return the strength of the maps `map_indices` on `chroms`, by default all, or None if their reads are too few."""
    selected_maps = None if map_indices is None else set(map_indices)
    sums = (
        map_sums
        for chrom in (genome.checkerboards if chroms is None else chroms)
        for index, map_sums in genome.checkerboards[chrom].strength_sums_by_map.items()
        if selected_maps is None or index in selected_maps
    )
    return compute_strength(add_strength_sums(sums))


def _find_checkerboards(run: MapRun, resolution_bp: int) -> dict[str, Checkerboard]:
    """Return the checkerboards that have enough support, and add the other chromosomes to `run.skips`."""
    run.skips |= {
        chrom: _TOO_SHORT for chrom in run.maps.selected_regions if run.maps.chromsizes[chrom] < MIN_LENGTH_BP
    }
    searched_chroms = run.list_pending_chromosomes()
    checkerboards = run.map_chromosomes(lambda _: partial(search_chromosome, resolution_bp))
    tested_count = sum(chrom in checkerboards or run.skips[chrom]["kind"] != "empty" for chrom in searched_chroms)
    run.skips |= find_unsupported_chromosomes(checkerboards, tested_count)
    return {chrom: checkerboard for chrom, checkerboard in checkerboards.items() if chrom not in run.skips}


def _find_broad_patterns(run: MapRun, resolution_bp: int) -> dict[str, Checkerboard]:
    """Search the chromosomes without a checkerboard for compartments of many megabases. They stay in `run.skips`."""
    regions = {
        chrom: region
        for chrom, region in run.maps.selected_regions.items()
        if chrom in run.skips and run.skips[chrom]["kind"] in _NO_CHECKERBOARD_KINDS
    }
    retry = replace(run, maps=replace(run.maps, selected_regions=regions), skips={}, progress=None)
    patterns = retry.map_chromosomes(lambda _: partial(search_chromosome, resolution_bp, is_broad=True))
    return {chrom: pattern for chrom, pattern in patterns.items() if pattern.support_z >= MIN_SUPPORT_Z}


def _summarize_trans_contacts(
    run: MapRun, checkerboards: Mapping[str, Checkerboard], resolution_bp: int
) -> TransSummary | None:
    layout = build_trans_layout(checkerboards, resolution_bp)
    z_scores = []
    embeddings = {}
    for map_index, (contact_map, all_names) in enumerate(zip(run.maps.maps, run.maps.local_names, strict=True)):
        stored_names = {
            chrom: all_names[chrom]
            for chrom, checkerboard in checkerboards.items()
            if map_index in checkerboard.log_ratio_by_map
        }
        if len(stored_names) < 2 or not has_trans_contacts(contact_map, list(stored_names.values()), resolution_bp):
            continue
        row_of_bin = map_stored_bins_to_rows(contact_map, stored_names, layout, resolution_bp)
        shared_arguments = resolution_bp, row_of_bin, layout.group_of_row
        tasks = {
            chrom: partial(read_trans_contacts, contact_map.subset_to_chromosome(name), name, *shared_arguments)
            for chrom, name in stored_names.items()
        }
        profiles = np.zeros((len(layout.group_of_row), layout.group_count), np.float32)
        for contribution in run.run_tasks(tasks).values():
            contribution.add_to(profiles)
        z_scores.append(compute_trans_z_scores(layout, profiles))
        if (embedding := embed_profiles(layout, profiles)) is not None:
            embeddings[map_index] = embedding
    return TransSummary(layout, np.sum(z_scores, axis=0) / np.sqrt(len(z_scores)), embeddings) if z_scores else None


def _open_phasing_track(source: Table, maps: MapSet) -> GenomeTrack:
    from hiclear.io.annotations.tracks import open_track  # it imports pandas

    track = open_track(source, maps.chromsizes, map_name=maps.maps[0].name)
    if not track.has_signal:
        raise InputError(
            f"{track.name}: its intervals tile the genome and have no values, so they cannot show which compartment "
            "is A; keep only the active intervals, or give a track with values"
        )
    return track


def _phase_genome(
    run: MapRun,
    checkerboards: Mapping[str, Checkerboard],
    track: GenomeTrack | None,
    trans: TransSummary | None,
    resolution_bp: int,
    trust_track: bool,
) -> dict[str, Phase]:
    """Return the phases that are clear. Only the other chromosomes of `checkerboards` are then in `run.skips`."""
    max_length_bp = max(run.maps.chromsizes.values())
    unphaseable_reason = explain_unphaseable_map(checkerboards.values(), max_length_bp, resolution_bp)
    track_signs = {
        chrom: compute_track_sign(checkerboard, track.compute_bin_means(chrom, checkerboard.bin_edges))
        for chrom, checkerboard in checkerboards.items()
        if track
    }
    phases, contradicted_chroms, confirmed_chroms = phase_chromosomes(
        checkerboards,
        track_signs=track_signs,
        use_covariates=not unphaseable_reason,
        trans_z_scores=trans.z_scores if trans else None,
        trust_track=trust_track,
    )
    if track and len(confirmed_chroms) < _MIN_CONFIRMED_PER_CONTRADICTED * len(contradicted_chroms):
        raise InputError(
            f"{track.name}: {track.quantity} contradicts the map on {format_list(contradicted_chroms)}, where it is "
            f"high in the compartment that the contacts show to be B; {_TRUST_REMEDY}"
        )
    cause = f"{track.description} does not correlate with it" if track else unphaseable_reason
    detail = (
        f"it has a checkerboard, but which compartment is A is unknown: {cause or 'the map does not show it'}; "
        "give --phase a genome FASTA, a gene annotation, or a track that is high in A"
    )
    for chrom, checkerboard in checkerboards.items():
        if chrom in phases:
            run.skips.pop(chrom, None)
        elif chrom in contradicted_chroms:
            conflict = f"the --phase track contradicts the sign that the map gives; {_TRUST_REMEDY}"
            run.skips[chrom] = SkipReason(kind="unclear", detail=conflict)
        elif not checkerboard.is_broad:
            run.skips[chrom] = SkipReason(kind="unclear", detail=detail)
        elif not track:  # a track that does not follow the regions leaves the reason of the first search
            run.skips[chrom] = _BROAD_PATTERN
    return phases


def score_genome(run: MapRun, phasing_track: Table | None, trust_phase: bool = False) -> GenomeScores:
    """Score the pooled maps of `run`. Chromosomes without a clear pattern or sign are added to `run.skips`.

    A `phasing_track` that contradicts the map is rejected, unless `trust_phase`.
    """
    track = None if phasing_track is None else _open_phasing_track(phasing_track, run.maps)
    track_description = track.description if track else None
    resolution = select_resolution(run.maps)
    patterns = _find_checkerboards(run, resolution.solver_bp) | _find_broad_patterns(run, resolution.solver_bp)
    patterns = {chrom: patterns[chrom] for chrom in run.maps.selected_regions if chrom in patterns}
    if not patterns:
        return GenomeScores(resolution, {}, {}, {}, None, {}, track_description)
    trans = _summarize_trans_contacts(run, patterns, resolution.solver_bp)
    phases = _phase_genome(run, patterns, track, trans, resolution.solver_bp, trust_phase)
    factor = resolution.output_bp // resolution.solver_bp
    scores = {chrom: compute_scores(patterns[chrom], phase.sign, factor) for chrom, phase in phases.items()}
    scores = calibrate_scores(scores, trans, find_weak_chromosomes({chrom: patterns[chrom] for chrom in phases}))
    run.skips |= {chrom: _WEAK_PATTERN for chrom in phases if chrom not in scores}
    if scores:
        logger.info("Resolution %s: %s.", format_length(resolution.output_bp), resolution.reason)
    return GenomeScores(
        resolution=resolution,
        checkerboards={chrom: patterns[chrom] for chrom in scores},
        phases={chrom: phases[chrom] for chrom in scores},
        scores=scores,
        trans=trans,
        unphased_scores={
            chrom: compute_unphased_scores(pattern, factor) for chrom, pattern in patterns.items() if chrom in run.skips
        },
        track_description=track_description,
    )
