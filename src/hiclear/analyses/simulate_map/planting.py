"""Hi-C maps with planted, nested domains."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_DOMAIN_FOLD = 2.0
_SUBDOMAIN_FOLD = 1.7
_BIAS_SIGMA = 0.25
_BINS_PER_GAP = 600
BAND_WIDTH_DOMAINS = 4  # the band's width, in lengths of the largest domain


@dataclass(frozen=True)
class PlantedMap:
    counts: np.ndarray  # an upper band
    mean: np.ndarray  # what the counts were drawn from
    domains: np.ndarray  # rows of first bin, last bin + 1, level
    masked: np.ndarray


def plant_domains(
    bin_count: int, sizes_bins: tuple[int, int], nested_fraction: float, rng: np.random.Generator
) -> np.ndarray:
    """Tile the bins with domains. Split `nested_fraction` of the long enough ones into two or three sub-domains."""
    min_bins, max_bins = sizes_bins
    domains = []
    start = 0
    while start < bin_count:
        end = start + int(rng.integers(min_bins, max_bins + 1))
        end = bin_count if bin_count - end < min_bins else end
        domains.append((start, end, 0))
        child_count = min(int(rng.integers(2, 4)), (end - start) // min_bins)
        if child_count > 1 and rng.random() < nested_fraction:
            extra_bins = np.sort(rng.integers(0, end - start - child_count * min_bins + 1, child_count - 1))
            cuts = [start, *(start + extra_bins + min_bins * np.arange(1, child_count)), end]
            domains += [(cuts[child], cuts[child + 1], 1) for child in range(child_count)]
        start = end
    return np.array(domains)


def compute_mean_band(bias: np.ndarray, domains: np.ndarray, width: int, contacts: float) -> np.ndarray:
    """Return an upper band of bias times a 1 / distance decay, raised inside domains, that sums to `contacts`."""
    distance = np.arange(width + 1)
    mean = bias[:, None] * sliding_window_view(np.pad(bias, (0, width)), width + 1) / np.maximum(distance, 0.5)
    for start, end, level in domains:
        inside = distance < np.arange(end - start, 0, -1)[:, None]
        mean[start:end] *= np.where(inside, _SUBDOMAIN_FOLD if level else _DOMAIN_FOLD, 1)
    return mean * (contacts / mean.sum())


def draw_counts(mean: np.ndarray, pixel_noise: float, rng: np.random.Generator) -> np.ndarray:
    """Draw Poisson counts around a mean that itself has the coefficient of variation `pixel_noise`."""
    return rng.poisson(mean * rng.gamma(pixel_noise**-2, pixel_noise**2, mean.shape) if pixel_noise else mean)


def plant_map(
    bin_count: int,
    *,
    sizes_bins: tuple[int, int],
    contacts: float,
    flat: bool = False,
    nested_fraction: float = 0.0,
    pixel_noise: float = 0.0,
    gaps: bool = True,
    seed: int | np.random.SeedSequence = 0,
) -> PlantedMap:
    rng = np.random.default_rng(seed)
    domains = np.zeros((0, 3), int) if flat else plant_domains(bin_count, sizes_bins, nested_fraction, rng)
    bias = rng.lognormal(0, _BIAS_SIGMA, bin_count)
    for start in rng.integers(0, bin_count, gaps * bin_count // _BINS_PER_GAP):
        bias[start : start + int(rng.integers(1, sizes_bins[0] + 1))] = 0
    mean = compute_mean_band(bias, domains, min(bin_count - 1, BAND_WIDTH_DOMAINS * sizes_bins[1]), contacts)
    return PlantedMap(draw_counts(mean, pixel_noise, rng), mean, domains, bias == 0)


def plant_hierarchy(bin_count: int, sizes_bins: Sequence[tuple[int, int]], rng: np.random.Generator) -> np.ndarray:
    """Tile the bins with domains, and split each into those of the next level's sizes where two or more fit."""
    domains = []
    parents = [(0, bin_count)]
    for level, sizes in enumerate(sizes_bins):
        children_by_parent = (plant_domains(end - start, sizes, 0, rng)[:, :2] + start for start, end in parents)
        parents = [
            (start, end) for children in children_by_parent if len(children) > 1 for start, end in children.tolist()
        ]
        domains += [(start, end, level) for start, end in parents]
    return np.array(domains)
