"""Gaussian mixtures with one shared covariance. Unlike k-means, they gain nothing by halving a large cluster."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

_RESTART_COUNT = 20
_GROUPS_PER_CLUSTER = 3  # of a start, so that a small cluster gets a group
_LLOYD_ITERATION_COUNT = 5
_EM_ITERATION_COUNT = 25
_COVARIANCE_SHRINKAGE = 0.15  # towards a sphere
_MAX_TRAINING_POINTS = 3000
_TINY = 1e-9


class MixtureFit(NamedTuple):
    log_likelihood: float
    labels: np.ndarray  # consecutive; a component that is the most probable for no point has no label


def compute_centroids(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the mean of the `points` of each of the consecutive `labels`."""
    return np.stack([np.bincount(labels, column) for column in points.T], axis=1) / np.bincount(labels)[:, None]


def assign_to_nearest(points: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """Return consecutive labels, in the order of the `centroids` that are the nearest to any point."""
    nearest = np.argmin(np.square(centroids).sum(axis=1) - 2 * points @ centroids.T, axis=1)
    return np.unique(nearest, return_inverse=True)[1]


def merge_pair(labels: np.ndarray, first: int, second: int) -> np.ndarray:
    return np.unique(np.where(labels == second, first, labels), return_inverse=True)[1]


def seed_groups(points: np.ndarray, group_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return the groups around k-means++ seeds, which a small and distant cluster is likely to get one of."""
    seeds = [points[rng.integers(len(points))]]
    distances = np.square(points - seeds[0]).sum(axis=1)
    while len(seeds) < group_count and distances.any():
        seeds.append(points[rng.choice(len(points), p=distances / distances.sum())])
        distances = np.minimum(distances, np.square(points - seeds[-1]).sum(axis=1))
    return assign_to_nearest(points, np.array(seeds))


def _invert_covariance(covariance: np.ndarray) -> np.ndarray:
    sphere = (covariance.trace() / len(covariance) + _TINY) * np.eye(len(covariance))
    return np.linalg.inv((1 - _COVARIANCE_SHRINKAGE) * covariance + _COVARIANCE_SHRINKAGE * sphere)


def refine_mixture(points: np.ndarray, precisions: np.ndarray, labels: np.ndarray) -> MixtureFit:
    """Run expectation maximisation from the partition `labels`. Each point's covariance is divided by its precision."""
    posterior = np.eye(labels.max() + 1)[labels]
    weighted_points = points * precisions[:, None]
    scatter = points.T @ weighted_points
    for _ in range(_EM_ITERATION_COUNT):
        weights = precisions @ posterior + _TINY
        means = posterior.T @ weighted_points / weights[:, None]
        inverse = _invert_covariance((scatter - (means.T * weights) @ means) / len(points))
        slopes = means @ inverse
        scores = weighted_points @ slopes.T - np.outer(precisions, (slopes * means).sum(axis=1) / 2)
        scores += np.log(posterior.mean(axis=0) + _TINY)
        max_scores = scores.max(axis=1, keepdims=True)
        posterior = np.exp(scores - max_scores)
        totals = posterior.sum(axis=1, keepdims=True)
        posterior /= totals
    shared_terms = len(points) * np.linalg.slogdet(inverse).logabsdet - (inverse * scatter).sum()
    labels = np.unique(posterior.argmax(axis=1), return_inverse=True)[1]
    return MixtureFit(float((max_scores + np.log(totals)).sum() + shared_terms / 2), labels)


def _merge_groups(points: np.ndarray, labels: np.ndarray, cluster_count: int) -> np.ndarray:
    """Merge groups until `cluster_count` remain, each time the two that cost the least classification likelihood."""
    while labels.max() >= cluster_count:
        centroids = compute_centroids(points, labels)
        sizes = np.bincount(labels)
        merged_sizes = sizes + sizes[:, None]
        residuals = points - centroids[labels]
        offsets = centroids - centroids[:, None]
        distances = (offsets @ _invert_covariance(residuals.T @ residuals / len(points)) * offsets).sum(axis=2)
        added_scatter = sizes * sizes[:, None] / merged_sizes * distances
        entropy_gain = xlogy(merged_sizes, merged_sizes) - np.add.outer(xlogy(sizes, sizes), xlogy(sizes, sizes))
        costs = len(points) / 2 * np.log1p(added_scatter / len(points)) - entropy_gain
        np.fill_diagonal(costs, np.inf)
        labels = merge_pair(labels, *divmod(int(costs.argmin()), len(costs)))
    return labels


def fit_mixture(points: np.ndarray, precisions: np.ndarray, cluster_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return the labels of the most likely of several fits. There are fewer labels only if points coincide."""
    rows = rng.permutation(len(points))[: max(_MAX_TRAINING_POINTS, cluster_count)]
    training_points = points[rows]
    fits = []
    for _ in range(_RESTART_COUNT):
        labels = seed_groups(training_points, _GROUPS_PER_CLUSTER * cluster_count, rng)
        for _ in range(_LLOYD_ITERATION_COUNT):
            labels = assign_to_nearest(training_points, compute_centroids(training_points, labels))
        labels = _merge_groups(training_points, labels, cluster_count)
        fits.append(refine_mixture(training_points, precisions[rows], labels))
        fits.append(MixtureFit(-np.inf, labels))  # in case every refinement loses a component
    labels = max(fits, key=lambda fit: (fit.labels.max(), fit.log_likelihood)).labels
    residuals = training_points - compute_centroids(training_points, labels)[labels]
    whitening = np.linalg.cholesky(_invert_covariance(residuals.T @ residuals / len(residuals)))
    labels = assign_to_nearest(points @ whitening, compute_centroids(training_points, labels) @ whitening)
    refined_labels = refine_mixture(points, precisions, labels).labels
    return refined_labels if refined_labels.max() == labels.max() else labels
