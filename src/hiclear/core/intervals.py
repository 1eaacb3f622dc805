"""Operations on half-open intervals of one chromosome, held as arrays with rows of start and end."""

import numpy as np

NO_INTERVALS = np.zeros((0, 2), np.int64)


def find_runs(mask: np.ndarray) -> np.ndarray:
    """Return the index intervals in which `mask` is True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def find_overlapped_bins(bin_edges: np.ndarray, intervals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first bin that each interval overlaps, and the bin after its last."""
    return np.searchsorted(bin_edges[1:], intervals[:, 0], "right"), np.searchsorted(bin_edges[:-1], intervals[:, 1])


def mark_covered_bins(bin_edges: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    """Return a mask of the bins that overlap any of the intervals."""
    first, stop = find_overlapped_bins(bin_edges, intervals)
    depth_changes = np.bincount(first, minlength=len(bin_edges)) - np.bincount(stop, minlength=len(bin_edges))
    return np.cumsum(depth_changes)[:-1] > 0


def complement_intervals(intervals: np.ndarray, start: int, end: int) -> np.ndarray:
    """Return the parts of the range from `start` to `end` that no interval covers."""
    edges = np.unique(np.append(intervals.clip(start, end), [start, end]))
    return edges[find_runs(~mark_covered_bins(edges, intervals))]


def merge_intervals(intervals: np.ndarray) -> np.ndarray:
    """Merge the intervals that touch or overlap, and sort them."""
    if not len(intervals):
        return NO_INTERVALS
    intervals = intervals[np.argsort(intervals[:, 0], kind="stable")]
    running_end = np.maximum.accumulate(intervals[:, 1])
    first_indices = np.flatnonzero(np.append(True, intervals[1:, 0] > running_end[:-1]))
    last_indices = np.append(first_indices[1:], len(intervals)) - 1
    return np.column_stack([intervals[first_indices, 0], running_end[last_indices]])


def find_nearest(points: np.ndarray, sorted_targets: np.ndarray) -> np.ndarray:
    """Return the index of the target nearest to each point. There must be at least one target."""
    return np.searchsorted((sorted_targets[1:] + sorted_targets[:-1]) / 2, points)


def sum_over_bins(intervals: np.ndarray, values: np.ndarray, bin_edges: np.ndarray) -> np.ndarray:
    """Return each bin's sum of value times overlap in bp. The intervals may overlap, and be in any order."""
    edges = np.unique(np.append(intervals, bin_edges))
    first, stop = np.searchsorted(edges, intervals).T
    segment_values = np.cumsum(np.bincount(first, values, len(edges)) - np.bincount(stop, values, len(edges)))[:-1]
    segment_bins = np.searchsorted(bin_edges, edges[:-1], "right")
    return np.bincount(segment_bins, segment_values * np.diff(edges), len(bin_edges) + 1)[1:-1]
