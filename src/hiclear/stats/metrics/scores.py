"""Genome-wide scores against a reference, against binding sites, and against signal across individuals."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from hiclear.stats.metrics.covariation import compute_correlation_ratios
from hiclear.stats.metrics.matching import compute_match_rates, count_matches
from hiclear.stats.metrics.partitions import (
    compute_concordance,
    compute_nmi,
    find_innermost_intervals,
    intersect_partitions,
)
from hiclear.stats.metrics.segments import ChromosomeSegmentation
from hiclear.stats.metrics.sites import compute_site_probability, compute_site_profile, count_boundaries_near_sites

type MetricValues = dict[str, Any]  # by metric name; None if undefined
type SegmentationPairs = Sequence[tuple[ChromosomeSegmentation, ChromosomeSegmentation]]  # calls and reference

_FLANK_WINDOW_COUNT = 3
_NO_ELEMENT_LABEL = -2  # for a position outside every element; -1 labels an unassigned element


def _concatenate_labels(labels_by_chromosome: Iterable[np.ndarray]) -> np.ndarray:
    """Concatenate labels, with an offset per chromosome so that no two chromosomes share one."""
    return np.concatenate([np.int64(index << 32) + labels for index, labels in enumerate(labels_by_chromosome)])


def score_matches(prefix: str, pairs: Iterable[tuple[np.ndarray, np.ndarray]], tolerance_bp: int) -> MetricValues:
    """Return the match rates, named with `prefix`, of each chromosome's called and reference boundaries or domains."""
    counts = [(count_matches(calls, reference, tolerance_bp), len(calls), len(reference)) for calls, reference in pairs]
    rates = compute_match_rates(*np.sum(counts, axis=0).tolist())
    return {f"{prefix}_{name}": value for name, value in rates.items()}


def score_partitions(pairs: SegmentationPairs) -> MetricValues:
    """Return the MoC and NMI of the domains, with equal weight for each base pair."""
    segments = (intersect_partitions(calls.domains, reference.domains) for calls, reference in pairs)
    call_labels, reference_labels, lengths_bp = zip(*segments, strict=True)
    weights = np.concatenate(lengths_bp)
    if not len(weights):
        return {}
    first = _concatenate_labels(call_labels)
    second = _concatenate_labels(reference_labels)
    return {"moc": compute_concordance(first, second, weights), "nmi": compute_nmi(first, second, weights)}


def compute_element_nmi(pairs: SegmentationPairs) -> float:
    """Return the NMI of the communities, with equal weight for each reference element, as in Wang et al."""
    call_labels = []
    reference_labels = []
    for calls, reference in pairs:
        midpoints = reference.elements.mean(axis=1)
        order = np.argsort(midpoints, kind="stable")
        element_indexes = find_innermost_intervals(calls.elements, midpoints[order])
        call_labels.append(np.append(calls.element_labels, _NO_ELEMENT_LABEL)[element_indexes])  # -1 selects the last
        reference_labels.append(reference.element_labels[order])
    return compute_nmi(np.concatenate(call_labels), np.concatenate(reference_labels))


def score_sites(
    pairs: Sequence[tuple[np.ndarray, np.ndarray]], tolerance_bp: int
) -> tuple[MetricValues, np.ndarray | None]:
    """Return the CTCF scores, and the mean number of sites per boundary at each of `PROFILE_OFFSETS`.

    `pairs` holds the boundaries and the sites of each chromosome. Without boundaries, the profile is None.
    """
    boundary_count = sum(len(boundaries) for boundaries, _ in pairs)
    if not boundary_count:
        return {"ctcf_boundaries": 0, "ctcf_percent": None}, None
    profile = np.sum([compute_site_profile(*pair, max(tolerance_bp, 1)) for pair in pairs], axis=0) / boundary_count
    flank_mean = np.mean([profile[:_FLANK_WINDOW_COUNT], profile[-_FLANK_WINDOW_COUNT:]])
    observed_count = sum(count_boundaries_near_sites(*pair, tolerance_bp) for pair in pairs)
    expected_count = sum(
        len(boundaries) * compute_site_probability(boundaries, sites, tolerance_bp) for boundaries, sites in pairs
    )
    scores = {
        "ctcf_boundaries": boundary_count,
        "ctcf_percent": 100 * observed_count / boundary_count,
        "ctcf_percent_by_chance": 100 * expected_count / boundary_count,
        "ctcf_peak_over_flanks": float(profile[len(profile) // 2] / flank_mean) if flank_mean else None,
    }
    return scores, profile


def score_signal(chromosomes: Iterable[tuple[ChromosomeSegmentation, np.ndarray, np.ndarray]]) -> MetricValues:
    """Return the ratio R and its controls.

    Each of `chromosomes` is a segmentation, the sorted positions of the signal, and their normalised profiles.
    """
    chromosome_ratios = []
    for segmentation, positions, profiles in chromosomes:
        rows_by_label: dict[int, list[int]] = {}
        row_ranges = np.searchsorted(positions, segmentation.domains)
        for label, (start, stop) in zip(segmentation.domain_labels, row_ranges, strict=True):
            rows_by_label.setdefault(label, []).extend(range(start, stop))
        groups = [np.array(rows) for rows in rows_by_label.values()]
        chromosome_ratios.append(compute_correlation_ratios(profiles, groups))
    ratios = np.concatenate(chromosome_ratios, axis=1)
    group_count = ratios.shape[1]
    if not group_count:
        return {"r_groups": 0, "r": None}
    means_by_shift = ratios.mean(axis=1)
    signed, absolute = means_by_shift[0].tolist()
    shifted_signed, shifted_absolute = np.median(means_by_shift[1:], axis=0).tolist()
    return {
        "r_groups": group_count,
        "r": signed,
        "r_shifted": shifted_signed,
        "r_absolute": absolute,
        "r_absolute_shifted": shifted_absolute,
    }
