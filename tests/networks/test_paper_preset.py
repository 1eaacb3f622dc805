"""The paper preset, against a direct NumPy implementation of the paper's appendix."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import optimize, sparse

import hiclear
from hiclear.graph import paper
from hiclear.graph.sparsity_pattern import SparsityPattern
from hiclear.solver.loop import Problem, Schedule, solve
from hiclear.solver.parameters import compute_view_weights, estimate_beta
from hiclear.solver.simplex import project_rows
from hiclear.stats.metrics.partitions import compute_nmi


def project_by_sorting(values):
    """Project each row onto the simplex by sorting, with the diagonal fixed at zero."""
    projected = np.zeros_like(values)
    for node, row in enumerate(values):
        is_off_diagonal = np.arange(len(row)) != node
        ranked = np.sort(row[is_off_diagonal])[::-1]
        thresholds = (ranked.cumsum() - 1) / np.arange(1, len(row))
        projected[node, is_off_diagonal] = np.maximum(row[is_off_diagonal] - thresholds[ranked > thresholds][-1], 0)
    return projected


def compute_reference_beta(weights, k=10):
    ranked = -np.sort(-weights, axis=1)
    return 0.5 * (ranked[:, :k] - ranked[:, [k]]).sum(axis=1).mean()


def compute_reference_projector(network, count):
    basis = np.linalg.eigh((network + network.T) / 2)[1][:, -count:]
    return basis @ basis.T


def compute_reference_eigengap(network, count):
    symmetric = (network + network.T) / 2
    return np.linalg.eigvalsh(np.diag(symmetric.sum(axis=1)) - symmetric)[count - 1]


def run_reference_algorithm(views, count, links=0.0):
    alpha = np.full(len(views), 1 / len(views))
    current_lambda = beta = compute_reference_beta(np.tensordot(alpha, views, 1))
    reward = 10 * beta / 10 * links
    network = project_by_sorting((np.tensordot(alpha, views, 1) + reward) / (2 * beta))
    for iteration in range(30):
        converged = compute_reference_eigengap(network, count) <= 1e-6
        current_lambda *= 1.5 if iteration and not converged else 1
        affinity = np.tensordot(alpha, views, 1) + reward
        undamped = project_by_sorting(
            (affinity + current_lambda * compute_reference_projector(network, count)) / (2 * beta)
        )
        network = 0.2 * network + 0.8 * undamped
        agreement = np.array([(view * network).sum() for view in views])
        alpha = np.exp(agreement / agreement.mean())
        alpha /= alpha.sum()
        if converged:
            break
    status = {"rounds": iteration + 1, "last_lambda": current_lambda, "converged": converged}
    return (undamped + undamped.T) / 2, alpha, status, beta


@pytest.mark.parametrize(("noise", "links"), [([0.6], 0), ([0.6, 0.9, 1.5], 0), ([0.6], 0.2)])
def test_preset_matches_the_reference_algorithm(noise, links):
    simulated = hiclear.simulate_network(nodes=60, communities=3, noise=noise, links=links)
    result = hiclear.network(simulated.views, links=simulated.links, communities=3, preset="paper")
    weighted_links = simulated.links.toarray() * result.run["parameters"]["link_trust"] if links else 0.0
    network, alpha, expected_status, beta = run_reference_algorithm(simulated.views, 3, weighted_links)
    assert np.any(weighted_links) == bool(links)
    assert expected_status["rounds"] > 2
    assert {name: result.run[name] for name in expected_status} == pytest.approx(expected_status)
    assert result.run["parameters"]["beta"] == result.run["parameters"]["first_lambda"] == pytest.approx(beta)
    np.testing.assert_allclose(result.matrix.toarray(), network, atol=1e-6)
    np.testing.assert_allclose(result.alpha, alpha, atol=1e-6)


@pytest.mark.parametrize("k", [1, 10, 25])
def test_beta_matches_the_reference(k):
    weights = np.random.default_rng(k).random((40, 40))
    assert estimate_beta(weights.ravel(), np.arange(41) * 40, k) == pytest.approx(compute_reference_beta(weights, k))


def test_alpha_minimises_its_terms_of_the_objective():
    agreement = np.array([3.0, 1.0, 2.5])
    gamma = 1.7
    optimum = optimize.minimize(
        lambda alpha: gamma * alpha @ np.log(alpha) - alpha @ agreement,
        np.full(3, 1 / 3),
        bounds=[(1e-9, 1)] * 3,
        constraints=optimize.LinearConstraint(np.ones(3), 1, 1),
        tol=1e-12,
    )
    np.testing.assert_allclose(compute_view_weights(agreement, gamma), optimum.x, atol=1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_projection_solves_the_quadratic_programme(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 25)
    target = (rng.standard_normal(size) * 10 ** rng.uniform(-1.5, 1)).round(1 if seed % 2 else 9)  # with ties
    optimum = optimize.minimize(
        lambda row: 0.5 * ((row - target) ** 2).sum(),
        np.full(size, 1 / size),
        jac=lambda row: row - target,
        bounds=[(0, None)] * size,
        constraints=optimize.LinearConstraint(np.ones(size), 1, 1),
        tol=1e-12,
    )
    project_rows(target, np.array([0, size]))
    np.testing.assert_allclose(target, optimum.x, atol=1e-6)


@pytest.mark.parametrize("nodes", [50, 450], ids=["direct", "iterative"])
def test_projector_and_eigengap_match_the_reference(nodes):
    network = project_by_sorting(hiclear.simulate_network(nodes=nodes, communities=4, noise=0.5).views[0] / 4)
    projection = paper.PaperProjector(SparsityPattern.create_dense(nodes), 4)(network.ravel())
    np.testing.assert_allclose(
        projection.values.reshape(nodes, nodes), compute_reference_projector(network, 4), atol=1e-6
    )
    assert projection.eigengap == pytest.approx(compute_reference_eigengap(network, 4), abs=1e-7)


@pytest.mark.parametrize("seed", range(4))
def test_objective_never_increases_with_fixed_parameters(seed):
    nodes = 40
    count = 3
    beta = 2.0
    current_lambda = 15.0
    gamma = 30.0
    simulated = hiclear.simulate_network(nodes=nodes, communities=count, noise=[1, 2], links=0.1, seed=seed)
    reward = 0.5 * simulated.links.toarray()
    pattern = SparsityPattern.create_dense(nodes)
    flat_views = [view.ravel() for view in simulated.views]
    problem = Problem(pattern.indptr, flat_views, np.where(np.eye(nodes), -np.inf, reward).ravel())

    def compute_objective(iteration_count):
        solution = solve(
            problem,
            Schedule(beta, current_lambda, iteration_count, lambda_growth=1.0),
            paper.PaperProjector(pattern, count),
            score_views=lambda network: (np.array(flat_views) @ network, gamma),
        )
        network = solution.network.reshape(nodes, nodes)
        alpha = solution.alpha
        fit = ((np.tensordot(alpha, simulated.views, 1) + reward) * network).sum()
        spectral = np.trace(compute_reference_projector(network, count) @ (np.eye(nodes) - network))
        return current_lambda * spectral + beta * (network**2).sum() + gamma * alpha @ np.log(alpha) - fit

    values = [compute_objective(iteration_count) for iteration_count in range(10)]
    assert all(later <= earlier + 1e-9 for earlier, later in pairwise(values))
    assert values[-1] < values[0] - 0.1


def test_closed_eigengap_leaves_as_many_components_as_communities():
    simulated = hiclear.simulate_network(nodes=60, communities=3, noise=0.6)
    result = hiclear.network(simulated.views, preset="paper")
    assert result.run["converged"]
    assert sparse.csgraph.connected_components(result.matrix)[0] == result.run["parameters"]["communities"] == 3
    assert compute_nmi(result.communities["community"], simulated.truth["community"]) == pytest.approx(1)


def test_non_convergence_is_reported(monkeypatch):
    monkeypatch.setattr(paper, "MAX_ITERATIONS", 2)
    result = hiclear.network(hiclear.simulate_network(nodes=60, communities=3).views, communities=3, preset="paper")
    assert result.run["converged"] is False
    assert "had not closed" in result.summary()[-1]
