"""Summing groups of consecutive fine bins into coarse bins."""

from collections.abc import Sequence

import numpy as np

from hiclear.core.jit import jit_compile, jit_inline
from hiclear.core.pixel_rows import PixelRows

_SORT_TO_SCAN_COST_RATIO = 32  # sorting one column index costs as much as scanning this many columns


def build_coarse_index(bin_counts: Sequence[int], factor: int) -> np.ndarray:
    """Return the coarse bin of each fine bin, followed by the number of coarse bins, as int32.

    `bin_counts` is the number of fine bins of each chromosome. Groups of `factor` bins start at a chromosome's first
    bin, so its last group may be smaller. This is cooler's rule.
    """
    is_group_start = np.zeros(sum(bin_counts) + 1, bool)
    is_group_start[-1] = True
    offset = 0
    for bin_count in bin_counts:
        is_group_start[offset : offset + bin_count : factor] = True
        offset += bin_count
    return np.cumsum(is_group_start, dtype=np.int32) - 1


def coarsen_edges(bin_edges: np.ndarray, factor: int) -> np.ndarray:
    """Return the edges of the coarse bins that `build_coarse_index` forms from one chromosome's `bin_edges`."""
    return np.append(bin_edges[:-1:factor], bin_edges[-1])


@jit_inline
def _sort_used_columns(used_columns: np.ndarray, used_count: int, is_used: np.ndarray) -> None:
    """Sort `used_columns[:used_count]` in place: by scanning the flags `is_used` where that is cheaper."""
    if used_count < 2:
        return
    min_column = max_column = used_columns[0]
    for k in range(np.uint64(used_count)):
        min_column = min(min_column, used_columns[k])
        max_column = max(max_column, used_columns[k])
    if max_column - min_column >= _SORT_TO_SCAN_COST_RATIO * used_count:
        used_columns[:used_count].sort()
        return
    sorted_count = 0
    for column in range(np.uint64(min_column), np.uint64(max_column + 1)):
        used_columns[np.uint32(sorted_count)] = column
        sorted_count += is_used[column] != 0


@jit_compile
def _sum_rows(
    first_row: int, indptr: np.ndarray, columns: np.ndarray, values: np.ndarray,
    origin: int, coarse_index: np.ndarray, valid_bins: np.ndarray | None, max_distance_bins: int,
    sums: np.ndarray, is_used: np.ndarray, used_columns: np.ndarray, used_count: int,
    out_indptr: np.ndarray, out_columns: np.ndarray, out_values: np.ndarray,
) -> int:  # fmt: skip
    """Accumulate fine rows in `sums`, and write each completed coarse row to the CSR arrays `out_*`.

    `sums`, `is_used` and `used_columns[:used_count]` are a sparse accumulator that holds the current coarse row.
    Return the new `used_count`, since that row may continue in the next block.
    """
    row_count = len(indptr) - 1
    column_stop = origin + len(coarse_index) - 1
    out_count = 0
    for i in range(row_count):
        fine_row = first_row + i - origin
        row = coarse_index[fine_row]
        for pixel in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            if columns[pixel] >= column_stop:
                break
            fine_column = np.uint64(columns[pixel] - origin)
            if valid_bins is not None:
                if not valid_bins[fine_row]:
                    break
                if not (values[pixel] > 0 and columns[pixel] >= first_row + i and valid_bins[fine_column]):
                    continue
            column = np.uint32(coarse_index[fine_column])
            if column > row + max_distance_bins:
                break
            sums[column] += values[pixel]
            used_columns[np.uint32(used_count)] = column  # always stored and conditionally counted, to avoid a branch
            used_count += is_used[column] == 0
            is_used[column] = 1
        if coarse_index[fine_row + 1] == row:
            continue
        _sort_used_columns(used_columns, used_count, is_used)
        for k in range(np.uint64(used_count)):
            column = np.uint32(used_columns[k])
            out_columns[np.uint64(out_count)] = column
            out_values[np.uint64(out_count)] = sums[column]
            out_count += 1
            sums[column] = 0
            is_used[column] = 0
        out_indptr[row - coarse_index[first_row - origin] + 1] = out_count
        used_count = 0
    return used_count


class RowCoarsener:
    """Sums consecutive blocks of fine rows into coarse rows.

    Args:
        coarse_index: The result of `build_coarse_index`. Pixels in later columns than it covers are dropped.
        origin: The index, in the input blocks, of the fine bin that `coarse_index[0]` describes.
        valid_bins: A mask over the fine bins. If given, only positive upper-triangle pixels between valid bins are
            summed. Otherwise all pixels are, and a sum that includes a NaN is NaN.
        max_distance_bins: Coarse pixels farther than this from the diagonal are dropped.
        dtype: The type in which sums are accumulated and returned.
    """

    def __init__(
        self,
        coarse_index: np.ndarray,
        *,
        origin: int = 0,
        valid_bins: np.ndarray | None = None,
        max_distance_bins: int | None = None,
        dtype: type = np.float64,
    ) -> None:
        coarse_bin_count = int(coarse_index[-1])
        self._coarse_index = coarse_index
        self._origin = origin
        self._valid_bins = valid_bins
        self._max_distance_bins = coarse_bin_count if max_distance_bins is None else max_distance_bins
        self._sums: np.ndarray = np.zeros(coarse_bin_count, dtype)
        self._is_used = np.zeros(coarse_bin_count, np.uint8)
        self._used_columns = np.zeros(coarse_bin_count + 1, np.int32)
        self._used_count = 0

    def coarsen_block(self, block: PixelRows) -> PixelRows:
        """Add `block`, which has at least one row, and return the coarse rows that it completes: possibly none.

        A coarse row that continues in the next block is carried over.
        """
        start = block.first_row - self._origin
        stop = start + block.row_count
        first_row = int(self._coarse_index[start])
        row_stop = int(self._coarse_index[stop])
        capacity = len(block.columns) + self._used_count
        indptr = np.zeros(row_stop - first_row + 1, np.int64)
        columns = np.empty(capacity, np.int32)
        values = np.empty(capacity, self._sums.dtype)
        self._used_count = _sum_rows(
            *block.normalize_dtypes(),
            self._origin, self._coarse_index, self._valid_bins, self._max_distance_bins,
            self._sums, self._is_used, self._used_columns, self._used_count,
            indptr, columns, values,
        )  # fmt: skip
        for array in (columns, values):
            array.resize(indptr[-1], refcheck=False)  # unlike a slice, this frees the unused capacity
        return PixelRows(first_row, indptr, columns, values)
