"""Reading a contact map from a square matrix in a text file."""

import numpy as np
import pandas as pd

from hiclear.core.errors import InputError
from hiclear.io.maps.bins import build_bins_from_table, infer_bin_size, infer_matrix_bins
from hiclear.io.maps.file_names import MapReadOptions, infer_chrom_and_bin_size
from hiclear.io.maps.memory import MemoryMap
from hiclear.io.maps.tiling import Bins
from hiclear.io.maps.triangle import Pixels, concatenate_pixels, extract_nonzero_pixels, to_upper_triangle
from hiclear.io.text import TextTable
from hiclear.io.text.dense import DenseTextMatrix, open_dense_matrix

_POSITION = r"\d{1,11}(?:\.0|(?:\.\d+)?e\+\d\d)?"
# chr1:0-500 or 7|hg19|chr1:1-500
_INTERVAL_LABEL = rf"^(?:.*\|)?(?P<chrom>.+?)[:_.-](?P<start>{_POSITION})[-_.](?P<end>{_POSITION})$"
# chr1-500, 500 or X500: R prefixes numeric names with an X
_START_LABEL = rf"^(?:(?P<chrom>.+)[:_-]|X)?(?P<start>{_POSITION})$"


def _parse_bin_names(names: pd.Series) -> pd.DataFrame:
    """Return those of the columns chrom, start and end that the bin `names` encode: possibly none."""
    for pattern in (_INTERVAL_LABEL, _START_LABEL):
        coordinates = names.str.extract(pattern)
        if coordinates["start"].notna().all():
            coordinates["start"] = coordinates["start"].astype(float).clip(upper=2**62).astype(np.int64)
            # scaffold_1-500 also matches as an interval, whose start is then the same for the whole scaffold.
            if "end" not in coordinates or coordinates.duplicated(["chrom", "start"]).mean() < 0.5:
                return coordinates
    return pd.DataFrame(index=names.index)


def _build_bins_from_labels(
    table: TextTable, labels: pd.DataFrame, options: MapReadOptions
) -> tuple[Bins, np.ndarray] | None:
    """Return the bins and each row's bin index, or None if the row `labels` (or else the header) give no positions."""
    label_count = labels.shape[1]
    table.check_thousands_separators(range(label_count))
    if label_count >= 3:
        ends_with_coordinates = table.is_numeric(label_count - 1) and table.is_numeric(label_count - 2)
        chrom_column = label_count - 3 if ends_with_coordinates else 0
        intervals = labels.iloc[:, chrom_column : chrom_column + 3].set_axis(["chrom", "start", "end"], axis=1)
        return build_bins_from_table(table.path, intervals, table.reject_rows)
    if label_count == 2 and table.is_numeric(1):
        names = labels[0] + ":" + labels[1]
    else:
        names = labels[label_count - 1] if label_count else pd.Series(table.header or "", labels.index)
    coordinates = _parse_bin_names(names)
    if "end" in coordinates:
        return build_bins_from_table(table.path, coordinates, table.reject_rows)
    bin_size = infer_bin_size(coordinates["start"].to_numpy()) if "start" in coordinates else None
    chrom_count = coordinates["chrom"].nunique() if "chrom" in coordinates else 0
    if bin_size is None and chrom_count > 1:
        raise InputError(f"{table.path}: its bin labels contain no genomic positions; label them as chr1:0-10000")
    if bin_size is None:
        return None
    if not chrom_count:
        coordinates["chrom"] = infer_chrom_and_bin_size(table.path, options, bin_size)[0]
    coordinates["start"] -= coordinates["start"] % bin_size
    return build_bins_from_table(table.path, coordinates.assign(end=coordinates["start"] + bin_size), table.reject_rows)


class _SymmetryChecker:
    """Checks the symmetry of a matrix that is read in blocks of rows, without storing its lower triangle.

    The checksum of each row up to the end of its block must equal the checksum of the corresponding column.
    """

    def __init__(self, row_count: int) -> None:
        self._multipliers = np.random.default_rng(0).integers(2**64, size=row_count, dtype=np.uint64)
        self._column_checksums = np.zeros(row_count, np.uint64)

    def check_block(self, block: np.ndarray, start: int) -> bool:
        """Add `block`, whose first row is `start`, and return whether its rows match their columns."""
        with np.errstate(over="ignore"):
            bits = block.astype(np.float32).view(np.uint32)
        stop = start + len(block)
        self._column_checksums[start:] += np.einsum("ij,i->j", bits[:, start:], self._multipliers[start:stop])
        row_checksums = np.einsum("ij,j->i", bits[:, :stop], self._multipliers[:stop])
        return np.array_equal(row_checksums, self._column_checksums[start:stop])


def _read_pixels(matrix: DenseTextMatrix, *, assume_symmetric: bool) -> tuple[pd.DataFrame, Pixels]:
    """Return the row labels and the non-zero pixels.

    With `assume_symmetric`, only the upper triangle is kept, and the file is read again if it proves asymmetric.
    """
    label_blocks = []
    pixel_blocks = []
    first_row = 0
    checker = _SymmetryChecker(matrix.size)
    for labels, values in matrix.iter_blocks():
        if assume_symmetric and not checker.check_block(values, first_row):
            return _read_pixels(matrix, assume_symmetric=False)
        label_blocks.append(labels)
        pixel_blocks.append(extract_nonzero_pixels(values, first_row, upper_only=assume_symmetric))
        first_row += len(values)
    return pd.concat(label_blocks), concatenate_pixels(pixel_blocks)


def read_dense_map(table: TextTable, options: MapReadOptions) -> MemoryMap:
    """Read a square matrix. Its bins come from `options.bins`, else its labels, else `options` and the file name."""
    matrix = open_dense_matrix(table)
    labels, pixels = _read_pixels(matrix, assume_symmetric=True)
    labelled_bins = None if options.bins else _build_bins_from_labels(matrix.table, labels, options)
    bins, bin_indices = labelled_bins or infer_matrix_bins(table.path, matrix.size, pixels, options)

    def locate_pixel(index: int) -> str:
        return (
            f"line {labels.index[pixels.rows[index]]}, column {pixels.columns[index] + matrix.label_column_count + 1}"
        )

    # Test this before reindexing: unsorted labels move the pixels of one triangle to both sides of the diagonal.
    has_both_triangles = bool((pixels.rows > pixels.columns).any() and (pixels.rows < pixels.columns).any())
    upper = to_upper_triangle(
        pixels.reindex(bin_indices), source=table.path, locate_pixel=locate_pixel, is_matrix=has_both_triangles
    )
    return MemoryMap(table.path, bins, upper, format="dense")
