"""Reading a track from a bedGraph, a BED, a table with a header, or a data frame."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from hiclear.core.arguments import Table, get_source_name
from hiclear.core.errors import InputError
from hiclear.io.annotations.intervals import (
    COORDINATE_COLUMNS,
    find_coordinate_columns,
    shift_granges_starts,
    validate_intervals,
)
from hiclear.io.annotations.track_columns import TableSchema, TrackColumns, select_track_columns
from hiclear.io.row_errors import create_frame_rejector
from hiclear.io.text.fields import MISSING_VALUES, split_fields
from hiclear.io.text.opening import open_table
from hiclear.io.text.table import TextTable

_ROLE_TYPES = {"value": float, "score": float, "name": str, "color": str}
_COMPARTMENT_LABEL = r"^([AB])[\d.]*$"  # such as A, B2 or A.1.2
_BEDTOOLS_HEADER = "#1_usercol"
_RGB_COLOR = r"^(\d{1,3}), ?(\d{1,3}), ?(\d{1,3})$"


class TrackTable(NamedTuple):
    rows: pd.DataFrame  # chrom, start and end, and optionally value and color
    quantity: str
    has_signal: bool = True


def _get_role_indexes(columns: TrackColumns) -> dict[str, int]:
    return {role: index for role in _ROLE_TYPES if (index := getattr(columns, role)) is not None}


def _read_frame(source: pd.DataFrame) -> tuple[pd.DataFrame, TableSchema, TrackColumns]:
    header = [str(name) for name in source.columns]
    if not set(COORDINATE_COLUMNS) <= set(header):
        raise InputError("the table of the track needs the columns chrom, start and end; rename its columns")
    is_numeric = [pd.api.types.is_any_real_numeric_dtype(dtype) for dtype in source.dtypes]
    coordinate_indexes = [header.index(name) for name in COORDINATE_COLUMNS]
    schema = TableSchema(get_source_name(source, "the track"), header, is_numeric, coordinate_indexes)
    columns = select_track_columns(schema, None)
    frame = source.reset_index(drop=True)
    roles = {role: frame.iloc[:, index] for role, index in _get_role_indexes(columns).items()}
    roles |= {role: pd.to_numeric(roles[role], errors="coerce") for role in roles if _ROLE_TYPES[role] is float}
    return validate_intervals(frame, create_frame_rejector("the track")).assign(**roles), schema, columns


def _get_header(table: TextTable) -> list[str] | None:
    """Return the header, which may be that of `bedtools nuc`: a comment whose names start with digits."""
    last_line = "".join(table.preamble[-1:])
    if last_line.startswith(_BEDTOOLS_HEADER):
        names = split_fields(last_line.removeprefix("#"), table.separator)
        return names[: table.width] if len(names) >= table.width else None
    return table.header


def _read_file(path: str, selector: str | None) -> tuple[pd.DataFrame, TableSchema, TrackColumns]:
    table = open_table(path)
    coordinates = find_coordinate_columns(table)
    # A column whose first rows are empty, as at a telomere, counts as numeric.
    is_numeric = [table.is_numeric(i) or not any(row[i] for row in table.sample) for i in range(table.width)]
    coordinate_indexes = [index for index, _ in coordinates.values()]
    schema = TableSchema(path, _get_header(table), is_numeric, coordinate_indexes, table.sample[0], table.column_offset)
    columns = select_track_columns(schema, selector)
    roles = {role: (index, _ROLE_TYPES[role]) for role, index in _get_role_indexes(columns).items()}
    frame = table.read(coordinates | roles, optional=["name", "score", "color"])
    intervals = shift_granges_starts(validate_intervals(frame, table.reject_rows), table.header)
    return intervals.assign(**frame[list(roles)]), schema, columns


def _is_tiling(rows: pd.DataFrame) -> bool:
    """Return whether most intervals start where the one before ends, in 0-based or in 1-based coordinates."""
    rows = rows.sort_values(["chrom", "start"])
    gaps_bp = (rows["start"] - rows.groupby("chrom")["end"].shift()).dropna()
    return bool(gaps_bp.between(0, 1).mean() > 0.5)


def _convert_compartment_labels(names: pd.Series) -> pd.Series | None:
    """Return 1 for each name in A and -1 for each in B, or None unless `names` are such labels."""
    labels = pd.Series(names.dropna().unique()).astype(str)
    labels = labels[~labels.isin(MISSING_VALUES)]
    signs = labels.str.extract(_COMPARTMENT_LABEL, expand=False).map({"A": 1.0, "B": -1.0})
    if signs.isna().any() or signs.nunique() < 2:
        return None
    return names.astype(str).map(dict(zip(labels, signs, strict=True)))


def _convert_colors(item_rgb: pd.Series) -> pd.Series | None:
    """Return BED's itemRgb in hexadecimal, or None if no row has a colour. The others are black, as in BED."""
    texts = pd.Series(item_rgb.unique()).astype(str)
    channels = texts.str.extract(_RGB_COLOR).astype(float)
    if channels.isna().all(axis=None):
        return None
    colors = ["#" + bytes(rgb).hex() for rgb in channels.fillna(0).clip(upper=255).to_numpy(np.uint8)]
    return item_rgb.astype(str).map(dict(zip(texts, colors, strict=True)))


def read_track_table(source: Table, selector: str | None = None) -> TrackTable:
    """Read the track in `source`. `selector` is the name or the 1-based number of a file's column of values."""
    frame, schema, columns = (
        _read_frame(source) if isinstance(source, pd.DataFrame) else _read_file(str(source), selector)
    )
    rows = frame[COORDINATE_COLUMNS]

    def create_signal(values: pd.Series, index: int) -> TrackTable:
        return TrackTable(rows.assign(value=values.astype(float)), f"column {schema.describe_column(index)}")

    if columns.value is not None:
        return create_signal(frame["value"], columns.value)
    if columns.color is not None and (colors := _convert_colors(frame["color"])) is not None:
        rows = rows.assign(color=colors)
    # The coverage of intervals that tile the genome says nothing, so their content is in another column.
    is_tiling = _is_tiling(rows)
    score_index = columns.score if is_tiling and "score" in frame and frame["score"].nunique() > 1 else None
    # Beside A and B labels, a score without negative values is a confidence or a magnitude.
    if columns.name is not None and (score_index is None or frame["score"].min() >= 0):
        signs = _convert_compartment_labels(frame["name"])
        if signs is not None:
            return create_signal(signs, columns.name)
    if score_index is not None:
        return create_signal(frame["score"], score_index)
    if is_tiling and columns.ambiguous and "color" not in rows:
        raise schema.create_column_error("no column name identifies its signal", columns.ambiguous)
    return TrackTable(rows, "the interval coverage", has_signal=not is_tiling)
