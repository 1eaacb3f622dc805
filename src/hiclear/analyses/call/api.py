"""The public function of `hiclear call`."""

import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np

from hiclear.analyses.call import defaults
from hiclear.analyses.call.boundaries.insulation import compute_insulation_score, get_default_window_bins
from hiclear.analyses.call.boundaries.refinement import FINE_WIDTH_BINS
from hiclear.analyses.call.boundaries.sensitivity import estimate_sensitivity
from hiclear.analyses.call.chromosome import call_chromosome
from hiclear.analyses.call.result import CallParameters, CallResult
from hiclear.analyses.call.scale_selection import (
    ScaleSelection,
    find_unusable_chromosomes,
    get_band_shape,
    select_scale,
)
from hiclear.analyses.call.tables import ChromosomeOutput, build_tables
from hiclear.core.arguments import Tables
from hiclear.core.band import Band
from hiclear.core.errors import InputError
from hiclear.core.lengths import RegionLike, format_length, parse_optional_length
from hiclear.core.skipping import ChromosomeSkippedError
from hiclear.io.maps.bands import BandShape, read_bands
from hiclear.io.maps.coarsen import supports_resolution
from hiclear.io.maps.map_set import read_cis_links
from hiclear.io.maps.opening import MapSource
from hiclear.model.chromosome_fitting import fit_chromosome_model
from hiclear.model.scale import ScaleParameters
from hiclear.pipeline.options import MapOptions, expand_options, validate_fdr
from hiclear.pipeline.runner import ChromosomeInput, MapRun, start_map_run
from hiclear.pipeline.tables import Columns
from hiclear.solver.links import normalize_link_scores

_NO_LINKS = np.zeros((0, 3))


class _Settings(NamedTuple):
    selection: ScaleSelection
    fdr: float
    window_bins: int


def _read_chromosome(
    chromosome: ChromosomeInput, scale: ScaleParameters
) -> tuple[dict[int, tuple[int, Band]], list[Band]]:
    """Return each map's bin size and band for the solver, and the finer bands on which positions are refined."""
    bands = {}
    fine_bands = []
    for index, (contact_map, chrom) in chromosome.maps.items():
        shapes = [get_band_shape(contact_map, scale, scale.band_width_bins)]
        if scale.refinement_bin_bp < scale.bin_bp and supports_resolution(contact_map, scale.refinement_bin_bp):
            shapes.append(BandShape(scale.refinement_bin_bp, FINE_WIDTH_BINS))
        band, *fine_band = read_bands(contact_map, chrom, shapes, mapper=chromosome.mapper)
        bands[index] = shapes[0].bin_bp, band
        fine_bands += fine_band
    return bands, fine_bands


def _analyse_chromosome(settings: _Settings, links: np.ndarray, chromosome: ChromosomeInput) -> ChromosomeOutput:
    start_time = time.perf_counter()
    bands, fine_bands = _read_chromosome(chromosome, settings.selection.scale)
    model = fit_chromosome_model(bands, settings.selection.scale, chromosome.blacklist)
    if settings.selection.calibration is None:
        raise ChromosomeSkippedError("too thin", "the map as a whole has too few contacts")
    calls = call_chromosome(
        model,
        settings.selection.calibration,
        fdr=settings.fdr,
        links=links,
        blacklist=chromosome.blacklist,
        fine_bands=fine_bands,
        mapper=chromosome.mapper,
    )
    insulation = compute_insulation_score(model, settings.window_bins, chromosome.mapper)
    return ChromosomeOutput(calls, insulation, round(time.perf_counter() - start_time, 3))


def _resolve_window_bins(window_bp: int | None, scale: ScaleParameters) -> int:
    if window_bp is None:
        return get_default_window_bins(scale)
    window_bins = round(window_bp / scale.bin_bp)
    max_window_bins = scale.band_width_bins // 2
    if not 2 <= window_bins <= max_window_bins:
        raise InputError(
            f"--window must be from {format_length(2 * scale.bin_bp)} to "
            f"{format_length(max_window_bins * scale.bin_bp)} (half of --reach), got {format_length(window_bp)}"
        )
    return window_bins


def _record_parameters(settings: _Settings, run: MapRun) -> CallParameters:
    selection = settings.selection
    scale = selection.scale
    parameters: CallParameters = {
        "resolution": scale.resolution_bp,
        "solver_resolution": scale.bin_bp,
        "kernel": round(scale.bandwidth_bp),
        "scales": [round(width_bins * scale.bin_bp) for width_bins in scale.boundary_scales_bins],
        "reach": scale.band_width_bins * scale.bin_bp,
        "window": settings.window_bins * scale.bin_bp,
        "fdr": settings.fdr,
        "region": run.maps.region,
        "processes": run.core_count,
        "reasons": selection.reasons,
        "boundaries_by_kernel": {
            str(kernel_bp): count for kernel_bp, count in selection.boundary_counts_by_bandwidth.items()
        },
    }
    if selection.calibration is not None:
        parameters["prior_slopes"] = list(selection.calibration.prior_slopes)
        parameters["noise_share"] = selection.calibration.noise_fraction
    return parameters


