"""Bands of counts sampled from a known mean, for the tests of the model."""

import numpy as np
from bands import BIN_BP

from hiclear.core.band import Band
from hiclear.core.intervals import NO_INTERVALS
from hiclear.model.fitting import fit_map

BIN_COUNT = 3000
BAND_WIDTH_BINS = 120
DOMAIN_BINS = 50
# The first and the second bin of each pixel.
FIRST_BINS = np.arange(BIN_COUNT)[:, None]
SECOND_BINS = FIRST_BINS + np.arange(BAND_WIDTH_BINS + 1)


def compute_expected_counts(depth, fold=1, seed=0):
    """Return the expected counts: bias times decay times `fold`, scaled to `depth` contacts per bin."""
    bias = np.append(np.random.default_rng(seed).lognormal(0, 0.3, BIN_COUNT), np.zeros(BAND_WIDTH_BINS))
    mean = bias[FIRST_BINS] * bias[SECOND_BINS] / (SECOND_BINS - FIRST_BINS + 1) * fold
    return mean * depth * BIN_COUNT / mean.sum()


def sample_counts(depth, fold=1, seed=0):
    return np.random.default_rng([seed, 1]).poisson(compute_expected_counts(depth, fold, seed))


def create_domain_folds(first=0, shift=0):
    """Return the fold change of consecutive twofold domains of `DOMAIN_BINS`, from bin `first` on."""
    return 1 + (((FIRST_BINS + shift) // DOMAIN_BINS == (SECOND_BINS + shift) // DOMAIN_BINS) & (first <= FIRST_BINS))


def get_pixel_bin_values(bin_values):
    """Return the values at each pixel's first and second bin."""
    return bin_values[FIRST_BINS], bin_values.take(SECOND_BINS, mode="clip")


def balance_counts(counts, iteration_count=10):
    values = counts.astype(float)
    for _ in range(iteration_count):
        totals = values.sum(axis=1) + np.bincount(SECOND_BINS.ravel(), values.ravel())[:BIN_COUNT]
        values /= np.sqrt(np.multiply(*get_pixel_bin_values(np.where(totals > 0, totals, 1))))
    return values


def to_band(counts):
    return Band(
        counts.astype(np.float32), np.arange(len(counts) + 1) * BIN_BP, np.ones((1, counts.shape[1]), np.float32)
    )


def fit_counts(counts, bias_width=100):
    return fit_map(to_band(counts), bias_width, NO_INTERVALS)
