"""Splitting a line into fields, and classifying a field as a number, a word or a missing value."""

import csv
import re
from collections.abc import Sequence

WHITESPACE = r"\s+"  # the separator of tables whose fields are separated by runs of spaces or tabs
MISSING_VALUES = frozenset(
    {"", ".", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "-nan", "None", "null", "NULL"}
)

_NUMBER = re.compile(r"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?)", re.IGNORECASE | re.ASCII)
_LOCALIZED_NUMBER = re.compile(r"[-+]?\d[\d.,'\s]*")  # such as 10,000 or 0,5


def split_fields(line: str, separator: str) -> list[str]:
    """Split `line` at `separator`, and remove the quotes and spaces around each field."""
    has_quotes = '"' in line
    delimiter = None if separator == WHITESPACE else separator
    if not has_quotes and (delimiter is None or " " not in line):
        return line.split(delimiter)
    if not has_quotes or len(line) > csv.field_size_limit():
        return [field.strip(' "') for field in line.split(delimiter)]
    if delimiter is None:
        line = line.replace("\t", " ").strip()
    return [field.strip() for field in next(csv.reader([line], delimiter=delimiter or " ", skipinitialspace=True))]


def count_unpadded_fields(fields: Sequence[str]) -> int:
    """Return the number of fields, excluding trailing empty ones."""
    return next((count for count in range(len(fields), 0, -1) if fields[count - 1]), 0)


def is_number(field: str, decimal: str = ".") -> bool:
    return _NUMBER.fullmatch(field.replace(decimal, ".")) is not None


def is_word(field: str) -> bool:
    """Return whether `field` is neither missing nor a number. A leading digit marks a number, even a malformed one."""
    return field not in MISSING_VALUES and not field.lstrip("+-.")[:1].isdigit() and not is_number(field)


def is_localized_number(field: str) -> bool:
    return is_number(field, ",") or _LOCALIZED_NUMBER.fullmatch(field) is not None


def is_label(field: str) -> bool:
    """Return whether `field` is neither missing nor a number in any locale. Unlike a word, it may be `2L:0-500`."""
    return field not in MISSING_VALUES and not is_localized_number(field)


def is_mostly_numeric(fields: Sequence[str]) -> bool:
    """Return whether most non-missing fields are numbers. If all are missing, return whether any is NA or NaN."""
    values = [field for field in fields if field not in MISSING_VALUES]
    if not values:
        return any(field.lower() in ("na", "nan") for field in fields)
    return 2 * sum(map(is_label, values)) < len(values)


def matches_row_shape(row: Sequence[str], field_count: int, numeric_indexes: Sequence[int]) -> bool:
    """Return whether `row` has `field_count` fields, is more than a padded title, and has no word in a numeric one."""
    return (
        len(row) == field_count
        and count_unpadded_fields(row) > 1
        and not any(is_word(row[index]) for index in numeric_indexes)
    )


def find_column(header: Sequence[str], pattern: str) -> int | None:
    """Return the index of the first name that matches `pattern`, ignoring case and reading spaces as underscores."""
    regex = re.compile(pattern, re.IGNORECASE)
    return next((index for index, name in enumerate(header) if regex.fullmatch(name.replace(" ", "_"))), None)


def get_column(rows: Sequence[Sequence[str]], index: int) -> list[str]:
    """Return field `index` of each row that has one."""
    return [row[index] for row in rows if index < len(row)]
