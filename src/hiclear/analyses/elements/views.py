"""How `plot` and `report` draw the result of `elements`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from hiclear.analyses.elements.result import ElementsResult, count_main_states
from hiclear.analyses.network.result import format_link_weight_lines
from hiclear.core.chromosomes import find_chromosome
from hiclear.core.errors import InputError
from hiclear.core.formatting import format_list
from hiclear.core.lengths import Region, format_length
from hiclear.graph.matrices import build_symmetric_matrix
from hiclear.io.annotations.intervals import NO_NAME
from hiclear.viz.labels import format_rounded_length
from hiclear.viz.network import NetworkHeatmaps
from hiclear.viz.page import communities as community_report
from hiclear.viz.page.content import ReportContent
from hiclear.viz.page.listings import Column, Listing
from hiclear.viz.page.sentences import describe_skipped_chromosomes, join_sentences
from hiclear.viz.views import CommunityViews, ReportRequest
from hiclear.viz.windows import get_lengths

_DEFAULT_ELEMENT_COUNT = 600  # in the heatmap; a whole chromosome's network would be one thin line

_INTRODUCTION = (
    "Enhancers and promoters (elements) that work together are in contact in the nucleus. hiclear builds their network "
    "from a Hi-C map, removes its noise, and finds the communities: groups that mostly contact each other."
)
_FILE_DESCRIPTIONS = {
    "communities.bed": "Each element's locus, community (-1 if it has none) and chromatin states.",
    "network.bedpe": "The pairs of elements in the denoised network, with their weights.",
    "boundaries.bed": "The loci where adjacent elements belong to different communities.",
}


def _select_elements(elements: pd.DataFrame, region: Region | None) -> tuple[str, pd.DataFrame]:
    """Return a chromosome and its elements in `region`, or its central elements if `region` has no range.

    The default chromosome is the first that has a community.
    """
    region = region or Region(elements["chrom"][(elements["community"] >= 0).argmax()])
    chrom = find_chromosome(region.chrom, elements["chrom"].unique().tolist(), source="the elements")
    elements = elements[elements["chrom"] == chrom]
    if region.end is None:
        first_index = max(0, len(elements) - _DEFAULT_ELEMENT_COUNT) // 2
        elements = elements[first_index : first_index + _DEFAULT_ELEMENT_COUNT]
    else:
        elements = elements[(elements["end"] > region.start) & (elements["start"] < region.end)]
    if len(elements) < 2:
        raise InputError(f"there are under two elements in {region}; choose a longer region")
    return chrom, elements


def _create_summary(result: ElementsResult, community_loci: pd.DataFrame) -> dict[str, str]:
    parameters = result.run["parameters"]
    records = {chrom: record for chrom, record in result.run["chromosomes"].items() if "skip" not in record}
    findings = community_report.describe_communities(result.communities["community"], "element")
    if len(community_loci):
        findings += f" The median community spans {format_rounded_length(np.median(get_lengths(community_loci)))}."
    resolutions = sorted({resolution for per_map in parameters["resolutions"] for resolution in per_map})
    method = (
        f"The contacts between elements up to {format_length(parameters['reach'])} apart were read in bins of "
        f"{', '.join(map(format_length, resolutions))}, then fused, denoised and partitioned, per chromosome."
    )
    region = parameters["region"]
    scope = f"Only the region {region}." if region else f"The elements on {format_list(records)}."
    return {
        "Results": findings,
        "Method": method,
        "Prior links": join_sentences(
            *format_link_weight_lines([record.get("link_trust") for record in records.values()])
        ),
        "Analysed regions": join_sentences(scope, describe_skipped_chromosomes(result)),
    }


def _format_states(states: pd.Series) -> str:
    return format_list(f"{count} {state}" for state, count in count_main_states(states).items())


def _format_caption(heatmaps: NetworkHeatmaps, element_count: int) -> str:
    shown_count = len(heatmaps.communities)
    subject = f"All {element_count:,} elements"
    if shown_count < element_count:
        subject = f"A part of the network: {shown_count:,} of its {element_count:,} elements"
    return (
        f"{subject}, at {heatmaps.locus}. Darker is a higher weight after denoising, and each outline is a community. "
        "The command hiclear plot draws any other part, with --region."
    )


class ElementsViews(CommunityViews[ElementsResult]):
    def create_heatmaps(
        self, result: ElementsResult, region: Region | None, replacement_inputs: Sequence[Any]
    ) -> NetworkHeatmaps:
        chrom, elements = _select_elements(result.communities, region)
        edges = result.network[result.network["chrom1"] == chrom]
        element_index = pd.MultiIndex.from_frame(elements[["start", "end"]])
        first_nodes = element_index.get_indexer(pd.MultiIndex.from_frame(edges[["start1", "end1"]]))
        second_nodes = element_index.get_indexer(pd.MultiIndex.from_frame(edges[["start2", "end2"]]))
        matrix = build_symmetric_matrix(len(elements), first_nodes, second_nodes, edges["weight"].to_numpy())
        locus = f"{chrom}:{elements['start'].min():,}-{elements['end'].max():,}"
        return NetworkHeatmaps({f"Denoised, {locus}": matrix}, elements["community"].to_numpy(), "Elements", locus)

    def create_report(self, result: ElementsResult, request: ReportRequest) -> ReportContent:
        communities = result.communities["community"]
        assigned_elements = result.communities[communities >= 0]
        community_loci = assigned_elements.groupby("community").agg({"chrom": "first", "start": "min", "end": "max"})
        span_description = "from its first element to its last; others may lie in between"
        columns = [
            *community_report.create_size_columns(communities, "Elements"),
            Column("Chromosome", "text", community_loci["chrom"]),
            Column("Start", "count", community_loci["start"]),
            Column("End", "count", community_loci["end"]),
            Column("Span", "length", get_lengths(community_loci), span_description),
        ]
        if set(result.run.get("elements_by_state", ())) - {NO_NAME}:
            states = assigned_elements.groupby("community")["state"].agg(_format_states)
            columns.append(Column("States", "text", states, "the elements, counted by their longest state"))
        heatmaps = self.create_heatmaps(result, None, ())
        caption = _format_caption(heatmaps, len(communities))
        return ReportContent(
            title="Communities of enhancers and promoters",
            introduction=_INTRODUCTION,
            summary=_create_summary(result, community_loci),
            file_descriptions=_FILE_DESCRIPTIONS,
            glossary=community_report.COMMUNITY_GLOSSARY,
            key_metrics=community_report.format_key_metrics(communities, "Elements", len(result.network)),
            listings=[Listing("Communities", columns, sort_by="Elements")],
            sections=[community_report.render_overview(heatmaps, caption, communities)],
        )


VIEWS = ElementsViews()
