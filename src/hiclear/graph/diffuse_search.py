"""Initialisation of the Gibbs sampler for a diffuse network, and selection of the number of communities."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from hiclear.graph.blocks import fit_block_model_to_csr
from hiclear.graph.gibbs_sampling import Posterior, get_sweep_budget, sample_labels
from hiclear.graph.kmeans import cluster_embedding
from hiclear.graph.matrices import Matrix, extract_subnetwork, get_stored_values, normalize_adjacency
from hiclear.graph.modularity import merge_to_count, run_louvain, run_louvain_with_min_count
from hiclear.graph.neighbours import select_strongest_edges
from hiclear.graph.partitions import group_by_label, renumber_labels
from hiclear.graph.sparsity_pattern import SparsityPattern
from hiclear.graph.spectrum import DEGREE_REGULARIZATION, approximate_spectrum, get_max_rank
from hiclear.graph.split_pruning import estimate_dispersion, prune_splits
from hiclear.graph.weight_quantiles import QuantizedWeights

MAX_WEAK_COMMUNITIES = 64  # the sampler's run time is linear in the community count
_TRIAL_RANKS = (16, 64, 256)
_POWER_ITERATIONS = 6
_EXTRA_COMMUNITIES = 10
_MAX_UNPRUNED_COMMUNITIES = 4  # up to this count, eigenvalues detect splits too weak to reduce the description length
_MIN_SPLIT_NODES = 8
_MIN_OVERCLUSTERING_SWEEPS = 50  # the sampler needs this many to remove the extra communities
_MIN_STABILITY = 0.35
_MAX_BISECTIONS = 6


@dataclass(frozen=True)
class DiffuseSearch:
    pattern: SparsityPattern
    quantized: QuantizedWeights
    network: Matrix  # the scores of the weight levels, plus the links
    degrees: np.ndarray  # without the links
    rng: np.random.Generator

    def fit_given_count(self, community_count: int) -> Posterior:
        """Return a posterior with exactly `community_count` communities."""
        if community_count == 1:
            return self._create_single_community()
        partitions = self._generate_initial_partitions(community_count)
        labels = next(labels for labels in partitions if labels.max() + 1 >= community_count)
        labels = merge_to_count(self.network, labels, community_count)
        posterior = sample_labels(self.pattern, self.quantized, self.degrees, labels, self.rng)
        return posterior if posterior.labels.max() + 1 == community_count else Posterior.from_labels(labels)

    def fit_automatic_count(self) -> Posterior:
        """Start with too many communities, prune the unsupported ones, and then try to bisect the rest."""
        signal_vectors = _find_signal_eigenvectors(self._normalized_network)
        if signal_vectors is None:
            posterior = self._sample_with_pruning(run_louvain(sparse.csr_array(self.network), self.rng))
        else:
            rank = signal_vectors.shape[1]
            if self._can_overcluster:
                posterior = self._overcluster_and_prune(rank, min(rank, _MAX_UNPRUNED_COMMUNITIES))
            else:
                posterior = self._sample_with_pruning(cluster_embedding(signal_vectors, rank, self.rng))
        posterior = self._discard_if_unstable(posterior)
        if self.pattern.is_dense and not posterior.labels.max():
            posterior = self._find_small_communities()
        for _ in range(_MAX_BISECTIONS):
            bisected = prune_splits(self.network, self._bisect_communities(posterior.labels), self._dispersion, 1)
            if bisected.max() <= posterior.labels.max():
                break
            finer_posterior = self._sample_with_pruning(bisected)
            if finer_posterior.labels.max() <= posterior.labels.max():
                break
            posterior = finer_posterior
        return posterior

    def fit_louvain_count(self) -> Posterior:
        """Sample from Louvain's partition without pruning, and keep the result if its labels are stable.

        This finds communities that are too weak to reduce the description length.
        """
        labels = run_louvain(sparse.csr_array(self.network), self.rng)
        labels = merge_to_count(self.network, labels, MAX_WEAK_COMMUNITIES)
        return self._discard_if_unstable(sample_labels(self.pattern, self.quantized, self.degrees, labels, self.rng))

    @cached_property
    def _normalized_network(self) -> Matrix:
        return normalize_adjacency(self.network, DEGREE_REGULARIZATION)

    @cached_property
    def _dispersion(self) -> float:
        return estimate_dispersion(self.network)

    @property
    def _can_overcluster(self) -> bool:
        return get_sweep_budget(self.pattern) >= _MIN_OVERCLUSTERING_SWEEPS

    def _create_single_community(self) -> Posterior:
        return Posterior.from_labels(np.zeros(self.pattern.node_count, int))

    def _discard_if_unstable(self, posterior: Posterior) -> Posterior:
        """Return a single community if the labels vary between samples, as they do in a network without structure."""
        baseline = np.bincount(posterior.labels).max() / len(posterior.labels)
        is_stable = posterior.confidence.mean() - baseline > _MIN_STABILITY * (1 - baseline)
        return posterior if is_stable else self._create_single_community()

    def _generate_initial_partitions(self, community_count: int) -> Iterator[np.ndarray]:
        """Yield partitions in order of preference. Only the last always has at least `community_count` labels."""
        if community_count <= get_max_rank(self.pattern.node_count):
            if self._can_overcluster:  # k-means alone would split a large community before it separated two small ones
                yield self._overcluster_and_prune(community_count, community_count).labels
            basis = approximate_spectrum(self._normalized_network, community_count).vectors
            yield cluster_embedding(basis, community_count, self.rng)
        yield run_louvain_with_min_count(sparse.csr_array(self.network), community_count, self.rng)

    def _find_small_communities(self) -> Posterior:
        """Start from a block model of the strongest edges, which shows communities too small to affect the spectrum."""
        strongest_edges = select_strongest_edges(self.pattern, self.pattern.flatten_matrix(self.network))
        labels = fit_block_model_to_csr(strongest_edges, self.rng).posterior.labels
        if not labels.max():
            return self._create_single_community()
        return self._discard_if_unstable(self._sample_with_pruning(labels))

    def _overcluster_and_prune(self, expected_count: int, min_count: int) -> Posterior:
        """Start with extra clusters, from which the sampler can grow communities that have no outlying eigenvalue."""
        max_count = self.pattern.node_count // _MIN_SPLIT_NODES
        cluster_count = max(min(expected_count + _EXTRA_COMMUNITIES, max_count), expected_count)
        basis = approximate_spectrum(self._normalized_network, max(expected_count, (cluster_count + 1) // 2)).vectors
        return self._sample_with_pruning(cluster_embedding(basis, cluster_count, self.rng), min_count)

    def _sample_with_pruning(self, labels: np.ndarray, min_count: int = 1) -> Posterior:
        prune_labels = partial(prune_splits, self.network, dispersion=self._dispersion, min_count=min_count)
        return sample_labels(self.pattern, self.quantized, self.degrees, labels, self.rng, prune_labels=prune_labels)

    def _bisect_communities(self, labels: np.ndarray) -> np.ndarray:
        """Split each community by the sign of the second eigenvector of its subnetwork."""
        bisected = 2 * labels
        for members in group_by_label(labels):
            if len(members) >= _MIN_SPLIT_NODES:
                subnetwork = normalize_adjacency(extract_subnetwork(self.network, members), DEGREE_REGULARIZATION)
                bisected[members] += approximate_spectrum(subnetwork, 2).vectors[:, 1] > 0
        return renumber_labels(bisected)


def _find_signal_eigenvectors(matrix: Matrix) -> np.ndarray | None:
    """Return the first eigenvector and those whose eigenvalues exceed the noise bulk, or None if they are too many."""
    node_count = matrix.shape[0]
    variances = matrix * matrix
    perron_vector = np.ones(node_count, matrix.dtype)
    for _ in range(_POWER_ITERATIONS):
        perron_vector = variances @ (perron_vector / np.linalg.norm(perron_vector))
    # Noise eigenvalues follow a semicircle law, whose radius is bounded through the leading eigenvalue of `variances`.
    # Low degrees move the edge of the bulk outwards, and the edge fluctuates by about nodes^-⅔.
    total_variance = float(np.linalg.norm(perron_vector))
    flat_variances = get_stored_values(variances)
    sparsity_margin = float(flat_variances @ flat_variances) / (2 * node_count * total_variance**2)
    margin = 1 + sparsity_margin + node_count ** (-2 / 3)
    for rank in sorted({min(rank, get_max_rank(node_count)) for rank in _TRIAL_RANKS}):
        values, vectors = approximate_spectrum(matrix, rank)
        residual_variance = np.maximum(total_variance - np.cumsum(values.astype(float) ** 2) / node_count, 0)
        bulk_edge = np.maximum(2 * np.sqrt(residual_variance) * margin, 0.01 * values[0])
        noise_indices = np.flatnonzero((values <= bulk_edge)[1:])
        if len(noise_indices):
            return vectors[:, : noise_indices[0] + 1]
    return None
