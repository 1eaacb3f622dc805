"""The insulation score of Crane et al. 2015, as other tools report it."""

import numpy as np

from hiclear.analyses.call.boundaries.scores import compute_flank_sums
from hiclear.core.band import Mapper
from hiclear.model.boxes import sum_boxes
from hiclear.model.chromosome import ChromosomeModel
from hiclear.model.scale import ScaleParameters

_WINDOW_BANDWIDTHS = 4
_MIN_WINDOW_BINS = 5
_IGNORED_DIAGONALS = 2  # cooltools' default
_BALANCING_EXPONENT = 0.7  # one damped step approximates balancing; a full step would correct each pixel twice
_MIN_VALID_FRACTION = 0.5


def get_default_window_bins(scale: ScaleParameters) -> int:
    return min(max(_MIN_WINDOW_BINS, round(_WINDOW_BANDWIDTHS * scale.bandwidth_bins)), scale.band_width_bins // 2)


def _compute_residual_bias(model: ChromosomeModel, window_bins: int) -> np.ndarray:
    """Return the factor by which balancing over the whole band would divide each square, beyond the fitted bias.

    That bias is fitted to short-range contacts, which removes the compartments' effect. Other tools' scores keep it.
    """
    observed, expected = model.sum_flank_reads(_IGNORED_DIAGONALS, len(model.decay_reads)).sum(axis=1) + 1e-9
    upstream, downstream = compute_flank_sums(observed, np.ones(window_bins))
    expected_upstream, expected_downstream = compute_flank_sums(expected, np.ones(window_bins))
    return (upstream[1:] / expected_upstream[1:] * downstream[:-1] / expected_downstream[:-1]) ** _BALANCING_EXPONENT


def compute_insulation_score(model: ChromosomeModel, window_bins: int, mapper: Mapper = map) -> np.ndarray:
    """Return, for each bin, log2 of the contacts in the square with its corner there, over the chromosome's median.

    The score is NaN where the bin or most of the square is masked, or the square is empty.
    """
    bins = np.arange(len(model.coverage))
    valid_bins = model.coverage > 0
    diagonal_weights = (np.arange(len(model.decay_reads)) >= _IGNORED_DIAGONALS).astype(float)
    squares = np.stack([bins + 1 - window_bins, bins + 1, bins, bins + window_bins])
    excess, expected = sum_boxes(model, squares, diagonal_weights, diagonal_weights, mapper)
    valid_fraction = np.multiply(*compute_flank_sums(valid_bins, np.full(window_bins, 1 / window_bins)))[:-1]
    is_defined = valid_bins & (valid_fraction > _MIN_VALID_FRACTION)
    is_defined &= excess + expected > 0.01 + 1e-4 * expected  # more than rounding error
    ratio = 1 + excess[is_defined] / expected[is_defined]
    score = np.full(len(bins), np.nan)
    score[is_defined] = np.log2(ratio / _compute_residual_bias(model, window_bins)[is_defined])
    return score - np.median(score[is_defined]) if is_defined.any() else score
