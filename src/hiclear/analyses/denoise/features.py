"""The features of a pixel: its log(observed / expected) under several smoothers, and the profiles of its two bins."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hiclear.analyses.denoise.bin_profiles import BinProfiles
from hiclear.core.band_blur import (
    blur_band,
    blur_band_warped,
    compute_gaussian_weights,
    compute_warped_weights,
    get_blur_radius,
)
from hiclear.model.banded import BandedBackgroundModel

_ISOTROPIC_SIGMAS = (0.5, 1, 2, 5)
_STRIPE_SIGMAS = ((0, 2), (0.7, 8))  # across and along a stripe; each is applied horizontally and vertically
_WARPED_SIGMAS = (1, 3)
_LOCAL_BACKGROUND_FEATURE = 1 + _ISOTROPIC_SIGMAS.index(2)  # feature 0 is the unsmoothed pixel
_MAX_LOWER_WIDTH = 12
_PIXEL_PSEUDOCOUNT = 3
_MARGIN_ROWS = get_blur_radius(_STRIPE_SIGMAS[-1][1])


class PixelFeatures(NamedTuple):
    """Consecutive rows of an upper band."""

    features: np.ndarray  # (features, rows, diagonals); the last two are log distance and log expected
    counts: np.ndarray
    expected: np.ndarray  # zero where a pixel is not modeled

    def compute_local_background(self) -> np.ndarray:
        """Return the count that each pixel would have with the enrichment of its neighborhood."""
        return self.expected * np.exp(self.features[_LOCAL_BACKGROUND_FEATURE])


def _slice_with_edge_padding(bin_values: np.ndarray, start: int, stop: int) -> np.ndarray:
    return bin_values.take(np.arange(start, stop), axis=-1, mode="clip")


def _iterate_smoothed_log_ratios(
    observed: np.ndarray, expected: np.ndarray, read_values: np.ndarray, axes: list[np.ndarray], lower_width: int
) -> Iterator[np.ndarray]:
    """Yield the upper band of log(observed / expected) under each smoother, without the margin rows.

    `read_values` is the value of one read on each diagonal, and `axes` holds the warped coordinates of the bins.
    """
    interior = np.s_[_MARGIN_ROWS:-_MARGIN_ROWS, lower_width:]

    def compute_log_ratio(numerator: np.ndarray, denominator: np.ndarray, pseudocount: float) -> np.ndarray:
        offset = pseudocount * read_values
        return np.log((numerator[interior] + offset) / (denominator[interior] + offset))

    def apply_gaussian(vertical_sigma: float, horizontal_sigma: float) -> np.ndarray:
        weights = compute_gaussian_weights(vertical_sigma), compute_gaussian_weights(horizontal_sigma)
        pixel_count = (1 + 2.5 * vertical_sigma) * (1 + 2.5 * horizontal_sigma)
        return compute_log_ratio(blur_band(observed, *weights), blur_band(expected, *weights), 1 / pixel_count)

    yield compute_log_ratio(observed, expected, _PIXEL_PSEUDOCOUNT)
    for sigma in _ISOTROPIC_SIGMAS:
        yield apply_gaussian(sigma, sigma)
    for short_sigma, long_sigma in _STRIPE_SIGMAS:
        yield apply_gaussian(short_sigma, long_sigma) + apply_gaussian(long_sigma, short_sigma)
    for coordinates in axes:
        for sigma in _WARPED_SIGMAS:
            warped_weights = compute_warped_weights(coordinates, sigma, get_blur_radius(1.6 * sigma))
            smoothed_observed = blur_band_warped(observed, warped_weights, lower_width)
            smoothed_expected = blur_band_warped(expected, warped_weights, lower_width)
            yield compute_log_ratio(smoothed_observed, smoothed_expected, 0.5)


def compute_pixel_features(model: BandedBackgroundModel, profiles: BinProfiles, rows: range) -> PixelFeatures:
    width = model.width
    lower_width = min(_MAX_LOWER_WIDTH, width)
    padded_rows = range(rows.start - _MARGIN_ROWS, rows.stop + _MARGIN_ROWS)
    observed, expected = model.get_window(padded_rows, lower_width, width)
    counts, expected_counts = (
        band[_MARGIN_ROWS:-_MARGIN_ROWS, lower_width:] * model.decay for band in (observed, expected)
    )
    # Counts over the square root of the decay are a compromise between equal weights for pixels and for reads.
    root_decay = np.sqrt(np.maximum(model.decay[abs(np.arange(-lower_width, width + 1))], 1e-6))
    axes = [
        _slice_with_edge_padding(coordinates, padded_rows.start - lower_width, padded_rows.stop + width)
        for coordinates in profiles.warped_coordinates
    ]
    read_values = 1 / root_decay[lower_width:]
    log_ratios = list(
        _iterate_smoothed_log_ratios(observed * root_decay, expected * root_decay, read_values, axes, lower_width)
    )

    features = np.empty((len(log_ratios) + len(profiles.row_features) + 2, *counts.shape), np.float32)
    np.stack(log_ratios, out=features[: len(log_ratios)])
    row_features = profiles.row_features[:, rows.start : rows.stop, None]
    column_features = _slice_with_edge_padding(profiles.column_features, rows.start, rows.stop + width)
    np.add(row_features, sliding_window_view(column_features, width + 1, axis=1), out=features[len(log_ratios) : -2])
    features[-2] = np.log(np.arange(width + 1).clip(1))
    features[-1] = np.log(expected_counts + 0.01)
    return PixelFeatures(features, counts, expected_counts)
