"""The parts of the comparison, against plain NumPy."""

from types import SimpleNamespace

import numpy as np
import pytest

from hiclear.analyses.compare.classification import classify_boundaries, classify_domains, insert_changed_edges
from hiclear.analyses.compare.contrast import NullHypothesis, TestedSites as Sites, contrast_conditions
from hiclear.analyses.compare.contrast_filter import (
    BAND_WIDTH_BINS,
    FLANK_BINS,
    apply_filter,
    get_split_half_filters,
    select_filter,
)
from hiclear.analyses.compare.enrichment import measure_enrichment
from hiclear.analyses.compare.estimates import MISSING_VARIANCE, Estimates, pool_estimates
from hiclear.analyses.compare.global_effect import cross_fit_levels, estimate_global_effect, fit_levels
from hiclear.analyses.compare.matching import MATCH_TOLERANCE_BINS, MergedCalls, match_edges, merge_calls
from hiclear.analyses.compare.peaks import find_change_peaks
from hiclear.analyses.compare.replicates import (
    compute_correlation_matrix,
    compute_site_chi_square,
    estimate_replicate_noise,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def add_noise(signal, rng, *, counting_std, excess_std=0.0):
    noise = rng.normal(0, np.hypot(counting_std, excess_std), len(signal))
    return Estimates(signal + noise, np.full(len(signal), counting_std**2))


def contrast_exact_values(a, b, counting_std):
    variance = np.broadcast_to(np.square(counting_std), len(a))
    return contrast_conditions([[Estimates(np.array(values), variance)] for values in (a, b)], 0.001)


def create_sites(a, b, counting_std, q_values):
    return Sites(contrast_exact_values(a, b, counting_std), np.array(q_values), np.full(len(a), np.nan))


def compute_p_values(contrast):
    return contrast.compute_p_values(contrast.measure_departure().chi_square)


def test_pooling_is_the_inverse_variance_mean(rng):
    values = rng.normal(size=(3, 20))
    variances = rng.uniform(0.1, 2, (3, 20))
    variances[0, 0] = variances[:, 1] = MISSING_VARIANCE
    pooled = pool_estimates(list(map(Estimates, values, variances, strict=True)))
    np.testing.assert_allclose(pooled.value, np.average(values, axis=0, weights=1 / variances))
    np.testing.assert_allclose(pooled.variance, 1 / (1 / variances).sum(axis=0))
    assert np.flatnonzero(~pooled.is_valid).tolist() == [1]


def test_applying_a_filter_is_a_sliding_sum(rng):
    band = rng.random((70, BAND_WIDTH_BINS + 1), np.float32)
    weights = rng.random((2 * FLANK_BINS, BAND_WIDTH_BINS + 1), np.float32)
    padded = np.pad(band, ((FLANK_BINS, FLANK_BINS), (0, 0)))
    expected = [(padded[edge : edge + 2 * FLANK_BINS] * weights).sum() for edge in range(len(band) + 1)]
    np.testing.assert_allclose(apply_filter(band, weights), expected, rtol=1e-5)


@pytest.mark.parametrize("read_count", [1, 10_000])
def test_a_filter_has_unit_response_and_cancels_bin_bias(read_count, rng):
    contrast_filter = select_filter(read_count, 0)
    response = contrast_filter.impulse_response
    assert response[2 * FLANK_BINS] == pytest.approx(1)
    np.testing.assert_allclose(response, response[::-1], atol=1e-6)
    rows, distance = np.indices(contrast_filter.flank_weights.shape)
    weights = (contrast_filter.flank_weights - contrast_filter.crossing_weights) / np.maximum(distance, 1)
    log_bias = rng.normal(size=2 * FLANK_BINS + BAND_WIDTH_BINS)
    assert (weights * (log_bias[rows] + log_bias[rows + distance])).sum() == pytest.approx(0, abs=0.01)


def test_split_half_filters_share_no_pixel():
    first, second = (half.flank_weights + half.crossing_weights > 0 for half in get_split_half_filters())
    assert first.any()
    assert second.any()
    assert not (first & second).any()


def test_enrichment_equals_that_of_the_dense_matrix(rng):
    bin_count = 60
    band_width = 15
    rows, distance = np.indices((bin_count, band_width), np.int64)
    model = SimpleNamespace(
        counts=rng.poisson(200, rows.shape).astype(np.float32),
        exposure=np.ones((1, band_width), np.float32),
        bias=rng.uniform(0.5, 2, bin_count).astype(np.float32),
        decay=(500 / (1 + np.arange(band_width))).astype(np.float32),
        reads_per_count=1000.0,  # makes the pseudocount negligible
    )
    valid_bins = np.arange(bin_count) != 12
    domains = np.array([[0, 8], [5, 40], [10, 20], [45, 60]])
    bias = np.pad(model.bias * valid_bins, (0, band_width))
    expected = distance * bias[rows] * bias[rows + distance] * model.decay
    observed = distance * model.counts * (expected > 0)
    log_folds = []
    for start, end in domains:
        ends_inside = sum(((start <= bins) & (bins < end)).astype(int) for bins in (rows, rows + distance))
        inside, outside = (observed[ends_inside == n].sum() / expected[ends_inside == n].sum() for n in (2, 1))
        log_folds.append(np.log(inside / outside))
    np.testing.assert_allclose(measure_enrichment(model, valid_bins, domains).value, log_folds, atol=1e-4)


def test_matched_edges_are_the_mutual_nearest_neighbors(rng):
    first, second = (np.sort(rng.choice(400, 60, replace=False)) + rng.uniform(0, 0.1, 60) for _ in range(2))
    distance = abs(first[:, None] - second)
    is_mutual = (distance == distance.min(axis=0)) & (distance == distance.min(axis=1, keepdims=True))
    np.testing.assert_array_equal(
        match_edges(first, second), np.nonzero(is_mutual & (distance <= MATCH_TOLERANCE_BINS))
    )


def test_matching_boundaries_and_their_domains_move_to_the_stronger_edge():
    strength = (np.arange(40) == 11).astype(float)
    boundaries, domains = merge_calls(
        (np.array([10, 20]), np.array([11, 30])), (np.array([[10, 20]]), np.array([[11, 30]])), strength
    )
    assert np.vstack(boundaries).tolist() == [[11, 20, 30], [1, 1, 0], [1, 0, 1]]
    assert domains.edges.tolist() == [[11, 20], [11, 30]]


@pytest.mark.parametrize("ratio", [0.5, 1, 2])
def test_the_global_effect_is_unbiased_at_unequal_noise(ratio, rng):
    signal = rng.normal(size=20_000)
    a = [add_noise(signal, rng, counting_std=0.1) for _ in range(2)]
    b = [add_noise(ratio * signal, rng, counting_std=1.0) for _ in range(2)]
    assert fit_levels([a[:1], b[:1]]).factors == pytest.approx(np.array([2, 2 * ratio]) / (ratio + 1), abs=0.015)
    estimate = estimate_global_effect([[a], [b]], cross_fit_levels).compute_ratio(1)
    assert estimate.ratio == pytest.approx(ratio, rel=0.03)
    assert estimate.lower < estimate.ratio < estimate.upper


def test_pure_noise_has_no_global_effect(rng):
    assert fit_levels([[add_noise(np.zeros(5000), rng, counting_std=1.0)] for _ in range(2)]) is None


def test_replicate_noise_excludes_counting_noise_and_the_global_effect(rng):
    signal = rng.normal(size=10_000)
    replicates = [add_noise(scale * signal, rng, counting_std=0.1, excess_std=0.05) for scale in (0.9, 1, 1.1)]
    noise = estimate_replicate_noise(replicates, 1e-6)
    assert np.sqrt(noise.variance) == pytest.approx(0.05, rel=0.1)
    assert noise.degrees_of_freedom == 2
    assert compute_site_chi_square([noise], 0)[0].mean() == pytest.approx(2, rel=0.05)
    assert estimate_replicate_noise(replicates[:1], 1e-6) is None


def test_correlations_use_the_common_valid_sites(rng):
    values = rng.normal(size=(2, 50))
    first = Estimates(values[0], np.where(np.arange(50) < 10, MISSING_VARIANCE, 1))
    second = Estimates(values[1], np.ones(50))
    np.testing.assert_allclose(compute_correlation_matrix([first, second]), np.corrcoef(values[:, 10:]))


@pytest.mark.parametrize("condition_count", [2, 5])
@pytest.mark.parametrize("batch_std", [0, 0.1], ids=["unpaired", "paired"])
def test_p_values_are_calibrated_without_changes(condition_count, batch_std, rng):
    signal = rng.normal(size=20_000)
    batches = signal + rng.normal(0, batch_std, (2, len(signal)))
    conditions = [
        [add_noise(batch, rng, counting_std=rng.uniform(0.03, 0.08), excess_std=0.1) for batch in batches]
        for _ in range(condition_count)
    ]
    contrast = contrast_conditions(conditions, 0.01)
    for tested in (contrast, contrast.to_trend(np.arange(condition_count) ** 2.0)):
        assert np.mean(compute_p_values(tested) < 0.05) == pytest.approx(0.05, abs=0.01)


def test_the_trend_test_has_more_power_for_a_trend_and_none_for_a_peak(rng):
    times = np.arange(5.0)
    signal = rng.normal(size=4000)
    effects = np.zeros((len(times), len(signal)))
    effects[:, :200] = 0.1 * (times[:, None] - 2) * rng.choice([-1, 1], 200)
    effects[2, 200:400] = rng.choice([-1, 1], 200)
    contrast = contrast_conditions([[add_noise(signal + row, rng, counting_std=0.1)] for row in effects], 0.001)
    is_different = compute_p_values(contrast) < 0.01
    has_trend = compute_p_values(contrast.to_trend(times)) < 0.01
    assert has_trend[:200].mean() > is_different[:200].mean() + 0.1
    assert is_different[200:400].all()
    assert has_trend[200:400].mean() < 0.05
    assert abs(contrast.fit_slopes(times)[:200]).mean() == pytest.approx(0.1, abs=0.01)


def test_the_departure_is_that_from_the_nearest_null_profile(rng):
    factors = np.array([0.2, 0.9, 1.3, 1.6])
    values = rng.normal(1, 1, (4, 300))
    weights = rng.uniform(0.5, 2, values.shape)
    profiles = 1 + np.linspace(0, 1, 1001)[:, None] * (factors - 1)
    explained = (profiles @ (weights * values)) ** 2 / (profiles**2 @ weights)
    expected = (weights * values**2).sum(axis=0) - explained.max(axis=0)
    assert NullHypothesis(factors).measure_departure(values, weights).chi_square == pytest.approx(expected, abs=1e-4)


def test_the_ratio_interval_allows_for_libraries_and_narrows_with_replicates_that_agree(rng):
    signal = rng.normal(size=5000)

    def compute_upper_limit(scales):
        conditions = [[add_noise(scale * signal, rng, counting_std=0.01) for scale in scales] for _ in range(2)]
        return estimate_global_effect(conditions, fit_levels).compute_ratio(1).upper

    assert compute_upper_limit([1]) > 1.15 > compute_upper_limit([1, 1])
    assert compute_upper_limit([0.8, 1.2]) > compute_upper_limit([1])


def test_each_change_gives_one_peak_despite_the_side_lobes(rng):
    response = select_filter(100, 0).impulse_response
    changes = np.zeros(3000)
    changes[[100, 130, 900]] = 1.0, -0.6, 0.3
    signal = rng.normal(size=len(changes))
    contrast = contrast_exact_values(signal, signal + np.convolve(changes, response, "same"), 0.02)
    peaks = find_change_peaks(contrast, response)
    assert peaks.edges.tolist() == [100, 130, 900]
    assert np.sign(peaks.amplitudes[1]).tolist() == [1, -1, 1]


def test_a_changed_edge_moves_a_matching_boundary_or_becomes_a_new_one():
    boundaries = MergedCalls(np.array([10, 30]), np.array([[True, True], [False, True]]))
    merged, original_edges = insert_changed_edges(boundaries, np.array([11, 20]))
    assert np.vstack(merged).tolist() == [[11, 20, 30], [1, 0, 1], [0, 0, 1]]
    assert original_edges.tolist() == [10, 20, 30]


def test_boundaries_and_domains_get_each_class():
    expected_classes, a, b, in_a, in_b, q_values, counting_std = zip(
        ("lost", 0.7, 0.0, True, False, 0.001, 0.01),
        ("gained", 0.0, 0.7, False, True, 0.002, 0.01),
        ("stronger", 0.5, 0.9, True, True, 0.05, 0.01),
        ("weaker", 0.9, 0.6, True, False, 0.01, 0.01),
        ("same", 0.7, 0.7, True, True, 1, 0.01),
        ("undetermined", 0.7, 0.7, True, True, 1, 0.5),
        ("more_insulated", -0.5, -0.1, False, False, 0.01, 0.01),
        ("less_insulated", 0.1, -0.4, False, False, 0.01, 0.01),
        ("undetermined", 2.0, 1.5, True, True, 0.1, 0.01),
        ("shifted", 0.7, 0.1, True, False, 0.01, 0.01),
        ("shifted", 0.1, 0.7, False, True, 0.01, 0.01),
        strict=True,
    )
    calls = MergedCalls(np.append(np.arange(10, 110, 10), 103), np.array([in_a, in_b]))
    boundaries = classify_boundaries(calls, create_sites(a, b, counting_std, q_values), 0.05, False)
    assert tuple(boundaries.change_classes) == expected_classes

    expected_classes, edges, in_a, in_b, b, q_values = zip(
        ("merged", (0, 10), True, False, 0.0, 1),
        ("merged", (0, 15), False, True, 0.0, 1),
        ("split", (15, 20), False, True, 0.0, 1),
        ("split", (15, 30), True, False, 0.0, 1),
        ("more", (30, 40), True, True, 0.5, 0.01),
        ("fewer", (40, 50), True, True, -0.5, 0.01),
        ("same", (50, 60), True, True, 0.0, 1),
        strict=True,
    )
    domain_calls = MergedCalls(np.array(edges), np.array([in_a, in_b]))
    sites = create_sites(np.zeros(len(b)), b, 0.01, q_values)
    domains = classify_domains(domain_calls, sites, 0.05, False, boundaries, calls.edges)
    assert tuple(domains.change_classes) == expected_classes
    assert domains.tested.q_values[:4].tolist() == [0.001, 0.001, 0.002, 0.002]
