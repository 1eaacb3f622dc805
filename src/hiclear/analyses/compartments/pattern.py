"""Fitting the checkerboard: two sets of bins, each enriched in contacts with itself.

A bin's compartment log ratio is the log of its observed / expected contacts with one set over those with the other.
The sets are the bins that score above and below *their local mean*, so both have the same distribution along the
chromosome. Whatever raises a bin's contacts with a whole region, such as an arm or a translocation, then cancels.
So do compartments as large as such regions, for which the sets are taken around the mean of the whole chromosome.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hiclear.analyses.compartments.covariates import ActivityCovariates, standardize
from hiclear.model.sparse import (
    DistanceWeightedModel,
    SparseBackgroundModel,
    multiply_expected,
    multiply_observed,
    weight_by_precision,
)
from hiclear.stats.smoothing import compute_ar1_posterior, compute_local_mean

LONG_RANGE_BP = 2_000_000  # shorter contacts mostly reflect domains, and are down-weighted
_DETREND_SIGMA_BP = 4_000_000
_MIN_DETREND_SIGMA_BINS = 4
_MAX_CONTRAST_STDS = 1.5
_CORRELATION_LENGTH_BP = 250_000  # of the part of the score that the covariates do not explain
_BROAD_CORRELATION_LENGTH_BP = 4_000_000
_MIN_UNEXPLAINED_VARIANCE_FRACTION = 0.5
_RIDGE_PENALTY = 10.0  # on each covariate's coefficient, in bins' worth of evidence
_POWER_ITERATION_COUNT = 15
_POWER_ITERATION_SIGMA_BP = 400_000
_MIN_PARTNER_SEPARATION = 0.2  # between the mean scores of a bin's partners in the two sets, relative to its mean
_MIN_SIGNAL_TO_NOISE = 0.02  # as a ratio of variances, so that the iteration can start from an uninformative score
_NORMAL_KURTOSIS = 3.0
_MAX_RARITY_FACTOR = 3.0
_CONVERGENCE_CORRELATION = 0.999  # between the scores of successive iterations
# The variance of observed / expected among pixels at one distance, beyond Poisson. It caps a high-count pixel's weight.
_PIXEL_DISPERSION = 0.5
_DISPERSION_RESOLUTION_BP = 100_000  # larger pixels average over several loops and domains
_PSEUDOCOUNT = 1.0  # added to each ratio, in units of its variance, to keep the log finite at low coverage


class CompartmentLogRatio(NamedTuple):
    values: np.ndarray
    precision: np.ndarray  # from counting noise alone; 0 on masked bins


class Pattern(NamedTuple):
    """The posterior of each bin's score, with an arbitrary sign, and the log ratios that it was computed from."""

    mean: np.ndarray
    variance: np.ndarray
    log_ratio: CompartmentLogRatio


class OnsagerTerm(NamedTuple):
    """The state that corrects one iteration for the feedback of the one before, as in approximate message passing.

    At low coverage a bin's reads have moved its partners' scores, and would return as false support for its own.
    """

    score_per_read: np.ndarray  # the response of each bin's score to one read
    previous_contrast: np.ndarray | float


class Support(NamedTuple):
    """The evidence for a checkerboard in a set of contacts."""

    excess: float  # (contacts within the sets - those between them) / all contacts, minus its expected value
    standard_error: float  # under the null hypothesis of no pattern

    @property
    def z_score(self) -> float:
        return self.excess / self.standard_error


