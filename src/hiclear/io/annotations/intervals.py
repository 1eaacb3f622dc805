"""Genomic intervals: BED and related formats, and the output tables of boundary and domain callers."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from hiclear.core.arguments import PathLike, Table, Tables, to_list
from hiclear.core.errors import EmptyError, InputError
from hiclear.core.formatting import format_list
from hiclear.core.limits import MAX_COORDINATE_BP
from hiclear.io.row_errors import RowRejector, create_frame_rejector
from hiclear.io.text.fields import find_column
from hiclear.io.text.layouts import BED, INTERVAL_LAYOUTS, TableLayout
from hiclear.io.text.opening import open_table
from hiclear.io.text.recognition import detect_layout, match_header
from hiclear.io.text.table import TextTable

NO_NAME = "."
COORDINATE_COLUMNS = ["chrom", "start", "end"]
_TOTALS_LABEL = re.compile(r"(grand |sub)?(totals?|sum|mean|average):?", re.IGNORECASE)


def validate_intervals(frame: pd.DataFrame, reject_rows: RowRejector, suffix: str = "") -> pd.DataFrame:
    """Validate the columns chrom, start and end, each named with `suffix`, and return them as str and int64."""
    chrom = frame[f"chrom{suffix}"]
    start = pd.to_numeric(frame[f"start{suffix}"], errors="coerce").astype(float)
    end = pd.to_numeric(frame[f"end{suffix}"], errors="coerce").astype(float)
    reject_rows(chrom.isna() | (chrom == ""), "the chromosome is missing; fill it in")
    totals_labels = [name for name in chrom.unique() if _TOTALS_LABEL.fullmatch(str(name))]
    reject_rows(chrom.isin(totals_labels), "is a row of totals, not an interval; remove it")
    reject_rows(~((start % 1 == 0) & (end % 1 == 0)), "the start or the end is not an integer; correct it")
    reject_rows(start < 0, "the start is negative; correct it")
    reject_rows(end < start, "the interval ends before it starts; correct it")
    reject_rows(end > MAX_COORDINATE_BP, f"the end is past the limit of {MAX_COORDINATE_BP:,}; correct it")
    columns = {"chrom": chrom.astype(str), "start": start.astype(np.int64), "end": end.astype(np.int64)}
    return pd.DataFrame(columns).add_suffix(suffix)


def find_coordinate_columns(table: TextTable) -> dict[str, tuple[int, type]]:
    """Return the column specs of chrom, start and end: the first three columns, unless the header names others."""
    if table.width < 3:
        raise InputError(f"{table.path}: has {table.width} columns; intervals need a chromosome, a start and an end")
    indexes = match_header(table.header or [], BED) or {"chrom": 0, "start": 1, "end": 2}
    return {"chrom": (indexes["chrom"], str), "start": (indexes["start"], int), "end": (indexes["end"], int)}


def shift_granges_starts(intervals: pd.DataFrame, header: Sequence[str] | None) -> pd.DataFrame:
    """Return `intervals` with 0-based starts if `header` is that of Bioconductor's GRanges, which is 1-based.

    A start of 0 shows that the table was made from BED without conversion.
    """
    is_one_based = find_column(header or [], "seqnames") is not None and (intervals["start"] > 0).all()
    return intervals.assign(start=intervals["start"] - 1) if is_one_based else intervals


def _find_boundary_column(header: list[str], source_name: str, window_bp: int | None) -> int:
    """Return the index of the `is_boundary` column for `window_bp`. cooltools writes one column per window."""
    index_by_window = {
        re.sub(r"\D", "", name): index for index, name in enumerate(header) if re.match("(?i)is.boundary", name)
    }
    if len(index_by_window) == 1:
        return index_by_window.popitem()[1]
    if str(window_bp) not in index_by_window:
        raise InputError(
            f"{source_name}: has boundaries for the windows {format_list(index_by_window)}; choose one with --window"
        )
    return index_by_window[str(window_bp)]


def _read_interval_file(path: PathLike, window_bp: int | None) -> tuple[pd.DataFrame, TableLayout]:
    table = open_table(path)
    match = detect_layout(table, INTERVAL_LAYOUTS)
    layout = match.layout if match else BED
    columns = dict(match.columns if match else find_coordinate_columns(table))
    if "name" in columns and columns["name"][0] == find_column(table.header or [], "width"):  # as in GRanges
        del columns["name"]
    if "is_boundary" in columns:
        columns["is_boundary"] = (_find_boundary_column(table.header or [], table.path, window_bp), str)
    intervals = _convert_to_bed(table.read(columns, optional=["name"]), layout, table.reject_rows)
    return shift_granges_starts(intervals, table.header), layout


def _read_interval_frame(source: pd.DataFrame, window_bp: int | None) -> tuple[pd.DataFrame, TableLayout]:
    header = [str(name) for name in source.columns]
    layouts = (layout for layout in INTERVAL_LAYOUTS if "chrom" in layout.header_patterns)
    matches = ((match_header(header, layout) or {}, layout) for layout in layouts)
    indexes, layout = max(matches, key=lambda match: len(match[0]))
    if not indexes:
        raise InputError("the table of intervals needs the columns chrom, start and end; rename its columns")
    if "is_boundary" in indexes:
        indexes["is_boundary"] = _find_boundary_column(header, "the table of intervals", window_bp)
    frame = source.iloc[:, list(indexes.values())].set_axis(list(indexes), axis=1).reset_index(drop=True)
    return shift_granges_starts(_convert_to_bed(frame, layout, create_frame_rejector("intervals")), header), layout


def _convert_to_bed(frame: pd.DataFrame, layout: TableLayout, reject_rows: RowRejector) -> pd.DataFrame:
    """Convert `frame`, whose columns are the roles of `layout`, to validated 0-based chrom, start, end and name."""
    if "chrom2" in frame:
        frame = frame.rename(columns={"chrom1": "chrom", "start1": "start", "end1": "end"})
        is_link = (frame["start"] != frame["start2"]) | (frame["end"] != frame["end2"])
        is_link |= frame["chrom"].astype(str) != frame["chrom2"].astype(str)
        reject_rows(is_link, "joins two different intervals, so it is a link and not a domain; give BED")
    if "is_boundary" in frame:
        frame = frame[frame["is_boundary"].astype(str).str.lower().isin(("true", "t", "1", "1.0"))]
    if "locus" in frame:  # such as boundary.3|hg19|chr1:40001-80001, where either coordinate may be 1-based
        frame["chrom"] = frame["locus"].astype(str).str.extract(r"([^|]+):[^:]*$")
        frame[["start", "end"]] -= frame[["start", "end"]] % 10 == 1
    if layout.is_one_based:
        frame["start"] -= frame["start"] > 0
    names = frame["name"].astype(object).fillna("").astype(str).replace("", NO_NAME) if "name" in frame else NO_NAME
    return validate_intervals(frame, reject_rows).assign(name=names).reset_index(drop=True)


def read_intervals_with_layout(
    source: Table, *, allow_empty: bool = False, window_bp: int | None = None
) -> tuple[pd.DataFrame, TableLayout]:
    """Return the intervals of one table, as `read_intervals` does, and its detected layout.

    `window_bp` selects a window from a table of `cooltools insulation` that has several.
    """
    if isinstance(source, pd.DataFrame):
        return _read_interval_frame(source, window_bp)
    try:
        return _read_interval_file(source, window_bp)
    except EmptyError:
        if not allow_empty:
            raise
        return _read_interval_frame(pd.DataFrame(columns=COORDINATE_COLUMNS), None)


def read_intervals(source: Tables, *, allow_empty: bool = False) -> pd.DataFrame:
    """Return the columns chrom, start, end and name (`NO_NAME` if absent) of all tables, in input order."""
    tables = to_list(source) or [pd.DataFrame()]  # an empty list fails like a table without columns
    frames = [read_intervals_with_layout(table, allow_empty=allow_empty)[0] for table in tables]
    return pd.concat(frames, ignore_index=True)
