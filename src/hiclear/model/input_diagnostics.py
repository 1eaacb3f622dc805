"""Tests for maps whose values are not contacts with counting noise, in ways that no fit can correct."""

from collections.abc import Sequence

import numpy as np

from hiclear.core.band import Band, split_range
from hiclear.model.banded import BandedBackgroundModel
from hiclear.model.contrasts import apply_checkerboard, compute_pixel_contrasts

# Every denoised pixel is a multiple of this, and so is any sum of them. That survives tools that drop the metadata.
DENOISED_QUANTUM = 3 * 2.0**-14
_MAX_EXACT_VALUE = 256  # float32 represents such multiples exactly below this
_MIN_ODD_MULTIPLE_FRACTION = 0.3
_MIN_PIXEL_COUNT = 300

_SQUARE_ROOT_DIAGONALS = 32
_MAX_EXACT_SQUARE_ROOT = 200  # the square of a larger float32 may be over 0.01 from its integer
_MIN_SQUARE_ROOT_COUNT = 10  # distinct values

_ROWS_PER_VOTE = 150  # so that a few outlier bins do not decide
_MAX_FAR_TO_NEAR_NOISE_RATIO = 1.8  # at most about 1 in real maps
_MIN_NEAR_TO_FAR_COUNT_RATIO = 1.25
_SMOOTHNESS_DIAGONAL_RANGES = (12, 24), (24, 48)  # nearer diagonals are smooth in any high-coverage map
_MAX_SMOOTHNESS_BIN_BP = 200_000  # in larger pixels of a high-coverage map, smooth compartments outweigh the noise
_STRONGLY_SMOOTHED_VARIANCE_RATIO = 0.55
_WEAKLY_SMOOTHED_VARIANCE_RATIO = 0.85
_MAX_EFFECTIVE_READS = 2000  # real pixels of the highest coverage vary as if they held several hundred
_NOISE_FREE_STD = 1e-4
_CHI_SQUARE_MEDIAN = 0.455  # with one degree of freedom


def _has_weighted_majority(votes: Sequence[tuple[object, float]]) -> bool:
    """Test whether the true votes outweigh the false ones, among (vote, weight) pairs."""
    return sum(weight if vote else -weight for vote, weight in votes) > 0


def is_denoised(bands: Sequence[Band]) -> bool:
    """Test whether `hiclear denoise` wrote a substantial part of the values in `bands`."""
    values = np.concatenate([np.zeros(0, np.float32), *(band.values[:, 1:].ravel() for band in bands)])
    non_integers = values[(values < _MAX_EXACT_VALUE) & (values != values.round())].astype(float)
    if len(non_integers) <= _MIN_PIXEL_COUNT:
        return False
    is_odd_multiple = non_integers % (2 * DENOISED_QUANTUM) == DENOISED_QUANTUM
    return bool(is_odd_multiple.mean() > _MIN_ODD_MULTIPLE_FRACTION)


def _has_square_roots(model: BandedBackgroundModel) -> bool:
    """Test whether the values are not integers but their squares are. At high coverage, the noise does not show it."""
    values = np.unique(model.counts[:, 1:_SQUARE_ROOT_DIAGONALS]).astype(float)
    squares = values[(values > 1) & (values < _MAX_EXACT_SQUARE_ROOT) & (values != values.round())] ** 2
    return len(squares) >= _MIN_SQUARE_ROOT_COUNT and bool(abs(squares - squares.round()).max() < 0.01)


def is_transformed(models: Sequence[BandedBackgroundModel]) -> bool:
    """Test for ratios, logarithms or roots, whose mean and variance do not fall with distance as in contacts."""
    has_integer_counts = all(model.count_unit == 1 for model in models)
    if not has_integer_counts and any(map(_has_square_roots, models)):
        return True
    votes = []
    for model in models:
        for rows in split_range(len(model.bias), _ROWS_PER_VOTE):
            contrasts = compute_pixel_contrasts(model, rows)
            if contrasts.diagonal_count < 4 or contrasts.sample_size.sum() < _MIN_PIXEL_COUNT:
                continue
            near, far = contrasts.split_by_distance()
            has_noise = near.mean_square.min() > _NOISE_FREE_STD**2
            has_rising_noise = (
                has_noise and far.variance_to_mean_ratio > _MAX_FAR_TO_NEAR_NOISE_RATIO * near.variance_to_mean_ratio
            )
            has_flat_decay = has_noise and near.decay[:3].mean() < _MIN_NEAR_TO_FAR_COUNT_RATIO * np.median(far.decay)
            votes.append((has_rising_noise or (has_flat_decay and not has_integer_counts), contrasts.sample_size.sum()))
    return _has_weighted_majority(votes)


def _estimate_pixel_variance(contrasts: np.ndarray, variance_factor: int) -> float:
    """Estimate a pixel's variance robustly, from `contrasts` that have `variance_factor` times that variance."""
    diagonal_medians = np.ma.median(np.ma.masked_invalid(contrasts), axis=0).filled(0)
    return float(np.nanmedian((contrasts - diagonal_medians) ** 2)) / (_CHI_SQUARE_MEDIAN * variance_factor)


def _lacks_pixel_noise(first_order: np.ndarray, second_order: np.ndarray) -> bool:
    """Test whether contrasts of contrasts (`second_order`) imply less noise than the contrasts (`first_order`)."""
    # For independent pixels, the two have 4 and 36 times a pixel's variance.
    first_variance = _estimate_pixel_variance(first_order, 4)
    second_variance = _estimate_pixel_variance(second_order, 36)
    if first_variance < _NOISE_FREE_STD**2:  # a noise-free block matrix, which is harmless
        return False
    return second_variance < _STRONGLY_SMOOTHED_VARIANCE_RATIO * first_variance or (
        second_variance < _WEAKLY_SMOOTHED_VARIANCE_RATIO * first_variance
        and second_variance < 1 / _MAX_EFFECTIVE_READS
    )


def is_smoothed(models: Sequence[BandedBackgroundModel]) -> bool:
    """Test for smoothing, which removes the independent noise that adjacent pixels have at any coverage."""
    votes = []
    for model in models:
        has_counting_noise = model.count_unit is not None and model.reads_per_count == 1
        if has_counting_noise or np.median(np.diff(model.bin_edges)) > _MAX_SMOOTHNESS_BIN_BP:
            continue
        is_modeled = model.compute_expected() > 0
        log_counts = np.log(model.counts, out=np.full_like(model.counts, np.nan), where=is_modeled & (model.counts > 0))
        lacks_noise = False
        for start, stop in _SMOOTHNESS_DIAGONAL_RANGES:
            first_order = apply_checkerboard(log_counts[:, start - 1 : stop + 1])
            second_order = apply_checkerboard(first_order)
            contrast_count = np.count_nonzero(~np.isnan(second_order))
            if contrast_count > max(_MIN_PIXEL_COUNT, np.count_nonzero(is_modeled[:, start:stop]) / 3):
                lacks_noise |= _lacks_pixel_noise(first_order, second_order)
        votes.append((lacks_noise, len(model.bias)))
    return _has_weighted_majority(votes)
