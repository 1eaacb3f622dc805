"""The contact probability P(s), from the sums by bin and by diagonal that one pass over the pixels gives."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hiclear.analyses.qc.scan import IGNORED_DIAGONALS
from hiclear.model.masking import DEFAULT_MIN_COVERAGE_FRACTION
from hiclear.model.sparse import fit_bias_and_decay

_SMOOTHING_LOG10 = 0.1  # the standard deviation of the Gaussian filter, as in `cooltools expected-cis`
_POINTS_PER_DECADE = 20
_POOLS_PER_DECADE = 200  # diagonals this close are summed before filtering


class DecaySums(NamedTuple):
    """Sums by diagonal over the pairs of valid bins. Both are zero on the IGNORED_DIAGONALS."""

    balanced: np.ndarray  # contacts without the bins' biases
    pair_counts: np.ndarray
    valid_bin_count: int


class DecayCurve(NamedTuple):
    distances_bins: np.ndarray
    probabilities: np.ndarray
    slopes: np.ndarray  # d log P / d log s


def add_padded(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Sum one-dimensional arrays, each padded with zeros to the longest."""
    total = np.zeros(max(map(len, arrays), default=0))
    for array in arrays:
        total[: len(array)] += array
    return total


def fit_decay_sums(coverage: np.ndarray, diagonals: np.ndarray) -> DecaySums:
    """Fit bias × bias × decay to one chromosome's marginals, which replaces the many passes of matrix balancing."""
    is_used = np.arange(len(diagonals)) >= IGNORED_DIAGONALS
    if not coverage.any():
        return DecaySums(np.zeros(0), np.zeros(0), 0)
    bias, decay = fit_bias_and_decay(coverage, diagonals * is_used)
    valid_bins = bias > DEFAULT_MIN_COVERAGE_FRACTION
    fft_length = 1 << (2 * len(bias)).bit_length()
    pair_counts = np.fft.irfft(abs(np.fft.rfft(valid_bins, fft_length)) ** 2)[: len(bias)].round() * is_used
    return DecaySums(decay * pair_counts, pair_counts, int(valid_bins.sum()))


def combine_chromosomes(sums: Sequence[DecaySums], cis_fractions: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """Return the numerator and the denominator of P(s) by diagonal, for a map whose rows sum to one.

    `cis_fractions` is the part of each chromosome's row sums that is in cis. A chromosome's weight is its coverage.
    """
    exposures = [
        chromosome.pair_counts * (2 * chromosome.balanced.sum() / chromosome.valid_bin_count / cis_fraction)
        for chromosome, cis_fraction in zip(sums, cis_fractions, strict=True)
        if chromosome.valid_bin_count
    ]
    return add_padded([chromosome.balanced for chromosome in sums]), add_padded(exposures)


def smooth_decay(balanced: np.ndarray, exposure: np.ndarray) -> DecayCurve:
    """Return `balanced` / `exposure` at log-spaced distances, up to the last contact, with both sums smoothed."""
    last_diagonal = np.flatnonzero(balanced).max(initial=0)
    if last_diagonal <= IGNORED_DIAGONALS:
        return DecayCurve(np.zeros(0, int), np.zeros(0), np.zeros(0))
    diagonals = np.arange(IGNORED_DIAGONALS, last_diagonal + 1)
    log_diagonals = np.log10(diagonals)
    _, pool_starts, pool_sizes = np.unique(
        (log_diagonals * _POOLS_PER_DECADE).astype(int), return_index=True, return_counts=True
    )
    pool_positions = np.add.reduceat(log_diagonals, pool_starts) / pool_sizes
    pool_sums = np.add.reduceat([balanced[diagonals], exposure[diagonals]], pool_starts, axis=1)

    exponents = np.arange(0, log_diagonals[-1] + 1, 1 / _POINTS_PER_DECADE)
    distances = np.intersect1d(np.rint(10**exponents).astype(int), diagonals)
    log_distances = np.log10(distances)
    weights = np.exp(-0.5 * ((pool_positions[:, None] - log_distances) / _SMOOTHING_LOG10) ** 2)
    probabilities = np.divide(*(pool_sums @ weights))
    return DecayCurve(distances, probabilities, np.gradient(np.log10(probabilities), log_distances))
