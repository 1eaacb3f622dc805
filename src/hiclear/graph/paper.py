"""The paper preset: the algorithm in the appendix of Wang et al. 2016, applied to the unscaled input networks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from hiclear.graph.kmeans import cluster_embedding
from hiclear.graph.matrices import compute_degrees
from hiclear.graph.regime_fit import RegimeFit
from hiclear.graph.sparsity_pattern import SparsityPattern
from hiclear.graph.spectrum import compute_spectrum_by_component
from hiclear.solver.loop import Problem, Projection, Schedule, solve
from hiclear.solver.parameters import compute_link_reward, estimate_beta

DEFAULT_NEIGHBOUR_COUNT = 10
MAX_ITERATIONS = 30
MAX_ALL_PAIRS_NODES = 3000  # in a larger sparse network, S is restricted to the pairs that have a weight
_EIGENVECTOR_TOLERANCE = 1e-7
# An eigenvalue's error is about the square of its vector's, and vectors of nearly tied eigenvalues never converge.
_EIGENVALUE_TOLERANCE = _EIGENVECTOR_TOLERANCE**0.5
_POWER_ITERATIONS = 30


@dataclass(frozen=True)
class PaperProjector:
    """The F step in which F holds the C leading eigenvectors of (S + Sᵀ) / 2, for C = `community_count`.

    The eigengap is the C-th smallest eigenvalue of that matrix's Laplacian.
    """

    pattern: SparsityPattern
    community_count: int

    def compute_basis(self, values: np.ndarray) -> np.ndarray:
        """Return F, of shape (nodes, C), for S given as the flat array `values`."""
        network = self.pattern.to_symmetric_matrix(values)
        perron_vector = np.ones(self.pattern.node_count)
        for _ in range(_POWER_ITERATIONS):
            perron_vector += network @ perron_vector
        upper_bound = float((network @ perron_vector / perron_vector).max())  # the Collatz-Wielandt bound
        return compute_spectrum_by_component(
            network, self.community_count, upper_bound=upper_bound, tolerance=_EIGENVECTOR_TOLERANCE
        ).vectors

    def __call__(self, values: np.ndarray) -> Projection:
        network = self.pattern.to_symmetric_matrix(values)
        # The smallest eigenvalues of the Laplacian L correspond to the leading ones of I - L.
        identity_minus_laplacian = sparse.csr_array(network + sparse.diags_array(1 - compute_degrees(network)))
        spectrum = compute_spectrum_by_component(
            identity_minus_laplacian, self.community_count, upper_bound=1.0, tolerance=_EIGENVALUE_TOLERANCE
        )
        products = self.pattern.compute_row_products(self.compute_basis(values))
        return Projection(products, eigengap=float(1 - spectrum.values[-1]))


def fit_paper(
    pattern: SparsityPattern,
    views: Sequence[np.ndarray],
    links: np.ndarray | None,
    community_count: int,
    neighbour_count: int | None,
    rng: np.random.Generator,
) -> RegimeFit:
    """Run the solver until the eigengap closes, and cluster F. `views` and `links` are flat arrays on `pattern`."""
    neighbour_count = neighbour_count or DEFAULT_NEIGHBOUR_COUNT
    is_diagonal = pattern.apply_pairwise(np.equal, np.arange(pattern.node_count))
    prior = np.where(is_diagonal, -np.inf, 0)
    equal_weights = np.full(len(views), 1 / len(views))
    without_links = Problem(pattern.indptr, views, prior)
    beta = estimate_beta(without_links.compute_affinity(equal_weights), pattern.indptr, neighbour_count)
    if links is not None:
        prior = prior + compute_link_reward(beta, neighbour_count) * links

    def score_agreement(network: np.ndarray) -> tuple[np.ndarray, float]:
        agreement = np.array([view @ network for view in views])
        return agreement, float(agreement.mean()) or 1.0

    schedule = Schedule(beta, beta, MAX_ITERATIONS)  # λ starts at β
    projector = PaperProjector(pattern, community_count)
    solution = solve(Problem(pattern.indptr, views, prior), schedule, projector, score_views=score_agreement)
    labels = cluster_embedding(projector.compute_basis(solution.network), community_count, rng)
    network = pattern.to_symmetric_matrix(solution.undamped)
    return RegimeFit(labels, network, "paper", neighbour_count, "eigenvectors", schedule, solution)
