"""The genome browser of a report: its controls, and its maps and tracks in the encoding of `scripts/bands.js`."""

import base64
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.colors import Colormap

from hiclear.core.band import Band
from hiclear.viz.page.listings import Listing
from hiclear.viz.scales import ColorScale, format_tick
from hiclear.viz.windows import Window

_COLOR_STEPS = 25  # few enough to compress well
_TRACK_STEPS = 63

_TEMPLATE = """<div id="browser">
<div class="controls"><select id="chromosome" aria-label="Chromosome" autocomplete="off">{options}</select>
<form id="search"><input id="locus" aria-label="Locus" placeholder="chr1:10Mb-12Mb" autocomplete="off"
 autocapitalize="off" spellcheck="false"><button>Go</button></form>
<button id="zoom-in">Zoom in</button><button id="zoom-out">Zoom out</button>{outline_toggle}</div>
<p id="message" role="status"></p>
<div id="stage" tabindex="0" role="group" aria-label="The map. Arrow keys pan it, and plus and minus zoom.">
<div id="tooltip" role="status" hidden></div></div>
<input type="range" id="position" min="0" aria-label="Position on the chromosome" autocomplete="off">
<noscript><p class="notice">The map and the sortable tables need JavaScript.</p></noscript>
<div class="legend">{legend}</div>
<p class="muted">{caption} <span id="bins"></span> Drag to pan, scroll or pinch to zoom, and hover over or tap a mark
for its values. With the keyboard, Tab focuses the marks and the arrow keys step through them.</p>
<div class="controls"><code id="command"></code><button id="copy-command">Copy plot command</button>
<button id="copy-link">Copy link</button></div></div>"""
_OUTLINE_TOGGLE = '<label><input type="checkbox" id="outlines" checked> Outlines</label>'

type JsonObject = dict[str, Any]


class HeatmapLayer(NamedTuple):
    """One of the vertically stacked maps."""

    label: str
    colormap: Colormap


class SignalTrack(NamedTuple):
    label: str
    table: pd.DataFrame  # the columns are chrom, start, end and the value, in this order
    positive_color: str
    negative_color: str


class BrowserChromosome(NamedTuple):
    window: Window  # the part that can be browsed
    default_span_bp: tuple[int, int]  # the part that is shown first
    max_distance_bp: int
    zoom_levels: list[JsonObject]  # from fine and narrow to coarse and wide; empty if the maps could not be read


def _encode_fractions(fractions: np.ndarray, step_count: int) -> str:
    """Quantise `fractions` in [0, 1] to bytes from 1 to `step_count`, with 0 for NaN, as deflated base64."""
    codes = np.nan_to_num(1.5 + fractions.clip(0, 1) * (step_count - 1)).astype(np.uint8)
    return base64.b64encode(zlib.compress(codes.tobytes())).decode()


def _encode_layer(band: Band, scale: ColorScale) -> JsonObject:
    log_low, log_high = np.log(scale.limits)

    def to_fractions(values: Any) -> Any:
        return (np.log(values) - log_low) / (log_high - log_low)

    return {
        "encoded": _encode_fractions(to_fractions(scale.clip_values(band.values)), _COLOR_STEPS),
        "ticks": [(round(to_fractions(tick), 3), format_tick(tick)) for tick in scale.compute_ticks()],
    }


def encode_zoom_level(resolution_bp: int, layers: Sequence[tuple[Band, ColorScale]]) -> JsonObject:
    """Encode a chromosome's `layers` at one resolution. The bands share their bins, and each has a log scale."""
    values, bin_edges, _ = layers[0][0]
    bin_count, diagonal_count = values.shape
    zoom_level: JsonObject = {
        "resolution": resolution_bp,
        "origin": int(bin_edges[0]),
        "binCount": bin_count,
        "diagonalCount": diagonal_count,
        "maxDistance": (diagonal_count - 1) * resolution_bp,
        "layers": [_encode_layer(band, scale) for band, scale in layers],
    }
    if (np.diff(bin_edges)[:-1] != resolution_bp).any():
        zoom_level["edges"] = bin_edges.tolist()
    return zoom_level


