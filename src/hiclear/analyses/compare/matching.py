"""Merging the boundaries and domains that were called in each condition into one list of each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hiclear.core.intervals import find_nearest

MATCH_TOLERANCE_BINS = 2


class MergedCalls(NamedTuple):
    """Sorted boundaries or domains, and the conditions in which each was called."""

    edges: np.ndarray  # bin edge indices: one for each boundary, or a row of start and end for each domain
    is_called: np.ndarray  # (conditions, calls)


def match_edges(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices into the sorted `first` and `second` of mutual nearest neighbours within the tolerance."""
    if not len(first) or not len(second):
        return np.zeros(0, int), np.zeros(0, int)
    nearest = find_nearest(first, second)
    is_mutual = find_nearest(second, first)[nearest] == np.arange(len(first))
    matched = np.flatnonzero(is_mutual & (abs(first - second[nearest]) <= MATCH_TOLERANCE_BINS))
    return matched, nearest[matched]


def mark_matched_edges(edges: np.ndarray, sorted_targets: np.ndarray) -> np.ndarray:
    """Return whether each of `edges` has a target within the tolerance."""
    if not len(sorted_targets):
        return np.zeros(edges.shape, bool)
    return abs(edges - sorted_targets[find_nearest(edges, sorted_targets)]) <= MATCH_TOLERANCE_BINS


def _compute_union(calls_by_condition: Sequence[np.ndarray]) -> MergedCalls:
    edges, inverse = np.unique(np.concatenate(calls_by_condition), axis=0, return_inverse=True)
    is_called = np.zeros((len(calls_by_condition), len(edges)), bool)
    is_called[np.repeat(np.arange(len(is_called)), list(map(len, calls_by_condition))), inverse] = True
    return MergedCalls(edges, is_called)


def _assign_consensus_edges(boundaries: Sequence[np.ndarray], strength: np.ndarray) -> np.ndarray:
    """Return the edge to which each edge moves. A strong boundary absorbs nearby ones of other conditions."""
    conditions_by_edge: dict[int, set[int]] = {}
    for condition, edges in enumerate(boundaries):
        for edge in edges.tolist():
            conditions_by_edge.setdefault(edge, set()).add(condition)
    offsets = [sign * distance for distance in range(1, MATCH_TOLERANCE_BINS + 1) for sign in (-1, 1)]
    consensus_edges = np.arange(len(strength))
    for edge in sorted(conditions_by_edge, key=lambda edge: (-strength[edge], edge)):
        conditions = conditions_by_edge.pop(edge, set())
        for neighbor in (edge + offset for offset in offsets if conditions):
            if neighbor in conditions_by_edge and conditions.isdisjoint(conditions_by_edge[neighbor]):
                conditions |= conditions_by_edge.pop(neighbor)
                consensus_edges[neighbor] = edge
    return consensus_edges


def merge_calls(
    boundaries: Sequence[np.ndarray], domains: Sequence[np.ndarray], strength: np.ndarray
) -> tuple[MergedCalls, MergedCalls]:
    """Return the consensus of the conditions' `boundaries`, and that of their `domains`, all as edge indices.

    Matching boundaries on different edges all move to the edge with the highest `strength`, and domain ends follow.
    """
    consensus_edges = _assign_consensus_edges(boundaries, strength)
    return (
        _compute_union([consensus_edges[edges] for edges in boundaries]),
        _compute_union([consensus_edges[edges] for edges in domains]),
    )


def match_listed_domains(boundaries: Sequence[np.ndarray], listed: np.ndarray) -> tuple[MergedCalls, MergedCalls]:
    """As `merge_calls`, for the user's `listed` domains and their ends.

    An end counts as called in a condition that has a boundary within the tolerance, and a domain if both its ends do.
    An interval that is no longer than the tolerance is one boundary, at its midpoint.
    """
    is_boundary = np.diff(listed) <= MATCH_TOLERANCE_BINS
    ends = np.where(is_boundary, listed.sum(axis=1, keepdims=True) // 2, listed)
    sites = np.unique(ends)
    return (
        MergedCalls(sites, np.array([mark_matched_edges(sites, edges) for edges in boundaries])),
        MergedCalls(listed, np.array([mark_matched_edges(listed, edges).all(axis=1) for edges in boundaries])),
    )
