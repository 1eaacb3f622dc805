"""The rules that set β, η and α of the objective in `loop` from the data."""

import numpy as np

_MAX_SAMPLED_ROWS = 2000


def estimate_beta(affinity: np.ndarray, indptr: np.ndarray, neighbour_count: int) -> float:
    """Estimate the β at which an average row of S keeps k = `neighbour_count` non-zero entries.

    It is the mean over rows of ½ Σ_{j≤k} (W_i(j) - W_i(k+1)), where W_i(j) is the j-th largest `affinity` of row i.
    k is capped by the length of the row. If a row's top k + 1 entries tie, as in an unweighted graph, all tied entries
    are kept, and their margin is measured from the next lower weight, or from zero.
    """
    nonempty_rows = np.flatnonzero(np.diff(indptr))
    stride = max(1, -(-len(nonempty_rows) // _MAX_SAMPLED_ROWS))
    margins = []
    for i in nonempty_rows[::stride]:
        row = affinity[indptr[i] : indptr[i + 1]]
        row = np.sort(row[row > -np.inf])[::-1]
        if not len(row):
            continue
        kept_count = min(neighbour_count, len(row) - 1)
        if row[0] > row[kept_count]:
            margins.append((row[:kept_count] - row[kept_count]).sum(dtype=float))
        else:
            lower_weights = row[row < row[0]]
            tie_count = len(row) - len(lower_weights)
            next_weight = lower_weights[0] if len(lower_weights) else 0
            margins.append(tie_count * abs(float(row[0] - next_weight)))
    return 0.5 * float(np.mean(margins)) if any(margins) else 1.0


def compute_link_reward(beta: float, neighbour_count: int) -> float:
    """Return η for links of full weight, which adds five times the average non-zero entry of S to a linked pair."""
    return 10 * beta / neighbour_count


def compute_view_weights(agreement: np.ndarray, gamma: float) -> np.ndarray:
    """Return the α that minimises the objective: the softmax of each view's `agreement` at temperature `gamma`."""
    weights = np.exp((agreement - agreement.max()) / gamma)
    return weights / weights.sum()
