"""The design of a comparison: which maps form each condition, and the conditions' times."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from hiclear.analyses.compare.estimates import get_consecutive_slices
from hiclear.core.arguments import Table, get_source_name, to_list
from hiclear.core.errors import InputError
from hiclear.io.sheet import SheetRow, read_sheet_rows

_COORDINATE_COLUMNS = ("chrom", "start", "end", "start1", "end1", "start2", "end2")


@dataclass(frozen=True)
class Design:
    """Maps are indexed in the order of the conditions. The first condition is the reference."""

    maps_by_condition: Mapping[str, list[Any]]
    sheet: Table | None = None
    rows: Sequence[SheetRow] = ()  # of `sheet`, one for each map

    @property
    def conditions(self) -> list[str]:
        return list(self.maps_by_condition)

    @property
    def roles(self) -> list[str]:
        """Each condition's key in `run["inputs"]`. The prefix keeps a user's names apart from the other keys."""
        return [f"condition_{name}" if self.rows else name for name in self.maps_by_condition]

    @property
    def map_indices(self) -> list[range]:
        """The indices of each condition's maps."""
        slices = get_consecutive_slices(map(len, self.maps_by_condition.values()))
        return [range(part.start, part.stop) for part in slices]

    @property
    def sample_names(self) -> list[str]:
        """The sample of each map. Without a sheet, these are a1, a2, b1 and so on."""
        if self.rows:
            return [row.sample for row in self.rows]
        return [f"{name}{index + 1}" for name, maps in self.maps_by_condition.items() for index in range(len(maps))]

    @property
    def times(self) -> np.ndarray | None:
        """Each condition's time, or None unless the sheet has at least two distinct times."""
        if len({row.time for row in self.rows}) < 2:
            return None
        return np.array([self.rows[indices.start].time for indices in self.map_indices])

    def split_conditions[T](self, by_map: Sequence[T]) -> list[Sequence[T]]:
        return [by_map[indices.start : indices.stop] for indices in self.map_indices]

    @contextmanager
    def locate_errors(self) -> Iterator[None]:
        """Prefix an `InputError` that starts with the path of a map with the last row of the sheet that has it."""
        try:
            yield
        except InputError as error:
            for row in reversed(self.rows):
                if str(error).startswith((f"{row.map}:", f"{row.map} ", f"{row.map},")):
                    raise type(error)(f"{row.location}: {error}") from None
            raise


def create_pair_design(a: Any, b: Any) -> Design:
    """Return the design of the conditions `a` and `b`, each a map or a list of replicates."""
    maps_by_condition = {"a": to_list(a), "b": to_list(b)}
    for name, sources in maps_by_condition.items():
        if not sources:
            raise InputError(f"condition {name} has no map; give at least one for each condition")
    return Design(maps_by_condition)


def read_design(sheet: Table) -> Design:
    """Return the design in `sheet`. Conditions are ordered by time, and otherwise by their first row."""
    sheet_name = get_source_name(sheet, "samples")
    rows_by_condition: dict[str, list[SheetRow]] = {}
    for row in sorted(read_sheet_rows(sheet), key=lambda row: row.time or 0):
        if not row.condition:
            raise InputError(f"{sheet_name}: has no conditions; give a header with sample, map and condition")
        if row.sample in _COORDINATE_COLUMNS:
            raise InputError(f"{row.location}: the sample's name is that of a coordinate column; rename the sample")
        replicates = rows_by_condition.setdefault(row.condition, [])
        if replicates and row.time != replicates[0].time:
            raise InputError(
                f"{row.location}: has time {row.time:g}, but condition {row.condition} also has time "
                f"{replicates[0].time:g}; give each time point its own condition"
            )
        replicates.append(row)
    if not rows_by_condition:
        raise InputError(f"{sheet_name}: lists no samples; give a row for each map")
    rows = [row for replicates in rows_by_condition.values() for row in replicates]
    if len(rows_by_condition) == 1:
        raise InputError(
            f"{rows[-1].location}: has condition {rows[-1].condition}, as does every row; give at least two conditions"
        )
    return Design({name: [row.map for row in group] for name, group in rows_by_condition.items()}, sheet, rows)
