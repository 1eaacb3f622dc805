"""The bins that all cells share, and the coarser bins on which they are compared."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from hiclear.analyses.cells.features import PixelIndex
from hiclear.core.chromosomes import get_natural_sort_key, match_chromosomes
from hiclear.core.errors import InputError
from hiclear.core.formatting import format_list
from hiclear.core.lengths import format_length
from hiclear.io.cells.contacts import DEFAULT_PAIR_RESOLUTION_BP, CellContacts
from hiclear.io.maps.tiling import Bins, build_uniform_bins

EXCLUDED_BIN = -1
# Of the longest chromosome. It gives 1 Mb for human and mouse, the scale of compartments, and bounds the memory.
_MAX_CHROMOSOME_BINS = 256
_MAX_GENOME_BINS = 6000
_MIN_CHROMOSOME_BINS = 8
# These would separate the cells by the donor's sex. Some pipelines put the assembly first, as in `mm10_chrX`.
_SEX_CHROMOSOME = re.compile(r"(.*_)?(chr)?[XYZW]", re.IGNORECASE)


class CellBins(NamedTuple):
    """The description of a cell's bins that a worker returns."""

    chromsizes: dict[str, int]
    resolution_bp: int | None  # None if the contacts fit any resolution
    has_declared_sizes: bool
    assembly: str

    @classmethod
    def from_contacts(cls, contacts: CellContacts) -> CellBins:
        resolution_bp = contacts.bins.resolution if contacts.has_fixed_resolution else None
        return cls(contacts.bins.chromsizes, resolution_bp, contacts.has_declared_sizes, contacts.assembly)


def _find_most_common[Value](values: Iterable[Value], default: Value) -> Value:
    counts = Counter(values)
    return max(counts, key=counts.__getitem__, default=default)


@dataclass(frozen=True)
class Genome:
    """The chromosomes and the resolution of the pooled maps."""

    chromsizes: dict[str, int]
    declared_sizes: dict[str, int]  # those of `chromsizes` that most cells' files declare
    resolution_bp: int
    is_resolution_given: bool
    assembly: str

    @classmethod
    def from_majority(cls, cells: Sequence[CellBins], resolution_bp: int | None) -> Genome:
        """Return the genome that most of `cells` have. `resolution_bp` is the user's choice, if any."""
        declared = _find_most_common(
            (tuple(cell.chromsizes.items()) if cell.has_declared_sizes else () for cell in cells), ()
        )
        stored_bp = _find_most_common((cell.resolution_bp for cell in cells), None)
        if resolution_bp and stored_bp and resolution_bp % stored_bp:
            raise InputError(
                f"resolution must be a multiple of the cells' bin size, {format_length(stored_bp)}, "
                f"got {format_length(resolution_bp)}"
            )
        genome = cls(
            dict(declared),
            dict(declared),
            resolution_bp or stored_bp or DEFAULT_PAIR_RESOLUTION_BP,
            resolution_bp is not None,
            _find_most_common((cell.assembly for cell in cells), "unknown"),
        )
        return genome.extend_chromosomes(cell.chromsizes for cell in cells if not genome.describe_mismatch(cell))

    @cached_property
    def bins(self) -> Bins:
        return build_uniform_bins("the cells", self.chromsizes, self.resolution_bp)

    def extend_chromosomes(self, cell_chromsizes: Iterable[Mapping[str, int]]) -> Genome:
        """Return a genome that covers all of `cell_chromsizes`. Undeclared chromosomes come last, in natural order."""
        sizes = dict(self.chromsizes)
        for chromsizes in cell_chromsizes:
            matches = match_chromosomes(chromsizes, sizes)
            for name, size in chromsizes.items():
                chrom = matches.get(name, name)
                sizes[chrom] = max(size, sizes.get(chrom, 0))
        undeclared = sorted(
            sizes.keys() - self.declared_sizes.keys(), key=lambda name: (get_natural_sort_key(name), name)
        )
        sizes = self.declared_sizes | {chrom: sizes[chrom] for chrom in undeclared}
        return Genome(sizes, self.declared_sizes, self.resolution_bp, self.is_resolution_given, self.assembly)

    def describe_mismatch(self, cell: CellBins) -> str:
        """Return how the bins of `cell` differ from this genome's, or "" if they are compatible."""
        cell_bp = cell.resolution_bp or self.resolution_bp
        if cell_bp != self.resolution_bp and (self.resolution_bp % cell_bp or not self.is_resolution_given):
            return f"its bins are {format_length(cell_bp)}, not {format_length(self.resolution_bp)}"
        matches = match_chromosomes(cell.chromsizes, self.chromsizes)
        if self.chromsizes and not matches:
            return f"its chromosomes are {format_list(cell.chromsizes)}, not {format_list(self.chromsizes)}"
        for name, chrom in matches.items():
            size = cell.chromsizes[name]
            expected_size = self.declared_sizes.get(chrom, size)
            if size != expected_size and (cell.has_declared_sizes or size > expected_size + cell_bp):
                return f"its {name} is {size:,} bp long, not {expected_size:,} bp"
        return ""


