"""Finding the positions that few long-range contacts cross, such as centromeres and translocation breakpoints."""

from collections.abc import Sequence

import numpy as np

from hiclear.model.sparse import DistanceWeightedModel, SparseBackgroundModel, multiply_expected, multiply_observed

_MIN_DISTANCE_BP = 2_000_000  # of the crossing contacts that are counted
_MAX_DISTANCE_BP = 12_000_000
_MAX_CROSSING_RATIO = 0.6  # their observed / expected, relative to the chromosome's median
_MIN_SEGMENT_BP = 5_000_000
_MIN_SEGMENT_BINS = 10
_PSEUDOCOUNT = 50


def find_breakpoints(models: Sequence[SparseBackgroundModel], valid_bins: np.ndarray, resolution_bp: int) -> list[int]:
    """Return the sorted indices of the bins that start a new segment of the chromosome."""
    bin_count = len(valid_bins)
    distance = np.arange(min(_MAX_DISTANCE_BP // resolution_bp + 1, bin_count))
    position = np.arange(bin_count) - bin_count / 2
    # Weighted by (j - i) / |j - i|, a contact counts 1 in its first bin and -1 in its second. The cumulative sum over
    # bins is then the number of contacts that cross each position.
    distance_weights = (distance * resolution_bp >= _MIN_DISTANCE_BP) / np.maximum(distance, 1)
    weighted_maps = [DistanceWeightedModel(model, distance_weights) for model in models]
    vectors = np.array([position, np.ones(bin_count)])
    products = np.array([multiply_observed(weighted_maps, vectors), multiply_expected(weighted_maps, vectors)])
    observed, expected = np.cumsum(products[:, 0] - position * products[:, 1], axis=1).clip(0) + _PSEUDOCOUNT
    crossing_ratio = observed / expected
    crossing_ratio /= np.median(crossing_ratio[valid_bins])

    valid_rank = np.cumsum(valid_bins)
    min_segment_bins = max(_MIN_SEGMENT_BP // resolution_bp, _MIN_SEGMENT_BINS)
    crossing_ratio[(valid_rank < min_segment_bins) | (valid_rank > valid_rank[-1] - min_segment_bins)] = np.inf
    breakpoints = []
    while crossing_ratio[last_bin := int(crossing_ratio.argmin())] < _MAX_CROSSING_RATIO:
        breakpoints.append(last_bin + 1)
        crossing_ratio[abs(valid_rank - valid_rank[last_bin]) < 2 * min_segment_bins] = np.inf
    return sorted(breakpoints)
