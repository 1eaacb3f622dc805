"""Coolers with unsorted pixels or other compression filters, and the exposure of missing pixels."""

import h5py
import hdf5plugin
import numpy as np
import pytest
from text_maps import make_bin_table, make_random_upper, read_dense_upper, write_cool

from hiclear.core.errors import InputError
from hiclear.io.maps.bands import BandShape, read_bands
from hiclear.io.maps.opening import open_map

BINS = make_bin_table({"1": 20, "2": 11}, 1000)
UPPER = make_random_upper(np.random.default_rng(0), len(BINS))


def reorder_pixels(path, get_order):
    """Permute the pixels, and index them as cooler did before 0.12: a later run of a row replaces an earlier one."""
    with h5py.File(path, "r+") as file:
        order = get_order(file["pixels/bin1_id"][:], file["pixels/bin2_id"][:])
        for dataset in file["pixels"].values():
            dataset[:] = dataset[:][order]
        rows = file["pixels/bin1_id"][:]
        offsets = np.zeros(len(BINS) + 1, int)
        next_row = 0
        for start in np.flatnonzero(np.diff(rows, prepend=-1)):
            offsets[next_row : rows[start] + 1] = start
            next_row = rows[start] + 1
        offsets[next_row:] = len(rows)
        file["indexes/bin1_offset"][:] = offsets
    return path


def test_unsorted_columns_are_sorted(tmp_path):
    path = reorder_pixels(write_cool(tmp_path, UPPER, BINS), lambda rows, columns: np.lexsort((-columns, rows)))
    np.testing.assert_array_equal(read_dense_upper(open_map(path)), UPPER)


def test_duplicate_pixels_are_summed(tmp_path):
    with h5py.File(path := write_cool(tmp_path, UPPER, BINS), "r+") as file:
        moved_column = file["pixels/bin2_id"][1]
        file["pixels/bin2_id"][1] = 0
    expected = UPPER.copy()
    expected[0, [0, moved_column]] = UPPER[0, 0] + UPPER[0, moved_column], 0
    np.testing.assert_array_equal(read_dense_upper(open_map(path)), expected)


@pytest.mark.parametrize(
    "get_order",
    [
        lambda rows, columns: np.lexsort((rows, columns)),
        lambda rows, columns: np.lexsort((columns, rows, columns >= 20)),
        lambda rows, columns: np.random.default_rng(0).permutation(len(rows)),
    ],
    ids=["by column", "by chromosome pair", "random"],
)
def test_unsorted_rows_are_rejected(tmp_path, get_order):
    with pytest.raises(InputError, match="not sorted by row"):
        read_dense_upper(open_map(reorder_pixels(write_cool(tmp_path, UPPER, BINS), get_order)))


@pytest.mark.parametrize("compression", [hdf5plugin.Zstd(), hdf5plugin.LZ4(), {"compression": "lzf"}], ids=str)
def test_other_compression_filters_are_read(tmp_path, compression):
    with h5py.File(path := write_cool(tmp_path, UPPER, BINS), "r+") as file:
        for name in ("pixels/count", "chroms/length"):
            file.create_dataset(name, data=file.pop(name)[:], **compression)
    np.testing.assert_array_equal(read_dense_upper(open_map(path)), UPPER)


def test_an_unavailable_filter_is_named(tmp_path):
    with h5py.File(path := write_cool(tmp_path, UPPER, BINS), "r+") as file:
        shape = file.pop("pixels/count").shape
        file.create_dataset("pixels/count", shape, int, compression=305, allow_unknown_filter=True)
    with pytest.raises(InputError, match="HDF5 filter 305, which is not available"):
        read_dense_upper(open_map(path))


@pytest.mark.parametrize("factor", [1, 3, 4])
def test_exposure_is_the_fraction_of_stored_pixels_that_are_present(factor):
    rng = np.random.default_rng(0)
    is_present = np.triu(rng.random((14, 14)) < 0.6)
    is_present[0, 0] = True
    matrix = np.where(is_present | is_present.T, 1.0, np.nan)
    (band,) = read_bands(open_map(matrix, resolution=1000, chrom="c"), "c", [BandShape(1000 * factor, 3)])
    starts = np.arange(0, 14, factor)
    present_counts, pixel_counts = (
        np.add.reduceat(np.add.reduceat(pixels, starts), starts, axis=1)
        for pixels in (is_present.astype(int), np.triu(np.ones((14, 14))))
    )
    for distance in range(4):
        expected = present_counts.diagonal(distance) / pixel_counts.diagonal(distance)
        np.testing.assert_allclose(band.exposure[: len(expected), distance], expected, atol=1e-6)
