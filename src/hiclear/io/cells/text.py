"""Reading the text layouts of single-cell tools: a list of contacts per cell, or one list with a cell column."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hiclear.core.errors import InputError
from hiclear.io.cells.contacts import DEFAULT_PAIR_RESOLUTION_BP, CellContacts, validate_counts
from hiclear.io.maps.bins import infer_bin_size
from hiclear.io.maps.tiling import build_uniform_bins
from hiclear.io.maps.triangle import Pixels, normalize_count_dtype
from hiclear.io.text import TextTable
from hiclear.io.text.layouts import TableLayout
from hiclear.io.text.recognition import LayoutMatch, detect_layout

_ENDS = r"chrom1 pos1=\d+ chrom2 pos2=\d+"
# scVI-3D's and BandNorm's five columns are absent, since the reader of single maps knows them.
CELL_FILE_LAYOUTS = (
    TableLayout("scDEC-Hi-C's contacts", _ENDS, requires_cis_row=True),
    TableLayout("scHiCluster's contacts", r"_ chrom1 pos1=\d+ _ _ chrom2 pos2=\d+ _", requires_cis_row=True),
    TableLayout("GAGE-seq's pairs", rf"{_ENDS} _=\D.* ...", requires_cis_row=True),
)
CELL_COLUMN_PATTERN = "cell(_?(name|id|barcode))?|barcode"
CELL_TABLE_LAYOUT = TableLayout(
    "a table of all cells, such as Higashi's data.txt",
    header_patterns={
        "cell": CELL_COLUMN_PATTERN,
        **{f"chrom{end}": f"chr(om|omosome)?_?{end}" for end in "12"},
        **{f"pos{end}": f"(pos(ition)?|start)_?{end}" for end in "12"},
        "count?": "counts?",
    },
)
# Fewer distinct contacts can share a spacing by chance.
_MIN_BINNED_CONTACTS = 10


def _convert_to_contacts(rows: pd.DataFrame, source: str, resolution_bp: int | None) -> CellContacts:
    """Bin `rows` of chrom1, pos1, chrom2, pos2 and optionally count, in their order.

    Positions on a regular grid are bin starts or midpoints. Others are 1-based, and are binned at `resolution_bp`.
    """
    positions = np.concatenate([rows["pos1"], rows["pos2"]])
    if positions.min() < 0:
        raise InputError(f"{source}: has the negative position {positions.min()}; correct it")
    bin_size = infer_bin_size(positions) if len(rows) >= _MIN_BINNED_CONTACTS else None
    if bin_size is None:
        positions = np.maximum(positions - 1, 0)
    chroms = pd.api.types.union_categoricals([rows[f"chrom{end}"].astype("category") for end in "12"])
    sizes = pd.Series(positions).groupby(chroms.codes).max() + 1
    size_bp = bin_size or resolution_bp or DEFAULT_PAIR_RESOLUTION_BP
    chromsizes = {str(chroms.categories[code]): -(-int(sizes[code]) // size_bp) * size_bp for code in sizes.index}
    bins = build_uniform_bins(source, chromsizes, size_bp)
    offsets = np.zeros(len(chroms.categories), np.int64)
    offsets[sizes.index] = bins.offsets[:-1]
    ends = (offsets[chroms.codes] + positions // size_bp).astype(np.int32).reshape(2, -1)
    counts = np.nan_to_num(rows["count"].to_numpy(float), posinf=np.inf) if "count" in rows else np.ones(len(rows))
    pixels = Pixels(ends.min(axis=0), ends.max(axis=0), normalize_count_dtype(counts))
    return CellContacts(bins, pixels, has_fixed_resolution=bin_size is not None)


def read_cell_file(table: TextTable, resolution_bp: int | None) -> CellContacts | None:
    """Return the contacts of a file in one of `CELL_FILE_LAYOUTS`, or None for any other layout."""
    match = detect_layout(table, CELL_FILE_LAYOUTS)
    if match is None:
        return None
    contacts = _convert_to_contacts(table.read(match.columns), table.path, resolution_bp)
    return contacts._replace(pixels=validate_counts(contacts.pixels, table.path))


def read_cell_table(
    table: TextTable, match: LayoutMatch, resolution_bp: int | None
) -> Iterator[tuple[str, CellContacts]]:
    """Yield the name and contacts of each cell in `table`, in order of first appearance."""
    rows = table.read(match.columns)
    if "count" in rows:
        table.reject_rows(
            (rows["count"] < 0) | np.isinf(rows["count"]), "the count is negative or infinite; correct it"
        )
    contacts = _convert_to_contacts(rows, table.path, resolution_bp)
    for name, indices in rows.groupby("cell", sort=False, observed=True).indices.items():
        yield str(name), contacts._replace(pixels=contacts.pixels.take(indices))
