"""`hiclear compare` on files: its output, and the input that it rejects."""

import json
import shutil
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import cooler
import numpy as np
import pandas as pd
import pytest

import hiclear

TABLE_NAMES = "changes", "domain_changes", "difference", "average_maps"
FILE_NAMES = "changes.tsv", "domain_changes.tsv", "changes.bed", "difference.bedgraph", "average_maps.tsv"


def simulate_cooler(directory, **options):
    defaults = {"length": "12Mb", "resolution": "20kb", "chromosomes": 2, "depth": 1500}
    hiclear.simulate_map(**defaults | options, output=directory)
    return directory / "map.cool"


@pytest.fixture(scope="module")
def maps(tmp_path_factory):
    directory = tmp_path_factory.mktemp("maps")
    options_by_sample = {"wt": {}, "wt2": {"replicate": 2}, "ko": {"lost": 0.2}}
    return {name: simulate_cooler(directory / name, **options) for name, options in options_by_sample.items()}


@pytest.fixture(scope="module")
def stored(maps, tmp_path_factory):
    """A result, and the directory that it was written to."""
    directory = tmp_path_factory.mktemp("stored") / "out"
    return hiclear.compare([maps["wt"], maps["wt2"]], maps["ko"], output=directory, processes=1), directory


def transform_cooler(source, path, transform):
    """Write the bins and pixels that `transform(bins, pixels)` returns for the cooler `source` to `path`."""
    original = cooler.Cooler(str(source))
    cooler.create_cooler(str(path), *transform(original.bins()[:].astype({"chrom": str}), original.pixels()[:]))
    return path


def have_same_files(first, second):
    return all((first / name).read_bytes() == (second / name).read_bytes() for name in FILE_NAMES)


def test_the_command_writes_the_same_files_as_the_function(maps, stored, cli, tmp_path):
    _, expected_directory = stored
    outcome = cli("compare", "--a", maps["wt"], "--a", maps["wt2"], "--b", maps["ko"], "-o", tmp_path / "out", "-p", 2)
    assert outcome.exit_code == 0
    assert "times as strong" in outcome.stdout
    assert "within a" in outcome.stdout
    assert have_same_files(tmp_path / "out", expected_directory)
    run = json.loads((tmp_path / "out/run.json").read_text())
    assert run["strength_ratio_interval"][0] < run["strength_ratio"] < run["strength_ratio_interval"][1]


def test_the_files_have_the_documented_columns(maps, stored):
    result, directory = stored
    changes = pd.read_table(directory / "changes.tsv")
    assert list(changes) == ["chrom", "start", "end", "strength_a", "strength_b", "difference", "q_value", "change"]
    assert changes["difference"].to_numpy() == pytest.approx(changes["strength_b"] - changes["strength_a"])
    bed = pd.read_table(directory / "changes.bed", header=None)
    assert bed.shape == (len(result.surest), 9)
    assert bed[4].between(0, 1000).all()
    wt, ko = (hiclear.load(maps[name].parent).boundaries for name in ("wt", "ko"))
    lost = {*zip(wt["chrom"], wt["start"], strict=True)} - {*zip(ko["chrom"], ko["start"], strict=True)}
    assert lost
    assert {*zip(bed[0], bed[1], strict=True)} == lost


def test_a_stored_result_loads_unchanged(stored):
    result, directory = stored
    loaded = hiclear.load(directory)
    for name in TABLE_NAMES:
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(result, name))
    assert loaded.summary() == result.summary()


def test_a_process_pool_gives_the_same_bytes(maps, stored, tmp_path):
    _, expected_directory = stored
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        hiclear.compare([maps["wt"], maps["wt2"]], maps["ko"], output=tmp_path / "out", executor=pool)
    assert have_same_files(tmp_path / "out", expected_directory)


def test_a_region_and_a_blacklist_limit_the_rows(maps, stored):
    result, _ = stored
    top_change = result.surest.iloc[0]
    start = int(top_change["start"])
    region = top_change["chrom"], max(0, start - 1_000_000), start + 1_000_000
    in_region = hiclear.compare(maps["wt"], maps["ko"], region=region)
    assert start in in_region.surest["start"].to_numpy()
    assert (in_region.changes["start"] < region[2]).all()
    blacklist = pd.DataFrame([region], columns=["chrom", "start", "end"])
    assert hiclear.compare(maps["wt"], maps["ko"], region=region, blacklist=blacklist).surest.empty


def test_maps_of_two_resolutions_are_compared_at_the_coarser(maps, tmp_path):
    cooler.coarsen_cooler(str(maps["ko"]), str(tmp_path / "coarse.cool"), 2, chunksize=10**6)
    result = hiclear.compare(maps["wt"], tmp_path / "coarse.cool")
    assert result.run["parameters"]["resolution"] == 40_000
    assert result.run["changes"]["lost"]


