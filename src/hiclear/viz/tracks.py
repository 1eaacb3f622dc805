"""Tracks under a map. Each function returns a panel, which is drawn once the figure is laid out."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator
from scipy.stats import rankdata

from hiclear.core.intervals import NO_INTERVALS
from hiclear.viz.contacts import AnnotationLayer, draw_midpoints
from hiclear.viz.style import BLACK, MASKED_COLOR, PURPLE, style_axes

_MAX_FULL_OPACITY_LINKS = 150


class TrackPanel(NamedTuple):
    label: str
    height_inches: float
    draw: Callable[[Axes], None]
    annotations: Sequence[AnnotationLayer] = ()  # for the legend


def to_bar_ranges(intervals: np.ndarray) -> list[tuple[float, float]]:
    """Convert rows of start and end to the starts and lengths that `broken_barh` takes."""
    return [(start, end - start) for start, end in intervals.tolist()]


def _compute_signal_range(values: np.ndarray) -> tuple[float, float]:
    """Return the lower limit and the height of an axis. It includes zero, unless `values` vary far above it."""
    finite = values[np.isfinite(values)]
    low = finite.min(initial=0)
    high = finite.max(initial=0)
    if len(finite) and low == 0 and high / 2 < finite.min() and not np.isclose(finite.min(), high):  # such as GC
        low = finite.min() - 0.15 * (high - finite.min())
    return low, (high - low) or 1


def create_signal_track(
    label: str,
    intervals: np.ndarray,
    values: np.ndarray,
    positive_color: str,
    negative_color: str,
    markers: Sequence[AnnotationLayer] = (),
    *,
    masked_intervals: np.ndarray = NO_INTERVALS,
    axis_values: np.ndarray | None = None,
) -> TrackPanel:
    """Return a step plot of one value per interval, filled from zero, with `markers` beneath it.

    `masked_intervals` are grey. The axis covers `axis_values` if they are given, so that tracks can share one range.
    """

    def draw(ax: Axes) -> None:
        style_axes(ax, "left")
        low, height = _compute_signal_range(values if axis_values is None else axis_values)
        if len(values):
            steps = np.insert(values, np.arange(1, len(values)), np.nan)  # no value between two intervals
            for color, clipped in ((positive_color, steps.clip(min=0)), (negative_color, steps.clip(max=0))):
                ax.stairs(np.nan_to_num(clipped), intervals.ravel(), fill=True, color=color, linewidth=0)
        ax.axhline(0, color=MASKED_COLOR, linewidth=0.5, zorder=0)
        masked_ranges = to_bar_ranges(masked_intervals)
        transform = ax.get_xaxis_transform()
        ax.broken_barh(masked_ranges, (0, 1), transform=transform, color=MASKED_COLOR, linewidth=0, zorder=0)
        for layer in markers:
            draw_midpoints(ax, layer, 0.1)
        marker_margin = 0.28 * height if markers else 0
        ax.set_ylim(low - marker_margin, low + 1.05 * height)
        ax.set_yticks([tick for tick in MaxNLocator(3).tick_values(low, low + height) if low <= tick <= low + height])

    return TrackPanel(label, 0.5 if markers else 0.4, draw, markers)


def create_interval_track(label: str, intervals: np.ndarray, colors: str | Sequence[str] = BLACK) -> TrackPanel:
    def draw(ax: Axes) -> None:
        style_axes(ax)
        # The edge line keeps a narrow interval visible.
        ax.broken_barh(to_bar_ranges(intervals), (0.1, 0.8), color=colors, linewidth=0.4)
        ax.set(ylim=(0, 1), yticks=[])

    return TrackPanel(label, 0.14, draw)


def create_category_track(
    label: str, intervals: np.ndarray, categories: np.ndarray, colors: Mapping[str, str]
) -> TrackPanel:
    """Return a track of `intervals` in the colours of their `categories`, which also appear in the legend."""
    track = create_interval_track(label, intervals, [colors[category] for category in categories])
    legend_layers = [
        AnnotationLayer(category, color, intervals[categories == category], "outline", 4)
        for category, color in colors.items()
    ]
    return track._replace(annotations=legend_layers)


def create_link_track(label: str, anchors_bp: np.ndarray, scores: np.ndarray) -> TrackPanel:
    """Return a track with an arc for each row of `anchors_bp`. Longer arcs are deeper, and higher scores darker."""

    def draw(ax: Axes) -> None:
        style_axes(ax)
        ax.set(ylim=(-1.05, 0), yticks=[])
        if not len(scores):
            return
        angles = np.linspace(0, np.pi, 40)
        radii = np.abs(np.diff(anchors_bp)) / 2
        depths = np.sqrt(radii / radii.max(initial=1))
        arcs = np.stack([anchors_bp.mean(axis=1)[:, None] + radii * np.cos(angles), -depths * np.sin(angles)], axis=-1)
        density_factor = min(1, (_MAX_FULL_OPACITY_LINKS / len(scores)) ** 0.5)
        opacities = (0.25 + 0.65 * rankdata(scores, "max") / len(scores)) * density_factor
        ax.add_collection(LineCollection(list(arcs), colors=PURPLE, linewidths=0.6, alpha=opacities), autolim=False)

    return TrackPanel(label, 0.5, draw)
