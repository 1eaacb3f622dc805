"""The fraction of contacts that are random ligations.

These join two loci in proportion to their coverage, wherever the loci are. True contacts are uneven, so the most
depleted tenth of the map bounds the random ones from above.
"""

import numpy as np

from hiclear.analyses.qc.decay import DecayCurve

_DEPLETED_FRACTION = 0.1  # of the pairs of loci; the very lowest value would be noisy


def _find_floor(ratios: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(ratios, _DEPLETED_FRACTION, weights=weights, method="inverted_cdf"))


def estimate_from_trans(pair_contacts: np.ndarray) -> float:
    """Estimate the fraction from the contacts of each pair of chromosomes, counted once, with cis on the diagonal."""
    symmetric = pair_contacts + pair_contacts.T
    read_ends = symmetric.sum(axis=1)
    expected = np.triu(np.outer(read_ends, read_ends) / read_ends.sum(), 1)  # if every contact were random
    is_measured = expected > 0
    return min(1.0, _find_floor(symmetric[is_measured] / expected[is_measured], expected[is_measured]))


def estimate_from_cis(curve: DecayCurve, balanced: np.ndarray, exposure: np.ndarray) -> float:
    """Estimate the fraction among the `balanced` contacts from the lowest P(s), for a map without trans contacts."""
    probabilities = np.interp(np.arange(len(exposure)), curve.distances_bins, curve.probabilities)
    return min(1.0, _find_floor(probabilities, exposure) * exposure.sum() / balanced.sum())
