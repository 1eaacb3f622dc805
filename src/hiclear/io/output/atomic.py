"""Writing results atomically, and never over a file that hiclear did not write."""

import json
import os
import shutil
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from hiclear.core.arguments import PathLike
from hiclear.core.errors import InputError, OutputError
from hiclear.io.fingerprints import compute_fingerprint
from hiclear.version import __version__

RUN_FILE = "run.json"
# Lists hiclear's files for when a workflow manager has deleted `run.json`, as Snakemake does before a rerun.
_MANIFEST_FILE = ".hiclear.json"
FORMAT_VERSION = 2
SUMMARY_FILE = "summary.tsv"  # of a batch, which has no record of its own
REPORT_FILE = "report.html"
REPORT_MARK = '<meta name="generator" content="hiclear">'


def _read_own_record(path: Path) -> dict[str, Any] | None:
    with suppress(OSError, ValueError):
        record = json.loads(path.read_bytes())
        if isinstance(record, dict) and record.get("program") == "hiclear" and {"command", "files"} <= set(record):
            return record
    return None


def read_run(directory: PathLike) -> dict[str, Any]:
    """Return `run.json` as it is stored. `pipeline.loading` migrates it."""
    path = Path(directory, RUN_FILE)
    run = _read_own_record(path)
    if run is None:
        raise InputError(f"{directory}: holds no {RUN_FILE} from hiclear; give a directory that hiclear wrote")
    if run["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path}: was written by hiclear {run['version']}, in a newer format; upgrade hiclear")
    return run


