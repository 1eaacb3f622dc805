"""Classifying the change at each site. Two conditions give a change a direction, from the first to the second."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from hiclear.analyses.compare.change_classes import UNDIRECTED_CLASSES
from hiclear.analyses.compare.contrast import Contrast, TestedSites
from hiclear.analyses.compare.matching import MergedCalls, mark_matched_edges, match_edges

_MAX_ABSENT_STRENGTH_FRACTION = 0.5  # of the strength in the other condition, for an uncalled boundary to be absent
_MIN_EXCLUDED_STRENGTH = np.log(4 / 3)  # a weaker boundary is `same` if the loss of one this strong is excluded
_EXCLUDED_DOMAIN_CHANGE = np.log(1.5)  # a domain is `same` if this change of enrichment is excluded
_MAX_UNCHANGED_DIFFERENCE = np.log(4 / 3)  # of a boundary or a domain that is `same`
_MIN_SHIFT_LIMIT_BINS = 3
_DETECTION_Z = 3.5
_UPPER_BOUND_Z = 2.0


class ClassifiedCalls(NamedTuple):
    calls: MergedCalls
    tested: TestedSites
    change_classes: np.ndarray


def classify_unchanged(
    contrast: Contrast, excluded_change: np.ndarray | float, max_difference: np.ndarray | float, has_global_effect: bool
) -> np.ndarray:
    """Return the class that each site has unless its local change is significant.

    A site is `same` if a change of `excluded_change` would be detected and is excluded, and its values differ by less
    than `max_difference`. It is `global` if it is nearer to a significant global effect than to no change, and that
    effect explains most of any larger difference.
    """
    values = contrast.means.value
    weights = 1 / contrast.means.variance
    error = contrast.standard_error
    difference = np.ptp(values, axis=0)

    def excludes_change(measured: np.ndarray) -> np.ndarray:
        return np.maximum(_DETECTION_Z * error, measured + _UPPER_BOUND_Z * error) < excluded_change

    global_fit = contrast.null.fit_global_profile(values, weights)
    is_nearer_global = global_fit.chi_square < contrast.null.fit_flat_profile(values, weights).chi_square
    unexplained = np.ptp(global_fit.residuals, axis=0)
    is_resolved = excludes_change(unexplained) | (difference > _UPPER_BOUND_Z * error)
    is_explained = unexplained < np.maximum(max_difference, difference / 2)
    is_global = has_global_effect & is_nearer_global & is_resolved & is_explained
    is_same = excludes_change(difference) & (difference < max_difference)
    return np.select([~contrast.is_valid, is_global, is_same], ["undetermined", "global", "same"], "undetermined")


def select_classes(
    tested: TestedSites, fdr: float, pair_masks: Mapping[str, np.ndarray], unchanged: np.ndarray
) -> np.ndarray:
    """Return each site's class, which is that in `unchanged` unless a test is significant.

    A change between two conditions gets the first matching class of `pair_masks`, which is empty for more conditions.
    """
    is_changed = tested.q_values <= fdr
    masks_by_class = {name: is_changed & mask for name, mask in pair_masks.items()} or dict(
        zip(UNDIRECTED_CLASSES, (is_changed, tested.trend_q_values <= fdr), strict=True)
    )
    return np.select(list(masks_by_class.values()), list(masks_by_class), unchanged).astype(object)


def insert_changed_edges(boundaries: MergedCalls, changed_edges: np.ndarray) -> tuple[MergedCalls, np.ndarray]:
    """Merge `changed_edges` into `boundaries`. A boundary that matches a changed edge moves to that edge.

    The second result is the edge of each merged boundary before any move.
    """
    boundary_index, changed_index = match_edges(boundaries.edges, changed_edges)
    moved_edges = boundaries.edges.copy()
    moved_edges[boundary_index] = changed_edges[changed_index]
    new_edges = np.delete(changed_edges, changed_index)
    edges = np.append(moved_edges, new_edges)
    order = np.argsort(edges)
    is_called = np.pad(boundaries.is_called, ((0, 0), (0, len(new_edges))))[:, order]
    return MergedCalls(edges[order], is_called), np.append(boundaries.edges, new_edges)[order]


def _mark_shifted(calls: MergedCalls, a: np.ndarray, b: np.ndarray, is_changed: np.ndarray) -> np.ndarray:
    """Mark the pairs of consecutive changes between which one boundary moved, by less than half a median domain."""
    is_shifted = np.zeros(len(a), bool)
    called_edges = calls.edges[calls.is_called.any(axis=0)]
    max_shift_bins = max(_MIN_SHIFT_LIMIT_BINS, np.median(np.diff(called_edges)) / 2 if len(called_edges) > 2 else 0)
    gaps = np.diff(calls.edges)
    is_opposite = (b - a)[:-1] * (b - a)[1:] < 0
    candidates = np.flatnonzero(is_changed[:-1] & is_changed[1:] & is_opposite & (gaps <= max_shift_bins))
    for first in candidates[np.argsort(gaps[candidates], kind="stable")]:
        pair = [first, first + 1]
        source, target = pair if a[first] > b[first] else pair[::-1]
        has_one_call_each = (calls.is_called[:, pair].sum(axis=1) == 1).all()
        has_moved = a[source] > max(a[target], 0) and b[target] > max(b[source], 0)
        is_shifted[pair] |= has_one_call_each and has_moved and not is_shifted[pair].any()
    return is_shifted


def _get_boundary_masks(calls: MergedCalls, strengths: np.ndarray, is_changed: np.ndarray) -> dict[str, np.ndarray]:
    a, b = strengths
    in_a, in_b = calls.is_called
    is_boundary = (in_a | in_b) & (np.maximum(a, b) > 0)
    return {
        "shifted": _mark_shifted(calls, a, b, is_changed),
        "more_insulated": ~is_boundary & (b > a),
        "less_insulated": ~is_boundary,
        "gained": in_b & ~in_a & (a < _MAX_ABSENT_STRENGTH_FRACTION * b) & (b > -a),
        "lost": in_a & ~in_b & (b < _MAX_ABSENT_STRENGTH_FRACTION * a) & (a > -b),
        "stronger": b > a,
        "weaker": b <= a,
    }


def classify_boundaries(
    calls: MergedCalls, tested: TestedSites, fdr: float, has_global_effect: bool
) -> ClassifiedCalls:
    """Classify the boundaries `calls`. `same` requires the power to detect the boundary's loss."""
    strengths = tested.contrast.means.value
    is_changed = tested.q_values <= fdr
    mean_strength = np.average(strengths, axis=0, weights=1 / tested.contrast.means.variance)
    unchanged = classify_unchanged(
        tested.contrast, mean_strength.clip(_MIN_EXCLUDED_STRENGTH), _MAX_UNCHANGED_DIFFERENCE, has_global_effect
    )
    masks_by_class = _get_boundary_masks(calls, strengths, is_changed) if len(strengths) == 2 else {}
    return ClassifiedCalls(calls, tested, select_classes(tested, fdr, masks_by_class, unchanged))


