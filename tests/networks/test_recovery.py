"""The default method recovers planted communities, and finds none in pure noise."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import average_precision_score
from sklearn.metrics.pairwise import rbf_kernel

import hiclear
from hiclear.analyses.simulate_network.generators import draw_noisy_blocks
from hiclear.stats.metrics.partitions import compute_nmi


def score_result(simulated, result):
    return compute_nmi(simulated.truth["community"], result.communities["community"])


@pytest.mark.parametrize("count", [5, None])
@pytest.mark.parametrize("options", [{"nodes": 300, "noise": 1.2}, {"nodes": 500, "planted": (0.2, 0.02)}])
def test_planted_blocks_are_recovered(options, count):
    simulated = hiclear.simulate_network(communities=5, **options)
    result = hiclear.network(simulated.views, communities=count)
    assert result.run["parameters"]["regime"] == ("blocks" if "planted" in options else "diffuse")
    assert result.run["parameters"]["communities"] == 5
    assert score_result(simulated, result) > 0.95


@pytest.mark.parametrize("count", [6, None])
def test_blobs_are_recovered_from_similarities(count):
    points, truth = make_blobs([20, 40, 60, 80, 100, 150], n_features=5, random_state=1)
    result = hiclear.network(rbf_kernel(points, gamma=0.05), communities=count)
    assert compute_nmi(truth, result.communities["community"]) > 0.95


def test_blocks_of_unequal_size_are_recovered():
    truth = np.repeat(range(4), [200, 60, 40, 25])
    labels = hiclear.network(draw_noisy_blocks(truth, 1.0, np.random.default_rng(0))).communities["community"]
    assert compute_nmi(truth, labels) > 0.95


def test_pure_noise_is_one_community():
    result = hiclear.network(draw_noisy_blocks(np.zeros(200), 1.0, np.random.default_rng(0), signal=0))
    assert set(result.communities["community"]) == {0}
    assert "No community structure" in result.summary()[1]


def test_denoising_concentrates_weight_within_blocks():
    simulated = hiclear.simulate_network(nodes=200, communities=4, noise=1.2)
    labels = simulated.truth["community"].to_numpy()
    raw = simulated.views[0]
    denoised = hiclear.network(simulated.views).matrix.toarray()
    internal_fractions = [matrix[labels[:, None] == labels].sum() / matrix.sum() for matrix in (raw, denoised)]
    assert internal_fractions[0] < 0.5 < 0.95 < internal_fractions[1]
    np.testing.assert_array_equal(denoised, denoised.T)
    assert denoised.min() == denoised.trace() == 0
    assert denoised.sum() == pytest.approx(200, rel=1e-4)


def test_denoising_ranks_internal_pairs_above_external_pairs():
    points, truth = make_blobs(300, centers=[[0, 0], [6, 0], [0, 6]], random_state=0)
    raw = rbf_kernel(points, gamma=0.05)
    pairs = np.triu_indices(300, 1)
    is_internal = (truth[:, None] == truth)[pairs]
    denoised = hiclear.network(raw).matrix.toarray()
    assert average_precision_score(is_internal, denoised[pairs]) > average_precision_score(is_internal, raw[pairs])
    assert hiclear.network(raw, neighbours=10).matrix.nnz < 300 * 20


def test_views_are_fused_and_noise_is_ignored_at_any_scale():
    simulated = hiclear.simulate_network(nodes=360, communities=4, noise=[3.2, 3.2, 3.2], noise_views=1)
    result = hiclear.network([*simulated.views[:3], 1e6 * simulated.views[3]], communities=4)
    assert result.alpha.sum() == pytest.approx(1)
    assert result.alpha[3] < 0.1 < result.alpha[:3].min()
    single_view_result = hiclear.network(simulated.views[0], communities=4)
    assert score_result(simulated, result) > score_result(simulated, single_view_result) + 0.25


@pytest.mark.parametrize("noise", [0.01, 0.4])
def test_small_informative_view_outweighs_noise(noise):
    simulated = hiclear.simulate_network(nodes=60, communities=2, noise=noise, noise_views=1)
    assert hiclear.network(simulated.views).alpha[0] > 0.9


@pytest.mark.parametrize("count", [4, None])
def test_complementary_views_are_combined(count):
    truth = np.arange(200) % 4
    rng = np.random.default_rng(0)
    result = hiclear.network([draw_noisy_blocks(split, 1.0, rng) for split in divmod(truth, 2)], communities=count)
    assert compute_nmi(truth, result.communities["community"]) > 0.95


def test_views_too_weak_to_rank_all_keep_some_weight():
    simulated = hiclear.simulate_network(nodes=200, communities=4, noise=[5, 5, 5])
    assert hiclear.network(simulated.views, communities=4).alpha.min() > 0.15


def test_true_links_help_and_wrong_links_are_ignored():
    options = {"nodes": 240, "communities": 4, "noise": 2.8}
    true_links = hiclear.simulate_network(links=0.06, **options)
    wrong_links = hiclear.simulate_network(wrong_links=0.06, **options)
    without_links = hiclear.network(true_links.views, communities=4)
    with_true_links = hiclear.network(true_links.views, links=true_links.links, communities=4)
    with_wrong_links = hiclear.network(wrong_links.views, links=wrong_links.links, communities=4)
    assert score_result(true_links, with_true_links) > score_result(true_links, without_links) + 0.25
    pd.testing.assert_frame_equal(with_wrong_links.communities, without_links.communities)
    assert "not used" in with_wrong_links.summary()[-1]


def test_large_sparse_graph_is_never_densified():
    nodes = 12_000
    simulated = hiclear.simulate_network(nodes=nodes, communities=6, planted=(0.01, 0.0003))
    hiclear.network(simulated.views[0][:900, :900])  # compiling allocates too
    tracemalloc.start()
    result = hiclear.network(simulated.views)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < nodes**2 / 2
    assert score_result(simulated, result) > 0.98


@pytest.mark.parametrize(
    ("network_file", "labels_file", "count", "min_nmi"),
    [
        ("butterfly_edges.tsv.gz", "butterfly_labels.tsv", 10, 0.81),
        ("butterfly_edges.tsv.gz", "butterfly_labels.tsv", None, 0.84),
        ("chr16_5kb_matrix.csv.gz", "chr16_5kb_labels.tsv", 18, 0.96),
        ("chr16_5kb_matrix.csv.gz", "chr16_5kb_labels.tsv", None, 0.98),
    ],
)
def test_real_networks_meet_their_nmi_bounds(shared, network_file, labels_file, count, min_nmi):
    directory = shared / "data" / "networks"
    communities = hiclear.network(directory / network_file, communities=count).communities
    assert hiclear.evaluate(communities, reference=directory / labels_file).scores["nmi"] >= min_nmi
