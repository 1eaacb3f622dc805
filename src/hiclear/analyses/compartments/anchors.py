"""Finding the values of a chromosome's pattern that stand for pure B and pure A."""

from typing import NamedTuple

import numpy as np

from hiclear.core.intervals import find_runs

_CLASS_QUANTILE = 0.1  # an anchor lies this far from the outer end of its class
_MIN_BLOCK_VARIANCE_FRACTION = 0.6  # of the lower class's squared deviations, in one run of bins
_MAX_BLOCK_CHROMOSOME_FRACTION = 1 / 3
_MIN_EUCHROMATIN_RANGE_FRACTION = 0.3  # of the range with the block; less is variation within one compartment


class Anchors(NamedTuple):
    b: float
    a: float

    @property
    def range(self) -> float:
        return self.a - self.b


def split_by_otsu_threshold(values: np.ndarray) -> np.ndarray:
    """Flag the upper of the two groups of `values` that have the least within-group variance."""
    centered = values - values.mean()
    sorted_values = np.sort(centered)
    lower_counts = np.arange(1, len(values))
    between_variance = np.cumsum(sorted_values)[:-1] ** 2 / (lower_counts * (len(values) - lower_counts))
    return centered > sorted_values[between_variance.argmax()]


def compute_class_anchors(values: np.ndarray) -> Anchors:
    """Return an outer quantile of each of the two classes of `values`, so that a rare class has its own anchor."""
    is_upper = split_by_otsu_threshold(values)
    return Anchors(
        float(np.quantile(values[~is_upper], _CLASS_QUANTILE)),
        float(np.quantile(values[is_upper], 1 - _CLASS_QUANTILE)),
    )


def find_heterochromatin_block(values: np.ndarray) -> np.ndarray:
    """Flag the one run of `values` that lies far below a checkerboard in the others, if there is one.

    Pericentromeric heterochromatin is such a run. As the anchor of B, it would put all euchromatin in A.
    """
    is_lower = ~split_by_otsu_threshold(values)
    start, stop = max(find_runs(is_lower), key=np.ptp)
    is_block = np.zeros(len(values), bool)
    squared_deviations = (values - values[~is_lower].mean()) ** 2 * is_lower
    is_dominant = squared_deviations[start:stop].sum() > _MIN_BLOCK_VARIANCE_FRACTION * squared_deviations.sum()
    if is_dominant and stop - start < _MAX_BLOCK_CHROMOSOME_FRACTION * len(values):
        is_block[start:stop] = True
        other_anchors = compute_class_anchors(values[~is_block])
        is_block &= other_anchors.range >= _MIN_EUCHROMATIN_RANGE_FRACTION * compute_class_anchors(values).range
    return is_block
