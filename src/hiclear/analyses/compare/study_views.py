"""How `plot` draws a comparison with a column for each condition. All conditions share each scale."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from hiclear.analyses.compare.change_classes import UNCHANGED_CLASSES
from hiclear.analyses.compare.study_report import create_report, get_change_styles, get_site_spans
from hiclear.analyses.compare.study_result import StudyResult
from hiclear.analyses.compartments.views import trim_window
from hiclear.viz.contacts import AnnotationLayer
from hiclear.viz.page.content import ReportContent
from hiclear.viz.style import BLUE, GRAY, PALE_BLUE, RED
from hiclear.viz.tracks import TrackPanel, create_category_track, create_signal_track
from hiclear.viz.views import MapViews, Overlay, ReportRequest
from hiclear.viz.windows import Window, get_intervals

_WINDOW_STEPS = 80  # of the resolution or the smoothing scale, whichever is longer
_WINDOW_SITE_LENGTHS = 3


def _create_condition_tracks(
    rows: pd.DataFrame, columns: Sequence[str], labels: Sequence[str], colors: tuple[str, str]
) -> list[TrackPanel]:
    values = rows[list(columns)].to_numpy(float)
    return [
        create_signal_track(label, get_intervals(rows), condition_values, *colors, axis_values=values)
        for label, condition_values in zip(labels, values.T, strict=True)
    ]


class StudyViews(MapViews[StudyResult]):
    def get_map_roles(self, result: StudyResult) -> Mapping[str, str]:
        return {condition["role"]: condition["name"] for condition in result.run["conditions"]}

    def get_display_defaults(self, result: StudyResult) -> tuple[bool, bool]:
        shows_compartments = result.run["feature"] == "compartments"
        return shows_compartments, shows_compartments

    def create_overlay(
        self, result: StudyResult, window: Window, label_prefix: str, map_labels: Sequence[str]
    ) -> Overlay:
        feature = result.run["feature"]
        sites = window.select_rows(get_site_spans(result.by_condition))
        changed = sites[~sites["change"].isin(UNCHANGED_CLASSES)]
        styles = get_change_styles(feature)
        if feature == "compartments":
            columns = [f"score_{name}" for name in result.conditions]
            labels = [f"{label_prefix}A/B score in {label}" for label in map_labels]
            colors = {style.label: style.color for style in styles.values()}
            categories = changed["change"].map({change: style.label for change, style in styles.items()}).to_numpy()
            changes_track = create_category_track("Changes", get_intervals(changed), categories, colors)
            return Overlay([*_create_condition_tracks(sites, columns, labels, (RED, BLUE)), changes_track])
        layers = [
            AnnotationLayer(
                label,
                color,
                get_intervals(changed[changed["change"] == change]),
                "circle" if feature == "loops" else "marker",
                7 if feature == "loops" else 6,
            )
            for change, (label, color) in styles.items()
        ]
        if feature == "loops":
            other_loops = AnnotationLayer("Other loop", GRAY, get_intervals(sites.drop(changed.index)), "circle", 5)
            return Overlay([], [other_loops, *layers], layers)
        columns = [f"strength_{name}" for name in result.conditions]
        labels = [f"{label_prefix}Strength in {label}" for label in map_labels]
        tracks = _create_condition_tracks(
            window.select_rows(result.strength_tracks), columns, labels, (BLUE, PALE_BLUE)
        )
        return Overlay(tracks, layers, layers)

    def find_default_window(self, result: StudyResult, windows: Mapping[str, Window]) -> Window | None:
        """Return the window around the lowest q-value or, for compartments, the chromosome with the most changes."""
        if not windows:
            return None
        if result.run["feature"] == "compartments":
            change_counts = result.changed["chrom"].value_counts()
            best_window = max(windows.values(), key=lambda window: (change_counts.get(window.chrom, 0), window.length))
            return trim_window(best_window, result.by_condition)
        sites = get_site_spans(result.by_condition)
        sites = sites[sites["chrom"].isin(list(windows))]
        if sites.empty:
            return None
        chrom, start, end = sites.iloc[int(np.argmin(sites["q_value"]))][["chrom", "start", "end"]]
        parameters = result.run["parameters"]
        step_bp = max(parameters["resolution"], parameters.get("kernel", 0))
        length_bp = int(max(_WINDOW_STEPS * step_bp, _WINDOW_SITE_LENGTHS * (end - start)))
        return windows[chrom].create_subwindow(int(start + end - length_bp) // 2, length_bp)

    def create_report(self, result: StudyResult, request: ReportRequest) -> ReportContent:
        return create_report(result, request)
