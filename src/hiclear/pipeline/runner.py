"""The runner of every analysis of contact maps: it opens and validates them, schedules the tasks, and records."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, batched, pairwise
from typing import Any, NamedTuple

import numpy as np

from hiclear.core.arguments import Tables, to_list
from hiclear.core.band import Mapper
from hiclear.core.intervals import NO_INTERVALS
from hiclear.core.lengths import RegionLike
from hiclear.core.skipping import ChromosomeSkippedError, SkipReason
from hiclear.io.maps.contact_map import ContactMap
from hiclear.io.maps.map_set import MapSet, open_maps, read_blacklist
from hiclear.model.sampling import GenomeSample
from hiclear.model.validation import validate_maps
from hiclear.pipeline.annotation import FeatureSets, read_feature_sets
from hiclear.pipeline.executors import (
    ProgressCallback,
    limit_blas_threads,
    open_remote_executor,
    open_thread_mapper,
    resolve_core_count,
    run_tasks,
)
from hiclear.pipeline.inputs import get_formats_key
from hiclear.pipeline.options import MapOptions
from hiclear.pipeline.records import create_skip_record
from hiclear.pipeline.results import DirectoryResult
from hiclear.pipeline.run import Run

_MAX_REMOTE_TASKS = 24  # of `iterate_chromosomes`, whose outputs wait in memory until they are consumed


class ChromosomeInput(NamedTuple):
    """What the task for one chromosome receives."""

    chrom: str
    maps: dict[int, tuple[ContactMap, str]]  # by input index: each map that has the chromosome, and its name there
    blacklist: np.ndarray  # rows of start and end in bp
    mapper: Mapper = map  # runs on the threads that the task may use


# Must be picklable, as a `functools.partial` of a module's function is. It may raise `ChromosomeSkippedError`.
type ChromosomeTask[Output] = Callable[[ChromosomeInput], Output]


def _run_chromosome_task[Output](
    task: ChromosomeTask[Output], chromosome: ChromosomeInput, thread_count: int
) -> Output | ChromosomeSkippedError:
    with open_thread_mapper(thread_count) as mapper:
        try:
            return task(chromosome._replace(mapper=mapper))
        except ChromosomeSkippedError as error:
            return error.with_traceback(None)  # the traceback would keep the task's arrays alive


@dataclass
class MapRun:
    """A running analysis of contact maps, which `start_map_run` provides."""

    run: Run
    maps: MapSet
    replicate_groups: dict[str, range]  # the indices in `maps` for each role
    sample: GenomeSample  # the regions that validation read; use it to choose settings
    core_count: int
    executor: Executor | None
    progress: ProgressCallback | None
    feature_sets: FeatureSets  # from --annotate
    skips: dict[str, SkipReason] = field(default_factory=dict)  # add to it before scheduling, or afterwards

    @property
    def blacklist(self) -> Mapping[str, np.ndarray]:
        return self.sample.blacklist

    def list_pending_chromosomes(self) -> list[str]:
        return [chrom for chrom in self.maps.selected_regions if chrom not in self.skips]

    def run_tasks[Output](
        self, tasks: Mapping[str, Callable[[int], Output]], progress: ProgressCallback | None = None
    ) -> dict[str, Output]:
        """Run tasks that are keyed by chromosome and take a thread count, the longest chromosome first."""
        return run_tasks(
            tasks, self.maps.chromsizes, processes=self.core_count, executor=self.executor, progress=progress
        )

    def _run_chromosomes[Output](
        self, tasks: Mapping[str, ChromosomeTask[Output]], progress: ProgressCallback | None = None
    ) -> dict[str, Output]:
        self.sample.clear_cache()  # the settings have been selected
        bound_tasks = {}
        for chrom, task in tasks.items():
            chromosome = ChromosomeInput(
                chrom, self.maps.get_chromosome_sources(chrom), self.blacklist.get(chrom, NO_INTERVALS)
            )
            bound_tasks[chrom] = partial(_run_chromosome_task, task, chromosome)
        outputs = {}
        for chrom, output in self.run_tasks(bound_tasks, progress).items():
            if isinstance(output, ChromosomeSkippedError):
                self.skips[chrom] = output.skip
            else:
                outputs[chrom] = output
        return outputs

    def map_chromosomes[Output](self, create_task: Callable[[str], ChromosomeTask[Output]]) -> dict[str, Output]:
        """Run `create_task(chrom)` for each selected chromosome that is not in `skips`.

        Return the outputs in the map's order. A task that raises `ChromosomeSkippedError` is added to `skips` instead.
        """
        tasks = {chrom: create_task(chrom) for chrom in self.list_pending_chromosomes()}
        return self._run_chromosomes(tasks, self.progress)

    def iterate_chromosomes[Output](
        self, create_task: Callable[[str], ChromosomeTask[Output]]
    ) -> Iterator[tuple[str, Output]]:
        """Yield what `map_chromosomes` would return, with few outputs in memory at a time."""
        chroms = self.list_pending_chromosomes()
        finished_count = 0
        for group in batched(chroms, _MAX_REMOTE_TASKS if self.executor else 1, strict=False):
            outputs = self._run_chromosomes({chrom: create_task(chrom) for chrom in group})
            for chrom in group:
                if chrom in outputs:
                    yield chrom, outputs.pop(chrom)
                finished_count += 1
                if self.progress:
                    self.progress(finished_count, len(chroms))

    def create_chromosome_records(self, diagnostics: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        """Return `run["chromosomes"]`: each selected chromosome's length, any skip reason, and its `diagnostics`."""
        records = {}
        for chrom in self.maps.selected_regions:
            length = self.maps.chromsizes[chrom]
            record = create_skip_record(length, self.skips[chrom]) if chrom in self.skips else {"length": length}
            records[chrom] = {**record, **diagnostics.get(chrom, {})}
        return records

    def create_record(self, diagnostics: Mapping[str, Mapping[str, Any]], **fields: Any) -> Any:
        """Return the record for `run.json`: the analysis's `fields`, the shared keys and `diagnostics` by chrom."""
        record = self.run.create_record(**fields)
        for role, indices in self.replicate_groups.items():
            record["inputs"][get_formats_key(role)] = self.maps.formats[indices.start : indices.stop]
        record["chromosomes"] = self.create_chromosome_records(diagnostics)
        if len(self.maps.selected_regions) < len(self.maps.chromsizes):
            record["chromsizes"] = self.maps.chromsizes
        return record

    def finish[AnyResult: DirectoryResult](self, result: AnyResult) -> AnyResult:
        """Annotate `result` if the caller gave `annotate`, write it if the caller gave `output`, and return it."""
        if self.feature_sets:
            result._add_annotations(self.feature_sets)
        return self.run.finish(result)


