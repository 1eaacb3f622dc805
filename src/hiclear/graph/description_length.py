"""The description length of a sparse network under a degree-corrected block model, and node moves that reduce it.

The expected edge count of a pair is proportional to the product of its degrees, with one background rate between
communities and a separate, higher rate within each community. The gain of a partition is the nats that it saves in
encoding the edges, minus the nats needed to encode the partition. No term compares a community with the whole network,
so unlike modularity there is no resolution limit.

A partition is summarised by `totals`, an array with one row per community and the columns SIZE, VOLUME and EDGES.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from hiclear.core.jit import jit_compile, jit_inline
from hiclear.graph.matrices import compute_degrees, get_csr_arrays

SIZE, VOLUME, EDGES = range(3)  # node count, sum of degrees, internal edge weight
_MIN_LOG_ODDS = -12.0  # relative to the best community; less probable ones are never drawn
_SKIPPED_SWEEPS = 5  # for a node whose current community has nearly all the probability
_CONCENTRATION_ITERATIONS = 4


class ModelParameters(NamedTuple):
    background_rate: float  # a community's expected internal edges at the background rate, per squared volume
    size_log_prior: np.ndarray  # by community size: the log prior, minus the cost of encoding the community's rate
    global_gain: float  # the terms of the gain that belong to no single community


@jit_inline
def _compute_gain(size: float, volume: float, edges: float, background_rate: float, log_prior: np.ndarray) -> float:
    if size == 0:
        return 0.0
    gain = log_prior[int(size)]
    expected = background_rate * volume * volume
    if size > 1 and edges > expected:
        gain += edges * np.log(edges / expected) - edges + expected
        # A pair has at most one edge, so a near-clique is more probable than the Poisson likelihood implies.
        pair_count = size * (size - 1) / 2
        gain += pair_count * (min(edges / pair_count, 1.0) * (1 - expected / edges)) ** 2 / 2
    return gain


@jit_compile
def compute_community_gains(totals: np.ndarray, background_rate: float, log_prior: np.ndarray) -> np.ndarray:
    """Return the description length gain of each community, in nats. The other arguments are `ModelParameters`."""
    gains = np.empty(len(totals))
    for c in range(len(totals)):
        gains[c] = _compute_gain(totals[c, SIZE], totals[c, VOLUME], totals[c, EDGES], background_rate, log_prior)
    return gains


@jit_compile
def _compute_internal_degrees(
    indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    internal_degrees = np.zeros(len(labels))
    for i in range(len(labels)):
        for entry in range(indptr[i], indptr[i + 1]):
            internal_degrees[i] += weights[entry] * (labels[indices[entry]] == labels[i])
    return internal_degrees


@jit_compile
def _sweep_nodes(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    node_totals: np.ndarray,
    labels: np.ndarray,
    totals: np.ndarray,
    background_rate: float,
    log_prior: np.ndarray,
    uniforms: np.ndarray,
    skip_counts: np.ndarray,
) -> int:
    """Reassign each node among its current and adjacent communities, and return the move count.

    `uniforms` has one random number per node for Gibbs sampling; if it is empty, the best community is chosen. A node
    may represent an aggregated group, so it has its own row of `node_totals`. `skip_counts` is the number of sweeps
    that will skip each node. `labels`, `totals` and `skip_counts` are updated in place.
    """
    weight_to_community = np.zeros(len(totals))
    gains = np.empty(len(totals))
    for c in range(len(totals)):
        gains[c] = _compute_gain(totals[c, SIZE], totals[c, VOLUME], totals[c, EDGES], background_rate, log_prior)
    candidates = np.empty(len(totals), np.int32)  # the current community comes first
    gains_with_node = np.empty(len(totals))
    odds = np.empty(len(totals))  # log odds by candidate, then cumulative odds
    move_count = 0
    for i in range(len(labels)):
        if skip_counts[i]:
            skip_counts[i] -= 1
            continue
        candidates[0] = labels[i]
        candidate_count = 1
        for entry in range(indptr[i], indptr[i + 1]):
            c = labels[indices[entry]]
            if indices[entry] != i and weights[entry] > 0:
                if weight_to_community[c] == 0 and c != candidates[0]:
                    candidates[candidate_count] = c
                    candidate_count += 1
                weight_to_community[c] += weights[entry]
        size = node_totals[i, SIZE]
        volume = node_totals[i, VOLUME]
        edges = node_totals[i, EDGES]
        c = candidates[0]
        totals[c, SIZE] -= size
        totals[c, VOLUME] -= volume
        totals[c, EDGES] -= edges + weight_to_community[c]
        gains[c] = _compute_gain(totals[c, SIZE], totals[c, VOLUME], totals[c, EDGES], background_rate, log_prior)
        chosen = 0
        for k in range(candidate_count):
            c = candidates[k]
            internal_edges = totals[c, EDGES] + edges + weight_to_community[c]
            gains_with_node[k] = _compute_gain(
                totals[c, SIZE] + size, totals[c, VOLUME] + volume, internal_edges, background_rate, log_prior
            )
            odds[k] = gains_with_node[k] - gains[c]
            if odds[k] > odds[chosen] + 1e-9:
                chosen = k
        if len(uniforms):
            max_log_odds = odds[chosen]
            total_odds = 0.0
            for k in range(candidate_count):
                if odds[k] - max_log_odds > _MIN_LOG_ODDS:
                    total_odds += np.exp(odds[k] - max_log_odds)
                odds[k] = total_odds
            skip_counts[i] = _SKIPPED_SWEEPS if total_odds < 1.001 and chosen == 0 else 0
            chosen = 0
            while chosen < candidate_count - 1 and odds[chosen] <= uniforms[i] * total_odds:
                chosen += 1
        c = candidates[chosen]
        totals[c, SIZE] += size
        totals[c, VOLUME] += volume
        totals[c, EDGES] += edges + weight_to_community[c]
        labels[i] = c
        gains[c] = gains_with_node[chosen]
        move_count += chosen > 0
        for k in range(candidate_count):
            weight_to_community[candidates[k]] = 0
    return move_count


class BlockModel:
    """Scores partitions of `network`, whose weights are edge counts: a weight of 2 is equivalent to two edges."""

    def __init__(self, network: sparse.csr_array) -> None:
        self.network = network
        self.node_count = network.shape[0]
        self.degrees = compute_degrees(network).astype(float)
        self.edge_count = self.degrees.sum() / 2
        sizes = np.arange(self.node_count + 1).clip(1)
        self._size_log_prior = gammaln(sizes) - np.log(sizes) / 2

    def compute_totals(self, labels: np.ndarray) -> np.ndarray:
        """Return the SIZE, VOLUME and EDGES of each community in `labels`."""
        internal_degrees = _compute_internal_degrees(*get_csr_arrays(self.network), labels.astype(np.int32))
        return np.column_stack([np.bincount(labels, values) for values in (None, self.degrees, internal_degrees / 2)])

    def fit_parameters(self, totals: np.ndarray) -> ModelParameters:
        """Fit the background rate, and the concentration of a Chinese restaurant process prior on the sizes."""
        expected_external = self.edge_count - np.square(totals[:, VOLUME]).sum() / (4 * self.edge_count)
        observed_external = max(self.edge_count - totals[:, EDGES].sum(), 0)
        external_ratio = (observed_external + 1) / (expected_external + 1)
        concentration = community_count = float(np.count_nonzero(totals[:, SIZE]))
        for _ in range(_CONCENTRATION_ITERATIONS):
            concentration = community_count / np.log1p(self.node_count / concentration)
        global_gain = self.edge_count * (np.log(external_ratio) + 1 - external_ratio)
        global_gain += gammaln(concentration) - gammaln(self.node_count + concentration)
        background_rate = external_ratio / (4 * self.edge_count)
        return ModelParameters(background_rate, self._size_log_prior + np.log(concentration), global_gain)

    def compute_gain(self, totals: np.ndarray) -> float:
        """Return the description length gain in nats per node. It is about 0 for a single community."""
        background_rate, log_prior, global_gain = self.fit_parameters(totals)
        return float(compute_community_gains(totals, background_rate, log_prior).sum() + global_gain) / self.node_count


class PartitionState:
    """A partition and its `totals`, which `sweep_nodes` updates in place.

    With `node_totals`, the nodes of `network` are aggregated groups with these totals, and `labels` must put each in a
    community of its own.
    """

    def __init__(
        self, model: BlockModel, network: sparse.csr_array, labels: np.ndarray, node_totals: np.ndarray | None = None
    ) -> None:
        self.labels = labels.astype(np.int32)
        self._model = model
        self._csr_arrays = get_csr_arrays(network)
        if node_totals is None:
            self.totals = model.compute_totals(labels)
            self._node_totals = np.column_stack([np.ones(len(labels)), model.degrees, np.zeros(len(labels))])
        else:
            self.totals = node_totals.copy()
            self._node_totals = node_totals
        self._skip_counts = np.zeros(len(labels), np.uint8)

    def sweep_nodes(self, rng: np.random.Generator | None = None) -> int:
        """Reassign each node once, by Gibbs sampling with `rng` and greedily without. Return the move count."""
        rate, log_prior, _ = self._model.fit_parameters(self.totals)
        uniforms = np.empty(0) if rng is None else rng.random(len(self.labels))
        return _sweep_nodes(
            *self._csr_arrays, self._node_totals, self.labels, self.totals, rate, log_prior, uniforms, self._skip_counts
        )
