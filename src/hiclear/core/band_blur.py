"""Separable smoothing of a banded matrix along its rows and columns."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hiclear.core.jit import LANES, UNROLL, jit_compile, jit_inline

_TRUNCATION_SIGMAS = 2.5
_ROWS_PER_PASS = 12


def get_blur_radius(sigma: float) -> int:
    return int(np.ceil(_TRUNCATION_SIGMAS * sigma))


def compute_gaussian_weights(sigma: float) -> np.ndarray:
    """Return the normalized weights of a truncated Gaussian filter. A `sigma` of 0 gives the identity filter."""
    radius = get_blur_radius(sigma)
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / (sigma or 1)) ** 2)
    return (weights / weights.sum()).astype(np.float32)


def smooth_valid_bins(bin_values: np.ndarray, valid_bins: np.ndarray, sigma: float) -> np.ndarray:
    """Return the Gaussian-weighted mean of `bin_values` around each bin, over the bins where `valid_bins` is true."""
    weights = compute_gaussian_weights(sigma)
    radius = len(weights) // 2
    weighted_sums = np.convolve(np.pad(bin_values * valid_bins, radius), weights, "valid")
    weight_sums = np.convolve(np.pad(valid_bins, radius), weights, "valid")
    return weighted_sums / (weight_sums + 1e-9)


@jit_inline
def _correlate_strided(source: np.ndarray, weights: np.ndarray, stride: int, out: np.ndarray) -> None:
    """Set out[j] = Σ_k weights[k] * source[j + k * stride]. `len(weights)` must be a multiple of UNROLL."""
    for j in range(len(out)):
        out[j] = 0
    for k in range(0, len(weights), UNROLL):
        source0, source1 = source[k * stride :], source[(k + 1) * stride :]
        source2, source3 = source[(k + 2) * stride :], source[(k + 3) * stride :]
        weight0, weight1, weight2, weight3 = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        for j in range(len(out)):
            out[j] += weight0 * source0[j] + weight1 * source1[j] + weight2 * source2[j] + weight3 * source3[j]


@jit_compile
def _blur_flattened(
    flattened: np.ndarray, stride: int, vertical_weights: np.ndarray, horizontal_weights: np.ndarray, out: np.ndarray
) -> None:
    """Blur a band whose rows are concatenated with zero padding, so that each pass is one long, vectorized loop."""
    length = -(-(_ROWS_PER_PASS * stride + len(horizontal_weights)) // LANES) * LANES
    vertically_blurred = np.zeros(length + len(horizontal_weights), flattened.dtype)
    blurred = np.empty(length, flattened.dtype)
    for start in range(0, len(out), _ROWS_PER_PASS):
        # The same matrix column is one band column further left in the next row, hence `stride - 1`.
        _correlate_strided(flattened[start * stride :], vertical_weights, stride - 1, vertically_blurred[:length])
        _correlate_strided(vertically_blurred, horizontal_weights, 1, blurred)
        for i in range(min(_ROWS_PER_PASS, len(out) - start)):
            out_row = out[start + i]
            blurred_row = blurred[i * stride :]
            for j in range(len(out_row)):
                out_row[j] = blurred_row[j]


def _pad_for_unrolling(weights: np.ndarray) -> np.ndarray:
    return np.append(weights, np.zeros(-len(weights) % UNROLL, weights.dtype))


def blur_band(band: np.ndarray, vertical_weights: np.ndarray, horizontal_weights: np.ndarray) -> np.ndarray:
    """Filter along the matrix's columns, then along its rows. Entries outside `band` count as zero."""
    row_count, column_count = band.shape
    vertical_radius = len(vertical_weights) // 2
    horizontal_radius = len(horizontal_weights) // 2
    stride = column_count + vertical_radius + horizontal_radius
    offset = vertical_radius * (stride - 1) + horizontal_radius
    padded_row_count = row_count + _ROWS_PER_PASS + 2 * vertical_radius + 2 * UNROLL
    flattened = np.zeros(padded_row_count * stride + 2 * LANES, band.dtype)
    flattened[offset : offset + row_count * stride].reshape(row_count, stride)[:, :column_count] = band
    out = np.empty_like(band)
    _blur_flattened(
        flattened, stride, _pad_for_unrolling(vertical_weights), _pad_for_unrolling(horizontal_weights), out
    )
    return out


def compute_warped_weights(coordinates: np.ndarray, sigma: float, radius: int) -> np.ndarray:
    """Return unnormalized Gaussian weights along an axis on which row i lies at `coordinates[i]`.

    Entry (radius + s, i) is the weight of row i + s in the filtered row i.
    """
    neighbors = sliding_window_view(np.pad(coordinates, radius, constant_values=np.inf), len(coordinates))
    return np.exp(-0.5 * np.minimum(((neighbors - coordinates).astype(np.float32) / sigma) ** 2, 64))


@jit_compile
def blur_band_warped(band: np.ndarray, weights: np.ndarray, lower_width: int) -> np.ndarray:
    """Filter like `blur_band`, with the position-dependent `weights` of `compute_warped_weights`.

    The first diagonal of `band` is -`lower_width`, and `weights` start `lower_width` bins before its first row.
    """
    row_count, column_count = band.shape
    radius = len(weights) // 2
    out = np.zeros(band.shape, band.dtype)
    vertically_blurred = np.empty(column_count + 4 * radius, band.dtype)
    for i in range(row_count):
        for j in range(len(vertically_blurred)):
            vertically_blurred[j] = 0
        for shift in range(max(-radius, -i), min(radius + 1, row_count - i)):
            row_weight = weights[radius + shift, lower_width + i]
            source = band[i + shift]
            target = vertically_blurred[2 * radius + shift :]
            for j in range(column_count):
                target[j] += row_weight * source[j]
        out_row = out[i]
        for shift in range(len(weights)):
            column_weights = weights[shift, i:]
            source = vertically_blurred[radius + shift :]
            for j in range(column_count):
                out_row[j] += column_weights[j] * source[j]
    return out
