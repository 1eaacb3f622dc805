"""Candidate loops: the local maxima of a prior score that is blind to the odds ratio that `contrast` tests.

The score is the log odds of a loop, given the margins of the pixel's table and its two anchors. Its coefficients are
rounded from a logistic regression of the HiCCUPS loops of GM12878 chr1 and chr20 (Rao et al. 2014). They only order the
candidates: how many of them are loops is estimated from each map by `mixture`.
"""

from typing import NamedTuple

import numpy as np

from hiclear.analyses.loops.contrast import fit_spot_reads
from hiclear.analyses.loops.windows import WindowSums
from hiclear.core.band import Mapper, split_range
from hiclear.core.jit import jit_compile, jit_inline

_INTERCEPT = -7.5
_SURROUND_COEFFICIENT = 3.0  # of the log enrichment of the surround; the fitted spot's over that has four times this
_STRIPE_COEFFICIENT = 4.0  # of each anchor
_WEAKER_STRIPE_COEFFICIENT = 7.0  # a loop needs both anchors
_COVERAGE_COEFFICIENT = 2.5  # the bias absorbs part of an anchor's contacts
_DISTANCE_COEFFICIENTS = (-0.3, -1.0, 0.0)  # a polynomial in the log of the distance over its median
_MEDIAN_DISTANCE_BP = 200_000
_SPOT_PSEUDOCOUNT = 15.0
_ANCHOR_PSEUDOCOUNT_FRACTION = 0.1  # of the median bin's expected contacts
_MIN_SCORE = -5.5
# A lower score suffices for a spot whose excess over its fitted reads is this many times their root, plus a margin
# for low counts. So a clear spot is tested wherever it lies.
_MIN_EXCESS_ROOTS = 2.0
_MIN_EXCESS_READS = 2.0
# Of the other maxima, those of every so many rows stand for all, or `mixture` would see only the clear spots.
_SAMPLING_INTERVAL_ROWS = 32
_ANCHOR_TILE_ROWS = 2048
# The offsets of the 3 x 3 pixels around a candidate.
ROW_OFFSETS, COLUMN_OFFSETS = np.mgrid[-1:2, -1:2].reshape(2, -1)
CENTER = 4


class Candidates(NamedTuple):
    rows: np.ndarray
    columns: np.ndarray
    weights: np.ndarray  # the number of local maxima that each represents
    scores: np.ndarray  # (candidates, 9); -inf for a pixel that cannot be tested
    reads: np.ndarray  # (2, 5, candidates, 9), as from `WindowSums.gather_reads`


def _compute_ridge(observed: np.ndarray, expected: np.ndarray, windows: WindowSums) -> np.ndarray:
    """Return each bin's log of `observed` over `expected`, minus the mean of that log in its two flanks."""
    geometry = windows.geometry
    pseudocount = _ANCHOR_PSEUDOCOUNT_FRACTION * np.median(expected[expected > 0]) if expected.any() else 1
    observed = np.pad(observed, geometry.radius_bins)
    expected = np.pad(expected, geometry.radius_bins)
    center, upstream, downstream = (
        np.log((np.correlate(observed, weights) + pseudocount) / (np.correlate(expected, weights) + pseudocount))
        for weights in (geometry.spot_weights, geometry.upstream_weights, geometry.downstream_weights)
    )
    return center - (upstream + downstream) / 2


