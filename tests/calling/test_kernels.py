import numpy as np
import pytest
from bands import convert_band_to_dense, convert_dense_to_band
from scipy.optimize import isotonic_regression

from hiclear.analyses.call.boundaries import breakpoints, networks, significance
from hiclear.analyses.call.boundaries.directionality import solve_directionality
from hiclear.analyses.call.boundaries.long_range import compute_long_range_directionality
from hiclear.analyses.call.boundaries.scores import compute_boundary_scores, find_local_maxima
from hiclear.analyses.simulate_map.planting import plant_map
from hiclear.core.band import Band
from hiclear.core.intervals import NO_INTERVALS
from hiclear.model import boxes
from hiclear.model.chromosome_fitting import fit_chromosome_model
from hiclear.model.scale import ScaleParameters
from hiclear.stats.isotonic import fit_isotonic


def fit_model(counts):
    band = Band(counts.astype(np.float32), 10_000 * np.arange(len(counts) + 1), np.ones((1, counts.shape[1]), "f4"))
    return fit_chromosome_model(
        {0: (10_000, band)}, ScaleParameters(25_000, 10_000, 10_000 * (counts.shape[1] - 1)), NO_INTERVALS
    )


@pytest.mark.parametrize("small_groups", [False, True])
def test_box_reads(monkeypatch, small_groups):
    if small_groups:
        monkeypatch.setattr(boxes, "_MIN_GROUP_GAP_BINS", -25)
    model = fit_model(plant_map(120, sizes_bins=(3, 6), contacts=1e5).counts)
    corners = np.sort(np.random.default_rng(0).integers(0, 30, (50, 4)), axis=1) + np.arange(-10, 140, 3)[:, None]
    corners[::2] = corners[::2][:, [0, 3, 0, 3]]  # triangles on the diagonal
    expected = convert_band_to_dense(model.fine_models[0].compute_expected())
    matrices = convert_band_to_dense(model.fine_models[0].counts) * (expected > 0), expected
    sums = [[matrix[a:b, c:d].sum() for a, b, c, d in corners.clip(0)] for matrix in matrices]
    np.testing.assert_allclose(boxes.count_box_reads(model, corners.T), sums, rtol=1e-4, atol=0.02)


def test_reads_by_side():
    model = fit_model(plant_map(120, sizes_bins=(3, 6), contacts=1e5).counts)
    expected = convert_band_to_dense(model.fine_models[0].compute_expected())
    strata = [
        np.tril(np.triu(matrix, 3), 10)
        for matrix in (convert_band_to_dense(model.fine_models[0].counts) * (expected > 0), expected)
    ]
    sums = [[stratum.sum(axis=1), stratum.sum(axis=0)] for stratum in strata]
    np.testing.assert_allclose(model.sum_flank_reads(3, 11), sums, rtol=1e-4)


def test_square_counts():
    counts = plant_map(60, sizes_bins=(3, 6), contacts=1e4).counts.astype(np.float32)
    bottom = np.array([2, 10, 30, 58])
    left = np.array([2, 14, 50, 58])
    matrix = np.triu(convert_band_to_dense(counts), 1)
    sums = [matrix[max(0, b - 4) : b, c : c + 4].sum() for b, c in zip(bottom, left, strict=True)]
    np.testing.assert_allclose(breakpoints._sum_square_counts(counts, bottom, left, 4), sums)


def test_ratios_shrink_towards_their_mirror_images():
    rng = np.random.default_rng(0)
    prior = networks.PIXEL_PRIOR
    observed, expected = rng.uniform(0.1, 2, (2, 8, 21)).astype(np.float32)
    weights, counting, relative = rng.random((3, 21), np.float32)

    def compute_ratios(observed):
        pair_ratios = (observed + observed[:, ::-1] + prior) / (expected + expected[:, ::-1] + prior)
        return (observed + prior * pair_ratios) / (expected + prior)

    band, variance = networks._compute_ratios(observed, expected, weights, counting, relative)
    np.testing.assert_allclose(band, weights * compute_ratios(observed), rtol=1e-5)
    asymmetry = [
        (compute_ratios(observed + unit_vector) - compute_ratios(observed))[:, [j, 20 - j]] @ [1, -1]
        for j, unit_vector in enumerate(np.eye(21))
    ]
    noise = expected * (counting + relative * expected) * (np.arange(21) != 10)
    unused = expected[:, 10] * (counting[10] + relative[10] * expected[:, 10]) / (expected[:, 10] + prior) ** 2
    np.testing.assert_allclose(variance, (noise * np.transpose(asymmetry) ** 2).sum(axis=1) + unused, rtol=1e-4)


def test_a_dot_is_capped_and_a_corner_is_not():
    matrix = np.ones((60, 60), np.float32)
    matrix[10:25, 10:25] = matrix[35, 47] = 5
    observed = convert_dense_to_band(matrix, 20, 20)
    networks._cap_dots(observed, np.ones_like(observed), np.full(41, 0.01, np.float32), 3)
    matrix[35, 47] = (1.3 * 100 + 3 * 10 + 2) / 100
    np.testing.assert_allclose(observed, convert_dense_to_band(matrix, 20, 20), rtol=1e-5)


@pytest.mark.parametrize(("depth", "pixel_noise"), [(20, 0), (300, 0), (10_000, 0.15)])
def test_the_noise_of_the_boundary_scores_is_as_predicted(depth, pixel_noise):
    flat = plant_map(12_000, sizes_bins=(10, 40), contacts=12_000 * depth, flat=True, pixel_noise=pixel_noise)
    model = fit_model(flat.counts)
    short_range = solve_directionality(model, np.ones(1)).directionality
    for directionality, width in zip(
        (short_range, short_range, compute_long_range_directionality(model)),
        model.scale.boundary_scales_bins,
        strict=True,
    ):
        scores = compute_boundary_scores(directionality, model, width)
        assert 0.75 < np.std(scores.values / np.sqrt(scores.variance)) < 1.15


def test_the_peak_rate_is_that_of_gaussian_noise():
    smooth = np.convolve(np.random.default_rng(0).normal(size=400_000), np.hanning(9), "valid")
    z = smooth / smooth.std()
    r = np.corrcoef(smooth[1:], smooth[:-1])[0, 1]
    rate = significance.compute_peak_rate(np.array([2.0]), np.sqrt((1 - r) / (1 + r)))
    assert rate == pytest.approx(np.mean((z[:-1] < 2) & (z[1:] >= 2)), rel=0.05)


def test_isotonic_regression_matches_scipy():
    values = np.random.default_rng(0).normal(np.linspace(0, 3, 200))
    np.testing.assert_allclose(fit_isotonic(values), isotonic_regression(values).x)


def test_local_maxima():
    values = np.array([3, 1, 2, 0, 0, 5, 5, 0, -2, -1, -2, 0, 1.0])
    assert find_local_maxima(values, 1).tolist() == [0, 2, 5, 12]
    assert find_local_maxima(values, 2).tolist() == [0, 5, 12]
