"""Pileups: observed / expected contacts, averaged over many loci.

Each `pile_up_*` function returns an array of shape (2, size, size): the sums of observed / decay and expected / decay.
Add these over chromosomes and replicates, and pass the total to `compute_enrichment`.
"""

import numpy as np

from hiclear.core.intervals import find_nearest
from hiclear.model.banded import BandedBackgroundModel

DOMAIN_PILEUP_SIZE = 60  # in cells; the domain covers the middle half
_CORNER_FRACTION = 0.3  # of a loop pileup's side, which leaves out the stripes of the anchors


def pile_up_sites(model: BandedBackgroundModel, positions_bp: np.ndarray, flank_bins: int) -> np.ndarray:
    """Sum the squares that extend `flank_bins` upstream and downstream of the bin edge nearest to each position."""
    size = 2 * flank_bins
    bands = np.stack(model.get_window(range(-flank_bins, len(model.bias) + flank_bins), 0, size - 1))
    start_rows = find_nearest(positions_bp, model.bin_edges)
    sums = np.zeros((2, size, size))
    for row in range(size):
        sums[:, row, row:] = sums[:, row:, row] = bands[:, start_rows + row, : size - row].sum(axis=1)
    return sums


def pile_up_domains(model: BandedBackgroundModel, intervals_bp: np.ndarray) -> np.ndarray:
    """Sum the domains `intervals_bp`, each with flanks of half its length, rescaled to DOMAIN_PILEUP_SIZE cells."""
    sums = np.zeros((2, DOMAIN_PILEUP_SIZE, DOMAIN_PILEUP_SIZE))
    for start, stop in find_nearest(intervals_bp, model.bin_edges):
        if stop == start:
            continue
        cell_edges = np.linspace(1.5 * start - 0.5 * stop, 1.5 * stop - 0.5 * start, DOMAIN_PILEUP_SIZE + 1)
        rows = range(max(0, int(cell_edges[0])), min(len(model.bias), int(np.ceil(cell_edges[-1]))))
        # The fraction of each cell that each bin covers, so that long and short domains have equal weight.
        overlaps = np.diff(np.clip(cell_edges[:, None] - rows, 0, 1), axis=0) / (cell_edges[1] - cell_edges[0])
        i, j = np.triu_indices(len(rows))
        for total, band in zip(sums, model.get_window(rows, 0, len(rows) - 1), strict=True):
            square = np.zeros((len(rows), len(rows)))
            square[i, j] = square[j, i] = band[i, j - i]
            total += overlaps @ square @ overlaps.T
    return sums


def pile_up_loops(model: BandedBackgroundModel, anchors_bp: np.ndarray, flank_bins: int) -> np.ndarray:
    """Sum the squares that extend `flank_bins` around the pixel of each pair of positions, the upstream one first.

    Pixels on or below the diagonal, and those beyond the band, add nothing.
    """
    size = 2 * flank_bins + 1
    rows, columns = np.indices((size, size))
    sums = np.zeros((2, size, size))
    for first, second in np.searchsorted(model.bin_edges, anchors_bp, "right") - 1:
        if second < len(model.bias) and second - first <= model.width:
            distances = (second - first + columns - rows).clip(0)
            window_rows = range(first - flank_bins, first + flank_bins + 1)
            sums += [band[rows, distances] for band in model.get_window(window_rows, 0, second - first + size)]
    return sums


def compute_central_enrichment(pileup: np.ndarray) -> float:
    """Return the central pixel of a loop pileup over the mean of its four corners, or NaN if either is unmeasured."""
    size = len(pileup)
    corner_size = max(1, round(size * _CORNER_FRACTION))
    indices = np.r_[:corner_size, size - corner_size : size]
    corners = pileup[np.ix_(indices, indices)]
    return float(pileup[size // 2, size // 2] / np.nanmean(corners)) if np.nansum(corners) else np.nan


def compute_enrichment(sums: np.ndarray) -> np.ndarray:
    """Return observed / expected of a pileup, with NaN where nothing was measured."""
    observed, expected = sums
    return np.divide(observed, expected, out=np.full_like(observed, np.nan), where=expected > 0)
