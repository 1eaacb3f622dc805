"""Binding sites, such as those of CTCF, near the boundaries of one chromosome. Both are sorted positions in bp."""

import numpy as np

PROFILE_OFFSETS = np.arange(-10, 11)  # in windows from the boundary


def count_boundaries_near_sites(boundaries: np.ndarray, sites: np.ndarray, tolerance_bp: float) -> int:
    """Return the number of boundaries with a site within `tolerance_bp`."""
    starts = np.searchsorted(sites, boundaries - tolerance_bp)
    stops = np.searchsorted(sites, boundaries + tolerance_bp, "right")
    return int(np.count_nonzero(stops > starts))


def compute_site_probability(boundaries: np.ndarray, sites: np.ndarray, tolerance_bp: float) -> float:
    """Return the probability that a random position has a site within `tolerance_bp`.

    The position is uniform between the first and the last boundary or site.
    """
    if not len(sites):
        return 0.0
    upstream_bp = sites[0] - boundaries.min(initial=sites[0])
    downstream_bp = boundaries.max(initial=sites[-1]) - sites[-1]
    between_sites_bp = np.minimum(np.diff(sites), 2 * tolerance_bp).sum()
    covered_bp = between_sites_bp + min(upstream_bp, tolerance_bp) + min(downstream_bp, tolerance_bp)
    total_bp = sites[-1] - sites[0] + upstream_bp + downstream_bp
    return float(covered_bp / total_bp) if total_bp else 1.0


def compute_site_profile(boundaries: np.ndarray, sites: np.ndarray, window_bp: float) -> np.ndarray:
    """Return the number of sites in a window of `window_bp` at each of `PROFILE_OFFSETS`, summed over boundaries."""
    window_edges = (np.append(PROFILE_OFFSETS, PROFILE_OFFSETS[-1] + 1) - 0.5) * window_bp
    return np.diff(np.searchsorted(sites, boundaries[:, None] + window_edges).sum(axis=0))
