"""End-to-end tests of `call` on unusual but valid maps."""

import itertools
import json
import tracemalloc

import cooler
import figwig
import numpy as np
import pandas as pd
import pytest
from bands import compute_matched_fraction, get_boundary_positions
from scipy.linalg import block_diag
from text_maps import (
    TSV_OPTIONS,
    assert_same_calls,
    make_bin_table,
    make_planted_upper,
    write_cool,
    write_hic,
    write_topdom,
)

import hiclear
from hiclear.io.output.bigwig import write_bigwig

BIN_BP = 20_000
UPPER = make_planted_upper(300, contacts=300_000)
BINS = make_bin_table({"chr5": len(UPPER)}, BIN_BP)


def run_call(source, **options):
    return hiclear.call(source, processes=1, **options)


def get_masked_intervals(result):
    return result.gaps.query("reason == 'masked'")[["start", "end"]].to_numpy().tolist()


@pytest.fixture(scope="module")
def cool_path(tmp_path_factory):
    return write_cool(tmp_path_factory.mktemp("baseline"), UPPER, BINS)


@pytest.fixture(scope="module")
def baseline(cool_path):
    result = run_call(cool_path, output=cool_path.with_name("out"))
    assert len(result.boundaries) > 10
    return result


@pytest.mark.parametrize("write", [write_cool, write_hic, write_topdom])
def test_chromosome_names_are_preserved_verbatim(tmp_path, write):
    names = ["strain#1#chr10", "2L", "NA", "01", "HLA-A*01:01"]
    upper = block_diag(*[UPPER[:100, :100]] * len(names))
    source = write(tmp_path, upper, make_bin_table(dict.fromkeys(names, 100), BIN_BP))
    result = run_call(source, output=tmp_path / "out")
    written_chroms = [line.split("\t")[0] for line in (tmp_path / "out/domains.bed").read_text().splitlines()]
    assert list(dict.fromkeys(written_chroms)) == names
    assert (
        get_boundary_positions(run_call(source, chrom=names[-1])).tolist()
        == get_boundary_positions(result)[result.boundaries.chrom == "01"].tolist()
    )


def test_replicates_are_matched_regardless_of_the_chr_prefix(tmp_path):
    half = np.random.default_rng(0).binomial(UPPER, 0.5)  # replicates share no reads
    first_path = write_cool(tmp_path, half, BINS)
    second_path = write_cool(tmp_path, UPPER - half, BINS.assign(chrom="5"), "b.cool")
    result = run_call([first_path, second_path], chrom="5")
    assert set(result.boundaries["chrom"]) == {"chr5"}
    assert {view["map"] for view in result.run["chromosomes"]["chr5"]["views"]} == {0, 1}


def test_links_are_matched_regardless_of_the_chr_prefix(tmp_path, cool_path, baseline):
    # Links get weight only if the map supports them and they predict its boundaries.
    corners = baseline.domains[["start", "end"]].to_numpy()
    results = []
    for chrom in ("chr5", "5"):
        rows = [f"{chrom}\t{start}\t{start + 500}\t{chrom}\t{end - 500}\t{end}\n" for start, end in corners]
        (tmp_path / "links.bedpe").write_text("".join(rows))
        results.append(run_call(cool_path, links=tmp_path / "links.bedpe"))
    assert_same_calls(*results)
    assert not results[0].strength.equals(baseline.strength)


@pytest.mark.parametrize("scale", [1e-6, 1e4])
def test_a_balanced_map_gives_the_same_boundaries_at_any_scale(tmp_path, baseline, scale):
    weights = np.random.default_rng(0).uniform(0.5, 2, len(UPPER))
    balanced = UPPER * np.outer(weights, weights)
    actual = get_boundary_positions(run_call(write_cool(tmp_path, balanced * scale, BINS)))
    assert actual.tolist() == get_boundary_positions(run_call(write_cool(tmp_path, balanced, BINS))).tolist()
    assert compute_matched_fraction(get_boundary_positions(baseline), actual, BIN_BP) >= 0.9


@pytest.mark.parametrize("write", [write_cool, write_topdom])
@pytest.mark.parametrize("missing", ["bins", "pixels"])
def test_nan_is_missing_and_causes_no_boundary(tmp_path, write, missing):
    flat = make_planted_upper(300, contacts=300_000, flat=True).astype(float)
    if missing == "bins":
        flat[140:146] = flat[:, 140:146] = np.nan
    else:
        flat[138:150, 150:162] = np.nan  # as zeros, these would look like perfect insulation
    result = run_call(write(tmp_path, np.triu(flat), BINS))
    assert "skipped" not in result.run["chromosomes"]["chr5"]
    assert result.boundaries.empty
    assert get_masked_intervals(result) == ([[140 * BIN_BP, 146 * BIN_BP]] if missing == "bins" else [])


