"""The report of `compare`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hiclear.analyses.compare.change_classes import CONDITIONS
from hiclear.analyses.compare.change_styles import (
    BOUNDARY_CHANGE_STYLES,
    DECREASE_COLOR,
    DOMAIN_CHANGE_STYLES,
    GLOBAL_DEFINITION,
    INCREASE_COLOR,
    UNCHANGED_STYLES,
    ChangeStyle,
)
from hiclear.analyses.compare.result import CompareResult
from hiclear.core.band import Band
from hiclear.core.lengths import format_length
from hiclear.viz.map_transforms import balance_band, compute_fold_change, fit_band, match_depth
from hiclear.viz.page import browser_reading, html, sentences
from hiclear.viz.page.browser import Browser, HeatmapLayer, JsonObject, SignalTrack
from hiclear.viz.page.content import ReportContent
from hiclear.viz.page.listings import BrowserMarks, Column, Listing
from hiclear.viz.pileups import draw_site_pileups
from hiclear.viz.scales import (
    CONTACT_COLORMAP,
    MIN_MAP_FOLD_LIMIT,
    RATIO_COLORMAP,
    ColorOptions,
    ColorScale,
    create_contact_scale,
    create_ratio_scale,
)
from hiclear.viz.style import get_root_figure
from hiclear.viz.summaries import draw_paired_scatter
from hiclear.viz.views import ReportRequest
from hiclear.viz.windows import RecordedResult, Window, get_analyzed_windows, get_lengths

_MIN_BROWSER_DIAGONALS = 60

_INTRODUCTION = (
    "Chromosomes fold into domains (TADs), with boundaries between them. hiclear tests which of these differ between "
    "two conditions, a and b, by more than noise and sequencing depth can explain. Changes are from a to b."
)
_BROWSER_CAPTION = (
    "The upper two maps are at equal depth: darker means more contacts, and grey is masked. In the third, red means "
    "more contacts in b and blue fewer. Taller marks are larger changes, and outlines are domains that changed."
)
_FILE_DESCRIPTIONS = {
    "changes.tsv": "Every boundary of a or b, with both strengths, a q-value and the class of change.",
    "changes.bed": "Only the boundaries that changed, coloured for IGV.",
    "domain_changes.tsv": "Every domain of a or b, with the class of change.",
    "difference.bedgraph": "Boundary strength in b minus that in a, along the genome.",
    "average_maps.tsv": "The values of the pileups on this page.",
}
_GLOSSARY = {
    "Contact map": sentences.CONTACT_MAP_DEFINITION,
    "Strength ratio": "The genome-wide strength of boundaries in b over that in a. Local changes are tested beyond it.",
    "Gained, lost": "A boundary that only b has, or only a.",
    "Stronger, weaker": "A boundary that both conditions have, with a different strength in b.",
    "Shifted": "A boundary that moved. One row is its position in a, and the next or previous one that in b.",
    "More insulated, less insulated": "Fewer or more contacts cross a locus that is no boundary in either condition.",
    "Global": GLOBAL_DEFINITION,
    "Same": "Coverage is sufficient to detect a change, and there is none.",
    "Undetermined": sentences.UNDETERMINED_DEFINITION,
    "Merged, split": "A domain that lost a boundary inside it, or gained one.",
    "q-value": sentences.Q_VALUE_DEFINITION,
}
_LAYERS = (
    HeatmapLayer("Contacts in a", CONTACT_COLORMAP),
    HeatmapLayer("Contacts in b", CONTACT_COLORMAP),
    HeatmapLayer("Fold change, b / a", RATIO_COLORMAP),
)


def _create_layers(bands: Sequence[Band]) -> list[tuple[Band, ColorScale]]:
    """Return the bands and scales of `_LAYERS`, from the counts of both conditions."""
    band_a, band_b = bands
    model_a = fit_band(band_a)
    model_b = fit_band(band_b)
    balanced_a = balance_band(band_a, model_a.bias)
    balanced_b = match_depth(balance_band(band_b, model_b.bias), balanced_a)
    contact_scale = create_contact_scale(balanced_a.values)
    fold_change = compute_fold_change(model_a, model_b)
    fold_change_scale = create_ratio_scale([fold_change.values], "", MIN_MAP_FOLD_LIMIT)
    return [(balanced_a, contact_scale), (balanced_b, contact_scale), (fold_change, fold_change_scale)]


def read_browser_maps(
    result: RecordedResult,
    request: ReportRequest,
    spans: pd.DataFrame,
    layer_count: int,
    create_layers: browser_reading.LayerFactory,
) -> browser_reading.BrowserMaps:
    """Read the maps up to the distance of the longest of `spans`, which are domains or loops."""
    max_span_bp = get_lengths(spans).to_numpy().max(initial=0)
    max_distance_bp = int(max(_MIN_BROWSER_DIAGONALS * result.run["parameters"]["resolution"], 1.05 * max_span_bp))
    shapes = browser_reading.choose_zoom_shapes(result, max_distance_bp, layer_count)

    def read_zoom_levels(samples: browser_reading.SampleMaps, window: Window) -> list[JsonObject]:
        bands = browser_reading.read_sample_bands(samples, window, shapes)
        return browser_reading.encode_zoom_levels(shapes, bands, create_layers)

    return browser_reading.read_browser_maps(result, request, read_zoom_levels, max_distance_bp)


def _describe_changes(class_counts: Mapping[str, int], styles: Mapping[str, ChangeStyle], plural: str) -> str:
    total = sum(class_counts.values())
    if not total:
        return f"No {plural} are significant in either condition."
    change_counts = {
        styles[change].label.lower(): count for change, count in class_counts.items() if change in styles and count
    }
    global_count = class_counts.get("global", 0)
    global_sentence = f"{global_count:,} of {total:,} {plural} changed as the whole genome did." if global_count else ""
    scope = " beyond that" if global_count else ""
    if not change_counts:
        return sentences.join_sentences(global_sentence, f"None of the {total:,} {plural} changed{scope}.")
    details = ", ".join(
        f"{count:,} with {label}" if label.endswith("contacts") else f"{count:,} {label}"
        for label, count in change_counts.items()
    )
    local_sentence = f"{sum(change_counts.values()):,} of {total:,} {plural} changed{scope}: {details}."
    return sentences.join_sentences(global_sentence, local_sentence)


def _create_summary(result: CompareResult) -> dict[str, str]:
    run = result.run
    return {
        "Genome-wide change": sentences.join_sentences(*result.describe_global_effects()),
        "Conditions": sentences.describe_conditions(run["inputs"]),
        "Local changes": sentences.join_sentences(
            _describe_changes(run["changes"], BOUNDARY_CHANGE_STYLES, "boundaries"),
            _describe_changes(run["domain_changes"], DOMAIN_CHANGE_STYLES, "domains"),
            f"The false discovery rate is {run['parameters']['fdr']:.0%}." if len(result.surest) else "",
        ),
        "Coverage": sentences.describe_comparison_coverage(run["changes"], "boundary", "boundaries"),
        "Replicates": sentences.join_sentences(*result.verdict_on_replicates()),
        "Rearrangements": sentences.join_sentences(*result.verdict_on_rearrangements()),
        "Analysed regions": sentences.join_sentences(
            sentences.describe_analyzed_regions(result), sentences.describe_skipped_chromosomes(result)
        ),
    }


def _create_listing(title: str, table: pd.DataFrame, measure: str, description: str, *, is_domain: bool) -> Listing:
    """List `table`, which has the columns `measure`_a and `measure`_b. Of domains, only changed ones are marked."""
    change_styles = DOMAIN_CHANGE_STYLES if is_domain else BOUNDARY_CHANGE_STYLES
    styles = change_styles | UNCHANGED_STYLES
    groups = table["change"].map({change: style.label for change, style in styles.items()})
    columns = [
        Column("Change", "group", groups),
        Column("q-value", "probability", table["q_value"], "smaller is more significant"),
        Column(f"{measure.capitalize()} in a", "number", table[f"{measure}_a"], description),
        Column(f"{measure.capitalize()} in b", "number", table[f"{measure}_b"]),
        Column("Difference", "number", table["difference"], "from a to b"),
    ]
    effect_sizes = table["difference"].abs()
    marks = BrowserMarks(
        "outline" if is_domain else "marker",
        table,
        weights=effect_sizes / effect_sizes.quantile(0.99),
        groups=groups,
        group_colors={style.label: style.color for style in styles.values()},
        visible_groups=[style.label for style in change_styles.values()] if is_domain else None,
    )
    return Listing(title, columns, sort_by="q-value", descending=False, marks=marks)


def _draw_pileups(result: CompareResult) -> dict[str, Figure]:
    """Return, by caption, both conditions' pileups around each condition's boundaries, all on one scale."""
    pileups_by_anchor = {
        anchor: {f"Contacts of {condition}": result.average_map(condition, anchor) for condition in CONDITIONS}
        for anchor in CONDITIONS
    }
    shared_scale = create_ratio_scale(pileup for pair in pileups_by_anchor.values() for pileup in pair.values())
    color_options = ColorOptions(None, *shared_scale.limits)
    figures = {}
    for anchor, pair in pileups_by_anchor.items():
        if all(np.isfinite(pileup).any() for pileup in pair.values()):
            flank_bp = len(pair["Contacts of a"]) * result.run["parameters"]["resolution"] // 2
            caption = f"The pileups around the boundaries of {anchor}. Bluer corners mean stronger boundaries."
            figures[caption] = get_root_figure(draw_site_pileups(pair, flank_bp, "boundary", color_options))
    return figures


def _draw_strengths(result: CompareResult) -> dict[str, Figure]:
    """Return, by caption, the scatter plot of boundary strengths if there are boundaries."""
    groups = {}
    for change, (label, color) in (dict(reversed(UNCHANGED_STYLES.items())) | BOUNDARY_CHANGE_STYLES).items():
        rows = result.changes[result.changes["change"] == change]
        if len(rows):
            groups[label] = (color, rows[["strength_a", "strength_b"]].to_numpy())
    if not groups:
        return {}
    caption = "Each boundary's strength in a and in b. On the line the two are equal."
    return {caption: draw_paired_scatter(groups, x_label="Strength in a", y_label="Strength in b")}


def render_correlation_section(run: Mapping[str, Any], map_labels: Sequence[str], quantity: str) -> str:
    replicate_counts = Counter[str]()
    short_names = []
    rows = []
    for label, record, correlations in zip(map_labels, run["maps"], run["agreement"], strict=True):
        condition = record["side"]
        replicate_counts[condition] += 1
        separator = "" if condition in CONDITIONS else " "  # a name may end in a digit
        short_names.append(f"{condition}{separator}{replicate_counts[condition]}")
        cells = [f"{correlation:.2f}" for correlation in correlations]
        if "contacts_per_bin" in record:
            cells.append(f"{record['contacts_per_bin']:,.0f}")
        rows.append((f"{short_names[-1]}: {label}", *cells))
    header = ["Map", *short_names]
    if "contacts_per_bin" in run["maps"][0]:
        header.append(f"Contacts per {format_length(run['parameters']['resolution'])}")
    note = f"The correlation of {quantity} between each two maps. It should be highest between replicates."
    return html.render_section(
        "Correlation between maps", html.render_table(header, rows), html.render_paragraph(note, "muted")
    )


def create_report(result: CompareResult, request: ReportRequest) -> ReportContent:
    content = ReportContent(
        title="Changes between two conditions",
        introduction=_INTRODUCTION,
        summary=_create_summary(result),
        file_descriptions=_FILE_DESCRIPTIONS,
        glossary=_GLOSSARY,
    )
    if not get_analyzed_windows(result):
        return content

    maps = read_browser_maps(result, request, result.domain_changes, len(_LAYERS), _create_layers)
    browser = Browser(
        chromosomes=maps.chromosomes,
        initial_chrom=maps.initial_chrom,
        resolution_bp=result.run["parameters"]["resolution"],
        layers=_LAYERS,
        tracks=[SignalTrack("Change in strength", result.difference, INCREASE_COLOR, DECREASE_COLOR)],
        height_to_width=0.15,
        caption=_BROWSER_CAPTION,
        plot_command=request.plot_command,
    )
    key_metrics = {
        "Strength ratio, b / a": "" if result.strength_ratio is None else f"{result.strength_ratio:.2f}",
        "Boundaries changed": f"{len(result.surest):,}",
        "Global": f"{result.run['changes'].get('global', 0):,}",
        "Same": f"{result.run['changes']['same']:,}",
        "Undetermined": f"{result.run['changes']['undetermined']:,}",
        "Domains changed": f"{result.domain_changes['change'].isin(DOMAIN_CHANGE_STYLES).sum():,}",
    }
    listings = [
        _create_listing("Boundaries", result.changes, "strength", "how sharply the contacts change", is_domain=False),
        _create_listing("Domains", result.domain_changes, "enrichment", "of the contacts inside", is_domain=True),
    ]
    figures = html.render_figures(_draw_pileups(result) | _draw_strengths(result))
    map_labels = sentences.label_compared_maps(result.run["inputs"])
    sections = [
        html.render_section("Boundary pileups and strengths", figures),
        render_correlation_section(result.run, map_labels, "boundary strengths"),
    ]
    return replace(
        content, key_metrics=key_metrics, warning=maps.warning, browser=browser, listings=listings, sections=sections
    )
