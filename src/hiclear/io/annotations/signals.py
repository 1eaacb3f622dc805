"""Signal across individuals: one row per interval and one column per individual."""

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
from hiclear.io.row_errors import create_frame_rejector
from hiclear.io.text.opening import open_table

_METADATA_NAMES = frozenset(
    {"id", "name", "gene", "gene_id", "pid", "gid", "phenotype_id", "length", "width", "strand"}
)
_BED6_COLUMN_COUNT = 6
_MIN_INDIVIDUALS = 3


def _find_individual_columns(header: list[str], is_numeric: list[bool], coordinate_indexes: list[int]) -> list[int]:
    """Return the indexes of the numeric columns after the last coordinate or metadata column, as in QTLtools' BED."""
    if header:
        metadata_indexes = [index for index, name in enumerate(header) if name.lower() in _METADATA_NAMES]
    else:  # the name and the strand, between which there may be a number
        metadata_indexes = [index for index, numeric in enumerate(is_numeric[:_BED6_COLUMN_COUNT]) if not numeric]
    start = max(coordinate_indexes + metadata_indexes) + 1
    return [index for index in range(start, len(is_numeric)) if is_numeric[index]]


def read_signal(source: Table) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the columns chrom, start and end, and the values with shape (intervals, individuals)."""
    source_name = get_source_name(source, "signal")
    if isinstance(source, pd.DataFrame):
        frame = source.reset_index(drop=True)
        reject_rows = create_frame_rejector("signal")
        header = [str(column) for column in frame.columns]
        if not set(COORDINATE_COLUMNS) <= set(header):
            raise InputError(f"{source_name} needs the columns chrom, start and end; rename its columns")
        is_numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]
        indexes = _find_individual_columns(header, is_numeric, [header.index(name) for name in COORDINATE_COLUMNS])
        values = frame.iloc[:, indexes].apply(pd.to_numeric, errors="coerce")
    else:
        table = open_table(source)
        reject_rows = table.reject_rows
        header = table.header or []
        columns = find_coordinate_columns(table)
        is_numeric = [table.is_numeric(index) for index in range(table.width)]
        indexes = _find_individual_columns(header, is_numeric, [index for index, _ in columns.values()])
        frame = pd.concat(table.iter_chunks(columns | {str(index): (index, float) for index in indexes}))
        values = frame.iloc[:, len(columns) :]
    if len(indexes) < _MIN_INDIVIDUALS:
        raise InputError(
            f"{source_name}: has values for {len(indexes)} individuals, too few for correlations; give at least "
            f"{_MIN_INDIVIDUALS} columns after the chromosome, start and end"
        )
    reject_rows(~np.isfinite(values).all(axis=1), "a value is missing or infinite; fill it in, or drop the row")
    intervals = shift_granges_starts(validate_intervals(frame, reject_rows), header)
    return intervals.reset_index(drop=True), values.to_numpy(float)
