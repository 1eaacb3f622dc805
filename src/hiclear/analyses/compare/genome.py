"""Testing all chromosomes together: the global effect, the noise and the q-values are genome-wide."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hiclear.analyses.compare.chromosome import ChromosomeMeasurements
from hiclear.analyses.compare.classification import (
    ClassifiedCalls,
    classify_boundaries,
    classify_domains,
    insert_changed_edges,
)
from hiclear.analyses.compare.contrast import Contrast, TestedSites, contrast_conditions, run_site_tests
from hiclear.analyses.compare.design import Design
from hiclear.analyses.compare.estimates import concatenate_chromosome_estimates, get_consecutive_slices
from hiclear.analyses.compare.global_effect import (
    MIN_FEATURE_COUNT,
    GlobalEffect,
    cross_fit_levels,
    estimate_global_effect,
    fit_levels,
)
from hiclear.analyses.compare.matching import MATCH_TOLERANCE_BINS, mark_matched_edges, match_edges
from hiclear.analyses.compare.peaks import (
    Peaks,
    compute_peak_responses,
    downrank_non_boundaries,
    estimate_error_inflation,
    find_change_peaks,
)
from hiclear.core.intervals import find_nearest
from hiclear.model.pileups import compute_enrichment
from hiclear.stats.fdr import compute_bh_q_values, round_q_values

# Replicates of cell lines differ by about this much at any coverage.
_MIN_STRENGTH_REPLICATE_STD = 0.015
_MIN_ENRICHMENT_REPLICATE_STD = 0.02
_FIRST_STAGE_FDR = 0.05  # not the user's rate, on which the q-values must not depend
_MAX_NULL_DOMAIN_CHANGE = np.log(1.1)  # balancing and the neighbouring domains can cause this much


class ChromosomeChanges(NamedTuple):
    bin_edges: np.ndarray  # in bp
    boundaries: ClassifiedCalls
    domains: ClassifiedCalls
    domains_bp: np.ndarray
    strength: np.ndarray  # of each condition at every bin edge; NaN where it is not measured


@dataclass(frozen=True)
class GenomeComparison:
    chromosomes: dict[str, ChromosomeChanges]
    boundary_effect: GlobalEffect | None  # None if no condition shows boundaries
    domain_effect: GlobalEffect | None
    edge_contrast: Contrast  # of the strengths at all bin edges
    pileups: np.ndarray  # observed / expected; axis 0 is the condition of the contacts, axis 1 the set of boundaries


def _find_peaks(
    contrast: Contrast, slices: Sequence[slice], chromosomes: Sequence[ChromosomeMeasurements]
) -> list[Peaks]:
    return [
        find_change_peaks(contrast.select(edge_slice), chromosome.impulse_response)
        for chromosome, edge_slice in zip(chromosomes, slices, strict=True)
    ]


def _compute_edge_q_values(
    contrast: Contrast, slices: Sequence[slice], peaks_by_chromosome: Sequence[Peaks], error_inflation: float
) -> np.ndarray:
    """Give each peak a q-value, and all other edges 1.

    Each peak counts as one discovery, and each edge as a test, unless a first pass finds it part of a change. This is
    the two-stage form of the Benjamini-Hochberg procedure.
    """
    peak_edges = np.concatenate(
        [edge_slice.start + peaks.edges for edge_slice, peaks in zip(slices, peaks_by_chromosome, strict=True)]
    )
    chi_square = np.concatenate([peaks.chi_square for peaks in peaks_by_chromosome]) / error_inflation**2
    p_values = contrast.compute_p_values(chi_square)
    edge_count = int(contrast.is_valid.sum())
    change_count = int((compute_bh_q_values(p_values, edge_count) <= _FIRST_STAGE_FDR).sum())
    null_count = max(edge_count - (2 * MATCH_TOLERANCE_BINS + 1) * change_count, len(p_values))
    peak_q_values = compute_bh_q_values(p_values, null_count)
    q_values = np.ones(len(contrast.is_valid))
    q_values[peak_edges] = round_q_values(downrank_non_boundaries(peak_q_values, contrast.means.value[:, peak_edges]))
    return q_values


def _assign_peak_q_values(q_values: np.ndarray, sites: np.ndarray, fdr: float) -> np.ndarray:
    """Give each site the q-value of its matching significant peak, or else the lowest within one edge of it."""
    non_significant = np.pad(np.where(q_values <= fdr, 1, q_values), 1, constant_values=1)
    site_q_values = np.minimum.reduce([non_significant[sites + offset] for offset in range(3)])
    peak_edges = np.flatnonzero(q_values <= fdr)
    site_index, peak_index = match_edges(sites, peak_edges)
    site_q_values[site_index] = q_values[peak_edges[peak_index]]
    return site_q_values


def _share_q_values(edges: TestedSites, sites: np.ndarray, site_q_values: np.ndarray, fdr: float) -> np.ndarray:
    """Give a significant peak's q-value also to a site within the tolerance whose own change is at least as large."""
    peak_edges = np.flatnonzero(edges.q_values <= fdr)
    if not len(peak_edges):
        return site_q_values
    nearest = peak_edges[find_nearest(sites, peak_edges)]
    site_change = edges.contrast.select(sites).measure_departure().residuals
    peak_change = edges.contrast.select(nearest).measure_departure().residuals
    is_as_large = ((site_change - peak_change) * (peak_change - peak_change.mean(axis=0))).sum(axis=0) >= 0
    is_shared = is_as_large & (abs(sites - nearest) <= MATCH_TOLERANCE_BINS)
    return np.where(is_shared, np.minimum(edges.q_values[nearest], site_q_values), site_q_values)


