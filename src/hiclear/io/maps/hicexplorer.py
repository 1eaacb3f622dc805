"""Reading HiCExplorer's .h5 matrices, as raw counts if the file has the factors that undo its balancing."""

from collections.abc import Iterator

import numpy as np

from hiclear.core.pixel_rows import PixelRows
from hiclear.io.maps.hdf5 import decode_text, open_hdf5, read_dataset
from hiclear.io.maps.hdf5_map import EXCLUDED_BIN, Hdf5Map, StoredMatrix

# HiCMatrix swaps these datasets when it loads a matrix, so a converted file has the factors in the second.
_FACTOR_DATASETS = ("correction_factors", "distance_counts")
_KR_PSEUDOCOUNT = 1e-5  # krbalancing adds this to every diagonal pixel before it balances


def is_hicexplorer(path: str) -> bool:
    """Test an HDF5 file. One that cannot be opened gives False, so that the cooler reader reports the error."""
    try:
        with open_hdf5(path) as file:
            return "matrix" in file and "intervals" in file
    except OSError, RuntimeError:
        return False


def _is_near_integer(values: np.ndarray, absolute_tolerance: np.ndarray | float = 0.0) -> np.ndarray:
    """Test each value to the precision of float32, in which the factors may have been stored. NaN gives True."""
    return ~(np.abs(values - np.rint(values)) > np.minimum(1e-5 * values, 0.1) + absolute_tolerance)


def _restore_counts(block: PixelRows, bin_factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the values of `block` times the factors of their two bins, and whether each product is an integer."""
    rows = block.get_row_indices()
    counts = block.values * bin_factors[rows] * bin_factors[block.columns]
    is_integer = _is_near_integer(counts, 2 * _KR_PSEUDOCOUNT * (rows == block.columns))
    return np.where(is_integer, np.rint(counts), counts), is_integer


def _close_small_gaps(chrom_codes: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return `ends`, extended over gaps smaller than the median bin.

    Bins around restriction sites have such gaps between them, which are not missing data.
    """
    gaps = starts[1:] - ends[:-1]
    is_small_gap = (np.diff(chrom_codes) == 0) & (gaps > 0) & (gaps < np.median(ends - starts))
    return ends + np.append(gaps * is_small_gap, 0)


class HicExplorerMap(Hdf5Map):
    format = "hicexplorer"
    format_description = "HiCExplorer matrix"

    def __init__(self, path: str) -> None:
        super().__init__(path, path)
        with self._open_file() as file:
            chroms, starts, ends = (read_dataset(file[f"intervals/{name}_list"]) for name in ("chr", "start", "end"))
            if not len(chroms) == len(starts) == len(ends) == len(file["matrix/indptr"]) - 1:
                raise OSError("the bin table does not match the matrix")
            code_by_chrom = {chrom: code for code, chrom in enumerate(dict.fromkeys(chroms.tolist()))}
            chrom_codes = np.array([code_by_chrom[chrom] for chrom in chroms.tolist()])
            min_chromsizes = dict.fromkeys(map(decode_text, code_by_chrom), 0)  # a chromosome ends at its last bin
            ends = _close_small_gaps(chrom_codes, starts, ends)
            bins, bin_indices = self._tile_stored_bins(min_chromsizes, chrom_codes, starts, ends)
            if "nan_bins" in file:
                bin_indices = np.arange(len(starts)) if bin_indices is None else bin_indices
                bin_indices[read_dataset(file["nan_bins"]).astype(np.int64)] = EXCLUDED_BIN
            matrix = StoredMatrix("matrix/indptr", "matrix/indices", "matrix/data", bins, bin_indices, is_square=True)
            self._set_matrices([matrix])
            stored_factors = (read_dataset(file[name]) for name in _FACTOR_DATASETS if name in file)
            candidates = [factors for factors in stored_factors if len(factors) == len(starts)]
            self._unbalancing_factors = self._find_unbalancing_factors(matrix, candidates)

    def _find_unbalancing_factors(self, matrix: StoredMatrix, candidates: list[np.ndarray]) -> np.ndarray | None:
        """Return the candidate, or its reciprocal, that scales the first block to integers.

        ICE divides by its stored factors, and Knight-Ruiz multiplies. Return None for raw counts, or if none fits.
        """
        first_block = next(self._read_stored_rows(matrix, 0, None))
        if _is_near_integer(first_block.values).all():
            return None
        for candidate in candidates:
            positive_factors = np.where(np.isfinite(candidate) & (candidate > 0), candidate, 1.0)
            for factors in (positive_factors, 1 / positive_factors):
                if _restore_counts(first_block, factors)[1].all():
                    return factors
        return None

    def _read_upper_rows(self, matrix: StoredMatrix, start: int, stop: int) -> Iterator[PixelRows]:
        for block in super()._read_upper_rows(matrix, start, stop):
            if self._unbalancing_factors is not None:
                counts = _restore_counts(block, self._unbalancing_factors)[0]
                block = block._replace(values=counts).select_pixels(counts != 0)
            yield block
