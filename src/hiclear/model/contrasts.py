"""Checkerboard contrasts of observed / expected, from which the noise of a map is estimated.

The contrast of 2 x 2 pixels is a - b - c + d. Anything that depends on the row alone or the column alone cancels in it,
and so does a domain's edge.
"""

from typing import NamedTuple

import numpy as np

from hiclear.core.band import split_range
from hiclear.core.jit import jit_compile
from hiclear.model.banded import BandedBackgroundModel

DEFAULT_DIAGONAL_COUNT = 48
_ROWS_PER_CHUNK = 1024
_MAX_CHUNK_COUNT = 7  # enough for a precise estimate


def apply_checkerboard(band: np.ndarray, sign: int = -1) -> np.ndarray:
    """Return the contrast of each 2 x 2 pixels, or their sum if `sign` is 1. Column k is centered on diagonal k + 1."""
    return band[:-1, 1:-1] + band[1:, 1:-1] + sign * (band[:-1, 2:] + band[1:, :-2])


@jit_compile
def add_contrast_sums(observed: np.ndarray, expected: np.ndarray, sums: np.ndarray) -> None:
    """Add the weighted sums that `Contrasts.from_sums` takes to `sums`, of shape (4, diagonals - 1).

    Its rows are the squared contrast, the Poisson term, the dispersion term and the weight.
    """
    for i in range(len(observed) - 1):
        top_observed, top_expected = observed[i], expected[i]
        bottom_observed, bottom_expected = observed[i + 1], expected[i + 1]
        squares, poisson_terms, dispersion_terms, weights = sums[0], sums[1], sums[2], sums[3]
        for j in range(len(squares)):
            one = np.float32(1)
            epsilon = np.float32(1e-6)
            # a and b are observed / expected in the top row of the 2 x 2 pixels, and c and d in the bottom row.
            inverse_a = one / (top_expected[j + 1] + epsilon)
            inverse_b = one / (top_expected[j + 2] + epsilon)
            inverse_c = one / (bottom_expected[j] + epsilon)
            inverse_d = one / (bottom_expected[j + 1] + epsilon)
            a = top_observed[j + 1] * inverse_a
            b = top_observed[j + 2] * inverse_b
            c = bottom_observed[j] * inverse_c
            d = bottom_observed[j + 1] * inverse_d
            weight = min(one, np.float32(4) / (inverse_a + inverse_b + inverse_c + inverse_d)) ** 2
            squares[j] += weight * (a - b - c + d) ** 2
            poisson_terms[j] += weight * (a * inverse_a + b * inverse_b + c * inverse_c + d * inverse_d)
            dispersion_terms[j] += weight * (a * a + b * b + c * c + d * d)
            weights[j] += weight


class Contrasts(NamedTuple):
    """Statistics of the contrasts on each diagonal that has any."""

    mean_square: np.ndarray
    poisson_term: np.ndarray  # the `mean_square` if one count were one read, and there were no other noise
    dispersion_term: np.ndarray  # the `mean_square` that a relative variance of 1 would give
    sample_size: np.ndarray  # the number of contrasts; those on low-coverage bins count fractionally
    decay: np.ndarray  # the expected count between two bins of median coverage

    @classmethod
    def from_sums(cls, sums: np.ndarray, decay: np.ndarray) -> Contrasts:
        # The first contrast includes the main diagonal, so it is dropped.
        sums = sums[:, 1:]
        decay = decay[2:-1]
        has_data = (sums[3] > 0.5) & (sums[2] > 0) & (decay > 0)
        sample_size = sums[3, has_data]
        mean_square, poisson_term, dispersion_term = sums[:3, has_data] / sample_size
        return cls(mean_square, poisson_term / decay[has_data], dispersion_term, sample_size, decay[has_data])

    @property
    def diagonal_count(self) -> int:
        return len(self.decay)

    @property
    def variance_to_mean_ratio(self) -> float:
        """The index of dispersion, which is 1 for Poisson counts."""
        observed = (self.mean_square * self.decay) @ self.sample_size
        expected = (self.poisson_term * self.decay) @ self.sample_size
        return float(observed / expected)

    def split_by_distance(self) -> tuple[Contrasts, Contrasts]:
        """Return the nearest quarter of the diagonals, and the farthest half."""
        near = slice(-(-self.diagonal_count // 4))
        far = slice(self.diagonal_count // 2, None)
        return Contrasts(*(field[near] for field in self)), Contrasts(*(field[far] for field in self))


def compute_pixel_contrasts(
    model: BandedBackgroundModel, rows: range | None = None, diagonal_count: int = DEFAULT_DIAGONAL_COUNT
) -> Contrasts:
    """Compute the contrasts in `rows`, or by default in chunks that are spread over the chromosome."""
    # Where a file holds only a band of finer bins, the last nonzero diagonal is partly missing, and so far noisier.
    diagonal_count = min(diagonal_count, model.width, max(2, model.measured_width))
    sums = np.zeros((4, diagonal_count - 1))
    chunks = [rows] if rows else split_range(len(model.bias), _ROWS_PER_CHUNK)
    chunks = [chunk for chunk in chunks if model.bias[chunk.start : chunk.stop].any()]
    for chunk in chunks[:: len(chunks) // _MAX_CHUNK_COUNT + 1]:
        chunk_sums = np.zeros(sums.shape, np.float32)
        add_contrast_sums(*model.get_window(range(chunk.start, chunk.stop + 1), 0, diagonal_count), chunk_sums)
        sums += chunk_sums
    return Contrasts.from_sums(sums, model.decay[: diagonal_count + 1])
