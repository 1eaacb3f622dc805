"""Detection of clusters of points that contain no low-density gap and are surrounded by one.

Modularity and block models split any point cloud into patches, but no boundary within a unimodal cloud is special.
Shifted inwards and outwards by the same number of nodes, it cuts no more weight on average than before, because the
isoperimetric profile of a log-concave density is concave. The cut ratio is the mean weight cut by the two shifted
boundaries, divided by the weight cut by the original. It is well above 1 only for a boundary that follows a gap.
"""

import heapq
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from hiclear.core.jit import jit_compile
from hiclear.graph.diffusion import (
    DIFFUSION_NEIGHBOUR_COUNT,
    FUSED_NEIGHBOUR_COUNT,
    build_margin_graph,
    fuse_diffusions,
)
from hiclear.graph.matrices import Matrix, compute_degrees, extract_subnetwork, get_csr_arrays, normalize_adjacency
from hiclear.graph.modularity import find_closest_communities, refine_labels, run_louvain
from hiclear.graph.neighbours import estimate_clustering_coefficient
from hiclear.graph.partitions import aggregate_network, group_by_label, renumber_labels
from hiclear.graph.sparsity_pattern import SparsityPattern
from hiclear.graph.spectrum import compute_spectrum_by_component
from hiclear.graph.view_fusion import fuse_views

# The cut ratio that chance can produce, interpolated by clustering coefficient. Random gaps are widest in few
# dimensions, where neighbourhoods overlap most: ratios reach 1.05 in ten dimensions, and 1.7 in two.
_NULL_CLUSTERING_COEFFICIENTS = (0.1, 0.33, 0.55)
_NULL_CUT_RATIOS = (1.1, 1.3, 1.8)
_SMALL_PATCH_MARGIN_NODES = 2  # divided by a patch's size and added to the null ratio, as small patches are noisy
_NARROW_NEIGHBOUR_COUNT = 30
_WIDE_NEIGHBOUR_COUNT = 48
_MIN_SEPARATED_CUT_RATIO = 2.5
_MAX_REMAINDER_FRACTION = 1 / 3
_PATCH_SCALE_NODES = 200  # the initial patches use the modularity resolution of a network of this size
_MIN_CUT_WEIGHT = 1e-9
_SMOOTHING_RESOLUTION = 0.5
# The test for structure within a cluster. Its null ratios bound the maximum over all tested patches.
_MIN_TESTED_CLUSTER_SIZE = 50  # in a smaller one, every node is a neighbour of most others
_TESTED_RESOLUTIONS = (0.25, 0.5, 1.0, 2.0)
_MIN_TESTED_PATCH_SIZE = 9
_TESTED_CLUSTERING_COEFFICIENTS = (0.1, 0.2, 0.35, 0.45, 0.5, 0.55, 0.7)
_NULL_MAX_CUT_RATIOS = (1.1, 1.22, 1.33, 1.58, 2.0, 4.0, 20.0)  # in one or two dimensions, clumps arise by chance
_SKEWNESS_RANK = 7
_MAX_LINEAR_EIGENVALUE_RATIO = 1.6  # in a Gaussian cloud, the first quadratic eigenvector has twice the eigenvalue
_NULL_MAX_SKEWNESS = 1.5


