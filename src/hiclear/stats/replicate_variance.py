"""The variance between replicates that counting noise does not explain."""

from collections.abc import Sequence

import numpy as np

GAUSSIAN_DEGREES_OF_FREEDOM = 1e4  # at which Student's t is normal for all practical purposes
_ITERATION_COUNT = 5
_HETEROGENEITY_Z = 2


def estimate_excess_variance(values: np.ndarray, counting_variance: np.ndarray) -> float:
    """Estimate the variance of the zero-mean `values` in excess of each one's `counting_variance`.

    This is the maximum likelihood estimate for normal values, by fixed-point iteration. It is 0 for empty input.
    """
    excess = 0.0
    for _ in range(_ITERATION_COUNT if len(values) else 0):
        weights = (counting_variance + excess) ** -2
        excess = max(0.0, float(np.average(values**2 - counting_variance, weights=weights)))
    return excess


def estimate_replicate_variance(differences: Sequence[tuple[np.ndarray, np.ndarray]], min_variance: float) -> float:
    """Estimate the excess variance of one replicate about its condition's mean, as at least `min_variance`.

    `differences` holds the values and the counting variance of the difference of each pair of replicates.
    """
    excess = [estimate_excess_variance(values, variance) for values, variance in differences if len(values)]
    return max(min_variance, float(np.mean(excess)) / 2) if excess else min_variance


def moderate_variances(
    chi_square: np.ndarray, degrees_of_freedom: int, is_valid: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return each site's variance relative to the global one, and the degrees of freedom of that estimate.

    `chi_square` is each site's sum of squares between replicates, in units of the global variance. A few replicates say
    little about one site, so its variance is shrunk towards the global one: entirely if the sites differ only by
    chance, and less the more they differ (Smyth 2004). The prior is fitted to the `is_valid` sites by moments,
    less the heterogeneity that so many sites could show by chance.
    """
    relative_variance = chi_square[is_valid] / degrees_of_freedom
    heterogeneity = 1.0
    if is_valid.any():
        moment_ratio = np.mean(relative_variance**2) / max(np.mean(relative_variance) ** 2, 1e-30)
        standard_error = np.sqrt(8 / (degrees_of_freedom * (degrees_of_freedom + 2) * len(relative_variance)))
        heterogeneity = moment_ratio / (1 + 2 / degrees_of_freedom) - _HETEROGENEITY_Z * standard_error
    prior_degrees = 4 + 2 / max(heterogeneity - 1, 2 / GAUSSIAN_DEGREES_OF_FREEDOM)
    total_degrees = prior_degrees + degrees_of_freedom
    return (prior_degrees - 2 + chi_square) / total_degrees, float(total_degrees)
