"""How `plot` and `report` draw the result of `compare --compartments`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from hiclear.analyses.compare.change_classes import CONDITIONS
from hiclear.analyses.compare.change_styles import GLOBAL_DEFINITION
from hiclear.analyses.compare.compartments.result import COMPARTMENT_CHANGE_COLOURS, CompartmentChanges
from hiclear.analyses.compartments.views import BROWSER_CAPTION, INTRODUCTION, convert_colors, trim_window
from hiclear.viz.labels import format_rounded_length
from hiclear.viz.page import browser_reading, sentences
from hiclear.viz.page.browser import Browser, HeatmapLayer, SignalTrack
from hiclear.viz.page.content import ReportContent
from hiclear.viz.page.listings import BrowserMarks, Column, Listing, merge_adjacent_bins
from hiclear.viz.scales import RATIO_COLORMAP
from hiclear.viz.style import BLUE, RED
from hiclear.viz.tracks import create_category_track, create_signal_track
from hiclear.viz.views import MapViews, Overlay, ReportRequest
from hiclear.viz.windows import Window, get_analyzed_windows, get_intervals, get_lengths

_CHANGE_COLORS = convert_colors(COMPARTMENT_CHANGE_COLOURS)
_FILE_DESCRIPTIONS = {
    "compartment_changes.tsv": "Every bin, with both scores, a q-value and the class of change.",
    "compartment_changes.bed": "Only the segments that changed, coloured for IGV.",
    "score_difference.bedgraph": "The score in b minus that in a, along the genome.",
}
_GLOSSARY = {
    "Contact map": sentences.CONTACT_MAP_DEFINITION,
    "Score": "Positive in A and negative in B, on one scale for both conditions.",
    "A to B, B to A": "The bin switched its compartment.",
    "Towards A, towards B": "Its score shifted, but it did not clearly switch.",
    "Global": GLOBAL_DEFINITION,
    "Undetermined": sentences.UNDETERMINED_DEFINITION,
    "q-value": sentences.Q_VALUE_DEFINITION,
}


def _describe_changes(result: CompartmentChanges) -> str:
    changed = result.changed
    global_sentence = ""
    scope = ""
    if global_count := result.run["changes"].get("global"):
        percentage = sentences.format_percentage(global_count, len(result.bins))
        global_sentence = f"{percentage} of the bins changed as the whole genome did. "
        scope = " beyond that"
    if changed.empty:
        return f"{global_sentence}No bin changed significantly{scope}."
    lengths_bp = get_lengths(changed).groupby(changed["change"]).sum()
    details = ", ".join(f"{format_rounded_length(length_bp)} {change}" for change, length_bp in lengths_bp.items())
    return (
        f"{global_sentence}{sentences.format_percentage(len(changed), len(result.bins))} of the bins changed{scope}: "
        f"{details}. "
        f"The false discovery rate is {result.run['parameters']['fdr']:.0%}."
    )


def _create_summary(result: CompartmentChanges) -> dict[str, str]:
    inputs = result.run["inputs"]
    masked_bp = sentences.count_unlisted_bp(result, result.bins)
    return {
        "Genome-wide change": sentences.join_sentences(*result.describe_global_effects()),
        "Conditions": sentences.describe_conditions(inputs),
        "Results": _describe_changes(result),
        "Coverage": sentences.describe_comparison_coverage(result.run["changes"], "bin", "bins"),
        "Replicates": sentences.join_sentences(*result.describe_replicates()),
        "Analysed regions": sentences.describe_analyzed_regions(result),
        "Excluded regions": sentences.describe_excluded_regions(result, masked_bp),
    }


def _create_listing(result: CompartmentChanges) -> Listing:
    segments = merge_adjacent_bins(result.changed, "change", {"score_a": "mean", "score_b": "mean", "q_value": "min"})
    columns = [
        Column("Change", "group", segments["change"]),
        Column("Length", "length", segments["length"]),
        Column("q-value", "probability", segments["q_value"], "the lowest of its bins; smaller is more significant"),
        Column("Score in a", "number", segments["score_a"], "the mean of its bins, positive in A"),
        Column("Score in b", "number", segments["score_b"]),
    ]
    marks = BrowserMarks("bar", segments, 1.0, segments["change"], _CHANGE_COLORS)
    return Listing("Changes", columns, sort_by="q-value", descending=False, marks=marks)


class CompartmentChangeViews(MapViews[CompartmentChanges]):
    map_roles: ClassVar[Mapping[str, str]] = {condition: condition for condition in CONDITIONS}
    default_square = True
    default_observed_expected = True

    def create_overlay(
        self, result: CompartmentChanges, window: Window, label_prefix: str, map_labels: Sequence[str]
    ) -> Overlay:
        bins = window.select_rows(result.bins)
        intervals = get_intervals(bins)
        scores = bins[["score_a", "score_b"]].to_numpy()
        tracks = [
            create_signal_track(f"{label_prefix}A/B score in {label}", intervals, values, RED, BLUE, axis_values=scores)
            for label, values in zip(map_labels, scores.T, strict=True)
        ]
        changed = window.select_rows(result.changed)
        change_classes = changed["change"].to_numpy()
        tracks.append(create_category_track("Changes", get_intervals(changed), change_classes, _CHANGE_COLORS))
        return Overlay(tracks)

    def find_default_window(self, result: CompartmentChanges, windows: Mapping[str, Window]) -> Window | None:
        """Return the labelled part of the chromosome with the most changed bins, or among ties the longest."""
        if not windows:
            return None
        change_counts = result.changed["chrom"].value_counts()
        best_window = max(windows.values(), key=lambda window: (change_counts.get(window.chrom, 0), window.length))
        return trim_window(best_window, result.bins)

    def create_report(self, result: CompartmentChanges, request: ReportRequest) -> ReportContent:
        content = ReportContent(
            title="Changes of compartment",
            introduction=f"{INTRODUCTION} This page shows where it differs between two conditions, from a to b.",
            summary=_create_summary(result),
            file_descriptions=_FILE_DESCRIPTIONS,
            glossary=_GLOSSARY,
        )
        if not get_analyzed_windows(result):
            return content

        maps = browser_reading.read_whole_chromosome_ratios(result, request, len(self.map_roles))
        tracks = [
            SignalTrack(
                f"Score in {condition}", result.bins[["chrom", "start", "end", f"score_{condition}"]], RED, BLUE
            )
            for condition in CONDITIONS
        ]
        browser = Browser(
            chromosomes=maps.chromosomes,
            initial_chrom=maps.initial_chrom,
            resolution_bp=result.run["parameters"]["resolution"],
            layers=[HeatmapLayer(f"Observed / expected in {condition}", RATIO_COLORMAP) for condition in CONDITIONS],
            tracks=tracks,
            height_to_width=0.2,
            caption=BROWSER_CAPTION,
            plot_command=request.plot_command,
        )
        return replace(content, warning=maps.warning, browser=browser, listings=[_create_listing(result)])


VIEWS = CompartmentChangeViews()
