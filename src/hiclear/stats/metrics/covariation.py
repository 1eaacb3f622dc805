"""The ratio R of Wang et al.: the correlation of signal across individuals within domains, relative to outside them."""

from collections.abc import Sequence

import numpy as np

_SHIFT_COUNT = 20
_MAX_CORRELATIONS_PER_BLOCK = 2**22


def normalize_profiles(values: np.ndarray) -> np.ndarray:
    """Centre and scale the rows of `values` (nodes by individuals) so that their dot products are correlations.

    Each individual is first divided by its total, unless negative values show that the table is already normalised.
    Constant rows become zero.
    """
    if values.min() >= 0:
        values = values / np.where(values.any(axis=0), values.sum(axis=0), 1)
    centred = values - values.mean(axis=1, keepdims=True)
    norms = np.linalg.norm(centred, axis=1, keepdims=True)
    is_variable = norms > 1e-12 * np.abs(values).max(axis=1, keepdims=True)
    return centred / np.where(is_variable, norms, np.inf)


def _sum_correlations(profiles: np.ndarray) -> np.ndarray:
    """Return the sums of each row's signed and absolute correlations with all other rows, with shape (rows, 2)."""
    block_rows = max(1, _MAX_CORRELATIONS_PER_BLOCK // len(profiles))
    absolute_sums = [
        np.abs(profiles[start : start + block_rows] @ profiles.T).sum(axis=1)
        for start in range(0, len(profiles), block_rows)
    ]
    signed_sums = profiles @ profiles.sum(axis=0)
    return np.column_stack([signed_sums, np.concatenate(absolute_sums)]) - 1  # excludes the self-correlation


def compute_correlation_ratios(profiles: np.ndarray, groups: Sequence[np.ndarray]) -> np.ndarray:
    """Return each group's mean internal correlation divided by its mean correlation with all other nodes.

    `profiles` are normalised and sorted along one chromosome, and each of `groups` holds row indexes. The result has
    shape (shifts + 1, groups, 2), for signed and absolute correlations. Shift 0 is the groups as given, and the others
    are circular shifts along the chromosome. Groups of one node or of all nodes have no ratio and are omitted.
    """
    node_count = len(profiles)
    groups = [members for members in groups if 1 < len(members) < node_count]
    ratios = np.empty((_SHIFT_COUNT + 1, len(groups), 2))
    if groups:
        total_sums = _sum_correlations(profiles)
        for shift, group_index in np.ndindex(ratios.shape[:2]):
            members = (groups[group_index] + shift * node_count // (_SHIFT_COUNT + 1)) % node_count
            internal_sum = _sum_correlations(profiles[members]).sum(axis=0)
            internal = internal_sum / (len(members) - 1)
            external = (total_sums[members].sum(axis=0) - internal_sum) / (node_count - len(members))
            ratios[shift, group_index] = internal / np.where(external == 0, np.nan, external)
    return ratios
