"""Search for the partition of a sparse network with the minimum description length. Steps are linear in the edges."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from hiclear.graph.description_length import BlockModel, PartitionState, compute_community_gains
from hiclear.graph.gibbs_sampling import Posterior
from hiclear.graph.matrices import compute_degrees
from hiclear.graph.modularity import (
    CONVERGED_MOVE_FRACTION,
    merge_to_count,
    refine_labels,
    run_louvain,
    run_louvain_with_min_count,
)
from hiclear.graph.partitions import aggregate_network, renumber_labels
from hiclear.graph.sparsity_pattern import SparsityPattern
from hiclear.graph.weight_quantiles import quantize_weights

_INITIAL_SCALE_NODES = 100  # the initial groups use the modularity resolution of a network of this size
_SWEEPS_PER_BATCH = 6
_MAX_BATCHES = 30
_MAX_SPLIT_ITERATIONS = 6
_POSTERIOR_SAMPLE_COUNT = 24
_MIN_IMPROVEMENT = 0.003  # nats per node
_DECISIVE_GAIN = 1.5  # nats per node; above it only the better initial partition is refined
_LINK_EDGE_COUNT = 5.0  # a link counts as this many edges of mean weight
_WEIGHT_CAP_QUANTILE = 0.99
_MIN_RELATIVE_EVIDENCE = 0.02


class BlockModelFit(NamedTuple):
    posterior: Posterior
    gain: float  # the description length gain, in nats per node


def fit_block_model(
    pattern: SparsityPattern, weights: np.ndarray, links: np.ndarray | None, rng: np.random.Generator
) -> BlockModelFit:
    """Fit the block model to the flat arrays `weights` and `links` on the sparse `pattern`.

    In the final fit, each weight level and the links count by their observed enrichment within communities.
    """
    search = _PartitionSearch(pattern, np.ones_like(weights), rng)
    labels = search.find_best_partition()
    if links is not None or weights.min() < weights.max():
        levels = quantize_weights(pattern, weights, rng).levels
        counts = np.minimum(weights, np.quantile(weights[weights > 0], _WEIGHT_CAP_QUANTILE))
        if links is not None:
            levels[links > 0] = levels.max() + 1
            counts = counts + _LINK_EDGE_COUNT * counts.mean() * links
        # The weights may add information to the unweighted edges, or only noise.
        weighted_search = _PartitionSearch(pattern, counts, rng)
        weighted_labels = weighted_search.find_best_partition()
        if weighted_search.compute_gain(weighted_labels) > search.compute_gain(labels):
            labels = weighted_labels
        if labels.max():
            search = _PartitionSearch(pattern, _estimate_level_evidence(pattern, levels, labels)[levels], rng)
            labels = search.find_best_partition(labels)
    posterior = search.sample_posterior(labels)
    return BlockModelFit(posterior, search.compute_gain(posterior.labels))


def fit_block_model_to_csr(network: sparse.csr_array, rng: np.random.Generator) -> BlockModelFit:
    return fit_block_model(SparsityPattern.from_csr(network), network.data, None, rng)


def adjust_community_count(
    network: sparse.csr_array, labels: np.ndarray, community_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Merge or split the communities of `labels` until there are `community_count`."""
    if labels.max() + 1 < community_count:
        labels = run_louvain_with_min_count(_select_internal_edges(network, labels), community_count, rng)
    return merge_to_count(network, labels, community_count)


