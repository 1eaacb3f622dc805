"""`compare` on libraries whose differences are known."""

import numpy as np
import pandas as pd
import pytest
from comparison.libraries import (
    BIN_COUNT,
    BOUNDARIES,
    DOMAIN_CENTERS,
    DOMAINS,
    RESOLUTION_BP,
    compare_libraries,
    count_true_and_false,
    get_edge_indices,
    remove_boundaries,
    simulate_library,
)
from scipy import sparse

import hiclear

LOST_BOUNDARIES = BOUNDARIES[3::8]
MUTANT_DOMAINS = remove_boundaries(LOST_BOUNDARIES)
OPPOSITES = {"gained": "lost", "stronger": "weaker", "merged": "split", "more": "fewer", "a": "b"}
OPPOSITES |= {"more_insulated": "less_insulated"}
OPPOSITES |= {second: first for first, second in OPPOSITES.items()}
CATTLE_REPLICATE_STD = 0.06  # gives the noise between the two animals in ../shared: about three times that of counting


def get_changed_domains(result):
    return result.domain_changes.query("change not in ['global', 'same', 'undetermined']")


def has_no_change(result):
    return result.surest.empty and get_changed_domains(result).empty


def count_summary_lines(result, phrase):
    return sum(phrase in line for line in result.summary())


def compare_with_reference(**options):
    """Compare a library that has the default options with one that has `options`."""
    return compare_libraries(simulate_library(1), simulate_library(2, **options))


def compare_replicates(replicate_count, seed, depletions, **options):
    a = [simulate_library([seed, 0, index], **options) for index in range(replicate_count)]
    b = [simulate_library([seed, 1, index], depletions=depletions, **options) for index in range(replicate_count)]
    return compare_libraries(a, b)


@pytest.fixture(scope="module")
def mutant_result():
    return compare_with_reference(domains=MUTANT_DOMAINS)


def test_lost_boundaries_are_detected_and_all_others_are_same(mutant_result):
    assert count_true_and_false(mutant_result, LOST_BOUNDARIES) == (len(LOST_BOUNDARIES), 0)
    assert set(mutant_result.surest["change"]) == {"lost"}
    assert mutant_result.run["changes"]["same"] >= len(BOUNDARIES) - len(LOST_BOUNDARIES)
    assert mutant_result.surest["difference"].median() == pytest.approx(-np.log(2), abs=0.2)


def test_domains_flanking_a_lost_boundary_are_merged(mutant_result):
    changed = get_changed_domains(mutant_result)
    assert set(changed["change"]) == {"merged"}
    merged = changed.query("called_in != 'a'")[["start", "end"]].to_numpy() // RESOLUTION_BP
    assert merged == pytest.approx(np.column_stack([DOMAINS[3:-1:8, 0], DOMAINS[4::8, 1]]), abs=1)


def test_pileups_show_each_condition_at_the_boundaries_of_both(mutant_result):
    def get_crossing_mean(condition, around):
        return mutant_result.average_map(condition, around)[10:15, 15:20].mean()

    assert get_crossing_mean("a", "a") < get_crossing_mean("b", "a") < 1
    assert get_crossing_mean("b", "b") == pytest.approx(get_crossing_mean("a", "b"), rel=0.05)


def test_swapping_the_conditions_mirrors_the_result():
    a = [simulate_library(1, replicate_std=0.02), simulate_library(2, replicate_std=0.02, depth=500)]
    depletions = {DOMAIN_CENTERS[20]: 0.6}
    b = simulate_library(3, domains=MUTANT_DOMAINS, depletions=depletions, domain_strength=0.8, depth=800)
    forward = compare_libraries(a, b)
    reverse = compare_libraries(b, a)
    assert {"lost", "gained"} <= set(forward.surest["change"])
    assert forward.strength_ratio * reverse.strength_ratio == pytest.approx(1, abs=1e-3)
    for table_name, quantity in (("changes", "strength"), ("domain_changes", "enrichment")):
        table = getattr(forward, table_name)
        mirrored = getattr(reverse, table_name)
        assert table[["start", "end"]].equals(mirrored[["start", "end"]])
        assert table["change"].tolist() == [OPPOSITES.get(name, name) for name in mirrored["change"]]
        assert table[f"{quantity}_a"].to_numpy() == pytest.approx(mirrored[f"{quantity}_b"], abs=2e-4)
        assert table["q_value"].to_numpy() == pytest.approx(mirrored["q_value"], rel=0.02)


