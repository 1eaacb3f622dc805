"""The public function of `hiclear qc`."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Unpack

import numpy as np

from hiclear.analyses.qc.chromosome import count_contig_contacts, measure_chromosome
from hiclear.analyses.qc.decay import DecayCurve
from hiclear.analyses.qc.findings import compute_intervals, list_findings
from hiclear.analyses.qc.libraries import is_sheet, list_libraries, name_row_in_errors
from hiclear.analyses.qc.result import QcParameters, QcResult
from hiclear.analyses.qc.scan import MAX_PROFILED_CHROMOSOMES, assign_bin_groups, select_resolution
from hiclear.analyses.qc.settings import QcSettings, choose_settings
from hiclear.analyses.qc.statistics import LibraryStatistics, summarize_library
from hiclear.analyses.qc.tables import build_tables
from hiclear.core.arguments import Table, to_list
from hiclear.core.skipping import SkipReason
from hiclear.io.maps.opening import MapSource
from hiclear.model.similarity import create_empty_profile, estimate_similarities, list_block_edges
from hiclear.pipeline.options import MapOptions, expand_options
from hiclear.pipeline.runner import MapRun, start_map_run

_NOT_PROFILED = SkipReason(
    kind="too short",
    detail=f"its contacts are counted, but P(s) and the similarity use at most the {MAX_PROFILED_CHROMOSOMES} longest",
)


def _assign_groups(run: MapRun, settings: QcSettings) -> list[np.ndarray]:
    return [
        assign_bin_groups(
            select_resolution(contact_map, resolution_bp),
            resolution_bp,
            {chrom: names[chrom] for chrom in run.maps.selected_regions if chrom in names},
            settings.profiled_chroms,
            run.blacklist,
        )
        for contact_map, names, (resolution_bp, _, _) in zip(
            run.maps.maps, run.maps.local_names, settings.by_map, strict=True
        )
    ]


def _measure_libraries(
    run: MapRun, settings: QcSettings
) -> tuple[list[tuple[LibraryStatistics, DecayCurve]], list[np.ndarray]]:
    """Read each map once, and return each library's summary and its profile for the similarity."""
    chroms = settings.profiled_chroms
    bin_groups = _assign_groups(run, settings)
    block_edges_bp = {chrom: list_block_edges(0, run.maps.chromsizes[chrom], settings.block_bp) for chrom in chroms}
    run.skips |= dict.fromkeys(run.maps.selected_regions.keys() - chroms, _NOT_PROFILED)
    outputs = run.map_chromosomes(
        lambda chrom: partial(measure_chromosome, settings.by_map, bin_groups, block_edges_bp[chrom])
    )
    summaries = []
    profiles = []
    for index, (contact_map, map_settings) in enumerate(zip(run.maps.maps, settings.by_map, strict=True)):
        measurements = {group: outputs[chrom][index] for group, chrom in enumerate(chroms) if index in outputs[chrom]}
        contigs = count_contig_contacts(contact_map, map_settings.resolution_bp, bin_groups[index])
        summaries.append(summarize_library(measurements, contigs, map_settings))
        parts = [
            measurements[group].profile if group in measurements else create_empty_profile(len(edges_bp) - 1)
            for group, edges_bp in enumerate(block_edges_bp.values())
        ]
        profiles.append(np.concatenate([create_empty_profile(0), *parts], axis=1))
    return summaries, profiles


@expand_options
def qc(
    maps: MapSource | Sequence[MapSource] | Mapping[str, MapSource | Sequence[MapSource]] | Table | None = None,
    *,
    samples: Table | None = None,
    resolution: int | str | None = None,
    **options: Unpack[MapOptions],
) -> QcResult:
    """Measure the quality of each map, its contact probability P(s), and the similarity of every two maps.

    Parameters
    ----------
    maps : map, list or dict of maps, or a sample sheet
        Each map is one library. A dict gives their names, and a list under one name holds replicates.
    samples : path or DataFrame, optional
        A sheet with the columns sample, map and, optionally, condition, instead of `maps`. Rows with the same sample
        or condition are replicates.
    resolution : int or str, optional
        The bin size of P(s), in bp or as "10kb". By default 10 kb, or the nearest that each map has.
    **options
        The shared options of map analyses.

    Returns
    -------
    QcResult
        The tables `samples`, `similarity`, `contact_decay` and `findings`, and the record `run`.

    Examples
    --------
    >>> result = hiclear.qc({"wt": hiclear.simulate_map(length="20Mb").map})
    >>> result.samples[["sample", "cis_fraction"]]
      sample  cis_fraction
    0     wt           1.0
    """
    if samples is None and len(sources := to_list(maps)) == 1 and is_sheet(sources[0]):
        samples = sources[0]
        maps = None
    libraries = list_libraries(maps, samples)
    with (
        name_row_in_errors(libraries),
        start_map_run(
            QcResult,
            {"maps": [library.source for library in libraries]},
            options,
            resolution=resolution,
            are_replicates=False,
            other_inputs={"samples": samples},
        ) as run,
    ):
        settings = choose_settings(run.maps)
        summaries, profiles = _measure_libraries(run, settings)
        similarity = compute_intervals(estimate_similarities(profiles))
    statistics, curves = zip(*summaries, strict=True)
    findings = list_findings(libraries, statistics, similarity)
    parameters: QcParameters = {
        "resolution": min(library.resolution for library in statistics),
        "block_size": settings.block_bp,
        "processes": run.core_count,
    }
    tables = build_tables(libraries, statistics, curves, similarity, findings)
    return run.finish(QcResult(run.create_record({}, parameters=parameters), **tables))
