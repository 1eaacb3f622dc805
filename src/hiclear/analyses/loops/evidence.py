"""What one chromosome's contacts say about each of its candidate loops."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import softmax

from hiclear.analyses.loops.candidates import CENTER, COLUMN_OFFSETS, ROW_OFFSETS, find_candidates
from hiclear.analyses.loops.contrast import compute_contrast, estimate_null_std
from hiclear.analyses.loops.geometry import REFERENCE_RESOLUTION_BP, LoopGeometry
from hiclear.analyses.loops.windows import SPOT, WindowSums, compute_background
from hiclear.core.band import Mapper

# The log odds ratio of a weak loop, 12 bins long, at the reference resolution. Larger bins dilute a spot, and longer
# loops have wider spots, which spill into their flanks.
_WEAK_EFFECT = 0.3
_EFFECT_DISTANCE_BINS = (4, 12, 32)  # where the effect starts to fall, where it is `_WEAK_EFFECT`, and where it stops
_EFFECT_DISTANCE_EXPONENT = -0.4
_EFFECT_MULTIPLES = (1, 2, 4)  # weak, medium and strong loops
_PIXEL_PRIOR_EXPONENT = 0.5  # the scores of adjacent pixels differ more than their chances of being the centre
# The exponents of a pixel's prior odds and Bayes factor in the centroid. The prior alone leans into the domain.
_CENTROID_EXPONENTS = (0.2, 0.5)
_MAX_LOG_BAYES_FACTOR = 50
_POSITION_STEPS_PER_BIN = 10
_LINK_TOLERANCE_BINS = 1.5  # the 3 x 3 spot
# With fewer, a spot holds about one read, the normal approximation fails, and maps with no loops get calls.
MIN_READS_PER_BIN = 30
NO_LINKS = np.zeros((0, 2))
# Weighted sums are not exactly Poisson, so the margins that select a candidate leak a little into its test. On
# simulated maps with no loops, this raises the z-scores by about this much, and by more where a spot has few reads.
_SELECTION_BIAS = 0.08
_MAX_BIAS_VARIANCE = 10


class Evidence(NamedTuple):
    """One row for each candidate."""

    positions_bp: np.ndarray  # (candidates, 2): the centres of the anchors
    weight: np.ndarray  # the number of local maxima that the candidate represents
    score: np.ndarray  # the prior log odds
    bayes_factors: np.ndarray  # (candidates, effect multiples), against no loop
    observed: np.ndarray  # the effective reads in the spot
    background: np.ndarray  # what the level of its surround predicts for them
    log_odds_ratio: np.ndarray
    is_linked: np.ndarray

    def select_rows(self, indices: np.ndarray) -> Evidence:
        return Evidence(*(column[indices] for column in self))


def _compute_weak_effect(distances_bins: np.ndarray, geometry: LoopGeometry) -> np.ndarray:
    """Return the log odds ratio of a weak loop at each of the distances."""
    shortest, reference, longest = _EFFECT_DISTANCE_BINS
    dilution = np.sqrt(REFERENCE_RESOLUTION_BP / geometry.nominal_bin_bp)
    return _WEAK_EFFECT * dilution * (distances_bins.clip(shortest, longest) / reference) ** _EFFECT_DISTANCE_EXPONENT


def _mark_linked(positions_bp: np.ndarray, links_bp: np.ndarray, tolerance_bp: float) -> np.ndarray:
    return np.isfinite(KDTree(links_bp).query(positions_bp, p=np.inf, distance_upper_bound=tolerance_bp)[0])


def collect_evidence(
    windows: WindowSums, links_bp: np.ndarray = NO_LINKS, mapper: Mapper = map
) -> tuple[Evidence, float]:
    """Return the evidence for each candidate, and the standard deviation of the null log odds ratio.

    `links_bp` has the two positions of each trusted link. Below `MIN_READS_PER_BIN` there is no candidate.
    """
    geometry = windows.geometry
    candidates = find_candidates(windows, mapper)
    contrast = compute_contrast(candidates.reads)
    null_std = estimate_null_std(contrast)
    variance = contrast.compute_variance(null_std)
    weak_effect = _compute_weak_effect(candidates.columns - candidates.rows, geometry)[:, None]
    effects = np.array(_EFFECT_MULTIPLES)[:, None, None] * weak_effect
    counting_variance = contrast.compute_variance(0)
    z_score_bias = _SELECTION_BIAS * (1 + np.minimum(counting_variance, _MAX_BIAS_VARIANCE))
    log_odds_ratio = contrast.log_odds_ratio - z_score_bias * np.sqrt(counting_variance)
    log_bayes_factors = np.minimum(effects * (log_odds_ratio - effects / 2) / variance, _MAX_LOG_BAYES_FACTOR)
    # The centre may be any of the 3 x 3 pixels. Averaging, unlike taking the best, keeps the null mean at 1.
    pixel_priors = softmax(_PIXEL_PRIOR_EXPONENT * candidates.scores, axis=1)
    bayes_factors = (np.exp(log_bayes_factors) * pixel_priors).sum(axis=2).T

    prior_exponent, evidence_exponent = _CENTROID_EXPONENTS
    centroid_weights = softmax(prior_exponent * candidates.scores + evidence_exponent * log_bayes_factors[1], axis=1)
    rows = candidates.rows + (centroid_weights * ROW_OFFSETS).sum(axis=1)
    columns = candidates.columns + (centroid_weights * COLUMN_OFFSETS).sum(axis=1)
    edges = windows.model.bin_edges
    centers = np.round((np.column_stack([rows, columns]) + 0.5) * _POSITION_STEPS_PER_BIN) / _POSITION_STEPS_PER_BIN
    positions_bp = np.interp(centers, np.arange(len(edges)), edges).round().astype(np.int64)
    peak = (np.arange(len(rows)), centroid_weights.argmax(axis=1))
    peak_reads = candidates.reads[:, :, *peak]
    evidence = Evidence(
        positions_bp=positions_bp,
        weight=candidates.weights,
        score=candidates.scores[:, CENTER],
        bayes_factors=bayes_factors,
        observed=peak_reads[0, SPOT],
        background=compute_background(peak_reads),
        log_odds_ratio=contrast.log_odds_ratio[peak],
        is_linked=_mark_linked(positions_bp, links_bp, _LINK_TOLERANCE_BINS * geometry.resolution_bp),
    )
    return evidence.select_rows(np.full(len(rows), windows.reads_per_bin >= MIN_READS_PER_BIN)), null_std
