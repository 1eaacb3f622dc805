"""One-to-one matching of called and reference boundaries or domains on one chromosome."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial import KDTree


def count_matches(calls: np.ndarray, reference: np.ndarray, tolerance_bp: float) -> int:
    """Return the size of the maximum one-to-one matching of pairs within `tolerance_bp` in every coordinate.

    Both arrays hold either positions, with shape (n,), or starts and ends, with shape (n, 2).
    """
    if not (len(calls) and len(reference)):
        return 0
    call_tree = KDTree(calls.reshape(len(calls), -1))
    reference_tree = KDTree(reference.reshape(len(reference), -1))
    pairs = call_tree.sparse_distance_matrix(reference_tree, tolerance_bp, p=np.inf, output_type="ndarray")
    indexes = (pairs["i"].astype(np.int32), pairs["j"].astype(np.int32))
    graph = sparse.csr_array((np.ones(len(pairs)), indexes), shape=(len(calls), len(reference)))
    return int(np.count_nonzero(maximum_bipartite_matching(graph) >= 0))


def compute_match_rates(match_count: int, call_count: int, reference_count: int) -> dict[str, float]:
    return {
        "f1": 2 * match_count / max(call_count + reference_count, 1),
        "jaccard": match_count / max(call_count + reference_count - match_count, 1),
        "precision": match_count / max(call_count, 1),
        "recall": match_count / max(reference_count, 1),
    }