def _record_coverage(
    outputs: Mapping[str, ChromosomeOutput], run: MapRun, scale: ScaleParameters, gaps: Columns
) -> dict[str, Any]:
    """Return the keys of `run.json` on the sensitivity and the masked length of the selected regions."""
    ratios = [np.zeros(0)]
    lengths_bp = [np.zeros(0)]
    for chrom, region in run.maps.selected_regions.items():
        if chrom in outputs:
            calls = outputs[chrom].calls
            is_counted = ~np.isnan(calls.signal_to_noise)
            ratios.append(calls.signal_to_noise[is_counted])
            lengths_bp.append(np.diff(calls.bin_edges.clip(region.start, region.end))[is_counted])
        elif run.skips[chrom]["kind"] == "too thin":
            ratios.append(np.zeros(1))
            lengths_bp.append(np.diff([region.start, region.end]))
    signal_to_noise = np.concatenate(ratios)
    weights = np.concatenate(lengths_bp)
    current, twice, four_times = (
        round(estimate_sensitivity(signal_to_noise, weights, scale.bandwidth_bins, factor), 3) for factor in (1, 2, 4)
    )
    masked_bp = (gaps["end"] - gaps["start"])[gaps["reason"] == "masked"].sum()
    selected_bp = sum((region.end or 0) - region.start for region in run.maps.selected_regions.values())
    return {
        "completeness": current,
        "depth": {"twice": twice, "four_times": four_times},
        "low_coverage_fraction": round(float(weights[signal_to_noise == 0].sum() / max(weights.sum(), 1)), 3),
        "masked_fraction": round(min(1.0, float(masked_bp / max(selected_bp, 1))), 3),
    }


@expand_options
def call(
    maps: MapSource | Sequence[MapSource],
    *,
    resolution: int | str | None = None,
    region: RegionLike | None = None,
    links: Tables | None = None,
    annotate: Tables | None = None,
    kernel: int | str | None = None,
    reach: int | str | None = None,
    window: int | str | None = None,
    fdr: float = defaults.FDR,
    pool: bool = False,
    **options: Unpack[MapOptions],
) -> CallResult:
    """Find boundaries, TADs and their sub-domains in one map, or in replicates or resolutions of one sample.

    Lengths are in bp, or text such as "10kb".

    Parameters
    ----------
    maps : path, cooler.Cooler, array, sparse matrix, or a list of them
        Raw or balanced contacts. A square array or sparse matrix needs `resolution`.
    resolution : int or str, optional
        The bin size: one that the file has, or a multiple. By default it is chosen from the data.
    region : str or tuple, optional
        Report only this region, as "chr2:10Mb-20Mb" or ("chr2", 10_000_000, 20_000_000).
    links : path, DataFrame, or a list of them, optional
        Trusted links, such as Capture-C calls. Their weight rises with the map's noise, and with how well they predict
        its boundaries.
    annotate : path, DataFrame, or a list of them, optional
        Genes (GTF, GFF3) or peaks (BED). The table `boundary_features` then has the overlapping or nearest ones of
        each boundary, and their distance.
    kernel : int or str, optional
        The finest smoothing scale for boundaries. Strengths are comparable between samples with the same `kernel` and
        resolution. By default it is 25 kb, or less where the map's domains are small.
    reach : int or str, optional
        The maximum contact distance, and so the maximum domain length. By default 4 Mb in a mammal.
    window : int or str, optional
        The window of the insulation score. By default four times `kernel`, and at least five bins.
    fdr : float
        The boundaries are the peaks whose q-value is at most this.
    pool : bool
        Fuse the maps even if they do not look like replicates.
    **options
        The shared options of map analyses.

    Returns
    -------
    CallResult
        The tables `boundaries`, `domains`, `gaps`, `breaks`, `strength` and `insulation`, and the record `run`.

    Examples
    --------
    >>> simulated = hiclear.simulate_map(length="10Mb", output="simulated")
    >>> result = hiclear.call("simulated/map.cool")
    >>> tads = result.domains.query("level == 0")
    >>> result.run["parameters"]["kernel"]
    25000
    """
    validate_fdr(fdr)
    kernel_bp, reach_bp, window_bp = map(parse_optional_length, (kernel, reach, window))
    with start_map_run(
        CallResult,
        {"maps": maps},
        options,
        resolution=resolution,
        region=region,
        pool=pool,
        annotate=annotate,
        other_inputs={"links": links},
    ) as run:
        links_by_chrom = {
            chrom: np.column_stack([cis_links.midpoints, normalize_link_scores(cis_links.scores)])
            for chrom, cis_links in read_cis_links(links, run.maps).items()
        }
        selection = select_scale(run.sample, bandwidth_bp=kernel_bp, max_distance_bp=reach_bp)
        settings = _Settings(selection, fdr, _resolve_window_bins(window_bp, selection.scale))
        run.skips |= find_unusable_chromosomes(run.maps, selection)
        outputs = run.map_chromosomes(
            lambda chrom: partial(_analyse_chromosome, settings, links_by_chrom.get(chrom, _NO_LINKS))
        )
    tables = build_tables(outputs, run.maps, selection.scale.resolution_bp)
    record = run.create_record(
        {chrom: {**output.calls.diagnostics, "seconds": output.seconds} for chrom, output in outputs.items()},
        **_record_coverage(outputs, run, selection.scale, tables["gaps"]),
        boundaries=len(tables["boundaries"]["start"]),
        domains=len(tables["domains"]["start"]),
        breaks=len(tables["breaks"]["start"]),
        parameters=_record_parameters(settings, run),
    )
    feature_rows = {name: tables["boundaries"][name] for name in CallResult.boundary_features.column_types}
    result = run.finish(CallResult(record, **tables, boundary_features=feature_rows if run.feature_sets else None))
    selection.log_settings()
    return result
