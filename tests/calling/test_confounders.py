"""Patterns that resemble boundaries or domains and are none, and numbers that must agree with the map."""

import numpy as np
import pandas as pd
import pytest
from bands import BIN_BP, call_bands, compute_matched_fraction, convert_band_to_sparse, get_boundary_positions
from sampled_bands import (
    BIN_COUNT,
    DOMAIN_BINS,
    FIRST_BINS,
    SECOND_BINS,
    create_domain_folds,
    get_pixel_bin_values,
    sample_counts,
)
from scipy import sparse

import hiclear
from hiclear.analyses.simulate_map.planting import compute_mean_band, draw_counts, plant_map

BINS = np.arange(BIN_COUNT)
TRUE_POSITIONS = BINS[DOMAIN_BINS::DOMAIN_BINS] * BIN_BP


def compute_copy_number_folds(copy_numbers):
    """Return the fold change of pairs that are sampled at their lower copy number, in equal segments."""
    segments = BINS * len(copy_numbers) // BIN_COUNT
    return np.minimum(*get_pixel_bin_values(np.take(copy_numbers, segments, mode="clip")))


@pytest.mark.parametrize("depth", [500, 5000])
@pytest.mark.parametrize("copy_numbers", [(2, 1, 2, 4, 2, 3), (2, 8, 2, 1, 3, 1, 2, 4, 2, 5)])
def test_copy_number_steps_give_no_boundary(copy_numbers, depth):
    assert len(call_bands(sample_counts(depth, compute_copy_number_folds(copy_numbers))).boundaries) <= (depth == 500)


