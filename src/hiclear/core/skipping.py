"""Why a chromosome was left out of a result."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Literal, TypedDict

# Stored in `run.json`. "too thin" means that the coverage is too low.
SkipKind = Literal["empty", "too thin", "too short", "too coarse", "only a band", "unclear", "no element"]


class SkipReason(TypedDict):
    kind: SkipKind
    detail: str  # the value found, and the remedy


class ChromosomeSkippedError(Exception):
    """A chromosome cannot be analysed. The run continues without it."""

    def __init__(self, kind: SkipKind, detail: str) -> None:
        super().__init__(kind, detail)
        self.skip = SkipReason(kind=kind, detail=detail)

    def __str__(self) -> str:
        return format_skip_reason(self.skip)


def format_skip_reason(skip: SkipReason) -> str:
    return f"{skip['kind']}: {skip['detail']}" if skip["detail"] else skip["kind"]


def group_skipped_chromosomes(chromosomes: Mapping[str, Any]) -> list[tuple[SkipReason, list[str]]]:
    """Return, for each skip kind, the reason of its first chromosome and the names of all its chromosomes."""
    chroms_by_kind: dict[SkipKind, list[str]] = defaultdict(list)
    for chrom, record in chromosomes.items():
        if "skip" in record:
            chroms_by_kind[record["skip"]["kind"]].append(chrom)
    return [(chromosomes[chroms[0]]["skip"], chroms) for chroms in chroms_by_kind.values()]
