"""The rows of `loops.tsv`, for called and for listed loops."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from hiclear.analyses.call.exports import round_values
from hiclear.analyses.call.result import CallResult
from hiclear.analyses.loops.chromosome import Measurements
from hiclear.analyses.loops.evidence import Evidence
from hiclear.analyses.loops.geometry import LoopGeometry
from hiclear.analyses.loops.result import NO_DOMAIN, LoopResult
from hiclear.analyses.loops.selection import ChromosomeLoops
from hiclear.core.chromosomes import match_chromosomes
from hiclear.core.lengths import Region
from hiclear.pipeline.tables import concatenate_chromosomes
from hiclear.stats.fdr import compute_bh_q_values, round_q_values

type Rows = dict[str, np.ndarray]

_ANCHOR_COLUMNS = ("start1", "end1", "start2", "end2")
_BOUNDARY_TOLERANCE_BINS = 1.5  # of the domain calls, if that exceeds the diameter of a spot


def _build_rows(anchors: np.ndarray, values: Evidence | Measurements, q_values: np.ndarray) -> Rows:
    observed = values.observed.astype(float)
    background = values.background.astype(float)
    return dict(zip(_ANCHOR_COLUMNS, anchors.T, strict=True)) | {
        "enrichment": round_values(observed / background),
        "q_value": q_values,
        "odds_ratio": round_values(np.exp(values.log_odds_ratio)),
        "observed": observed.round(1),
        "expected": background.round(1),
        "domain": np.full(len(anchors), NO_DOMAIN, object),
    }


def build_called_rows(loops: ChromosomeLoops, resolution_bp: int, chrom_size: int) -> Rows:
    """Give each anchor one bin's length around its centre, or less at the end of the chromosome."""
    centers = loops.evidence.positions_bp
    half_lengths = np.minimum(np.minimum(centers, chrom_size - centers), resolution_bp // 2).clip(1)
    anchors = np.stack([centers - half_lengths, centers + half_lengths], axis=2).reshape(-1, 4)
    return _build_rows(anchors, loops.evidence, loops.q_values)


def build_listed_rows(anchors: Mapping[str, np.ndarray], measurements: Mapping[str, Measurements]) -> dict[str, Rows]:
    """Return each chromosome's rows, with Benjamini-Hochberg q-values over all loops that could be tested."""
    p_values = np.concatenate([np.zeros(0), *(values.p_values for values in measurements.values())])
    is_tested = np.isfinite(p_values)
    q_values = np.full(len(p_values), np.nan)
    q_values[is_tested] = round_q_values(compute_bh_q_values(p_values[is_tested], int(is_tested.sum())))
    stops = np.cumsum([len(values.p_values) for values in measurements.values()], dtype=int)
    return {
        chrom: _build_rows(anchors[chrom], values, chrom_q_values)
        for (chrom, values), chrom_q_values in zip(measurements.items(), np.split(q_values, stops), strict=False)
    }


def _get_centers(rows: Rows) -> np.ndarray:
    return np.column_stack([rows["start1"] + rows["end1"], rows["start2"] + rows["end2"]]) / 2


def _name_domains(rows: Rows, chrom: str, calls: CallResult, geometry: LoopGeometry) -> np.ndarray:
    """Return the name of the domain whose two boundaries are nearest to each loop's anchors, within the tolerance."""
    domains = calls.domains
    domains = domains[domains["chrom"].isin(list(match_chromosomes(calls.run["chromosomes"], [chrom])))]
    tolerance_bp = max(geometry.merge_distance_bp, _BOUNDARY_TOLERANCE_BINS * calls.run["parameters"]["resolution"])
    tree = KDTree(domains[["start", "end"]].to_numpy(float))
    _, indices = tree.query(_get_centers(rows), p=np.inf, distance_upper_bound=tolerance_bp + 1)
    return np.array([*domains["name"], NO_DOMAIN], object)[indices]


def build_table(
    rows_by_chrom: Mapping[str, Rows], regions: Mapping[str, Region], calls: CallResult | None, geometry: LoopGeometry
) -> dict[str, Any]:
    """Join the loops that lie in `regions`, and name the domains of `calls` that they close."""
    tables = {}
    for chrom, rows in rows_by_chrom.items():
        centers = _get_centers(rows)
        in_region = (centers[:, 0] >= regions[chrom].start) & (centers[:, 1] <= regions[chrom].end)
        tables[chrom] = {name: column[in_region] for name, column in rows.items()}
        if calls is not None:
            tables[chrom]["domain"] = _name_domains(tables[chrom], chrom, calls, geometry)
    return concatenate_chromosomes(tables, LoopResult.loops.column_types)
