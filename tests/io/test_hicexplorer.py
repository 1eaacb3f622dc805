"""HiCExplorer's .h5 matrices, raw and balanced."""

import h5py
import hdf5plugin
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from text_maps import make_bin_table, make_random_upper, read_dense_upper, symmetrize_upper

from hiclear.core.errors import InputError
from hiclear.io.maps.hicexplorer import HicExplorerMap

BINS = make_bin_table({"X": 23, "2L": 31}, 1000)
UPPER = make_random_upper(np.random.default_rng(0), len(BINS))
FACTORS = np.random.default_rng(1).uniform(0.3, 3, len(BINS))
CHUNK_LENGTH = 100


def write_h5(directory, matrix, bins=BINS, **extra_datasets):
    matrix = sparse.csr_array(matrix)
    datasets = {f"matrix/{name}": getattr(matrix, name) for name in ("data", "indices", "indptr", "shape")}
    datasets |= {"intervals/chr_list": bins["chrom"].to_numpy().astype("S")}
    datasets |= {f"intervals/{name}_list": bins[name] for name in ("start", "end")}
    with h5py.File(directory / "map.h5", "w") as file:
        for name, values in (datasets | extra_datasets).items():
            values = np.asarray(values)
            chunks = (min(CHUNK_LENGTH, len(values)), *values.shape[1:])
            file.create_dataset(name, data=values, chunks=chunks, **hdf5plugin.Blosc())
    return str(directory / "map.h5")


@pytest.mark.parametrize("matrix", [UPPER, symmetrize_upper(UPPER)], ids=["upper", "both"])
def test_raw_counts_are_read(tmp_path, matrix):
    contact_map = HicExplorerMap(write_h5(tmp_path, matrix))
    assert list(contact_map.chromsizes.items()) == [("X", 23_000), ("2L", 31_000)] and contact_map.resolutions == (
        1000,
    )
    np.testing.assert_array_equal(read_dense_upper(contact_map), UPPER)


def test_unsorted_rows_are_sorted(tmp_path):
    matrix = sparse.csr_array(UPPER[:, ::-1])
    matrix.indices = len(UPPER) - 1 - matrix.indices
    np.testing.assert_array_equal(read_dense_upper(HicExplorerMap(write_h5(tmp_path, matrix))), UPPER)


@pytest.mark.parametrize("dataset", ["correction_factors", "distance_counts"])
@pytest.mark.parametrize("power", [-1, 1], ids=["ICE", "KR"])
def test_balancing_is_undone_and_masked_bins_are_empty(tmp_path, power, dataset):
    masked_bins = [4, 30, 53]
    raw = UPPER.copy()
    factors = FACTORS.astype(np.float32)
    raw[masked_bins] = raw[:, masked_bins] = factors[masked_bins] = 0
    balanced = raw * np.outer(FACTORS, FACTORS) ** power
    contact_map = HicExplorerMap(write_h5(tmp_path, balanced, nan_bins=masked_bins, **{dataset: factors}))
    np.testing.assert_array_equal(read_dense_upper(contact_map), raw)


def test_knight_ruiz_balancing_is_undone(tmp_path):
    """hicCorrectMatrix stores its factors as a column, after adding 1e-5 to the diagonal."""
    raw = UPPER.copy()
    raw[7] = raw[:, 7] = raw[9, 9] = 0
    balanced = (raw + 1e-5 * np.eye(len(raw))) * np.outer(FACTORS, FACTORS)
    contact_map = HicExplorerMap(write_h5(tmp_path, balanced, correction_factors=FACTORS[:, None]))
    np.testing.assert_array_equal(read_dense_upper(contact_map), raw)


def test_pixels_of_masked_bins_are_dropped(tmp_path):
    expected = UPPER.copy()
    expected[[0, 22]] = expected[:, [0, 22]] = 0
    np.testing.assert_array_equal(
        read_dense_upper(HicExplorerMap(write_h5(tmp_path, UPPER, nan_bins=[0, 22]))), expected
    )


@pytest.mark.parametrize("matrix", [UPPER, UPPER * np.outer(FACTORS[::-1], FACTORS[::-1])], ids=["raw", "other"])
def test_factors_that_do_not_give_counts_are_not_applied(tmp_path, matrix):
    contact_map = HicExplorerMap(write_h5(tmp_path, matrix, correction_factors=FACTORS))
    np.testing.assert_array_equal(read_dense_upper(contact_map), matrix)


def test_small_gaps_at_restriction_sites_are_closed(tmp_path):
    edges = np.append(0, np.cumsum(np.random.default_rng(0).integers(500, 1500, len(UPPER))))
    bins = pd.DataFrame({"chrom": "X", "start": edges[:-1], "end": edges[1:] - 40})
    contact_map = HicExplorerMap(write_h5(tmp_path, UPPER, bins))
    assert contact_map.get_edges("X", contact_map.resolutions[0]).tolist() == [*edges[:-1], edges[-1] - 40]
    np.testing.assert_array_equal(read_dense_upper(contact_map), UPPER)


def test_an_asymmetric_matrix_is_rejected(tmp_path):
    with pytest.raises(InputError, match="not symmetric"):
        HicExplorerMap(write_h5(tmp_path, UPPER.T))


def test_a_damaged_chunk_is_reported(tmp_path):
    with h5py.File(path := write_h5(tmp_path, UPPER), "r+") as file:
        file["matrix/data"].id.write_direct_chunk((CHUNK_LENGTH,), b"not Blosc at all, but long enough")
    with pytest.raises(InputError, match="damaged or incomplete"):
        read_dense_upper(HicExplorerMap(path))


def test_a_real_matrix_of_a_region_is_read(shared):
    contact_map = HicExplorerMap(str(shared / "data/formats/kc167_hicexplorer.h5"))
    edges = contact_map.get_edges("X", contact_map.resolutions[0])
    assert edges[[0, -307, -306, -1]].tolist() == [0, 2_998_265, 3_002_026, 3_698_572]
    dense = read_dense_upper(contact_map)[-306:, -306:]
    assert np.count_nonzero(dense) == 26_527
    assert dense[0, :2] == pytest.approx([231.29051583, 63.31971565])