def test_uncaptured_pairs_are_missing_and_not_zero(tmp_path):
    flat = make_planted_upper(400, contacts=400_000, flat=True)
    captured = np.zeros((400, 400), int)
    for region in (slice(100, 200), slice(202, 300)):
        captured[region, region] = flat[region, region]
    result = run_call(write_cool(tmp_path, captured, make_bin_table({"chr5": 400}, BIN_BP)))
    assert result.boundaries.empty
    assert get_masked_intervals(result) == (np.array([[0, 100], [200, 202], [300, 400]]) * BIN_BP).tolist()


def test_a_captured_region_is_called_despite_off_target_reads(tmp_path, baseline):
    upper = np.random.default_rng(0).binomial(make_planted_upper(1500, contacts=1_500_000, flat=True), 0.002)
    upper[600:900, 600:900] = UPPER
    actual = (
        get_boundary_positions(run_call(write_cool(tmp_path, upper, make_bin_table({"chr5": 1500}, BIN_BP))))
        - 600 * BIN_BP
    )
    assert compute_matched_fraction(get_boundary_positions(baseline), actual, BIN_BP) >= 0.9
    assert compute_matched_fraction(actual, get_boundary_positions(baseline), BIN_BP) >= 0.9


def test_variable_size_bins_give_boundaries_on_their_edges(tmp_path, baseline):
    is_merged = np.random.default_rng(0).random(len(UPPER)) < 0.15
    first_bins = np.flatnonzero(~is_merged | (np.arange(len(UPPER)) == 0))
    upper = np.add.reduceat(np.add.reduceat(UPPER, first_bins, axis=0), first_bins, axis=1)
    edges = np.append(first_bins, len(UPPER)) * BIN_BP
    actual = run_call(
        write_cool(tmp_path, upper, pd.DataFrame({"chrom": "chr5", "start": edges[:-1], "end": edges[1:]}))
    )
    assert np.isin([*get_boundary_positions(actual), *actual.domains["start"], *actual.domains["end"]], edges).all()
    assert compute_matched_fraction(get_boundary_positions(baseline), get_boundary_positions(actual), BIN_BP) >= 0.9
    assert compute_matched_fraction(get_boundary_positions(actual), get_boundary_positions(baseline), BIN_BP) >= 0.9


def test_scaffolds_get_one_line_of_the_summary(tmp_path, cli):
    bins = make_bin_table({"chr5": len(UPPER)} | {f"scaffold{index}": 1 for index in range(3000)}, BIN_BP)
    outcome = cli("call", write_cool(tmp_path, np.pad(UPPER.astype(np.int16), (0, 3000)), bins), "-o", tmp_path / "out")
    (line,) = [line for line in outcome.output.splitlines() if "Skipped" in line]
    assert line.startswith("Skipped 3,000 as too short")
    records = json.loads((tmp_path / "out/run.json").read_text())["chromosomes"]
    assert records["scaffold2999"]["skipped"].startswith("too short")


def test_a_coarser_resolution_is_the_same_as_from_a_coarsened_file(tmp_path, cool_path):
    cooler.coarsen_cooler(str(cool_path), str(tmp_path / "coarse.cool"), 2, 10**6)
    assert_same_calls(run_call(cool_path, resolution="40kb"), run_call(tmp_path / "coarse.cool"))


def test_a_high_resolution_map_allocates_only_its_band(tmp_path, baseline):
    simulated = hiclear.simulate_map(length="30Mb", resolution="1kb", depth=20, smallest="50kb", largest="100kb")
    simulated.write(tmp_path / "fine")
    tracemalloc.start()
    result = run_call(tmp_path / "fine/map.cool")
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(result.boundaries) > 100
    assert peak_bytes < 30_000**2 * 4 / 10


def test_automatic_parameters_are_recorded_with_their_reasons(cool_path, baseline):
    parameters = json.loads(cool_path.with_name("out").joinpath("run.json").read_text())["parameters"]
    assert parameters["resolution"] == BIN_BP
    assert all(parameters[name] > 0 and parameters["reasons"][name] for name in ("resolution", "kernel", "reach"))


