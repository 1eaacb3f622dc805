"""Opening a stored result of this release or an earlier one."""

import os
from pathlib import Path
from typing import Any, overload

from hiclear.core.arguments import PathLike
from hiclear.core.errors import InputError
from hiclear.io.maps.opening import split_cooler_uri
from hiclear.io.output.atomic import RUN_FILE, SUMMARY_FILE, read_run
from hiclear.pipeline.migrations import migrate_record
from hiclear.pipeline.registry import ANALYSIS_BY_COMMAND, find_analysis
from hiclear.pipeline.relocation import relocate_inputs


def load_run(result_directory: PathLike) -> dict[str, Any]:
    """Return a directory's `run.json` in the current format, with the inputs at their current paths."""
    run = read_run(result_directory)
    migrate_record(run)
    relocate_inputs(run, Path(result_directory))
    return run


def _read_result(path: PathLike) -> Any:
    directory = Path(path).parent if Path(path).name == RUN_FILE else Path(path)
    if not os.path.lexists(split_cooler_uri(os.fspath(directory))[0]):
        raise InputError(f"{path}: does not exist; give a directory that hiclear wrote")
    # A denoised map and a batch have no `run.json`.
    if not directory.is_dir():
        return ANALYSIS_BY_COMMAND["denoise"].get_result_class().read(path)
    if (directory / SUMMARY_FILE).exists() and not (directory / RUN_FILE).exists():
        return ANALYSIS_BY_COMMAND["batch"].get_result_class().read(directory)
    run = load_run(directory)
    if run["command"] not in ANALYSIS_BY_COMMAND:
        raise InputError(
            f"{path}: holds a result of `hiclear {run['command']}`, which this release lacks; upgrade hiclear"
        )
    return ANALYSIS_BY_COMMAND[run["command"]].get_result_class().read(directory, run)


def is_result(source: object) -> bool:
    """Return whether `source` is a result or a directory, as opposed to a map or a table."""
    if isinstance(source, str | os.PathLike):
        return Path(source).is_dir()
    return isinstance(getattr(source, "run", None), dict)


def _describe_class(any_class: type) -> str:
    try:
        return f"result of `hiclear {find_analysis(any_class).command}`"
    except LookupError:
        return any_class.__name__


def resolve_result[Expected](source: object, *result_classes: type[Expected]) -> Expected:
    """Return `source`, or the result stored at that path. Raise unless it is an instance of one of `result_classes`."""
    name = source if isinstance(source, str | os.PathLike) else "the input"
    result = _read_result(source) if isinstance(source, str | os.PathLike) else source
    if not isinstance(result, result_classes):
        expected = " or a ".join(map(_describe_class, result_classes))
        raise InputError(f"{name}: is a {_describe_class(type(result))}; give a {expected}")
    return result


@overload
def load(path: PathLike) -> Any: ...
@overload
def load[Expected](path: PathLike, kind: type[Expected]) -> Expected: ...
def load(path: PathLike, kind: type = object) -> object:
    """Open a stored result, of this release or an earlier one.

    Parameters
    ----------
    path : path
        The directory that a command wrote, or the map that `denoise` wrote.
    kind : class, optional
        The class that the result must have, such as `hiclear.CallResult`. This also tells editors and mypy its type.

    Returns
    -------
    result
        An object of the class that the command's function returns.

    Examples
    --------
    >>> _ = hiclear.call(hiclear.simulate_map(length="5Mb").map, output="calls")
    >>> hiclear.load("calls").run["parameters"]["resolution"]
    10000
    """
    return resolve_result(path, kind)
