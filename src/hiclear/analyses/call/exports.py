"""The internals of `call` that other analyses use."""

from hiclear.analyses.call.boundaries.sensitivity import estimate_sensitivity
from hiclear.analyses.call.chromosome import call_chromosome
from hiclear.analyses.call.scale_selection import (
    ScaleSelection,
    find_unusable_chromosomes,
    get_band_shape,
    list_candidate_resolutions,
    select_scale,
)
from hiclear.analyses.call.tables import get_flanking_bins, round_values
