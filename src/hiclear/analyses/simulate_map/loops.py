"""Loops and stripes for a planted chromosome."""

from dataclasses import replace

import numpy as np

from hiclear.analyses.simulate_map.planting import PlantedMap

_LOOP_FOLDS = (2.0, 4.0)  # at the centre, before binning
_LOOP_STD_BP = 8000  # as in mammalian Hi-C, but at most 0.8 bins, since finer bins stand for Micro-C
_MAX_LOOP_STD_BINS = 0.8
_LOOP_RADIUS_BINS = 4
_MIN_LOOP_BINS = 6
_STRIPE_FOLDS = (1.3, 2.0)


def plant_loops(domains: np.ndarray, masked: np.ndarray, fraction: float, rng: np.random.Generator) -> np.ndarray:
    """Return the two anchor bins of each loop, sorted. Each domain's corner has one with the probability `fraction`.

    Half as many more lie at random positions inside the domains, and none lies on a masked bin or next to another.
    """
    corners = domains[:, :2] - [0, 1]
    interiors = np.sort(rng.integers(domains[:, :1], domains[:, 1:2], (len(domains), 2)), axis=1)
    loops = np.concatenate(
        [corners[rng.random(len(domains)) < fraction], interiors[rng.random(len(domains)) < fraction / 2]]
    )
    loops = loops[(np.diff(loops)[:, 0] >= _MIN_LOOP_BINS) & ~masked[loops].any(axis=1)]
    is_near = abs(loops[:, None] - loops).max(axis=2) <= _LOOP_RADIUS_BINS
    return np.unique(loops[~np.tril(is_near, -1).any(axis=1)], axis=0)


def add_loops(planted: PlantedMap, loops: np.ndarray, bin_bp: int, rng: np.random.Generator) -> PlantedMap:
    """Return the map with a Gaussian spot in its mean at each of `loops`."""
    mean = planted.mean.copy()
    std_bins = min(_LOOP_STD_BP / bin_bp, _MAX_LOOP_STD_BINS)
    offsets = np.arange(-_LOOP_RADIUS_BINS, _LOOP_RADIUS_BINS + 1)
    positions_in_bin = offsets[:, None] + np.linspace(-0.45, 0.45, 10)
    profile = np.exp(-0.5 * (positions_in_bin / std_bins) ** 2).mean(axis=1)
    for (first, second), fold in zip(loops, rng.uniform(*_LOOP_FOLDS, len(loops)), strict=True):
        rows, columns = np.meshgrid(first + offsets, second + offsets, indexing="ij")
        in_band = (rows >= 0) & (rows < columns) & (columns < len(mean)) & (columns - rows < mean.shape[1])
        mean[rows[in_band], (columns - rows)[in_band]] *= 1 + (fold - 1) * np.outer(profile, profile)[in_band]
    return replace(planted, mean=mean)


def add_stripes(planted: PlantedMap, fraction: float, rng: np.random.Generator) -> PlantedMap:
    """Return the map with a stripe along `fraction` of the domains' edges. Where two meet, their folds multiply."""
    mean = planted.mean.copy()
    shape = (len(planted.domains), 2)
    folds = np.where(rng.random(shape) < fraction, rng.uniform(*_STRIPE_FOLDS, shape), 1)
    for (start, end, _), (row_fold, column_fold) in zip(planted.domains, folds, strict=True):
        distances = np.arange(1, min(end - start, mean.shape[1]))
        mean[start, distances] *= row_fold
        mean[end - 1 - distances, distances] *= column_fold
    return replace(planted, mean=mean)
