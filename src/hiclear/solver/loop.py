"""The alternating minimisation of

    - <Σ α_l W_l + η Q, S>  +  λ tr(Fᵀ (I - S) F)  +  β ‖S‖²  +  γ Σ α_l log α_l

over the denoised network S, whose rows lie on the probability simplex, its spectral basis F, and the weights α of the
input views W_l. Q holds the trusted links.

Every matrix is a flat array over the same entries, laid out as in `simplex`. The loop never needs F, only
P = F Fᵀ on those entries, so only the projector depends on whether they form a band or a general network.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hiclear.solver.parameters import compute_view_weights
from hiclear.solver.simplex import project_rows

DAMPING = 0.8  # the weight of the new S in each update
DEFAULT_LAMBDA_GROWTH = 1.5
EIGENGAP_TOLERANCE = 1e-6


class Projection(NamedTuple):
    """The result of the F step."""

    values: np.ndarray  # P = F Fᵀ on the entries of S
    # The C-th smallest eigenvalue of S's Laplacian, for C communities. Infinite if the projector does not compute it.
    eigengap: float = np.inf


type Projector = Callable[[np.ndarray], Projection]
# Maps S to each view's agreement with it (the paper's <W_l, S>), and γ.
type ViewScorer = Callable[[np.ndarray], tuple[np.ndarray, float]]


@dataclass(frozen=True)
class Problem:
    """The data terms of the objective, as flat arrays whose rows are delimited by `indptr`."""

    indptr: np.ndarray
    views: Sequence[np.ndarray]
    # η Q on linked entries, minus infinity on forbidden ones (self-edges, missing pixels), zero elsewhere.
    prior: np.ndarray

    def compute_affinity(self, alpha: np.ndarray) -> np.ndarray:
        """Return Σ α_l W_l + η Q for the view weights `alpha`."""
        total = self.prior.copy()
        for weight, view in zip(alpha, self.views, strict=True):
            total += float(weight) * view
        return total


@dataclass(frozen=True)
class Schedule:
    """The hyperparameters. λ is multiplied by `lambda_growth` in each iteration until the eigengap closes."""

    beta: float
    initial_lambda: float
    max_iterations: int
    lambda_growth: float = DEFAULT_LAMBDA_GROWTH


@dataclass(frozen=True)
class Solution:
    network: np.ndarray  # S
    undamped: np.ndarray  # the last S step before damping; unlike S it has exact zeros
    alpha: np.ndarray
    iteration_count: int
    converged: bool  # whether the eigengap closed within `Schedule.max_iterations`
    final_lambda: float


def solve(
    problem: Problem,
    schedule: Schedule,
    projector: Projector,
    *,
    alpha: np.ndarray | None = None,
    score_views: ViewScorer | None = None,
    initial_network: np.ndarray | None = None,
) -> Solution:
    """Alternate the F, S and α steps until the eigengap closes or the iteration limit is reached.

    `alpha` holds the initial view weights, equal by default. They stay fixed unless `score_views` is given.
    `initial_network` is the first S, by default the affinity projected onto the simplex.
    """
    if alpha is None:
        alpha = np.full(len(problem.views), 1 / len(problem.views))
    affinity = problem.compute_affinity(alpha)

    def project_network(target: np.ndarray) -> np.ndarray:
        target *= 1 / (2 * schedule.beta)
        project_rows(target, problem.indptr)
        return target

    network = undamped = project_network(affinity.copy()) if initial_network is None else initial_network
    current_lambda = schedule.initial_lambda
    iteration_count = 0
    converged = False
    while iteration_count < schedule.max_iterations and not converged:
        projection = projector(network)
        converged = projection.eigengap <= EIGENGAP_TOLERANCE
        if iteration_count and not converged:
            current_lambda *= schedule.lambda_growth
        undamped = project_network(affinity + current_lambda * projection.values)
        network = (1 - DAMPING) * network + DAMPING * undamped
        if score_views is not None:
            alpha = compute_view_weights(*score_views(network))
            affinity = problem.compute_affinity(alpha)
        iteration_count += 1
    return Solution(network, undamped, alpha, iteration_count, converged, current_lambda)
