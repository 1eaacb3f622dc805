"""Maps that a product of biases and Poisson noise do not describe are modeled, and called correctly."""

import numpy as np
import pytest
from bands import BIN_BP, call_bands, compute_matched_fraction, get_boundary_positions
from sampled_bands import (
    BAND_WIDTH_BINS,
    BIN_COUNT,
    DOMAIN_BINS,
    FIRST_BINS,
    SECOND_BINS,
    balance_counts,
    compute_expected_counts,
    create_domain_folds,
    fit_counts,
    get_pixel_bin_values,
    sample_counts,
)

import hiclear
from hiclear.core.intervals import NO_INTERVALS
from hiclear.io.maps.bands import BandShape, read_bands
from hiclear.io.maps.opening import open_map
from hiclear.model.capture_regions import find_capture_edges
from hiclear.model.fitting import fit_map

UNIFORM_DRAWS = np.random.default_rng(3).random(BIN_COUNT)
PEAK_EFFICIENCY = 1 + (UNIFORM_DRAWS < 0.12) * np.random.default_rng(4).lognormal(2, 1, BIN_COUNT)
REGION_EFFICIENCY = np.where(np.arange(BIN_COUNT) % 1500 // 300 == 2, 20, 1)
ENRICHMENTS = {
    "baits": np.maximum(*get_pixel_bin_values(np.where(UNIFORM_DRAWS < 0.04, 20, 1))),
    "weak baits": np.maximum(*get_pixel_bin_values(np.where(UNIFORM_DRAWS < 0.1, 3, 1))),
    "additive peaks": np.add(*get_pixel_bin_values(PEAK_EFFICIENCY)),
    "dominant peaks": np.maximum(*get_pixel_bin_values(PEAK_EFFICIENCY)),
    "captured regions": np.maximum(*get_pixel_bin_values(REGION_EFFICIENCY)),
    "low-coverage regions": np.sqrt(
        np.multiply(*get_pixel_bin_values(np.where(np.arange(BIN_COUNT) % 1500 < 900, 1, 0.07)))
    ),
    "coverage gradient": 10 ** (-(FIRST_BINS % 1500) / 1500),
}


@pytest.mark.parametrize("name", ENRICHMENTS)
def test_uneven_coverage_gives_no_false_or_missed_boundaries(name):
    called = get_boundary_positions(
        call_bands(sample_counts(2000, ENRICHMENTS[name] * create_domain_folds(first=BIN_COUNT // 2)))
    )
    assert np.count_nonzero(called < (BIN_COUNT // 2 - 20) * BIN_BP) <= 2
    assert (
        compute_matched_fraction(np.arange(BIN_COUNT // 2, BIN_COUNT, DOMAIN_BINS) * BIN_BP, called, 3 * BIN_BP) > 0.85
    )


@pytest.mark.parametrize("scale", [1, 0.001])
@pytest.mark.parametrize("name", list(ENRICHMENTS)[:4])
def test_expected_counts_of_a_capture_map_match_the_true_mean(name, scale):
    truth = compute_expected_counts(2000, ENRICHMENTS[name])[:, 1:]
    estimate = fit_counts(scale * sample_counts(2000, ENRICHMENTS[name])).compute_expected()[:, 1:] / scale
    # Two free parameters per bin would give a chi-square of 2 per bin. A product of biases gives hundreds.
    assert ((estimate - truth)[truth > 0] ** 2 / truth[truth > 0]).sum() / BIN_COUNT < 5


def test_capture_edges_are_detected_and_copy_number_steps_are_not():
    assert find_capture_edges(sample_counts(500, ENRICHMENTS["captured regions"])) == [600, 900, 2100, 2400]
    assert find_capture_edges(sample_counts(500, np.sqrt(np.multiply(*get_pixel_bin_values(REGION_EFFICIENCY))))) == []


def test_pooled_nuclei_give_no_boundary():
    rng = np.random.default_rng(0)
    cluster_counts = sample_counts(10)
    centers = [np.repeat(bins.ravel(), cluster_counts.ravel()) for bins in np.broadcast_arrays(FIRST_BINS, SECOND_BINS)]
    cluster_sizes = rng.geometric(1 / 5, cluster_counts.sum())
    rows, columns = (
        np.repeat(bins, cluster_sizes) + rng.normal(0, 1.5, cluster_sizes.sum()).round().astype(int) for bins in centers
    )
    in_band = (rows >= 0) & (rows <= columns) & (columns < np.minimum(BIN_COUNT, rows + BAND_WIDTH_BINS))
    counts = np.zeros_like(cluster_counts)
    np.add.at(counts, (rows[in_band], (columns - rows)[in_band]), 1)
    assert fit_counts(counts).variance_inflation == pytest.approx(2 * 5 - 1, rel=0.4)
    assert len(call_bands(counts).boundaries) <= 2


@pytest.mark.parametrize("coverage", [1, 4, 15])
def test_a_low_coverage_balanced_map_gives_no_boundary(coverage):
    assert call_bands(balance_counts(sample_counts(coverage), iteration_count=1)).boundaries.empty


def test_a_cohesin_knockout_has_no_boundary(shared):
    assert len(hiclear.call(shared / "data/pairs/zygote_chr1_40kb_scc1ko.cool").boundaries) <= 2


def test_standard_real_maps_get_no_capture_model_and_only_nuclei_get_inflation(shared):
    paths = [path for directory in ("maps", "pairs") for path in (shared / "data" / directory).glob("*.cool")]
    for path in paths:
        contact_map = open_map(path)
        chrom = max(contact_map.chromsizes, key=contact_map.chromsizes.get)
        shapes = [BandShape(factor * contact_map.resolutions[0], 100) for factor in (1, 2)]
        for band in read_bands(contact_map, chrom, shapes):
            model = fit_map(band, 40, NO_INTERVALS)
            assert len(model.exposure) == 1, path.name
            assert (model.variance_inflation > 1) == ("zygote" in path.name), path.name
