"""A denoised map is a standard file, in which only the modelled pixels have changed."""

import json
from types import SimpleNamespace

import cooler
import hictkpy
import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag
from text_maps import (
    make_bin_table,
    make_planted_upper,
    read_dense_upper,
    write_cool,
    write_hic,
    write_hicpro,
    write_legacy_cool,
    write_mcool,
)

import hiclear
from hiclear.core.errors import OutputError
from hiclear.io.maps.opening import open_map

BIN_BP = 20_000
MAX_DISTANCE_BINS = 40
BINS = make_bin_table({"chr2": 203, "tiny": 2, "chr10": 120}, BIN_BP)
GAP_BINS = slice(60, 64)
BLACKLISTED_BINS = slice(100, 103)
OPTIONS = {"reach": MAX_DISTANCE_BINS * BIN_BP, "processes": 1}


def make_raw_map():
    chr2_upper = make_planted_upper(203, contacts=60_000)
    chr10_upper = make_planted_upper(120, contacts=40_000, seed=1)
    upper = block_diag(chr2_upper, [[3, 1], [0, 2]], chr10_upper)
    upper += np.triu(np.random.default_rng(0).poisson(0.2, upper.shape))
    upper[GAP_BINS] = upper[:, GAP_BINS] = 0
    return upper


UPPER = make_raw_map()


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("denoised")
    raw = write_mcool(directory, UPPER, BINS)
    blacklist = directory / "mask.bed"
    blacklist.write_text(f"chr2\t{BLACKLISTED_BINS.start * BIN_BP}\t{BLACKLISTED_BINS.stop * BIN_BP}\n")
    options = OPTIONS | {"blacklist": blacklist, "resolution": BIN_BP}
    for suffix in ("cool", "mcool", "hic"):
        hiclear.denoise(raw, output=directory / f"out.{suffix}", **options)
    return SimpleNamespace(raw=raw, directory=directory, estimate=read_dense_upper(hiclear.denoise(raw, **options).map))


def open_written_coolers(files):
    return [cooler.Cooler(f"{files.directory}/{name}") for name in ("out.cool", f"out.mcool::/resolutions/{BIN_BP}")]


def test_cooler_reads_floats_on_the_same_bins(files):
    for written in open_written_coolers(files):
        pd.testing.assert_frame_equal(written.bins()[:], cooler.Cooler(f"{files.directory}/map.cool").bins()[:])
        pixels = written.pixels()[:]
        assert pixels["count"].dtype.kind == "f" and (pixels["count"] % 1 != 0).mean() > 0.5
        assert written.info["nnz"] == len(pixels) and written.info["sum"] == pytest.approx(files.estimate.sum())
        np.testing.assert_array_equal(np.triu(written.matrix(balance=False)[:]), files.estimate)
        np.testing.assert_array_equal(np.triu(written.matrix(balance=False).fetch("chr10")), files.estimate[205:, 205:])


@pytest.mark.parametrize("suffix", ["cool", "mcool", "hic"])
def test_hictkpy_reads_the_same_pixels(files, suffix):
    file = hictkpy.File(files.directory / f"out.{suffix}", BIN_BP)
    assert list(file.chromosomes().items()) == [("chr2", 4_060_000), ("tiny", 40_000), ("chr10", 2_400_000)]
    np.testing.assert_array_equal(np.triu(file.fetch(count_type="float").to_numpy()), files.estimate)


@pytest.mark.parametrize("suffix", ["mcool", "hic"])
def test_coarser_resolutions_are_sums_of_the_denoised_one(files, tmp_path, suffix):
    cooler.coarsen_cooler(f"{files.directory}/out.cool", f"{tmp_path}/summed.cool", 5, 10**6)
    actual = hictkpy.File(files.directory / f"out.{suffix}", 5 * BIN_BP).fetch(count_type="float").to_numpy()
    np.testing.assert_allclose(np.triu(actual), read_dense_upper(open_map(tmp_path / "summed.cool")), rtol=1e-5)


