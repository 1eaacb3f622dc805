"""Testing the peaks of the boundary score: evidence from all scales, under one false discovery rate.

The null is a region without a boundary. Its scores vary by the map's noise, which the model gives for each edge, and by
the variation inside any domain. Nothing is drawn at random.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hiclear.analyses.call import fitted_constants
from hiclear.analyses.call.boundaries.scores import BoundaryScores, find_local_maxima, mark_testable_edges
from hiclear.model.chromosome import ChromosomeModel
from hiclear.stats.fdr import round_q_values
from hiclear.stats.isotonic import fit_isotonic

_MIN_PEAK_DISTANCE_BANDWIDTHS = 1.6
_Z_GRID = np.linspace(0, 5, 201) ** 2
_PRIOR_STRATUM_COUNT = 3
_WEIGHT_QUANTILE_COUNT = 6
_NORMAL_MASS_0_TO_1 = 0.341
_FIRST_CALL_PENALTY = 6  # a chromosome's first few calls need far more evidence, so that one without domains gets none
_MAX_LOCAL_FDR_FACTOR = 4  # a call's local false discovery rate may be this many times the q-value


class Boundaries(NamedTuple):
    edge: np.ndarray  # bin edge indices
    strength: np.ndarray  # the boundary score on the finest scale
    z: np.ndarray  # the fused z-score, by which they are ranked
    q_value: np.ndarray

    def select(self, mask: np.ndarray) -> Boundaries:
        return Boundaries(*(column[mask] for column in self))


def compute_peak_rate(z: np.ndarray, roughness: float) -> np.ndarray:
    """Return the rate per edge at which Gaussian noise crosses `z` upwards: twice Owen's T, by the midpoint rule."""
    nodes = 1 + ((np.arange(8) + 0.5) / 8 * roughness) ** 2
    return roughness / np.pi * (np.exp(-0.5 * z[..., None] ** 2 * nodes) / nodes).mean(axis=-1)


def _compute_q_values(expected_false: np.ndarray) -> np.ndarray:
    """Return q-values from the number of false calls that is expected among the best 1, 2, ... peaks.

    Many significant boundaries would otherwise admit a tail of mostly false ones at the same overall rate, so a q-value
    also rises with the peak's local false discovery rate.
    """
    call_counts = np.arange(1, len(expected_false) + 1)
    rates = expected_false / call_counts * (1 + _FIRST_CALL_PENALTY / call_counts)
    tail_fdr = np.minimum.accumulate(rates[::-1])[::-1]
    local_fdr = fit_isotonic(np.diff(expected_false, prepend=0))
    return np.maximum(tail_fdr, local_fdr / _MAX_LOCAL_FDR_FACTOR).clip(max=1)


def _assign_broad_peaks(peaks: np.ndarray, peak_z: np.ndarray, broad_z: np.ndarray, radius: int) -> np.ndarray:
    """Return the z-score that a broad scale gives each fine peak, or zero.

    Each peak of `broad_z` supports one of the fine `peaks` within `radius`: the one that is highest on both scales.
    """
    broad_peaks = find_local_maxima(broad_z, radius)
    candidates = np.arange(-radius, radius + 1) + broad_peaks[:, None]
    combined_z = np.zeros(len(broad_z))
    combined_z[peaks] = peak_z + broad_z[peaks] / 2
    best = combined_z.take(candidates, mode="clip").argmax(axis=1)
    supported = candidates[np.arange(len(broad_peaks)), best].clip(0, len(broad_z) - 1)
    support = np.zeros(len(broad_z))
    np.maximum.at(support, supported, broad_z[broad_peaks])
    return support[peaks]


def _count_false_peaks(z: np.ndarray, prior_weights: np.ndarray, roughness: float) -> np.ndarray:
    """Return the expected number of noise peaks above each value of `_Z_GRID`.

    Real domains leave fewer null edges, and fewest where the prior is high. In each stratum of the prior, their number
    is estimated from the edges with a z-score between 0 and 1.
    """
    false_counts = np.zeros(len(_Z_GRID))
    quantiles = (np.arange(_WEIGHT_QUANTILE_COUNT) + 0.5) / _WEIGHT_QUANTILE_COUNT
    for stratum in np.array_split(np.argsort(prior_weights, kind="stable"), min(_PRIOR_STRATUM_COUNT, len(z))):
        low_count = np.count_nonzero((z[stratum] > 0) & (z[stratum] < 1))
        null_count = min(len(stratum), (low_count + 1) / _NORMAL_MASS_0_TO_1)
        weights = np.quantile(prior_weights[stratum], quantiles)
        false_counts += null_count * compute_peak_rate(_Z_GRID[:, None] / weights, roughness).mean(axis=1)
    return false_counts


def rank_boundaries(
    by_scale: Sequence[BoundaryScores], prior_weights: np.ndarray, model: ChromosomeModel
) -> Boundaries:
    """Return every peak of the finest scale, `by_scale[0]`, with its q-value. `prior_weights` apply to that scale."""
    edges = np.flatnonzero(mark_testable_edges(model))
    radius = max(1, round(_MIN_PEAK_DISTANCE_BANDWIDTHS * model.scale.bandwidth_bins) - 1)
    peaks = find_local_maxima(by_scale[0].values[edges], radius)
    if not len(peaks):
        return Boundaries(peaks, *np.zeros((3, 0)))
    evidence: list[np.ndarray] = []
    false_counts = np.zeros(len(_Z_GRID))
    scales = zip(by_scale, fitted_constants.INTRA_DOMAIN_STD, model.scale.boundary_scales_bins, strict=False)
    for index, (scores, intra_domain_std, width_bins) in enumerate(scales):
        z = scores.values[edges] / np.sqrt(scores.variance[edges] + intra_domain_std**2)
        if index == 0:
            false_counts += _count_false_peaks(z, prior_weights[edges], scores.roughness)
            evidence.append((z * prior_weights[edges])[peaks])
        else:
            unweighted_counts = _count_false_peaks(z, np.ones(len(z)), scores.roughness)
            false_counts += fitted_constants.UNSHARED_PEAK_FRACTION * unweighted_counts
            evidence.append(_assign_broad_peaks(peaks, evidence[0], z, max(1, round(width_bins))))
    # The paper's α step, for each peak: a scale's weight is exponential in its z-score. The fused score never exceeds
    # the best scale's, so a false peak here is a false peak on some scale.
    alpha = np.exp((evidence - np.max(evidence, axis=0)) / fitted_constants.SCALE_GAMMA)
    fused_z = np.average(evidence, axis=0, weights=alpha)
    order = np.argsort(-fused_z, kind="stable")
    q_values = np.empty(len(peaks))
    q_values[order] = _compute_q_values(np.exp(np.interp(fused_z[order], _Z_GRID, np.log(false_counts + 1e-300))))
    return Boundaries(edges[peaks], by_scale[0].values[edges[peaks]], fused_z, round_q_values(q_values))