def create_copy_number_profile():
    copy_number = np.ones(BIN_COUNT)
    copy_number[300:520] = 3
    copy_number[900:915] = 4
    copy_number[1100:1200] = 0.4
    return copy_number


@pytest.mark.parametrize("depth", [2000, 50_000])
@pytest.mark.parametrize(
    "nuisance",
    [{}, {"copy_number": create_copy_number_profile()}, {"extra_decay": 0.5}],
    ids=["bias", "copy_number", "decay"],
)
def test_bias_copy_number_and_decay_cause_no_change(nuisance, depth):
    result = compare_libraries(simulate_library(1, depth=depth), simulate_library(2, depth=depth, **nuisance))
    assert has_no_change(result)
    assert result.strength_ratio == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(("depth", "modal_class"), [(500, "same"), (20, "undetermined")])
def test_depth_affects_only_the_power(depth, modal_class):
    result = compare_libraries(simulate_library(1, depth=20_000), simulate_library(2, depth=depth))
    assert has_no_change(result)
    assert result.changes["change"].mode()[0] == modal_class
    lower, upper = result.strength_ratio_interval
    assert lower < 1 < upper
    assert count_summary_lines(result, "More reads would help, above all for b") == (depth == 20)


def test_a_balanced_map_gives_the_changes_of_the_raw_map():
    raw = simulate_library(2, domains=MUTANT_DOMAINS).tocsr()
    weights = sparse.diags_array(1 / (raw.sum(axis=0) + raw.sum(axis=1)))
    result = compare_libraries(simulate_library(1), weights @ raw @ weights)
    assert count_true_and_false(result, LOST_BOUNDARIES) == (len(LOST_BOUNDARIES), 0)


def test_a_global_effect_is_reported_once_and_a_local_change_beyond_it():
    result = compare_with_reference(domain_strength=0.5, depletions={DOMAIN_CENTERS[20]: 0.5})
    assert result.strength_ratio == pytest.approx(0.5, abs=0.05)
    assert count_true_and_false(result, [DOMAIN_CENTERS[20]]) == (1, 0)


def test_losing_a_third_of_the_boundaries_makes_no_other_stronger():
    lost = BOUNDARIES[::3]
    assert count_true_and_false(compare_with_reference(domains=remove_boundaries(lost)), lost) == (len(lost), 0)


def test_losing_every_boundary_is_a_global_change():
    result = compare_with_reference(domain_strength=0)
    assert result.strength_ratio < 0.1
    assert result.surest.empty
    assert set(result.changes["change"]) == set(result.domain_changes["change"]) == {"global"}
    assert result.summary()[0].endswith("significantly weaker.")


def test_a_boundary_that_escapes_the_global_effect_is_same():
    edge = BOUNDARIES[20]
    result = compare_with_reference(domain_strength=0.5, depletions={edge: 0.35})
    is_kept = get_edge_indices(result.changes) == edge
    assert result.changes["change"][is_kept].tolist() == ["same"]
    assert np.mean(result.changes["change"][~is_kept] == "global") > 0.9


def test_maps_without_domains_have_no_strength_ratio():
    result = compare_libraries(simulate_library(1, domain_strength=0), simulate_library(2, domain_strength=0))
    assert result.strength_ratio is None
    assert result.changes.empty
    assert "the reads were too few" in result.summary()[0]


def test_a_change_too_weak_for_a_boundary_is_detected_inside_a_domain():
    depletions = dict.fromkeys(DOMAIN_CENTERS[[10, 30]], 0.15)
    a = simulate_library(1, depth=20_000)
    b = simulate_library(2, depth=20_000, depletions=depletions)
    result = compare_libraries(a, b)
    assert count_true_and_false(result, depletions) == (2, 0)
    assert "more_insulated" in set(result.surest["change"]) <= {"more_insulated", "gained"}


