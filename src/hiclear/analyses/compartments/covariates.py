"""Covariates that predict a bin's activity from its own contacts, independently of the checkerboard.

In mammals, active chromatin folds into small domains, so its contacts decay faster with distance. Coverage often
follows activity too, in a direction that depends on the protocol. Their coefficients are fitted on each chromosome.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hiclear.model.sparse import DistanceWeightedModel, SparseBackgroundModel, multiply_expected, multiply_observed
from hiclear.stats.smoothing import compute_local_mean

MIN_SIGMA_BINS = 0.3
_SHORT_RANGE_BP = (100_000, 350_000)
_MID_RANGE_BP = (500_000, 2_000_000)
_PHASING_MID_RANGE_BP = (700_000, 4_000_000)  # wider, since it may overlap the contacts that test the pattern
_CURVATURE_DISTANCES_BP = (200_000, 400_000, 2_000_000)
_BIAS_ITERATION_COUNT = 6
_BIAS_STEP_SIZE = 0.6
_SMOOTHING_SIGMAS_BP = (30_000, 200_000)
_ROOT_COVERAGE_RANGE = (0.6, 1.4)  # relative to the median; beyond it, coverage reflects mappability or copy number


class ActivityCovariates(NamedTuple):
    """Each array has a row for each smoothing width, narrowest first, standardized over the valid bins."""

    short_to_mid_range_log_ratio: np.ndarray
    coverage: np.ndarray


class _DistanceRanges(NamedTuple):
    """The maps, restricted to two ranges of distance."""

    short_range: list[DistanceWeightedModel]
    mid_range: list[DistanceWeightedModel]


def standardize(values: np.ndarray, valid_bins: np.ndarray) -> np.ndarray:
    """Return the z-scores of `values` among `valid_bins`, and 0 on the other bins."""
    return (values - values[valid_bins].mean()) / max(values[valid_bins].std(), 1e-9) * valid_bins


def _get_sigmas_bins(resolution_bp: int) -> list[float]:
    return [max(sigma_bp / resolution_bp, MIN_SIGMA_BINS) for sigma_bp in _SMOOTHING_SIGMAS_BP]


def _select_distance_ranges(
    models: Sequence[SparseBackgroundModel], resolution_bp: int, mid_range_bp: tuple[int, int]
) -> _DistanceRanges:
    def select_diagonals(start: int, stop: int) -> list[DistanceWeightedModel]:
        return [DistanceWeightedModel(model, np.arange(min(stop, len(model.bias))) >= start) for model in models]

    short_start = max(_SHORT_RANGE_BP[0] // resolution_bp, 1)
    short_stop = max(_SHORT_RANGE_BP[1] // resolution_bp, 1) + 1
    mid_start = max(mid_range_bp[0] // resolution_bp, short_stop)
    mid_stop = max(mid_range_bp[1] // resolution_bp, short_stop + 1)
    return _DistanceRanges(select_diagonals(short_start, short_stop), select_diagonals(mid_start, mid_stop))


def _compute_range_log_ratio(ranges: _DistanceRanges, valid_bins: np.ndarray, sigmas: Sequence[float]) -> np.ndarray:
    """Return the log of observed / expected at short range over that at mid range, in a row for each of `sigmas`."""
    weights = valid_bins.astype(float)

    def compute_log_reads(reads: np.ndarray) -> np.ndarray:
        # A pseudocount of about one read in each window keeps the log of an empty region finite.
        return np.log([compute_local_mean(reads, weights, sigma) + 1 / sigma for sigma in sigmas])

    short_range, mid_range = (
        compute_log_reads(multiply_observed(maps, weights)) - compute_log_reads(multiply_expected(maps, weights))
        for maps in ranges
    )
    return short_range - mid_range


def compute_residual_range_log_ratio(
    models: Sequence[SparseBackgroundModel], valid_bins: np.ndarray, resolution_bp: int, score: np.ndarray
) -> np.ndarray:
    """Return the short- to mid-range log ratio, with the part that the checkerboard `score` causes regressed out.

    A checkerboard alone raises the ratio in the compartment that has the shorter segments, whichever is active.
    """

    def average_over_partners(maps: Sequence[DistanceWeightedModel], values: np.ndarray) -> np.ndarray:
        sums, totals = multiply_expected(maps, np.array([values, valid_bins]))
        return sums / np.maximum(totals, max(1e-6 * totals.max(), 1e-300))

    ranges = _select_distance_ranges(models, resolution_bp, _PHASING_MID_RANGE_BP)
    sigma = _get_sigmas_bins(resolution_bp)[-1]
    all_distances = [DistanceWeightedModel(model, np.ones(len(valid_bins))) for model in models]
    coverage_excess = score * average_over_partners(all_distances, score)
    absorbed_in_bias = np.zeros(len(score))  # the part of the checkerboard that the background model took for bias
    for _ in range(_BIAS_ITERATION_COUNT):
        residual = coverage_excess - absorbed_in_bias - average_over_partners(all_distances, absorbed_in_bias)
        absorbed_in_bias += _BIAS_STEP_SIZE * residual
    short_range, mid_range = (
        score * average_over_partners(maps, score) - average_over_partners(maps, absorbed_in_bias) for maps in ranges
    )
    predicted = standardize(compute_local_mean(short_range - mid_range, valid_bins.astype(float), sigma), valid_bins)
    log_ratio = _compute_range_log_ratio(ranges, valid_bins, [sigma])[0]
    return log_ratio - max(log_ratio @ predicted / valid_bins.sum(), 0) * predicted


def compute_decay_curvature(models: Sequence[SparseBackgroundModel], resolution_bp: int) -> float:
    """Return the log-log slope of the distance decay from 0.4 to 2 Mb, minus that from 0.2 to 0.4 Mb.

    It is negative where loop extrusion gives the decay a shoulder at the size of mammalian domains.
    """
    decay = np.sum([model.decay for model in models], axis=0)[1:]
    distance = np.arange(1.0, len(decay) + 1)
    # Binning raises the first diagonals: this is its factor for a decay of 1 / distance.
    steps = np.arange(len(decay) + 2)
    binning_factor = distance * np.diff(steps * np.log(np.maximum(steps, 1)), 2)
    log_distances = np.log(np.maximum(np.array(_CURVATURE_DISTANCES_BP) / resolution_bp, [1, 2, 3]))
    log_decay = np.interp(log_distances, np.log(distance), np.log(np.maximum(decay / binning_factor, 1e-300)))
    short_slope, mid_slope = np.diff(log_decay) / np.diff(log_distances)
    return float(mid_slope - short_slope)


def compute_covariates(
    models: Sequence[SparseBackgroundModel], valid_bins: np.ndarray, resolution_bp: int
) -> ActivityCovariates:
    """Return the covariates of the pooled replicates `models`."""
    coverage = np.sum([model.coverage for model in models], axis=0)
    root_coverage = np.sqrt(coverage / np.median(coverage[valid_bins])).clip(*_ROOT_COVERAGE_RANGE)
    sigmas = _get_sigmas_bins(resolution_bp)
    ranges = _select_distance_ranges(models, resolution_bp, _MID_RANGE_BP)
    log_ratios = _compute_range_log_ratio(ranges, valid_bins, sigmas)
    smoothed_coverage = [compute_local_mean(root_coverage, valid_bins.astype(float), sigma) for sigma in sigmas]
    return ActivityCovariates(
        np.array([standardize(row, valid_bins) for row in log_ratios]),
        np.array([standardize(row, valid_bins) for row in smoothed_coverage]),
    )
