"""The result of `compartments`: its tables, its record and its summary."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np

from hiclear.analyses.compartments.phasing import SignSource
from hiclear.core.formatting import format_count, format_list
from hiclear.core.lengths import format_length
from hiclear.io.output.tables import write_table
from hiclear.pipeline.inputs import InputDescription
from hiclear.pipeline.records import ChromosomeRecord, RunRecord, format_skip_lines, list_analysed_chromosomes
from hiclear.pipeline.results import DirectoryResult
from hiclear.pipeline.tables import INTERVAL_COLUMNS, Columns, StoredTable

_BED_FILE = "compartments.bed"
_BEDGRAPH_FILE = "score.bedgraph"
_BIGWIG_FILE = "score.bw"
UNPHASED_FILE = "unphased_score.bedgraph"
LABEL_COLOURS = {
    "A": (202, 48, 50),
    "A1": (178, 24, 43),
    "A2": (239, 138, 98),
    "B": (50, 120, 185),
    "B1": (103, 169, 207),
    "B2": (33, 102, 172),
}
HIGH_CONFIDENCE = 0.9  # the confidence from which summaries count a label as confident


class CompartmentInputs(TypedDict):
    maps: list[str | None]
    formats: list[str]
    phase: str | None
    calls: str | None
    blacklist: InputDescription
    bins: str | None


class CompartmentParameters(TypedDict):
    """Lengths are in bp."""

    resolution: int
    solver_resolution: int
    reasons: dict[str, str]
    trust_phase: NotRequired[bool]
    processes: int


class SubcompartmentRecord(TypedDict):
    views: list[str]
    alpha: dict[str, list[float]]  # the weights of the views, for each of A and B that was split


class CompartmentChromosomeRecord(ChromosomeRecord):
    strength: NotRequired[float | None]
    strength_interval: NotRequired[list[float] | None]
    a_share: NotRequired[float]  # the fraction of the called bins that are in A
    sign: NotRequired[SignSource]
    support_z: NotRequired[float]  # of the checkerboard, on held-out contacts
    contacts_per_bin: NotRequired[float]


class CompartmentRecord(RunRecord):
    strength: float | None
    # Release 0.2.0 has none of the next three, and its `strength` is the saddle's.
    strength_interval: NotRequired[list[float] | None]  # at 95%, from counting noise
    saddle_strength: NotRequired[float | None]
    phase_track: NotRequired[str | None]  # such as "column E1 of vectors.tsv"
    subcompartments: SubcompartmentRecord
    inputs: CompartmentInputs
    parameters: CompartmentParameters
    chromosomes: Mapping[str, CompartmentChromosomeRecord]


def build_segment_bed(
    bins: Columns, names: np.ndarray, scores: np.ndarray, colours: Mapping[str, tuple[int, int, int]]
) -> dict[str, np.ndarray]:
    """Return BED9 columns in which adjacent `bins` with the same name are merged.

    `scores` are in [0, 1], and a segment's BED score is 1000 times their mean. `colours` gives each name's RGB.
    """
    chroms, starts, ends = (bins[name] for name in INTERVAL_COLUMNS)
    is_first = np.ones(len(names), bool)
    is_first[1:] = (chroms[1:] != chroms[:-1]) | (names[1:] != names[:-1]) | (starts[1:] != ends[:-1])
    is_last = np.roll(is_first, -1)
    segment_of_bin = np.cumsum(is_first) - 1
    return {
        "chrom": chroms[is_first],
        "start": starts[is_first],
        "end": ends[is_last],
        "name": names[is_first],
        "score": (1000 * np.bincount(segment_of_bin, scores) / np.bincount(segment_of_bin)).round().astype(int),
        "strand": np.full(is_first.sum(), "."),
        "thick_start": starts[is_first],
        "thick_end": ends[is_last],
        "colour": np.array([",".join(map(str, colours[name])) for name in names[is_first]]),
    }


class CompartmentResult(DirectoryResult[CompartmentRecord]):
    """The compartments of one sample.

    Attributes
    ----------
    bins : DataFrame
        A row for each called bin: `chrom`, `start`, `end`, `label`, `score` (positive in A) and `confidence`, the
        probability that the label's letter is correct.
    switches : DataFrame or None
        Given `calls`, each boundary with the mean score on its `left` and `right`, its `kind`, and whether it is a
        `switch` between A and B.
    unphased : DataFrame or None
        `chrom`, `start`, `end` and `score` on the skipped chromosomes that have a pattern, with arbitrary signs.
    run : dict
        What `run.json` records.
    """

    bins = StoredTable("compartments.tsv", INTERVAL_COLUMNS | {"label": str, "score": float, "confidence": float})
    switches = StoredTable(
        "boundary_switches.tsv",
        INTERVAL_COLUMNS | {"name": str, "left": float, "right": float, "kind": str, "switch": bool},
        optional=True,
    )
    unphased = StoredTable(UNPHASED_FILE, INTERVAL_COLUMNS | {"score": float}, optional=True)
    _saddle = StoredTable("saddle.tsv", {"rank1": np.int64, "rank2": np.int64, "enrichment": float})
    derived_files = (_BED_FILE, _BEDGRAPH_FILE, _BIGWIG_FILE)

    @cached_property
    def saddle(self) -> np.ndarray:
        """Observed / expected contacts between the deciles of each chromosome's scores, from B to A."""
        columns = self._get_columns("_saddle")
        return columns["enrichment"].reshape(columns["rank1"].max(), -1)

    @property
    def strength(self) -> float | None:
        """The ratio of contacts within to between compartments, or None if the reads are too few. 1 means none."""
        return self.run["strength"]

    def _write_derived_files(self, directory: Path) -> None:
        bins = self._get_columns("bins")
        write_table(build_segment_bed(bins, bins["label"], bins["confidence"], LABEL_COLOURS), directory / _BED_FILE)
        track = {name: bins[name] for name in (*INTERVAL_COLUMNS, "score")}
        write_table(track, directory / _BEDGRAPH_FILE)
        self._write_bigwig(track, directory / _BIGWIG_FILE)

    def _format_headline(self) -> str:
        bin_count = len(self._get_columns("bins")["score"])
        resolution = format_length(self.run["parameters"]["resolution"])
        chromosomes = format_count(len(list_analysed_chromosomes(self.run["chromosomes"])), "chromosome")
        return f"{bin_count:,} bins of {resolution} on {chromosomes}"

    def summary(self) -> list[str]:
        """Return the lines that the command prints: labels, strength, phasing, switches and skipped chromosomes."""
        lines = [f"{self._format_headline()} in {self.run['seconds']:.1f} s."]
        bins = self._get_columns("bins")
        if len(bins["label"]):
            lines.append(_format_label_line(bins))
            if self.strength:
                lines.append(_format_strength_line(self.strength, self.run.get("strength_interval")))
            lines += _format_subcompartment_lines(self.run["subcompartments"])
        lines += _format_phasing_lines(self.run)
        if switches := self._get_columns("switches"):
            classified_count = np.count_nonzero(switches["kind"] != "undetermined")
            lines.append(
                f"{switches['switch'].sum():,} of {classified_count:,} boundaries are switches between A and B."
            )
        return lines + format_skip_lines(self.run["chromosomes"])


