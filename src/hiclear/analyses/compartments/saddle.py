"""The saddle plot: observed / expected contacts between the deciles of the compartment score."""

import numpy as np

from hiclear.analyses.compartments.pattern import LONG_RANGE_BP, FittedChromosome
from hiclear.model.sparse import multiply_expected

QUANTILE_COUNT = 10
_CORNER_QUANTILE_COUNT = QUANTILE_COUNT // 5


def compute_saddle_sums(chromosome: FittedChromosome, score: np.ndarray) -> np.ndarray:
    """Return the observed and the expected long-range contacts between the deciles of `score`, lowest first.

    The shape is (2, QUANTILE_COUNT, QUANTILE_COUNT).
    """
    thresholds = np.quantile(score[chromosome.valid_bins], np.arange(1, QUANTILE_COUNT) / QUANTILE_COUNT)
    deciles = np.searchsorted(thresholds, score)
    memberships = (deciles == np.arange(QUANTILE_COUNT)[:, None]).astype(float)
    maps = chromosome.weight_maps(chromosome.distance_bp >= LONG_RANGE_BP)
    observed = [
        weighted.background.contacts.sum_by_group(weighted.weights, deciles, QUANTILE_COUNT) for weighted in maps
    ]
    expected = multiply_expected(maps, memberships) @ memberships.T
    return np.array([np.sum(observed, axis=0), expected])


def compute_saddle_enrichment(sums: np.ndarray) -> np.ndarray:
    """Return observed / expected from the two entries of `sums`, or NaN where nothing is expected."""
    observed, expected = sums
    return np.divide(observed, expected, out=np.full_like(expected, np.nan), where=expected > 1e-6)


def compute_saddle_strength(sums: np.ndarray) -> float | None:
    """Return (AA + BB) / 2 AB among the outer quintiles, or None if it is undefined. 1 means no compartments."""
    low = slice(_CORNER_QUANTILE_COUNT)
    high = slice(-_CORNER_QUANTILE_COUNT, None)
    corners = [sums[:, rows, columns].sum(axis=(1, 2)) for rows, columns in ((low, low), (high, high), (low, high))]
    within_b, within_a, between = compute_saddle_enrichment(np.array(corners).T)
    within = within_a + within_b
    return round(float(within / (2 * between)), 3) if between > 0 and within > 0 else None
