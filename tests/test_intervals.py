"""Interval operations against the sets of integers that the intervals cover."""

from itertools import pairwise

import numpy as np
from hypothesis import given, strategies as st

from hiclear.core import intervals as operations

LENGTH = 40
POSITIONS = st.integers(0, LENGTH)
INTERVALS = st.lists(st.sets(POSITIONS, min_size=2, max_size=2).map(sorted), max_size=8).map(
    lambda rows: np.array(rows, np.int64).reshape(-1, 2)
)
BIN_EDGES = st.sets(POSITIONS, min_size=2).map(lambda edges: np.array(sorted(edges)))


def expand(intervals):
    return {position for start, end in intervals.tolist() for position in range(start, end)}


def assert_sorted_and_separated(intervals):
    assert (np.diff(intervals.ravel()) > 0).all()


@given(st.lists(st.booleans()))
def test_runs_cover_exactly_the_true_entries(mask):
    runs = operations.find_runs(np.array(mask, bool))
    assert expand(runs) == set(np.flatnonzero(mask).tolist())
    assert_sorted_and_separated(runs)


@given(INTERVALS)
def test_merging_keeps_the_covered_positions(intervals):
    merged = operations.merge_intervals(intervals)
    assert expand(merged) == expand(intervals)
    assert_sorted_and_separated(merged)


@given(INTERVALS, st.sets(POSITIONS, min_size=2, max_size=2).map(sorted))
def test_the_complement_is_the_rest_of_the_range(intervals, limits):
    complement = operations.complement_intervals(intervals, *limits)
    assert expand(complement) == set(range(*limits)) - expand(intervals)
    assert_sorted_and_separated(complement)


@given(INTERVALS, BIN_EDGES)
def test_a_bin_is_covered_if_it_shares_a_position(intervals, bin_edges):
    expected = [not expand(intervals).isdisjoint(range(*edges)) for edges in pairwise(bin_edges)]
    assert operations.mark_covered_bins(bin_edges, intervals).tolist() == expected


@given(INTERVALS, BIN_EDGES)
def test_bin_sums_match_sums_over_positions(intervals, bin_edges):
    values = np.cos(np.arange(len(intervals)))
    by_position = np.zeros(LENGTH)
    for (start, end), value in zip(intervals, values, strict=True):
        by_position[start:end] += value
    expected = [by_position[start:end].sum() for start, end in pairwise(bin_edges)]
    np.testing.assert_allclose(operations.sum_over_bins(intervals, values, bin_edges), expected, atol=1e-9)


@given(st.lists(st.integers(-5, LENGTH + 5), min_size=1).map(np.array), BIN_EDGES)
def test_no_target_is_closer_than_the_nearest(points, targets):
    distances = abs(points - targets[operations.find_nearest(points, targets)])
    assert distances.tolist() == abs(points[:, None] - targets).min(axis=1).tolist()
