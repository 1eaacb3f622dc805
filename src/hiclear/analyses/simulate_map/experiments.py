"""Further maps of one planted chromosome: replicates, another condition, and compartments."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hiclear.analyses.simulate_map.planting import PlantedMap, compute_mean_band

_SWITCH_PROBABILITY = 0.3  # of the compartment, at each boundary of an outermost domain
_COMPARTMENT_CONTRAST = 0.3  # contacts within a compartment are raised by this fraction, and those between lowered
# As in mammals, A has more contacts than B at short range, and fewer beyond.
_SHORT_RANGE_EXCESS = 0.15
_CROSSOVER_DISTANCE_BP = 450_000


def remove_boundaries(domains: np.ndarray, fraction: float, rng: np.random.Generator) -> np.ndarray:
    """Merge outermost domains across about `fraction` of their boundaries. No domain loses both its ends."""
    outer = domains[domains[:, 2] == 0]
    inner = domains[domains[:, 2] > 0]
    candidate_edges = outer[1::2, 0]
    lost = candidate_edges[rng.random(len(candidate_edges)) < 2 * fraction]
    starts, ends = (np.setdiff1d(edges, lost) for edges in outer[:, :2].T)
    # Sub-domains that end at a lost boundary would keep it in the map.
    merged = np.column_stack([starts, ends, np.zeros_like(starts)])
    kept = np.concatenate([merged, inner[~np.isin(inner[:, :2], lost).any(axis=1)]])
    return kept[np.lexsort((kept[:, 2], kept[:, 0]))]


def plant_compartments(domains: np.ndarray, bin_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return +1 for each bin in A, and -1 in B. Compartments switch only at the boundaries of outermost domains."""
    starts = domains[domains[:, 2] == 0, 0]
    switches = np.zeros(bin_count, int)
    switches[starts] = rng.random(len(starts)) < _SWITCH_PROBABILITY
    return 1 - 2 * (switches.cumsum() % 2)


def _compute_compartment_factors(signs: np.ndarray, bin_bp: int) -> np.ndarray:
    row_signs = signs[:, None]
    column_signs = sliding_window_view(np.pad(signs, (0, len(signs) - 1)), len(signs))
    short_range_weight = np.tanh(2 * np.log(_CROSSOVER_DISTANCE_BP / (bin_bp * np.arange(len(signs)).clip(0.5))))
    return (1 + _COMPARTMENT_CONTRAST * row_signs * column_signs) * (
        1 + _SHORT_RANGE_EXCESS * short_range_weight * (row_signs + column_signs) / 2
    )


def replace_structure(planted: PlantedMap, domains: np.ndarray, signs: np.ndarray | None, bin_bp: int) -> PlantedMap:
    """Return the map with the mean for other `domains` and, given `signs`, for compartments at all distances."""
    bin_count = len(planted.mean)
    contacts = planted.mean.sum()
    bias = np.sqrt(planted.mean[:, 0] / compute_mean_band(np.ones(bin_count), planted.domains, 0, 1)[:, 0])
    if signs is None:
        mean = compute_mean_band(bias, domains, planted.mean.shape[1] - 1, contacts)
    else:
        mean = compute_mean_band(bias, domains, bin_count - 1, contacts) * _compute_compartment_factors(signs, bin_bp)
    return replace(planted, mean=mean * (contacts / mean.sum()), domains=domains)
