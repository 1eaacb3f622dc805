"""The contrast of any number of conditions at many sites, and its tests.

Under the null hypothesis a site's values are one amplitude times a profile over the conditions. The profile lies
anywhere from flat, for a site that did not change, to the global factors, for a site that changed as the genome did.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from hiclear.analyses.compare.estimates import Estimates, pool_estimates, stack_estimates
from hiclear.analyses.compare.global_effect import fit_levels
from hiclear.analyses.compare.replicates import (
    compute_site_chi_square,
    estimate_batch_variance,
    estimate_replicate_noise,
)
from hiclear.stats.fdr import compute_bh_q_values, round_q_values
from hiclear.stats.replicate_variance import GAUSSIAN_DEGREES_OF_FREEDOM, moderate_variances

_GLOBAL_EFFECT_RELATIVE_STD = 0.25  # a global effect is not exactly the same at every site
_TINY = 1e-300


class Departure(NamedTuple):
    """The part of each site's values that a null hypothesis does not explain."""

    residuals: np.ndarray  # (conditions, sites)
    chi_square: np.ndarray


def fit_profile(values: np.ndarray, weights: np.ndarray, profile: np.ndarray) -> Departure:
    """Regress each site's `values` on `profile`. All three have a row for each condition."""
    amplitude = (weights * profile * values).sum(axis=0) / ((weights * profile**2).sum(axis=0) + _TINY)
    residuals = values - amplitude * profile
    return Departure(residuals, (weights * residuals**2).sum(axis=0))


@dataclass(frozen=True)
class NullHypothesis:
    """No local difference between the conditions or, given `times`, no local linear trend."""

    factors: np.ndarray  # the global strength of each condition, with a mean of 1
    times: np.ndarray | None = None

    @property
    def degrees_of_freedom(self) -> int:
        return len(self.factors) - 1 if self.times is None else 1

    def fit_global_profile(self, values: np.ndarray, weights: np.ndarray) -> Departure:
        return fit_profile(values, weights, self.factors[:, None])

    def fit_flat_profile(self, values: np.ndarray, weights: np.ndarray) -> Departure:
        return fit_profile(values, weights, np.ones((1, 1)))

    def measure_departure(self, values: np.ndarray, weights: np.ndarray) -> Departure:
        """Return the departure of `values`, whose precisions are `weights`, from the nearest null profile."""
        if self.times is not None:
            return self._measure_trend(values, weights, self.times)
        # The fit is best at either end of the range of profiles, or at the unconstrained least-squares solution.
        offsets = self.factors[:, None] - 1
        centered = self.fit_flat_profile(offsets, weights)
        slope = (weights * centered.residuals * values).sum(axis=0) / (centered.chi_square + _TINY)
        intercept = np.average(values - slope * offsets, axis=0, weights=weights)
        fraction = np.divide(slope, intercept, out=np.zeros_like(slope), where=intercept != 0).clip(0, 1)
        best = fit_profile(values, weights, 1 + fraction * offsets)
        for end in (self.fit_flat_profile(values, weights), self.fit_global_profile(values, weights)):
            best = Departure(
                *(np.where(end.chi_square < best.chi_square, *pair) for pair in zip(end, best, strict=True))
            )
        return best

    def _measure_trend(self, values: np.ndarray, weights: np.ndarray, times: np.ndarray) -> Departure:
        """Take the smaller of the trends beyond the flat and the global profile, or none if their signs differ."""
        centered_times = self.fit_flat_profile(times[:, None], weights).residuals
        flat_direction, global_direction = (
            departure.residuals / np.sqrt(departure.chi_square + _TINY)
            for departure in (fit(centered_times, weights) for fit in (self.fit_flat_profile, self.fit_global_profile))
        )
        flat_z = (weights * flat_direction * values).sum(axis=0)
        global_z = (weights * global_direction * values).sum(axis=0)
        z_scores = select_nearer_zero(flat_z, global_z)
        return Departure(z_scores * np.where(z_scores == flat_z, flat_direction, global_direction), z_scores**2)


@dataclass(frozen=True)
class Contrast:
    maps: Estimates  # a row for each map, with counting noise
    map_conditions: np.ndarray  # each map's row in `means`
    means: Estimates  # a row for each condition, with the noise between replicates
    is_valid: np.ndarray  # whether all conditions have data at a site
    null: NullHypothesis
    has_replicates: bool
    degrees_of_freedom: float  # of the variances
    replicate_std: float  # of one map, in excess of counting noise
    noise_factor: float  # the median standard error, relative to that from counting noise alone

    def select(self, index: np.ndarray | slice) -> Contrast:
        return replace(
            self, maps=self.maps.select(index), means=self.means.select(index), is_valid=self.is_valid[index]
        )

    def scale_errors(self, factor: float) -> Contrast:
        """Return a copy whose standard errors are multiplied by `factor`."""
        means = Estimates(self.means.value, self.means.variance * factor**2)
        return replace(self, means=means, noise_factor=self.noise_factor * factor)

    def subtract(self, values: np.ndarray) -> Contrast:
        """Return a copy with `values`, which have a row for each condition, subtracted from conditions and maps."""
        maps = self.maps._replace(value=self.maps.value - values[self.map_conditions])
        return replace(self, maps=maps, means=self.means._replace(value=self.means.value - values))

    def to_trend(self, times: np.ndarray) -> Contrast:
        return replace(self, null=replace(self.null, times=times))

    @property
    def test_variance(self) -> np.ndarray:
        """The variance of `means`, with that of the global effect between sites."""
        factors = self.null.factors[:, None]
        global_change = (factors - 1) * self.means.value.mean(axis=0)
        return self.means.variance + 2 * (_GLOBAL_EFFECT_RELATIVE_STD * global_change) ** 2 / np.mean(factors**2)

    @property
    def standard_error(self) -> np.ndarray:
        """The largest standard error of a difference between two conditions."""
        return np.sqrt(np.sort(self.means.variance, axis=0)[-2:].sum(axis=0))

    def measure_departure(self) -> Departure:
        residuals, chi_square = self.null.measure_departure(self.means.value, 1 / self.test_variance)
        return Departure(residuals * self.is_valid, chi_square * self.is_valid)

    def fit_slopes(self, times: np.ndarray) -> np.ndarray:
        """Return the weighted least-squares slope of each site's means on `times`, or NaN where it is not valid."""
        weights = 1 / self.means.variance
        centered_times, sum_of_squares = self.null.fit_flat_profile(times[:, None], weights)
        return np.where(
            self.is_valid, (weights * centered_times * self.means.value).sum(axis=0) / sum_of_squares, np.nan
        )

    def compute_p_values(self, chi_square: np.ndarray) -> np.ndarray:
        """Return the p-values of the moderated F test. With one degree of freedom it is the two-sided t test."""
        return fdtrc(self.null.degrees_of_freedom, self.degrees_of_freedom, chi_square / self.null.degrees_of_freedom)

    def compute_q_values(self, max_null_range: float = 0.0) -> np.ndarray:
        """Test each site against the null hypothesis of local differences of at most `max_null_range`."""
        residuals, chi_square = self.measure_departure()
        excess_fraction = (1 - max_null_range / (np.ptp(residuals, axis=0) + _TINY)).clip(0)
        p_values = self.compute_p_values(chi_square * excess_fraction**2)
        return round_q_values(compute_bh_q_values(p_values, max(1, int(self.is_valid.sum()))).clip(p_values))