def test_a_chromosome_is_skipped_only_if_a_whole_condition_lacks_it(maps, tmp_path):
    def keep_first_chromosome(bins, pixels):
        kept = bins[bins["chrom"] == "chr1"]
        return kept.assign(chrom="1"), pixels[pixels["bin2_id"] < len(kept)]

    partial = transform_cooler(maps["wt2"], tmp_path / "partial.cool", keep_first_chromosome)
    as_replicate = hiclear.compare([maps["wt"], partial], maps["ko"])
    assert set(as_replicate.surest["chrom"]) == {"chr1", "chr2"}
    assert f"{partial} has too few contacts on chr2, and was left out there." in as_replicate.summary()
    for function in (hiclear.compare, hiclear.compare_loops):
        assert function(maps["ko"], partial).run["chromosomes"]["chr2"]["skipped"] == "empty: no map of b has it"


def simulate_other_assembly(maps, directory):
    return simulate_cooler(directory / "other", length="14Mb")


def simulate_other_resolution(maps, directory):
    return simulate_cooler(directory / "other", resolution="25kb")


def rename_chromosomes(maps, directory):
    def rename(bins, pixels):
        return bins.assign(chrom=bins["chrom"] + "L"), pixels

    return transform_cooler(maps["ko"], directory / "other.cool", rename)


def get_same_file(maps, directory):
    return maps["wt"]


def copy_file(maps, directory):
    return shutil.copy(maps["wt"], directory / "copy.cool")


def copy_contacts(maps, directory):
    def add_weights(bins, pixels):
        return bins.assign(weight=1.0), pixels

    return transform_cooler(maps["wt"], directory / "weighted.cool", add_weights)


def denoise_map(maps, directory):
    hiclear.denoise(maps["ko"], output=directory / "denoised.cool")
    return directory / "denoised.cool"


def downsample_map(maps, directory):
    def downsample(bins, pixels):
        return bins, pixels.assign(count=np.random.default_rng(0).binomial(pixels["count"], 3e-4)).query("count > 0")

    return transform_cooler(maps["ko"], directory / "downsampled.cool", downsample)


@pytest.mark.parametrize(
    ("create_map", "cause", "remedy"),
    [
        (simulate_other_assembly, "14,000,000 bp long", "same genome assembly"),
        (simulate_other_resolution, "no resolution in common", "use -r 100000"),
        (rename_chromosomes, "no chromosome in common", "same genome assembly"),
        (get_same_file, "is given twice", "give each experiment once"),
        (copy_file, "is the same file as", "give each experiment once"),
        (copy_contacts, "holds the same contacts as", "give each experiment once"),
        (denoise_map, "is a denoised map", "use the raw map"),
        (downsample_map, "condition b has too few contacts", "sequence deeper"),
    ],
)
def test_bad_input_gives_one_error_line_and_no_output(create_map, cause, remedy, maps, cli, tmp_path):
    b = create_map(maps, tmp_path)
    outcome = cli("compare", "--a", maps["wt"], "--b", b, "-o", tmp_path / "out")
    (line,) = outcome.stderr.splitlines()
    assert outcome.exit_code == 1
    assert str(b) in line
    assert cause in line
    assert remedy in line
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("function", [hiclear.compare, hiclear.compare_compartments, hiclear.compare_loops])
def test_bad_conditions_and_rates_are_rejected(function, maps):
    with pytest.raises(hiclear.InputError, match="condition b has no map"):
        function(maps["wt"], [])
    with pytest.raises(hiclear.InputError, match="is given twice"):
        function([maps["wt"], maps["wt"]], maps["ko"])
    with pytest.raises(hiclear.InputError, match=r"fdr must be in \(0, 1\), got 1"):
        function(maps["wt"], maps["ko"], fdr=1)


@pytest.mark.parametrize(
    "options",
    [("--phase", "gc.bed"), ("--domains", "tads.bed", "--loops"), ("--region", "chr1:0-5Mb", "--compartments")],
)
def test_an_option_of_the_other_comparison_is_rejected(options, maps, cli, tmp_path):
    outcome = cli("compare", "--a", maps["wt"], "--b", maps["ko"], "-o", tmp_path / "out", *options)
    assert outcome.exit_code == 1
    assert f"{options[0]} is for" in outcome.stderr


def test_replicates_that_share_reads_are_rejected(maps, tmp_path):
    cooler.merge_coolers(str(tmp_path / "merged.cool"), [str(maps["wt"]), str(maps["wt2"])], mergebuf=10**6)
    with pytest.raises(hiclear.InputError, match="share reads"):
        hiclear.compare([maps["wt"], tmp_path / "merged.cool"], maps["ko"])
