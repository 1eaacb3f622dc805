"""Finding the domain boundaries that are also transitions between A and B."""

import numpy as np

from hiclear.analyses.compartments.scores import ChromosomeScores

_FLANK_BP = 200_000
_MIN_SWITCH_STEP = 0.3  # a score that crosses zero gradually marks no boundary


def compute_flank_scores(scores: ChromosomeScores, positions_bp: np.ndarray, resolution_bp: int) -> np.ndarray:
    """Return the mean score left and right of each of `positions_bp`, as two rows. A flank without bins gives NaN."""
    midpoints_bp = scores.intervals_bp.mean(axis=1)
    prefix_sums = np.append(0, np.cumsum(scores.score))
    flank_bp = max(_FLANK_BP, resolution_bp)
    limits = np.searchsorted(midpoints_bp, [positions_bp - flank_bp, positions_bp, positions_bp + flank_bp])
    bin_counts = np.diff(limits, axis=0)
    sums = np.diff(prefix_sums[limits], axis=0)
    return np.divide(sums, bin_counts, out=np.full(bin_counts.shape, np.nan), where=bin_counts > 0)


def classify_switches(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the `kind` of each boundary, given the mean scores of its `left` and `right` flanks."""
    is_switch = ((left > 0) != (right > 0)) & (abs(left - right) >= _MIN_SWITCH_STEP)
    masks_by_kind = {
        "undetermined": np.isnan(left + right),
        "A to B": is_switch & (left > 0),
        "B to A": is_switch,
        "within A": left + right > 0,
    }
    return np.select(list(masks_by_kind.values()), list(masks_by_kind), "within B")
