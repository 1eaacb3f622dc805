"""Merging of communities whose separation does not shorten the description under a degree-corrected block model."""

import numpy as np
from scipy.special import xlogy

from hiclear.graph.matrices import Matrix, get_stored_values
from hiclear.graph.partitions import aggregate_network, renumber_labels


def estimate_dispersion(network: Matrix) -> float:
    """Return the variance-to-mean ratio of the weights. Weights divided by it vary as Poisson counts do."""
    values = get_stored_values(network)
    total = float(values.sum())
    return max(float(values @ values) / total - total / network.shape[0] ** 2, 1e-6)


def prune_splits(network: Matrix, labels: np.ndarray, dispersion: float, min_count: int) -> np.ndarray:
    """Merge pairs of communities until each remaining split gains more log likelihood than its labels cost to encode.

    No split of pure noise passes this test, however well it was optimised. `dispersion` is from `estimate_dispersion`,
    and at least `min_count` communities are kept.
    """
    labels = renumber_labels(labels)
    block_counts = aggregate_network(network, labels).toarray().astype(float) / dispersion
    sizes = np.bincount(labels)
    while len(sizes) > min_count:
        volumes = block_counts.sum(axis=1) + 1e-12
        linkage = block_counts / volumes
        np.fill_diagonal(linkage, -np.inf)
        partners = linkage.argmax(axis=1)
        label_cost = _compute_split_entropy(sizes, sizes[partners]) + np.log(len(labels))
        gains = label_cost - _compute_likelihood_loss(block_counts, volumes, partners)
        mapping = np.arange(len(sizes))
        is_merged = np.zeros(len(sizes), bool)
        max_merges = min(np.count_nonzero(gains > 0), len(sizes) - min_count)
        for community in np.argsort(-gains)[:max_merges]:
            pair = [community, partners[community]]
            if not is_merged[pair].any():
                mapping[community] = partners[community]
                is_merged[pair] = True
        if not is_merged.any():
            break
        mapping = renumber_labels(mapping)
        labels = mapping[labels]
        sizes = np.bincount(mapping, sizes).astype(sizes.dtype)
        block_counts = aggregate_network(block_counts, mapping).toarray()
    return labels


def _compute_split_entropy(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the nats needed to assign `first` + `second` items to two groups of these sizes."""
    return xlogy(first + second, first + second) - xlogy(first, first) - xlogy(second, second)


def _compute_likelihood_loss(block_counts: np.ndarray, volumes: np.ndarray, partners: np.ndarray) -> np.ndarray:
    """Return, for each community, the decrease in log likelihood if only it were merged with its partner.

    The log likelihood is ½ Σ B_ab log(B_ab / (volume_a volume_b)), with B = `block_counts`.
    """
    communities = np.arange(len(volumes))
    external = _compute_split_entropy(block_counts, block_counts[partners])
    external[communities, communities] = external[communities, partners] = 0
    within_first = block_counts[communities, communities]
    within_second = block_counts[partners, partners]
    between = block_counts[communities, partners]
    internal = (
        _compute_split_entropy(within_first + between, within_second + between)
        + _compute_split_entropy(within_first, between)
        + _compute_split_entropy(within_second, between)
    )
    return _compute_split_entropy(volumes, volumes[partners]) - external.sum(axis=1) - internal / 2