@pytest.mark.parametrize("shift_bins", [1, 2, 5])
def test_a_boundary_that_moved_is_shifted(shift_bins):
    moved = BOUNDARIES[5::12]
    domains = DOMAINS + shift_bins * np.isin(DOMAINS, moved)
    result = compare_libraries(simulate_library(1, depth=8000), simulate_library(2, depth=8000, domains=domains))
    assert set(result.surest["change"]) == {"shifted"}
    assert sorted(get_edge_indices(result.surest)) == sorted([*moved, *moved + shift_bins])


def test_unchanged_neighbors_of_a_large_change_show_no_difference():
    result = compare_with_reference(depletions=dict.fromkeys(BOUNDARIES[5::12] + 4, 1.5))
    assert result.changes.query("q_value > 0.05")["difference"].abs().max() < 0.3


def downsample_library(library, fractions):
    counts = np.random.default_rng(0).binomial(library.data, fractions)
    return sparse.coo_array((counts, library.coords), library.shape)


@pytest.mark.parametrize("fraction", [0.2, 0.5])
def test_steps_in_copy_number_cause_no_change_and_hide_no_other(fraction):
    steps = DOMAIN_CENTERS[5:50:9]
    copy_number = np.where(np.searchsorted(steps, np.arange(BIN_COUNT), "right") % 2, fraction, 1)
    a = simulate_library(1, depth=10_000, bias_seed=0)
    b = simulate_library(2, depth=10_000, bias_seed=0, domains=remove_boundaries(BOUNDARIES[[9, 27]]))
    result = compare_libraries(a, downsample_library(b, np.minimum(copy_number[b.row], copy_number[b.col])))
    assert count_true_and_false(result, BOUNDARIES[[9, 27]]) == (2, 0)
    assert set(get_changed_domains(result)["change"]) == {"merged"}
    (record,) = result.run["chromosomes"].values()
    assert record["copy_number_steps"] == (steps * RESOLUTION_BP).tolist()


def test_a_long_enriched_domain_is_no_step_in_copy_number():
    domain = [DOMAINS[20, 0], DOMAINS[20, 0] + 60, 0]
    result = compare_with_reference(domains=np.vstack([DOMAINS, domain]))
    assert not count_summary_lines(result, "copy number")
    assert count_true_and_false(result, domain[:2])[0] == 2


@pytest.mark.parametrize(("min_distance", "max_distance"), [(0, 15), (0, 60), (3, 120)])
def test_distances_that_one_file_lacks_cause_no_change(min_distance, max_distance):
    b = simulate_library(2, depth=10_000)
    is_stored = (b.col - b.row >= min_distance) & (b.col - b.row <= max_distance)
    result = compare_libraries(simulate_library(1, depth=10_000), downsample_library(b, is_stored))
    assert has_no_change(result)
    assert result.domain_changes["difference"].abs().max() < 0.1


@pytest.mark.parametrize(("offset_bins", "direction"), [(1, "downstream"), (-2, "upstream")])
@pytest.mark.parametrize("bias_seed", [0, None], ids=["shared_bias", "independent_bias"])
def test_a_map_with_offset_bins_is_rejected(offset_bins, direction, bias_seed):
    shifted = np.roll(simulate_library(2, bias_seed=bias_seed).toarray(), offset_bins, axis=(0, 1))
    with pytest.raises(hiclear.InputError, match=f"{20 * abs(offset_bins)} kb {direction}"):
        compare_libraries(simulate_library(1, bias_seed=bias_seed), sparse.coo_array(np.triu(shifted)))


