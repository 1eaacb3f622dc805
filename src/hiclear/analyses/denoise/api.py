"""`hiclear denoise`: a denoised contact map."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Unpack

import numpy as np

from hiclear.analyses.call.exports import list_candidate_resolutions, select_scale
from hiclear.analyses.denoise.chromosome import denoise_chromosome, train_on_sample
from hiclear.analyses.denoise.result import DenoiseParameters, DenoiseRecord, DenoiseResult, is_denoised_file
from hiclear.core import defaults
from hiclear.core.arguments import to_list
from hiclear.core.lengths import RegionLike, format_length, parse_optional_length
from hiclear.core.limits import MIN_CHROMOSOME_BINS
from hiclear.core.pixel_rows import PixelRows
from hiclear.core.skipping import SkipReason
from hiclear.io.maps.bands import BandShape
from hiclear.io.maps.coarsen import coarsen_map
from hiclear.io.maps.contact_map import DENOISED_KEY, ContactMap
from hiclear.io.maps.map_set import MapSet
from hiclear.io.maps.memory import build_map_from_blocks
from hiclear.io.maps.opening import MapSource, open_map
from hiclear.io.maps.overlay import overlay_band
from hiclear.io.maps.writing import validate_output_format, write_map
from hiclear.io.output.atomic import stage_file
from hiclear.model.coverage_sampling import find_low_coverage_contigs
from hiclear.model.sampling import GenomeSample
from hiclear.model.scale import DEFAULT_BANDWIDTH_BP, MIN_BANDWIDTH_BINS, ScaleParameters, validate_max_distance
from hiclear.pipeline.inputs import describe_input
from hiclear.pipeline.options import MapOptions, expand_options, validate_seed
from hiclear.pipeline.runner import MapRun, start_map_run
from hiclear.version import __version__

_MAX_DEFAULT_WIDTH_BINS = 800  # every pixel of the band gets a value, so the file's size grows with the width
_ROWS_PER_OVERLAY = 4096


def _select_band_shape(sample: GenomeSample, max_distance_bp: int | None) -> BandShape:
    """Return the resolution of `call` and, by default, its maximum distance, which covers its largest domains."""
    resolutions_bp, _ = list_candidate_resolutions(sample.maps)
    bin_bp = resolutions_bp[0] if len(resolutions_bp) == 1 else select_scale(sample).scale.resolution_bp
    if max_distance_bp is not None:
        validate_max_distance(max_distance_bp, bin_bp)
        return BandShape(bin_bp, max_distance_bp // bin_bp)
    default_scale = ScaleParameters(max(DEFAULT_BANDWIDTH_BP, MIN_BANDWIDTH_BINS * bin_bp), bin_bp)
    default_width = -(-default_scale.band_width_bins * default_scale.bin_bp // bin_bp)
    return BandShape(bin_bp, min(default_width, _MAX_DEFAULT_WIDTH_BINS))


def _find_unusable_chromosomes(maps: MapSet, bin_bp: int) -> dict[str, SkipReason]:
    detail = f"under {MIN_CHROMOSOME_BINS} bins of {format_length(bin_bp)}; copied unchanged"
    short_chroms = [name for name, size in maps.chromsizes.items() if size <= (MIN_CHROMOSOME_BINS - 1) * bin_bp]
    too_short = SkipReason(kind="too short", detail=detail)
    return dict.fromkeys(short_chroms, too_short) | find_low_coverage_contigs(maps, bin_bp)


def _iterate_denoised_rows(
    raw_map: ContactMap, bin_bp: int, estimates_by_chrom: Iterable[tuple[str, np.ndarray]]
) -> Iterator[PixelRows]:
    """Yield all rows of `raw_map` in order, with the estimates substituted for the pixels that they cover."""
    bin_ranges = raw_map.get_bin_ranges(bin_bp)
    next_row = 0
    for chrom, estimates in estimates_by_chrom:
        bins = bin_ranges[chrom]
        yield from raw_map.read_chromosomes(bin_bp, range(next_row, bins.start))
        for block in raw_map.read_rows(bin_bp, bins.start, bins.stop, None):
            for rows in block.split(_ROWS_PER_OVERLAY):
                start = rows.first_row - bins.start
                yield overlay_band(rows, estimates[start : start + len(rows.indptr) - 1])
        next_row = bins.stop
    yield from raw_map.read_chromosomes(bin_bp, range(next_row, max(bins.stop for bins in bin_ranges.values())))


def _store_denoised_map(
    run: MapRun, estimates_by_chrom: Iterable[tuple[str, np.ndarray]], parameters: DenoiseParameters
) -> ContactMap:
    """Write the denoised map to the run's output and open it, or build it in memory if there is no output."""
    input_map = run.maps.maps[0]
    bin_bp = parameters["resolution"]
    raw_map = coarsen_map(input_map, bin_bp)
    rows = _iterate_denoised_rows(raw_map, bin_bp, estimates_by_chrom)
    output = run.run.output
    if output is None:
        denoised_map = build_map_from_blocks("the denoised map", raw_map, bin_bp, rows)
        denoised_map.denoised_from = input_map.name
        return denoised_map
    resolutions = [bin_bp, *(size for size in input_map.resolutions if size > bin_bp and size % bin_bp == 0)]
    metadata = {DENOISED_KEY: parameters}
    with stage_file(output, force=run.run.force, is_own_file=is_denoised_file, inputs=run.run.input_files) as path:
        write_map(path, raw_map, resolutions, rows, count_type=np.float32, metadata=metadata, mapper=run.sample.mapper)
    return open_map(output)


