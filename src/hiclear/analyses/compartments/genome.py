"""The steps that use all chromosomes together: the support threshold, chromosome offsets and sub-compartments."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np

from hiclear.analyses.compartments.anchors import split_by_otsu_threshold
from hiclear.analyses.compartments.chromosome import Checkerboard
from hiclear.analyses.compartments.covariates import MIN_SIGMA_BINS
from hiclear.analyses.compartments.scores import ChromosomeScores
from hiclear.analyses.compartments.strength import add_strength_sums, compute_strength
from hiclear.analyses.compartments.subcompartments import Subcompartments, split_compartments
from hiclear.analyses.compartments.trans import TransSummary
from hiclear.core.skipping import SkipReason
from hiclear.stats.smoothing import compute_local_mean, compute_saturating_weights

MIN_SUPPORT_Z = 3.5
_RELAXED_MIN_SUPPORT_Z = 1.0
_MIN_SUPPORTING_CHROMOSOMES = 3
# A compartment is split if its scores vary beyond their errors, or if it holds enough of a trans view's variance.
_MIN_SPLIT_BINS = 40
_MIN_SPLIT_SIGNAL_TO_NOISE = 1.2
_MIN_TRANS_VARIANCE_FRACTION = 0.1
_CIS_VIEW_SIGMA_BP = 1_000_000
# The correlation of trans with cis scores within chromosomes, at which trans contacts start to count and count fully.
_TRANS_CORRELATION_RANGE = (0.7, 0.85)
_TRANS_OFFSET_WEIGHT = 0.5  # a chromosome's own anchors and its trans contacts count equally
_MIN_RELATIVE_AMPLITUDE = 0.5  # of the median chromosome's; less is variation within one compartment
_NORMAL_INTERQUARTILE_RANGE = 1.35


def find_unsupported_chromosomes(checkerboards: Mapping[str, Checkerboard], tested_count: int) -> dict[str, SkipReason]:
    """Return the skip reason of each checkerboard that could be noise.

    The threshold is relaxed if most of the `tested_count` chromosomes have a checkerboard.
    """
    total_z = sum(min(checkerboard.support_z, MIN_SUPPORT_Z) for checkerboard in checkerboards.values())
    mean_z = total_z / max(tested_count, _MIN_SUPPORTING_CHROMOSOMES)
    is_genome_supported = len(checkerboards) >= _MIN_SUPPORTING_CHROMOSOMES and mean_z >= MIN_SUPPORT_Z / 2
    min_z = _RELAXED_MIN_SUPPORT_Z if is_genome_supported else MIN_SUPPORT_Z
    return {
        chrom: checkerboard.low_support_reason
        for chrom, checkerboard in checkerboards.items()
        if checkerboard.support_z < min_z
    }


def find_weak_chromosomes(checkerboards: Mapping[str, Checkerboard]) -> list[str]:
    """Return the chromosomes whose two classes of bins are clearly much closer than A and B are on the others."""
    amplitudes = {}  # the estimate and its upper limit
    for chrom, checkerboard in checkerboards.items():
        if strength := compute_strength(add_strength_sums(checkerboard.strength_sums_by_map.values())):
            values = checkerboard.pattern.mean[checkerboard.valid_bins]
            stds = np.sqrt(np.log([strength.value, strength.compute_interval()[1]]))
            is_upper = split_by_otsu_threshold(values)
            amplitudes[chrom] = stds * (values[is_upper].mean() - values[~is_upper].mean()) / values.std()
    if len(amplitudes) < _MIN_SUPPORTING_CHROMOSOMES:
        return []
    min_amplitude = _MIN_RELATIVE_AMPLITUDE * np.median([estimate for estimate, _ in amplitudes.values()])
    return [chrom for chrom, (_, upper_limit) in amplitudes.items() if upper_limit < min_amplitude]


def _compute_cis_view(chromosome: ChromosomeScores, map_index: int, resolution_bp: int) -> np.ndarray:
    """Return the local mean of one map's score, as a column.

    The most active chromatin lies in long segments of A, and the least active in long segments of B.
    """
    score = chromosome.score
    weights = np.ones(len(score))
    if len(chromosome.log_ratio_by_map) > 1 and (map_score := chromosome.compute_map_score(map_index)).precision.any():
        score = map_score.values
        weights = compute_saturating_weights(map_score.precision)
    return compute_local_mean(score, weights, max(_CIS_VIEW_SIGMA_BP / resolution_bp, MIN_SIGMA_BINS))[:, None]


def _compute_trans_views(scores: Mapping[str, ChromosomeScores], trans: TransSummary | None) -> dict[int, np.ndarray]:
    """Return each map's centred trans embedding of the called bins."""
    if trans is None:
        return {}
    row_of_bin = trans.layout.row_of_bin
    rows = np.concatenate([row_of_bin[chrom][chromosome.solver_bins] for chrom, chromosome in scores.items()])
    return {index: embedding[rows] - embedding[rows].mean(axis=0) for index, embedding in trans.embeddings.items()}


