"""The background model of a whole chromosome, at all distances: E_ij = bias_i * bias_j * decay(|i - j|).

E is never formed. Its product with a vector is a convolution, so time and memory scale with the number of contacts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hiclear.core.jit import jit_compile
from hiclear.core.sparse_contacts import SparseContacts
from hiclear.model.background import BackgroundModel, compute_variance_to_mean_ratio, fit_bias

_LOG_DISTANCE_POOL_WIDTH = 0.1  # the diagonals of one pool share one value of the decay
# A pixel above _MAX_ENRICHMENT * expected + _MAX_EXTRA_READS is a repeat or a rearrangement, and is clipped to that.
_MAX_ENRICHMENT = 8.0
_MAX_EXTRA_READS = 4.0
_NOISE_ROW_STRIDE = 4  # the noise is estimated from one row in this many


def _get_fft_length(bin_count: int) -> int:
    """Return a length that prevents circular wrap-around, and at which the FFT is fast."""
    return min(odd_factor << (2 * bin_count // odd_factor).bit_length() for odd_factor in (1, 3, 5, 9))


def _compute_spectrum(diagonal_values: np.ndarray) -> np.ndarray:
    """Return the Fourier transform of the symmetric filter whose value at lag ±d is `diagonal_values[d]`."""
    return 2 * np.fft.rfft(diagonal_values, _get_fft_length(len(diagonal_values))).real - diagonal_values[0]


def _convolve_vectors(vectors: np.ndarray, spectrum: np.ndarray) -> np.ndarray:
    bin_count = vectors.shape[-1]
    fft_length = _get_fft_length(bin_count)
    return np.fft.irfft(np.fft.rfft(vectors, fft_length) * spectrum, fft_length)[..., :bin_count]


@jit_compile
def _add_noise_sums(
    first_row: int, indptr: np.ndarray, columns: np.ndarray, values: np.ndarray, bias: np.ndarray, decay: np.ndarray,
    min_distance: int, sums: np.ndarray,
) -> None:  # fmt: skip
    """Add the weighted variances of a CSR block's pixels to `sums[0]`, and their weighted counts to `sums[1]`.

    Adjacent pixels share their structure but not their noise, so a pixel's square minus its product with its neighbor
    estimates its variance. Pixels whose expected count exceeds `sums[2]` are down-weighted, so that none dominates.
    """
    for row in range(-first_row % _NOISE_ROW_STRIDE, len(indptr) - 1, _NOISE_ROW_STRIDE):
        i = first_row + row
        for index in range(indptr[row], indptr[row + 1]):
            j = columns[index]
            if i + min_distance <= j < len(bias) - 1 and bias[i] * bias[j] * bias[j + 1] * decay[j + 1 - i] > 0:
                # The expected counts of the pixel and of its neighbor, both divided by bias[i].
                expected = bias[j] * decay[j - i]
                next_expected = bias[j + 1] * decay[j + 1 - i]
                next_value = values[index + 1] if index + 1 < indptr[row + 1] and columns[index + 1] == j + 1 else 0.0
                weight = 1 / (1 + (bias[i] * expected / sums[2]) ** 2)
                sums[0] += weight * values[index] * (values[index] - next_value * expected / next_expected)
                sums[1] += weight * values[index]


def _estimate_reads_per_count(
    contacts: SparseContacts, bias: np.ndarray, decay: np.ndarray, min_distance: int
) -> float:
    """Return the mean-to-variance ratio of the pixels at least `min_distance` bins from the diagonal.

    The checkerboard contrasts of `noise.fit_noise` need a dense band. This estimator visits nonzero pixels only.
    """
    reference_count = max(decay[min(min_distance, len(decay) - 1)], decay[decay > 0].min())
    sums = np.array([0, 0, reference_count])
    for block in contacts.blocks:
        _add_noise_sums(*block, bias, decay, min_distance, sums)
    variance_sum, count_sum, _ = sums
    return count_sum / variance_sum if variance_sum > 0 else 1.0


@jit_compile
def _convert_to_clipped_reads(
    first_row: int, indptr: np.ndarray, columns: np.ndarray, values: np.ndarray, bias: np.ndarray,
    decay_reads: np.ndarray, reads_per_count: float,
) -> None:  # fmt: skip
    for row in range(len(indptr) - 1):
        i = first_row + row
        for index in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            expected = bias[i] * bias[np.uint64(columns[index])] * decay_reads[np.uint64(columns[index] - i)]
            max_reads = _MAX_ENRICHMENT * expected + _MAX_EXTRA_READS
            values[index] = min(values[index] * reads_per_count, max_reads) if expected > 0 else 0


@dataclass(frozen=True, kw_only=True)
class SparseBackgroundModel(BackgroundModel):
    """All contacts of one map on one chromosome, with their fitted bias and distance decay.

    The unit is effective reads, in which the variance of a low-count pixel equals its mean, whatever the file held.
    The decay is zero beyond the longest contact.
    """

    contacts: SparseContacts
    coverage: np.ndarray  # includes the main diagonal, which holds a third of the reads of a low-coverage map


@dataclass(frozen=True)
class DistanceWeightedModel:
    """A model whose observed and expected pixels are weighted by their distance."""

    background: SparseBackgroundModel
    weights: np.ndarray  # by diagonal; diagonals past its end have the weight 0

    @cached_property
    def _spectrum(self) -> np.ndarray:
        decay = self.background.decay
        return _compute_spectrum(decay * np.pad(self.weights, (0, len(decay) - len(self.weights))))

    def multiply_expected(self, vectors: np.ndarray) -> np.ndarray:
        """Multiply the weighted expected matrix by each of `vectors`."""
        return _convolve_vectors(vectors * self.background.bias, self._spectrum) * self.background.bias


def multiply_observed(models: Sequence[DistanceWeightedModel], vectors: np.ndarray) -> np.ndarray:
    """Multiply the sum of the weighted observed matrices of `models` by one vector, or by two."""
    return np.sum([model.background.contacts.multiply_vectors(model.weights, vectors) for model in models], axis=0)


def multiply_expected(models: Sequence[DistanceWeightedModel], vectors: np.ndarray) -> np.ndarray:
    """Multiply the sum of the weighted expected matrices of `models` by each of `vectors`."""
    return np.sum([model.multiply_expected(vectors) for model in models], axis=0)


def weight_by_precision(
    model: SparseBackgroundModel, diagonal_weights: np.ndarray, dispersion: float
) -> DistanceWeightedModel:
    """Scale `diagonal_weights` so that the variance of a weighted sum of pixels is at most its expected value."""
    return DistanceWeightedModel(model, diagonal_weights / compute_variance_to_mean_ratio(model.decay, dispersion))


def fit_bias_and_decay(coverage: np.ndarray, diagonal_counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit bias and decay to the observed totals by bin (`coverage`) and by diagonal (`diagonal_counts`)."""
    bin_count = len(coverage)
    distances = np.arange(bin_count)
    pools = (np.log(np.maximum(distances, 1)) / _LOG_DISTANCE_POOL_WIDTH).astype(int)
    is_measured = (distances > 0) & (distances <= np.flatnonzero(diagonal_counts)[-1])
    pool_counts = np.bincount(pools, diagonal_counts)
    fft_length = _get_fft_length(bin_count)

    def estimate_decay(bias: np.ndarray) -> np.ndarray:
        autocorrelation = np.fft.irfft(abs(np.fft.rfft(bias, fft_length)) ** 2, fft_length)[:bin_count]
        pool_exposure = np.bincount(pools, autocorrelation * is_measured)
        return (pool_counts / np.maximum(pool_exposure, 1e-6))[pools] * is_measured

    def compute_expected_marginals(bias: np.ndarray) -> np.ndarray:
        return bias * _convolve_vectors(bias, _compute_spectrum(estimate_decay(bias)))

    bias = fit_bias(coverage, (coverage > 0).astype(float), compute_expected_marginals)
    return bias, estimate_decay(bias)


def fit_sparse_background(
    contacts: SparseContacts, valid_bins: np.ndarray, *, noise_distance_bins: int
) -> SparseBackgroundModel | None:
    """Fit the model on `valid_bins`, or return None if they have no contact with each other.

    The noise is estimated from pixels at least `noise_distance_bins` from the diagonal. `contacts` is modified in
    place: its values are converted to effective reads, and outliers are clipped.
    """
    coverage, diagonal_counts = contacts.compute_marginals(valid_bins)
    if not diagonal_counts.any():
        return None
    bias, decay = fit_bias_and_decay(coverage, diagonal_counts)
    coverage += contacts.multiply_vectors(np.ones(1), bias > 0)  # the main diagonal
    reads_per_count = _estimate_reads_per_count(contacts, bias, decay, noise_distance_bins)
    decay_reads = decay * reads_per_count
    for block in contacts.blocks:
        _convert_to_clipped_reads(*block, bias, decay_reads, reads_per_count)
    return SparseBackgroundModel(bias=bias, decay=decay_reads, contacts=contacts, coverage=coverage * reads_per_count)