@jit_compile
def _fill_shifted_cuts(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    degrees: np.ndarray,
    labels: np.ndarray,
    members: np.ndarray,
    outwards: bool,
    crossing_weights: np.ndarray,
    cuts: np.ndarray,
) -> None:
    """Set `cuts[n]` to the cut weight of the community `members` after n nodes have crossed its boundary.

    Nodes are added if `outwards` and removed otherwise, in order of the fraction of their degree that crosses the
    boundary. `crossing_weights` is a zeroed work array: a node's weight across the boundary, or -1 once it has crossed.
    """
    community = labels[members[0]]
    cut = 0.0
    visited = [np.int64(node) for node in members[:0]]  # an empty list whose type numba can infer
    for i in members:
        for entry in range(indptr[i], indptr[i + 1]):
            if labels[indices[entry]] != community:
                node = np.int64(indices[entry] if outwards else i)
                if crossing_weights[node] == 0:
                    visited.append(node)
                crossing_weights[node] += weights[entry]
                cut += weights[entry]
    queue = [(-crossing_weights[node] / degrees[node], node) for node in visited]
    heapq.heapify(queue)
    cuts[0] = cut
    step = 1
    while queue and step < len(cuts):
        node = heapq.heappop(queue)[1]
        if crossing_weights[node] >= 0:
            cut += degrees[node] - 2 * crossing_weights[node]
            cuts[step] = cut
            step += 1
            crossing_weights[node] = -1
            for entry in range(indptr[node], indptr[node + 1]):
                neighbour = np.int64(indices[entry])
                if crossing_weights[neighbour] >= 0 and (labels[neighbour] == community) != outwards:
                    if crossing_weights[neighbour] == 0:
                        visited.append(neighbour)
                    crossing_weights[neighbour] += weights[entry]
                    heapq.heappush(queue, (-crossing_weights[neighbour] / degrees[neighbour], neighbour))
    cuts[step:] = cut
    for node in visited:
        crossing_weights[node] = 0


