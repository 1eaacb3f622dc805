"""What hiclear 0.2.0 stored still loads, plots and reports, and is left as it was."""

import shutil
from pathlib import Path

import pytest
from faults import read_contents

import hiclear

DRAWABLE = ["calls", "comparison", "compartments", "shifts", "elements", "network"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A copy of the stored project. Its records name `/project`, so the inputs are found as after a move."""
    directory = shutil.copytree(Path(__file__).with_name("format_2"), tmp_path / "project")
    monkeypatch.chdir(directory)
    return directory


@pytest.mark.parametrize(
    ("directory", "class_name", "table_files"),
    [
        ("calls", "CallResult", {"boundaries": "boundaries.bed", "insulation": "insulation.bedgraph"}),
        ("comparison", "CompareResult", {"changes": "changes.tsv", "average_maps": "average_maps.tsv"}),
        ("compartments", "CompartmentResult", {"bins": "compartments.tsv", "switches": "boundary_switches.tsv"}),
        ("shifts", "CompartmentChanges", {"bins": "compartment_changes.tsv"}),
        ("elements", "ElementsResult", {"communities": "communities.bed", "network": "network.bedpe"}),
        ("network", "NetworkResult", {"communities": "communities.tsv", "network": "network.tsv"}),
        ("batch", "BatchResult", {"summary": "summary.tsv"}),
        ("blocks", "SimulatedNetwork", {"truth": "truth.tsv"}),
        ("condition_a", "SimulatedMap", {"compartments": "true_compartments.bed"}),
    ],
)
def test_every_directory_loads_whole(project, directory, class_name, table_files):
    before = read_contents(project)
    result = hiclear.load(directory, getattr(hiclear, class_name))
    for table, file_name in table_files.items():
        row_count = len(Path(directory, file_name).read_text().splitlines()) - file_name.endswith(".tsv")
        assert len(getattr(result, table)) == row_count > 0
    assert "<table" in result._repr_html_()
    assert read_contents(project) == before


@pytest.mark.parametrize("directory", DRAWABLE)
def test_a_result_plots_and_reports(project, cli, directory):
    assert hiclear.load(directory).summary()
    for arguments in (("plot", directory, "-o", "figure.png"), ("report", directory)):
        process = cli(*arguments, "--quiet")
        assert (process.exit_code, process.output) == (0, "")
    assert Path("figure.png").read_bytes().startswith(b"\x89PNG")
    map_element = 'id="browser"' if directory == "shifts" else "data:image"  # that report has only the map browser
    assert map_element in Path(directory, "report.html").read_text()


@pytest.mark.parametrize("directory", [*DRAWABLE, "blocks"])
def test_a_result_written_again_keeps_its_tables(project, directory):
    hiclear.load(directory).write("again")
    for table in Path(directory).iterdir():
        if table.suffix != ".json":
            assert Path("again", table.name).read_bytes() == table.read_bytes(), table.name


def test_a_denoised_map_loads_and_plots_and_is_not_called(project, cli):
    denoised = hiclear.load("denoised.cool")
    assert denoised.parameters["reach"] == 500_000
    assert len(denoised.pixels()) > 1000
    assert cli("plot", "calls", "--denoised", "denoised.cool", "-o", "figure.png").exit_code == 0
    with pytest.raises(hiclear.InputError, match="denoised"):
        hiclear.call("denoised.cool")


def test_a_batch_that_had_a_seed_resumes(project):
    before = read_contents("batch/wt")
    assert hiclear.batch("samples.tsv", "batch").failed.empty
    assert read_contents("batch/wt") == before
