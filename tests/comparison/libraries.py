"""Simulated libraries of one chromosome, which differ in known ways."""

import numpy as np
from scipy import sparse

import hiclear
from hiclear.analyses.simulate_map.planting import compute_mean_band, plant_domains

RESOLUTION_BP = 20_000
BIN_COUNT = 1500
BAND_WIDTH_BINS = 120
DOMAINS = plant_domains(BIN_COUNT, (12, 40), 0, np.random.default_rng(0))
BOUNDARIES = DOMAINS[1:, 0]
DOMAIN_CENTERS = DOMAINS[:, :2].sum(axis=1) // 2

_ROW, _DISTANCE = np.indices((BIN_COUNT, BAND_WIDTH_BINS + 1))
_COLUMN = _ROW + _DISTANCE


def remove_boundaries(boundaries):
    """Return `DOMAINS`, merged at `boundaries`."""
    edges = np.setdiff1d(DOMAINS[:, :2], boundaries)
    return np.column_stack([edges[:-1], edges[1:], np.zeros(len(edges) - 1, int)])


def simulate_library(
    seed,
    *,
    depth=2000,
    domains=DOMAINS,
    depletions=None,
    replicate_std=0.0,
    domain_strength=1.0,
    copy_number=1.0,
    extra_decay=0.0,
    bias_seed=None,
):
    """Return a sparse contact matrix with its own random bin bias, or that of `bias_seed`.

    `depletions` gives, by bin edge, the log fold depletion of the crossing contacts. `replicate_std` is the standard
    deviation of a random depletion at every edge.
    """
    rng = np.random.default_rng(seed)
    bias_rng = rng if bias_seed is None else np.random.default_rng(bias_seed)
    bias = bias_rng.lognormal(0, 0.25, BIN_COUNT) * copy_number
    background = compute_mean_band(bias, DOMAINS[:0], BAND_WIDTH_BINS, 1)
    structured = compute_mean_band(bias, domains, BAND_WIDTH_BINS, 1)
    edge_depletions = rng.normal(0, replicate_std, BIN_COUNT + BAND_WIDTH_BINS)
    for edge, size in (depletions or {}).items():
        edge_depletions[edge] += size
    pixel_depletions = edge_depletions.cumsum()[_COLUMN] - edge_depletions.cumsum()[_ROW]
    mean = background ** (1 - domain_strength) * structured**domain_strength
    mean = mean * np.exp(-pixel_depletions * np.exp(-((_DISTANCE / 20) ** 2)))
    mean *= (1.0 + _DISTANCE) ** -extra_decay
    counts = rng.poisson(mean * depth * BIN_COUNT / mean.sum())
    nonzero = counts > 0
    return sparse.coo_array((counts[nonzero], (_ROW[nonzero], _COLUMN[nonzero])), (BIN_COUNT, BIN_COUNT))


def compare_libraries(a, b, **options):
    return hiclear.compare(a, b, resolution=RESOLUTION_BP, processes=1, **options)


def get_edge_indices(rows):
    return ((rows["start"] + rows["end"]) // 2 // RESOLUTION_BP).to_numpy()


def count_true_and_false(result, planted_edges):
    """Return the number of `planted_edges` with a change within one bin, and the number of other changes."""
    changed_edges = get_edge_indices(result.surest)
    true_count = sum((abs(changed_edges - edge) <= 1).any() for edge in planted_edges)
    return true_count, len(changed_edges) - true_count
