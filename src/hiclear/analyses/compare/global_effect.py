"""The global effect: the factor by which all features of one kind are stronger in one condition than in another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from hiclear.analyses.compare.estimates import Estimates, pool_estimates, stack_estimates

MIN_FEATURE_COUNT = 5  # fewer significant boundaries or loops say nothing about a genome
_BLOCK_COUNT = 20
_MIN_SIGNAL_Z = 3
_MAX_RATIO = 100
_SIGNIFICANCE_LEVEL = 0.05
# The prior on the standard deviation of one library's log strength. Replicates of a cell line differ by 2% to 12%, and
# two animals by 20%, so the prior has heavy tails.
_LIBRARY_PRIOR_STD = 0.05
_LIBRARY_PRIOR_DEGREES = 4

type SplitHalves = Sequence[Estimates]  # two estimates from disjoint pixels of one map, so with independent noise


class StrengthLevels(NamedTuple):
    """The genome-wide strength of several maps or conditions, on an arbitrary common scale."""

    values: np.ndarray
    covariance: np.ndarray  # from counting noise and the variation between sites

    @property
    def factors(self) -> np.ndarray:
        """The non-negative `values`, scaled to a mean of 1."""
        return self.values.clip(0) / self.values.clip(0).mean()

    def compare_pair(self, first: int, second: int) -> tuple[float, float]:
        """Return (second - first) / (second + first), which is bounded even if one is 0, and its standard error."""
        pair = self.values[[first, second]]
        total = max(pair.sum(), abs(pair).sum() / 2, 1e-12)
        gradient = 2 * np.array([-pair[1], pair[0]]) / total**2
        variance = gradient @ self.covariance[np.ix_([first, second], [first, second])] @ gradient
        return float(np.clip((pair[1] - pair[0]) / total, -1, 1)), float(np.sqrt(max(variance, 0)))


class StrengthRatio(NamedTuple):
    """A ratio of two conditions, with its 95% confidence interval."""

    ratio: float
    lower: float
    upper: float


class GlobalTrend(NamedTuple):
    slope: float  # of the strength relative to its mean, per unit of time
    p_value: float


def _convert_to_log_ratio(normalized_difference: np.ndarray) -> np.ndarray:
    limit = (_MAX_RATIO - 1) / (_MAX_RATIO + 1)
    return 2 * np.arctanh(normalized_difference.clip(-limit, limit))


@dataclass(frozen=True)
class GlobalEffect:
    """The conditions' strengths, and their uncertainty from both the sites and the libraries."""

    levels: StrengthLevels
    library_variances: np.ndarray  # of each condition's log strength
    degrees_of_freedom: int  # of `library_variances`

    def compute_ratio(self, index: int, reference: int = 0) -> StrengthRatio:
        if index == reference:
            return StrengthRatio(1.0, 1.0, 1.0)
        center, standard_error = self.levels.compare_pair(reference, index)
        quantile = 1 - _SIGNIFICANCE_LEVEL / 2
        site_margins = np.array([0, -1, 1]) * stdtrit(_BLOCK_COUNT - 1, quantile) * standard_error
        log_ratios = _convert_to_log_ratio(center + site_margins)
        library_error = np.sqrt(self.library_variances[[index, reference]].sum())
        margins = np.hypot(log_ratios - log_ratios[0], stdtrit(self.degrees_of_freedom, quantile) * library_error)
        ratios = np.exp(log_ratios[0] + np.array([0, -1, 1]) * margins)
        return StrengthRatio(*ratios.clip(1 / _MAX_RATIO, _MAX_RATIO).tolist())

    @property
    def is_significant(self) -> bool:
        """Whether the interval of the strongest condition over the weakest excludes 1."""
        return self.compute_ratio(int(self.levels.values.argmax()), int(self.levels.values.argmin())).lower > 1

    def fit_trend(self, times: np.ndarray) -> GlobalTrend:
        """Regress the conditions' factors on `times`."""
        factors = self.levels.factors
        centered = times - times.mean()
        weights = centered / (centered @ centered)
        slope = weights @ factors
        gradient = (weights - slope / len(factors)) / self.levels.values.clip(0).mean()
        variance = gradient @ self.levels.covariance @ gradient + (weights * factors) ** 2 @ self.library_variances
        return GlobalTrend(float(slope), float(2 * stdtr(self.degrees_of_freedom, -abs(slope) / np.sqrt(variance))))


