"""Products of full bands. The result for a row depends only on its inputs, never on the number of rows.

Matrix products take *diagonal-major* (transposed) bands, so that their long inner loops run along the diagonals.
"""

import numpy as np

from hiclear.core.jit import LANES, UNROLL, jit_compile

_ROWS_PER_PASS = 4 * LANES


@jit_compile
def _add_band_product(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """Add the product of `left` and `right` to `out`. The factors are zero-padded, so there are no edge cases."""
    width = len(out) // 2
    for start in range(0, out.shape[1], _ROWS_PER_PASS):
        for diagonal in range(len(out)):
            target = out[diagonal, start : start + _ROWS_PER_PASS]
            # Diagonal k of `left` meets diagonal m of `right`; UNROLL such terms are added at once.
            for k in range(max(0, diagonal - width), min(len(out), diagonal + width + 1), UNROLL):
                m = diagonal - k + width + UNROLL
                offset = start + k
                left0, left1 = left[k, start:], left[k + 1, start:]
                left2, left3 = left[k + 2, start:], left[k + 3, start:]
                right0, right1 = right[m, offset:], right[m - 1, offset + 1 :]
                right2, right3 = right[m - 2, offset + 2 :], right[m - 3, offset + 3 :]
                for j in range(len(target)):
                    target[j] += (
                        left0[j] * right0[j] + left1[j] * right1[j] + left2[j] * right2[j] + left3[j] * right3[j]
                    )


def multiply_bands(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the matrix product of two diagonal-major bands, truncated to their width."""
    width = len(left) // 2
    row_count = left.shape[1]
    lane_padding = -row_count % LANES
    out = np.zeros((len(left), row_count + lane_padding), left.dtype)
    padded_left = np.pad(left, ((0, UNROLL), (0, lane_padding)))
    padded_right = np.pad(right, ((UNROLL, 0), (width, width + lane_padding + UNROLL)))
    _add_band_product(padded_left, padded_right, out)
    return out[:, :row_count]


def symmetrize_band(band: np.ndarray) -> np.ndarray:
    """Return (B + Bᵀ) / 2 of a diagonal-major band. Entries that lie outside the matrix are unchanged."""
    width = len(band) // 2
    out = band.copy()
    for d in range(1, width + 1):
        out[width + d, :-d] = out[width - d, d:] = (out[width + d, :-d] + out[width - d, d:]) / 2
    return out


@jit_compile
def sum_weighted_rows(band: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return `band @ weights`."""
    sums = np.empty(len(band), band.dtype)
    for i in range(len(band)):
        total = band.dtype.type(0)
        for j in range(band.shape[1]):
            total += band[i, j] * weights[j]
        sums[i] = total
    return sums
