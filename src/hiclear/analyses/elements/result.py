"""The result of `elements`: its record, its tables and its summary."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NotRequired, TypedDict

import numpy as np

from hiclear.analyses.network.result import format_link_weight_lines
from hiclear.graph.records import Basis, Regime, ViewStatus
from hiclear.pipeline.inputs import InputDescription
from hiclear.pipeline.records import ChromosomeRecord, RunRecord, format_skip_lines
from hiclear.pipeline.results import DirectoryResult
from hiclear.pipeline.tables import BED6_COLUMNS, INTERVAL_COLUMNS, StoredTable

_ANCHOR_COLUMNS = {f"{name}{anchor}": dtype for anchor in (1, 2) for name, dtype in INTERVAL_COLUMNS.items()}


class ElementsInputs(TypedDict):
    maps: list[str]
    formats: NotRequired[list[str]]  # one per map
    states: InputDescription
    links: InputDescription
    blacklist: InputDescription
    bins: str | None


class ElementsParameters(TypedDict):
    resolutions: list[list[int]]  # in bp, for each map
    reach: int  # the maximum contact distance in bp
    element_states: str
    region: str | None
    communities: int | None
    neighbours: int | None
    preset: str | None
    seed: int


class ViewRecord(TypedDict):
    map: str
    resolution: int


class ElementsChromosomeRecord(ChromosomeRecord, total=False):
    """A skipped chromosome has only `elements`. `hiclear.graph.records` documents the solver's keys."""

    elements: int
    linked_pairs: int  # only with links
    views: list[ViewRecord]
    communities: int
    regime: Regime
    neighbours: int
    basis: Basis
    beta: float
    first_lambda: float
    link_trust: float | None
    alpha: list[float]
    view_agreement: list[float]
    view_status: list[ViewStatus]
    last_lambda: float
    rounds: int
    converged: bool | None
    seconds: float


class ElementsRecord(RunRecord):
    inputs: ElementsInputs
    parameters: ElementsParameters
    chromosomes: dict[str, ElementsChromosomeRecord]
    elements_by_state: NotRequired[dict[str, int]]  # by their longest state; results of 0.2.0 have no states


def count_main_states(states: Iterable[str]) -> dict[str, int]:
    """Count the values of the column `state` by their first, longest state. The most frequent comes first."""
    return dict(Counter(names.partition(",")[0] for names in states).most_common())


class ElementsResult(DirectoryResult[ElementsRecord]):
    """Communities of enhancers and promoters.

    Attributes
    ----------
    communities : DataFrame
        `chrom`, `start`, `end`, `community` and `state` of each element. Communities count from 0, and -1 is
        unassigned. An element with several states lists them with commas, the longest first.
    network : DataFrame
        Each edge of the denoised network, as the coordinates of its two elements and a `weight`.
    boundaries : DataFrame
        The loci where consecutive elements belong to different communities, as BED6.
    run : dict
        The contents of `run.json`.
    """

    communities = StoredTable("communities.bed", INTERVAL_COLUMNS | {"community": np.int64})
    network = StoredTable("network.bedpe", _ANCHOR_COLUMNS | {"name": str, "weight": float})
    boundaries = StoredTable("boundaries.bed", BED6_COLUMNS)

    @classmethod
    def _get_annotation_columns(cls, table: StoredTable, run: RunRecord) -> dict[str, Any]:
        return {"state": str} if table is cls.communities and "elements_by_state" in run else {}

    def _format_headline(self) -> str:
        labels = self.communities["community"]
        return f"{labels.max() + 1:,} communities of {len(labels):,} elements, with {len(self.boundaries):,} boundaries"

    def summary(self) -> list[str]:
        """Return the lines that the command prints."""
        chromosomes = self.run["chromosomes"]
        lines = [f"{self._format_headline()}, in {self.run['seconds']:.1f} s."]
        if unassigned_count := int((self.communities["community"] < 0).sum()):
            lines.append(f"Unassigned (community -1): {unassigned_count:,} masked, skipped or disconnected elements.")
        lines += format_skip_lines(chromosomes)
        return lines + format_link_weight_lines([record.get("link_trust") for record in chromosomes.values()])
