"""The solver's F step for a general network: from S to P = F Fᵀ."""

from dataclasses import dataclass

import numpy as np

from hiclear.graph.matrices import compute_degrees, normalize_adjacency
from hiclear.graph.modularity import refine_labels
from hiclear.graph.partitions import find_components
from hiclear.graph.records import Basis
from hiclear.graph.sparsity_pattern import SparsityPattern
from hiclear.graph.spectrum import compute_spectrum_by_component, get_max_rank
from hiclear.solver.loop import Projection


def _compute_indicator_products(pattern: SparsityPattern, degrees: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return F Fᵀ on `pattern`, where F holds the degree-weighted indicator vectors of the communities.

    These would be the leading eigenvectors if the communities were connected components.
    """
    loadings = np.sqrt(degrees / np.maximum(np.bincount(labels, degrees), 1e-30)[labels]).astype(degrees.dtype)
    products = pattern.apply_pairwise(np.multiply, loadings)
    products *= pattern.apply_pairwise(np.equal, labels.astype(np.int32))
    return products


@dataclass(frozen=True)
class NormalizedProjector:
    """The F step in which F holds the C leading eigenvectors of D^-½ S D^-½, for the C communities of `labels`.

    If these would cost more than the rest of the run, or with `use_indicators`, F instead holds the indicator vectors
    of `labels`, refined by modularity on S.
    """

    pattern: SparsityPattern
    labels: np.ndarray
    rng: np.random.Generator
    use_indicators: bool = False

    @property
    def community_count(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def basis(self) -> Basis:
        is_too_costly = self.community_count > get_max_rank(self.pattern.node_count)
        return "partition" if self.use_indicators or is_too_costly else "eigenvectors"

    def __call__(self, values: np.ndarray) -> Projection:
        network = self.pattern.to_symmetric_matrix(values)
        components = find_components(network)
        if components.max() + 1 >= self.community_count > 1:
            products = _compute_indicator_products(self.pattern, compute_degrees(network), components)
            return Projection(products, eigengap=0.0)
        if self.basis == "partition":
            labels = refine_labels(network, self.labels, self.rng)
            return Projection(_compute_indicator_products(self.pattern, compute_degrees(network), labels))
        spectrum = compute_spectrum_by_component(normalize_adjacency(network), self.community_count, upper_bound=1.0)
        # float32 cannot distinguish a zero eigengap from a small one, so only the component count above reports it.
        return Projection(self.pattern.compute_row_products(spectrum.vectors))
