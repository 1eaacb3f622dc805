"""The test of a spot against the product of its row and its column.

A domain's edge, a stripe, a bin's bias and a change in the distance decay each multiply whole rows or columns of the
2 x 2 table of `windows`. So do two of them that meet, as at a domain's corner. Only a loop changes the table's odds
ratio. Conditional on the table's margins, the test of the odds ratio is independent of everything that the margins
say, which leaves the margins free to serve as the prior.
"""

from typing import NamedTuple

import numpy as np

from hiclear.analyses.loops.windows import COLUMN_FLANK, QUADRANT, ROW_FLANK, SPOT
from hiclear.core.jit import jit_compile, jit_inline

_MIN_READS = 1e-6
_CORNER_ITERATIONS = 6
_ONE_SIGMA_QUANTILE = 0.1587
_DEEP_QUANTILE = 0.8
_DEFAULT_ROUGHNESS = 0.1  # of deep mammalian maps, from 10 to 25 kb
_ROUGHNESS_PRIOR_INFORMATION = 40  # with less, the error of the normal approximation rivals the roughness
_NEGLIGIBLE_LOG_ODDS_RATIO = 0.09  # nested domains leave odds ratios of this size in maps with no loops


class Contrast(NamedTuple):
    log_odds_ratio: np.ndarray
    information: np.ndarray  # the inverse of its Poisson variance; zero where a window has no valid pixel

    def compute_variance(self, null_std: float) -> np.ndarray:
        return 1 / np.maximum(self.information, _MIN_READS) + null_std**2


@jit_inline
def fit_spot_reads(row_total: float, column_total: float, total: float, odds_ratio: float) -> float:
    """Return the spot's count in the 2 x 2 table that has the given margins and odds ratio."""
    two = np.float32(2)
    margin_product = odds_ratio * row_total * column_total
    linear = total + (odds_ratio - np.float32(1)) * (row_total + column_total)
    discriminant = linear * linear - two * two * (odds_ratio - np.float32(1)) * margin_product
    return two * margin_product / (linear + np.sqrt(max(discriminant, np.float32(0))) + np.float32(1e-20))


@jit_compile
def _test_tables(observed: np.ndarray, expected: np.ndarray, results: np.ndarray) -> None:
    fitted = np.empty(4)
    for n in range(observed.shape[1]):
        if min(expected[SPOT, n], expected[ROW_FLANK, n], expected[COLUMN_FLANK, n], expected[QUADRANT, n]) <= 0:
            continue
        row_total = observed[SPOT, n] + observed[ROW_FLANK, n]
        column_total = observed[SPOT, n] + observed[COLUMN_FLANK, n]
        total = row_total + observed[COLUMN_FLANK, n] + observed[QUADRANT, n]
        odds_ratio = expected[SPOT, n] * expected[QUADRANT, n] / (expected[ROW_FLANK, n] * expected[COLUMN_FLANK, n])
        # Just outside a domain's corner only the quadrant is enriched, and the product is too low. There the spot
        # is compared with the lower flank instead. The levels are the fitted ones, which depend on the margins alone.
        spot = fit_spot_reads(row_total, column_total, total, odds_ratio)
        for _ in range(_CORNER_ITERATIONS):
            row_level = (row_total - spot + 1) / (expected[ROW_FLANK, n] + 1)
            column_level = (column_total - spot + 1) / (expected[COLUMN_FLANK, n] + 1)
            quadrant_level = (total - row_total - column_total + spot + 1) / (expected[QUADRANT, n] + 1)
            correction = quadrant_level / max(row_level, column_level)
            if correction <= 1:
                break
            spot = fit_spot_reads(row_total, column_total, total, odds_ratio * correction)
        fitted[SPOT] = spot
        fitted[ROW_FLANK] = row_total - spot
        fitted[COLUMN_FLANK] = column_total - spot
        fitted[QUADRANT] = total - row_total - column_total + spot
        deviance = variance = 0.0
        for window in range(4):
            fitted_reads = max(fitted[window], _MIN_READS)
            variance += 1 / fitted_reads
            if observed[window, n] > 0:
                deviance += 2 * observed[window, n] * np.log(observed[window, n] / fitted_reads)
        # The signed root of the deviance stays close to normal at a few reads, unlike the sample odds ratio.
        results[0, n] = np.sign(observed[SPOT, n] - spot) * np.sqrt(max(deviance, 0.0) * variance)
        results[1, n] = 1 / variance


def compute_contrast(reads: np.ndarray) -> Contrast:
    """Test the tables in `reads`, whose shape is (2, 5, ...) as from `WindowSums.gather_reads`."""
    observed, expected = np.ascontiguousarray(reads[:, :4], float).reshape(2, 4, -1)
    results = np.zeros((2, observed.shape[1]))
    _test_tables(observed, expected, results)
    return Contrast(*results.reshape(2, *reads.shape[2:]))


def estimate_null_std(contrast: Contrast) -> float:
    """Return the standard deviation of the log odds ratio, beyond counting noise, where there is no loop.

    Chromatin is rough at every scale, and a deep map resolves bumps that nobody would call loops. The roughness is
    measured on the lower tail of the deepest tests, to which loops do not contribute.
    """
    variance = _DEFAULT_ROUGHNESS**2
    if contrast.information.any():
        is_deep = contrast.information >= np.quantile(contrast.information[contrast.information > 0], _DEEP_QUANTILE)
        z_scores = contrast.log_odds_ratio[is_deep] * np.sqrt(contrast.information[is_deep])
        excess_variance = min(np.quantile(z_scores, _ONE_SIGMA_QUANTILE), 0) ** 2 - 1
        information = np.median(contrast.information[is_deep])
        prior_weight = _ROUGHNESS_PRIOR_INFORMATION**2
        variance = (information * excess_variance + prior_weight * variance) / (information**2 + prior_weight)
    return float(np.sqrt(max(variance, 0) + _NEGLIGIBLE_LOG_ODDS_RATIO**2))
