"""How `plot` and `report` draw the result of `compartments`, and the parts that `compare --compartments` shares."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.colors import to_hex

from hiclear.analyses.compartments.result import HIGH_CONFIDENCE, LABEL_COLOURS, UNPHASED_FILE, CompartmentResult
from hiclear.core.formatting import format_list
from hiclear.core.lengths import format_length
from hiclear.viz.labels import format_rounded_length
from hiclear.viz.page import browser_reading, html, sentences
from hiclear.viz.page.browser import Browser, HeatmapLayer, SignalTrack
from hiclear.viz.page.content import ReportContent
from hiclear.viz.page.listings import BrowserMarks, Column, Listing, merge_adjacent_bins
from hiclear.viz.pileups import draw_saddle
from hiclear.viz.scales import RATIO_COLORMAP
from hiclear.viz.style import BLUE, RED, get_root_figure
from hiclear.viz.tracks import create_category_track, create_signal_track
from hiclear.viz.views import MapViews, Overlay, ReportRequest
from hiclear.viz.windows import Window, get_analyzed_windows, get_intervals, get_lengths

INTRODUCTION = (
    "Active regions of the genome (compartment A) preferentially contact each other at any distance, and so do "
    "inactive regions (compartment B). hiclear calls that pattern in a Hi-C map."
)
BROWSER_CAPTION = (
    "Red means more contacts than expected at that distance, blue fewer, and grey is masked. Two regions of the same "
    "compartment meet in red, which makes the checkerboard pattern."
)
_FILE_DESCRIPTIONS = {
    "compartments.tsv": "Each bin's label, score and confidence.",
    "compartments.bed": "The segments of each compartment, coloured for IGV.",
    "score.bedgraph": "The score along the genome, positive in A.",
    "score.bw": "The same track as bigWig, for HiGlass.",
    UNPHASED_FILE: "The score of the chromosomes that were skipped with a pattern. Its sign is arbitrary.",
    "saddle.tsv": "The values of the saddle plot on this page.",
    "boundary_switches.tsv": "Which domain boundaries are also switches between A and B.",
}
_GLOSSARY = {
    "Contact map": sentences.CONTACT_MAP_DEFINITION,
    "Score": "Positive in A and negative in B, on one scale for all chromosomes.",
    "A1, A2, B1 and so on": "Sub-compartments, numbered from the most active.",
    "Confidence": "The probability that the label A or B is correct, from 0.5 to 1.",
    "Strength": "Contacts within A and within B over those between the two. 1 means that there are no compartments.",
}


def convert_colors(colors: Mapping[str, tuple[int, int, int]]) -> dict[str, str]:
    """Convert the RGB `colors` of a BED file to hexadecimal."""
    return {label: to_hex(np.array(rgb) / 255) for label, rgb in colors.items()}


def trim_window(window: Window, bins: pd.DataFrame) -> Window:
    """Return the part of `window` from the first to the last of its `bins`, or all of it if it has none."""
    bins = window.select_rows(bins)
    return Window(window.chrom, int(bins["start"].min()), int(bins["end"].max())) if len(bins) else window


_LABEL_COLORS = convert_colors(LABEL_COLOURS)


def _format_a_fraction(bins: pd.DataFrame) -> str:
    return f"{(bins['score'] > 0).mean():.0%}"


def _format_confident_fraction(bins: pd.DataFrame) -> str:
    return f"{(bins['confidence'] >= HIGH_CONFIDENCE).mean():.0%}"


def _describe_compartments(result: CompartmentResult) -> str:
    text = f"{_format_a_fraction(result.bins)} of the labelled genome is in A, and the rest in B."
    if subcompartments := sorted(label for label in set(result.bins["label"]) if len(label) > 1):
        text += f" They divide into {len(subcompartments)} sub-compartments: {', '.join(subcompartments)}."
    if result.strength is not None:
        text += f" Contacts within a compartment are {result.strength:.1f} times as frequent as those between the two."
    if result.switches is not None:
        text += f" {result.switches['switch'].sum():,} of the domain boundaries are also switches between A and B."
    return text


def _describe_confidence(bins: pd.DataFrame) -> str:
    return (
        f"{_format_confident_fraction(bins)} of the labels have a confidence of at least {HIGH_CONFIDENCE:.0%}. "
        "The other bins "
        "are intermediate between A and B, or have low coverage."
    )


def _describe_phasing(result: CompartmentResult) -> str:
    if not result.run["inputs"]["phase"]:
        return "The sign was inferred from the map alone. A track of GC content or genes (--phase) would check it."
    text = f"A is the compartment in which {result.run.get('phase_track') or 'the --phase track'} is higher."
    records = result.run["chromosomes"]
    if unphased_chroms := [chrom for chrom, record in records.items() if record.get("sign", "track") != "track"]:
        text += f" It gave no sign for {format_list(unphased_chroms)}, where the sign was inferred from the map."
    return text


def _create_listing(bins: pd.DataFrame) -> Listing:
    segments = merge_adjacent_bins(bins, "label", {"score": "mean", "confidence": "mean"})
    columns = [
        Column("Label", "group", segments["label"]),
        Column("Length", "length", segments["length"]),
        Column("Score", "number", segments["score"], "the mean of its bins, positive in A"),
        Column("Confidence", "number", segments["confidence"], "the probability that A or B is correct"),
    ]
    marks = BrowserMarks("bar", segments, 1.0, segments["label"], _LABEL_COLORS)
    return Listing("Compartments", columns, sort_by="Length", marks=marks)


def _render_saddle(saddle: np.ndarray) -> str:
    if not np.isfinite(saddle).any():
        return ""
    caption = (
        "The saddle plot: contacts between bins, ranked from the strongest B to the strongest A. Red corners along "
        "the diagonal mean that each compartment preferentially contacts itself."
    )
    return html.render_figures({caption: get_root_figure(draw_saddle(saddle))})


def _render_chromosome_table(result: CompartmentResult) -> str:
    rows = []
    for window in browser_reading.list_browser_windows(result):
        bins = window.select_rows(result.bins)
        strength = result.run["chromosomes"][window.chrom].get("strength")
        row = (
            window.chrom,
            format_rounded_length(window.length),
            "none" if strength is None else f"{strength:.2f}",
            _format_a_fraction(bins),
            _format_confident_fraction(bins),
            sentences.format_percentage(window.length - get_lengths(bins).sum(), window.length),
        )
        rows.append(row)
    return html.render_table(["Chromosome", "Analysed", "Strength", "In A", "Confident labels", "Masked"], rows)


class CompartmentViews(MapViews[CompartmentResult]):
    default_square = True
    default_observed_expected = True

    def create_overlay(
        self, result: CompartmentResult, window: Window, label_prefix: str, map_labels: Sequence[str]
    ) -> Overlay:
        bins = window.select_rows(result.bins)
        intervals = get_intervals(bins)
        tracks = [create_signal_track(f"{label_prefix}A/B score", intervals, bins["score"].to_numpy(float), RED, BLUE)]
        if (bins["label"].str.len() > 1).any():
            tracks.append(create_category_track("Subtype", intervals, bins["label"].to_numpy(), _LABEL_COLORS))
        return Overlay(tracks)

    def find_default_window(self, result: CompartmentResult, windows: Mapping[str, Window]) -> Window | None:
        """Return the labelled part of the longest chromosome."""
        if not windows:
            return None
        return trim_window(max(windows.values(), key=lambda window: window.length), result.bins)

    def create_report(self, result: CompartmentResult, request: ReportRequest) -> ReportContent:
        bins = result.bins
        scope_summary = {
            "Analysed regions": sentences.describe_analyzed_regions(result),
            "Excluded regions": sentences.describe_excluded_regions(result, sentences.count_unlisted_bp(result, bins)),
        }
        content = ReportContent(
            title="A and B compartments",
            introduction=INTRODUCTION,
            summary=scope_summary,
            file_descriptions=_FILE_DESCRIPTIONS,
            glossary=_GLOSSARY,
        )
        analyzed_count = len(get_analyzed_windows(result))
        if not analyzed_count:
            return content

        resolution_bp = result.run["parameters"]["resolution"]
        maps = browser_reading.read_whole_chromosome_ratios(result, request, len(self.map_roles))
        browser = Browser(
            chromosomes=maps.chromosomes,
            initial_chrom=maps.initial_chrom,
            resolution_bp=resolution_bp,
            layers=[HeatmapLayer("Observed / expected", RATIO_COLORMAP)],
            tracks=[SignalTrack("Score, positive in A", bins[["chrom", "start", "end", "score"]], RED, BLUE)],
            height_to_width=0.4,
            caption=BROWSER_CAPTION,
            plot_command=request.plot_command,
        )
        findings = {
            "Results": _describe_compartments(result),
            "Confidence": _describe_confidence(bins),
            "Phasing": _describe_phasing(result),
        }
        key_metrics = {
            "Strength": "" if result.strength is None else f"{result.strength:.2f}",
            "In A": _format_a_fraction(bins),
            "Chromosomes": f"{analyzed_count:,} of {len(result.run['chromosomes']):,}",
            "Resolution": format_length(resolution_bp),
        }
        return replace(
            content,
            summary=findings | scope_summary,
            key_metrics=key_metrics,
            warning=maps.warning,
            browser=browser,
            listings=[_create_listing(bins)],
            sections=[
                html.render_section("Saddle plot", _render_saddle(result.saddle)),
                html.render_section("Chromosomes", _render_chromosome_table(result)),
            ],
        )


VIEWS = CompartmentViews()
