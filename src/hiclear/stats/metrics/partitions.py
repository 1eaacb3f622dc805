"""Agreement between two labellings of the same items, with optional item weights."""

import numpy as np
from scipy import sparse


def _compute_joint_distribution(first: np.ndarray, second: np.ndarray, weights: np.ndarray | None) -> sparse.coo_array:
    """Return the contingency table of two labellings, normalised to sum to 1."""
    codes = tuple(np.unique(labels, return_inverse=True)[1] for labels in (first, second))
    table = sparse.coo_array((np.ones(len(first)) if weights is None else weights.astype(float), codes))
    table.sum_duplicates()
    return table / table.sum()


def compute_nmi(first: np.ndarray, second: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Return the mutual information divided by the larger entropy, as in Wang et al., or 1 if both have one label."""
    joint = _compute_joint_distribution(first, second, weights)
    if joint.shape == (1, 1):
        return 1.0
    row_sums = joint.sum(axis=1)
    column_sums = joint.sum(axis=0)
    mutual_information = joint.data @ np.log(joint.data / (row_sums[joint.row] * column_sums[joint.col]))
    max_entropy = max(-row_sums @ np.log(row_sums), -column_sums @ np.log(column_sums))
    return float(np.clip(mutual_information / max_entropy, 0, 1))


def compute_concordance(first: np.ndarray, second: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Return the measure of concordance (MoC), in [0, 1]."""
    joint = _compute_joint_distribution(first, second, weights)
    if joint.shape == (1, 1):
        return 1.0
    overlap_sum = (joint.data**2 / (joint.sum(axis=1)[joint.row] * joint.sum(axis=0)[joint.col])).sum()
    return float(np.clip((overlap_sum - 1) / (np.sqrt(joint.shape[0] * joint.shape[1]) - 1), 0, 1))


def find_innermost_intervals(intervals: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return the index of the shortest of `intervals` that contains each of the sorted `positions`, or -1."""
    interval_indexes = np.full(len(positions), -1)
    position_ranges = np.searchsorted(positions, intervals)
    for index in np.argsort(intervals[:, 0] - intervals[:, 1], kind="stable"):  # longest first
        start, stop = position_ranges[index]
        interval_indexes[start:stop] = index
    return interval_indexes


def intersect_partitions(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Split a chromosome at every start and end of two sets of domains, each with shape (n, 2).

    Return each segment's label in `first`, its label in `second`, and its length. A segment is labelled by its
    innermost domain, and each gap between domains has a label of its own.
    """
    edges = np.unique([*first.ravel(), *second.ravel()])
    starts = edges[:-1]

    def label_segments(domains: np.ndarray) -> np.ndarray:
        domain_indexes = find_innermost_intervals(domains, starts)
        gap_labels = len(domains) + np.searchsorted(np.sort(domains.ravel()), starts, "right")
        return np.where(domain_indexes >= 0, domain_indexes, gap_labels)

    return label_segments(first), label_segments(second), np.diff(edges)
