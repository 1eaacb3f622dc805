"""The comparisons of boundaries and of compartments, as tables with a column for each condition."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hiclear.analyses.call.exports import round_values
from hiclear.analyses.compare.boundaries import compare_boundaries
from hiclear.analyses.compare.change_classes import BOUNDARY_CHANGE_CLASSES, DOMAIN_CHANGE_CLASSES
from hiclear.analyses.compare.compartments.comparison import compare_bins
from hiclear.analyses.compare.compartments.result import CHANGE_CLASSES as COMPARTMENT_CHANGE_CLASSES
from hiclear.analyses.compare.design import Design
from hiclear.analyses.compare.genome import ChromosomeChanges
from hiclear.analyses.compare.samples.result import StudyChanges
from hiclear.analyses.compare.study_tables import build_site_tables, count_study_classes, finish_study
from hiclear.analyses.compare.tables import (
    build_pileup_table,
    compute_bin_strengths,
    get_boundary_intervals,
    get_domain_intervals,
    select_overlapping_rows,
)
from hiclear.core.lengths import Region
from hiclear.pipeline.options import MapOptions
from hiclear.pipeline.tables import Columns


def _build_chromosome_tables(changes: ChromosomeChanges, design: Design) -> dict[str, Columns]:
    intervals, strengths = compute_bin_strengths(changes)
    tracks = {f"strength_{name}": round_values(row) for name, row in zip(design.conditions, strengths, strict=True)}
    tables: dict[str, Columns] = {"strength_tracks": {**intervals, **tracks}}
    for feature, coordinates, classified in (
        ("boundaries", get_boundary_intervals(changes), changes.boundaries),
        ("domains", get_domain_intervals(changes), changes.domains),
    ):
        tables |= build_site_tables(feature, design, coordinates, classified.tested, classified.change_classes)
    return tables


def _concatenate_regions(parts: Sequence[Columns], regions: Sequence[Region]) -> Columns:
    """Join the rows of each of `parts` that overlap its region, and prepend the column `chrom`."""
    selected = list(map(select_overlapping_rows, parts, regions, strict=True))
    chroms = np.array([region.chrom for region in regions], object).repeat([len(part["start"]) for part in selected])
    return {"chrom": chroms} | {name: np.concatenate([part[name] for part in selected]) for name in selected[0]}


def compare_study_boundaries(design: Design, options: MapOptions, **arguments: Any) -> StudyChanges:
    """`arguments` are the keywords of `compare_boundaries`."""
    run, comparison, diagnostics, fields = compare_boundaries(StudyChanges, design, options, **arguments)
    parts = [_build_chromosome_tables(changes, design) for changes in comparison.chromosomes.values()]
    regions = [run.maps.selected_regions[chrom] for chrom in comparison.chromosomes]
    tables = {name: _concatenate_regions([part[name] for part in parts], regions) for name in parts[0]}
    pileups = build_pileup_table(comparison.pileups, design.conditions, [""], fields["parameters"]["resolution"])
    tables["average_maps"] = {name: pileups[name] for name in ("offset1", "offset2", "enrichment")} | {
        "condition": pileups["side"]
    }
    return finish_study(
        StudyChanges,
        run,
        design,
        {"boundaries": comparison.boundary_effect, "domains": comparison.domain_effect},
        tables,
        diagnostics,
        changes=count_study_classes(tables["strength_by_condition"]["change"], BOUNDARY_CHANGE_CLASSES, design),
        domain_changes=count_study_classes(
            tables["domain_enrichment_by_condition"]["change"], DOMAIN_CHANGE_CLASSES, design
        ),
        **fields,
    )


def compare_study_compartments(design: Design, options: MapOptions, **arguments: Any) -> StudyChanges:
    """`arguments` are the keywords of `compare_bins`."""
    run, changes, intervals, diagnostics, fields = compare_bins(StudyChanges, design, options, **arguments)
    return finish_study(
        StudyChanges,
        run,
        design,
        {"compartments": changes.global_effect},
        build_site_tables("compartments", design, intervals, changes.tested, changes.change_classes),
        diagnostics,
        changes=count_study_classes(changes.change_classes, COMPARTMENT_CHANGE_CLASSES, design),
        **fields,
    )
