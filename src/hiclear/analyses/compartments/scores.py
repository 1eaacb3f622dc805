"""Converting a phased checkerboard to scores on a scale that is common to all chromosomes and samples."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hiclear.analyses.compartments.anchors import Anchors, compute_class_anchors, find_heterochromatin_block
from hiclear.analyses.compartments.chromosome import Checkerboard
from hiclear.analyses.compartments.pattern import CompartmentLogRatio
from hiclear.core.coarsening import coarsen_edges
from hiclear.stats.smoothing import compute_saturating_weights

# The position of 0 between the anchors. Published labels count the intermediate bins, mostly Polycomb's, as B.
_ZERO_POSITION = 0.625
_ZERO_STD = 0.25  # the uncertainty of the threshold between A and B itself, in units of the score
_PROBIT_TO_LOGIT = 1.7


@dataclass(frozen=True)
class ChromosomeScores:
    """The called bins of one chromosome."""

    intervals_bp: np.ndarray  # rows of start and end
    score: np.ndarray  # positive in A
    variance: np.ndarray
    log_ratio_by_map: Mapping[int, CompartmentLogRatio]  # positive in A, each on its own scale
    solver_bins: np.ndarray  # for each bin, the index of one valid bin of the checkerboard that it contains

    @property
    def confidence(self) -> np.ndarray:
        """The probability that the sign of each score is correct."""
        return 1 / (1 + np.exp(-_PROBIT_TO_LOGIT * abs(self.score) / np.sqrt(self.variance + _ZERO_STD**2)))

    def compute_map_score(self, map_index: int) -> CompartmentLogRatio:
        """Return one map's log ratio on the scale of `score`, with precision 0 if that map shows no checkerboard."""
        missing = CompartmentLogRatio(self.score, np.zeros(len(self.score)))
        values, precision = self.log_ratio_by_map.get(map_index, missing)
        if np.count_nonzero(precision) < 2:
            return missing
        weights = compute_saturating_weights(precision)
        map_mean = np.average(values, weights=weights)
        score_mean = np.average(self.score, weights=weights)
        centered = self.score - score_mean
        slope = (weights * centered) @ values / ((weights * centered) @ centered)
        if slope > 0:
            return CompartmentLogRatio(score_mean + (values - map_mean) / slope, precision * slope**2)
        return missing


def _find_anchors(checkerboard: Checkerboard, sign: int) -> Anchors:
    values = sign * checkerboard.pattern.mean[checkerboard.valid_bins]
    return compute_class_anchors(values[~find_heterochromatin_block(values)])


def compute_scores(checkerboard: Checkerboard, sign: int, coarsening_factor: int) -> ChromosomeScores:
    """Scale `checkerboard`, multiply it by `sign`, and average each `coarsening_factor` bins into one."""
    return _scale_pattern(checkerboard, sign, _find_anchors(checkerboard, sign), _ZERO_POSITION, coarsening_factor)


def compute_unphased_scores(checkerboard: Checkerboard, coarsening_factor: int) -> ChromosomeScores:
    """Return scores whose sign is arbitrary. Zero lies midway between the two classes, so either sign may be A."""
    anchors = compute_class_anchors(checkerboard.pattern.mean[checkerboard.valid_bins])
    return _scale_pattern(checkerboard, 1, anchors, 0.5, coarsening_factor)


def _scale_pattern(
    checkerboard: Checkerboard, sign: int, anchors: Anchors, zero_position: float, coarsening_factor: int
) -> ChromosomeScores:
    pattern = checkerboard.pattern
    solver_bins = np.flatnonzero(checkerboard.valid_bins)
    called_bins, first_members, groups = np.unique(
        solver_bins // coarsening_factor, return_index=True, return_inverse=True
    )
    member_counts = np.bincount(groups)

    def sum_groups(values: np.ndarray) -> np.ndarray:
        return np.bincount(groups, values[solver_bins])

    def coarsen(log_ratio: CompartmentLogRatio) -> CompartmentLogRatio:
        precision = sum_groups(log_ratio.precision)
        weighted_sums = sum_groups(log_ratio.values * log_ratio.precision)
        return CompartmentLogRatio(sign * weighted_sums / np.maximum(precision, 1e-300), precision)

    zero = anchors.b + zero_position * anchors.range
    unit = anchors.range / 2
    bin_edges = coarsen_edges(checkerboard.bin_edges, coarsening_factor)
    return ChromosomeScores(
        intervals_bp=np.column_stack([bin_edges[called_bins], bin_edges[called_bins + 1]]),
        score=(sign * sum_groups(pattern.mean) / member_counts - zero) / unit,
        variance=sum_groups(pattern.variance) / member_counts**1.5 / unit**2,  # adjacent errors are partly correlated
        log_ratio_by_map={index: coarsen(log_ratio) for index, log_ratio in checkerboard.log_ratio_by_map.items()},
        solver_bins=solver_bins[first_members + (member_counts - 1) // 2],
    )
