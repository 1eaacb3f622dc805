"""How `plot` and `report` draw the result of `compare`."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import pandas as pd

from hiclear.analyses.compare.change_classes import CONDITIONS
from hiclear.analyses.compare.change_styles import (
    BOUNDARY_CHANGE_STYLES,
    DECREASE_COLOR,
    DOMAIN_CHANGE_STYLES,
    INCREASE_COLOR,
)
from hiclear.analyses.compare.report import create_report
from hiclear.analyses.compare.result import CompareResult
from hiclear.viz.contacts import AnnotationLayer
from hiclear.viz.page.content import ReportContent
from hiclear.viz.style import BLACK
from hiclear.viz.tracks import create_signal_track
from hiclear.viz.views import MapViews, Overlay, ReportRequest
from hiclear.viz.windows import Window, get_intervals

_WINDOW_STEPS = 80  # of the resolution or the smoothing scale, whichever is longer


class CompareViews(MapViews[CompareResult]):
    map_roles: ClassVar[Mapping[str, str]] = {condition: condition for condition in CONDITIONS}

    def create_overlay(
        self, result: CompareResult, window: Window, label_prefix: str, map_labels: Sequence[str]
    ) -> Overlay:
        boundaries = window.select_rows(result.changes)
        markers = [
            AnnotationLayer(label, color, get_intervals(boundaries[boundaries["change"] == change]), "marker", 6)
            for change, (label, color) in BOUNDARY_CHANGE_STYLES.items()
        ]
        domains = window.select_rows(result.domain_changes)
        outlines = [
            AnnotationLayer(label, color, get_intervals(domains[domains["change"] == change]), "outline", 0.8)
            for change, (label, color) in DOMAIN_CHANGE_STYLES.items()
        ]
        top_interval = window.select_intervals(result.surest)[:1]
        top_change = AnnotationLayer("Most significant", BLACK, top_interval, "vertical_line", 0.7)
        difference = window.select_rows(result.difference)
        track = create_signal_track(
            f"{label_prefix}Change in strength",
            get_intervals(difference),
            difference["difference"].to_numpy(float),
            INCREASE_COLOR,
            DECREASE_COLOR,
            [*markers, top_change],
        )
        return Overlay([track], [*markers, top_change], [top_change, *outlines])

    def find_default_window(self, result: CompareResult, windows: Mapping[str, Window]) -> Window | None:
        """Return the window around the most significant change or, without changes, around the lowest q-value."""
        candidates = pd.concat([result.surest, result.changes.sort_values("q_value", kind="stable")])
        candidates = candidates[candidates["chrom"].isin(list(windows))]
        if candidates.empty:
            return None
        chrom, start, end = candidates.iloc[0][["chrom", "start", "end"]]
        parameters = result.run["parameters"]
        length_bp = _WINDOW_STEPS * max(parameters["resolution"], parameters["kernel"])
        return windows[chrom].create_subwindow(int(start + end - length_bp) // 2, length_bp)

    def create_report(self, result: CompareResult, request: ReportRequest) -> ReportContent:
        return create_report(result, request)


VIEWS = CompareViews()
