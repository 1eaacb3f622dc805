"""How `plot` and `report` draw the result of `network`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hiclear.analyses.network.result import NetworkResult, format_link_weight_lines
from hiclear.core.errors import InputError
from hiclear.core.formatting import format_list
from hiclear.core.lengths import Region
from hiclear.io.networks.views import read_views
from hiclear.pipeline.stored_inputs import require_inputs
from hiclear.viz.network import NetworkHeatmaps
from hiclear.viz.page import communities as community_report, html
from hiclear.viz.page.content import ReportContent
from hiclear.viz.page.listings import Column, Listing
from hiclear.viz.page.sentences import join_sentences
from hiclear.viz.views import CommunityViews, ReportRequest

_INTRODUCTION = (
    "A measured network has many weak and false edges. hiclear removes that noise and finds the communities: groups "
    "of nodes that are connected more strongly to each other than to the rest."
)
_FILE_DESCRIPTIONS = {
    "communities.tsv": "Each node's community, or -1 if it has none.",
    "network.tsv": "The edges of the denoised network, with their weights, for Cytoscape or Gephi.",
}
_GLOSSARY = community_report.COMMUNITY_GLOSSARY | {
    "Internal weight": "The fraction of its members' edge weight in the denoised network that lies within a community."
}
_VIEW_TABLE_DESCRIPTION = (
    "Weight is each view's contribution to the fused network. Agreement is the z-score of its best match with the "
    "structure of another view that was kept; a view with shuffled nodes scores below 4."
)
_REGIME_DESCRIPTIONS = {
    "local": "Each node's strongest edges were reliable, so the communities were built from those.",
    "diffuse": "Single edges were uninformative, so the communities were inferred from the sum of many.",
    "paper": "The published method was followed exactly, as requested.",
}


def _read_input_matrix(result: NetworkResult, replacement_inputs: Sequence[Any]) -> Any:
    """Return the symmetrised sum of the input networks, each scaled to a total weight equal to its α."""
    sources = list(replacement_inputs)
    formats: set[str] = set()
    if not sources:
        sources = require_inputs(result.run, map(str, result.run["inputs"]["networks"]))
        formats = set(result.run["inputs"].get("formats", []))
    views = read_views(sources, format=formats.pop() if len(formats) == 1 else None)
    if not views.names.astype(str).equals(pd.Index(result.communities["node"]).astype(str)):
        raise InputError(f"{views.sources[0]} does not have the nodes of this result")
    weights = result.alpha if len(result.alpha) == len(views.matrices) else np.ones(len(views.matrices))
    total: Any = sum(w / (matrix.sum() or 1) * matrix for matrix, w in zip(views.matrices, weights, strict=True))
    return total + total.T


def _describe_results(result: NetworkResult) -> str:
    communities = result.communities["community"]
    text = community_report.describe_communities(communities, "node")
    if len(community_report.count_members(communities)) == 1 and not result.run["parameters"]["communities_given"]:
        text += " No partition is significant."
    return text


def _describe_method(result: NetworkResult) -> str:
    parameters = result.run["parameters"]
    view_weights = result.run["alpha"]
    steps = "The network was denoised, and then partitioned."
    if len(view_weights) > 1:
        steps = (
            f"{len(view_weights)} networks on the same nodes were fused, with the weights "
            f"{', '.join(f'{weight:.2f}' for weight in view_weights)}, then denoised and partitioned."
        )
    text = join_sentences(
        steps,
        _REGIME_DESCRIPTIONS.get(parameters["regime"], ""),
        f"The number of communities was {'given' if parameters['communities_given'] else 'chosen from the data'}.",
    )
    if parameters["regime"] == "paper":
        outcome = "converged" if result.run["converged"] else "did not converge"
        text += f" The network {outcome} to that many connected components."
    return text


def _render_view_table(result: NetworkResult) -> str:
    """Return the section on how much each view counted and why, or nothing for a single view."""
    if len(result.alpha) == 1:
        return ""
    rows = [
        (number, Path(str(source)).name, f"{weight:.2f}", "" if np.isnan(z_score) else f"{z_score:.1f}", outcome)
        for number, source, weight, z_score, outcome in result.views.itertuples()
    ]
    table = html.render_table(("View", "Input", "Weight", "Agreement", "Outcome"), rows)
    return html.render_section("Views", table, html.render_paragraph(_VIEW_TABLE_DESCRIPTION, "muted"))


def _compute_internal_weight_fractions(result: NetworkResult) -> pd.Series:
    """Return the fraction of each community's edge weight that connects two of its members."""
    communities = result.communities["community"].to_numpy()
    edges = result.matrix.tocoo()
    source_communities = communities[edges.row]
    weights = pd.Series(edges.data)
    internal_weights = weights.where(source_communities == communities[edges.col], 0)
    return internal_weights.groupby(source_communities).sum() / weights.groupby(source_communities).sum()


def _create_listing(result: NetworkResult) -> Listing:
    communities = result.communities["community"]
    members = result.communities["node"].astype(str)[communities >= 0].groupby(communities).agg(format_list)
    internal_fractions = _compute_internal_weight_fractions(result).reindex(members.index)
    columns = [
        *community_report.create_size_columns(communities, "Nodes"),
        Column("Internal weight", "number", internal_fractions, "1 if it has no edge to another community"),
        Column("Members", "text", members),
    ]
    return Listing("Communities", columns, sort_by="Nodes")


class NetworkResultViews(CommunityViews[NetworkResult]):
    def create_heatmaps(
        self, result: NetworkResult, region: Region | None, replacement_inputs: Sequence[Any]
    ) -> NetworkHeatmaps:
        """Return the input and the denoised network. A recorded input that has moved is omitted with a warning."""
        if region:
            raise InputError("a network has no chromosomes; omit --region and --chrom")
        heatmaps = NetworkHeatmaps({"Denoised": result.matrix}, result.communities["community"].to_numpy(), "Nodes")
        try:
            input_matrix = _read_input_matrix(result, replacement_inputs)
        except InputError as error:
            if replacement_inputs:
                raise
            return heatmaps._replace(warning=f"The input network is left out, since {error}.")
        return heatmaps._replace(matrices={"Input": input_matrix, **heatmaps.matrices})

    def create_report(self, result: NetworkResult, request: ReportRequest) -> ReportContent:
        communities = result.communities["community"]
        heatmaps = self.create_heatmaps(result, None, request.replacement_inputs)
        subject = "The network before and after denoising" if len(heatmaps.matrices) > 1 else "The denoised network"
        caption = (
            f"{subject}, as the adjacency matrix of all {len(communities):,} nodes. Darker is a higher weight, and "
            "each outline is a community."
        )
        return ReportContent(
            title="Communities of a network",
            introduction=_INTRODUCTION,
            summary={
                "Results": _describe_results(result),
                "Method": _describe_method(result),
                "View selection": join_sentences(*result.format_view_selection_lines()),
                "Prior links": join_sentences(*format_link_weight_lines([result.run["parameters"]["link_trust"]])),
            },
            file_descriptions=_FILE_DESCRIPTIONS,
            glossary=_GLOSSARY,
            key_metrics=community_report.format_key_metrics(communities, "Nodes", len(result.network)),
            warning=heatmaps.warning,
            listings=[_create_listing(result)],
            sections=[community_report.render_overview(heatmaps, caption, communities), _render_view_table(result)],
        )


VIEWS = NetworkResultViews()
