"""Splitting a compartment in two across the genome, with the solver of Wang et al. (2016).

A view embeds every bin in a few dimensions, from one replicate's cis or trans contacts. The solver fuses the views into
one network over a sample of the bins, under a penalty that favours two communities. Every bin is then assigned to the
community with the nearer centroid.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hiclear.analyses.compartments.anchors import split_by_otsu_threshold
from hiclear.solver.loop import Problem, Projection, Schedule, solve
from hiclear.solver.parameters import estimate_beta

ITERATION_COUNT = 4
GAMMA = 0.5  # the temperature of the view weights α, in units of a view's mean squared distance
_MAX_SAMPLED_BINS = 200
_NEIGHBOR_FRACTION = 0.3
_INITIAL_LAMBDA_OVER_BETA = 1.0


class Subcompartments(NamedTuple):
    numbers: np.ndarray  # for each bin: 1 in the more active half, 2 in the other, 0 if its compartment is not split
    view_names: list[str]
    view_weights: dict[str, list[float]]  # α, for each compartment that is split


def _compute_leading_eigenvectors(network: np.ndarray) -> np.ndarray:
    """Return the two leading eigenvectors of D^-½ S D^-½ (the paper's F), in ascending order of eigenvalue."""
    symmetric = network + network.T
    root_degree = np.sqrt(symmetric.sum(axis=1))
    return np.linalg.eigh(symmetric / root_degree / root_degree[:, None])[1][:, -2:]


def _find_two_communities(views: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each row of the `views` is in the second community, and the view weights."""
    node_count = len(views[0])
    similarities = [-((view[:, None] - view) ** 2).sum(axis=2).ravel() / 2 for view in views]
    no_self_loops = np.where(np.eye(node_count), -np.inf, 0).ravel()
    problem = Problem(np.arange(node_count + 1) * node_count, similarities, no_self_loops)
    equal_weights = np.full(len(views), 1 / len(views))
    beta = estimate_beta(
        problem.compute_affinity(equal_weights), problem.indptr, round(_NEIGHBOR_FRACTION * node_count)
    )

    def compute_projection(network: np.ndarray) -> Projection:
        basis = _compute_leading_eigenvectors(network.reshape(node_count, node_count))
        return Projection((basis @ basis.T).ravel())

    def score_views(network: np.ndarray) -> tuple[np.ndarray, float]:
        return np.array([similarity @ network / node_count for similarity in similarities]), GAMMA

    schedule = Schedule(beta, _INITIAL_LAMBDA_OVER_BETA * beta, ITERATION_COUNT)
    solution = solve(problem, schedule, compute_projection, score_views=score_views)
    basis = _compute_leading_eigenvectors(solution.network.reshape(node_count, node_count))
    directions = basis / np.maximum(np.linalg.norm(basis, axis=1, keepdims=True), 1e-300)
    directions -= directions.mean(axis=0)
    principal_axis = np.linalg.eigh(directions.T @ directions)[1][:, -1]
    return split_by_otsu_threshold(directions @ principal_axis), solution.alpha


def _bisect_compartment(views: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Cluster a sample of the rows of `views`. Return whether each row is nearer the second centroid, and α."""
    views = [(view - view.mean(axis=0)) / max(np.sqrt(view.var(axis=0).sum()), 1e-300) for view in views]
    bin_count = len(views[0])
    sample = np.linspace(0, bin_count - 1, min(_MAX_SAMPLED_BINS, bin_count)).astype(int)
    is_second, view_weights = _find_two_communities([view[sample] for view in views])
    coordinates = np.hstack([np.sqrt(weight) * view for weight, view in zip(view_weights, views, strict=True)])
    centroids = [coordinates[sample][members].mean(axis=0) for members in (~is_second, is_second)]
    return (coordinates - np.mean(centroids, axis=0)) @ (centroids[1] - centroids[0]) > 0, view_weights


def split_compartments(
    compartment_masks: Mapping[str, np.ndarray], activity: np.ndarray, views: Mapping[str, np.ndarray]
) -> Subcompartments:
    """Split each compartment in `compartment_masks`. The half with the higher mean `activity` is number 1.

    Each of `views` has a row for each bin.
    """
    numbers = np.zeros(len(activity), int)
    weights_by_compartment = {}
    for compartment, members in compartment_masks.items():
        is_second, view_weights = _bisect_compartment([view[members] for view in views.values()])
        if is_second.any() and not is_second.all():
            second_is_more_active = activity[members][is_second].mean() > activity[members][~is_second].mean()
            numbers[members] = np.where(is_second == second_is_more_active, 1, 2)
            weights_by_compartment[compartment] = view_weights.round(3).tolist()
    return Subcompartments(numbers, list(views), weights_by_compartment)
