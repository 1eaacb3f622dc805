"""The report of a comparison with a column for each condition."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import pandas as pd

from hiclear.analyses.compare.change_styles import (
    BOUNDARY_CHANGE_STYLES,
    DOMAIN_CHANGE_STYLES,
    GLOBAL_DEFINITION,
    UNCHANGED_STYLES,
    ChangeStyle,
)
from hiclear.analyses.compare.compartments.result import COMPARTMENT_CHANGE_COLOURS
from hiclear.analyses.compare.report import read_browser_maps, render_correlation_section
from hiclear.analyses.compare.study_figures import draw_change_heatmap, draw_global_effect, draw_pileups
from hiclear.analyses.compare.study_result import FEATURES, StudyResult
from hiclear.analyses.compare.summary import count_local_changes, describe_rearrangements
from hiclear.analyses.compartments.views import BROWSER_CAPTION as COMPARTMENT_CAPTION, convert_colors
from hiclear.core.band import Band
from hiclear.viz.labels import derive_labels
from hiclear.viz.map_transforms import balance_band, fit_band, match_depth
from hiclear.viz.page import browser_reading, html, sentences
from hiclear.viz.page.browser import Browser, HeatmapLayer, SignalTrack
from hiclear.viz.page.content import ReportContent
from hiclear.viz.page.listings import BrowserMarks, Column, Listing, merge_adjacent_bins
from hiclear.viz.scales import CONTACT_COLORMAP, RATIO_COLORMAP, ColorScale, create_contact_scale
from hiclear.viz.style import BLUE, BRIGHT_BLUE, RED, TEAL
from hiclear.viz.views import ReportRequest
from hiclear.viz.windows import get_analyzed_windows

_PAIR_STYLES = {
    "boundaries": BOUNDARY_CHANGE_STYLES,
    "domains": DOMAIN_CHANGE_STYLES,
    "compartments": {
        name: ChangeStyle(name, color) for name, color in convert_colors(COMPARTMENT_CHANGE_COLOURS).items()
    },
    "loops": BOUNDARY_CHANGE_STYLES,
}
_MARK_SHAPES: dict[str, Literal["marker", "bar", "outline", "circle"]] = {
    "boundaries": "marker",
    "domains": "outline",
    "compartments": "bar",
    "loops": "circle",
}
_CONTACT_CAPTION = "The maps are at equal depth and on one scale: darker means more contacts, and grey is masked."
_GLOSSARY = {
    "Contact map": sentences.CONTACT_MAP_DEFINITION,
    "Changed": "It differs between the conditions by more than noise and the genome-wide change can explain.",
    "Global": GLOBAL_DEFINITION,
    "Same": "Coverage is sufficient to detect a change, and there is none.",
    "Undetermined": sentences.UNDETERMINED_DEFINITION,
    "Trend": "Only the test for a steady rise or fall in time, beyond the genome-wide one, is significant.",
    "q-value": sentences.Q_VALUE_DEFINITION,
}
_FILE_DESCRIPTIONS = {
    f"{feature.table_prefix}_by_{unit}.tsv": f"Every {feature.singular}'s {feature.quantity} by {unit}{tests}."
    for feature in FEATURES.values()
    for unit, tests in (("condition", ", with the tests"), ("sample", ""))
} | {
    "global_effects.tsv": "Each condition's genome-wide strength, relative to the first condition's.",
    "strength_tracks.tsv": "Each condition's boundary strength along the genome.",
    "average_maps.tsv": "The values of the pileups on this page.",
}


def get_change_styles(feature: str) -> dict[str, ChangeStyle]:
    """Return the styles of the local changes of `feature`, for any number of conditions."""
    return {
        **_PAIR_STYLES[feature],
        "changed": ChangeStyle("Changed", BRIGHT_BLUE),
        "trend": ChangeStyle("Trend", TEAL),
    }


def get_site_spans(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with the columns start and end. Those of a loop are the centres of its anchors."""
    if "start" in table:
        return table
    return table.assign(start=(table["start1"] + table["end1"]) // 2, end=(table["start2"] + table["end2"]) // 2)


def _create_summary(result: StudyResult) -> dict[str, str]:
    run = result.run
    feature = FEATURES[run["feature"]]
    conditions = [
        f"{condition['name']} ({', '.join(derive_labels(run['inputs'][condition['role']], 'map'))})"
        for condition in run["conditions"]
    ]
    return {
        "Genome-wide change": sentences.join_sentences(*result.describe_global_effects()),
        "Local changes": sentences.join_sentences(*result.describe_local_changes()),
        "Conditions": f"{'; '.join(conditions)}.",
        "Coverage": sentences.describe_comparison_coverage(run["changes"], feature.singular, feature.plural),
        "Replicates": sentences.join_sentences(*result.describe_replicates()),
        "Rearrangements": sentences.join_sentences(*describe_rearrangements(run)),
        "Analysed regions": sentences.join_sentences(
            sentences.describe_analyzed_regions(result), sentences.describe_skipped_chromosomes(result)
        ),
    }


def _create_listing(result: StudyResult, feature_name: str) -> Listing:
    """List the sites of one feature. Of compartments only the changed segments are listed."""
    feature = FEATURES[feature_name]
    table = get_site_spans(getattr(result, f"{feature.table_prefix}_by_condition"))
    value_columns = {name: f"{feature.quantity}_{name}" for name in result.conditions}
    trend_columns = {} if result.run["trends"] is None else {"trend_slope": "mean", "trend_q_value": "min"}
    if feature_name == "compartments":
        aggregations = dict.fromkeys(value_columns.values(), "mean") | {"q_value": "min"} | trend_columns
        table = merge_adjacent_bins(result.changed.sort_index(), "change", aggregations)
    change_styles = get_change_styles(feature_name)
    styles = change_styles | UNCHANGED_STYLES
    groups = table["change"].map({change: style.label for change, style in styles.items()})
    columns = [
        Column("Change", "group", groups),
        Column("q-value", "probability", table["q_value"], "smaller is more significant"),
        *(
            Column(f"{feature.quantity.capitalize()} in {name}", "number", table[key])
            for name, key in value_columns.items()
        ),
    ]
    if trend_columns:
        columns.append(Column("Slope", "number", table["trend_slope"], "the change per unit of time"))
        columns.append(Column("q-value of the trend", "probability", table["trend_q_value"]))
    values = table[list(value_columns.values())]
    ranges = (values.max(axis=1) - values.min(axis=1)).fillna(0)
    marks = BrowserMarks(
        _MARK_SHAPES[feature_name],
        table,
        weights=1.0 if feature_name == "compartments" else ranges / (ranges.quantile(0.99) or 1),
        groups=groups,
        group_colors={style.label: style.color for style in styles.values()},
        visible_groups=[style.label for style in change_styles.values()] if feature_name == "domains" else None,
    )
    return Listing(feature_name.capitalize(), columns, sort_by="q-value", descending=False, marks=marks)


def _create_contact_layers(bands: Sequence[Band]) -> list[tuple[Band, ColorScale]]:
    balanced = [balance_band(band, fit_band(band).bias) for band in bands]
    scale = create_contact_scale(balanced[0].values)
    return [(match_depth(band, balanced[0]), scale) for band in balanced]


def _create_browser(result: StudyResult, request: ReportRequest) -> tuple[Browser, str]:
    """Return the browser, and the warning if its maps could not be read."""
    names = result.conditions
    feature = result.run["feature"]
    tracks = []
    if feature == "compartments":
        maps = browser_reading.read_whole_chromosome_ratios(result, request, len(names))
        layers = [HeatmapLayer(f"Observed / expected in {name}", RATIO_COLORMAP) for name in names]
        tracks = [
            SignalTrack(f"Score in {name}", result.by_condition[["chrom", "start", "end", f"score_{name}"]], RED, BLUE)
            for name in names
        ]
    else:
        spans = (
            result.domain_enrichment_by_condition if feature == "boundaries" else get_site_spans(result.by_condition)
        )
        maps = read_browser_maps(result, request, spans, len(names), _create_contact_layers)
        layers = [HeatmapLayer(f"Contacts in {name}", CONTACT_COLORMAP) for name in names]
    browser = Browser(
        chromosomes=maps.chromosomes,
        initial_chrom=maps.initial_chrom,
        resolution_bp=result.run["parameters"]["resolution"],
        layers=layers,
        tracks=tracks,
        height_to_width=0.15,
        caption=COMPARTMENT_CAPTION if feature == "compartments" else _CONTACT_CAPTION,
        plot_command=request.plot_command,
    )
    return browser, maps.warning


def _create_key_metrics(counts: Mapping[str, int], plural: str) -> dict[str, str]:
    unchanged = {style.label: f"{counts[change]:,}" for change, style in UNCHANGED_STYLES.items()}
    return {f"{plural.capitalize()} changed": f"{count_local_changes(counts):,}"} | unchanged


def create_report(result: StudyResult, request: ReportRequest) -> ReportContent:
    run = result.run
    feature = FEATURES[run["feature"]]
    content = ReportContent(
        title=f"Changes of {run['feature']} between {len(result.conditions)} conditions",
        introduction=(
            f"hiclear measures the same {run['feature']} in every sample. It reports first how the whole genome "
            "differs between the conditions, and then the sites that differ beyond that, and beyond noise."
        ),
        summary=_create_summary(result),
        file_descriptions=_FILE_DESCRIPTIONS,
        glossary=_GLOSSARY,
        setting_descriptions={"samples": ("Sample sheet", "The maps, with their conditions and times.")},
    )
    if not get_analyzed_windows(result):
        return content
    browser, warning = _create_browser(result, request)
    figures = draw_global_effect(result) | draw_change_heatmap(result) | draw_pileups(result)
    map_labels = derive_labels([record["name"] for record in run["maps"]], "map")
    return replace(
        content,
        key_metrics=_create_key_metrics(run["changes"], feature.plural),
        warning=warning,
        browser=browser,
        listings=[_create_listing(result, name) for name in run["global_effects"]],
        sections=[
            html.render_section("The conditions on one scale", html.render_figures(figures)),
            render_correlation_section(run, map_labels, f"{feature.singular} {feature.quantity}s"),
        ],
    )
