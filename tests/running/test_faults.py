"""A fault ends in one line and a non-zero exit, with nothing half-written and the earlier result intact."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from faults import read_contents, read_tables
from text_maps import write_cool

import hiclear
from hiclear.core.errors import OutputError

MAIN = "from hiclear.cli.main import main; main()"

# Says when it has written its first table, and then waits to be stopped.
PAUSE_WHILE_WRITING = """
import threading
from hiclear.pipeline import results
write_table = results.write_table
def pause(*arguments, **options):
    write_table(*arguments, **options)
    print("writing", flush=True)
    threading.Event().wait(300)
results.write_table = pause
"""

# Past this size a write fails as it does on a full disk.
FULL_DISK = """
import resource
from hiclear.io.output import atomic as output
from hiclear.io.maps import hictk
create_directory = output._create_temporary_directory
def limit_and_create(directory):
    resource.setrlimit(resource.RLIMIT_FSIZE, ({0}, {0}))
    hictk._idle_helpers_by_pid.clear()  # helpers that were started earlier lack the limit
    return create_directory(directory)
output._create_temporary_directory = limit_and_create
"""


def build_command(*arguments, before=""):
    return [sys.executable, "-c", f"{before}\n{MAIN}", *map(str, arguments)]


def run_hiclear(*arguments, before="", prefix=(), **options):
    return subprocess.run(
        [*prefix, *build_command(*arguments, before=before)], capture_output=True, text=True, **options
    )


def list_error_lines(stderr):
    return [line for line in stderr.splitlines() if not line.startswith("Compiling")]


@pytest.fixture
def earlier_result(genome, tmp_path):
    return shutil.copytree(genome.serial, tmp_path / "out")


@pytest.fixture
def unprivileged():
    """The start of a command to which permissions apply, also under root."""
    if os.geteuid():
        return []
    prefix = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    if not shutil.which("setpriv") or subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("root cannot give up its right to write anywhere")
    return prefix


@pytest.mark.parametrize(
    ("signal_number", "directory"), [(signal.SIGINT, "out"), (signal.SIGTERM, "new/out"), (signal.SIGHUP, "out")]
)
def test_a_signal_while_writing(genome, earlier_result, tmp_path, signal_number, directory):
    before = read_contents(tmp_path)
    # A shell starts background jobs with Ctrl-C ignored, and nohup with SIGHUP.
    restore_handlers = "s.signal(s.SIGINT, s.default_int_handler); s.signal(s.SIGHUP, s.SIG_DFL)"
    prelude = f"import signal as s; {restore_handlers}{PAUSE_WHILE_WRITING}"
    arguments = build_command(
        "call", genome.map, "--chrom", "chrC", "-o", tmp_path / directory, "--force", before=prelude
    )
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "writing\n"
        assert read_contents(tmp_path) != before
        process.send_signal(signal_number)
        (line,) = list_error_lines(process.communicate()[1])
    assert process.returncode == 130 and line.startswith("hiclear: interrupted")
    assert read_contents(tmp_path) == before


def test_a_full_disk_under_force(genome, earlier_result):
    process = run_hiclear(
        "call", genome.map, "--chrom", "chrC", "-o", earlier_result, "--force", before=FULL_DISK.format(1000)
    )
    (line,) = list_error_lines(process.stderr)
    assert process.returncode == 1 and line.startswith(f"hiclear: {earlier_result}: cannot be written")
    assert read_contents(earlier_result) == read_contents(genome.serial)


def test_a_cooler_write_raises_oserror_wherever_the_disk_fills(genome, tmp_path):
    script = """
import pathlib, resource, sys, numpy as np
from hiclear.io.maps.opening import open_map
from hiclear.io.maps.writing import write_map
source = open_map(sys.argv[1])
def write(path):
    write_map(path, source, [20_000, 40_000], source.read_chromosomes(20_000), count_type=np.int32, metadata={})
