"""Partitions of a similarity graph for which the data determine the number of communities."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse
from scipy.special import entr

from hiclear.graph.matrices import compute_degrees, normalize_adjacency
from hiclear.graph.modularity import compute_modularity, merge_to_count, refine_labels, run_louvain
from hiclear.graph.partitions import aggregate_network
from hiclear.graph.spectrum import compute_spectrum_by_component, get_max_rank

# Modularity splits a wide point cloud into patches, and does so less at a lower resolution. The resolution is
# proportional to the fraction of the weight that is cut: where communities barely touch, a weak contact means more.
_RESOLUTION_PER_CUT_FRACTION = 8.0
_MIN_RESOLUTION = 0.2
_MAX_RESOLUTION = 0.7
_MAX_LOUVAIN_RUNS = 5
_LOUVAIN_ENTRY_BUDGET = 2_000_000
_MIN_EIGENVALUE_RATIO = 4.0
_MAX_CHAIN_RANK = 32  # beyond this, the eigenvalues of a chain cluster and converge slowly

_SCAN_SCALE_NODES = 60  # the scan starts at the modularity resolution of a network of this size
_MIN_FIRST_SCAN_RESOLUTION = 8.0
_LAST_SCAN_RESOLUTION = 0.12
_SCAN_STEP = 1.3
_MIN_MODULARITY = 0.01  # so that one uninformative view cannot set every score to 0


def partition_by_modularity(network: sparse.csr_array, scale_nodes: int | None, rng: np.random.Generator) -> np.ndarray:
    """Return the best of several Louvain runs, merged further if there is a large eigengap at a lower count.

    With `scale_nodes`, `network` is a chain and gets the modularity resolution of a network of that size.
    """
    if scale_nodes is None:
        resolution = _estimate_resolution(network, rng)
        max_rank = get_max_rank(network.shape[0])
    else:
        resolution = max(network.shape[0] / scale_nodes, _MAX_RESOLUTION)
        max_rank = _MAX_CHAIN_RANK
    run_count = int(np.clip(_LOUVAIN_ENTRY_BUDGET // network.nnz, 1, _MAX_LOUVAIN_RUNS))
    partitions = [run_louvain(network, rng, resolution) for _ in range(run_count)]
    labels = max(partitions, key=lambda labels: compute_modularity(network, labels, resolution))
    community_count = int(labels.max()) + 1
    if not 2 < community_count < max_rank:
        return labels
    laplacian_values = _compute_laplacian_values(network, community_count + 1)
    gap_count = int(np.argmax(np.diff(laplacian_values)[1:])) + 2  # the eigenvalues below the largest gap
    is_large_gap = laplacian_values[gap_count] > _MIN_EIGENVALUE_RATIO * max(laplacian_values[gap_count - 1], 0.01)
    return merge_to_count(network, labels, gap_count) if is_large_gap else labels


def partition_by_view_support(
    network: sparse.csr_array,
    narrow_graphs: Sequence[sparse.csr_array],
    wide_graphs: Sequence[sparse.csr_array],
    alpha: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return the Louvain partition of the fused `network`, at any resolution, that the single views support best.

    Each view has one graph with few edges per node in `narrow_graphs`, and one with many in `wide_graphs`. The score
    is the product of three terms, none of which works alone:

    - The geometric mean of the modularities on `narrow_graphs`. It is near 0 for a split of a few outliers, but is
      nearly constant over a wide range of counts.
    - The squared uncertainty coefficient on `wide_graphs`, which has no preferred community size.
    - 1 plus the eigengap of `network` at the partition's count.
    """
    partitions = list(_scan_resolutions(network, rng))
    scores = np.zeros(len(partitions))
    for index, labels in enumerate(partitions):
        modularities = np.array([compute_modularity(graph, labels) for graph in narrow_graphs])
        mean_modularity = np.prod(np.maximum(modularities, _MIN_MODULARITY) ** alpha)
        scores[index] = mean_modularity * _compute_uncertainty_coefficient(wide_graphs, alpha, labels) ** 2
    counts = np.array([labels.max() + 1 for labels in partitions])
    rank = min(2 * (int(counts[scores.argmax()]) + 1), network.shape[0])
    if rank <= get_max_rank(network.shape[0]):
        eigengaps = np.diff(_compute_laplacian_values(network, rank))
        scores[counts < rank] *= 1 + eigengaps[counts[counts < rank] - 1]
    return partitions[scores.argmax()]


def _estimate_resolution(network: sparse.csr_array, rng: np.random.Generator) -> float:
    aggregated = aggregate_network(network, run_louvain(network, rng))
    cut_fraction = 1 - aggregated.trace() / aggregated.sum()
    return float(np.clip(_RESOLUTION_PER_CUT_FRACTION * cut_fraction, _MIN_RESOLUTION, _MAX_RESOLUTION))


def _compute_laplacian_values(network: sparse.csr_array, rank: int) -> np.ndarray:
    return 1 - compute_spectrum_by_component(normalize_adjacency(network), rank, upper_bound=1.0).values


def _scan_resolutions(network: sparse.csr_array, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield Louvain partitions from fine to coarse. All start from the finest, whose aggregated network is small."""
    resolution = max(_MIN_FIRST_SCAN_RESOLUTION, network.shape[0] / _SCAN_SCALE_NODES)
    finest_labels = run_louvain(network, rng, resolution)
    aggregated = aggregate_network(network, finest_labels)
    previous_count = 0
    while resolution > _LAST_SCAN_RESOLUTION:
        labels = run_louvain(aggregated, rng, resolution)[finest_labels]
        if labels.max() + 1 != previous_count:
            previous_count = labels.max() + 1
            yield refine_labels(network, labels, rng, resolution)
        resolution /= _SCAN_STEP


def _compute_uncertainty_coefficient(
    graphs: Sequence[sparse.csr_array], alpha: np.ndarray, labels: np.ndarray
) -> float:
    """Return the mutual information between the `labels` at the two ends of an edge, divided by their entropy.

    Both are averaged over `graphs` with the weights `alpha`. The result is 0 for a single community.
    """
    information = 0.0
    entropy = 0.0
    for graph, weight in zip(graphs, alpha, strict=True):
        joint = aggregate_network(graph, labels).astype(float)
        joint /= joint.sum()
        marginal_entropy = entr(compute_degrees(joint)).sum()
        information += weight * (2 * marginal_entropy - entr(joint.data).sum())
        entropy += weight * marginal_entropy
    return information / entropy if labels.max() and entropy > 0 else 0.0
