"""Network denoising and community detection as a scikit-learn estimator."""

import os
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from hiclear.core import defaults
from hiclear.core.errors import InputError
from hiclear.graph.communities import find_communities
from hiclear.graph.consensus import compute_embedding
from hiclear.io.networks.views import read_node_links, read_views
from hiclear.io.text.layouts import EDGE_ENDPOINT_NAMES
from hiclear.pipeline.options import validate_seed

_AFFINITIES = ("auto", "precomputed", "nearest_neighbors")
_KNN_NEIGHBOUR_COUNT = 50
_LOCAL_SCALE_RANK = 7  # the distance to this neighbour is a point's local scale
_MAX_BANDWIDTH_OVER_LOCAL_SCALE = 2.5
_MAX_KERNEL_EXPONENT = 30


def _build_knn_network(features: Any) -> sparse.csr_array:
    """Connect each row of `features` to its nearest neighbours, with a Gaussian kernel of adaptive bandwidth."""
    row_count = features.shape[0]
    neighbour_count = min(_KNN_NEIGHBOUR_COUNT, row_count - 1)
    distances, indices = NearestNeighbors(n_neighbors=neighbour_count).fit(features).kneighbors()
    bandwidths = distances.mean(axis=1, keepdims=True)
    local_scales = distances[:, :_LOCAL_SCALE_RANK][:, -1:]
    # Most neighbours of a point in a small cluster lie outside it, and must not set the bandwidth.
    max_bandwidths = _MAX_BANDWIDTH_OVER_LOCAL_SCALE * local_scales
    bandwidths = np.where(local_scales > 0, np.minimum(bandwidths, max_bandwidths), bandwidths)
    exponents = (distances / np.where(bandwidths > 0, bandwidths, 1)) ** 2
    weights = np.exp(-exponents.clip(max=_MAX_KERNEL_EXPONENT))
    indptr = np.arange(row_count + 1) * neighbour_count
    return sparse.csr_array((weights.ravel(), indices.ravel(), indptr), shape=(row_count, row_count))


def _is_graph(X: Any) -> bool:
    """Return whether `X` is a NetworkX graph, without importing NetworkX."""
    return hasattr(type(X), "adjacency")


def _is_path_or_graph(X: Any) -> bool:
    return isinstance(X, str | os.PathLike) or _is_graph(X)


def _is_edge_frame(X: Any) -> bool:
    """Return whether `X` is a DataFrame of edges. Numeric columns such as gene1 and gene2 are taken for features."""
    if not isinstance(X, pd.DataFrame):
        return False
    columns = set(X.columns.astype(str).str.lower())
    has_text = len(X.select_dtypes(["number", "bool"]).columns) < X.shape[1]
    return {"source", "target"} <= columns or (has_text and any(map(columns.issuperset, EDGE_ENDPOINT_NAMES)))


def _is_adjacency_frame(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) and len(X) == X.shape[1] and set(X.index) == set(X.columns)


def _has_multiple_views(X: Any) -> bool:
    if isinstance(X, list | tuple):
        return len(X) > 0 and (_is_path_or_graph(X[0]) or np.ndim(X[0]) == 2)
    return getattr(X, "ndim", 0) == 3


def _find_node_order(first_view: Any, names: pd.Index) -> np.ndarray:
    """Return the indexes of `names` in the node order of `first_view`, if it has one, followed by any other nodes."""
    if not (_is_graph(first_view) or _is_adjacency_frame(first_view)):
        return np.arange(len(names))
    nodes = first_view if _is_graph(first_view) else first_view.index
    return names.get_indexer(pd.Index(map(str, nodes), dtype=str).append(names).unique())


