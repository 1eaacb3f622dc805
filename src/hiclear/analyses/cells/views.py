"""How `plot` and `report` draw the result of `cells`."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize

from hiclear.analyses.cells.associations import DEPTH, format_confounding_lines, parse_numeric_labels
from hiclear.analyses.cells.result import CellsResult, format_exclusion_lines, get_map_file_name
from hiclear.core.errors import InputError
from hiclear.core.formatting import format_count
from hiclear.core.lengths import format_length
from hiclear.viz.page import html
from hiclear.viz.page.content import ReportContent
from hiclear.viz.page.listings import Column, Listing
from hiclear.viz.style import (
    FIGURE_WIDTH_INCHES,
    MASKED_COLOR,
    SMALL_TEXT_STYLE,
    TEXT_STYLE,
    create_figure,
    get_root_figure,
    style_axes,
)
from hiclear.viz.views import FigureRequest, FigureViews, ReportRequest

_MAX_DRAWN_CELLS = 3000  # t-SNE takes minutes on more
_MAX_LABEL_PANELS = 5
_MAX_LEGEND_CHARACTERS = 18
_PANEL_HEIGHT_INCHES = 2.6
# Okabe and Ito's colours come first, since they do not depend on distinguishing red from green.
_CATEGORY_COLORS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#1a1a1a", "#f0e442"),
    *(matplotlib.colors.to_hex(matplotlib.colormaps["tab20b"](index)) for index in range(0, 20, 2)),
)
_INTRODUCTION = (
    "Each cell's contacts are compared with those expected from all cells at its own depth. Cells with similar "
    "deviations lie close together in the embedding, and a group that a gap separates from the others is a cluster."
)
_FILE_DESCRIPTIONS = {
    "cells.tsv": "Each cell's cluster and contact counts. A cell that is left out has cluster -1, and a reason.",
    "embedding.tsv": "Each cell's coordinates, for AnnData, UMAP or another clustering.",
    "contact_decay.tsv": "Each cluster's contact probability by distance.",
    "cell_labels.tsv": "The labels that were given.",
}
_GLOSSARY = {
    "Informative contacts": "Cis contacts between different bins of the embedding, on the chromosomes that it uses.",
    "Explained entropy": "How much of the uncertainty about a cell's cluster a variable removes, beyond chance.",
    "P(s)": "The fraction of a cluster's cis contacts that falls on one pair of bins at the distance s.",
    "t-SNE": "A two-dimensional layout that keeps neighbours together. Distances between groups have no meaning.",
}
_SETTING_DESCRIPTIONS = {
    "cells": ("Cells", ""),
    "labels": ("Labels", ""),
    "batch": ("Batch correction", "The mean of each value of this label was removed."),
    "min_contacts": ("Minimum contacts", "A cell with fewer informative contacts is left out."),
}


def _compute_layout(result: CellsResult) -> tuple[pd.DataFrame, str]:
    """Return two coordinates for each drawn cell, indexed by name, and the name of the axes."""
    embedding = result.embedding.set_index("cell")
    embedding = embedding.sample(min(len(embedding), _MAX_DRAWN_CELLS), random_state=0)
    if result.run["significant_components"] <= 2:
        return embedding.iloc[:, :2], "Component"
    from sklearn.manifold import TSNE

    model = TSNE(perplexity=min(30, (len(embedding) - 1) / 3), max_iter=500, random_state=0)
    return pd.DataFrame(model.fit_transform(embedding.to_numpy()), embedding.index), "t-SNE"


def _draw_categories(
    ax: Axes, layout: pd.DataFrame, values: pd.Series, categories: Sequence[Any], **style: Any
) -> None:
    """Colour the cells by `values`. Missing values, and `categories` beyond the available colours, are grey."""
    colors = dict(zip(categories, _CATEGORY_COLORS, strict=False))
    ax.scatter(layout.iloc[:, 0], layout.iloc[:, 1], c=[colors.get(value, MASKED_COLOR) for value in values], **style)
    handles = [ax.scatter([], [], s=12, c=color, linewidths=0) for color in colors.values()]
    names = [str(category)[:_MAX_LEGEND_CHARACTERS] for category in colors]
    legend = ax.legend(
        handles,
        names,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        handletextpad=0,
        borderaxespad=0,
        labelspacing=0.2,
    )
    for text in legend.get_texts():
        text.set(**SMALL_TEXT_STYLE)


def _draw_numbers(ax: Axes, layout: pd.DataFrame, values: pd.Series, norm: Normalize, **style: Any) -> None:
    colormap = matplotlib.colormaps["viridis"].with_extremes(bad=MASKED_COLOR)
    points = ax.scatter(
        layout.iloc[:, 0], layout.iloc[:, 1], c=values, norm=norm, cmap=colormap, plotnonfinite=True, **style
    )
    colorbar = ax.figure.colorbar(points, cax=ax.inset_axes((1.04, 0.1, 0.04, 0.8)))
    style_axes(colorbar.ax)


def _draw_contact_decay(ax: Axes, decay: pd.DataFrame) -> None:
    for cluster, rows in decay[decay["probability"] > 0].groupby("cluster"):
        color = dict(enumerate(_CATEGORY_COLORS)).get(int(str(cluster)), MASKED_COLOR)
        ax.loglog(rows["distance"], rows["probability"], color=color, linewidth=1)
    ax.set_title("P(s) of each cluster", **TEXT_STYLE)
    ax.set_xlabel("Distance s (bp)", **SMALL_TEXT_STYLE)
    ax.set_ylabel("Contact probability", **SMALL_TEXT_STYLE)
    style_axes(ax, "left", "bottom")


def _list_drawn_labels(result: CellsResult) -> dict[str, pd.Series]:
    """Return the values by cell of the labels that explain the clusters best."""
    if result.labels is None:
        return {}
    labels = {str(name): rows.set_index("cell")["value"] for name, rows in result.labels.groupby("label", sort=False)}
    names = sorted(labels, key=lambda name: -result.run["associations"][name]["explained_fraction"])
    return {name: labels[name] for name in names[:_MAX_LABEL_PANELS]}


def _create_panels(panel_count: int, parent: Axes | None) -> list[Axes]:
    row_count = -(-panel_count // 2)
    spacing = {"wspace": 0.65, "hspace": 0.35}
    if parent is None:
        figure: Any = create_figure(FIGURE_WIDTH_INCHES, row_count * _PANEL_HEIGHT_INCHES)
        grid = figure.add_gridspec(row_count, 2, **spacing)
    else:
        figure = parent.figure
        parent.set_axis_off()
        cell = parent.get_subplotspec() or figure.add_gridspec(1, 1, **_get_margins(parent))[0]
        grid = cell.subgridspec(row_count, 2, **spacing)
    return [figure.add_subplot(grid[index]) for index in range(panel_count)]


def _get_margins(ax: Axes) -> Mapping[str, float]:
    return dict(zip(("left", "bottom", "right", "top"), ax.get_position().extents, strict=True))


def draw_cells(result: CellsResult, parent: Axes | None = None) -> Axes:
    """Draw the embedding by cluster, by depth and by label, and each cluster's P(s). Return the first panel."""
    layout, axis_name = _compute_layout(result)
    cells = result.cells.set_index("cell").loc[layout.index]
    labels = _list_drawn_labels(result)
    *panels, decay_panel = _create_panels(len(labels) + 3, parent)
    style = {"s": np.clip(3000 / len(layout), 2, 12), "linewidths": 0}
    _draw_categories(panels[0], layout, cells["cluster"], range(result.run["parameters"]["clusters"]), **style)
    _draw_numbers(panels[1], layout, cells["contacts"].clip(1), LogNorm(), **style)
    for ax, values in zip(panels[2:], labels.values(), strict=True):
        if parse_numeric_labels(values.to_numpy(str)) is None:
            categories = sorted(values.value_counts().index[: len(_CATEGORY_COLORS)])
            _draw_categories(ax, layout, values.reindex(layout.index), categories, **style)
        else:
            _draw_numbers(ax, layout, values.astype(float).reindex(layout.index), Normalize(), **style)
    for ax, title in zip(panels, ["Cluster", "Contacts", *labels], strict=True):
        ax.set(xticks=[], yticks=[])
        ax.set_title(title, **TEXT_STYLE)
        ax.set_xlabel(f"{axis_name} 1", **SMALL_TEXT_STYLE)
        ax.set_ylabel(f"{axis_name} 2", **SMALL_TEXT_STYLE)
        style_axes(ax, "left", "bottom")
    _draw_contact_decay(decay_panel, result.contact_decay)
    return panels[0]


