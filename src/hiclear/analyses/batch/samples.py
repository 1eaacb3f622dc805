"""Calling one sample of a batch, unless its directory already holds that result."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, cast

from hiclear.analyses.batch.bandwidth import SELECTED_SCALE_KEY, get_selected_scale
from hiclear.analyses.batch.result import SampleRow
from hiclear.analyses.call.api import call
from hiclear.analyses.call.result import CallResult
from hiclear.analyses.loops.api import loops
from hiclear.core.arguments import to_list
from hiclear.core.errors import HiclearError, InputError, OutputError
from hiclear.core.formatting import format_count
from hiclear.core.lengths import format_length
from hiclear.io.fingerprints import compute_fingerprint, compute_fingerprints
from hiclear.io.output.atomic import RUN_FILE, SUMMARY_FILE, list_unchanged_files
from hiclear.io.sheet import SampleInputs
from hiclear.pipeline.inputs import list_input_files
from hiclear.pipeline.loading import load_run
from hiclear.pipeline.records import explain_empty_run
from hiclear.version import __version__

LOOPS_DIRECTORY = "loops"
_LOOP_OPTIONS = ("resolution", "chrom", "region", "format", "pool")  # `reach` and `fdr` mean something else for loops


class BatchSettings(NamedTuple):
    """What all samples share."""

    output_directory: Path
    shared_files: dict[str, Any]  # `blacklist`, `bins` and the list `annotate`, as absolute paths or None
    call_options: dict[str, Any]  # normalised, since they are stored and compared on resuming
    force: bool
    has_loops: bool


def _identify_inputs(inputs: Iterable[Any], fingerprints: Mapping[str, str]) -> list[tuple[str, list[Any]]]:
    """Return each input's file name and fingerprints, which stay the same when a project is moved."""
    paths = (path for item in inputs for path in to_list(item) if path)
    return [(Path(path).name, [fingerprints.get(file) for file in list_input_files(path)]) for path in paths]


def _matches_request(run: Mapping[str, Any], sample: SampleInputs, settings: BatchSettings) -> bool:
    """Return whether the stored `run` had the same inputs and options."""
    if "batch" not in run:
        return False
    if any((run["batch"].get(name) or None) != (value or None) for name, value in settings.call_options.items()):
        return False
    stored_paths = [*run["inputs"]["maps"], run["inputs"]["links"], *map(run["inputs"].get, settings.shared_files)]
    paths = [*sample.maps, *sample.links, *settings.shared_files.values()]
    fingerprints = compute_fingerprints(list_input_files(*paths))
    return _identify_inputs(stored_paths, run["fingerprints"]) == _identify_inputs(paths, fingerprints)


def _is_finished(
    sample_directory: Path,
    sample: SampleInputs,
    settings: BatchSettings,
    is_current: Callable[[Mapping[str, Any]], bool],
) -> bool:
    """Return whether the result is complete. Raise if calling it would replace a different or an edited result.

    `is_current` tests a record for what the batch itself decides, which may change when samples are added.
    """
    if not (sample_directory / RUN_FILE).exists():
        return False
    run = load_run(sample_directory)
    present_files = [name for name in run["files"] if (sample_directory / name).exists()]
    matches = _matches_request(run, sample, settings)
    is_complete = present_files == run["files"]
    if matches and is_complete and is_current(run):
        return True
    is_unedited = set(present_files) <= set(list_unchanged_files(sample_directory))
    if matches and is_unedited:
        return False
    problem = "of other inputs or options"
    if matches:
        problem = "that was edited, and is out of date for this batch" if is_complete else "that has lost files"
    alternative = f", or delete only its {RUN_FILE} to call this one" if is_unedited else ""
    raise OutputError(
        f"{sample_directory}: holds a result {problem}; add --force to call every sample again{alternative}"
    )


def _validate_sample(name: str, sample: SampleInputs) -> None:
    if name != Path(name).name or name.startswith(".") or name in ("", SUMMARY_FILE) or not name.isprintable():
        raise InputError(f"the sample name {name!r} is not a valid directory name; use letters, digits, - and _")
    if "" in sample.maps or len(sample.links) > 1:
        raise InputError("a sample needs a map on each row, and at most one file of links; correct its rows")


def _get_input_files(sample: SampleInputs, settings: BatchSettings) -> dict[str, Any]:
    return settings.shared_files | {"links": next(iter(sample.links), None)}


