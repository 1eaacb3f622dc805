"""Computing the scores of `evaluate` from input tables."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from hiclear.analyses.elements.exports import find_community_boundaries
from hiclear.core.chromosomes import match_chromosomes, require_common_chromosomes
from hiclear.core.errors import InputError
from hiclear.core.formatting import format_list
from hiclear.graph.communities import UNASSIGNED
from hiclear.io.annotations.intervals import NO_NAME
from hiclear.io.annotations.segments import SegmentTable
from hiclear.stats.metrics.covariation import normalize_profiles
from hiclear.stats.metrics.partitions import compute_nmi
from hiclear.stats.metrics.scores import (
    MetricValues,
    compute_element_nmi,
    score_matches,
    score_partitions,
    score_signal,
    score_sites,
)
from hiclear.stats.metrics.segments import ChromosomeSegmentation
from hiclear.stats.metrics.sites import PROFILE_OFFSETS

_UNASSIGNED_LABELS = (str(UNASSIGNED), NO_NAME)


class GenomeSegmentation(NamedTuple):
    """An input table, and the segmentation of each chromosome in it."""

    table: SegmentTable
    chromosomes: dict[str, ChromosomeSegmentation]


def _segment_chromosome(rows: pd.DataFrame, kind: str, tolerance_bp: int) -> ChromosomeSegmentation:
    intervals = rows[["start", "end"]].to_numpy()
    if kind == "boundaries":
        return ChromosomeSegmentation.from_boundaries(intervals)
    if kind == "domains":
        return ChromosomeSegmentation.from_domains(intervals, tolerance_bp)
    labels = rows["label"].to_numpy()
    boundaries, upstream_indexes = find_community_boundaries(intervals, labels)[:2]
    return ChromosomeSegmentation.from_communities(intervals, labels, boundaries, upstream_indexes)


def build_segmentation(table: SegmentTable, tolerance_bp: int) -> GenomeSegmentation:
    names = table.rows["name"]
    labels = np.where(names.isin(_UNASSIGNED_LABELS), UNASSIGNED, pd.factorize(names)[0])
    rows_by_chrom = table.rows.assign(label=labels).groupby("chrom")
    chromosomes = {str(chrom): _segment_chromosome(rows, table.kind, tolerance_bp) for chrom, rows in rows_by_chrom}
    return GenomeSegmentation(table, chromosomes)


def _count_communities(labels: pd.Series) -> int:
    return labels[~labels.isin(_UNASSIGNED_LABELS)].nunique()


def score_node_labels(labels: pd.Series, reference: pd.Series | None) -> MetricValues:
    """Score community labels that are indexed by node. Reference nodes without a label form one extra community."""
    scores = {"kind": "communities", "nodes": len(labels), "communities": _count_communities(labels)}
    if reference is None:
        return scores
    aligned_labels = labels.reindex(reference.index)
    if aligned_labels.isna().all():
        raise InputError(
            f"{labels.name}: no node in common with {reference.name} (it has {format_list(labels.index)}; "
            f"the other has {format_list(reference.index)}); use the same node names in both"
        )
    return scores | {
        "reference_nodes_missing": int(aligned_labels.isna().sum()),
        "nmi": compute_nmi(pd.factorize(aligned_labels)[0], pd.factorize(reference)[0]),
    }


def count_calls(calls: GenomeSegmentation) -> MetricValues:
    """Return the kind of `calls`, and its numbers of chromosomes, boundaries, and domains or communities."""
    kind = calls.table.kind
    chromosomes = calls.chromosomes.values()
    boundary_count = sum(len(chromosome.boundaries) for chromosome in chromosomes)
    counts = {"kind": kind, "chromosomes": len(chromosomes), "boundaries": boundary_count}
    if kind == "domains":
        counts["domains"] = sum(len(chromosome.domains) for chromosome in chromosomes)
    elif kind == "communities":
        counts["communities"] = _count_communities(calls.table.rows["name"])
    return counts


def score_against_reference(
    calls: GenomeSegmentation, reference: GenomeSegmentation, tolerance_bp: int
) -> MetricValues:
    """Return the scores on the chromosomes that both `calls` and `reference` have."""
    reference_chroms = require_common_chromosomes(
        calls.chromosomes, reference.chromosomes, source=calls.table.source_name, other=reference.table.source_name
    )
    pairs = [(calls.chromosomes[chrom], reference.chromosomes[match]) for chrom, match in reference_chroms.items()]
    scores: MetricValues = {"reference_kind": reference.table.kind, "chromosomes_compared": len(pairs)}
    boundary_pairs = [(called.boundaries, expected.boundaries) for called, expected in pairs]
    scores |= score_matches("boundary", boundary_pairs, tolerance_bp)
    if calls.table.kind == reference.table.kind == "domains":
        domain_pairs = [(called.domains, expected.domains) for called, expected in pairs]
        scores |= score_matches("domain", domain_pairs, tolerance_bp)
    scores |= score_partitions(pairs)
    if calls.table.kind == reference.table.kind == "communities":
        scores["nmi"] = compute_element_nmi(pairs)
    return scores


def _group_midpoints(
    calls: GenomeSegmentation, intervals: pd.DataFrame, source_name: str
) -> list[tuple[ChromosomeSegmentation, pd.Series]]:
    """Return each common chromosome's segmentation and the sorted midpoints of its `intervals`, with their index."""
    call_chroms = require_common_chromosomes(
        intervals["chrom"].unique().tolist(), calls.chromosomes, source=source_name, other=calls.table.source_name
    )
    midpoints = ((intervals["start"] + intervals["end"]) / 2).sort_values(kind="stable")
    groups = midpoints.groupby(intervals["chrom"].map(call_chroms))
    return [(calls.chromosomes[str(chrom)], positions) for chrom, positions in groups]


