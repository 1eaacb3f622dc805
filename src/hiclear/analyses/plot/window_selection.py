"""Choosing the window and the resolution of a figure, where the user gives none."""

import math
from collections.abc import Sequence

import numpy as np

from hiclear.analyses.plot.drawable import get_views
from hiclear.analyses.plot.samples import Sample
from hiclear.core.chromosomes import find_chromosome, match_chromosomes, require_common_chromosomes
from hiclear.core.errors import InputError
from hiclear.core.lengths import Region, format_length
from hiclear.core.limits import MAX_PLOT_BINS, check_limit
from hiclear.io.maps.bands import BandShape
from hiclear.io.maps.contact_map import ContactMap
from hiclear.viz.reading import read_summed_bands, round_up_factor
from hiclear.viz.windows import Window, get_analyzed_windows

_DEFAULT_WINDOW_BINS = 200
_MAX_WINDOW_BINS = 1000
_DEFAULT_RESOLUTION_BP = 10_000
_MIN_CONTACTS_PER_BIN = 10  # next to the diagonal; read pairs are binned coarsely enough to reach it


def _read_coverage(maps: Sequence[ContactMap], chrom: str, resolution_bp: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the bin edges, and each bin's contacts with the next four bins."""
    (band,) = read_summed_bands(maps, chrom, [BandShape(resolution_bp, 4)])
    return band.bin_edges, band.values[:, 1:].sum(axis=1, dtype=float)


def _find_base_resolution(maps: Sequence[ContactMap], chrom: str) -> int:
    """Return the first map's finest resolution or, for read pairs, the finest that their coverage supports."""
    resolution_bp = maps[0].resolutions[0]
    if maps[0].has_native_resolution:
        return resolution_bp
    _, coverage = _read_coverage(maps, chrom, resolution_bp)
    max_factor = max(1, len(coverage) // _DEFAULT_WINDOW_BINS)
    return resolution_bp * round_up_factor(min(_MIN_CONTACTS_PER_BIN / max(coverage.mean(), 1e-9), max_factor))


def find_common_resolution(samples: Sequence[Sample], chrom: str) -> int:
    """Return the smallest multiple of the result's resolution, or else the first map's, that all samples support."""
    result = next((sample.result for sample in samples if sample.result is not None), None)
    if result is None:
        resolution_bp = _find_base_resolution(samples[0].maps, chrom)
    else:
        resolution_bp = result.run["parameters"]["resolution"]
    for sample in samples:
        stored_resolutions = [stored_bp for contact_map in sample.maps for stored_bp in contact_map.resolutions]
        resolution_bp = min(math.lcm(resolution_bp, stored_bp) for stored_bp in stored_resolutions)
    return resolution_bp


def coarsen_to_fit(window: Window, resolution_bp: int) -> int:
    """Return the smallest round multiple of `resolution_bp` at which a figure can resolve the bins of `window`."""
    return resolution_bp * round_up_factor(window.length / resolution_bp / _MAX_WINDOW_BINS)


def validate_bin_count(window: Window, resolution_bp: int) -> None:
    bin_count = window.length / resolution_bp
    remedy = "give a coarser -r, or omit it"
    check_limit(bin_count, MAX_PLOT_BINS, source=str(window), quantity="the number of bins", remedy=remedy)
    if bin_count < 2:
        raise InputError(f"{window} spans under two bins of {format_length(resolution_bp)}; give a longer region")


def _find_best_covered_window(maps: Sequence[ContactMap], chroms: Sequence[str], resolution_bp: int | None) -> Window:
    """Return a window of high, uniform coverage on the first of `chroms` that has contacts."""
    target_bp = min(_DEFAULT_RESOLUTION_BP, max(maps[0].chromsizes.values()) // (10 * _DEFAULT_WINDOW_BINS))
    for chrom in chroms:
        base_bp = resolution_bp or _find_base_resolution(maps, chrom)
        coverage_bp = resolution_bp or base_bp * round_up_factor(target_bp / base_bp)
        bin_edges, coverage = _read_coverage(maps, chrom, coverage_bp)
        if not coverage.any():
            continue
        covered_bins = np.flatnonzero(coverage)
        bin_count = min(_DEFAULT_WINDOW_BINS, covered_bins[-1] + 1 - covered_bins[0])
        capped_coverage = np.minimum(coverage, np.quantile(coverage[covered_bins], 0.75))
        cumulative = np.cumsum(np.append(0, capped_coverage))
        first_bin = int(np.argmax(cumulative[bin_count:] - cumulative[:-bin_count]))
        return Window(chrom, int(bin_edges[first_bin]), int(bin_edges[first_bin + bin_count]))
    raise InputError(f"{maps[0].name}: has no contacts near the diagonal, so there is nothing to draw; check the map")


def choose_window(sample: Sample, region: Region | None, chrom: str | None, resolution_bp: int | None) -> Window:
    """Return `region` clipped to its chromosome, or else a default window, on `chrom` if that is given.

    The default is that of the sample's result, or else the best covered window of the longest chromosome.
    """
    result = sample.result
    chromsizes = sample.maps[0].chromsizes
    map_name = sample.maps[0].name
    map_chroms: dict[str, str] = {}  # by the result's names for them
    if result is not None:
        result_chroms = result.run["chromosomes"]
        map_chroms = require_common_chromosomes(result_chroms, chromsizes, source="the calls", other=map_name)

    if region:
        chrom = find_chromosome(region.chrom, chromsizes, source=map_name)
        length_bp = chromsizes[chrom]
        if region.start >= length_bp:
            raise InputError(f"{map_name}: {chrom} ends at {format_length(length_bp)}; give a region inside it")
        return Window(chrom, region.start, min(region.end or length_bp, length_bp))

    chroms = [find_chromosome(chrom, chromsizes, source=map_name)] if chrom else list(map_chroms.values() or chromsizes)
    if result is not None:
        selected_chroms = match_chromosomes(map_chroms, set(chroms))
        windows = {name: window for name, window in get_analyzed_windows(result).items() if name in selected_chroms}
        if window := get_views(result).find_default_window(result, windows):
            return window._replace(chrom=map_chroms[window.chrom])
    return _find_best_covered_window(sample.maps, sorted(chroms, key=lambda name: -chromsizes[name]), resolution_bp)
