"""How far trusted links tell where the map's boundaries are.

True contacts need not: a promoter's partners lie mostly on one side of it, whether or not it is at a boundary. Such
links would add peaks to the boundary score that its noise model does not expect.
"""

import numpy as np

from hiclear.analyses.call.boundaries.directionality import compute_raw_directionality
from hiclear.analyses.call.boundaries.links import BinnedLinks
from hiclear.analyses.call.boundaries.scores import compute_boundary_scores, mark_testable_edges
from hiclear.model.chromosome import ChromosomeModel

_STANDARD_ERRORS = 2.0
# Of the variance of the links' own boundary scores, the fraction that the map's noise-free scores share.
_SHARED_VARIANCE_RANGE = 0.25, 0.5


def estimate_link_relevance(model: ChromosomeModel, alpha: np.ndarray, links: BinnedLinks) -> float:
    """Return a weight from 0 to 1, from the correlation of the boundary scores of `links` and of the map.

    The correlation is a lower confidence bound, corrected for the map's noise. The weight is 1 where most of what the
    links would add to the scores is signal. `alpha` holds the replicates' weights.
    """
    width_bins = model.scale.boundary_scales_bins[0]
    is_testable = mark_testable_edges(model)
    by_replicate = compute_raw_directionality(model)
    scores = [compute_boundary_scores(directionality, model, width_bins) for directionality in by_replicate]
    map_scores = (alpha @ np.array([replicate.values for replicate in scores]))[is_testable]
    noise = (alpha**2 @ np.array([replicate.variance for replicate in scores]))[is_testable]
    downstream, upstream = (np.bincount(bins, links.weight, len(model.coverage)) for bins in (links.bin1, links.bin2))
    link_directionality = by_replicate[0]._replace(values=downstream - upstream)
    link_scores = compute_boundary_scores(link_directionality, model, width_bins).values[is_testable]

    signal = map_scores @ map_scores - noise.sum()
    link_variance = link_scores @ link_scores
    # The noise is correlated over about the width of the score's filter.
    covariance = link_scores @ map_scores - _STANDARD_ERRORS * np.sqrt(width_bins * link_scores**2 @ noise)
    if min(signal, link_variance, covariance) <= 0:
        return 0.0
    return float(np.interp(covariance**2 / (signal * link_variance), _SHARED_VARIANCE_RANGE, (0, 1)))
