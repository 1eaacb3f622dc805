"""Binning a stream of read pairs, in memory proportional to the number of pixels rather than of reads."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from hiclear.core.chromosomes import get_natural_sort_key
from hiclear.io.maps.memory import MemoryMap
from hiclear.io.maps.tiling import Bins, build_uniform_bins
from hiclear.io.maps.triangle import Pixels, encode_pixel_keys, normalize_count_dtype
from hiclear.io.row_errors import RowRejector

_DEFAULT_RESOLUTION_BP = 1000
_SMALL_GENOME_RESOLUTION_BP = 100
_MAX_SMALL_GENOME_BP = 50_000_000
_MIN_BATCH_SIZE = 2**22  # read pairs that are buffered before they are merged into the counts


class _ReadEnds(NamedTuple):
    """One of the two ends of each read pair in a chunk."""

    chroms: list[str]
    chrom_codes: np.ndarray  # indices into `chroms`
    positions: np.ndarray  # 1-based

    def find_bins(self, bins: Bins) -> np.ndarray:
        offsets = np.array([bins.ranges[chrom].start if chrom in bins.ranges else 0 for chrom in self.chroms], np.int64)
        return offsets[self.chrom_codes] + np.maximum(self.positions - 1, 0) // bins.resolution


def _find_run_starts(sorted_keys: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.append(True, sorted_keys[1:] != sorted_keys[:-1]))


class PairBinner:
    """Counts read pairs per pixel.

    Args:
        source: The file's name, for messages.
        resolution: The bin size in bp, or None for a default that depends on the size of the genome.
        declared_sizes: The chromosome lengths from the file's header. If empty, each chromosome ends at its last read,
            and chromosomes are sorted naturally (chr2 before chr10).
    """

    def __init__(self, source: str, resolution: int | None, declared_sizes: dict[str, int]) -> None:
        self._source = source
        self._resolution = resolution
        self._chromsizes = dict(declared_sizes)
        self._has_declared_sizes = bool(declared_sizes)
        self._bins: Bins | None = None
        self._keys = np.zeros(0, np.int64)  # the pixels counted so far, from `encode_pixel_keys`
        self._counts = np.zeros(0, np.int64)
        self._batch: list[tuple[_ReadEnds, _ReadEnds]] = []
        self._batch_weights: list[np.ndarray] = []

    @property
    def is_empty(self) -> bool:
        return not self._batch and not len(self._keys)

    def add_pairs(self, pairs: pd.DataFrame, reject_rows: RowRejector) -> None:
        """Add rows of chrom1, pos1, chrom2, pos2 and optionally count. The chromosome columns are categorical."""
        if len(pairs):
            self._batch.append((self._extract_ends(pairs, 1, reject_rows), self._extract_ends(pairs, 2, reject_rows)))
            if "count" in pairs:
                self._batch_weights.append(pairs["count"].to_numpy())
        batch_size = sum(len(first_ends.positions) for first_ends, _ in self._batch)
        if batch_size > max(_MIN_BATCH_SIZE, len(self._keys) // 2):
            self._merge_batch()

    def build_map(self, format: str) -> MemoryMap:
        if self._batch:
            self._merge_batch()
        rows = (self._keys >> 32).astype(np.int32)
        columns = self._keys.astype(np.int32)
        return MemoryMap(
            self._source,
            self._update_bins(),
            Pixels(rows, columns, normalize_count_dtype(self._counts)),
            format=format,
            has_native_resolution=self._resolution is not None,
            has_declared_sizes=self._has_declared_sizes,
        )

    def _extract_ends(self, pairs: pd.DataFrame, end: int, reject_rows: RowRejector) -> _ReadEnds:
        """Return end 1 or 2 of `pairs`, after checking its positions against the chromosome lengths."""
        chroms = pairs[f"chrom{end}"].array
        ends = _ReadEnds(chroms.categories.tolist(), chroms.codes, pairs[f"pos{end}"].to_numpy())
        if not self._has_declared_sizes:
            self._extend_chromosomes(ends)
        sizes = np.array([self._chromsizes.get(chrom, -1) for chrom in ends.chroms])[ends.chrom_codes]
        is_outside = (ends.positions < 0) | (ends.positions > sizes)
        if is_outside.any():
            is_undeclared = pd.Series((sizes < 0) & self._has_declared_sizes, pairs.index)
            reject_rows(is_undeclared, "its chromosome has no #chromsize line; add one, or remove all #chromsize lines")
            reject_rows(
                pd.Series(is_outside, pairs.index), "the position lies outside its chromosome; check the assembly"
            )
        return ends

    def _extend_chromosomes(self, ends: _ReadEnds) -> None:
        max_positions = np.full(len(ends.chroms), -1)
        np.maximum.at(max_positions, ends.chrom_codes, ends.positions)
        for chrom, max_position in zip(ends.chroms, max_positions.tolist(), strict=True):
            if max_position >= 0:
                self._chromsizes[chrom] = max(max_position, self._chromsizes.get(chrom, 1))

    def _update_bins(self) -> Bins:
        """Rebuild the bins for the current chromosome lengths, and move the existing counts onto them."""
        chromsizes = self._chromsizes
        if not self._has_declared_sizes:
            chromsizes = {chrom: chromsizes[chrom] for chrom in sorted(chromsizes, key=get_natural_sort_key)}
        is_small_genome = sum(chromsizes.values()) <= _MAX_SMALL_GENOME_BP
        default_resolution = _SMALL_GENOME_RESOLUTION_BP if is_small_genome else _DEFAULT_RESOLUTION_BP
        old_bins = self._bins
        self._bins = build_uniform_bins(self._source, chromsizes, self._resolution or default_resolution)
        if old_bins and old_bins.chromsizes != chromsizes:
            chrom_codes = np.repeat(np.arange(len(old_bins.chromsizes)), np.diff(old_bins.offsets))
            old_starts = (np.arange(len(chrom_codes)) - old_bins.offsets[chrom_codes]) * old_bins.resolution
            new_indices = _ReadEnds(list(old_bins.chromsizes), chrom_codes, old_starts + 1).find_bins(self._bins)
            self._keys = encode_pixel_keys(new_indices[self._keys >> 32], new_indices[self._keys & 0xFFFFFFFF])
        return self._bins

    def _merge_batch(self) -> None:
        """Add the buffered read pairs to the sorted keys and their counts."""
        bins = self._update_bins()
        keys = np.concatenate(
            [encode_pixel_keys(first.find_bins(bins), second.find_bins(bins)) for first, second in self._batch]
        )
        if self._batch_weights:
            counts = np.concatenate(self._batch_weights)
        else:
            keys.sort()
            run_starts = _find_run_starts(keys)
            counts = np.diff(run_starts, append=len(keys))
            keys = keys[run_starts]
        if self._batch_weights or len(self._keys):
            keys = np.append(self._keys, keys)
            counts = np.append(self._counts, counts)
            order = np.argsort(keys, kind="stable")  # a stable sort merges presorted runs quickly
            keys = keys[order]
            run_starts = _find_run_starts(keys)
            keys = keys[run_starts]
            counts = np.add.reduceat(counts[order], run_starts)
        self._keys = keys
        self._counts = counts
        self._batch = []
        self._batch_weights = []
