"""The base class of the cooler and HiCExplorer readers. Both formats store a CSR matrix and a bin table in HDF5."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
from zlib_ng import zlib_ng

from hiclear.core.errors import InputError
from hiclear.core.pixel_rows import PixelRows
from hiclear.io.maps.contact_map import PIXELS_PER_BLOCK, ContactMap, require_readable
from hiclear.io.maps.hdf5 import DatasetReader, open_hdf5
from hiclear.io.maps.tiling import Bins, tile_chromosomes

EXCLUDED_BIN = -1


class StoredMatrix(NamedTuple):
    """The HDF5 datasets of one resolution, and how the file's bins map to bins that tile the chromosomes."""

    indptr_path: str
    columns_path: str
    values_path: str
    bins: Bins
    bin_indices: np.ndarray | None  # each stored bin's index in `bins`, or EXCLUDED_BIN; None for the identity
    is_square: bool = False  # whether pixels below the diagonal may be stored too
    rows_path: str | None = None  # each pixel's row, if the format stores that as well as the row index


def _has_sorted_columns(block: PixelRows) -> bool:
    """Return whether the columns increase strictly within each row."""
    is_increasing = np.ones(len(block.columns) + 1, bool)
    np.greater(block.columns[1:], block.columns[:-1], out=is_increasing[1:-1])
    is_increasing[block.indptr] = True
    return bool(is_increasing.all())


def _sort_columns(block: PixelRows) -> PixelRows:
    """Sort the columns within each row. Duplicate pixels are summed, as cooler and SciPy do when they read them."""
    keys = block.get_row_indices() << 32 | block.columns
    order = np.argsort(keys, kind="stable")
    run_starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    values = block.values[order].astype(np.result_type(np.int32, block.values.dtype))
    indptr = np.searchsorted(run_starts, block.indptr)
    return PixelRows(block.first_row, indptr, block.columns[order[run_starts]], np.add.reduceat(values, run_starts))


def _reindex_blocks(blocks: Iterator[PixelRows], bin_indices: np.ndarray, start: int, stop: int) -> Iterator[PixelRows]:
    """Translate stored `blocks` through `bin_indices`, and yield all rows `start:stop`, including the empty ones."""
    for block in blocks:
        rows = bin_indices[block.get_row_indices()]
        columns = bin_indices[block.columns].astype(np.int32)
        is_included = (rows != EXCLUDED_BIN) & (columns != EXCLUDED_BIN)
        rows = rows[is_included]
        if len(rows):
            indptr = np.searchsorted(rows, np.arange(start, rows[-1] + 2))
            yield PixelRows(start, indptr, columns[is_included], block.values[is_included])
            start = int(rows[-1]) + 1
    if start < stop:
        yield PixelRows(start, np.zeros(stop - start + 1, np.int64), np.zeros(0, np.int32), np.zeros(0, np.int32))


