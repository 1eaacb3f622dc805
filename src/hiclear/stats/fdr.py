"""False discovery rate control."""

import numpy as np

_MIN_WRITTEN_Q_VALUE = 1e-30  # many parsers hold float32


def compute_bh_q_values(p_values: np.ndarray, test_count: int) -> np.ndarray:
    """Return the Benjamini-Hochberg q-values of `p_values`, in the same order.

    `test_count` may exceed `len(p_values)`, in which case `p_values` are taken as the smallest of that many tests.
    """
    order = np.argsort(p_values, kind="stable")
    rates = p_values[order] * test_count / np.arange(1, len(order) + 1)
    return np.minimum.accumulate(rates[::-1])[::-1].clip(max=1)[np.argsort(order)]


def round_q_values(q_values: np.ndarray) -> np.ndarray:
    """Round `q_values` to the three significant digits that are written.

    Classifying on the rounded values makes filtering an output file equivalent to a run at that false discovery rate.
    """
    return np.array([float(f"{q:.3g}") if q > _MIN_WRITTEN_Q_VALUE else 0.0 for q in q_values.tolist()])
