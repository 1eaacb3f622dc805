"""Reading rows of two bins and a count. Bins are positions or indices on one chromosome, or ids in a bin table."""

import logging
import re
from pathlib import Path

import numpy as np
import pandas as pd

from hiclear.core.arguments import PathLike
from hiclear.core.errors import InputError
from hiclear.io.maps.bins import infer_bin_size, infer_matrix_bins, read_bin_table
from hiclear.io.maps.file_names import MapReadOptions, choose_bin_size, find_chrom_in_name, has_chrom_pair_in_name
from hiclear.io.maps.iced import infer_id_shift
from hiclear.io.maps.memory import MemoryMap
from hiclear.io.maps.sidecar_files import find_bin_table, find_raw_matrix
from hiclear.io.maps.tiling import Bins
from hiclear.io.maps.triangle import PixelLocator, Pixels, concatenate_pixels, normalize_count_dtype, to_upper_triangle
from hiclear.io.text import ColumnSpecs, TextTable, create_line_formatter, open_table

_FIRST_ID_BY_FORMAT = {"hicpro-0": 0, "hicpro-1": 1}
BIN_ID_FORMATS = ("hicpro", "hicstuff", *_FIRST_ID_BY_FORMAT)
_ICED_NAME = re.compile(r"(?<![a-z])iced|_normalized\.matrix", re.IGNORECASE)  # HiC-Pro's name, and iced's default
_DEFAULT_COLUMNS: ColumnSpecs = {"bin1": (0, int), "bin2": (1, int), "count": (2, float)}
_MAX_MISALIGNED_FRACTION = 0.01  # fewer misaligned positions than this are errors, not evidence of smaller bins

log = logging.getLogger(__name__)


def _read_triplets(table: TextTable, columns: ColumnSpecs) -> tuple[Pixels, list[pd.Index]]:
    """Return the rows as written, and the line numbers of each chunk of them."""
    pixel_chunks = []
    line_numbers = []
    for chunk in table.iter_chunks({**_DEFAULT_COLUMNS, **columns}):
        table.reject_rows((chunk["bin1"] < 0) | (chunk["bin2"] < 0), "a bin is negative; correct it")
        first_bins = chunk["bin1"].to_numpy()
        second_bins = chunk["bin2"].to_numpy()
        counts = normalize_count_dtype(chunk["count"].to_numpy())
        dtype = np.int32 if max(first_bins.max(), second_bins.max()) < 2**31 else np.int64
        pixel_chunks.append(Pixels(first_bins.astype(dtype), second_bins.astype(dtype), counts))
        line_numbers.append(chunk.index)
    return concatenate_pixels(pixel_chunks), line_numbers


def _has_shape_line(path: str, pixels: Pixels, bin_count: int | None) -> bool:
    """Return whether the first triplet is hicstuff's header: the numbers of rows, columns and pixels.

    Raise InputError if the header matches the bin table's `bin_count`, but not the number of pixels.
    """
    rows, columns, values = pixels
    if len(rows) < 2 or rows[0] != columns[0] or rows[0] <= max(rows[1:].max(), columns[1:].max()):
        return False
    pixel_count = len(rows) - 1
    is_complete = values[0] in (pixel_count, pixel_count + 1)  # hicstuff may count one pixel too many
    if rows[0] == bin_count and not is_complete:
        raise InputError(
            f"{path}: has {pixel_count:,} of the {values[0]:,.0f} pixels that its first line declares, so it is "
            "incomplete; copy it again"
        )
    return is_complete


def _look_up_bin_ids(
    path: str, pixels: Pixels, locate_pixel: PixelLocator, bin_index_by_id: pd.Series, bin_table_path: PathLike | None
) -> Pixels:
    """Replace the bin ids in `pixels` with bin indices."""
    table_ids = bin_index_by_id.index

    def look_up_ids(ids: np.ndarray) -> np.ndarray:
        table_rows = table_ids.get_indexer(ids)
        if table_rows.min() < 0:
            unknown = table_rows.argmin()
            raise InputError(
                f"{path}, {locate_pixel(unknown)}: bin {ids[unknown]} is not in {bin_table_path}, whose ids "
                f"run from {table_ids[0]} to {table_ids[-1]}; give the matching table with --bins"
            )
        return bin_index_by_id.to_numpy()[table_rows]

    return Pixels(look_up_ids(pixels.rows), look_up_ids(pixels.columns), pixels.values)


def _find_id_shift(path: str, pixels: Pixels, bins: Bins, bin_index_by_id: pd.Series, format: str | None) -> int:
    """Return the value to add to the ids of the matrix at `path` to get those of the bin table."""
    first_id = bin_index_by_id.index[0]
    if format in _FIRST_ID_BY_FORMAT:
        return min(first_id, 1) - _FIRST_ID_BY_FORMAT[format]
    lacks_table_ids = ".matrix" in Path(path).suffixes and bin_index_by_id.index.name is None
    if not (_ICED_NAME.search(Path(path).name) or lacks_table_ids):
        return 0
    raw_path = find_raw_matrix(path)
    raw_pixels = _read_triplets(open_table(raw_path), _DEFAULT_COLUMNS)[0] if raw_path else None
    shift = infer_id_shift(pixels, raw_pixels, bin_index_by_id, bins)
    if shift is None and format is None:
        raise InputError(
            f"{path}: its bin ids could start at 0, as some versions of iced write them, or at 1; give the raw matrix "
            "with its _abs.bed, or specify --format hicpro-0 or --format hicpro-1"
        )
    if shift:
        log.info("%s: bin ids start at %d, but at %d in the bin table; corrected.", path, first_id - shift, first_id)
    return shift or 0