@expand_options
def denoise(
    contact_map: MapSource,
    *,
    resolution: int | str | None = None,
    region: RegionLike | None = None,
    reach: int | str | None = None,
    seed: int = defaults.SEED,
    **options: Unpack[MapOptions],
) -> DenoiseResult:
    """Estimate the map that much higher coverage would give, on the input's bins and count scale.

    Pixels outside `chrom` or `region`, beyond `reach`, between chromosomes, or on masked bins are copied unchanged.
    Lengths are in bp, or text such as "10kb".

    Parameters
    ----------
    contact_map : path, cooler.Cooler, array or sparse matrix
        Raw counts. A square array or sparse matrix needs `resolution`.
    resolution : int or str, optional
        The bin size: one that the file has, or a multiple. By default the one that `call` would choose.
    region : str or tuple, optional
        Denoise only this region, as "chr2:10Mb-20Mb" or ("chr2", 10_000_000, 20_000_000).
    reach : int or str, optional
        The maximum distance of the contacts that are denoised. By default that of `call`, 4 Mb, but at most 800 bins.
    seed : int
        The seed of the random split of the reads on which the denoiser is trained.
    output : path, optional
        The .cool, .mcool or .hic to write. Without it, the result stays in memory.
    force : bool
        Replace an earlier denoised map at `output`.
    blacklist : path, DataFrame, or a list of them, optional
        Copy the bins that these intervals overlap unchanged, and exclude them from training.
    **options
        The shared options of map analyses.

    Returns
    -------
    DenoiseResult
        The `map`, its `pixels()`, and the `gain` that was measured on held-out reads.

    Examples
    --------
    >>> simulated = hiclear.simulate_map(length="10Mb", depth=100)
    >>> result = hiclear.denoise(simulated.map, reach="1Mb")
    >>> result.gain > 5
    True
    """
    validate_seed(seed)
    max_distance_bp = parse_optional_length(reach)
    with start_map_run(DenoiseResult, {"maps": [contact_map]}, options, resolution=resolution, region=region) as run:
        input_map = run.maps.maps[0]
        if run.run.output is not None:
            validate_output_format(run.run.output, has_uniform_bins=input_map.has_uniform_bins)
        shape = _select_band_shape(run.sample, max_distance_bp)
        genome_denoiser = train_on_sample(run.sample, shape, seed)
        gain = genome_denoiser.denoiser.gain
        chrom = options.get("chrom")
        blacklists = [describe_input(blacklist) for blacklist in to_list(options.get("blacklist"))]
        parameters: DenoiseParameters = {
            "source": describe_input(contact_map),
            "format": input_map.format,
            "version": __version__,
            "resolution": shape.bin_bp,
            "reach": shape.width_bins * shape.bin_bp,
            "chrom": None if chrom is None or not len(chrom) else list(run.maps.selected_regions),
            "region": run.maps.region,
            "blacklist": blacklists[0] if len(blacklists) == 1 else blacklists,
            "seed": seed,
            "gain": None if gain is None else round(gain, 2),
        }
        run.skips |= _find_unusable_chromosomes(run.maps, shape.bin_bp)
        estimates_by_chrom = run.iterate_chromosomes(
            lambda name: partial(denoise_chromosome, genome_denoiser, run.maps.selected_regions[name])
        )
        denoised_map = _store_denoised_map(run, estimates_by_chrom, parameters)
    record: DenoiseRecord = {
        "command": "denoise",
        "seconds": run.run.get_elapsed_seconds(),
        "parameters": parameters,
        "chromosomes": run.create_chromosome_records({}),
    }
    return DenoiseResult(denoised_map, record)