def _find_affected_domains(
    edge: int, domains: np.ndarray, is_changed: np.ndarray, with_boundary: np.ndarray, without_boundary: np.ndarray
) -> np.ndarray:
    """Return the indices of the `domains` that are affected by a boundary at `edge` that only one condition has.

    `with_boundary` and `without_boundary` flag the domains of that condition and of the other. Affected are those that
    end at the boundary, the smallest that contains it in the other condition, and larger ones whose enrichment changed.
    """
    has_end = mark_matched_edges(domains, np.array([edge])).any(axis=1)
    containing = np.flatnonzero(without_boundary & ~has_end & (domains[:, 0] < edge) & (edge < domains[:, 1]))
    containing = containing[np.argsort(domains[containing, 1] - domains[containing, 0], kind="stable")]
    ending = np.flatnonzero(with_boundary & ~without_boundary & (domains == edge).any(axis=1))
    return np.concatenate([ending, containing[:1], containing[is_changed[containing]]])


def classify_domains(
    calls: MergedCalls,
    tested: TestedSites,
    fdr: float,
    has_global_effect: bool,
    boundaries: ClassifiedCalls,
    boundary_edges: np.ndarray,
) -> ClassifiedCalls:
    """Classify the domains `calls`. A merged or split domain takes the q-value of its lost or gained boundary.

    `boundary_edges` is the edge that the domains use for each of `boundaries`.
    """
    is_changed = tested.q_values <= fdr
    enrichment = tested.contrast.means.value
    unchanged = classify_unchanged(
        tested.contrast, _EXCLUDED_DOMAIN_CHANGE, _MAX_UNCHANGED_DIFFERENCE, has_global_effect
    )
    if len(enrichment) > 2:
        return ClassifiedCalls(calls, tested, select_classes(tested, fdr, {}, unchanged))
    a, b = enrichment
    in_a, in_b = calls.is_called
    change_classes = select_classes(tested, fdr, {"more": b > a, "fewer": b <= a}, unchanged)
    q_values = tested.q_values.copy()
    boundary_q_values = boundaries.tested.q_values
    effects = {"lost": ("merged", in_a, in_b), "gained": ("split", in_b, in_a)}
    for index in np.argsort(-boundary_q_values, kind="stable"):  # the most significant overwrites the others
        if effect := effects.get(boundaries.change_classes[index]):
            change_class, with_boundary, without_boundary = effect
            edge = boundary_edges[index]
            affected = _find_affected_domains(edge, calls.edges, is_changed, with_boundary, without_boundary)
            change_classes[affected] = change_class
            q_values[affected] = boundary_q_values[index]
    return ClassifiedCalls(calls, tested._replace(q_values=q_values), change_classes)
