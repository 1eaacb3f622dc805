"""The similarity of maps: the correlation that their observed / expected would have without counting noise.

Each map is reduced once to a profile on pairs of large blocks. All pairs of maps then take two matrix products.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hiclear.core.intervals import find_nearest
from hiclear.model.banded import BandedBackgroundModel
from hiclear.model.blocks import sum_blocks

MIN_REPLICATE_SIMILARITY = 0.85  # real replicates have 0.95 or more, and different cell types about 0.7
PROFILE_WIDTH_BLOCKS = 5
MAX_BLOCK_BP = 200_000  # smaller blocks add more noise than structure, and depend on the restriction enzyme

_MIN_BLOCK_COUNT = 100  # on the longest chromosome, so that small genomes get small blocks
_MAX_ENRICHMENT = 4  # higher observed / expected, beyond counting noise, is an artifact
_MIN_RELATIVE_COVERAGE = 0.2  # of a pair of blocks, against the median at its distance
_SEGMENT_BLOCKS = 2 * PROFILE_WIDTH_BLOCKS  # long enough for adjacent segments to be nearly independent
_JACKKNIFE_GROUP_COUNT = 24


class Similarities(NamedTuple):
    """Square matrices over the maps. A value is NaN where a map has no variance beyond noise in the common blocks."""

    values: np.ndarray  # noise can take an estimate past 1
    standard_errors: np.ndarray
    signal_z_scores: np.ndarray  # the lower of the two z-scores of the maps' variances beyond noise


def choose_block_bp(bin_bp: int, longest_chromosome_bp: int) -> int:
    """Return the block size, a multiple of `bin_bp`."""
    return bin_bp * max(1, round(min(MAX_BLOCK_BP, longest_chromosome_bp / _MIN_BLOCK_COUNT) / bin_bp))


def list_block_edges(start_bp: int, end_bp: int, block_bp: int) -> np.ndarray:
    return np.arange(start_bp // block_bp, max(start_bp, end_bp) // block_bp + 2) * block_bp


def create_empty_profile(block_count: int) -> np.ndarray:
    return np.zeros((3, block_count, PROFILE_WIDTH_BLOCKS), np.float32)


def compute_block_profile(model: BandedBackgroundModel, block_edges_bp: np.ndarray) -> np.ndarray:
    """Return three bands over pairs of distinct blocks, of shape (3, blocks, PROFILE_WIDTH_BLOCKS).

    They are observed / expected - 1, its square minus its noise variance, and the expected reads.
    """
    block_edges = find_nearest(block_edges_bp, model.bin_edges)
    observed, expected = np.array(sum_blocks(model, block_edges, PROFILE_WIDTH_BLOCKS + 1), float)
    observed *= model.reads_per_count
    expected *= model.reads_per_count
    inverse_expected = np.divide(1, expected, out=np.zeros_like(expected), where=expected > 0)
    # A fixed limit would clip counting noise at low coverage, and the noise term would then be too large.
    ratios = np.minimum(observed, _MAX_ENRICHMENT * (expected + np.sqrt(expected)) + 1) * inverse_expected
    columns = np.arange(len(expected))[:, None] + np.arange(expected.shape[1])
    marginals = np.bincount(columns.ravel(), expected.ravel())[: len(expected)] + expected.sum(axis=1) + 1e-30
    # The biases were fitted to these reads, so they absorbed a part of the noise.
    residual_fraction = (1 - expected / marginals[:, None]) * (1 - expected / marginals.take(columns, mode="clip"))
    noise_variance = residual_fraction * ratios * inverse_expected
    return np.array([ratios - 1, (ratios - 1) ** 2 - noise_variance, expected], np.float32)[:, :, 1:-1]


def _weight_profile(profile: np.ndarray) -> np.ndarray:
    """Return the weighted residuals, the weighted squares, and the weights.

    The weights depend on relative coverage only, so the quantity that is estimated is the same at every depth. Those
    of two maps multiply to 1 / distance, which is about inversely proportional to the noise variance.
    """
    residuals, squares, expected = profile
    weights = np.zeros_like(expected)
    for distance, reads in enumerate(expected.T, 1):
        if reads.any():
            # The median by reads, which empty chromosomes and the surroundings of captured regions do not lower.
            relative_coverage = reads / np.quantile(reads, 0.5, weights=reads, method="inverted_cdf")
            is_covered = relative_coverage > _MIN_RELATIVE_COVERAGE
            weights[:, distance - 1] = np.minimum(relative_coverage, 1) * is_covered / distance**0.5
    return np.array([weights * residuals, weights * squares, weights])


def _compute_correlations(sums: np.ndarray) -> np.ndarray:
    covariances, variances = sums
    variances = np.where(variances > 0, variances, np.nan)
    return covariances / np.sqrt(variances * variances.swapaxes(-1, -2))


def _compute_jackknife_error(leave_one_out_values: np.ndarray) -> np.ndarray:
    return leave_one_out_values.std(axis=0) * np.sqrt(len(leave_one_out_values) - 1)


def estimate_similarities(profiles: Sequence[np.ndarray]) -> Similarities:
    """Estimate the similarity of every two maps from their `compute_block_profile` on the same blocks.

    The standard errors come from a jackknife over segments of the genome.
    """
    terms = np.stack([_weight_profile(profile) for profile in profiles], axis=1)
    groups = np.arange(terms.shape[2]) // _SEGMENT_BLOCKS % _JACKKNIFE_GROUP_COUNT
    group_sums = np.zeros((2, _JACKKNIFE_GROUP_COUNT, len(profiles), len(profiles)))
    for group in np.unique(groups):
        residuals, squares, weights = terms[:, :, groups == group].reshape(3, len(profiles), -1).astype(float)
        # Entry (a, b) of the second matrix is the variance of map a, under the weights of both maps.
        group_sums[:, group] = residuals @ residuals.T, squares @ weights.T
    sums = group_sums.sum(axis=1)
    leave_one_out_sums = sums[:, None] - group_sums
    z_scores = sums[1] / np.maximum(_compute_jackknife_error(leave_one_out_sums[1]), 1e-30)
    standard_errors = _compute_jackknife_error(_compute_correlations(leave_one_out_sums))
    return Similarities(_compute_correlations(sums), standard_errors, np.minimum(z_scores, z_scores.T))
