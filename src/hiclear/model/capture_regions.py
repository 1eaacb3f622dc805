"""The edges of a captured region, or of any region with far higher coverage than its neighbor.

If one end inside the region suffices for capture, the contacts across its edge have the same coverage as those within
it. No product of biases describes that, and the residual would be called as boundaries. So those pixels are masked.

An edge is a region's *start* if the coverage rises there, and its end otherwise.
"""

import numpy as np

from hiclear.core.band import Band
from hiclear.core.intervals import find_runs

_BLOCK_BINS = 12
_MIN_BLOCK_COUNT = 12
_MIN_COVERAGE_RATIO = 4  # inside over outside
_MIN_CROSSING_FRACTION = 0.3  # contacts across the edge over those inside; far lower beside an assembly gap


def _get_crossing_square(counts: np.ndarray, edge: int) -> np.ndarray:
    """Return the contacts between the block upstream of `edge` and the block downstream of it."""
    rows = np.arange(edge - _BLOCK_BINS, edge)[:, None]
    columns = np.arange(edge, edge + _BLOCK_BINS)
    return counts[rows, columns - rows]


def _locate_edge(counts: np.ndarray, bins: np.ndarray, is_start: bool) -> int:
    """Return the change point, among `bins`, of each bin's contacts in the direction of the low-coverage flank."""
    distances = np.arange(1, _BLOCK_BINS)
    rows = bins[:, None] - distances if is_start else bins[:, None]
    root_counts = np.sqrt(counts[rows, distances].sum(axis=1))
    midpoint = (root_counts[:_BLOCK_BINS].mean() + root_counts[-_BLOCK_BINS:].mean()) / 2
    cumulative_deviation = np.cumsum(root_counts - midpoint)
    return int(bins[cumulative_deviation.argmin() if is_start else cumulative_deviation.argmax()]) + 1


def _is_single_end_capture(counts: np.ndarray, edge: int, is_start: bool) -> bool:
    """Test whether nearly every bin just outside `edge` has about as many contacts with the inside as an inside bin."""
    inward_shift = _BLOCK_BINS if is_start else -_BLOCK_BINS
    # Each square is summed by its outer bins, so that unmappable bins are not averaged with the others.
    inside, crossing, outside = (
        _get_crossing_square(counts, edge + shift).sum(axis=int(is_start)) for shift in (inward_shift, 0, -inward_shift)
    )
    outside_bins = np.arange(edge - _BLOCK_BINS - 1, edge - 1) if is_start else np.arange(edge, edge + _BLOCK_BINS)
    outside_median = np.median(counts[outside_bins, 1])
    inside_median = np.median(counts[outside_bins + inward_shift, 1])
    if np.count_nonzero(crossing) < _BLOCK_BINS - 1 or inside_median <= _MIN_COVERAGE_RATIO * outside_median:
        return False
    outside_fraction = outside.sum() / max(inside.sum(), 1e-30)
    low_crossing_fraction, median_crossing_fraction = np.quantile(crossing / np.maximum(inside, 1e-30), [0.15, 0.5])
    # Under a product of biases, the crossing fraction would be the square root of `outside_fraction`.
    return bool(
        outside_fraction < 1 / _MIN_COVERAGE_RATIO
        and median_crossing_fraction > outside_fraction**0.25
        and low_crossing_fraction > _MIN_CROSSING_FRACTION
    )


def find_capture_edges(counts: np.ndarray) -> list[int]:
    """Return the sorted indices of the bin edges at which a captured region starts or ends in the band `counts`."""
    block_count = len(counts) // _BLOCK_BINS
    if counts.shape[1] < 2 * _BLOCK_BINS or block_count < _MIN_BLOCK_COUNT:
        return []
    # Medians of the first two diagonals, which are robust to isolated baits.
    near_counts = counts[: block_count * _BLOCK_BINS, 1:3].sum(axis=1)
    block_coverage = np.median(near_counts.reshape(block_count, -1), axis=1)
    blocks = np.arange(4, block_count - 4)
    offsets = np.arange(1, 5)[:, None]
    upstream = block_coverage[blocks - offsets]
    downstream = block_coverage[blocks + offsets]
    edges = set()
    for is_start, inside, outside in ((False, upstream, downstream), (True, downstream, upstream)):
        for start, stop in find_runs(inside[:2].min(axis=0) > _MIN_COVERAGE_RATIO * outside.max(axis=0)):
            bins = np.arange((blocks[start] - 1) * _BLOCK_BINS, (blocks[stop - 1] + 2) * _BLOCK_BINS)
            edge = _locate_edge(counts, bins, is_start)
            if _is_single_end_capture(counts, edge, is_start):
                edges.add(edge)
    return sorted(edges)


def mask_across_edges(band: Band, edge_indices: list[int] | np.ndarray) -> Band:
    """Return `band` with every pixel across one of the sorted `edge_indices` masked, as at a chromosome's end."""
    if not len(edge_indices):
        return band
    bins = np.arange(len(band.values))
    next_edges = np.append(edge_indices, sum(band.values.shape))[np.searchsorted(edge_indices, bins, "right")]
    is_retained = np.arange(band.values.shape[1]) < (next_edges - bins)[:, None]
    return Band(band.values * is_retained, band.bin_edges, band.exposure * is_retained)
