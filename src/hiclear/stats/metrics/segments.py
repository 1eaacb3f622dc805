"""The common representation in which boundaries, domains and communities are scored."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_MAX_MERGE_DISTANCE_BP = 25_000


def _merge_domain_ends(domains: np.ndarray, max_distance_bp: float) -> np.ndarray:
    """Return the starts and ends of `domains`. Each run of them at most `max_distance_bp` apart becomes its mean."""
    ends = np.unique(domains)
    if not len(ends):
        return ends.astype(float)
    run_starts = np.flatnonzero(np.diff(ends, prepend=-np.inf) > max_distance_bp)
    return np.add.reduceat(ends, run_starts) / np.diff(run_starts, append=len(ends))


@dataclass(frozen=True)
class ChromosomeSegmentation:
    """The boundaries, domains or communities of one chromosome. Coordinates are in bp; intervals have shape (n, 2)."""

    boundaries: np.ndarray  # sorted positions
    domains: np.ndarray  # as given, or else the intervals between consecutive boundaries
    domain_labels: np.ndarray  # equal for the domains of one community
    elements: np.ndarray  # the input intervals, sorted
    element_labels: np.ndarray

    @classmethod
    def from_domains(cls, intervals: np.ndarray, tolerance_bp: int) -> Self:
        domains = np.unique(intervals, axis=0)
        labels = np.arange(len(domains))
        boundaries = _merge_domain_ends(domains, min(tolerance_bp, _MAX_MERGE_DISTANCE_BP))
        return cls(boundaries, domains, labels, domains, labels)

    @classmethod
    def from_boundaries(cls, intervals: np.ndarray) -> Self:
        boundaries = np.unique(intervals.mean(axis=1))
        domains = np.column_stack([boundaries[:-1], boundaries[1:]])
        return cls(boundaries, domains, np.arange(len(domains)), intervals, np.arange(len(intervals)))

    @classmethod
    def from_communities(
        cls, elements: np.ndarray, labels: np.ndarray, boundaries: np.ndarray, upstream_indexes: np.ndarray
    ) -> Self:
        """Build a segmentation from labelled elements. A negative label marks an unassigned element.

        `boundaries` are the positions at which the label changes, and `upstream_indexes` the element before each.
        """
        assigned_indexes = np.flatnonzero(labels >= 0)
        edges = np.concatenate([elements[assigned_indexes[:1], 0], boundaries, elements[assigned_indexes[-1:], 1]])
        domains = np.column_stack([edges[:-1], edges[1:]])
        domain_labels = labels[np.append(upstream_indexes, assigned_indexes[-1:])]
        return cls(np.unique(boundaries).astype(float), domains, domain_labels, elements, labels)
