import json
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag
from text_maps import make_bin_table, write_cool

import hiclear
from hiclear.analyses.elements.networks import find_community_boundaries, list_element_pairs, map_links_to_pairs
from hiclear.analyses.elements.reading import ContactView, read_element_contacts
from hiclear.core.intervals import NO_INTERVALS, merge_intervals
from hiclear.io.maps.map_set import open_maps
from hiclear.stats.metrics.partitions import compute_nmi

RESOLUTION_BP = 10_000
BIN_COUNT = 150
DOMAIN_BINS = 30
DOMAIN_BP = RESOLUTION_BP * DOMAIN_BINS


def simulate_contacts(seed):
    rng = np.random.default_rng(seed)
    bins = np.arange(BIN_COUNT)
    bias = rng.uniform(0.6, 1.4, BIN_COUNT)
    domain = bins // DOMAIN_BINS
    mean = 60 * np.outer(bias, bias) / (1 + abs(bins[:, None] - bins)) * np.where(domain[:, None] == domain, 5, 1)
    return np.triu(rng.poisson(mean))


@pytest.fixture(scope="module")
def genome(tmp_path_factory):
    """Two chromosomes of five domains. Each 5 kb holds an element of two states, between quiescent intervals."""
    directory = tmp_path_factory.mktemp("genome")
    cool = write_cool(
        directory,
        block_diag(simulate_contacts(0), simulate_contacts(1)),
        make_bin_table({"chr1": BIN_COUNT, "chr2": BIN_COUNT}, RESOLUTION_BP),
    )
    segments = ((0, 1000, "25_Quies"), (1000, 1600, "1_TssA"), (1600, 2400, "13_EnhA1"), (2400, 5000, "25_Quies"))
    rows = [
        (chrom, offset_bp + start, offset_bp + end, state)
        for chrom in "12"
        for offset_bp in range(0, RESOLUTION_BP * BIN_COUNT, 5000)
        for start, end, state in segments
    ]
    pd.DataFrame(rows).to_csv(directory / "states.bed", sep="\t", header=False, index=False)
    return SimpleNamespace(map=cool, states=directory / "states.bed")


def test_adjacent_and_overlapping_intervals_are_merged():
    merged = merge_intervals(np.array([[30, 40], [0, 10], [10, 20], [2, 5], [35, 38], [41, 50]]))
    assert merged.tolist() == [[0, 20], [30, 40], [41, 50]]