def test_only_modelled_pixels_change(files):
    chrom = BINS["chrom"].to_numpy()
    rows, columns = np.indices(UPPER.shape)
    unmodelled = (chrom[rows] != chrom[columns]) | (columns - rows > MAX_DISTANCE_BINS) | (chrom[rows] == "tiny")
    for bins in (GAP_BINS, BLACKLISTED_BINS):
        unmodelled[bins] = unmodelled[:, bins] = True
    assert UPPER[:203, 205:].any() and UPPER[BLACKLISTED_BINS].any()
    np.testing.assert_array_equal(files.estimate[unmodelled], UPPER[unmodelled])
    modelled = ~unmodelled & (columns > rows + 1)
    assert (files.estimate[modelled] != UPPER[modelled]).mean() > 0.95
    assert files.estimate[modelled].sum() == pytest.approx(UPPER[modelled].sum(), rel=0.02)


def test_pixels_outside_a_region_are_copied(files):
    actual = read_dense_upper(hiclear.denoise(files.raw, resolution=BIN_BP, region="chr10:200kb-1Mb", **OPTIONS).map)
    changed = np.argwhere(actual != UPPER)
    assert (changed.min(), changed.max()) == (215, 254)


@pytest.mark.parametrize("file_index", range(2))
def test_balancing_runs_and_can_be_stored(files, file_index):
    written = open_written_coolers(files)[file_index]
    weights, statistics = cooler.balance_cooler(written, store=True)
    assert statistics["converged"] and np.isnan(weights[GAP_BINS]).all() and np.isfinite(weights).mean() > 0.8
    np.testing.assert_array_equal(cooler.Cooler(written.uri).bins()["weight"][:], weights)


def test_the_metadata_records_the_parameters(files):
    attributes = hictkpy.MultiResFile(files.directory / "out.hic").attributes()
    records = [written.info["metadata"]["hiclear_denoised"] for written in open_written_coolers(files)]
    for record in [*records, json.loads(attributes["hiclear_denoised"])]:
        assert (record["source"], record["reach"], record["seed"]) == (str(files.raw), MAX_DISTANCE_BINS * BIN_BP, 0)
        assert record["gain"] > 1
    assert attributes["assembly"] == "unknown"


@pytest.mark.parametrize("command", ["call", "denoise"])
@pytest.mark.parametrize("name", ["out.cool", "out.mcool", "out.mcool::/resolutions/100000", "out.hic"])
def test_a_denoised_map_is_rejected_with_the_name_of_the_raw_map(files, cli, tmp_path, command, name):
    outcome = cli(command, f"{files.directory}/{name}", "-o", tmp_path / "again.cool")
    (line,) = outcome.output.splitlines()
    assert outcome.exit_code == 1 and "is a denoised map" in line and line.endswith(str(files.raw))
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("write", [write_hic, write_hicpro])
def test_any_input_format_gives_the_same_pixels(files, tmp_path, write):
    source = write(tmp_path, UPPER, BINS)
    hiclear.denoise(source, output=tmp_path / "out.cool", blacklist=files.directory / "mask.bed", **OPTIONS)
    np.testing.assert_array_equal(read_dense_upper(open_map(tmp_path / "out.cool")), files.estimate)


def test_the_bytes_do_not_depend_on_the_process_count(files, cli, tmp_path):
    for process_count in (1, 2):
        outcome = cli("denoise", files.raw, "-o", tmp_path / f"{process_count}.cool", "-p", process_count)
        assert outcome.exit_code == 0 and "Gain on held-out reads" in outcome.output
    assert (tmp_path / "1.cool").read_bytes() == (tmp_path / "2.cool").read_bytes()


def test_the_input_is_never_overwritten(files, cli, tmp_path):
    original_bytes = files.raw.read_bytes()
    (tmp_path / "link.mcool").symlink_to(files.raw)
    for source, output in ((files.raw, tmp_path / "link.mcool"), (f"{files.raw}::/resolutions/{BIN_BP}", files.raw)):
        outcome = cli("denoise", source, "-o", output, "--force")
        assert outcome.exit_code == 1 and "is an input of this run" in outcome.output
    assert files.raw.read_bytes() == original_bytes


def test_an_existing_file_needs_force(files, cli, tmp_path):
    hiclear.denoise(files.raw, output=tmp_path / "out.cool", seed=1)
    original_bytes = (tmp_path / "out.cool").read_bytes()
    assert "add --force" in cli("denoise", files.raw, "-o", tmp_path / "out.cool").output
    assert (tmp_path / "out.cool").read_bytes() == original_bytes
    assert cli("denoise", files.raw, "-o", tmp_path / "out.cool", "--force").exit_code == 0
    assert cooler.fileops.is_cooler(str(tmp_path / "out.cool"))


