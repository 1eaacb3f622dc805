"""Testing each bin for a difference of compartment score between conditions.

The checkerboard is fitted to all maps together. Each map then measures every bin's compartment log ratio between the
same two sets of bins, so the conditions share one sign. A map's score is the consensus times its condition's global
factor, plus the map's own departure from the consensus.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hiclear.analyses.compare.classification import classify_unchanged, select_classes
from hiclear.analyses.compare.contrast import TestedSites, contrast_conditions, run_site_tests
from hiclear.analyses.compare.design import Design
from hiclear.analyses.compare.estimates import (
    MISSING_VARIANCE,
    Estimates,
    concatenate_estimates,
    pool_estimates,
    stack_estimates,
    unstack_estimates,
)
from hiclear.analyses.compare.global_effect import GlobalEffect, StrengthLevels, estimate_global_effect
from hiclear.analyses.compartments.exports import ChromosomeScores, CompartmentLogRatio, GenomeScores, estimate_strength
from hiclear.stats.smoothing import smooth_by_precision

# One library's error in excess of counting noise, in units of the score. Human replicates show under 0.05.
_MIN_LIBRARY_STD = 0.1
_COUNTING_STD_INFLATION = 1.2  # a log ratio of few reads has heavier tails than a normal distribution
_TARGET_COUNTING_STD = 0.15  # neighbouring bins are averaged until the counting noise falls to this
_MAX_SMOOTHING_SIGMA_BP = 300_000
_MIN_SWITCHED_SCORE = 0.1  # nearer to zero, a bin belongs to neither compartment
_ALIGNMENT_ITERATION_COUNT = 20
_FULL_SWITCH_DIFFERENCE = 2  # between the scores of pure A and pure B
_MAX_UNCHANGED_DIFFERENCE = 1
_AMPLITUDE_RELATIVE_STD = 0.25  # depth and random ligations change an uncorrected amplitude by this much
_TINY = 1e-300


class BinChanges(NamedTuple):
    """The arrays cover the called bins, concatenated over chromosomes."""

    tested: TestedSites
    change_classes: np.ndarray
    global_effect: GlobalEffect | None


class _AlignedScores(NamedTuple):
    """The maps of one chromosome, in units of the score."""

    consensus: np.ndarray
    departures: Estimates  # (maps, bins)
    amplitudes: Estimates  # for each map, its slope on `consensus`; the mean over the conditions is 1


def _invert_precision(precision: np.ndarray) -> np.ndarray:
    return 1 / precision.clip(1 / MISSING_VARIANCE)


def _regress_robustly(log_ratio: CompartmentLogRatio, consensus: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Return the residuals, the slope and its variance. A bin that changed has little weight in the fit."""
    values, precision = log_ratio
    design = np.column_stack([np.ones(len(values)), consensus])
    weights = precision
    for _ in range(_ALIGNMENT_ITERATION_COUNT):
        coefficients = np.linalg.pinv((design.T * weights) @ design) @ (design.T @ (weights * values))
        residuals = values - design @ coefficients
        library_variance = (_MIN_LIBRARY_STD * coefficients[1]) ** 2
        weights = precision / (1 + precision * (library_variance + residuals**2))
    slope_variance = np.linalg.pinv((design.T * precision) @ design)[1, 1] or MISSING_VARIANCE
    return residuals * (precision > 0), coefficients[1], slope_variance


def _align_maps(chromosome: ChromosomeScores, design: Design) -> _AlignedScores:
    """Separate each map's offset and amplitude on this chromosome, which most bins share, from its local departures."""
    map_indices = range(len(design.sample_names))
    values, precision = np.stack([chromosome.compute_map_score(index) for index in map_indices], axis=1)
    # Unlike the plain mean, the precision-weighted mean has an error that is independent of the departures'.
    consensus = (values * precision).sum(axis=0) / (precision.sum(axis=0) + _TINY)
    missing = CompartmentLogRatio(*np.zeros((2, len(consensus))))
    log_ratios = [chromosome.log_ratio_by_map.get(index, missing) for index in map_indices]
    fits = [_regress_robustly(log_ratio, consensus) for log_ratio in log_ratios]
    residuals, slopes, slope_variances = map(np.array, zip(*fits, strict=True))
    condition_slopes = [
        np.average(slopes[indices], weights=1 / slope_variances[indices]) for indices in design.map_indices
    ]
    unit = max(float(np.mean(np.clip(condition_slopes, 0, None))), 1e-9)
    precision = np.array([log_ratio.precision for log_ratio in log_ratios]) * unit**2
    return _AlignedScores(
        consensus,
        Estimates(residuals / unit, _invert_precision(precision)),
        Estimates(slopes / unit, slope_variances / unit**2),
    )


