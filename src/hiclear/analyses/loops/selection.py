"""From the candidates of all chromosomes to one list of loops with q-values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from hiclear.analyses.loops.evidence import Evidence
from hiclear.analyses.loops.geometry import LoopGeometry
from hiclear.analyses.loops.mixture import Mixture, fit_mixture
from hiclear.stats.fdr import round_q_values

# The posterior saturates, so the rank also counts the prior score: of two certain spots, the one between two anchors
# comes first. The q-values hold for any order.
_RANK_SCORE_WEIGHT = 0.5
_MIN_PROBABILITY = 0.01  # less probable candidates are never listed


class ChromosomeLoops(NamedTuple):
    evidence: Evidence  # sorted by position
    q_values: np.ndarray


class LoopCalls(NamedTuple):
    chromosomes: list[ChromosomeLoops]
    mixture: Mixture
    sensitivity: float  # the expected number of true calls, over that of loops among all candidates

    @property
    def loop_count(self) -> int:
        return sum(len(chromosome.q_values) for chromosome in self.chromosomes)


def _mark_duplicates(positions_bp: np.ndarray, chromosome_indices: np.ndarray, distance_bp: float) -> np.ndarray:
    """Mark each row that is within `distance_bp`, on both anchors, of an earlier row that is itself unmarked."""
    points = np.column_stack([positions_bp, chromosome_indices * 2 * distance_bp])
    pairs = KDTree(points).query_pairs(distance_bp, p=np.inf, output_type="ndarray")
    is_duplicate = np.zeros(len(points), bool)
    for earlier, later in sorted(pairs.tolist()):
        is_duplicate[later] |= not is_duplicate[earlier]
    return is_duplicate


def select_loops(evidence_by_chromosome: Sequence[Evidence], geometry: LoopGeometry, fdr: float) -> LoopCalls:
    """Return the longest list whose mean posterior probability of no loop is at most `fdr`."""
    evidence = Evidence(*map(np.concatenate, zip(*evidence_by_chromosome, strict=True)))
    candidate_counts = [len(chromosome.score) for chromosome in evidence_by_chromosome]
    chromosome_indices = np.repeat(np.arange(len(candidate_counts)), candidate_counts)
    mixture = fit_mixture(evidence)
    log_odds = mixture.compute_log_odds(evidence)
    probabilities = expit(log_odds)

    ranked = np.flatnonzero(probabilities >= _MIN_PROBABILITY)
    ranked = ranked[np.argsort(-(log_odds + _RANK_SCORE_WEIGHT * evidence.score)[ranked], kind="stable")]
    is_duplicate = _mark_duplicates(
        evidence.positions_bp[ranked], chromosome_indices[ranked], geometry.merge_distance_bp
    )
    probabilities[ranked[is_duplicate]] = 0
    ranked = ranked[~is_duplicate]
    rates = np.cumsum(expit(-log_odds[ranked])) / np.arange(1, len(ranked) + 1)
    # With few reads the posterior is mostly prior. No call is more certain than that the map has any loop.
    min_q_value = np.exp(-max(mixture.log_likelihood_ratio, 0))
    q_values = round_q_values(np.minimum.accumulate(rates[::-1])[::-1].clip(min_q_value))
    called = ranked[q_values <= fdr]

    chromosomes = []
    for index in range(len(candidate_counts)):
        ranks = np.flatnonzero(chromosome_indices[called] == index)
        ranks = ranks[np.lexsort(evidence.positions_bp[called[ranks]].T[::-1])]
        chromosomes.append(ChromosomeLoops(evidence.select_rows(called[ranks]), q_values[ranks]))
    sensitivity = probabilities[called].sum() / (evidence.weight * probabilities).sum() if len(called) else 0
    return LoopCalls(chromosomes, mixture, float(sensitivity))
