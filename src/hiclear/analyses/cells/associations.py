"""How far depth, batches and other labels explain the clusters."""

import re
from collections.abc import Mapping
from itertools import combinations
from typing import TypedDict

import numpy as np
from scipy.special import entr

from hiclear.core.formatting import format_list

DEPTH = "depth"
_TECHNICAL_LABEL = re.compile(
    r"(?<![a-z])(depth|batch|plate|run|lane|library|rep(licate)?|experiment|donor|input)", re.IGNORECASE
)
_QUANTILE_COUNT = 8
_PERMUTATION_COUNT = 5
_MIN_CONFOUNDED_FRACTION = 0.5
_MIN_PAIR_FRACTION = 0.7  # higher, since there are many pairs
_MIN_PAIR_CLUSTER_SIZE = 10


class Association(TypedDict):
    explained_fraction: float  # of the entropy of the clusters, beyond chance
    explained_pairs: list[list[int]]  # pairs of clusters that this variable alone separates


def parse_numeric_labels(values: np.ndarray) -> np.ndarray | None:
    """Return `values` as numbers if they are measurements, or None if they are categories, such as plate numbers."""
    try:
        numbers = values.astype(float)
    except ValueError:
        return None
    return numbers if len(np.unique(numbers)) > max(_QUANTILE_COUNT, len(numbers) // 4) else None


def _compute_explained_fraction(clusters: np.ndarray, values: np.ndarray, rng: np.random.Generator) -> float:
    """Return the uncertainty coefficient of `clusters` given `values`, relative to permuted values."""
    if values.dtype.kind == "f":
        values = np.searchsorted(np.quantile(values, np.arange(1, _QUANTILE_COUNT) / _QUANTILE_COUNT), values)

    def compute_conditional_entropy(codes: np.ndarray) -> float:
        joint_counts = np.bincount(codes * (clusters.max() + 1) + clusters)
        return entr(joint_counts).sum() - entr(np.bincount(codes)).sum()

    chance_entropy = np.mean([compute_conditional_entropy(rng.permutation(values)) for _ in range(_PERMUTATION_COUNT)])
    return float(max(0, 1 - compute_conditional_entropy(values) / chance_entropy)) if chance_entropy > 1e-9 else 0.0


def measure_association(clusters: np.ndarray, values: np.ndarray, rng: np.random.Generator) -> Association:
    """Return the association of `clusters` with `values`, which are floats or text. Empty text is a missing value."""
    if values.dtype.kind != "f":
        clusters = clusters[values != ""]
        values = values[values != ""]
        numbers = parse_numeric_labels(values)
        values = np.unique(values, return_inverse=True)[1] if numbers is None else numbers
    if not len(values):
        return {"explained_fraction": 0.0, "explained_pairs": []}
    pairs = []
    for pair in combinations(np.flatnonzero(np.bincount(clusters) >= _MIN_PAIR_CLUSTER_SIZE).tolist(), 2):
        is_member = np.isin(clusters, pair)
        if _compute_explained_fraction(clusters[is_member], values[is_member], rng) >= _MIN_PAIR_FRACTION:
            pairs.append(list(pair))
    fraction = _compute_explained_fraction(clusters, values, rng)
    return {"explained_fraction": round(fraction, 3), "explained_pairs": pairs}


def format_confounding_lines(associations: Mapping[str, Association]) -> list[str]:
    """Return a statement for each technical variable that explains the clusters, or some pairs of them."""
    lines = []
    for name, association in associations.items():
        subject = "Depth" if name == DEPTH else f"The label {name!r}"
        if not _TECHNICAL_LABEL.search(name):
            continue
        if association["explained_fraction"] >= _MIN_CONFOUNDED_FRACTION:
            lines.append(
                f"{subject} explains the clusters ({association['explained_fraction']:.0%} of their entropy), so "
                "they may be technical rather than cell types."
            )
        elif pairs := association["explained_pairs"]:
            lines.append(
                f"{subject} explains the difference between clusters {format_list(f'{a} and {b}' for a, b in pairs)}, "
                "so that difference may be technical."
            )
    return lines