def call_sample(
    name: str, sample: SampleInputs, settings: BatchSettings, thread_count: int, *, kernel_bp: int | None = None
) -> None:
    """Call one sample into its own directory. `kernel_bp` replaces the bandwidth of the result that is there."""
    _validate_sample(name, sample)
    sample_directory = settings.output_directory / name

    def has_bandwidth(run: Mapping[str, Any]) -> bool:
        return kernel_bp in (None, run["parameters"]["kernel"])

    if not settings.force and _is_finished(sample_directory, sample, settings, has_bandwidth):
        return
    files = _get_input_files(sample, settings)
    CallResult._check_output(sample_directory, force=True, input_files=list_input_files(sample.maps, *files.values()))
    call_options: dict[str, Any] = settings.call_options | ({"kernel": kernel_bp} if kernel_bp else {})
    result = call(sample.maps, processes=thread_count, **files, **call_options)
    result.run["batch"] = dict(settings.call_options)
    if kernel_bp and (selected_scale := get_selected_scale(load_run(sample_directory))):
        result.run["batch"][SELECTED_SCALE_KEY] = selected_scale._asdict()
        result.run["parameters"]["reasons"]["kernel"] = "the same for all samples of the batch"
    result.write(sample_directory, force=True)


def call_sample_loops(name: str, sample: SampleInputs, settings: BatchSettings, thread_count: int) -> None:
    """Call the loops of a sample whose domains are finished, into its subdirectory LOOPS_DIRECTORY."""
    sample_directory = settings.output_directory / name
    loops_directory = sample_directory / LOOPS_DIRECTORY
    loop_options = {option: settings.call_options[option] for option in _LOOP_OPTIONS}
    domains_fingerprint = compute_fingerprint(sample_directory / CallResult.domains.file_name)

    def has_current_domains(run: Mapping[str, Any]) -> bool:
        return bool(run["batch"]["domains"] == domains_fingerprint)

    loop_settings = settings._replace(call_options=loop_options)
    if not settings.force and _is_finished(loops_directory, sample, loop_settings, has_current_domains):
        return
    files = _get_input_files(sample, settings)
    result = loops(sample.maps, calls=sample_directory, processes=thread_count, **files, **loop_options)
    cast(dict[str, Any], result.run)["batch"] = loop_options | {"domains": domains_fingerprint}
    result.write(loops_directory, force=True)


def run_sample_task(task: Callable[[int], None], thread_count: int) -> str:
    """Run `task`. Return its error message, or "" on success."""
    try:
        task(thread_count)
    except HiclearError as error:
        return str(error)
    except Exception as error:  # no failure of one sample may stop the others
        return f"{type(error).__name__}: {error}"
    return ""


def summarize_sample(name: str, error_message: str, settings: BatchSettings) -> SampleRow:
    """Return the sample's row of `summary.tsv`, given what `run_sample_task` last returned for it."""
    sample_directory = settings.output_directory / name
    if not error_message and not (sample_directory / RUN_FILE).exists():
        error_message = "its result is not visible from here; write to a directory that the workers share"
    if error_message:
        return SampleRow(name, "failed", message=error_message)
    run = load_run(sample_directory)
    if error_message := explain_empty_run(run["chromosomes"]):
        return SampleRow(name, "failed", message=error_message)
    notes = [] if run["boundaries"] else ["no boundary is significant"]
    if run["version"] != __version__:
        notes.append(f"called by hiclear {run['version']}")
    kernel_bp = run["parameters"]["kernel"]
    if (selected_scale := get_selected_scale(run)) and selected_scale.kernel != kernel_bp:
        selected_kernel = format_length(selected_scale.kernel)
        notes.append(f"called at the batch's --kernel of {format_length(kernel_bp)}, not its own {selected_kernel}")
    if settings.has_loops:
        loop_run = load_run(sample_directory / LOOPS_DIRECTORY)
        loop_error = explain_empty_run(loop_run["chromosomes"])
        notes.append(f"no loops: {loop_error}" if loop_error else format_count(loop_run["loops"], "loop"))
    resolution_bp = run["parameters"]["resolution"]
    return SampleRow(name, "done", run["boundaries"], run["domains"], resolution_bp, run["seconds"], "; ".join(notes))