def _compute_site_weights(stacked: Estimates) -> tuple[float, np.ndarray]:
    """Return the median squared signal, and site weights that are equal at high coverage and fall with the noise."""
    is_valid = stacked.is_valid.all(axis=0)
    if not is_valid.any():
        return 1.0, np.zeros(len(is_valid))
    median_square = np.median(stacked.value[:, is_valid] ** 2, axis=1).min()
    signal_variance = float(max(median_square, np.median(stacked.variance[:, is_valid].min(axis=0))))
    return signal_variance, is_valid / (signal_variance + stacked.variance).sum(axis=0)


def _sum_terms(terms: np.ndarray) -> StrengthLevels | None:
    """Sum each row of `terms`, or return None if the total is not significantly positive.

    Neighbouring sites are correlated, so the covariance comes from long blocks of sites.
    """
    nonzero = np.flatnonzero(terms.any(axis=0))
    block_count = min(_BLOCK_COUNT, len(nonzero))
    if block_count < MIN_FEATURE_COUNT:
        return None
    block_sums = np.add.reduceat(terms, nonzero[np.arange(block_count) * len(nonzero) // block_count], axis=1)
    levels = StrengthLevels(block_sums.mean(axis=1), np.cov(block_sums) / block_count)
    return levels if levels.values.sum() > _MIN_SIGNAL_Z * np.sqrt(max(levels.covariance.sum(), 0)) else None


def fit_levels(groups: Sequence[Sequence[Estimates]]) -> StrengthLevels | None:
    """Fit the strength of each of the `groups` of replicates, or return None if they show no structure.

    Each is projected on a consensus of all, and the contribution of its noise to that projection is subtracted. No
    site is selected for its strength, so low coverage does not bias the result.
    """
    stacked = stack_estimates(list(map(pool_estimates, groups)))
    signal_variance, site_weights = _compute_site_weights(stacked)
    weights = site_weights / (signal_variance + stacked.variance)
    return _sum_terms(stacked.value * (weights * stacked.value).sum(axis=0) - weights * stacked.variance)


def cross_fit_levels(groups: Sequence[Sequence[SplitHalves]]) -> StrengthLevels | None:
    """As `fit_levels`, by projecting each half on the consensus of the other half.

    Noise then contributes nothing and need not be known, so the groups can have equal weight at any coverage.
    """
    first, second = (
        stack_estimates([pool_estimates([halves[half] for halves in group]) for group in groups]) for half in range(2)
    )
    site_weights = np.sqrt(_compute_site_weights(first)[1] * _compute_site_weights(second)[1])
    return _sum_terms(site_weights * (first.value * second.value.sum(axis=0) + second.value * first.value.sum(axis=0)))


def estimate_global_effect[Replicate](
    conditions: Sequence[Sequence[Replicate]], fit: Callable[[Sequence[Sequence[Replicate]]], StrengthLevels | None]
) -> GlobalEffect | None:
    """Return the global effect of `conditions`, whose strengths `fit` measures, or None if they show no structure.

    The variance between libraries is that between the replicates, moderated by a prior. Without replicates it is the
    prior alone.
    """
    levels = fit(conditions)
    if levels is None:
        return None
    sum_of_squares = _LIBRARY_PRIOR_DEGREES * _LIBRARY_PRIOR_STD**2
    degrees_of_freedom = _LIBRARY_PRIOR_DEGREES
    for replicates in conditions:
        pair_levels = (fit([[first], [second]]) for first, second in combinations(replicates, 2))
        if differences := [pair.compare_pair(0, 1) for pair in pair_levels if pair]:
            # A log ratio is about twice the normalized difference, and has the variance of two libraries.
            variance = 2 * np.mean([difference**2 - error**2 for difference, error in differences])
            sum_of_squares += (len(replicates) - 1) * max(0.0, float(variance))
            degrees_of_freedom += len(replicates) - 1
    replicate_counts = np.array(list(map(len, conditions)))
    return GlobalEffect(levels, sum_of_squares / degrees_of_freedom / replicate_counts, degrees_of_freedom)
