"""The directionality of long-range contacts. In a gene desert a boundary often shows only there."""

from itertools import pairwise

import numpy as np

from hiclear.analyses.call import fitted_constants
from hiclear.analyses.call.boundaries.directionality import Directionality, fill_masked_bins
from hiclear.analyses.call.boundaries.networks import PIXEL_PRIOR
from hiclear.core.band import Mapper, get_diagonal_offsets
from hiclear.model.chromosome import ChromosomeModel

# Upstream and downstream are compared within each distance stratum, so that a gap on one side biases nothing.
_STRATUM_COUNT = 3
_MIN_FLANK_READS = 5  # with fewer, a single read would look significant


def _choose_strata(model: ChromosomeModel) -> list[tuple[int, int]]:
    """Return the first diagonal of each distance stratum that has enough reads, and the one after its last."""
    limits = np.geomspace(*fitted_constants.LONG_RANGE_BANDWIDTHS, _STRATUM_COUNT + 1) * model.scale.bandwidth_bins
    return [
        (start, stop)
        for start, stop in pairwise(limits.round().astype(int).clip(1, model.measured_width_bins + 1))
        if model.decay_reads[start:stop].sum() * model.scale.boundary_scales_bins[-1] >= _MIN_FLANK_READS
    ]


def compute_long_range_directionality(model: ChromosomeModel, mapper: Mapper = map) -> Directionality:
    strata = _choose_strata(model)
    if not strata:
        return Directionality(np.zeros(len(model.coverage)), np.zeros(len(model.coverage)), np.zeros(1))
    # Both have the shape (stratum, downstream or upstream, bin).
    observed, expected = np.stack(list(mapper(lambda stratum: model.sum_flank_reads(*stratum), strata)), axis=1)
    median_reads = np.array([[model.decay_reads[start:stop].sum()] for start, stop in strata])
    pixel_counts = np.diff(strata)
    # A compromise between weighting by reads, which is best at low coverage, and by pixels, which is best at high.
    weights = np.sqrt(median_reads * pixel_counts) / np.sqrt(median_reads * pixel_counts).sum()
    downstream_fraction = expected[:, 0] / (expected.sum(axis=1) + 1e-9)
    gain = weights * (1 / (expected + PIXEL_PRIOR * median_reads[:, None])).sum(axis=1)
    values = gain * (observed[:, 0] - downstream_fraction * observed.sum(axis=1))
    overdispersion = (
        max(background.dispersion for background in model.fine_models) * expected.mean(axis=1) / pixel_counts
    )
    variance = gain**2 * downstream_fraction * expected[:, 1] * (1 + overdispersion)
    is_used = abs(get_diagonal_offsets(strata[-1][1])) >= strata[0][0]
    noise_fractions = is_used / np.count_nonzero(is_used)
    return fill_masked_bins(Directionality(values.sum(axis=0), variance.sum(axis=0), noise_fractions), model)
