"""The accuracy of `denoise` on planted maps, and its result."""

from functools import cache

import cooler
import numpy as np
import pandas as pd
import pytest
from bands import BIN_BP, call_bands, convert_band_to_sparse
from scipy import sparse
from text_maps import write_cool

import hiclear
from hiclear.analyses.denoise import denoiser
from hiclear.analyses.simulate_map.planting import draw_counts, plant_map

BIN_COUNT = 2000
WIDTH_BINS = 80
MODELED_PIXELS = np.s_[:, 1 : WIDTH_BINS + 1]


def convert_to_band(pixels, shape, first_bin=0):
    band = np.zeros(shape)
    band[pixels["bin1_id"] - first_bin, pixels["bin2_id"] - pixels["bin1_id"]] = pixels["count"]
    return band


def denoise_counts(counts, **options):
    """Return the denoised upper band and the reported gain."""
    result = hiclear.denoise(
        convert_band_to_sparse(counts), resolution=BIN_BP, chrom="chr1", reach=WIDTH_BINS * BIN_BP, **options
    )
    return convert_to_band(result.pixels(), counts.shape), result.gain


def plant_at_coverage(coverage, **options):
    return plant_map(BIN_COUNT, sizes_bins=(8, 30), contacts=coverage * BIN_COUNT, **options)


@cache
def plant_and_denoise(coverage, flat=False):
    planted = plant_at_coverage(coverage, flat=flat, pixel_noise=0.0, nested_fraction=0.5)
    return planted, *denoise_counts(planted.counts)


def compute_chi_square(estimate, truth):
    return ((estimate - truth) ** 2 / np.where(truth > 0, truth, np.inf))[MODELED_PIXELS].sum()


def test_gain_is_high_at_low_coverage_and_is_not_overstated():
    planted, estimate, reported_gain = plant_and_denoise(200)
    true_gain = compute_chi_square(planted.counts, planted.mean) / compute_chi_square(estimate, planted.mean)
    assert true_gain > 15
    assert 5 < reported_gain < 1.2 * true_gain


@pytest.mark.parametrize("pixel_noise", [0.05, 0.3])
def test_high_coverage_estimate_is_no_worse_than_raw_on_held_out_reads(pixel_noise):
    counts = plant_at_coverage(2e5, pixel_noise=pixel_noise).counts
    retained = np.random.default_rng(0).binomial(counts, 0.5)
    held_out = counts - retained
    weights = 1 / (counts.mean(axis=0) + 1)
    estimate, _ = denoise_counts(retained)
    assert ((estimate - held_out) ** 2 * weights).sum() <= ((retained - held_out) ** 2 * weights).sum()


@pytest.mark.parametrize("coverage", [200, 20_000])
def test_a_flat_map_acquires_no_domain_and_no_loop(coverage):
    planted, estimate, _ = plant_and_denoise(coverage, flat=True)
    log_ratios = np.ma.log(np.ma.divide(estimate, planted.mean)[MODELED_PIXELS])
    row_centered = log_ratios - log_ratios.mean(axis=1)[:, None]
    columns = np.arange(BIN_COUNT)[:, None] + np.arange(WIDTH_BINS)
    column_means = np.bincount(columns.ravel(), row_centered.filled(0).ravel()) / WIDTH_BINS
    # Apart from the error of its two biases, no pixel reaches the 1.5-fold threshold of loop callers.
    assert (row_centered - column_means[columns]).max() < np.log(1.5)
    resampled = draw_counts(estimate, 0, np.random.default_rng(0))
    assert call_bands(resampled).boundaries.empty


def test_each_diagonal_keeps_its_total():
    planted, estimate, _ = plant_and_denoise(200)
    np.testing.assert_allclose(estimate.sum(axis=0), planted.counts.sum(axis=0), rtol=1e-3)


def test_gaps_stay_empty_and_distant_pixels_unchanged():
    planted, estimate, _ = plant_and_denoise(200)
    assert planted.masked.any()
    assert not estimate[planted.mean == 0].any()
    assert np.array_equal(estimate[:, WIDTH_BINS + 1 :], planted.counts[:, WIDTH_BINS + 1 :])


def test_threefold_pixels_are_preserved_at_high_coverage():
    rng = np.random.default_rng(0)
    background = plant_at_coverage(2e4, gaps=False).mean
    loops = np.arange(20, 1900, 20), rng.integers(5, 60, 94)
    mean = background.copy()
    mean[loops] *= 3
    estimate, _ = denoise_counts(draw_counts(mean, 0, rng))
    assert np.log(estimate[loops] / background[loops]).mean() / np.log(3) > 0.9


def test_result_is_independent_of_worker_count_and_chunk_size(monkeypatch):
    planted, estimate, _ = plant_and_denoise(200)
    assert np.array_equal(denoise_counts(planted.counts, processes=1)[0], estimate)
    monkeypatch.setattr(denoiser, "_PIXELS_PER_CHUNK", 31_000)
    np.testing.assert_allclose(denoise_counts(planted.counts)[0], estimate, rtol=1e-3)


