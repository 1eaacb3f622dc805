"""What a workflow manager relies on: exit codes, silence, reruns and projects that move."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from faults import read_contents, read_tables
from text_maps import write_cool

import hiclear
from hiclear.io.fingerprints import compute_fingerprint


@pytest.fixture
def project(genome, tmp_path, monkeypatch):
    """The working directory, with a map in data/ and its calls in results/calls."""
    directory = tmp_path / "project"
    (directory / "data").mkdir(parents=True)
    shutil.copy(genome.map, directory / "data/map.cool")
    monkeypatch.chdir(directory)
    hiclear.call("data/map.cool", output="results/calls")
    return directory


def test_a_run_that_skips_every_chromosome_fails(genome, cli, tmp_path):
    source = write_cool(tmp_path, np.eye(len(genome.bins), k=300, dtype=int), genome.bins)
    process = cli("call", source, "-o", tmp_path / "out", "--quiet")
    (line,) = process.output.splitlines()
    assert process.exit_code == 1 and "every chromosome was skipped" in line and "chrA" in line


def test_quiet_prints_nothing_and_does_not_last(genome, cli, tmp_path):
    for command, name in (("call", "out"), ("denoise", "out.cool")):
        process = cli(command, genome.map, "-o", tmp_path / name, "--quiet")
        assert (process.exit_code, process.output) == (0, "")
    for arguments in (
        ("report", tmp_path / "out"),
        ("plot", tmp_path / "out", "-o", tmp_path / "a.png"),
        ("simulate", "map", "--length", "2Mb", "-o", tmp_path / "map"),
        ("simulate", "network", "--nodes", 40, "-o", tmp_path / "blocks"),
        ("network", tmp_path / "blocks/view_1.tsv", "-o", tmp_path / "network"),
    ):
        process = cli(*arguments, "-q")
        assert (process.exit_code, process.output) == (0, ""), arguments
    assert "boundaries" in cli("call", genome.map, "-o", tmp_path / "loud").stdout


@pytest.mark.parametrize("force", [[], ["--force"]])
def test_a_rerun_after_snakemake_deleted_its_declared_outputs(project, cli, force):
    for name in ("run.json", "boundaries.bed"):
        Path("results/calls", name).unlink()
    Path("results/calls/notes.txt").write_text("mine")
    assert cli("call", "data/map.cool", "--chrom", "chrC", "-o", "results/calls", *force).exit_code == 0
    hiclear.call("data/map.cool", chrom="chrC", output="fresh")
    assert read_tables("results/calls") == read_tables("fresh") | {"notes.txt": b"mine"}


def test_such_a_rerun_spares_a_file_that_was_edited(project, cli):
    Path("results/calls/run.json").unlink()
    Path("results/calls/domains.bedpe").write_text("curated")
    before = read_contents(project)
    process = cli("call", "data/map.cool", "-o", "results/calls", "--force")
    assert process.exit_code == 1 and "domains.bedpe" in process.output and read_contents(project) == before


@pytest.mark.parametrize("deleted", [[], ["run.json"]])
def test_force_does_not_replace_another_command_s_result(project, cli, deleted):
    for name in deleted:
        Path("results/calls", name).unlink()
    before = read_contents(project)
    process = cli("simulate", "network", "--nodes", 40, "-o", "results/calls", "--force")
    assert process.exit_code == 1 and "result of `hiclear call`" in process.output and read_contents(project) == before


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_project_that_is_moved_whole_still_plots_and_reports(project, cli, tmp_path, monkeypatch, move):
    monkeypatch.chdir(tmp_path)
    move(project, tmp_path / "archive/renamed")
    directory = "archive/renamed/results/calls"
    assert hiclear.load(directory).run["inputs"]["maps"] == [str(tmp_path / "archive/renamed/data/map.cool")]
    for arguments in (("plot", directory, "-o", "figure.png"), ("report", directory)):
        process = cli(*arguments, "--quiet")
        assert (process.exit_code, process.output) == (0, "")


def test_a_result_that_is_moved_alone_keeps_its_own_map(genome, project, tmp_path):
    (tmp_path / "other/data").mkdir(parents=True)
    write_cool(tmp_path / "other/data", genome.upper // 2, genome.bins)
    shutil.move("results", tmp_path / "other")
    assert hiclear.load(tmp_path / "other/results/calls").run["inputs"]["maps"] == [str(project / "data/map.cool")]


def test_a_map_that_was_replaced_is_not_drawn(genome, project, cli):
    write_cool(project / "data", genome.upper // 2, genome.bins)
    plotted = cli("plot", "results/calls", "-o", "figure.png")
    reported = cli("report", "results/calls")
    assert plotted.exit_code == 1 and "has changed" in plotted.output and not Path("figure.png").exists()
    assert "has changed" in reported.output


def test_a_fingerprint_sees_any_byte_of_a_small_file_and_both_ends_of_a_large_one(tmp_path):
    path = tmp_path / "file"
    for size, offsets in ((1_000_001, (0, 262_144, 777_777, -1)), (40_000_001, (0, -1))):
        path.write_bytes(bytes(size))
        fingerprints = {compute_fingerprint(path)}
        for offset in offsets:
            with path.open("r+b") as file:
                file.seek(offset % size)
                file.write(b"x")
            fingerprints.add(compute_fingerprint(path))
        assert len(fingerprints) == len(offsets) + 1
