"""Fitting the complete background model of one map on one chromosome, whether the map is raw or balanced."""

import numpy as np

from hiclear.core.band import Band
from hiclear.core.intervals import mark_covered_bins
from hiclear.core.limits import MIN_CHROMOSOME_BINS
from hiclear.model.banded import BandedBackgroundModel, fit_background
from hiclear.model.noise import fit_noise
from hiclear.model.unbalancing import find_overcorrected_bins, recover_raw_counts


def fit_map(band: Band, bias_width: int, blacklist: np.ndarray) -> BandedBackgroundModel:
    """Fit bias and decay, and also the noise if at least MIN_CHROMOSOME_BINS bins are valid.

    The bias is fitted to contacts up to `bias_width` bins apart. `blacklist` holds the intervals to mask, in bp.
    """
    excluded = mark_covered_bins(band.bin_edges, blacklist)
    model = fit_background(band, bias_width=bias_width, excluded_bins=excluded)
    is_balanced = model.bias.any() and model.count_unit is None
    if is_balanced:
        raw_counts = recover_raw_counts(band.values)
        if raw_counts is not None:
            model = fit_background(band._replace(values=raw_counts), bias_width=bias_width, excluded_bins=excluded)
        else:
            overcorrected_bins = find_overcorrected_bins(band.values)
            if model.bias[overcorrected_bins].any():
                model = fit_background(band, bias_width=bias_width, excluded_bins=excluded | overcorrected_bins)
    return fit_noise(model) if model.valid_bin_count >= MIN_CHROMOSOME_BINS else model