def _describe_confounding(result: CellsResult) -> str:
    associations = result.run["associations"]
    if result.run["parameters"]["clusters"] == 1:
        return ""
    fractions = ", ".join(f"{name} {value['explained_fraction']:.0%}" for name, value in associations.items())
    findings = format_confounding_lines(associations) or ["Depth does not explain the clusters."]
    advice = ["Batches were not checked; give them with --labels."] if list(associations) == [DEPTH] else []
    return " ".join([*findings, f"Explained entropy of the clusters: {fractions}.", *advice])


def _describe_method(result: CellsResult) -> str:
    parameters = result.run["parameters"]
    weights = ", ".join(f"{name} {weight:.2f}" for name, weight in result.run["view_weights"].items())
    return (
        f"Cells were compared on {format_length(parameters['embedding_resolution'])} bins of "
        f"{format_count(len(parameters['embedding_chromosomes']), 'chromosome')}, in views with these weights: "
        f"{weights}. Components above the noise: {result.run['significant_components']}. The number of clusters was "
        f"{'given' if parameters['clusters_given'] else 'chosen from the data'}."
    )


def _create_listing(result: CellsResult) -> Listing:
    cells = result.cells[result.cells["cluster"] >= 0]
    contacts = cells.groupby("cluster")["contacts"]
    columns = [
        Column("Cluster", "count", contacts.size().index.to_series()),
        Column("Cells", "count", contacts.size()),
        Column("Pooled contacts", "count", contacts.sum()),
        Column("Median contacts", "count", contacts.median().astype(int)),
    ]
    for name, values in _list_drawn_labels(result).items():
        if parse_numeric_labels(values.to_numpy(str)) is None:
            counts = pd.crosstab(cells["cluster"], cells["cell"].map(values).fillna("missing"))
            fractions = (counts.max(axis=1) / counts.sum(axis=1)).map(" ({:.0%})".format)
            columns.append(Column(f"Most common {name}", "text", counts.idxmax(axis=1).astype(str) + fractions))
    return Listing("Clusters", columns, sort_by="Cells")


