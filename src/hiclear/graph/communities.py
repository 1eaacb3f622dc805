"""The entry point: denoise weighted networks on the same nodes, and find their communities."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from scipy import sparse

from hiclear.core import defaults
from hiclear.core.errors import InputError
from hiclear.graph import paper
from hiclear.graph.default_method import FusedFit, Settings, fit_default_method
from hiclear.graph.local import ChainPrior
from hiclear.graph.matrices import Matrix, compute_degrees, extract_subnetwork
from hiclear.graph.partitions import find_components, renumber_labels
from hiclear.graph.records import SolverParameters, SolverStatus
from hiclear.graph.sparsity_pattern import SparsityPattern
from hiclear.graph.validation import prepare_network
from hiclear.graph.view_selection import ViewWeights, weigh_views
from hiclear.solver.links import normalize_link_scores

UNASSIGNED = -1
# A fragment is a component too small to denoise: at most this fraction of the size of a community.
_MAX_FRAGMENT_FRACTION = 1 / 20
_MAX_ASSUMED_COMMUNITY_SIZE = 200  # for that test, if the community count is not given
_WINDOW_COUNT = 4
_WINDOW_NODES = 200


@dataclass(frozen=True)
class CommunityFit:
    labels: np.ndarray  # from 0, in the order of each community's first node, or UNASSIGNED
    network: sparse.csr_array  # the denoised network, symmetric
    parameters: SolverParameters
    status: SolverStatus


def validate_options(communities: int | None, neighbours: int | None, preset: str | None) -> None:
    """Raise InputError for an invalid value of one of these options of `find_communities`."""
    for name, value in (("communities", communities), ("neighbours", neighbours)):
        if value is not None and (not isinstance(value, int | np.integer) or value < 1):
            raise InputError(f"{name} must be a positive integer, got {value!r}; omit it to estimate it from the data")
    if preset not in (None, *defaults.PRESETS):
        raise InputError(f"preset must be {' or '.join(map(repr, defaults.PRESETS))} or omitted, got {preset!r}")


def find_communities(
    matrices: Sequence[Any],
    *,
    sources: Sequence[object],
    links: Any = None,
    communities: int | None = None,
    neighbours: int | None = None,
    preset: str | None = None,
    seed: int = defaults.SEED,
    chain_prior: ChainPrior | None = None,
    link_weight: float | None = None,
    is_point_cloud: bool = False,
) -> CommunityFit:
    """Fuse and denoise the square `matrices`, which are views of the same nodes, and find their communities.

    `sources` names each matrix in error messages, and `links` is a square matrix of link scores. `communities` (C),
    `neighbours` (k) and `link_weight` are estimated from the data if None. `chain_prior` or `is_point_cloud` declares
    the structure of the network, which selects the local regime without classification.
    """
    validate_options(communities, neighbours, preset)
    views, links = _prepare_inputs(matrices, sources, links, keep_scale=preset is not None)
    settings = Settings(communities, neighbours, seed, chain_prior, link_weight, is_point_cloud)
    view_weights = _weigh_views(views, links, settings) if preset is None else None
    is_kept = np.ones(len(views), bool) if view_weights is None else view_weights.alpha > 0
    views = list(compress(views, is_kept))
    union = sum(views[1:], views[0])
    node_count = union.shape[0]
    components = find_components(union) if node_count else np.empty(0, int)
    component_sizes = np.bincount(components)[components]
    is_connected = component_sizes > 1
    core_nodes = _select_core_nodes(component_sizes, communities, sources[0])

    views = [extract_subnetwork(view, core_nodes) for view in views]
    if links is not None:
        links = extract_subnetwork(links, core_nodes)
    alpha = np.zeros(len(is_kept))
    if view_weights is None:
        fit, alpha[:], link_weight = _fit_paper_preset(views, links, settings)
    else:
        fit, alpha[is_kept], link_weight = fit_default_method(views, view_weights.alpha[is_kept], links, settings)

    labels = np.full(node_count, UNASSIGNED)
    labels[core_nodes] = fit.labels
    if communities is None:  # no community spans two components, and each fragment is a community
        labels[is_connected] = ((labels + 1) * np.int64(node_count) + components)[is_connected]
    elif len(np.unique(components[core_nodes])) == communities:
        labels[core_nodes] = components[core_nodes]
    is_assigned = labels != UNASSIGNED
    labels[is_assigned] = renumber_labels(labels[is_assigned])
    parameters: SolverParameters = {
        "communities": int(labels.max()) + 1,
        "regime": fit.regime,
        "neighbours": int(fit.neighbour_count),
        "basis": fit.basis,
        "beta": float(fit.schedule.beta),
        "first_lambda": float(fit.schedule.initial_lambda),
        "link_trust": link_weight,
    }
    status: SolverStatus = {
        "alpha": alpha.tolist(),
        "last_lambda": float(fit.solution.final_lambda),
        "rounds": fit.solution.iteration_count,
        "converged": None if preset is None else bool(fit.solution.converged),
    }
    if view_weights is not None and len(alpha) > 1:
        status["view_agreement"] = view_weights.agreement.round(1).tolist()
        status["view_status"] = view_weights.status
    return CommunityFit(labels, _restore_fragments(fit.network, core_nodes, union, is_connected), parameters, status)


def _prepare_inputs(
    matrices: Sequence[Any], sources: Sequence[object], links: Any, *, keep_scale: bool
) -> tuple[list[Matrix], sparse.csr_array | None]:
    """Validate and symmetrise the views and the links, and normalise the link scores."""
    views = [
        prepare_network(matrix, source=source, keep_scale=keep_scale)
        for matrix, source in zip(matrices, sources, strict=True)
    ]
    named_matrices = list(zip(sources, views, strict=True))
    if links is not None:
        links = sparse.csr_array(prepare_network(links, source="links"))
        links.data = normalize_link_scores(links.data).astype(np.float32)
        named_matrices.append(("links", links))
    node_count = views[0].shape[0]
    for source, matrix in named_matrices:
        if matrix.shape[0] != node_count:
            raise InputError(
                f"{source}: has {matrix.shape[0]} nodes, {sources[0]} has {node_count}; give the same nodes"
            )
    return views, links


def _select_core_nodes(component_sizes: np.ndarray, community_count: int | None, source: object) -> np.ndarray:
    """Return the nodes that are neither isolated nor in a fragment. `component_sizes` has one value per node."""
    connected_nodes = np.flatnonzero(component_sizes > 1)
    if not len(connected_nodes):
        raise InputError(f"{source}: has no edge between two different nodes; give a network with positive weights")
    if (community_count or 0) > len(connected_nodes):
        raise InputError(
            f"{source}: has {len(connected_nodes):,} connected nodes, too few for {community_count:,} communities; "
            "lower --communities"
        )
    if community_count:
        community_size = len(connected_nodes) / community_count
    else:
        community_size = min(component_sizes.max(), _MAX_ASSUMED_COMMUNITY_SIZE)
    max_fragment_size = max(1, min(_MAX_FRAGMENT_FRACTION * community_size, component_sizes.max() - 1))
    core_nodes = np.flatnonzero(component_sizes > max_fragment_size)
    return connected_nodes if len(core_nodes) < (community_count or 0) else core_nodes


def _weigh_views(views: list[Matrix], links: sparse.csr_array | None, settings: Settings) -> ViewWeights:
    """Run `weigh_views`. In a long chain, a few windows of consecutive nodes give the same result at a lower cost."""
    node_count = views[0].shape[0]
    is_chain = settings.chain_prior is not None
    if is_chain:
        links = None  # in a chain, any short link agrees with every view
        if len(views) > 1 and node_count > _WINDOW_COUNT * _WINDOW_NODES:
            centres = node_count * (np.arange(_WINDOW_COUNT) + 0.5) / _WINDOW_COUNT
            nodes = np.add.outer((centres - _WINDOW_NODES / 2).astype(int), np.arange(_WINDOW_NODES)).ravel()
            views = [extract_subnetwork(view, nodes) for view in views]
    rng = np.random.default_rng(settings.seed)
    return weigh_views(
        views, rng, links=links, community_count=settings.community_count, has_independent_noise=is_chain
    )


def _fit_paper_preset(views: list[Matrix], links: sparse.csr_array | None, settings: Settings) -> FusedFit:
    """Run `fit_paper`. The appendix has no rule for C or the link weight, so the default method estimates them."""
    community_count = settings.community_count
    link_weight = settings.link_weight
    if community_count is None or (links is not None and link_weight is None):
        estimates = find_communities(
            views,
            sources=["a view"] * len(views),
            links=links,
            communities=community_count,
            seed=settings.seed,
            chain_prior=settings.chain_prior,
            link_weight=link_weight,
            is_point_cloud=settings.is_point_cloud,
        ).parameters
        community_count = community_count or estimates["communities"]
        link_weight = estimates["link_trust"]
    node_count = views[0].shape[0]
    if node_count <= paper.MAX_ALL_PAIRS_NODES and settings.chain_prior is None:
        pattern = SparsityPattern.create_dense(node_count)
    else:
        pattern = SparsityPattern.from_union(views if links is None else [*views, links])
    link_scores = pattern.flatten_matrix(links) * link_weight if links is not None and link_weight else None
    flat_views = [pattern.flatten_matrix(view) for view in views]
    rng = np.random.default_rng(settings.seed)
    fit = paper.fit_paper(pattern, flat_views, link_scores, community_count, settings.neighbour_count, rng)
    return FusedFit(fit, fit.solution.alpha, link_weight)


def _restore_fragments(
    core_network: sparse.csr_array, core_nodes: np.ndarray, union: Matrix, is_connected: np.ndarray
) -> sparse.csr_array:
    """Extend the denoised `core_network` to all nodes. Fragments keep their edges in `union`, row-normalised."""
    node_count = len(is_connected)
    if len(core_nodes) == node_count:
        return core_network

    def embed_subnetwork(subnetwork: sparse.csr_array, nodes: np.ndarray) -> sparse.csr_array:
        edges = subnetwork.tocoo()
        return sparse.csr_array((edges.data, (nodes[edges.row], nodes[edges.col])), shape=(node_count, node_count))

    fragment_nodes = np.setdiff1d(np.flatnonzero(is_connected), core_nodes)
    fragments = sparse.csr_array(extract_subnetwork(union, fragment_nodes))
    half = sparse.diags_array(0.5 / compute_degrees(fragments)) @ fragments
    fragment_network = embed_subnetwork(half + half.T, fragment_nodes).astype(core_network.dtype)
    return embed_subnetwork(core_network, core_nodes) + fragment_network
