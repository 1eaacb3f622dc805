"""The figures in the report of a comparison with a column for each condition."""

from itertools import batched
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from hiclear.analyses.compare.study_result import FEATURES, StudyResult
from hiclear.viz.pileups import draw_site_pileups
from hiclear.viz.scales import RATIO_COLORMAP, ColorOptions, create_ratio_scale
from hiclear.viz.style import BLUE, GRAY, SMALL_TEXT_STYLE, TEXT_STYLE, create_figure, get_root_figure, style_axes

_SIZE_INCHES = (3.4, 2.7)
_PILEUPS_PER_ROW = 4
_TICK_STYLE: dict[str, Any] = SMALL_TEXT_STYLE | {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}


def draw_global_effect(result: StudyResult) -> dict[str, Figure]:
    """Return, by caption, each condition's genome-wide strength with its interval, if there is one."""
    feature = result.run["feature"]
    effect = result.run["global_effects"][feature]
    if effect is None:
        return {}
    times = [condition["time"] for condition in result.run["conditions"]]
    has_distinct_times = None not in times and len(set(times)) == len(times)
    positions = np.array(times if has_distinct_times else range(len(times)), float)
    ratios = np.array(effect["ratios"])
    figure = create_figure(*_SIZE_INCHES)
    ax = figure.add_subplot()
    ax.axhline(1, color=GRAY, linewidth=0.5)
    errors = abs(np.transpose(effect["intervals"]) - ratios)
    line_style = "-" if has_distinct_times else ""
    ax.errorbar(positions, ratios, errors, marker="o", linestyle=line_style, color=BLUE, linewidth=0.8, markersize=4)
    ax.set_xticks(positions, result.conditions, **_TICK_STYLE)
    ax.set_ylim(bottom=0)
    ax.margins(x=0.1)
    ax.set_ylabel(f"Strength relative to {result.conditions[0]}", **TEXT_STYLE)
    style_axes(ax, "left", "bottom")
    return {f"The genome-wide strength of {feature}, with 95% confidence intervals.": figure}


def draw_change_heatmap(result: StudyResult) -> dict[str, Figure]:
    """Return, by caption, the changed sites' values in every sample, if any site changed."""
    if result.changed.empty:
        return {}
    feature = FEATURES[result.run["feature"]]
    samples = result.run["samples"]
    means = result.changed[[f"{feature.quantity}_{name}" for name in result.conditions]].to_numpy()
    order = np.lexsort([-np.ptp(means, axis=1), means.argmin(axis=1), means.argmax(axis=1)])
    values = (result.by_sample.loc[result.changed.index, samples].to_numpy() - means.mean(axis=1)[:, None])[order]
    limit = np.nanquantile(abs(values), 0.98)
    figure = create_figure(*_SIZE_INCHES)
    ax = figure.add_subplot()
    image = ax.imshow(values, RATIO_COLORMAP, vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest")
    ax.set_xticks(range(len(samples)), samples, **_TICK_STYLE)
    ax.set_yticks([])
    ax.set_ylabel(f"Changed {feature.plural} ({len(values):,})", **TEXT_STYLE)
    style_axes(ax, *ax.spines)
    color_bar = figure.colorbar(image)
    color_bar.set_label(f"{feature.quantity.capitalize()} minus its mean", **SMALL_TEXT_STYLE)
    style_axes(color_bar.ax)
    return {f"Each changed {feature.singular} in every sample, sorted by its highest condition.": figure}


def draw_pileups(result: StudyResult) -> dict[str, Figure]:
    """Return, by caption, every condition's pileup around the consensus boundaries, all on one scale."""
    if result.average_maps is None or result.average_maps.empty:
        return {}
    pileups = {name: result.average_map(name) for name in result.conditions}
    color_options = ColorOptions(None, *create_ratio_scale(pileups.values()).limits)
    flank_bp = len(pileups[result.conditions[0]]) * result.run["parameters"]["resolution"] // 2
    figures = {}
    for names in batched(pileups, _PILEUPS_PER_ROW, strict=False):
        caption = f"The pileups of {', '.join(names)} around all boundaries. Bluer corners mean stronger boundaries."
        row = {name: pileups[name] for name in names}
        figures[caption] = get_root_figure(draw_site_pileups(row, flank_bp, "boundary", color_options))
    return figures
