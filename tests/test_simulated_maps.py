"""Replicates, mutants and compartments of one simulated structure."""

import cooler
import numpy as np
import pandas as pd
import pytest

import hiclear


def simulate_counts(directory, **options):
    truth = hiclear.simulate_map(length="20Mb", resolution="50kb", depth=5000, output=directory, **options)
    return truth, cooler.Cooler(str(directory / "map.cool")).matrix(balance=False)[:]


def count_across(counts, boundaries):
    return np.array([counts[edge - 3 : edge, edge : edge + 3].sum() for edge in (boundaries + 50_000) // 50_000])


def test_a_replicate_has_the_same_structure_and_independent_reads(tmp_path):
    (first, first_counts), (second, second_counts) = (
        simulate_counts(tmp_path / str(number), replicate=number) for number in (1, 2)
    )
    pd.testing.assert_frame_equal(first.domains, second.domains)
    assert ((first_counts - second_counts) ** 2).sum() / (first_counts + second_counts).sum() == pytest.approx(
        1, abs=0.15
    )


def test_a_mutant_has_more_contacts_across_its_lost_boundaries_only(tmp_path):
    (wild, before) = simulate_counts(tmp_path / "wt")
    (mutant, after) = simulate_counts(tmp_path / "ko", lost=0.3)
    starts = wild.boundaries["start"]
    assert mutant.boundaries["start"].isin(starts).all()
    kept = starts.isin(mutant.boundaries["start"])
    ratio = count_across(after, starts) / count_across(before, starts).clip(1)
    assert (~kept).sum() > 5 and np.median(ratio[~kept]) > 1.7
    assert np.median(ratio[kept]) == pytest.approx(1, abs=0.1)


def test_compartments_make_a_checkerboard_and_load_again(tmp_path):
    truth, counts = simulate_counts(tmp_path / "out", compartments=True)
    table = truth.compartments
    active = np.repeat((table["label"] == "A").to_numpy(), (table["end"] - table["start"]) // 50_000)
    first, second = np.triu_indices(len(counts), 60)
    scaled = counts[first, second] * (second - first)
    same = active[first] == active[second]
    assert scaled[same].mean() / scaled[~same].mean() == pytest.approx(1.3 / 0.7, rel=0.1)
    loaded = hiclear.load(tmp_path / "out")
    pd.testing.assert_frame_equal(loaded.compartments, table)
    assert loaded.parameters == truth.parameters


@pytest.mark.parametrize("options", [{"lost": 0.6}, {"replicate": 0}, {"seed": -1}, {"flat": True, "lost": 0.1}])
def test_invalid_settings_are_rejected(options):
    with pytest.raises(hiclear.InputError):
        hiclear.simulate_map(**options)


def test_the_default_domains_grow_with_large_bins():
    parameters = hiclear.simulate_map(resolution="100kb").parameters
    assert (parameters["smallest"], parameters["largest"]) == (200_000, 1_200_000)
