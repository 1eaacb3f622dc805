"""What is chosen once for a whole map, on sampled regions of it: the bandwidth, the replicate weights and the prior."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hiclear.analyses.call import defaults, fitted_constants
from hiclear.analyses.call.boundaries.directionality import Directionality, compute_raw_directionality
from hiclear.analyses.call.boundaries.networks import compute_noise_fractions
from hiclear.analyses.call.boundaries.prior import fit_prior_slopes
from hiclear.analyses.call.boundaries.scores import (
    BoundaryScores,
    ScoreMoments,
    compute_boundary_scores,
    compute_score_moments,
)
from hiclear.analyses.call.boundaries.significance import rank_boundaries
from hiclear.model.chromosome import ChromosomeModel
from hiclear.model.scale import ScaleParameters
from hiclear.solver.parameters import compute_view_weights

_MIN_SKEWNESS = 0.25
_MIN_EXTRA_BOUNDARIES = 4
_MIN_RELIABLE_BOUNDARY_COUNT = 15
_MIN_SIGNAL_TO_NOISE = 0.05


@dataclass(frozen=True)
class Calibration:
    alpha: dict[int, float]  # the weight of each map, by input index
    prior_slopes: tuple[float, float]
    noise_fraction: float  # of the boundary scores' variance

    def get_replicate_weights(self, model: ChromosomeModel) -> np.ndarray:
        """Return α for the maps that have this chromosome. A map that the sampled regions lacked gets the mean."""
        alpha = np.array([self.alpha.get(replicate.map_index, 1 / len(self.alpha)) for replicate in model.replicates])
        return alpha / alpha.sum()


class ScaleStatistics(NamedTuple):
    """What one bandwidth finds in the sampled regions."""

    boundary_count: int
    spacing_bandwidths: float
    skewness: float  # of the noise-free boundary scores, so that it does not depend on coverage


def _sum_moments(scores: Sequence[BoundaryScores], models: Sequence[ChromosomeModel]) -> ScoreMoments:
    return ScoreMoments(*np.sum([compute_score_moments(*pair) for pair in zip(scores, models, strict=True)], axis=0))


def _learn_alpha(models: Sequence[ChromosomeModel], by_region: Sequence[list[Directionality]]) -> dict[int, float]:
    """Run the paper's α step. A map's agreement is its log signal-to-noise ratio, which its own noise cannot raise."""
    moments_by_input: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(len(ScoreMoments._fields)))
    for model, by_replicate in zip(models, by_region, strict=True):
        for replicate, directionality in zip(model.replicates, by_replicate, strict=True):
            scores = compute_boundary_scores(directionality, model, model.scale.boundary_scales_bins[1])
            moments_by_input[replicate.map_index] += compute_score_moments(scores, model)
    _, signal, noise, _ = np.transpose(list(moments_by_input.values()))
    ratios = np.maximum(signal / (noise + 1e-30), _MIN_SIGNAL_TO_NOISE)
    return dict(zip(moments_by_input, compute_view_weights(np.log(ratios), 1.0).tolist(), strict=True))


def _compute_fused_scores(models: Sequence[ChromosomeModel]) -> tuple[dict[int, float], list[BoundaryScores]]:
    """Return α, and each region's boundary scores on the finest scale, without running the solver."""
    by_region = [compute_raw_directionality(model) for model in models]
    alpha = _learn_alpha(models, by_region)
    scores = []
    for model, by_replicate in zip(models, by_region, strict=True):
        weights = np.array([alpha[replicate.map_index] for replicate in model.replicates])
        weights /= weights.sum()
        values, variance, _ = zip(*by_replicate, strict=True)
        fused = Directionality(
            weights @ np.array(values), weights**2 @ np.array(variance), compute_noise_fractions(model)
        )
        scores.append(compute_boundary_scores(fused, model, model.scale.boundary_scales_bins[0]))
    return alpha, scores


def calibrate(models: Sequence[ChromosomeModel]) -> Calibration:
    """Fit the genome-wide settings to the models of the sampled regions."""
    alpha, scores = _compute_fused_scores(models)
    _, signal, noise, _ = _sum_moments(scores, models)
    return Calibration(alpha, fit_prior_slopes(scores, models), float(noise / max(signal + noise, noise, 1e-30)))


def measure_scale(models: Sequence[ChromosomeModel]) -> ScaleStatistics:
    """Call boundaries in the sampled regions on the finest scale alone, which is fast."""
    if not models:
        return ScaleStatistics(0, np.inf, 0.0)
    _, scores = _compute_fused_scores(models)
    boundary_count = 0
    for region_scores, model in zip(scores, models, strict=True):
        peaks = rank_boundaries([region_scores], np.ones(len(region_scores.values)), model)
        boundary_count += int(np.count_nonzero(peaks.q_value <= defaults.FDR))
    edge_count, signal, noise, third_moment = _sum_moments(scores, models)
    skewness = third_moment * edge_count**0.5 / (max(signal, 0.2 * noise) ** 1.5 + 1e-30)
    spacing = edge_count / models[0].scale.bandwidth_bins / max(boundary_count, 1)
    return ScaleStatistics(boundary_count, spacing, float(skewness))


def choose_scale(
    scales: Sequence[ScaleParameters], measure_scale: Callable[[ScaleParameters], ScaleStatistics]
) -> tuple[ScaleParameters, dict[ScaleParameters, ScaleStatistics]]:
    """Step from `scales[0]` through the finer scales after it. Return the best, and the statistics of all those tried.

    A high-coverage map has somewhat more boundaries at every finer scale, so a step must gain many, unless the
    boundaries are too crowded for the bandwidth. The scores' skewness shows that at any coverage: the directionality
    rises sharply at a boundary and falls slowly after it, and too broad a bandwidth blurs this. So does one that is too
    fine, which picks up the positions of restriction sites within the bins.
    """
    best = scales[0]
    statistics = {best: measure_scale(best)}
    for scale in scales[1:]:
        current = statistics[best]
        finer = statistics[scale] = measure_scale(scale)
        required_count: float = current.boundary_count
        if current.spacing_bandwidths >= fitted_constants.CROWDED_SPACING_BANDWIDTHS:
            required_gain = fitted_constants.MIN_GAIN_PER_HALVING ** np.log2(best.bandwidth_bp / scale.bandwidth_bp)
            required_count = required_gain * current.boundary_count + _MIN_EXTRA_BOUNDARIES
        min_skewness = (
            fitted_constants.MIN_DEFAULT_SKEWNESS if best == scales[0] else fitted_constants.MIN_FINER_SKEWNESS
        )
        is_reliable = current.boundary_count >= _MIN_RELIABLE_BOUNDARY_COUNT
        is_blurred = current.skewness < min_skewness
        is_sharper = finer.skewness > current.skewness and scale.bandwidth_bins >= 1 and is_reliable
        if finer.skewness > _MIN_SKEWNESS and (finer.boundary_count >= required_count or (is_blurred and is_sharper)):
            best = scale
        elif is_reliable:
            break
    return best, statistics
