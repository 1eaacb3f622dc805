"""Coolers and .hic files are read as their own libraries read them, including the edge cases of each format."""

import pickle
import subprocess
import sys

import cooler
import h5py
import numpy as np
import pandas as pd
import psutil
import pytest
from text_maps import (
    make_bin_table,
    make_random_upper,
    read_dense_upper,
    symmetrize_upper,
    write_cool,
    write_hic,
    write_legacy_cool,
    write_mcool,
)

from hiclear.core.errors import InputError, LimitError
from hiclear.io.maps import hictk
from hiclear.io.maps.bands import BandShape, read_bands
from hiclear.io.maps.coarsen import coarsen_map
from hiclear.io.maps.coverage import read_bands_with_coverage
from hiclear.io.maps.opening import open_map

BIN_BP = 1000
BINS = make_bin_table({"2L": 23, "strain#1#chr10": 31, "NA": 1, "01": 12}, BIN_BP)
UPPER = make_random_upper(np.random.default_rng(0), len(BINS))
WRITERS = [write_cool, write_mcool, write_hic]


def extract_band(square, width):
    return np.column_stack([np.pad(np.diag(square, d), (0, d)) for d in range(width + 1)])


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("seed", range(2))
def test_pixels_and_names_round_trip(tmp_path, write, seed):
    upper = make_random_upper(np.random.default_rng(seed), len(BINS))
    contact_map = open_map(write(tmp_path, upper, BINS))
    assert list(contact_map.chromsizes) == ["2L", "strain#1#chr10", "NA", "01"]
    np.testing.assert_array_equal(read_dense_upper(contact_map), upper)


@pytest.mark.parametrize("write", [write_cool, write_hic])
def test_fractional_counts_are_not_truncated(tmp_path, write):
    np.testing.assert_array_equal(read_dense_upper(open_map(write(tmp_path, UPPER * 0.75, BINS))), UPPER * 0.75)


@pytest.mark.parametrize("write", WRITERS)
def test_a_band_inside_a_later_chromosome_has_the_right_offset_and_last_diagonal(tmp_path, write):
    contact_map = pickle.loads(pickle.dumps(open_map(write(tmp_path, UPPER, BINS))))
    (band,) = read_bands(contact_map, "strain#1#chr10", [BandShape(BIN_BP, 4)], span_bp=(5000, 25_000))
    np.testing.assert_array_equal(band.values, extract_band(UPPER[28:48, 28:48], 4))
    assert band.bin_edges[[0, -1]].tolist() == [5000, 25_000]


@pytest.mark.parametrize("write", WRITERS)
def test_coarsening_matches_cooler(tmp_path, write):
    fine = str(write_cool(tmp_path, UPPER, BINS, name="fine.cool"))
    coarse = str(tmp_path / "coarse.cool")
    cooler.coarsen_cooler(fine, coarse, 3, 10**6)
    expected = read_dense_upper(open_map(coarse))
    contact_map = open_map(write(tmp_path, UPPER, BINS))
    np.testing.assert_array_equal(read_dense_upper(coarsen_map(contact_map, 3 * BIN_BP)), expected)
    (band,) = read_bands(contact_map, "strain#1#chr10", [BandShape(3 * BIN_BP, 4)])
    np.testing.assert_array_equal(band.values, extract_band(expected[8:19, 8:19], 4))


@pytest.mark.parametrize("name", ["weight", "ICE", "KR", "VC_SQRT", "SCALE", "GW_KR"])
def test_stored_weights_are_never_applied(tmp_path, name):
    weights = np.where(BINS["chrom"] == "2L", np.nan, np.linspace(0.5, 2, len(BINS)))
    np.testing.assert_array_equal(
        read_dense_upper(open_map(write_cool(tmp_path, UPPER, BINS.assign(**{name: weights})))), UPPER
    )


@pytest.mark.parametrize(
    "storage",
    [
        {"compression": "gzip", "shuffle": True, "chunks": (64,)},
        {"compression": "gzip", "shuffle": False},
        {"compression": "gzip", "shuffle": True, "fletcher32": True},
        {"compression": "lzf"},
        {},
    ],
    ids=str,
)
@pytest.mark.parametrize("dtype", ["<i4", "<i8", "<u2", ">i4", "<f4", "<f8"])
def test_any_hdf5_filter_and_count_dtype_is_read(tmp_path, storage, dtype):
    path = write_cool(tmp_path, UPPER, BINS)
    with h5py.File(path, "r+") as file:
        for name, stored_dtype in (("pixels/count", dtype), ("pixels/bin2_id", "<i8")):
            file.create_dataset(name, data=file.pop(name)[:].astype(stored_dtype), **storage)
    np.testing.assert_array_equal(read_dense_upper(open_map(path)), UPPER)


