"""How `plot` and `report` draw the result of `loops`."""

from collections.abc import Mapping, Sequence

import numpy as np

from hiclear.analyses.loops.report import create_report, get_loop_spans
from hiclear.analyses.loops.result import LoopResult
from hiclear.viz.contacts import AnnotationLayer
from hiclear.viz.page.content import ReportContent
from hiclear.viz.style import BRIGHT_BLUE
from hiclear.viz.tracks import create_link_track
from hiclear.viz.views import MapViews, Overlay, ReportRequest
from hiclear.viz.windows import Window, get_intervals, get_lengths

_WINDOW_BINS = 250
_MAX_LOOP_FRACTION = 0.3  # of a window's length; a longer loop does not count towards choosing it


class LoopViews(MapViews[LoopResult]):
    def create_overlay(
        self, result: LoopResult, window: Window, label_prefix: str, map_labels: Sequence[str]
    ) -> Overlay:
        spans = window.select_rows(get_loop_spans(result))
        anchors_bp = get_intervals(spans)
        enrichments = np.nan_to_num(spans["enrichment"].to_numpy(float))
        return Overlay(
            [create_link_track(f"{label_prefix}Loops", anchors_bp, enrichments)],
            [AnnotationLayer("Loop", BRIGHT_BLUE, anchors_bp, "circle", 7)],
        )

    def find_default_window(self, result: LoopResult, windows: Mapping[str, Window]) -> Window | None:
        """Return the window with the highest total enrichment."""
        resolution_bp = result.run["parameters"]["resolution"]
        length_bp = _WINDOW_BINS * resolution_bp
        spans = get_loop_spans(result)
        spans = spans[spans["chrom"].isin(list(windows)) & (get_lengths(spans) <= _MAX_LOOP_FRACTION * length_bp)]
        best_per_chrom = []
        for chrom, rows in spans.sort_values("start").groupby("chrom", sort=False):
            starts = rows["start"].to_numpy()
            cumulative = np.cumsum(np.append(0, rows["enrichment"].fillna(0)))
            stops = np.searchsorted(starts, starts + (1 - _MAX_LOOP_FRACTION) * length_bp)
            totals = cumulative[stops] - cumulative[:-1]
            best_per_chrom.append((totals.max(), str(chrom), int(starts[totals.argmax()])))
        if not best_per_chrom:
            return None
        _, chrom, start_bp = max(best_per_chrom, key=lambda candidate: candidate[0])
        return windows[chrom].create_subwindow((start_bp // resolution_bp - 10) * resolution_bp, length_bp)

    def create_report(self, result: LoopResult, request: ReportRequest) -> ReportContent:
        return create_report(result, request)


VIEWS = LoopViews()
