"""An approximation of P = F Fᵀ for a banded network, which needs no eigenvectors and no community count."""

import numpy as np

from hiclear.core.band_products import multiply_bands, symmetrize_band
from hiclear.solver.loop import Projection, Projector


def create_polynomial_projector(band_width_bins: int, inner_width_bins: int) -> Projector:
    """Create a projector for a network S that is stored as rows of 2 × `band_width_bins` + 1 diagonals.

    It applies one McWeeny step, 3B² - 2B³, to the lazy random walk B = (I + A) / 2, where A is S made symmetric and
    stochastic. B's eigenvalues lie in [0, 1], and the step moves them towards 0 or 1, the eigenvalues of a projection
    matrix. In terms of A it is I / 2 + 3A / 4 - A³ / 4. A and each product are truncated to `inner_width_bins`, so a
    row of the result depends on rows of S up to twice that distance away.
    """
    inner_diagonals = np.s_[:, band_width_bins - inner_width_bins : band_width_bins + inner_width_bins + 1]

    def compute_projection(network: np.ndarray) -> Projection:
        network = network.reshape(-1, 2 * band_width_bins + 1)
        transition = symmetrize_band(network[inner_diagonals].T)
        transition[inner_width_bins] += 1 - transition.sum(axis=0)
        quadratic_factor = -0.25 * multiply_bands(transition, transition)
        quadratic_factor[inner_width_bins] += 0.75
        result = np.zeros_like(network)
        result[inner_diagonals] = multiply_bands(quadratic_factor, transition).T
        result[:, band_width_bins] += 0.5
        return Projection(result.ravel())

    return compute_projection
