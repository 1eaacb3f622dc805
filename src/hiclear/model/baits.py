"""The model of capture Hi-C and HiChIP, where a pair is enriched if *either* of its ends is a bait or a peak.

A product of two biases cannot describe that: it expects far too many contacts between two baits, and between two other
bins. So each bin also gets a capture efficiency h, and a pair is enriched by (h_i ** p + h_j ** p) ** (1 / p).
At p = 1 the two ends are additive, and at a larger p the stronger end dominates. The biases absorb the factor
sqrt(h_i * h_j). The remainder depends only on h_i / h_j, and becomes part of the exposure.

The fitted parameter of a bin is its *affinity*, h ** (p / 2).
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hiclear.core.band_blur import smooth_valid_bins
from hiclear.core.jit import jit_compile
from hiclear.model.background import compute_bias_update

# Detection
_TESTED_DIAGONALS = 40
_MIN_Z_SCORE = 10.0
_MIN_INTERACTION = 0.04  # it is negative in standard Hi-C
_MIN_BAIT_LOG_BIAS = 1.0  # standard Hi-C has many low-coverage bins, but hardly any this far above the median
_MIN_LOG_BIAS_DIFFERENCE = 1.0  # between the two bins of a bait-to-other pixel
_MIN_BAIT_TO_OTHER_ENRICHMENT = 1.15  # it is at most 1 in standard Hi-C
_PIXEL_DISPERSION = 0.005  # limits the weight of a few high-count pixels
_STRUCTURE_DISPERSION = 0.2  # the same, for sums in which domains do not cancel

# Fitting
_NORM_EXPONENTS = (1, 4)  # p
_ITERATIONS = 60
_STEP_SIZE = 0.6  # a pixel corrects both of its bins
_LOG_EFFICIENCY_STD = 0.3  # among bins of equal coverage
_LOG_COVERAGE_CLASS_WIDTH = 0.3
_BACKGROUND_QUANTILE = 0.1  # bins with lower coverage are treated like other uncaptured bins
_TREND_SIGMA_BINS = 2.0
_MAX_LOG_COVERAGE_RANGE = 20.0  # no capture comes near it, and beyond it ratios of affinities overflow float32


class _AffinityFit(NamedTuple):
    chi_square: float
    norm_exponent: int
    affinity: np.ndarray


@jit_compile
def _compute_bait_statistics(
    counts: np.ndarray, count_unit: float, exposure: np.ndarray, bias: np.ndarray, decay: np.ndarray
) -> np.ndarray:
    """Return (score, variance, observed, expected), the terms of two tests for baits.

    The score test detects isolated baits: whether 2 x 2 pixel contrasts favor pairs of bins with dissimilar bias.
    The observed and expected bait-to-other reads detect the edges of a baited region. `decay` is in reads.
    """
    sums = np.zeros(4)
    log_bias = np.log(np.maximum(bias, np.float32(1e-6)))
    epsilon = np.float32(1e-9)
    # Ring buffers of the current row and the previous one.
    inverse_expected_rows, ratio_rows = np.zeros((2, 2, len(decay)), np.float32)
    for i in range(len(bias)):
        diagonal_count = min(len(decay), len(bias) - i)
        row_counts = counts[i]
        row_exposure = exposure[min(i, len(exposure) - 1)]
        column_bias = bias[i:]
        column_log_bias = log_bias[i:]
        inverse, previous_inverse = inverse_expected_rows[i % 2], inverse_expected_rows[1 - i % 2]
        ratio, previous_ratio = ratio_rows[i % 2], ratio_rows[1 - i % 2]
        observed_sum = expected_sum = score = variance = np.float32(0)
        for d in range(diagonal_count):
            expected = bias[i] * column_bias[d] * row_exposure[d] * decay[d]
            inverse[d] = np.float32(1) / (expected + epsilon)
            reads = row_counts[d] / np.float32(count_unit) * np.float32(expected > 0)
            ratio[d] = reads * inverse[d]
            has_one_bait = (column_log_bias[d] > _MIN_BAIT_LOG_BIAS) != (column_log_bias[0] > _MIN_BAIT_LOG_BIAS)
            weight = np.float32(
                has_one_bait and abs(column_log_bias[d] - column_log_bias[0]) > _MIN_LOG_BIAS_DIFFERENCE
            )
            weight /= np.float32(1) + np.float32(_STRUCTURE_DISPERSION) * expected
            observed_sum += weight * reads
            expected_sum += weight * expected
        for d in range(3, diagonal_count - 1 if i else 0):
            counting_variance = inverse[d - 1] + inverse[d] + previous_inverse[d] + previous_inverse[d + 1]
            interaction = (column_log_bias[0] - log_bias[i - 1]) * (column_log_bias[d] - column_log_bias[d - 1])
            contrast_weight = interaction / (counting_variance + np.float32(4 * _PIXEL_DISPERSION))
            score += contrast_weight * (previous_ratio[d + 1] + ratio[d - 1] - previous_ratio[d] - ratio[d])
            variance += contrast_weight * interaction
        for k, term in enumerate((score, variance, observed_sum, expected_sum)):
            sums[k] += term
    return sums


def has_baits(counts: np.ndarray, count_unit: float, exposure: np.ndarray, bias: np.ndarray, decay: np.ndarray) -> bool:
    """Test whether bins of dissimilar coverage have more contacts than the product of their biases predicts.

    `count_unit` is the value of one read in `counts`.
    """
    decay_reads = decay[: _TESTED_DIAGONALS + 1] / count_unit
    score, variance, observed, expected = _compute_bait_statistics(counts, count_unit, exposure, bias, decay_reads)
    return bool(
        score > max(_MIN_INTERACTION * variance, _MIN_Z_SCORE * variance**0.5)
        or observed > max(_MIN_BAIT_TO_OTHER_ENRICHMENT * expected, expected + _MIN_Z_SCORE * expected**0.5)
    )


@jit_compile
def _sum_newton_terms(
    reads: np.ndarray, exposure: np.ndarray, bias: np.ndarray, decay: np.ndarray, affinity: np.ndarray, is_4_norm: bool
) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the sums by bin and by diagonal that a Newton step needs, and the chi-square.

    p is 4 if `is_4_norm`, and 1 otherwise. A pixel's slope is the derivative of its log expected count with respect to
    the log affinity of its row. The five sums by bin are of observed, expected, observed * slope, expected * slope and
    expected * slope². The two sums by diagonal are of observed and expected.
    """
    bin_sums = np.zeros((5, len(bias)), np.float32)
    diagonal_sums = np.zeros((2, len(decay)))
    chi_square = 0.0
    terms = np.zeros((5, len(decay)), np.float32)
    inverse_exponent = np.float32(0.25 if is_4_norm else 1)
    row_observed, row_expected = terms[0], terms[1]
    observed_slope, expected_slope, expected_squared_slope = terms[2], terms[3], terms[4]
    for i in range(len(bias)):
        diagonal_count = min(len(decay), len(bias) - i)
        row_reads = reads[i]
        row_exposure = exposure[min(i, len(exposure) - 1)]
        column_bias = bias[i:]
        column_affinity = affinity[i:]
        row_chi_square = np.float32(0)
        for d in range(diagonal_count):
            ratio = column_affinity[0] / column_affinity[d]
            inverse_ratio = column_affinity[d] / column_affinity[0]
            mean_ratio = np.float32(0.5) * (ratio + inverse_ratio)
            slope = inverse_exponent * (ratio - inverse_ratio) / (ratio + inverse_ratio)
            background = column_bias[0] * column_bias[d] * row_exposure[d] * decay[d]
            expected = background * (np.sqrt(np.sqrt(mean_ratio)) if is_4_norm else mean_ratio)
            observed = row_reads[d] * np.float32(expected > 0)
            row_observed[d] = observed
            row_expected[d] = expected
            observed_slope[d] = observed * slope
            expected_slope[d] = expected * slope
            expected_squared_slope[d] = expected * slope * slope
            row_chi_square += (observed - expected) ** 2 / (observed + expected + np.float32(1e-20))
        chi_square += float(row_chi_square)
        for k, sign in enumerate((1, 1, -1, -1, 1)):  # the slope has the opposite sign for the pixel's column
            row_terms = terms[k]
            column_sums = bin_sums[k, i:]
            row_sum = np.float32(0)
            for d in range(diagonal_count):
                column_sums[d] += np.float32(sign) * row_terms[d]
                row_sum += row_terms[d]
            column_sums[0] += row_sum
        for d in range(diagonal_count):
            diagonal_sums[0, d] += row_observed[d]
            diagonal_sums[1, d] += row_expected[d]
    return bin_sums, diagonal_sums, chi_square


