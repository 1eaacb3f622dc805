"""Finding rearrangement breakpoints: loci where the sample's genome is not contiguous as the reference is."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from hiclear.analyses.call import fitted_constants
from hiclear.analyses.call.boundaries.scores import compute_flank_sums, find_local_maxima
from hiclear.core.band import Band, Mapper
from hiclear.core.intervals import find_runs
from hiclear.core.jit import jit_compile
from hiclear.model.banded import refit_background
from hiclear.model.boxes import count_box_reads
from hiclear.model.capture_regions import mask_across_edges
from hiclear.model.chromosome import ChromosomeModel, ReplicateModel

_WINDOW_BANDWIDTHS = 4, 8, 16
# Observed / expected across a breakpoint must also be under this fraction of that across the map's strong boundaries.
_MAX_FRACTION_OF_BOUNDARY_RATIO = 0.4
_STRONG_BOUNDARY_PERCENTILE = 3
_MAX_CANDIDATE_RATIO = 0.65  # observed / expected across a bin that is tested as the end of an inversion
_MIN_FLANK_COVERAGE = 0.7
_FAR_DIAGONAL_FRACTION = 0.1  # of the band, at its outer edge
_MAX_FAR_CONTACT_FOLD = 3  # allows for the bias near a breakpoint, which absorbs the lost contacts
_MIN_JUNCTION_RATIO = 2.5  # observed / expected between loci that are adjacent in the sample


class Breakpoints(NamedTuple):
    intervals: np.ndarray  # rows of two bin edges, which are equal for a point
    kind: list[str]
    contact_ratio: np.ndarray  # observed / expected across each


class _SquareReads(NamedTuple):
    observed: np.ndarray
    expected: np.ndarray

    def compute_ratio(self, standard_errors: float = 0) -> np.ndarray:
        """Return observed / expected, plus `standard_errors` for a bound. It is 1 where nothing is expected."""
        bound = (np.sqrt(self.observed + 0.25) + standard_errors / 2) ** 2
        return np.divide(bound, self.expected, out=np.ones_like(bound), where=self.expected > 0.5)


def _count_reads_across(model: ChromosomeModel, bins: np.ndarray, size_bins: int, mapper: Mapper = map) -> _SquareReads:
    """Count the reads between the `size_bins` upstream and downstream of each bin.

    The bin itself is left out, since one that holds a breakpoint contacts both flanks.
    """
    boxes = np.stack([bins - size_bins, bins, bins + 1, bins + 1 + size_bins])
    return _SquareReads(*count_box_reads(model, boxes, mapper))


def _mark_disconnected(
    bins: np.ndarray, smallest_window: _SquareReads, max_ratio: float, windows_bins: list[int], model: ChromosomeModel
) -> np.ndarray:
    """Mark the `bins` whose ratio is significantly under `max_ratio` in one window, and low in every smaller one."""
    tested = np.flatnonzero(smallest_window.compute_ratio()[bins] < 2 * max_ratio)
    by_window = [_count_reads_across(model, bins[tested], size_bins) for size_bins in windows_bins]
    is_low_so_far = np.maximum.accumulate([reads.compute_ratio() for reads in by_window]) < 2 * max_ratio
    is_significant = np.array([reads.compute_ratio(2) for reads in by_window]) < max_ratio
    # The smallest window alone would mistake an unmappable interval for a breakpoint.
    return np.isin(np.arange(len(bins)), tested[(is_significant & is_low_so_far).any(axis=0) & is_low_so_far[1]])


def _mark_beyond_insulation(
    bins: np.ndarray, max_ratio: float, windows_bins: list[int], model: ChromosomeModel
) -> np.ndarray:
    """Mark the `bins` across which the contacts show either of two signs that no boundary gives.

    The flanks of a boundary are still joined. So they contact more than loci at the band's maximum distance do, and at
    long range their contacts recover. The flanks of a breakpoint fail the first, unless some cells lack it, and then
    they fail the second.
    """
    width_bins = model.measured_width_bins
    far_reads = model.decay_reads[round((1 - _FAR_DIAGONAL_FRACTION) * width_bins) : width_bins + 1].mean()
    is_distant = np.ones(len(bins), bool)
    for size_bins in windows_bins[:2]:
        distances = np.add.outer(np.arange(size_bins), np.arange(size_bins)) + 2
        far_ratio = far_reads / max(model.decay_reads.take(distances, mode="clip").mean(), 1e-30)
        is_distant &= _count_reads_across(model, bins, size_bins).compute_ratio(-1) < _MAX_FAR_CONTACT_FOLD * far_ratio
    outer, inner = (_count_reads_across(model, bins, max(1, width_bins // divisor)) for divisor in (2, 4))
    long_range = _SquareReads(*np.subtract(outer, inner).clip(0))
    return is_distant | (long_range.compute_ratio(2) < max_ratio)


@jit_compile
def _sum_square_counts(counts: np.ndarray, bottom: np.ndarray, left: np.ndarray, size_bins: int) -> np.ndarray:
    """Sum an upper band over the squares that end before row `bottom` and start at column `left`."""
    sums = np.zeros(len(bottom))
    for square in range(len(bottom)):
        for i in range(max(0, bottom[square] - size_bins), min(bottom[square], len(counts))):
            for value in counts[i, max(1, left[square] - i) : left[square] - i + size_bins]:
                sums[square] += value
    return sums


def _count_raw_reads(model: ChromosomeModel, bottom: np.ndarray, left: np.ndarray, size_bins: int) -> np.ndarray:
    """Count the reads in squares without bias correction: near a breakpoint, the bias absorbs the lost contacts."""
    by_replicate = [
        _sum_square_counts(background.counts, bottom, left, size_bins) * background.reads_per_count
        for background in model.fine_models
    ]
    return np.sum(by_replicate, axis=0)


def _compute_lower_bound(reads: np.ndarray) -> np.ndarray:
    """Return Poisson counts less two standard errors."""
    return (np.sqrt(reads) - 1).clip(0) ** 2


def _mark_inversion_ends(edges: np.ndarray, size_bins: int, model: ChromosomeModel) -> np.ndarray:
    """Mark the bin `edges` that are an end of an inversion.

    Two ends have four flanks, which can be paired in three ways. In an inversion, the outer flank of each end contacts
    the inner flank of the other. Bias cancels, since every pairing uses each flank once.
    """
    distance = edges[None] - edges[:, None]
    first, last = np.nonzero((distance >= 3 * size_bins) & (distance <= model.scale.band_width_bins - 2 * size_bins))
    count_reads = partial(_count_raw_reads, model, size_bins=size_bins)

    start, end = edges[first], edges[last]
    inverted_pairing = _compute_lower_bound(count_reads(start, end - size_bins))
    inverted_pairing *= _compute_lower_bound(count_reads(start + size_bins, end))
    reads_across = count_reads(edges, edges) + 1
    exceeds_reference = inverted_pairing > reads_across[first] * reads_across[last]
    first, last, inverted_pairing = (values[exceeds_reference] for values in (first, last, inverted_pairing))

    start, end = edges[first], edges[last]
    inner_reads = count_reads(start + size_bins, end - size_bins) + 1
    outer_reads = count_reads(start, end) + 1
    is_inversion = inverted_pairing > _MIN_JUNCTION_RATIO**2 * inner_reads * outer_reads
    return np.isin(np.arange(len(edges)), np.append(first[is_inversion], last[is_inversion]))


def _find_deletions(size_bins: int, model: ChromosomeModel) -> tuple[np.ndarray, np.ndarray]:
    """Return the masked intervals whose flanks contact nearly as adjacent ones do, and their observed / expected."""
    gaps = find_runs(model.coverage == 0)
    lengths = np.diff(gaps)[:, 0]
    is_in_band = lengths + size_bins <= model.scale.band_width_bins
    gaps = gaps[(lengths >= size_bins) & is_in_band & (model.decay_reads[size_bins] > 0)]
    # An assembly gap is flanked by repeats, whose few reads map to both sides.
    upstream, downstream = compute_flank_sums(model.coverage, np.full(size_bins, 1 / size_bins))
    gaps = gaps[np.minimum(upstream[gaps[:, 0]], downstream[gaps[:, 1]]) > _MIN_FLANK_COVERAGE]
    start, end = gaps.T
    observed = _count_raw_reads(model, start, end, size_bins)
    outer_edges = start - size_bins, end + size_bins
    adjacent_reads = np.maximum(*(_count_raw_reads(model, edge, edge, size_bins) for edge in outer_edges)) + 1
    expected = adjacent_reads * model.decay_reads[end - start + size_bins] / model.decay_reads[size_bins]
    is_deletion = observed * _MIN_JUNCTION_RATIO**2 > adjacent_reads
    is_deletion &= (_compute_lower_bound(observed) > _MIN_JUNCTION_RATIO * expected) & (expected > 0)
    return gaps[is_deletion], observed[is_deletion] / expected[is_deletion]


def find_breakpoints(model: ChromosomeModel, mapper: Mapper = map) -> Breakpoints:
    """Find the inversions, deletions and other breakpoints of a chromosome, sorted by position."""
    windows_bins = [
        max(2 + index, round(bandwidths * model.scale.bandwidth_bins))
        for index, bandwidths in enumerate(_WINDOW_BANDWIDTHS)
    ]
    size_bins = min(windows_bins[0], model.scale.band_width_bins)
    bin_count = len(model.coverage)
    reads = _count_reads_across(model, np.arange(bin_count), size_bins, mapper)
    ratio = reads.compute_ratio()
    candidates = find_local_maxima((_MAX_CANDIDATE_RATIO - reads.compute_ratio(1)).clip(0), size_bins)
    max_ratio = min(
        fitted_constants.MAX_BREAKPOINT_RATIO,
        _MAX_FRACTION_OF_BOUNDARY_RATIO * float(np.percentile(ratio, _STRONG_BOUNDARY_PERCENTILE)),
    )
    # The breakpoint is at the edge towards the neighbouring bin whose square, which includes this bin, is emptier.
    is_downstream = ratio.take(candidates + 1, mode="clip") < ratio.take(candidates - 1, mode="clip")
    edges = (candidates + is_downstream).clip(1, bin_count - 1)
    # Long flanks have the reads to show a long inversion at low coverage. Only shorter ones fit inside a short one.
    is_inversion = np.any([_mark_inversion_ends(edges, size, model) for size in {size_bins, max(2, size_bins // 2)}], 0)
    is_break = _mark_disconnected(candidates, reads, max_ratio, windows_bins, model)
    is_break[is_break] = _mark_beyond_insulation(candidates[is_break], max_ratio, windows_bins, model)
    is_breakpoint = is_inversion | is_break
    deletions, deletion_ratios = _find_deletions(size_bins, model)

    intervals = np.concatenate([np.column_stack([edges, edges])[is_breakpoint], deletions])
    kinds = np.append(np.where(is_inversion, "inversion", "break")[is_breakpoint], ["deletion"] * len(deletions))
    contact_ratios = np.append(ratio[candidates[is_breakpoint]], deletion_ratios)
    order = np.argsort(intervals[:, 0], kind="stable")
    return Breakpoints(intervals[order], kinds[order].tolist(), contact_ratios[order])


def mask_across_breakpoints(model: ChromosomeModel, breakpoints: Breakpoints) -> ChromosomeModel:
    """Refit the model with every pixel across a breakpoint missing, as at a chromosome's end."""
    if not len(breakpoints.intervals):
        return model

    def mask_replicate(replicate: ReplicateModel) -> ReplicateModel:
        background = replicate.background
        edges = np.searchsorted(background.bin_edges, model.bin_edges[breakpoints.intervals[:, 0]])
        band = mask_across_edges(Band(background.counts, background.bin_edges, background.exposure), edges)
        return replace(
            replicate, background=refit_background(background, band.values, band.exposure, model.scale.bias_width_bins)
        )

    return ChromosomeModel([mask_replicate(replicate) for replicate in model.replicates], model.scale)
