"""Operations on bands equal those on dense matrices."""

import numpy as np
import pytest
from bands import convert_band_to_dense, convert_dense_to_band
from scipy import ndimage

from hiclear.core.band_blur import blur_band, blur_band_warped, compute_gaussian_weights, compute_warped_weights
from hiclear.core.band_products import multiply_bands, sum_weighted_rows, symmetrize_band
from hiclear.solver.polynomial import create_polynomial_projector


def draw_band(rng, size, width):
    return convert_dense_to_band(rng.random((size, size), np.float32), width, width)


def draw_size_and_width(rng):
    return int(rng.choice([1, 5, 64, 90, 300])), int(rng.integers(1, 40))


@pytest.mark.parametrize("seed", range(25))
def test_product_equals_the_truncated_dense_product(seed):
    rng = np.random.default_rng(seed)
    size, width = draw_size_and_width(rng)
    left = draw_band(rng, size, width)
    right = draw_band(rng, size, width)
    expected = convert_dense_to_band(
        convert_band_to_dense(left, width) @ convert_band_to_dense(right, width), width, width
    )
    np.testing.assert_allclose(multiply_bands(left.T, right.T).T, expected, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_symmetrization_and_row_sums_equal_the_dense_ones(seed):
    rng = np.random.default_rng(seed)
    size, width = draw_size_and_width(rng)
    band = draw_band(rng, size, width)
    weights = rng.random(2 * width + 1, np.float32)
    matrix = convert_band_to_dense(band, width)
    np.testing.assert_allclose(
        convert_band_to_dense(symmetrize_band(band.T).T, width), (matrix + matrix.T) / 2, rtol=1e-6
    )
    np.testing.assert_allclose(sum_weighted_rows(band, weights), band @ weights, rtol=1e-5)


@pytest.mark.parametrize(("size", "width"), [(50, 12), (3, 1), (24, 40)])
@pytest.mark.parametrize("sigmas", [(0, 0), (0.5, 0.5), (0, 2), (3, 0.7), (0.7, 8)])
def test_blur_equals_the_dense_blur(size, width, sigmas):
    band = draw_band(np.random.default_rng(0), size, width)
    weights_by_axis = [compute_gaussian_weights(sigma) for sigma in sigmas]
    matrix = convert_band_to_dense(band, width)
    for axis, weights in enumerate(weights_by_axis):
        matrix = ndimage.correlate1d(matrix, weights, axis, mode="constant")
    expected = convert_band_to_dense(convert_dense_to_band(matrix, width, width), width)
    np.testing.assert_allclose(
        convert_band_to_dense(blur_band(band, *weights_by_axis), width), expected, rtol=1e-4, atol=1e-7
    )


def test_warped_blur_equals_the_dense_blur():
    rng = np.random.default_rng(0)
    size = 40
    lower_width, upper_width = 4, 15
    radius = 3
    band = convert_dense_to_band(rng.random((size, size), np.float32), lower_width, upper_width)
    coordinates = np.cumsum(rng.uniform(0.2, 3, lower_width + size + upper_width))
    row_coordinates = coordinates[lower_width : lower_width + size]
    rows = np.arange(size)
    gaussian = np.exp(-0.5 * ((row_coordinates[:, None] - row_coordinates) / 2) ** 2)
    weights = gaussian * (abs(rows[:, None] - rows) <= radius)
    expected = convert_band_to_dense(
        convert_dense_to_band(weights @ convert_band_to_dense(band, lower_width) @ weights.T, lower_width, upper_width),
        lower_width,
    )
    actual = blur_band_warped(band, compute_warped_weights(coordinates, 2, radius), lower_width)
    np.testing.assert_allclose(convert_band_to_dense(actual, lower_width), expected, rtol=1e-4)


def test_polynomial_projector_is_one_mcweeny_step_on_the_lazy_walk():
    size = 20
    width = size + 3
    network = np.random.default_rng(0).random((size, size), np.float32) * (1 - np.eye(size, dtype=np.float32))
    network /= network.sum(axis=1, keepdims=True)
    walk = (network + network.T) / 2
    lazy_walk = (np.eye(size) + walk + np.diag(1 - walk.sum(axis=1))) / 2
    expected = 3 * lazy_walk @ lazy_walk - 2 * lazy_walk @ lazy_walk @ lazy_walk
    actual = create_polynomial_projector(width, size)(
        convert_dense_to_band(network, width, width).ravel()
    ).values.reshape(size, -1)
    np.testing.assert_allclose(convert_band_to_dense(actual, width), expected, atol=1e-6)
