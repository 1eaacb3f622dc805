"""Parsing a block of rows into typed columns: with Arrow if the rows are regular, and otherwise row by row."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from hiclear.io.row_errors import create_line_error
from hiclear.io.text.fields import MISSING_VALUES, WHITESPACE, count_unpadded_fields, split_fields

_ARROW_TYPES = {str: pa.dictionary(pa.int32(), pa.string()), int: pa.int64(), float: pa.float64()}


class RowBlock(NamedTuple):
    """Data rows in UTF-8, each terminated by LF, without comments or blank lines."""

    line_numbers: pd.Index
    data: bytes


def _create_categorical(codes: np.ndarray, categories: Iterable[str]) -> pd.Categorical:
    """Return a categorical with stripped `categories`, merging those that become equal."""
    names = [category.strip() for category in categories]
    code_by_name = {name: code for code, name in enumerate(dict.fromkeys(names))}
    if len(code_by_name) < len(names):
        codes = np.array([code_by_name[name] for name in names])[codes]
    return pd.Categorical.from_codes(codes, pd.Index(list(code_by_name), dtype=object), validate=False)


def _collapse_whitespace(block: RowBlock) -> RowBlock:
    return block._replace(data=b"".join(b" ".join(row.split()) + b"\n" for row in block.data.splitlines()))


class RowParser(NamedTuple):
    """The parser of one file. Field indexes are 0-based and include any column of row numbers."""

    path: str
    separator: str
    decimal: str
    field_count: int
    unpadded_field_count: int  # excludes trailing empty fields

    def parse(self, block: RowBlock, dtypes: Mapping[int, type], min_field_count: int) -> dict[int, Any]:
        """Return a column for each field index in `dtypes`: a categorical for `str`, or numbers with NaN if missing.

        A row with fewer than `min_field_count` fields raises `InputError`.
        """
        has_quotes = self._has_quoted_field(block.data)
        if has_quotes and (block.data.count(b'"') % 2 or (self.separator != WHITESPACE and b' "' in block.data)):
            return self._parse_row_by_row(block, dtypes, min_field_count)
        with suppress(pa.ArrowInvalid):
            return self._parse_with_arrow(block, dtypes)
        # Retry with single spaces, with short rows padded, and with floats for integers, which may be written as 1e+05.
        if self.separator == WHITESPACE and not has_quotes:
            block = _collapse_whitespace(block)
        float_dtypes = {index: float if dtype is int else dtype for index, dtype in dtypes.items()}
        with suppress(pa.ArrowInvalid):
            return self._parse_with_arrow(block if has_quotes else self._pad_rows(block, min_field_count), float_dtypes)
        return self._parse_row_by_row(block, dtypes, min_field_count)

    @property
    def _delimiter(self) -> str:
        return " " if self.separator == WHITESPACE else self.separator

    def _pad_rows(self, block: RowBlock, min_field_count: int) -> RowBlock:
        """Append empty fields to the rows that have at least `min_field_count` fields, but not all."""
        data = np.frombuffer(block.data, np.uint8)
        line_ends = np.flatnonzero(data == ord("\n"))
        field_counts = np.diff(np.searchsorted(np.flatnonzero(data == ord(self._delimiter)), line_ends), prepend=0) + 1
        omitted_counts = np.where(field_counts >= min_field_count, self.field_count - field_counts, 0).clip(0)
        if not omitted_counts.any():
            return block
        return block._replace(data=np.insert(data, line_ends.repeat(omitted_counts), ord(self._delimiter)).tobytes())

    def _has_quoted_field(self, data: bytes) -> bool:
        """Return whether a field starts with a quote. Elsewhere, as in base qualities, it is an ordinary character."""
        return b'"' in data and bool(re.search(f'(?m)(?:^|{self.separator}) *"'.encode(), data))

    def _parse_with_arrow(self, block: RowBlock, dtypes: Mapping[int, type]) -> dict[int, Any]:
        arrow_types = {str(index): _ARROW_TYPES[dtype] for index, dtype in dtypes.items()}
        column_names = list(map(str, range(self.field_count)))
        table = csv.read_csv(
            pa.BufferReader(block.data),
            csv.ReadOptions(column_names=column_names, use_threads=False, block_size=2**30),
            csv.ParseOptions(delimiter=self._delimiter),
            csv.ConvertOptions(
                column_types=arrow_types,
                include_columns=list(arrow_types),
                null_values=list(MISSING_VALUES),
                decimal_point=self.decimal,
            ),
        )
        if len(table) != len(block.line_numbers):
            raise pa.ArrowInvalid("a quoted field spans lines")
        columns = (column.chunk(0) for column in table.combine_chunks().columns)
        return {
            index: _create_categorical(column.indices.to_numpy(), column.dictionary.to_pylist())
            if dtype is str
            else column.to_numpy(zero_copy_only=False)
            for (index, dtype), column in zip(dtypes.items(), columns, strict=True)
        }

    def _parse_row_by_row(self, block: RowBlock, dtypes: Mapping[int, type], min_field_count: int) -> dict[int, Any]:
        """Parse rows that Arrow rejects, such as padded ones, or raise an error that names the invalid line."""
        rows = []
        for line_number, line in zip(block.line_numbers, block.data.decode().split("\n"), strict=False):
            fields = split_fields(line, self.separator)
            if len(fields) < min_field_count or count_unpadded_fields(fields) > self.field_count:
                message = f"the number of fields is {len(fields)}, not {self.unpadded_field_count}; correct the row"
                raise create_line_error(self.path, line_number, message)
            if line.count('"') % 2 and self._has_quoted_field(line.encode()):
                raise create_line_error(self.path, line_number, "has an unclosed quotation mark; correct the row")
            rows.append(fields[: self.field_count] + [""] * (self.field_count - len(fields)))
        frame = pd.DataFrame(rows, block.line_numbers, dtype=object)
        return {
            index: _create_categorical(*pd.factorize(frame[index]))
            if dtype is str
            else self._parse_numbers(frame[index])
            for index, dtype in dtypes.items()
        }

    def _parse_numbers(self, fields: pd.Series) -> np.ndarray:
        """Convert `fields`, which is indexed by line number and named by its field index, to floats."""
        # With decimal commas, a point is invalid.
        normalized = fields if self.decimal == "." else fields.str.replace(".", "?").str.replace(",", ".")
        numbers = pd.to_numeric(normalized, errors="coerce").astype(np.float64)
        is_invalid = numbers.isna() & ~fields.isin(MISSING_VALUES)
        if is_invalid.any():
            line_number = is_invalid.idxmax()
            problem = f"column {fields.name + 1} holds {fields[line_number][:40]!r}, which is not a number"
            raise create_line_error(self.path, line_number, f"{problem}; write numbers as 1234{self.decimal}5")
        return numbers.to_numpy()
