"""Quantisation of edge weights by rank, which makes inference robust to their distribution and to outliers."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from hiclear.graph.sparsity_pattern import SparsityPattern

# The levels are narrower at high weights, which hold the evidence for small communities.
_QUANTILES = (0.2, 0.4, 0.6, 0.75, 0.85, 0.92, 0.96, 0.98, 0.99, 0.997)
_BACKGROUND_FRACTION = 0.3
_MAX_SAMPLED_ENTRIES = 400_000
_CHUNK_SIZE = 1 << 17
_HALF_NORMAL_MEAN = float(np.sqrt(2 / np.pi))


class QuantizedWeights(NamedTuple):
    levels: np.ndarray  # per entry. Level 0 is the background: no edge, or the lowest weights of a dense matrix
    scores: np.ndarray  # per level


def quantize_weights(pattern: SparsityPattern, weights: np.ndarray, rng: np.random.Generator) -> QuantizedWeights:
    """Assign each of the flat `weights` to a quantile level, and give each level a normal score.

    The score is the level's weight above the background if the weights were normal noise clipped at its mean.
    """
    sample = weights
    if len(weights) > _MAX_SAMPLED_ENTRIES:
        sample = weights[rng.integers(0, len(weights), _MAX_SAMPLED_ENTRIES)]
    max_threshold = sample[sample < sample.max()].max(initial=0)  # the largest weight must exceed every threshold
    background = 0
    if pattern.is_dense:
        background = min(np.quantile(sample, _BACKGROUND_FRACTION, method="lower"), max_threshold)
    foreground = sample[sample > background]
    quantiles = np.quantile(foreground, _QUANTILES, method="lower")
    thresholds = np.unique(np.minimum([background, *quantiles], max_threshold)).astype(weights.dtype)
    levels = np.zeros(len(weights), np.uint8)
    for start in range(0, len(weights), _CHUNK_SIZE):
        chunk = slice(start, start + _CHUNK_SIZE)
        for threshold in thresholds:
            levels[chunk] += (weights[chunk] > threshold).view(np.uint8)
    tail_fractions = np.array([*((foreground > threshold).mean() for threshold in thresholds), 0])
    normal_scores = -ndtri((tail_fractions[:-1] + tail_fractions[1:]) / 4)
    return QuantizedWeights(levels, np.array([0, *(_HALF_NORMAL_MEAN + normal_scores)], np.float32))
