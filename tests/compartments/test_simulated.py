"""`compartments` on maps whose compartments are known."""

import tracemalloc

import numpy as np
import pytest
from compartments.plaid import (
    RESOLUTION_BP,
    call_compartments,
    compute_accuracy,
    compute_mean_map,
    create_track,
    draw_segment_ids,
    draw_states,
    get_skip_reason,
    sample_counts,
    simulate_matrix,
    write_cooler,
)
from scipy import sparse

import hiclear

STATES = draw_states()


@pytest.mark.parametrize(("contacts", "min_accuracy"), [(30, 0.88), (500, 0.99), (50_000, 0.99)])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_map_gives_the_labels_and_their_sign(contacts, min_accuracy, sign):
    assert (
        compute_accuracy(call_compartments(simulate_matrix(sign * STATES, contacts=contacts)).bins, sign * STATES)
        >= min_accuracy
    )


def test_scores_have_one_scale_and_low_coverage_lowers_the_confidence():
    low_coverage, high_coverage, weak = (
        call_compartments(simulate_matrix(STATES, contacts=contacts, plaid=plaid))
        for contacts, plaid in [(30, 0.3), (5000, 0.3), (5000, 0.1)]
    )
    np.testing.assert_allclose(
        weak.bins["score"].quantile([0.1, 0.9]), high_coverage.bins["score"].quantile([0.1, 0.9]), atol=0.1
    )
    assert high_coverage.strength == pytest.approx(np.exp(0.6), rel=0.1)
    assert weak.strength == pytest.approx(np.exp(0.2), rel=0.1)
    is_correct = (low_coverage.bins["score"] > 0) == (STATES[low_coverage.bins["start"] // RESOLUTION_BP] > 0)
    assert (
        low_coverage.bins["confidence"][~is_correct].mean() + 0.1
        < low_coverage.bins["confidence"][is_correct].mean()
        < high_coverage.bins["confidence"].mean()
    )


@pytest.mark.parametrize("contacts", [30, 500, 50_000])
@pytest.mark.parametrize(
    "structure",
    [{"short_range_effect": 0}, {"short_range_effect": 0.15}, {"short_range_effect": 0, "arm_enrichment": 4}],
)
def test_a_map_without_compartments_gives_none(contacts, structure):
    for seed in range(3):
        matrix = simulate_matrix(STATES, plaid=0, contacts=contacts, seed=seed, reads_seed=seed, **structure)
        assert get_skip_reason(call_compartments(matrix, phase=create_track(STATES))).startswith(
            "too thin" if contacts == 30 else "unclear"
        )


@pytest.mark.parametrize("contacts", [500, 50_000])
def test_domains_of_several_megabases_are_not_compartments(contacts):
    domain = draw_segment_ids(len(STATES), 30, np.random.default_rng(0))
    mean = compute_mean_map(STATES, plaid=0, short_range_effect=0, contacts=contacts) * np.where(
        np.equal.outer(domain, domain), 2.5, 1
    )
    assert "no checkerboard" in get_skip_reason(call_compartments(sample_counts(mean)))


@pytest.mark.parametrize("centromere", [0.25, 0.5])
def test_arms_do_not_hide_much_weaker_compartments(centromere):
    assert (
        compute_accuracy(
            call_compartments(
                simulate_matrix(STATES, plaid=0.1, arm_enrichment=6, centromere=centromere, contacts=5000)
            ).bins,
            STATES,
        )
        > 0.93
    )


def test_a_rearrangement_does_not_dominate_the_pattern():
    mean = compute_mean_map(STATES, contacts=2000)
    joined = np.zeros_like(mean)
    joined[100:140, 450:490] = mean[100:140, 140:180]  # two distant regions have become adjacent
    assert compute_accuracy(call_compartments(sample_counts(mean + joined + joined.T)).bins, STATES) > 0.97


@pytest.mark.parametrize("seed", range(6))
def test_a_sign_that_the_map_does_not_show_is_not_guessed(seed):
    states = draw_states(seed=seed)
    matrix = simulate_matrix(states, short_range_effect=0, seed=seed)
    assert "give --phase" in get_skip_reason(call_compartments(matrix))
    assert compute_accuracy(call_compartments(matrix, phase=create_track(states)).bins, states) > 0.99


def test_a_small_genome_needs_a_track():
    assert "only in mammals" in get_skip_reason(call_compartments(simulate_matrix(STATES[:300])))


def test_gaps_and_blacklisted_bins_have_no_rows():
    matrix = simulate_matrix(STATES)
    matrix[200:260] = matrix[:, 200:260] = 0
    bins = call_compartments(matrix, blacklist=create_track(STATES)[400:410]).bins
    assert set(range(len(STATES))) - set(bins["start"] // RESOLUTION_BP) == {*range(200, 260), *range(400, 410)}
    assert compute_accuracy(bins, STATES) > 0.99 - 70 / len(STATES)


def test_a_balanced_map_gives_the_same_labels():
    matrix = simulate_matrix(STATES, contacts=100)
    weights = matrix.sum(axis=0) ** -0.5
    assert compute_accuracy(call_compartments(matrix * np.outer(weights, weights)).bins, STATES) > 0.96


def test_coarse_bins_take_their_sign_from_finer_ones(tmp_path):
    states = np.where(np.arange(600) // 20 % 3 == 0, 1, -1)
    result = hiclear.compartments(
        write_cooler(tmp_path / "map.cool", simulate_matrix(states), {"chr1": 600}), resolution="1Mb"
    )
    assert (result.bins["end"] - result.bins["start"] == 1_000_000).all()
    assert compute_accuracy(result.bins, states) == 1


def test_memory_is_proportional_to_the_contacts():
    rng = np.random.default_rng(0)
    bin_count = 25_000
    read_count = 1_000_000
    states = draw_states(bin_count // 10).repeat(10)
    rows = rng.integers(0, bin_count, read_count)
    columns = rows + (bin_count ** rng.random(read_count)).astype(int)
    acceptance = 0.75 + 0.25 * states[rows] * states.take(columns, mode="clip")
    is_kept = (columns < bin_count) & (rng.random(read_count) < acceptance)
    matrix = sparse.csr_array((np.ones(is_kept.sum(), int), (rows[is_kept], columns[is_kept])), (bin_count, bin_count))
    options = {"resolution": "10kb", "phase": create_track(states[::10]), "processes": 1}
    call_compartments(matrix, **options)  # loads what the measured run needs
    tracemalloc.start()
    result = call_compartments(matrix, **options)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < bin_count**2 / 5  # a twentieth of one dense matrix
    assert compute_accuracy(result.bins, states[::10]) > 0.93


@pytest.fixture(scope="module")
def genome(tmp_path_factory):
    """Two replicates of five chromosomes. Only trans contacts give the sub-compartments and chr5's sign."""
    rng = np.random.default_rng(0)
    bin_counts = {f"chr{number}": 400 for number in range(1, 6)}
    states = [draw_states(400, seed) for seed in range(5)]
    is_extreme = np.concatenate([draw_segment_ids(400, 45, rng) % 2 for _ in bin_counts])
    activity = np.concatenate(states) * (0.3 + 0.6 * is_extreme)
    mean = 0.3 * np.exp(np.outer(activity, activity))
    for index, chrom_states in enumerate(states):
        cis = slice(400 * index, 400 * (index + 1))
        mean[cis, cis] = compute_mean_map(
            chrom_states, short_range_effect=0.15 * (index < 4), contacts=1000, seed=index
        )
    directory = tmp_path_factory.mktemp("genome")
    labels = np.array([["B1", "B2"], ["A2", "A1"]])[(activity > 0).astype(int), is_extreme]
    return [
        write_cooler(directory / f"{seed}.cool", sample_counts(mean, seed), bin_counts) for seed in range(2)
    ], labels


@pytest.mark.parametrize("replicate_count", [1, 2])
def test_trans_contacts_give_subcompartments_and_a_missing_sign(genome, replicate_count):
    paths, labels = genome
    result = hiclear.compartments(paths[:replicate_count])
    assert np.mean(result.bins["label"] == labels) > 0.9
    assert result.run["chromosomes"]["chr5"]["sign"] == "other chromosomes"
    assert result.run["subcompartments"]["views"] == [
        f"{kind} {n + 1}" for kind in ("cis", "trans") for n in range(replicate_count)
    ]


def test_any_number_of_workers_gives_the_same_bytes(genome, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, scheduler_port=0, **options) as cluster:
        hiclear.compartments(genome[0], scheduler=cluster.scheduler_address, output=tmp_path / "0")
    for processes in (1, 3):
        hiclear.compartments(genome[0], processes=processes, output=tmp_path / str(processes))
    assert len({(tmp_path / name / "compartments.tsv").read_bytes() for name in "013"}) == 1
