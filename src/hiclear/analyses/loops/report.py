"""The report of `loops`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hiclear.analyses.loops.geometry import LoopGeometry
from hiclear.analyses.loops.result import NO_DOMAIN, LoopResult
from hiclear.core.band import Band
from hiclear.core.formatting import format_count
from hiclear.core.lengths import format_length
from hiclear.io.maps.bands import BandShape
from hiclear.model import pileups
from hiclear.viz.labels import format_rounded_length
from hiclear.viz.map_transforms import balance_band, fit_band
from hiclear.viz.page import browser_reading, html, sentences
from hiclear.viz.page.browser import Browser, HeatmapLayer, JsonObject
from hiclear.viz.page.content import ReportContent
from hiclear.viz.page.listings import BrowserMarks, Column, Listing
from hiclear.viz.pileups import LOOP_FLANK_BINS, draw_loop_pileups
from hiclear.viz.scales import CONTACT_COLORMAP, ColorOptions, ColorScale, create_contact_scale
from hiclear.viz.style import BRIGHT_BLUE, get_root_figure
from hiclear.viz.summaries import draw_size_histogram
from hiclear.viz.views import ReportRequest
from hiclear.viz.windows import Window, get_analyzed_windows, get_lengths

_INTRODUCTION = (
    "A chromatin loop joins two loci, its anchors, which then have more contacts with each other than their neighbours "
    "do. In a Hi-C map it is a spot, often at the corner of a domain."
)
_BROWSER_CAPTION = (
    "Darker means more contacts, on a log scale; grey is masked. Each circle is a loop, and bolder circles have a "
    "higher enrichment."
)
_FILE_DESCRIPTIONS = {
    "loops.tsv": "Each loop, with its enrichment and q-value. An anchor's position is the midpoint of its interval.",
    "loops.bedpe": "The same loops, for Juicebox, cooltools and bedtools.",
}
_GLOSSARY = {
    "Contact map": sentences.CONTACT_MAP_DEFINITION,
    "Balanced contacts": "Counts corrected for the coverage bias of each bin.",
    "Enrichment": "The contacts in a loop's spot, over those expected from the square around it.",
    "Odds ratio": "The same, over those expected from its row and column. It is 1 at a domain's corner with no loop.",
    "q-value": sentences.Q_VALUE_DEFINITION,
    "Estimated sensitivity": "The fraction of the map's loops that were called, according to the fitted model.",
}
_SETTING_DESCRIPTIONS = {
    "loop_list": ("Listed loops", "The loops that were measured instead of being called."),
    "calls": ("Domain calls", "The domains whose boundaries were compared with the anchors."),
    "link_odds_ratio": ("Weight of the links", "The factor by which a link raises the prior odds of a loop."),
    "loops_by_resolution": ("Loops by resolution", "The number of loops in a sample of the map."),
}


def get_loop_spans(result: LoopResult) -> pd.DataFrame:
    """Return the loops with `start` and `end`, which are the centres of their anchors."""
    loops = result.loops
    return loops.assign(start=(loops["start1"] + loops["end1"]) // 2, end=(loops["start2"] + loops["end2"]) // 2)


def _create_layers(bands: Sequence[Band]) -> list[tuple[Band, ColorScale]]:
    (band,) = bands
    balanced = balance_band(band, fit_band(band).bias)
    return [(balanced, create_contact_scale(balanced.values))]


class _MapReader:
    """Reads each chromosome for the browser, and accumulates the pileup of its loops in the same pass."""

    def __init__(self, result: LoopResult) -> None:
        parameters = result.run["parameters"]
        geometry = LoopGeometry(parameters["resolution"], parameters["reach"])
        self._spans = get_loop_spans(result)
        self._zoom_shapes = browser_reading.choose_zoom_shapes(result, parameters["reach"], layer_count=1)
        self._pileup_shape = BandShape(geometry.resolution_bp, geometry.max_distance_bins + 2 * LOOP_FLANK_BINS)
        self.pileup_sums = np.zeros((2, 2 * LOOP_FLANK_BINS + 1, 2 * LOOP_FLANK_BINS + 1))

    def read_zoom_levels(self, samples: browser_reading.SampleMaps, window: Window) -> list[JsonObject]:
        bands = browser_reading.read_sample_bands(samples, window, [*self._zoom_shapes, self._pileup_shape])
        if bands:
            anchors_bp = window.select_intervals(self._spans)
            self.pileup_sums += pileups.pile_up_loops(fit_band(bands[-1][0]), anchors_bp, LOOP_FLANK_BINS)
        return browser_reading.encode_zoom_levels(self._zoom_shapes, bands, _create_layers)


def _create_summary(result: LoopResult) -> dict[str, str]:
    masked_bp = sum(record.get("masked_bp", 0) for record in result.run["chromosomes"].values())
    count_text = f"{format_count(len(result.loops), 'loop')}." if len(result.loops) else ""
    return {
        "Results": sentences.join_sentences(count_text, result.describe_loops(), result.describe_domains()),
        "Coverage": result.describe_coverage(),
        "Analysed regions": sentences.describe_analyzed_regions(result),
        "Excluded regions": sentences.describe_excluded_regions(result, masked_bp),
    }


def _create_listing(result: LoopResult) -> Listing:
    spans = get_loop_spans(result)
    columns = [
        Column("Length", "length", get_lengths(spans)),
        Column("Enrichment", "number", spans["enrichment"], "over the square around the loop"),
        Column("Odds ratio", "number", spans["odds_ratio"], "over its row and column"),
        Column("q-value", "probability", spans["q_value"], "smaller is more significant"),
    ]
    if result.run["inputs"]["calls"] is not None:
        closes_domain = pd.Series(np.where(spans["domain"] == NO_DOMAIN, "no", "yes"))
        columns.append(Column("Closes a domain", "text", closes_domain, "whether it joins a domain's two boundaries"))
    marks = BrowserMarks("circle", spans, spans["enrichment"].rank(pct=True), "Loop", {"Loop": BRIGHT_BLUE})
    return Listing("Loops", columns, sort_by="q-value", descending=False, marks=marks)


def _render_figures(result: LoopResult, pileup_sums: np.ndarray) -> str:
    figures = {}
    if pileup_sums.any():
        caption = "The pileup of the loops (aggregate peak analysis). The diagonal lies towards the lower left."
        pileup = {"": pileups.compute_enrichment(pileup_sums)}
        ax = draw_loop_pileups(pileup, result.run["parameters"]["resolution"], ColorOptions())
        figures[caption] = get_root_figure(ax)
    lengths_kb = get_lengths(get_loop_spans(result)).to_numpy() / 1e3
    if lengths_kb.any():
        groups = {"Loops": lengths_kb[lengths_kb > 0]}
        figures["The distances between the anchors."] = draw_size_histogram(
            groups, x_label="Length (kb)", y_label="Loops"
        )
    return html.render_figures(figures)


def _render_chromosome_table(result: LoopResult) -> str:
    loop_counts = result.loops["chrom"].value_counts()
    rows = [
        (
            window.chrom,
            format_rounded_length(window.length),
            f"{loop_counts.get(window.chrom, 0):,}",
            f"{result.run['chromosomes'][window.chrom]['contacts_per_bin']:,.0f}",
        )
        for window in browser_reading.list_browser_windows(result)
    ]
    coverage_heading = f"Contacts per {format_length(result.run['parameters']['resolution'])}"
    return html.render_table(["Chromosome", "Analysed", "Loops", coverage_heading], rows)


def create_report(result: LoopResult, request: ReportRequest) -> ReportContent:
    content = ReportContent(
        title="Chromatin loops",
        introduction=_INTRODUCTION,
        summary=_create_summary(result),
        file_descriptions=_FILE_DESCRIPTIONS,
        glossary=_GLOSSARY,
        setting_descriptions=_SETTING_DESCRIPTIONS,
    )
    if not get_analyzed_windows(result):
        return content

    parameters = result.run["parameters"]
    reader = _MapReader(result)
    maps = browser_reading.read_browser_maps(result, request, reader.read_zoom_levels, parameters["reach"])
    browser = Browser(
        chromosomes=maps.chromosomes,
        initial_chrom=maps.initial_chrom,
        resolution_bp=parameters["resolution"],
        layers=[HeatmapLayer("Balanced contacts", CONTACT_COLORMAP)],
        tracks=[],
        height_to_width=0.26,
        caption=_BROWSER_CAPTION,
        plot_command=request.plot_command,
    )
    lengths = get_lengths(get_loop_spans(result))
    sensitivity = result.run.get("completeness")
    key_metrics = {
        "Loops": f"{len(lengths):,}",
        "Median length": format_rounded_length(lengths.median()) if len(lengths) else "",
        "Resolution": format_length(parameters["resolution"]),
        "Estimated sensitivity": f"{sensitivity:.0%}" if sensitivity else "",
    }
    sections = [html.render_section("Chromosomes", _render_chromosome_table(result))]
    if len(lengths):
        sections.insert(0, html.render_section("Pileup and loop lengths", _render_figures(result, reader.pileup_sums)))
    return replace(
        content,
        key_metrics=key_metrics,
        warning=maps.warning,
        browser=browser,
        listings=[_create_listing(result)],
        sections=sections,
    )
