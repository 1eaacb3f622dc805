"""The result of `call`: its tables, its record and its summary."""

from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np

from hiclear.analyses.call.chromosome import Diagnostics
from hiclear.core.formatting import format_count
from hiclear.core.lengths import format_length
from hiclear.io.output.juicebox import write_juicebox_annotation
from hiclear.pipeline.inputs import InputDescription
from hiclear.pipeline.records import ChromosomeRecord, RunRecord, format_skip_lines, list_analysed_chromosomes
from hiclear.pipeline.results import DirectoryResult
from hiclear.pipeline.tables import BED6_COLUMNS, INTERVAL_COLUMNS, StoredTable

_JUICEBOX_FILE = "domains.bedpe"
_LEVEL_COLOURS = np.array(["0,0,0", "0,114,178", "0,158,115", "86,180,233"])
# By the minimum estimated sensitivity.
_COVERAGE_CLASSES = (
    (0.9, "Coverage is sufficient"),
    (0.7, "Coverage is sufficient for the main boundaries"),
    (0.4, "Coverage is low, so weak boundaries are missed"),
    (0.0, "Coverage is too low for all but the strongest boundaries"),
)
_MIN_SENSITIVITY_TO_EXCLUDE_DOMAINS = 0.5
_MIN_REPORTED_MASKED_FRACTION = 0.1


class CallInputs(TypedDict):
    maps: list[str]
    formats: NotRequired[list[str]]
    links: InputDescription
    blacklist: InputDescription
    bins: str | None
    annotate: NotRequired[InputDescription]


class CallParameters(TypedDict):
    """Lengths are in bp."""

    resolution: int
    solver_resolution: int
    kernel: int
    scales: NotRequired[list[int]]
    reach: int
    window: NotRequired[int]
    fdr: float
    region: str | None
    processes: int
    reasons: dict[str, str]
    boundaries_by_kernel: NotRequired[dict[str, int]]
    prior_slopes: NotRequired[list[float]]
    noise_share: NotRequired[float]


class CallChromosomeRecord(ChromosomeRecord, Diagnostics):
    seconds: NotRequired[float]


class ProjectedSensitivity(TypedDict):
    """The estimated sensitivity with more reads."""

    twice: float
    four_times: float


class CallRecord(RunRecord):
    inputs: CallInputs
    parameters: CallParameters
    boundaries: int
    domains: int
    chromosomes: dict[str, CallChromosomeRecord]
    batch: NotRequired[dict[str, object]]  # the options, where `batch` made the call
    # Results of 0.1.0 lack these.
    breaks: NotRequired[int]
    completeness: NotRequired[float]  # the estimated sensitivity
    depth: NotRequired[ProjectedSensitivity]
    # Results of 0.2.0 lack these.
    low_coverage_fraction: NotRequired[float]  # of the length with contacts; it is masked, and has sensitivity 0
    masked_fraction: NotRequired[float]  # of the selected length, for any reason