def _divide_or_one(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.divide(numerator, denominator, out=np.ones(len(numerator), np.float32), where=denominator > 0)


def _regress_on_coverage(log_coverage: np.ndarray, log_affinity: np.ndarray, valid_bins: np.ndarray) -> np.ndarray:
    """Return, for each bin, the mean `log_affinity` of the valid bins with a similar `log_coverage`."""
    log_coverage = np.maximum(log_coverage, np.quantile(log_coverage[valid_bins], _BACKGROUND_QUANTILE))
    valid_coverage = log_coverage[valid_bins]
    classes = ((valid_coverage - valid_coverage.min()) / _LOG_COVERAGE_CLASS_WIDTH).astype(int)
    class_sizes = np.bincount(classes)
    nonempty = class_sizes > 0
    class_coverage = np.bincount(classes, valid_coverage)[nonempty] / class_sizes[nonempty]
    class_affinity = np.bincount(classes, log_affinity[valid_bins])[nonempty] / class_sizes[nonempty]
    return np.interp(log_coverage, class_coverage, class_affinity).astype(np.float32)


def _remove_local_trend(values: np.ndarray, valid_bins: np.ndarray) -> np.ndarray:
    return (values - smooth_valid_bins(values, valid_bins, _TREND_SIGMA_BINS)).astype(np.float32)


@np.errstate(all="ignore")  # divergence is detected below
def _fit_affinities(
    reads: np.ndarray, exposure: np.ndarray, coverage: np.ndarray, decay: np.ndarray, norm_exponent: int
) -> _AffinityFit | None:
    """Fit bias, decay and affinity jointly, for one `norm_exponent`. Return None if the fit diverges.

    An affinity is a function of the bin's coverage plus a residual without a local trend. Affinities that could vary
    slowly along the chromosome would absorb its domains.
    """
    valid_bins = coverage > 0
    bias = np.sqrt(coverage)
    decay = decay.copy()
    chi_square = np.inf
    log_affinity = prior_mean = norm_exponent / 2 * np.log(np.where(valid_bins, coverage, 1))
    prior_precision = (norm_exponent / 2 * _LOG_EFFICIENCY_STD) ** -2
    max_step = norm_exponent / 4
    max_residual = norm_exponent / 2
    for _ in range(_ITERATIONS):
        bin_sums, diagonal_sums, chi_square = _sum_newton_terms(
            reads, exposure, bias, decay, np.exp(log_affinity), norm_exponent > 1
        )
        observed, expected, observed_slope, expected_slope, expected_squared_slope = bin_sums
        ratio = _divide_or_one(observed, expected)
        mean_slope = _divide_or_one(expected_slope, expected)
        gradient = observed_slope - observed * mean_slope + prior_precision * (prior_mean - log_affinity)
        curvature = ratio * np.maximum(expected_squared_slope - expected_slope * mean_slope, 0) + prior_precision
        unconstrained = log_affinity + (_STEP_SIZE * gradient / curvature).clip(-max_step, max_step)

        log_coverage = np.log(np.where(bias > 0, bias, 1)) + unconstrained / norm_exponent
        if not np.ptp(log_coverage) < _MAX_LOG_COVERAGE_RANGE:
            return None
        prior_mean = _regress_on_coverage(log_coverage, unconstrained, valid_bins)
        residual = _remove_local_trend(unconstrained - prior_mean, valid_bins).clip(-max_residual, max_residual)
        step = prior_mean + residual - log_affinity
        log_affinity = log_affinity + step
        # The second factor keeps a change of affinity from changing the bin's expected total.
        bias *= compute_bias_update(observed, expected, _STEP_SIZE) * np.exp(-step * mean_slope)
        decay *= _divide_or_one(*diagonal_sums)
    return _AffinityFit(chi_square, norm_exponent, np.exp(log_affinity))


def compute_bait_exposure(
    reads: np.ndarray, exposure: np.ndarray, bias: np.ndarray, decay: np.ndarray, width: int
) -> np.ndarray:
    """Return `exposure` times the enrichment that a product of biases misses, fitted on diagonals 1 to `width`.

    Returns `exposure` itself if no fit converges, since the uneven coverage is then not that of baits.
    """
    fits = (_fit_affinities(reads, exposure, bias, decay[: width + 1], exponent) for exponent in _NORM_EXPONENTS)
    converged_fits = [fit for fit in fits if fit is not None]
    if not converged_fits:
        return exposure
    _, norm_exponent, affinity = min(converged_fits, key=lambda fit: fit.chi_square)
    column_affinity = sliding_window_view(np.pad(affinity, (0, len(decay) - 1), mode="edge"), len(decay))
    ratio = column_affinity / affinity[:, None]
    return exposure * ((ratio + 1 / ratio) / 2) ** np.float32(1 / norm_exponent)
