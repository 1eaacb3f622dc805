import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import hiclear
from hiclear import NetworkDenoiser
from hiclear.stats.metrics.partitions import compute_nmi


def get_expected_failures(estimator):
    if estimator.affinity == "precomputed":
        return {"check_clustering": "it passes features regardless of the pairwise tag"}
    return {}


@parametrize_with_checks(
    [NetworkDenoiser(), NetworkDenoiser(affinity="precomputed")], expected_failed_checks=get_expected_failures
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_pipeline_clusters_features():
    points, truth = make_blobs(200, n_features=4, centers=4, random_state=2)
    assert compute_nmi(truth, make_pipeline(StandardScaler(), NetworkDenoiser()).fit_predict(points)) > 0.95


def test_pipeline_passes_links_to_the_estimator():
    simulated = hiclear.simulate_network(nodes=90, communities=3, noise=0.7, links=0.1)
    pipeline = make_pipeline(FunctionTransformer(sparse.csr_array), NetworkDenoiser(3, affinity="precomputed"))
    labels = pipeline.fit_predict(simulated.views[0], networkdenoiser__links=simulated.links)
    assert compute_nmi(simulated.truth["community"], labels) == pytest.approx(1)
    assert (pipeline[-1].network_ != NetworkDenoiser(3).fit(simulated.views[0]).network_).nnz


@pytest.mark.parametrize("container_type", [list, np.stack])
def test_estimator_matches_the_network_function_on_several_views(container_type):
    views = hiclear.simulate_network(nodes=90, communities=3, noise=0.7, noise_views=1).views
    estimator = NetworkDenoiser().fit(container_type(views))
    result = hiclear.network(views)
    np.testing.assert_array_equal(estimator.labels_, result.communities["community"])
    np.testing.assert_allclose(estimator.weights_, result.alpha, atol=1e-5)
    np.testing.assert_allclose(estimator.network_.toarray(), result.matrix.toarray(), atol=1e-5)
    assert estimator.n_clusters_ == 3


@pytest.mark.parametrize("options", [{"affinity": "rbf"}, {"n_clusters": 2.5}, {"n_neighbors": 0}, {"preset": "x"}])
def test_invalid_parameters_are_rejected(options):
    with pytest.raises(ValueError, match=str(*options.values())):
        NetworkDenoiser(**options).fit(np.ones((5, 5)))


def test_feature_matrices_of_different_widths_are_views():
    rng = np.random.default_rng(0)
    truth = np.arange(200) % 4
    views = [3 * np.eye(4, width)[truth] + rng.normal(size=(200, width)) for width in (4, 9, 6)]
    model = NetworkDenoiser().fit([views[0], sparse.csr_array(views[1]), rng.permutation(views[2])])
    assert model.weights_.tolist() == [0.5, 0.5, 0]
    assert compute_nmi(truth, model.labels_) > 0.9


def test_feature_matrices_must_have_the_same_rows():
    with pytest.raises(ValueError, match="has 9 nodes, network 1 has 10"):
        NetworkDenoiser().fit([np.eye(10, 3), np.eye(9, 3)])


@pytest.mark.parametrize("form", ["graph", "matrix frame", "edge frame", "path", "list"])
def test_named_networks_give_what_the_function_gives(form, tmp_path):
    graph = nx.relabel_nodes(nx.karate_club_graph(), lambda node: f"member {33 - node}")
    edges = nx.to_pandas_edgelist(graph)
    edges.to_csv(path := tmp_path / "edges.tsv", sep="\t", index=False)
    source = {
        "graph": graph,
        "matrix frame": nx.to_pandas_adjacency(graph),
        "edge frame": edges,
        "path": path,
        "list": [graph, path],
    }[form]
    links = edges.head(5)
    model = NetworkDenoiser(2).fit(source, links=links)
    expected = hiclear.network(source, communities=2, links=links)
    assert list(model.nodes_) == (sorted(graph) if form in ("edge frame", "path") else list(graph))
    order = pd.Index(expected.communities["node"]).get_indexer(model.nodes_)
    np.testing.assert_array_equal(model.labels_, expected.communities["community"][order])
    np.testing.assert_allclose(model.network_.toarray(), expected.matrix[order][:, order].toarray(), atol=1e-6)


def test_a_link_matrix_is_in_the_node_order_of_the_graph():
    simulated = hiclear.simulate_network(nodes=90, communities=3, noise=1, links=0.1)
    graph = nx.relabel_nodes(nx.from_numpy_array(simulated.views[0]), lambda node: f"n{(7 * node) % 90}")
    rows, columns = simulated.links.nonzero()
    named_links = pd.DataFrame({"source": np.array(graph)[rows], "target": np.array(graph)[columns]})
    by_position, by_name = (NetworkDenoiser(3).fit(graph, links=links) for links in (simulated.links, named_links))
    np.testing.assert_allclose(by_position.network_.toarray(), by_name.network_.toarray(), atol=1e-6)


def test_embedding_separates_the_communities_and_follows_the_last_fit():
    model = NetworkDenoiser()
    assert not hasattr(model, "embedding_")
    for count in (3, 4):
        points, truth = make_blobs(50 * count, n_features=5, centers=count, random_state=1)
        embedding = model.fit(points).embedding_
        assert embedding.shape == (50 * count, 2 * count + 2)
        assert compute_nmi(truth, KMeans(count, random_state=0).fit_predict(embedding)) == pytest.approx(1)
