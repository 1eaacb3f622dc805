"""The layout of the figure of one region: maps above tracks, on a shared position axis."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from mpl_toolkits.axes_grid1 import axes_size, make_axes_locatable

from hiclear.core.lengths import format_length
from hiclear.viz.contacts import MapPanel, draw_square, draw_triangle
from hiclear.viz.scales import draw_color_bar
from hiclear.viz.style import (
    FIGURE_WIDTH_INCHES,
    SMALL_TEXT_STYLE,
    TEXT_STYLE,
    create_figure,
    set_genomic_ticks,
    style_axes,
)
from hiclear.viz.tracks import TrackPanel
from hiclear.viz.windows import Window

_PADDING_INCHES = 0.08
_COLOR_BAR_INCHES = 0.09
_LEFT_MARGIN_INCHES = 0.5
_RIGHT_MARGIN_INCHES = 0.7
_TOP_MARGIN_INCHES = 0.45
_BOTTOM_MARGIN_INCHES = 0.4
_MIN_MAP_HEIGHT_INCHES = 0.95  # a flatter map is stretched, to leave space for its axis and colour bar
_TRACK_LABEL_CHARACTERS = 14

# Approximate widths of the parts of the header.
_RESOLUTION_LABEL_INCHES = 0.7
_LEGEND_HANDLE_INCHES = 0.26
_CHARACTER_INCHES = 0.055

_LEGEND_STYLE: dict[str, Any] = {
    "loc": "lower right",
    "bbox_to_anchor": (1, 1),
    "frameon": False,
    "fontsize": 7,
    "labelspacing": 0.2,
    "borderaxespad": 0.3,
    "borderpad": 0,
    "handlelength": 1.2,
    "columnspacing": 1,
    "handletextpad": 0.4,
}


@dataclass(frozen=True)
class RegionFigure:
    """Everything that the figure of a region shows."""

    window: Window
    resolution_bp: int
    max_distance_bp: int | None  # of the triangles; None draws squares
    maps: Sequence[MapPanel]
    tracks: Sequence[TrackPanel]

    @property
    def is_square(self) -> bool:
        return self.max_distance_bp is None


def get_map_width_inches(*, square: bool) -> float:
    """Return the width of the maps when the caller gives no axes."""
    figure_width = FIGURE_WIDTH_INCHES * (0.7 if square else 1)
    return figure_width - _LEFT_MARGIN_INCHES - _RIGHT_MARGIN_INCHES - _PADDING_INCHES - _COLOR_BAR_INCHES


def _draw_corner_label(ax: Axes, text: str, *, top: bool, left: bool) -> None:
    ax.annotate(
        text,
        (int(not left), int(top)),
        xycoords="axes fraction",
        xytext=(5 if left else -5, -5 if top else 5),
        textcoords="offset points",
        ha="left" if left else "right",
        va="top" if top else "bottom",
        bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.9, "pad": 2},
        **TEXT_STYLE,
    )


def _group_maps(region: RegionFigure) -> list[list[MapPanel]]:
    """Return the maps of each axes. Two consecutive maps with the same scale share a square."""
    groups: list[list[MapPanel]] = []
    for panel in region.maps:
        if region.is_square and groups and len(groups[-1]) == 1 and groups[-1][0].scale is panel.scale:
            groups[-1].append(panel)
        else:
            groups.append([panel])
    return groups


def _draw_map_group(ax: Axes, group: list[MapPanel], region: RegionFigure, height_to_width: float) -> None:
    if region.max_distance_bp is None:
        draw_square(ax, group[0], group[-1], region.window.span)
        unit = set_genomic_ticks(ax.yaxis, region.window.end)
        ax.set_ylabel(f"Position ({unit})", **TEXT_STYLE)
    else:
        draw_triangle(ax, group[0], region.window.span, region.max_distance_bp, height_to_width)
        unit = set_genomic_ticks(ax.yaxis, region.max_distance_bp, 4)
        ax.set_ylabel(f"Distance ({unit})", **TEXT_STYLE)
        if len(region.maps) > 1:  # a tick at the very top would overlap the panel above
            ax.set_yticks([tick for tick in ax.get_yticks() if tick < 0.94 * region.max_distance_bp])
    style_axes(ax, *ax.spines)
    for index, panel in enumerate(group):
        if panel.label:
            _draw_corner_label(ax, panel.label, top=index == 0, left=not region.is_square or index > 0)


def _draw_track(ax: Axes, track: TrackPanel) -> None:
    track.draw(ax)
    ax.yaxis.set_label_position("right")
    label = textwrap.fill(track.label, _TRACK_LABEL_CHARACTERS * (1 if track.height_inches > 0.3 else 2))
    ax.set_ylabel(label, rotation=0, ha="left", va="center", labelpad=6, **SMALL_TEXT_STYLE)


def _draw_header(ax: Axes, region: RegionFigure) -> None:
    """Write the bin size above `ax` on the left, and the legend of the annotations on the right."""
    ax.annotate(
        f"{format_length(region.resolution_bp)} bins",
        (0, 1),
        xycoords="axes fraction",
        xytext=(0, 3),
        textcoords="offset points",
        va="bottom",
        **SMALL_TEXT_STYLE,
    )
    panels: list[MapPanel | TrackPanel] = [*region.maps, *region.tracks]
    handles = {
        layer.label: layer.create_legend_handle()
        for panel in panels
        for layer in panel.annotations
        if layer.in_legend and len(layer.intervals)
    }
    if not handles:
        return
    available_inches = get_map_width_inches(square=region.is_square) - _RESOLUTION_LABEL_INCHES
    required_inches = sum(_LEGEND_HANDLE_INCHES + _CHARACTER_INCHES * len(label) for label in handles)
    row_count = math.ceil(required_inches / available_inches)
    legend = ax.legend(handles=list(handles.values()), ncols=math.ceil(len(handles) / row_count), **_LEGEND_STYLE)
    for text in legend.get_texts():
        text.set(**SMALL_TEXT_STYLE)


def _create_axes(heights_inches: list[float], map_width_inches: float) -> Axes:
    """Return the axes of a new figure that fits panels of these heights."""
    width = _LEFT_MARGIN_INCHES + map_width_inches + _PADDING_INCHES + _COLOR_BAR_INCHES + _RIGHT_MARGIN_INCHES
    total_padding = _PADDING_INCHES * (len(heights_inches) - 1)
    height = _TOP_MARGIN_INCHES + sum(heights_inches) + total_padding + _BOTTOM_MARGIN_INCHES
    figure = create_figure(width, height)
    figure.subplots_adjust(
        left=_LEFT_MARGIN_INCHES / width,
        bottom=_BOTTOM_MARGIN_INCHES / height,
        right=1 - _RIGHT_MARGIN_INCHES / width,
        top=1 - _TOP_MARGIN_INCHES / height,
    )
    return figure.add_subplot()


def draw_region(region: RegionFigure, ax: Axes | None = None) -> Axes:
    """Draw the first map on `ax`, and return it. The other panels and the colour bars take their space from it."""
    window = region.window
    groups = _group_maps(region)
    width = get_map_width_inches(square=region.is_square)
    map_height = width if region.max_distance_bp is None else width * region.max_distance_bp / 2 / window.length
    map_height = max(map_height, _MIN_MAP_HEIGHT_INCHES)
    heights = [map_height] * len(groups) + [track.height_inches for track in region.tracks]

    ax = ax or _create_axes(heights, width)
    divider = make_axes_locatable(ax)
    sizes = [axes_size.Fraction(height / width, axes_size.AxesX(ax)) for height in heights]
    divider.set_vertical(sizes[:1])
    panel_axes = [ax, *(divider.append_axes("bottom", size, pad=_PADDING_INCHES, sharex=ax) for size in sizes[1:])]
    color_bar_column = [axes_size.Fixed(_PADDING_INCHES), axes_size.Fixed(_COLOR_BAR_INCHES)]
    divider.set_horizontal([*divider.get_horizontal(), *color_bar_column])

    for index, group in enumerate(groups):
        _draw_map_group(panel_axes[index], group, region, map_height / width)
        if index == 0 or group[0].scale is not groups[index - 1][0].scale:
            row = 2 * (len(panel_axes) - 1 - index)  # from the bottom, with a padding row between any two panels
            color_bar_ax = ax.figure.add_axes(ax.get_position().bounds, axes_locator=divider.new_locator(nx=2, ny=row))
            draw_color_bar(group[0].scale, color_bar_ax)
    for track_ax, track in zip(panel_axes[len(groups) :], region.tracks, strict=True):
        _draw_track(track_ax, track)

    *upper_axes, bottom_ax = panel_axes
    for upper_ax in upper_axes:
        upper_ax.tick_params(bottom=False, labelbottom=False)
    ax.set_xlim(window.span)
    bottom_ax.spines["bottom"].set_visible(True)
    chrom_name = f"chromosome {window.chrom}" if len(window.chrom) <= 2 else window.chrom
    unit = set_genomic_ticks(bottom_ax.xaxis, window.end)
    bottom_ax.set_xlabel(f"Position on {chrom_name} ({unit})", **TEXT_STYLE)
    _draw_header(ax, region)
    return ax
