"""Sample sheets: each row has a sample name, a map and optionally a file of links, a condition and a time."""

import logging
import math
import os
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from hiclear.core.arguments import PathLike, Table, get_source_name
from hiclear.core.errors import InputError
from hiclear.io.text.opening import read_ragged_rows

_COLUMNS = ("sample", "map", "links")
_DESIGN_COLUMNS = ("condition", "time")  # recognised only in a header
_REQUIRED_COLUMNS = {"sample", "map"}
_MISSING_VALUES = {"", ".", "-", "NA"}

logger = logging.getLogger(__name__)


class SampleInputs(NamedTuple):
    """The input files of one sample, as absolute paths."""

    maps: list[str]  # replicates
    links: list[str]


class SheetRow(NamedTuple):
    """One map of a study, and its experimental design."""

    location: str  # the prefix of an error message about this row, such as "samples.tsv, row 3 (wt_2)"
    sample: str
    map: str  # an absolute path, with any `::group` suffix
    condition: str  # "" if the sheet has no conditions
    time: float | None  # None if the sheet has no times


def _split_header(rows: list[list[str]]) -> tuple[list[str] | None, list[list[str]]]:
    """Return the header in lower case, if there is one, and the rows below it."""
    for index, row in enumerate(rows):
        names = [field.lower() for field in row]
        if _REQUIRED_COLUMNS.issubset(names):
            return names, rows[index + 1 :]
    return None, rows


def _read_sheet_file(path: PathLike) -> pd.DataFrame:
    rows, comments = read_ragged_rows(path)
    header, rows = _split_header(rows)
    names = header or list(_COLUMNS)
    rows = [(row + [""] * len(names))[: len(names)] for row in rows]
    map_index = names.index("map")
    # Without a header, the second column must have maps, and the first row must not be an incomplete header.
    if not rows or (not header and (not any(row[map_index] for row in rows) or _REQUIRED_COLUMNS & set(rows[0][:2]))):
        raise InputError(f"{path}: lists no samples; give the columns sample and map, and optionally links")
    commented_maps = (row[map_index] for row in comments if map_index < len(row) <= len(names))
    if commented_count := sum(bool(Path(field).suffix) for field in commented_maps):
        logger.warning("%s: skipped %d of its rows as comments, because they start with #.", path, commented_count)
    known_names = [name for name in (*_COLUMNS, *_DESIGN_COLUMNS) if name in names]
    return pd.DataFrame({name: [row[names.index(name)] for row in rows] for name in known_names})


def _check_distinct_names(names: Iterable[str], source_name: str, noun: str = "samples") -> None:
    """Reject names that differ only in case, Unicode normalisation or trailing dots.

    They are either misspelt replicates, or samples that would share one directory on macOS and Windows.
    """
    name_by_key: dict[str, str] = {}
    for name in names:
        key = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if (first_name := name_by_key.setdefault(key, name)) != name:
            raise InputError(
                f"{source_name}: the {noun} {first_name!r} and {name!r} differ only in spelling; "
                f"give replicates identical names, and other {noun} distinct names"
            )


def _resolve_path(uri: str, base_directory: Path) -> str:
    """Return `uri` as an absolute path with any `::group` suffix.

    A relative path is resolved against `base_directory`, unless it exists only in the working directory.
    """
    path, separator, group = uri.partition("::")
    with suppress(RuntimeError):  # a name such as ~old.cool
        path = str(Path(path).expanduser())
    # Path.exists would raise for a name that is too long, although only that sample should fail.
    if os.path.lexists(path) and not os.path.lexists(base_directory / path):
        base_directory = Path()
    return f"{(base_directory / path).absolute()}{separator}{group}"


def _read_fields(source: Table, columns: Iterable[str]) -> tuple[list[list[str]], Path]:
    """Return each row's `columns` as text, with "" for a missing value, and the base directory of relative paths."""
    if isinstance(source, pd.DataFrame):
        frame = source
        base_directory = Path()
    else:
        frame = _read_sheet_file(source)
        base_directory = Path(source).parent
    if not _REQUIRED_COLUMNS.issubset(frame.columns):
        raise InputError("the table of samples needs the columns sample and map")
    rows = frame.reindex(columns=list(columns)).astype(object).fillna("").astype(str).to_numpy().tolist()
    return rows, base_directory


def read_sheet(source: Table) -> dict[str, SampleInputs]:
    """Return the inputs of each sample by name. Rows with the same name are replicates."""
    rows, base_directory = _read_fields(source, _COLUMNS)
    samples: dict[str, SampleInputs] = {}
    for name, map_uri, links_uri in rows:
        sample = samples.setdefault(name, SampleInputs([], []))
        sample.maps.append(_resolve_path(map_uri, base_directory) if map_uri else "")
        if links_uri not in _MISSING_VALUES:
            links_path = _resolve_path(links_uri, base_directory)
            if links_path not in sample.links:
                sample.links.append(links_path)
    _check_distinct_names(samples, get_source_name(source, "samples"))
    return samples


def _parse_time(text: str, location: str) -> float | None:
    if text in _MISSING_VALUES:
        return None
    with suppress(ValueError):
        if math.isfinite(time := float(text)):
            return time
    raise InputError(f"{location}: time must be a number, got {text!r}; write all times in one unit, without its name")


def _check_design(rows: list[SheetRow]) -> None:
    """Reject a column that only some rows fill, and a sample whose rows disagree."""
    has_conditions = any(row.condition for row in rows)
    has_times = any(row.time is not None for row in rows)
    first_row_by_sample: dict[str, SheetRow] = {}
    for row in rows:
        if has_conditions and not row.condition:
            raise InputError(f"{row.location}: has no condition; give one on every row")
        if has_times and row.time is None:
            raise InputError(f"{row.location}: has no time; give one on every row, or remove the column")
        first_row = first_row_by_sample.setdefault(row.sample, row)
        for column in _DESIGN_COLUMNS:
            if getattr(row, column) != getattr(first_row, column):
                raise InputError(
                    f"{row.location}: has {column} {getattr(row, column)!r}, but an earlier row of this sample has "
                    f"{getattr(first_row, column)!r}; give different samples distinct names"
                )


def read_sheet_rows(source: Table) -> list[SheetRow]:
    """Return a study's maps in the order of the sheet, with the optional columns `condition` and `time`.

    Rows are numbered from 1, without the header and comments. The maps are not opened.
    """
    source_name = get_source_name(source, "samples")
    fields, base_directory = _read_fields(source, ("sample", "map", *_DESIGN_COLUMNS))
    rows = []
    for number, (sample, map_uri, condition, time) in enumerate(fields, 1):
        if not sample or not sample.isprintable() or not condition.isprintable():
            raise InputError(
                f"{source_name}, row {number}: names must be printable and the sample's not empty, "
                f"got sample {sample!r} and condition {condition!r}; use letters, digits, - and _"
            )
        location = f"{source_name}, row {number} ({sample})"
        if not map_uri:
            raise InputError(f"{location}: has no map; give a path in the column map")
        map_path = _resolve_path(map_uri, base_directory)
        rows.append(SheetRow(location, sample, map_path, condition, _parse_time(time, location)))
    _check_distinct_names((row.sample for row in rows), source_name)
    _check_distinct_names((row.condition for row in rows), source_name, "conditions")
    _check_design(rows)
    return rows
