"""The levels and parents of nested domains."""

import numpy as np

from hiclear.core.jit import jit_compile


@jit_compile
def _assign_parents(domains: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    levels = np.zeros(len(domains), np.int64)
    parents = np.empty(len(domains), np.int64)
    enclosing = -1
    for index in order:
        while enclosing >= 0 and domains[enclosing, 1] <= domains[index, 0]:
            enclosing = parents[enclosing]
        levels[index] = levels[enclosing] + 1 if enclosing >= 0 else 0
        parents[index] = enclosing
        enclosing = index
    return levels, parents


def compute_nesting(domains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each domain's level (0 for the outermost) and its parent's index (-1 for none).

    `domains` are rows of start and end, no two of which overlap partially.
    """
    return _assign_parents(np.ascontiguousarray(domains, np.int64), np.lexsort((-domains[:, 1], domains[:, 0])))