@contextmanager
def start_map_run(
    result_class: type,
    maps_by_role: Mapping[str, Any],
    options: MapOptions,
    *,
    resolution: int | str | None,
    region: RegionLike | None = None,
    pool: bool = False,
    are_replicates: bool = True,
    annotate: Tables | None = None,
    other_inputs: Mapping[str, Any] | None = None,
) -> Iterator[MapRun]:
    """Check the output, then open and validate the maps. Inside the block, BLAS uses one thread.

    `maps_by_role` has one map or a list of replicates under each key of `run["inputs"]`: "maps", or one key per
    condition. With `pool`, the maps of a role need not resemble each other. Without `are_replicates` they are never
    fused, so they may also share reads. `other_inputs` are fingerprinted and recorded under their keys.
    `MapRun.finish` adds the features of `annotate` to the result's tables.
    """
    core_count = resolve_core_count(options.get("processes"))
    sources = {role: to_list(maps) for role, maps in maps_by_role.items()}
    shared_inputs: dict[str, Any] = {"blacklist": options.get("blacklist"), "bins": options.get("bins")}
    feature_sources = [] if annotate is None else to_list(annotate)
    if feature_sources:
        shared_inputs["annotate"] = feature_sources
    run = Run(result_class, {**sources, **(other_inputs or {}), **shared_inputs}, options)
    group_edges = pairwise(accumulate(map(len, sources.values()), initial=0))
    replicate_groups = {role: range(*edges) for role, edges in zip(sources, group_edges, strict=True)}
    with open_remote_executor(options.get("executor"), options.get("scheduler")) as executor:
        maps = open_maps(
            [source for group in sources.values() for source in group],
            resolution=resolution,
            chrom=options.get("chrom"),
            region=region,
            bins=options.get("bins"),
            format=options.get("format"),
        )
        blacklist = read_blacklist(options.get("blacklist"), maps)
        feature_sets = read_feature_sets(feature_sources, maps) if feature_sources else {}
        with limit_blas_threads(), open_thread_mapper(core_count) as mapper:
            sample = GenomeSample(maps, blacklist, mapper)
            validate_maps(sample, pool=pool, replicates=list(replicate_groups.values()) if are_replicates else [])
            yield MapRun(
                run, maps, replicate_groups, sample, core_count, executor, options.get("progress"), feature_sets
            )
