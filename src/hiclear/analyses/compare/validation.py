"""The checks that the comparisons of boundaries, compartments and loops share."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import combinations
from typing import Any

from hiclear.analyses.compare.design import Design
from hiclear.core.arguments import Tables
from hiclear.core.errors import InputError
from hiclear.core.lengths import RegionLike
from hiclear.core.skipping import SkipReason
from hiclear.io.maps.map_set import MapSet
from hiclear.pipeline.inputs import describe_input
from hiclear.pipeline.options import MapOptions
from hiclear.pipeline.records import format_skip_lines
from hiclear.pipeline.runner import MapRun, start_map_run


def _reject_duplicate_maps(sources: Sequence[Any], names: Sequence[str], fingerprints: Mapping[str, str]) -> None:
    """Reject a file that is given twice, or with a copy: it would count as two experiments that agree perfectly."""

    def get_identity(source: Any) -> object:
        path, _, group = str(describe_input(source)).partition("::")
        return (fingerprints[path], group) if path in fingerprints else id(source)

    for (first, first_name), (second, second_name) in combinations(zip(sources, names, strict=True), 2):
        if get_identity(first) == get_identity(second):
            problem = "is given twice" if first_name == second_name else f"is the same file as {first_name}"
            raise InputError(f"{second_name}: {problem}; give each experiment once, in one condition")


def _find_absent_chromosomes(maps: MapSet, design: Design) -> dict[str, SkipReason]:
    """Return the skip reason of each selected chromosome that a whole condition lacks."""
    return {
        chrom: SkipReason(kind="empty", detail=f"no map of {condition} has it")
        for condition, local_names in zip(design.conditions, design.split_conditions(maps.local_names), strict=True)
        for chrom in maps.selected_regions
        if not any(chrom in names for names in local_names)
    }


@contextmanager
def start_comparison(
    result_class: type,
    design: Design,
    options: MapOptions,
    *,
    fdr: float,
    resolution: int | str | None,
    annotate: Tables | None,
    region: RegionLike | None = None,
    other_inputs: Mapping[str, Any] | None = None,
) -> Iterator[MapRun]:
    """Start a run on the maps of `design`. An error about a map, also inside the block, names its row of the sheet."""
    if not 0 < fdr < 1:  # at 1, every site would count as changed
        raise InputError(f"fdr must be in (0, 1), got {fdr}")
    sheet_inputs = {} if design.sheet is None else {"samples": design.sheet}
    with (
        design.locate_errors(),
        start_map_run(
            result_class,
            dict(zip(design.roles, design.maps_by_condition.values(), strict=True)),
            options,
            resolution=resolution,
            region=region,
            pool=True,  # the replicates of one condition need not be alike, because the test measures how they differ
            annotate=annotate,
            other_inputs={**sheet_inputs, **(other_inputs or {})},
        ) as run,
    ):
        sources = [source for replicates in design.maps_by_condition.values() for source in replicates]
        _reject_duplicate_maps(sources, [contact_map.name for contact_map in run.maps.maps], run.run.fingerprints)
        run.skips |= _find_absent_chromosomes(run.maps, design)
        yield run


def require_compared_chromosomes(run: MapRun) -> None:
    """Raise if every selected chromosome has been skipped."""
    if not run.list_pending_chromosomes():
        skip_lines = format_skip_lines(run.create_chromosome_records({}))
        raise InputError(f"no chromosome can be compared. {' '.join(skip_lines)}")
