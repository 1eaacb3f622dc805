"""Genomic windows, and the windows that a result covers."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from hiclear.core.chromosomes import match_chromosomes
from hiclear.core.lengths import parse_region


class RecordedResult(Protocol):
    """The result of any analysis."""

    @property
    def run(self) -> Mapping[str, Any]:
        """The content of `run.json`."""


class Window(NamedTuple):
    """A half-open interval of a chromosome, in bp."""

    chrom: str
    start: int
    end: int

    def __str__(self) -> str:
        return f"{self.chrom}:{self.start}-{self.end}"

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.end

    @property
    def length(self) -> int:
        return self.end - self.start

    def select_rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the rows that overlap the window, with or without the `chr` prefix in their chromosome name."""
        on_chrom = table["chrom"].isin(match_chromosomes(table["chrom"].unique(), [self.chrom]))
        return table[on_chrom & (table["end"] > self.start) & (table["start"] < self.end)]

    def select_intervals(self, table: pd.DataFrame) -> np.ndarray:
        """Return the start and end of the rows that overlap the window, with shape (n, 2)."""
        return get_intervals(self.select_rows(table))

    def create_subwindow(self, start: int, length: int) -> Window:
        """Return the window of `length` at `start`, shifted and, if necessary, shortened to lie inside this one."""
        start = max(self.start, min(start, self.end - length))
        return Window(self.chrom, start, min(self.end, start + length))


def get_intervals(table: pd.DataFrame) -> np.ndarray:
    """Return the `start` and `end` columns, with shape (n, 2)."""
    return table[["start", "end"]].to_numpy(np.int64)


def get_lengths(table: pd.DataFrame) -> pd.Series:
    return table["end"] - table["start"]


def get_analyzed_windows(result: RecordedResult) -> dict[str, Window]:
    """Return the window that `result` covers on each chromosome that was not skipped."""
    region = result.run["parameters"].get("region")
    _, start, end = parse_region(str(region or "all"))
    return {
        chrom: Window(chrom, start, min(end or record["length"], record["length"]))
        for chrom, record in result.run["chromosomes"].items()
        if "skip" not in record
    }
