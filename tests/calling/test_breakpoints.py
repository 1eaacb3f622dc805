"""Rearrangements, planted by showing a sample's genome in the order of a reference."""

import numpy as np
import pytest
from bands import BIN_BP, call_bands, compute_matched_fraction, get_boundary_positions

from hiclear.analyses.simulate_map.planting import compute_mean_band, draw_counts, plant_domains

BIN_COUNT = 2400


def call_rearranged_map(sample_positions, depth, seed=0, normal_fraction=0):
    """`sample_positions` has each reference bin's position in the sample, or NaN if it is deleted."""
    rng = np.random.default_rng(seed)
    cuts = plant_domains(BIN_COUNT, (20, 80), 0, rng)[1:, 0]
    present = ~np.isnan(sample_positions)
    sample_positions = np.nan_to_num(sample_positions)
    domain = np.searchsorted(cuts, sample_positions % BIN_COUNT, "right")
    bias = rng.lognormal(0, 0.25, BIN_COUNT) * present
    i = np.arange(BIN_COUNT)[:, None]
    j = np.minimum(i + np.arange(401), BIN_COUNT - 1)
    mean = bias[i] * bias[j] * (i + np.arange(401) < BIN_COUNT) * (1 + (domain[i] == domain[j]))
    mean *= 1 / abs(sample_positions[i] - sample_positions[j]).clip(0.5) + normal_fraction / (j - i).clip(0.5)
    return call_bands(draw_counts(mean * depth * BIN_COUNT / mean.sum(), 0.05, rng))


def assert_breakpoints(result, kind, edges):
    breaks = result.breaks
    assert breaks["name"].tolist() == [kind] * len(breaks)
    ends = breaks[["start", "end"]].to_numpy()
    positions_bp = ends.ravel() if kind == "deletion" else ends.mean(axis=1)
    np.testing.assert_allclose(positions_bp, np.array(edges) * BIN_BP, atol=BIN_BP)
    assert compute_matched_fraction(positions_bp, get_boundary_positions(result), 3 * BIN_BP) == 0
    assert not any(
        ((result.domains["start"] < position) & (position < result.domains["end"])).any() for position in positions_bp
    )
    assert len(result.boundaries) > 35
    assert "rearrangement" in result.summary()[1]


@pytest.mark.parametrize("depth", [300, 3000])
@pytest.mark.parametrize(("length", "kind"), [(70, "inversion"), (250, "inversion"), (420, "break"), (700, "break")])
def test_both_ends_of_an_inversion(length, kind, depth):
    sample_positions = np.arange(BIN_COUNT, dtype=float)
    sample_positions[910 : 910 + length] = sample_positions[910 : 910 + length][::-1]
    assert_breakpoints(call_rearranged_map(sample_positions, depth), kind, [910, 910 + length])


@pytest.mark.parametrize("depth", [300, 3000])
def test_a_translocation(depth):
    assert_breakpoints(
        call_rearranged_map(np.arange(BIN_COUNT) + (np.arange(BIN_COUNT) >= 1234) * 2.0 * BIN_COUNT, depth),
        "break",
        [1234],
    )


@pytest.mark.parametrize("length", [40, 200])
def test_a_deletion(length):
    sample_positions = np.arange(BIN_COUNT, dtype=float)
    sample_positions[1000 : 1000 + length] = np.nan
    sample_positions[1000 + length :] -= length
    assert_breakpoints(call_rearranged_map(sample_positions, 1000), "deletion", [1000, 1000 + length])


def test_an_unmapped_interval_is_no_deletion():
    sample_positions = np.arange(BIN_COUNT, dtype=float)
    sample_positions[1000:1040] = sample_positions[1500:1700] = np.nan
    assert call_rearranged_map(sample_positions, 3000).breaks.empty


def test_a_map_whose_every_boundary_is_very_strong_has_no_break():
    rng = np.random.default_rng(0)
    domains = plant_domains(BIN_COUNT, (20, 80), 0, rng)
    result = call_bands(draw_counts(compute_mean_band(np.ones(BIN_COUNT), np.tile(domains, (4, 1)), 400, 3e6), 0, rng))
    assert result.breaks.empty
    assert compute_matched_fraction(domains[1:, 0] * BIN_BP, get_boundary_positions(result), BIN_BP) == 1


def test_a_short_inversion():
    sample_positions = np.arange(BIN_COUNT, dtype=float)
    sample_positions[910:935] = sample_positions[910:935][::-1]
    assert_breakpoints(call_rearranged_map(sample_positions, 3000), "inversion", [910, 935])


def test_a_translocation_that_a_few_cells_lack():
    sample_positions = np.arange(BIN_COUNT) + (np.arange(BIN_COUNT) >= 1234) * 2.0 * BIN_COUNT
    assert_breakpoints(call_rearranged_map(sample_positions, 3000, normal_fraction=0.06), "break", [1234])


@pytest.mark.parametrize("depth", [300, 3000])
@pytest.mark.parametrize("crossing_fraction", [0.06, 0.1])
def test_one_very_strong_boundary_is_no_break(crossing_fraction, depth):
    rng = np.random.default_rng(0)
    mean = compute_mean_band(np.ones(BIN_COUNT), plant_domains(BIN_COUNT, (20, 80), 0, rng), 400, depth * BIN_COUNT)
    rows, distances = np.indices(mean.shape)
    mean[(rows < 1200) & (rows + distances >= 1200) & (distances < 100)] *= crossing_fraction
    result = call_bands(draw_counts(mean, 0.05, rng))
    assert result.breaks.empty
    assert 1200 * BIN_BP in get_boundary_positions(result)
