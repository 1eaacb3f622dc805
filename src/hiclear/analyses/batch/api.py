"""The public function of `hiclear batch`."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from hiclear.analyses.batch.bandwidth import find_bandwidth_changes
from hiclear.analyses.batch.result import BatchResult, is_batch_summary
from hiclear.analyses.batch.samples import (
    BatchSettings,
    call_sample,
    call_sample_loops,
    run_sample_task,
    summarize_sample,
)
from hiclear.analyses.call import defaults
from hiclear.core.arguments import PathLike, Table, Tables, to_list
from hiclear.core.errors import InputError
from hiclear.core.lengths import RegionLike, parse_optional_length, parse_region
from hiclear.io.output.atomic import RUN_FILE, SUMMARY_FILE, check_output_file, stage_file
from hiclear.io.sheet import SampleInputs, read_sheet
from hiclear.pipeline.executors import open_remote_executor, run_tasks
from hiclear.pipeline.inputs import describe_input, list_input_files
from hiclear.pipeline.loading import load_run
from hiclear.pipeline.options import ExecutionOptions, InputOptions, expand_options
from hiclear.pipeline.records import explain_empty_run


class BatchOptions(InputOptions, ExecutionOptions):
    """The shared options, without those of the output."""


def _call_samples(
    samples: Mapping[str, SampleInputs], settings: BatchSettings, run_stage: Callable[..., dict[str, str]]
) -> dict[str, str]:
    """Call the samples, then again those at another bandwidth than the batch's, then their loops.

    Most samples select the same bandwidth, so this reads fewer maps than a separate pass to select it would.
    `run_stage` is `run_tasks` with its options. Return each sample's error message, or "".
    """
    error_messages: dict[str, str] = {}

    def run_functions(functions: Mapping[str, Callable[..., None]]) -> None:
        tasks = {
            name: partial(run_sample_task, partial(function, name, samples[name], settings))
            for name, function in functions.items()
        }
        if tasks:
            error_messages.update(run_stage(tasks, dict.fromkeys(tasks, 1)))

    def load_finished_runs() -> dict[str, Any]:
        directories = {name: settings.output_directory / name for name in samples if not error_messages[name]}
        return {name: load_run(path) for name, path in directories.items() if (path / RUN_FILE).exists()}

    run_functions(dict.fromkeys(samples, call_sample))
    changes = find_bandwidth_changes(load_finished_runs())
    run_functions({name: partial(call_sample, kernel_bp=kernel_bp) for name, kernel_bp in changes.items()})
    if settings.has_loops:
        names = [name for name, run in load_finished_runs().items() if not explain_empty_run(run["chromosomes"])]
        run_functions(dict.fromkeys(names, call_sample_loops))
    return error_messages


@expand_options
def batch(
    sheet: Table,
    output: PathLike,
    *,
    resolution: int | str | None = None,
    region: RegionLike | None = None,
    annotate: Tables | None = None,
    loops: bool = False,
    reach: int | str | None = None,
    kernel: int | str | None = None,
    window: int | str | None = None,
    pool: bool = False,
    fdr: float = defaults.FDR,
    force: bool = False,
    **options: Unpack[BatchOptions],
) -> BatchResult:
    """Run `call` for each sample of a table, and resume where an earlier run stopped.

    A sample that fails stops no other, and raises nothing: look at the result's `failed`.

    Parameters
    ----------
    sheet : path or pandas.DataFrame
        The columns sample, map and, optionally, links. Rows with the same sample are replicates.
    output : path
        The output directory. It gets a directory for each sample, and `summary.tsv`.
    resolution : int or str, optional
        The bin size, in bp or as text such as "10kb". By default it is chosen for each sample.
    region : str or tuple, optional
        Report only this region, such as "chr2:10Mb-20Mb".
    annotate : path or list of paths, optional
        Genes (GTF, GFF3) or peaks (BED), whose nearest are listed for each boundary and loop.
    loops : bool
        Also call each sample's loops, into its subdirectory `loops`. `reach` and `fdr` do not apply to them.
    reach : int or str, optional
        The maximum contact distance.
    kernel : int or str, optional
        The finest smoothing scale for boundaries. By default all samples get the median of those that they select.
    window : int or str, optional
        The window of the insulation score.
    pool : bool
        Fuse a sample's maps even if they do not look like replicates.
    fdr : float
        The false discovery rate among boundaries.
    force : bool
        Call finished samples again.
    **options
        The shared options of map analyses. `blacklist` must be one file, and a task is a sample.

    Returns
    -------
    BatchResult
        A row for each sample.

    Examples
    --------
    >>> import pandas as pd
    >>> _ = hiclear.simulate_map(length="5Mb", output="wt")
    >>> hiclear.batch(pd.DataFrame({"sample": ["wt"], "map": ["wt/map.cool"]}), "calls")
    <BatchResult: 1 of 1 samples done>
    """
    blacklist = options.get("blacklist")
    if not isinstance(blacklist, str | os.PathLike | None):
        raise InputError(f"the blacklist is a {type(blacklist).__name__}; a batch needs it as one BED file")
    feature_files = [] if annotate is None else to_list(annotate)
    if not all(isinstance(source, str | os.PathLike) for source in feature_files):
        raise InputError("annotate holds a table in memory; a batch needs each as a file")
    samples = read_sheet(sheet)
    chrom = options.get("chrom")
    call_options = {
        "resolution": parse_optional_length(resolution),
        "chrom": [] if chrom is None else [str(name) for name in to_list(chrom)],
        "region": region if region is None or isinstance(region, str) else str(parse_region(region)),
        "format": options.get("format"),
        "reach": parse_optional_length(reach),
        "kernel": parse_optional_length(kernel),
        "window": parse_optional_length(window),
        "pool": pool,
        "fdr": fdr,
    }
    shared_files = {
        "blacklist": describe_input(blacklist),
        "bins": describe_input(options.get("bins")),
        "annotate": [describe_input(path) for path in feature_files] or None,
    }
    settings = BatchSettings(Path(output).absolute(), shared_files, call_options, force, loops)
    summary_path = settings.output_directory / SUMMARY_FILE
    input_files = list_input_files(sheet, *shared_files.values())
    check_output_file(summary_path, force=True, is_own_file=is_batch_summary, inputs=input_files)
    with open_remote_executor(options.get("executor"), options.get("scheduler")) as executor:
        run_stage = partial(
            run_tasks,
            processes=options.get("processes"),
            executor=executor,
            progress=options.get("progress"),
            on_lost_worker=str,
        )
        error_messages = _call_samples(samples, settings, run_stage)
    rows = (summarize_sample(name, error_message, settings) for name, error_message in error_messages.items())
    result = BatchResult.from_rows(rows, settings.output_directory)
    with stage_file(summary_path, force=True, is_own_file=is_batch_summary, inputs=input_files) as staging_path:
        result.write_file(staging_path)
    return result
