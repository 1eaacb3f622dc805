"""Normalisations of a band for display. NaN marks a pixel that was not measured."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from hiclear.core.band import Band
from hiclear.model.banded import BandedBackgroundModel, fit_background

# Approximates a Gaussian with a standard deviation of one bin. The peak is 1, so it sums reads, not averages them.
_BLUR_WEIGHTS = np.array([1, 4, 6, 4, 1]) / 6
_PSEUDOCOUNT = 20  # added after blurring; shrinks a ratio of few reads towards 1


def fit_band(band: Band) -> BandedBackgroundModel:
    """Fit the bin bias and the distance decay, using every diagonal of `band`."""
    return fit_background(band, bias_width=band.values.shape[1] - 1)


def _compute_pair_products(factors: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return the band of `factors[i] * factors[j]`, of `shape` (bins, diagonals). It is zero past the last factor."""
    bin_count, diagonal_count = shape
    padding = max(0, bin_count - len(factors)) + diagonal_count - 1
    partner_factors = sliding_window_view(np.pad(factors[:bin_count], (0, padding)), diagonal_count)
    return partner_factors[:, :1] * partner_factors


def _create_ratio_band(template: Band, numerator: np.ndarray, denominator: np.ndarray) -> Band:
    """Return `template` with the ratios as its values, and NaN where `denominator` is not positive."""
    ratios = np.divide(numerator, denominator, out=np.full_like(template.values, np.nan), where=denominator > 0)
    return template._replace(values=ratios)


def balance_band(band: Band, bias: np.ndarray) -> Band:
    return _create_ratio_band(band, band.values, _compute_pair_products(bias, band.values.shape) * band.exposure)


def _estimate_read_weight(counts: np.ndarray) -> float:
    """Return the value of one read: 1, or less in a map that was scaled or denoised."""
    return float(np.min(counts, where=counts > 0, initial=1))


def divide_by_expected(band: Band, bias: np.ndarray) -> Band:
    """Return observed / expected contacts, given each pixel's bin biases and distance.

    One read is added to both, so that an empty pixel with an expected count near zero does not look depleted.
    """
    balanced = balance_band(band, bias).values
    decay = np.nansum(balanced, axis=0) / np.isfinite(balanced).sum(axis=0).clip(1)
    expected = _compute_pair_products(bias, balanced.shape) * band.exposure * decay
    read_weight = _estimate_read_weight(band.values)
    return _create_ratio_band(band, band.values + read_weight, (expected + read_weight) * (expected > 0))


def match_depth(band: Band, reference: Band) -> Band:
    """Scale `band` to the total of `reference`, over the off-diagonal pixels that both measured."""
    measured = np.isfinite(band.values + reference.values)[:, 1:]
    total = band.values[:, 1:].sum(where=measured, dtype=float)
    reference_total = reference.values[:, 1:].sum(where=measured, dtype=float)
    factor = reference_total / total if total and reference_total else 1
    return band._replace(values=band.values * np.float32(factor))


def mask_raw_pixels(denoised: Band) -> Band:
    """Mask the raw pixels that were copied into a denoised band, which are recognised as whole numbers.

    They lie past the denoiser's maximum distance, on masked bins, and outside the region that was denoised.
    """
    diagonal_count = denoised.values.shape[1]
    is_estimate = denoised.values % 1 > 0
    last_diagonal = np.flatnonzero(is_estimate.any(axis=0)).max(initial=-1)
    if last_diagonal < diagonal_count - 1:
        last_diagonal -= 1  # after coarsening, the last diagonal mixes estimates with raw pixels
    first_bins, diagonals = np.nonzero(is_estimate)
    has_estimate = np.bincount(np.append(first_bins, first_bins + diagonals), minlength=len(is_estimate)) > 0
    kept = _compute_pair_products(has_estimate, denoised.values.shape) & (np.arange(diagonal_count) <= last_diagonal)
    return denoised._replace(values=np.where(kept, denoised.values, np.nan))


def _blur_band(values: np.ndarray) -> np.ndarray:
    """Blur along both genomic axes. A step along the first is a step back in distance, so the filter is sheared."""
    last_row = len(_BLUR_WEIGHTS) - 1
    weights = [np.pad(weight * _BLUR_WEIGHTS, (last_row - row, row)) for row, weight in enumerate(_BLUR_WEIGHTS)]
    return ndimage.convolve(values, np.array(weights), mode="constant")


def compute_fold_change(model_a: BandedBackgroundModel, model_b: BandedBackgroundModel) -> Band:
    """Return the lightly blurred contacts of b over those of a, corrected for depth, bin bias and distance decay.

    Each pixel's reads are compared with how they would be split between the two maps if nothing had changed.
    """
    expected_a = model_a.compute_expected()
    expected_b = model_b.compute_expected()
    measured = (expected_a > 0) & (expected_b > 0)
    reads_a = model_a.counts * measured
    reads_b = model_b.counts * measured
    total_reads = reads_a + reads_b
    null_reads_b = total_reads * np.divide(expected_b, expected_a + expected_b, where=measured, out=reads_a * 0)
    pseudocount = _PSEUDOCOUNT * _estimate_read_weight(total_reads)

    def compute_enrichment(reads: np.ndarray, null_reads: np.ndarray) -> np.ndarray:
        return (_blur_band(reads) + pseudocount) / (_blur_band(null_reads) + pseudocount)

    enrichment_a = compute_enrichment(reads_a, total_reads - null_reads_b)
    enrichment_b = compute_enrichment(reads_b, null_reads_b)
    template = Band(model_a.counts, model_a.bin_edges, model_a.exposure)
    return _create_ratio_band(template, enrichment_b, enrichment_a * measured)