@pytest.mark.parametrize(("bin_bp", "advice"), [(500, "supports bins of about"), (BIN_BP, "supports no bin size")])
def test_a_low_coverage_map_reports_the_supported_resolution(tmp_path, cli, bin_bp, advice):
    sparse_path = write_cool(
        tmp_path, np.random.default_rng(0).binomial(UPPER, 0.001), make_bin_table({"chr5": len(UPPER)}, bin_bp)
    )
    outcome = cli("call", sparse_path, "--kernel", 3 * bin_bp, "-o", tmp_path / "out")  # --kernel prevents coarsening
    assert outcome.exit_code == 1 and "too thin" in outcome.output and advice in outcome.output, outcome.output


def test_every_bin_is_in_one_outer_domain_or_gap_and_no_domain_repeats(baseline):
    intervals = pd.concat([baseline.domains.query("level == 0"), baseline.gaps]).sort_values("start")
    assert [0, *intervals["end"]] == [*intervals["start"], len(UPPER) * BIN_BP]
    intervals = baseline.domains[["start", "end"]].to_numpy()
    assert not (intervals % BIN_BP).any() and not (get_boundary_positions(baseline) % BIN_BP).any()
    for (start, end), (other_start, other_end) in itertools.permutations(intervals.tolist(), 2):
        assert not start < other_start < end < other_end and (start, end) != (other_start, other_end)


def test_counts_in_blacklisted_bins_do_not_affect_the_calls(tmp_path, cool_path):
    (tmp_path / "mask.bed").write_text("5\t2000001\t2060000\tHigh Signal Region\nchrUn\t0\t5\tLow Mappability\n")
    spiked = UPPER.copy()
    spiked[100:103] *= 50
    actual = run_call(write_cool(tmp_path, spiked, BINS), blacklist=tmp_path / "mask.bed")
    assert get_masked_intervals(actual) == [[2_000_000, 2_060_000]]
    assert_same_calls(actual, run_call(cool_path, blacklist=tmp_path / "mask.bed"))


def test_a_region_gives_the_rows_of_the_full_run_inside_it(cool_path, baseline):
    actual = run_call(cool_path, region="5:1Mb-4,000,000")
    for table in ("boundaries", "domains", "strength"):
        inside = getattr(baseline, table).query("start >= 1_000_000 and end <= 4_000_000")
        assert (
            getattr(actual, table)[["start", "end"]].to_csv(**TSV_OPTIONS)
            == inside[["start", "end"]].to_csv(**TSV_OPTIONS)
            != ""
        )


def test_the_bigwig_contains_the_strength_track(tmp_path):
    names = ["chr2", "chr10", "chr1"]
    source = write_cool(
        tmp_path, block_diag(*[UPPER[:100, :100]] * 3), make_bin_table(dict.fromkeys(names, 100), BIN_BP)
    )
    track = run_call(source, output=tmp_path / "out").strength
    reader = figwig.BigWigReader(tmp_path / "out/strength.bw")  # independent of pyBigWig, which wrote the file
    for chrom in names:
        expected = np.full(100 * BIN_BP, np.nan)
        for row in track.query("chrom == @chrom").itertuples():
            expected[row.start : row.end] = row.strength
        assert np.isfinite(expected).any()
        np.testing.assert_allclose(reader.read(chrom, [0], len(expected), missing=np.nan)[0], expected, rtol=1e-6)


@pytest.mark.parametrize("row_count", [0, 3])
def test_a_bigwig_lists_chromosomes_that_have_no_rows(tmp_path, row_count):
    chromsizes = {"chr2": 900, "chr1": 500} | {f"scaffold{index}": 7 for index in range(40_000)}
    starts = np.arange(row_count)
    track = {"chrom": np.full(row_count, "chr2", object), "start": starts, "end": starts + 1, "value": starts / 2}
    write_bigwig(track, chromsizes, tmp_path / "track.bw")
    reader = figwig.BigWigReader(tmp_path / "track.bw")
    assert reader.chrom_sizes == chromsizes
    expected = [0, 0.5, 1][:row_count] + [np.nan] * (900 - row_count)
    np.testing.assert_array_equal(reader.read("chr2", [0], 900, missing=np.nan)[0], expected)


@pytest.mark.parametrize(
    ("name", "min_called_chromosomes"),
    # Duan's map shows almost no domains: two of its five chromosomes have only weak fluctuations.
    [("yeast.10kb.cool", 5), ("duan.SC.10000.raw_sub.matrix", 3), ("v9_dm6_100kb.hic", 5)],
)
def test_real_short_chromosomes_are_called(shared, name, min_called_chromosomes):
    result = run_call(shared / "data/formats" / name)
    assert result.strength["chrom"].nunique() >= 5
    assert result.boundaries["chrom"].nunique() >= min_called_chromosomes
