"""Reducing one chromosome's maps to the small arrays that the genome-wide tests need."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hiclear.analyses.compare.contrast_filter import FLANK_BINS, get_split_half_filters
from hiclear.analyses.compare.copy_number import correct_coverage_steps, find_coverage_steps
from hiclear.analyses.compare.enrichment import measure_enrichment
from hiclear.analyses.compare.estimates import (
    MISSING_VARIANCE,
    Estimates,
    fill_missing_maps,
    get_consecutive_slices,
    pool_estimates,
    stack_estimates,
)
from hiclear.analyses.compare.harmonization import restrict_to_common_distances
from hiclear.analyses.compare.matching import MergedCalls, match_listed_domains, merge_calls
from hiclear.analyses.compare.strength import AlignedMaps
from hiclear.core.intervals import find_nearest
from hiclear.model.banded import BandedBackgroundModel
from hiclear.model.pileups import pile_up_sites

_PILEUP_FLANK_BINS = 15


class ConditionCalls(NamedTuple):
    """One condition's fitted maps on a chromosome, and what was called in them."""

    models: dict[int, BandedBackgroundModel]  # by index among the maps of all conditions; all have the same bins
    boundaries_bp: np.ndarray
    domains_bp: np.ndarray
    breakpoints_bp: np.ndarray  # of rearrangements


class MeasurementSettings(NamedTuple):
    map_count: int  # including the maps that are left out on this chromosome
    bias_width_bins: int
    listed_domains_bp: np.ndarray | None  # the user's domains, sorted by start; they replace the called ones
    pile_up_by_condition: bool  # around each condition's boundaries, instead of the consensus


@dataclass(frozen=True)
class ChromosomeMeasurements:
    """Each list of estimates has an entry for every map, even one that was left out on this chromosome."""

    bin_edges: np.ndarray  # in bp; `boundaries` and `domains` hold indices into it
    boundaries: MergedCalls
    domains: MergedCalls
    domains_bp: np.ndarray
    called_boundary_count: int  # in the condition that has the most
    strength: list[Estimates]  # at every bin edge
    split_half_strength: list[list[Estimates]]  # `strength` from each of two disjoint sets of pixels
    enrichment: list[Estimates]  # of every domain
    impulse_response: np.ndarray  # of the filter that measured `strength`
    copy_number_steps_bp: np.ndarray
    pileups: np.ndarray  # axis 0 is the condition of the contacts, and axis 1 the set of boundaries


def _sum_pileups(models: Sequence[BandedBackgroundModel], boundaries_bp: np.ndarray) -> np.ndarray:
    return np.sum([pile_up_sites(model, boundaries_bp, _PILEUP_FLANK_BINS) for model in models], axis=0)


def measure_chromosome(conditions: Sequence[ConditionCalls], settings: MeasurementSettings) -> ChromosomeMeasurements:
    """Measure boundary strength and domain enrichment in each map."""
    models_by_map = {index: model for condition in conditions for index, model in condition.models.items()}
    models = list(restrict_to_common_distances(models_by_map, settings.bias_width_bins).values())
    slices = get_consecutive_slices(len(condition.models) for condition in conditions)
    bin_edges = models[0].bin_edges

    def index_by_map(estimates: Sequence[Estimates]) -> list[Estimates]:
        return fill_missing_maps(dict(zip(models_by_map, estimates, strict=True)), settings.map_count)

    def measure_depletion(models: Sequence[BandedBackgroundModel]) -> Estimates:
        aligned = AlignedMaps([models[part] for part in slices])
        contrast_filter = aligned.select_filter()
        return stack_estimates(aligned.measure_strength(contrast_filter)).scale(1 / contrast_filter.step_response)

    step_edges = np.zeros(0, int)
    if steps := find_coverage_steps(models):
        models, step_edges = correct_coverage_steps(models, steps, measure_depletion, settings.bias_width_bins)
    aligned = AlignedMaps([models[part] for part in slices])
    contrast_filter = aligned.select_filter()
    strength = aligned.measure_strength(contrast_filter)

    called_boundaries = [find_nearest(condition.boundaries_bp, bin_edges) for condition in conditions]
    if settings.listed_domains_bp is None:
        called_domains = [find_nearest(condition.domains_bp, bin_edges) for condition in conditions]
        boundaries, domains = merge_calls(called_boundaries, called_domains, pool_estimates(strength).value)
        domains_bp = bin_edges[domains.edges]
    else:
        domains_bp = settings.listed_domains_bp
        boundaries, domains = match_listed_domains(called_boundaries, find_nearest(domains_bp, bin_edges))

    # One rearrangement would outweigh a hundred boundaries in the global effect, so its surroundings are masked.
    breakpoints = find_nearest(np.concatenate([condition.breakpoints_bp for condition in conditions]), bin_edges)
    masked_edges = breakpoints[:, None] + np.arange(-FLANK_BINS, FLANK_BINS + 1)
    mask_variance = MISSING_VARIANCE * np.isin(np.arange(len(bin_edges)), masked_edges)
    split_half_strength = [
        [estimates.add_variance(mask_variance) for estimates in aligned.measure_strength(half_filter)]
        for half_filter in get_split_half_filters()
    ]
    anchor_sets = [bin_edges[boundaries.edges]]
    if settings.pile_up_by_condition:
        anchor_sets = [condition.boundaries_bp for condition in conditions]
    return ChromosomeMeasurements(
        bin_edges=bin_edges,
        boundaries=boundaries,
        domains=domains,
        domains_bp=domains_bp,
        called_boundary_count=max(map(len, called_boundaries)),
        strength=index_by_map(strength),
        split_half_strength=list(map(index_by_map, split_half_strength)),
        enrichment=index_by_map([measure_enrichment(model, aligned.valid_bins, domains.edges) for model in models]),
        impulse_response=contrast_filter.impulse_response,
        copy_number_steps_bp=bin_edges[step_edges],
        pileups=np.array([[_sum_pileups(models[part], anchors) for anchors in anchor_sets] for part in slices]),
    )
