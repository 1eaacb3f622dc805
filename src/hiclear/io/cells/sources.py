"""Listing the cells of any single-cell input, and reading them in batches."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from hiclear.core.arguments import PathLike, to_list
from hiclear.core.errors import InputError
from hiclear.io.cells.contacts import DEFAULT_PAIR_RESOLUTION_BP, CellContacts, read_map_contacts
from hiclear.io.cells.scool import ScoolReader, list_cell_groups
from hiclear.io.files import detect_format
from hiclear.io.maps.opening import open_map

if TYPE_CHECKING:  # pandas is slow to import, and a .scool does not need it
    import pandas as pd

_MAP_SUFFIXES = r"m?cool|scool|hic|h5|np[yz]|mtx|pairs|(all)?validpairs|matrix|bg2|bedpe|contacts?|txt|tsv|csv|gz|bgz"
_MAP_SUFFIX = re.compile(rf"(\.({_MAP_SUFFIXES}))+$", re.IGNORECASE)
# Bin tables, indexes and notes, which lie beside the maps in a directory.
_NON_MAP_NAME = re.compile(r"\..*|readme.*|.*\.(bed|px2|tbi|sizes|md|json|log|md5|png|pdf|html)(\.gz)?", re.IGNORECASE)


class CellReadOptions(NamedTuple):
    """The options `-r`, `--chrom`, `--bins` and `--format`, for files whose content does not determine them."""

    resolution_bp: int | None = None
    chrom: str | None = None
    bins: PathLike | None = None
    format: str | None = None


class CellSource(NamedTuple):
    """Where one cell's contacts are. It can be pickled."""

    name: str
    source: Any  # an absolute path, a map in memory, or `CellContacts`
    group: str = ""  # the cell's HDF5 group, if the file holds many cells
    labels: Mapping[str, str] = {}  # the other columns of its row in a sheet


def _get_cell_name(path: PathLike) -> str:
    return _MAP_SUFFIX.sub("", Path(path).name) or Path(path).name


def _list_directory(directory: Path) -> list[CellSource]:
    paths = sorted(path for path in directory.iterdir() if not path.is_dir() and not _NON_MAP_NAME.fullmatch(path.name))
    if not paths:
        raise InputError(f"{directory}: holds no files; give a directory with one contact map per cell")
    return [CellSource(_get_cell_name(path), str(path.absolute())) for path in paths]


def _list_sheet(rows: pd.DataFrame, base_directory: Path) -> list[CellSource]:
    from hiclear.io.cells.labels import MAP_COLUMN_NAMES, find_named_column

    map_column = find_named_column(rows, MAP_COLUMN_NAMES)
    if map_column is None:
        raise InputError("the sheet of cells needs the columns cell and map")
    cells = []
    for name, row in rows.iterrows():
        labels = {str(column): value for column, value in row.items() if column != map_column}
        cells.append(CellSource(str(name), str((base_directory / row[map_column]).absolute()), labels=labels))
    return cells


def _list_text_cells(path: str, options: CellReadOptions) -> list[CellSource] | None:
    """Return the cells of a sheet or of a table of all cells, or None for any other text file."""
    from hiclear.io.cells.labels import MAP_COLUMN_NAMES, read_cell_rows
    from hiclear.io.cells.text import CELL_COLUMN_PATTERN, CELL_TABLE_LAYOUT, read_cell_table
    from hiclear.io.text import open_table
    from hiclear.io.text.lines import read_top_lines
    from hiclear.io.text.recognition import detect_layout

    try:
        first_row = next((line for line, is_row in read_top_lines(path) if is_row), "")
    except InputError:  # reported when the file is read as one cell
        return None
    fields = re.findall(r'[^\s,;"]+', first_row.lower())
    if set(fields) & set(MAP_COLUMN_NAMES):
        return _list_sheet(read_cell_rows(path), Path(path).parent)
    if len(fields) == 2 and _MAP_SUFFIX.search(fields[1].partition("::")[0]):
        return _list_sheet(read_cell_rows(path, ["cell", "map"]), Path(path).parent)
    if any(re.fullmatch(CELL_COLUMN_PATTERN, field) for field in fields):
        table = open_table(path)
        if match := detect_layout(table, [CELL_TABLE_LAYOUT]):
            return [CellSource(*cell) for cell in read_cell_table(table, match, options.resolution_bp)]
    return None


