"""Scoring the candidate domains of a chromosome, and selecting the nested set that fits it best."""

from typing import NamedTuple

import numpy as np

from hiclear.analyses.call import fitted_constants as constants
from hiclear.analyses.call.boundaries.significance import Boundaries
from hiclear.analyses.call.domains.evidence import DomainCandidates, DomainEvidence, find_candidates, measure_candidates
from hiclear.analyses.call.domains.interior import mark_hollow_candidates
from hiclear.analyses.call.domains.nesting import compute_nesting
from hiclear.analyses.call.domains.optimization import find_best_hierarchy
from hiclear.core.band import Mapper
from hiclear.model.chromosome import ChromosomeModel

# The possible values of a domain's observed / expected - 1. It is hardly ever below the chromosome's mean.
_LEVELS = np.geomspace(0.9, 4, 16) - 1
_MAX_DOMAINS_PER_BOUNDARY = 1.3
_PENALTY_GROWTH = 1.2
_SMALL_DOMAIN_BANDWIDTHS = 8  # a typical sub-domain; longer domains score more, in proportion
_SMALL_DOMAINS_PER_BAND_WIDTH = 20


class Domains(NamedTuple):
    intervals: np.ndarray  # rows of two bin edges
    log_fold: np.ndarray  # from outside to inside, along a domain's two edges


def _score_candidates(candidates: DomainCandidates, evidence: DomainEvidence, model: ChromosomeModel) -> np.ndarray:
    """Return each candidate's score apart from its fit: high for a domain, low for a block of one compartment.

    Inside a domain, contacts decay more slowly than the chromosome's mean, so the longer it is, the more enriched is
    its corner. Adjacent intervals of one compartment are enriched too, but less so at the corner, and are separated by
    boundaries as strong as any.
    """
    scale = model.scale
    features = evidence.features
    length_bins = candidates.end - candidates.start
    relative_length = length_bins / (_SMALL_DOMAIN_BANDWIDTHS * scale.bandwidth_bins)
    log_odds = np.sum([constants.DOMAIN_LOG_ODDS[name] * values for name, values in features.items()], axis=0)
    weighted_probability = np.maximum(relative_length, 1) / (1 + np.exp(-log_odds.clip(-30, 30)))
    edge_step = features["edge_step"].clip(*constants.EDGE_STEP_RANGE) - constants.EDGE_STEP_RANGE[0]
    length_ratio = length_bins * scale.bin_bp * _SMALL_DOMAINS_PER_BAND_WIDTH / scale.default_max_distance_bp
    expected_corner = constants.CORNER_EXPONENT * np.log(length_ratio)
    corner_evidence = (
        features["corner"]
        + constants.CORNER_EDGE_WEIGHT * features["edge_step"]
        + constants.CORNER_COHESION_WEIGHT * evidence.cohesion
    )
    corner_deficit = (expected_corner - corner_evidence).clip(0)
    scores = weighted_probability + relative_length * (
        constants.EDGE_STEP_WEIGHT * edge_step - constants.WEAK_CORNER_PENALTY * corner_deficit
    )
    # A gene desert is so rich in long-range contacts that any interval in it would fit well, domain or not.
    return np.where(scores < constants.MIN_SCORE_PER_LENGTH * relative_length, -np.inf, scores)


def _find_redundant_domains(intervals: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the index of the lower-scoring domain of each near-duplicate parent and child."""
    _, parents = compute_nesting(intervals)
    lengths = np.diff(intervals)[:, 0]
    children = np.flatnonzero((parents >= 0) & (lengths > (1 - constants.MIN_PARENT_EXCESS) * lengths[parents]))
    return np.where(scores[children] < scores[parents[children]], children, parents[children])


def _select_domains(
    candidates: DomainCandidates,
    evidence: DomainEvidence,
    boundaries: Boundaries,
    model: ChromosomeModel,
    mapper: Mapper,
) -> Domains:
    anchors, first, last = candidates
    intervals = np.column_stack([candidates.start, candidates.end])
    is_boundary = np.isin(anchors, boundaries.edge)
    is_allowed = (is_boundary[first] | is_boundary[last]) & (np.diff(intervals)[:, 0] > 1)
    scores = np.where(is_allowed, _score_candidates(candidates, evidence, model), -np.inf)
    scores[mark_hollow_candidates(candidates, np.isfinite(scores), model, mapper)] = -np.inf

    entries = first, last - first
    excess, weight, net_scores = np.zeros((3, len(anchors), entries[1].max() + 1))
    excess[entries] = constants.FIT_WEIGHT * evidence.excess
    weight[entries] = constants.FIT_WEIGHT * evidence.weight
    net_scores[:] = -np.inf
    penalty = constants.DOMAIN_PENALTY
    while True:
        net_scores[entries] = scores - penalty
        is_domain = find_best_hierarchy(excess, weight, net_scores, _LEVELS, constants.BACKGROUND_LEVEL)
        selected = np.flatnonzero(is_domain[entries])
        has_too_many = len(selected) > _MAX_DOMAINS_PER_BOUNDARY * len(boundaries.edge)
        if len(redundant := _find_redundant_domains(intervals[selected], scores[selected])):
            scores[selected[redundant]] = -np.inf
        elif has_too_many and penalty < 2 * constants.DOMAIN_PENALTY:
            penalty *= _PENALTY_GROWTH  # a hierarchy with far more domains than boundaries is hard to read
        else:
            return Domains(intervals[selected], evidence.log_fold[selected])


def call_domains(
    boundaries: Boundaries,
    breakpoints: np.ndarray,
    directionality: np.ndarray,
    model: ChromosomeModel,
    mapper: Mapper = map,
) -> Domains:
    """Return the nested domains between `boundaries`. None spans one of `breakpoints`, which are rows of bin edges."""
    candidates = find_candidates(boundaries.edge, breakpoints, model)
    if not len(boundaries.edge) or not len(candidates.first):
        return Domains(np.zeros((0, 2), int), np.zeros(0))
    evidence = measure_candidates(candidates, boundaries, directionality, model, mapper)
    return _select_domains(candidates, evidence, boundaries, model, mapper)
