"""How `plot` and `report` draw the result of `call`."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from hiclear.analyses.call.report import create_report, select_masked_gaps
from hiclear.analyses.call.result import CallResult
from hiclear.viz.contacts import AnnotationLayer
from hiclear.viz.page.content import ReportContent
from hiclear.viz.style import BLACK, BLUE, BRIGHT_BLUE, PALE_BLUE, RED
from hiclear.viz.tracks import create_signal_track
from hiclear.viz.views import MapViews, Overlay, ReportRequest
from hiclear.viz.windows import Window, get_intervals, get_lengths

_BOUNDARIES_PER_WINDOW = 20
_MIN_WINDOW_BINS = 80
_MAX_WINDOW_BINS = 1000
_MASKED_PENALTY = 30  # a grey stripe spoils a figure: 3% of masked bins halve a window's score


def _score_windows(domains: pd.DataFrame, masked_intervals: np.ndarray, length_bp: int) -> np.ndarray:
    """Return how clear the domains are in the window of `length_bp` that starts at each of `domains`.

    `domains` are those of one chromosome, sorted by start. Domains of half the window's length or more do not count.
    """
    starts = domains["start"].to_numpy()
    lengths = get_lengths(domains)
    domain_scores = domains["score"] * np.sqrt(lengths.clip(upper=length_bp / 4)) * (lengths < length_bp / 2)
    cumulative = np.cumsum(np.append(0, domain_scores))
    window_scores = cumulative[np.searchsorted(starts, starts + 0.85 * length_bp)] - cumulative[:-1]
    window_starts = starts[:, None, None]
    masked_bp = np.diff(masked_intervals.clip(window_starts, window_starts + length_bp)).sum(axis=(1, 2))
    return window_scores / (1 + _MASKED_PENALTY * masked_bp / length_bp)


class CallViews(MapViews[CallResult]):
    def create_overlay(
        self, result: CallResult, window: Window, label_prefix: str, map_labels: Sequence[str]
    ) -> Overlay:
        strength = window.select_rows(result.strength)
        if strength.empty:
            return Overlay()
        domains = window.select_rows(result.domains)
        is_nested = domains["level"] > 0
        outlines = [
            AnnotationLayer("Domain", BLACK, get_intervals(domains[~is_nested]), "outline", 0.8),
            AnnotationLayer("Nested domain", BRIGHT_BLUE, get_intervals(domains[is_nested]), "outline", 0.65),
        ]
        markers = [
            AnnotationLayer("Boundary", BLACK, window.select_intervals(result.boundaries), "marker", 4),
            AnnotationLayer("Rearrangement", RED, window.select_intervals(result.breaks), "marker", 5),
        ]
        track = create_signal_track(
            f"{label_prefix}Boundary strength",
            get_intervals(strength),
            strength["strength"].to_numpy(float),
            BLUE,
            PALE_BLUE,
            markers,
            masked_intervals=window.select_intervals(select_masked_gaps(result)),
        )
        return Overlay([track], outlines)

    def find_default_window(self, result: CallResult, windows: Mapping[str, Window]) -> Window | None:
        """Return the window with the clearest domains, of a length that holds about twenty boundaries."""
        candidates = result.domains[result.domains["chrom"].isin(list(windows))]
        if candidates.empty:
            return None
        resolution_bp = result.run["parameters"]["resolution"]
        spacing_bp = result.boundaries.groupby("chrom")["start"].diff().median()
        bin_count = np.nan_to_num(_BOUNDARIES_PER_WINDOW * spacing_bp / resolution_bp)
        length_bp = resolution_bp * round(np.clip(bin_count, _MIN_WINDOW_BINS, _MAX_WINDOW_BINS))
        masked_gaps = select_masked_gaps(result)
        best_per_chrom = []
        for chrom, domains in candidates.groupby("chrom", sort=False):
            scores = _score_windows(domains, get_intervals(masked_gaps[masked_gaps["chrom"] == chrom]), length_bp)
            best_per_chrom.append((scores.max(), str(chrom), int(domains["start"].iloc[scores.argmax()])))
        _, chrom, start_bp = max(best_per_chrom, key=lambda candidate: candidate[0])
        return windows[chrom].create_subwindow(start_bp - 3 * resolution_bp, length_bp)

    def get_domains(self, result: CallResult) -> pd.DataFrame:
        return result.domains

    def create_report(self, result: CallResult, request: ReportRequest) -> ReportContent:
        return create_report(result, request)


VIEWS = CallViews()
