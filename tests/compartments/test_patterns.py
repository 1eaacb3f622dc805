"""Patterns other than an even checkerboard, and the zero of the score."""

import numpy as np
import pandas as pd
import pytest
from compartments.plaid import (
    RESOLUTION_BP,
    call_compartments,
    compute_accuracy,
    compute_mean_map,
    create_track,
    draw_states,
    get_distances,
    get_skip_reason,
    sample_counts,
    simulate_matrix,
    write_cooler,
)

import hiclear

STATES = draw_states()
POSITIONS = np.linspace(-1, 1, len(STATES))
DISTAL_ACTIVITY = np.tanh(8 * (abs(POSITIONS) - 0.5))


def call_with_track(activity, **options):
    matrix = simulate_matrix(activity, short_range_effect=0, **options)
    return call_compartments(matrix, phase=create_track(activity))


@pytest.mark.parametrize("contacts", [60, 5000])
@pytest.mark.parametrize(
    "activity",
    [
        DISTAL_ACTIVITY,
        np.tanh(8 * (abs(POSITIONS - 0.2) - 0.6)),
        np.tanh(8 * (POSITIONS - 0.3)),
        DISTAL_ACTIVITY + STATES / 5,
    ],
    ids=["both ends", "unequal arms", "one end", "with a weak checkerboard"],
)
def test_compartments_of_many_megabases_are_called_with_a_track(activity, contacts):
    gene_counts = np.random.default_rng(0).poisson(2 * np.exp(activity / 2))
    matrix = simulate_matrix(activity, plaid=0.5, short_range_effect=0, contacts=contacts)
    assert compute_accuracy(call_compartments(matrix, phase=create_track(gene_counts)).bins, activity) > 0.88


def test_large_regions_without_a_track_stay_unsigned():
    result = call_compartments(simulate_matrix(DISTAL_ACTIVITY, short_range_effect=0))
    assert "give --phase" in get_skip_reason(result)
    assert abs(np.corrcoef(result.unphased["score"], DISTAL_ACTIVITY)[0, 1]) > 0.9


@pytest.mark.parametrize("crossing_fraction", [0, 0.02])
@pytest.mark.parametrize("seed", range(4))
def test_a_breakpoint_does_not_hide_the_checkerboard(crossing_fraction, seed):
    states = draw_states(seed=seed)
    is_distal = np.arange(len(states)) >= 150 + 70 * seed
    mean = compute_mean_map(states, short_range_effect=0, contacts=3000, seed=seed)
    matrix = sample_counts(mean * np.where(np.equal.outer(is_distal, is_distal), 1, crossing_fraction))
    assert compute_accuracy(call_compartments(matrix, phase=create_track(states)).bins, states) > 0.97


@pytest.mark.parametrize("seed", range(4))
def test_a_deep_map_is_called_in_bins_of_a_megabase(seed):
    states = draw_states(200, seed)[::4]
    track = create_track(states.repeat(10))
    matrix = sample_counts(3000 / (get_distances(50) + 1) * np.exp(0.25 * np.outer(states, states)), seed)
    bins = call_compartments(matrix, resolution="1Mb", phase=track).bins
    assert compute_accuracy(bins, states.repeat(10)) > 0.95


@pytest.mark.parametrize("rare_sign", [1, -1])
def test_a_rare_compartment_keeps_its_size(rare_sign):
    is_rare = np.arange(600) % 150 // 6 == 12
    activity = rare_sign * np.where(is_rare, 1, -1) + 0.1 * STATES
    bins = call_with_track(activity, contacts=5000).bins
    assert compute_accuracy(bins, activity) > 0.98
    assert np.mean(rare_sign * bins["score"] > 0) == pytest.approx(0.04, abs=0.015)


def test_pericentromeric_heterochromatin_does_not_put_all_euchromatin_in_a():
    activity = np.where(np.arange(600) < 100, -1.5, 0.5 * STATES + 0.3)
    assert compute_accuracy(call_with_track(activity, contacts=5000).bins, activity) > 0.95


@pytest.mark.parametrize("trans_contacts", [0, 1])
def test_a_chromosome_that_is_all_b_gets_no_a(tmp_path, trans_contacts):
    chroms = [f"chr{number}" for number in range(1, 6)]
    activities = [draw_states(300, seed) for seed in range(4)] + [0.35 * draw_states(300, 4) - 0.8]
    mean = trans_contacts * np.exp(0.5 * np.outer(*[np.concatenate(activities)] * 2))
    for index, activity in enumerate(activities):
        cis = slice(300 * index, 300 * (index + 1))
        mean[cis, cis] = compute_mean_map(activity, plaid=0.5, short_range_effect=0, contacts=3000, seed=index)
    path = write_cooler(tmp_path / "map.cool", sample_counts(mean), dict.fromkeys(chroms, 300))
    result = hiclear.compartments(path, phase=pd.concat(map(create_track, activities, chroms, strict=True)))
    assert compute_accuracy(result.bins.query("chrom == 'chr1'"), activities[0]) > 0.98
    if trans_contacts:
        assert result.run["chromosomes"]["chr5"]["a_share"] == 0
    else:
        assert "within A or within B" in result.run["chromosomes"]["chr5"]["skipped"]
        assert (result.unphased["end"] - result.unphased["start"]).sum() == 300 * RESOLUTION_BP
