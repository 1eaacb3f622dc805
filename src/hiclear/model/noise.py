"""The noise of a banded model's pixels: variance = mean / reads_per_count + dispersion * mean².

Both parameters are fitted to the map's `Contrasts`, diagonal by diagonal, with this regression:

    mean_square = count_unit * poisson_term + fraction * (dispersion_term - count_unit * poisson_term)

Here `count_unit` is the value of one read, and `fraction` is dispersion / (1 + dispersion).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hiclear.model.banded import BandedBackgroundModel
from hiclear.model.contrasts import DEFAULT_DIAGONAL_COUNT, Contrasts, compute_pixel_contrasts
from hiclear.model.variance_inflation import estimate_variance_inflation

_HIGH_COVERAGE_READS_PER_PIXEL = 20
_MAX_READS_PER_PIXEL = 1e6  # a map with no measurable noise still needs a finite coverage
_DENSITY_SAMPLE_ROWS = 1024
_MAX_SPARSE_DENSITY = 0.3  # on a diagonal with a lower fraction of nonzero pixels, that fraction determines the reads
_UNDERDISPERSION_DIAGONALS = 160
_MIN_UNDERDISPERSION = 0.02
_SQUARED_CONTRAST_VARIANCE = 4.5  # relative to its mean, including the covariance with overlapping contrasts


def _weight_regression_terms(contrasts: Contrasts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean square, Poisson term and dispersion term, divided by the mean square's standard error."""
    smoothed = np.convolve(np.pad(contrasts.mean_square, 1, mode="edge"), np.ones(3) / 3, "valid") + 1e-12
    weights = np.sqrt(contrasts.sample_size) / smoothed
    return contrasts.mean_square * weights, contrasts.poisson_term * weights, contrasts.dispersion_term * weights


def _estimate_count_unit(contrasts: Contrasts) -> float:
    mean_square, poisson_term, dispersion_term = _weight_regression_terms(contrasts)
    poisson_scale = poisson_term.mean()
    design = np.column_stack([poisson_term / poisson_scale, dispersion_term])
    (poisson_coefficient, fraction), *_ = np.linalg.lstsq(design, mean_square)
    count_unit = poisson_coefficient / poisson_scale / max(1 - fraction, 0.5)
    unit_without_dispersion = float(mean_square @ poisson_term / (poisson_term @ poisson_term))
    return float(np.clip(count_unit, 0.1 * unit_without_dispersion, unit_without_dispersion))


def _estimate_dispersion(contrasts: Contrasts, count_unit: float) -> float:
    mean_square, poisson_term, dispersion_term = _weight_regression_terms(contrasts)
    predictor = dispersion_term - count_unit * poisson_term
    if not predictor.sum() > 0:
        return 0.0
    residual = mean_square - count_unit * poisson_term
    fraction = float(np.clip(residual @ predictor / max(predictor @ predictor, 1e-30), 0, 0.5))
    return fraction / (1 - fraction)


def _estimate_min_count_unit(model: BandedBackgroundModel) -> float:
    """Return a lower bound on the value of one read, from the fraction of zero pixels, which balancing preserves."""
    rows = np.flatnonzero(model.bias)
    rows = rows[:: -(-len(rows) // _DENSITY_SAMPLE_ROWS)]
    valid_columns = sliding_window_view(np.pad(model.valid_bins, (0, model.width)), model.width + 1)[rows]
    is_measured = valid_columns & (model.exposure.take(rows, axis=0, mode="clip") > 0) & (model.decay > 0)
    counts = model.counts[rows] * is_measured
    pixel_counts = is_measured.sum(axis=0)
    density = np.count_nonzero(counts, axis=0) / np.maximum(pixel_counts, 1)
    is_sparse = density < _MAX_SPARSE_DENSITY
    read_count = -np.log1p(-density[is_sparse]) @ pixel_counts[is_sparse]  # a Poisson count is 0 with exp(-mean)
    return float(counts[:, is_sparse].sum() / read_count) if read_count > 0.1 * len(rows) else 0.0


def fit_noise(model: BandedBackgroundModel) -> BandedBackgroundModel:
    """Return `model` with `reads_per_count`, `dispersion` and `variance_inflation` estimated.

    `reads_per_count` is 0 if the map has too few pixels for an estimate.
    """
    contrasts = compute_pixel_contrasts(model)
    if not contrasts.diagonal_count:
        return replace(model, reads_per_count=0.0)
    count_unit = _estimate_count_unit(contrasts)
    if model.count_unit is None:
        count_unit = max(count_unit, _estimate_min_count_unit(model))
    elif count_unit < 2 * model.count_unit:  # otherwise a balanced map was rounded to integers
        count_unit = model.count_unit
    count_unit = max(count_unit, float(model.decay.max()) / _MAX_READS_PER_PIXEL)
    variance_inflation = estimate_variance_inflation(model, count_unit)
    effective_unit = count_unit * variance_inflation
    return replace(
        model,
        reads_per_count=1 / effective_unit,
        dispersion=_estimate_dispersion(contrasts, effective_unit),
        variance_inflation=variance_inflation,
    )


def has_raw_counts(model: BandedBackgroundModel) -> bool:
    """Test whether a result of `fit_noise` holds read counts that were not balanced, scaled, or scaled and rounded."""
    # Where every pixel has many reads, Poisson noise cannot be separated from other noise, so integers are accepted.
    has_high_coverage = model.decay_reads[min(DEFAULT_DIAGONAL_COUNT, model.width)] > _HIGH_COVERAGE_READS_PER_PIXEL
    has_counting_noise = model.reads_per_count in (0, 1) or model.variance_inflation > 1
    return model.count_unit == 1 and (has_counting_noise or has_high_coverage)


def has_independent_reads(models: Sequence[BandedBackgroundModel]) -> bool:
    """Test whether integer counts are Poisson: neither clustered, nor underdispersed as after some processing."""
    far_by_model = (
        compute_pixel_contrasts(model, diagonal_count=_UNDERDISPERSION_DIAGONALS).split_by_distance()[1]
        for model in models
    )
    far = Contrasts(*map(np.concatenate, zip(*far_by_model, strict=True)))
    if not far.diagonal_count:
        return False
    clustered_count = sum(estimate_variance_inflation(model, 1) > 1 for model in models)
    if 2 * clustered_count > len(models):
        return False
    standard_error = (_SQUARED_CONTRAST_VARIANCE / far.sample_size.sum()) ** 0.5
    return far.variance_to_mean_ratio > 1 - max(_MIN_UNDERDISPERSION, 3 * standard_error)
