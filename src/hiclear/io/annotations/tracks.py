"""Genomic tracks from bedGraph, BED, bigWig, tables with a header, gene annotations or a genome FASTA."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyBigWig

from hiclear.core.arguments import Table, get_source_name
from hiclear.core.chromosomes import require_common_chromosomes
from hiclear.core.errors import InputError
from hiclear.core.intervals import sum_over_bins
from hiclear.io.annotations.fasta import WINDOW_BP, is_fasta, read_base_counts
from hiclear.io.annotations.genes import is_gff_file, read_gene_table
from hiclear.io.annotations.track_columns import split_column_selector
from hiclear.io.annotations.track_tables import TrackTable, read_track_table
from hiclear.io.files import detect_format


def _divide_or_nan(sums: np.ndarray, totals: np.ndarray) -> np.ndarray:
    return np.divide(sums, totals, out=np.full(len(sums), np.nan), where=totals > 0)


def _average_over_bins(intervals: np.ndarray, values: np.ndarray, bin_edges: np.ndarray) -> np.ndarray:
    covered_bp = sum_over_bins(intervals, np.ones(len(intervals)), bin_edges)
    return _divide_or_nan(sum_over_bins(intervals, values, bin_edges), covered_bp)


class GenomeTrack(ABC):
    """A numeric signal, or intervals such as genes or peaks. It is queried with the chromosome names of a map."""

    quantity: str  # what `compute_bin_means` returns, such as "column E1"
    has_signal = True  # false for intervals without values that tile the genome, whose coverage is constant

    def __init__(self, name: str, track_chroms: Collection[str], map_chroms: Collection[str], map_name: object) -> None:
        self.name = name
        matches = require_common_chromosomes(track_chroms, map_chroms, source=name, other=map_name)
        self._track_chroms = {map_chrom: track_chrom for track_chrom, map_chrom in matches.items()}

    @property
    def description(self) -> str:
        return f"{self.quantity} of {self.name}"

    def __contains__(self, chrom: str) -> bool:
        return chrom in self._track_chroms

    def compute_bin_means(self, chrom: str, bin_edges: np.ndarray) -> np.ndarray:
        """Return each bin's mean signal over the bases that have a value, or its mean interval coverage.

        A bin without signal, and every bin of a chromosome that the track lacks, is NaN.
        """
        if chrom not in self:
            return np.full(len(bin_edges) - 1, np.nan)
        return self._compute_bin_means(self._track_chroms[chrom], bin_edges)

    def get_intervals(self, chrom: str) -> np.ndarray | None:
        """Return the starts and ends with shape (n, 2), or None if the track is a signal."""
        return None

    def get_colors(self, chrom: str) -> np.ndarray | None:
        """Return the hexadecimal colour of each of `get_intervals`, or None if the track has no colours."""
        return None

    @abstractmethod
    def _compute_bin_means(self, track_chrom: str, bin_edges: np.ndarray) -> np.ndarray: ...


class _TableTrack(GenomeTrack):
    def __init__(self, name: str, table: TrackTable, map_chroms: Collection[str], map_name: object) -> None:
        self.quantity = table.quantity
        self.has_signal = table.has_signal
        self._no_rows = table.rows[:0]
        self._rows_by_chrom = {str(chrom): rows for chrom, rows in table.rows.groupby("chrom", sort=False)}
        super().__init__(name, self._rows_by_chrom, map_chroms, map_name)

    def _get_rows(self, chrom: str) -> pd.DataFrame:
        return self._rows_by_chrom[self._track_chroms[chrom]] if chrom in self else self._no_rows

    def get_intervals(self, chrom: str) -> np.ndarray | None:
        rows = self._get_rows(chrom)
        return None if "value" in rows and "color" not in rows else rows[["start", "end"]].to_numpy()

    def get_colors(self, chrom: str) -> np.ndarray | None:
        rows = self._get_rows(chrom)
        return rows["color"].to_numpy() if "color" in rows else None

    def _compute_bin_means(self, track_chrom: str, bin_edges: np.ndarray) -> np.ndarray:
        rows = self._rows_by_chrom[track_chrom]
        if "value" in rows:
            rows = rows[np.isfinite(rows["value"])]
            return _average_over_bins(rows[["start", "end"]].to_numpy(), rows["value"].to_numpy(), bin_edges)
        return sum_over_bins(rows[["start", "end"]].to_numpy(), np.ones(len(rows)), bin_edges) / np.diff(bin_edges)


class _GeneTrack(_TableTrack):
    """Counts each gene once. Coverage would favour long genes, which are common in inactive chromatin."""

    def _compute_bin_means(self, track_chrom: str, bin_edges: np.ndarray) -> np.ndarray:
        midpoints = self._rows_by_chrom[track_chrom][["start", "end"]].mean(axis=1)
        return np.histogram(midpoints, bin_edges)[0] / np.diff(bin_edges)


class _FastaTrack(GenomeTrack):
    quantity = "the GC content"

    def __init__(self, path: str, map_chroms: Collection[str], map_name: object) -> None:
        self._base_counts = read_base_counts(path)
        super().__init__(path, self._base_counts, map_chroms, map_name)

    def _compute_bin_means(self, track_chrom: str, bin_edges: np.ndarray) -> np.ndarray:
        cumulative_counts = np.cumulative_sum(self._base_counts[track_chrom], axis=1, dtype=float, include_initial=True)
        window_edges = np.arange(cumulative_counts.shape[1]) * WINDOW_BP
        at_counts, gc_counts = (np.diff(np.interp(bin_edges, window_edges, row)) for row in cumulative_counts)
        return _divide_or_nan(gc_counts, at_counts + gc_counts)


class _BigWigTrack(GenomeTrack):
    quantity = "the signal"

    def __init__(self, path: str, map_chroms: Collection[str], map_name: object) -> None:
        self.name = path
        self._absolute_path = str(Path(path).absolute())
        with self._open_file() as file:
            self._chromsizes = file.chroms()
        super().__init__(path, self._chromsizes, map_chroms, map_name)

    @contextmanager
    def _open_file(self) -> Iterator[Any]:
        try:
            with pyBigWig.open(self._absolute_path) as file:
                yield file
        except RuntimeError as error:
            raise InputError(f"{self.name}: the file is damaged or incomplete; download or copy it again") from error

    def _compute_bin_means(self, track_chrom: str, bin_edges: np.ndarray) -> np.ndarray:
        clipped_edges = bin_edges.clip(0, self._chromsizes[track_chrom]).tolist()
        with self._open_file() as file:
            means = [
                _compute_bigwig_mean(file, track_chrom, start, end) if start < end else None
                for start, end in pairwise(clipped_edges)
            ]
        return np.array(means, float)


def _compute_bigwig_mean(file: Any, chrom: str, start: int, end: int) -> float:
    """Return the mean of the finite values from `start` to `end`."""
    (mean,) = file.stats(chrom, start, end, exact=True)
    if mean is not None and np.isfinite(mean):
        return mean
    # pyBigWig gives None both for a bin without values and for one that includes a NaN.
    rows = np.array(file.intervals(chrom, start, end) or (), float).reshape(-1, 3)
    rows = rows[np.isfinite(rows[:, 2])]
    return _average_over_bins(rows[:, :2].astype(np.int64), rows[:, 2], np.array([start, end]))[0]


def open_track(source: Table, chromosomes: Collection[str], *, map_name: object) -> GenomeTrack:
    """Open a track, detecting its format from its content. A path may be `FILE::COLUMN`, with a name or a number.

    The track must have at least one of `chromosomes`, which are those of the map named `map_name`.
    """
    if isinstance(source, pd.DataFrame):
        return _TableTrack(get_source_name(source, "the track"), read_track_table(source), chromosomes, map_name)
    path, selector = split_column_selector(source)
    track: GenomeTrack
    if detect_format(path) == "bigwig":
        track = _BigWigTrack(path, chromosomes, map_name)
    elif is_fasta(path):
        track = _FastaTrack(path, chromosomes, map_name)
    elif is_gff_file(path):
        genes = read_gene_table(path, chromosomes, map_name=map_name)
        track = _GeneTrack(path, TrackTable(genes, "the gene density"), chromosomes, map_name)
    else:
        return _TableTrack(path, read_track_table(path, selector), chromosomes, map_name)
    if selector is not None:
        raise InputError(f"{path}: has no columns to choose from, got {selector!r}; remove ::{selector}")
    return track