def _compute_cut_ratios(narrow: sparse.csr_array, wide: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    """Return each community's maximum cut ratio, over boundary shifts of a sixth to a half of its size.

    The `wide` neighbour network bridges random gaps, but would blur a small community, which uses `narrow` instead.
    """
    narrow_arrays, wide_arrays = (
        (*get_csr_arrays(network), compute_degrees(network).astype(float)) for network in (narrow, wide)
    )
    crossing_weights = np.zeros(len(labels))
    ratios = []
    for members in group_by_label(labels):
        arrays = wide_arrays if len(members) > _WIDE_NEIGHBOUR_COUNT else narrow_arrays
        max_shift = min(len(members), len(labels) - len(members)) // 2
        cuts = np.empty((2, max_shift + 1))
        for outwards in (False, True):
            _fill_shifted_cuts(*arrays, labels, members, outwards, crossing_weights, cuts[int(outwards)])
        original_cut = cuts[0, 0]
        shifted_cut = cuts.mean(axis=0)[max_shift // 3 :].max()
        ratios.append(shifted_cut / original_cut if original_cut > _MIN_CUT_WEIGHT else np.inf)
    return np.array(ratios)


def find_separated_clusters(
    network: Matrix, views: Sequence[Matrix], alpha: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return each node's separated cluster in `network`, or -1. `network` fuses `views` with the weights `alpha`."""
    max_neighbour_count = max(2, network.shape[0] // 4 - 1)
    narrow = build_margin_graph(network, min(_NARROW_NEIGHBOUR_COUNT, max_neighbour_count))
    wide = build_margin_graph(network, min(_WIDE_NEIGHBOUR_COUNT, max_neighbour_count))
    labels = _merge_patches(narrow, wide, rng)
    for nodes in group_by_label(labels + 1)[1:]:
        is_testable = len(nodes) >= _MIN_TESTED_CLUSTER_SIZE
        if is_testable and has_cluster_structure([extract_subnetwork(view, nodes) for view in views], alpha, rng):
            labels[nodes] = -1
    return labels


def has_cluster_structure(views: Sequence[Matrix], alpha: np.ndarray, rng: np.random.Generator) -> bool:
    """Return whether the point cloud in `views` is skewed, or has a gap around a Louvain community at any resolution.

    `_merge_patches` is greedy, and also merges overlapping communities, whose gaps are weak in the raw edges. Diffusion
    deepens these gaps, and hardly changes the cut ratios within a unimodal cloud.
    """
    graphs = [build_margin_graph(view, DIFFUSION_NEIGHBOUR_COUNT) for view in views]
    mean_graph = fuse_views(graphs, alpha)
    if not compute_degrees(mean_graph).all():  # a point cloud has no isolated node
        return True
    diffused = build_margin_graph(fuse_diffusions(graphs, alpha, 2 * FUSED_NEIGHBOUR_COUNT), FUSED_NEIGHBOUR_COUNT)
    network = diffused + build_margin_graph(mean_graph, FUSED_NEIGHBOUR_COUNT)
    # Noise between views lowers the clustering of their mean, but not the dimension that this is a measure of.
    coefficients = [estimate_clustering_coefficient(SparsityPattern.from_csr(g), g.data, rng) for g in graphs]
    null_ratio = np.interp(alpha @ coefficients, _TESTED_CLUSTERING_COEFFICIENTS, _NULL_MAX_CUT_RATIOS)
    for resolution in _TESTED_RESOLUTIONS:
        labels = refine_labels(network, run_louvain(diffused, rng, resolution), rng, _SMOOTHING_RESOLUTION)
        sizes = np.bincount(labels)
        has_gap = _compute_cut_ratios(network, network, labels) > null_ratio + _SMALL_PATCH_MARGIN_NODES / sizes
        if len(sizes) > 1 and has_gap[sizes >= _MIN_TESTED_PATCH_SIZE].any():
            return True
    return _compute_max_skewness(mean_graph) > _NULL_MAX_SKEWNESS


def _compute_max_skewness(network: sparse.csr_array) -> float:
    """Return the largest absolute skewness of the slowest eigenvectors of the random walk on `network`.

    In a symmetric cloud they are odd functions of the coordinates, with no skewness. A small community skews one.
    """
    values, vectors = compute_spectrum_by_component(normalize_adjacency(network), _SKEWNESS_RANK, upper_bound=1.0)
    laplacian_values = np.maximum(1 - values[1:], 0)
    is_linear = laplacian_values <= _MAX_LINEAR_EIGENVALUE_RATIO * laplacian_values[0]
    stationary = compute_degrees(network) / network.sum()
    standardized = vectors[:, 1:][:, is_linear] / np.sqrt(stationary)[:, None]
    return float(np.abs(stationary @ standardized**3).max())


def _merge_patches(narrow: sparse.csr_array, wide: sparse.csr_array, rng: np.random.Generator) -> np.ndarray:
    """Merge each patch whose cut ratio is within chance with its closest neighbour, and return the labels.

    A merged patch whose cut ratio is not far above chance could be several overlapping communities, and gets -1.
    """
    labels = run_louvain(narrow, rng, max(1, narrow.shape[0] / _PATCH_SCALE_NODES))
    combined = narrow + 1e-4 * wide  # ensures that every patch with a finite cut ratio has a neighbour
    clustering = estimate_clustering_coefficient(SparsityPattern.from_csr(narrow), narrow.data, rng)
    null_ratio = np.interp(clustering, _NULL_CLUSTERING_COEFFICIENTS, _NULL_CUT_RATIOS)
    while True:
        labels = refine_labels(narrow, labels, rng, _SMOOTHING_RESOLUTION)
        ratios = _compute_cut_ratios(narrow, wide, labels)
        unseparated = np.flatnonzero(ratios < null_ratio + _SMALL_PATCH_MARGIN_NODES / np.bincount(labels))
        if not len(unseparated):
            return np.where(ratios[labels] >= _MIN_SEPARATED_CUT_RATIO, labels, -1)
        lowest_third = unseparated[np.argsort(ratios[unseparated], kind="stable")][: (len(unseparated) + 2) // 3]
        partners, _ = find_closest_communities(aggregate_network(combined, labels))
        mapping = np.arange(len(ratios))
        has_grown = np.zeros(len(ratios), bool)  # these need a new cut ratio before they merge into another patch
        for patch in lowest_third:
            if not has_grown[patch]:
                mapping[patch] = mapping[partners[patch]]
                has_grown[mapping[patch]] = True
        labels = mapping[labels]


def apply_separated_clusters(labels: np.ndarray, cluster_labels: np.ndarray) -> np.ndarray:
    """Override `labels` with the non-negative `cluster_labels` from `find_separated_clusters`.

    If only a small remainder of a community lies outside the clusters, it joins the cluster that holds most of it.
    """
    is_clustered = cluster_labels >= 0
    has_small_remainder = np.bincount(labels, ~is_clustered) < _MAX_REMAINDER_FRACTION * np.bincount(labels)
    overlap_counts = sparse.csr_array((is_clustered.astype(int), (labels, cluster_labels.clip(0))))
    cluster_labels = np.where(is_clustered, cluster_labels, overlap_counts.argmax(axis=1)[labels])
    is_overridden = is_clustered | has_small_remainder[labels]
    return renumber_labels(np.where(is_overridden, cluster_labels + len(has_small_remainder), labels))