def _compute_track_limits(tracks: Sequence[SignalTrack]) -> tuple[float, float]:
    """Return the limits of the axis that all `tracks` share."""
    values = pd.concat(track.table.iloc[:, 3] for track in tracks).dropna() if tracks else ()
    low, high = np.quantile(values, [0.002, 0.998]) if len(values) else (0, 1)
    return float(f"{min(low, 0):.2g}"), float(f"{max(high, 0.01):.2g}")


def _encode_track(rows: pd.DataFrame, low: float, high: float) -> JsonObject:
    """Encode one chromosome's `rows`, resampled to uniform bins of their median length."""
    if rows.empty:
        return {"origin": 0, "resolution": 1, "encoded": _encode_fractions(np.zeros(0), _TRACK_STEPS)}
    starts, ends, values = (rows.iloc[:, column].to_numpy() for column in (1, 2, 3))
    step_bp = int(np.median(ends - starts))
    midpoints = np.arange(starts[0], ends[-1], step_bp) + step_bp // 2
    row_indices = np.searchsorted(starts, midpoints, "right") - 1
    fractions = np.where(midpoints < ends[row_indices], (values[row_indices] - low) / (high - low), np.nan)
    return {"origin": int(starts[0]), "resolution": step_bp, "encoded": _encode_fractions(fractions, _TRACK_STEPS)}


@dataclass(frozen=True, kw_only=True)
class Browser:
    chromosomes: Sequence[BrowserChromosome]
    initial_chrom: str
    resolution_bp: int  # of the analysis
    layers: Sequence[HeatmapLayer]
    tracks: Sequence[SignalTrack]
    height_to_width: float  # of each map
    caption: str
    plot_command: str  # the page appends the region in view

    @property
    def chroms(self) -> list[str]:
        return [chromosome.window.chrom for chromosome in self.chromosomes]

    def render_html(self, listings: Sequence[Listing]) -> str:
        """Return the controls and the legend. Those `listings` that have marks are shown in the browser."""
        marked_listings = [(listing, listing.marks) for listing in listings if listing.marks and len(listing)]
        legend = "".join(
            f'<span><span class="swatch {marks.shape}" style="background: {color}"></span>{escape(group)}</span>'
            for listing, marks in marked_listings
            for group, color in listing.get_group_colors().items()
            if marks.is_visible(group)
        )
        has_outlines = any(marks.shape == "outline" for _, marks in marked_listings)
        return _TEMPLATE.format(
            options="".join(f"<option>{escape(chrom)}</option>" for chrom in self.chroms),
            outline_toggle=_OUTLINE_TOGGLE if has_outlines else "",
            legend=legend,
            caption=escape(self.caption),
        )

    def to_json(self) -> JsonObject:
        """Return the data that `scripts/main.js` reads."""
        low, high = _compute_track_limits(self.tracks)
        indexed_tables = [(track.table, track.table.groupby("chrom").indices) for track in self.tracks]
        palette_fractions = np.append(np.nan, np.linspace(0, 1, _COLOR_STEPS))

        def encode_chromosome(chromosome: BrowserChromosome) -> JsonObject:
            chrom, start, end = chromosome.window
            return {
                "name": chrom,
                "start": start,
                "end": end,
                "defaultSpan": chromosome.default_span_bp,
                "resolution": self.resolution_bp,
                "maxDistance": chromosome.max_distance_bp,
                "zoomLevels": chromosome.zoom_levels,
                "tracks": [_encode_track(table.iloc[rows.get(chrom, [])], low, high) for table, rows in indexed_tables],
            }

        track_axis = {"low": low, "high": high, "steps": _TRACK_STEPS}
        return {
            "chromosomes": [encode_chromosome(chromosome) for chromosome in self.chromosomes],
            "initialIndex": self.chroms.index(self.initial_chrom),
            "layers": [
                {"label": layer.label, "palette": layer.colormap(palette_fractions, bytes=True).tolist()}
                for layer in self.layers
            ],
            "tracks": [
                {"label": track.label, "positiveColor": track.positive_color, "negativeColor": track.negative_color}
                | track_axis
                for track in self.tracks
            ],
            "heightToWidth": self.height_to_width,
            "command": self.plot_command,
        }
