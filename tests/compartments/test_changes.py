"""`compare --compartments`."""

import numpy as np
import pandas as pd
import pytest
from compartments.plaid import RESOLUTION_BP, draw_states, simulate_matrix, write_cooler

import hiclear
from hiclear.core.errors import InputError

STATES = draw_states()
IS_SWITCHED = (np.arange(len(STATES)) // 20 % 10 == 3) & (np.arange(len(STATES)) > 100)
SWITCHED_STATES = np.where(IS_SWITCHED, -STATES, STATES)


def compare_matrices(a, b, **options):
    return hiclear.compare_compartments(a, b, resolution=RESOLUTION_BP, chrom="chr1", **options)


@pytest.mark.parametrize("options", [{"contacts": 5000}, {"contacts": 100}, {"contacts": 5000, "plaid": 0.15}])
def test_depth_bias_and_overall_strength_change_no_bin(options):
    a = simulate_matrix(STATES, contacts=5000)
    b = simulate_matrix(STATES, seed=1, reads_seed=1, **options)
    assert compare_matrices(a, b).changed.empty


@pytest.mark.parametrize("replicate_count", [1, 2])
def test_planted_switches_are_detected_with_their_direction(replicate_count):
    a, b = (
        [simulate_matrix(states, contacts=1000, reads_seed=first_seed + n) for n in range(replicate_count)]
        for states, first_seed in ((STATES, 0), (SWITCHED_STATES, 2))
    )
    change = compare_matrices(a, b).bins["change"].to_numpy()
    assert np.mean(change[IS_SWITCHED] == np.where(STATES > 0, "A to B", "B to A")[IS_SWITCHED]) > 0.9
    assert np.count_nonzero(change[~IS_SWITCHED] != "same") <= 0.1 * IS_SWITCHED.sum()


def test_filtering_the_written_q_values_equals_a_run_at_that_rate():
    a = simulate_matrix(STATES, contacts=1000)
    b = simulate_matrix(SWITCHED_STATES, contacts=1000, reads_seed=1)
    q_values = compare_matrices(a, b).bins["q_value"]
    for fdr in np.unique(q_values[q_values.between(1e-20, 0.9)])[-6:]:
        assert compare_matrices(a, b, fdr=fdr).changed.index.equals(q_values.index[q_values <= fdr])


def test_replicates_that_disagree_raise_the_library_error():
    rng = np.random.default_rng(0)
    maps = [simulate_matrix(STATES + rng.normal(0, 0.4, len(STATES)), contacts=20_000, reads_seed=n) for n in range(4)]
    result = compare_matrices(maps[:2], maps[2:])
    assert result.run["library_error"] > 0.2
    assert result.changed.empty


@pytest.mark.parametrize(("plaid", "min_ratio", "max_ratio"), [(0.12, 0.3, 0.5), (0, 0, 0.1)])
def test_weaker_compartments_are_a_global_change(plaid, min_ratio, max_ratio):
    a = simulate_matrix(STATES, contacts=5000)
    result = compare_matrices(a, simulate_matrix(STATES, contacts=5000, plaid=plaid, reads_seed=1))
    assert min_ratio < result.strength_ratio < max_ratio
    assert result.summary()[0].endswith("significantly weaker.")
    assert np.mean(result.bins["change"] == "global") > 0.9
    assert min_ratio < result.bins["score_b"].std() / result.bins["score_a"].std() < max_ratio + 0.1


@pytest.mark.parametrize("width_bins", [30, 200])
def test_a_map_with_only_a_band_is_rejected(width_bins):
    band = np.triu(np.tril(simulate_matrix(STATES, reads_seed=1), width_bins), -width_bins)
    with pytest.raises(InputError, match="holds only a band"):
        compare_matrices(simulate_matrix(STATES), band)


def test_a_map_with_offset_bins_is_rejected():
    with pytest.raises(InputError, match="100 kb downstream"):
        compare_matrices(simulate_matrix(STATES), np.pad(simulate_matrix(STATES, reads_seed=1), (1, 0))[:-1, :-1])


def test_a_sheet_gives_each_condition_a_score_and_tests_the_trend(tmp_path):
    names = ["d0", "d1", "d2"]
    matrices = [
        simulate_matrix(STATES + (SWITCHED_STATES - STATES) * day / 2, contacts=2000, reads_seed=day)
        for day in range(3)
    ]
    paths = [
        write_cooler(tmp_path / f"{day}.cool", matrix, {"chr1": len(STATES)}) for day, matrix in enumerate(matrices)
    ]
    sheet = pd.DataFrame({"sample": names, "map": paths, "condition": names, "time": range(3)})
    table = hiclear.compare_samples(sheet, feature="compartments").score_by_condition
    for column in ("q_value", "trend_q_value"):
        assert np.mean(table[column][IS_SWITCHED] <= 0.05) > 0.9
        assert np.count_nonzero(table[column][~IS_SWITCHED] <= 0.05) <= 0.1 * IS_SWITCHED.sum()
    assert (np.sign(table["trend_slope"]) == SWITCHED_STATES)[IS_SWITCHED].all()


def test_the_command_writes_the_result(cli, tmp_path):
    a, b = (
        write_cooler(
            tmp_path / f"{n}.cool", simulate_matrix(states, contacts=1000, reads_seed=n), {"chr1": len(states)}
        )
        for n, states in enumerate((STATES, SWITCHED_STATES))
    )
    assert "B to A" in cli("compare", "--compartments", "--a", a, "--b", b, "-o", tmp_path / "out").output
    stored = hiclear.load(tmp_path / "out")
    pd.testing.assert_frame_equal(stored.bins, hiclear.compare_compartments(a, b).bins)
    bed = pd.read_csv(tmp_path / "out/compartment_changes.bed", sep=r"\s+", header=None)
    assert (bed[2] - bed[1]).sum() == len(stored.changed) * RESOLUTION_BP