def score_against_peaks(
    calls: GenomeSegmentation, peaks: pd.DataFrame, source_name: str, tolerance_bp: int
) -> tuple[MetricValues, pd.DataFrame | None]:
    """Return the CTCF scores, and the profile of `peaks` around the boundaries if there are any."""
    groups = _group_midpoints(calls, peaks, source_name)
    pairs = [(chromosome.boundaries, np.unique(midpoints)) for chromosome, midpoints in groups]
    scores, profile = score_sites(pairs, tolerance_bp)
    if profile is None:
        return scores, None
    return scores, pd.DataFrame({"offset": PROFILE_OFFSETS * max(tolerance_bp, 1), "sites_per_boundary": profile})


def score_changes_against_peaks(changes: pd.DataFrame, peaks: pd.DataFrame, tolerance_bp: int) -> MetricValues:
    """Return the number of boundaries in each class of `change`, and the percentage that have a peak."""
    change_chroms = match_chromosomes(peaks["chrom"].unique().tolist(), set(changes["chrom"]))
    peak_groups = ((peaks["start"] + peaks["end"]) / 2).groupby(peaks["chrom"].map(change_chroms))
    sites_by_chrom = {chrom: np.unique(midpoints) for chrom, midpoints in peak_groups}
    scores: MetricValues = {}
    for change, rows in changes[changes["chrom"].isin(sites_by_chrom)].groupby("change"):
        groups = ((rows["start"] + rows["end"]) / 2).groupby(rows["chrom"])
        pairs = [(np.unique(midpoints), sites_by_chrom[chrom]) for chrom, midpoints in groups]
        class_scores, _ = score_sites(pairs, tolerance_bp)
        scores |= {f"{name}_{change}": class_scores[name] for name in ("ctcf_boundaries", "ctcf_percent")}
    return scores


def score_against_signal(
    calls: GenomeSegmentation, intervals: pd.DataFrame, values: np.ndarray, source_name: str
) -> MetricValues:
    """Return the ratio R and its controls. `values` has shape (intervals, individuals); constant rows are ignored."""
    profiles = normalize_profiles(values)
    groups = _group_midpoints(calls, intervals[profiles.any(axis=1)], source_name)
    return score_signal(
        (chromosome, midpoints.to_numpy(), profiles[midpoints.index]) for chromosome, midpoints in groups
    )