def locate_bins(bins: Bins, target: Bins) -> np.ndarray:
    """Return the bin of the uniform `target` that holds the start of each of `bins`, or EXCLUDED_BIN.

    A start beyond the end of its chromosome goes to the last bin.
    """
    indices = np.full(bins.count, EXCLUDED_BIN, np.int32)
    for name, chrom in match_chromosomes(bins.chromsizes, target.chromsizes).items():
        source_range = bins.ranges[name]
        target_range = target.ranges[chrom]
        local_indices = np.minimum(bins.get_edges(name)[:-1] // target.resolution, len(target_range) - 1)
        indices[source_range.start : source_range.stop] = target_range.start + local_indices
    return indices


@dataclass(frozen=True)
class EmbeddingBins:
    """The coarse bins on which cells are compared."""

    bins: Bins
    blacklist: Mapping[str, np.ndarray]  # rows of start and end in bp

    @cached_property
    def pixel_index(self) -> PixelIndex:
        return PixelIndex(tuple(np.diff(self.bins.offsets).tolist()))

    def locate_cell_bins(self, cell_bins: Bins) -> np.ndarray:
        """Return the coarse bin of each of `cell_bins`, or EXCLUDED_BIN if it is blacklisted or not selected."""
        indices = locate_bins(cell_bins, self.bins)
        for name, chrom in match_chromosomes(cell_bins.chromsizes, self.blacklist).items():
            edges = cell_bins.get_edges(name)
            starts, ends = self.blacklist[chrom].T
            # The number of intervals that start before a bin's end, less those that end before its start.
            overlap_counts = np.sort(starts).searchsorted(edges[1:]) - np.sort(ends).searchsorted(edges[:-1], "right")
            indices[cell_bins.ranges[name].start + np.flatnonzero(overlap_counts)] = EXCLUDED_BIN
        return indices


def choose_embedding_bins(genome: Genome, chroms: Sequence[str], blacklist: Mapping[str, np.ndarray]) -> EmbeddingBins:
    """Return bins on `chroms`, or by default on the autosomes, at a round multiple of the genome's resolution."""
    chroms = chroms or [chrom for chrom in genome.chromsizes if not _SEX_CHROMOSOME.fullmatch(chrom)]
    sizes = {chrom: genome.chromsizes[chrom] for chrom in chroms or genome.chromsizes}
    min_size_bp = max(max(sizes.values()) / _MAX_CHROMOSOME_BINS, sum(sizes.values()) / _MAX_GENOME_BINS)
    round_size_bp = next(size for power in count() for digit in (1, 2, 5) if (size := digit * 10**power) >= min_size_bp)
    bin_size_bp = -(-round_size_bp // genome.resolution_bp) * genome.resolution_bp
    long_sizes = {chrom: size for chrom, size in sizes.items() if size > (_MIN_CHROMOSOME_BINS - 1) * bin_size_bp}
    if not long_sizes:
        raise InputError(
            f"no selected chromosome has {_MIN_CHROMOSOME_BINS} bins of {format_length(bin_size_bp)}; "
            "give the cells at a finer resolution, or select longer chromosomes"
        )
    return EmbeddingBins(build_uniform_bins("the cells", long_sizes, bin_size_bp), blacklist)