class Hdf5Map(ContactMap):
    """A map in an HDF5 file. A subclass locates the matrices, and passes them to `_set_matrices`."""

    format_description: str  # for messages
    _matrices: dict[int, StoredMatrix]  # by resolution

    def __init__(self, path: str, name: str) -> None:
        self.name = name
        self._path = str(Path(path).absolute())

    def get_edges(self, chrom: str, resolution: int) -> np.ndarray:
        return self._matrices[resolution].bins.get_edges(chrom)

    def get_bin_ranges(self, resolution: int) -> dict[str, range]:
        return self._matrices[resolution].bins.ranges

    def read_chromosomes(
        self, resolution: int, span: range | None = None, width: int | None = None
    ) -> Iterator[PixelRows]:
        """Read `span` in one pass, since reopening the file for each of thousands of scaffolds is slow."""
        span = range(self._matrices[resolution].bins.count) if span is None else span
        return self.read_rows(resolution, span.start, span.stop, width)

    def read_rows(self, resolution: int, start: int, stop: int, width: int | None) -> Iterator[PixelRows]:
        matrix = self._matrices[resolution]
        if matrix.bin_indices is None:
            return self._read_upper_rows(matrix, start, stop)
        stored_start, stored_stop = np.searchsorted(np.maximum.accumulate(matrix.bin_indices), [start, stop]).tolist()
        stored_blocks = self._read_upper_rows(matrix, stored_start, stored_stop)
        return _reindex_blocks(stored_blocks, matrix.bin_indices, start, stop)

    @contextmanager
    def _open_file(self) -> Iterator[h5py.File]:
        """Open the file, and convert the exceptions that a damaged file causes in the `with` block to InputError."""
        require_readable(self._path, self.name)
        try:
            with open_hdf5(self._path) as file:
                yield file
        except InputError:
            raise
        except (OSError, RuntimeError, IndexError, ValueError, zlib_ng.error) as error:  # type: ignore[misc]
            state = "incomplete" if "truncated" in str(error) else "damaged or incomplete"
            raise InputError(f"{self.name}: the file is {state}; download or copy it again") from error
        except KeyError as error:
            raise InputError(
                f"{self.name}: is not a complete {self.format_description} ({error.args[0]}); regenerate the file"
            ) from error

    def _tile_stored_bins(
        self, chromsizes: Mapping[str, int], chrom_codes: np.ndarray, starts: np.ndarray, ends: np.ndarray
    ) -> tuple[Bins, np.ndarray | None]:
        """Validate the file's bin table, and return the `bins` and `bin_indices` of its `StoredMatrix`."""
        has_width = ends > starts
        chrom_codes, starts, ends = (column[has_width].astype(np.int64) for column in (chrom_codes, starts, ends))
        if not has_width.any() or starts.min() < 0:
            raise InputError(f"{self.name}: its bin table is empty or has negative positions; regenerate the file")
        is_misordered = (np.diff(chrom_codes) < 0) | ((np.diff(chrom_codes) == 0) & (starts[1:] < ends[:-1]))
        if is_misordered.any():
            index = is_misordered.argmax() + 1
            chrom = list(chromsizes)[chrom_codes[index]]
            raise InputError(
                f"{self.name}: its bin {chrom}:{starts[index]:,}-{ends[index]:,} is out of order or overlaps the "
                "previous bin; regenerate the map on sorted, non-overlapping bins"
            )
        bin_indices = np.full(len(has_width), EXCLUDED_BIN)
        bins, bin_indices[has_width] = tile_chromosomes(self.name, chromsizes, chrom_codes, starts, ends)
        is_identity = np.array_equal(bin_indices, np.arange(bins.count))
        return bins, None if is_identity else bin_indices

    def _set_matrices(self, matrices: list[StoredMatrix]) -> None:
        self._matrices = {matrix.bins.resolution: matrix for matrix in matrices}
        self.resolutions = tuple(sorted(self._matrices))
        finest_bins = self._matrices[self.resolutions[0]].bins
        self.chromsizes = finest_bins.chromsizes
        self.has_uniform_bins = finest_bins.is_uniform
        for matrix in matrices:
            if matrix.is_square:
                self._require_symmetry(matrix)

    def _require_symmetry(self, matrix: StoredMatrix) -> None:
        """Check on the first block that the lower triangle, which is never read, is empty or mirrors the upper one."""
        block = next(self._read_stored_rows(matrix, 0, None), None)
        if block is None:
            return
        rows = block.get_row_indices()
        is_in_square = block.columns < block.row_count
        upper_sum = np.nansum(block.values[is_in_square & (rows < block.columns)])
        lower_sum = np.nansum(block.values[is_in_square & (rows > block.columns)])
        if lower_sum and not np.isclose(upper_sum, lower_sum, rtol=1e-4, atol=0):
            raise InputError(f"{self.name}: its square matrix is not symmetric; store only its upper triangle")

    def _read_upper_rows(self, matrix: StoredMatrix, start: int, stop: int) -> Iterator[PixelRows]:
        for block in self._read_stored_rows(matrix, start, stop):
            yield block.select_pixels(block.columns >= block.get_row_indices()) if matrix.is_square else block

    def _read_stored_rows(self, matrix: StoredMatrix, start: int, stop: int | None) -> Iterator[PixelRows]:
        """Yield the rows `start:stop` in the file's own bin indices, in blocks of about PIXELS_PER_BLOCK pixels."""
        with self._open_file() as file:
            bin_count = matrix.bins.count if matrix.bin_indices is None else len(matrix.bin_indices)
            stop = bin_count if stop is None else stop
            if stop >= len(file[matrix.indptr_path]):
                raise OSError("the row index is too short")
            indptr = DatasetReader(file[matrix.indptr_path]).read_slice(start, stop + 1).astype(np.int64)
            if indptr[0] < 0 or indptr[-1] > len(file[matrix.values_path]):
                raise OSError("the row index points outside the pixels")
            if (np.diff(indptr) < 0).any():
                raise self._create_row_order_error()
            column_reader = DatasetReader(file[matrix.columns_path], as_int32=True)
            value_reader = DatasetReader(file[matrix.values_path])
            block_start = 0
            while block_start < stop - start:
                pixel_start = int(indptr[block_start])
                block_stop = int(np.searchsorted(indptr, pixel_start + PIXELS_PER_BLOCK, "right")) - 1
                block_stop = max(block_start + 1, block_stop)
                pixel_stop = int(indptr[block_stop])
                columns = column_reader.read_slice(pixel_start, pixel_stop)
                if columns.view(np.uint32).max(initial=0) >= bin_count:  # as unsigned, negative indices fail too
                    raise OSError("a pixel's column is outside the bin table")
                values = value_reader.read_slice(pixel_start, pixel_stop)
                block_indptr = indptr[block_start : block_stop + 1] - pixel_start
                block = PixelRows(start + block_start, block_indptr, columns, values)
                if not _has_sorted_columns(block):
                    # cooler before 0.12 did not validate the order. Its row index is wrong if rows are unsorted too.
                    if matrix.rows_path:
                        stored_rows = DatasetReader(file[matrix.rows_path]).read_slice(pixel_start, pixel_stop)
                        if not np.array_equal(stored_rows, block.get_row_indices()):
                            raise self._create_row_order_error()
                    block = _sort_columns(block)
                yield block
                block_start = block_stop

    def _create_row_order_error(self) -> InputError:
        return InputError(
            f"{self.name}: its pixels are not sorted by row, or its row index is damaged; "
            "create the file again from pixels that are sorted by bin1_id and bin2_id"
        )
