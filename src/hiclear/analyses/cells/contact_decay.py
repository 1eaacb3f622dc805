"""The contact probability P(s) of each cluster."""

from typing import Any

import numpy as np

from hiclear.io.maps.tiling import Bins

# The first distance of each stratum, in bins: four strata per octave, after one for the diagonal.
_STRATUM_STARTS_BINS = np.unique(np.append(0, np.round(2 ** np.arange(0, 31, 0.25)))).astype(np.int64)


def count_contacts_by_distance(distances_bins: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the sum of `counts` in each distance stratum."""
    distance_counts = np.bincount(np.abs(distances_bins), counts)
    distances = np.flatnonzero(distance_counts)
    strata = np.searchsorted(_STRATUM_STARTS_BINS, distances, "right") - 1
    return np.bincount(strata, distance_counts[distances], len(_STRATUM_STARTS_BINS))


def compute_contact_decay(distance_counts: np.ndarray, labels: np.ndarray, bins: Bins) -> dict[str, Any]:
    """Return the columns of `contact_decay.tsv`, from each cell's `distance_counts` and cluster.

    The probability is the fraction of a cluster's cis contacts, off the diagonal, that falls on one pair of bins.
    """
    chrom_bin_counts = np.diff(bins.offsets)
    distances = np.arange(chrom_bin_counts.max())
    longer_chrom_counts = len(chrom_bin_counts) - np.searchsorted(np.sort(chrom_bin_counts), distances, "right")
    pixels_by_distance = np.cumsum(longer_chrom_counts[::-1])[::-1]
    pixel_counts = count_contacts_by_distance(distances, pixels_by_distance)
    strata = np.flatnonzero(pixel_counts)[1:]
    mean_distances = (
        count_contacts_by_distance(distances, pixels_by_distance * distances)[strata] / pixel_counts[strata]
    )
    clusters = np.arange(labels.max() + 1)
    counts = np.array([distance_counts[labels == cluster][:, strata].sum(axis=0) for cluster in clusters])
    return {
        "cluster": clusters.repeat(len(strata)),
        "distance": np.tile(np.round(mean_distances * bins.resolution).astype(np.int64), len(clusters)),
        "probability": (counts / counts.sum(axis=1, keepdims=True) / pixel_counts[strata]).ravel(),
    }
