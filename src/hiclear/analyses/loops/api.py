"""The public function of `hiclear loops`."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np

from hiclear.analyses.call.result import CallResult
from hiclear.analyses.loops import defaults
from hiclear.analyses.loops.chromosome import ChromosomeOutput, analyse_chromosome
from hiclear.analyses.loops.evidence import MIN_READS_PER_BIN
from hiclear.analyses.loops.geometry import LoopGeometry
from hiclear.analyses.loops.preparation import prepare_run
from hiclear.analyses.loops.resolution import ResolutionSelection, describe_required_coverage
from hiclear.analyses.loops.result import LoopParameters, LoopResult, MixtureRecord
from hiclear.analyses.loops.selection import LoopCalls, select_loops
from hiclear.analyses.loops.tables import Rows, build_called_rows, build_listed_rows, build_table
from hiclear.core.arguments import PathLike, Tables
from hiclear.core.chromosomes import require_common_chromosomes
from hiclear.core.errors import InputError
from hiclear.core.lengths import RegionLike, format_length, parse_optional_length
from hiclear.core.skipping import SkipReason
from hiclear.io.maps.map_set import CisLinks, MapSet, read_cis_links
from hiclear.io.maps.opening import MapSource
from hiclear.pipeline.loading import resolve_result
from hiclear.pipeline.options import MapOptions, expand_options, validate_fdr
from hiclear.pipeline.runner import MapRun, start_map_run

_NO_LINKS = CisLinks(np.zeros((0, 4), np.int64), np.zeros(0))

logger = logging.getLogger(__name__)


def _read_calls(calls: PathLike | CallResult, maps: MapSet) -> CallResult:
    result = resolve_result(calls, CallResult)
    name = "the calls" if result is calls else calls
    require_common_chromosomes(result.run["chromosomes"], maps.chromsizes, source=name, other=maps.maps[0].name)
    return result


def _record_parameters(
    run: MapRun, selection: ResolutionSelection, geometry: LoopGeometry, fdr: float
) -> LoopParameters:
    resolution_bp = geometry.resolution_bp
    parameters = LoopParameters(
        resolution=resolution_bp,
        spot_width=round(geometry.spot_std_bins * resolution_bp),
        min_distance=geometry.min_distance_bins * resolution_bp,
        reach=geometry.max_distance_bins * resolution_bp,
        fdr=fdr,
        region=run.maps.region,
        processes=run.core_count,
        reasons={"resolution": selection.reason},
    )
    if selection.loop_counts:
        parameters["loops_by_resolution"] = {str(size): count for size, count in selection.loop_counts.items()}
    return parameters


def _record_fit(loop_calls: LoopCalls) -> dict[str, Any]:
    mixture = loop_calls.mixture
    return {
        "completeness": round(loop_calls.sensitivity, 3),
        "mixture": MixtureRecord(
            offset=round(mixture.offset, 3),
            ceiling=round(mixture.ceiling, 3),
            effect_fractions=mixture.effect_fractions.round(3).tolist(),
            log_likelihood_ratio=round(mixture.log_likelihood_ratio, 1),
        ),
    }


def _skip_low_coverage(run: MapRun, outputs: dict[str, ChromosomeOutput], resolution_bp: int) -> None:
    """Move the chromosomes that have too few reads from `outputs` to `run.skips`.

    If all do, the summary gives the reason for the whole map instead.
    """
    coverages = {chrom: output.diagnostics["contacts_per_bin"] for chrom, output in outputs.items()}
    for chrom, coverage in coverages.items():
        if coverage < MIN_READS_PER_BIN <= max(coverages.values()):
            detail = f"{coverage:.0f} contacts per bin; {describe_required_coverage(coverage, resolution_bp)}"
            run.skips[chrom] = SkipReason(kind="too thin", detail=detail)
            del outputs[chrom]


def _build_listed_rows(listed: Mapping[str, CisLinks], outputs: Mapping[str, ChromosomeOutput]) -> dict[str, Rows]:
    anchors = {chrom: listed.get(chrom, _NO_LINKS).anchors for chrom in outputs}
    return build_listed_rows(anchors, {chrom: output.measurements for chrom, output in outputs.items()})


@expand_options
def loops(
    maps: MapSource | Sequence[MapSource],
    *,
    resolution: int | str | None = None,
    region: RegionLike | None = None,
    links: Tables | None = None,
    loop_list: Tables | None = None,
    calls: PathLike | CallResult | None = None,
    annotate: Tables | None = None,
    reach: int | str | None = None,
    fdr: float = defaults.FDR,
    pool: bool = False,
    **options: Unpack[MapOptions],
) -> LoopResult:
    """Find chromatin loops in one map, or in replicates of one sample.

    Lengths are in bp, or text such as "10kb". The q-values are estimated over all the analysed chromosomes together.

    Parameters
    ----------
    maps : path, cooler.Cooler, array, sparse matrix, or a list of them
        Raw or balanced contacts. A square array or sparse matrix needs `resolution`.
    resolution : int or str, optional
        The bin size, up to 50 kb: one that the file has, or a multiple. By default it is chosen from the data.
    region : str or tuple, optional
        Report only the loops in this region, as "chr2:10Mb-20Mb" or ("chr2", 10_000_000, 20_000_000).
    links : path, DataFrame, or a list of them, optional
        Pairs of loci that are likely to form loops, such as ChIA-PET calls. They raise the prior probability of a
        loop by as much as the map supports.
    loop_list : path, DataFrame, or a list of them, optional
        Measure these loops instead of calling loops. This is `--list`.
    calls : path or CallResult, optional
        A result of `call`. The column `domain` then names the domain whose two boundaries a loop joins.
    annotate : path, DataFrame, or a list of them, optional
        Genes (GTF, GFF3) or peaks (BED). Each anchor gets the overlapping or nearest ones, and their distance.
    reach : int or str, optional
        The maximum length of a loop. By default 2 Mb, but at most 500 bins.
    fdr : float
        The loops are the candidates whose q-value is at most this.
    pool : bool
        Fuse the maps even if they do not look like replicates.
    **options
        The shared options of map analyses.

    Returns
    -------
    LoopResult
        The table `loops`, and the record `run`.

    Examples
    --------
    >>> simulated = hiclear.simulate_map(length="10Mb", depth=3000, loops=0.5)
    >>> result = hiclear.loops(simulated.map)
    >>> bool(result.loops["enrichment"].median() > 1.5)
    True
    """
    validate_fdr(fdr)
    reach_bp = parse_optional_length(reach)
    if links is not None and loop_list is not None:
        raise InputError("--links is a prior for calling loops, and --list calls none; give one of the two")
    with start_map_run(
        LoopResult,
        {"maps": maps},
        options,
        resolution=resolution,
        region=region,
        pool=pool,
        annotate=annotate,
        other_inputs={"links": links, "loop_list": loop_list, "calls": calls},
    ) as run:
        domain_calls = None if calls is None else _read_calls(calls, run.maps)
        prior_links = read_cis_links(links, run.maps)
        listed = read_cis_links(loop_list, run.maps)
        geometry, selection = prepare_run(run, reach_bp)
        outputs = run.map_chromosomes(
            lambda chrom: partial(
                analyse_chromosome,
                geometry,
                prior_links.get(chrom, _NO_LINKS).midpoints,
                listed.get(chrom, _NO_LINKS).midpoints,
            )
        )
        parameters = _record_parameters(run, selection, geometry, fdr)
        fit_record = {}
        if loop_list is not None or not outputs:
            rows = _build_listed_rows(listed, outputs)
        else:
            _skip_low_coverage(run, outputs, geometry.resolution_bp)
            loop_calls = select_loops([output.evidence for output in outputs.values()], geometry, fdr)
            rows = {
                chrom: build_called_rows(chromosome_loops, geometry.resolution_bp, run.maps.chromsizes[chrom])
                for chrom, chromosome_loops in zip(outputs, loop_calls.chromosomes, strict=True)
            }
            fit_record = _record_fit(loop_calls)
            if links is not None:
                parameters["link_odds_ratio"] = round(float(np.exp(loop_calls.mixture.link_weight)), 2)
    table = build_table(rows, run.maps.selected_regions, domain_calls, geometry)
    diagnostics = {chrom: output.diagnostics for chrom, output in outputs.items()}
    record = run.create_record(diagnostics, loops=len(table["chrom"]), **fit_record, parameters=parameters)
    result = run.finish(LoopResult(record, loops=table))
    logger.info("Resolution: %s, %s.", format_length(geometry.resolution_bp), selection.reason)
    return result
