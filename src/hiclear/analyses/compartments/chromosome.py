"""Finding one chromosome's checkerboard in its contacts, and testing it on held-out diagonals."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hiclear.analyses.compartments.breakpoints import find_breakpoints
from hiclear.analyses.compartments.covariates import (
    compute_covariates,
    compute_decay_curvature,
    compute_residual_range_log_ratio,
    standardize,
)
from hiclear.analyses.compartments.pattern import (
    LONG_RANGE_BP,
    CompartmentLogRatio,
    FittedChromosome,
    Pattern,
    compute_log_ratio,
    measure_support,
    refine_pattern,
    run_power_iteration,
)
from hiclear.analyses.compartments.saddle import compute_saddle_sums
from hiclear.analyses.compartments.strength import StrengthSums, add_strength_sums, compute_strength_sums
from hiclear.core.coarsening import coarsen_edges
from hiclear.core.intervals import mark_covered_bins
from hiclear.core.lengths import format_length
from hiclear.core.skipping import ChromosomeSkippedError, SkipReason
from hiclear.core.sparse_contacts import SparseContacts
from hiclear.model.masking import find_valid_bins
from hiclear.model.sparse import fit_sparse_background
from hiclear.stats.smoothing import compute_correlation_z_score, compute_saturating_weights

SEARCH_RESOLUTION_BP = 100_000  # the pattern is searched on bins of up to this size, and then refined on finer ones
MIN_LENGTH_BP = 10_000_000
_MIN_BIN_COUNT = 20
_BEYOND_DOMAINS_BP = 3 * LONG_RANGE_BP  # no domain reaches this distance, and a map must
_MIN_NONZERO_PIXELS = 50
_MIN_COVERAGE_FRACTION = 0.05  # of the median; a bin above it is kept, with the low weight that its reads give it
_SEARCH_ITERATION_COUNT = 12
_FINAL_ITERATION_COUNT = 6
_FINE_RESOLUTION_ITERATION_COUNT = 2
_MIN_COVARIATE_SUPPORT_Z = 1.0  # for the covariates to serve as the initial score
_CONCLUSIVE_SUPPORT_Z = 20.0  # above it, the second fold of the cross-validation is not run
_MIN_EXCESS = 0.03  # high-coverage mammalian maps have 0.2 to 0.6
_MAX_EXCESS_ERROR = 0.02  # above it, a typical checkerboard may be missed
_FULL_WEIGHT_SLOPE = 0.1  # of the short- to mid-range log ratio on the score, per standard deviation
_MIN_DETRENDED_VARIANCE_FRACTION = 0.2  # real scores keep 0.4 to 0.9 of their variance when detrended
_NO_PATTERN = SkipReason(
    kind="unclear",
    detail="no checkerboard was detected in its long-range contacts; inspect them with `hiclear plot`",
)
_LOW_COVERAGE = SkipReason(kind="too thin", detail="too few long-range contacts; pool replicates or sequence deeper")


@dataclass(frozen=True)
class Checkerboard:
    """One chromosome's pattern, whose sign is arbitrary, with the evidence for it and for its sign."""

    bin_edges: np.ndarray
    valid_bins: np.ndarray
    pattern: Pattern
    log_ratio_by_map: Mapping[int, CompartmentLogRatio]  # between the two sets that all the maps together gave
    support_z: float  # on held-out contacts
    low_support_reason: SkipReason  # to report if `support_z` proves too low
    range_log_ratio_z: float  # of the pattern's correlation with each covariate
    coverage_z: float
    decay_curvature: float
    autocorrelation: float  # of the detrended pattern, between adjacent bins at the resolution of the search
    is_broad: bool  # a few regions of many megabases, which only a track can tell from arms
    saddle_sums: np.ndarray
    strength_sums_by_map: Mapping[int, StrengthSums]
    contacts_per_bin: float  # in the units of the files


class _SearchResult(NamedTuple):
    pattern: Pattern
    support_z: float
    low_support_reason: SkipReason
    strength_sums: list[StrengthSums]  # for each map


