"""The kernels of `loops` against NumPy and SciPy, and the properties on which its q-values rest."""

import numpy as np
import pytest
from scipy import ndimage, stats

from hiclear.analyses.loops import candidates
from hiclear.analyses.loops.contrast import Contrast, compute_contrast, estimate_null_std
from hiclear.analyses.loops.evidence import Evidence, collect_evidence
from hiclear.analyses.loops.geometry import LoopGeometry
from hiclear.analyses.loops.mixture import fit_mixture
from hiclear.analyses.loops.selection import select_loops
from hiclear.analyses.loops.windows import SPOT, SURROUND, WindowSums
from hiclear.analyses.simulate_map.planting import plant_map
from hiclear.core.band import Band
from hiclear.core.intervals import NO_INTERVALS
from hiclear.model.chromosome_fitting import fit_chromosome_model


def fit_windows(bin_count, coverage, resolution_bp=10_000, **options):
    geometry = LoopGeometry(resolution_bp, 80 * resolution_bp)
    counts = plant_map(bin_count, sizes_bins=(12, 50), contacts=bin_count * coverage, **options).counts
    counts = counts[:, : geometry.band_width_bins + 1].astype(np.float32)
    band = Band(counts, np.arange(bin_count + 1) * resolution_bp, np.ones((1, counts.shape[1]), np.float32))
    return WindowSums(fit_chromosome_model({0: (resolution_bp, band)}, geometry.model_scale, NO_INTERVALS), geometry)


def compute_table_contrast(observed, expected=(1, 1, 1, 1)):
    return compute_contrast(np.array([[*observed, 0], [*expected, 0]], float)[:, :, None])


@pytest.mark.parametrize("resolution_bp", [10_000, 25_000, 40_000])
def test_window_sums_match_dense_correlations(resolution_bp):
    windows = fit_windows(700, 2000, resolution_bp)
    geometry = windows.geometry
    rows, distances = np.mgrid[:700, geometry.min_distance_bins : 81].reshape(2, -1)
    rows, distances = (values[rows + distances < 700] for values in (rows, distances))
    reads = windows.measure_pixels(rows, distances)
    square = geometry.upstream_weights + geometry.spot_weights + geometry.downstream_weights
    weights = [
        (row_weights, column_weights)
        for row_weights in (geometry.spot_weights, geometry.downstream_weights)
        for column_weights in (geometry.spot_weights, geometry.upstream_weights)
    ]
    for band, actual in zip(windows.read_pixels(range(700), 0, 120), reads, strict=True):
        dense = np.zeros((700, 821))
        dense[np.arange(700)[:, None], np.arange(700)[:, None] + np.arange(121)] = band
        sums = [ndimage.correlate(dense, np.outer(*pair), mode="constant") for pair in [*weights, (square, square)]]
        expected = np.array(sums)[:, rows, rows + distances] * windows.read_scales[:, distances]
        expected[SURROUND] -= expected[SPOT]
        np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-2)


def test_effective_reads_have_poisson_variance():
    windows = fit_windows(3000, 3000, flat=True, gaps=False)
    rows, distances = np.mgrid[20:2900:3, 6:80:5].reshape(2, -1)
    observed, expected = windows.measure_pixels(rows, distances)[:, :4]
    np.testing.assert_allclose(((observed - expected) ** 2 / expected).mean(axis=1), 1, atol=0.15)


def test_contrast_is_the_likelihood_ratio_test_of_the_table():
    table = np.array([[60, 35], [40, 50]])
    contrast = compute_table_contrast(table.ravel())
    deviance = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    assert contrast.log_odds_ratio**2 * contrast.information == pytest.approx([deviance], rel=1e-4)
    assert contrast.log_odds_ratio == pytest.approx([np.log(60 * 50 / 35 / 40)], rel=0.02)


@pytest.mark.parametrize(
    "folds",
    [(3, 3, 3, 3), (2, 2, 1, 1), (2, 1, 2, 1), (6, 2, 3, 1), (1, 1, 1, 4)],
    ids=["inside a corner", "row stripe", "column stripe", "crossing stripes", "outside a corner"],
)
def test_domains_and_stripes_have_no_positive_contrast(folds):
    expected = np.array([300, 900, 800, 2500])
    assert compute_table_contrast(expected * folds, expected).log_odds_ratio < 0.01


def test_a_masked_window_gives_no_information():
    assert compute_table_contrast([50, 0, 10, 10], [10, 0, 10, 10]).information == 0


