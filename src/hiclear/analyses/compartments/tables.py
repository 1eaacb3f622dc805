"""Building the tables and the chromosome records of a result from the scores."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from hiclear.analyses.compartments.saddle import QUANTILE_COUNT, compute_saddle_enrichment
from hiclear.analyses.compartments.scores import ChromosomeScores
from hiclear.analyses.compartments.scoring import GenomeScores, estimate_strength
from hiclear.analyses.compartments.strength import Strength
from hiclear.analyses.compartments.switches import classify_switches, compute_flank_scores
from hiclear.core.chromosomes import match_chromosomes
from hiclear.pipeline.tables import INTERVAL_COLUMNS, concatenate_chromosomes

if TYPE_CHECKING:
    import pandas as pd

_LABELS = np.array([["B", "B1", "B2"], ["A", "A1", "A2"]], object)  # by compartment and sub-compartment number


def build_interval_columns(scores: Mapping[str, ChromosomeScores]) -> dict[str, np.ndarray]:
    """Return the `chrom`, `start` and `end` of all called bins."""
    tables = {
        chrom: {"start": chromosome.intervals_bp[:, 0], "end": chromosome.intervals_bp[:, 1]}
        for chrom, chromosome in scores.items()
    }
    return concatenate_chromosomes(tables, INTERVAL_COLUMNS)


def build_bin_table(scores: Mapping[str, ChromosomeScores], subcompartment_numbers: np.ndarray) -> dict[str, Any]:
    score = np.concatenate([[], *(chromosome.score for chromosome in scores.values())])
    confidence = np.concatenate([[], *(chromosome.confidence for chromosome in scores.values())])
    is_a = score > 0
    return build_interval_columns(scores) | {
        "label": _LABELS[is_a.astype(int), subcompartment_numbers],
        "score": np.where(is_a, 1, -1) * np.maximum(abs(score), 1e-4).round(4),  # rounding keeps the label's sign
        "confidence": confidence.round(3),
    }


def build_unphased_table(scores: Mapping[str, ChromosomeScores]) -> dict[str, np.ndarray] | None:
    if not scores:
        return None
    score = np.concatenate([chromosome.score for chromosome in scores.values()])
    return build_interval_columns(scores) | {"score": score.round(4)}


def sum_genome_saddle(genome: GenomeScores) -> np.ndarray:
    """Return the sum of the chromosomes' saddle sums, each oriented from B to A."""
    oriented = [
        genome.checkerboards[chrom].saddle_sums[:, :: phase.sign, :: phase.sign]
        for chrom, phase in genome.phases.items()
    ]
    return np.sum([np.zeros((2, QUANTILE_COUNT, QUANTILE_COUNT)), *oriented], axis=0)


def build_saddle_table(saddle_sums: np.ndarray) -> dict[str, np.ndarray]:
    enrichment = compute_saddle_enrichment(saddle_sums).round(4)
    row_ranks, column_ranks = np.indices(enrichment.shape).reshape(2, -1) + 1
    return {"rank1": row_ranks, "rank2": column_ranks, "enrichment": enrichment.ravel()}


def build_switch_table(boundaries: pd.DataFrame, genome: GenomeScores) -> dict[str, np.ndarray]:
    """Return a row for each of `boundaries`, in their order and with their chromosome names."""
    table = {name: boundaries[name].to_numpy() for name in (*INTERVAL_COLUMNS, "name")}
    positions_bp = (table["start"] + table["end"]) // 2
    flank_scores = np.full((2, len(boundaries)), np.nan)
    for name, chrom in match_chromosomes(set(table["chrom"]), genome.scores).items():
        rows = table["chrom"] == name
        flank_scores[:, rows] = compute_flank_scores(
            genome.scores[chrom], positions_bp[rows], genome.resolution.output_bp
        )
    left, right = flank_scores
    kinds = classify_switches(left, right).astype(object)
    is_switch = (kinds == "A to B") | (kinds == "B to A")
    return table | {"left": left.round(4), "right": right.round(4), "kind": kinds, "switch": is_switch}


def create_strength_record(strength: Strength | None) -> dict[str, Any]:
    """Return the keys `strength` and `strength_interval`, its 95% confidence interval, of `run.json`."""
    if strength is None:
        return {"strength": None, "strength_interval": None}
    interval = [round(limit, 3) for limit in strength.compute_interval()]
    return {"strength": round(strength.value, 3), "strength_interval": interval}


def create_diagnostics(genome: GenomeScores, chrom: str) -> dict[str, Any]:
    """Return what `run.json` records of the called chromosome `chrom`."""
    checkerboard = genome.checkerboards[chrom]
    contacts_per_bin = checkerboard.contacts_per_bin * genome.resolution.output_bp / genome.resolution.solver_bp
    return {
        **create_strength_record(estimate_strength(genome, chroms=[chrom])),
        "a_share": round(float(np.mean(genome.scores[chrom].score > 0)), 3),
        "sign": genome.phases[chrom].source,
        "support_z": round(checkerboard.support_z, 1),
        "contacts_per_bin": float(f"{contacts_per_bin:.3g}"),
    }
