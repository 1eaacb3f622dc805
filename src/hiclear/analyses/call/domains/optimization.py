"""The best set of nested intervals, found exactly by dynamic programming.

Each pixel takes the level of the innermost domain that holds it. The objective is the variance that this explains, plus
each domain's own score. Trying every level for every domain makes it decompose over subtrees.

Anchors cut the chromosome into segments. Each table is indexed by a candidate's first anchor and length in segments.
"""

import numpy as np

from hiclear.core.jit import jit_compile


@jit_compile
def _solve_subtrees(
    excess: np.ndarray, weight: np.ndarray, scores: np.ndarray, levels: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each candidate's objective as a domain with its best descendants, its best level, and back pointers.

    For each level, a back pointer is the offset of the last child, or 0 if the last segment is in no child. A negative
    pointer p means that in a longer parent this whole candidate is the first child; its own pointer is then -1 - p.
    """
    anchor_count, length_count = scores.shape
    objective = np.full((anchor_count, length_count), -np.inf)
    best_level = np.zeros((anchor_count, length_count), np.int16)
    last_child = np.zeros((anchor_count, length_count, len(levels)), np.int16)
    prefix_gain = np.zeros((length_count, len(levels)))  # of the best children of a prefix, to a parent of each level
    for first in range(anchor_count - 1, -1, -1):
        for length in range(1, length_count):
            if scores[first, length:].max() == -np.inf:
                break
            gain = prefix_gain[length]
            pointers = last_child[first, length]
            for m in range(len(levels)):
                gain[m] = prefix_gain[length - 1, m]
            for offset in range(1, length):
                child_objective = objective[first + offset, length - offset]
                twice_excess = 2 * excess[first + offset, length - offset]
                child_weight = weight[first + offset, length - offset]
                earlier_gain = prefix_gain[offset]
                for m in range(len(levels)):
                    total = earlier_gain[m] + child_objective - levels[m] * (twice_excess - levels[m] * child_weight)
                    if total > gain[m]:
                        gain[m] = total
                        pointers[m] = offset
            for m in range(len(levels)):
                fit = levels[m] * (2 * excess[first, length] - levels[m] * weight[first, length])
                total = gain[m] + fit + scores[first, length]
                if total > objective[first, length]:
                    objective[first, length] = total
                    best_level[first, length] = m
            for m in range(len(levels)):
                fit = levels[m] * (2 * excess[first, length] - levels[m] * weight[first, length])
                total = objective[first, length] - fit
                if total > gain[m]:
                    gain[m] = total
                    pointers[m] = -1 - pointers[m]
    return objective, best_level, last_child


@jit_compile
def _solve_roots(gain: np.ndarray) -> np.ndarray:
    """Return, for the best outermost domains up to each anchor, the length of the one that ends there; 0 for none."""
    totals = np.zeros(len(gain))
    last_lengths = np.zeros(len(gain), np.int64)
    for end in range(1, len(gain)):
        totals[end] = totals[end - 1]
        for length in range(1, min(gain.shape[1], end + 1)):
            total = totals[end - length] + gain[end - length, length]
            if total > totals[end]:
                totals[end] = total
                last_lengths[end] = length
    return last_lengths


def find_best_hierarchy(
    excess: np.ndarray, weight: np.ndarray, scores: np.ndarray, levels: np.ndarray, background_level: float
) -> np.ndarray:
    """Mark the table entries that form the best hierarchy. A score of -inf excludes a candidate.

    Giving a candidate the level μ gains 2 μ excess - μ² weight. Pixels outside all domains have `background_level`.
    """
    objective, best_level, last_child = _solve_subtrees(excess, weight, scores, levels)
    root_lengths = _solve_roots(objective - background_level * (2 * excess - background_level * weight)).tolist()
    pending = []
    end = len(scores) - 1
    while end > 0:
        if root_lengths[end]:
            pending.append((end - root_lengths[end], root_lengths[end]))
        end -= root_lengths[end] or 1
    is_domain = np.zeros(scores.shape, bool)
    while pending:
        first, length = pending.pop()
        is_domain[first, length] = True
        pointers = last_child[first, : length + 1, best_level[first, length]].tolist()
        pointers[length] = max(pointers[length], -1 - pointers[length])  # a domain is not its own child
        end = length
        while end > 0:
            if pointers[end]:
                offset = max(pointers[end], 0)
                pending.append((first + offset, end - offset))
            end = pointers[end] or end - 1
    return is_domain
