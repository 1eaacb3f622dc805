"""Isotonic regression. SciPy has it, but importing `scipy.optimize` would slow a small `call` noticeably."""

import numpy as np

from hiclear.core.jit import jit_compile


@jit_compile
def fit_isotonic(values: np.ndarray) -> np.ndarray:
    """Return the non-decreasing sequence closest to `values`, by pooling adjacent violators."""
    sums = np.empty(len(values))
    sizes = np.empty(len(values), np.int64)
    top = 0  # the number of pools
    for value in values:
        sums[top] = value
        sizes[top] = 1
        while top and sums[top - 1] * sizes[top] > sums[top] * sizes[top - 1]:
            top -= 1
            sums[top] += sums[top + 1]
            sizes[top] += sizes[top + 1]
        top += 1
    fitted = np.empty(len(values))
    index = 0
    for pool in range(top):
        for _ in range(sizes[pool]):
            fitted[index] = sums[pool] / sizes[pool]
            index += 1
    return fitted
