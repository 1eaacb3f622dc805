"""Compartment strength, estimated so that neither depth nor random ligations bias it.

A checkerboard makes observed / expected equal to 1 + s_i s_j. With λ the variance of s, the strength is
(1 + λ) / (1 - λ): for two compartments of equal size, the ratio of contacts within them to contacts between them.

Depth: a fitted score u is a noisy estimate of s, so it serves only as an instrument, on contacts that it was not fitted
to. Regressing each bin's residuals on its partners' u gives y = β s + noise. The covariance of y with u is β², and that
of two independent estimates of y is β² λ, whatever the quality β of the score.

Random ligations add the same count at every distance. The amplitude of the checkerboard is therefore measured on the
contacts at mid range minus those at the longest distances, a difference to which they do not contribute.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hiclear.analyses.compartments.pattern import LONG_RANGE_BP, FittedChromosome
from hiclear.model.sparse import DistanceWeightedModel, SparseBackgroundModel, multiply_observed

_MID_RANGE_FRACTION = 0.4  # of the longest distance, at which the mid range ends
_MIN_MID_RANGE_END_BP = 2 * LONG_RANGE_BP
_MAX_LOG_STANDARD_ERROR = 0.5
_INTERVAL_Z = 1.96


class Strength(NamedTuple):
    value: float  # 1 means no compartments
    log_standard_error: float  # from counting noise alone

    def compute_interval(self) -> tuple[float, float]:
        """Return the 95% confidence interval."""
        factor = float(np.exp(_INTERVAL_Z * self.log_standard_error))
        return self.value / factor, self.value * factor


class StrengthSums(NamedTuple):
    """Sums over bins, which add up across folds, maps and chromosomes. See the module's docstring for u and y."""

    bin_count: float = 0
    weight: float = 0  # the precision of y, which weights the next two sums
    y_products: float = 0  # of its two estimates
    uy_products: float = 0
    excess: float = 0  # observed minus expected contacts, times u_i u_j: mid range minus far range
    exposure: float = 0  # the expected `excess` for an amplitude of 1
    excess_variance: float = 0


def add_strength_sums(sums: Iterable[StrengthSums]) -> StrengthSums:
    return StrengthSums(*np.sum([StrengthSums(), *sums], axis=0).tolist())


def _regress_residuals(model: SparseBackgroundModel, diagonal_mask: np.ndarray, contrast: np.ndarray) -> np.ndarray:
    """Return two rows: each bin's residuals summed with its partners' `contrast`, and the variance of that sum."""
    weighted = DistanceWeightedModel(model, diagonal_mask.astype(float))
    expected, variance = weighted.multiply_expected(np.array([contrast, contrast**2]))
    return np.array([multiply_observed([weighted], contrast) - expected, variance])


def _sum_map(
    model: SparseBackgroundModel, contrast: np.ndarray, held_out: np.ndarray, distance_bp: np.ndarray
) -> StrengthSums:
    held_out = held_out & (model.decay > 0)
    is_odd = np.cumsum(held_out) % 2 == 1
    halves = np.array([_regress_residuals(model, held_out & half, contrast) for half in (is_odd, ~is_odd)])
    is_measured = (halves[:, 1] > max(1e-6 * halves[:, 1].max(), 1e-9)).all(axis=0)
    if not is_measured.any():
        return StrengthSums()
    residuals, precision = halves[..., is_measured].swapaxes(0, 1)
    weights = 1 / (1 / precision).sum(axis=0)
    y = residuals / precision
    y -= np.average(y, axis=1, weights=weights)[:, None]
    unit = np.sqrt(np.average(contrast[is_measured] ** 2, weights=weights))  # rescales u to a variance of 1

    mid_range_end_bp = max(_MID_RANGE_FRACTION * distance_bp[held_out][-1], _MIN_MID_RANGE_END_BP)
    is_mid = held_out & (distance_bp < mid_range_end_bp)
    squares = contrast**2
    mid = _regress_residuals(model, is_mid, contrast)
    excess, exposure = np.transpose([(part[0] @ contrast, part[1] @ squares) for part in (mid, halves.sum(0) - mid)])
    inverse_decay = 1 / np.where(held_out, model.decay, 1)
    mid_area, far_area = (
        DistanceWeightedModel(model, in_range * inverse_decay).multiply_expected(squares) @ squares
        for in_range in (is_mid, held_out & ~is_mid)
    )
    # A uniform count cancels under these weights. Neither exceeds 1, so a small far range does not amplify noise.
    range_weights = np.array([far_area, -mid_area]) / max(mid_area, far_area)
    return StrengthSums(
        bin_count=len(weights),
        weight=weights.sum() / unit**2,
        y_products=weights @ (y[0] * y[1]),
        uy_products=weights @ (contrast[is_measured] * y.mean(axis=0)) / unit**2,
        excess=range_weights @ excess / unit**2,
        exposure=range_weights @ exposure / unit**4,
        excess_variance=2 * range_weights**2 @ exposure / unit**4,  # each contact is summed twice
    )


def compute_strength_sums(chromosome: FittedChromosome, score: np.ndarray, held_out: np.ndarray) -> list[StrengthSums]:
    """Return the sums of each map on the diagonals in `held_out`, to which `score` must not have been fitted."""
    contrast = chromosome.compute_contrast(score)
    return [_sum_map(model, contrast, held_out, chromosome.distance_bp) for model in chromosome.models]


def compute_strength(sums: StrengthSums) -> Strength | None:
    """Return the strength and its error, or None if the contacts are too few to estimate it."""
    if min(sums) <= 0:
        return None
    explained = sums.uy_products**2 / sums.weight  # the part of `y_products` that u accounts for
    eigenvalue = sums.excess / sums.exposure * sums.y_products / explained
    if eigenvalue >= 1:
        return None
    # The delta method, with `y_products` split into two parts whose errors are independent.
    unexplained = max(sums.y_products - explained, 0)
    unexplained_variance = sums.bin_count / 4 + unexplained + 2 * unexplained**2 / explained
    relative_variance = sums.excess_variance / sums.excess**2 + unexplained_variance / sums.y_products**2
    log_standard_error = float(2 * eigenvalue / (1 - eigenvalue**2) * np.sqrt(relative_variance))
    if log_standard_error > _MAX_LOG_STANDARD_ERROR:
        return None
    return Strength((1 + eigenvalue) / (1 - eigenvalue), log_standard_error)