@pytest.mark.parametrize("roughness", [0, 0.2])
def test_null_std_follows_the_roughness_and_ignores_loops(roughness):
    rng = np.random.default_rng(0)
    log_odds_ratios = rng.normal(0, np.hypot(roughness, 1000**-0.5), 20_000) + (rng.random(20_000) < 0.03)
    null_std = estimate_null_std(Contrast(log_odds_ratios, np.full(20_000, 1000.0)))
    assert null_std == pytest.approx(np.hypot(roughness, 0.09), rel=0.05)


def test_candidate_scores_match_numpy_and_are_local_maxima():
    windows = fit_windows(1000, 1000)
    result = candidates.find_candidates(windows)
    observed, expected = result.reads[..., candidates.CENTER].astype(float)
    fitted = expected[:4].reshape(2, 2, -1).copy()
    for axis in [0, 1] * 100:  # iterative proportional fitting
        fitted *= observed[:4].reshape(2, 2, -1).sum(axis, keepdims=True) / fitted.sum(axis, keepdims=True)
    level = (observed[SURROUND] + observed[SPOT] + 1) / (expected[SURROUND] + expected[SPOT] + 1)
    ratio = (fitted[0, 0] + 15 * level**0.5) / (expected[SPOT] * level + 15 * level**0.5)
    left, right = candidates._compute_anchor_factors(windows)
    left = left[:, result.rows]
    right = right[:, result.columns]
    factors = candidates._compute_distance_factors(windows)[result.columns - result.rows]
    scores = 3 * np.log(ratio**4 * level * left[0] * right[0] * np.minimum(left[1], right[1]) * factors)
    assert len(scores) > 200
    np.testing.assert_allclose(result.scores[:, candidates.CENTER], scores, atol=0.02)
    assert (result.scores.max(axis=1) == result.scores[:, candidates.CENTER]).all()


@pytest.mark.parametrize(("coverage", "max_mean"), [(100, 1.1), (400, 1.05), (5000, 1)])
def test_bayes_factors_average_about_one_or_less_without_loops(coverage, max_mean):
    evidence, _ = collect_evidence(fit_windows(8000, coverage, nested_fraction=0.5))
    assert evidence.bayes_factors[evidence.score > -3, 0].mean() < max_mean


def create_evidence(loop_fraction, count=4000):
    """Return candidates with high scores, whose z-scores have the mean 1.5 if they are loops."""
    rng = np.random.default_rng(0)
    is_loop = rng.random(count) < loop_fraction
    z_scores = rng.normal(1.5 * is_loop)[:, None]
    effects = np.array([1.5, 3, 6])
    positions_bp = np.arange(count)[:, None] * 100_000 + [0, 200_000]
    ones = np.ones(count)
    bayes_factors = np.exp(effects * (z_scores - effects / 2))
    return Evidence(positions_bp, ones, 8 * ones, bayes_factors, ones, ones, ones, np.zeros(count, bool)), is_loop


@pytest.mark.parametrize("loop_fraction", [0.2, 0.6])
def test_mixture_recovers_the_fraction_and_controls_the_false_discovery_rate(loop_fraction):
    evidence, is_loop = create_evidence(loop_fraction)
    assert 1 / (1 + np.exp(-fit_mixture(evidence).ceiling)) == pytest.approx(loop_fraction, abs=0.04)
    (loops,) = select_loops([evidence], LoopGeometry(10_000), 0.2).chromosomes
    assert 1 - is_loop[loops.evidence.positions_bp[:, 0] // 100_000].mean() == pytest.approx(0.2, abs=0.05)


def test_high_scores_without_evidence_give_no_call():
    evidence, _ = create_evidence(0)
    uninformative = evidence._replace(bayes_factors=np.ones_like(evidence.bayes_factors))
    assert select_loops([uninformative], LoopGeometry(10_000), 0.15).loop_count == 0


def test_duplicates_merge_within_a_chromosome_only():
    evidence, _ = create_evidence(1, 3)
    positions_bp = np.array([[0, 200_000], [20_000, 220_000], [0, 300_000]])
    evidence = evidence._replace(positions_bp=positions_bp, bayes_factors=np.outer([1e6, 1e9, 1e6], np.ones(3)))
    for loops in select_loops([evidence, evidence], LoopGeometry(10_000), 0.15).chromosomes:
        assert loops.evidence.positions_bp.tolist() == [[0, 300_000], [20_000, 220_000]]