def test_copy_number_steps_inside_domains_give_no_boundary_and_cost_none():
    rng = np.random.default_rng(0)
    domains = np.column_stack([BINS[::DOMAIN_BINS], BINS[::DOMAIN_BINS] + DOMAIN_BINS, 0 * BINS[::DOMAIN_BINS]])
    mean = compute_mean_band(rng.lognormal(0, 0.3, BIN_COUNT), domains, 400, 1000 * BIN_COUNT)
    copy_numbers = np.take([2, 4, 2, 1, 2, 4], (BINS + DOMAIN_BINS // 2) // 500, mode="clip")
    mean *= np.minimum(copy_numbers[:, None], copy_numbers.take(BINS[:, None] + np.arange(401), mode="clip"))
    result = call_bands(draw_counts(mean, 0, rng))
    assert get_boundary_positions(result).tolist() == TRUE_POSITIONS.tolist()
    assert result.run["chromosomes"]["chr1"]["copy_number_steps"] == 5


def test_a_boundary_at_a_copy_number_step_is_kept():
    result = call_bands(sample_counts(3000, compute_copy_number_folds((2, 4, 2, 3, 2, 1)) * create_domain_folds()))
    assert get_boundary_positions(result).tolist() == TRUE_POSITIONS.tolist()


@pytest.mark.parametrize(("distance", "fold", "depth"), [(5, 4, 2000), (3, 2.5, 2000), (2, 4, 2000), (4, 4, 200)])
def test_two_distant_domains_in_contact_enclose_no_domain(distance, fold, depth):
    rng = np.random.default_rng(0)
    domains = np.array([[start, start + 60, 0] for start in range(0, 1800, 60)])
    mean = compute_mean_band(rng.lognormal(0, 0.3, 1800), domains, 420, 1800 * depth)
    rows, distances = np.indices(mean.shape)
    mean[(rows // 60 == 12) & ((rows + distances) // 60 == 12 + distance)] *= fold
    called = call_bands(draw_counts(mean, 0, rng)).domains
    assert (called["end"] - called["start"]).max() <= 62 * BIN_BP
    assert len(called) == len(domains)


@pytest.mark.parametrize(("cluster_count", "size", "radius"), [(30, 10, 4), (30, 10, 8), (100, 3, 4), (10, 50, 3)])
def test_wide_read_clusters_give_no_boundary(cluster_count, size, radius):
    centres = convert_band_to_sparse(
        plant_map(BIN_COUNT, sizes_bins=(10, 50), contacts=cluster_count * BIN_COUNT, flat=True, gaps=False).counts
    )
    ends = np.repeat(centres.coords, size * centres.data.astype(int), axis=1)
    ends = np.sort(ends + np.random.default_rng(0).integers(-radius, radius + 1, ends.shape), axis=0)
    ends = ends[:, (ends[0] >= 0) & (ends[1] < BIN_COUNT)]
    clustered = sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=centres.shape).tocsr()
    result = hiclear.call(clustered, resolution=BIN_BP)
    assert len(result.boundaries) <= 1
    assert result.run["chromosomes"]["unnamed"]["reads_per_count"] == pytest.approx(1 / size, rel=0.6)


@pytest.mark.parametrize("width", [97, 250, 323])
def test_raw_1kb_counts_that_are_stored_as_a_band_are_called(width):
    rng = np.random.default_rng(0)
    mean = compute_mean_band(rng.lognormal(0, 0.5, 8000), np.zeros((0, 3), int), width, 8000 * 500)
    assert call_bands(draw_counts(mean, 0, rng), resolution=1000).boundaries.empty


@pytest.mark.parametrize(("resolution_bp", "sizes_bins"), [(1000, (100, 500)), (10_000, (15, 90)), (100_000, (4, 12))])
def test_the_track_has_each_boundary_s_strength(resolution_bp, sizes_bins):
    bin_count = 30 * sizes_bins[1]
    result = call_bands(
        plant_map(bin_count, sizes_bins=sizes_bins, contacts=500 * bin_count).counts, resolution=resolution_bp
    )
    track = result.strength
    heights = [
        track["strength"][(track["start"] <= position) & (position < track["end"])].item()
        for position in get_boundary_positions(result)
    ]
    assert len(heights) > 30
    assert heights == result.boundaries["strength"].tolist()


def call_with_low_coverage_region(fraction, relative_depth, **options):
    bias = np.where((1 - fraction) * BIN_COUNT > BINS, 1, relative_depth**0.5)
    fold = create_domain_folds() * (np.multiply(*get_pixel_bin_values(bias)))
    return call_bands(sample_counts(3000 * (1 - fraction), fold), **options)


@pytest.mark.parametrize("fraction", [0.3, 0.7])
def test_sensitivity_counts_a_region_that_is_masked_for_low_coverage(fraction):
    result = call_with_low_coverage_region(fraction, 0.005)
    recall = compute_matched_fraction(TRUE_POSITIONS, get_boundary_positions(result), 2 * BIN_BP)
    assert recall == pytest.approx(1 - fraction, abs=0.03)
    assert result.run["completeness"] == pytest.approx(recall, abs=0.07)
    assert f"{fraction:.0%} of the mappable length is masked" in result.verdict_on_depth()


def test_sensitivity_is_that_of_the_selected_region():
    covered, masked = (
        call_with_low_coverage_region(0.7, 0.005, region=region).run["completeness"]
        for region in ("chr1:1Mb-8Mb", "chr1:15Mb-25Mb")
    )
    assert covered > 0.9
    assert masked == 0


def test_an_assembly_gap_leaves_the_sensitivity_and_is_reported():
    result = call_bands(sample_counts(3000, create_domain_folds() * ((SECOND_BINS < 1000) | (FIRST_BINS >= 2200))))
    assert result.run["completeness"] > 0.9
    assert "the 60% of the length that is not masked" in result.verdict_on_depth()


def test_true_links_that_do_not_mark_boundaries_change_none():
    """Baits in the middle of domains are linked to one side, and those pixels are enriched."""
    rng = np.random.default_rng(0)
    baits = np.repeat(rng.choice(BIN_COUNT - 100, 100, replace=False), 8)
    distances = rng.integers(5, 50, len(baits))
    fold = create_domain_folds().astype(float)
    fold[baits, distances] = 5
    counts = sample_counts(60, fold)
    links = pd.DataFrame({"chrom1": "chr1", "start1": baits * BIN_BP, "end1": (baits + 1) * BIN_BP, "chrom2": "chr1"})
    links = links.assign(start2=links["start1"] + distances * BIN_BP, end2=links["end1"] + distances * BIN_BP)
    linked = call_bands(counts, links=links)
    assert linked.run["chromosomes"]["chr1"]["links"] > 700
    assert linked.boundaries.equals(call_bands(counts).boundaries)


def test_annotation_is_a_table_of_its_own(tmp_path):
    counts = sample_counts(1000, create_domain_folds())
    (tmp_path / "peaks.bed").write_text("chr1\t499000\t501000\tfirst\nchr1\t1100000\t1101000\tsecond\n")
    plain = call_bands(counts, output=tmp_path / "plain")
    call_bands(counts, annotate=tmp_path / "peaks.bed", output=tmp_path / "annotated")
    features = hiclear.load(tmp_path / "annotated").boundary_features
    assert features[["features", "feature_distance"]][:2].to_numpy().tolist() == [["first", 0], ["second", 90_001]]
    assert features["name"].equals(plain.boundaries["name"])
    assert (tmp_path / "annotated/boundaries.bed").read_text() == (tmp_path / "plain/boundaries.bed").read_text()
    assert plain.boundary_features is None
