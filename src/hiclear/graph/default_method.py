"""The default method: classify the fused network and fit its regime, with the links if the data support them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from hiclear.graph.blocks import fit_block_model
from hiclear.graph.denoising import add_internal_edges
from hiclear.graph.diffuse import fit_diffuse
from hiclear.graph.fusion import SimilarityViews
from hiclear.graph.link_weight import estimate_link_weight, split_links
from hiclear.graph.local import ChainPrior, fit_local
from hiclear.graph.matrices import Matrix
from hiclear.graph.regime_fit import RegimeFit
from hiclear.graph.regimes import NetworkClass, classify_network, has_knn_view
from hiclear.graph.sparsity_pattern import SparsityPattern
from hiclear.graph.view_fusion import estimate_view_weights, fuse_views, standardize_views

# A link weight below this is estimated again from held-out links, after a trial fit of the others with this weight.
_TRIAL_LINK_WEIGHT = 0.8


@dataclass(frozen=True)
class Settings:
    """The options of `find_communities`."""

    community_count: int | None
    neighbour_count: int | None
    seed: int
    chain_prior: ChainPrior | None
    link_weight: float | None
    is_point_cloud: bool


class FusedFit(NamedTuple):
    fit: RegimeFit
    alpha: np.ndarray
    link_weight: float | None  # None without links


def fit_default_method(
    views: Sequence[Matrix], alpha: np.ndarray, links: sparse.csr_array | None, settings: Settings
) -> FusedFit:
    """Fit the `views` that `weigh_views` kept, whose weights are `alpha`. No node may be isolated in all of them."""
    model = _Model(views, alpha, settings)
    link_weight = None if links is None else settings.link_weight
    if links is not None and link_weight:
        return FusedFit(model.fit_with_links(links, link_weight), model.alpha, link_weight)
    fit = model.fit_without_links()
    if links is not None and link_weight is None:
        link_weight = model.estimate_link_weight(links, fit.labels)
        if link_weight:
            fit = model.fit_with_links(links, link_weight)
    return FusedFit(fit, model.alpha, link_weight)


class _Model:
    """The views, their weighted sum `weights` as a flat array on `pattern`, and the class of that network."""

    def __init__(self, views: Sequence[Matrix], alpha: np.ndarray, settings: Settings) -> None:
        self.views = views
        self.alpha = alpha
        self.settings = settings
        self.rng = np.random.default_rng(settings.seed)
        self.pattern = SparsityPattern.from_union(views)
        is_fused = len(views) > 1
        flat_views = standardize_views(self.pattern, views) if is_fused else [self.pattern.flatten_matrix(views[0])]
        self.weights = fuse_views(flat_views, alpha) if is_fused else flat_views[0]
        self.similarity_views = SimilarityViews(views, alpha)
        if settings.chain_prior is not None or settings.is_point_cloud:
            self.network_class = NetworkClass(is_local=True, is_point_cloud=settings.is_point_cloud)
        elif not is_fused:
            self.network_class = classify_network(self.pattern, self.weights, self.rng)
        elif has_knn_view(views, self.pattern, self.weights, self.rng):
            self.network_class = NetworkClass(is_local=True, is_point_cloud=True)
        else:
            # Under a block model the noise of each edge is independent, so weights in proportion to the signal are
            # optimal. Errors of similarity graphs are systematic, and the most regular view is often not the best.
            signal_alpha = estimate_view_weights(self.pattern, flat_views, settings.community_count, self.rng)
            signal_weights = fuse_views(flat_views, signal_alpha)
            self.network_class = classify_network(self.pattern, signal_weights, self.rng, is_fused=True)
            if not self.network_class.is_local:
                self.alpha = signal_alpha
                self.weights = signal_weights

    @property
    def _supports_diffusion(self) -> bool:
        return self.network_class.is_local and self.settings.chain_prior is None

    def fit_without_links(self) -> RegimeFit:
        if self._supports_diffusion and len(self.views) > 1:
            return self._add_internal_edges(self._fit_by_diffusion(None, 0.0))
        return self._add_internal_edges(self._fit_weighted_sum(self.pattern, self.weights, None))

    def fit_with_links(self, links: sparse.csr_array, link_weight: float) -> RegimeFit:
        if self._supports_diffusion:
            return self._add_internal_edges(self._fit_by_diffusion(links, link_weight))
        pattern, weights, link_scores = self._flatten_with_links(links)
        return self._fit_weighted_sum(pattern, weights, link_weight * link_scores)

    def estimate_link_weight(self, links: sparse.csr_array, unlinked_labels: np.ndarray) -> float:
        """Return the link weight. It is 0 unless the network, or `unlinked_labels`, supports the links.

        That support underestimates true links if the views resolve the communities poorly. So it is raised to the
        support for held-out links, if the other links improve the partition enough to predict them.
        """
        link_weight = estimate_link_weight(*self._flatten_with_links(links), unlinked_labels)
        if self._supports_diffusion and 0 < link_weight < _TRIAL_LINK_WEIGHT:
            training_links, held_out_links = split_links(links, self.rng)
            labels = self._fit_by_diffusion(training_links, _TRIAL_LINK_WEIGHT).labels
            link_weight = max(link_weight, estimate_link_weight(*self._flatten_with_links(held_out_links), labels))
        return link_weight

    def _flatten_with_links(self, links: sparse.csr_array) -> tuple[SparsityPattern, np.ndarray, np.ndarray]:
        """Return the pattern extended by `links`, and the weights and the link scores as flat arrays on it."""
        pattern = self.pattern if self.pattern.is_dense else SparsityPattern.from_union([*self.views, links])
        return pattern, pattern.flatten_matrix(self.pattern.to_matrix(self.weights)), pattern.flatten_matrix(links)

    def _fit_by_diffusion(self, links: sparse.csr_array | None, link_weight: float) -> RegimeFit:
        return self.similarity_views.fit(
            self.settings.community_count,
            self.settings.neighbour_count,
            self.rng,
            links=links,
            link_weight=link_weight,
            is_point_cloud=self.network_class.is_point_cloud,
        )

    def _fit_weighted_sum(
        self, pattern: SparsityPattern, weights: np.ndarray, link_scores: np.ndarray | None
    ) -> RegimeFit:
        settings = self.settings
        arguments = pattern, weights, link_scores, settings.community_count, settings.neighbour_count, self.rng
        if self.network_class.is_local:
            return fit_local(*arguments, settings.chain_prior, is_point_cloud=self.network_class.is_point_cloud)
        block_fit = self.network_class.block_fit
        if link_scores is not None and block_fit is not None:  # it was fitted without the links
            block_fit = None if pattern.is_dense else fit_block_model(pattern, weights, link_scores, self.rng)
        return fit_diffuse(*arguments, block_fit)

    def _add_internal_edges(self, fit: RegimeFit) -> RegimeFit:
        """Apply `add_internal_edges` to a similarity graph, unless the caller has set the number of edges per node."""
        if not self._supports_diffusion or self.settings.neighbour_count is not None:
            return fit
        return replace(fit, network=add_internal_edges(fit.network, self.pattern, self.weights, fit.labels))