class TestedSites(NamedTuple):
    contrast: Contrast
    q_values: np.ndarray  # of any local difference
    trend_q_values: np.ndarray  # NaN if the conditions have no times

    def select(self, index: np.ndarray | slice) -> TestedSites:
        return TestedSites(self.contrast.select(index), self.q_values[index], self.trend_q_values[index])


def run_site_tests(contrast: Contrast, times: np.ndarray | None, max_null_range: float = 0.0) -> TestedSites:
    """Test each site of `contrast` by itself, as in `Contrast.compute_q_values`."""
    q_values = contrast.compute_q_values(max_null_range)
    if times is None:
        return TestedSites(contrast, q_values, np.full(len(q_values), np.nan))
    return TestedSites(contrast, q_values, contrast.to_trend(times).compute_q_values(max_null_range))


def select_nearer_zero(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the element of `first` or `second` with the smaller magnitude, or 0 where their signs differ."""
    return np.where(abs(first) <= abs(second), first, second) * (first * second > 0)


def _remove_batch_variance(means: Estimates, conditions: Sequence[Sequence[Estimates]], variance: float) -> Estimates:
    """A batch's `variance` cancels between `conditions` as far as its replicates have equal weights in `means`."""
    weights = means.variance[:, None] / [[replicate.variance for replicate in replicates] for replicates in conditions]
    imbalance = (weights - weights.mean(axis=0)) ** 2 * len(weights) / (len(weights) - 1)
    return means.add_variance(-variance * (weights**2 - imbalance).sum(axis=1).clip(0))


def contrast_conditions(
    conditions: Sequence[Sequence[Estimates]], min_replicate_std: float, factors: np.ndarray | None = None
) -> Contrast:
    """Contrast the `conditions`, each a list of replicates. The global `factors` are fitted unless they are given.

    `min_replicate_std` is the lower bound on one library's standard deviation about its condition's mean. A condition
    without replicates takes the mean variance of the others.
    """
    noise_by_condition = [estimate_replicate_noise(replicates, min_replicate_std**2) for replicates in conditions]
    measured_noise = [noise for noise in noise_by_condition if noise]
    default_variance = float(np.mean([noise.variance for noise in measured_noise] or [min_replicate_std**2]))
    noisy_conditions = [
        [replicate.add_variance(noise.variance if noise else default_variance) for replicate in replicates]
        for replicates, noise in zip(conditions, noise_by_condition, strict=True)
    ]
    means = stack_estimates(list(map(pool_estimates, noisy_conditions)))
    batch_variance = 0.0
    if len(measured_noise) == len(conditions) and len(set(map(len, conditions))) == 1:
        batch_variance = estimate_batch_variance(measured_noise)
        means = _remove_batch_variance(means, noisy_conditions, batch_variance)
    is_valid = means.is_valid.all(axis=0)
    counting_variance = sum(pool_estimates(replicates).variance for replicates in conditions)
    variance_ratios = (means.variance.sum(axis=0) / counting_variance)[is_valid]

    degrees_of_freedom = GAUSSIAN_DEGREES_OF_FREEDOM
    if measured_noise:
        chi_square, replicate_degrees = compute_site_chi_square(measured_noise, batch_variance)
        relative_variance, degrees_of_freedom = moderate_variances(chi_square, replicate_degrees, is_valid)
        means = means._replace(variance=means.variance * relative_variance)
    if factors is None:
        levels = fit_levels(conditions)
        factors = levels.factors if levels else np.ones(len(conditions))
    return Contrast(
        maps=stack_estimates([replicate for replicates in conditions for replicate in replicates]),
        map_conditions=np.repeat(np.arange(len(conditions)), list(map(len, conditions))),
        means=means,
        is_valid=is_valid,
        null=NullHypothesis(factors),
        has_replicates=bool(measured_noise),
        degrees_of_freedom=degrees_of_freedom,
        replicate_std=float(np.sqrt(default_variance)),
        noise_factor=float(np.sqrt(np.median(variance_ratios))) if is_valid.any() else 1.0,
    )