class CallResult(DirectoryResult[CallRecord]):
    """Boundaries and nested domains. Each table has the rows of the file of the same name.

    Attributes
    ----------
    boundaries : DataFrame
        The two bins that flank each boundary, with its `strength` and `q_value`.
    boundary_features : DataFrame or None
        With `annotate`: each boundary with its overlapping or nearest `features`, and the `feature_distance`.
    domains : DataFrame
        Each domain with its `level`, which is 0 for TADs, and its `parent`.
    gaps : DataFrame
        The intervals outside all domains, and the `reason`.
    breaks : DataFrame
        Likely rearrangement breakpoints. The `name` is `break`, `inversion` or `deletion`.
    strength : DataFrame
        Each bin's boundary strength.
    insulation : DataFrame
        Each bin's log2 insulation score.
    run : dict
        What `run.json` records: inputs, parameters, estimated sensitivity, and each chromosome's diagnostics.
    """

    boundaries = StoredTable("boundaries.bed", BED6_COLUMNS | {"strength": float, "q_value": float})
    boundary_features = StoredTable(
        "boundary_features.tsv",
        INTERVAL_COLUMNS | {"name": str, "strength": float, "q_value": float},
        optional=True,
        annotated_anchors=("",),
    )
    domains = StoredTable("domains.bed", BED6_COLUMNS | {"level": np.int64, "parent": str})
    gaps = StoredTable("gaps.bed", INTERVAL_COLUMNS | {"reason": str})
    breaks = StoredTable("breaks.bed", BED6_COLUMNS)
    strength = StoredTable("strength.bedgraph", INTERVAL_COLUMNS | {"strength": float}, bigwig_name="strength.bw")
    insulation = StoredTable("insulation.bedgraph", INTERVAL_COLUMNS | {"insulation": float})
    derived_files = (_JUICEBOX_FILE,)

    def _write_derived_files(self, directory: Path) -> None:
        domains = self._get_columns("domains")
        intervals = np.column_stack([domains["start"], domains["end"]])
        write_juicebox_annotation(
            directory / _JUICEBOX_FILE,
            domains["chrom"],
            intervals,
            intervals,
            names=domains["name"],
            scores=domains["score"],
            colours=_LEVEL_COLOURS.take(domains["level"], mode="clip"),
        )

    def _format_headline(self) -> str:
        boundaries = format_count(self.run["boundaries"], "boundary", "boundaries")
        domains = format_count(self.run["domains"], "domain")
        chromosomes = format_count(len(list_analysed_chromosomes(self.run["chromosomes"])), "chromosome")
        return f"{boundaries} and {domains} on {chromosomes}"

    def verdict_on_depth(self) -> str:
        """Return the summary's line on coverage, or "" if nothing was called or the sensitivity was not estimated."""
        if "completeness" not in self.run or not list_analysed_chromosomes(self.run["chromosomes"]):
            return ""
        sensitivity = self.run["completeness"]
        low_coverage_fraction = self.run.get("low_coverage_fraction", 0)
        if low_coverage_fraction >= _MIN_REPORTED_MASKED_FRACTION:
            unmasked_sensitivity = min(1, sensitivity / max(1 - low_coverage_fraction, 1e-3))
            return (
                f"Coverage is uneven: estimated boundary sensitivity {sensitivity:.0%}, since "
                f"{low_coverage_fraction:.0%} of the mappable length is masked for low coverage "
                f"({unmasked_sensitivity:.0%} in the rest)."
            )
        projected = self.run["depth"]
        masked_fraction = self.run.get("masked_fraction", 0)
        mask_note = ""
        if masked_fraction >= _MIN_REPORTED_MASKED_FRACTION:
            mask_note = f" It applies to the {1 - masked_fraction:.0%} of the length that is not masked."
        coverage_class = next(text for minimum, text in _COVERAGE_CLASSES if sensitivity >= minimum)
        return (
            f"{coverage_class}: estimated boundary sensitivity {sensitivity:.0%} "
            f"({projected['twice']:.0%} with twice the reads, {projected['four_times']:.0%} with four times)."
            f"{mask_note}"
        )

    def _explain_no_boundaries(self, chroms: list[str]) -> str:
        parameters = self.run["parameters"]
        coverage = np.median([self.run["chromosomes"][chrom]["contacts_per_bin"] for chrom in chroms])
        if self.run.get("completeness", 0) >= _MIN_SENSITIVITY_TO_EXCLUDE_DOMAINS:
            conclusion = "That coverage would show ordinary domains, and this map shows none."
        else:
            conclusion = "That coverage is too low to rule out weak domains: pool replicates or sequence deeper."
        return (
            f"No boundary is significant at a false discovery rate of {parameters['fdr']:g}, with about "
            f"{coverage:,.0f} contacts per {format_length(parameters['solver_resolution'])} bin. {conclusion}"
        )

    def summary(self) -> list[str]:
        """Return the lines that the command prints: the calls, the coverage, and the skipped chromosomes."""
        lines = [f"{self._format_headline()} in {self.run['seconds']:.1f} s."]
        if breakpoint_count := self.run.get("breaks"):
            breakpoints = format_count(breakpoint_count, "likely rearrangement")
            lines.append(f"{breakpoints}; see {CallResult.breaks.file_name}.")
        if self.run["boundaries"] and (coverage_line := self.verdict_on_depth()):
            lines.append(coverage_line)
        lines += format_skip_lines(self.run["chromosomes"])
        if not self.run["boundaries"] and (chroms := list_analysed_chromosomes(self.run["chromosomes"])):
            lines.append(self._explain_no_boundaries(chroms))
        return lines
