"""The sparse products and the smoothers, against dense arithmetic."""

import numpy as np
import pytest
from compartments.plaid import draw_states, simulate_matrix
from scipy import sparse

from hiclear.core.pixel_rows import PixelRows
from hiclear.core.sparse_contacts import collect_contacts
from hiclear.model.sparse import DistanceWeightedModel, fit_sparse_background
from hiclear.stats.smoothing import compute_ar1_posterior, compute_local_mean, smooth_by_precision

BIN_COUNT = 150
DISTANCE = abs(np.subtract.outer(np.arange(BIN_COUNT), np.arange(BIN_COUNT)))


def create_contacts(matrix, valid_bins=None, factor=1):
    """Read `matrix` in blocks that end inside a coarse row, with bins of other chromosomes before and after it."""
    upper = sparse.csr_array(np.pad(np.triu(matrix), 7, constant_values=3).astype(np.float32))
    parts = [(first, upper[first : min(first + 37, BIN_COUNT + 7)]) for first in range(7, BIN_COUNT + 7, 37)]
    blocks = [PixelRows(first, part.indptr, part.indices, part.data).normalize_dtypes() for first, part in parts]
    return collect_contacts(blocks, 7, np.ones(BIN_COUNT, bool) if valid_bins is None else valid_bins, factor)


@pytest.fixture
def matrix():
    return simulate_matrix(draw_states(BIN_COUNT), contacts=100)


@pytest.mark.parametrize("factor", [1, 4])
def test_products_are_those_of_the_coarsened_matrix(matrix, factor):
    rng = np.random.default_rng(0)
    valid_bins = rng.random(BIN_COUNT) > 0.1
    coarse_count = -(-BIN_COUNT // factor)
    memberships = np.eye(coarse_count)[np.arange(BIN_COUNT) // factor]
    upper = memberships.T @ np.triu(matrix * np.outer(valid_bins, valid_bins)) @ memberships
    weights = rng.random(coarse_count)
    vectors = rng.normal(size=(2, coarse_count))
    groups = rng.integers(0, 3, coarse_count)
    weighted = (upper + upper.T) * weights[DISTANCE[:coarse_count, :coarse_count]]
    contacts = create_contacts(matrix, valid_bins, factor)
    np.testing.assert_allclose(contacts.multiply_vectors(weights, vectors), vectors @ weighted, atol=0.01)
    np.testing.assert_allclose(
        contacts.sum_by_group(weights, groups, 3), np.eye(3)[groups].T @ weighted @ np.eye(3)[groups], 1e-5
    )
    by_bin, by_distance = contacts.compute_marginals(np.ones(coarse_count))
    np.testing.assert_allclose(by_bin, (np.triu(upper, 1) + np.triu(upper, 1).T).sum(axis=0))
    np.testing.assert_allclose(by_distance[1:], [np.trace(upper, d) for d in range(1, coarse_count)])


@pytest.mark.parametrize("unit", [1, 0.003, 40])
def test_the_fit_gives_each_bin_its_reads_in_any_unit(matrix, unit):
    model = fit_sparse_background(create_contacts(matrix * unit), np.ones(BIN_COUNT, bool), noise_distance_bins=20)
    expected = np.outer(model.bias, model.bias) * model.decay[DISTANCE]
    reads = (matrix * (DISTANCE > 0)).sum(axis=0)
    np.testing.assert_allclose(expected.sum(axis=0) / expected.sum(), reads / reads.sum(), 0.02)
    assert expected.sum() == pytest.approx(reads.sum(), rel=0.15)
    vector = np.random.default_rng(0).normal(size=BIN_COUNT)
    np.testing.assert_allclose(
        DistanceWeightedModel(model, np.ones(9)).multiply_expected(vector),
        expected * (DISTANCE < 9) @ vector,
        atol=1e-9,
    )


def test_the_ar1_posterior_is_that_of_a_gaussian_process():
    rng = np.random.default_rng(0)
    measured = rng.normal(size=BIN_COUNT)
    precision = rng.random(BIN_COUNT) * (rng.random(BIN_COUNT) > 0.2)
    covariance = np.linalg.inv(np.linalg.inv(2 * np.exp(-DISTANCE / 4)) + np.diag(precision))
    mean, variance = compute_ar1_posterior(measured, precision, 2.0, 4.0)
    np.testing.assert_allclose(mean, covariance @ (precision * measured), atol=1e-9)
    np.testing.assert_allclose(variance, np.diag(covariance))


def test_smoothing_by_precision_is_a_weighted_gaussian_mean():
    rng = np.random.default_rng(0)
    series = rng.normal(size=(2, BIN_COUNT))
    precision = rng.uniform(0.5, 2, BIN_COUNT)
    weights = np.exp(-0.5 * (DISTANCE / 2) ** 2) * (DISTANCE <= 6) * precision
    weights /= weights.sum(axis=1, keepdims=True)
    means, mean_precision = smooth_by_precision(series, precision, 2.0)
    np.testing.assert_allclose(means, series @ weights.T)
    np.testing.assert_allclose(1 / mean_precision, weights**2 @ (1 / precision))


def test_the_local_mean_has_the_requested_width():
    impulse_response = compute_local_mean(np.eye(BIN_COUNT)[75], np.ones(BIN_COUNT), 6.0)
    assert np.sqrt(impulse_response @ DISTANCE[75] ** 2) == pytest.approx(6, rel=1e-3)
    np.testing.assert_allclose(compute_local_mean(np.full(BIN_COUNT, 3.0), np.arange(BIN_COUNT) % 3.0, 6.0), 3)


@pytest.mark.parametrize("rows_per_block", [1, 3, 37])
def test_the_fit_does_not_depend_on_where_blocks_end(matrix, rows_per_block):
    upper = sparse.csr_array(np.triu(matrix).astype(np.float32))
    rows = PixelRows(0, upper.indptr, upper.indices, upper.data)

    def fit_blocks(blocks):
        contacts = collect_contacts(blocks, 0, np.ones(BIN_COUNT, bool), 4)
        model = fit_sparse_background(contacts, np.ones(contacts.bin_count, bool), noise_distance_bins=5)
        return np.concatenate([model.decay, *(block.values for block in contacts.blocks)])

    np.testing.assert_array_equal(fit_blocks(rows.split(rows_per_block)), fit_blocks([rows]))
