"""Training the denoiser by cross-validation over reads, and applying it to a band."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hiclear.analyses.denoise.bin_profiles import compute_bin_profiles
from hiclear.analyses.denoise.features import compute_pixel_features
from hiclear.analyses.denoise.loop_restoration import restore_loops
from hiclear.analyses.denoise.poisson_mlp import PoissonMlp, fit_poisson_mlp
from hiclear.analyses.denoise.shrinkage import compute_posterior_mean, restore_peaks
from hiclear.core.band import Mapper, split_range
from hiclear.core.jit import jit_compile
from hiclear.model.banded import BandedBackgroundModel, refit_background
from hiclear.model.input_diagnostics import DENOISED_QUANTUM
from hiclear.model.noise import has_independent_reads

_FOLD_COUNT = 4
_TRAINING_PIXEL_COUNT = 250_000
_TEST_FRACTION = 0.12
_VARIANCE_OFFSET = 0.25  # in the error weights, so that one read in a nearly empty pixel cannot dominate the gain
_PIXELS_PER_CHUNK = 80_000
_MIN_ROWS_PER_CHUNK = 256
_CANDIDATE_DISPERSIONS = (0.0, *np.geomspace(1e-5, 10, 19).tolist())


@dataclass(frozen=True)
class Denoiser:
    regression: PoissonMlp
    dispersion: float  # the relative variance of true pixels around the regression's prediction
    # The raw squared error over the estimate's, on held-out reads and pixels. None if the counts are not Poisson.
    gain: float | None


class _Examples(NamedTuple):
    """One row for each combination of a sampled pixel and a held-out fold."""

    features: np.ndarray
    expected: np.ndarray  # of `retained_counts`
    retained_counts: np.ndarray  # the reads from which the features were computed
    held_out_counts: np.ndarray

    def select_rows(self, mask: np.ndarray) -> _Examples:
        return _Examples(*(column[mask] for column in self))


def _list_row_chunks(model: BandedBackgroundModel) -> list[range]:
    """Split the rows into chunks, and drop those without a valid bin."""
    chunks = split_range(len(model.bias), max(_MIN_ROWS_PER_CHUNK, _PIXELS_PER_CHUNK // model.width))
    return [rows for rows in chunks if model.bias[rows.start : rows.stop].any()]


def _split_reads(counts: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Assign each read to a random fold, and return the band of each fold."""
    nonzero = np.flatnonzero(counts)
    fold_counts = rng.multinomial(counts.ravel()[nonzero].astype(np.int64), [1 / _FOLD_COUNT] * _FOLD_COUNT)
    folds = np.zeros((_FOLD_COUNT, counts.size), np.float32)
    folds[:, nonzero] = fold_counts.T
    return list(folds.reshape(_FOLD_COUNT, *counts.shape))


def _create_examples(model: BandedBackgroundModel, held_out_counts: np.ndarray, pixel_mask: np.ndarray) -> _Examples:
    """Compute the features of the pixels in `pixel_mask` from all reads except `held_out_counts`."""
    retained = refit_background(model, model.counts - held_out_counts, model.exposure, model.width)
    profiles = compute_bin_profiles(retained)
    features = []
    expected = []
    for rows in _list_row_chunks(model):
        pixels = compute_pixel_features(retained, profiles, rows)
        chunk_mask = pixel_mask[rows.start : rows.stop]
        features.append(pixels.features[:, chunk_mask].T)
        expected.append(pixels.expected[chunk_mask])
    return _Examples(
        np.concatenate(features), np.concatenate(expected), retained.counts[pixel_mask], held_out_counts[pixel_mask]
    )


def _sample_examples(
    models: Sequence[BandedBackgroundModel], rng: np.random.Generator, mapper: Mapper
) -> tuple[_Examples, np.ndarray]:
    """Return the examples of randomly sampled pixels, ordered by fold, and each pixel's weight in the squared error."""
    expected_bands = [model.compute_expected() for model in models]
    # Pixels with more reads are more informative and contribute more to the error, so they are sampled more often.
    importances = [np.sqrt(model.decay) * (band > 0) for model, band in zip(models, expected_bands, strict=True)]
    total_importance = sum(importance.sum() for importance in importances)
    probabilities = [np.minimum(1, importance * _TRAINING_PIXEL_COUNT / total_importance) for importance in importances]
    masks = [rng.random(probability.shape, np.float32) < probability for probability in probabilities]
    folds = [_split_reads(model.counts, rng) for model in models]
    tasks = [(model, folds[i][fold], masks[i]) for fold in range(_FOLD_COUNT) for i, model in enumerate(models)]
    examples_by_task = mapper(lambda task: _create_examples(*task), tasks)
    examples = _Examples(*map(np.concatenate, zip(*examples_by_task, strict=True)))
    pixel_weights = [
        1 / (probability[mask] * (expected[mask] + _VARIANCE_OFFSET))
        for probability, expected, mask in zip(probabilities, expected_bands, masks, strict=True)
    ]
    return examples, np.concatenate(pixel_weights)