def is_report(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return REPORT_MARK.encode() in file.read(1024)
    except OSError:
        return False


def list_unchanged_files(directory: Path) -> list[str]:
    """Return the names of the files that are still as hiclear wrote them."""
    manifest = _read_own_record(directory / _MANIFEST_FILE) or {"files": {}}
    return [name for name, written in manifest["files"].items() if compute_fingerprint(directory / name) == written]


class _EarlierResult(NamedTuple):
    """What a directory holds of an earlier result."""

    command: str
    files: list[str]
    is_failed: bool = False  # the run skipped every chromosome


def _find_earlier_result(directory: Path) -> _EarlierResult:
    """Return the command and files of the result in `directory`. They include its report, which would go stale."""
    run = _read_own_record(directory / RUN_FILE)
    manifest = _read_own_record(directory / _MANIFEST_FILE)
    record = run or manifest
    if record is None:
        return _EarlierResult("", [])
    written = run["files"] if run else list_unchanged_files(directory)
    is_own_by_name = {REPORT_FILE: is_report(directory / REPORT_FILE), _MANIFEST_FILE: manifest, RUN_FILE: run}
    names = dict.fromkeys([*written, *(name for name, is_own in is_own_by_name.items() if is_own)])
    files = [name for name in names if name == Path(name).name and (directory / name).is_file()]
    chromosomes = record.get("chromosomes", {}).values()
    is_failed = bool(chromosomes) and all("skipped" in chromosome for chromosome in chromosomes)
    return _EarlierResult(record["command"] if set(files) - {_MANIFEST_FILE} else "", files, is_failed)


def _reject_overwriting_inputs(targets: Iterable[Path], inputs: Collection[PathLike]) -> None:
    for target in targets:
        if target.exists() and any(Path(source).exists() and target.samefile(source) for source in inputs):
            raise OutputError(f"{target}: is an input of this run and would be overwritten; choose another output")


@contextmanager
def _convert_os_errors(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise OutputError(f"{target}: cannot be written ({reason}); free some space or write elsewhere") from error


def _check_writable(target: Path, directory: Path) -> None:
    existing_parent = next(
        parent for parent in (directory.absolute(), *directory.absolute().parents) if parent.exists()
    )
    if not existing_parent.is_dir():
        raise OutputError(f"{target}: cannot be written, since {existing_parent} is a file; choose another output")
    if not os.access(existing_parent, os.W_OK | os.X_OK):
        raise OutputError(f"{target}: cannot be written, since {existing_parent} is read-only; choose another output")


@contextmanager
def _create_temporary_directory(directory: Path) -> Iterator[Path]:
    """Yield a hidden directory on the target's file system. On failure, remove the parents created for it too."""
    created_parents = [parent for parent in (directory, *directory.parents) if not parent.exists()]
    temporary_directory = directory / f".hiclear-{uuid.uuid4().hex[:12]}"
    try:
        temporary_directory.mkdir(parents=True)
        yield temporary_directory
    finally:
        shutil.rmtree(temporary_directory, ignore_errors=True)
        for parent in created_parents:
            with suppress(OSError):  # it holds the result
                parent.rmdir()


def check_output_directory(
    directory: PathLike, names: Iterable[str], *, force: bool, inputs: Collection[PathLike] = (), command: str = ""
) -> None:
    """Raise unless `names` may be written into `directory`. Commands call this before they compute."""
    directory = Path(directory)
    with _convert_os_errors(directory):
        _check_writable(directory, directory)
        earlier = _find_earlier_result(directory)
        if command and earlier.command not in ("", command):
            raise OutputError(
                f"{directory}: holds a result of `hiclear {earlier.command}`, "
                f"which `hiclear {command}` does not replace; choose another directory"
            )
        if RUN_FILE in earlier.files and not (force or earlier.is_failed):
            raise OutputError(
                f"{directory}: already holds a result; add --force to replace it, or choose another directory"
            )
        _reject_overwriting_inputs((directory / name for name in {*names, *earlier.files}), inputs)
        for name in (*names, _MANIFEST_FILE, RUN_FILE):
            if name not in earlier.files and os.path.lexists(directory / name):
                raise OutputError(
                    f"{directory / name}: was not written by hiclear, or was edited; "
                    "move it, or choose another directory"
                )


def _write_records(staging_directory: Path, directory: Path, names: list[str], run: Mapping[str, Any]) -> None:
    header = {"program": "hiclear", "format_version": FORMAT_VERSION, "version": run.get("version", __version__)}
    header |= {"folder": os.path.abspath(directory), "files": names}  # noqa: PTH100  (symlinks stay, as in the inputs)
    manifest = {
        "program": "hiclear",
        "command": run["command"],
        "files": {name: compute_fingerprint(staging_directory / name) for name in names},
    }
    for name, record in {RUN_FILE: {**header, **run, **header}, _MANIFEST_FILE: manifest}.items():
        # A caller's options may be NumPy numbers.
        text = json.dumps(record, indent=2, allow_nan=False, default=lambda number: number.tolist())
        (staging_directory / name).write_text(text + "\n")


def _swap_files(directory: Path, staging_directory: Path, backup_directory: Path) -> None:
    """Swap the earlier result's files for the staged ones, and undo every move if one fails."""
    moves = [(directory / name, backup_directory / name) for name in reversed(_find_earlier_result(directory).files)]
    moves += [
        (path, directory / path.name)
        for path in sorted(staging_directory.iterdir(), key=lambda path: path.name == RUN_FILE)
    ]
    started_moves = []
    try:
        for source, target in moves:
            started_moves.append((source, target))
            source.rename(target)
    except BaseException:
        for source, target in reversed(started_moves):
            if not source.exists():
                target.rename(source)
        raise


@contextmanager
def stage_directory(
    directory: PathLike, run: Mapping[str, Any], *, force: bool, inputs: Collection[PathLike] = ()
) -> Iterator[Path]:
    """Yield a directory to write files into. They reach `directory` together, with `run` as its `run.json`."""
    directory = Path(directory)
    check_output_directory(directory, [], force=force, inputs=inputs, command=run["command"])
    with (
        _convert_os_errors(directory),
        _create_temporary_directory(directory if directory.exists() else directory.parent) as temporary_directory,
    ):
        staging_directory = temporary_directory / "new"
        staging_directory.mkdir()
        yield staging_directory
        names = sorted(path.name for path in staging_directory.iterdir())
        _write_records(staging_directory, directory, names, run)
        check_output_directory(directory, names, force=force, inputs=inputs, command=run["command"])
        if directory.exists():
            _swap_files(directory, staging_directory, temporary_directory)
        else:
            staging_directory.rename(directory)


def check_output_file(
    path: PathLike, *, force: bool, is_own_file: Callable[[Path], bool], inputs: Collection[PathLike] = ()
) -> None:
    """Raise unless `path` may be written. `is_own_file` says whether hiclear wrote the file that is there."""
    path = Path(path)
    with _convert_os_errors(path):
        _check_writable(path, path.parent)
        _reject_overwriting_inputs([path], inputs)
        if path.is_dir():
            raise OutputError(f"{path}: is a directory; give a file name")
        if path.exists() and path.stat().st_size and not is_own_file(path):
            raise OutputError(f"{path}: is no earlier result of this command; move it, or choose another name")
        if path.exists() and not force:
            raise OutputError(f"{path}: already exists; add --force to replace it, or choose another name")


@contextmanager
def stage_file(
    path: PathLike, *, force: bool, is_own_file: Callable[[Path], bool], inputs: Collection[PathLike] = ()
) -> Iterator[Path]:
    """Yield a path of the same name to write to. It replaces `path` only once it is complete."""
    path = Path(path)
    check_output_file(path, force=force, is_own_file=is_own_file, inputs=inputs)
    with _convert_os_errors(path), _create_temporary_directory(path.parent) as temporary_directory:
        yield temporary_directory / path.name
        (temporary_directory / path.name).replace(path)
