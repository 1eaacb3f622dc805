"""No depth, balancing, size or mask ends in anything but a well-formed result or a `HiclearError`."""

import json
import warnings

import numpy as np
from bands import BIN_BP, convert_band_to_sparse
from hypothesis import given, settings, strategies as st

import hiclear
from hiclear.analyses.simulate_map.planting import compute_mean_band, draw_counts, plant_domains


def balance_band(counts, iteration_count):
    """Run iterative correction with no filter, which gives extreme weights to the bins with few reads."""
    values = counts.astype(float)
    columns = np.arange(len(values))[:, None] + np.arange(values.shape[1])
    for _ in range(iteration_count):
        totals = values.sum(axis=1) + np.bincount(columns[:, 1:].ravel(), values[:, 1:].ravel())[: len(values)]
        factors = np.where(totals > 0, totals, 1) ** -0.5
        values *= factors[:, None] * factors.take(columns, mode="clip")
    return values


@st.composite
def draw_band(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    bin_count = draw(st.sampled_from([600, 250, 80, 25, 11, 4]))
    bias = rng.lognormal(0, draw(st.sampled_from([0.3, 0, 1, 2.5])), bin_count)
    for factor in draw(st.lists(st.sampled_from([0, 1e-3, 0.03, 2, 50]), max_size=3)):
        bias[slice(*np.sort(rng.integers(0, bin_count + 1, 2)))] *= factor
    bias[rng.random(bin_count) < draw(st.sampled_from([0, 0.05, 0.5]))] *= draw(st.sampled_from([0, 30, 1e4]))
    bias[rng.integers(bin_count)] = 1
    domains = plant_domains(bin_count, (10, 60), 0.5, rng) if bin_count > 60 else np.zeros((0, 3), int)
    width = draw(st.sampled_from([200, 40, 5, 1]))
    depth = draw(st.sampled_from([500, 30, 1e4, 1e7, 3, 0.1]))
    counts = draw_counts(compute_mean_band(bias, domains, width, depth * bin_count), 0, rng)
    if draw(st.booleans()):
        counts[:, 0] = 0
    balanced = balance_band(counts, draw(st.sampled_from([0, 0, 1, 60])))
    return balanced * draw(st.sampled_from([1, 1, 1e-6, 1e5]))


@settings(max_examples=100)
@given(draw_band(), st.sampled_from([BIN_BP, 1000, 40_000, 250_000]))
def test_any_map_is_called_or_rejected(band, resolution_bp):
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        try:
            result = hiclear.call(convert_band_to_sparse(band), resolution=resolution_bp, processes=1)
        except hiclear.HiclearError as error:
            assert len(str(error).splitlines()) == 1
            return
    json.dumps(result.run, allow_nan=False)
    assert result.summary()
    assert 0 <= result.run["completeness"] <= 1
    assert np.isfinite(result.strength["strength"]).all()
    assert result.boundaries["q_value"].between(0, 0.15).all()
    assert (result.domains["start"] < result.domains["end"]).all()
