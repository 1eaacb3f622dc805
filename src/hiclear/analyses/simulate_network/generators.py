"""Random networks with planted communities (blocks). `labels` holds the block of each node."""

import numpy as np
from scipy import sparse


def draw_block_labels(node_count: int, block_count: int, rng: np.random.Generator) -> np.ndarray:
    """Assign the nodes to blocks of equal size at random, so that the node order carries no information."""
    return rng.permutation(node_count) % block_count


def draw_noisy_blocks(labels: np.ndarray, noise: float, rng: np.random.Generator, *, signal: float = 1.0) -> np.ndarray:
    """Return the symmetric matrix max(0, `signal` × same block + `noise` × N(0, 1)), with a zero diagonal."""
    weights = noise * rng.standard_normal((len(labels), len(labels)))
    weights += signal * (labels[:, None] == labels)
    upper = np.triu(weights.clip(min=0), 1)
    return upper + upper.T


def count_pairs(labels: np.ndarray) -> tuple[int, int]:
    """Return the number of node pairs within blocks, and the number between blocks."""
    sizes = np.bincount(labels)
    within_count = int((sizes * (sizes - 1)).sum()) // 2
    return within_count, len(labels) * (len(labels) - 1) // 2 - within_count


def draw_pairs(labels: np.ndarray, within_count: int, between_count: int, rng: np.random.Generator) -> sparse.csr_array:
    """Sample pairs within and between blocks, uniformly without replacement, as a symmetric matrix of ones."""
    node_count = len(labels)
    order = np.argsort(labels, kind="stable")
    block_ends = np.cumsum(np.bincount(labels))[labels[order]]

    def draw_from_ranges(count: int, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Sample `count` pairs (i, j) of sorted nodes with `starts[i]` ≤ j < `ends[i]`. The shape is (2, `count`)."""
        offsets = np.append(0, np.cumsum(ends - starts))
        pair_indices = np.sort(rng.choice(offsets[-1], count, replace=False, shuffle=False))
        first = np.searchsorted(offsets, pair_indices, "right") - 1
        second = starts[first] + pair_indices - offsets[first]
        return order[[first, second]].astype(np.int32)

    # With the nodes sorted by block, each node's later partners within its block, and outside it, are contiguous.
    within_pairs = draw_from_ranges(within_count, np.arange(node_count) + 1, block_ends)
    between_pairs = draw_from_ranges(between_count, block_ends, np.full(node_count, node_count))
    rows, columns = np.hstack([within_pairs, between_pairs])
    half = sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(node_count, node_count))
    return half + half.T


def draw_planted_partition(
    labels: np.ndarray, within_probability: float, between_probability: float, rng: np.random.Generator
) -> sparse.csr_array:
    """Return an unweighted graph with these edge probabilities within and between blocks."""
    within_count, between_count = rng.binomial(count_pairs(labels), (within_probability, between_probability))
    return draw_pairs(labels, within_count, between_count, rng)
