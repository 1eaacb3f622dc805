"""Fusion of similarity graphs by the sum of their two-step log-diffusions, in time and memory linear in the edges."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from hiclear.core.jit import jit_compile
from hiclear.graph.matrices import Matrix, compute_degrees, get_csr_arrays
from hiclear.graph.neighbours import find_rank_thresholds
from hiclear.graph.sparsity_pattern import SparsityPattern

DIFFUSION_NEIGHBOUR_COUNT = 45  # the edges per node of a view that a random walk uses
FUSED_NEIGHBOUR_COUNT = 20  # the edges per node of the fused affinity that are clustered
# A walk probability below this multiple of the stationary probability adds almost no affinity.
_BACKGROUND_RATIO = 0.6
# Two-step paths through a node of higher degree are skipped, because their number is quadratic in that degree.
_MAX_TRANSIT_DEGREE = 10 * DIFFUSION_NEIGHBOUR_COUNT
# `_diffuse_rows` takes a probability of 0 to mean "not visited", so a product of two must not underflow in float32.
_MIN_PROBABILITY = 1e-15


def build_margin_graph(network: Matrix, neighbour_count: int) -> sparse.csr_array:
    """Return the symmetrised graph of the `neighbour_count` largest weights in each row of `network`, with their ties.

    The row's next largest weight is subtracted and the row is scaled to sum to 1, so the result depends on neither the
    offset nor the scale of a row. This is the solver's S step for λ = 0, with one β per row.
    """
    if isinstance(network, np.ndarray):
        pattern = SparsityPattern.create_dense(len(network))
        weights = network.ravel()
    else:
        pattern = SparsityPattern.from_csr(network)
        weights = network.data
    (thresholds,) = find_rank_thresholds(pattern, weights, (neighbour_count,))
    margins = weights - pattern.broadcast_rows(thresholds)
    entry_indices = np.flatnonzero(margins > 0)
    pattern = pattern.select_entries(entry_indices)
    return pattern.to_symmetric_matrix(pattern.normalize_rows(margins[entry_indices]))


@jit_compile
def _diffuse_rows(
    indptr: np.ndarray,
    indices: np.ndarray,
    probabilities: np.ndarray,
    column_scales: np.ndarray,
    alpha: np.ndarray,
    output_columns: np.ndarray,
    output_values: np.ndarray,
) -> None:
    """Write the largest fused affinities of each row to `output_values`, and their nodes to `output_columns`.

    The CSR arrays hold the views' transition matrices, stacked vertically. `column_scales` has shape (views, nodes).
    """
    node_count, width = output_values.shape
    walk = np.zeros(node_count, np.float32)
    walk_nodes = np.empty(node_count + 1, np.int32)  # the branch-free append writes one element past the end
    total = np.zeros(node_count, np.float32)
    total_nodes = np.empty(node_count + 1, np.int32)
    for node in range(node_count):
        total_count = 0
        for view in range(len(alpha)):
            offset = view * node_count
            walk_count = 0
            for first_step in range(indptr[offset + node], indptr[offset + node + 1]):
                transit = indices[first_step]
                walk_nodes[walk_count] = transit
                walk_count += walk[transit] == 0
                walk[transit] += probabilities[first_step]
                if indptr[offset + transit + 1] - indptr[offset + transit] <= _MAX_TRANSIT_DEGREE:
                    for second_step in range(indptr[offset + transit], indptr[offset + transit + 1]):
                        target = indices[second_step]
                        walk_nodes[walk_count] = target
                        walk_count += walk[target] == 0
                        walk[target] += probabilities[first_step] * probabilities[second_step]
            for target in walk_nodes[:walk_count]:
                affinity = alpha[view] * np.log(np.float32(1) + walk[target] * column_scales[view, target])
                walk[target] = 0
                if affinity > 0 and target != node:
                    total_nodes[total_count] = target
                    total_count += total[target] == 0
                    total[target] += affinity
        targets = total_nodes[:total_count]
        threshold = np.partition(total[targets], total_count - width)[total_count - width] if total_count > width else 0
        output_count = 0
        for is_tie in (False, True):  # ties with the threshold only fill the slots that larger values leave
            for target in targets:
                if output_count < width and (total[target] == threshold if is_tie else total[target] > threshold):
                    output_columns[node, output_count] = target
                    output_values[node, output_count] = total[target]
                    output_count += 1
        total[targets] = 0


def fuse_diffusions(graphs: Sequence[sparse.csr_array], alpha: np.ndarray, max_row_entries: int) -> sparse.csr_array:
    """Return the `max_row_entries` largest entries in each row of Σ_l α_l log(1 + (P_l + P_l²)_ij / (0.6 π_lj)).

    P_l is the transition matrix of the symmetric `graphs[l]`, and π_l its stationary distribution. A sum of logarithms
    ranks a pair that is close in several views above a pair that is very close in one. The diagonal is zero.
    """
    node_count = graphs[0].shape[0]
    degrees = np.maximum([compute_degrees(graph) for graph in graphs], _MIN_PROBABILITY)
    transitions = sparse.vstack(graphs, format="csr")
    transitions.data /= np.repeat(degrees, np.diff(transitions.indptr))
    np.maximum(transitions.data, _MIN_PROBABILITY, out=transitions.data)
    column_scales = (degrees.sum(axis=1, keepdims=True) / (_BACKGROUND_RATIO * degrees)).astype(np.float32)
    width = min(max_row_entries, node_count)
    columns = np.zeros((node_count, width), np.int32)
    values = np.zeros((node_count, width), np.float32)
    _diffuse_rows(*get_csr_arrays(transitions), column_scales, alpha.astype(np.float32), columns, values)
    indptr = np.arange(node_count + 1) * width
    affinity = sparse.csr_array((values.ravel(), columns.ravel(), indptr), shape=(node_count, node_count))
    affinity.eliminate_zeros()
    affinity.sort_indices()
    return affinity
