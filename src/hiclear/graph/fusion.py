"""The "local" regime for several similarity graphs, or for one with links."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from hiclear.graph.community_count import partition_by_modularity, partition_by_view_support
from hiclear.graph.consensus import find_consensus_partition, get_embedding_rank, refine_by_block_models
from hiclear.graph.denoising import CANDIDATES_PER_NEIGHBOUR, NeighbourProblem, limit_neighbour_count
from hiclear.graph.diffusion import (
    DIFFUSION_NEIGHBOUR_COUNT,
    FUSED_NEIGHBOUR_COUNT,
    build_margin_graph,
    fuse_diffusions,
)
from hiclear.graph.matrices import Matrix
from hiclear.graph.modularity import merge_to_count, run_louvain_with_min_count
from hiclear.graph.regime_fit import RegimeFit
from hiclear.graph.separated_clusters import apply_separated_clusters, find_separated_clusters
from hiclear.graph.sparsity_pattern import SparsityPattern
from hiclear.graph.spectrum import get_max_rank
from hiclear.graph.view_fusion import fuse_views

_MAX_LINK_STEP_WEIGHT = 0.5  # of a node's links in a step of the random walk, where its edges have the weight 1
# A link's log odds of a shared community rise as w / (1.125 - w) with the link weight w: 4 at 0.5, and 40 at 1. A link
# of full weight thus overrides the views, and one that may be wrong only decides between close alternatives.
_LINK_LOG_ODDS_SCALE = 5.0
_LINK_LOG_ODDS_POLE = 1.125
_MIN_REFINEMENT_NEIGHBOURS = 6
# The graphs for `partition_by_view_support`. Edges to a large fraction of all nodes would favour the coarsest split.
_NARROW_NEIGHBOUR_COUNT = 10
_MAX_WIDE_NEIGHBOUR_FRACTION = 0.1


@dataclass(frozen=True)
class SimilarityViews:
    """Views whose strongest edges are reliable, and their weights `alpha`, which are positive and sum to 1."""

    views: Sequence[Matrix]
    alpha: np.ndarray

    @cached_property
    def graphs(self) -> list[sparse.csr_array]:
        return [build_margin_graph(view, DIFFUSION_NEIGHBOUR_COUNT) for view in self.views]

    def fit(
        self,
        community_count: int | None,
        neighbour_count: int | None,
        rng: np.random.Generator,
        *,
        links: sparse.csr_array | None = None,
        link_weight: float = 0.0,
        is_point_cloud: bool = True,
    ) -> RegimeFit:
        """Fuse the views by diffusion, partition the result, and denoise it. A count of None is estimated.

        `links` holds normalised scores, and `link_weight` in [0, 1] is the estimated fraction of them that is true.
        With `is_point_cloud`, a cluster without a low-density gap is one community.
        """
        node_count = self.views[0].shape[0]
        neighbour_count = neighbour_count or limit_neighbour_count(FUSED_NEIGHBOUR_COUNT, node_count, community_count)
        if links is None:
            links = sparse.csr_array((node_count, node_count), dtype=np.float32)
        link_steps = _MAX_LINK_STEP_WEIGHT * link_weight**2 * build_margin_graph(links, node_count)
        link_log_odds = _LINK_LOG_ODDS_SCALE * link_weight / (_LINK_LOG_ODDS_POLE - link_weight) * links
        graphs = [graph + link_steps for graph in self.graphs]
        affinity = fuse_diffusions(graphs, self.alpha, CANDIDATES_PER_NEIGHBOUR * neighbour_count)
        problem = NeighbourProblem.create(SparsityPattern.from_csr(affinity), affinity.data, None, neighbour_count)
        network = problem.build_initial_network() + problem.build_weak_edges()

        cluster_labels = np.full(node_count, -1)
        if is_point_cloud and community_count is None:
            mean_graph = fuse_views(graphs, self.alpha)
            cluster_labels = find_separated_clusters(mean_graph, self.views, self.alpha, rng.spawn(1)[0])
        if cluster_labels.min() >= 0:
            return problem.run_solver(cluster_labels, rng, use_indicators=True)

        louvain_labels = None
        if community_count is None:
            louvain_labels = self._partition_with_automatic_count(network, link_steps, rng)
            community_count = int(louvain_labels.max()) + 1
        labels = self._partition_by_consensus(network, community_count, link_log_odds, rng)
        if labels is None:
            if louvain_labels is None:
                louvain_labels = run_louvain_with_min_count(network, community_count, rng)
            labels = merge_to_count(network, louvain_labels, community_count)
        return problem.run_solver(apply_separated_clusters(labels, cluster_labels), rng, use_indicators=True)

    def _build_graphs(self, neighbour_count: int) -> list[sparse.csr_array]:
        """Return the views' margin graphs, with `neighbour_count` edges per node but no more than in `graphs`."""
        if neighbour_count >= DIFFUSION_NEIGHBOUR_COUNT:
            return self.graphs
        return [build_margin_graph(view, neighbour_count) for view in self.views]

    def _partition_with_automatic_count(
        self, network: sparse.csr_array, link_steps: sparse.csr_array, rng: np.random.Generator
    ) -> np.ndarray:
        if len(self.views) == 1:  # its support would be measured on the edges that the partition was fitted to
            return partition_by_modularity(network, None, rng)
        wide_count = max(_NARROW_NEIGHBOUR_COUNT, int(_MAX_WIDE_NEIGHBOUR_FRACTION * network.shape[0]))
        narrow_graphs = [graph + link_steps for graph in self._build_graphs(_NARROW_NEIGHBOUR_COUNT)]
        wide_graphs = [graph + link_steps for graph in self._build_graphs(wide_count)]
        return partition_by_view_support(network, narrow_graphs, wide_graphs, self.alpha, rng)

    def _partition_by_consensus(
        self, network: sparse.csr_array, community_count: int, link_log_odds: sparse.csr_array, rng: np.random.Generator
    ) -> np.ndarray | None:
        """Return the refined consensus partition, or None if its eigenvectors are too costly or give too few labels."""
        node_count = network.shape[0]
        if community_count == 1 or get_embedding_rank(community_count) > get_max_rank(node_count):
            return None
        labels = find_consensus_partition(network, community_count, rng)
        if labels.max() + 1 < community_count:
            return None
        # Edges beyond half of a mean community mostly leave it, and would bias the block models.
        graphs = self._build_graphs(max(_MIN_REFINEMENT_NEIGHBOURS, node_count // (2 * community_count)))
        return refine_by_block_models(graphs, self.alpha, labels, link_log_odds)