def _compute_map_scores(aligned: _AlignedScores, factors: np.ndarray, design: Design, resolution_bp: int) -> Estimates:
    """Return each map's scores under the conditions' global `factors`, smoothed as far as the coverage requires."""
    map_factors = factors.repeat(list(map(len, design.map_indices)))
    scores = map_factors[:, None] * aligned.consensus + aligned.departures.value
    replicate_groups = design.split_conditions(unstack_estimates(aligned.departures))
    pooled = stack_estimates(list(map(pool_estimates, replicate_groups)))
    # Of the difference between one condition and the others.
    precision = pooled.is_valid.all(axis=0) * (len(factors) - 1) / pooled.variance.sum(axis=0)
    if not precision.any():
        return Estimates(scores, aligned.departures.variance)
    # A Gaussian window of width σ averages 2 √π σ bins.
    required_sigma_bins = 1 / (np.median(precision[precision > 0]) * _TARGET_COUNTING_STD**2 * 2 * np.sqrt(np.pi))
    sigma_bins = min(required_sigma_bins, _MAX_SMOOTHING_SIGMA_BP / resolution_bp)
    scores, smoothed_precision = smooth_by_precision(scores, precision, sigma_bins)
    variance = aligned.departures.variance * _COUNTING_STD_INFLATION**2 * precision / (smoothed_precision + _TINY)
    return Estimates(scores, np.where(aligned.departures.is_valid & (precision > 0), variance, MISSING_VARIANCE))


def _estimate_global_effect(
    genome: GenomeScores, aligned: Mapping[str, _AlignedScores], design: Design
) -> GlobalEffect | None:
    """Compare the conditions' log compartment strengths, which are proportional to the checkerboard's amplitude."""
    amplitudes = unstack_estimates(pool_estimates([chromosome.amplitudes for chromosome in aligned.values()]))

    def fit_levels(groups: Sequence[Sequence[int]]) -> StrengthLevels | None:
        strengths = [estimate_strength(genome, group, aligned) for group in groups]
        group_amplitudes = [pool_estimates([amplitudes[index] for index in group]) for group in groups]
        measured = [pair for pair in zip(strengths, group_amplitudes, strict=True) if pair[0] and pair[1].value > 0]
        if not measured:
            return None
        scale = sum(np.log(strength.value) for strength, _ in measured if strength)
        scale /= sum(amplitude.value for _, amplitude in measured)
        levels = []
        for strength, (amplitude, variance) in zip(strengths, group_amplitudes, strict=True):
            if strength:
                levels.append((np.log(strength.value), strength.log_standard_error**2))
            else:  # without a checkerboard of its own, as in mitosis, a group still has an amplitude on the others'
                levels.append((scale * amplitude, scale**2 * (variance + (_AMPLITUDE_RELATIVE_STD * amplitude) ** 2)))
        values, variances = np.transpose(levels)
        return StrengthLevels(values, np.diag(variances))

    return estimate_global_effect(design.map_indices, fit_levels)


def _get_switch_masks(a: np.ndarray, b: np.ndarray) -> dict[str, np.ndarray]:
    is_switched = (a * b < 0) & (np.minimum(abs(a), abs(b)) >= _MIN_SWITCHED_SCORE)
    return {"B to A": is_switched & (b > a), "A to B": is_switched, "towards A": b > a, "towards B": b <= a}


def find_bin_changes(genome: GenomeScores, chroms: Sequence[str], design: Design, fdr: float) -> BinChanges:
    """Test and classify each bin of `chroms`."""
    aligned = {chrom: _align_maps(genome.scores[chrom], design) for chrom in chroms}
    effect = _estimate_global_effect(genome, aligned, design)
    has_global_effect = bool(effect and effect.is_significant)
    factors = effect.levels.factors if effect and has_global_effect else np.ones(len(design.conditions))
    resolution_bp = genome.resolution.output_bp
    scores = concatenate_estimates(
        [_compute_map_scores(chromosome, factors, design, resolution_bp) for chromosome in aligned.values()]
    )
    contrast = contrast_conditions(design.split_conditions(unstack_estimates(scores)), _MIN_LIBRARY_STD, factors)
    tested = run_site_tests(contrast, design.times)
    unchanged = classify_unchanged(contrast, _FULL_SWITCH_DIFFERENCE, _MAX_UNCHANGED_DIFFERENCE, has_global_effect)
    masks_by_class = _get_switch_masks(*contrast.means.value) if len(factors) == 2 else {}
    return BinChanges(tested, select_classes(tested, fdr, masks_by_class, unchanged), effect)