def _estimate_squared_errors(estimate: np.ndarray, examples: _Examples) -> np.ndarray:
    """Return an unbiased estimate of (estimate - true mean of the retained count)² for each example."""
    estimate = estimate.astype(float)
    true_mean = (_FOLD_COUNT - 1.0) * examples.held_out_counts
    total = (examples.retained_counts + examples.held_out_counts).astype(float)
    # n (n - 1) is an unbiased estimate of the squared mean of a Poisson count n.
    squared_true_mean = total * (total - 1) * (1 - 1 / _FOLD_COUNT) ** 2
    return estimate**2 - 2 * estimate * true_mean + squared_true_mean


def train_denoiser(models: Sequence[BandedBackgroundModel], *, seed: int, mapper: Mapper = map) -> Denoiser:
    """Train on the raw counts of `models`: each fold of the reads is held out once, and predicted from the others."""
    rng = np.random.default_rng(seed)
    examples, pixel_weights = _sample_examples(models, rng, mapper)
    is_test = np.tile(rng.random(len(pixel_weights)) < _TEST_FRACTION, _FOLD_COUNT)
    training = examples.select_rows(~is_test)
    test = examples.select_rows(is_test)
    test_weights = np.tile(pixel_weights, _FOLD_COUNT)[is_test]
    regression = fit_poisson_mlp(
        training.features, training.expected / (_FOLD_COUNT - 1), training.held_out_counts, rng
    )

    predicted = test.expected * regression.predict_enrichment(test.features.T.copy())
    errors_by_dispersion = [
        test_weights * _estimate_squared_errors(compute_posterior_mean(test.retained_counts, predicted, value), test)
        for value in _CANDIDATE_DISPERSIONS
    ]
    best_index = int(np.argmin([errors.sum() for errors in errors_by_dispersion]))
    pixel_errors = errors_by_dispersion[best_index].reshape(_FOLD_COUNT, -1).sum(axis=0)
    # Adding one standard error keeps the gain conservative and finite.
    error = max(pixel_errors.sum(), 0) + pixel_errors.std() * np.sqrt(len(pixel_errors)) + 1e-30
    raw_error = (test_weights * test.retained_counts).sum()  # the variance of a Poisson count is its mean
    gain = float(raw_error / error) if has_independent_reads(models) else None
    return Denoiser(regression, _CANDIDATE_DISPERSIONS[best_index], gain)


@jit_compile
def _scale_and_quantize(band: np.ndarray, diagonal_scales: np.ndarray) -> None:
    """Scale each diagonal in place, and round to multiples of DENOISED_QUANTUM. No positive value becomes zero."""
    quantum = np.float32(DENOISED_QUANTUM)
    for i in range(len(band)):
        row = band[i]
        for d in range(len(row)):
            row[d] = max(np.rint(row[d] * diagonal_scales[d] / quantum), np.float32(row[d] > 0)) * quantum


def denoise_band(model: BandedBackgroundModel, denoiser: Denoiser, bin_bp: int, mapper: Mapper = map) -> np.ndarray:
    """Return the upper band of estimates, with zero where a pixel is not modeled. Each diagonal keeps its total."""
    profiles = compute_bin_profiles(model, mapper)
    estimates = np.zeros_like(model.counts)

    def denoise_rows(rows: range) -> np.ndarray:
        """Fill `rows` of `estimates`, and return their raw totals by diagonal."""
        pixels = compute_pixel_features(model, profiles, rows)
        predicted = pixels.expected * denoiser.regression.predict_enrichment(pixels.features)
        values = restore_peaks(pixels, compute_posterior_mean(pixels.counts, predicted, denoiser.dispersion))
        estimates[rows.start : rows.stop] = values
        return pixels.counts.sum(axis=0, dtype=float)

    raw_totals = np.sum(list(mapper(denoise_rows, _list_row_chunks(model))), axis=0)
    restore_loops(model, estimates, bin_bp, mapper)
    estimated_totals = estimates.sum(axis=0, dtype=float)
    scales = np.divide(raw_totals, estimated_totals, out=np.ones_like(raw_totals), where=estimated_totals > 0)
    _scale_and_quantize(estimates, scales.astype(np.float32))
    return estimates
