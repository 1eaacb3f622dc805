"""Moving a smoothed estimate back towards the raw count, where that count is informative."""

import numpy as np

from hiclear.analyses.denoise.features import PixelFeatures

# A peak is restored in part above the largest z-score that noise gives on a chromosome, and fully a little higher.
_MIN_PEAK_Z_SCORE = 4.7
_FULL_PEAK_Z_SCORE = 5.5


def compute_posterior_mean(counts: np.ndarray, prior_mean: np.ndarray, dispersion: float) -> np.ndarray:
    """Return the posterior mean of Poisson `counts` under a gamma prior with the relative variance `dispersion`."""
    return prior_mean * (1 + dispersion * counts) / (1 + dispersion * prior_mean)


def _compute_excess_z_scores(counts: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Return the Poisson deviance residual, or 0 where `counts` <= `mean`. It is nearly normal even at low counts."""
    clipped = np.maximum(counts, mean) + 1e-6
    return np.sqrt(np.maximum(2 * (clipped * np.log(clipped / (mean + 1e-6)) - clipped + mean), 0))


def restore_peaks(pixels: PixelFeatures, estimate: np.ndarray) -> np.ndarray:
    """Raise `estimate` to the raw count where that is significantly above the estimate or the local background."""
    z_scores = _compute_excess_z_scores(pixels.counts, np.minimum(pixels.compute_local_background(), estimate))
    weights = ((z_scores - _MIN_PEAK_Z_SCORE) / (_FULL_PEAK_Z_SCORE - _MIN_PEAK_Z_SCORE)).clip(0, 1)
    return estimate + weights * np.maximum(pixels.counts - estimate, 0)
