"""Isolated nodes, components, ties, self-loops and asymmetry."""

import numpy as np
import pytest
from scipy import linalg, sparse

import hiclear
from hiclear.graph.validation import prepare_network

with_each_preset = pytest.mark.parametrize("preset", [None, "paper"])
with_each_array_type = pytest.mark.parametrize("array_type", [np.array, sparse.csr_array])


def simulate_two_blocks(node_count=60, seed=0):
    return hiclear.simulate_network(nodes=node_count, communities=2, noise=0.4, seed=seed).views[0]


def create_clique(node_count):
    return 1 - np.eye(node_count)


def find_labels(network, **options):
    return hiclear.network(network, **options).communities["community"].tolist()


@with_each_preset
@with_each_array_type
def test_isolated_nodes_are_unassigned_and_do_not_affect_other_labels(preset, array_type):
    padded = np.pad(simulate_two_blocks(), (1, 2))
    padded[0, 0] = 5
    result = hiclear.network(array_type(padded), preset=preset)
    assert result.communities["community"].tolist() == [-1, *find_labels(simulate_two_blocks(), preset=preset), -1, -1]
    assert not result.matrix[[0, 61, 62]].nnz
    assert "3 isolated nodes" in result.summary()[1]


@with_each_preset
def test_no_community_spans_components_with_automatic_count(preset):
    network = linalg.block_diag(simulate_two_blocks(), simulate_two_blocks(seed=1), create_clique(2))
    labels = find_labels(network, preset=preset)
    assert [set(labels[:60]), set(labels[60:120]), set(labels[120:])] == [{0, 1}, {2, 3}, {4}]


@with_each_preset
def test_components_are_the_communities_if_their_counts_match(preset):
    network = linalg.block_diag(simulate_two_blocks(), create_clique(12))
    assert find_labels(network, communities=2, preset=preset) == [0] * 60 + [1] * 12


def test_excess_components_are_merged_without_being_split():
    labels = np.reshape(find_labels(linalg.block_diag(*[create_clique(8)] * 5), communities=2), (5, 8))
    assert (labels == labels[:, :1]).all()
    assert set(labels.ravel()) == {0, 1}


def test_small_component_does_not_count_towards_requested_communities():
    result = hiclear.network(linalg.block_diag(simulate_two_blocks(120), create_clique(2)), communities=2)
    assert result.communities["community"].tolist() == [*find_labels(simulate_two_blocks(120), communities=2), -1, -1]
    assert result.matrix[120, 121] == 1


@with_each_preset
@pytest.mark.parametrize("clique_size", [5, 15], ids=["under k", "over k"])
def test_cliques_with_tied_weights_are_recovered(preset, clique_size):
    ring = linalg.block_diag(*[create_clique(clique_size)] * 6)
    starts = np.arange(6) * clique_size
    ring[starts, (starts + clique_size + 1) % len(ring)] = 1
    result = hiclear.network(ring, preset=preset)
    assert result.communities["community"].tolist() == np.repeat(range(6), clique_size).tolist()
    assert result.matrix.sum(axis=1).min() > 0


@with_each_preset
@pytest.mark.parametrize("node_count", [2, 3, 20])
def test_clique_is_one_community_with_equal_weights(preset, node_count):
    result = hiclear.network(create_clique(node_count), preset=preset)
    assert set(result.communities["community"]) == {0}
    np.testing.assert_allclose(result.matrix.toarray(), create_clique(node_count) / (node_count - 1), atol=1e-5)


@with_each_preset
@with_each_array_type
@pytest.mark.parametrize(
    "transform",
    [lambda w: w + 1e3 * np.eye(len(w)), np.triu, np.tril, lambda w: 1e-50 * w, lambda w: 1e50 * w],
    ids=["self-loops", "upper", "lower", "tiny", "huge"],
)
def test_result_is_invariant_to_self_loops_triangle_and_scale(preset, array_type, transform):
    expected = hiclear.network(simulate_two_blocks(), preset=preset)
    actual = hiclear.network(array_type(transform(simulate_two_blocks())), preset=preset)
    assert actual.communities.equals(expected.communities)
    np.testing.assert_allclose(actual.matrix.toarray(), expected.matrix.toarray(), atol=1e-4)


@with_each_array_type
def test_symmetrization_averages_only_pairs_given_in_both_directions(array_type):
    matrix = array_type(np.array([[7.0, 2, 0], [4, 0, 0], [5, 0, 0]]))
    network = sparse.csr_array(prepare_network(matrix, source="x", keep_scale=True)).toarray()
    np.testing.assert_array_equal(network, [[0, 3, 5], [3, 0, 0], [5, 0, 0]])
    assert matrix[0, 0] == 7


@with_each_preset
@pytest.mark.parametrize("count", [1, 2, 7, 12])
def test_any_community_count_up_to_the_node_count_is_met(preset, count):
    assert set(find_labels(simulate_two_blocks(12), communities=count, preset=preset)) == set(range(count))


def test_empty_view_gets_no_weight():
    result = hiclear.network([simulate_two_blocks(), np.zeros((60, 60))])
    assert result.alpha[1] < 0.01
    assert result.communities["community"].tolist() == find_labels(simulate_two_blocks())
