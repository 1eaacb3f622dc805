"""Compartment strength against its planted value."""

import numpy as np
import pytest
from compartments.plaid import call_compartments, compute_mean_map, create_track, draw_states, sample_counts

STATES = draw_states()
PLANTED_STRENGTH = np.exp(2 * 0.4)


def measure_strength(mean, seed=0):
    return call_compartments(sample_counts(mean, seed), phase=create_track(STATES)).run


def compute_mean(contacts):
    return compute_mean_map(STATES, plaid=0.4, short_range_effect=0, contacts=contacts)


@pytest.mark.parametrize("contacts", [60, 1000])
def test_strength_is_unbiased_and_its_interval_covers_the_planted_value(contacts):
    mean = compute_mean(contacts)
    records = [measure_strength(mean, seed) for seed in range(8)]
    assert np.mean([record["strength"] for record in records]) == pytest.approx(PLANTED_STRENGTH, rel=0.07)
    lower, upper = np.transpose([record["strength_interval"] for record in records])
    assert np.sum((lower < PLANTED_STRENGTH) & (upper > PLANTED_STRENGTH)) >= 6
    assert (upper / lower).max() < 1 + 5 / np.sqrt(contacts)


def test_random_ligations_lower_the_saddle_but_not_the_strength():
    mean = compute_mean(3000)
    coverage = mean.sum(axis=0)
    record = measure_strength(mean + 0.2 * np.outer(coverage, coverage) / coverage.sum())
    assert record["strength"] == pytest.approx(PLANTED_STRENGTH, rel=0.08)
    assert record["saddle_strength"] < 0.8 * PLANTED_STRENGTH
