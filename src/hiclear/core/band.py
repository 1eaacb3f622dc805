"""The storage layouts of a banded matrix.

An *upper* band of width w has shape (n, w + 1), and entry (i, d) is the matrix entry (i, i + d).
A *full* band has shape (n, 2w + 1), and entry (i, w + d) is the matrix entry (i, i + d), for d of either sign.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

# The built-in `map`, or the `map` method of a thread pool.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


class Band(NamedTuple):
    """The near-diagonal part of a symmetric matrix whose rows and columns are consecutive bins."""

    values: np.ndarray  # upper band, float32
    bin_edges: np.ndarray  # the n + 1 bin edges, in bp
    exposure: np.ndarray  # upper band: the measured fraction of each entry; a single row applies to all rows

    def extend_to(self, edges: np.ndarray) -> Band:
        """Return the band with empty bins appended, so that its bin edges are `edges`."""
        padding = ((0, len(edges) - len(self.bin_edges)), (0, 0))
        exposure = np.pad(self.exposure, padding) if len(self.exposure) > 1 else self.exposure
        return Band(np.pad(self.values, padding), edges, exposure)

    def truncate_rows(self, row_count: int) -> Band:
        return Band(self.values[:row_count], self.bin_edges[: row_count + 1], self.exposure[:row_count])

    def truncate_width(self, width: int) -> Band:
        """Return a copy with diagonals 0 to `width` only."""
        return Band(self.values[:, : width + 1].copy(), self.bin_edges, self.exposure[:, : width + 1].copy())


def split_range(length: int, chunk_size: int) -> list[range]:
    """Split `range(length)` into consecutive ranges of `chunk_size`; the last one may be shorter."""
    return [range(start, min(start + chunk_size, length)) for start in range(0, length, chunk_size)]


def get_diagonal_offsets(width: int) -> np.ndarray:
    """Return the signed distance from the main diagonal of each column of a full band."""
    return np.arange(-width, width + 1)


def get_row_pointers(band: np.ndarray) -> np.ndarray:
    """Return the CSR `indptr` of the flattened `band`."""
    return np.arange(len(band) + 1) * band.shape[1]
