"""The result of `loops`: its table, its record and its summary."""

from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np

from hiclear.analyses.loops.chromosome import Diagnostics
from hiclear.analyses.loops.geometry import MAX_RECOMMENDED_RESOLUTION_BP
from hiclear.analyses.loops.resolution import SUFFICIENT_CONTACTS_PER_BIN, describe_required_coverage
from hiclear.core.formatting import format_count
from hiclear.core.lengths import format_length
from hiclear.io.output.juicebox import write_juicebox_annotation
from hiclear.pipeline.inputs import InputDescription
from hiclear.pipeline.records import ChromosomeRecord, RunRecord, format_skip_lines, list_analysed_chromosomes
from hiclear.pipeline.results import DirectoryResult
from hiclear.pipeline.tables import StoredTable

_LOOP_COLUMNS: dict[str, Any] = {"chrom": str} | dict.fromkeys(["start1", "end1", "start2", "end2"], np.int64)
NO_DOMAIN = "."
_JUICEBOX_FILE = "loops.bedpe"
_JUICEBOX_COLOUR = "0,114,178"
# By the minimum estimated sensitivity. Very deep maps stop near 0.75: their faintest loops resemble other roughness.
_COVERAGE_CLASSES = (
    (0.65, "Coverage is sufficient"),
    (0.45, "Coverage is sufficient for the stronger loops"),
    (0.0, "Coverage is low, so most loops are missed"),
)
_SATURATING_CONTACTS_PER_BIN = 4000  # more reads add few loops


class LoopInputs(TypedDict):
    maps: list[str]
    formats: list[str]
    links: InputDescription
    loop_list: InputDescription
    calls: InputDescription
    blacklist: InputDescription
    bins: str | None


class LoopParameters(TypedDict):
    """Lengths are in bp."""

    resolution: int
    spot_width: int  # the standard deviation of the spot's weights
    min_distance: int
    reach: int
    fdr: float
    region: str | None
    processes: int
    reasons: dict[str, str]
    loops_by_resolution: NotRequired[dict[str, int]]
    link_odds_ratio: NotRequired[float]


class MixtureRecord(TypedDict):
    offset: float
    ceiling: float
    effect_fractions: list[float]
    log_likelihood_ratio: float


class LoopChromosomeRecord(ChromosomeRecord, Diagnostics):
    pass


class LoopRecord(RunRecord):
    inputs: LoopInputs
    parameters: LoopParameters
    loops: int
    chromosomes: dict[str, LoopChromosomeRecord]
    # Absent for listed loops.
    completeness: NotRequired[float]  # the estimated sensitivity
    mixture: NotRequired[MixtureRecord]


