"""Several views: which are kept, how they are fused, and what links add."""

import json
import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.neighbors import kneighbors_graph

import hiclear
from hiclear.graph import diffusion
from hiclear.graph.consensus import refine_by_block_models
from hiclear.graph.view_selection import _score_agreement, weigh_views
from hiclear.stats.metrics.partitions import compute_nmi

TRUTH = np.arange(300) % 6


def build_knn_graph(points, neighbour_count=30):
    graph = sparse.csr_array(kneighbors_graph(points, neighbour_count, mode="distance"), dtype=np.float32)
    graph.data = np.exp(-((graph.data / graph.data.mean()) ** 2))
    return graph.maximum(graph.T)


@cache
def create_view(seed, separation=2.6):
    """Return the neighbour graph of six overlapping clusters, with noise that is independent for each `seed`."""
    return build_knn_graph(separation * np.eye(6, 12)[TRUTH] + np.random.default_rng(seed).normal(size=(300, 12)))


def create_views(count=3, **options):
    return [create_view(seed, **options) for seed in range(count)]


def permute_nodes(view, seed):
    order = np.random.default_rng(seed).permutation(view.shape[0])
    return view[order][:, order]


def draw_links(count, wrong_count=0):
    rng = np.random.default_rng(5)
    pairs = rng.permutation(np.argwhere(np.triu(TRUTH[:, None] == TRUTH, 1)))[:count]
    pairs = np.vstack([pairs, rng.integers(300, size=(wrong_count, 2))])
    return pd.DataFrame(pairs, columns=["source", "target"])


def score_result(result):
    return compute_nmi(TRUTH, result.communities["community"])


def get_weights(views, **options):
    return weigh_views(views, np.random.default_rng(0), **options)


def test_margin_graph_ignores_the_offset_and_scale_of_a_row():
    weights = np.array([[0, 5, 3, 2], [9, 0, 7, 1], [4, 4, 0, 4], [0, 0, 0, 0]], np.float32)
    rows = np.array([[0, 3 / 4, 1 / 4, 0], [8 / 14, 0, 6 / 14, 0], [1 / 3, 1 / 3, 0, 1 / 3], [0, 0, 0, 0]])
    for network in (weights, sparse.csr_array(weights), np.where(weights > 0, 10 * weights + 7, 0)):
        np.testing.assert_allclose(diffusion.build_margin_graph(network, 2).toarray(), (rows + rows.T) / 2, rtol=1e-6)


@pytest.mark.parametrize("max_row_entries", [7, 300])
def test_diffusion_matches_the_dense_formula(max_row_entries):
    graphs = [diffusion.build_margin_graph(view, 5) for view in create_views(2)]
    alpha = np.array([0.7, 0.3])
    expected = np.zeros((300, 300))
    for graph, weight in zip(graphs, alpha, strict=True):
        degrees = graph.sum(axis=1)
        walk = graph.toarray() / degrees[:, None]
        expected += weight * np.log1p((walk + walk @ walk) / (0.6 * degrees / degrees.sum()))
    np.fill_diagonal(expected, 0)
    expected[expected < np.sort(expected)[:, [-max_row_entries]]] = 0
    np.testing.assert_allclose(diffusion.fuse_diffusions(graphs, alpha, max_row_entries).toarray(), expected, atol=1e-4)


def test_diffusion_skips_paths_through_a_hub():
    star = sparse.csr_array((np.ones(999, np.float32), (np.zeros(999, int), np.arange(1, 1000))), (1000, 1000))
    affinity = diffusion.fuse_diffusions([star + star.T], np.ones(1), 20)
    assert np.diff(affinity.indptr).tolist() == [20] + [1] * 999


def test_agreement_is_a_z_score_under_permutation():
    rng = np.random.default_rng(0)
    basis = rng.normal(size=(300, 4)) + 3 * np.eye(6, 4)[TRUTH]
    z_scores = _score_agreement(create_view(0), [basis, *(rng.permutation(basis) for _ in range(400))])
    assert z_scores[0] > 20
    assert z_scores[1:].mean() == pytest.approx(0, abs=0.15)
    assert z_scores[1:].std() == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("count", [6, None])
