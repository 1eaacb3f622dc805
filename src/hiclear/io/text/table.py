"""Reading typed columns from a delimited file whose dialect is known, with errors that name the invalid line."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hiclear.core.errors import EmptyError, InputError
from hiclear.core.limits import MAX_COORDINATE_BP, check_limit
from hiclear.io.row_errors import create_line_error
from hiclear.io.text.fields import get_column, is_mostly_numeric, is_number, matches_row_shape, split_fields
from hiclear.io.text.lines import BLOCK_CHARS, HASH_PREFIXED_NAME, SKIPPED_LINE, iter_line_blocks, read_top_lines
from hiclear.io.text.parsing import RowBlock, RowParser

type ColumnSpecs = Mapping[str, tuple[int, type]]  # name: (column index, str or int or float)

_POINT_GROUPED_NUMBER = re.compile(r"[1-9]\d{0,2}(?:\.\d{3})+")  # such as 10.000


def create_line_formatter(chunk_indexes: list[pd.Index]) -> Callable[[int], str]:
    """Return a function that maps a row index in the concatenated chunks of a table to text such as "line 7"."""
    return lambda row_index: f"line {chunk_indexes[0].append(chunk_indexes[1:])[row_index]}"


def _prefetch_items[Item](items: Iterator[Item]) -> Iterator[Item]:
    """Yield `items`, computing the next one in a background thread. Decompression and parsing release the GIL."""
    executor = ThreadPoolExecutor(1)
    try:
        future = executor.submit(next, items, None)
        while (item := future.result()) is not None:
            future = executor.submit(next, items, None)
            yield item
    finally:
        executor.shutdown(wait=False)  # after an error this runs in the garbage collector, where waiting can deadlock


@dataclass(frozen=True)
class TextTable:
    """A delimited file whose dialect is known. Column indexes are 0-based and exclude any column of row numbers."""

    path: str
    preamble: list[str]  # every line above the first data row: comments, titles and the header
    header: list[str] | None  # one name per column; may come from a comment such as `#chrom start end`
    sample: list[list[str]]  # the first data rows, each with `width` fields
    width: int  # the number of columns
    separator: str
    decimal: str
    field_count: int  # fields per line, including the row number and trailing empty fields
    column_offset: int  # 1 if R or pandas wrote row numbers, otherwise 0
    numeric_indexes: list[int]  # the numeric fields among the first few of a line
    keeps_empty_rows: bool = False
    keeps_hash_rows: bool = False  # whether a line that starts with `#` is a row if it has the shape of one

    @property
    def parser(self) -> RowParser:
        return RowParser(self.path, self.separator, self.decimal, self.field_count, self.width + self.column_offset)

    @property
    def is_tall(self) -> bool:
        """Whether the table has too many rows to be a square matrix."""
        return len(self.sample) > self.field_count + 1

    def include_empty_rows(self) -> TextTable:
        """Return a copy without a header, in which every full-width line is a row, even if its fields are empty."""
        lines = [line for line, _ in read_top_lines(self.path)]
        rows = {
            index: fields
            for index, line in enumerate(lines)
            if len(fields := split_fields(line, self.separator)) == self.field_count
            and (not line.startswith("#") or self._is_row(line))
        }
        preamble = lines[: min(rows, default=0)]
        sample = list(rows.values()) or self.sample
        return replace(
            self, preamble=preamble, header=None, sample=sample, width=self.field_count, keeps_empty_rows=True
        )

    def promote_first_row(self) -> TextTable:
        """Return a copy in which the first data row is the header."""
        header, *sample = self.sample
        if not sample:
            raise EmptyError(f"{self.path}: has a header but no rows; check how it was created")
        return replace(self, preamble=[*self.preamble, ""], header=header, sample=sample)

    def _has_row_shape(self, line: str) -> bool:
        return matches_row_shape(split_fields(line, self.separator), self.field_count, self.numeric_indexes)

    def _is_row(self, line: str) -> bool:
        if self.keeps_hash_rows and HASH_PREFIXED_NAME.match(line):
            return self._has_row_shape(line)
        return not SKIPPED_LINE.fullmatch(line) or (
            self.keeps_empty_rows and line == self.separator * (self.field_count - 1)
        )

    def _is_commented_row(self, line: str) -> bool:
        if not line.startswith(("#", '"#')) or self._is_row(line):
            return False
        if HASH_PREFIXED_NAME.match(line):
            return len(split_fields(line, self.separator)) == self.field_count
        return bool(self.numeric_indexes) and self._has_row_shape(line.lstrip("# "))

    def count_commented_rows(self) -> int:
        """Return the number of comments below the header that have the shape of a data row."""
        header_end = len(self.preamble) if self.header else 0
        blocks = (block.drop_through(header_end) for block in iter_line_blocks(self.path) if b"#" in block.data)
        return sum(self._is_commented_row(line) for block in blocks for line in block.split_lines())

    def is_numeric(self, column_index: int) -> bool:
        """Return whether the sampled values of a column are mostly numbers, or all NaN."""
        return is_mostly_numeric(get_column(self.sample, column_index))

    def create_error(self, line_number: int, message: str) -> InputError:
        return create_line_error(self.path, line_number, message)

    def reject_rows(self, is_invalid: pd.Series, message: str) -> None:
        """Raise `InputError` for the first true value of `is_invalid`, which is indexed by line number."""
        if is_invalid.any():
            raise self.create_error(is_invalid.idxmax(), message)

    def check_thousands_separators(self, column_indexes: Iterable[int]) -> None:
        """Reject a number such as 10.000, which is ten thousand in many locales, unless another is like 0.5."""
        fields = (field for index in column_indexes for field in get_column(self.sample, index))
        ambiguous_number = next(filter(_POINT_GROUPED_NUMBER.fullmatch, fields), None)
        numbers_with_point = (field for row in self.sample for field in row if "." in field and is_number(field))
        if ambiguous_number and all(map(_POINT_GROUPED_NUMBER.fullmatch, numbers_with_point)):
            raise InputError(
                f"{self.path}: the point in {ambiguous_number} could mark thousands or decimals; "
                "save the file with tabs, and integers as plain digits"
            )

    def read(self, columns: ColumnSpecs, *, optional: Collection[str] = ()) -> pd.DataFrame:
        """Return all rows of `columns`, as described in `iter_chunks`."""
        chunks = list(self.iter_chunks(columns, optional=optional))
        if not chunks:
            raise EmptyError(f"{self.path}: has only rows that start with #; add a header if they are not comments")
        categorical_names = [name for name, (_, dtype) in columns.items() if dtype is str]
        frame = pd.concat([chunk.drop(columns=categorical_names) for chunk in chunks])
        for name in categorical_names:
            frame[name] = pd.api.types.union_categoricals([chunk[name] for chunk in chunks])
        return frame[list(columns)]

    def iter_chunks(self, columns: ColumnSpecs, *, optional: Collection[str] = ()) -> Iterator[pd.DataFrame]:
        """Yield the rows of `columns` in chunks of a few megabytes, indexed by line number.

        `str` gives a categorical of the unconverted text, `int` gives integers of at most `MAX_COORDINATE_BP`, and
        `float` gives numbers with NaN for missing values. Only `optional` columns may be absent from a row, and only
        they and `float` columns may be empty.
        """
        dtypes = dict(columns.values())
        if max(dtypes) >= self.width:
            raise self.create_error(len(self.preamble) + 1, f"has {self.width} columns; it needs {max(dtypes) + 1}")
        ambiguous_dtypes = (int, float) if self.separator == ";" else (int,)  # semicolons imply decimal commas
        self.check_thousands_separators(index for index, dtype in dtypes.items() if dtype in ambiguous_dtypes)
        field_indexes = {name: index + self.column_offset for name, (index, _) in columns.items()}
        field_dtypes = {index + self.column_offset: dtype for index, dtype in dtypes.items()}
        min_field_count = max(index for name, index in field_indexes.items() if name not in optional) + 1
        parsed_blocks = (
            (block.line_numbers, self.parser.parse(block, field_dtypes, min_field_count))
            for block in self.iter_row_blocks()
        )
        for line_numbers, parsed_fields in _prefetch_items(parsed_blocks):
            chunk = {name: parsed_fields[index] for name, index in field_indexes.items()}
            for name, (_, dtype) in columns.items():
                label = f"column {field_indexes[name] + 1}"
                if dtype is int:
                    chunk[name] = self._validate_integers(chunk[name], line_numbers, label)
                elif dtype is str and name not in optional and "" in chunk[name].categories:
                    self.reject_rows(pd.Series(chunk[name] == "", line_numbers), f"{label} is empty; fill it in")
            yield pd.DataFrame(chunk, line_numbers, copy=False)

    def _validate_integers(self, values: np.ndarray, line_numbers: pd.Index, column_label: str) -> np.ndarray:
        is_invalid = (values > MAX_COORDINATE_BP) | (values < -MAX_COORDINATE_BP)
        if values.dtype.kind == "f":
            is_invalid |= values != np.rint(values)
        if is_invalid.any():
            line_number = line_numbers[is_invalid.argmax()]
            value = float(values[is_invalid.argmax()])
            source = f"{self.path}, line {line_number}"
            check_limit(abs(value), MAX_COORDINATE_BP, source=source, quantity=column_label, remedy="correct it")
            problem = "has no value" if np.isnan(value) else f"holds {value:g}"
            raise self.create_error(line_number, f"{column_label} {problem}; it needs an integer")
        return values.astype(np.int64, copy=False)

    def iter_row_blocks(self) -> Iterator[RowBlock]:
        """Yield the unparsed data rows in blocks, which are read in a background thread."""
        return _prefetch_items(self._read_row_blocks())

    def _read_row_blocks(self) -> Iterator[RowBlock]:
        # Each call of the parser has an overhead per column, so wide tables are read in larger blocks.
        for full_block in iter_line_blocks(self.path, max(BLOCK_CHARS, self.field_count * 1000)):
            block = full_block.drop_through(len(self.preamble))
            start = block.first_line_number
            if block.has_skipped_lines():
                rows = {number: line for number, line in enumerate(block.split_lines(), start) if self._is_row(line)}
                if rows:
                    yield RowBlock(pd.Index(np.fromiter(rows, np.int64)), "\n".join([*rows.values(), ""]).encode())
            elif block.data:
                yield RowBlock(pd.RangeIndex(start, start + len(block.newline_offsets)), block.data)
