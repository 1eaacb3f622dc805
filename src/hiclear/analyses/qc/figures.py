"""The figures of `qc`: P(s) with its slope, and the clustered similarity matrix."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from hiclear.analyses.qc.result import QcResult
from hiclear.core.lengths import format_length
from hiclear.viz.scales import ColorOptions, ColorScale, draw_color_bar
from hiclear.viz.style import BLACK, GRAY, MASKED_COLOR, RED, SMALL_TEXT_STYLE, TEXT_STYLE, style_axes

# Okabe and Ito's palette, without yellow.
_CURVE_COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", BLACK)
_LINE_STYLES = ("-", "--", ":")
_MAX_LEGEND_ENTRIES = 14
_SLOPE_LIMITS = (-3, 0.5)
_MAX_NUMBERED_LIBRARIES = 8
_MAX_SCALE_MINIMUM = 0.8  # so that the noise between replicates does not fill the colour scale
_MAX_LABEL_LENGTH = 36


def _shorten_label(label: str) -> str:
    half_length = _MAX_LABEL_LENGTH // 2
    return label if len(label) <= _MAX_LABEL_LENGTH else f"{label[:half_length]}…{label[-half_length:]}"


def _group_curves(result: QcResult) -> pd.Series:
    """Return each sample's legend entry: its condition, or its name. If there are too many, only findings get one."""
    samples = result.samples.set_index("sample")
    names = samples.index.to_series()
    has_finding = names.isin(result.findings["sample"])
    entries = samples["condition"].mask((samples["condition"] == "") | has_finding, names)
    return entries if entries.nunique() <= _MAX_LEGEND_ENTRIES else entries.where(has_finding, "")


