"""The record of a run, which `run.json` stores. Each analysis extends `RunRecord` with its own keys."""

from collections.abc import Mapping
from typing import NotRequired, TypedDict

from hiclear.core.formatting import format_list
from hiclear.core.skipping import SkipReason, format_skip_reason, group_skipped_chromosomes


class RunRecord(TypedDict):
    command: str
    seconds: float
    fingerprints: NotRequired[dict[str, str]]  # of the input files, by absolute path
    chromsizes: NotRequired[dict[str, int]]  # of the whole map, where only some chromosomes were selected
    annotation_suffixes: NotRequired[list[str]]  # of the columns that --annotate added, one for each file
    # Present once the result has been written and loaded again.
    program: NotRequired[str]
    version: NotRequired[str]
    format_version: NotRequired[int]
    files: NotRequired[list[str]]
    folder: NotRequired[str]  # the output directory, relative to which the inputs are found after a move


class ChromosomeRecord(TypedDict):
    """The keys that every analysis records for a chromosome."""

    length: int
    skip: NotRequired[SkipReason]
    skipped: NotRequired[str]  # `skip` as one line of text


def create_skip_record(length: int, skip: SkipReason) -> ChromosomeRecord:
    return {"length": length, "skip": skip, "skipped": format_skip_reason(skip)}


def list_analysed_chromosomes(chromosomes: Mapping[str, ChromosomeRecord]) -> list[str]:
    return [chrom for chrom, record in chromosomes.items() if "skip" not in record]


def format_skip_lines(chromosomes: Mapping[str, ChromosomeRecord]) -> list[str]:
    """Return one summary line for each skip kind."""
    lines = []
    for skip, chroms in group_skipped_chromosomes(chromosomes):
        detail = f" ({skip['detail']})" if skip["detail"] else ""
        lines.append(f"Skipped {len(chroms):,} as {skip['kind']}{detail}: {format_list(chroms)}.")
    return lines


def explain_empty_run(chromosomes: Mapping[str, ChromosomeRecord]) -> str:
    """Return the error message of a run that skipped every chromosome, or "" for any other run."""
    if not chromosomes or list_analysed_chromosomes(chromosomes):
        return ""
    return " ".join(["every chromosome was skipped.", *format_skip_lines(chromosomes)])
