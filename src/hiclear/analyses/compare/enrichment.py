"""The enrichment of a domain: observed / expected inside it, over that between it and its surroundings.

The inside alone would say little: a bin's bias is fitted mostly to its own domain, and absorbs much of any change.
"""

import numpy as np

from hiclear.analyses.compare.estimates import MISSING_VARIANCE, Estimates
from hiclear.core.jit import jit_compile
from hiclear.model.banded import BandedBackgroundModel

_MIN_EXPECTED_READS = 5
_PSEUDOCOUNT = 0.5


@jit_compile
def _sum_weighted_contacts(
    counts: np.ndarray, exposure: np.ndarray, bias: np.ndarray, decay: np.ndarray, domains: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sums inside each of `domains`, of shape (3, domains), and over each bin's row, of shape (3, bins).

    The three statistics are observed contacts, expected contacts and their variance. Pixels are weighted by their
    distance, because the shortest distances would otherwise dominate.
    """
    bin_count = len(bias)
    band_width = len(decay)
    domain_sums = np.zeros((3, len(domains)))
    bin_sums = np.zeros((3, bin_count), np.float32)
    distance = np.arange(band_width).astype(np.float32)
    row_terms = np.zeros((3, band_width), np.float32)
    first_open_domain = 0
    for i in range(bin_count):
        row_counts = counts[i]
        row_exposure = exposure[min(i, len(exposure) - 1)]
        column_bias = bias[i:]
        row_length = min(band_width, bin_count - i)
        observed = row_terms[0]
        expected = row_terms[1]
        variance = row_terms[2]
        for d in range(row_length):
            expected[d] = distance[d] * bias[i] * column_bias[d] * row_exposure[d] * decay[d]
            observed[d] = distance[d] * row_counts[d] * np.float32(expected[d] > 0)
            variance[d] = distance[d] * expected[d]
        while first_open_domain < len(domains) and domains[first_open_domain, 1] <= i:
            first_open_domain += 1
        for statistic in range(3):
            terms = row_terms[statistic]
            column_sums = bin_sums[statistic, i:]
            total = np.float32(0)
            for d in range(row_length):
                column_sums[d] += terms[d]
                total += terms[d]
            column_sums[0] += total
            for domain in range(first_open_domain, len(domains)):
                if domains[domain, 0] > i:
                    break
                total = np.float32(0)
                for d in range(min(domains[domain, 1] - i, row_length)):
                    total += terms[d]
                domain_sums[statistic, domain] += total
    return domain_sums, bin_sums


def _estimate_log_ratio(sums: np.ndarray, reads_per_count: float) -> Estimates:
    """Estimate log(observed / expected) from the three rows of `sums`, rescaled to Poisson reads."""
    observed, expected, variance = sums.clip(0)
    reads_per_unit = reads_per_count * np.divide(expected, variance, out=np.zeros_like(expected), where=variance > 0)
    observed_reads = observed * reads_per_unit + _PSEUDOCOUNT
    expected_reads = expected * reads_per_unit + _PSEUDOCOUNT
    log_variance = np.where(expected_reads > _MIN_EXPECTED_READS, 1 / observed_reads, MISSING_VARIANCE)
    return Estimates(np.log(observed_reads / expected_reads), log_variance)


def measure_enrichment(model: BandedBackgroundModel, valid_bins: np.ndarray, domains: np.ndarray) -> Estimates:
    """Return the log fold enrichment of `domains` on `valid_bins`.

    `domains` has rows of a start and an end edge index, sorted by start.
    """
    inside_sums, bin_sums = _sum_weighted_contacts(
        model.counts, model.exposure, model.bias * valid_bins, model.decay, domains
    )
    prefix_sums = np.pad(bin_sums.cumsum(axis=1, dtype=float), ((0, 0), (1, 0)))
    outside_sums = prefix_sums[:, domains[:, 1]] - prefix_sums[:, domains[:, 0]] - 2 * inside_sums
    inside = _estimate_log_ratio(inside_sums, model.reads_per_count)
    outside = _estimate_log_ratio(outside_sums, model.reads_per_count)
    return Estimates(inside.value - outside.value, inside.variance + outside.variance)
