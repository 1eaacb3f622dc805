"""Phasing: choosing the sign of each chromosome's checkerboard so that A is positive."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from hiclear.analyses.compartments.chromosome import Checkerboard
from hiclear.core.lengths import format_length
from hiclear.stats.smoothing import compute_correlation_z_score, compute_local_mean

type SignSource = Literal["map", "track", "other chromosomes"]

# In the fly it is inactive chromatin that is enriched at short range. The rule for mammals needs their long
# chromosomes, and either the shoulder that their domains give the distance decay or their long compartments.
_MIN_MAMMALIAN_LENGTH_BP = 35_000_000
_MAX_DECAY_CURVATURE = 0.05  # mammalian maps have -0.45 to -0.15, and the fly's 0.2 or more
_MIN_AUTOCORRELATION = 0.82  # mammalian maps have 0.84 to 0.95, and the fly's 0.6 to 0.75
_MIN_RANGE_LOG_RATIO_Z = 3.0
_MAX_PHASING_RESOLUTION_BP = 250_000  # larger bins do not resolve the short range
_MIN_LOG_ODDS = 4.6  # 99 to 1
_Z_SCORE_RELATIVE_STD = 1 / 3  # of a covariate's true z-score between chromosomes
_MIN_OVERRULING_CHROMOSOMES = 3
_MIN_TRANS_Z = 5.0
_MIN_TRACK_CORRELATION = 0.3
_MIN_TRACK_Z = 2.5
_MIN_TRACK_BINS = 10
# A broad pattern has few independent regions, and the track must also show that they are compartments and not arms.
_MIN_BROAD_TRACK_CORRELATION = 0.6
_BROAD_TRACK_SIGMA_BP = 1_000_000


class Phase(NamedTuple):
    sign: int  # 1 or -1
    source: SignSource


class Phasing(NamedTuple):
    phases: dict[str, Phase]  # of the chromosomes whose sign is clear
    contradicted_chroms: list[str]  # on which the track opposes the sign that the map clearly gives
    confirmed_chroms: list[str]  # on which it has the same sign


def _has_mammalian_folding(checkerboards: Collection[Checkerboard]) -> bool:
    if np.median([checkerboard.decay_curvature for checkerboard in checkerboards]) <= _MAX_DECAY_CURVATURE:
        return True
    # Small domains leave no shoulder. Every chromosome must then have long compartments that differ at short range.
    return all(
        checkerboard.autocorrelation >= _MIN_AUTOCORRELATION
        and abs(checkerboard.range_log_ratio_z) >= _MIN_RANGE_LOG_RATIO_Z
        for checkerboard in checkerboards
    )


def explain_unphaseable_map(checkerboards: Collection[Checkerboard], max_length_bp: int, resolution_bp: int) -> str:
    """Return why the covariates of a map cannot give the sign, or "" if they can."""
    if max_length_bp < _MIN_MAMMALIAN_LENGTH_BP:
        min_length = format_length(_MIN_MAMMALIAN_LENGTH_BP)
        return f"a map gives the sign only in mammals, and no chromosome here reaches {min_length}"
    if resolution_bp > _MAX_PHASING_RESOLUTION_BP:
        return f"a map gives the sign only with bins of {format_length(_MAX_PHASING_RESOLUTION_BP)} or finer"
    if not _has_mammalian_folding(checkerboards):
        return "a map gives the sign only in mammals, and its distance decay lacks the shoulder of mammalian domains"
    return ""


def _compute_log_odds(z_scores: np.ndarray) -> np.ndarray:
    """Return the log odds that each chromosome's sign is correct, from the `z_scores` of a covariate that is high in A.

    They are 0 if the covariate follows the score no better than chance across the genome.
    """
    mean_z = np.sqrt(max(np.mean(z_scores**2) - 1, 0))
    return 2 * mean_z * z_scores / (1 + (_Z_SCORE_RELATIVE_STD * mean_z) ** 2)


def _compute_covariate_log_odds(checkerboards: Sequence[Checkerboard]) -> np.ndarray:
    """Return the log odds that each chromosome's sign is correct, from both covariates.

    The short- to mid-range log ratio is higher in A. Coverage may be higher, lower or neither, and the other
    chromosomes give the probability of each of these three hypotheses.
    """
    range_z = np.array([checkerboard.range_log_ratio_z for checkerboard in checkerboards])
    coverage_z = np.array([checkerboard.coverage_z for checkerboard in checkerboards])
    range_log_odds = _compute_log_odds(range_z)
    coverage_log_odds = np.array([[1], [-1], [0]]) * _compute_log_odds(coverage_z)
    # Log likelihoods of shape (hypotheses, chromosomes).
    unflipped, flipped = (sign * range_log_odds / 2 - np.logaddexp(0, -sign * coverage_log_odds) for sign in (1, -1))
    marginal = np.logaddexp(unflipped, flipped)
    other_chromosomes = marginal.sum(axis=1, keepdims=True) - marginal
    return np.logaddexp.reduce(other_chromosomes + unflipped) - np.logaddexp.reduce(other_chromosomes + flipped)


def compute_track_sign(checkerboard: Checkerboard, track_values: np.ndarray) -> int:
    """Return the sign of the pattern's correlation with `track_values`, one for each bin, or 0 if it is unclear."""
    is_valid = checkerboard.valid_bins & np.isfinite(track_values)
    values = track_values[is_valid]
    if len(values) < _MIN_TRACK_BINS or not np.ptp(values):
        return 0
    sorted_values = np.sort(values)  # ranks keep one tall peak from dominating
    ranks = (np.searchsorted(sorted_values, values) + np.searchsorted(sorted_values, values, "right")) / 2
    score = checkerboard.pattern.mean[is_valid]
    if checkerboard.is_broad:
        sigma_bins = _BROAD_TRACK_SIGMA_BP / np.median(np.diff(checkerboard.bin_edges))
        correlation = np.corrcoef(score, compute_local_mean(ranks, np.ones(len(ranks)), sigma_bins))[0, 1]
        is_clear = abs(correlation) >= _MIN_BROAD_TRACK_CORRELATION
    else:
        correlation = np.corrcoef(score, ranks)[0, 1]
        z_score = compute_correlation_z_score(score, ranks)
        is_clear = abs(correlation) >= _MIN_TRACK_CORRELATION or abs(z_score) >= _MIN_TRACK_Z
    return int(np.sign(correlation)) if is_clear else 0


