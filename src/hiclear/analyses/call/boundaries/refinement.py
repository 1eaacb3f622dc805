"""Refining the boundaries' positions on finer bins than the solver used."""

from collections.abc import Sequence

import numpy as np

from hiclear.analyses.call.boundaries.scores import compute_flank_sums, compute_flank_weights
from hiclear.core.band import Band, get_diagonal_offsets, split_range
from hiclear.core.band_products import sum_weighted_rows
from hiclear.core.intervals import mark_covered_bins
from hiclear.model.banded import fit_background
from hiclear.model.chromosome import ChromosomeModel

FINE_WIDTH_BINS = 48
_CHUNK_BINS = 4096


def _compute_fine_directionality(bands: Sequence[Band], blacklist: np.ndarray) -> np.ndarray:
    """Return each bin's excess of downstream over upstream contacts, as a fraction of those expected."""
    excess, expected_total = np.zeros((2, max(len(band.values) for band in bands)))
    offsets = get_diagonal_offsets(FINE_WIDTH_BINS)
    for band in bands:
        background = fit_background(
            band, bias_width=FINE_WIDTH_BINS, excluded_bins=mark_covered_bins(band.bin_edges, blacklist)
        )
        decay = background.decay[np.abs(offsets)]
        signed_decay = decay * np.sign(offsets).astype(np.float32)
        for rows in split_range(len(background.bias), _CHUNK_BINS):
            observed, expected = background.get_window(rows, FINE_WIDTH_BINS, FINE_WIDTH_BINS)
            excess[rows.start : rows.stop] += sum_weighted_rows(observed - expected, signed_decay)
        expected_total += decay.sum()
    return 2 * excess / np.maximum(expected_total, 1e-30)


def refine_positions(
    edges: np.ndarray, scores: np.ndarray, model: ChromosomeModel, fine_bands: Sequence[Band], blacklist: np.ndarray
) -> np.ndarray:
    """Return, for each boundary's index in `edges`, the nearby position in bp that maximises coarse plus fine score.

    `scores` has one value for each bin edge of `model`. It is interpolated by a parabola through three edges.
    """
    scale = model.scale
    fine_edges_bp = max((band.bin_edges for band in fine_bands), key=len)
    flank_weights = compute_flank_weights(scale.bandwidth_bp / scale.refinement_bin_bp)
    upstream, downstream = compute_flank_sums(_compute_fine_directionality(fine_bands, blacklist), flank_weights)
    centres = np.searchsorted(fine_edges_bp, model.bin_edges[edges])
    candidates = centres[:, None] + get_diagonal_offsets(scale.bin_bp // scale.refinement_bin_bp)
    candidates = candidates.clip(1, len(fine_edges_bp) - 2)
    before, peak, after = (scores[edges + step, None] for step in (-1, 0, 1))
    shift_bins = (fine_edges_bp[candidates] - model.bin_edges[edges, None]) / scale.bin_bp
    coarse_scores = shift_bins * (after - before) / 2 + shift_bins**2 * (after - 2 * peak + before) / 2
    best = (coarse_scores + (downstream - upstream)[candidates]).argmax(axis=1)
    return fine_edges_bp[candidates[np.arange(len(edges)), best]]