def test_fusion_beats_each_view_and_their_mean(count):
    views = create_views(separation=2.2)
    result = hiclear.network(views, communities=count)
    assert result.run["parameters"]["communities"] == 6
    assert result.alpha == pytest.approx(1 / 3)
    baselines = [score_result(hiclear.network(view, communities=6)) for view in (*views, sum(views))]
    assert score_result(result) > max(baselines) + 0.02


def test_permuted_views_are_dropped_and_change_nothing():
    views = create_views(2)
    result = hiclear.network([permute_nodes(views[0], 1), *views, permute_nodes(views[1], 2)])
    assert result.alpha.tolist() == [0, 0.5, 0.5, 0]
    assert result.run["view_status"] == ["unrelated", "confirmed", "confirmed", "unrelated"]
    pd.testing.assert_frame_equal(result.network, hiclear.network(views).network)


def test_a_minority_of_views_that_agree_with_each_other_is_dropped():
    views = create_views()
    weights = get_weights([*views, permute_nodes(views[0], 1), permute_nodes(views[1], 1)])
    assert weights.alpha == pytest.approx([1 / 3, 1 / 3, 1 / 3, 0, 0])


@pytest.mark.parametrize("view_count", [1, 2])
def test_graphs_of_random_features_lose_a_tie(view_count):
    rng = np.random.default_rng(9)
    features = rng.normal(size=(300, 12))
    clouds = [build_knn_graph(features + 0.3 * rng.normal(size=features.shape)) for _ in range(view_count)]
    weights = get_weights([*clouds, *create_views(view_count, separation=4)])
    assert weights.status[:view_count] == ["noise"] * view_count
    assert weights.alpha[view_count:] == pytest.approx(1 / view_count)


def test_replicates_are_weighted_by_their_signal():
    views = [view.astype(np.float32) for view in hiclear.simulate_network(nodes=200, noise=[0.5, 1.5]).views]
    assert get_weights(views).alpha.tolist() == [0.5, 0.5]
    assert 0.6 < get_weights(views, has_independent_noise=True).alpha[0] < 0.9


def test_two_unrelated_views_are_both_kept_unless_links_decide():
    views = [create_view(0, 4), permute_nodes(create_view(1, 4), 1)]
    undecided = hiclear.network(views, communities=6)
    assert undecided.alpha.min() > 0.4
    assert "do not all agree" in undecided.summary()[-1]
    decided = hiclear.network(views, communities=6, links=draw_links(60))
    assert decided.run["view_status"][1] == "unrelated to links"
    assert score_result(decided) > 0.9


def test_a_node_that_only_a_dropped_view_connects_is_unassigned():
    views = [np.pad(view.toarray(), (0, 1)) for view in create_views()]
    result = hiclear.network([*views[:2], permute_nodes(views[2], 1)])
    assert result.communities["community"].iloc[-1] == -1


@pytest.mark.parametrize("view_count", [1, 3])
def test_overlapping_clusters_are_not_merged_into_one_cloud(view_count):
    views = create_views(view_count, separation=3.2 if view_count == 1 else 2)
    assert hiclear.network(views).run["parameters"]["communities"] >= 5


@pytest.mark.parametrize(("dimensions", "noise"), [(2, 0.2), (5, 0.5), (20, 0.5)])
def test_views_of_one_gaussian_cloud_are_one_community(dimensions, noise):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(400, dimensions))
    views = [build_knn_graph(points + noise * rng.normal(size=points.shape)) for _ in range(3)]
    assert hiclear.network(views).run["parameters"]["communities"] == 1


def test_many_small_communities_are_counted():
    rng = np.random.default_rng(0)
    truth = np.arange(360) % 30
    views = [build_knn_graph(rng.normal(size=(30, 8))[truth] + 0.6 * rng.normal(size=(360, 8))) for _ in range(3)]
    labels = hiclear.network(views).communities["community"]
    assert labels.nunique() == 30
    assert compute_nmi(truth, labels) > 0.97


