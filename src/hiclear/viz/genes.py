"""The gene track, packed into as few rows as the genes' labels allow."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from hiclear.viz.style import BLACK, BLUE, GRAY, TEXT_STYLE, style_axes
from hiclear.viz.tracks import TrackPanel, to_bar_ranges

_FONT_POINTS = 6
_LABEL_GAP_POINTS = 4
_POINTS_PER_INCH = 72
_ROW_INCHES = 0.2
_MAX_LABELED_ROWS = 5
_LABEL_STYLE: dict[str, Any] = TEXT_STYLE | {"fontsize": _FONT_POINTS, "style": "italic", "color": BLACK}


class Gene(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...
    @property
    def strand(self) -> str: ...
    @property
    def is_coding(self) -> bool: ...
    @property
    def exons(self) -> np.ndarray: ...


def _format_label(gene: Gene) -> str:
    return {"+": f"{gene.name}→", "-": f"←{gene.name}"}.get(gene.strand, gene.name)


def _measure_width_points(text: str) -> float:
    return text_to_path.get_text_width_height_descent(text, FontProperties(size=_FONT_POINTS), ismath=False)[0]


def _assign_rows(
    bodies: np.ndarray, labeled_extents: np.ndarray, priority_order: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each gene's row, and whether its label fits there.

    `bodies` and `labeled_extents` have shape (genes, 2): the extent without and with the label, in whole points.
    """
    rows = np.zeros(len(bodies), int)
    is_labeled = np.zeros(len(bodies), bool)
    occupied = np.zeros((_MAX_LABELED_ROWS, labeled_extents.max(initial=0) + 1), bool)
    for index in priority_order:
        extent = slice(*labeled_extents[index])
        free_rows = ~occupied[:, extent].any(axis=1)
        if free_rows.any():
            rows[index] = free_rows.argmax()
            is_labeled[index] = True
            occupied[rows[index], extent] = True
    # An extra row takes the genes that fit nowhere, so that none covers another's label.
    for index in priority_order[~is_labeled[priority_order]]:
        body = slice(bodies[index, 0], bodies[index, 1] + 1)
        rows[index] = np.append(~occupied[:, body].any(axis=1), True).argmax()
        occupied[rows[index] : rows[index] + 1, body] = True
    return rows, is_labeled


def create_gene_track(label: str, genes: Sequence[Gene], span_bp: tuple[int, int], width_inches: float) -> TrackPanel:
    """Return the track of `genes`. If not all labels fit, coding genes have priority, and then long ones."""
    start_bp, end_bp = span_bp
    bp_per_point = (end_bp - start_bp) / (_POINTS_PER_INCH * width_inches)
    bodies = np.array([(gene.start, gene.end) for gene in genes]).reshape(-1, 2).clip(start_bp, end_bp)
    label_widths = np.array([_measure_width_points(_format_label(gene)) + _LABEL_GAP_POINTS for gene in genes])
    half_widths_bp = label_widths * bp_per_point / 2
    label_centers = bodies.mean(axis=1).clip(start_bp + half_widths_bp, end_bp - half_widths_bp)
    labeled_starts = np.minimum(bodies[:, 0], label_centers - half_widths_bp)
    labeled_ends = np.maximum(bodies[:, 1], label_centers + half_widths_bp)

    def to_points(intervals_bp: np.ndarray) -> np.ndarray:
        return ((intervals_bp - start_bp) / bp_per_point).clip(0).astype(int)

    priority_order = np.lexsort([bodies[:, 0] - bodies[:, 1], [not gene.is_coding for gene in genes]])
    labeled_extents = np.column_stack([labeled_starts, labeled_ends])
    rows, labeled = _assign_rows(to_points(bodies), to_points(labeled_extents), priority_order)
    row_count = int(rows.max(initial=0)) + 1
    has_coding_genes = any(gene.is_coding for gene in genes)  # false for a file that does not record coding regions

    def draw(ax: Axes) -> None:
        style_axes(ax)
        for gene, row, label_center, is_labeled in zip(genes, rows, label_centers, labeled, strict=True):
            color = GRAY if has_coding_genes and not gene.is_coding else BLUE
            ax.plot([gene.start, gene.end], [row + 0.22] * 2, color=color, linewidth=0.6, scalex=False)
            ax.broken_barh(to_bar_ranges(gene.exons), (row + 0.06, 0.32), color=color, linewidth=0.3)
            if is_labeled:
                ax.text(label_center, row + 0.46, _format_label(gene), ha="center", va="top", **_LABEL_STYLE)
        ax.set(ylim=(row_count, 0), yticks=[])

    return TrackPanel(label, _ROW_INCHES * row_count, draw)
