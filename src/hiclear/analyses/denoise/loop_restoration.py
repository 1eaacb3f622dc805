"""Keeping the loops that `loops` would call, which smoothing flattens."""

import numpy as np

from hiclear.analyses.denoise.shrinkage import compute_posterior_mean
from hiclear.analyses.loops import defaults
from hiclear.analyses.loops.exports import MAX_RESOLUTION_BP, LoopGeometry, WindowSums, collect_evidence, select_loops
from hiclear.core.band import Mapper
from hiclear.model.banded import BandedBackgroundModel
from hiclear.model.chromosome import ChromosomeModel, ReplicateModel

_SPOT_DISPERSION = 0.03  # spots differ in width, so their pixels vary around the common profile
# A spot with this many reads gets half of its deficit. With few reads, much of it is the noise that led to the call.
_PRIOR_READS = 8
_OFFSETS = np.arange(-1, 2)


def _find_loop_bins(model: BandedBackgroundModel, geometry: LoopGeometry, mapper: Mapper) -> np.ndarray:
    """Return the two anchor bins of each loop of the chromosome."""
    windows = WindowSums(ChromosomeModel([ReplicateModel(0, model)], geometry.model_scale), geometry)
    evidence, _ = collect_evidence(windows, mapper=mapper)
    (loops,) = select_loops([evidence], geometry, defaults.FDR).chromosomes
    return np.searchsorted(model.bin_edges, loops.evidence.positions_bp, "right") - 1


def restore_loops(model: BandedBackgroundModel, estimates: np.ndarray, bin_bp: int, mapper: Mapper = map) -> None:
    """Raise the 3 x 3 pixels of each loop in the upper band `estimates` towards the level of their raw counts."""
    geometry = LoopGeometry(bin_bp)
    if bin_bp > MAX_RESOLUTION_BP or model.width <= geometry.min_distance_bins:
        return
    weights = geometry.spot_weights[geometry.radius_bins + _OFFSETS]
    profile = np.outer(weights, weights)
    for first, second in _find_loop_bins(model, geometry, mapper):
        rows, distances = np.broadcast_arrays(first + _OFFSETS[:, None], second - first + _OFFSETS - _OFFSETS[:, None])
        in_band = (rows >= 0) & (distances <= model.width)
        pixels = rows[in_band], distances[in_band]
        smoothed = estimates[pixels]
        counts = model.counts[pixels]
        modeled_profile = profile[in_band] * (smoothed > 0)
        deficit = (modeled_profile * (counts - smoothed)).sum()
        if deficit > 0:
            # The ridge estimate of the profile's amplitude, under Poisson noise.
            amplitude = deficit / ((modeled_profile**2 * smoothed).sum() + _PRIOR_READS)
            raised = smoothed * (1 + amplitude * modeled_profile)
            estimates[pixels] = np.maximum(smoothed, compute_posterior_mean(counts, raised, _SPOT_DISPERSION))
