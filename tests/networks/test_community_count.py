"""Automatic selection of the number of communities."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import kneighbors_graph

import hiclear
from hiclear.analyses.simulate_network.generators import draw_pairs, draw_planted_partition
from hiclear.stats.metrics.partitions import compute_nmi


def find_labels(network, **options):
    return hiclear.network(network, **options).communities["community"].to_numpy()


def create_ring_of_cliques(count, size):
    cliques = sparse.kron(sparse.eye_array(count), np.ones((size, size)))
    starts = np.arange(count) * size
    return cliques + sparse.csr_array((np.ones(count), (starts, (starts + size + 1) % (count * size))), cliques.shape)


def simulate_sparse_blocks(node_count, block_count, internal_degree, external_degree):
    """Return a graph with these mean degrees within and between blocks, and its true labels."""
    truth = np.arange(node_count) % block_count
    probabilities = internal_degree / (node_count / block_count - 1), external_degree / node_count
    return draw_planted_partition(truth, *probabilities, np.random.default_rng(0)), truth


@pytest.mark.parametrize("dimensions", [2, 10, 100])
def test_single_gaussian_is_one_community(dimensions):
    points = np.random.default_rng(0).normal(size=(1000, dimensions))
    assert hiclear.NetworkDenoiser().fit(points).n_clusters_ == 1


@pytest.mark.parametrize("build_network", [rbf_kernel, lambda points: kneighbors_graph(points, 30)])
def test_point_cloud_is_recognised_from_its_network(build_network):
    assert not find_labels(build_network(np.random.default_rng(0).normal(size=(600, 4)))).any()


@pytest.mark.parametrize(("count", "size", "dimensions"), [(3, 330, 2), (3, 330, 10), (60, 12, 10)])
def test_separated_blobs_are_neither_split_nor_merged(count, size, dimensions):
    points, truth = make_blobs(count * size, dimensions, centers=count, center_box=(-40, 40), random_state=1)
    assert compute_nmi(truth, hiclear.NetworkDenoiser().fit_predict(points)) == pytest.approx(1)


def test_overlapping_blobs_are_not_merged():
    points, truth = make_blobs(800, centers=3.5 * np.eye(8, 20), random_state=0)
    labels = hiclear.NetworkDenoiser().fit_predict(points)
    assert labels.max() + 1 == 8
    assert compute_nmi(truth, labels) > 0.8


@pytest.mark.parametrize(("count", "size", "is_count_given"), [(300, 10, False), (6000, 5, False), (6000, 5, True)])
def test_ring_of_cliques_has_no_resolution_limit(count, size, is_count_given):
    labels = find_labels(create_ring_of_cliques(count, size), communities=count if is_count_given else None)
    np.testing.assert_array_equal(labels, np.arange(count * size) // size)


@pytest.mark.parametrize("count", [7, 100, 450])
def test_requested_count_is_met_by_merging_or_splitting(count):
    labels = find_labels(create_ring_of_cliques(300, 10), communities=count)
    cliques = np.arange(3000) // 10
    assert labels.max() + 1 == count
    assert len(set(zip(cliques, labels, strict=True))) == max(count, 300)


@pytest.mark.parametrize("seed", range(3))
def test_twelve_small_blocks_are_counted(seed):
    simulated = hiclear.simulate_network(nodes=120, communities=12, planted=(0.8, 0.035), seed=seed)
    assert find_labels(simulated.views).max() + 1 == 12


def test_many_small_blocks_are_recovered_from_dense_noise():
    simulated = hiclear.simulate_network(nodes=600, communities=60, noise=0.5)
    assert compute_nmi(simulated.truth["community"], find_labels(simulated.views)) > 0.98


def test_blocks_are_recovered_when_most_edges_are_external():
    network, truth = simulate_sparse_blocks(2000, 80, 7, 13)
    assert compute_nmi(truth, find_labels(network)) > 0.97


def test_large_and_small_communities_are_recovered_together():
    truth = np.repeat(range(6), [600, 300, 100, 50, 30, 20])
    assert compute_nmi(truth, find_labels(draw_planted_partition(truth, 0.4, 0.02, np.random.default_rng(0)))) > 0.99


@pytest.mark.parametrize(("internal_degree", "contrast"), [(7, 0), (3.5, 2.5)], ids=["noise", "the only signal"])
def test_weights_are_used_only_if_informative(internal_degree, contrast):
    network, truth = simulate_sparse_blocks(2000, 80, internal_degree, 20 - internal_degree)
    rows, columns = sparse.triu(network).nonzero()
    weights = np.random.default_rng(1).lognormal(contrast * (truth[rows] == truth[columns]), 0.7)
    assert compute_nmi(truth, find_labels(sparse.csr_array((weights, (rows, columns)), network.shape))) > 0.9


def test_links_improve_recovery_in_a_sparse_graph():
    network, truth = simulate_sparse_blocks(2000, 80, 4.5, 15)
    links = draw_pairs(truth, 3000, 0, np.random.default_rng(1))
    assert compute_nmi(truth, find_labels(network, links=links)) > 0.98
    assert compute_nmi(truth, find_labels(network)) < 0.92


@pytest.mark.parametrize(
    "network", [simulate_sparse_blocks(1500, 1, 12, 0)[0], np.tile(np.eye(300, 1), 300)], ids=["random", "star"]
)
def test_graph_without_blocks_is_one_community(network):
    assert find_labels(network).max() == 0
