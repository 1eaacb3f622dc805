"""Building the tables of a comparison from its arrays."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from hiclear.analyses.call.exports import get_flanking_bins, round_values
from hiclear.analyses.compare.change_classes import CONDITIONS
from hiclear.analyses.compare.classification import ClassifiedCalls
from hiclear.analyses.compare.genome import ChromosomeChanges, GenomeComparison
from hiclear.analyses.compare.result import CompareResult
from hiclear.core.lengths import Region
from hiclear.pipeline.tables import Columns, StoredTable, concatenate_chromosomes


def get_boundary_intervals(changes: ChromosomeChanges) -> Columns:
    starts, ends = get_flanking_bins(changes.bin_edges[changes.boundaries.calls.edges], changes.bin_edges).T
    return {"start": starts, "end": ends}


def get_domain_intervals(changes: ChromosomeChanges) -> Columns:
    return {"start": changes.domains_bp[:, 0], "end": changes.domains_bp[:, 1]}


def compute_bin_strengths(changes: ChromosomeChanges) -> tuple[Columns, np.ndarray]:
    """Return the measured bins, and for each condition the mean strength of a bin's two edges."""
    strength = (changes.strength[:, :-1] + changes.strength[:, 1:]) / 2
    is_valid = np.isfinite(strength).all(axis=0)
    return {"start": changes.bin_edges[:-1][is_valid], "end": changes.bin_edges[1:][is_valid]}, strength[:, is_valid]


def select_overlapping_rows(columns: Columns, region: Region) -> Columns:
    overlaps = (columns["end"] > region.start) & (columns["start"] < region.end)
    return {name: column[overlaps] for name, column in columns.items()}


def build_pileup_table(
    pileups: np.ndarray, conditions: Sequence[str], anchor_names: Sequence[str], resolution_bp: int
) -> Columns:
    """List the finite pixels of each pileup's upper triangle, by the offsets of their bin centres from the boundary."""
    size = pileups.shape[-1]
    offsets_bp = (2 * np.arange(size) + 1 - size) * resolution_bp // 2
    condition_indices, anchor_indices, rows, columns = np.nonzero(np.triu(np.isfinite(pileups)))
    return {
        "side": np.array(conditions, object)[condition_indices],
        "around": np.array(anchor_names, object)[anchor_indices],
        "offset1": offsets_bp[rows],
        "offset2": offsets_bp[columns],
        "enrichment": round_values(pileups[condition_indices, anchor_indices, rows, columns]),
    }


def _build_test_columns(classified: ClassifiedCalls, quantity: str) -> dict[str, np.ndarray]:
    a, b = map(round_values, classified.tested.contrast.means.value)
    return {
        f"{quantity}_a": a,
        f"{quantity}_b": b,
        "difference": round_values(b - a),
        "q_value": classified.tested.q_values,
        "change": classified.change_classes,
    }


def _build_boundary_columns(changes: ChromosomeChanges) -> Columns:
    return {**get_boundary_intervals(changes), **_build_test_columns(changes.boundaries, "strength")}


def _build_domain_columns(changes: ChromosomeChanges) -> Columns:
    in_a, in_b = changes.domains.calls.is_called
    called_in = np.select([in_a & in_b, in_a, in_b], ["both", "a", "b"], "neither")
    return {
        **get_domain_intervals(changes),
        **_build_test_columns(changes.domains, "enrichment"),
        "called_in": called_in,
    }


def _build_difference_columns(changes: ChromosomeChanges) -> Columns:
    intervals, (a, b) = compute_bin_strengths(changes)
    return {**intervals, "difference": round_values(b - a)}


def build_tables(comparison: GenomeComparison, regions: Mapping[str, Region], resolution_bp: int) -> dict[str, Columns]:
    """Return the tables of a `CompareResult` by attribute name, with the rows that overlap `regions`."""

    def build_genome_table(table: StoredTable, build_columns: Callable[[ChromosomeChanges], Columns]) -> Columns:
        parts = {
            chrom: select_overlapping_rows(build_columns(changes), regions[chrom])
            for chrom, changes in comparison.chromosomes.items()
        }
        return concatenate_chromosomes(parts, table.column_types)

    return {
        "changes": build_genome_table(CompareResult.changes, _build_boundary_columns),
        "domain_changes": build_genome_table(CompareResult.domain_changes, _build_domain_columns),
        "difference": build_genome_table(CompareResult.difference, _build_difference_columns),
        "average_maps": build_pileup_table(comparison.pileups, CONDITIONS, CONDITIONS, resolution_bp),
    }
