"""The keyword options that public functions share, declared and documented once."""

import annotationlib
import inspect
import re
import typing
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import wraps
from typing import Any, TypedDict, cast

from hiclear.core.arguments import PathLike, Tables
from hiclear.core.errors import InputError
from hiclear.pipeline.executors import ProgressCallback


class OutputOptions(TypedDict, total=False):
    output: PathLike | None
    force: bool


class InputOptions(TypedDict, total=False):
    chrom: str | Sequence[str] | None
    blacklist: Tables | None
    bins: PathLike | None
    format: str | None


class ExecutionOptions(TypedDict, total=False):
    processes: int | None
    executor: Executor | None
    scheduler: str | None
    progress: ProgressCallback | None


class MapOptions(InputOptions, OutputOptions, ExecutionOptions):
    """The options of every analysis of contact maps."""


_DEFAULTS = {"force": False}  # all other options default to None
_DESCRIPTIONS = {
    "chrom": ("str or list of str, optional", "Analyse only these chromosomes."),
    "blacklist": ("path, DataFrame, or a list of them, optional", "Mask the bins that these intervals overlap."),
    "bins": ("path, optional", "The bin table of a HiC-Pro matrix, if it is not in the matrix's directory."),
    "format": ("str, optional", 'The format of the maps, such as "pairs". By default it is detected.'),
    "output": ("path, optional", "Also write the result to this directory."),
    "force": ("bool", "Replace an earlier result in `output`."),
    "processes": ("int, optional", "The number of cores to use. By default those available, up to 8."),
    "executor": ("concurrent.futures.Executor, optional", "Run the tasks on this executor instead of local threads."),
    "scheduler": ("str, optional", "Run the tasks on the Dask cluster at this address."),
    "progress": ("callable, optional", "Called with the number of finished tasks and the total number."),
}
_OPTIONS_ENTRY = re.compile(r"^\*\*options\n(?:    .*\n)+", re.MULTILINE)


def expand_options[Function: Callable[..., Any]](function: Function) -> Function:
    """Show the keys of `**options: Unpack[SomeOptions]` as named parameters in the signature and the docstring.

    They replace the docstring's `**options` entry, except for those that the docstring describes itself. An unknown
    keyword raises TypeError, as for any function.
    """
    signature = inspect.signature(function, annotation_format=annotationlib.Format.FORWARDREF)
    *named_parameters, options_parameter = signature.parameters.values()
    (options_type,) = typing.get_args(options_parameter.annotation)
    shared_parameters = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=_DEFAULTS.get(name), annotation=annotation)
        for name, annotation in options_type.__annotations__.items()
    ]
    signature = signature.replace(parameters=named_parameters + shared_parameters)

    @wraps(function)
    def call_with_known_options(*arguments: Any, **keywords: Any) -> Any:
        if unknown := [name for name in keywords if name not in signature.parameters]:
            raise TypeError(f"{function.__name__}() got an unexpected keyword argument {unknown[0]!r}")
        return function(*arguments, **keywords)

    docstring = function.__doc__ or ""
    entries = [
        "{} : {}\n    {}\n".format(parameter.name, *_DESCRIPTIONS[parameter.name])
        for parameter in shared_parameters
        if f"\n{parameter.name} : " not in docstring
    ]
    call_with_known_options.__doc__ = _OPTIONS_ENTRY.sub("".join(entries), docstring)
    call_with_known_options.__signature__ = signature  # type: ignore[attr-defined]
    return cast(Function, call_with_known_options)


def validate_fdr(fdr: float) -> None:
    if not 0 < fdr <= 1:
        raise InputError(f"fdr must be in (0, 1], got {fdr}")


def validate_seed(seed: int) -> None:
    if seed < 0:
        raise InputError(f"seed must be 0 or more, got {seed}")