def _estimate_level_evidence(pattern: SparsityPattern, levels: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return, for each weight level, the log ratio of its rate within communities to its rate between them."""
    internal_counts = np.bincount(levels, pattern.apply_pairwise(np.equal, labels))
    external_counts = np.bincount(levels) - internal_counts
    volumes = np.bincount(labels, np.diff(pattern.indptr))
    chance = np.square(volumes / volumes.sum()).sum()  # the probability that a random edge is internal
    log_ratios = np.log((internal_counts + chance) / chance) - np.log((external_counts + 1 - chance) / (1 - chance))
    return np.maximum(log_ratios, _MIN_RELATIVE_EVIDENCE * max(log_ratios.max(), 1e-3))


def _select_internal_edges(network: sparse.csr_array, labels: np.ndarray) -> sparse.csr_array:
    pattern = SparsityPattern.from_csr(network)
    entry_indices = np.flatnonzero(pattern.apply_pairwise(np.equal, labels))
    return pattern.select_entries(entry_indices).to_matrix(network.data[entry_indices])


class _PartitionSearch:
    """Maximises the description length gain by node moves, merges and splits."""

    def __init__(self, pattern: SparsityPattern, weights: np.ndarray, rng: np.random.Generator) -> None:
        # On this scale the variance of the weights equals their mean, as for Poisson counts.
        scale = weights.sum(dtype=float) / np.square(weights, dtype=float).sum()
        self.network = pattern.to_matrix((weights * scale).astype(np.float32))
        self.model = BlockModel(self.network)
        self.rng = rng

    def compute_gain(self, labels: np.ndarray) -> float:
        return self.model.compute_gain(self.model.compute_totals(labels))

    def find_best_partition(self, initial_labels: np.ndarray | None = None) -> np.ndarray:
        """Return the labels with the highest gain, which may be those of a single community."""
        initial_partitions = self._create_initial_partitions() if initial_labels is None else [initial_labels]
        candidates = [self._optimize_with_splits(labels) for labels in initial_partitions]
        single_community = np.zeros(self.model.node_count, int)
        return max([single_community, *candidates], key=self.compute_gain)

    def sample_posterior(self, labels: np.ndarray) -> Posterior:
        """Return each node's most frequent community over Gibbs samples that start from `labels`."""
        state = PartitionState(self.model, self.network, labels)
        if self._sample_until_converged(state, max_sweeps=1):
            state = PartitionState(self.model, self.network, state.labels)
            state.sweep_nodes()
            return Posterior.from_labels(renumber_labels(state.labels))
        samples = []
        for _ in range(_POSTERIOR_SAMPLE_COUNT):
            state.sweep_nodes(self.rng)
            samples.append(state.labels.copy())
        return Posterior.from_samples(np.array(samples))

    def _sample_until_converged(self, state: PartitionState, max_sweeps: int) -> bool:
        """Run up to `max_sweeps` Gibbs sweeps on `state`, and return whether it converged."""
        max_moves = CONVERGED_MOVE_FRACTION * len(state.labels)
        return any(state.sweep_nodes(self.rng) <= max_moves for _ in range(max_sweeps))

    def _create_initial_partitions(self) -> list[np.ndarray]:
        """Return a fine partition, which suits small communities, or Louvain's, which suits large ones, or both."""
        node_count = self.model.node_count
        groups = refine_labels(self.network, np.arange(node_count), self.rng, 1 + node_count / _INITIAL_SCALE_NODES)
        fine_state = PartitionState(self.model, self.network, groups)
        if self._sample_until_converged(fine_state, 2 * _SWEEPS_PER_BATCH):
            return [fine_state.labels]
        coarse_labels = run_louvain(self.network, self.rng)
        fine_gain = self.model.compute_gain(fine_state.totals)
        coarse_gain = self.compute_gain(coarse_labels)
        if max(fine_gain, coarse_gain) < _DECISIVE_GAIN:
            return [fine_state.labels, coarse_labels]
        return [coarse_labels if coarse_gain > fine_gain else fine_state.labels]

    def _optimize_with_splits(self, initial_labels: np.ndarray) -> np.ndarray:
        labels = self._sample_and_merge(initial_labels)
        for _ in range(_MAX_SPLIT_ITERATIONS):
            split_labels = self._split_communities(labels)
            if split_labels.max() == labels.max():
                break
            split_labels = self._sample_and_merge(split_labels)
            improvement = self.compute_gain(split_labels) - self.compute_gain(labels)
            if improvement > 0:
                labels = split_labels
            if improvement < _MIN_IMPROVEMENT:
                break
        return labels

    def _sample_and_merge(self, labels: np.ndarray) -> np.ndarray:
        """Run Gibbs sweeps while the gain improves, then merge communities."""
        state = PartitionState(self.model, self.network, renumber_labels(labels))
        previous_gain = -np.inf
        for _ in range(_MAX_BATCHES):
            if self._sample_until_converged(state, _SWEEPS_PER_BATCH):
                break
            gain = self.model.compute_gain(state.totals)
            if gain < previous_gain + _MIN_IMPROVEMENT:
                break
            previous_gain = gain
        return self._merge_communities(self.network, renumber_labels(state.labels))

    def _merge_communities(self, network: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
        """Greedily merge communities that are adjacent in `network`, while that raises the gain."""
        totals = self.model.compute_totals(labels)
        aggregated = aggregate_network(network, labels)
        while True:
            state = PartitionState(self.model, aggregated, np.arange(len(totals)), totals)
            for _ in range(_SWEEPS_PER_BATCH):
                if not state.sweep_nodes():
                    break
            remaining, mapping = np.unique(state.labels, return_inverse=True)
            if len(remaining) == len(totals):
                return labels
            labels = mapping[labels]
            totals = state.totals[remaining]
            aggregated = aggregate_network(aggregated, mapping)

    def _split_communities(self, labels: np.ndarray) -> np.ndarray:
        """Run Louvain within each community separately, and keep the splits that raise the gain."""
        internal = _select_internal_edges(self.network, labels)
        # With every volume scaled to 1, one Louvain run treats each community as a separate network.
        rescaled = internal.copy()
        rescaled.data /= np.bincount(labels, compute_degrees(internal))[labels[rescaled.indices]]
        if not rescaled.nnz:
            return labels
        sublabels = self._merge_communities(internal, run_louvain(rescaled, self.rng, float(rescaled.sum())))
        parents = np.zeros(sublabels.max() + 1, int)
        parents[sublabels] = labels
        totals = self.model.compute_totals(labels)
        rate, log_prior, _ = self.model.fit_parameters(totals)
        sublabel_gains = compute_community_gains(self.model.compute_totals(sublabels), rate, log_prior)
        is_split = np.bincount(parents, sublabel_gains) > compute_community_gains(totals, rate, log_prior)
        return renumber_labels(np.where(is_split[labels], sublabels + len(totals), labels))
