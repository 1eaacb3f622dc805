"""Normalisation of the scores of trusted links, which form the matrix Q of the objective."""

import numpy as np

_MAX_NORMALIZED_SCORE = 2.0


def normalize_link_scores(scores: np.ndarray) -> np.ndarray:
    """Divide `scores` by their positive median and cap them, because link files use many different scales.

    If no score is positive, every link gets the score 1.
    """
    positive_scores = scores[scores > 0]
    if not len(positive_scores):
        return np.ones(len(scores))
    return np.clip(scores / np.median(positive_scores), 0, _MAX_NORMALIZED_SCORE)
