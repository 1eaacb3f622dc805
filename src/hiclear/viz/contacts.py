"""Heatmaps of a band of contacts, as a triangle along the chromosome or as a square, with annotations."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from hiclear.core.band import Band
from hiclear.viz.scales import ColorScale
from hiclear.viz.style import create_halo

_IMAGE_WIDTH_PIXELS = 2000
_MAX_FULL_SIZE_MARKERS = 60


class AnnotationLayer(NamedTuple):
    """Intervals that are drawn in one style: outlined as domains, circled as loops, or marked at their midpoints."""

    label: str
    color: str
    intervals: np.ndarray  # shape (n, 2): start and end in bp
    shape: Literal["outline", "circle", "marker", "vertical_line"]
    size_points: float  # the width of a line or of a marker
    in_legend: bool = True

    def create_legend_handle(self) -> Line2D:
        style: dict[str, Any]
        if self.shape == "marker":
            style = {"linestyle": "", "marker": "^", "markersize": self.size_points, "markeredgewidth": 0}
        elif self.shape == "circle":
            style = {"linestyle": "", "marker": "o", "markersize": 0.7 * self.size_points, "fillstyle": "none"}
        else:
            style = {"linewidth": self.size_points + 0.2, "linestyle": ":" if self.shape == "vertical_line" else "-"}
        return Line2D([], [], color=self.color, label=self.label, **style)


class MapPanel(NamedTuple):
    label: str
    band: Band  # NaN where masked
    scale: ColorScale
    annotations: Sequence[AnnotationLayer] = ()


def _sample_band(panel: MapPanel, first_bp: np.ndarray, second_bp: np.ndarray) -> np.ndarray:
    """Return the band's values at pairs of positions. A pair outside the band gets the value that is drawn white."""
    values, bin_edges, _ = panel.band
    low, high = panel.scale.limits
    bin_count, diagonal_count = values.shape
    first_bins = np.searchsorted(bin_edges, first_bp, "right") - 1
    second_bins = np.searchsorted(bin_edges, second_bp, "right") - 1
    diagonals = second_bins - first_bins
    in_band = (first_bins >= 0) & (second_bins < bin_count) & (diagonals >= 0) & (diagonals < diagonal_count)
    sampled = values[first_bins.clip(0, bin_count - 1), diagonals.clip(0, diagonal_count - 1)]
    white_value = 1 if np.isclose(low * high, 1) else low  # a ratio scale is symmetric about 1
    return np.where(in_band, sampled.clip(min=low), white_value)


def _compute_pixel_centers(start: float, end: float, pixel_count: int) -> np.ndarray:
    return start + (np.arange(pixel_count) + 0.5) * (end - start) / pixel_count


def _draw_outlines(ax: Axes, lines: list, layer: AnnotationLayer) -> None:
    width = layer.size_points
    outlines = LineCollection(lines, colors=layer.color, linewidths=width, path_effects=create_halo(width))
    ax.add_collection(outlines, autolim=False).set_zorder(1 + width)  # thicker outlines lie on top


def _draw_circles(ax: Axes, x: np.ndarray, y: np.ndarray, layer: AnnotationLayer) -> None:
    """Draw open circles, which leave the spots visible. They shrink where there are many."""
    size_factor = max(0.4, (_MAX_FULL_SIZE_MARKERS / max(len(x), _MAX_FULL_SIZE_MARKERS)) ** 0.5)
    style: dict[str, Any] = {"color": layer.color, "fillstyle": "none", "markeredgewidth": 0.7 * size_factor}
    ax.plot(x, y, "o", markersize=size_factor * layer.size_points, scalex=False, scaley=False, **style)


def draw_midpoints(ax: Axes, layer: AnnotationLayer, marker_heights: np.ndarray | float) -> None:
    """Draw a vertical line or a marker at each interval's midpoint. `marker_heights` are fractions of the axes."""
    midpoints = layer.intervals.mean(axis=1)
    style: dict[str, Any] = {"color": layer.color, "transform": ax.get_xaxis_transform()}
    if layer.shape == "vertical_line":
        lines = [[(midpoint, 0), (midpoint, 1)] for midpoint in midpoints]
        ax.add_collection(LineCollection(lines, linewidths=layer.size_points, linestyles=":", **style), autolim=False)
        return
    size_factor = max(0.4, _MAX_FULL_SIZE_MARKERS / max(len(midpoints), _MAX_FULL_SIZE_MARKERS))
    style |= {
        "markersize": size_factor * (layer.size_points + 0.6),
        "markeredgecolor": "white",
        "markeredgewidth": 0.5 if size_factor == 1 else 0,
    }
    ax.plot(midpoints, np.broadcast_to(marker_heights, midpoints.shape), "^", scalex=False, scaley=False, **style)


def draw_triangle(
    ax: Axes, panel: MapPanel, span_bp: tuple[int, int], max_distance_bp: float, height_to_width: float
) -> None:
    """Draw the map rotated by 45 degrees: x is the midpoint of a pair of loci, and y their distance."""
    midpoints = _compute_pixel_centers(*span_bp, _IMAGE_WIDTH_PIXELS)
    height_pixels = max(1, round(_IMAGE_WIDTH_PIXELS * height_to_width))
    distances = _compute_pixel_centers(0, max_distance_bp, height_pixels)[:, None]
    ax.imshow(
        _sample_band(panel, midpoints - distances / 2, midpoints + distances / 2),
        panel.scale.colormap,
        panel.scale.norm,
        aspect=height_to_width * (span_bp[1] - span_bp[0]) / max_distance_bp,
        interpolation="none",
        origin="lower",
        extent=(*span_bp, 0, max_distance_bp),
    )
    for layer in panel.annotations:
        if layer.shape == "outline":
            lines = [[(start, 0), ((start + end) / 2, end - start), (end, 0)] for start, end in layer.intervals]
            _draw_outlines(ax, lines, layer)
        elif layer.shape == "circle":
            _draw_circles(ax, layer.intervals.mean(axis=1), np.diff(layer.intervals)[:, 0], layer)
        else:
            draw_midpoints(ax, layer, 0.009 / height_to_width)


def draw_square(ax: Axes, upper: MapPanel, lower: MapPanel, span_bp: tuple[int, int]) -> None:
    """Draw `upper` above the diagonal and `lower` below it, both on the scale of `upper`."""
    left, right = span_bp
    columns = _compute_pixel_centers(left, right, _IMAGE_WIDTH_PIXELS)
    rows = columns[:, None]
    image = np.where(columns >= rows, _sample_band(upper, rows, columns), _sample_band(lower, columns, rows))
    colormap, norm, _ = upper.scale
    ax.imshow(image, colormap, norm, aspect=1, interpolation="none", origin="upper", extent=(left, right, right, left))
    for panel, is_upper in ((upper, True), (lower, False)):
        for layer in panel.annotations:
            if layer.shape == "outline":
                lines = [
                    [(start, start), (end, start) if is_upper else (start, end), (end, end)]
                    for start, end in layer.intervals
                ]
                _draw_outlines(ax, lines, layer)
            elif layer.shape == "circle":
                starts, ends = layer.intervals.T
                _draw_circles(ax, ends if is_upper else starts, starts if is_upper else ends, layer)
            else:
                draw_midpoints(ax, layer, (right - layer.intervals.mean(axis=1)) / (right - left))
