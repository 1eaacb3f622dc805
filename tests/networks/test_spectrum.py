import numpy as np
import pytest
from scipy import sparse

import hiclear
from hiclear.graph import spectrum
from hiclear.graph.matrices import normalize_adjacency


def simulate_blocks():
    return hiclear.simulate_network(nodes=600, communities=4, planted=(0.08, 0.01)).views[0]


def create_chain():
    upper = sparse.diags_array([np.ones(599), np.ones(598)], offsets=[1, 2])
    return sparse.csr_array(upper + upper.T)


@pytest.mark.parametrize(
    "network",
    [
        simulate_blocks(),
        simulate_blocks().toarray(),
        create_chain(),
        sparse.block_diag([simulate_blocks(), simulate_blocks()], format="csr"),
    ],
    ids=["sparse", "dense", "chain", "repeated eigenvalues"],
)
def test_leading_eigenpairs_equal_those_of_numpy(network):
    matrix = normalize_adjacency(network)
    values, vectors = np.linalg.eigh(sparse.csr_array(matrix).toarray())
    actual = spectrum.compute_spectrum_by_component(matrix, 4, upper_bound=1.0, tolerance=1e-9)
    np.testing.assert_allclose(actual.values, values[:-5:-1], atol=1e-8)
    np.testing.assert_allclose(actual.vectors @ actual.vectors.T, vectors[:, -4:] @ vectors[:, -4:].T, atol=1e-5)


def test_small_component_can_have_most_of_the_leading_eigenvalues():
    matrix = normalize_adjacency(sparse.block_diag([simulate_blocks(), create_chain()[:150, :150]], format="csr"))
    actual = spectrum.compute_spectrum_by_component(matrix, 12, upper_bound=1.0, tolerance=1e-9)
    np.testing.assert_allclose(actual.values, np.linalg.eigvalsh(matrix.toarray())[:-13:-1], atol=1e-8)


def test_eigensolver_non_convergence_is_an_error(monkeypatch, get_error_message, tmp_path):
    monkeypatch.setattr(spectrum, "MAX_RESTARTS", 1)
    sparse.save_npz(tmp_path / "graph.npz", simulate_blocks())
    assert "the eigensolver did not converge" in get_error_message(
        "network", tmp_path / "graph.npz", "--communities", 6
    )