@dataclass(frozen=True)
class FittedChromosome:
    """One or more replicates of a chromosome, with their background models at one resolution."""

    resolution_bp: int
    models: Sequence[SparseBackgroundModel]
    valid_bins: np.ndarray
    covariates: ActivityCovariates
    breakpoints: Sequence[int]  # bin indices that no local mean extends across
    is_broad: bool = False  # whether the pattern may consist of a few regions of many megabases

    @property
    def distance_bp(self) -> np.ndarray:
        """The distance of each diagonal."""
        return np.arange(len(self.valid_bins)) * self.resolution_bp

    @property
    def pixel_dispersion(self) -> float:
        return _PIXEL_DISPERSION * min(_DISPERSION_RESOLUTION_BP / self.resolution_bp, 1) ** 0.5

    @property
    def median_pixel_reads(self) -> float:
        return float(sum(np.median(model.decay[model.decay > 0]) for model in self.models))

    def weight_maps(self, diagonal_mask: np.ndarray | bool = True) -> list[DistanceWeightedModel]:
        """Return the maps on the diagonals in `diagonal_mask`, weighted by precision and against short distances."""
        is_beyond_adjacent = np.arange(len(self.valid_bins)) > 1
        weights = np.minimum(self.distance_bp / LONG_RANGE_BP, 1) * is_beyond_adjacent * diagonal_mask
        return [weight_by_precision(model, weights, self.pixel_dispersion) for model in self.models]

    def detrend(self, values: np.ndarray) -> np.ndarray:
        """Subtract from `values` their local mean within each segment between breakpoints, or their mean."""
        if self.is_broad:
            return (values - values[self.valid_bins].mean()) * self.valid_bins
        sigma_bins = max(_DETREND_SIGMA_BP / self.resolution_bp, _MIN_DETREND_SIGMA_BINS)
        weights = self.valid_bins.astype(float)
        segments = zip(np.split(values, self.breakpoints), np.split(weights, self.breakpoints), strict=True)
        trend = np.concatenate([compute_local_mean(*segment, sigma_bins) for segment in segments])
        return (values - trend) * self.valid_bins

    def compute_contrast(self, score: np.ndarray) -> np.ndarray:
        """Return each bin's signed weight in the two sets: `score` detrended, and soft-clipped against outliers."""
        detrended = self.detrend(score)
        limit = max(_MAX_CONTRAST_STDS * detrended[self.valid_bins].std(), 1e-300)
        return limit * np.tanh(detrended / limit)


def compute_log_ratio(
    maps: Sequence[DistanceWeightedModel],
    score: np.ndarray,
    contrast: np.ndarray,
    onsager_term: OnsagerTerm | None = None,
) -> tuple[CompartmentLogRatio, np.ndarray]:
    """Return each bin's compartment log ratio between the two sets in `contrast`, and its response to one read."""
    memberships = np.maximum([contrast, -contrast], 0)  # here and below, a row for each set
    score_per_read, previous_contrast = onsager_term or OnsagerTerm(np.zeros_like(score), 0)
    observed = multiply_observed(maps, memberships)
    products = multiply_expected(maps, np.vstack([memberships, memberships**2, memberships * score, score_per_read]))
    expected, observed_variance, partner_score_sums, feedback = np.split(products, [2, 4, 6])
    is_valid = (expected > 1e-9 * expected.max()).all(axis=0)
    expected = np.where(is_valid, expected, 1)
    observed += np.array([[-0.5], [0.5]]) * feedback * previous_contrast
    variance = np.where(is_valid, (observed_variance / expected**2).sum(axis=0), 1)
    pseudocount = _PSEUDOCOUNT * variance
    log_enrichment = np.log(np.maximum(observed / expected, 0) + pseudocount) * (1 + pseudocount)

    # A bin whose partners in the two sets have similar scores has a small log ratio, however extreme its own score.
    separation = np.subtract(*partner_score_sums / expected) * is_valid
    mean_separation = max(abs(separation).sum() / max(is_valid.sum(), 1), 1e-300)
    separation = np.maximum(separation / mean_separation, _MIN_PARTNER_SEPARATION)
    values = (log_enrichment[0] - log_enrichment[1]) / separation
    precision = separation**2 / variance * is_valid
    values -= values @ precision / max(precision.sum(), 1e-300)
    return CompartmentLogRatio(values * is_valid, precision), 2 / (expected.sum(axis=0) * separation)


