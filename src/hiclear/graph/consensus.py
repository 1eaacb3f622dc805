"""Partition of a fused graph into a given number of communities: a consensus of spectral clusterings, then EM."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, sparse
from scipy.special import softmax

from hiclear.graph.kmeans import cluster_embedding
from hiclear.graph.matrices import normalize_adjacency
from hiclear.graph.modularity import merge_to_count
from hiclear.graph.partitions import renumber_labels
from hiclear.graph.spectrum import compute_spectrum_by_component, get_max_rank

_MAX_OVERCLUSTERING_FACTOR = 3
_MIN_PARTITION_COUNT = 4
_MAX_PARTITION_COUNT = 24
_MAX_INDICATOR_COUNT = 1000  # partitions × communities, the order of the consensus eigenproblem
_MIN_LAPLACIAN_SCALE = 0.02  # for the decay of the embedding, if the graph has nearly C components
_MAX_EM_ITERATIONS = 15
_CONVERGED_PROBABILITY_CHANGE = 0.01
_EFFECTIVE_EDGE_COUNT = 15.0  # the independent observations that a node's edges in one view are worth
_BLOCK_PSEUDOCOUNT = 2.0  # in nodes per community


def get_embedding_rank(community_count: int) -> int:
    """Return the number of eigenvectors in the embedding for `community_count` communities."""
    return 2 * community_count + 2


def compute_embedding(network: sparse.csr_array, community_count: int) -> np.ndarray:
    """Return the diffusion map of `network`, with `get_embedding_rank(community_count)` columns if affordable.

    Real spectra have no gap after C eigenvalues, so a cut there would discard arbitrary directions. Instead each
    eigenvector is weighted by exp(-μ / 2μ_C), where μ is its Laplacian eigenvalue and μ_C the C-th smallest.
    """
    rank = min(get_embedding_rank(community_count), get_max_rank(network.shape[0]))
    spectrum = compute_spectrum_by_component(normalize_adjacency(network), rank, upper_bound=1.0)
    laplacian_values = 1 - spectrum.values
    scale = max(laplacian_values[min(community_count, rank) - 1], _MIN_LAPLACIAN_SCALE)
    return spectrum.vectors * np.exp(-laplacian_values / (2 * scale)).astype(spectrum.vectors.dtype)


def find_consensus_partition(network: sparse.csr_array, community_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return the consensus of several k-means partitions of the embedding, each merged to `community_count`.

    k-means with exactly C clusters splits large communities and merges small ones, and overclustering gives
    communities to outliers. The consensus, k-means on the eigenvectors of their co-association matrix, does neither.
    """
    embedding = compute_embedding(network, community_count)
    partition_count = np.clip(_MAX_INDICATOR_COUNT // community_count, _MIN_PARTITION_COUNT, _MAX_PARTITION_COUNT)
    indicators = []
    for factor in np.linspace(1, _MAX_OVERCLUSTERING_FACTOR, partition_count):
        labels = cluster_embedding(embedding, int(np.ceil(factor * community_count)), rng, restart_count=1)
        labels = merge_to_count(network, labels, community_count)
        indicators.append(sparse.csr_array((np.bincount(labels)[labels] ** -0.5, (np.arange(len(labels)), labels))))
    memberships = sparse.hstack(indicators, format="csr")
    _, vectors = linalg.eigh((memberships.T @ memberships).toarray())
    return cluster_embedding(memberships @ vectors[:, -community_count:], community_count, rng)


def refine_by_block_models(
    graphs: Sequence[sparse.csr_array], alpha: np.ndarray, labels: np.ndarray, link_log_odds: sparse.csr_array
) -> np.ndarray:
    """Return `labels` after damped mean-field EM, with one block model for each view in `graphs`.

    Each model learns how the edges of a community are distributed over all communities. So a view that confuses two
    communities does not influence the choice between them, whereas it does in the fused graph. `link_log_odds` is the
    evidence that each link gives for a shared community. `labels` is returned if EM empties a community.
    """
    community_count = int(labels.max()) + 1
    # Dividing by the norm treats the views as partly redundant: m equal views count as √m independent ones.
    view_scales = _EFFECTIVE_EDGE_COUNT * alpha / np.linalg.norm(alpha)
    posterior = np.eye(community_count, dtype=np.float32)[labels]
    for _ in range(_MAX_EM_ITERATIONS):
        log_odds = link_log_odds @ posterior
        for graph, view_scale in zip(graphs, view_scales, strict=True):
            neighbour_weights = graph @ posterior
            block_weights = posterior.T @ neighbour_weights + _BLOCK_PSEUDOCOUNT / community_count
            log_rates = np.log(block_weights / block_weights.sum(axis=1, keepdims=True))
            log_odds += neighbour_weights @ (float(view_scale) * log_rates.T)
        change = softmax(log_odds, axis=1) - posterior
        posterior += change / 2
        if np.abs(change).max() < _CONVERGED_PROBABILITY_CHANGE:
            break
    refined = renumber_labels(posterior.argmax(axis=1))
    return refined if refined.max() + 1 == community_count else labels
