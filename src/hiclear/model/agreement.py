"""Tests of whether two maps can be replicates: they must hold different reads, and show the same structure."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hiclear.model.banded import BandedBackgroundModel
from hiclear.model.contrasts import DEFAULT_DIAGONAL_COUNT, apply_checkerboard
from hiclear.model.similarity import (
    MAX_BLOCK_BP,
    MIN_REPLICATE_SIMILARITY,
    PROFILE_WIDTH_BLOCKS,
    choose_block_bp,
    compute_block_profile,
    estimate_similarities,
    list_block_edges,
)

# The models of the two maps in each sampled region.
type ModelPairs = Sequence[tuple[BandedBackgroundModel, BandedBackgroundModel]]

MAX_CORRELATION_DISTANCE_BP = PROFILE_WIDTH_BLOCKS * MAX_BLOCK_BP
_MIN_NOISE_RATIO = 0.92  # a map that holds a twentieth of another's reads gives 0.9
_MIN_BALANCED_NOISE_RATIO = 0.6  # the counting noise of a balanced map is itself an estimate, and is biased upwards
_MIN_SIGNAL_Z_SCORE = 3
_SEGMENT_COUNT = 12  # the variation among segments gives an estimate's standard error


class Estimate(NamedTuple):
    value: float
    standard_error: float


def _stack_common_part(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    row_count, column_count = np.minimum(first.shape, second.shape)
    return np.array([first[:row_count, :column_count], second[:row_count, :column_count]], float)


def _sum_by_segment(region_terms: Sequence[np.ndarray]) -> np.ndarray:
    """Sum each region's terms, of shape (terms, rows), over segments of nonzero rows, to shape (terms, segments)."""
    terms = np.concatenate(region_terms, axis=1)
    segments = np.array_split(terms[:, terms.any(axis=0)], _SEGMENT_COUNT, axis=1)
    return np.array([segment.sum(axis=1) for segment in segments]).T


def _estimate_noise_ratio(pairs: ModelPairs) -> Estimate:
    """Estimate the noise variance of the difference of two maps, relative to the minimum for independent reads.

    The maps are on the same bins. The difference cancels their true structure, and the noise of shared reads.
    """
    region_terms = []
    for pair in pairs:
        windows = [
            model.get_window(range(len(model.bias)), 0, min(DEFAULT_DIAGONAL_COUNT, model.width)) for model in pair
        ]
        # Both have shape (2 maps, rows, diagonals).
        observed, expected = (_stack_common_part(*bands) for bands in zip(*windows, strict=True))
        decay_reads = np.array([model.decay_reads[: expected.shape[2]] * model.variance_inflation for model in pair])
        is_measured = (expected > 0).all(axis=0)
        ratios = np.divide(observed, expected, out=np.zeros_like(observed), where=is_measured)
        variances = np.divide(1, expected * decay_reads[:, None], out=np.zeros_like(observed), where=is_measured)
        is_complete = apply_checkerboard(is_measured.astype(float), 1) == 4
        weights = is_complete / (apply_checkerboard(variances.sum(axis=0), 1) + 1e-30)
        first, second = (apply_checkerboard(ratio) for ratio in ratios)
        poisson_terms = [apply_checkerboard(variance, 1) for variance in ratios * variances]
        terms = np.array([(first - second) ** 2, first**2, second**2, *poisson_terms])
        region_terms.append((weights * terms).sum(axis=2))
    sums = _sum_by_segment(region_terms)
    difference_variance = sums[0]
    # Each map's measured or Poisson variance, whichever is lower: a processed map can be less noisy than counts.
    independent_variance = np.minimum(sums[1:3], sums[3:]).sum(axis=0)
    noise_ratios = np.divide(
        difference_variance, independent_variance, out=np.ones(_SEGMENT_COUNT), where=independent_variance > 0
    )
    lower_quartile, median, upper_quartile = np.quantile(noise_ratios, [0.25, 0.5, 0.75]).tolist()
    return Estimate(median, (upper_quartile - lower_quartile) / _SEGMENT_COUNT**0.5)  # about that of a median


def estimate_disattenuated_correlation(pairs: ModelPairs) -> tuple[Estimate, float]:
    """Estimate the correlation that the observed / expected of two maps would have without noise.

    Also returns the lower of the two z-scores of their variances beyond noise. If that is low, the correlation is
    meaningless.
    """
    models = [model for pair in pairs for model in pair]
    bin_bp = int(max(np.median(np.diff(model.bin_edges)) for model in models))
    block_bp = choose_block_bp(bin_bp, max(model.bin_edges[-1] for model in models))
    region_profiles = []
    for pair in pairs:
        start_bp = max(model.bin_edges[0] for model in pair)
        end_bp = min(model.bin_edges[-1] for model in pair)
        block_edges_bp = list_block_edges(start_bp, end_bp, block_bp)
        region_profiles.append([compute_block_profile(model, block_edges_bp) for model in pair])
    similarities = estimate_similarities(list(np.concatenate(region_profiles, axis=2)))
    correlation, standard_error, signal_z_score = (float(matrix[0, 1]) for matrix in similarities)
    return Estimate(correlation, standard_error), signal_z_score


def have_same_reads(first: np.ndarray, second: np.ndarray) -> bool:
    """Test whether two upper bands are equal off the main diagonal, as two resolutions of one map are when summed."""
    return first.shape == second.shape and np.array_equal(first[:, 1:], second[:, 1:])


def have_shared_reads(pairs: ModelPairs) -> bool:
    """Test whether the difference of two maps on the same bins has significantly less noise than independent reads."""
    noise_ratio, standard_error = _estimate_noise_ratio(pairs)
    is_balanced = any(model.count_unit is None for pair in pairs for model in pair)
    return noise_ratio + 3 * standard_error < (_MIN_BALANCED_NOISE_RATIO if is_balanced else _MIN_NOISE_RATIO)


def detect_low_correlation(pairs: ModelPairs) -> float | None:
    """Return the disattenuated correlation if it is significantly too low for replicates, and None otherwise."""
    if any(model.variance_inflation > 1 for pair in pairs for model in pair):
        return None  # the structure of single nuclei cannot be separated from that of the sample
    (correlation, standard_error), signal_z_score = estimate_disattenuated_correlation(pairs)
    is_low = signal_z_score > _MIN_SIGNAL_Z_SCORE and correlation + 2 * standard_error < MIN_REPLICATE_SIMILARITY
    return correlation if is_low else None
