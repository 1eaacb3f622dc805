"""The noise between the replicates of one condition, their correlation, and the detection of mislabelled maps."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from hiclear.analyses.compare.estimates import Estimates, stack_estimates
from hiclear.analyses.compare.global_effect import fit_levels
from hiclear.stats.replicate_variance import estimate_excess_variance, estimate_replicate_variance

_MIN_MISLABELED_DISTANCE_RATIO = 2  # of the squared distances to a map's own condition and to another
# Of the variance between replicates. Less is not worth the degrees of freedom, and some is always a library's own.
_MIN_BATCH_FRACTION = 0.2
_MAX_BATCH_FRACTION = 0.8
_DISTANCE_TOLERANCE = 0.25  # as a fraction of the counting variance


class ReplicateNoise(NamedTuple):
    variance: float  # of one replicate, in excess of counting noise
    degrees_of_freedom: int
    differences: list[Estimates]  # of each pair of replicates


def _subtract_maps(first: Estimates, second: Estimates) -> Estimates:
    return Estimates(second.value - first.value, second.variance + first.variance)


def _compute_local_difference(first: Estimates, second: Estimates) -> Estimates:
    """Return `second` - `first` after scaling both to the level halfway between their global strengths."""
    levels = fit_levels([[first], [second]])
    first_factor, second_factor = levels.factors if levels else (1, 1)
    return _subtract_maps(first.scale(second_factor), second.scale(first_factor))


def estimate_replicate_noise(replicates: Sequence[Estimates], min_variance: float) -> ReplicateNoise | None:
    """Estimate the noise between `replicates`, or return None if no two of them share a valid site.

    A global effect between two libraries does not count as noise.
    """
    replicates = [replicate for replicate in replicates if replicate.is_valid.any()]
    differences = [_compute_local_difference(*pair) for pair in combinations(replicates, 2)]
    differences = [difference for difference in differences if difference.is_valid.any()]
    if not differences:
        return None
    variance = estimate_replicate_variance([difference.drop_missing() for difference in differences], min_variance)
    return ReplicateNoise(variance, len(replicates) - 1, differences)


def estimate_batch_variance(noise_by_condition: Sequence[ReplicateNoise]) -> float:
    """Estimate the part of a replicate's variance that it shares with the same replicate of the other conditions.

    That part, as from one donor, clone or batch, cancels between conditions. It is 0 unless they are paired.
    """
    if len({len(noise.differences) for noise in noise_by_condition}) > 1:
        return 0.0
    covariances = []
    for first_noise, second_noise in combinations(noise_by_condition, 2):
        for first, second in zip(first_noise.differences, second_noise.differences, strict=True):
            weights = first.is_valid * second.is_valid / (first.variance + 2 * first_noise.variance)
            weights /= second.variance + 2 * second_noise.variance
            covariances.append(weights @ (first.value * second.value) / (weights.sum() or 1))
    total_variance = min(noise.variance for noise in noise_by_condition)
    fraction = float(np.mean(covariances)) / 2 / total_variance
    return min(fraction, _MAX_BATCH_FRACTION) * total_variance if fraction > _MIN_BATCH_FRACTION else 0.0


def compute_site_chi_square(
    noise_by_condition: Sequence[ReplicateNoise], batch_variance: float
) -> tuple[np.ndarray, int]:
    """Return each site's sum of squares between replicates, in units of the expected variance, and its degrees.

    Given a `batch_variance`, the differences that all conditions share are left out, as in a paired test.
    """
    differences = [stack_estimates(noise.differences) for noise in noise_by_condition]
    weights = [
        1 / (stacked.variance + 2 * (noise.variance - batch_variance))
        for stacked, noise in zip(differences, noise_by_condition, strict=True)
    ]
    degrees = [noise.degrees_of_freedom for noise in noise_by_condition]
    if batch_variance:
        values = np.array([stacked.value for stacked in differences])
        squares = (weights * (values - np.average(values, axis=0, weights=weights)) ** 2).sum(axis=0)
        is_valid = np.all([stacked.is_valid for stacked in differences], axis=0)
        return np.where(is_valid, squares, len(values) - 1).mean(axis=0) * degrees[0], sum(degrees[1:])
    mean_squares = [
        np.where(stacked.is_valid, weight * stacked.value**2, 1).mean(axis=0)
        for stacked, weight in zip(differences, weights, strict=True)
    ]
    return np.dot(degrees, mean_squares), sum(degrees)


def compute_correlation_matrix(maps: Sequence[Estimates]) -> np.ndarray:
    """Return the Pearson correlation of each pair of `maps` over their common valid sites, or 0 if it is undefined."""
    matrix = np.eye(len(maps))
    for first, second in combinations(range(len(maps)), 2):
        is_valid = maps[first].is_valid & maps[second].is_valid
        x = maps[first].value[is_valid]
        y = maps[second].value[is_valid]
        if is_valid.any() and x.std() and y.std():
            matrix[first, second] = matrix[second, first] = np.corrcoef(x, y)[0, 1]
    return matrix


def _compute_mean_squared_distance(differences: Sequence[Estimates]) -> float:
    return float(np.mean([estimate_excess_variance(*difference) for difference in differences]))


def _is_mislabeled(index: int, condition: Sequence[Estimates], other_conditions: Sequence[Sequence[Estimates]]) -> bool:
    def subtract_each(other_maps: Sequence[Estimates]) -> list[Estimates]:
        differences = (_subtract_maps(condition[index], other_map).drop_missing() for other_map in other_maps)
        return [difference for difference in differences if len(difference.value)]

    within = subtract_each([*condition[:index], *condition[index + 1 :]])
    if not within:
        return False
    between = filter(None, map(subtract_each, other_conditions))
    min_distance = min(map(_compute_mean_squared_distance, between), default=np.inf)
    tolerance = _DISTANCE_TOLERANCE * max(np.median(difference.variance) for difference in within)
    return bool(_compute_mean_squared_distance(within) > _MIN_MISLABELED_DISTANCE_RATIO * min_distance + tolerance)


def flag_mislabeled_maps(conditions: Sequence[Sequence[Estimates]]) -> list[bool]:
    """Return whether each map, in the order of `conditions`, is clearly closer to another condition than to its own.

    Counting noise is subtracted from each distance, so low coverage does not make a map more distant.
    """
    return [
        _is_mislabeled(index, condition, [other for other in conditions if other is not condition])
        for condition in conditions
        for index in range(len(condition))
    ]
