"""Locating the changes of boundary strength along a chromosome, by matching pursuit.

One changed boundary also affects the edges around it. Changes are therefore selected one at a time, most significant
first, and the filter's response to each is subtracted before the next.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, ndtr

from hiclear.analyses.compare.contrast import Contrast
from hiclear.analyses.compare.matching import MATCH_TOLERANCE_BINS

_MAX_PEAK_P_VALUE = 2 * ndtr(-2.5)
_STRONG_PEAK_P_VALUE = 2 * ndtr(-4.0)
_RESPONSE_RELATIVE_STD = 0.12  # real boundaries differ in shape, so the response to one is not known exactly
_RESPONSE_STD_DECAY_BINS = 16
_MAX_DOWNRANKED_Q_VALUE = 1e-3
_MAX_ERROR_INFLATION = 1.4


class Peaks(NamedTuple):
    edges: np.ndarray  # bin edge indices, in the order of selection
    chi_square: np.ndarray
    amplitudes: np.ndarray  # (conditions, peaks): the local change that was subtracted for each
    residual_chi_square: np.ndarray  # at every valid edge, with the responses to the strong peaks subtracted


def find_change_peaks(contrast: Contrast, impulse_response: np.ndarray) -> Peaks:
    """Return the candidate changes in one chromosome's `contrast`, measured by a filter with `impulse_response`."""
    null = contrast.null
    min_chi_square, strong_chi_square = chdtri(null.degrees_of_freedom, [_MAX_PEAK_P_VALUE, _STRONG_PEAK_P_VALUE])
    radius = len(impulse_response) // 2
    lags = np.arange(-radius, radius + 1)
    response_std = _RESPONSE_RELATIVE_STD * np.exp(-((lags / _RESPONSE_STD_DECAY_BINS) ** 2))
    padding = (0, 0), (radius, radius)
    values = np.pad(contrast.means.value, padding)
    variance = np.pad(contrast.test_variance, padding, constant_values=1)
    departure = contrast.measure_departure()
    original_residuals = np.pad(departure.residuals, padding)
    residuals = original_residuals.copy()
    chi_square = np.pad(departure.chi_square, radius)
    residual_chi_square = null.fit_global_profile(values, 1 / variance).chi_square
    edges = []
    peak_chi_square = []
    amplitudes = []
    while chi_square[edge := int(chi_square.argmax())] > min_chi_square:
        amplitude = residuals[:, edge].copy()
        edges.append(edge - radius)
        peak_chi_square.append(chi_square[edge])
        amplitudes.append(amplitude)
        window = slice(edge - radius, edge + radius + 1)
        values[:, window] -= amplitude[:, None] * impulse_response
        variance[:, window] += (np.ptp(amplitude) * response_std) ** 2 / 2
        weights = 1 / variance[:, window]
        # An adjacent change in the same direction is the same change. One in the opposite direction is a shift.
        adjacent = original_residuals[:, edge - MATCH_TOLERANCE_BINS : edge + MATCH_TOLERANCE_BINS + 1]
        adjacent *= (amplitude / variance[:, edge]) @ adjacent < 0
        original_residuals[:, edge] = 0
        if peak_chi_square[-1] > strong_chi_square:
            residual_chi_square[window] = null.fit_global_profile(values[:, window], weights).chi_square
        # What remains counts only as far as the measured values show it too, so a subtraction creates no change.
        residuals[:, window], remaining_chi_square = null.measure_departure(values[:, window], weights)
        original = original_residuals[:, window]
        has_same_direction = (weights * original * residuals[:, window]).sum(axis=0) > 0
        chi_square[window] = np.minimum(remaining_chi_square, (weights * original**2).sum(axis=0)) * has_same_direction
    return Peaks(
        np.array(edges, int),
        np.array(peak_chi_square),
        np.reshape(amplitudes, (-1, len(values))).T,
        residual_chi_square[radius:-radius][contrast.is_valid],
    )


def compute_peak_responses(
    peaks: Peaks, is_selected: np.ndarray, edges: np.ndarray, response: np.ndarray
) -> np.ndarray:
    """Return what the selected `peaks` add to each condition's strength at `edges`, given the impulse `response`."""
    lags = edges - peaks.edges[is_selected, None]
    return peaks.amplitudes[:, is_selected] @ np.pad(response, 1).take(lags + len(response) // 2 + 1, mode="clip")


def estimate_error_inflation(peaks_by_chromosome: Sequence[Peaks], degrees_of_freedom: int) -> float:
    """Estimate the factor on the standard errors from the residuals, for a comparison without replicates.

    It is capped, because two cell types differ nearly everywhere, and that is not noise.
    """
    chi_square = np.concatenate([peaks.residual_chi_square for peaks in peaks_by_chromosome])
    factor = np.sqrt(np.median(chi_square) / chdtri(degrees_of_freedom, 0.5)) if len(chi_square) else 1
    return float(np.clip(factor, 1, _MAX_ERROR_INFLATION))


def downrank_non_boundaries(q_values: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """Raise the small `q_values` of changes at which no row of `strengths` has much of a boundary.

    A new loop or compartment may cause such a change. It stays significant, but ranks after the changes of boundaries.
    """
    boundary_fraction = (strengths.max(axis=0) / np.ptp(strengths, axis=0)).clip(0, 1)
    limit = _MAX_DOWNRANKED_Q_VALUE
    return np.where(q_values < limit, limit * (q_values / limit) ** boundary_fraction**2, q_values)
