"""Detecting the separator, header and first data row of a delimited file from its first lines."""

import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from hiclear.core.arguments import PathLike
from hiclear.core.errors import EmptyError
from hiclear.core.limits import MAX_COLUMNS, check_limit
from hiclear.io.text.fields import (
    WHITESPACE,
    count_unpadded_fields,
    get_column,
    is_localized_number,
    is_mostly_numeric,
    is_number,
    is_word,
    matches_row_shape,
    split_fields,
)
from hiclear.io.text.lines import HASH_PREFIXED_NAME, MIN_SAMPLE_ROWS, SKIPPED_LINE, iter_lines, read_top_lines
from hiclear.io.text.table import TextTable

_MAX_INSPECTED_COLUMNS = 32
_WASHU_INTERVAL = re.compile(r"[^\s,;]+,\d[\d.e+]*,\d[\d.e+]*")  # such as chr1,1000,2000, in one field
_COMMON_HEADER_WORDS = frozenset(
    {"chr", "chrom", "chromosome", "seqnames", "start", "end", "name", "id", "start1", "start2", "x1", "x2", "score"}
)


class _RowShape(NamedTuple):
    """What most data rows have in common."""

    field_count: int
    numeric_indexes: list[int]


def _detect_separator(lines: Sequence[str]) -> str:
    """Return the separator that splits most lines equally. Ties go to the tab, then to the most numeric fields."""

    def rank_separator(separator: str) -> tuple[int, bool, int]:
        rows = [split_fields(line, separator) for line in lines]
        rows_by_width = Counter(len(row) for row in rows if len(row) > 1)
        # Semicolons imply a locale with decimal commas, where 1.234,5 is one number.
        is_numeric_field = is_localized_number if separator == ";" else is_number
        numeric_score = sum(map(is_numeric_field, rows[-1]))
        # An interval counts as three fields, so that the comma does not win by splitting it.
        numeric_score += sum(3 for field in rows[-1] if _WASHU_INTERVAL.fullmatch(field))
        return max(rows_by_width.values(), default=0), separator == "\t", numeric_score

    return max(("\t", ";", ",", WHITESPACE), key=rank_separator)