def _estimate_pattern(chromosome: FittedChromosome, log_ratio: CompartmentLogRatio) -> Pattern:
    """Regress `log_ratio` on the covariates, and smooth the residual with an AR(1) prior."""
    values, precision = log_ratio
    valid_bins = chromosome.valid_bins
    covariates = np.vstack(chromosome.covariates)
    noise_variance = 1 / np.maximum(precision, 1e-9)
    median_noise = float(np.median(noise_variance[valid_bins]))
    excess_variance = np.average(values**2 - noise_variance, weights=(noise_variance + median_noise) ** -2)
    signal_variance = max(excess_variance, _MIN_SIGNAL_TO_NOISE * median_noise)
    weights = 1 / (noise_variance + signal_variance / 3)  # even a noise-free log ratio differs from the prediction
    ridge = _RIDGE_PENALTY / signal_variance * np.eye(len(covariates))
    coefficients = np.linalg.solve((covariates * weights) @ covariates.T + ridge, covariates @ (weights * values))
    predicted = coefficients @ covariates
    unexplained_variance = max(
        signal_variance - predicted[valid_bins].var(), _MIN_UNEXPLAINED_VARIANCE_FRACTION * signal_variance
    )
    correlation_length_bp = _BROAD_CORRELATION_LENGTH_BP if chromosome.is_broad else _CORRELATION_LENGTH_BP
    residual_mean, residual_variance = compute_ar1_posterior(
        values - predicted, precision, unexplained_variance, correlation_length_bp / chromosome.resolution_bp
    )
    return Pattern((predicted + residual_mean) * valid_bins, residual_variance, log_ratio)


def run_power_iteration(
    chromosome: FittedChromosome, initial_score: np.ndarray, diagonal_mask: np.ndarray
) -> np.ndarray:
    """Return the score of the strongest checkerboard in the smoothed map, without using the covariates."""
    maps = chromosome.weight_maps(diagonal_mask)
    valid_bins = chromosome.valid_bins
    sigma_bins = _POWER_ITERATION_SIGMA_BP / chromosome.resolution_bp
    expected_totals = multiply_expected(maps, valid_bins) * valid_bins + 1e-9
    score = initial_score
    for _ in range(_POWER_ITERATION_COUNT):
        contrast = chromosome.compute_contrast(score)
        excess = multiply_observed(maps, contrast) - multiply_expected(maps, contrast)
        score = standardize(compute_local_mean(excess / expected_totals, expected_totals, sigma_bins), valid_bins)
    return score


def refine_pattern(
    chromosome: FittedChromosome,
    initial_score: np.ndarray,
    max_iteration_count: int,
    diagonal_mask: np.ndarray | bool = True,
) -> Pattern:
    """Alternate between deriving the two sets from the scores and the scores from the sets, until convergence."""
    maps = chromosome.weight_maps(diagonal_mask)
    score = initial_score
    onsager_term = None
    # One read cannot move the score of a broad region, or of a bin that has reads in most pixels.
    has_feedback = not chromosome.is_broad and chromosome.median_pixel_reads < 1
    for _ in range(max_iteration_count):
        contrast = chromosome.compute_contrast(score)
        log_ratio, log_ratio_per_read = compute_log_ratio(maps, score, contrast, onsager_term)
        pattern = _estimate_pattern(chromosome, log_ratio)
        if has_feedback:
            onsager_term = OnsagerTerm(pattern.variance * log_ratio.precision * log_ratio_per_read, contrast)
        previous = score
        score = pattern.mean
        if score @ previous >= _CONVERGENCE_CORRELATION * np.sqrt((score @ score) * (previous @ previous)):
            break
    return pattern


def measure_support(chromosome: FittedChromosome, score: np.ndarray, diagonal_mask: np.ndarray) -> Support:
    """Measure how well `score` predicts the contacts in `diagonal_mask`, to which it must not have been fitted."""
    maps = chromosome.weight_maps(diagonal_mask)
    contrast = chromosome.compute_contrast(score)
    observed = multiply_observed(maps, contrast)
    vectors = np.array([contrast, contrast**2, abs(contrast)])
    expected, variance, total = (multiply_expected(maps, vectors) * vectors).sum(axis=1)
    if min(total, variance) <= 1e-12 * vectors[1].sum():
        return Support(0.0, np.inf)
    # A rare compartment affects few contacts, however strong it is, so its excess is taken relative to fewer of them.
    squares = chromosome.detrend(score)[chromosome.valid_bins] ** 2
    kurtosis = np.mean(squares**2) / squares.mean() ** 2
    total /= np.clip(kurtosis / _NORMAL_KURTOSIS, 1, _MAX_RARITY_FACTOR)
    return Support(float((observed @ contrast - expected) / total), float(np.sqrt(2 * variance) / total))
