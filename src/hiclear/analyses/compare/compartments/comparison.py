"""The comparison of compartments, for two conditions or for a sample sheet."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from hiclear.analyses.compare.compartments.changes import BinChanges, find_bin_changes
from hiclear.analyses.compare.compartments.validation import reject_banded_maps, reject_offset_samples
from hiclear.analyses.compare.design import Design
from hiclear.analyses.compare.records import create_left_out_record, create_replicate_records
from hiclear.analyses.compare.validation import require_compared_chromosomes, start_comparison
from hiclear.analyses.compartments.exports import (
    ChromosomeScores,
    build_interval_columns,
    create_diagnostics,
    score_genome,
)
from hiclear.core.arguments import Table, Tables
from hiclear.core.skipping import SkipReason
from hiclear.pipeline.options import MapOptions
from hiclear.pipeline.runner import MapRun
from hiclear.pipeline.tables import Columns


class CompartmentComparison(NamedTuple):
    run: MapRun
    changes: BinChanges
    intervals: Columns  # of the bins
    diagnostics: dict[str, dict[str, Any]]  # by chromosome, for `MapRun.create_record`
    fields: dict[str, Any]  # the keys of `run.json` that do not depend on the number of conditions


def _list_measured_maps(chromosome: ChromosomeScores) -> list[int]:
    return [index for index, log_ratio in chromosome.log_ratio_by_map.items() if log_ratio.precision.any()]


def _find_unmeasured_chromosomes(scores: Mapping[str, ChromosomeScores], design: Design) -> dict[str, SkipReason]:
    """Return the skip reason of each chromosome on which all maps of one condition lack long-range contacts."""
    return {
        chrom: SkipReason(kind="too thin", detail=f"condition {condition} has too few long-range contacts")
        for chrom, chromosome in scores.items()
        for condition, map_indices in zip(design.conditions, design.map_indices, strict=True)
        if set(map_indices).isdisjoint(_list_measured_maps(chromosome))
    }


def compare_bins(
    result_class: type,
    design: Design,
    options: MapOptions,
    *,
    resolution: int | str | None,
    phase: Table | None,
    trust_phase: bool,
    annotate: Tables | None,
    fdr: float,
) -> CompartmentComparison:
    """Score the pooled maps of `design`, and test each bin. The keywords are those of `compare_compartments`."""
    with start_comparison(
        result_class, design, options, fdr=fdr, resolution=resolution, annotate=annotate, other_inputs={"phase": phase}
    ) as run:
        reject_banded_maps(run.maps)
        reject_offset_samples(run.sample)
        genome = score_genome(run, phase, trust_phase)
        run.skips |= _find_unmeasured_chromosomes(genome.scores, design)
        require_compared_chromosomes(run)
        scores = {chrom: chromosome for chrom, chromosome in genome.scores.items() if chrom not in run.skips}
        changes = find_bin_changes(genome, list(scores), design, fdr)
    diagnostics = {
        chrom: {
            **create_diagnostics(genome, chrom),
            **create_left_out_record(run, design, _list_measured_maps(chromosome)),
        }
        for chrom, chromosome in scores.items()
    }
    fields = create_replicate_records(run, design, changes.tested.contrast) | {
        "library_error": round(changes.tested.contrast.replicate_std, 3),
        "parameters": {"resolution": genome.resolution.output_bp, "fdr": fdr, "processes": run.core_count},
    }
    return CompartmentComparison(run, changes, build_interval_columns(scores), diagnostics, fields)
