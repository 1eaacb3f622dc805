"""What hiclear 0.1.0 stored still loads, plots and reports, and is left as it was."""

import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from faults import read_contents

import hiclear


@pytest.fixture
def project(tmp_path, monkeypatch):
    directory = shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "project")
    for record in directory.rglob("run.json"):
        record.write_text(record.read_text().replace("/project", str(directory)))
    ((_, modified_ns),) = json.loads((directory / "batch/wt/run.json").read_text())["batch"]["files"].values()
    os.utime(directory / "map.cool", ns=(modified_ns, modified_ns))  # git keeps no dates
    monkeypatch.chdir(directory)
    return directory


@pytest.mark.parametrize(
    ("directory", "kind", "tables"),
    [
        ("calls", "CallResult", {"boundaries": 13, "domains": 16, "gaps": 3}),
        ("network", "NetworkResult", {"communities": 30}),
        ("elements", "ElementsResult", {"communities": 41}),
        ("batch", "BatchResult", {"summary": 1, "failed": 0}),
        ("blocks", "SimulatedNetwork", {"truth": 30, "views": 1}),
        ("simulated", "SimulatedMap", {"boundaries": 13}),
    ],
)
def test_every_directory_loads_whole(project, directory, kind, tables):
    before = read_contents(project)
    result = hiclear.load(directory)
    assert type(result) is getattr(hiclear, kind) and len(repr(result)) < 200
    assert {name: len(getattr(result, name)) for name in tables} == tables
    assert read_contents(project) == before


def test_the_calls_are_those_in_the_file(project):
    calls = hiclear.load("calls")
    stored = pd.read_csv("calls/boundaries.bed", sep="\t", header=None)
    assert calls.boundaries.to_numpy().tolist() == stored.to_numpy().tolist()
    assert (calls.run["version"], calls.run["parameters"]["resolution"]) == ("0.1.0", 25_000)
    assert "13 boundaries" in calls.summary()[0]


def test_reasons_for_skipping_become_records(project):
    calls, elements = (hiclear.load(directory).run["chromosomes"] for directory in ("calls", "elements"))
    assert "skip" not in calls["chr1"]
    assert calls["chrY"]["skip"] == {"kind": "empty", "detail": "no contacts near the diagonal"}
    assert calls["chrM"]["skip"] == {"kind": "too short", "detail": "under 10 bins of 25 kb"}
    assert calls["chrM"]["skipped"] == "too short: under 10 bins of 25 kb"
    assert elements["chrY"]["skip"] == {"kind": "too thin", "detail": "no contact between its elements"}
    assert elements["chrM"]["skip"] == {"kind": "no element", "detail": ""}
    assert "Skipped 1 as no element: chrM." in hiclear.load("elements").summary()


@pytest.mark.parametrize("directory", ["calls", "network", "elements"])
def test_a_result_plots_and_reports(project, cli, directory):
    for arguments in (("plot", directory, "-o", "figure.png"), ("report", directory)):
        process = cli(*arguments)
        assert process.exit_code == 0 and "left out" not in process.output, process.output
    assert Path("figure.png").read_bytes().startswith(b"\x89PNG")
    page = Path(directory, "report.html").read_text()
    assert "data:image" in page and (directory == "network" or "chrM" in page)


@pytest.mark.parametrize("directory", ["calls", "network", "elements"])
def test_a_result_written_again_keeps_its_tables(project, directory):
    hiclear.load(directory).write("again")
    for table in Path(directory).iterdir():
        if table.suffix not in (".json", ".bw"):
            assert Path("again", table.name).read_bytes() == table.read_bytes()
    assert hiclear.load("again").run["format_version"] == 2


def test_a_denoised_map_loads_and_plots_and_is_not_called(project, cli):
    denoised = hiclear.load("denoised.cool")
    assert denoised.parameters["reach"] == 500_000 and len(denoised.pixels()) > 1000
    assert cli("plot", "calls", "--denoised", "denoised.cool", "-o", "figure.png").exit_code == 0
    with pytest.raises(hiclear.InputError, match="denoised"):
        hiclear.call("denoised.cool")


def test_force_replaces_a_result(project):
    hiclear.call("map.cool", output="calls", force=True)
    assert hiclear.load("calls").run["version"] == hiclear.__version__


def test_a_batch_resumes_unless_its_map_was_touched(project):
    before = read_contents("batch/wt")
    (row,) = hiclear.batch("samples.tsv", "batch").summary.itertuples()
    assert (row.status, row.boundaries, row.message) == ("done", 13, "called by hiclear 0.1.0")
    Path("map.cool").touch()
    (message,) = hiclear.batch("samples.tsv", "batch").failed["message"]
    assert "other inputs" in message and "run.json" not in message and read_contents("batch/wt") == before


def test_a_newer_format_is_rejected(project):
    record = Path("calls/run.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format_version": 3}))
    with pytest.raises(hiclear.InputError, match="upgrade hiclear"):
        hiclear.load("calls")
