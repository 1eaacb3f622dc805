"""Leading eigenpairs of symmetric matrices."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh, splu

from hiclear.core.errors import ConvergenceError
from hiclear.graph.matrices import Matrix, extract_subnetwork
from hiclear.graph.partitions import find_components, group_by_label

DEFAULT_TOLERANCE = 1e-3
DEGREE_REGULARIZATION = 0.5  # the argument of `normalize_adjacency` for spectral clustering of noisy networks
MAX_RESTARTS = 1000
_APPROXIMATE_TOLERANCE = 0.02
_MAX_DIRECT_SOLVER_NODES = 400
_MAX_ORTHOGONALIZATION_COST = 400_000_000  # nodes × vectors², for keeping the Lanczos vectors orthogonal
_MAX_FACTORIZATION_COST = 3 * 10**10  # nodes × bandwidth²


class Spectrum(NamedTuple):
    values: np.ndarray  # descending
    vectors: np.ndarray  # one column per value


def get_max_rank(node_count: int) -> int:
    """Return the largest number of eigenvectors that is cheap enough to compute for `node_count` nodes."""
    return min(node_count, max(16, int(np.sqrt(_MAX_ORTHOGONALIZATION_COST / node_count))))


def compute_spectrum(
    matrix: Matrix, rank: int, *, upper_bound: float | None = None, tolerance: float = DEFAULT_TOLERANCE
) -> Spectrum:
    """Compute the `rank` largest eigenvalues of `matrix`, and their eigenvectors with a deterministic sign.

    `upper_bound` is a tight bound on the eigenvalues, if one is known. It enables shift-invert mode.
    """
    node_count = matrix.shape[0]
    rank = min(rank, node_count)
    try:
        if node_count <= _MAX_DIRECT_SOLVER_NODES or rank > node_count // 5:
            dense = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
            values, vectors = linalg.eigh(dense, driver="evd", check_finite=False)
        else:
            values, vectors = _run_lanczos(matrix, rank, upper_bound, tolerance)
    except (ArpackError, linalg.LinAlgError) as error:
        raise ConvergenceError(
            f"the eigensolver did not converge on {rank} eigenvectors of {node_count:,} nodes; "
            "try a different value of --communities"
        ) from error
    order = np.argsort(-values, kind="stable")[:rank]
    vectors = vectors[:, order].astype(matrix.dtype, copy=False)
    signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(rank)])
    return Spectrum(values[order], vectors * signs)


def approximate_spectrum(matrix: Matrix, rank: int) -> Spectrum:
    """Run `compute_spectrum` at a loose tolerance, which suffices to initialise a search.

    Eigenvectors within the bulk of noise eigenvalues converge slowly and carry no information.
    """
    return compute_spectrum(matrix, rank, tolerance=_APPROXIMATE_TOLERANCE)


def compute_spectrum_by_component(
    matrix: Matrix, rank: int, *, upper_bound: float | None = None, tolerance: float = DEFAULT_TOLERANCE
) -> Spectrum:
    """Run `compute_spectrum` on each connected component, and keep the `rank` largest eigenvalues overall.

    Lanczos iteration on the whole matrix would miss the repeats of an eigenvalue that several components share.
    """
    node_count = matrix.shape[0]
    components = sorted(group_by_label(find_components(matrix)), key=len, reverse=True)

    def solve_component(nodes: np.ndarray, requested_rank: int) -> Spectrum:
        submatrix = extract_subnetwork(matrix, nodes)
        return compute_spectrum(submatrix, min(requested_rank, rank), upper_bound=upper_bound, tolerance=tolerance)

    # Start in proportion to size. `rank` eigenvalues of every component would include nearly tied ones, which is slow.
    spectra = [solve_component(nodes, 2 + 3 * rank * len(nodes) // (2 * node_count)) for nodes in components]
    cutoff = np.sort(np.concatenate([spectrum.values for spectrum in spectra]))[-rank:][0]
    for index, nodes in enumerate(components):
        while spectra[index].values[-1] > cutoff and len(spectra[index].values) < min(rank, len(nodes)):
            spectra[index] = solve_component(nodes, 2 * len(spectra[index].values))
    values = np.concatenate([spectrum.values for spectrum in spectra])
    origins = [(index, column) for index, spectrum in enumerate(spectra) for column in range(len(spectrum.values))]
    selected = np.argsort(-values.round(12), kind="stable")[:rank]
    vectors = np.zeros((node_count, len(selected)), matrix.dtype)
    for output_column, value_index in enumerate(selected):
        index, column = origins[value_index]
        vectors[components[index], output_column] = spectra[index].vectors[:, column]
    return Spectrum(values[selected], vectors)


def _run_lanczos(
    matrix: Matrix, rank: int, upper_bound: float | None, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    node_count = matrix.shape[0]
    rng = np.random.default_rng(0)
    options = {"v0": rng.standard_normal(node_count), "rng": rng, "tol": tolerance, "maxiter": MAX_RESTARTS}
    if upper_bound is not None and _is_cheap_to_factorize(matrix, allow_wide_band=tolerance < DEFAULT_TOLERANCE):
        # In a chain-like network, such as a chromosome, the leading eigenvalues cluster; shift-invert separates them.
        shift = upper_bound + float(np.sqrt(np.finfo(matrix.dtype).eps))
        factors = splu(sparse.csc_array(matrix - shift * sparse.eye_array(node_count), dtype=float))
        inverse = LinearOperator(matrix.shape, matvec=factors.solve, dtype=float)
        return eigsh(matrix.astype(float), rank, sigma=shift, OPinv=inverse, **options)
    return eigsh(matrix, rank, which="LA", ncv=min(node_count, max(2 * rank + 1, rank + 20)), **options)


def _is_cheap_to_factorize(matrix: Matrix, *, allow_wide_band: bool) -> bool:
    if isinstance(matrix, np.ndarray):
        return False
    node_count = matrix.shape[0]
    rows = np.repeat(np.arange(node_count), np.diff(matrix.indptr))
    bandwidth = int(np.abs(rows - matrix.indices).max(initial=0))
    return node_count * bandwidth**2 < _MAX_FACTORIZATION_COST and (allow_wide_band or bandwidth < node_count / 2)
