from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.special import xlogy

from hiclear.solver.loop import Problem, Projection, Schedule, solve
from hiclear.solver.parameters import compute_view_weights, estimate_beta
from hiclear.solver.simplex import project_rows


def project_by_sorting(row):
    ranked = np.sort(row[row > -np.inf])[::-1]
    thresholds = (np.cumsum(ranked) - 1) / np.arange(1, len(ranked) + 1)
    return np.maximum(row - thresholds[ranked > thresholds][-1], 0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(20))
def test_projection_matches_sorting_and_is_idempotent(seed, dtype):
    rng = np.random.default_rng(seed)
    indptr = np.cumsum([0, *rng.integers(1, 200, 30)])
    values = (rng.normal(size=indptr[-1]) * 10 ** rng.uniform(-3, 1)).round(int(rng.integers(1, 6))).astype(dtype)
    values[np.setdiff1d(rng.integers(0, len(values), 200), indptr)] = -np.inf
    expected = np.concatenate([project_by_sorting(values[a:b].astype(float)) for a, b in pairwise(indptr)])
    for _ in range(2):
        project_rows(values, indptr)
        np.testing.assert_allclose(values, expected, atol=2e-5)


ENTRIES = st.one_of(st.floats(-100, 100, width=32), st.sampled_from([-np.inf, 0.0, 0.5, 1.0]))  # with many ties


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-4), (np.float64, 1e-10)])
@settings(derandomize=True, database=None, deadline=None)
@given(rows=st.lists(st.lists(ENTRIES, max_size=20), min_size=1, max_size=4))
def test_projection_of_arbitrary_rows_matches_sorting(dtype, tolerance, rows):
    indptr = np.cumsum([0, *map(len, rows)])
    values = np.concatenate(rows).astype(dtype)
    project_rows(values, indptr)
    for row, actual in zip(map(np.array, rows), np.split(values, indptr[1:-1]), strict=True):
        is_allowed = row > -np.inf
        assert (actual >= 0).all()
        assert not actual[~is_allowed].any()
        if is_allowed.any():
            np.testing.assert_allclose(actual, project_by_sorting(row), rtol=0, atol=tolerance)


def test_row_with_no_allowed_entry_becomes_zero():
    values = np.array([-np.inf, -np.inf, 3.0])
    project_rows(values, np.array([0, 2, 2, 3]))
    assert values.tolist() == [0, 0, 1]


def test_beta_is_the_mean_margin_of_the_k_largest_weights():
    weights = np.random.default_rng(0).random((30, 30))
    ranked = -np.sort(-weights, axis=1)
    expected = np.mean((ranked[:, :5] - ranked[:, [5]]).sum(axis=1) / 2)
    assert estimate_beta(weights.ravel(), np.arange(31) * 30, 5) == pytest.approx(expected)


@pytest.mark.parametrize("row", [[1, 1, 1, 1, 0], [1, 1], [2], [0, 0]])
def test_beta_is_positive_for_ties_and_short_rows(row):
    assert estimate_beta(np.array(row, float), np.array([0, len(row)]), 3) > 0


def test_alpha_does_not_overflow():
    np.testing.assert_allclose(compute_view_weights(np.array([1e6, 1e6 + np.log(3)]), 1), [0.25, 0.75])


@pytest.mark.parametrize("seed", range(5))
def test_objective_never_increases_with_fixed_parameters_and_exact_eigenvectors(seed):
    rng = np.random.default_rng(seed)
    size = 40
    count = 4
    beta = 3.0
    fixed_lambda = 6.0
    gamma = 10.0
    blocks = np.arange(size) % count
    views = [((blocks[:, None] == blocks) + noise * rng.normal(size=(size, size))).ravel() for noise in (1, 2)]
    links = 0.5 * (rng.random(size * size) < 0.02)
    problem = Problem(np.arange(size + 1) * size, views, np.where(np.eye(size).ravel(), -np.inf, links))

    def compute_projection(network):
        square = network.reshape(size, size)
        basis = np.linalg.eigh(square + square.T)[1][:, -count:]
        return Projection((basis @ basis.T).ravel())

    def compute_objective(solution):
        network = solution.network
        alpha = solution.alpha
        spectral = count - compute_projection(network).values @ network
        fit = (alpha @ views + links) @ network
        return -fit + fixed_lambda * spectral + beta * network @ network + gamma * xlogy(alpha, alpha).sum()

    def score_agreement(network):
        return views @ network, gamma

    schedules = [Schedule(beta, fixed_lambda, iteration_count, lambda_growth=1) for iteration_count in range(12)]
    values = [
        compute_objective(solve(problem, schedule, compute_projection, score_views=score_agreement))
        for schedule in schedules
    ]
    assert (np.diff(values) <= 1e-9).all()
    assert values[-1] < values[0]


def test_lambda_grows_until_the_eigengap_closes():
    eigengaps = iter([1.0, 1.0, 1.0, 0.0])
    problem = Problem(np.array([0, 2]), [np.array([1.0, 0.5])], np.zeros(2))
    solution = solve(problem, Schedule(1.0, 2.0, 10), lambda network: Projection(network, next(eigengaps)))
    assert (solution.iteration_count, solution.converged, solution.final_lambda) == (4, True, 2 * 1.5**2)
