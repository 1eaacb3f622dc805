"""The base of the results that have a column for each condition, and one for each sample."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, NotRequired, TypedDict

import numpy as np

from hiclear.analyses.compare.change_classes import UNCHANGED_CLASSES
from hiclear.analyses.compare.result import CompareChromosomeRecord, MapRecord, convert_pileup_to_array
from hiclear.analyses.compare.summary import (
    describe_rearrangements,
    describe_replicates,
    format_changed_fraction,
    format_class_counts,
    format_missing_ratio,
    format_pair_ratio,
    format_scope,
    suggest_remedy,
)
from hiclear.core.errors import InputError
from hiclear.io.output.tables import escape_formulas
from hiclear.pipeline.records import RunRecord, format_skip_lines
from hiclear.pipeline.results import DirectoryResult
from hiclear.pipeline.tables import INTERVAL_COLUMNS, StoredTable

if TYPE_CHECKING:
    import pandas as pd

_ANCHOR_COLUMNS = {"chrom": str, "start1": np.int64, "end1": np.int64, "start2": np.int64, "end2": np.int64}
_TREND_SIGNIFICANCE_LEVEL = 0.05


class Feature(NamedTuple):
    """A kind of site that is compared."""

    table_prefix: str  # of its two tables, PREFIX_by_condition and PREFIX_by_sample
    quantity: str  # what is measured at a site; the prefix of the conditions' columns
    singular: str
    plural: str


FEATURES = {
    "boundaries": Feature("strength", "strength", "boundary", "boundaries"),
    "domains": Feature("domain_enrichment", "enrichment", "domain", "domains"),
    "compartments": Feature("score", "score", "bin", "bins"),
    "loops": Feature("loop_enrichment", "enrichment", "loop", "loops"),
}


class ConditionRecord(TypedDict):
    name: str
    role: str  # the key of its maps in `inputs`
    time: float | None  # None unless the sheet has at least two distinct times


class GlobalEffectRecord(TypedDict):
    """The lists have an entry for each condition."""

    ratios: list[float]  # to the first condition
    intervals: list[list[float]]
    significant: bool
    trend_slope: float | None  # of the strength relative to its mean, per unit of time
    trend_p_value: float | None


class StudyRecord(RunRecord):
    feature: str  # a key of `FEATURES`; "boundaries" includes the domains
    conditions: list[ConditionRecord]
    samples: list[str]
    global_effects: dict[str, GlobalEffectRecord | None]  # by feature; None if no condition shows it
    changes: dict[str, int]  # the number of sites in each change class
    domain_changes: NotRequired[dict[str, int]]
    trends: dict[str, int] | None  # the number of sites that are significantly `rising` and `falling` with time
    noise_factor: float
    maps: list[MapRecord]
    agreement: list[list[float]]
    inputs: dict[str, Any]
    parameters: dict[str, Any]
    chromosomes: Mapping[str, CompareChromosomeRecord]


def _declare_tables(
    feature: str, coordinates: dict[str, Any], anchors: tuple[str, ...]
) -> tuple[StoredTable, StoredTable]:
    prefix = FEATURES[feature].table_prefix
    return (
        StoredTable(
            f"{prefix}_by_condition.tsv", coordinates | {"q_value": float}, optional=True, annotated_anchors=anchors
        ),
        StoredTable(f"{prefix}_by_sample.tsv", coordinates, optional=True),
    )


class StudyResult(DirectoryResult[StudyRecord]):
    """Each table has the rows of the file of the same name, and is None if the run compared another feature."""

    strength_by_condition, strength_by_sample = _declare_tables("boundaries", INTERVAL_COLUMNS, ("",))
    domain_enrichment_by_condition, domain_enrichment_by_sample = _declare_tables("domains", INTERVAL_COLUMNS, ())
    score_by_condition, score_by_sample = _declare_tables("compartments", INTERVAL_COLUMNS, ("",))
    loop_enrichment_by_condition, loop_enrichment_by_sample = _declare_tables("loops", _ANCHOR_COLUMNS, ("1", "2"))
    global_effects = StoredTable("global_effects.tsv", {"feature": str})
    strength_tracks = StoredTable("strength_tracks.tsv", INTERVAL_COLUMNS, optional=True)
    average_maps = StoredTable(
        "average_maps.tsv", {"offset1": np.int64, "offset2": np.int64, "enrichment": float}, optional=True
    )

    @classmethod
    def _get_annotation_columns(cls, table: StoredTable, run: Any) -> dict[str, Any]:
        """Return the columns that depend on the sheet, or that hold its names."""

        def get_condition_columns(quantity: str) -> dict[str, Any]:
            return {f"{quantity}_{condition['name']}": float for condition in run["conditions"]}

        test_columns = {"change": str, "trend_slope": float, "trend_q_value": float}
        if run["trends"] is None:
            test_columns = {"change": str}
        columns_by_table = {
            "global_effects": {"condition": str} | dict.fromkeys(("time", "ratio", "lower", "upper"), float),
            "strength_tracks": get_condition_columns("strength"),
            "average_maps": {"condition": str},
        }
        for prefix, quantity, *_ in FEATURES.values():
            columns_by_table[f"{prefix}_by_condition"] = get_condition_columns(quantity) | test_columns
            columns_by_table[f"{prefix}_by_sample"] = dict.fromkeys(run["samples"], float)
        return columns_by_table[table.name] | super()._get_annotation_columns(table, run)

    def _get_stored_columns(self, table_name: str) -> dict[str, np.ndarray]:
        columns = self._get_columns(table_name)
        return dict(zip(escape_formulas(columns), columns.values(), strict=True))

    @property
    def conditions(self) -> list[str]:
        """The conditions' names, in the order of the columns. The first is the reference of `global_effects`."""
        return [condition["name"] for condition in self.run["conditions"]]

    @property
    def by_condition(self) -> pd.DataFrame:
        """The table of the compared feature that has a column for each condition, and the tests."""
        table: pd.DataFrame = getattr(self, f"{FEATURES[self.run['feature']].table_prefix}_by_condition")
        return table

    @property
    def by_sample(self) -> pd.DataFrame:
        """The same rows as `by_condition`, with a column for each sample."""
        table: pd.DataFrame = getattr(self, f"{FEATURES[self.run['feature']].table_prefix}_by_sample")
        return table

    @property
    def changed(self) -> pd.DataFrame:
        """The rows of `by_condition` with a significant local change, most significant first."""
        table = self.by_condition
        return table[~table["change"].isin(UNCHANGED_CLASSES)].sort_values("q_value", kind="stable")

    def average_map(self, condition: str) -> np.ndarray:
        """Return the pileup of the observed / expected contacts of `condition` around the consensus boundaries."""
        if self.average_maps is None:
            raise InputError(f"a comparison of {self.run['feature']} has no pileups; compare boundaries")
        if condition not in self.conditions:
            raise InputError(f"condition must be one of {', '.join(self.conditions)}, got {condition!r}")
        return convert_pileup_to_array(self.average_maps, self.average_maps["condition"] == condition)

    def _format_headline(self) -> str:
        return format_changed_fraction(self.run["changes"], FEATURES[self.run["feature"]].plural)

    def _describe_global_effect(self, feature: str, effect: GlobalEffectRecord) -> list[str]:
        names = self.conditions
        if len(names) == 2:
            return [format_pair_ratio(feature, effect["ratios"][1], effect["intervals"][1], names)]
        ratios = ", ".join(
            f"{ratio:.2f} in {name} ({lower:.2f} to {upper:.2f})"
            for name, ratio, (lower, upper) in list(zip(names, effect["ratios"], effect["intervals"], strict=True))[1:]
        )
        lines = [f"Genome-wide, the strength of {feature} relative to {names[0]}, with 95% intervals, is {ratios}."]
        slope = effect["trend_slope"]
        p_value = effect["trend_p_value"]
        if slope is not None and p_value is not None:
            trend = f"It {'rises' if slope > 0 else 'falls'} with time"
            conclusion = trend if p_value <= _TREND_SIGNIFICANCE_LEVEL else "It has no significant trend in time"
            lines.append(f"{conclusion} (p = {p_value:.2g}).")
        return lines

    def describe_global_effects(self) -> list[str]:
        """Return the summary's lines on the genome-wide change. That of the domains is given if it is significant."""
        lines = []
        for feature, effect in self.run["global_effects"].items():
            if feature == self.run["feature"] or (effect and effect["significant"]):
                lines += self._describe_global_effect(feature, effect) if effect else [format_missing_ratio(feature)]
        return lines

    def describe_local_changes(self) -> list[str]:
        """Return the summary's lines on the number of sites in each change class, and on their trends."""
        run = self.run
        title = FEATURES[run["feature"]].plural.capitalize()
        lines = [f"{title}: {format_class_counts(run['changes'])} (false discovery rate {run['parameters']['fdr']:g})."]
        if run["trends"] is not None:
            lines.append(f"{title} with a trend in time beyond the global one: {format_class_counts(run['trends'])}.")
        if "domain_changes" in run:
            lines.append(f"Domains: {format_class_counts(run['domain_changes'])}.")
        return lines

    def describe_replicates(self) -> list[str]:
        """Return the summary's lines on the agreement of the replicates, or on the limits of having none."""
        feature = FEATURES[self.run["feature"]]
        return describe_replicates(self.run, f"{feature.singular} {feature.quantity}s")

    def summary(self) -> list[str]:
        """Return the lines that the command prints: the global effect, local changes, replicates and skips."""
        return [
            *self.describe_global_effects(),
            *self.describe_local_changes(),
            *suggest_remedy(self.run),
            *self.describe_replicates(),
            *describe_rearrangements(self.run),
            format_scope(self.run),
            *format_skip_lines(self.run["chromosomes"]),
        ]