def _classify_chromosome(
    measurements: ChromosomeMeasurements,
    edges: TestedSites,
    peaks: Peaks,
    domains: TestedSites,
    fdr: float,
    has_global_effects: tuple[bool, bool],
) -> ChromosomeChanges:
    """`has_global_effects` is for the boundaries and for the domains."""
    changed_edges = np.flatnonzero(edges.q_values <= fdr)
    trend_edges = np.flatnonzero(edges.trend_q_values <= fdr)
    listed_edges = np.union1d(changed_edges, trend_edges[~mark_matched_edges(trend_edges, changed_edges)])
    calls, called_edges = insert_changed_edges(measurements.boundaries, listed_edges)
    q_values = _share_q_values(edges, calls.edges, _assign_peak_q_values(edges.q_values, calls.edges, fdr), fdr)
    # The strengths of an unchanged boundary must not show the change of its neighbour.
    is_significant = edges.q_values[peaks.edges] <= fdr
    responses = compute_peak_responses(peaks, is_significant, calls.edges, measurements.impulse_response)
    tested = TestedSites(
        edges.contrast.select(calls.edges).subtract(responses * (q_values > fdr)),
        q_values,
        _assign_peak_q_values(edges.trend_q_values, calls.edges, fdr),
    )
    boundaries = classify_boundaries(calls, tested, fdr, has_global_effects[0])
    return ChromosomeChanges(
        measurements.bin_edges,
        boundaries,
        classify_domains(measurements.domains, domains, fdr, has_global_effects[1], boundaries, called_edges),
        measurements.domains_bp,
        np.where(edges.contrast.is_valid, edges.contrast.means.value, np.nan),
    )


def _estimate_boundary_effect(chromosomes: Sequence[ChromosomeMeasurements], design: Design) -> GlobalEffect | None:
    """Without boundaries, the strengths would measure only artefacts, such as the clustered reads of single nuclei."""
    if sum(chromosome.called_boundary_count for chromosome in chromosomes) < MIN_FEATURE_COUNT:
        return None
    strength_by_half = [
        concatenate_chromosome_estimates(chromosome.split_half_strength[half] for chromosome in chromosomes)
        for half in range(2)
    ]
    return estimate_global_effect(design.split_conditions(list(zip(*strength_by_half, strict=True))), cross_fit_levels)


def compare_genome(measurements: Mapping[str, ChromosomeMeasurements], design: Design, fdr: float) -> GenomeComparison:
    """Test and classify all boundaries and domains."""
    chromosomes = list(measurements.values())
    strength = concatenate_chromosome_estimates(chromosome.strength for chromosome in chromosomes)
    enrichment = concatenate_chromosome_estimates(chromosome.enrichment for chromosome in chromosomes)
    edge_contrast = contrast_conditions(design.split_conditions(strength), _MIN_STRENGTH_REPLICATE_STD)
    domain_contrast = contrast_conditions(design.split_conditions(enrichment), _MIN_ENRICHMENT_REPLICATE_STD)
    edge_slices = get_consecutive_slices(len(chromosome.bin_edges) for chromosome in chromosomes)
    domain_slices = get_consecutive_slices(len(chromosome.domains.edges) for chromosome in chromosomes)

    peaks = _find_peaks(edge_contrast, edge_slices, chromosomes)
    error_inflation = 1.0
    if not edge_contrast.has_replicates:
        error_inflation = estimate_error_inflation(peaks, edge_contrast.null.degrees_of_freedom)
    q_values = _compute_edge_q_values(edge_contrast, edge_slices, peaks, error_inflation)
    trend_q_values = np.full(len(q_values), np.nan)
    if design.times is not None:
        trend = edge_contrast.to_trend(design.times)
        trend_peaks = _find_peaks(trend, edge_slices, chromosomes)
        trend_q_values = _compute_edge_q_values(trend, edge_slices, trend_peaks, error_inflation)
    edges = TestedSites(edge_contrast.scale_errors(error_inflation), q_values, trend_q_values)
    domains = run_site_tests(domain_contrast.scale_errors(error_inflation), design.times, _MAX_NULL_DOMAIN_CHANGE)

    boundary_effect = _estimate_boundary_effect(chromosomes, design)
    domain_effect = boundary_effect and estimate_global_effect(design.split_conditions(enrichment), fit_levels)
    has_global_effects = (
        bool(boundary_effect and boundary_effect.is_significant),
        bool(domain_effect and domain_effect.is_significant),
    )
    changes = [
        _classify_chromosome(
            chromosome, edges.select(edge_slice), edge_peaks, domains.select(domain_slice), fdr, has_global_effects
        )
        for chromosome, edge_slice, edge_peaks, domain_slice in zip(
            chromosomes, edge_slices, peaks, domain_slices, strict=True
        )
    ]
    pileup_sums = np.sum([chromosome.pileups for chromosome in chromosomes], axis=0)
    return GenomeComparison(
        chromosomes=dict(zip(measurements, changes, strict=True)),
        boundary_effect=boundary_effect,
        domain_effect=domain_effect,
        edge_contrast=edges.contrast,
        pileups=compute_enrichment(np.moveaxis(pileup_sums, 2, 0)),
    )
