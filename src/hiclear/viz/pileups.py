"""Square heatmaps of observed / expected contacts that aggregate a genome: pileups and the saddle plot."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from mpl_toolkits.axes_grid1 import make_axes_locatable

from hiclear.model.pileups import compute_central_enrichment
from hiclear.viz.scales import ColorOptions, create_ratio_scale, draw_color_bar
from hiclear.viz.style import FIGURE_WIDTH_INCHES, TEXT_STYLE, create_figure, set_genomic_ticks, style_axes

_PANEL_INCHES = 2.4
_DEFAULT_FLANK_BP = 400_000
_MIN_FLANK_BINS = 10
_MAX_FLANK_BINS = 50
LOOP_FLANK_BINS = 10


def get_default_flank_bins(resolution_bp: int) -> int:
    """Return how many bins a pileup extends to each side of its sites."""
    return int(np.clip(_DEFAULT_FLANK_BP // resolution_bp, _MIN_FLANK_BINS, _MAX_FLANK_BINS))


def _draw_heatmaps(
    heatmaps: Mapping[str, np.ndarray], half_width: float, color_options: ColorOptions, ax: Axes | None
) -> list[Axes]:
    """Draw `heatmaps` in a row on one scale, each under its key, with axes from -`half_width` to `half_width`."""
    if ax is None:
        width_inches = min(FIGURE_WIDTH_INCHES, _PANEL_INCHES * len(heatmaps) + 1)
        ax = create_figure(width_inches, _PANEL_INCHES + 0.4).add_subplot()
    scale = color_options.override_scale(create_ratio_scale(heatmaps.values()))
    divider = make_axes_locatable(ax)
    extent = (-half_width, half_width, half_width, -half_width)
    panels = []
    for index, (title, values) in enumerate(heatmaps.items()):
        panel = divider.append_axes("right", "100%", pad=0.35, sharey=ax) if index else ax
        panel.imshow(scale.clip_values(values), scale.colormap, scale.norm, interpolation="none", extent=extent)
        panel.set_title(title, loc="left", pad=3, **TEXT_STYLE)
        style_axes(panel, *panel.spines)
        panel.tick_params(labelleft=index == 0)
        panels.append(panel)
    draw_color_bar(scale, divider.append_axes("right", 0.09, pad=0.08))
    return panels


def draw_site_pileups(
    pileups: Mapping[str, np.ndarray],
    flank_bp: int,
    site_name: str,
    color_options: ColorOptions,
    ax: Axes | None = None,
) -> Axes:
    """Draw a panel for each pileup, and return the first. `site_name` is the central feature, such as "boundary"."""
    panels = _draw_heatmaps(pileups, flank_bp, color_options, ax)
    for panel in panels:
        set_genomic_ticks(panel.yaxis, flank_bp, 5)
        unit = set_genomic_ticks(panel.xaxis, flank_bp, 5)
        panel.set_xlabel(f"From the {site_name} ({unit})", **TEXT_STYLE)
    return panels[0]


def draw_loop_pileups(
    pileups: Mapping[str, np.ndarray], resolution_bp: int, color_options: ColorOptions, ax: Axes | None = None
) -> Axes:
    """Draw a panel for each pileup of loops, with its central enrichment, and return the first."""
    half_width_bp = len(next(iter(pileups.values()))) * resolution_bp // 2
    panels = _draw_heatmaps(pileups, half_width_bp, color_options, ax)
    for panel, pileup in zip(panels, pileups.values(), strict=True):
        set_genomic_ticks(panel.yaxis, half_width_bp, 5)
        unit = set_genomic_ticks(panel.xaxis, half_width_bp, 5)
        panel.set_xlabel(f"From the right anchor ({unit})", **TEXT_STYLE)
        text = f"Enrichment {compute_central_enrichment(pileup):.2f}"
        background = {"facecolor": "white", "edgecolor": "none", "alpha": 0.9, "pad": 2}
        panel.text(0.04, 0.96, text, transform=panel.transAxes, va="top", bbox=background, **TEXT_STYLE)
    panels[0].set_ylabel(f"From the left anchor ({unit})", **TEXT_STYLE)
    return panels[0]


def draw_domain_pileups(pileups: Mapping[str, np.ndarray], color_options: ColorOptions, ax: Axes | None = None) -> Axes:
    """Draw a panel for each rescaled pileup, whose central half is the domain, and return the first."""
    panels = _draw_heatmaps(pileups, 1, color_options, ax)
    for panel in panels:
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_ticks([-0.5, 0.5], ["Start", "End"])
        panel.set_xlabel("Domain, scaled to one length", **TEXT_STYLE)
    return panels[0]


def draw_saddle(saddle: np.ndarray) -> Axes:
    """Draw a saddle plot, whose rows and columns run from the strongest B to the strongest A."""
    (ax,) = _draw_heatmaps({"": saddle}, 1, ColorOptions(), None)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks([-0.9, 0.9], ["B", "A"])
    ax.set_xlabel("Bins, ranked by their score", **TEXT_STYLE)
    return ax
