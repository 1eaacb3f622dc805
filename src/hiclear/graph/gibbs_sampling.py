"""Gibbs sampling of community labels under a planted partition model of quantised weights.

The model has one distribution of weight levels within communities and another between them. Both are refitted after
each sweep, so every edge counts by its log likelihood ratio, which eigenvectors approximate only to first order.
A node's propensity is its degree correction, with a mean of 1. Volumes in this module are sums of propensities.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hiclear.core.jit import jit_compile
from hiclear.graph.modularity import CONVERGED_MOVE_FRACTION
from hiclear.graph.partitions import renumber_labels
from hiclear.graph.sparsity_pattern import SparsityPattern
from hiclear.graph.weight_quantiles import QuantizedWeights

_ENTRY_VISIT_BUDGET = 400_000_000
_MIN_SWEEPS = 16
_MAX_SWEEPS = 500
_MIN_LOG_ODDS = -20.0  # relative to the best community; less probable ones are never drawn


class Posterior(NamedTuple):
    labels: np.ndarray  # each node's most frequent community
    confidence: np.ndarray  # the fraction of the samples in which the node has that label

    @classmethod
    def from_labels(cls, labels: np.ndarray) -> Posterior:
        """Return a posterior in which every node has confidence 1."""
        return cls(labels, np.ones(len(labels), np.float32))

    @classmethod
    def from_samples(cls, samples: np.ndarray) -> Posterior:
        """Return the mode and its frequency for each column of `samples`, of shape (samples, nodes)."""
        samples = np.sort(samples, axis=0)
        run_lengths = max_run_lengths = np.ones(samples.shape[1], np.float32)
        labels = samples[0]
        for previous, current in pairwise(samples):
            run_lengths = np.where(current == previous, run_lengths + 1, 1)
            labels = np.where(run_lengths > max_run_lengths, current, labels)
            max_run_lengths = np.maximum(run_lengths, max_run_lengths)
        return cls(renumber_labels(labels), max_run_lengths / len(samples))


class _LevelModel(NamedTuple):
    log_ratios: np.ndarray  # by weight level: the log likelihood ratio of within to between communities
    internal_mean: float  # the mean score of a pair within a community
    external_mean: float  # and of a pair between communities


@jit_compile
def _sweep_nodes(
    indptr: np.ndarray,
    columns: np.ndarray,
    levels: np.ndarray,
    degrees: np.ndarray,
    propensities: np.ndarray,
    log_ratios: np.ndarray,
    penalty_scale: float,
    volume_scale: float,
    size_pseudocount: float,
    uniforms: np.ndarray,
    labels: np.ndarray,
    volumes: np.ndarray,
    sizes: np.ndarray,
    internal_counts: np.ndarray,
) -> int:
    """Resample each node's label, count the levels within communities in `internal_counts`, and return the move count.

    `uniforms` has one random number per node; if it is empty, the labels are kept. An edge adds its log ratio minus
    that of the background level. The background pairs penalise a community through its volume, given the node's
    degree: `penalty_scale` × degree × log(1 + `volume_scale` × volume).
    """
    move_count = 0
    odds = np.empty(len(volumes))  # log odds by community, then cumulative odds
    penalties = np.empty(len(volumes))
    log_priors = np.empty(len(volumes))
    for c in range(len(volumes)):
        penalties[c] = penalty_scale * np.log1p(volume_scale * volumes[c])
        log_priors[c] = np.log(sizes[c] + size_pseudocount)
    for i in range(len(labels)):
        label = previous = labels[i]
        if len(uniforms):
            volumes[previous] = max(volumes[previous] - propensities[i], 0.0)
            sizes[previous] -= 1
            penalties[previous] = penalty_scale * np.log1p(volume_scale * volumes[previous])
            log_priors[previous] = np.log(sizes[previous] + size_pseudocount)
            for c in range(len(odds)):
                odds[c] = 0
            for entry in range(indptr[i], indptr[i + 1]):
                odds[labels[columns[entry]]] += log_ratios[levels[entry]] - log_ratios[0]
            max_log_odds = -np.inf
            for c in range(len(odds)):
                odds[c] += log_priors[c] - degrees[i] * penalties[c] if sizes[c] or c == previous else -np.inf
                max_log_odds = max(max_log_odds, odds[c])
            total_odds = 0.0
            for c in range(len(odds)):
                if odds[c] - max_log_odds > _MIN_LOG_ODDS:
                    total_odds += np.exp(odds[c] - max_log_odds)
                odds[c] = total_odds
            label = 0
            while label < len(odds) - 1 and odds[label] <= uniforms[i] * total_odds:
                label += 1
            labels[i] = label
            volumes[label] += propensities[i]
            sizes[label] += 1
            penalties[label] = penalty_scale * np.log1p(volume_scale * volumes[label])
            log_priors[label] = np.log(sizes[label] + size_pseudocount)
            move_count += label != previous
        for entry in range(indptr[i], indptr[i + 1]):
            if labels[columns[entry]] == label:
                internal_counts[levels[entry]] += 1
    return move_count


def get_sweep_budget(pattern: SparsityPattern) -> int:
    """Return the maximum number of sweeps, which decreases with the number of entries."""
    return int(np.clip(_ENTRY_VISIT_BUDGET // pattern.indptr[-1], _MIN_SWEEPS, _MAX_SWEEPS))


def sample_labels(
    pattern: SparsityPattern,
    quantized: QuantizedWeights,
    degrees: np.ndarray,
    initial_labels: np.ndarray,
    rng: np.random.Generator,
    *,
    prune_labels: Callable[[np.ndarray], np.ndarray] | None = None,
) -> Posterior:
    """Run the sampler from `initial_labels`, and summarise the second half of its sweeps.

    With `prune_labels` the community count can decrease: communities may become empty, and the callback merges those
    that single-node moves cannot.
    """
    labels = initial_labels.astype(np.int32)
    community_count = int(initial_labels.max()) + 1
    node_count = pattern.node_count
    degrees = np.maximum(degrees.astype(float), 1e-3)
    propensities = degrees / degrees.mean()
    size_pseudocount = node_count / community_count if prune_labels is None else 1.0

    def run_sweep(labels: np.ndarray, model: _LevelModel, uniforms: np.ndarray) -> tuple[int, np.ndarray]:
        internal_counts = np.zeros(len(model.log_ratios))
        volumes = np.bincount(labels, propensities, community_count)
        sizes = np.bincount(labels, minlength=community_count)
        contrast = max(model.internal_mean - model.external_mean, 1e-6 * model.external_mean)
        penalty_scale = -model.log_ratios[0] / contrast
        volume_scale = contrast / (model.external_mean * node_count)
        network_arrays = pattern.indptr, pattern.columns, quantized.levels, degrees, propensities
        parameters = model.log_ratios, penalty_scale, volume_scale, size_pseudocount
        move_count = _sweep_nodes(*network_arrays, *parameters, uniforms, labels, volumes, sizes, internal_counts)
        return move_count, internal_counts

    def count_internal_levels(labels: np.ndarray) -> np.ndarray:
        return run_sweep(labels, _LevelModel(np.zeros(len(quantized.scores)), 1.0, 1.0), np.empty(0))[1]

    total_counts = count_internal_levels(np.zeros_like(labels))
    internal_counts = count_internal_levels(labels)
    sweep_count = get_sweep_budget(pattern)
    pruning_sweeps = {sweep_count * tenths // 10 for tenths in (3, 4, 5, 6)}
    samples: list[np.ndarray] = []
    for sweep in range(sweep_count):
        model = _fit_level_model(internal_counts, total_counts, labels, propensities, quantized.scores)
        propensities = _update_propensities(propensities, degrees, labels, model)
        model = _fit_level_model(internal_counts, total_counts, labels, propensities, quantized.scores)
        move_count, internal_counts = run_sweep(labels, model, rng.random(node_count))
        converged = move_count <= CONVERGED_MOVE_FRACTION * node_count
        # Pruning earlier would remove weak communities before they have formed.
        if prune_labels is not None and (converged or sweep in pruning_sweeps):
            pruned = prune_labels(labels)
            if pruned.max() + 1 < len(np.unique(labels)):
                labels = pruned.astype(np.int32)
                internal_counts = count_internal_levels(labels)
                samples = []
                converged = False
        if converged and not samples:
            break
        if sweep >= sweep_count // 2:
            samples.append(labels.copy())
    return Posterior.from_samples(np.array(samples or [labels]))


def _fit_level_model(
    internal_counts: np.ndarray,
    total_counts: np.ndarray,
    labels: np.ndarray,
    propensities: np.ndarray,
    scores: np.ndarray,
) -> _LevelModel:
    """Fit the level distributions to the counts of each level within communities and in the whole network."""

    def estimate_frequencies(level_counts: np.ndarray, pair_count: float) -> np.ndarray:
        background_count = pair_count - level_counts[1:].sum()
        counts = np.maximum([background_count, *level_counts[1:]], 0) + 1
        return counts / counts.sum()

    self_pairs = (propensities**2).sum()
    all_pairs = propensities.sum() ** 2
    internal_pairs = (np.bincount(labels, propensities) ** 2).sum()
    internal = estimate_frequencies(internal_counts, internal_pairs - self_pairs)
    external = estimate_frequencies(total_counts - internal_counts, all_pairs - internal_pairs)
    log_ratios = np.log(internal / external)
    # The model is assortative: an edge is never evidence against a shared community.
    log_ratios = np.maximum(log_ratios, log_ratios[0]) if log_ratios[0] < 0 else np.zeros_like(log_ratios)
    return _LevelModel(log_ratios, float(internal @ scores), float(external @ scores))


def _update_propensities(
    propensities: np.ndarray, degrees: np.ndarray, labels: np.ndarray, model: _LevelModel
) -> np.ndarray:
    """Take a damped step towards each degree divided by the degree expected from its community's volume.

    Using the degree itself, as modularity does, would split large communities.
    """
    volumes = np.bincount(labels, propensities)[labels]
    expected = model.external_mean * propensities.sum() + max(model.internal_mean - model.external_mean, 0) * volumes
    propensities = np.sqrt(propensities * degrees / expected)
    return propensities / propensities.mean()