def _detect_row_shape(rows: list[list[str]], *, may_include_comments: bool) -> _RowShape:
    """Use the last third of `rows`, which is below any titles, or two thirds if rows must outnumber comments."""
    tail_length = max(1, len(rows) * (2 if may_include_comments else 1) // 3)
    tail = rows[-tail_length:]
    field_count = Counter(map(len, tail)).most_common(1)[0][0]
    indexes = range(min(field_count, _MAX_INSPECTED_COLUMNS))
    return _RowShape(field_count, [index for index in indexes if is_mostly_numeric(get_column(tail, index))])


def _is_heading(row: list[str], shape: _RowShape, header_words: Collection[str], value_counts: Counter[str]) -> bool:
    """Return whether `row` is a title or a header. An ambiguous row counts as data, so that none is dropped silently.

    `value_counts` has the frequency of each field value in the sampled rows.
    """
    field_count, numeric_indexes = shape
    is_header_word = [field.lower() in header_words for field in row if field]
    if not numeric_indexes:
        is_long_title = len(row) > field_count and 2 * sum(value_counts[field] > 1 for field in row) <= len(row)
        return all(is_header_word) or count_unpadded_fields(row) < min(2, field_count) or is_long_title
    if len(numeric_indexes) > 1 and all(index < len(row) and is_number(row[index]) for index in numeric_indexes):
        return False
    if len(row) != field_count or count_unpadded_fields(row) == 1:
        word_count = sum(map(is_word, row))
        number_count = sum(map(is_number, row))
        text_column_count = field_count - len(numeric_indexes)
        return word_count >= max(1, number_count) and (word_count > text_column_count or not number_count)
    has_data_like_names = any(value_counts[field] > 1 or re.search(r"\d{3}", field) for field in row)
    if len(numeric_indexes) == 1 and not any(is_header_word) and has_data_like_names:
        return False  # a data row whose only number is malformed
    numeric_fields = [row[index] for index in numeric_indexes]
    return any(map(is_word, numeric_fields)) and (not any(map(is_number, numeric_fields)) or sum(is_header_word) > 1)


def _find_first_data_row(rows: dict[int, list[str]], shape: _RowShape, header_words: Collection[str]) -> int | None:
    """Return the key of the first of `rows` that is not a heading."""
    value_counts = Counter(field for row in rows.values() for field in row[:_MAX_INSPECTED_COLUMNS] if field)
    is_below_header = False
    for index, row in rows.items():
        # With fewer than two numeric columns, a row with one malformed value cannot be told from a row of units.
        if (is_below_header and len(shape.numeric_indexes) < 2) or not _is_heading(
            row, shape, header_words, value_counts
        ):
            return index
        is_below_header |= len(row) == shape.field_count and sum(field.lower() in header_words for field in row) > 1
    # So many rows cannot all be titles: they are names followed by empty fields.
    return min(rows) if len(rows) >= MIN_SAMPLE_ROWS else None


def _select_header(
    headings: list[list[str]], width: int, field_count: int, header_words: Collection[str]
) -> list[str] | None:
    """Among the headings that span all `width` columns, return the last one with the most `header_words`."""
    if candidates := [row for row in reversed(headings) if width <= count_unpadded_fields(row) <= field_count]:
        return max(candidates, key=lambda row: sum(field.lower() in header_words for field in row))
    if headings and count_unpadded_fields(headings[-1]) == width - 1 >= 2 and len(headings[-1]) < field_count:
        return ["", *headings[-1]]  # R writes no name for the column of row names
    return None


def _find_commented_header(
    preamble: list[str], separator: str, width: int, shape: _RowShape, header_words: Collection[str]
) -> list[str] | None:
    """Return the last delimited comment if it spans all `width` columns and is not a commented-out data row."""
    comment = next((line for line in reversed(preamble) if re.match(rf"# *[^# ].*{separator}", line)), "")
    fields = split_fields(comment.lstrip("# "), separator)
    is_like_data = matches_row_shape(fields, *shape) and (shape.numeric_indexes or HASH_PREFIXED_NAME.match(comment))
    if is_like_data and not any(field.lower() in header_words for field in fields):
        fields = []
    return fields if width <= count_unpadded_fields(fields) <= shape.field_count else None


def _has_row_numbers(header: list[str] | None, sample: list[list[str]]) -> bool:
    """Return whether the first column is unnamed and holds unique integers, as R and pandas write them."""
    values = get_column(sample, 0)
    return bool(header and not header[0] and all(map(str.isdigit, values)) and len(set(values)) == len(values))


def _detect_decimal(sample: list[list[str]], separator: str) -> str:
    fields = (field for row in sample for field in row)
    return "," if separator == ";" and any("," in field and is_number(field, ",") for field in fields) else "."


def open_table(path: PathLike, *, header_words: Collection[str] = ()) -> TextTable:
    """Detect the separator, header and first data row of a file. Raise `EmptyError` if it has no data rows.

    A header is identified by words above numeric columns. A table of nodes may have no numeric column, so it needs
    `header_words`, in lower case. Below the header of such a table, a node name may start with `#`.
    """
    top_lines = read_top_lines(path, header_words)
    lines = {index: line for index, (line, is_row) in enumerate(top_lines) if is_row}
    if not lines:
        raise EmptyError(f"{path}: is empty, or contains only comments; check how it was created")
    separator = _detect_separator(list(lines.values())[len(lines) // 3 :])
    rows = {index: split_fields(line, separator) for index, line in lines.items()}
    max_field_count = max(map(len, rows.values()))
    check_limit(
        max_field_count, MAX_COLUMNS, source=path, quantity="the number of columns", remedy="use a sparse format"
    )

    # A line that starts with `#` is a row only if it has the shape of the other rows.
    hash_indexes = {index for index, line in lines.items() if header_words and line.lstrip('"').startswith("#")}
    shape = _detect_row_shape(list(rows.values()), may_include_comments=bool(hash_indexes))
    rows = {index: row for index, row in rows.items() if index not in hash_indexes or matches_row_shape(row, *shape)}

    known_words = _COMMON_HEADER_WORDS | set(header_words)
    data_start = _find_first_data_row(rows, shape, known_words)
    if data_start is None:
        raise EmptyError(f"{path}: has a header but no rows; check how it was created")
    if lines.get(data_start - 1, "").count('"') == 1 == lines[data_start].count('"'):
        data_start -= 1  # the first row continues on a second line, because a quoted field contains a line break
    preamble = [line for line, _ in top_lines[:data_start]]
    headings = [row for index, row in rows.items() if index < data_start]
    padding = [""] * shape.field_count
    sample = [(row + padding)[: shape.field_count] for index, row in rows.items() if index >= data_start]

    width = max(map(count_unpadded_fields, sample))
    header = _select_header(headings, width, shape.field_count, known_words)
    header = header or _find_commented_header(preamble, separator, width, shape, known_words)
    width = max(width, count_unpadded_fields(header or []))
    column_offset = int(_has_row_numbers(header, sample))
    return TextTable(
        path=os.fspath(path),
        preamble=preamble,
        header=header and header[column_offset:width],
        sample=[row[column_offset:width] for row in sample],
        width=width - column_offset,
        separator=separator,
        decimal=_detect_decimal(sample, separator),
        field_count=shape.field_count,
        column_offset=column_offset,
        numeric_indexes=shape.numeric_indexes,
        keeps_hash_rows=bool(header_words and header),
    )


def declare_columns(table: TextTable, names: list[str]) -> TextTable:
    """Return `table` with the column `names` that its comments declare. A row may omit its last columns."""
    top_lines = read_top_lines(table.path)
    separator = "\t" if any(is_row and "\t" in line for line, is_row in top_lines) else table.separator
    rows = {index: split_fields(line, separator) for index, (line, is_row) in enumerate(top_lines) if is_row}
    declaration_end = max((index for index, line in enumerate(table.preamble) if "#" in line[:2]), default=0)
    data_start = next((index for index in rows if index > declaration_end and any(map(is_number, rows[index]))), None)
    if data_start is None:
        return replace(table, header=names)
    rows = {index: row for index, row in rows.items() if index >= data_start}
    width = max(len(names), *map(len, rows.values()))
    return replace(
        table,
        preamble=[line for line, _ in top_lines[:data_start]],
        header=names,
        sample=[row + [""] * (width - len(row)) for row in rows.values()],
        width=width,
        separator=separator,
        field_count=width,
    )


def read_ragged_rows(path: PathLike) -> tuple[list[list[str]], list[list[str]]]:
    """Return the rows and the comments, split into fields, of a small table whose rows may differ in length."""
    lines = list(iter_lines(path))
    data_lines = [line for line in lines if not SKIPPED_LINE.fullmatch(line)]
    line_counts = {separator: sum(separator in line for line in data_lines) for separator in ("\t", ";", ",")}
    separator = max(line_counts, key=line_counts.__getitem__)
    if 2 * line_counts[separator] < len(data_lines):
        separator = WHITESPACE
    comments = [split_fields(line.lstrip("# "), separator) for line in lines if line.startswith("#")]
    return [split_fields(line, separator) for line in data_lines], comments