def _format_label_line(bins: Columns) -> str:
    labels = bins["label"]
    counts = zip(*np.unique(labels, return_counts=True), strict=True)
    fractions = ", ".join(f"{label} {count / len(labels):.0%}" for label, count in counts)
    confident_fraction = np.mean(bins["confidence"] >= HIGH_CONFIDENCE)
    return (
        f"{fractions}. The A/B label has a confidence of at least {HIGH_CONFIDENCE:g} "
        f"in {confident_fraction:.0%} of the bins."
    )


def _format_strength_line(strength: float, interval: list[float] | None) -> str:
    if interval is None:
        return f"Compartment strength (saddle): {strength:.2f}."
    return f"Compartment strength: {strength:.2f} (95% interval {interval[0]:.2f} to {interval[1]:.2f})."


def _format_subcompartment_lines(record: SubcompartmentRecord) -> list[str]:
    if unsplit := [compartment for compartment in "AB" if compartment not in record["alpha"]]:
        return [f"Scores vary too little within {' and '.join(unsplit)} to call sub-compartments."]
    if not any(view.startswith("trans") for view in record["views"]):
        return ["Sub-compartments were called from cis contacts only; a genome-wide map gives more accurate ones."]
    return []


def _format_phasing_lines(run: CompartmentRecord) -> list[str]:
    sources = {chrom: record["sign"] for chrom, record in run["chromosomes"].items() if "sign" in record}
    phased_by_map = [chrom for chrom, source in sources.items() if source != "track"]
    if not run["inputs"]["phase"]:
        rule_line = "A and B were phased from the map, by a rule for mammals. For other species, give --phase."
        return [rule_line] if phased_by_map else []
    lines = []
    if run.get("phase_track") and "track" in sources.values():
        lines.append(f"A and B were phased by {run['phase_track']}.")
    if phased_by_map:
        track = run.get("phase_track") or "the --phase track"
        lines.append(f"The map gave the sign of {format_list(phased_by_map)}, where {track} gave none.")
    return lines
