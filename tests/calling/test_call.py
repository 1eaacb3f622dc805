"""The contract of `call`: its files, and what they must not depend on."""

import json
from itertools import combinations

import cooler
import h5py
import numpy as np
import pandas as pd
import pytest

import hiclear
from hiclear.analyses.call.boundaries import directionality

LENGTH = 25_000_000
BIN = 10_000
CALL_FILES = [
    *("boundaries.bed", "domains.bed", "domains.bedpe", "gaps.bed", "breaks.bed"),
    *("strength.bedgraph", "strength.bw", "insulation.bedgraph"),
]


@pytest.fixture(scope="module")
def genome(tmp_path_factory):
    directory = tmp_path_factory.mktemp("genome") / "simulated"
    hiclear.simulate_map(length=LENGTH, chromosomes=3, output=directory)
    return directory / "map.cool"


@pytest.fixture(scope="module")
def genome_calls(genome):
    return hiclear.call(genome, processes=1)


def list_tables(result):
    return result.boundaries, result.domains, result.gaps, result.strength, result.insulation


def assert_same_tables(first, second):
    for actual, expected in zip(first, second, strict=True):
        pd.testing.assert_frame_equal(actual.reset_index(drop=True), expected.reset_index(drop=True), check_exact=True)


def test_the_command_writes_the_tables_of_the_api(cli, genome, genome_calls, tmp_path):
    process = cli("call", genome, "-o", tmp_path / "out")
    assert process.exit_code == 0
    assert (
        f"{len(genome_calls.boundaries)} boundaries and {len(genome_calls.domains)} domains on 3 chromosomes"
        in process.stdout
    )
    assert all(choice in process.stderr for choice in ("Resolution: 10 kb,", "(--kernel): 25 kb,", "(--reach): 4 Mb,"))
    names = ("boundaries.bed", "domains.bed", "gaps.bed", "strength.bedgraph", "insulation.bedgraph")
    for name, table in zip(names, list_tables(genome_calls), strict=True):
        written = pd.read_csv(tmp_path / "out" / name, sep="\t", names=table.columns)
        pd.testing.assert_frame_equal(written, table, check_dtype=False)
    squares = pd.read_csv(tmp_path / "out/domains.bedpe", sep="\t")
    assert list(squares) == ["#chr1", "x1", "x2", "chr2", "y1", "y2", "name", "score", "strand1", "strand2", "color"]
    assert np.array_equal(squares[["x1", "x2", "y1", "y2"]], genome_calls.domains[["start", "end"] * 2])
    run = json.loads((tmp_path / "out/run.json").read_text())
    assert {"format_version", "version", "inputs", "parameters"} <= set(run)
    assert all({"alpha", "rounds", "converged", "seconds"} <= set(record) for record in run["chromosomes"].values())


def test_boundaries_are_sorted_on_the_grid_and_significant(genome_calls):
    boundaries = genome_calls.boundaries
    assert len(boundaries) > 150
    assert boundaries.equals(boundaries.sort_values(["chrom", "start"]))
    assert ((boundaries["end"] - boundaries["start"] == 2 * BIN) & (boundaries["start"] % BIN == 0)).all()
    assert boundaries["q_value"].between(0, genome_calls.run["parameters"]["fdr"]).all()
    assert boundaries["score"].between(0, 1000).all()


def test_domains_nest_strictly_under_their_named_parents(genome_calls):
    domains = genome_calls.domains.set_index("name")
    assert domains.index.is_unique
    for _, rows in domains.groupby("chrom"):
        assert not any(
            a < c < b < d for (a, b), (c, d) in combinations(sorted(rows[["start", "end"]].values.tolist()), 2)
        )
    children = domains[domains["level"] > 0]
    parents = domains.loc[children["parent"]].set_axis(children.index)
    assert len(children) > 20
    assert ((parents["start"] <= children["start"]) & (children["end"] <= parents["end"])).all()
    assert (parents["level"] + 1 == children["level"]).all()
    assert (domains.loc[domains["level"] == 0, "parent"] == ".").all()


def test_every_bin_lies_in_a_domain_or_a_gap(genome_calls):
    assert set(genome_calls.gaps["reason"]) <= {"masked", "no_domain"}
    for _, rows in pd.concat([genome_calls.domains, genome_calls.gaps]).groupby("chrom"):
        covered = {position for start, end in rows[["start", "end"]].values for position in range(start, end, BIN)}
        assert covered == set(range(0, LENGTH, BIN))


