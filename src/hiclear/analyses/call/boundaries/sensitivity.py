"""Estimating the sensitivity: the fraction of a very deep map's boundaries that this coverage detects."""

import numpy as np

from hiclear.analyses.call import fitted_constants
from hiclear.analyses.call.boundaries.scores import BoundaryScores, compute_score_moments
from hiclear.core.band import split_range
from hiclear.core.intervals import find_runs, mark_covered_bins
from hiclear.model.chromosome import ChromosomeModel
from hiclear.model.scale import DEFAULT_BANDWIDTH_BP, MIN_BANDWIDTH_BINS

_REGION_BANDWIDTHS = 80  # long enough that the biases of single bins average out


def compute_signal_to_noise(scores: BoundaryScores, model: ChromosomeModel) -> float:
    """Return the variance of the noise-free boundary scores over that of the noise, which is linear in the reads.

    For a map without domains, the signal is that of the weakest domains that could be called.
    """
    edge_count, signal, noise, _ = compute_score_moments(scores, model)
    min_signal = edge_count * (2 * max(fitted_constants.INTRA_DOMAIN_STD)) ** 2
    ratio = max(signal, min_signal) / noise if noise > 0 else 0.0
    # A bandwidth that was widened for low coverage inflates the ratio: a deep map would be called on the default one.
    default_bandwidth_bp = max(DEFAULT_BANDWIDTH_BP, MIN_BANDWIDTH_BINS * model.scale.resolution_bp)
    return float(ratio * min(1, default_bandwidth_bp / model.scale.bandwidth_bp))


def _mark_low_coverage_regions(model: ChromosomeModel, blacklist: np.ndarray) -> np.ndarray:
    """Mark the bins of the long masked regions that could be sequenced: unlike an assembly gap, they have contacts."""
    has_contacts = np.any([background.counts.any(axis=1) for background in model.fine_models], axis=0)
    runs = find_runs((model.coverage == 0) & ~mark_covered_bins(model.bin_edges, blacklist))
    lengths = np.diff(runs)[:, 0]
    covered_counts = np.diff(np.append(0, np.cumsum(has_contacts))[runs])[:, 0]
    is_low_coverage = (lengths >= _REGION_BANDWIDTHS * model.scale.bandwidth_bins) & (2 * covered_counts > lengths)
    return mark_covered_bins(np.arange(len(has_contacts) + 1), runs[is_low_coverage])


def compute_local_signal_to_noise(scores: BoundaryScores, model: ChromosomeModel, blacklist: np.ndarray) -> np.ndarray:
    """Return the signal-to-noise ratio in the region around each bin.

    It is 0 in a region that is masked for low coverage, and NaN on other masked bins, which no depth would change.
    """
    ratios = np.where(_mark_low_coverage_regions(model, blacklist), 0, np.nan)
    valid_indices = np.flatnonzero(model.coverage)
    noise = scores.variance[valid_indices]
    signal = compute_signal_to_noise(scores, model) * np.median(noise)
    for region in split_range(len(noise), round(_REGION_BANDWIDTHS * model.scale.bandwidth_bins)):
        ratios[valid_indices[region]] = signal / max(np.median(noise[region]), 1e-30)
    return ratios


def estimate_sensitivity(
    signal_to_noise: np.ndarray, valid_bin_counts: np.ndarray, bandwidth_bins: float, depth_factor: float = 1
) -> float:
    """Return the mean sensitivity over regions of `valid_bin_counts` bins, with `depth_factor` times the reads.

    On coarse bins even a deep map shows only the broader boundaries, which need fewer reads.
    """
    half_sensitivity_ratio = fitted_constants.HALF_SENSITIVITY_RATIO * min(bandwidth_bins, 1)
    odds = (depth_factor * signal_to_noise / half_sensitivity_ratio) ** fitted_constants.SENSITIVITY_SLOPE
    return float(np.average(odds / (1 + odds), weights=valid_bin_counts)) if valid_bin_counts.sum() else 0.0