def _reject_trans_dump(path: str, pixels: Pixels) -> None:
    """Raise InputError for the block between two chromosomes, which is neither a triangle nor symmetric."""
    if not has_chrom_pair_in_name(path):
        return
    lower_count = np.count_nonzero(pixels.rows > pixels.columns)
    upper_count = np.count_nonzero(pixels.rows < pixels.columns)
    if "rawobserved" in Path(path).name.lower() or (lower_count and upper_count and lower_count != upper_count):
        raise InputError(
            f"{path}: its name gives two chromosomes, so it holds trans contacts; give the contacts within one"
        )


def _infer_chromosome_bins(
    path: str, pixels: Pixels, locate_pixel: PixelLocator, options: MapReadOptions
) -> tuple[Bins, Pixels]:
    """Return the bins of a single-chromosome file, and its `pixels` (positions or indices) on those bins."""
    _reject_trans_dump(path, pixels)
    rows, columns, values = pixels
    spacing_bp = infer_bin_size(rows, columns)
    expected_bp = choose_bin_size(path, options.resolution)
    if expected_bp and (spacing_bp or 1) < expected_bp:
        is_misaligned = (rows % expected_bp != 0) | (columns % expected_bp != 0)
        if 0 < is_misaligned.mean() < _MAX_MISALIGNED_FRACTION and spacing_bp != choose_bin_size(path, None):
            raise InputError(
                f"{path}, {locate_pixel(int(is_misaligned.argmax()))}: a position is not a multiple of the bin size, "
                f"{expected_bp:,} bp; correct it"
            )
    if spacing_bp:
        pixels = Pixels(rows // np.int64(spacing_bp), columns // np.int64(spacing_bp), values)
    row_count = int(max(pixels.rows.max(), pixels.columns.max())) + 1
    bins, bin_indices = infer_matrix_bins(path, row_count, pixels, options._replace(bins=None), spacing_bp=spacing_bp)
    return bins, pixels.reindex(bin_indices)


def read_triplet_map(table: TextTable, columns: ColumnSpecs, options: MapReadOptions, format: str | None) -> MemoryMap:
    """Read plain triplets, or a matrix from HiC-Pro, hicstuff or `cooler dump`. `format` is the --format option."""
    path = table.path
    bin_table_path = options.bins or (None if format == "triplets" else find_bin_table(path))
    is_cooler_dump = table.width > 3 and not table.header  # `cooler dump -b` appends balanced values
    is_genome_wide = is_cooler_dump or (".matrix" in Path(path).suffixes and not find_chrom_in_name(path))
    if not bin_table_path and ((format or "").startswith("hicpro") or (format is None and is_genome_wide)):
        required_file = "the output of `cooler dump -t bins`" if is_cooler_dump else "HiC-Pro's _abs.bed"
        raise InputError(f"{path}: no bin table was found next to it; give {required_file} with --bins")
    bins, bin_index_by_id = read_bin_table(bin_table_path) if bin_table_path else (None, None)
    pixels, line_numbers = _read_triplets(table, columns)
    is_hicstuff = _has_shape_line(path, pixels, None if bin_index_by_id is None else bin_index_by_id.index[-1] + 1)
    if is_hicstuff:
        pixels = pixels.take(slice(1, None))
        line_numbers[0] = line_numbers[0][1:]
    locate_pixel = create_line_formatter(line_numbers)
    if bins is None or bin_index_by_id is None:
        if is_hicstuff and not (options.chrom or find_chrom_in_name(path)):
            raise InputError(
                f"{path}: no bin table was found next to it; give hicstuff's fragments_list.txt with --bins"
            )
        has_ids = ".matrix" in Path(path).suffixes and not infer_bin_size(pixels.rows, pixels.columns)
        if format is None and has_ids and min(pixels.rows.min(), pixels.columns.min()) > 0:
            raise InputError(
                f"{path}: no bin table was found next to it, and HiC-Pro's ids start at 1; give its _abs.bed with "
                "--bins, or specify --format triplets if the chromosome's first bin is 0"
            )
        bins, pixels = _infer_chromosome_bins(path, pixels, locate_pixel, options)
    else:
        if is_hicstuff:
            bin_index_by_id = bin_index_by_id.reset_index(drop=True)  # hicstuff numbers its bins from 0
        else:
            shift = _find_id_shift(path, pixels, bins, bin_index_by_id, format)
            bin_index_by_id = bin_index_by_id.set_axis(bin_index_by_id.index - shift)
        pixels = _look_up_bin_ids(path, pixels, locate_pixel, bin_index_by_id, bin_table_path)
    detected_format = "hicstuff" if is_hicstuff else "hicpro" if bin_table_path else "triplets"
    upper = to_upper_triangle(pixels, source=path, locate_pixel=locate_pixel)
    return MemoryMap(path, bins, upper, format=format if format in _FIRST_ID_BY_FORMAT else detected_format)