for path in (pathlib.Path(sys.argv[2], name) for name in ("out.cool", "out.mcool")):
    resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
    write(path)
    for size_limit in np.linspace(0, path.stat().st_size - 1, 40).astype(int).tolist():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, -1))
        try:
            write(path)
        except OSError as error:
            print(error.errno)
"""
    process = subprocess.run([sys.executable, "-c", script, genome.map, tmp_path], capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, "")
    assert process.stdout.split() == [str(errno.EFBIG)] * 80


def test_the_first_run_after_install_gives_the_bytes_of_later_runs(genome, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for name in ("first", "second"):
        process = run_hiclear("call", genome.map, "-o", tmp_path / name, env=environment)
        assert ("Compiling" in process.stderr) == (name == "first")
    assert read_tables(tmp_path / "first") == read_tables(tmp_path / "second") == read_tables(genome.serial)


@pytest.mark.parametrize("name", ["out.cool", "out.hic"])
def test_a_full_disk_while_denoising(genome, tmp_path, name):
    hiclear.denoise(genome.map, output=tmp_path / name, seed=1)
    before = read_contents(tmp_path)
    process = run_hiclear("denoise", genome.map, "-o", tmp_path / name, "--force", before=FULL_DISK.format(40_000))
    (line,) = list_error_lines(process.stderr)
    assert process.returncode == 1 and line.startswith(f"hiclear: {tmp_path / name}: cannot be written")
    assert read_contents(tmp_path) == before


@pytest.mark.parametrize(
    ("command", "name"), [("denoise", "a.cool"), *(("plot", f"a.{end}") for end in ("png", "svg", "pdf"))]
)
def test_force_replaces_a_single_file_only_if_hiclear_wrote_it(cli, genome, tmp_path, command, name):
    target = tmp_path / name
    arguments = (command, genome.map, "--region", "chrA:1Mb-2Mb", "--force", "-o")
    target.write_bytes(Path(genome.map).read_bytes())
    rejected = cli(*arguments, target)
    assert rejected.exit_code == 1 and "is no earlier result" in rejected.stderr
    assert target.read_bytes() == Path(genome.map).read_bytes()
    target.unlink()
    assert [cli(*arguments, target).exit_code for _ in range(2)] == [0, 0]


def test_a_compile_cache_with_no_room_is_no_fault(tmp_path):
    script = """
import resource, numpy as np
resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))
from hiclear.core.band_products import sum_weighted_rows
print(sum_weighted_rows(np.ones((1, 3)), np.ones(3)))
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment)
    assert (process.stdout, process.stderr) == ("[3.]\n", "")


def test_a_full_disk_while_writing_bigwig(tmp_path):
    script = """
import pathlib, resource, sys, numpy as np
from hiclear.io.output.bigwig import write_bigwig
starts = np.arange(2000)
track = {"chrom": np.full(2000, "a", object), "start": starts, "end": starts + 1, "value": np.sin(starts)}
write_bigwig(track, {"a": 2000}, path := pathlib.Path(sys.argv[1]))
for max_bytes in (path.stat().st_size - 10, 9000, 100):
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes))
    try:
        write_bigwig(track, {"a": 2000}, path)
    except OSError:
        print("refused")
"""
    process = subprocess.run([sys.executable, "-c", script, tmp_path / "a.bw"], capture_output=True, text=True)
    assert (process.stdout.count("refused"), process.stderr) == (3, "")


@pytest.mark.parametrize("failing_move", [1, 5, 9, 12])
def test_a_failure_while_swapping_files_is_undone(genome, earlier_result, monkeypatch, failing_move):
    rename = Path.rename
    moves = iter(range(1, 100))

    def rename_with_fault(source, target):
        if next(moves) == failing_move:
            raise OSError(errno.EIO, "")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", rename_with_fault)
    with pytest.raises(OutputError, match="cannot be written"):
        hiclear.call(genome.map, chrom="chrC", output=earlier_result, force=True)
    assert read_contents(earlier_result) == read_contents(genome.serial)