def _compute_anchor_factors(windows: WindowSums) -> np.ndarray:
    """Return each bin's factors of the prior odds, with the shape (2, 2, bins).

    The first axis is the bin as a left anchor and as a right anchor. The second is the factor that always applies,
    and the one that applies to the anchor with the weaker stripe.
    """
    coverage = windows.model.coverage
    near, far = windows.geometry.anchor_range_bins
    offsets = np.arange(-far, far + 1)
    # Between equal weight for each read, which only sees the first diagonals, and for each pixel, which is noisy.
    weights = np.sqrt(windows.model.decay_reads.take(abs(offsets), mode="clip")) * (abs(offsets) >= near)
    flank_weights = np.stack([weights * (offsets > 0), weights * (offsets < 0)], axis=1).astype(np.float32)
    tiles = (windows.read_pixels(rows, far, far) for rows in split_range(len(coverage), _ANCHOR_TILE_ROWS))
    observed, expected = np.concatenate([[pixels @ flank_weights for pixels in tile] for tile in tiles], axis=1)
    coverage_term = _COVERAGE_COEFFICIENT * _compute_ridge(coverage, (coverage > 0).astype(float), windows)
    stripes = [_compute_ridge(observed[:, flank], expected[:, flank], windows) for flank in range(2)]
    terms = [[_STRIPE_COEFFICIENT * stripe + coverage_term, _WEAKER_STRIPE_COEFFICIENT * stripe] for stripe in stripes]
    return np.exp(np.array(terms) / _SURROUND_COEFFICIENT).astype(np.float32)


def _compute_distance_factors(windows: WindowSums) -> np.ndarray:
    """Return the factor of the prior odds at each distance, which is zero outside the tested range."""
    geometry = windows.geometry
    max_distance_bins = min(geometry.max_distance_bins, windows.model.measured_width_bins)
    distances = np.arange(geometry.min_distance_bins, max_distance_bins + 1)
    terms = np.polyval(_DISTANCE_COEFFICIENTS, np.log(distances * geometry.nominal_bin_bp / _MEDIAN_DISTANCE_BP))
    factors = np.zeros(geometry.max_distance_bins + 2, np.float32)
    factors[distances] = np.exp((terms + _INTERCEPT) / _SURROUND_COEFFICIENT)
    return factors


