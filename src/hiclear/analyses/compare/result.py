"""The result of `compare`: its tables, its record and its summary."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NotRequired, TypedDict

import numpy as np

from hiclear.analyses.compare.change_classes import BOUNDARY_CHANGE_COLOURS, ConditionName
from hiclear.analyses.compare.summary import (
    describe_rearrangements,
    describe_replicates,
    format_changed_fraction,
    format_class_counts,
    format_pair_ratio,
    format_scope,
    suggest_remedy,
)
from hiclear.io.output.tables import write_table
from hiclear.pipeline.inputs import InputDescription
from hiclear.pipeline.records import ChromosomeRecord, RunRecord, format_skip_lines
from hiclear.pipeline.results import DirectoryResult
from hiclear.pipeline.tables import INTERVAL_COLUMNS, StoredTable

if TYPE_CHECKING:
    import pandas as pd

TEST_COLUMNS = {"difference": float, "q_value": float, "change": str}

_BED_FILE = "changes.bed"
_BED_SCORE_PER_DECADE = 100
_MIN_BED_Q_VALUE = 1e-10  # which gives the format's maximum score, 1000


class CompareInputs(TypedDict):
    a: list[str | None]
    b: list[str | None]
    formats_a: list[str]
    formats_b: list[str]
    blacklist: InputDescription
    bins: str | None
    domains: NotRequired[InputDescription]


class CompareParameters(TypedDict):
    """Lengths are in bp."""

    resolution: int
    kernel: int
    fdr: float
    region: str | None
    processes: int


class MapRecord(TypedDict):
    name: str
    side: str  # the condition
    contacts_per_bin: NotRequired[float]  # in a comparison of boundaries
    closer_to_other_side: bool  # the map may be mislabelled


class CompareChromosomeRecord(ChromosomeRecord):
    left_out: NotRequired[list[str]]  # the replicates that have too few contacts on this chromosome
    breaks: NotRequired[dict[str, list[int]]]  # by condition, the breakpoints that another one lacks, in bp
    copy_number_steps: NotRequired[list[int]]  # that differ between the maps, in bp


class CompareRecord(RunRecord):
    strength_ratio: float | None  # None if neither condition shows boundaries
    strength_ratio_interval: list[float] | None
    enrichment_ratio: NotRequired[float | None]  # the same for the domains
    enrichment_ratio_interval: NotRequired[list[float] | None]
    changes: dict[str, int]  # the number of boundaries in each change class
    domain_changes: dict[str, int]
    noise_factor: float  # the standard error that the tests use, relative to that from counting noise
    maps: list[MapRecord]
    agreement: list[list[float]]  # the correlation matrix of the maps' boundary strengths
    inputs: CompareInputs
    parameters: CompareParameters
    chromosomes: Mapping[str, CompareChromosomeRecord]


def convert_pileup_to_array(table: pd.DataFrame, is_selected: pd.Series) -> np.ndarray:
    """Return the symmetric pileup whose pixels are the selected rows of `table`."""
    pixels = table[is_selected]
    offsets = np.union1d(table["offset1"], table["offset2"])
    rows, columns = np.searchsorted(offsets, pixels[["offset1", "offset2"]].to_numpy().T)
    pileup = np.full((len(offsets), len(offsets)), np.nan)
    pileup[rows, columns] = pileup[columns, rows] = pixels["enrichment"]
    return pileup


class CompareResult(DirectoryResult[CompareRecord]):
    """The changes from condition a to condition b. Each table has the rows of the file of the same name.

    Attributes
    ----------
    changes : DataFrame
        Every boundary of either condition, and every other locus that changed: its strength in a and in b, their
        `difference`, a `q_value` and its class, `change`. The midpoint of a row is the boundary.
    domain_changes : DataFrame
        The same for every domain of either condition, with the enrichment of the contacts inside it.
    difference : DataFrame
        The boundary strength in b minus that in a, along the genome.
    average_maps : DataFrame
        Pileups of each condition's observed / expected contacts around each condition's boundaries; see `average_map`.
    run : dict
        What `run.json` records.
    """

    changes = StoredTable(
        "changes.tsv",
        INTERVAL_COLUMNS | {"strength_a": float, "strength_b": float} | TEST_COLUMNS,
        annotated_anchors=("",),
    )
    domain_changes = StoredTable(
        "domain_changes.tsv",
        INTERVAL_COLUMNS | {"enrichment_a": float, "enrichment_b": float} | TEST_COLUMNS | {"called_in": str},
    )
    difference = StoredTable("difference.bedgraph", INTERVAL_COLUMNS | {"difference": float})
    average_maps = StoredTable(
        "average_maps.tsv", {"side": str, "around": str, "offset1": np.int64, "offset2": np.int64, "enrichment": float}
    )
    derived_files = (_BED_FILE,)

    @property
    def strength_ratio(self) -> float | None:
        """The genome-wide boundary strength in b relative to a, or None if neither condition shows boundaries."""
        return self.run["strength_ratio"]

    @property
    def strength_ratio_interval(self) -> list[float] | None:
        """The 95% confidence interval of `strength_ratio`."""
        return self.run["strength_ratio_interval"]

    @property
    def surest(self) -> pd.DataFrame:
        """The significant rows of `changes`, most significant first."""
        significant = self.changes[self.changes["change"].isin(BOUNDARY_CHANGE_COLOURS)]
        return significant.iloc[np.lexsort([-significant["difference"].abs(), significant["q_value"]])]

    def average_map(self, side: ConditionName, around: ConditionName) -> np.ndarray:
        """Return the pileup of condition `side`'s observed / expected contacts, centred on `around`'s boundaries."""
        table = self.average_maps
        return convert_pileup_to_array(table, (table["side"] == side) & (table["around"] == around))

    def _write_derived_files(self, directory: Path) -> None:
        changes = self._get_columns("changes")
        is_significant = np.isin(changes["change"], list(BOUNDARY_CHANGE_COLOURS))
        bed = {name: changes[name][is_significant] for name in (*INTERVAL_COLUMNS, "change")}
        q_values = changes["q_value"][is_significant].clip(_MIN_BED_Q_VALUE)
        bed |= {
            "score": (-_BED_SCORE_PER_DECADE * np.log10(q_values)).round().astype(int),
            "strand": np.full(len(q_values), "."),
            "thick_start": bed["start"],
            "thick_end": bed["end"],
            "colour": np.array([BOUNDARY_CHANGE_COLOURS[name] for name in bed["change"]]),
        }
        write_table(bed, directory / _BED_FILE)

    def _format_headline(self) -> str:
        return format_changed_fraction(self.run["changes"], "boundaries")

    def summary(self) -> list[str]:
        """Return the lines that the command prints: the global effect, local changes, replicates and skips."""
        run = self.run
        counts = run["changes"]
        lines = self.describe_global_effects()
        if any(counts.values()):
            lines += [
                f"Boundaries: {format_class_counts(counts)} (false discovery rate {run['parameters']['fdr']:g}).",
                f"Domains: {format_class_counts(run['domain_changes'])}.",
            ]
        else:
            lines.append("No boundary is significant in either condition, and no locus changed significantly.")
        lines += suggest_remedy(run) + self.verdict_on_replicates() + self.verdict_on_rearrangements()
        return [*lines, format_scope(run), *format_skip_lines(run["chromosomes"])]

    def describe_global_effects(self) -> list[str]:
        """Return the summary's lines on the genome-wide change of the boundaries, and on that of the domains."""
        run = self.run
        lines = [format_pair_ratio("boundaries", run["strength_ratio"], run["strength_ratio_interval"])]
        if run["domain_changes"].get("global"):
            lines.append(format_pair_ratio("domains", run["enrichment_ratio"], run["enrichment_ratio_interval"]))
        return lines

    def verdict_on_rearrangements(self) -> list[str]:
        """Return the summary's lines on likely rearrangements and steps in copy number that only one condition has."""
        return describe_rearrangements(self.run)

    def verdict_on_replicates(self) -> list[str]:
        """Return the summary's lines on the agreement of the replicates, or on the limits of having none."""
        return describe_replicates(self.run, "boundary strengths")
