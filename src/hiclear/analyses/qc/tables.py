"""The tables of `QcResult`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hiclear.analyses.qc.decay import DecayCurve
from hiclear.analyses.qc.findings import Finding, SimilarityIntervals
from hiclear.analyses.qc.libraries import Library
from hiclear.analyses.qc.statistics import LibraryStatistics

_DECIMALS = 4


def _convert_rows(rows: Sequence[Any], fields: Sequence[str]) -> dict[str, np.ndarray]:
    columns = {field: np.array([getattr(row, field) for row in rows]) for field in fields}
    return {name: column.round(_DECIMALS) if column.dtype.kind == "f" else column for name, column in columns.items()}


def build_tables(
    libraries: Sequence[Library],
    statistics: Sequence[LibraryStatistics],
    curves: Sequence[DecayCurve],
    similarity: SimilarityIntervals,
    findings: Sequence[Finding],
) -> dict[str, dict[str, np.ndarray]]:
    names = np.array([library.name for library in libraries], object)
    conditions = np.array([library.condition for library in libraries], object)
    first, second = np.triu_indices(len(names), 1)
    values, lower, upper = np.round(similarity, _DECIMALS)[:, first, second]
    point_counts = [len(curve.slopes) for curve in curves]
    distances_bins, probabilities, slopes = map(np.concatenate, zip(*curves, strict=True))
    return {
        "samples": {"sample": names, **_convert_rows(statistics, LibraryStatistics._fields), "condition": conditions},
        "similarity": {
            "sample_a": names[first],
            "sample_b": names[second],
            "similarity": values,
            "lower": lower,
            "upper": upper,
        },
        "contact_decay": {
            "sample": names.repeat(point_counts),
            "distance": distances_bins * np.repeat([library.resolution for library in statistics], point_counts),
            "probability": probabilities,
            "slope": slopes.round(_DECIMALS),
        },
        "findings": _convert_rows(findings, Finding._fields),
    }
