"""Small charts that summarise a whole result."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from hiclear.viz.style import BLACK, BLUE, PALE_BLUE, TEXT_STYLE, create_figure, style_axes

_SIZE_INCHES = (3.4, 2.7)


def draw_size_histogram(groups: Mapping[str, np.ndarray], *, x_label: str, y_label: str) -> Figure:
    """Draw a stacked histogram, on a log scale, of one or two labelled `groups` of positive sizes."""
    figure = create_figure(*_SIZE_INCHES)
    ax = figure.add_subplot()
    colors = [color for color, sizes in zip((BLUE, PALE_BLUE), groups.values(), strict=False) if len(sizes)]
    groups = {label: sizes for label, sizes in groups.items() if len(sizes)}
    all_sizes = np.concatenate(list(groups.values()))
    bin_edges = np.geomspace(all_sizes.min() / 1.2, all_sizes.max() * 1.2, 18)
    ax.hist(list(groups.values()), bin_edges.tolist(), stacked=True, label=list(groups), color=colors, rwidth=0.92)
    ax.set_xscale("log")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if bin_edges[-1] < 300 * bin_edges[0] else (1,)))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda size, _: f"{size:,.6g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.set_xlabel(x_label, **TEXT_STYLE)
    ax.set_ylabel(y_label, **TEXT_STYLE)
    style_axes(ax, "left", "bottom")
    if len(groups) > 1:
        ax.legend(frameon=False, fontsize=7, labelcolor=BLACK)
    return figure


def draw_paired_scatter(groups: Mapping[str, tuple[str, np.ndarray]], *, x_label: str, y_label: str) -> Figure:
    """Draw paired values around the identity line.

    `groups` maps a label to a colour and an array of shape (n, 2). Later groups lie on top.
    """
    figure = create_figure(*_SIZE_INCHES)
    ax = figure.add_subplot()
    for label, (color, pairs) in groups.items():
        ax.plot(*pairs.T, "o", color=color, label=label, markersize=2.5, markeredgewidth=0)
    limits = min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1])
    ax.axline((0, 0), slope=1, color=BLACK, linewidth=0.5)
    ax.set(xlim=limits, ylim=limits, aspect=1)
    ax.set_xlabel(x_label, **TEXT_STYLE)
    ax.set_ylabel(y_label, **TEXT_STYLE)
    ax.legend(frameon=False, fontsize=7, loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0, markerscale=1.8)
    style_axes(ax, "left", "bottom")
    return figure
