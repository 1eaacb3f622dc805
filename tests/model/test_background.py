"""The banded background model, against dense oracles and planted noise."""

import numpy as np
import pytest
from bands import convert_band_to_dense, convert_dense_to_band
from sampled_bands import to_band
from scipy import stats

from hiclear.analyses.simulate_map.planting import plant_map
from hiclear.model.background import fit_rectangular_expected
from hiclear.model.banded import fit_background
from hiclear.model.banded_sums import compute_marginals
from hiclear.model.blocks import sum_blocks
from hiclear.model.contrasts import add_contrast_sums
from hiclear.model.masking import find_measured_width
from hiclear.model.noise import fit_noise, has_raw_counts
from hiclear.model.unbalancing import find_overcorrected_bins, recover_raw_counts


def fit_counts(counts):
    return fit_background(to_band(counts), bias_width=40)


@pytest.fixture(scope="module")
def model():
    """A model in which bin 50 is masked."""
    counts = plant_map(120, sizes_bins=(3, 6), contacts=1e5).counts
    counts[50] = counts[np.arange(26, 50), np.arange(24, 0, -1)] = 0
    return fit_counts(counts)


@pytest.fixture(scope="module")
def dense_window(model):
    """Observed / decay and expected / decay, as dense symmetric matrices."""
    inverse_decay = convert_band_to_dense(np.broadcast_to(model.inverse_decay, model.counts.shape))
    expected = np.outer(model.bias, model.bias) * (inverse_decay > 0)
    observed = convert_band_to_dense(model.counts) * inverse_decay * (expected > 0)
    return observed + observed.T, expected + expected.T


def test_marginals_equal_the_dense_sums(model):
    weighted_counts = model.counts * convert_dense_to_band(np.outer(model.bias, model.bias), 0, model.width)
    bin_sums, diagonal_sums = compute_marginals(model.counts, model.bias, model.decay)
    matrix = convert_band_to_dense(weighted_counts * model.decay)
    np.testing.assert_allclose(bin_sums, (matrix + matrix.T).sum(axis=1), rtol=1e-4)
    np.testing.assert_allclose(diagonal_sums, weighted_counts.sum(axis=0), rtol=1e-4)


@pytest.mark.parametrize("rows", [range(120), range(-7, 30), range(45, 60), range(100, 140)])
def test_window_equals_the_dense_map(model, dense_window, rows):
    for actual, matrix in zip(model.get_window(rows, 9, 17), dense_window, strict=True):
        padded_band = np.pad(convert_dense_to_band(matrix, 9, 17), ((20, 20), (0, 0)))
        np.testing.assert_allclose(actual, padded_band[rows.start + 20 : rows.stop + 20], rtol=1e-5)


def test_contrast_sums_equal_the_dense_sums():
    observed, expected = np.random.default_rng(0).uniform(0.2, 2, (2, 12, 12)).astype(np.float32)
    actual_sums = np.zeros((4, 5), np.float32)
    add_contrast_sums(convert_dense_to_band(observed, 0, 6)[:6], convert_dense_to_band(expected, 0, 6)[:6], actual_sums)
    expected_sums = np.zeros((4, 5))
    for row, diagonal in np.ndindex(5, 5):
        square = np.s_[row : row + 2, row + diagonal + 1 : row + diagonal + 3]
        ratios = observed[square] / expected[square]
        terms = (ratios * [[1, -1], [-1, 1]]).sum() ** 2, (ratios / expected[square]).sum(), (ratios**2).sum(), 1
        expected_sums[:, diagonal] += min(1, stats.hmean(expected[square].ravel())) ** 2 * np.array(terms)
    np.testing.assert_allclose(actual_sums, expected_sums, rtol=1e-3)


@pytest.mark.parametrize("pixel_noise", [0, 0.1, 0.2])
@pytest.mark.parametrize("scale", [1, 1e-4, 37.5])
def test_noise_is_estimated_at_any_count_scale(pixel_noise, scale):
    counts = plant_map(3000, sizes_bins=(8, 20), contacts=3e6, flat=True, pixel_noise=pixel_noise).counts
    model = fit_noise(fit_counts(counts * scale))
    assert model.reads_per_count * scale == pytest.approx(1, rel=0.05)
    assert model.dispersion == pytest.approx(pixel_noise**2, abs=0.003)
    assert has_raw_counts(model) == (scale == 1)


@pytest.mark.parametrize("scale", [1e-6, 1, 3000])
@pytest.mark.parametrize("coverage", [30, 200])
def test_raw_counts_of_a_low_coverage_balanced_map_are_recovered(coverage, scale):
    counts = plant_map(1000, sizes_bins=(8, 30), contacts=1000 * coverage).counts
    rng = np.random.default_rng(0)
    weights = rng.lognormal(0, 0.4, 1000)
    balanced = (counts * convert_dense_to_band(np.outer(weights, weights), 0, 120) * scale).astype(np.float32)
    assert np.mean(recover_raw_counts(balanced)[counts > 0] == counts[counts > 0]) > 0.99
    assert recover_raw_counts(balanced * rng.lognormal(0, 0.1, balanced.shape).astype(np.float32)) is None


def test_block_sums_equal_the_dense_sums(model):
    block_edges = np.array([0, 7, 10, 30, 49, 52, 90, 120])
    expected = convert_band_to_dense(model.compute_expected())
    observed = convert_band_to_dense(model.counts) * (expected > 0)
    for actual, matrix in zip(sum_blocks(model, block_edges, 3), (observed, expected), strict=True):
        block_sums = np.add.reduceat(np.add.reduceat(matrix, block_edges[:-1]), block_edges[:-1], axis=1)
        np.testing.assert_allclose(actual, convert_dense_to_band(block_sums, 0, 3), rtol=1e-4)


def test_an_overcorrected_bin_is_detected_by_its_zero_pixels():
    matrix = np.triu(np.ones((80, 80), np.float32))
    matrix[40] = matrix[:, 40] = 0
    matrix[40, 42] = 40
    assert np.flatnonzero(find_overcorrected_bins(convert_dense_to_band(matrix, 0, 20))).tolist() == [40]


def test_rectangular_fit_equals_alternating_row_and_column_scaling():
    rng = np.random.default_rng(0)
    exposure = (np.arange(60)[:, None] // 15 != np.arange(12) // 3).astype(np.float32)
    observed = rng.poisson(20 * rng.lognormal(0, 0.5, (60, 1)) * rng.lognormal(0, 0.5, 12) * exposure)
    observed[7] = 0
    expected = exposure.astype(float)
    for _ in range(4):
        expected *= (observed.sum(axis=1) / np.maximum(expected.sum(axis=1), 1e-9))[:, None]
        expected *= observed.sum(axis=0) / expected.sum(axis=0)
    np.testing.assert_allclose(fit_rectangular_expected(observed.astype(np.float32), exposure), expected, rtol=1e-5)


@pytest.mark.parametrize("exponent", [0.5, 1, 2])
def test_a_band_ends_at_its_last_measured_diagonal_despite_an_empty_one(exponent):
    decay = np.append(0, np.arange(1, 101) ** -float(exponent))
    assert find_measured_width(decay) == 100
    decay[30] = decay[61:] = 0
    assert find_measured_width(decay) == 60
