"""Matching a table against known column layouts."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hiclear.core.errors import InputError
from hiclear.io.text.fields import find_column
from hiclear.io.text.layouts import CHROM_NAME_PATTERN, NUMERIC_ROLE_DTYPES, TableLayout
from hiclear.io.text.table import ColumnSpecs, TextTable


def _get_role_dtype(role: str) -> type:
    return NUMERIC_ROLE_DTYPES.get(role.rstrip("12"), str)


class LayoutMatch(NamedTuple):
    """A layout that fits a table."""

    layout: TableLayout
    column_indexes: dict[str, int]  # the column index of each role that the table has
    rank: tuple[bool, int]  # whether the header names the roles, and the number of checks passed; the highest wins

    @property
    def columns(self) -> ColumnSpecs:
        return {role: (index, _get_role_dtype(role)) for role, index in self.column_indexes.items()}


def match_header(header: Sequence[str], layout: TableLayout) -> dict[str, int] | None:
    """Return the column index of each role of `layout` in `header`, or None if a required role is absent."""
    if layout.is_cis_only and sum(bool(re.fullmatch(CHROM_NAME_PATTERN, name.lower())) for name in header) > 1:
        return None
    indexes = {}
    for role, pattern in layout.header_patterns.items():
        if (index := find_column(header, pattern)) is not None:
            indexes[role.rstrip("?")] = index
        elif not role.endswith("?"):
            return None
    return indexes or None


def _column_fits_role(table: TextTable, index: int, role: str, pattern: str) -> bool:
    if index >= table.width or (_get_role_dtype(role) is not str and not table.is_numeric(index)):
        return False
    return not pattern or 2 * sum(bool(re.fullmatch(pattern, row[index])) for row in table.sample) > len(table.sample)


def _match_column_order(table: TextTable, layout: TableLayout, is_format_given: bool) -> LayoutMatch | None:
    """Match the sampled values of `table` against `layout.column_order`."""
    tokens = layout.column_order.removesuffix(" ...").split()
    if not tokens or (table.width > len(tokens) and not layout.column_order.endswith("...")):
        return None
    indexes = {}
    passed_count = int(layout.requires_cis_row)
    for index, token in enumerate(tokens):
        role, _, pattern = token.removesuffix("?").partition("=")
        if _column_fits_role(table, index, role, pattern):
            if token not in ("_", "_?"):
                passed_count += 1
            if role != "_":
                indexes[role] = index
        elif not token.endswith("?"):
            return None
    rows = table.sample if layout.requires_cis_row and not is_format_given else []
    if rows and all(row[indexes["chrom1"]] != row[indexes["chrom2"]] for row in rows):
        return None
    return LayoutMatch(layout, indexes, (False, passed_count))


def _match_layout(table: TextTable, layout: TableLayout, is_format_given: bool) -> LayoutMatch | None:
    header_indexes = match_header(table.header or [], layout)
    order_match = _match_column_order(table, layout, is_format_given)
    if header_indexes is None:
        return None if layout.requires_header and not is_format_given else order_match
    rank = (True, len(header_indexes))
    if order_match and header_indexes.items() <= order_match.column_indexes.items():
        return order_match._replace(rank=rank)  # it may have roles that the header does not name
    return LayoutMatch(layout, header_indexes, rank)


def detect_layout(table: TextTable, layouts: Sequence[TableLayout], format: str | None = None) -> LayoutMatch | None:
    """Return the layout that the header names, or else the one that explains most columns, or None if none fits.

    With `format`, only layouts of that format are tried. A tie or an unsupported layout raises `InputError`.
    """
    candidates = (layout for layout in layouts if format in (None, layout.format))
    matches = [match for layout in candidates if (match := _match_layout(table, layout, format is not None))]
    matches.sort(key=lambda match: match.rank, reverse=True)
    if len(matches) > 1 and matches[0].rank == matches[1].rank:
        raise create_ambiguity_error(table.path, {match.layout.title: match.layout.format for match in matches[:2]})
    if matches and matches[0].layout.error_message:
        raise InputError(f"{table.path}: {matches[0].layout.error_message}")
    return matches[0] if matches else None


def create_ambiguity_error(source: str, formats: Mapping[str, str]) -> InputError:
    """Return the error for an input with several readings. `formats` maps each to its `--format` value, or to ""."""
    if all(formats.values()):
        remedy = f"specify --format {' or --format '.join(formats.values())}"
    else:
        remedy = "keep only the columns of one"
    return InputError(f"{source}: could be {' or '.join(formats)}; {remedy}")
