"""Bins that tile every chromosome without gaps. Every reader presents its map on such bins."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hiclear.core.limits import MAX_BINS, MAX_COORDINATE_BP, check_limit


@dataclass(frozen=True)
class Bins:
    """The bins of a genome.

    Uniform bins start at multiples of the resolution, and a chromosome's last bin may be shorter or longer.
    """

    chromsizes: dict[str, int]
    resolution: int  # in bp; for variable-size bins, the median size
    offsets: np.ndarray  # the index of each chromosome's first bin, followed by the number of bins
    genome_edges: np.ndarray | None = None  # for variable-size bins: in bp along the concatenated chromosomes

    @property
    def count(self) -> int:
        return int(self.offsets[-1])

    @property
    def is_uniform(self) -> bool:
        return self.genome_edges is None

    @cached_property
    def ranges(self) -> dict[str, range]:
        """The genome-wide bin indices of each chromosome."""
        offsets = self.offsets.tolist()
        return dict(zip(self.chromsizes, map(range, offsets, offsets[1:], strict=False), strict=True))

    def get_edges(self, chrom: str) -> np.ndarray:
        """Return the n + 1 edges, in bp, of the n bins of `chrom`."""
        chrom_bins = self.ranges[chrom]
        if self.genome_edges is None:
            return np.append(np.arange(len(chrom_bins)) * self.resolution, self.chromsizes[chrom])
        return self.genome_edges[chrom_bins.start : chrom_bins.stop + 1] - self.genome_edges[chrom_bins.start]


def enumerate_within_groups(group_sizes: np.ndarray) -> np.ndarray:
    """Return each item's index within its group, for consecutive groups: sizes [2, 3] give [0, 1, 0, 1, 2]."""
    return np.arange(group_sizes.sum()) - np.repeat(np.cumsum(group_sizes) - group_sizes, group_sizes)


def _check_genome_limits(source: str, max_length_bp: int, bin_count: int) -> None:
    remedy = "check the coordinates and the resolution"
    check_limit(max_length_bp, MAX_COORDINATE_BP, source=source, quantity="a chromosome's length", remedy=remedy)
    check_limit(bin_count, MAX_BINS, source=source, quantity="the number of bins", remedy=remedy)


def build_uniform_bins(source: str, chromsizes: Mapping[str, int], resolution: int) -> Bins:
    """Divide `chromsizes` into bins of `resolution` bp. `source` names the input in error messages."""
    bin_counts = [-(-size // resolution) for size in chromsizes.values()]
    _check_genome_limits(source, max(chromsizes.values()), sum(bin_counts))
    return Bins(dict(chromsizes), resolution, np.cumsum([0, *bin_counts]))


def tile_chromosomes(
    source: str, chromsizes: Mapping[str, int], chrom_codes: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> tuple[Bins, np.ndarray]:
    """Fill the gaps around the given bins with empty bins. Return all bins, and the index of each given bin.

    `chrom_codes` index `chromsizes`, whose lengths are extended to cover their bins. The given bins must have a
    positive width, and must not overlap.
    """
    sizes = np.array(list(chromsizes.values()), np.int64)
    np.maximum.at(sizes, chrom_codes, ends)
    chromsizes = dict(zip(chromsizes, sizes.tolist(), strict=True))
    widths = ends - starts
    is_last = ends == sizes[chrom_codes]
    bin_size = int(widths.max() if is_last.all() else widths[~is_last].max())
    is_uniform = not (starts % bin_size).any() and ((widths == bin_size) | is_last).all()
    if is_uniform:
        bin_counts = -(-sizes // bin_size)
        bin_counts[chrom_codes[is_last]] = starts[is_last] // bin_size + 1  # a long last bin stays one bin
        _check_genome_limits(source, int(sizes.max()), int(bin_counts.sum()))
        bins = Bins(chromsizes, bin_size, np.append(0, np.cumsum(bin_counts)))
        return bins, bins.offsets[chrom_codes] + starts // bin_size
    median_size = int(np.median(widths))
    chrom_origins = np.append(0, np.cumsum(sizes))
    genome_starts = chrom_origins[chrom_codes] + starts
    genome_ends = chrom_origins[chrom_codes] + ends
    edges = np.unique(np.concatenate([chrom_origins, genome_starts, genome_ends]))
    # A long gap is split into empty bins of the median size. As one bin, it would make its flanks look adjacent.
    split_counts = np.maximum(1, np.diff(edges) // median_size)
    split_counts[np.searchsorted(edges, genome_starts)] = 1
    _check_genome_limits(source, int(sizes.max()), int(split_counts.sum()))
    tiled_starts = np.repeat(edges[:-1], split_counts) + enumerate_within_groups(split_counts) * median_size
    edges = np.append(tiled_starts, edges[-1])
    bins = Bins(chromsizes, median_size, np.searchsorted(edges, chrom_origins), edges)
    return bins, np.searchsorted(edges, genome_starts)
