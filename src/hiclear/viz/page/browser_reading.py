"""Reading the maps of a result for the report's browser, in one pass and within a size budget."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hiclear.core.band import Band
from hiclear.core.errors import InputError
from hiclear.io.maps.bands import BandShape
from hiclear.io.maps.contact_map import ContactMap
from hiclear.viz.map_transforms import divide_by_expected, fit_band
from hiclear.viz.page.browser import BrowserChromosome, JsonObject, encode_zoom_level
from hiclear.viz.reading import align_bands, choose_ratio_resolution, read_summed_bands
from hiclear.viz.scales import MIN_MAP_FOLD_LIMIT, ColorScale, create_ratio_scale
from hiclear.viz.views import ReportRequest
from hiclear.viz.windows import RecordedResult, Window, get_analyzed_windows

MAX_BROWSER_CHROMOSOMES = 200
# Budgets for all maps of a zoom level together, which keep a page small enough for email.
_MAX_COARSE_PIXELS = 3_000_000
_MAX_FINE_PIXELS = 6_000_000
_MIN_FINE_DIAGONALS = 60
_MAX_WHOLE_CHROMOSOME_BINS = 700
_DEFAULT_WINDOW_BINS = 200

type SampleMaps = Sequence[Sequence[ContactMap]]  # the replicates of each sample
# Converts each sample's counts to the layers that the browser shows.
type LayerFactory = Callable[[Sequence[Band]], list[tuple[Band, ColorScale]]]
# Reads and encodes the zoom levels of one chromosome.
type ZoomLevelReader = Callable[[SampleMaps, Window], list[JsonObject]]


class BrowserMaps(NamedTuple):
    chromosomes: list[BrowserChromosome]
    initial_chrom: str
    warning: str  # why the maps could not be read


def list_browser_windows(result: RecordedResult) -> list[Window]:
    """Return the longest analysed windows, in the order of the map's chromosomes."""
    windows = list(get_analyzed_windows(result).values())
    longest = set(sorted(windows, key=lambda window: -window.length)[:MAX_BROWSER_CHROMOSOMES])
    return [window for window in windows if window in longest]


def choose_zoom_shapes(result: RecordedResult, max_distance_bp: int, layer_count: int) -> list[BandShape]:
    """Return the band shape of each zoom level.

    The last extends to `max_distance_bp`. If the budget makes its bins coarse, a narrow, finer band precedes it.
    """
    resolution_bp = result.run["parameters"]["resolution"]
    total_bp = layer_count * sum(window.length for window in list_browser_windows(result))
    coarse_bp = resolution_bp * int(np.ceil((total_bp * max_distance_bp / _MAX_COARSE_PIXELS) ** 0.5 / resolution_bp))
    fine_bp = resolution_bp * int(np.ceil(total_bp * _MIN_FINE_DIAGONALS / _MAX_FINE_PIXELS / resolution_bp))
    coarse_shape = BandShape(coarse_bp, max(3, -(-max_distance_bp // coarse_bp)))
    if fine_bp >= coarse_bp:
        return [coarse_shape]
    return [BandShape(fine_bp, min(max_distance_bp // fine_bp, _MAX_FINE_PIXELS * fine_bp // total_bp)), coarse_shape]


def read_sample_bands(samples: SampleMaps, window: Window, shapes: Sequence[BandShape]) -> list[list[Band]]:
    """Return the bands indexed by shape and then by sample, or an empty list if a sample does not cover `window`."""
    bands_by_sample = [read_summed_bands(maps, window.chrom, shapes, window.span) for maps in samples]
    if not all(bands_by_sample):
        return []
    return [align_bands(bands) for bands in zip(*bands_by_sample, strict=True)]


def encode_zoom_levels(
    shapes: Sequence[BandShape], bands_by_shape: Sequence[Sequence[Band]], create_layers: LayerFactory
) -> list[JsonObject]:
    """Encode a zoom level for each of `shapes`, from the output of `read_sample_bands`. Extra bands are ignored."""
    return [
        encode_zoom_level(shape.bin_bp, create_layers(bands))
        for shape, bands in zip(shapes, bands_by_shape, strict=False)
    ]


def _choose_default_span(result: RecordedResult, request: ReportRequest, window: Window) -> tuple[int, int]:
    if default_window := request.find_default_window({window.chrom: window}):
        return default_window.span
    midpoint = (window.start + window.end) // 2
    half_length = _DEFAULT_WINDOW_BINS * result.run["parameters"]["resolution"] // 2
    return midpoint - half_length, midpoint + half_length


def read_browser_maps(
    result: RecordedResult, request: ReportRequest, read_zoom_levels: ZoomLevelReader, max_distance_bp: int | None
) -> BrowserMaps:
    """Call `read_zoom_levels` for each chromosome. A `max_distance_bp` of None shows every distance.

    Maps that have moved or changed are omitted with a warning. An error in the user's replacements is raised.
    """
    windows = list_browser_windows(result)
    warning = ""
    try:
        samples = request.open_maps()
        zoom_levels = [read_zoom_levels(samples, window) for window in windows]
    except InputError as error:
        if request.replacement_inputs:
            raise
        zoom_levels = [[] for _ in windows]
        warning = f"The contact map is left out, since {error}. Give its path with --map."
    chromosomes = [
        BrowserChromosome(
            window, _choose_default_span(result, request, window), max_distance_bp or window.length, levels
        )
        for window, levels in zip(windows, zoom_levels, strict=True)
    ]
    initial_window = request.find_default_window({window.chrom: window for window in windows}) or windows[0]
    return BrowserMaps(chromosomes, initial_window.chrom, warning)


def _create_ratio_layers(bands: Sequence[Band]) -> list[tuple[Band, ColorScale]]:
    ratio_bands = [divide_by_expected(band, fit_band(band).bias) for band in bands]
    scale = create_ratio_scale([band.values for band in ratio_bands], "", MIN_MAP_FOLD_LIMIT)
    return [(band, scale) for band in ratio_bands]


def read_whole_chromosome_ratios(result: RecordedResult, request: ReportRequest, sample_count: int) -> BrowserMaps:
    """Read each sample's observed / expected contacts at every distance, at a resolution that the coverage supports."""
    resolution_bp = result.run["parameters"]["resolution"]
    map_count = len(list_browser_windows(result)) * sample_count
    # Half of each band lies past the end of its chromosome, and compresses to nothing.
    max_bin_count = min(_MAX_WHOLE_CHROMOSOME_BINS, (2 * _MAX_COARSE_PIXELS / map_count) ** 0.5)

    def read_zoom_levels(samples: SampleMaps, window: Window) -> list[JsonObject]:
        min_resolution_bp = resolution_bp * int(np.ceil(window.length / resolution_bp / max_bin_count))
        shown_bp = max(choose_ratio_resolution(maps, window, min_resolution_bp) for maps in samples)
        shapes = [BandShape(shown_bp, window.length // shown_bp + 1)]
        return encode_zoom_levels(shapes, read_sample_bands(samples, window, shapes), _create_ratio_layers)

    return read_browser_maps(result, request, read_zoom_levels, None)
