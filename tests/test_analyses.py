"""The contract that every registered analysis meets. A new analysis adds one line to `ARGUMENTS`."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from faults import read_contents, read_tables

import hiclear
from hiclear.analyses.cells.simulation import simulate_cells
from hiclear.cli.main import hiclear as main_command
from hiclear.pipeline.registry import ANALYSES, ANALYSIS_BY_COMMAND

# For each analysis that writes a result, its arguments after the command. They name the files of `input_directory`.
ARGUMENTS = {
    "call": "a/map.cool",
    "loops": "a/map.cool",
    "compartments": "a/map.cool --phase phase.bedgraph",
    "compare": "--a a/map.cool --b b/map.cool",
    "compare --compartments": "--a a/map.cool --b b/map.cool --phase phase.bedgraph",
    "compare --loops": "--a a/map.cool --b b/map.cool",
    "compare --samples": "samples.tsv",
    "denoise": "a/map.cool --reach 1Mb",
    "qc": "a/map.cool b/map.cool",
    "elements": "a/map.cool --states states.bed",
    "network": "blocks/view_1.tsv",
    "cells": "cells.scool",
    "batch": "samples.tsv",
    "demo": "",
    "simulate map": "--length 2Mb",
    "simulate network": "--nodes 40",
}
WITHOUT_OUTPUT = {"evaluate", "plot", "report"}
WITH_INPUT_FILE = [command for command, arguments in ARGUMENTS.items() if "." in arguments]
WITH_MAP = [command for command, arguments in ARGUMENTS.items() if "a/map.cool" in arguments]
WITH_VIEWS = [analysis.command for analysis in ANALYSES if analysis.has_module("views")]


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("inputs")
    options = {"length": "20Mb", "resolution": "50kb", "chromosomes": 2, "compartments": True, "depth": 2000}
    truth = hiclear.simulate_map(**options, output=directory / "a").compartments
    hiclear.simulate_map(**options, lost=0.3, output=directory / "b")
    phase = truth.assign(label=(truth["label"] == "A") + 0.5)
    phase.to_csv(directory / "phase.bedgraph", sep="\t", header=False, index=False)
    states = (
        f"chr{number}\t{start}\t{start + 500}\tEnh\n" for number in "12" for start in range(0, 8_000_000, 100_000)
    )
    (directory / "states.bed").write_text("".join(states))
    (directory / "samples.tsv").write_text("sample\tmap\tcondition\na\ta/map.cool\twt\nb\tb/map.cool\tko\n")
    for name, start in (("first", 0), ("second", 9_000_000)):
        (directory / f"{name}_blacklist.bed").write_text(f"chr1\t{start}\t{start + 100}\n")
    hiclear.simulate_network(nodes=60, communities=3, noise=0.5, output=directory / "blocks")
    simulate_cells(cell_counts=(20, 20), chromosomes=2, resolution="1Mb").write(directory / "cells.scool")
    return directory


@pytest.fixture(autouse=True)
def _enter_input_directory(input_directory, monkeypatch):
    monkeypatch.chdir(input_directory)


def run_command(command, output, *options):
    arguments = [*command.split(), *ARGUMENTS[command].split(), "-o", str(output), *options]
    return CliRunner().invoke(main_command, arguments, catch_exceptions=False)


def get_output_path(command, directory):
    return directory / ("out.cool" if command == "denoise" else "out")


def has_option(command, option):
    return option in CliRunner().invoke(main_command, [*command.split(), "--help"]).output


def read_output(path):
    return path.read_bytes() if path.is_file() else read_tables(path)


@pytest.fixture(scope="module")
def get_output(tmp_path_factory):
    """Return a function that runs a command once, on one core, and returns its output path."""
    outputs = {}

    def get_cached_output(command):
        if command not in outputs:
            output = get_output_path(command, tmp_path_factory.mktemp("outputs"))
            process = run_command(command, output, *(["-p", "1"] if has_option(command, "--processes") else []))
            assert process.exit_code == 0, process.output
            outputs[command] = output
        return outputs[command]

    return get_cached_output


def test_every_analysis_is_covered():
    assert set(ARGUMENTS) | WITHOUT_OUTPUT == set(ANALYSIS_BY_COMMAND)


@pytest.mark.parametrize("command", WITH_INPUT_FILE)
@pytest.mark.parametrize("content", [None, b"", bytes(range(256))], ids=["missing", "empty", "binary"])
def test_bad_input_gets_one_line_and_no_output(command, content, input_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(input_directory, tmp_path / "inputs"))
    path = Path(next(word for word in ARGUMENTS[command].split() if "." in word))
    path.unlink()
    if content is not None:
        path.write_bytes(content)
    process = run_command(command, get_output_path(command, tmp_path))
    (line,) = process.output.splitlines()
    assert process.exit_code == 1
    assert line.startswith(f"hiclear: {path}")
    assert [path.name for path in tmp_path.iterdir()] == ["inputs"]


@pytest.mark.parametrize("command", WITH_MAP)
def test_a_map_of_ratios_is_rejected(command, input_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(input_directory, tmp_path / "inputs"))
    with h5py.File("a/map.cool", "r+") as file:
        ratios = np.random.default_rng(0).lognormal(0, 0.3, len(file["pixels/count"]))
        del file["pixels/count"]
        file["pixels/count"] = ratios
    process = run_command(command, get_output_path(command, tmp_path))
    assert process.exit_code == 1
    assert "observed / expected" in process.output


@pytest.mark.parametrize("command", ARGUMENTS)
def test_the_output_loads(command, get_output):
    result = hiclear.load(get_output(command))
    assert type(result) is ANALYSIS_BY_COMMAND["call" if command == "demo" else command].get_result_class()
    assert repr(result).startswith(f"<{type(result).__name__}: ")
    assert type(result).__name__ in result._repr_html_()


@pytest.mark.parametrize("command", WITH_VIEWS)
def test_the_output_plots_and_reports(command, get_output, tmp_path):
    hiclear.plot(get_output(command), output=tmp_path / "figure.png")
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
    assert f"hiclear {command}" in hiclear.report(get_output(command), output=tmp_path / "page.html").read_text()


@pytest.mark.parametrize("command", [command for command in ARGUMENTS if command != "demo"])
def test_only_force_replaces_a_result_and_any_core_count_gives_the_same_bytes(command, get_output, tmp_path):
    first_output = get_output(command)
    output = get_output_path(command, tmp_path)
    (shutil.copy if first_output.is_file() else shutil.copytree)(first_output, output)
    if command != "batch":  # which resumes
        before = read_contents(tmp_path)
        process = run_command(command, output)
        assert process.exit_code == 1
        assert "--force" in process.output
        assert read_contents(tmp_path) == before
    process = run_command(command, output, "--force", *(["-p", "2"] if has_option(command, "--processes") else []))
    assert process.exit_code == 0
    assert read_output(output) == read_output(first_output)


@pytest.mark.parametrize("command", [command for command in WITH_MAP if command != "denoise"])
def test_a_list_of_blacklists_is_recorded(command, monkeypatch):
    blacklists = ["first_blacklist.bed", "second_blacklist.bed"]
    analysis = ANALYSIS_BY_COMMAND[command]
    function = getattr(hiclear, analysis.function_name)
    results = []

    def call_with_blacklists(*arguments, **options):
        results.append(function(*arguments, **options | {"blacklist": blacklists, "output": None}))
        return results[0]

    monkeypatch.setattr(analysis.import_module("api"), analysis.function_name, call_with_blacklists)
    assert run_command(command, "unused").exit_code == 0
    assert results[0].run["inputs"]["blacklist"] == [str(Path(name).absolute()) for name in blacklists]


def test_an_unknown_keyword_is_a_type_error():
    with pytest.raises(TypeError, match=r"call\(\) got an unexpected keyword argument 'seed'"):
        hiclear.call("a/map.cool", seed=1)


def test_a_notebook_shows_user_text_as_text():
    edges = pd.DataFrame({"source": ["<b>", "x", "y"], "target": ["x", "y", "<b>"]})
    html = hiclear.network(edges)._repr_html_()
    assert "&lt;b&gt;" in html
    assert "<b>" not in html
