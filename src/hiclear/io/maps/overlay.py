"""Converting a dense upper band to sparse rows, alone or on top of existing rows."""

import numpy as np

from hiclear.core.jit import jit_compile
from hiclear.core.pixel_rows import PixelRows


@jit_compile
def _merge_band(
    first_row: int, indptr: np.ndarray, columns: np.ndarray, values: np.ndarray, band: np.ndarray,
    out_indptr: np.ndarray, out_columns: np.ndarray, out_values: np.ndarray,
) -> None:  # fmt: skip
    out_count = 0
    for i in range(len(band)):
        pixel = indptr[i]
        pixel_stop = indptr[i + 1]
        for distance in range(band.shape[1]):
            value = band[i, distance]
            column = first_row + i + distance
            is_stored = pixel < pixel_stop and columns[pixel] == column
            if is_stored and value == 0:
                value = values[pixel]
            pixel += is_stored
            # Always stored and conditionally counted, to avoid a branch. The output needs one spare slot.
            out_columns[out_count] = column
            out_values[out_count] = value
            out_count += is_stored or value > 0
        for distant_pixel in range(pixel, pixel_stop):
            out_columns[out_count] = columns[distant_pixel]
            out_values[out_count] = values[distant_pixel]
            out_count += 1
        out_indptr[i + 1] = out_count


def overlay_band(block: PixelRows, band: np.ndarray) -> PixelRows:
    """Return `block` with the positive entries of the upper `band` replacing its pixels. Both have the same rows."""
    capacity = len(block.columns) + band.size + 1
    indptr = np.zeros(len(block.indptr), np.int64)
    columns = np.empty(capacity, np.int32)
    values = np.empty(capacity, np.float32)
    _merge_band(*block.normalize_dtypes(), band, indptr, columns, values)
    return PixelRows(block.first_row, indptr, columns[: indptr[-1]], values[: indptr[-1]])


def convert_band_to_rows(band: np.ndarray, first_row: int) -> PixelRows:
    """Return the non-zero entries of the upper `band`, whose first row has the bin index `first_row`."""
    rows, distances = np.nonzero(band)
    indptr = np.searchsorted(rows, np.arange(len(band) + 1))
    return PixelRows(first_row, indptr, first_row + rows + distances, band[rows, distances])
