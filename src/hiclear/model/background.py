"""What the banded and the sparse background model share: E_ij = bias_i * bias_j * decay(|i - j|), its fit and noise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

DEFAULT_BIAS_ITERATIONS = 8
_DEFAULT_STEP_EXPONENT = 0.7  # a full step overshoots, since a pixel corrects both of its bins

# Returns each bin's expected total for a given bias, and refits the model's other parameters, such as the decay.
type ExpectedMarginals = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, kw_only=True)
class BackgroundModel:
    """The counts that bin bias and distance alone would give one map on one chromosome.

    `BandedBackgroundModel` covers a band around the diagonal, and `SparseBackgroundModel` all distances.
    """

    bias: np.ndarray  # zero on masked bins, with a median of one on the valid bins
    decay: np.ndarray  # by diagonal; zero on the main diagonal, which is not modeled

    @property
    def valid_bins(self) -> np.ndarray:
        return self.bias > 0

    @property
    def valid_bin_count(self) -> int:
        return int(np.count_nonzero(self.bias))


def compute_variance_to_mean_ratio(mean_reads: np.ndarray, dispersion: float) -> np.ndarray:
    """Return variance / mean under the noise model variance = mean + `dispersion` * mean².

    Dividing by it gives a pixel's quasi-likelihood weight, which levels off at high counts.
    """
    return 1 + dispersion * mean_reads


def compute_bias_update(
    observed_marginals: np.ndarray, expected_marginals: np.ndarray, step_exponent: float
) -> np.ndarray:
    """Return the factors by which one step of iterative proportional fitting multiplies the biases."""
    ratios = np.zeros_like(expected_marginals)
    np.divide(observed_marginals, expected_marginals, out=ratios, where=expected_marginals > 0)
    factors = ratios**step_exponent
    if not factors.any():
        return np.ones_like(factors)
    # The overall scale belongs to the decay, so that the two updates do not both correct it.
    return factors / (factors @ expected_marginals / expected_marginals.sum())


def fit_bias(
    observed_marginals: np.ndarray,
    initial_bias: np.ndarray,
    compute_expected_marginals: ExpectedMarginals,
    *,
    iteration_count: int = DEFAULT_BIAS_ITERATIONS,
    step_exponent: float = _DEFAULT_STEP_EXPONENT,
) -> np.ndarray:
    """Return the bias at which the expected marginals match `observed_marginals`, scaled to a median of one.

    It is zero for bins whose `initial_bias` or observed marginal is zero.
    """
    bias = initial_bias.copy()
    for _ in range(iteration_count):
        bias *= compute_bias_update(observed_marginals, compute_expected_marginals(bias), step_exponent)
    bias *= observed_marginals > 0
    return bias / np.median(bias[bias > 0]) if (bias > 0).any() else bias


def fit_rectangular_expected(observed: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    """Return row_bias * column_bias * `exposure` with the marginals of `observed`, as for trans contacts."""
    row_totals = observed.sum(axis=1)
    column_totals = observed.sum(axis=0)

    def solve_column_bias(row_bias: np.ndarray) -> np.ndarray:
        return column_totals / np.maximum(row_bias @ exposure, 1e-9)

    def compute_expected_marginals(row_bias: np.ndarray) -> np.ndarray:
        return row_bias * (exposure @ solve_column_bias(row_bias))

    # A pixel corrects only one row, so full steps converge, and few are needed.
    initial_bias = row_totals / np.maximum(exposure.sum(axis=1), 1e-9)
    row_bias = fit_bias(row_totals, initial_bias, compute_expected_marginals, iteration_count=3, step_exponent=1)
    return row_bias[:, None] * solve_column_bias(row_bias) * exposure