def test_an_unwritable_directory(genome, tmp_path, unprivileged):
    tmp_path.chmod(0o555)
    process = run_hiclear("call", genome.map, "-o", tmp_path / "out", prefix=unprivileged)
    (line,) = list_error_lines(process.stderr)
    assert process.returncode == 1 and "read-only" in line and not any(tmp_path.iterdir())


def test_a_file_in_the_way(genome, cli, tmp_path):
    (tmp_path / "out").write_text("mine")
    for directory in ("out", "out/deeper"):
        process = cli("call", genome.map, "-o", tmp_path / directory, "--force")
        assert process.exit_code == 1 and "is a file" in process.output
    assert read_contents(tmp_path) == {"out": b"mine"}


def test_an_earlier_result_needs_force(genome, earlier_result, cli):
    process = cli("call", genome.map, "--chrom", "chrC", "-o", earlier_result)
    assert process.exit_code == 1 and "add --force" in process.output
    assert read_contents(earlier_result) == read_contents(genome.serial)


def test_force_replaces_only_what_hiclear_wrote(genome, earlier_result, cli, tmp_path):
    (earlier_result / "figures").mkdir()
    for name in ("notes.txt", "figures/domains.bed"):
        (earlier_result / name).write_text("mine")
    assert cli("call", genome.map, "--chrom", "chrC", "-o", earlier_result, "--force").exit_code == 0
    hiclear.call(genome.map, chrom="chrC", output=tmp_path / "fresh")
    user_files = {"figures": None, "notes.txt": b"mine", "figures/domains.bed": b"mine"}
    assert read_tables(earlier_result) == read_tables(tmp_path / "fresh") | user_files


def test_force_removes_the_report_of_the_result_that_it_replaces(genome, earlier_result):
    page = hiclear.report(earlier_result)
    hiclear.call(genome.map, chrom="chrC", output=earlier_result, force=True)
    assert not page.exists()
    page.write_text("mine")
    hiclear.call(genome.map, chrom="chrC", output=earlier_result, force=True)
    assert page.read_text() == "mine"


@pytest.mark.parametrize("name", ["domains.bed", "run.json"])
def test_force_spares_another_program_s_file_of_the_same_name(genome, cli, tmp_path, name):
    (tmp_path / name).write_text("{}")
    process = cli("call", genome.map, "-o", tmp_path, "--force")
    assert process.exit_code == 1 and "was not written by hiclear" in process.output
    assert read_contents(tmp_path) == {name: b"{}"}


def test_force_spares_a_result_file_that_is_an_input(genome, earlier_result, cli):
    process = cli("call", genome.map, "--blacklist", earlier_result / "boundaries.bed", "-o", earlier_result, "--force")
    assert process.exit_code == 1 and "is an input of this run" in process.output
    assert read_contents(earlier_result) == read_contents(genome.serial)


def test_a_read_only_install_and_home_still_run(genome, tmp_path, unprivileged):
    site = tmp_path / "site"
    home = tmp_path / "home"
    shutil.copytree(Path(hiclear.__file__).parent, site / "hiclear", ignore=shutil.ignore_patterns("__pycache__"))
    home.mkdir()
    for path in (home, site, *site.rglob("*")):
        path.chmod(0o555)
    before = read_contents(site)
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_CACHE", "XDG_"))}
    environment = kept | {"HOME": str(home), "PYTHONPATH": str(site)}
    prelude = f"import hiclear; assert hiclear.__file__.startswith({str(site)!r})"
    # With no contacts near the diagonal, every kernel is loaded but only the readers' are compiled.
    source = write_cool(tmp_path, np.eye(len(genome.bins), k=300, dtype=int), genome.bins)
    process = run_hiclear("call", source, "-o", tmp_path / "out", before=prelude, prefix=unprivileged, env=environment)
    assert "Compiling" in process.stderr and "every chromosome was skipped" in process.stderr, process.stderr
    assert (tmp_path / "out/gaps.bed").read_text().count("masked") == 3
    assert read_contents(site) == before and not any(home.iterdir())