class CellsViews(FigureViews[CellsResult]):
    def draw_figure(self, result: CellsResult, request: FigureRequest) -> Axes:
        if request.region:
            raise InputError("an embedding of cells has no regions; omit --region and --chrom, or plot cluster_N.cool")
        return draw_cells(result, request.ax)

    def create_report(self, result: CellsResult, request: ReportRequest) -> ReportContent:
        parameters = result.run["parameters"]
        cell_count = sum(result.run["cluster_sizes"])
        exclusion_lines = format_exclusion_lines(result.run["excluded"], parameters["min_contacts"])
        separate_lines = exclusion_lines + format_confounding_lines(result.run["associations"])
        subject = f"A random {_MAX_DRAWN_CELLS:,} cells" if cell_count > _MAX_DRAWN_CELLS else "The cells"
        caption = f"{subject} in the embedding, by cluster, depth and any labels, and each cluster's P(s)."
        map_descriptions = {
            get_map_file_name(
                cluster
            ): f"The summed map of cluster {cluster}, for call, compartments, loops or compare."
            for cluster in range(parameters["clusters"])
        }
        return ReportContent(
            title="Clusters of single cells",
            introduction=_INTRODUCTION,
            summary={
                "Results": " ".join(line for line in result.summary() if line not in separate_lines),
                "Depth and batches": _describe_confounding(result),
                "Left out": " ".join(exclusion_lines),
                "Method": _describe_method(result),
            },
            file_descriptions=_FILE_DESCRIPTIONS | map_descriptions,
            glossary=_GLOSSARY,
            key_metrics={
                "Clusters": f"{parameters['clusters']:,}",
                "Cells": f"{cell_count:,}",
                "Left out": f"{len(result.cells) - cell_count:,}",
                "Median contacts": f"{result.cells['contacts'][result.cells['cluster'] >= 0].median():,.0f}",
            },
            listings=[_create_listing(result)],
            sections=[
                html.render_section("Embedding", html.render_figures({caption: get_root_figure(draw_cells(result))}))
            ],
            setting_descriptions=_SETTING_DESCRIPTIONS,
        )


VIEWS = CellsViews()
