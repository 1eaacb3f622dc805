"""The q-values and replicate variances that the comparisons use, against SciPy and known distributions."""

import numpy as np
import pytest
from scipy import optimize, stats

from hiclear.stats.fdr import compute_bh_q_values, round_q_values
from hiclear.stats.replicate_variance import estimate_excess_variance, estimate_replicate_variance, moderate_variances


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("omitted_count", [0, 500])
def test_q_values_equal_those_of_scipy(omitted_count, rng):
    p_values = rng.random(200) ** 4
    expected = stats.false_discovery_control(np.append(p_values, np.ones(omitted_count)))[: len(p_values)]
    np.testing.assert_allclose(compute_bh_q_values(p_values, len(p_values) + omitted_count), expected)


def test_rounded_q_values_have_three_digits_and_fit_float32():
    assert round_q_values(np.array([0.050049, 1.2345e-20, 1e-60, 1])).tolist() == [0.05, 1.23e-20, 0, 1]


def test_the_excess_variance_maximizes_the_normal_likelihood(rng):
    counting_variance = rng.uniform(0.01, 1, 2000)
    values = rng.normal(0, np.sqrt(counting_variance + 0.2))
    optimum = optimize.minimize_scalar(
        lambda excess: -stats.norm.logpdf(values, scale=np.sqrt(counting_variance + excess)).sum(), bounds=(0, 2)
    )
    assert estimate_excess_variance(values, counting_variance) == pytest.approx(optimum.x, rel=0.01)
    assert estimate_excess_variance(values / 10, counting_variance) == 0


def test_the_replicate_variance_is_half_that_of_a_difference_and_has_a_floor(rng):
    difference = rng.normal(0, np.sqrt(0.1 + 2 * 0.3), 20_000), np.full(20_000, 0.1)
    empty = np.zeros(0), np.zeros(0)
    assert estimate_replicate_variance([difference, empty], 0.01) == pytest.approx(0.3, rel=0.05)
    assert estimate_replicate_variance([difference], 0.5) == 0.5
    assert estimate_replicate_variance([empty], 0.01) == 0.01


def test_variances_are_moderated_less_the_more_the_sites_differ(rng):
    site_count = 100_000
    is_valid = np.ones(site_count, bool)
    chi_square = rng.chisquare(4, site_count)
    relative_variance, degrees_of_freedom = moderate_variances(chi_square, 4, is_valid)
    np.testing.assert_allclose(relative_variance, 1, atol=0.1)
    assert degrees_of_freedom > 200
    true_variance = 10 / rng.chisquare(12, site_count)  # a prior with mean 1 and 12 degrees of freedom
    _, degrees_of_freedom = moderate_variances(chi_square * true_variance, 4, is_valid)
    assert degrees_of_freedom == pytest.approx(12 + 4, rel=0.1)
