"""The command's files, its messages, and bad input."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pyBigWig
import pytest
from compartments.plaid import RESOLUTION_BP, create_track, draw_states, simulate_matrix, write_cooler
from scipy.linalg import block_diag

import hiclear

STATES = draw_states()


@pytest.fixture(scope="module")
def map_path(tmp_path_factory):
    """chr1 has compartments, chr2 has none, and chrM is too short."""
    matrix = block_diag(simulate_matrix(STATES), simulate_matrix(STATES, plaid=0, short_range_effect=0), [[9]])
    return write_cooler(tmp_path_factory.mktemp("map") / "map.cool", matrix, {"chr1": 600, "chr2": 600, "chrM": 1})


def test_the_files_hold_the_result(cli, map_path, tmp_path):
    outcome = cli("compartments", map_path, "-o", tmp_path)
    assert outcome.exit_code == 0
    assert "Skipped 1 as unclear" in outcome.output
    table = pd.read_csv(tmp_path / "compartments.tsv", sep="\t")
    stored = hiclear.load(tmp_path)
    assert list(table) == ["chrom", "start", "end", "label", "score", "confidence"]
    assert set(table["chrom"]) == {"chr1"}
    assert ((table["label"].str[0] == "A") == (table["score"] > 0)).all()
    assert stored.run["chromosomes"]["chr2"]["skip"]["kind"] == "unclear"
    expected = hiclear.compartments(map_path)
    pd.testing.assert_frame_equal(stored.bins, expected.bins)
    np.testing.assert_array_equal(stored.saddle, expected.saddle)
    assert stored.saddle[0, 0] > 1 > stored.saddle[0, -1]
    assert stored.switches is None
    bedgraph = pd.read_csv(tmp_path / "score.bedgraph", sep="\t", header=None)
    np.testing.assert_array_equal(bedgraph, table[["chrom", "start", "end", "score"]])
    bed = pd.read_csv(tmp_path / "compartments.bed", sep="\t", header=None)
    assert bed.shape[1] == 9
    assert bed[3].repeat((bed[2] - bed[1]) // RESOLUTION_BP).tolist() == table["label"].tolist()
    assert len(bed) < len(table) / 5


def test_the_bigwig_lists_all_chromosomes_of_the_map(map_path, tmp_path):
    hiclear.compartments(map_path, chrom="chr1", output=tmp_path)
    with pyBigWig.open(str(tmp_path / "score.bw")) as bigwig:
        assert bigwig.chroms() == {"chr1": 600 * RESOLUTION_BP, "chr2": 600 * RESOLUTION_BP, "chrM": RESOLUTION_BP}


def test_a_map_given_twice_counts_once(map_path):
    pd.testing.assert_frame_equal(hiclear.compartments([map_path, map_path]).bins, hiclear.compartments(map_path).bins)


def test_boundaries_at_switches_are_marked(cli, tmp_path):
    simulated = hiclear.simulate_map(resolution="50kb", depth=3000, compartments=True, output=tmp_path / "simulated")
    map_path = tmp_path / "simulated/map.cool"
    calls = hiclear.call(map_path, output=tmp_path / "calls")
    assert "are switches" in cli("compartments", map_path, "--calls", tmp_path / "calls", "-o", tmp_path / "out").output
    switches = hiclear.load(tmp_path / "out").switches
    assert switches["name"].tolist() == calls.boundaries["name"].tolist()
    positions_bp = (switches["start"] + switches["end"]).to_numpy() // 2
    planted_switches_bp = simulated.compartments["start"][1:].to_numpy()
    is_at_switch = abs(positions_bp[:, None] - planted_switches_bp).min(axis=1) <= 50_000
    assert switches["switch"][is_at_switch].mean() > 0.9
    assert switches["switch"][~is_at_switch].mean() < 0.05


def test_boundaries_on_an_unclear_chromosome_are_undetermined(map_path, tmp_path):
    hiclear.compartments(map_path, calls=hiclear.call(map_path), output=tmp_path)
    switches = hiclear.load(tmp_path).switches
    assert set(switches["kind"][switches["chrom"] == "chr2"]) == {"undetermined"}


@pytest.mark.parametrize(
    ("create_matrix", "cause", "remedy"),
    [
        (lambda: np.triu(np.tril(simulate_matrix(STATES), 30), -30), "a band", "give the map with all its contacts"),
        (lambda: simulate_matrix(STATES, contacts=2), "too thin", "pool replicates or sequence deeper"),
        (lambda: simulate_matrix(STATES, contacts=0.02), "too thin", "pool replicates or sequence deeper"),
        (lambda: simulate_matrix(STATES[:60]), "too short", "whole chromosomes"),
        (lambda: np.pad(simulate_matrix(STATES[:60]), 300), "too short", "whole chromosomes"),
        (lambda: np.diag(np.full(600, 50)), "too thin", "sequence deeper"),
    ],
)
def test_a_map_that_cannot_show_compartments_gives_one_error_line(cli, tmp_path, create_matrix, cause, remedy):
    matrix = create_matrix()
    map_path = write_cooler(tmp_path / "map.cool", matrix, {"chr1": len(matrix)})
    outcome = cli("compartments", map_path, "-o", tmp_path / "out")
    (line,) = outcome.output.splitlines()
    assert outcome.exit_code == 1
    assert cause in line
    assert remedy in line


def test_a_track_with_no_chromosome_in_common_gives_one_error_line(cli, map_path, tmp_path):
    create_track(STATES, "2L").to_csv(tmp_path / "gc.bedgraph", sep="\t", header=False, index=False)
    outcome = cli("compartments", map_path, "--phase", tmp_path / "gc.bedgraph", "-o", tmp_path / "out")
    (line,) = outcome.output.splitlines()
    assert outcome.exit_code == 1
    assert "gc.bedgraph: no chromosome in common" in line
    assert not (tmp_path / "out").exists()


def test_the_command_imports_no_slow_library(map_path, tmp_path):
    script = "import sys; from hiclear.cli.main import hiclear; hiclear(standalone_mode=False); print(*sys.modules)"
    command = [sys.executable, "-c", script, "compartments", map_path, "-o", tmp_path]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert not {"pandas", "scipy.sparse", "scipy.special", "sklearn", "cooler"} & loaded
