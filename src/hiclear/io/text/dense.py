"""Square matrices in text: unlabelled, with row or column names, or with bin coordinates before each row."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from hiclear.core.errors import InputError
from hiclear.core.limits import MAX_DENSE_ROWS, check_limit
from hiclear.io.text.fields import MISSING_VALUES, WHITESPACE, get_column, is_label, is_number
from hiclear.io.text.parsing import RowBlock
from hiclear.io.text.table import TextTable

_MAX_LABEL_COLUMNS = 4  # bin id, chromosome, start and end


def _parse_numeric_rows(rows: list[str], delimiter: str | None) -> np.ndarray:
    """Return a 2D array, or raise `ValueError` unless `rows` are equally long and contain only numbers and NA."""
    with suppress(ValueError):  # integers are the fastest to parse
        return np.loadtxt(rows, np.int32, delimiter=delimiter, comments=None, ndmin=2)
    normalized_rows = pa.array([row.replace("NA", "nan") if "A" in row else row for row in rows])
    fields = compute.split_pattern(normalized_rows, delimiter or " ")
    if np.ptp(fields.value_lengths()):
        raise ValueError("the rows differ in length")
    return fields.flatten().cast(pa.float64()).to_numpy().reshape(len(rows), -1)


@dataclass(frozen=True)
class DenseTextMatrix:
    """A `size` by `size` matrix in `table`, whose rows start with `label_column_count` labels."""

    table: TextTable
    size: int
    label_column_count: int

    def iter_blocks(self) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
        """Yield blocks of rows: their labels as strings, indexed by line number, and their values, NaN if missing."""
        for block in self.table.iter_row_blocks():
            try:
                yield self._parse_by_row(block)
            except ValueError:
                yield self._parse_by_column(block)

    def _parse_by_row(self, block: RowBlock) -> tuple[pd.DataFrame, np.ndarray]:
        """Parse wide rows several times faster than `_parse_by_column`, or raise `ValueError` if they are irregular."""
        label_count = self.label_column_count
        delimiter = None if self.table.separator == WHITESPACE else self.table.separator
        if self.table.decimal != "." or delimiter == ";" or b'"' in block.data:
            raise ValueError("the rows may have decimal commas or quotes")
        rows = [line.rstrip().split(delimiter, label_count) for line in block.data.decode().split("\n")[:-1]]
        if not all(len(row) > label_count and row[label_count] for row in rows):
            raise ValueError("a row has no values")
        values = _parse_numeric_rows([row[label_count] for row in rows], delimiter)
        if values.shape != (len(rows), self.size):
            raise ValueError(f"the rows do not have {self.size} values")
        labels = {index: [row[index].strip() for row in rows] for index in range(label_count)}
        return pd.DataFrame(labels, block.line_numbers, dtype=str), values

    def _parse_by_column(self, block: RowBlock) -> tuple[pd.DataFrame, np.ndarray]:
        label_count = self.label_column_count
        width = self.table.width
        dtypes = {index: str if index < label_count else float for index in range(width)}
        columns = self.table.parser.parse(block, dtypes, width)
        labels = pd.DataFrame({index: columns[index] for index in range(label_count)}, block.line_numbers).astype(str)
        return labels, np.column_stack([columns[index] for index in range(label_count, width)])

    def read(self) -> tuple[list[str] | None, np.ndarray]:
        """Return the node names, if any, and the matrix. Columns with the rows' names are put in the rows' order."""
        matrix = np.empty((self.size, self.size))
        row_names: list[str] = []
        row_count = 0
        for labels, values in self.iter_blocks():
            matrix[row_count : row_count + len(values)] = values
            row_count += len(values)
            if self.label_column_count:
                row_names.extend(labels[0])
        column_names = self.table.header and self.table.header[self.label_column_count :]
        if row_names != column_names and sorted(set(row_names)) == sorted(column_names or [""]):
            matrix = matrix[:, pd.Index(column_names).get_indexer(row_names)]
        elif row_names and column_names:
            # Names may differ, because R rewrites column names, but no row's name may label a different column.
            mismatched_names = {row for row, column in zip(row_names, column_names, strict=True) if row != column}
            if any(is_label(name) for name in mismatched_names.intersection(column_names)):
                raise InputError(f"{self.table.path}: its rows and columns name different nodes; give the same in both")
        return row_names or column_names, matrix


def _is_first_row_header(table: TextTable, row_count: int) -> bool:
    """Detect column names such as 0, 1, 2, which look like values but repeat the row names or add an extra row."""
    first_row, *other_rows = table.sample
    if len(other_rows) < 2:
        return False
    if any(map(is_label, first_row[-2:])):
        return sum(map(is_label, first_row[1:])) >= 2
    if row_count == table.width + 1 and all(map(str.isdecimal, first_row)):
        return bool((np.diff(np.array(first_row, float)) > 0).all())
    if row_count != table.width:
        return False
    names = get_column(other_rows, 0)
    diagonal = (row[index] for index, row in enumerate(other_rows, 1))
    if len(set(names)) < len(names) or MISSING_VALUES.issuperset(diagonal):
        return first_row == ["", *map(str, range(row_count - 1))]
    has_names_after_corner = not is_number(first_row[0]) and first_row[1:][: len(names)] == names
    has_names_without_corner = not first_row[-1] and first_row[: len(names)] == names
    return has_names_after_corner or has_names_without_corner


def _has_row_labels(table: TextTable, label_count: int) -> bool:
    """Return whether the first `label_count` columns are labels, and not the values of a truncated matrix."""
    last_labels = get_column(table.sample, label_count - 1)
    if not table.is_numeric(label_count - 1) or (table.header and label_count == 1):
        column_names = (table.header or [])[label_count:]
        are_names = len(set(last_labels)) == len(last_labels) or last_labels == column_names[: len(last_labels)]
        return are_names and all(label.isdecimal() or not is_number(label) for label in last_labels)
    ends = pd.to_numeric(pd.Series(last_labels), errors="coerce")
    if label_count < 3:  # bin ids or positions, which increase except where a chromosome starts
        increasing_fraction = (ends.diff() > 0)[1:].mean()
        return bool((ends % 1 == 0).all() and increasing_fraction > (0.99 if label_count == 1 else 0.9))
    starts = pd.to_numeric(pd.Series(get_column(table.sample, label_count - 2)), errors="coerce")
    is_in_order = (starts >= ends.shift()) | (starts <= 1)
    return bool((starts < ends).mean() > 0.8 and is_in_order.mean() > 0.5)


def _locate_matrix(table: TextTable) -> DenseTextMatrix:
    """Infer the header and the label columns from the numbers of rows and columns."""
    row_count = 0
    for block in table.iter_row_blocks():
        row_count += len(block.line_numbers)
        if row_count > table.width + 1:
            break
    if _is_first_row_header(table, row_count):
        first_row = table.sample[0]
        table = replace(table.promote_first_row(), header=first_row if first_row[-1] else ["", *first_row[:-1]])
        row_count -= 1
    label_count = table.width - row_count
    if not 0 <= label_count <= _MAX_LABEL_COLUMNS or (label_count and not _has_row_labels(table, label_count)):
        row_count_text = f"{row_count:,}" if row_count <= table.width else f"more than {table.width:,}"
        raise InputError(
            f"{table.path}: is not a square matrix, since it has {row_count_text} rows of {table.width:,} columns; "
            "check that it is the right file, and complete"
        )
    return DenseTextMatrix(table, row_count, label_count)


def open_dense_matrix(table: TextTable) -> DenseTextMatrix:
    """Determine which rows and columns of `table` hold the matrix. This counts the rows without parsing them."""
    min_size = table.field_count - _MAX_LABEL_COLUMNS
    check_limit(min_size, MAX_DENSE_ROWS, source=table.path, quantity="the matrix's size", remedy="use a sparse format")
    if table.separator == ";":  # semicolons imply decimal commas
        table.check_thousands_separators(range(table.width))
    if table.column_offset:  # in a matrix, row numbers are node names
        sample = [[str(index), *row] for index, row in enumerate(table.sample)]
        header = ["", *(table.header or [])]
        table = replace(table, column_offset=0, width=table.width + 1, header=header, sample=sample)
    # pandas writes NaN as an empty field, so a masked bin looks like padding. Keep it if that makes the matrix square.
    is_padded = table.width < table.field_count or any(line.endswith(table.separator) for line in table.preamble)
    if is_padded or any("" in row for row in table.sample):
        with suppress(InputError):
            return _locate_matrix(table.include_empty_rows())
    return _locate_matrix(table)
