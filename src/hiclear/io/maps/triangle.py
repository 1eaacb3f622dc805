"""Validating pixels in any order and in either or both triangles, and reducing them to a sorted upper triangle."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from hiclear.core.errors import InputError

type PixelLocator = Callable[[int], str]  # describes where a pixel, given by its index, is in the input: "line 7"

_SYMMETRY_RELATIVE_TOLERANCE = 1e-3  # balanced values are often printed with four digits


class Pixels(NamedTuple):
    """A sparse matrix in COO form."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    def take(self, selection: np.ndarray | slice) -> Pixels:
        return Pixels(self.rows[selection], self.columns[selection], self.values[selection])

    def reindex(self, bin_indices: np.ndarray) -> Pixels:
        """Replace each row and column index i with `bin_indices[i]`, as int32."""
        if np.array_equal(bin_indices, np.arange(len(bin_indices))) and self.rows.dtype == np.int32:
            return self
        bin_indices = bin_indices.astype(np.int32, copy=False)
        return Pixels(bin_indices[self.rows], bin_indices[self.columns], self.values)


def normalize_count_dtype(values: np.ndarray) -> np.ndarray:
    """Convert `values` to int32, cooler's type for counts, if that is lossless, and otherwise to float64."""
    fits_int32 = (np.abs(values) < 2**31).all() and (values.dtype.kind != "f" or (values == np.rint(values)).all())
    return values.astype(np.int32 if fits_int32 else np.float64, copy=False)


def concatenate_pixels(chunks: Iterable[Pixels]) -> Pixels:
    return Pixels(*map(np.concatenate, zip(*chunks, strict=True)))


def encode_pixel_keys(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return int64 sort keys, with each pixel's lower bin index in the high 32 bits and its higher one in the low."""
    return np.minimum(rows, columns).astype(np.int64, copy=False) << 32 | np.maximum(rows, columns)


def extract_nonzero_pixels(block: np.ndarray, first_row: int, *, upper_only: bool = False) -> Pixels:
    """Return the non-zero pixels of `block`, which holds the rows of a dense matrix from `first_row` on."""
    first_column = first_row if upper_only else 0
    block = np.ascontiguousarray(block[:, first_column:])
    row_count, column_count = block.shape
    is_nonzero = block != 0
    if upper_only:
        is_nonzero[:, :row_count] = np.triu(is_nonzero[:, :row_count])
    flat_indices = np.flatnonzero(is_nonzero)
    row_lengths = np.diff(np.searchsorted(flat_indices, np.arange(row_count + 1) * column_count))
    rows = np.repeat(np.arange(row_count, dtype=np.int32), row_lengths)
    columns = (flat_indices - rows * np.int64(column_count)).astype(np.int32)
    return Pixels(rows + first_row, columns + first_column, normalize_count_dtype(block.ravel()[flat_indices]))


def _is_exactly_symmetric(sorted_pixels: Pixels, is_lower: np.ndarray, is_upper: np.ndarray) -> bool:
    transposed = Pixels(sorted_pixels.columns, sorted_pixels.rows, sorted_pixels.values)
    order = np.argsort(transposed.rows[is_lower], kind="stable")
    return all(
        np.array_equal(field[is_upper], transposed_field[is_lower][order], equal_nan=True)
        for field, transposed_field in zip(sorted_pixels, transposed, strict=True)
    )


def _validate_duplicates(
    pixels: Pixels, earlier: np.ndarray, later: np.ndarray, source: str, locate_pixel: PixelLocator
) -> None:
    """Raise InputError unless each duplicate is the transpose of its original, with the same value.

    The entries `earlier[k]` and `later[k]` of `pixels` refer to the same pair of bins.
    """
    rows, columns, values = pixels

    def reject_duplicates(is_invalid: np.ndarray, problem: str) -> None:
        if is_invalid.any():
            first, second = sorted((int(earlier[is_invalid.argmax()]), int(later[is_invalid.argmax()])))
            raise InputError(
                f"{source}, {locate_pixel(second)}: a pixel is {values[second]:g} here and {values[first]:g} at "
                f"{locate_pixel(first)}; {problem}"
            )

    is_equal = np.isclose(values[earlier], values[later], rtol=_SYMMETRY_RELATIVE_TOLERANCE, atol=0, equal_nan=True)
    is_lower = rows > columns
    is_transposed = is_lower[earlier] != is_lower[later]
    # A file that was made by appending its own transpose has the diagonal twice.
    is_repeated_diagonal = (rows[later] == columns[later]) & is_equal & is_transposed.any()
    reject_duplicates(
        ~is_transposed & ~is_repeated_diagonal, "sum the duplicates if they are separate reads, or else remove them"
    )
    reject_duplicates(~is_equal, "the map is not symmetric, so give one triangle of it")


def to_upper_triangle(pixels: Pixels, *, source: str, locate_pixel: PixelLocator, is_matrix: bool = False) -> Pixels:
    """Validate `pixels`, and return the non-zero pixels of the upper triangle, sorted by row and column.

    A list of pixels may have each one in either triangle or in both. With `is_matrix`, absent pixels are zeros, so the
    input must be symmetric unless one triangle is blank. `source` and `locate_pixel` are for error messages.
    """

    def reject_pixels(is_invalid: np.ndarray, problem: str) -> None:
        if is_invalid.any():
            raise InputError(f"{source}, {locate_pixel(int(is_invalid.argmax()))}: {problem}")

    rows, columns, values = pixels
    reject_pixels(np.isinf(values), "the count is infinite; write a missing value as NaN")
    reject_pixels(values < 0, "the count is negative; give raw or balanced counts, not logarithms or differences")
    reject_pixels(values > np.finfo(np.float32).max, "the count exceeds the range of float32; rescale the map")
    if not (values > 0).any():
        raise InputError(f"{source}: contains no contacts; check the pipeline that produced it")

    # Two common cases need no full sort, which saves its memory.
    is_sorted = ((rows[1:] > rows[:-1]) | ((rows[1:] == rows[:-1]) & (columns[1:] > columns[:-1]))).all()
    if is_sorted and (rows <= columns).all() and values.all():
        return pixels
    is_lower = rows > columns
    is_upper = rows < columns
    if is_sorted and values.all() and _is_exactly_symmetric(pixels, is_lower, is_upper):
        return pixels.take(~is_lower)

    has_lower = (values[is_lower] > 0).any()
    has_both_triangles = has_lower and (values[is_upper] > 0).any()
    keys = encode_pixel_keys(rows, columns)
    order = np.argsort(keys << 1 | is_lower, kind="stable")  # an upper pixel precedes its transpose
    if is_matrix and not has_both_triangles:  # drop the blank triangle, which may be NaN
        is_blank = is_upper if has_lower else is_lower
        order = order[~is_blank[order]]
    is_duplicate = np.append(False, np.diff(keys[order]) == 0)
    earlier = order[np.flatnonzero(is_duplicate) - 1]
    later = order[is_duplicate]
    _validate_duplicates(pixels, earlier, later, source, locate_pixel)
    if is_matrix and has_both_triangles:
        is_unpaired = (is_lower | is_upper) & (values > 0)
        is_unpaired[earlier] = is_unpaired[later] = False
        reject_pixels(
            is_unpaired, "the pixel across the diagonal is 0; the map is not symmetric, so give one triangle of it"
        )
    rows, columns, values = pixels.take(order[~is_duplicate & (values[order] != 0)])
    return Pixels(np.minimum(rows, columns), np.maximum(rows, columns), normalize_count_dtype(values))
