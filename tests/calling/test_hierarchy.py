"""Domains of every size, and boundaries of every width."""

from itertools import combinations

import numpy as np
import pytest
from bands import BIN_BP, call_bands, compute_matched_fraction, get_boundary_positions
from scipy.special import ndtr

from hiclear.analyses.call import fitted_constants
from hiclear.analyses.call.domains.nesting import compute_nesting
from hiclear.analyses.call.domains.optimization import find_best_hierarchy
from hiclear.analyses.simulate_map.planting import compute_mean_band, draw_counts, plant_domains, plant_hierarchy


def simulate_counts(domains, bins, depth, rng, fold=1.0):
    return draw_counts(compute_mean_band(rng.lognormal(0, 0.25, bins), domains, 420, bins * depth) * fold, 0.05, rng)


def test_three_levels_from_100_kb_to_3_mb_are_recovered():
    rng = np.random.default_rng(11)
    planted = plant_hierarchy(5000, [(150, 300), (40, 100), (10, 30)], rng)
    calls = call_bands(simulate_counts(planted, 5000, 2000, rng)).domains
    close = abs(calls[["start", "end"]].to_numpy()[:, None] // BIN_BP - planted[:, :2]).max(axis=2) <= 2
    at_level = (close & (calls["level"].to_numpy()[:, None] == planted[:, 2])).any(axis=0)
    assert min(close.any(axis=0)[planted[:, 2] == level].mean() for level in range(3)) >= 0.85
    assert at_level.mean() >= 0.8
    assert close.any(axis=1).mean() >= 0.95


def test_the_default_reach_holds_a_domain_of_three_and_a_half_megabases():
    cuts = [0, 80, 170, 520, 600, 700, 790, 900, 1000]
    domains = np.column_stack([cuts[:-1], cuts[1:], np.zeros(8, int)])
    calls = call_bands(simulate_counts(domains, 1000, 1000, np.random.default_rng(0))).domains
    assert [1_700_000, 5_200_000] in calls.query("level == 0")[["start", "end"]].values.tolist()


def test_a_domain_scores_by_its_enrichment():
    domains = np.array([[start, start + 50, 0] for start in range(0, 2000, 50)])
    rng = np.random.default_rng(0)
    doubled = np.vstack([domains, domains[20:] + np.array([0, 0, 1])])  # 3.4-fold, against 2-fold
    calls = call_bands(simulate_counts(doubled, 2000, 3000, rng)).domains
    assert calls["score"][calls["end"] < 1e7].between(650, 770).mean() > 0.9
    assert calls["score"][calls["start"] > 1e7].between(780, 900).mean() > 0.9


def test_broad_weak_boundaries_are_found_among_sharp_ones(monkeypatch):
    rng = np.random.default_rng(3)
    bins = np.arange(6000)
    sharp = np.vstack(
        [plant_domains(600, (20, 60), 0, rng) + np.array([offset, offset, 0]) for offset in range(0, 6000, 1200)]
    )
    deserts = np.array([[offset, offset + 600, 0] for offset in range(600, 6000, 1200)])
    broad = (deserts[:, :1] + [200, 400]).ravel()
    # Each is spread over some 300 kb, and takes away a quarter of the contacts across it.
    boundaries_passed = ndtr((np.arange(6421)[:, None] - broad) / 8).sum(axis=1)
    fold = 0.75 ** (boundaries_passed[bins[:, None] + np.arange(421)] - boundaries_passed[bins, None])
    counts = simulate_counts(np.vstack([sharp, deserts]), 6000, 300, rng, fold)
    calls = get_boundary_positions(call_bands(counts))
    assert compute_matched_fraction(broad * BIN_BP, calls, 120_000) >= 0.9
    assert compute_matched_fraction(sharp[1:, 0] * BIN_BP, calls, 20_000) >= 0.95
    assert compute_matched_fraction(calls, np.append(np.unique(sharp[:, :2]), broad) * BIN_BP, 150_000) >= 0.97
    monkeypatch.setattr(fitted_constants, "INTRA_DOMAIN_STD", fitted_constants.INTRA_DOMAIN_STD[:1])
    assert compute_matched_fraction(broad * BIN_BP, get_boundary_positions(call_bands(counts)), 120_000) <= 0.5


@pytest.mark.parametrize("width", [15, 30, 60])
def test_a_flat_file_that_holds_only_a_band_gives_no_boundary(width):
    counts = simulate_counts(np.zeros((0, 3), int), 3000, 1000, np.random.default_rng(width))
    assert call_bands(counts[:, :width]).boundaries.empty


def test_a_file_that_holds_only_a_band_gets_no_domain_past_it():
    rng = np.random.default_rng(0)
    counts = simulate_counts(plant_domains(3000, (20, 60), 0, rng), 3000, 1000, rng)
    counts *= np.arange(421) < 80 + 10 * np.sin(np.arange(3000) / 50)[:, None]
    calls = call_bands(counts).domains
    assert len(calls) > 60
    assert (calls["end"] - calls["start"]).max() <= 90 * BIN_BP


@pytest.mark.parametrize("seed", range(8))
def test_the_hierarchy_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    segment_count = 4
    levels = np.array([-0.2, 0.3, 1.0])
    background = -0.1
    blocks = (
        np.triu(rng.normal(0.3, 0.6, (segment_count, segment_count))),
        np.triu(rng.uniform(0.5, 2, (segment_count, segment_count))),
    )
    spans = list(combinations(range(segment_count + 1), 2))
    excess, weight, scores = np.zeros((3, segment_count + 1, segment_count + 1))
    scores[:] = -np.inf
    for a, b in spans:
        excess[a, b - a], weight[a, b - a] = (block[a:b, a:b].sum() for block in blocks)
        scores[a, b - a] = rng.normal(-0.1, 0.3) if rng.random() < 0.85 else -np.inf

    def compute_objective(domains):
        innermost = np.full((segment_count, segment_count), -1)
        for index, (a, b) in sorted(enumerate(domains), key=lambda item: item[1][0] - item[1][1]):
            innermost[a:b, a:b] = index
        sums = [[block[innermost == index].sum() for block in blocks] for index in range(-1, len(domains))]
        candidate_levels = [np.array([background])] + [levels] * len(domains)
        fit = sum((mu * (2 * s - mu * w)).max() for (s, w), mu in zip(sums, candidate_levels, strict=True))
        return fit + sum(scores[a, b - a] for a, b in domains)

    families = (family for count in range(2 * segment_count) for family in combinations(spans, count))
    nested = [f for f in families if not any(a < c < b < d for (a, b), (c, d) in combinations(f, 2))]
    first, span = np.nonzero(find_best_hierarchy(excess, weight, scores, levels, background))
    assert compute_objective(list(zip(first, first + span, strict=True))) == pytest.approx(
        max(map(compute_objective, nested))
    )


def test_levels_and_parents():
    domains = np.array([[2, 4], [0, 10], [4, 10], [5, 7], [12, 15]])
    assert [part.tolist() for part in compute_nesting(domains)] == [[1, 0, 1, 2, 0], [1, -1, 1, 2, -1]]


def test_the_insulation_score_is_the_log_mean_of_a_square_over_the_median():
    rng = np.random.default_rng(0)
    mean = compute_mean_band(np.ones(800), plant_domains(800, (20, 60), 0, rng), 420, 1e9)
    result = call_bands(draw_counts(mean, 0, rng), window="150kb")
    full = np.zeros((800, 800))
    for distance in range(2, 30):
        full[np.arange(800 - distance), np.arange(distance, 800)] = mean[: 800 - distance, distance]
    direct = np.log2([full[i - 14 : i + 1, i : i + 15].sum() for i in range(50, 750)])
    calls = result.insulation.set_index("start")["insulation"]
    assert result.run["parameters"]["window"] == 150_000
    assert calls.median() == pytest.approx(0, abs=1e-3)
    assert np.corrcoef(calls[np.arange(50, 750) * BIN_BP], direct)[0, 1] > 0.9
