"""Detecting the layout of a contact map in a text file, and dispatching to its reader."""

import logging

from hiclear.core.errors import InputError
from hiclear.io.formats import MAP_FORMATS
from hiclear.io.maps.bedgraph2 import read_bedgraph2_map, read_sparse_table_map
from hiclear.io.maps.dense import read_dense_map
from hiclear.io.maps.file_names import MapReadOptions
from hiclear.io.maps.memory import MemoryMap
from hiclear.io.maps.pairs import parse_4dn_columns, read_pairs_map
from hiclear.io.maps.triplets import BIN_ID_FORMATS, read_triplet_map
from hiclear.io.text import TextTable, is_word, layouts, open_table
from hiclear.io.text.opening import declare_columns
from hiclear.io.text.recognition import LayoutMatch, detect_layout

_MIN_MATRIX_ROWS = 4  # fewer rows could be triplets
_MAX_LABEL_COLUMNS = 4

log = logging.getLogger(__name__)


def _is_square_matrix(table: TextTable) -> bool:
    """Return whether the sampled rows are a square of numbers, after a few leading label columns."""
    row_count = len(table.sample)
    label_count = table.width - row_count
    return (
        row_count >= _MIN_MATRIX_ROWS
        and 0 <= label_count <= _MAX_LABEL_COLUMNS
        and all(map(table.is_numeric, range(label_count, table.width)))
    )


def _detect_layout(table: TextTable, format: str | None) -> LayoutMatch | None:
    """Return the column layout of `table`, or None for a dense matrix.

    A dense matrix is also the fallback, since a large one does not fit in the sampled rows.
    """
    if format == "dense" or (format is None and _is_square_matrix(table)):
        return None
    if match := detect_layout(table, layouts.MAP_LAYOUTS, "triplets" if format in BIN_ID_FORMATS else format):
        return match
    if format:
        raise InputError(f"{table.path}: its columns are not those of {MAP_FORMATS[format]}; check --format, if given")
    if table.is_tall or table.field_count <= 3 or (table.width > 1 and is_word(table.sample[-1][-1])):
        detect_layout(table, layouts.NON_MAP_LAYOUTS)  # raises a specific error for a known table of another type
        raise InputError(
            f"{table.path}: is not a contact map in a supported format, since it is not a square matrix and its "
            f"{table.width} columns match no known layout; specify --format (see --help), such as --format sparse "
            "for a chromosome, two positions and a count"
        )
    return None


def read_text_map(path: str, options: MapReadOptions, format: str | None) -> MemoryMap:
    """Read the text file `path` as `format`, or as the detected format if that is None."""
    table = open_table(path)
    if column_names := parse_4dn_columns(table):
        table = declare_columns(table, column_names)
        format = "pairs"
    match = _detect_layout(table, format)
    if match is None:
        contact_map = read_dense_map(table, options)
    elif "bin1" in match.column_indexes:
        contact_map = read_triplet_map(table, match.columns, options, format)
    elif match.layout.format == "sparse":
        contact_map = read_sparse_table_map(table, match, options.resolution)
    elif "count" in match.column_indexes:
        contact_map = read_bedgraph2_map(table, match, options.resolution)
    else:
        contact_map = read_pairs_map(table, match, options.resolution)
    log.info("%s: read as %s.", path, MAP_FORMATS[contact_map.format])
    return contact_map
