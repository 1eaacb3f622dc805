"""Conversions between bands and matrices, and scores of calls on planted maps."""

import numpy as np
from scipy import sparse

import hiclear

BIN_BP = 10_000


def convert_band_to_dense(band, lower_width=0):
    """Return the matrix of a band whose first diagonal is -`lower_width`. Entries outside the matrix are dropped."""
    matrix = np.zeros((len(band), len(band)), band.dtype)
    for (row, band_column), value in np.ndenumerate(band):
        column = row + band_column - lower_width
        if 0 <= column < len(band):
            matrix[row, column] = value
    return matrix


def convert_dense_to_band(matrix, lower_width, upper_width):
    """Return diagonals -`lower_width` to `upper_width` of `matrix` as a band."""
    padded = np.pad(matrix, ((0, 0), (lower_width, upper_width)))
    return np.array([row[i : i + lower_width + upper_width + 1] for i, row in enumerate(padded)])


def convert_band_to_sparse(band):
    """Return an upper band as a sparse upper-triangular matrix."""
    rows, distances = np.nonzero(band)
    return sparse.coo_array((band[rows, distances], (rows, rows + distances)), shape=(len(band),) * 2)


def call_bands(*bands, resolution=BIN_BP, **options):
    return hiclear.call(
        [convert_band_to_sparse(band) for band in bands], resolution=resolution, chrom="chr1", **options
    )


def get_boundary_positions(result):
    """Return the midpoints of the boundaries of `result`, in bp."""
    return ((result.boundaries["start"] + result.boundaries["end"]) // 2).to_numpy()


def compute_matched_fraction(queries, targets, tolerance):
    """Return the fraction of `queries` that lie within `tolerance` of one of `targets`."""
    return np.mean(abs(queries[:, None] - targets).min(axis=1) <= tolerance)


def get_true_positions(planted, resolution=BIN_BP):
    """Return the interior boundaries of a planted map, in bp."""
    return np.unique(planted.domains[:, :2])[1:-1] * resolution


def compute_f1(result, planted, tolerance=2 * BIN_BP):
    called = get_boundary_positions(result)
    truth = get_true_positions(planted)
    precision = compute_matched_fraction(called, truth, tolerance)
    recall = compute_matched_fraction(truth, called, tolerance)
    return 2 / (1 / precision + 1 / recall)
