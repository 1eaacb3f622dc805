"""Prior weights for the bin edges, learned from where this map's high boundary scores lie.

In real maps they concentrate in well-covered, active regions, and weighting the edges there raises the power. Where a
map shows no such trend, the weights stay at one.
"""

from collections.abc import Sequence

import numpy as np

from hiclear.analyses.call import fitted_constants
from hiclear.analyses.call.boundaries.scores import BoundaryScores, compute_flank_sums, mark_testable_edges
from hiclear.model.chromosome import ChromosomeModel

_LOCAL_COVERAGE_BANDWIDTHS = 4
_REGIONAL_COVERAGE_BANDWIDTHS = 200  # coverage that varies more slowly reflects copy number or capture, not activity
_NEIGHBOURHOOD_BANDWIDTHS = 8
_EXCLUDED_BANDWIDTHS = 3  # left out of the neighbourhood, so that an edge's own noise cannot raise its weight
_RIDGE_PENALTY = 3.0
_ITERATION_COUNT = 12
_MIN_SIGNAL_TO_NOISE = 0.1


def _compute_mean_coverage(model: ChromosomeModel, radius_bandwidths: float) -> np.ndarray:
    """Return the mean coverage of the valid bins around each edge."""
    radius_bins = round(radius_bandwidths * model.scale.bandwidth_bins)
    edges = np.arange(len(model.coverage) + 1)
    cumulative = np.pad(np.cumsum([model.coverage, model.coverage > 0], axis=1), ((0, 0), (1, 0)))
    at_stop, at_start = (cumulative.take(edges + offset, 1, mode="clip") for offset in (radius_bins, -radius_bins))
    total, bin_count = at_stop - at_start
    return (total + 1e-6) / (bin_count + 1e-6)


def _compute_covariates(scores: BoundaryScores, model: ChromosomeModel) -> np.ndarray:
    """Return two columns per edge: the log of its relative coverage, and of the relative size of nearby scores."""
    bandwidth_bins = model.scale.bandwidth_bins
    distances = np.arange(int(3 * _NEIGHBOURHOOD_BANDWIDTHS * bandwidth_bins)) / bandwidth_bins
    weights = np.exp(-0.5 * (distances / _NEIGHBOURHOOD_BANDWIDTHS) ** 2) * (distances > _EXCLUDED_BANDWIDTHS)

    def sum_neighbourhood(edge_values: np.ndarray) -> np.ndarray:
        upstream, downstream = compute_flank_sums(edge_values, weights)
        return upstream[1:] + downstream[:-1]

    is_testable = mark_testable_edges(model)
    magnitude = abs(scores.values) * is_testable
    mean_magnitude = max(magnitude.sum() / max(is_testable.sum(), 1), 1e-12)
    activity = sum_neighbourhood(magnitude) / (sum_neighbourhood(is_testable) + 1e-9) / mean_magnitude
    local_coverage = _compute_mean_coverage(model, _LOCAL_COVERAGE_BANDWIDTHS)
    coverage = local_coverage / _compute_mean_coverage(model, _REGIONAL_COVERAGE_BANDWIDTHS)
    return np.log(np.column_stack([coverage.clip(0.5, 2), activity.clip(0.3, 3)]))


def fit_prior_slopes(scores: Sequence[BoundaryScores], models: Sequence[ChromosomeModel]) -> tuple[float, float]:
    """Regress the log of the scores' noise-free variance on the covariates, by ridge quasi-likelihood."""
    is_testable = np.concatenate([mark_testable_edges(model) for model in models])
    covariates = np.concatenate([_compute_covariates(*pair) for pair in zip(scores, models, strict=True)])[is_testable]
    noise = np.concatenate([region_scores.variance for region_scores in scores])[is_testable]
    excess = np.concatenate([region_scores.values for region_scores in scores])[is_testable] ** 2 - noise
    if not excess.sum() > _MIN_SIGNAL_TO_NOISE * noise.sum():
        return 0.0, 0.0
    design = np.column_stack([np.ones(len(noise)), covariates])
    penalty = np.diag([1e-6, _RIDGE_PENALTY, _RIDGE_PENALTY])
    coefficients = np.array([np.log(excess.mean()), 0, 0])
    for _ in range(_ITERATION_COUNT):
        signal = np.exp(design @ coefficients)
        weights = signal / (signal + noise) ** 2
        gradient = design.T @ ((excess - signal) * weights) - penalty @ coefficients
        coefficients += np.linalg.solve((design.T * signal * weights) @ design + penalty, gradient).clip(-1, 1)
    return max(float(coefficients[1]), 0), max(float(coefficients[2]), 0)


def compute_prior_weights(scores: BoundaryScores, model: ChromosomeModel, slopes: tuple[float, float]) -> np.ndarray:
    """Return the factor on each edge's z-score."""
    weights = np.exp(_compute_covariates(scores, model) @ np.array(slopes) / 2)
    return weights.clip(1 / fitted_constants.MAX_PRIOR_WEIGHT, fitted_constants.MAX_PRIOR_WEIGHT)
