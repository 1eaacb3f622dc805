"""The solver's iterations on a similarity graph, starting from each node's k strongest edges."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from hiclear.graph.matrices import compute_degrees
from hiclear.graph.neighbours import find_rank_thresholds
from hiclear.graph.projectors import NormalizedProjector
from hiclear.graph.regime_fit import RegimeFit
from hiclear.graph.sparsity_pattern import SparsityPattern
from hiclear.solver.loop import Problem, Schedule, solve
from hiclear.solver.parameters import compute_link_reward
from hiclear.solver.simplex import project_rows

CANDIDATES_PER_NEIGHBOUR = 3
_ITERATION_COUNT = 2
_BETA = 0.5  # what `estimate_beta` gives for rows scaled as in `NeighbourProblem.create`
_INITIAL_LAMBDA_FACTOR = 0.5
_WEAK_EDGE_SCALE = 1e-4


def limit_neighbour_count(default_count: int, node_count: int, community_count: int | None) -> int:
    """Return `default_count`, reduced to the mean size of `community_count` communities, or of at least four."""
    return max(2, min(default_count, node_count // max(community_count or 0, 4) - 1))


@dataclass(frozen=True)
class NeighbourProblem:
    """The solver's problem on the entries that could become non-zero in S. The arrays are flat, on `pattern`."""

    pattern: SparsityPattern
    affinity: np.ndarray  # each row is scaled so that its simplex projection keeps `neighbour_count` entries
    prior: np.ndarray  # η Q
    initial_values: np.ndarray  # the S step without F
    neighbour_count: int

    @classmethod
    def create(
        cls, pattern: SparsityPattern, weights: np.ndarray, links: np.ndarray | None, neighbour_count: int
    ) -> Self:
        """Keep each row's largest `weights` and all its `links`. Both are flat arrays on `pattern`."""
        ranks = (neighbour_count, CANDIDATES_PER_NEIGHBOUR * neighbour_count)
        neighbour_thresholds, candidate_thresholds = find_rank_thresholds(pattern, weights, ranks)
        is_strong = weights > pattern.broadcast_rows(candidate_thresholds)
        entry_indices = np.flatnonzero(is_strong if links is None else is_strong | (links > 0))
        pattern = pattern.select_entries(entry_indices)
        weights = weights[entry_indices]
        excess = np.maximum(weights - pattern.broadcast_rows(neighbour_thresholds), 0)
        margins = compute_degrees(pattern.to_matrix(excess))
        affinity = weights / pattern.broadcast_rows(np.where(margins > 0, margins, 1))
        prior = (
            np.zeros_like(affinity)
            if links is None
            else compute_link_reward(_BETA, neighbour_count) * links[entry_indices]
        )
        initial_values = affinity + prior  # 2β = 1
        project_rows(initial_values, pattern.indptr)
        return cls(pattern, affinity, prior, initial_values, neighbour_count)

    def build_initial_network(self) -> sparse.csr_array:
        return self.pattern.to_symmetric_matrix(self.initial_values)

    def build_weak_edges(self) -> sparse.csr_array:
        """Return all candidate edges with negligible weights. They determine which components of S to merge."""
        return _WEAK_EDGE_SCALE * self.pattern.to_symmetric_matrix(self.pattern.normalize_rows(self.affinity))

    def run_solver(self, labels: np.ndarray, rng: np.random.Generator, *, use_indicators: bool) -> RegimeFit:
        """Iterate with one column of F per community of `labels`: eigenvectors, or with `use_indicators` indicators."""
        community_count = int(labels.max()) + 1
        initial_lambda = _INITIAL_LAMBDA_FACTOR * _BETA * len(labels) / (community_count * self.neighbour_count)
        schedule = Schedule(_BETA, initial_lambda, _ITERATION_COUNT)
        projector = NormalizedProjector(self.pattern, labels, rng, use_indicators=use_indicators)
        problem = Problem(self.pattern.indptr, [self.affinity], self.prior)
        solution = solve(problem, schedule, projector, initial_network=self.initial_values)
        network = self.pattern.to_symmetric_matrix(solution.undamped)
        return RegimeFit(labels, network, "local", self.neighbour_count, projector.basis, schedule, solution)


def add_internal_edges(
    network: sparse.csr_array, pattern: SparsityPattern, weights: np.ndarray, labels: np.ndarray
) -> sparse.csr_array:
    """Redistribute half of each node's weight in `network` over all its input edges within its community.

    S has only a node's nearest neighbours, so it would rank the rest of the community no higher than other nodes.
    `weights` is the input, as a flat array on `pattern`. A network with one community is returned unchanged.
    """
    if not labels.max():
        return network
    entry_indices = np.flatnonzero(pattern.apply_pairwise(np.equal, labels) & (weights > 0))
    internal = pattern.select_entries(entry_indices)
    total = network + internal.to_symmetric_matrix(internal.normalize_rows(weights[entry_indices]))
    return total * float(network.sum() / total.sum())
