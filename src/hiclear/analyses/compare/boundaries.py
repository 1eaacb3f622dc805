"""The comparison of boundaries and domains, for two conditions or for a sample sheet."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hiclear.analyses.compare.chromosome import MeasurementSettings
from hiclear.analyses.compare.design import Design
from hiclear.analyses.compare.genome import GenomeComparison, compare_genome
from hiclear.analyses.compare.records import create_left_out_record, create_replicate_records
from hiclear.analyses.compare.scale_selection import find_uncallable_chromosomes, select_common_scale, split_conditions
from hiclear.analyses.compare.tasks import ChromosomeOutput, Condition, analyse_chromosome
from hiclear.analyses.compare.validation import require_compared_chromosomes, start_comparison
from hiclear.core.arguments import Tables, get_source_name
from hiclear.core.chromosomes import require_common_chromosomes
from hiclear.core.errors import InputError
from hiclear.core.intervals import NO_INTERVALS
from hiclear.core.lengths import RegionLike, parse_optional_length
from hiclear.io.maps.map_set import MapSet
from hiclear.pipeline.options import MapOptions
from hiclear.pipeline.runner import ChromosomeTask, MapRun


class BoundaryComparison(NamedTuple):
    run: MapRun
    comparison: GenomeComparison
    diagnostics: dict[str, dict[str, Any]]  # by chromosome, for `MapRun.create_record`
    fields: dict[str, Any]  # the keys of `run.json` that do not depend on the number of conditions


def _read_listed_domains(source: Tables, maps: MapSet) -> dict[str, np.ndarray]:
    """Return the sorted, distinct intervals in `source`, by the chromosome names of `maps`."""
    from hiclear.io.annotations.intervals import read_intervals  # it imports pandas

    table = read_intervals(source)
    source_name = get_source_name(source, "domains")
    common_names = require_common_chromosomes(
        table["chrom"].unique().tolist(), maps.chromsizes, source=source_name, other=maps.maps[0].name
    )
    domains = {}
    for chrom, rows in table.groupby(table["chrom"].map(common_names), observed=True):
        intervals = np.unique(rows[["start", "end"]].to_numpy(np.int64), axis=0)
        if intervals[-1, 0] > (length_bp := maps.chromsizes[str(chrom)]):
            raise InputError(
                f"{source_name}: a domain starts at {chrom}:{intervals[-1, 0]:,}, but {chrom} is {length_bp:,} bp long "
                "in the maps; give domains from the same genome assembly"
            )
        domains[str(chrom)] = intervals
    return domains


def _create_diagnostics(run: MapRun, design: Design, output: ChromosomeOutput) -> dict[str, Any]:
    """Return the keys that `CompareChromosomeRecord` adds for a compared chromosome."""
    diagnostics = create_left_out_record(run, design, output.contacts_per_bin)
    if any(output.unshared_breakpoints_bp.values()):
        diagnostics["breaks"] = output.unshared_breakpoints_bp
    if len(steps_bp := output.measurements.copy_number_steps_bp):
        diagnostics["copy_number_steps"] = steps_bp.tolist()
    return diagnostics


def _compute_mean_coverage(run: MapRun, outputs: Mapping[str, ChromosomeOutput], map_index: int) -> float:
    """Return a map's contacts per bin, as the length-weighted mean over the compared chromosomes."""
    coverage = [output.contacts_per_bin.get(map_index, 0) for output in outputs.values()]
    return round(float(np.average(coverage, weights=[run.maps.chromsizes[chrom] for chrom in outputs])), 1)


def compare_boundaries(
    result_class: type,
    design: Design,
    options: MapOptions,
    *,
    resolution: int | str | None,
    region: RegionLike | None,
    kernel: int | str | None,
    domains: Tables | None,
    annotate: Tables | None,
    fdr: float,
) -> BoundaryComparison:
    """Call each condition of `design`, then measure and test all. The keywords are those of `hiclear.compare`."""
    kernel_bp = parse_optional_length(kernel)
    with start_comparison(
        result_class,
        design,
        options,
        fdr=fdr,
        resolution=resolution,
        region=region,
        annotate=annotate,
        other_inputs={} if domains is None else {"domains": domains},
    ) as run:
        listed_domains = None if domains is None else _read_listed_domains(domains, run.maps)
        maps_by_condition = split_conditions(run.maps, design)
        selections = select_common_scale(maps_by_condition, run.sample, kernel_bp=kernel_bp)
        run.skips = find_uncallable_chromosomes(maps_by_condition, selections) | run.skips
        conditions = list(map(Condition, design.conditions, design.map_indices, selections.values(), strict=True))
        scale = conditions[0].selection.scale

        def create_task(chrom: str) -> ChromosomeTask[ChromosomeOutput]:
            settings = MeasurementSettings(
                map_count=len(run.maps.maps),
                bias_width_bins=scale.bias_width_bins,
                listed_domains_bp=None if listed_domains is None else listed_domains.get(chrom, NO_INTERVALS),
                pile_up_by_condition=design.sheet is None,
            )
            return partial(analyse_chromosome, conditions, settings)

        outputs = run.map_chromosomes(create_task)
        require_compared_chromosomes(run)
        comparison = compare_genome({chrom: output.measurements for chrom, output in outputs.items()}, design, fdr)
    fields = create_replicate_records(run, design, comparison.edge_contrast)
    for map_index, map_record in enumerate(fields["maps"]):
        map_record["contacts_per_bin"] = _compute_mean_coverage(run, outputs, map_index)
    fields["parameters"] = {
        "resolution": scale.bin_bp,
        "kernel": round(scale.bandwidth_bp),
        "fdr": fdr,
        "region": run.maps.region,
        "processes": run.core_count,
    }
    diagnostics = {chrom: _create_diagnostics(run, design, output) for chrom, output in outputs.items()}
    return BoundaryComparison(run, comparison, diagnostics, fields)
