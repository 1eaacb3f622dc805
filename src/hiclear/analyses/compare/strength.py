"""The boundary strength of each map at each bin edge of a chromosome. Edge i lies between bins i - 1 and i.

All maps are measured on the same pixels with the same weights, each relative to its own expected contacts. Depth, bin
bias, copy number and distance decay therefore drop out, and any structure that the maps share cancels in a difference.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, reduce

import numpy as np

from hiclear.analyses.compare.contrast_filter import BAND_WIDTH_BINS, ContrastFilter, apply_filter, select_filter
from hiclear.analyses.compare.estimates import MISSING_VARIANCE, Estimates, get_consecutive_slices
from hiclear.model.banded import BandedBackgroundModel, refit_background

_EPSILON = np.float32(1e-9)
# An edge is testable if enough of the nearest bins in each flank are valid.
_TESTED_FLANK_BINS = 6
_MIN_VALID_FLANK_BINS = 3
_PSEUDOCOUNT = 0.5
_OVERDISPERSION_DIAGONALS = slice(1, 13)
_PATCH_DIAGONALS = slice(8, None)
_PATCH_LAG_BINS = 2
_PATCH_FRACTION = 0.25  # of the broad differences; the rest is left to be detected as changed boundaries


def _get_read_bands(model: BandedBackgroundModel) -> tuple[np.ndarray, np.ndarray]:
    """Return the observed and the expected reads, as upper bands of `BAND_WIDTH_BINS`."""
    decay = np.pad(model.decay_reads, (0, BAND_WIDTH_BINS))[: BAND_WIDTH_BINS + 1]
    observed, expected = model.get_window(range(len(model.bias)), 0, BAND_WIDTH_BINS)
    return observed * decay, expected * decay


def _refit_expected(
    model: BandedBackgroundModel, observed: np.ndarray, expected: np.ndarray, pooled_ratio: np.ndarray
) -> np.ndarray:
    """Return the `expected` reads with bias and decay refitted, given the `pooled_ratio` that all the maps share.

    A map's own fit absorbs part of its domains, to an extent that depends on its decay, copy number and gaps.
    """
    unbiased = replace(model, bias=(model.bias > 0).astype(np.float32))
    refitted = refit_background(unbiased, observed, expected * pooled_ratio, BAND_WIDTH_BINS)
    return replace(refitted, exposure=expected).compute_expected()


def _find_testable_edges(valid_bins: np.ndarray) -> np.ndarray:
    edge_count = len(valid_bins) + 1
    valid_counts = np.convolve(np.pad(valid_bins, 1), np.ones(_TESTED_FLANK_BINS))
    upstream = valid_counts[:edge_count]
    downstream = valid_counts[_TESTED_FLANK_BINS:][:edge_count]
    return np.minimum(upstream, downstream) >= _MIN_VALID_FLANK_BINS


def _find_shared_pixels(expected_bands: Sequence[np.ndarray]) -> np.ndarray:
    return np.logical_and.reduce([band > 0 for band in expected_bands])


class AlignedMaps:
    """The maps of all conditions, in their order, as observed / expected on the pixels that are valid in all."""

    def __init__(self, conditions: Sequence[Sequence[BandedBackgroundModel]]) -> None:
        models = [model for replicates in conditions for model in replicates]
        observed, expected = map(list, zip(*map(_get_read_bands, models), strict=True))
        is_shared = _find_shared_pixels(expected)
        total_observed = reduce(np.add, observed)
        pooled_ratio = is_shared * total_observed / reduce(np.add, expected, _EPSILON)
        expected = [
            _refit_expected(model, observed_band * is_shared, expected_band, pooled_ratio)
            for model, observed_band, expected_band in zip(models, observed, expected, strict=True)
        ]
        is_shared = _find_shared_pixels(expected)
        slices = get_consecutive_slices(map(len, conditions))
        condition_expected = [reduce(np.add, expected[part], _EPSILON) for part in slices]
        inverse_expected = [is_shared / (band + _EPSILON) for band in expected]

        self.valid_bins = np.logical_and.reduce([model.bias > 0 for model in models])
        # The precision of a pixel's difference between one condition and the others, which low coverage limits.
        inverse_sum = reduce(np.add, (1 / band for band in condition_expected))
        self._pixel_weights = is_shared * np.float32(len(conditions) - 1) / inverse_sum
        self._pooled_ratio = total_observed / reduce(np.add, condition_expected)
        self._condition_ratios = [
            reduce(np.add, observed[part]) / band for part, band in zip(slices, condition_expected, strict=True)
        ]
        self._ratios = [band * inverse for band, inverse in zip(observed, inverse_expected, strict=True)]
        self._variances = [self._pooled_ratio * inverse for inverse in inverse_expected]

    @cached_property
    def _overdispersion(self) -> float:
        """The variance of the pixels' differences over their counting variance, as with two enzymes or pipelines.

        It is measured between neighbours along a diagonal, where a real change cancels because it is broad.
        """
        diagonals = _OVERDISPERSION_DIAGONALS
        weights = np.minimum(self._pixel_weights[1:, diagonals], self._pixel_weights[:-1, diagonals])
        steps = np.diff([ratio[:, diagonals] for ratio in self._ratios], axis=1)
        variance = np.mean([variance[:, diagonals] for variance in self._variances], axis=0)
        expected = float(np.vdot(weights, variance[1:] + variance[:-1]))
        return max(1.0, float(np.vdot(weights, steps.var(axis=0, ddof=1))) / expected) if expected else 1.0

    def select_filter(self) -> ContrastFilter:
        """Return the filter for this coverage and for the conditions' broad differences, as from compartments."""

        def compute_autocovariance(band: np.ndarray) -> float:
            weighted = (self._pixel_weights * band)[:, _PATCH_DIAGONALS]
            return float(np.vdot(weighted[_PATCH_LAG_BINS:], weighted[:-_PATCH_LAG_BINS]))

        condition_count = len(self._condition_ratios)
        mean_ratio = reduce(np.add, self._condition_ratios) / condition_count
        sum_of_squares = sum(compute_autocovariance(ratio - mean_ratio) for ratio in self._condition_ratios)
        difference_autocovariance = 2 * sum_of_squares / (condition_count - 1)  # the mean over pairs of conditions
        patch_variance = difference_autocovariance / (compute_autocovariance(self._pooled_ratio) or 1)
        adjacent_reads = self._pixel_weights[self._pixel_weights[:, 1] > 0, 1]
        median_reads = float(np.median(adjacent_reads)) if len(adjacent_reads) else 0
        return select_filter(median_reads, _PATCH_FRACTION * patch_variance)

    def measure_strength(self, contrast_filter: ContrastFilter) -> list[Estimates]:
        """Return, for each map, the log fold depletion of the contacts that cross each bin edge."""
        pixel_weights = self._pixel_weights
        has_reads = np.ones(len(self.valid_bins) + 1, bool)
        log_ratios = np.zeros((len(self._ratios), len(has_reads)))
        log_variances = np.zeros_like(log_ratios)
        for sign, weights in ((1, contrast_filter.flank_weights), (-1, contrast_filter.crossing_weights)):
            total_weight = apply_filter(pixel_weights, weights) + _EPSILON
            pooled_sum = apply_filter(pixel_weights * self._pooled_ratio, weights) + _EPSILON
            has_reads &= pooled_sum > 2 * _EPSILON
            for index, (ratio, variance) in enumerate(zip(self._ratios, self._variances, strict=True)):
                # About the inverse of the read count.
                relative_variance = apply_filter(pixel_weights**2 * variance, weights**2) / pooled_sum**2
                prior_weight = _PSEUDOCOUNT * relative_variance
                observed_sum = apply_filter(pixel_weights * ratio, weights)
                shrunk_sum = (observed_sum + prior_weight * pooled_sum + _EPSILON) / (1 + prior_weight)
                log_ratios[index] += sign * np.log(shrunk_sum / total_weight)
                log_variances[index] += relative_variance
        gain = contrast_filter.gain
        is_testable = has_reads & _find_testable_edges(self.valid_bins)
        variances = np.where(is_testable, gain**2 * self._overdispersion * log_variances, MISSING_VARIANCE)
        return list(map(Estimates, gain * log_ratios * has_reads, variances, strict=True))
