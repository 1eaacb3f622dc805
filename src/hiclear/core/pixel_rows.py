"""A block of rows of a sparse contact matrix: the unit in which maps are read, coarsened and written."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np


class PixelRows(NamedTuple):
    """Consecutive rows of the upper triangle in CSR form.

    Columns are strictly increasing within a row, and a NaN value is a missing pixel. Compiled functions take the four
    fields as their first four arguments.
    """

    first_row: int  # bin index of the first row
    indptr: np.ndarray  # row i has the pixels indptr[i]:indptr[i + 1]
    columns: np.ndarray  # bin index of each pixel's column
    values: np.ndarray

    @property
    def row_count(self) -> int:
        return len(self.indptr) - 1

    def get_row_indices(self) -> np.ndarray:
        """Return the bin index of each pixel's row."""
        return np.repeat(np.arange(self.first_row, self.first_row + self.row_count), np.diff(self.indptr))

    def normalize_dtypes(self) -> PixelRows:
        """Convert to contiguous, writable int64, int32 and float32 arrays, so that numba compiles one signature."""
        return PixelRows(
            int(self.first_row),
            np.require(self.indptr, np.int64, ["C", "W"]),
            np.require(self.columns, np.int32, ["C", "W"]),
            np.require(self.values, np.float32, ["C", "W"]),
        )

    def split(self, max_row_count: int) -> Iterator[PixelRows]:
        """Yield consecutive blocks of at most `max_row_count` rows."""
        for start in range(0, self.row_count, max_row_count):
            indptr = self.indptr[start : start + max_row_count + 1]
            pixels = slice(indptr[0], indptr[-1])
            yield PixelRows(self.first_row + start, indptr - indptr[0], self.columns[pixels], self.values[pixels])

    def select_pixels(self, mask: np.ndarray) -> PixelRows:
        """Return the same rows with only the pixels for which `mask` is true."""
        if mask.all():
            return self
        selected = np.flatnonzero(mask)
        indptr = np.searchsorted(selected, self.indptr)
        return PixelRows(self.first_row, indptr, self.columns[selected], self.values[selected])
