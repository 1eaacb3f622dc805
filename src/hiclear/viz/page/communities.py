"""The parts of a report on the communities of a network. A negative community means none."""

import pandas as pd

from hiclear.core.formatting import format_count
from hiclear.viz.network import NetworkHeatmaps, draw_networks
from hiclear.viz.page import html
from hiclear.viz.page.listings import Column
from hiclear.viz.scales import ColorOptions
from hiclear.viz.style import get_root_figure
from hiclear.viz.summaries import draw_size_histogram

COMMUNITY_GLOSSARY = {
    "Community": "A group of nodes that are connected more strongly to each other than to the rest.",
    "Adjacency matrix": "Each row and each column is one node, and a darker point is an edge of higher weight.",
}


def count_members(communities: pd.Series) -> pd.Series:
    """Return the size of each community, given the community of each node."""
    return communities[communities >= 0].value_counts().sort_index()


def describe_communities(communities: pd.Series, node_noun: str) -> str:
    """Give the number and sizes of the communities. `node_noun` is singular, such as "element"."""
    sizes = count_members(communities)
    text = f"{format_count(len(sizes), 'community', 'communities')} among {format_count(len(communities), node_noun)}."
    if sizes.nunique() > 1:
        text += f" They have from {sizes.min():,} to {sizes.max():,} {node_noun}s each."
    if unassigned_count := int((communities < 0).sum()):
        text += f" {format_count(unassigned_count, node_noun)} could not be assigned to any."
    return text


def format_key_metrics(communities: pd.Series, node_label: str, edge_count: int) -> dict[str, str]:
    sizes = count_members(communities)
    return {
        node_label: f"{len(communities):,}",
        "Communities": f"{len(sizes):,}",
        "Median size": f"{sizes.median():,.0f}" if len(sizes) else "",
        "Edges kept": f"{edge_count:,}",
    }


def create_size_columns(communities: pd.Series, node_label: str) -> list[Column]:
    """Return the first two columns of a listing of communities: the number, and the size under `node_label`."""
    sizes = count_members(communities)
    return [Column("Community", "count", sizes.index.to_series()), Column(node_label, "count", sizes)]


def render_overview(heatmaps: NetworkHeatmaps, caption: str, communities: pd.Series) -> str:
    """Return the section with the adjacency matrices and the histogram of community sizes."""
    figures = {caption: get_root_figure(draw_networks(heatmaps, ColorOptions()))}
    sizes = count_members(communities)
    if len(sizes):
        histogram = draw_size_histogram({"": sizes.to_numpy()}, x_label=heatmaps.node_name, y_label="Communities")
        figures["The sizes of all communities."] = histogram
    return html.render_section("Overview of the communities", html.render_figures(figures))