@pytest.mark.parametrize("diagonal", [True, False])
def test_contacts_are_the_largest_sqrtvc_value_over_the_bins(tmp_path, diagonal):
    upper = np.triu(simulate_contacts(0), 0 if diagonal else 1)
    maps = open_maps(write_cool(tmp_path, upper, make_bin_table({"chr1": BIN_COUNT}, RESOLUTION_BP)))
    elements = np.array([[100, 900], [2000, 3000], [9000, 31_000], [50_000, 60_000], [700_500, 725_000]])
    pairs, (actual,) = read_element_contacts(
        [ContactView(maps.maps[0], "chr1", RESOLUTION_BP)],
        elements,
        RESOLUTION_BP * BIN_COUNT,
        NO_INTERVALS,
        correct_decay=False,
    )

    full = upper + np.triu(upper, 1).T
    normalised = full / np.sqrt(np.outer(full.sum(axis=1), full.sum(axis=1)))
    normalised *= upper.sum() / np.triu(normalised).sum()
    if not diagonal:
        np.fill_diagonal(normalised, normalised.max(axis=1))
    element_bins = [slice(start // RESOLUTION_BP, -(-end // RESOLUTION_BP)) for start, end in elements]
    assert list(zip(pairs.first, pairs.second, strict=True)) == list(combinations(range(5), 2))
    expected = [normalised[first, second].max() for first, second in combinations(element_bins, 2)]
    np.testing.assert_allclose(actual, expected, rtol=1e-4)


def test_pair_gets_the_maximum_link_score_in_either_anchor_order():
    elements = np.array([[0, 10], [20, 30], [40, 50], [500, 510]])
    pairs = list_element_pairs(elements, 100)
    anchors = np.array([[0, 25, 45, 46], [41, 42, 5, 6], [0, 5, 500, 505], [10, 20, 40, 50]])
    scores = map_links_to_pairs(elements, pairs, anchors, np.array([1.0, 3.0, 9.0, 9.0]))[0]
    assert pairs.to_matrix(scores).toarray().tolist() == [[0, 0, 3, 0], [0, 0, 1, 0], [0] * 4, [0] * 4]


def test_boundaries_are_midpoints_that_ignore_unassigned_elements():
    elements = np.array([[0, 10], [20, 30], [40, 50], [70, 80], [90, 95]])
    assert find_community_boundaries(elements, np.array([0, 0, -1, 1, 0]))[0].tolist() == [50, 85]


@pytest.mark.parametrize("options", [{}, {"communities": 5}, {"communities": 5, "preset": "paper", "neighbours": 40}])
def test_planted_domains_are_recovered(genome, options):
    communities = hiclear.elements(genome.map, states=genome.states, chrom="chr1", **options).communities
    assert compute_nmi(communities["community"], communities["start"] // DOMAIN_BP) > 0.95


def test_command_writes_its_files(cli, genome, tmp_path):
    output = tmp_path / "out"
    result = cli("elements", genome.map, "--states", genome.states, "-p", 1, "-o", output)
    assert result.stdout.startswith("10 communities of 600")
    communities, edges, boundaries = (
        pd.read_csv(output / name, sep="\t", header=None)
        for name in ("communities.bed", "network.bedpe", "boundaries.bed")
    )
    assert communities.iloc[0, :4].tolist() == ["chr1", 1000, 2400, 0]
    assert communities.groupby(0)[3].agg(set).tolist() == [set(range(5)), set(range(5, 10))]
    assert edges.shape[1] == 8
    assert ((edges[0] == edges[3]) & (edges[1] < edges[4]) & (edges[7] > 0)).all()
    np.testing.assert_allclose(
        (boundaries[1] + boundaries[2]) / 2, np.tile(np.arange(1, 5) * DOMAIN_BP, 2), atol=RESOLUTION_BP
    )
    record = json.loads((output / "run.json").read_text())["chromosomes"]["chr1"]
    assert [view["resolution"] for view in record["views"]] == [10_000, 20_000, 50_000]
    assert sum(record["alpha"]) == pytest.approx(1)
    scores = hiclear.evaluate(output / "communities.bed", reference=output / "boundaries.bed", tolerance=1).scores
    assert scores["boundary_f1"] == 1


def test_an_element_keeps_its_states_the_longest_first(genome, tmp_path):
    starts = np.arange(0, 900_000, 10_000)
    promoters = pd.DataFrame({"chrom": "chr1", "start": starts[::2], "end": starts[::2] + 1000, "name": "=TssA"})
    enhancers = pd.DataFrame({"chrom": "chr1", "start": starts + 1000, "end": starts + 1400, "name": "Enh"})
    hiclear.elements(genome.map, states=[enhancers, promoters], chrom="chr1", output=tmp_path / "out")
    result = hiclear.load(tmp_path / "out")
    assert result.communities["state"].tolist() == ["=TssA,Enh", "Enh"] * 45
    for source in (result, result.communities, tmp_path / "out", tmp_path / "out/communities.bed"):
        scores = hiclear.evaluate(source, reference=result.communities.iloc[:, :4]).scores
        assert scores["communities"] == result.communities["community"].nunique()
        assert scores["nmi"] == pytest.approx(1)
    assert result.run["elements_by_state"] == {"=TssA": 45, "Enh": 45}
    assert "\t'=TssA,Enh\n" in (tmp_path / "out/communities.bed").read_text()
    assert " Enh" in hiclear.report(tmp_path / "out").read_text().partition('"label":"States"')[2]


def test_result_round_trip(genome, tmp_path):
    result = hiclear.elements(genome.map, states=genome.states, region=("chr1", 0, 900_000), output=tmp_path / "out")
    loaded = hiclear.load(tmp_path / "out")
    for table in ("communities", "network", "boundaries"):
        pd.testing.assert_frame_equal(getattr(loaded, table), getattr(result, table), check_dtype=False)
    assert loaded.summary() == result.summary()


def test_result_is_independent_of_worker_count_and_chromosome_selection(genome):
    serial, parallel = (hiclear.elements(genome.map, states=genome.states, processes=count) for count in (1, 2))
    chr2_only = hiclear.elements(genome.map, states=genome.states, chrom="chr2")
    assert parallel.communities.equals(serial.communities)
    assert parallel.network.equals(serial.network)
    assert chr2_only.network.equals(serial.network.query("chrom1 == 'chr2'").reset_index(drop=True))


def test_blacklisted_elements_are_unassigned(genome):
    blacklist = pd.DataFrame({"chrom": ["chr1"], "start": [100_000], "end": [150_000]})
    communities = hiclear.elements(genome.map, states=genome.states, chrom="chr1", blacklist=blacklist).communities
    assert (communities["community"] < 0).equals(communities["start"].between(100_000, 150_000))


@pytest.mark.parametrize("is_within_domain", [True, False])
def test_links_are_used_only_if_they_outrank_equally_distant_pairs(genome, is_within_domain):
    start = np.arange(0, RESOLUTION_BP * BIN_COUNT - 200_000, RESOLUTION_BP)
    start = start[(start // DOMAIN_BP == (start + 200_000) // DOMAIN_BP) == is_within_domain]
    links = pd.DataFrame({"chrom1": "chr1", "start1": start, "end1": start + RESOLUTION_BP, "chrom2": "chr1"})
    links = links.assign(start2=start + 200_000, end2=start + 200_000 + RESOLUTION_BP)
    unlinked = hiclear.elements(genome.map, states=genome.states, chrom="chr1")
    linked = hiclear.elements(genome.map, states=genome.states, chrom="chr1", links=links)
    assert (linked.run["chromosomes"]["chr1"]["link_trust"] > 0.5) == is_within_domain
    assert linked.network.equals(unlinked.network) != is_within_domain


def test_chromosome_without_elements_is_skipped_with_its_reason(genome):
    starts = np.arange(0, RESOLUTION_BP * BIN_COUNT, RESOLUTION_BP)
    result = hiclear.elements(genome.map, states=pd.DataFrame({"chrom": "chr1", "start": starts, "end": starts + 500}))
    assert len(result.communities) == BIN_COUNT
    assert result.run["chromosomes"]["chr2"]["skip"]["kind"] == "no element"
    assert result.summary()[-1].startswith("Skipped 1 as no element")


@pytest.mark.parametrize(
    ("states", "options", "message"),
    [
        ("chr9\t0\t500\tEnh\n", (), "in common"),
        ("chr1\t0\t500\tQuies\nchr9\t0\t500\tEnh\n", (), "has no element on chr1, chr2"),
        ("chr1\t9000000\t9000500\tEnh\n", (), "same genome assembly"),
        ("chr1\t0\t500\tE7\n", (), "--element-states"),
        ("chr1\t0\t500\tEnh\n", ("--element-states", "("), "not a regular expression"),
        ("chr1\t0\t500\tEnh\n", (), "no contact between its elements"),
        ("chr1\t0\t500\tEnh\nchr1\t900\t950\tEnh\n", ("--communities", 3), "fewer elements"),
        ("chr1\t0\t500\tEnh\n", ("-r", "15kb"), "15"),
    ],
)
def test_invalid_input_is_rejected(get_error_message, genome, tmp_path, states, options, message):
    (tmp_path / "states.bed").write_text(states)
    assert message in get_error_message("elements", genome.map, "--states", tmp_path / "states.bed", *options)


def test_observed_over_expected_map_is_rejected(get_error_message, genome, tmp_path):
    upper = simulate_contacts(0).astype(float)
    distances = abs(np.subtract.outer(np.arange(BIN_COUNT), np.arange(BIN_COUNT)))
    expected = np.array([upper.diagonal(distance).mean() for distance in range(BIN_COUNT)])
    ratios = upper / np.maximum(expected, 1e-9)[distances]
    np.save(tmp_path / "ratios.npy", ratios + np.triu(ratios, 1).T)
    message = get_error_message(
        "elements", tmp_path / "ratios.npy", "--states", genome.states, "-r", RESOLUTION_BP, "--chrom", "chr1"
    )
    assert "ratios.npy" in message
    assert "give raw or balanced contacts" in message


def test_two_real_experiments_agree(shared):
    states = shared / "data" / "annotation" / "gm12878_states_25.bed.gz"
    maps = sorted((shared / "data" / "maps").glob("gm12878_chr22_50kb_*.cool"))
    first, second = (hiclear.elements(path, states=states).communities["community"] for path in maps)
    assert compute_nmi(first, second) >= 0.9
    assert 10 <= first.nunique() <= 500


def test_preset_converges_with_many_near_zero_eigenvalues(shared):
    """Damping leaves communities connected by geometrically decreasing weights."""
    data = shared / "data"
    result = hiclear.elements(
        data / "maps" / "gm12878_chr22_50kb_primary.cool",
        states=data / "annotation" / "gm12878_states_25.bed.gz",
        links=data / "annotation" / "gm12878_capture_links.bedpe.gz",
        communities=67,
        preset="paper",
    )
    assert result.run["chromosomes"]["chr22"]["converged"]