class NetworkDenoiser(ClusterMixin, BaseEstimator):
    """Denoise a weighted network, or several views of one, and find its communities.

    Parameters
    ----------
    n_clusters, n_neighbors : int or None
        The number of communities, and of edges per node in the denoised network. None estimates them from the data.
    affinity : {"auto", "precomputed", "nearest_neighbors"}
        Whether a matrix is a network, or rows of features whose nearest neighbours form one. "auto" treats a square
        matrix as a network. Paths, NetworkX graphs and DataFrames of edges are always networks.
    preset : {None, "paper"}
        "paper" runs the algorithm of the paper's appendix instead of the default method.
    random_state : int, RandomState or None
        The same seed gives the same result.

    Attributes
    ----------
    labels_ : array of shape (n_nodes,)
        The community of each node, from 0, or -1 if it is unassigned.
    nodes_ : Index of shape (n_nodes,)
        The node names, in the order of all other attributes: that of the rows of a matrix or the nodes of a graph.
        The nodes of a file or an edge list are sorted.
    embedding_ : array of shape (n_nodes, n_components)
        The diffusion map of `network_`, computed on first access. Its columns are the leading eigenvectors, weighted
        by their eigenvalues: 2 `n_clusters_` + 2 of them, or fewer in a very large network.
    network_ : sparse array of shape (n_nodes, n_nodes)
        The denoised network, symmetric.
    weights_ : array of shape (n_views,)
        The weights α of the views. A view that was dropped has 0.
    n_clusters_, n_neighbors_, n_iter_ : int
        The numbers of communities, neighbours and solver iterations.

    Examples
    --------
    >>> import hiclear
    >>> simulated = hiclear.simulate_network(nodes=120, communities=3, noise=0.8)
    >>> hiclear.NetworkDenoiser(affinity="precomputed").fit(simulated.views[0]).n_clusters_
    3
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        n_neighbors: int | None = None,
        affinity: str = "auto",
        preset: str | None = None,
        random_state: int | np.random.RandomState | None = defaults.SEED,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_neighbors = n_neighbors
        self.affinity = affinity
        self.preset = preset
        self.random_state = random_state

    def fit(self, X: Any, y: None = None, links: Any = None) -> Self:
        """Fit to `X`: features, anything that `hiclear.network` takes, or a list of these as views of the same nodes.

        Feature matrices may differ in their columns. `links` holds trusted pairs, in any format of a network.
        """
        if self.affinity not in _AFFINITIES:
            raise InputError(f"affinity must be one of {', '.join(_AFFINITIES)}, got {self.affinity!r}")
        inputs = list(X) if _has_multiple_views(X) else [X]
        networks, are_features = zip(
            *(self._convert_view(view, is_first=index == 0) for index, view in enumerate(inputs)), strict=True
        )
        views = read_views(networks)
        order = _find_node_order(networks[0], views.names)
        link_matrix = None if links is None else read_node_links(links, views)
        if link_matrix is not None and (isinstance(links, np.ndarray) or sparse.issparse(links)):
            inverse_order = np.argsort(order)  # a matrix without names is in the order of `nodes_`
            link_matrix = link_matrix[inverse_order][:, inverse_order]
        fit = find_communities(
            views.matrices,
            sources=views.sources,
            links=link_matrix,
            communities=self.n_clusters,
            neighbours=self.n_neighbors,
            preset=self.preset,
            is_point_cloud=all(are_features),
            seed=self._resolve_seed(),
        )
        self.nodes_ = views.names[order]
        self.labels_ = fit.labels[order]
        self.network_ = fit.network[order][:, order]
        self.weights_ = np.array(fit.status["alpha"])
        self.n_clusters_ = fit.parameters["communities"]
        self.n_neighbors_ = fit.parameters["neighbours"]
        self.n_iter_ = fit.status["rounds"]
        self.__dict__.pop("embedding_", None)  # cached from an earlier fit
        return self

    @cached_property
    def embedding_(self) -> np.ndarray:
        check_is_fitted(self)
        return compute_embedding(self.network_, max(2, self.n_clusters_))

    def _resolve_seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            validate_seed(self.random_state)
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _convert_view(self, X: Any, *, is_first: bool) -> tuple[Any, bool]:
        """Return `X` as an input of `read_views`, and whether it held features."""
        is_declared_edge_frame = self.affinity == "precomputed" and isinstance(X, pd.DataFrame) and len(X) != X.shape[1]
        if _is_path_or_graph(X) or _is_edge_frame(X) or is_declared_edge_frame:
            return X, False
        requirements = {
            "accept_sparse": "csr",
            "dtype": (np.float64, np.float32),
            "ensure_min_samples": 2,
            "ensure_non_negative": self.affinity == "precomputed",
        }
        matrix = validate_data(self, X, **requirements) if is_first else check_array(X, **requirements)
        if self.affinity == "nearest_neighbors" or (self.affinity == "auto" and matrix.shape[0] != matrix.shape[1]):
            return _build_knn_network(matrix), True
        return X if _is_adjacency_frame(X) else matrix, False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.affinity == "precomputed"
        return tags