def _estimate_activity(views: Iterable[np.ndarray], score: np.ndarray) -> np.ndarray:
    """Average the `views`, each projected on its direction of highest covariance with `score` and scaled like it."""

    def project(view: np.ndarray) -> np.ndarray:
        projected = (view - view.mean(axis=0)) @ (view.T @ (score - score.mean()))
        return score.mean() + projected * score.std() / max(projected.std(), 1e-300)

    return np.mean([project(view) for view in views], axis=0)


def _regress_trans_activity(
    scores: Mapping[str, ChromosomeScores], trans: TransSummary | None
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the weight of trans contacts, and the factors and offsets that map each score to the median chromosome's.

    The weight is 0 where trans contacts reflect nuclear position more than activity, as in a Rabl configuration.
    """
    no_evidence = 0.0, np.ones(len(scores)), np.zeros(len(scores))
    views = _compute_trans_views(scores, trans) if len(scores) > 1 else {}
    if not views:
        return no_evidence
    cis_scores = [chromosome.score for chromosome in scores.values()]
    activity = _estimate_activity(views.values(), np.concatenate([score - score.mean() for score in cis_scores]))
    pairs = list(zip(cis_scores, np.split(activity, np.cumsum([len(score) for score in cis_scores])[:-1]), strict=True))
    weight = float(np.interp(np.median([np.corrcoef(*pair)[0, 1] for pair in pairs]), _TRANS_CORRELATION_RANGE, (0, 1)))
    if not weight > 0:
        return no_evidence
    slopes, intercepts = np.transpose([np.polyfit(*pair, 1) for pair in pairs])
    return weight, slopes.clip(0) / np.median(slopes), (intercepts - np.median(intercepts)) / np.median(slopes)


def calibrate_scores(
    scores: Mapping[str, ChromosomeScores], trans: TransSummary | None, weak_chroms: Collection[str]
) -> dict[str, ChromosomeScores]:
    """Shift each chromosome's `scores` by its overall activity, which trans contacts show and cis contacts do not.

    `weak_chroms` lack an anchor, so they take their zero and scale from trans contacts alone, or are left out.
    """
    weight, factors, offsets = _regress_trans_activity(scores, trans)
    calibrated = {}
    for (chrom, chromosome), factor, offset in zip(scores.items(), factors, offsets, strict=True):
        if chrom not in weak_chroms:
            calibrated[chrom] = replace(chromosome, score=chromosome.score + _TRANS_OFFSET_WEIGHT * weight * offset)
        elif weight:
            variance = factor**2 * chromosome.variance
            calibrated[chrom] = replace(chromosome, score=factor * chromosome.score + offset, variance=variance)
    return calibrated


def _estimate_robust_std(values: np.ndarray) -> float:
    """Estimate the standard deviation from the quartiles: the few bins between A and B are no sub-compartment."""
    return float(np.ptp(np.quantile(values, [0.25, 0.75]))) / _NORMAL_INTERQUARTILE_RANGE


def assign_subcompartments(
    scores: Mapping[str, ChromosomeScores], trans: TransSummary | None, resolution_bp: int
) -> Subcompartments:
    """Return the sub-compartments of the called bins, concatenated over chromosomes."""
    if not scores:
        return Subcompartments(np.zeros(0, int), [], {})
    chromosomes = list(scores.values())
    score = np.concatenate([chromosome.score for chromosome in chromosomes])
    variance = np.concatenate([chromosome.variance for chromosome in chromosomes])
    map_indices = sorted({index for chromosome in chromosomes for index in chromosome.log_ratio_by_map})
    cis_views = {
        f"cis {index + 1}": np.concatenate(
            [_compute_cis_view(chromosome, index, resolution_bp) for chromosome in chromosomes]
        )
        for index in map_indices
    }
    trans_views = {f"trans {index + 1}": view for index, view in _compute_trans_views(scores, trans).items()}

    def is_heterogeneous(members: np.ndarray) -> bool:
        if members.sum() < _MIN_SPLIT_BINS:
            return False
        noise_std = np.sqrt(np.median(variance[members]))
        return _estimate_robust_std(score[members]) >= _MIN_SPLIT_SIGNAL_TO_NOISE * noise_std or any(
            view[members].var(axis=0).sum() >= _MIN_TRANS_VARIANCE_FRACTION * view.var(axis=0).sum()
            for view in trans_views.values()
        )

    views = cis_views | trans_views
    masks = {name: members for name, members in (("A", score > 0), ("B", score <= 0)) if is_heterogeneous(members)}
    return split_compartments(masks, _estimate_activity(views.values(), score), views)