def test_listed_domains_replace_the_called_ones():
    intervals = np.array([DOMAINS[10, :2], DOMAINS[11, :2], [DOMAINS[30, 0], DOMAINS[32, 1]]]) * RESOLUTION_BP + 700
    listed = pd.DataFrame({"chrom": "chr1", "start": intervals[:, 0], "end": intervals[:, 1]})
    b = simulate_library(2, domains=np.vstack([DOMAINS, DOMAINS[10]]))
    result = compare_libraries(simulate_library(1), b, domains=listed, chrom="chr1")
    assert result.domain_changes[["start", "end"]].to_numpy().tolist() == intervals.tolist()
    assert result.domain_changes["change"].tolist() == ["more", "same", "same"]
    assert get_edge_indices(result.changes).tolist() == np.unique(intervals // RESOLUTION_BP).tolist()
    with pytest.raises(hiclear.InputError, match="same genome assembly"):
        compare_libraries(simulate_library(1), b, domains=listed.assign(start=10**9, end=2 * 10**9), chrom="chr1")


def test_an_enriched_domain_changes_and_its_neighbors_do_not():
    enriched = DOMAINS[[10, 30]]
    changed = get_changed_domains(compare_with_reference(domains=np.vstack([DOMAINS, enriched])))
    assert (changed[["start", "end"]].to_numpy() // RESOLUTION_BP).tolist() == enriched[:, :2].tolist()
    assert set(changed["change"]) == {"more"}


def test_a_rearrangement_is_reported_and_does_not_affect_the_strength_ratio():
    result = compare_with_reference(depletions={DOMAIN_CENTERS[20]: 12})
    assert result.strength_ratio == pytest.approx(1, abs=0.04)
    assert get_edge_indices(result.surest)[0] == DOMAIN_CENTERS[20]
    assert count_summary_lines(result, "genome of b looks rearranged")


def test_three_replicates_per_condition_have_more_power_than_one():
    depletions = dict.fromkeys(DOMAIN_CENTERS[2::3], 0.2)
    options = {"replicate_std": 0.015, "depth": 600}
    true_with_one, _ = count_true_and_false(compare_replicates(1, 0, depletions, **options), depletions)
    true_with_three, false_count = count_true_and_false(compare_replicates(3, 0, depletions, **options), depletions)
    assert true_with_three >= max(true_with_one + 5, 0.8 * len(depletions))
    assert false_count <= 2


def test_the_false_discovery_rate_holds_for_replicates_as_variable_as_two_cattle():
    depletions = dict.fromkeys(DOMAIN_CENTERS[2::4], 0.5)
    results = [
        compare_replicates(replicate_count, seed, depletions, replicate_std=CATTLE_REPLICATE_STD)
        for replicate_count in (2, 3)
        for seed in range(3)
    ]
    true_count, false_count = np.sum([count_true_and_false(result, depletions) for result in results], axis=0)
    assert min(result.run["noise_factor"] for result in results) > 2.3
    assert true_count > 0.8 * len(depletions) * len(results)
    assert false_count <= 0.05 * (true_count + false_count)
    null_results = [compare_replicates(2, seed, {}, replicate_std=CATTLE_REPLICATE_STD) for seed in range(3)]
    assert sum(not has_no_change(result) for result in null_results) <= 1


def test_a_mislabeled_map_is_reported():
    mislabeled, *b = (simulate_library(seed, domains=MUTANT_DOMAINS) for seed in (3, 4, 5))
    result = compare_libraries([simulate_library(1), simulate_library(2, depth=200), mislabeled], b)
    assert [record["closer_to_other_side"] for record in result.run["maps"]] == [False, False, True, False, False]
    assert count_summary_lines(result, "a3) is closer to the other condition") == 1


def test_no_map_is_reported_as_mislabeled_if_the_conditions_are_equal():
    result = compare_replicates(3, 0, {}, replicate_std=0.03)
    assert not any(record["closer_to_other_side"] for record in result.run["maps"])
    assert not count_summary_lines(result, "one map")


def test_the_lack_of_replicates_is_reported_once(mutant_result):
    assert count_summary_lines(mutant_result, "one map per condition") == 1


def test_overdispersion_does_not_make_a_library_stronger():
    rng = np.random.default_rng(0)
    overdispersed = simulate_library(2, depth=400)
    overdispersed.data = rng.poisson(overdispersed.data * rng.gamma(4, 1 / 4, overdispersed.nnz))
    result = compare_libraries(simulate_library(1, depth=400), overdispersed)
    assert result.surest.empty
    assert result.strength_ratio == pytest.approx(1, abs=0.15)
