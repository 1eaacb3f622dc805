"""The optimised partition operations, against naive implementations."""

import numpy as np
import pytest
from scipy import sparse

import hiclear
from hiclear.graph.description_length import BlockModel, PartitionState, compute_community_gains
from hiclear.graph.modularity import merge_to_count
from hiclear.graph.neighbours import find_rank_thresholds
from hiclear.graph.partitions import aggregate_network, renumber_labels
from hiclear.graph.sparsity_pattern import SparsityPattern

NODE_COUNT = 90


@pytest.fixture
def network():
    simulated = hiclear.simulate_network(nodes=NODE_COUNT, communities=5, planted=(0.5, 0.06))
    edges = sparse.triu(simulated.views[0]).tocsr()
    edges.data = np.random.default_rng(0).uniform(0.5, 1.5, edges.nnz)
    return sparse.csr_array(edges + edges.T)


@pytest.mark.parametrize("count", [1, 4, 30, 89])
def test_batched_merging_equals_merging_one_pair_at_a_time(network, count):
    expected = np.arange(NODE_COUNT)
    while expected.max() >= count:
        aggregated = aggregate_network(network, expected).toarray()
        volumes = aggregated.sum(axis=1)
        linkage = np.triu(aggregated / np.outer(volumes, volumes), 1)
        target, source = np.unravel_index(linkage.argmax(), linkage.shape)
        expected = renumber_labels(np.where(expected == source, target, expected))
    np.testing.assert_array_equal(merge_to_count(network, np.arange(NODE_COUNT), count), expected)


def test_greedy_sweep_moves_each_node_to_its_best_adjacent_community(network):
    model = BlockModel(network)
    labels = np.arange(NODE_COUNT) % 6
    state = PartitionState(model, network, labels)
    rate, log_prior, _ = model.fit_parameters(state.totals)
    state.sweep_nodes()

    def compute_gain(labels):
        return compute_community_gains(model.compute_totals(labels), rate, log_prior).sum()

    for node in range(NODE_COUNT):
        adjacent_labels = labels[[node, *network[[node]].indices]]
        candidates = [np.where(np.arange(NODE_COUNT) == node, label, labels) for label in adjacent_labels]
        labels = max(candidates, key=compute_gain)
    np.testing.assert_array_equal(state.labels, labels)
    np.testing.assert_allclose(state.totals[: labels.max() + 1], model.compute_totals(labels), atol=1e-4)


def test_rank_thresholds_do_not_split_ties():
    rows = [[5, 4, 4, 1], [3, 3, 3, 3], [2], [1, 9, 7]]
    pattern = SparsityPattern(np.cumsum([0, *map(len, rows)]))
    assert find_rank_thresholds(pattern, np.concatenate(rows), (1, 2)).tolist() == [[4, 0, 0, 7], [1, 0, 0, 1]]
