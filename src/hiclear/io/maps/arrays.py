"""Reading a contact map from a NumPy array or a SciPy sparse matrix, in memory or in a file."""

import logging
from typing import Any

import numpy as np

from hiclear.core.errors import InputError
from hiclear.core.limits import MAX_DENSE_ROWS, check_limit
from hiclear.io.formats import MAP_FORMATS
from hiclear.io.maps.bins import infer_matrix_bins
from hiclear.io.maps.file_names import MapReadOptions
from hiclear.io.maps.memory import MemoryMap
from hiclear.io.maps.triangle import Pixels, extract_nonzero_pixels, normalize_count_dtype, to_upper_triangle
from hiclear.io.matrices import read_matrix

_IN_MEMORY_NAME = "the matrix"
_DEFAULT_CHROM = "unnamed"

log = logging.getLogger(__name__)


def _build_map(name: str, matrix: Any, options: MapReadOptions, format: str) -> MemoryMap:
    is_sparse = hasattr(matrix, "tocoo")
    matrix = matrix if is_sparse else np.asanyarray(matrix)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise InputError(f"{name}: has shape {matrix.shape} and dtype {matrix.dtype}; give a square numeric matrix")
    if is_sparse:
        coo_matrix = matrix.tocoo(copy=True)
        coo_matrix.sum_duplicates()  # SciPy defines duplicate entries as a sum
        pixels = Pixels(coo_matrix.row, coo_matrix.col, normalize_count_dtype(coo_matrix.data))
    else:
        check_limit(
            len(matrix), MAX_DENSE_ROWS, source=name, quantity="the number of rows", remedy="give a sparse matrix"
        )
        array = np.ma.filled(matrix.astype(float), np.nan) if np.ma.isMaskedArray(matrix) else np.asarray(matrix)
        pixels = extract_nonzero_pixels(array, 0)

    def locate_pixel(index: int) -> str:
        return f"[{pixels.rows[index]}, {pixels.columns[index]}]"

    bins, bin_indices = infer_matrix_bins(name, int(matrix.shape[0]), pixels, options)
    upper = to_upper_triangle(pixels.reindex(bin_indices), source=name, locate_pixel=locate_pixel, is_matrix=True)
    return MemoryMap(name, bins, upper, format=format)


def convert_array_to_map(matrix: Any, options: MapReadOptions) -> MemoryMap:
    """Convert a square dense, masked or sparse `matrix`. `options` must give a resolution or a bin table."""
    if options.resolution is None and options.bins is None:
        raise InputError(f"{_IN_MEMORY_NAME}: its bin size is unknown; give a resolution")
    return _build_map(_IN_MEMORY_NAME, matrix, options._replace(chrom=options.chrom or _DEFAULT_CHROM), "numpy")


def read_array_map(path: str, format: str, options: MapReadOptions) -> MemoryMap:
    """Read a .npy, .npz or Matrix Market file. `format` is "numpy" or "mtx"."""
    contact_map = _build_map(path, read_matrix(path), options, format)
    log.info("%s: read as %s.", path, MAP_FORMATS[format])
    return contact_map
