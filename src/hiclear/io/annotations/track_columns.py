"""Selecting the column of a table that holds a track's values: by its name, or by the BED and bedGraph formats."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from hiclear.core.arguments import PathLike
from hiclear.core.errors import InputError
from hiclear.core.formatting import format_list

# In order of priority. The names are those of cooltools, dcHiC, HOMER, FAN-C, bioframe and `bedtools nuc`.
_VALUE_NAMES = (
    re.compile(
        r"(e|ev|pc|eig|eigen|eigenvector)_?1|eigenvector|eigen|ev|(pct_|frac_)?gc(_content|_fraction|_percent)?"
    ),
    re.compile(r"value|signal"),
)
_NON_SIGNAL_NAMES = re.compile(r"weight|kr|vc|vc_sqrt|scale|index|id|bin|bin_id|name|width|length|")
_BEDTOOLS_PREFIX = re.compile(r"^#?\d+_")  # as in 5_pct_gc
_BED_COLUMN_NAMES = ("chrom", "start", "end", "name", "score", "strand", "thickstart", "thickend", "itemrgb")
_BEDGRAPH_WIDTH = 4
_STRAND_INDEX = 5
_STRANDS = frozenset("+-.*")


class TrackColumns(NamedTuple):
    """Column indexes. A table without `value` holds intervals."""

    value: int | None = None
    name: int | None = None
    score: int | None = None
    color: int | None = None
    ambiguous: Sequence[int] = ()  # numeric columns, none of which its name or its position marks as the value


@dataclass(frozen=True)
class TableSchema:
    source_name: str
    header: Sequence[str] | None
    is_numeric: Sequence[bool]
    coordinate_indexes: Sequence[int]
    first_row: Sequence[str] = ()
    column_offset: int = 0  # the number of columns of row numbers, which the indexes exclude

    def describe_column(self, index: int) -> str:
        """Return the column's name, or its 1-based number if it has none."""
        name = self.header[index] if self.header else ""
        return name or str(index + self.column_offset + 1)

    def list_numeric_columns(self) -> list[int]:
        return [i for i, is_numeric in enumerate(self.is_numeric) if is_numeric and i not in self.coordinate_indexes]

    def create_column_error(self, problem: str, indexes: Sequence[int]) -> InputError:
        """Return an error that states `problem` and asks for one of the columns `indexes`."""
        if not indexes:
            return InputError(f"{self.source_name}: {problem}, and no numeric column; give a table that has one")
        remedy = f"as {self.source_name}::COLUMN" if self.first_row else "and drop the others"
        choices = format_list(map(self.describe_column, indexes))
        return InputError(f"{self.source_name}: {problem}; choose one of the columns {choices} {remedy}")


def split_column_selector(source: PathLike) -> tuple[str, str | None]:
    """Split `FILE::COLUMN`. The column is None if there is none, or if a file has the whole name."""
    path, separator, selector = os.fspath(source).rpartition("::")
    return (path, selector) if separator and not Path(source).exists() else (os.fspath(source), None)


def _normalize_name(name: str) -> str:
    return _BEDTOOLS_PREFIX.sub("", name).strip().lower().replace(" ", "_")


def _find_selected_column(schema: TableSchema, selector: str) -> int:
    indexes = schema.list_numeric_columns()
    matches = (
        [i for i in indexes if schema.describe_column(i) == selector]
        or [i for i in indexes if _normalize_name(schema.describe_column(i)) == _normalize_name(selector)]
        or [i for i in indexes if str(i + schema.column_offset + 1) == selector]
    )
    if len(matches) != 1:
        count = "several numeric columns" if matches else "no numeric column"
        raise schema.create_column_error(f"has {count} {selector!r}", indexes)
    return matches[0]


def _select_by_header(schema: TableSchema, header: Sequence[str]) -> TrackColumns:
    names = {i: _normalize_name(name) for i, name in enumerate(header) if i not in schema.coordinate_indexes}
    numeric_indexes = schema.list_numeric_columns()
    for pattern in _VALUE_NAMES:
        matches = [index for index, name in names.items() if pattern.fullmatch(name)]
        if len(matches) > 1:
            raise schema.create_column_error("has several signals", matches)
        if matches:
            return TrackColumns(value=matches[0])
    candidates = [index for index in numeric_indexes if not _NON_SIGNAL_NAMES.fullmatch(names[index])]
    index_by_name = {name: index for index, name in names.items()}
    if score_indexes := [index for index in candidates if names[index] == "score"]:
        candidates = score_indexes
    first_index = min(names, default=None)
    if first_index in numeric_indexes and names[first_index] not in ("name", "id", "width"):
        if len(candidates) != 1:
            raise schema.create_column_error("no column name identifies its signal", numeric_indexes)
        return TrackColumns(value=candidates[0])
    return TrackColumns(
        name=index_by_name.get("name", first_index),
        score=candidates[0] if len(candidates) == 1 else None,
        color=index_by_name.get("itemrgb"),
        ambiguous=candidates if len(candidates) > 1 else (),
    )


def _select_by_position(schema: TableSchema) -> TrackColumns:
    width = len(schema.is_numeric)
    numeric_indexes = schema.list_numeric_columns()
    if width == _BEDGRAPH_WIDTH and numeric_indexes:
        return TrackColumns(value=numeric_indexes[0])
    indexes = {name: index for index, name in enumerate(_BED_COLUMN_NAMES[:width])}
    has_strand = width > _STRAND_INDEX and schema.first_row[_STRAND_INDEX] in _STRANDS
    score_index = indexes.get("score") if indexes.get("score") in numeric_indexes else None
    if has_strand or numeric_indexes == [score_index]:
        return TrackColumns(name=indexes["name"], score=score_index, color=indexes.get("itemrgb"))
    return TrackColumns(name=indexes.get("name"), ambiguous=numeric_indexes)


def select_track_columns(schema: TableSchema, selector: str | None) -> TrackColumns:
    """Return the columns of a track. `selector` is the name or the 1-based number that the user gave, if any."""
    if selector is not None:
        return TrackColumns(value=_find_selected_column(schema, selector))
    return _select_by_header(schema, schema.header) if schema.header else _select_by_position(schema)
