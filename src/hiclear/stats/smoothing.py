"""Smoothers and statistics for autocorrelated series whose values differ in precision."""

import numpy as np

from hiclear.core.jit import jit_compile

_LENGTH_PER_MAX_LAG = 6


@jit_compile
def compute_local_mean(values: np.ndarray, weights: np.ndarray, sigma_bins: float) -> np.ndarray:
    """Return the weighted mean of `values` in a near-Gaussian window around each bin, or 0 where it has no weight.

    The window is two passes of an exponential filter in each direction, so the cost does not depend on `sigma_bins`.
    """
    retention = 1 + 2 / sigma_bins**2 * (1 - np.sqrt(1 + sigma_bins**2))  # gives the four passes a variance of sigma²
    margin = int(3 * sigma_bins) + 1  # keeps the tails that a reverse pass carries back into the series
    sums = np.zeros((len(values) + 2 * margin, 2))
    for i in range(len(values)):
        sums[margin + i, 0] = values[i] * weights[i]
        sums[margin + i, 1] = weights[i]
    for _ in range(2):
        for i in range(1, len(sums)):
            sums[i, 0] += retention * (sums[i - 1, 0] - sums[i, 0])
            sums[i, 1] += retention * (sums[i - 1, 1] - sums[i, 1])
        for i in range(len(sums) - 2, -1, -1):
            sums[i, 0] += retention * (sums[i + 1, 0] - sums[i, 0])
            sums[i, 1] += retention * (sums[i + 1, 1] - sums[i, 1])
    means = np.zeros(len(values))
    for i in range(len(values)):
        if sums[margin + i, 1] > 1e-200:
            means[i] = sums[margin + i, 0] / sums[margin + i, 1]
    return means


@jit_compile
def compute_ar1_posterior(
    values: np.ndarray, precision: np.ndarray, prior_variance: float, correlation_length_bins: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the posterior mean and variance of an AR(1) series that was measured as `values` with `precision`.

    The prior has mean 0 and correlation exp(-distance / `correlation_length_bins`). A Kalman filter runs in each
    direction, and their predictions are combined with each bin's measurement.
    """
    bin_count = len(values)
    correlation = np.exp(-1 / correlation_length_bins)
    information = values * precision
    total_precision = precision - 1 / prior_variance  # both filters add the prior, which must count once
    for is_reverse in range(2):
        predicted_mean = 0.0
        predicted_variance = prior_variance
        for step in range(bin_count):
            i = bin_count - 1 - step if is_reverse else step
            information[i] += predicted_mean / predicted_variance
            total_precision[i] += 1 / predicted_variance
            updated_variance = 1 / (1 / predicted_variance + precision[i])
            predicted_mean = (
                correlation * updated_variance * (predicted_mean / predicted_variance + values[i] * precision[i])
            )
            predicted_variance = correlation**2 * updated_variance + (1 - correlation**2) * prior_variance
    return information / total_precision, 1 / total_precision


def smooth_by_precision(series: np.ndarray, precision: np.ndarray, sigma_bins: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the precision-weighted Gaussian mean of each row of `series`, and the precision of such a mean.

    All rows share `precision`. The returned precision is 0 wherever `precision` is.
    """
    radius = int(3 * sigma_bins)
    gaussian_weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma_bins) ** 2)

    def convolve(values: np.ndarray, filter_weights: np.ndarray) -> np.ndarray:
        return np.convolve(values, filter_weights)[radius : radius + len(values)]

    total_weight = np.maximum(convolve(precision, gaussian_weights), 1e-150)
    means = np.array([convolve(row * precision, gaussian_weights) for row in series]) / total_weight
    return means, total_weight**2 / np.maximum(convolve(precision, gaussian_weights**2), 1e-300) * (precision > 0)


def compute_saturating_weights(precision: np.ndarray) -> np.ndarray:
    """Return weights in [0, 1) that suppress the least precise bins and do not let the most precise dominate."""
    median_precision = np.median(precision[precision > 0]) if precision.any() else 1
    return precision / (precision + median_precision)


def compute_correlation_z_score(first: np.ndarray, second: np.ndarray) -> float:
    """Return the z-score of the correlation of two series, corrected for autocorrelation by Bartlett's formula."""
    bin_count = len(first)
    centered = np.array([first - first.mean(), second - second.mean()])
    lag_count = max(bin_count // _LENGTH_PER_MAX_LAG, 1)
    autocovariances = np.fft.irfft(abs(np.fft.rfft(centered, 2 * bin_count)) ** 2)[:, :lag_count] / bin_count
    terms = autocovariances[0] * autocovariances[1] * (1 - np.arange(lag_count) / lag_count)
    null_variance = max(bin_count * (2 * terms.sum() - terms[0]), 1e-300)
    return float(centered[0] @ centered[1] / np.sqrt(null_variance))
