"""Estimating a map's coverage along the genome from a small part of it. The result is the same for any file format."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from hiclear.core.band import Band, Mapper
from hiclear.core.intervals import NO_INTERVALS, find_runs, merge_intervals, sum_over_bins
from hiclear.core.lengths import format_length
from hiclear.core.limits import MIN_CHROMOSOME_BINS
from hiclear.core.skipping import SkipReason
from hiclear.io.maps.bands import BandShape, read_bands
from hiclear.io.maps.coarsen import find_stored_resolution, round_up_resolution
from hiclear.io.maps.contact_map import ContactMap
from hiclear.io.maps.map_set import MapSet

# Reads between two adjacent blocks. This is about the coverage at which a map shows ordinary domains.
SUFFICIENT_READS = 400

_BLOCK_BP = 250_000
_MIN_BLOCK_COUNT = 8  # in the longest chromosome
_PILOT_POINT_COUNT = 40
_MIN_PILOT_STRIDE = 9  # a denser pilot sample would save little
_MAX_UNIFORM_COVERAGE_RATIO = 8  # the maximum over the median
_MAX_CHROMOSOME_COUNT = 100
_MAX_CONTIG_BINS = 1000
_MIN_DRAFT_CONTIG_COUNT = 50
_MIN_CONTIG_BIN_READS = 3  # no command can use a bin with fewer

# The bands of blocks that have been read, by map, chromosome, block size and span in bp.
type BlockCache = dict[tuple[ContactMap, str, int, tuple[int, int]], Band]


class CoveragePoint(NamedTuple):
    """The contacts between the two blocks that meet at a position. Collapsed repeats add little to them."""

    chrom: str
    position_bp: int
    reads: float


def _compute_contig_coverage(contact_map: ContactMap, bin_bp: int, contigs: set[str]) -> dict[str, np.ndarray]:
    """Return each bin's cis contacts in `contigs`, reading each run of adjacent contigs in one pass.

    A nonzero pixel counts as at least one read.
    """
    stored_bp = find_stored_resolution(contact_map, bin_bp)
    bin_ranges = contact_map.get_bin_ranges(stored_bp)
    factor = bin_bp // stored_bp
    bin_count = max(bins.stop for bins in bin_ranges.values())
    offsets = np.array([*(bins.start for bins in bin_ranges.values()), bin_count])
    coverage = np.zeros(bin_count, np.float32)
    for start, stop in offsets[find_runs(np.array([name in contigs for name in bin_ranges]))].tolist():
        for pixels in contact_map.read_chromosomes(stored_bp, range(start, stop), _MAX_CONTIG_BINS * factor):
            rows = pixels.get_row_indices()
            contig_ends = offsets[np.searchsorted(offsets, rows, "right")]
            is_cis = (pixels.columns > rows) & (pixels.columns < contig_ends) & (abs(pixels.values) > 0)
            reads = np.maximum(pixels.values[is_cis], 1).astype(np.float32)
            np.add.at(coverage, rows[is_cis], reads)
            np.add.at(coverage, pixels.columns[is_cis], reads)
    return {
        name: np.add.reduceat(coverage[bins.start : bins.stop], np.arange(0, len(bins), factor))
        for name, bins in bin_ranges.items()
        if name in contigs
    }


def find_low_coverage_contigs(maps: MapSet, bin_bp: int) -> dict[str, SkipReason]:
    """Return the contigs of a draft assembly whose coverage is too low to be worth reading them individually."""
    contigs = [
        name for name, size in maps.chromsizes.items() if MIN_CHROMOSOME_BINS - 1 < size / bin_bp <= _MAX_CONTIG_BINS
    ]
    if len(contigs) < _MIN_DRAFT_CONTIG_COUNT:
        return {}
    detail = f"under {MIN_CHROMOSOME_BINS} bins of {format_length(bin_bp)} have {_MIN_CONTIG_BIN_READS} contacts"
    skip_reasons = dict.fromkeys(contigs, SkipReason(kind="empty", detail="no contacts near the diagonal"))
    for contact_map, file_names in zip(maps.maps, maps.local_names, strict=True):
        map_bin_bp = round_up_resolution(contact_map, bin_bp)
        candidates = {name: file_names[name] for name in skip_reasons if name in file_names}
        coverage = _compute_contig_coverage(contact_map, map_bin_bp, set(candidates.values()))
        for name, name_in_file in candidates.items():
            covered_bin_count = np.count_nonzero(coverage[name_in_file] >= _MIN_CONTIG_BIN_READS)
            if covered_bin_count >= MIN_CHROMOSOME_BINS * bin_bp / map_bin_bp:
                del skip_reasons[name]
            elif coverage[name_in_file].any():
                skip_reasons[name] = SkipReason(kind="too thin", detail=detail)
    return skip_reasons


class CoveragePlan(NamedTuple):
    """What `sample_coverage` reads."""

    map_indices: tuple[int, ...]  # the inputs with the finest bins
    chroms: tuple[str, ...]  # in the genome's order
    block_bp: int


def plan_coverage_sampling(maps: MapSet, bin_sizes_bp: tuple[int, ...]) -> CoveragePlan:
    """Select the inputs, chromosomes and block size. `bin_sizes_bp` holds a supported bin size for each input."""
    finest_bp = min(bin_sizes_bp)
    skipped = find_low_coverage_contigs(maps, finest_bp)
    sizes = {name: size for name, size in maps.chromsizes.items() if name not in skipped}
    longest = set(sorted(sizes, key=lambda name: -sizes[name])[:_MAX_CHROMOSOME_COUNT])
    chroms = tuple(name for name in sizes if name in longest and sizes[name] > (MIN_CHROMOSOME_BINS - 1) * finest_bp)
    max_block_bp = min(_BLOCK_BP, max(sizes.values(), default=0) // _MIN_BLOCK_COUNT)
    map_indices = tuple(index for index, bin_bp in enumerate(bin_sizes_bp) if bin_bp == finest_bp)
    return CoveragePlan(map_indices, chroms, finest_bp * max(1, max_block_bp // finest_bp))


def _list_block_boundaries(chrom_size: int, block_bp: int, blacklist: np.ndarray) -> np.ndarray:
    """Return the positions between adjacent blocks, of which `blacklist` covers less than half each."""
    block_edges = np.append(np.arange(0, chrom_size, block_bp), chrom_size)
    intervals = merge_intervals(blacklist)
    covered_bp = sum_over_bins(intervals, np.ones(len(intervals)), block_edges)
    is_masked = 2 * covered_bp >= np.diff(block_edges)
    return block_edges[1:-1][~is_masked[:-1] & ~is_masked[1:]]


def sample_coverage(
    maps: MapSet, plan: CoveragePlan, blacklist: Mapping[str, np.ndarray], mapper: Mapper, cache: BlockCache
) -> list[CoveragePoint]:
    """Measure the coverage at positions outside `blacklist`, in the genome's order.

    A small pilot sample suffices for a map with high, uniform coverage. Any other map is measured everywhere: its reads
    may all lie between the pilot's positions, and its low-coverage regions are cheap to read.
    """
    block_bp = plan.block_bp

    def measure_coverage(task: tuple[str, np.ndarray]) -> list[CoveragePoint]:
        chrom, positions = task
        span_bp = int(positions[0]) - block_bp, int(positions[-1]) + block_bp
        reads = np.zeros(len(positions))
        for index, (contact_map, name) in maps.get_chromosome_sources(chrom).items():
            if index in plan.map_indices and span_bp[0] < contact_map.chromsizes[name]:
                key = maps.maps[index], name, block_bp, span_bp
                if key not in cache:
                    (cache[key],) = read_bands(contact_map, name, [BandShape(block_bp, 1)], span_bp=span_bp)
                band = cache[key]
                upstream_blocks = np.searchsorted(band.bin_edges, positions - block_bp, "right") - 1
                reads += np.append(band.values[:, 1], 0)[upstream_blocks]
        return [CoveragePoint(chrom, *point) for point in zip(positions.tolist(), reads.tolist(), strict=True)]

    chromosome_tasks = []
    for chrom in plan.chroms:
        positions = _list_block_boundaries(maps.chromsizes[chrom], block_bp, blacklist.get(chrom, NO_INTERVALS))
        if len(positions):
            chromosome_tasks.append((chrom, positions))
    point_tasks = [(chrom, position) for chrom, positions in chromosome_tasks for position in positions[:, None]]
    stride = len(point_tasks) // _PILOT_POINT_COUNT
    if stride >= _MIN_PILOT_STRIDE:
        # These tasks are too small to benefit from threads.
        pilot = [point for (point,) in map(measure_coverage, point_tasks[stride // 2 :: stride])]
        pilot_reads = [point.reads for point in pilot]
        if np.median(pilot_reads) >= max(SUFFICIENT_READS, max(pilot_reads) / _MAX_UNIFORM_COVERAGE_RATIO):
            return pilot
    return [point for points in mapper(measure_coverage, chromosome_tasks) for point in points]
