"""Tables with one row per cell: a sheet of per-cell maps, or the user's labels."""

import pandas as pd

from hiclear.core.arguments import Table, get_source_name
from hiclear.core.errors import InputError
from hiclear.io.text.opening import read_ragged_rows

CELL_COLUMN_NAMES = ("cell", "cell_name", "cell_id", "barcode", "sample")
MAP_COLUMN_NAMES = ("map", "path", "file")


def find_named_column(table: pd.DataFrame, names: tuple[str, ...]) -> str | None:
    """Return the column of `table` that has the earliest of `names`, in any case."""
    columns = {column.lower(): column for column in table.columns}
    return next((columns[name] for name in names if name in columns), None)


def read_cell_rows(source: Table, default_header: list[str] | None = None) -> pd.DataFrame:
    """Return `source` as text, indexed by its cell column, or else by its first. A missing value is "".

    A file's first row is its header, unless `default_header` is given.
    """
    name = get_source_name(source, "cells")
    if isinstance(source, pd.DataFrame):
        has_named_index = not pd.api.types.is_integer_dtype(source.index)
        table = source.reset_index() if has_named_index else source
        table = table.astype(object).fillna("").astype(str).rename(columns=str)
    else:
        rows, _ = read_ragged_rows(source)
        header, *rows = [default_header, *rows] if default_header else rows or [[]]
        table = pd.DataFrame([(row + [""] * len(header))[: len(header)] for row in rows], columns=header)
    if table.empty or table.shape[1] < 2 or table.columns.has_duplicates:
        raise InputError(f"{name}: needs a header with distinct names, a cell column, and at least one other column")
    table = table.set_index(find_named_column(table, CELL_COLUMN_NAMES) or table.columns[0])
    if table.index.has_duplicates:
        raise InputError(f"{name}: lists the cell {table.index[table.index.duplicated()][0]!r} twice; keep one row")
    return table