def draw_decay(result: QcResult, probability_ax: Axes, slope_ax: Axes) -> None:
    if result.contact_decay.empty:
        probability_ax.text(0, 0.5, "Too few bins or contacts for P(s).", **TEXT_STYLE)
        probability_ax.set_axis_off()
        slope_ax.set_axis_off()
        return
    entries = _group_curves(result)
    labels = [entry for entry in entries.unique() if entry][:_MAX_LEGEND_ENTRIES]
    flagged_samples = set(result.findings["sample"])
    handles = {}
    relative_bin_sizes = result.samples.set_index("sample")["resolution"] / result.run["parameters"]["resolution"]
    for sample, curve in result.contact_decay.groupby("sample", sort=False):
        label = entries[str(sample)]
        style: dict[str, Any] = {"color": GRAY, "linewidth": 0.5, "zorder": 1}
        if label in labels:
            cycle, color_index = divmod(labels.index(label), len(_CURVE_COLORS))
            style = {"color": _CURVE_COLORS[color_index], "linestyle": _LINE_STYLES[cycle], "linewidth": 1}
        if sample in flagged_samples:
            style["zorder"] = 3
        probabilities = curve["probability"] / relative_bin_sizes[str(sample)]  # for one bin size in all libraries
        (handles[label],) = probability_ax.loglog(curve["distance"], probabilities, **style)
        slope_ax.semilogx(curve["distance"], curve["slope"], **style)
    slope_ax.sharex(probability_ax)
    slope_ax.axhline(-1, color=MASKED_COLOR, linewidth=0.6, zorder=0)
    low, high = slope_ax.get_ylim()
    slope_ax.set_ylim(max(low, _SLOPE_LIMITS[0]), min(high, _SLOPE_LIMITS[1]))
    slope_ax.xaxis.set_major_locator(LogLocator())
    slope_ax.xaxis.set_major_formatter(FuncFormatter(lambda distance_bp, _: format_length(distance_bp)))
    slope_ax.xaxis.set_minor_formatter(NullFormatter())
    slope_ax.set_xlabel("Genomic distance s", **TEXT_STYLE)
    slope_ax.set_ylabel("Slope", **TEXT_STYLE)
    probability_ax.set_ylabel("Contact probability P(s)", **TEXT_STYLE)
    for ax in (probability_ax, slope_ax):
        style_axes(ax, "left", "bottom")
        ax.tick_params(which="minor", length=1.2)
    probability_ax.tick_params(which="both", labelbottom=False)
    labels = [label for label in labels if label in handles]
    legend = slope_ax.legend(
        [handles[label] for label in labels],
        [""] * len(labels),  # `legend` would omit a label that starts with an underscore
        frameon=False,
        fontsize=6,
        loc="upper left",
        bbox_to_anchor=(0, -0.5),
        borderpad=0,
        ncols=2 if max(map(len, labels), default=0) <= _MAX_LABEL_LENGTH // 2 else 1,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=_shorten_label(label), parse_math=False, usetex=False)


def _draw_dendrogram(tree: np.ndarray, ax: Axes) -> list[int]:
    """Draw `tree` with its leaves at 0, 1, 2 and so on, and return their order."""
    layout = hierarchy.dendrogram(tree, no_plot=True)
    for positions, heights in zip(layout["icoord"], layout["dcoord"], strict=True):
        ax.plot((np.array(positions) - 5) / 10, heights, color=BLACK, linewidth=0.6, clip_on=False)
    ax.set(xlim=(-0.5, len(tree) + 0.5), ylim=(0, max(tree[:, 2].max(), 1 - _MAX_SCALE_MINIMUM)))
    ax.set_axis_off()
    return layout["leaves"]


def _label_libraries(ax: Axes, samples: pd.DataFrame, flagged_samples: Collection[str]) -> None:
    names = samples["sample"].map(_shorten_label)
    row_labels = [
        name if name.startswith(condition) else f"{name} ({_shorten_label(condition)})"
        for name, condition in zip(names, samples["condition"], strict=True)
    ]
    style_axes(ax)
    ax.tick_params(length=0, labelleft=False, labelright=True)
    style: dict[str, Any] = SMALL_TEXT_STYLE | {"fontsize": min(7, 150 / len(names))}
    ax.set_xticks(range(len(names)), names, rotation=90, **style)
    ax.set_yticks(range(len(names)), row_labels, **style)
    for labels in (ax.get_xticklabels(), ax.get_yticklabels()):
        for label, sample in zip(labels, samples["sample"], strict=True):
            if sample in flagged_samples:
                label.set(color=RED, fontweight="bold")


def draw_similarity(result: QcResult, ax: Axes, color_options: ColorOptions) -> None:
    """Draw the matrix in the order of an average-linkage tree. Libraries with a finding are labelled in red."""
    matrix = result.similarity_matrix.to_numpy()
    tree = hierarchy.linkage(squareform(1 - np.nan_to_num(matrix)), "average", optimal_ordering=True)
    order = _draw_dendrogram(tree, ax.inset_axes((0, 1.01, 1, 0.15)))
    matrix = matrix[np.ix_(order, order)]
    norm = Normalize(min(_MAX_SCALE_MINIMUM, np.floor(10 * np.nanmin(matrix)) / 10), 1)
    scale = ColorScale(colormaps["Blues"].with_extremes(bad=MASKED_COLOR), norm, "Similarity")
    scale = color_options.override_scale(scale)
    ax.imshow(matrix, scale.colormap, scale.norm, interpolation="none")
    if len(matrix) <= _MAX_NUMBERED_LIBRARIES:
        for (row, column), value in np.ndenumerate(matrix):
            if row != column and np.isfinite(value):
                color = "white" if sum(scale.colormap(scale.norm(value))[:3]) < 1.6 else BLACK
                ax.text(column, row, f"{value:.2f}", ha="center", va="center", color=color, fontsize=6)
    _label_libraries(ax, result.samples.iloc[order], set(result.findings["sample"]))
    color_bar_ax = ax.inset_axes((-0.07, 0, 0.035, 0.6))
    draw_color_bar(scale, color_bar_ax)
    color_bar_ax.yaxis.tick_left()
    color_bar_ax.yaxis.set_label_position("left")
