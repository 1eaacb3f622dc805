"""The features of single bins: coverage, directionality, and the dissimilarity of adjacent rows."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from hiclear.core.band import Mapper, get_diagonal_offsets, split_range
from hiclear.core.band_blur import blur_band, compute_gaussian_weights, smooth_valid_bins
from hiclear.core.band_products import sum_weighted_rows
from hiclear.model.banded import BandedBackgroundModel

_MAX_WIDTH_BINS = 80
_TAPER_BINS = 16
_ROWS_PER_CHUNK = 2048
_MARGIN_ROWS = 6


@dataclass(frozen=True)
class BinProfiles:
    """Feature k of pixel (i, j) is `row_features[k, i] + column_features[k, j]`."""

    row_features: np.ndarray
    column_features: np.ndarray
    # The bins' coordinates on two axes, which are stretched where adjacent rows differ and where directionality rises.
    # Smoothing along these axes does not cross domain boundaries.
    warped_coordinates: tuple[np.ndarray, np.ndarray]


def _compute_row_statistics(model: BandedBackgroundModel, rows: range) -> np.ndarray:
    """Return each row's upstream and downstream log(observed / expected), and its dissimilarity to the previous row."""
    width = min(_MAX_WIDTH_BINS, model.width)
    offsets = get_diagonal_offsets(width)
    decay = np.maximum(model.decay[np.abs(offsets)], 1e-6)
    observed, expected = model.get_window(range(rows.start - _MARGIN_ROWS, rows.stop + _MARGIN_ROWS), width, width)
    flank_log_ratios = []
    for flank in (offsets < 0, offsets > 0):
        weights = (decay * np.exp(-abs(offsets) / _TAPER_BINS) * flank).astype(np.float32)
        ratio = (sum_weighted_rows(observed, weights) + 2) / (sum_weighted_rows(expected, weights) + 2)
        flank_log_ratios.append(np.log(ratio))

    root_decay = np.sqrt(decay)
    filter_weights = compute_gaussian_weights(1.4)
    smoothed_observed, smoothed_expected = (
        blur_band(band * root_decay, filter_weights, filter_weights) + 0.05 / root_decay
        for band in (observed, expected)
    )
    log_ratios = np.log(smoothed_observed / smoothed_expected)
    # The same matrix column is one band column further left in the next row.
    squared_steps = (log_ratios[1:, :-1] - log_ratios[:-1, 1:]) ** 2 * np.minimum(expected[1:, :-1], expected[:-1, 1:])
    dissimilarity = np.append(0, sum_weighted_rows(squared_steps, np.minimum(decay[1:], 50)))
    return np.stack([*flank_log_ratios, dissimilarity])[:, _MARGIN_ROWS:-_MARGIN_ROWS]


def _compute_warped_coordinates(
    dissimilarity: np.ndarray, boundary_score: np.ndarray, valid_bins: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    median_dissimilarity = np.median(dissimilarity[dissimilarity > 0]) if dissimilarity.any() else 1
    dissimilarity_steps = np.maximum(dissimilarity / median_dissimilarity, 0.04) ** 0.75
    softplus_score = np.logaddexp(0, 2 * boundary_score) / 2 + 0.3
    boundary_steps = softplus_score / softplus_score[valid_bins].mean()
    return tuple(np.cumsum(np.where(valid_bins, [dissimilarity_steps, boundary_steps], 1), axis=1))


def compute_bin_profiles(model: BandedBackgroundModel, mapper: Mapper = map) -> BinProfiles:
    valid_bins = model.valid_bins
    chunks = mapper(partial(_compute_row_statistics, model), split_range(len(valid_bins), _ROWS_PER_CHUNK))
    upstream, downstream, dissimilarity = np.concatenate(list(chunks), axis=1)

    def smooth_bins(bin_values: np.ndarray, sigma: float) -> np.ndarray:
        return smooth_valid_bins(bin_values, valid_bins, sigma)

    directionality = downstream - upstream
    boundary_score = np.diff(smooth_bins(directionality, 0.8), prepend=0) * valid_bins
    boundary_score /= boundary_score[valid_bins].std() + 1e-12
    log_bias = np.log(np.maximum(model.bias, 0.05))
    log_diagonal = np.log((model.counts[:, 0] + 3) / (np.median(model.counts[valid_bins, 0]) + 3))
    symmetric_features = [
        log_bias,
        smooth_bins(log_bias, 1.5),
        smooth_bins(log_bias, 8),
        log_diagonal,
        smooth_bins(log_diagonal, 1.5),
        smooth_bins(abs(boundary_score), 8),
    ]
    antisymmetric_features = [smooth_bins(directionality, 0.7), smooth_bins(directionality, 2)]
    row_features = [*symmetric_features, *antisymmetric_features, smooth_bins(downstream, 0.7)]
    column_features = [*symmetric_features, *map(np.negative, antisymmetric_features), smooth_bins(upstream, 0.7)]
    return BinProfiles(
        np.array(row_features, np.float32),
        np.array(column_features, np.float32),
        _compute_warped_coordinates(dissimilarity, boundary_score, valid_bins),
    )