@pytest.mark.parametrize("scale", [0.37, 10])
def test_scaled_counts_are_rejected(scale):
    with pytest.raises(hiclear.HiclearError, match="give the raw counts"):
        denoise_counts(plant_and_denoise(200)[0].counts * scale)


def test_underdispersed_counts_get_no_gain():
    mean = plant_and_denoise(200)[0].mean * 20
    trial_counts = np.ceil(3 * mean)
    counts = np.random.default_rng(0).binomial(trial_counts.astype(int), mean / np.maximum(trial_counts, 1))
    assert denoise_counts(counts)[1] is None


@pytest.mark.parametrize("name", ["maps/gm12878_chr21_10kb_1of4", "pairs/zygote_chr1_40kb_scc1ko"])
def test_real_maps_that_are_not_poisson_get_no_gain(shared, name):
    result = hiclear.denoise(shared / f"data/{name}.cool", reach="1.6Mb")
    assert result.gain is None and "No gain can be measured" in result.summary()[1]


def test_a_low_coverage_chromosome_is_unaffected_by_a_high_coverage_one(tmp_path):
    planted, separate_estimate, _ = plant_and_denoise(200)
    upper = sparse.block_diag(
        [convert_band_to_sparse(plant_at_coverage(2e4, seed=1).counts), convert_band_to_sparse(planted.counts)]
    ).tocsr()
    path = write_cool(tmp_path, upper, cooler.binnify(pd.Series(BIN_COUNT * BIN_BP, ["high", "low"]), BIN_BP))
    pixels = hiclear.denoise(path, chrom="low", reach=WIDTH_BINS * BIN_BP).pixels().query(f"bin1_id >= {BIN_COUNT}")
    joint_estimate = convert_to_band(pixels, separate_estimate.shape, BIN_COUNT)
    assert compute_chi_square(joint_estimate, planted.mean) < 1.05 * compute_chi_square(separate_estimate, planted.mean)


@pytest.mark.parametrize("pattern", ["gradient", "baits"])
def test_every_quarter_of_a_map_with_uneven_coverage_improves(pattern):
    background = plant_and_denoise(200)[0].mean
    rows = np.arange(BIN_COUNT)[:, None]
    columns = rows + np.arange(background.shape[1])
    is_bait = np.random.default_rng(0).random(BIN_COUNT + background.shape[1]) < 0.04
    enrichments = {"gradient": 30 ** (1 - rows / BIN_COUNT), "baits": 1 + 19 * (is_bait[rows] | is_bait[columns])}
    mean = background * enrichments[pattern]
    counts = np.random.default_rng(1).poisson(mean)
    quarters = (np.split(band, 4) for band in (counts, denoise_counts(counts)[0], mean))
    for raw, estimate, truth in zip(*quarters, strict=True):
        assert compute_chi_square(raw, truth) > 5 * compute_chi_square(estimate, truth)


def test_default_max_distance_covers_that_of_call_and_a_written_map_loads(tmp_path):
    contact_map = hiclear.simulate_map(length="6Mb").map
    result = hiclear.denoise(contact_map, output=tmp_path / "denoised.cool")
    assert result.parameters["reach"] >= hiclear.call(contact_map).run["parameters"]["reach"]
    loaded = hiclear.load(tmp_path / "denoised.cool")
    assert loaded.parameters == result.parameters and repr(loaded) == repr(result)


@pytest.mark.parametrize("name", ["coarse.cool", "coarse.mcool"])
def test_a_coarsened_copy_loads_at_the_resolution_that_it_has(tmp_path, name):
    denoised_path = str(tmp_path / "denoised.cool")
    counts = convert_band_to_sparse(plant_at_coverage(100).counts)
    hiclear.denoise(counts, resolution=BIN_BP, chrom="chr1", reach="200kb", output=denoised_path)
    cooler.coarsen_cooler(denoised_path, str(tmp_path / "coarse.cool"), 4, chunksize=10**7)
    cooler.zoomify_cooler(str(tmp_path / "coarse.cool"), str(tmp_path / "coarse.mcool"), [8 * BIN_BP], chunksize=10**7)
    expected_pixels = cooler.Cooler(str(tmp_path / "coarse.cool")).pixels()[:]

    loaded = hiclear.load(tmp_path / name)
    assert loaded.parameters["resolution"] == BIN_BP
    assert loaded.resolution == loaded.cooler().binsize == 4 * BIN_BP
    pd.testing.assert_frame_equal(loaded.pixels(), expected_pixels, check_dtype=False)
    assert loaded.summary()[0] == "Denoised 10 kb bins up to 200 kb apart, then coarsened to 40 kb."
