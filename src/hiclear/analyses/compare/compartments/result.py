"""The result of `compare --compartments`: its table, its record and its summary."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NotRequired, TypedDict

import numpy as np

from hiclear.analyses.compare.change_classes import UNCHANGED_CLASSES
from hiclear.analyses.compare.result import TEST_COLUMNS, CompareInputs, MapRecord
from hiclear.analyses.compare.summary import (
    NO_REPLICATES_NOTE,
    describe_replicates,
    format_changed_fraction,
    format_class_counts,
    format_pair_ratio,
)
from hiclear.analyses.compartments.result import LABEL_COLOURS, CompartmentChromosomeRecord, build_segment_bed
from hiclear.core.lengths import format_length
from hiclear.io.output.tables import write_table
from hiclear.pipeline.records import RunRecord, format_skip_lines
from hiclear.pipeline.results import DirectoryResult
from hiclear.pipeline.tables import INTERVAL_COLUMNS, StoredTable

if TYPE_CHECKING:
    import pandas as pd

_BED_FILE = "compartment_changes.bed"
_BEDGRAPH_FILE = "score_difference.bedgraph"
COMPARTMENT_CHANGE_COLOURS = {
    "B to A": LABEL_COLOURS["A1"],
    "towards A": LABEL_COLOURS["A2"],
    "towards B": LABEL_COLOURS["B1"],
    "A to B": LABEL_COLOURS["B2"],
}
CHANGE_CLASSES = (*COMPARTMENT_CHANGE_COLOURS, *UNCHANGED_CLASSES)


class CompartmentChangeInputs(CompareInputs):
    phase: str | None


class CompartmentChangeParameters(TypedDict):
    resolution: int
    fdr: float
    processes: int


class CompartmentChangeRecord(RunRecord):
    strength_ratio: NotRequired[float | None]  # None if the reads are too few
    strength_ratio_interval: NotRequired[list[float] | None]
    noise_factor: NotRequired[float]
    maps: NotRequired[list[MapRecord]]
    agreement: NotRequired[list[list[float]]]  # the correlation matrix of the maps' scores
    changes: dict[str, int]  # the number of bins in each change class
    library_error: float  # the standard deviation of one map's score, in excess of counting noise, that the tests use
    inputs: CompartmentChangeInputs
    parameters: CompartmentChangeParameters
    chromosomes: Mapping[str, CompartmentChromosomeRecord]  # of all the maps pooled


class CompartmentChanges(DirectoryResult[CompartmentChangeRecord]):
    """The changes of compartment score from condition a to condition b.

    Attributes
    ----------
    bins : DataFrame
        A row for each called bin: its `score_a` and `score_b`, their `difference`, a `q_value` and its class,
        `change`: "B to A", "A to B", "towards A", "towards B", "global", "same" or "undetermined".
    run : dict
        What `run.json` records.
    """

    bins = StoredTable(
        "compartment_changes.tsv",
        INTERVAL_COLUMNS | {"score_a": float, "score_b": float} | TEST_COLUMNS,
        annotated_anchors=("",),
    )
    derived_files = (_BED_FILE, _BEDGRAPH_FILE)

    @property
    def strength_ratio(self) -> float | None:
        """The genome-wide amplitude of the checkerboard in b relative to a, or None if the reads are too few."""
        return self.run.get("strength_ratio")

    @property
    def strength_ratio_interval(self) -> list[float] | None:
        """The 95% confidence interval of `strength_ratio`."""
        return self.run.get("strength_ratio_interval")

    @property
    def changed(self) -> pd.DataFrame:
        """The rows of `bins` with a significant local change."""
        return self.bins[self.bins["change"].isin(COMPARTMENT_CHANGE_COLOURS)]

    def _write_derived_files(self, directory: Path) -> None:
        bins = self._get_columns("bins")
        is_changed = np.isin(bins["change"], list(COMPARTMENT_CHANGE_COLOURS))
        changed = {name: column[is_changed] for name, column in bins.items()}
        bed = build_segment_bed(
            changed, changed["change"], np.minimum(abs(changed["difference"]) / 2, 1), COMPARTMENT_CHANGE_COLOURS
        )
        bed["name"] = np.array([name.replace(" ", "_") for name in bed["name"]])  # browsers split BED at spaces
        write_table(bed, directory / _BED_FILE)
        is_tested = ~np.isnan(bins["difference"])
        track = {name: bins[name][is_tested] for name in (*INTERVAL_COLUMNS, "difference")}
        write_table(track, directory / _BEDGRAPH_FILE)

    def _format_headline(self) -> str:
        return format_changed_fraction(self.run["changes"], "bins")

    def describe_global_effects(self) -> list[str]:
        """Return the summary's line on the genome-wide strength of compartments. Results of 0.2.0 have none."""
        if "strength_ratio" not in self.run:
            return []
        return [format_pair_ratio("compartments", self.strength_ratio, self.strength_ratio_interval)]

    def describe_replicates(self) -> list[str]:
        """Return the summary's lines on the agreement of the replicates, or on the limits of having none."""
        if "maps" in self.run:
            return describe_replicates(self.run, "scores")
        return [NO_REPLICATES_NOTE] if len(self.run["inputs"]["a"]) == len(self.run["inputs"]["b"]) == 1 else []

    def summary(self) -> list[str]:
        """Return the lines that the command prints: the global effect, the bins in each class, replicates and skips."""
        parameters = self.run["parameters"]
        resolution = format_length(parameters["resolution"])
        counts = format_class_counts(self.run["changes"])
        return [
            *self.describe_global_effects(),
            f"Bins of {resolution}: {counts} (false discovery rate {parameters['fdr']:g}).",
            *self.describe_replicates(),
            *format_skip_lines(self.run["chromosomes"]),
        ]