class LoopResult(DirectoryResult[LoopRecord]):
    """Chromatin loops.

    Attributes
    ----------
    loops : DataFrame
        The rows of `loops.tsv`: each loop's two anchors, its `enrichment` over its surround, its `q_value`, its
        `odds_ratio` against its row and column, its `observed` and `expected` reads, and the `domain` that it closes.
    run : dict
        What `run.json` records: inputs, parameters, estimated sensitivity, and each chromosome's diagnostics.
    """

    loops = StoredTable(
        "loops.tsv",
        _LOOP_COLUMNS
        | dict.fromkeys(["enrichment", "q_value", "odds_ratio", "observed", "expected"], float)
        | {"domain": str},
        annotated_anchors=("1", "2"),
    )
    derived_files = (_JUICEBOX_FILE,)

    def _write_derived_files(self, directory: Path) -> None:
        loops = self._get_columns("loops")
        first, second = (np.column_stack([loops[f"start{anchor}"], loops[f"end{anchor}"]]) for anchor in "12")
        loci = zip(loops["chrom"], first.sum(axis=1) // 2, second.sum(axis=1) // 2, strict=True)
        write_juicebox_annotation(
            directory / _JUICEBOX_FILE,
            loops["chrom"],
            first,
            second,
            names=np.array([f"{chrom}:{start}-{end}" for chrom, start, end in loci], object),
            scores=np.nan_to_num(1000 * (1 - loops["q_value"])).round().astype(int),
            colours=np.full(len(first), _JUICEBOX_COLOUR),
        )

    @property
    def _is_listed(self) -> bool:
        return self.run["inputs"]["loop_list"] is not None

    @property
    def _contacts_per_bin(self) -> float:
        records = self.run["chromosomes"]
        return float(np.median([records[chrom]["contacts_per_bin"] for chrom in list_analysed_chromosomes(records)]))

    def _format_headline(self) -> str:
        loops = format_count(self.run["loops"], "listed loop" if self._is_listed else "loop")
        return f"{loops} on {format_count(len(list_analysed_chromosomes(self.run['chromosomes'])), 'chromosome')}"

    def _describe_listed_loops(self) -> str:
        loops = self._get_columns("loops")
        parameters = self.run["parameters"]
        is_tested = np.isfinite(loops["q_value"])
        sentences = []
        if is_tested.any():
            enrichment = loops["observed"][is_tested].sum() / max(loops["expected"][is_tested].sum(), 0.1)
            significant_count = (loops["q_value"] <= parameters["fdr"]).sum()
            sentences.append(
                f"Their aggregate enrichment is {enrichment:.2f}, and {significant_count:,} "
                f"of them are individually significant at a false discovery rate of {parameters['fdr']:g}."
            )
        if not is_tested.all():
            sentences.append(
                f"{(~is_tested).sum():,} of them cannot be tested: they are masked, have no reads, or are not from "
                f"{format_length(parameters['min_distance'])} to {format_length(parameters['reach'])} (--reach) long."
            )
        return " ".join(sentences) or "No listed loop lies in the analysed regions."

    def describe_loops(self) -> str:
        """Return the summary's line on the loops' enrichment or, if there are none, the reason."""
        parameters = self.run["parameters"]
        if not list_analysed_chromosomes(self.run["chromosomes"]):
            return ""
        if self._is_listed:
            return self._describe_listed_loops()
        if self.run["loops"]:
            enrichment = np.median(self._get_columns("loops")["enrichment"])
            return f"The median enrichment is {enrichment:.2f}, at a false discovery rate of {parameters['fdr']:g}."
        coverage = self._contacts_per_bin
        if self.run.get("completeness"):
            conclusion = "There are loops elsewhere on the chromosome."
        elif coverage < SUFFICIENT_CONTACTS_PER_BIN:
            conclusion = f"That is too few: {describe_required_coverage(coverage, parameters['resolution'])}."
        elif parameters["resolution"] > MAX_RECOMMENDED_RESOLUTION_BP:
            conclusion = f"These bins dilute loops; use {format_length(MAX_RECOMMENDED_RESOLUTION_BP)} or finer."
        else:
            conclusion = "That coverage would show typical mammalian loops; fainter ones need more reads."
        return (
            f"No loop is significant at a false discovery rate of {parameters['fdr']:g}, with about {coverage:,.0f} "
            f"contacts per {format_length(parameters['resolution'])} bin. {conclusion}"
        )

    def describe_coverage(self) -> str:
        """Return the summary's line on coverage, or "" if no loop was called."""
        if not self.run["loops"] or "completeness" not in self.run:
            return ""
        sensitivity = self.run["completeness"]
        parameters = self.run["parameters"]
        coverage_class = next(text for minimum, text in _COVERAGE_CLASSES if sensitivity >= minimum)
        if sensitivity < _COVERAGE_CLASSES[0][0] and self._contacts_per_bin >= _SATURATING_CONTACTS_PER_BIN:
            coverage_class = "Coverage is sufficient, but many loops are too faint to tell from their surround"
        text = f"{coverage_class}: estimated loop sensitivity {sensitivity:.0%}."
        if (coverage := self._contacts_per_bin) < SUFFICIENT_CONTACTS_PER_BIN:
            remedy = describe_required_coverage(coverage, parameters["resolution"])
            text += f" The map has {coverage:,.0f} contacts per bin; {remedy}."
        if parameters["resolution"] > MAX_RECOMMENDED_RESOLUTION_BP:
            text += (
                f" That excludes loops under {format_length(parameters['min_distance'])}, which are many; "
                f"use bins of {format_length(MAX_RECOMMENDED_RESOLUTION_BP)} or finer for those."
            )
        return text

    def describe_domains(self) -> str:
        """Return the summary's line on the domains of `calls`, or "" without them."""
        if self.run["inputs"]["calls"] is None or not self.run["loops"]:
            return ""
        count = int((self._get_columns("loops")["domain"] != NO_DOMAIN).sum())
        loops = format_count(count, "loop joins", "loops join")
        return f"{loops} the two boundaries of a domain ({count / self.run['loops']:.0%})."

    def summary(self) -> list[str]:
        """Return the lines that the command prints: the loops, the coverage, and the skipped chromosomes."""
        lines = [
            f"{self._format_headline()} in {self.run['seconds']:.1f} s.",
            self.describe_loops(),
            self.describe_coverage(),
            self.describe_domains(),
            *format_skip_lines(self.run["chromosomes"]),
        ]
        return [line for line in lines if line]