def _validate_extent(bin_edges: np.ndarray, valid_bins: np.ndarray) -> None:
    starts = bin_edges[:-1][valid_bins]
    ends = bin_edges[1:][valid_bins]
    if len(starts) and ends[-1] - starts[0] < MIN_LENGTH_BP:
        detail = f"its contacts span under {format_length(MIN_LENGTH_BP)}; give whole chromosomes"
        raise ChromosomeSkippedError("too short", detail)
    if len(valid_bins) < _MIN_BIN_COUNT:
        raise ChromosomeSkippedError("too coarse", f"under {_MIN_BIN_COUNT} bins; use a finer resolution")
    if len(starts) < _MIN_BIN_COUNT or (ends - starts).sum() < MIN_LENGTH_BP / 2:
        raise ChromosomeSkippedError(**_LOW_COVERAGE)


def _find_valid_bins(maps: Mapping[int, SparseContacts], bin_edges: np.ndarray, allowed_bins: np.ndarray) -> np.ndarray:
    coverage = np.sum([contacts.compute_marginals(allowed_bins)[0] for contacts in maps.values()], axis=0)
    return find_valid_bins(coverage, np.diff(bin_edges), _MIN_COVERAGE_FRACTION, width=len(coverage))


def _fit_chromosome(
    maps: Mapping[int, SparseContacts], valid_bins: np.ndarray, resolution_bp: int, breakpoints: list[int] | None = None
) -> tuple[FittedChromosome, list[int]]:
    """Fit the background of the `maps` that have long-range contacts, and also return the keys of those maps."""
    long_range_bins = -(-LONG_RANGE_BP // resolution_bp)
    models = {
        index: model
        for index, contacts in maps.items()
        if (model := fit_sparse_background(contacts, valid_bins, noise_distance_bins=long_range_bins))
    }
    if not models:
        raise ChromosomeSkippedError(**_LOW_COVERAGE)
    max_distance_bp = {index: int(np.flatnonzero(model.decay)[-1]) * resolution_bp for index, model in models.items()}
    map_indices = [index for index in models if max_distance_bp[index] >= _BEYOND_DOMAINS_BP]
    if not map_indices:
        raise ChromosomeSkippedError(
            "only a band",
            f"no contact is longer than {format_length(max(max_distance_bp.values()))}; compartments need "
            "long-range contacts, so give the map with all its contacts",
        )
    kept_models = [models[index] for index in map_indices]
    valid_bins = np.any([model.bias > 0 for model in kept_models], axis=0)
    if breakpoints is None:
        breakpoints = find_breakpoints(kept_models, valid_bins, resolution_bp)
    covariates = compute_covariates(kept_models, valid_bins, resolution_bp)
    return FittedChromosome(resolution_bp, kept_models, valid_bins, covariates, breakpoints), map_indices


def _explain_low_support(chromosome: FittedChromosome, excess_error: float) -> SkipReason:
    if excess_error <= _MAX_EXCESS_ERROR:
        return _NO_PATTERN
    if chromosome.median_pixel_reads > 1 / chromosome.pixel_dispersion:  # more reads would add little
        return SkipReason(kind="too coarse", detail="too few bins to detect a checkerboard; use a finer resolution")
    return _LOW_COVERAGE


def _select_initial_score(chromosome: FittedChromosome, held_out: np.ndarray) -> np.ndarray:
    """Return the score from which to refine the pattern, without using the diagonals in `held_out`."""
    valid_bins = chromosome.valid_bins
    if chromosome.is_broad:  # the ends against the centre, which is orthogonal to one arm against the other
        return standardize(abs(np.cumsum(valid_bins) - valid_bins.sum() / 2), valid_bins)
    range_log_ratio = chromosome.covariates.short_to_mid_range_log_ratio[-1]
    coverage = chromosome.covariates.coverage[-1]
    covariate_score = standardize(range_log_ratio + np.sign(range_log_ratio @ coverage) * coverage, valid_bins)
    support = measure_support(chromosome, covariate_score, (chromosome.distance_bp >= LONG_RANGE_BP) & ~held_out)
    if support.z_score >= _MIN_COVARIATE_SUPPORT_Z:
        return covariate_score
    return run_power_iteration(chromosome, covariate_score, ~held_out)


def _search_pattern(chromosome: FittedChromosome) -> _SearchResult:
    """Return the pattern with the evidence for it, or raise `ChromosomeSkippedError`.

    The support is cross-validated between two folds of the long-range diagonals, so noise cannot confirm itself.
    """
    valid_bins = chromosome.valid_bins
    is_long_range = chromosome.distance_bp >= LONG_RANGE_BP
    # The Thue-Morse sequence has no period. Even diagonals alone would not link the even bins to the odd ones.
    is_first_fold = np.bitwise_count(np.arange(len(valid_bins))) % 2 == 1
    fold_supports = []
    fold_scores = []
    fold_strength_sums = []
    folds = is_long_range & is_first_fold, is_long_range & ~is_first_fold
    for held_out in folds:
        initial_score = _select_initial_score(chromosome, held_out)
        fold_scores.append(refine_pattern(chromosome, initial_score, _SEARCH_ITERATION_COUNT, ~held_out).mean)
        fold_supports.append(measure_support(chromosome, fold_scores[-1], held_out))
        fold_strength_sums.append(compute_strength_sums(chromosome, fold_scores[-1], held_out))
        if fold_supports[0].z_score > _CONCLUSIVE_SUPPORT_Z:
            break
    excess, error = np.mean(fold_supports, axis=0)
    error *= np.sqrt((1 + 1 / len(fold_supports)) / 2)  # the folds share their contacts, so their correlation is 1/2
    low_support_reason = _explain_low_support(chromosome, error)
    if excess < _MIN_EXCESS:
        raise ChromosomeSkippedError(**low_support_reason)

    best_fold = int(np.argmax([support.excess for support in fold_supports]))
    # Domains of several megabases also reach the nearer held-out diagonals, but only compartments reach beyond them.
    is_distant = chromosome.distance_bp >= _BEYOND_DOMAINS_BP
    distant = measure_support(chromosome, fold_scores[best_fold], folds[best_fold] & is_distant)
    if distant.excess + 2 * distant.standard_error < _MIN_EXCESS:
        raise ChromosomeSkippedError(**_NO_PATTERN)

    pattern = refine_pattern(chromosome, fold_scores[best_fold], _FINAL_ITERATION_COUNT)
    detrended_fraction = chromosome.detrend(pattern.mean)[valid_bins].var() / pattern.mean[valid_bins].var()
    if detrended_fraction < _MIN_DETRENDED_VARIANCE_FRACTION:
        raise ChromosomeSkippedError(**_NO_PATTERN)
    strength_sums = [add_strength_sums(sums) for sums in zip(*fold_strength_sums, strict=True)]
    return _SearchResult(pattern, float(excess / error), low_support_reason, strength_sums)


def _correlate_with_covariates(chromosome: FittedChromosome, pattern: Pattern) -> tuple[float, float]:
    """Return the z-scores of the pattern's correlation with the short- to mid-range log ratio and with coverage.

    They use the compartment log ratio, because the posterior score already depends on the covariates.
    """
    valid_bins = chromosome.valid_bins
    weights = compute_saturating_weights(pattern.log_ratio.precision)
    weighted_log_ratio = (pattern.log_ratio.values * weights)[valid_bins]
    range_log_ratio = compute_residual_range_log_ratio(
        chromosome.models, valid_bins, chromosome.resolution_bp, pattern.mean
    )[valid_bins]
    score_std = np.sqrt(np.mean(pattern.mean[valid_bins] ** 2 + pattern.variance[valid_bins]))
    slope = (range_log_ratio - range_log_ratio.mean()) @ weighted_log_ratio / weights.sum() / score_std
    # High coverage makes any slope significant, and a small one may have other causes than activity.
    slope_weight = min(abs(slope) / _FULL_WEIGHT_SLOPE, 1)
    return (
        compute_correlation_z_score(weighted_log_ratio, range_log_ratio) * slope_weight,
        compute_correlation_z_score(weighted_log_ratio, chromosome.covariates.coverage[-1][valid_bins]),
    )


def _compute_log_ratio_by_map(chromosome: FittedChromosome, pattern: Pattern) -> list[CompartmentLogRatio]:
    if len(chromosome.models) == 1:
        return [pattern.log_ratio]
    contrast = chromosome.compute_contrast(pattern.mean)
    return [compute_log_ratio([weighted_map], pattern.mean, contrast)[0] for weighted_map in chromosome.weight_maps()]


def find_checkerboard(
    maps: Mapping[int, SparseContacts],
    bin_edges: np.ndarray,
    resolution_bp: int,
    blacklist: np.ndarray,
    *,
    is_broad: bool,
) -> Checkerboard:
    """Find the checkerboard of the replicates `maps`, or raise `ChromosomeSkippedError`. `maps` change in place.

    With `is_broad`, the pattern may consist of a few regions of many megabases.
    """
    blocks = [block for contacts in maps.values() for block in contacts.blocks]
    pixel_count = sum(len(block.values) for block in blocks)
    if not pixel_count:
        raise ChromosomeSkippedError("empty", "no contacts")
    if pixel_count < _MIN_NONZERO_PIXELS:
        raise ChromosomeSkippedError(**_LOW_COVERAGE)
    valid_bins = _find_valid_bins(maps, bin_edges, ~mark_covered_bins(bin_edges, blacklist))
    factor = max(SEARCH_RESOLUTION_BP // resolution_bp, 1)
    coarse_edges = coarsen_edges(bin_edges, factor)
    coarse_valid_bins = np.logical_or.reduceat(valid_bins, np.arange(0, len(valid_bins), factor))
    _validate_extent(coarse_edges, coarse_valid_bins)
    contacts_per_bin = sum(float(block.values.sum()) for block in blocks) / valid_bins.sum()

    if factor == 1:
        chromosome, map_indices = _fit_chromosome(maps, valid_bins, resolution_bp)
    else:
        coarse_maps = {index: contacts.coarsen_bins(factor, valid_bins) for index, contacts in maps.items()}
        coarse_valid_bins = _find_valid_bins(coarse_maps, coarse_edges, coarse_valid_bins)
        chromosome, map_indices = _fit_chromosome(coarse_maps, coarse_valid_bins, resolution_bp * factor)
    chromosome = replace(chromosome, is_broad=is_broad)
    decay_curvature = compute_decay_curvature(chromosome.models, chromosome.resolution_bp)
    pattern, support_z, low_support_reason, strength_sums = _search_pattern(chromosome)
    strength_sums_by_map = dict(zip(map_indices, strength_sums, strict=True))
    range_log_ratio_z, coverage_z = _correlate_with_covariates(chromosome, pattern)
    detrended = chromosome.detrend(pattern.mean)
    if factor > 1:
        breakpoints = [first_bin * factor for first_bin in chromosome.breakpoints]
        chromosome, map_indices = _fit_chromosome(maps, valid_bins, resolution_bp, breakpoints)
        chromosome = replace(chromosome, is_broad=is_broad)
        initial_score = pattern.mean.repeat(factor)[: len(valid_bins)] * chromosome.valid_bins
        pattern = refine_pattern(chromosome, initial_score, _FINE_RESOLUTION_ITERATION_COUNT)
    return Checkerboard(
        bin_edges=bin_edges,
        valid_bins=chromosome.valid_bins,
        pattern=pattern,
        log_ratio_by_map=dict(zip(map_indices, _compute_log_ratio_by_map(chromosome, pattern), strict=True)),
        support_z=support_z,
        low_support_reason=low_support_reason,
        range_log_ratio_z=range_log_ratio_z,
        coverage_z=coverage_z,
        decay_curvature=decay_curvature,
        autocorrelation=float(detrended[1:] @ detrended[:-1] / (detrended @ detrended)),
        is_broad=is_broad,
        saddle_sums=compute_saddle_sums(chromosome, pattern.mean),
        strength_sums_by_map=strength_sums_by_map,
        contacts_per_bin=contacts_per_bin,
    )
