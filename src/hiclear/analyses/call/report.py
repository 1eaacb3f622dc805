"""The report of `call`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from hiclear.analyses.call.result import CallResult
from hiclear.core.band import Band
from hiclear.core.formatting import format_count
from hiclear.core.intervals import complement_intervals, mark_covered_bins
from hiclear.core.lengths import format_length
from hiclear.io.maps.bands import BandShape
from hiclear.model import pileups
from hiclear.viz.labels import format_rounded_length
from hiclear.viz.map_transforms import balance_band, fit_band
from hiclear.viz.page import browser_reading, html, sentences
from hiclear.viz.page.browser import Browser, HeatmapLayer, JsonObject, SignalTrack
from hiclear.viz.page.content import ReportContent
from hiclear.viz.page.listings import BrowserMarks, Column, Listing
from hiclear.viz.pileups import draw_site_pileups, get_default_flank_bins
from hiclear.viz.scales import CONTACT_COLORMAP, ColorOptions, ColorScale, create_contact_scale
from hiclear.viz.style import BLACK, BLUE, BRIGHT_BLUE, PALE_BLUE, RED, get_root_figure
from hiclear.viz.summaries import draw_size_histogram
from hiclear.viz.views import ReportRequest
from hiclear.viz.windows import Window, get_analyzed_windows, get_lengths

_INTRODUCTION = (
    "Chromosomes fold into domains (TADs): regions with more contacts inside than with their neighbours. hiclear calls "
    "them, and the boundaries between them, in a Hi-C map."
)
_BROWSER_CAPTION = (
    "Darker means more contacts, on a log scale; grey is masked. A domain appears as a dark triangle. Taller, thicker "
    "marks are stronger boundaries, and bolder outlines are domains with higher scores."
)
_FILE_DESCRIPTIONS = {
    "boundaries.bed": "Each boundary, with its strength and q-value. The boundary is the midpoint of the interval.",
    "boundary_features.tsv": "Each boundary, with the overlapping or nearest features of --annotate.",
    "domains.bed": "Each domain, with its nesting level and its parent.",
    "domains.bedpe": "The same domains as squares, for Juicebox.",
    "gaps.bed": "The regions outside all domains, and whether they were masked.",
    "breaks.bed": "The breakpoints of likely rearrangements.",
    "strength.bedgraph": "Boundary strength along the genome, for IGV or the UCSC browser.",
    "strength.bw": "The same track as bigWig, for HiGlass.",
    "insulation.bedgraph": "The insulation score, which has minima at boundaries.",
}
_GLOSSARY = {
    "Contact map": sentences.CONTACT_MAP_DEFINITION,
    "Balanced contacts": "Counts corrected for the coverage bias of each bin.",
    "Boundary": "A locus that fewer contacts cross than expected from those in its two flanks.",
    "Strength": "How sharply the contacts change at a locus. It peaks at boundaries, and is negative inside domains.",
    "Domain": "A region between two boundaries with more contacts inside than with its surroundings.",
    "Level": "Domains are nested. Level 0 is outermost, level 1 lies inside that, and so on.",
    "q-value": sentences.Q_VALUE_DEFINITION,
}
_SENSITIVITY_DEFINITION = "The estimated fraction of the boundaries of a very high-coverage map that were called."


def select_masked_gaps(result: CallResult) -> pd.DataFrame:
    """Return the masked regions of the chromosomes that were analysed."""
    gaps = result.gaps
    return gaps[(gaps["reason"] == "masked") & gaps["chrom"].isin(list(get_analyzed_windows(result)))]


def _create_layers(bands: Sequence[Band], masked_intervals: np.ndarray) -> list[tuple[Band, ColorScale]]:
    """Balance the map. A bin that the call masked entirely is grey even if it has reads, as a blacklisted one does."""
    (band,) = bands
    analyzed_intervals = complement_intervals(masked_intervals, band.bin_edges[0], band.bin_edges[-1])
    balanced = balance_band(band, fit_band(band).bias * mark_covered_bins(band.bin_edges, analyzed_intervals))
    return [(balanced, create_contact_scale(balanced.values))]


class _MapReader:
    """Reads each chromosome for the browser, and accumulates the pileup of its boundaries in the same pass."""

    def __init__(self, result: CallResult, max_distance_bp: int) -> None:
        self._boundaries = result.boundaries
        self._masked_gaps = select_masked_gaps(result)
        self._zoom_shapes = browser_reading.choose_zoom_shapes(result, max_distance_bp, layer_count=1)
        pileup_resolution_bp = result.run["parameters"]["solver_resolution"]
        self._flank_bins = get_default_flank_bins(pileup_resolution_bp)
        self._pileup_shape = BandShape(pileup_resolution_bp, 2 * self._flank_bins)
        self.flank_bp = self._flank_bins * pileup_resolution_bp
        self.pileup_sums = np.zeros((2, 2 * self._flank_bins, 2 * self._flank_bins))
        self.boundary_count = 0

    def read_zoom_levels(self, samples: browser_reading.SampleMaps, window: Window) -> list[JsonObject]:
        bands = browser_reading.read_sample_bands(samples, window, [*self._zoom_shapes, self._pileup_shape])
        if bands:
            positions_bp = window.select_intervals(self._boundaries).mean(axis=1)
            self.pileup_sums += pileups.pile_up_sites(fit_band(bands[-1][0]), positions_bp, self._flank_bins)
            self.boundary_count += len(positions_bp)
        create_layers = partial(_create_layers, masked_intervals=window.select_intervals(self._masked_gaps))
        return browser_reading.encode_zoom_levels(self._zoom_shapes, bands, create_layers)


def _sum_masked_bp(result: CallResult) -> pd.Series:
    """Return the masked length of each analysed chromosome that has masked bins."""
    masked_gaps = select_masked_gaps(result)
    return get_lengths(masked_gaps).groupby(masked_gaps["chrom"]).sum()


def _get_contacts_per_bin(result: CallResult) -> dict[str, float]:
    return {chrom: result.run["chromosomes"][chrom]["contacts_per_bin"] for chrom in get_analyzed_windows(result)}


def _describe_calls(result: CallResult) -> str:
    if result.boundaries.empty:
        if result.run.get("completeness", 0) >= 0.5:
            return "No boundary is significant. Coverage is sufficient for typical domains, so this map has none."
        return "No boundary is significant. Coverage is too low to rule out weak domains."
    domains = result.domains
    boundary_count_text = format_count(len(result.boundaries), "boundary", "boundaries")
    text = f"{boundary_count_text} and {format_count(len(domains), 'domain')}."
    if len(domains):
        lengths = get_lengths(domains)
        nested_count = int((domains["level"] > 0).sum())
        covered = sentences.format_percentage(lengths[domains["level"] == 0].sum(), sentences.count_analyzed_bp(result))
        text += f" The median domain length is {format_rounded_length(lengths.median())}"
        text += f", and {format_count(nested_count, 'domain is', 'domains are')} nested." if nested_count else "."
        text += f" Domains cover {covered} of the analysed length."
    return f"{text} The false discovery rate of the boundaries is at most about {result.run['parameters']['fdr']:.0%}."


def _describe_coverage(result: CallResult) -> str:
    if result.run.get("completeness") is not None:
        return result.verdict_on_depth()
    median_contacts = np.median(list(_get_contacts_per_bin(result).values()))
    return (
        f"The map has about {median_contacts:,.0f} contacts per "
        f"{format_length(result.run['parameters']['solver_resolution'])} bin, and domains need a few hundred. This "
        "result has no estimate of its sensitivity, since an earlier version of hiclear wrote it."
    )


def _describe_rearrangements(result: CallResult) -> str:
    if result.breaks.empty:
        return ""
    loci_text = format_count(len(result.breaks), "locus", "loci")
    return f"At {loci_text} the map suggests a rearrangement or a misassembly, not a boundary; see the table below."


def _create_summary(result: CallResult) -> dict[str, str]:
    has_calls = bool(get_analyzed_windows(result))
    return {
        "Results": _describe_calls(result) if has_calls else "",
        "Coverage": _describe_coverage(result) if has_calls else "",
        "Analysed regions": sentences.describe_analyzed_regions(result),
        "Excluded regions": sentences.describe_excluded_regions(result, int(_sum_masked_bp(result).sum())),
        "Rearrangements": _describe_rearrangements(result),
    }


def _create_listings(result: CallResult) -> list[Listing]:
    boundaries = result.boundaries
    boundary_weights = boundaries["strength"] / boundaries["strength"].quantile(0.98)
    boundary_listing = Listing(
        "Boundaries",
        [
            Column("Strength", "number", boundaries["strength"], "how sharply the contacts change there"),
            Column("q-value", "probability", boundaries["q_value"], "smaller is more significant"),
        ],
        sort_by="Strength",
        marks=BrowserMarks("marker", boundaries, boundary_weights, "Boundary", {"Boundary": BLACK}),
    )
    domains = result.domains
    domain_groups = pd.Series(np.where(domains["level"] > 0, "Nested domain", "Domain"))
    domain_colors = {"Domain": BLACK, "Nested domain": BRIGHT_BLUE}
    domain_listing = Listing(
        "Domains",
        [
            Column("Length", "length", get_lengths(domains)),
            Column("Level", "count", domains["level"], "how many domains contain it"),
            Column("Score", "count", domains["score"], "higher is clearer, up to 1,000"),
        ],
        sort_by="Score",
        marks=BrowserMarks("outline", domains, domains["score"].rank(pct=True), domain_groups, domain_colors),
    )
    breakpoint_listing = Listing(
        "Rearrangements",
        [Column("Type", "text", result.breaks["name"], "what the pattern of contacts resembles")],
        sort_by="Locus",
        descending=False,
        marks=BrowserMarks("marker", result.breaks, 1.0, "Rearrangement", {"Rearrangement": RED}),
    )
    return [boundary_listing, domain_listing, breakpoint_listing]


def _render_figures(result: CallResult, reader: _MapReader) -> str:
    figures = {}
    if reader.boundary_count:
        caption = (
            f"The pileup of {format_count(reader.boundary_count, 'boundary', 'boundaries')}. Blue corners mean that "
            "fewer contacts cross a boundary than expected at their distance."
        )
        ax = draw_site_pileups(
            {"": pileups.compute_enrichment(reader.pileup_sums)}, reader.flank_bp, "boundary", ColorOptions()
        )
        figures[caption] = get_root_figure(ax)
    if len(result.domains):
        lengths_kb = get_lengths(result.domains) / 1e3
        is_nested = result.domains["level"] > 0
        caption = f"The lengths of {(~is_nested).sum():,} outermost and {is_nested.sum():,} nested domains."
        groups = {"Outermost": lengths_kb[~is_nested], "Nested": lengths_kb[is_nested]}
        figures[caption] = draw_size_histogram(groups, x_label="Length (kb)", y_label="Domains")
    return html.render_figures(figures)


def _render_chromosome_table(result: CallResult) -> str:
    boundary_counts = result.boundaries["chrom"].value_counts()
    domain_counts = result.domains["chrom"].value_counts()
    masked_bp = _sum_masked_bp(result)
    contacts_per_bin = _get_contacts_per_bin(result)
    rows = [
        (
            window.chrom,
            format_rounded_length(window.length),
            f"{boundary_counts.get(window.chrom, 0):,}",
            f"{domain_counts.get(window.chrom, 0):,}",
            sentences.format_percentage(masked_bp.get(window.chrom, 0), window.length),
            f"{contacts_per_bin[window.chrom]:,.0f}",
        )
        for window in browser_reading.list_browser_windows(result)
    ]
    coverage_heading = f"Contacts per {format_length(result.run['parameters']['solver_resolution'])}"
    return html.render_table(["Chromosome", "Analysed", "Boundaries", "Domains", "Masked", coverage_heading], rows)


def create_report(result: CallResult, request: ReportRequest) -> ReportContent:
    content = ReportContent(
        title="Domains and boundaries",
        introduction=_INTRODUCTION,
        summary=_create_summary(result),
        file_descriptions=_FILE_DESCRIPTIONS,
        glossary=_GLOSSARY,
    )
    if not get_analyzed_windows(result):
        return content

    parameters = result.run["parameters"]
    domain_lengths = get_lengths(result.domains)
    max_distance_bp = max(parameters["reach"], int(1.05 * domain_lengths.to_numpy().max(initial=0)))
    reader = _MapReader(result, max_distance_bp)
    maps = browser_reading.read_browser_maps(result, request, reader.read_zoom_levels, max_distance_bp)
    browser = Browser(
        chromosomes=maps.chromosomes,
        initial_chrom=maps.initial_chrom,
        resolution_bp=parameters["resolution"],
        layers=[HeatmapLayer("Balanced contacts", CONTACT_COLORMAP)],
        tracks=[SignalTrack("Boundary strength", result.strength, BLUE, PALE_BLUE)],
        height_to_width=0.26,
        caption=_BROWSER_CAPTION,
        plot_command=request.plot_command,
    )
    key_metrics = {
        "Boundaries": f"{len(result.boundaries):,}",
        "Domains": f"{len(domain_lengths):,}",
        "Median domain": format_rounded_length(domain_lengths.median()) if len(domain_lengths) else "",
        "Resolution": format_length(parameters["resolution"]),
    }
    glossary = dict(_GLOSSARY)
    if (sensitivity := result.run.get("completeness")) is not None:
        key_metrics["Estimated sensitivity"] = f"{sensitivity:.0%}"
        glossary["Estimated sensitivity"] = _SENSITIVITY_DEFINITION
    return replace(
        content,
        glossary=glossary,
        key_metrics=key_metrics,
        warning=maps.warning,
        browser=browser,
        listings=_create_listings(result),
        sections=[
            html.render_section("Boundary pileup and domain lengths", _render_figures(result, reader)),
            html.render_section("Chromosomes", _render_chromosome_table(result)),
        ],
    )
