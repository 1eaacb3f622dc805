"""Euclidean projection of rows onto the probability simplex.

The rows are concatenated in one flat array, and row i is `values[indptr[i]:indptr[i + 1]]`. This layout fits a band, a
dense matrix and a CSR matrix. An entry of minus infinity is forbidden, and is always projected to zero.
"""

import numpy as np

from hiclear.core.jit import jit_compile, jit_inline


@jit_inline
def _find_threshold(row: np.ndarray) -> float:
    """Find the root of f(t) = Σ max(`row` - t, 0) - 1 by Newton's method.

    f is convex and piecewise linear, so steps from the left never overshoot, and end once the support is stable.
    """
    float_type = row.dtype.type
    threshold = float_type(-np.inf)
    support_size = len(row) + 1
    while True:
        total = float_type(0)
        count = np.int32(0)
        for j in range(len(row)):
            value = row[j]
            total += value if value > threshold else float_type(0)
            count = np.int32(count + (value > threshold))  # a 64-bit count would prevent vectorisation
        if count >= support_size or count == 0:
            return threshold
        threshold = float_type((total - float_type(1)) / float_type(count))
        support_size = int(count)


@jit_compile
def project_rows(values: np.ndarray, indptr: np.ndarray) -> None:
    """Replace each row of `values` by the nearest point of the simplex. A row with no allowed entry becomes zero."""
    zero = values.dtype.type(0)
    for i in range(len(indptr) - 1):
        row = values[indptr[i] : indptr[i + 1]]
        threshold = _find_threshold(row)
        for j in range(len(row)):
            value = row[j]
            row[j] = value - threshold if value > threshold else zero