@pytest.mark.parametrize("chrom", [(), ("--chrom", "chr2")])
def test_two_workers_write_the_same_bytes_as_one(cli, genome, tmp_path, chrom):
    for core_count in "12":
        assert cli("call", genome, "-o", tmp_path / core_count, "-p", core_count, *chrom).exit_code == 0
    for name in CALL_FILES:
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "2" / name).read_bytes()


def test_one_chromosome_gives_its_rows_of_the_whole_run(genome, genome_calls):
    assert_same_tables(
        list_tables(hiclear.call(genome, chrom="3")), (t[t["chrom"] == "chr3"] for t in list_tables(genome_calls))
    )


def test_a_region_gives_the_boundaries_that_lie_in_it(genome, genome_calls):
    inside = genome_calls.boundaries.query("chrom == 'chr2' and start >= 5e6 and end <= 12e6")
    assert_same_tables([hiclear.call(genome, region="chr2:5Mb-12Mb").boundaries], [inside])


def test_results_do_not_depend_on_the_chunk_size(genome, genome_calls, monkeypatch):
    monkeypatch.setattr(directionality, "CHUNK_BINS", 601)
    assert_same_tables(list_tables(hiclear.call(genome)), list_tables(genome_calls))


def test_a_cooler_object_is_taken_as_its_path(genome, genome_calls):
    assert_same_tables(list_tables(hiclear.call(cooler.Cooler(str(genome)))), list_tables(genome_calls))


def test_a_file_that_the_program_holds_open_is_read(genome, genome_calls):
    with h5py.File(genome):
        assert_same_tables(list_tables(hiclear.call(genome)), list_tables(genome_calls))


@pytest.fixture(scope="module")
def low_coverage_map():
    return hiclear.simulate_map(depth=30).map


@pytest.mark.parametrize("fdr", [1e-4, 0.01, 0.15])
def test_a_rate_gives_exactly_the_rows_with_q_values_up_to_it(low_coverage_map, fdr):
    all_peaks = hiclear.call(low_coverage_map, fdr=0.5).boundaries
    kept = all_peaks[all_peaks["q_value"] <= fdr]
    assert 0 < len(kept) < len(all_peaks)
    assert_same_tables([hiclear.call(low_coverage_map, fdr=fdr).boundaries], [kept])


def test_the_bandwidth_can_be_given(genome, genome_calls):
    assert_same_tables(list_tables(hiclear.call(genome, kernel="25kb")), list_tables(genome_calls))
    parameters = hiclear.call(genome, kernel="50kb", chrom="chr1").run["parameters"]
    assert (parameters["kernel"], parameters["reasons"]["kernel"]) == (50_000, "as given")


def test_every_run_reports_its_estimated_sensitivity(low_coverage_map):
    low_coverage = hiclear.call(low_coverage_map)
    high_coverage = hiclear.call(hiclear.simulate_map(depth=10_000, length="20Mb").map)
    assert (
        low_coverage.run["completeness"]
        < low_coverage.run["depth"]["twice"]
        < low_coverage.run["depth"]["four_times"]
        < 0.9
    )
    assert " low" in low_coverage.summary()[1]
    assert high_coverage.summary()[1].startswith("Coverage is sufficient: ")


@pytest.mark.parametrize(
    "option",
    [
        ("--fdr", 0),
        ("--reach", "15kb"),
        ("--kernel", "2kb"),
        ("--window", "3Mb"),
        ("-r", "ten"),
        ("--region", "chr1:30Mb-40Mb"),
    ],
)
def test_a_bad_option_gets_one_line_and_no_directory(cli, genome, tmp_path, option):
    process = cli("call", genome, "-o", tmp_path / "out", *option)
    assert (process.exit_code, process.stderr.count("\n")) == (1, 1)
    assert not list(tmp_path.iterdir())


def test_the_demo_needs_no_data(cli, tmp_path):
    assert cli("demo", "-o", tmp_path / "demo").exit_code == 0
    written = {path.name for path in (tmp_path / "demo").iterdir() if path.stat().st_size} | {"breaks.bed"}
    assert {*CALL_FILES, "map.cool", "denoised.cool", "figure.png", "report.html", "true_domains.bed"} <= written


def test_real_boundaries_sit_at_ctcf_sites(shared):
    positions_bp = (
        hiclear.call(shared / "data/maps/gm12878_chr20_25kb_1of16.cool").boundaries["start"].to_numpy() + 25_000
    )
    sites = pd.read_csv(shared / "data/reference/gm12878_chr20.ctcf_rad21.bed", sep="\t", header=None)[1].to_numpy()
    assert len(positions_bp) > 200
    assert np.mean(abs(positions_bp[:, None] - sites).min(axis=1) <= 25_000) > 0.83
