"""Maps with known truth, called with no options."""

import numpy as np
import pandas as pd
import pytest
from bands import (
    BIN_BP,
    call_bands,
    compute_f1,
    compute_matched_fraction,
    convert_band_to_dense,
    convert_band_to_sparse,
    convert_dense_to_band,
    get_boundary_positions,
    get_true_positions,
)

import hiclear
from hiclear.analyses.simulate_map.planting import compute_mean_band, draw_counts, plant_map
from hiclear.io.maps.opening import open_map

NO_DOMAINS = np.zeros((0, 3), int)


def plant_mammalian_map(depth, bins=3000, **options):
    return plant_map(bins, sizes_bins=(15, 90), contacts=depth * bins, nested_fraction=0.6, **options)


@pytest.mark.parametrize(
    ("resolution", "bins", "sizes", "depth"),
    [
        (400, 3000, (5, 25), 300),
        (2000, 4000, (10, 50), 300),
        (1000, 15_000, (100, 800), 25),
        (5000, 6000, (20, 160), 100),
        (100_000, 1000, (5, 20), 2000),
    ],
)
def test_domains_are_found_at_any_scale(resolution, bins, sizes, depth):
    planted = plant_map(bins, sizes_bins=sizes, contacts=depth * bins, gaps=False)
    calls = get_boundary_positions(call_bands(planted.counts, resolution=resolution))
    truth = get_true_positions(planted, resolution)
    tolerance = max(1, sizes[0] // 5) * resolution
    assert compute_matched_fraction(truth, calls, tolerance) >= 0.9
    assert compute_matched_fraction(calls, truth, tolerance) >= 0.9


def test_sub_domains_are_recovered_under_their_parents():
    planted = plant_mammalian_map(3000)
    domains = call_bands(planted.counts).domains.set_index("name")
    children = domains[domains["parent"] != "."]
    calls = np.hstack([children[["start", "end"]], domains.loc[children["parent"], ["start", "end"]]]) // BIN_BP
    parents = [parent for parent in planted.domains if parent[2] == 0]
    truth = [[a, b, p, q] for a, b, level in planted.domains for p, q, _ in parents if level and p <= a < q]
    assert np.mean(abs(np.array(truth)[:, None] - calls).max(axis=2).min(axis=1) <= 2) > 0.85


def test_two_replicates_score_above_either():
    planted = plant_mammalian_map(30, 4000)
    second = draw_counts(planted.mean, 0, np.random.default_rng(1))
    alone = [compute_f1(call_bands(counts), planted) for counts in (planted.counts, second)]
    assert compute_f1(call_bands(planted.counts, second), planted) > max(alone) + 0.03


def test_a_replicate_of_pure_noise_gets_little_weight():
    planted = plant_mammalian_map(200, gaps=False)
    result = call_bands(planted.counts, plant_mammalian_map(200, gaps=False, flat=True, seed=1).counts)
    record = result.run["chromosomes"]["chr1"]
    assert sum(a for a, view in zip(record["alpha"], record["views"], strict=True) if view["map"] == 1) < 0.1
    assert compute_f1(result, planted) > 0.95


def test_a_coarser_map_of_other_reads_is_fused():
    planted = plant_mammalian_map(25, 4000)
    high_coverage = convert_band_to_sparse(draw_counts(planted.mean * 20, 0, np.random.default_rng(1)))
    coarse = type(high_coverage)(
        (high_coverage.data, (high_coverage.row // 2, high_coverage.col // 2)), shape=(2000, 2000)
    )
    fine = open_map(convert_band_to_sparse(planted.counts), resolution=BIN_BP, chrom="chr1")
    fused = hiclear.call([open_map(coarse.tocsr(), resolution=2 * BIN_BP, chrom="chr1"), fine])
    assert fused.run["parameters"]["resolution"] == BIN_BP
    assert compute_f1(fused, planted) > compute_f1(hiclear.call(fine), planted) + 0.1


@pytest.mark.parametrize("scale", [1e-5, 1, 300.7])
def test_balanced_floats_at_any_scale_score_as_raw_counts(scale):
    planted = plant_mammalian_map(300)
    weights = np.random.default_rng(0).lognormal(0, 0.3, 3000)
    balanced = planted.counts * convert_dense_to_band(np.outer(weights, weights), 0, planted.counts.shape[1] - 1)
    result = call_bands(balanced * scale)
    assert np.array_equal(get_boundary_positions(result), get_boundary_positions(call_bands(balanced * 3)))
    assert compute_f1(result, planted) > compute_f1(call_bands(planted.counts), planted) - 0.02


def test_maps_with_no_domains_give_hardly_any_boundary_and_say_why():
    results = [
        call_bands(plant_mammalian_map(depth, 5000, flat=True, pixel_noise=noise, seed=depth).counts)
        for depth in (30, 300, 10_000)
        for noise in (0, 0.2)
    ]
    assert sum(len(result.boundaries) for result in results) <= 3
    assert "No boundary is significant" in next(r for r in results if r.boundaries.empty).summary()[-1]


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def test_a_lone_boundary_is_called(rng):
    mean = compute_mean_band(rng.lognormal(0, 0.25, 3000), np.array([[0, 1300, 0], [1300, 3000, 0]]), 200, 1e6)
    assert get_boundary_positions(call_bands(draw_counts(mean, 0, rng))).tolist() == [1300 * BIN_BP]


def test_steps_in_copy_number_give_no_boundary(rng):
    bias = rng.lognormal(0, 0.25, 3000) * np.repeat([1, 3, 1.5, 0.5, 1.5, 1], 500)
    assert call_bands(draw_counts(compute_mean_band(bias, NO_DOMAINS, 200, 3e7), 0.05, rng)).boundaries.empty


def test_isolated_dots_give_no_boundary(rng):
    mean = compute_mean_band(rng.lognormal(0, 0.25, 3000), NO_DOMAINS, 200, 3e7)
    mean[np.arange(50, 2750, 90), rng.integers(6, 80, 30)] *= 4
    assert call_bands(draw_counts(mean, 0.05, rng)).boundaries.empty


def test_reads_that_lie_off_the_middle_of_their_bins_do_not_pass_for_tiny_domains(rng):
    read_positions = np.arange(1500) + rng.normal(0, 0.06, 1500)
    distance = convert_dense_to_band(abs(read_positions[:, None] - read_positions), 0, 100)
    result = call_bands(draw_counts(np.divide(1000, distance, out=distance, where=distance > 0), 0, rng))
    assert result.run["parameters"]["kernel"] >= 25_000
    assert len(result.boundaries) <= 3


def test_mirroring_a_map_mirrors_its_boundaries():
    counts = plant_mammalian_map(1000, 1500).counts
    mirrored = convert_dense_to_band(convert_band_to_dense(counts)[::-1, ::-1].T, 0, counts.shape[1] - 1)
    assert np.array_equal(
        1500 * BIN_BP - get_boundary_positions(call_bands(mirrored))[::-1], get_boundary_positions(call_bands(counts))
    )


def build_link_table(first, second):
    ends = {"1": np.asarray(first) * BIN_BP, "2": np.asarray(second) * BIN_BP}
    columns = (
        {f"chrom{anchor}": "chr1", f"start{anchor}": starts, f"end{anchor}": starts + BIN_BP}
        for anchor, starts in ends.items()
    )
    return pd.DataFrame({name: values for anchor in columns for name, values in anchor.items()})


def test_true_links_help_at_low_coverage_and_random_ones_are_not_trusted(rng):
    planted = plant_mammalian_map(20, 4000, gaps=False)
    start, end = np.repeat(planted.domains[np.diff(planted.domains[:, :2])[:, 0] < 60, :2], 12, axis=0).T
    true = build_link_table(start + rng.integers(0, 4, len(start)), end - 1 - rng.integers(0, 4, len(start)))
    alone = call_bands(planted.counts)
    assert compute_f1(call_bands(planted.counts, links=true), planted) > compute_f1(alone, planted) + 0.02
    random_bins = rng.integers(0, 3900, len(start))
    wrong = call_bands(
        planted.counts, links=build_link_table(random_bins, random_bins + rng.integers(5, 60, len(start)))
    )
    assert wrong.boundaries.equals(alone.boundaries)