def phase_chromosomes(
    checkerboards: Mapping[str, Checkerboard],
    *,
    track_signs: Mapping[str, int],
    use_covariates: bool,
    trans_z_scores: np.ndarray | None,
    trust_track: bool,
) -> Phasing:
    """Phase the chromosomes by a track, by their covariates, or by their trans contacts with phased chromosomes.

    Unless `trust_track`, a chromosome on which the track contradicts the other evidence gets no phase.
    `trans_z_scores` has a row and a column for each of `checkerboards`, and is positive where two signs agree.
    """
    chroms = np.array(list(checkerboards), object)
    is_local = np.array([not checkerboard.is_broad for checkerboard in checkerboards.values()])
    from_track = np.array([track_signs.get(chrom, 0) for chrom in chroms])
    from_map = np.zeros(len(chroms))
    if use_covariates and is_local.any():
        log_odds = _compute_covariate_log_odds([checkerboards[chrom] for chrom in chroms[is_local]])
        from_map[is_local] = np.sign(log_odds) * (abs(log_odds) >= _MIN_LOG_ODDS)
    if trust_track and (from_map * from_track < 0).any():  # the track shows that the covariates mislead in this map
        from_map[:] = 0
    initial_signs = np.where(from_track != 0, from_track, from_map)
    phased_count = int(np.count_nonzero(initial_signs))
    from_trans = np.zeros(len(chroms))
    if trans_z_scores is not None:
        combined_z = trans_z_scores @ initial_signs / np.sqrt(max(phased_count, 1))
        from_trans = np.sign(combined_z) * (abs(combined_z) >= _MIN_TRANS_Z) * is_local
    overruling_signs = from_trans * (phased_count > _MIN_OVERRULING_CHROMOSOMES)
    is_contradicted = ((from_map * from_track < 0) | (overruling_signs * from_track < 0)) & (not trust_track)
    # Trans contacts show only relative signs, so they confirm a track only where the covariates are not used.
    is_confirmed = (from_map if from_map.any() else overruling_signs) * from_track > 0

    phases = {}
    for index, chrom in enumerate(chroms):
        if is_contradicted[index] and overruling_signs[index] != from_track[index]:
            continue
        map_sign = int(from_map[index])
        trans_sign = int(overruling_signs[index] if map_sign else from_trans[index])
        if from_track[index]:
            phases[chrom] = Phase(int(from_track[index]), "track")
        elif trans_sign and trans_sign != map_sign:
            phases[chrom] = Phase(trans_sign, "other chromosomes")
        elif map_sign and map_sign * from_trans[index] >= 0:
            phases[chrom] = Phase(map_sign, "map")
    return Phasing(phases, chroms[is_contradicted].tolist(), chroms[is_confirmed & ~is_contradicted].tolist())
