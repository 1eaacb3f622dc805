"""The clusters of an embedding. Two groups stay apart only if the density between them has a significant valley."""

from itertools import combinations

import numpy as np
from scipy.special import xlogy

from hiclear.analyses.cells.embedding import Embedding
from hiclear.analyses.cells.mixture import (
    assign_to_nearest,
    compute_centroids,
    fit_mixture,
    merge_pair,
    refine_mixture,
    seed_groups,
)

_MAX_INITIAL_GROUPS = 80
_CELLS_PER_INITIAL_GROUP = 8
_MIN_Z_SCORE = 3.5  # the search over intervals reaches 3 in about 5% of unimodal clouds
_MIN_ADDED_Z_SCORE = 2.0  # of a cluster that the likelihood supports as well
_MIN_ADDED_CLUSTER_SIZE = 5  # a mixture also gains by isolating a few outliers
_MIN_RELATIVE_SCATTER = 0.25  # between two clusters, relative to the scatter along the first noise component
_MAX_DENSITY_RATIO = 0.6  # of a valley to its lower peak; among thousands of cells, any ripple is significant
# Histogram edges along the line between two centroids, which lie at 0 and 1, and every interval between two edges.
_EDGES = np.arange(-3, 14) / 10
_STARTS, _STOPS = np.triu_indices(len(_EDGES), 1)
_VALLEYS = np.flatnonzero((_EDGES[_STARTS] >= 0) & (_EDGES[_STOPS] <= 1))[:, None]


def score_valley(first: np.ndarray, second: np.ndarray) -> float:
    """Return the z-score of the most significant density valley between two groups of points, or 0 if there is none.

    Under a single mode, no interval is less dense than both an interval on its left and one on its right. Two
    intervals are compared by the likelihood ratio of their Poisson rates.
    """
    origin = first.mean(axis=0)
    axis = second.mean(axis=0) - origin
    if not axis.any():
        return 0.0
    positions = (np.concatenate([first, second]) - origin) @ axis / (axis @ axis)
    cumulative_counts = np.searchsorted(np.sort(positions), _EDGES)
    counts = cumulative_counts[_STOPS] - cumulative_counts[_STARTS]
    widths = _STOPS - _STARTS
    densities = counts / widths
    log_likelihoods = xlogy(counts, densities)
    joint_counts = counts[_VALLEYS] + counts
    null_log_likelihoods = xlogy(joint_counts, joint_counts / (widths[_VALLEYS] + widths))
    deviances = 2 * (log_likelihoods[_VALLEYS] + log_likelihoods - null_log_likelihoods)
    deviances *= densities[_VALLEYS] < _MAX_DENSITY_RATIO * densities
    left = np.max(deviances, axis=1, where=_STARTS[_VALLEYS] >= _STOPS, initial=0)
    right = np.max(deviances, axis=1, where=_STOPS[_VALLEYS] <= _STARTS, initial=0)
    return float(np.sqrt(np.minimum(left, right).max()))


def _find_unseparated_pair(points: np.ndarray, labels: np.ndarray) -> tuple[int, int] | None:
    """Return the closest two groups without a significant valley between them."""
    centroids = compute_centroids(points, labels)
    pairs = np.transpose(np.triu_indices(len(centroids), 1))
    distances = np.square(centroids[pairs[:, 0]] - centroids[pairs[:, 1]]).sum(axis=1)
    for first, second in pairs[np.argsort(distances, kind="stable")].tolist():
        if score_valley(points[labels == first], points[labels == second]) < _MIN_Z_SCORE:
            return first, second
    return None


def find_modes(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Split `points` into many small groups, and merge them until a valley separates every pair. Return the labels."""
    labels = seed_groups(points, min(max(4, len(points) // _CELLS_PER_INITIAL_GROUP), _MAX_INITIAL_GROUPS), rng)
    while pair := _find_unseparated_pair(points, labels):
        labels = assign_to_nearest(points, compute_centroids(points, merge_pair(labels, *pair)))
    return labels


def _merge_negligible_splits(embedding: Embedding, labels: np.ndarray) -> np.ndarray:
    """Merge clusters that differ by much less than noise. Any slight shift gives a narrow cluster a valley."""
    points = embedding.coordinates
    noise_component = points[:, embedding.significant_count : embedding.significant_count + 1]
    min_scatter = _MIN_RELATIVE_SCATTER * np.square(noise_component).sum()
    while labels.any():
        centroids = compute_centroids(points, labels)
        inverse_sizes = 1 / np.bincount(labels)
        scatters = np.square(centroids - centroids[:, None]).sum(axis=2) / np.add.outer(inverse_sizes, inverse_sizes)
        np.fill_diagonal(scatters, np.inf)
        if scatters.min() >= min_scatter:
            break
        labels = merge_pair(labels, *divmod(int(scatters.argmin()), len(scatters)))
    return labels


def _add_small_clusters(embedding: Embedding, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add clusters while the Bayesian information criterion improves and a valley separates every pair.

    About ten cells are too few for a significant valley. The criterion alone would split any cluster that is not
    Gaussian, such as a gradient.
    """
    points = embedding.coordinates
    penalty = (points.shape[1] + 1) / 2 * np.log(len(points))
    fit = refine_mixture(points, embedding.precisions, labels)
    while 1 < (cluster_count := int(fit.labels.max()) + 1) < len(points):
        candidate = refine_mixture(
            points, embedding.precisions, fit_mixture(points, embedding.precisions, cluster_count + 1, rng)
        )
        if candidate.labels.max() < cluster_count or candidate.log_likelihood < fit.log_likelihood + penalty:
            break
        min_size = min(_MIN_ADDED_CLUSTER_SIZE, int(np.bincount(fit.labels).min()))
        if np.bincount(candidate.labels).min() < min_size:
            break
        leading = points[:, : max(embedding.significant_count, cluster_count)]
        groups = [leading[candidate.labels == label] for label in range(cluster_count + 1)]
        if any(score_valley(*pair) < _MIN_ADDED_Z_SCORE for pair in combinations(groups, 2)):
            break
        fit = candidate
    return fit.labels


def cluster_cells(embedding: Embedding, cluster_count: int | None, rng: np.random.Generator) -> np.ndarray:
    """Return each cell's cluster, numbered by descending size. A `cluster_count` of None is estimated."""
    points = embedding.coordinates
    if cluster_count is not None:
        labels = fit_mixture(points, embedding.precisions, cluster_count, rng)
    elif embedding.significant_count:
        # In noise components, a partition can always be placed at a chance valley.
        labels = find_modes(points[:, : embedding.significant_count], rng)
        labels = _add_small_clusters(embedding, _merge_negligible_splits(embedding, labels), rng)
    else:
        labels = np.zeros(len(points), np.int64)
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]
