"""The boundary score: the step in directionality from upstream to downstream of a bin edge.

Edge i lies between bins i - 1 and i.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hiclear.analyses.call.boundaries.directionality import Directionality
from hiclear.core.band import get_diagonal_offsets
from hiclear.core.intervals import find_runs
from hiclear.model.chromosome import ChromosomeModel


class BoundaryScores(NamedTuple):
    """The score of every bin edge, on one scale."""

    values: np.ndarray
    variance: np.ndarray  # of the noise
    roughness: float  # sqrt((1 - r) / (1 + r)), where r is the correlation of the noise at adjacent edges


class ScoreMoments(NamedTuple):
    """Weighted sums over the testable edges."""

    edge_count: float
    signal: float  # squared scores, less their noise variance
    noise: float
    third_moment: float  # cubed scores, to which symmetric noise adds nothing


def compute_flank_weights(width_bins: float) -> np.ndarray:
    """Return Gaussian weights for the bins on one side of an edge, the nearest first. They sum to one."""
    weights = np.exp(-(((np.arange(int(3 * width_bins + 1)) + 0.5) / width_bins) ** 2))
    return weights / weights.sum()


def compute_flank_sums(bin_values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the weighted sums of `bin_values` upstream and downstream of each bin edge.

    `weights[0]` applies to the bin adjacent to the edge. Both arrays have length `len(bin_values) + 1`.
    """
    padded = np.pad(bin_values.astype(float), len(weights))
    upstream = np.convolve(padded[: -len(weights)], weights, "valid")
    downstream = np.correlate(padded[len(weights) :], weights, "valid")
    return upstream, downstream


def _compute_bridged_flank_sums(bin_values: np.ndarray, weights: np.ndarray, model: ChromosomeModel) -> np.ndarray:
    """Return `compute_flank_sums` with short gaps removed. All the edges of such a gap get the same sums."""
    is_kept = ~model.bridged_bins
    return np.take(compute_flank_sums(bin_values[is_kept], weights), np.append(0, np.cumsum(is_kept)), axis=1)


def mark_testable_edges(model: ChromosomeModel) -> np.ndarray:
    """Mark the edges between two valid bins. A short gap counts as one edge, at its middle."""
    valid_bins = np.pad(model.coverage > 0, 1)
    is_testable = valid_bins[:-1] & valid_bins[1:]
    is_testable[find_runs(model.bridged_bins).sum(axis=1) // 2] = True
    return is_testable


def compute_boundary_scores(
    directionality: Directionality, model: ChromosomeModel, width_bins: float
) -> BoundaryScores:
    """Return the step in `directionality` between flanks of about `width_bins`, and its noise."""
    weights = compute_flank_weights(width_bins)
    upstream, downstream = _compute_bridged_flank_sums(directionality.values, weights, model)
    step_filter = np.concatenate([-weights[::-1], weights])
    # A read that joins two bins moves their directionalities opposite ways, so their noise is anticorrelated.
    noise_fractions = directionality.noise_fractions
    correlation = (get_diagonal_offsets(len(noise_fractions) // 2) == 0) - noise_fractions
    autocovariance = np.convolve(np.correlate(step_filter, step_filter, "full"), correlation)
    lag_0, lag_1 = autocovariance[len(autocovariance) // 2 :][:2]
    independent_variance = _compute_bridged_flank_sums(directionality.variance, weights**2, model).sum(axis=0)
    variance = independent_variance * lag_0 / (step_filter @ step_filter)
    return BoundaryScores(downstream - upstream, variance, float(np.sqrt((lag_0 - lag_1) / (lag_0 + lag_1))))


def compute_score_moments(scores: BoundaryScores, model: ChromosomeModel) -> ScoreMoments:
    is_testable = mark_testable_edges(model)
    values = scores.values[is_testable]
    noise = scores.variance[is_testable]
    # Low-coverage edges would otherwise dominate every sum.
    weights = np.minimum(1, np.median(noise) / noise) if len(noise) else noise
    return ScoreMoments(weights.sum(), weights @ (values**2 - noise), weights @ noise, weights @ values**3)


def find_local_maxima(values: np.ndarray, radius: int) -> np.ndarray:
    """Return the indices of the positive values that are the largest within `radius`. Of tied ones the first counts."""
    padded = np.pad(values, (radius, radius + 1))
    previous_values = padded[radius - 1 : -radius - 2]
    next_values = padded[radius + 1 : -radius]
    candidates = np.flatnonzero((values > 0) & (values > previous_values) & (values >= next_values))
    return candidates[sliding_window_view(padded, 2 * radius + 1)[candidates].argmax(axis=1) == radius]
