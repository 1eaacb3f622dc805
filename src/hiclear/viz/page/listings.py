"""Listings: rows that a report shows as a sortable table and, if they have loci, as marks in its browser."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from hiclear.viz.windows import get_lengths

_SIGNIFICANT_DIGITS = 4


class Column(NamedTuple):
    label: str
    type: Literal["text", "group", "count", "length", "number", "probability"]  # a group is the tooltip's heading
    values: pd.Series
    description: str = ""

    def to_json(self, row_mask: np.ndarray) -> dict[str, Any]:
        values = self.values[row_mask]
        cells: list[Any]
        if self.type in ("number", "probability"):
            numbers = values.astype(float)
            cells = [float(f"{value:.{_SIGNIFICANT_DIGITS}g}") if np.isfinite(value) else None for value in numbers]
        else:
            cells = values.tolist()
        return self._asdict() | {"values": cells}


class BrowserMarks(NamedTuple):
    """How the browser marks the rows of a listing."""

    shape: Literal["marker", "bar", "outline", "circle"]  # a marker is at the midpoint, and a circle at the apex
    loci: pd.DataFrame  # chrom, start and end of each row
    weights: pd.Series | float  # the emphasis of each mark, from 0 to 1
    groups: pd.Series | str  # each row's key in `group_colors`
    group_colors: Mapping[str, str]
    visible_groups: Sequence[str] | None = None  # None for all; other rows are marked only when selected

    def is_visible(self, group: str) -> bool:
        return self.visible_groups is None or group in self.visible_groups


@dataclass(frozen=True)
class Listing:
    title: str
    columns: Sequence[Column]
    sort_by: str  # the label of a column, or "Locus"
    descending: bool = True
    marks: BrowserMarks | None = None

    def __len__(self) -> int:
        return len(self.columns[0].values)

    @property
    def element_id(self) -> str:
        return self.title.lower().replace(" ", "-")

    def render_placeholder(self) -> str:
        """Return the element into which the page's script puts the table, and the descriptions of the columns."""
        descriptions = " ".join(
            f"{column.label}: {column.description}." for column in self.columns if column.description
        )
        return f'<div id="{self.element_id}"></div><p class="muted">{escape(descriptions)}</p>'

    def get_group_colors(self) -> dict[str, str]:
        """Return the colours of the groups that have at least one row."""
        if self.marks is None or not len(self):
            return {}
        present_groups = set(np.atleast_1d(self.marks.groups))
        return {group: color for group, color in self.marks.group_colors.items() if group in present_groups}

    def _encode_marks(self, marks: BrowserMarks, chroms: Sequence[str]) -> dict[str, np.ndarray]:
        intervals = marks.loci[["start", "end"]].to_numpy()
        if marks.shape == "marker":
            intervals = intervals.mean(axis=1, keepdims=True).astype(np.int64).repeat(2, axis=1)
        groups = np.broadcast_to(np.asarray(marks.groups, object), len(self))
        return {
            "chromosome": pd.Index(chroms).get_indexer(marks.loci["chrom"]),
            "start": intervals[:, 0],
            "end": intervals[:, 1],
            "weight": np.nan_to_num(np.broadcast_to(marks.weights, len(self))).clip(0, 1).round(2),
            "group": pd.Index(self.get_group_colors()).get_indexer(groups),
        }

    def to_json(self, chroms: Sequence[str]) -> dict[str, Any]:
        """Return the data that `scripts/rows.js` reads. Marked rows outside the browser's `chroms` are omitted."""
        data: dict[str, Any] = {
            "id": self.element_id,
            "title": self.title,
            "sortBy": self.sort_by,
            "descending": self.descending,
            "groups": [],
        }
        row_mask = np.ones(len(self), bool)
        if self.marks is not None:
            loci = self._encode_marks(self.marks, chroms)
            row_mask = loci["chromosome"] >= 0
            data["shape"] = self.marks.shape
            data["loci"] = {name: values[row_mask].tolist() for name, values in loci.items()}
            data["groups"] = [
                {"label": group, "color": color, "visible": self.marks.is_visible(group)}
                for group, color in self.get_group_colors().items()
            ]
        data["columns"] = [column.to_json(row_mask) for column in self.columns]
        return data


def merge_adjacent_bins(bins: pd.DataFrame, key_column: str, aggregations: Mapping[str, str]) -> pd.DataFrame:
    """Merge adjacent `bins` with equal `key_column` into segments, which get a `length` column.

    `aggregations` maps other columns to a pandas aggregation, such as "mean".
    """
    previous = bins.shift()
    starts_segment = (
        (bins["chrom"] != previous["chrom"])
        | (bins["start"] != previous["end"])
        | (bins[key_column] != previous[key_column])
    )
    aggregations = {"chrom": "first", "start": "min", "end": "max", key_column: "first", **aggregations}
    segments = bins.groupby(starts_segment.cumsum()).agg(aggregations)
    return segments.assign(length=get_lengths(segments)).reset_index(drop=True)