@pytest.mark.parametrize("version", [1, 2])
def test_old_schema_versions_are_read(tmp_path, version):
    path = write_cool(tmp_path, UPPER, BINS)
    with h5py.File(path, "r+") as file:
        del file.attrs["storage-mode"], file.attrs["metadata"], file.attrs["genome-assembly"]
        file.attrs.update({"format-version": version, "bin-type": np.bytes_("fixed")})
        file["bins/chrom"] = file.pop("bins/chrom")[:].astype("<i4")
    np.testing.assert_array_equal(read_dense_upper(open_map(path)), UPPER)


def test_square_storage_is_read_only_if_it_is_symmetric(tmp_path):
    square = {"symmetric_upper": False, "triucheck": False}
    np.testing.assert_array_equal(
        read_dense_upper(open_map(write_cool(tmp_path, symmetrize_upper(UPPER), BINS, **square))), UPPER
    )
    with pytest.raises(InputError, match="not symmetric"):
        open_map(write_cool(tmp_path, symmetrize_upper(UPPER) + UPPER, BINS, **square))


def test_a_single_group_is_detected_and_several_need_a_uri(tmp_path):
    path = tmp_path / "cells.h5"
    write_cool(tmp_path, UPPER, BINS, name="cells.h5::/cells/a")
    np.testing.assert_array_equal(read_dense_upper(open_map(path)), UPPER)
    write_cool(tmp_path, 2 * UPPER, BINS, name="cells.h5::/cells/b", mode="a")
    with pytest.raises(InputError, match=r"several maps \(/cells/a, /cells/b\)"):
        open_map(path)
    for group in ("/cells/b", "cells/b"):
        np.testing.assert_array_equal(read_dense_upper(open_map(f"{path}::{group}")), 2 * UPPER)
    with pytest.raises(InputError, match="no map in that group; choose from /cells/a, /cells/b"):
        open_map(f"{path}::/cells/c")


def test_variable_size_bins_keep_their_edges(tmp_path):
    edges = np.append(0, np.cumsum(np.random.default_rng(0).integers(500, 1500, len(UPPER))))
    contact_map = open_map(
        write_cool(tmp_path, UPPER, pd.DataFrame({"chrom": "a", "start": edges[:-1], "end": edges[1:]}))
    )
    np.testing.assert_array_equal(contact_map.get_edges("a", contact_map.resolutions[0]), edges)
    np.testing.assert_array_equal(read_dense_upper(contact_map), UPPER)