def test_block_models_ignore_a_view_for_the_communities_that_it_confuses():
    rng = np.random.default_rng(0)
    points = [6 * np.eye(3)[classes] + rng.normal(size=(300, 3)) for classes in (TRUTH // 2, TRUTH % 2)]
    graphs = [diffusion.build_margin_graph(build_knn_graph(view), 20) for view in points]
    corrupted = np.where(rng.random(300) < 0.3, rng.integers(6, size=300), TRUTH)
    refined = refine_by_block_models(graphs, np.full(2, 0.5), corrupted, sparse.csr_array((300, 300), dtype=np.float32))
    assert compute_nmi(TRUTH, refined) == pytest.approx(1)


@pytest.mark.parametrize("view_count", [1, 3])
def test_links_help_in_proportion_to_their_precision(view_count):
    views = create_views(view_count, separation=2.6 if view_count == 1 else 1.8)
    unlinked, true, mixed, wrong = (
        hiclear.network(views, communities=6, links=links)
        for links in (None, draw_links(300), draw_links(150, 150), draw_links(0, 300))
    )
    assert score_result(true) > score_result(unlinked) + 0.2
    assert score_result(true) > score_result(mixed) > score_result(unlinked)
    assert true.run["parameters"]["link_trust"] > 0.8 > mixed.run["parameters"]["link_trust"] > 0
    pd.testing.assert_frame_equal(wrong.network, unlinked.network)


def test_memory_is_linear_in_the_edges():
    def measure_peak(node_count):
        rng = np.random.default_rng(0)
        truth = np.arange(node_count) % 4
        views = [build_knn_graph(4 * np.eye(4)[truth] + rng.normal(size=(node_count, 4)), 10) for _ in range(2)]
        tracemalloc.start()
        labels = hiclear.network(views, communities=4).communities["community"]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert compute_nmi(truth, labels) > 0.95
        return peak

    measure_peak(500)  # compilation allocates too
    assert measure_peak(6000) < 4.5 * measure_peak(1500)


def test_summary_and_report_explain_each_view(cli, tmp_path):
    paths = [tmp_path / name for name in ("rna.npz", "atac.npz", "<shuffled>.npz")]
    for path, view in zip(paths, [*create_views(2), permute_nodes(create_view(2), 1)], strict=True):
        sparse.save_npz(path, view)
    output = cli("network", *paths, "-o", tmp_path / "out").output
    assert "View weights: 0.50, 0.50, 0.00." in output
    assert "View 3 was dropped, because it agrees with the kept views no better than chance." in output
    agreement = json.loads((tmp_path / "out" / "run.json").read_text())["view_agreement"]
    assert agreement[0] > 8 > 4 > agreement[2]
    assert hiclear.load(tmp_path / "out").views["agreement"].tolist() == agreement
    assert cli("report", tmp_path / "out", "-o", tmp_path / "report.html").exit_code == 0
    page = (tmp_path / "report.html").read_text()
    assert f"<td>&lt;shuffled&gt;.npz</td><td>0.00</td><td>{agreement[2]:.1f}</td><td>dropped, because" in page


@pytest.mark.parametrize(("name", "min_given", "min_automatic"), [("msrc", 0.8, 0.7), ("bbc", 0.8, 0.7)])
def test_real_views(shared, name, min_given, min_automatic):
    with np.load(shared / "data" / "multiview" / f"{name}.npz") as arrays:
        truth = arrays["labels"]
        edges = pd.DataFrame({"source": arrays["row"], "target": arrays["column"], "weight": arrays["weight"]})
        views = [view for _, view in edges.groupby(arrays["view"])]
    for count, min_nmi in ((truth.max() + 1, min_given), (None, min_automatic)):
        assert compute_nmi(truth, hiclear.network(views, communities=count).communities["community"]) > min_nmi