@jit_inline
def _split_windows(reads: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the rows as contiguous arrays, which unpacking in compiled code does not."""
    return reads[0], reads[1], reads[2], reads[3], reads[4]


@jit_compile
def _compute_odds(
    sums: np.ndarray,
    pixel_expected: np.ndarray,
    first_row: int,
    scales: np.ndarray,
    distance_factors: np.ndarray,
    left_factors: np.ndarray,
    right_factors: np.ndarray,
    odds: np.ndarray,
    has_excess: np.ndarray,
) -> None:
    """Set `odds` to exp(score / _SURROUND_COEFFICIENT), which needs no logarithm and so vectorises.

    `has_excess` marks the clear spots. Row 0 of `odds` is `first_row` of `sums` and `pixel_expected`, and bin 0 of
    the anchors' factors.
    """
    one = np.float32(1)
    width = len(distance_factors)
    reads = np.empty((2, 5, width), np.float32)
    spot, row_flank, column_flank, quadrant, surround = _split_windows(reads[0])
    spot_expected, row_expected, column_expected, quadrant_expected, surround_expected = _split_windows(reads[1])
    odds_ratios = np.empty(width, np.float32)
    # Each loop touches few arrays, as one over all of them would not vectorise.
    for i in range(len(odds)):
        for array in range(2):
            for window in range(5):
                window_reads = reads[array, window]
                window_sums = sums[array, window, first_row + i]
                window_scales = scales[window]
                for d in range(width):
                    window_reads[d] = window_sums[d] * window_scales[d]
        for d in range(width):
            antidiagonal = row_expected[d] * column_expected[d]
            odds_ratio = spot_expected[d] * quadrant_expected[d] / (antidiagonal + np.float32(1e-20))
            odds_ratios[d] = odds_ratio if antidiagonal > 0 else np.float32(0)
        row_odds = odds[i]
        for d in range(width):
            total = spot[d] + row_flank[d] + column_flank[d] + quadrant[d]
            row_odds[d] = fit_spot_reads(spot[d] + row_flank[d], spot[d] + column_flank[d], total, odds_ratios[d])
        row_has_excess = has_excess[i]
        for d in range(width):
            min_excess = np.float32(_MIN_EXCESS_ROOTS) * np.sqrt(row_odds[d]) + np.float32(_MIN_EXCESS_READS)
            row_has_excess[d] = spot[d] - row_odds[d] > min_excess
        for d in range(width):
            level = (surround[d] + one) / (surround_expected[d] + one)
            pseudocount = np.float32(_SPOT_PSEUDOCOUNT) * np.sqrt(level)
            ratio = (row_odds[d] + pseudocount) / (spot_expected[d] * level + pseudocount)
            row_odds[d] = (ratio * ratio) * (ratio * ratio) * level if odds_ratios[d] > 0 else np.float32(0)
        left, left_stripe = left_factors[:, i]
        right = right_factors[0, i:]
        right_stripe = right_factors[1, i:]
        row_pixels = pixel_expected[first_row + i]
        for d in range(width):
            factor = left * right[d] * min(left_stripe, right_stripe[d]) * distance_factors[d]
            row_odds[d] *= factor if row_pixels[d] > 0 else np.float32(0)


@jit_compile
def _mark_local_maxima(odds: np.ndarray, is_maximum: np.ndarray) -> None:
    """Mark the pixels that top their eight neighbours, except in the outermost rows and diagonals."""
    for i in range(1, len(odds) - 1):
        above = odds[i - 1, 2:]
        row = odds[i, 1:]
        below = odds[i + 1]
        marks = is_maximum[i, 2:-2]
        for d in range(len(marks)):
            before = max(max(above[d], above[d + 1]), max(above[d + 2], row[d]))
            after = max(max(below[d], below[d + 1]), max(below[d + 2], row[d + 2]))
            marks[d] = (row[d + 1] > before) & (row[d + 1] >= after)


def find_candidates(windows: WindowSums, mapper: Mapper = map) -> Candidates:
    """Return the candidates of a chromosome in row order, each with the scores and reads of its 3 x 3 pixels."""
    distance_factors = _compute_distance_factors(windows)
    width = len(distance_factors)
    anchor_factors = np.pad(_compute_anchor_factors(windows), ((0, 0), (0, 0), (1, width + 1)))
    min_odds = np.float32(np.exp(_MIN_SCORE / _SURROUND_COEFFICIENT))
    margin = windows.margin_rows

    def search_tile(tile: range) -> Candidates:
        # The odds include one row on each side of the tile, for the neighbours of its maxima.
        sums, pixel_expected = windows.sum_tile(range(tile.start - 1 - margin, tile.stop + 1 + margin))
        odds = np.zeros((len(tile) + 2, width + 1), np.float32)
        has_excess = np.zeros(odds.shape, bool)
        left, right = np.ascontiguousarray(anchor_factors[:, :, tile.start : tile.stop + 2 + width])
        _compute_odds(
            sums, pixel_expected, margin, windows.read_scales, distance_factors, left, right, odds, has_excess
        )
        is_maximum = np.zeros(odds.shape, bool)
        _mark_local_maxima(odds, is_maximum)
        is_promising = (odds > min_odds) | has_excess
        is_sampled_row = np.arange(tile.start - 1, tile.stop + 1)[:, None] % _SAMPLING_INTERVAL_ROWS == 0
        rows, distances = np.divmod(np.flatnonzero(is_maximum & (is_promising | is_sampled_row)), odds.shape[1])
        weights = np.where(is_promising[rows, distances], 1, _SAMPLING_INTERVAL_ROWS)
        pixel_rows = rows[:, None] + ROW_OFFSETS
        pixel_distances = distances[:, None] + COLUMN_OFFSETS - ROW_OFFSETS
        with np.errstate(divide="ignore"):
            scores = _SURROUND_COEFFICIENT * np.log(odds[pixel_rows, pixel_distances])
        reads = windows.gather_reads(sums, pixel_rows + margin, pixel_distances)
        rows += tile.start - 1
        return Candidates(rows, rows + distances, weights, scores, reads)

    rows, columns, weights, scores, reads = zip(*mapper(search_tile, windows.list_tiles()), strict=True)
    return Candidates._make([*map(np.concatenate, (rows, columns, weights, scores)), np.concatenate(reads, axis=2)])