@pytest.mark.parametrize(("first_start", "step"), [(0, 5000), (30_000, 1000)], ids=["elements", "region"])
def test_bins_with_gaps_keep_their_positions(tmp_path, first_start, step):
    starts = first_start + np.arange(len(UPPER)) * step
    contact_map = open_map(
        write_legacy_cool(tmp_path, UPPER, pd.DataFrame({"chrom": "a", "start": starts, "end": starts + 1000}))
    )
    expected = np.zeros((starts[-1] // 1000 + 1,) * 2)
    expected[np.ix_(starts // 1000, starts // 1000)] = UPPER
    np.testing.assert_array_equal(read_dense_upper(contact_map), expected)
    (band,) = read_bands(contact_map, "a", [BandShape(1000, 7)], span_bp=(28_000, 60_000))
    np.testing.assert_array_equal(band.values, extract_band(expected[28:60, 28:60], 7))
    assert contact_map.has_uniform_bins and not contact_map.has_declared_sizes


def test_unaligned_regions_on_several_chromosomes_are_tiled(tmp_path):
    bins = BINS.assign(start=BINS["start"] + 7300, end=BINS["end"] + 7300)
    contact_map = open_map(write_legacy_cool(tmp_path, UPPER, bins))
    assert contact_map.get_edges("01", BIN_BP).tolist() == [*range(0, 7000, BIN_BP), *range(7300, 19_301, BIN_BP)]
    inserted_bins = np.repeat([0, 23, 54, 55], 7)
    np.testing.assert_array_equal(
        read_dense_upper(contact_map), np.insert(np.insert(UPPER, inserted_bins, 0, 0), inserted_bins, 0, 1)
    )


def test_a_region_keeps_the_declared_chromosome_length(tmp_path):
    path = write_cool(tmp_path, UPPER, BINS)
    with h5py.File(path, "r+") as file:
        file["chroms/length"][0] = 25_500
    contact_map = open_map(path)
    assert contact_map.get_edges("2L", BIN_BP)[-3:].tolist() == [24_000, 25_000, 25_500]
    np.testing.assert_array_equal(
        read_dense_upper(contact_map), np.insert(np.insert(UPPER, [23] * 3, 0, 0), [23] * 3, 0, 1)
    )


def test_a_long_last_bin_is_one_bin(tmp_path):
    bins = BINS.copy()
    bins.loc[22, "end"] += 2400
    contact_map = open_map(write_cool(tmp_path, UPPER, bins))
    assert contact_map.has_uniform_bins and contact_map.get_edges("2L", BIN_BP)[-3:].tolist() == [
        21_000,
        22_000,
        25_400,
    ]
    np.testing.assert_array_equal(read_dense_upper(contact_map), UPPER)
    fine, coarse = read_bands(contact_map, "2L", [BandShape(BIN_BP, 4), BandShape(2 * BIN_BP, 4)])
    np.testing.assert_array_equal(fine.values, extract_band(UPPER[:23, :23], 4))
    assert len(coarse.values) == 12 and coarse.bin_edges[-2:].tolist() == [22_000, 25_400]


def test_overlapping_bins_are_rejected(tmp_path):
    with pytest.raises(InputError, match=r"bin 2L:1,000-2,500 is out of order or overlaps"):
        open_map(write_legacy_cool(tmp_path, UPPER, BINS.assign(end=BINS["end"] + 500)))


def test_resolutions_may_be_links_to_other_files(tmp_path):
    fine = write_cool(tmp_path, UPPER, BINS)
    coarse = tmp_path / "coarse.cool"
    linked = tmp_path / "linked.mcool"
    cooler.coarsen_cooler(str(fine), str(coarse), 3, 10**6)
    with h5py.File(linked, "w") as file:
        file["resolutions/1000"] = h5py.ExternalLink(fine.name, "/")
        file["resolutions/3000"] = h5py.ExternalLink(str(coarse), "/")
        file["default"] = h5py.SoftLink("/resolutions/1000")
        file["resolutions/up"] = h5py.SoftLink("/")
    assert open_map(linked).resolutions == (1000, 3000)
    np.testing.assert_array_equal(read_dense_upper(open_map(linked)), UPPER)
    np.testing.assert_array_equal(
        read_dense_upper(open_map(f"{linked}::resolutions/3000")), read_dense_upper(open_map(coarse))
    )
    coarse.unlink()
    with pytest.raises(InputError, match=r"/resolutions/3000 is a link to .*coarse.cool, which cannot be opened"):
        open_map(linked)


def test_a_resolution_with_one_bin_per_chromosome_is_skipped(tmp_path):
    cooler.zoomify_cooler(str(write_cool(tmp_path, UPPER, BINS)), f"{tmp_path}/a.mcool", [1000, 50_000, 100_000], 10**6)
    assert open_map(tmp_path / "a.mcool").resolutions == (1000,)


@pytest.mark.parametrize("width", [None, 2])
@pytest.mark.parametrize("density", [1, 0.002])
def test_coarse_rows_are_summed_across_blocks(tmp_path, monkeypatch, width, density):
    monkeypatch.setattr("hiclear.io.maps.hdf5_map.PIXELS_PER_BLOCK", 7)
    rng = np.random.default_rng(0)
    upper = make_random_upper(rng, 600) * (rng.random((600, 600)) < density)
    coarse = coarsen_map(
        open_map(write_cool(tmp_path, upper, make_bin_table({"a": 330, "b": 270}, BIN_BP))), 3 * BIN_BP
    )
    actual = np.zeros((200, 200))
    expected = upper.reshape(200, 3, 200, 3).sum(axis=(1, 3))
    for block in coarse.read_chromosomes(3 * BIN_BP, width=width):
        assert (np.diff(block.get_row_indices() * 200 + block.columns) > 0).all()
        actual[block.get_row_indices(), block.columns] = block.values
    np.testing.assert_array_equal(actual, np.tril(expected, width or 200))


def test_metadata_that_merely_mentions_denoising_is_ignored(tmp_path):
    path = write_cool(tmp_path, UPPER, BINS, metadata={"note": "compare with hiclear_denoised.cool"})
    assert open_map(path).denoised_from == ""


def test_a_band_above_the_size_limit_is_rejected(tmp_path):
    with pytest.raises(LimitError, match="band's size"):
        read_bands(open_map(write_cool(tmp_path, UPPER, BINS)), "2L", [BandShape(BIN_BP, 10**9)])


@pytest.mark.parametrize("write", [write_cool, write_hic])
def test_a_missing_file_is_not_reported_as_damaged(tmp_path, write):
    contact_map = open_map(path := write(tmp_path, UPPER, BINS))
    path.unlink()
    with pytest.raises(InputError, match="a worker cannot read it"):
        read_dense_upper(contact_map)


def test_hic_io_does_not_import_hictkpy_in_the_calling_process(tmp_path):
    script = """
import atexit, os, pathlib, sys
from hiclear.io.maps.opening import open_map
from hiclear.io.maps.writing import write_map
register = atexit.register
source = open_map(sys.argv[1])
write_map(pathlib.Path(sys.argv[2]), source, [1000], source.read_chromosomes(1000), count_type=float, metadata={})
assert "hictkpy" not in sys.modules and atexit.register is register
"""
    (tmp_path / "unguarded.py").write_text(script)
    command = [sys.executable, "-W", "error", "unguarded.py", write_hic(tmp_path, UPPER, BINS), tmp_path / "copy.hic"]
    outcome = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (outcome.returncode, outcome.stdout, outcome.stderr) == (0, "", "")
    np.testing.assert_array_equal(read_dense_upper(open_map(tmp_path / "copy.hic")), UPPER)


def test_an_idle_helper_has_one_thread_and_exits_after_the_timeout(tmp_path, monkeypatch):
    monkeypatch.setattr(hictk, "_idle_helpers_by_pid", {})
    monkeypatch.setattr(hictk, "_IDLE_TIMEOUT_SECONDS", 0.2)
    existing_children = set(psutil.Process().children())
    with hictk.acquire_helper() as helper:
        helper.call("read_header", write_hic(tmp_path, UPPER, BINS))
        (process,) = set(psutil.Process().children()) - existing_children
        assert process.num_threads() == 1
    process.wait(60)


def test_a_killed_helper_raises_input_error_and_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(hictk, "_idle_helpers_by_pid", {})
    existing_children = set(psutil.Process().children())
    contact_map = open_map(write_hic(tmp_path, UPPER, BINS))
    (process,) = set(psutil.Process().children()) - existing_children
    process.kill()
    with pytest.raises(InputError, match="hictkpy exited"):
        read_dense_upper(contact_map)
    np.testing.assert_array_equal(read_dense_upper(contact_map), UPPER)


def test_a_hic_is_read_in_blocks_and_reopened_after_replacement(tmp_path, monkeypatch):
    monkeypatch.setattr("hiclear.io.maps.hic._PIXELS_PER_FETCH", 200)
    monkeypatch.setattr("hiclear.io.maps.hic.PIXELS_PER_BLOCK", 50)
    for upper in (UPPER, 2 * UPPER):
        (tmp_path / "map.hic").unlink(missing_ok=True)
        np.testing.assert_array_equal(read_dense_upper(open_map(write_hic(tmp_path, upper, BINS))), upper)


def test_coverage_is_the_row_sums_within_the_chromosome(tmp_path):
    shapes = [BandShape(factor * BIN_BP, 3) for factor in (1, 5, 4)]
    actual = read_bands_with_coverage(open_map(write_mcool(tmp_path, UPPER, BINS)), "strain#1#chr10", shapes)
    for (band, coverage), shape in zip(actual, shapes, strict=True):
        starts = np.arange(0, 31, shape.bin_bp // BIN_BP)
        summed = np.add.reduceat(np.add.reduceat(UPPER[23:54, 23:54], starts, axis=0), starts, axis=1)
        np.testing.assert_array_equal(coverage, symmetrize_upper(summed).sum(axis=1))
        np.testing.assert_array_equal(band.values, extract_band(summed, 3))