def test_variable_size_bins_can_be_written_only_to_cool(tmp_path):
    edges = np.append(0, np.cumsum(np.random.default_rng(0).integers(19_000, 21_000, 203)))
    bins = pd.DataFrame({"chrom": "chr2", "start": edges[:-1], "end": edges[1:]})
    source = write_cool(tmp_path, UPPER[:203, :203], bins)
    written = hiclear.denoise(source, output=tmp_path / "out.cool", processes=1).cooler()
    pd.testing.assert_frame_equal(written.bins()[:], cooler.Cooler(str(source)).bins()[:])
    assert written.binsize is None
    with pytest.raises(OutputError, match="cannot store variable-size bins"):
        hiclear.denoise(source, output=tmp_path / "out.hic")


def test_chromosome_names_may_exceed_the_hdf5_enum_limit(tmp_path):
    bins = make_bin_table({"chr2": 203} | {f"scaffold{index:0300}": 1 for index in range(250)}, BIN_BP)
    source = write_cool(tmp_path, np.pad(UPPER[:203, :203].astype(np.int16), (0, 250)), bins)
    written = hiclear.denoise(source, output=tmp_path / "out.cool", processes=1).cooler()
    assert written.bins()[:]["chrom"].tolist() == bins["chrom"].tolist()


@pytest.mark.parametrize("suffix", ["cool", "mcool", "hic"])
def test_a_long_last_bin_shifts_no_later_chromosome(files, tmp_path, suffix):
    bins = BINS.copy()
    bins.loc[[202, 204], "end"] += [4000, 45_000]
    options = OPTIONS | {"blacklist": files.directory / "mask.bed", "resolution": BIN_BP}
    source = write_mcool(tmp_path, UPPER, bins)
    expected = read_dense_upper(hiclear.denoise(source, **options).map)
    np.testing.assert_array_equal(expected[:203, 203:], UPPER[:203, 203:])
    np.testing.assert_allclose(expected, files.estimate, rtol=0.1, atol=0.1)
    hiclear.denoise(source, output=(output := tmp_path / f"out.{suffix}"), **options)
    if suffix == "hic":  # this format has a bin for each multiple of the resolution
        inserted_bins = [203, 205, 205, 205]
        actual = np.triu(hictkpy.File(output, BIN_BP).fetch(count_type="float").to_numpy())
        np.testing.assert_array_equal(actual, np.insert(np.insert(expected, inserted_bins, 0, 0), inserted_bins, 0, 1))
    else:
        written = cooler.Cooler(f"{output}::resolutions/{BIN_BP}" if suffix == "mcool" else str(output))
        pd.testing.assert_frame_equal(written.bins()[:], cooler.Cooler(f"{tmp_path}/map.cool").bins()[:])
        np.testing.assert_array_equal(np.triu(written.matrix(balance=False)[:]), expected)


def test_a_region_is_written_on_bins_from_the_start_of_its_chromosome(tmp_path):
    region = write_legacy_cool(
        tmp_path, UPPER[205:, 205:], make_bin_table({"chr10": 170}, BIN_BP)[50:].reset_index(drop=True)
    )
    padded = write_cool(
        tmp_path, np.pad(UPPER[205:, 205:], (50, 0)), make_bin_table({"chr10": 170}, BIN_BP), "padded.cool"
    )
    written = hiclear.denoise(region, output=tmp_path / "out.cool", **OPTIONS).cooler()
    expected = read_dense_upper(hiclear.denoise(padded, **OPTIONS).map)
    np.testing.assert_array_equal(np.triu(written.matrix(balance=False).fetch("chr10")), expected)


def test_load_accepts_a_cooler_uri(tmp_path):
    hiclear.denoise(write_cool(tmp_path, UPPER, BINS), output=tmp_path / "out.mcool", **OPTIONS)
    assert hiclear.load(f"{tmp_path}/out.mcool::/resolutions/{BIN_BP}").resolution == BIN_BP
    with pytest.raises(hiclear.InputError, match="does not exist"):
        hiclear.load(f"{tmp_path}/absent.mcool::/resolutions/{BIN_BP}")
