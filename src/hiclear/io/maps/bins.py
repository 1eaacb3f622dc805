"""Determining the bins of a contact map that is read from text or from an array."""

import numpy as np
import pandas as pd

from hiclear.core.arguments import PathLike
from hiclear.core.errors import InputError
from hiclear.io.annotations.intervals import find_coordinate_columns, validate_intervals
from hiclear.io.maps.file_names import MapReadOptions, infer_bin_offset, infer_chrom_and_bin_size
from hiclear.io.maps.tiling import Bins, build_uniform_bins, tile_chromosomes
from hiclear.io.maps.triangle import Pixels
from hiclear.io.row_errors import RowRejector
from hiclear.io.text import open_table

_MIN_BIN_SIZE_BP = 10  # values with a smaller spacing are bin indices, not positions
_GCD_CHUNK_SIZE = 2**16


def infer_bin_size(*position_columns: np.ndarray) -> int | None:
    """Return the greatest common spacing of the values in `position_columns`, or None if they are bin indices."""
    spacing = 0
    for start in range(0, len(position_columns[0]), _GCD_CHUNK_SIZE):
        for positions in position_columns:
            differences = positions[start : start + _GCD_CHUNK_SIZE] - position_columns[0][0]
            spacing = int(np.gcd.reduce(differences, initial=spacing))
        if 0 < spacing < _MIN_BIN_SIZE_BP:
            break
    return spacing if spacing >= _MIN_BIN_SIZE_BP else None


def build_bins_from_table(source: str, table: pd.DataFrame, reject_rows: RowRejector) -> tuple[Bins, np.ndarray]:
    """Return the bins that `table` lists as chrom, start and end, and the bin index of each of its rows.

    Intervals that `table` omits become empty bins.
    """
    table = validate_intervals(table, reject_rows)
    chrom_codes, chroms = pd.factorize(table["chrom"])
    starts = table["start"].to_numpy()
    ends = table["end"].to_numpy()
    order = np.lexsort((starts, chrom_codes))
    is_same_chrom = np.diff(chrom_codes[order]) == 0
    gaps = (starts[order][1:] - ends[order][:-1])[is_same_chrom]
    if len(gaps) and gaps.min() == 1:  # closed intervals
        if (starts % 10).any() and starts.min():  # 1-10000, 10001-20000
            starts = starts - 1
        else:  # 0-9999, 10000-19999
            ends = ends + 1
    reject_rows(pd.Series(starts == ends, table.index), "the bin has zero width; correct it")
    overlaps_previous = pd.Series(is_same_chrom & (starts[order][1:] < ends[order][:-1]), table.index[order][1:])
    reject_rows(overlaps_previous, "the bin repeats or overlaps another; list each bin once")
    return tile_chromosomes(source, dict.fromkeys(chroms, 0), chrom_codes, starts, ends)


def read_bin_table(path: PathLike) -> tuple[Bins, pd.Series]:
    """Return the bins in a BED-like file, and their bin indices as a series indexed by ascending id.

    The ids are in the fourth column. Without them, the rows are numbered from 0, and the index has no name.
    """
    table = open_table(path)
    columns = find_coordinate_columns(table)
    fourth_column = [row[3] for row in table.sample if len(row) > 3 and columns["end"][0] == 2]
    integer_count = sum(cell.removesuffix(".0").isdigit() for cell in fourth_column)
    has_ids = 2 * integer_count > len(table.sample)  # `cooler dump` has weights in this column
    frame = table.read(columns | ({"id": (3, int)} if has_ids else {}))
    if not has_ids:
        frame["id"] = np.arange(len(frame))
    table.reject_rows(frame["id"].duplicated(), "the bin id is a duplicate; give the .bed file that HiC-Pro wrote")
    frame = frame.sort_values("id")
    bins, bin_indices = build_bins_from_table(table.path, frame, table.reject_rows)
    return bins, pd.Series(
        bin_indices.astype(np.int32), pd.Index(frame["id"].to_numpy(), name="id" if has_ids else None)
    )


def infer_matrix_bins(
    source: str, row_count: int, pixels: Pixels, options: MapReadOptions, *, spacing_bp: int | None = None
) -> tuple[Bins, np.ndarray]:
    """Return the bins of an unlabelled matrix, from `options` or the file name `source`, and each row's bin index.

    `spacing_bp` is the bin size, if the file gave its rows as positions in bp.
    """
    if options.bins is not None:
        bins, bin_index_by_id = read_bin_table(options.bins)
        if len(bin_index_by_id) != row_count:
            raise InputError(
                f"{source}: has {row_count:,} rows, but {options.bins} has {len(bin_index_by_id):,} bins; "
                "give the matching table with --bins"
            )
        return bins, bin_index_by_id.to_numpy()
    chrom, bin_size = infer_chrom_and_bin_size(source, options, spacing_bp)
    first_occupied = int(min(pixels.rows.min(initial=row_count), pixels.columns.min(initial=row_count)))
    offset = infer_bin_offset(source, range(first_occupied, row_count), bin_size, has_positions=spacing_bp is not None)
    bins = build_uniform_bins(source, {chrom: (offset + row_count) * bin_size}, bin_size)
    return bins, np.arange(offset, offset + row_count, dtype=np.int32)