def _list_input(source: Any, index: int, options: CellReadOptions, *, is_only_input: bool) -> list[CellSource]:
    if isinstance(source, Mapping):
        return [CellSource(str(name), getattr(item, "uri", item)) for name, item in source.items()]
    if hasattr(source, "columns"):
        from hiclear.io.cells.labels import read_cell_rows

        return _list_sheet(read_cell_rows(source), Path())
    source = getattr(source, "uri", source)
    if not isinstance(source, str | os.PathLike):
        return [CellSource(f"cell{index}", source)]
    path = os.fspath(source)
    if Path(path).is_dir():
        return _list_directory(Path(path))
    absolute_path = str(Path(path).absolute())
    if "::" in path and not os.path.lexists(path):
        file, _, group = path.rpartition("::")
        return [CellSource(Path(group).name if "cells/" in group else _get_cell_name(file), absolute_path)]
    file_format = detect_format(path) if is_only_input or os.access(path, os.R_OK) else "unreadable"
    if file_format == "cool" and (groups := list_cell_groups(path)) is not None:
        return [CellSource(name, absolute_path, group) for name, group in groups.items()]
    if file_format is None and (cells := _list_text_cells(path, options)):
        return cells
    if is_only_input:
        if file_format is None:
            _read_single_cell(path, options)  # raises a more specific error for an unreadable file
        else:
            open_map(path, resolution=options.resolution_bp)
        raise InputError(
            f"{path}: is a single contact map, not a set of cells; give a .scool, a directory or a sheet of per-cell "
            "maps, or use `hiclear call` for a bulk map"
        )
    return [CellSource(_get_cell_name(path), absolute_path)]


def list_cells(inputs: Any, options: CellReadOptions) -> list[CellSource]:
    """Return the cells of all `inputs`. If several inputs each hold many cells, the label `input` numbers them."""
    sources = to_list(inputs)
    cell_lists = [
        _list_input(source, index, options, is_only_input=len(sources) == 1) for index, source in enumerate(sources)
    ]
    has_batches = sum(len(cells) > 1 for cells in cell_lists) > 1
    name_counts = Counter(cell.name for cells in cell_lists for cell in cells)
    all_cells = []
    for number, cells in enumerate(cell_lists, 1):
        for cell in cells:
            name = cell.name if name_counts[cell.name] == 1 or len(sources) == 1 else f"{cell.name}-{number}"
            labels = {**cell.labels, "input": f"input {number}"} if has_batches else cell.labels
            all_cells.append(cell._replace(name=name, labels=labels))
    name, count = max(Counter(cell.name for cell in all_cells).items(), key=lambda item: item[1], default=("", 0))
    if count > 1:
        raise InputError(f"{count} files have the cell name {name!r}; keep one per cell, or name them in a sheet")
    return all_cells


def _read_single_cell(source: Any, options: CellReadOptions) -> CellContacts:
    if isinstance(source, CellContacts):
        return source
    resolution_bp = options.resolution_bp
    if isinstance(source, str | os.PathLike) and Path(source).is_file() and detect_format(source) is None:
        from hiclear.io.cells.text import read_cell_file
        from hiclear.io.maps.pairs import parse_4dn_columns
        from hiclear.io.text import open_table

        table = open_table(source)
        if parse_4dn_columns(table):
            resolution_bp = resolution_bp or DEFAULT_PAIR_RESOLUTION_BP
        elif options.format is None and (contacts := read_cell_file(table, resolution_bp)):
            return contacts
    contact_map = open_map(
        source, resolution=resolution_bp, chrom=options.chrom, bins=options.bins, format=options.format
    )
    return read_map_contacts(contact_map, resolution_bp)


def read_cells(cells: Sequence[CellSource], options: CellReadOptions) -> Iterator[CellContacts | InputError]:
    """Yield each cell's contacts, or the error that reading it raised."""
    with ExitStack() as stack:
        paths = {cell.source for cell in cells if cell.group}
        readers = {path: stack.enter_context(closing(ScoolReader(path))) for path in paths}
        for cell in cells:
            try:
                if cell.group:
                    yield readers[cell.source].read_cell(cell.group)
                else:
                    yield _read_single_cell(cell.source, options)
            except InputError as error:
                yield error.with_traceback(None)
