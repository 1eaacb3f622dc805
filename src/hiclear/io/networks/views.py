"""Reading networks in any supported format, and aligning several views of a network on the same nodes."""

import logging
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from hiclear.core.errors import InputError
from hiclear.core.formatting import format_count, format_list
from hiclear.graph.validation import validate_matrix
from hiclear.io.files import detect_format
from hiclear.io.formats import NETWORK_FORMATS, check_format_name
from hiclear.io.matrices import read_matrix
from hiclear.io.networks.edges import (
    build_adjacency_matrix,
    extract_frame_edges,
    is_adjacency_matrix,
    is_sif,
    read_edges,
)
from hiclear.io.output.tables import unescape_formulas
from hiclear.io.text.dense import open_dense_matrix
from hiclear.io.text.layouts import EDGE_HEADER_WORDS
from hiclear.io.text.opening import open_table

logger = logging.getLogger(__name__)

NetworkSource = Any  # a path, a square array or sparse matrix, a NetworkX graph, or a DataFrame of edges or weights

_MATRIX_FORMATS = ("numpy", "mtx")
_GRAPH_FORMATS = ("graphml", "gexf", "gml", "pajek", "sif", "networkx")


class NetworkInput(NamedTuple):
    """One network as it was read, before alignment with other views."""

    source_name: str  # for messages
    names: pd.Index | None  # None if the input does not name its nodes
    matrix: Any
    format: str = "numpy"  # a key of NETWORK_FORMATS
    commented_count: int = 0  # comments that have the shape of an edge

    @property
    def nodes(self) -> pd.Index:
        """The node names, or the row indexes as text if there are none."""
        return pd.RangeIndex(self.matrix.shape[0]).astype(str) if self.names is None else self.names


class NetworkViews(NamedTuple):
    """Networks on the same nodes. `sources`, `matrices` and `formats` have one item per view."""

    sources: list[str]
    names: pd.Index  # integers if no view names its nodes
    matrices: list[Any]
    formats: Sequence[str] = ()
    commented_count: int = 0  # comments that have the shape of an edge, summed over the views


def _read_network_file(path: str, format: str | None, are_links: bool) -> NetworkInput:
    detected_format = detect_format(path)
    if detected_format in _MATRIX_FORMATS:
        return NetworkInput(path, None, read_matrix(path), detected_format)
    format = detected_format or format or ("sif" if is_sif(path) else None)
    if format in _GRAPH_FORMATS:
        from hiclear.io.networks.graphs import read_graph  # NetworkX is slow to import

        return NetworkInput(path, *build_adjacency_matrix(read_graph(path, format)), format)
    table = open_table(path, header_words=EDGE_HEADER_WORDS)
    if format in _MATRIX_FORMATS:
        raise InputError(f"{path}: is not {NETWORK_FORMATS[format]}; check --format")
    if format == "dense" or (format is None and not are_links and is_adjacency_matrix(table)):
        names, matrix = open_dense_matrix(table).read()
        return NetworkInput(path, None if names is None else pd.Index(names), matrix, "dense")
    edges, commented_count = read_edges(table, format, are_links=are_links)
    nodes, matrix = build_adjacency_matrix(edges)
    nodes = pd.Index(unescape_formulas(nodes), dtype=str)
    return NetworkInput(path, nodes, matrix, format or "edges", commented_count)


def read_network(
    source: NetworkSource, name: str = "the network", *, format: str | None = None, are_links: bool = False
) -> NetworkInput:
    """Read and validate one network.

    `name` identifies a source without a path in messages. With `are_links`, a text file is read as an edge list.
    """
    check_format_name(format, NETWORK_FORMATS)
    if isinstance(source, str | os.PathLike):
        network = _read_network_file(os.fspath(source), format, are_links)
        logger.info("%s: read as %s.", network.source_name, NETWORK_FORMATS[network.format])
    elif hasattr(type(source), "adjacency"):  # a NetworkX graph, identified without importing NetworkX
        from hiclear.io.networks.graphs import extract_graph_edges

        network = NetworkInput(name, *build_adjacency_matrix(extract_graph_edges(source, name)), "networkx")
    elif not isinstance(source, pd.DataFrame):
        network = NetworkInput(name, None, source)
    elif len(source) == source.shape[1] and set(source.index) == set(source.columns):
        network = NetworkInput(name, source.index.astype(str), source[source.index].to_numpy(), "dense")
    else:
        network = NetworkInput(name, *build_adjacency_matrix(extract_frame_edges(source, name)), "edges")
    if network.names is not None and network.names.has_duplicates:
        duplicate = network.names[network.names.duplicated()][0]
        raise InputError(f"{network.source_name}: the name {duplicate!r} is on several rows; name each node once")
    return network._replace(matrix=validate_matrix(network.matrix, network.source_name))


def _sort_node_names(names: pd.Index) -> pd.Index:
    """Sort numerically if all names are integers, and otherwise as text, so that row order does not affect results."""
    names = names.sort_values()
    if names.str.fullmatch("[0-9]{1,18}").all():
        return names[np.argsort(names.astype(np.int64), kind="stable")]
    return names


def _reindex_matrix(network: NetworkInput, names: pd.Index) -> Any:
    """Return the matrix with one row and column for each of `names`. Other nodes are dropped."""
    new_indexes = names.get_indexer(network.nodes)
    has_same_size = len(new_indexes) == len(names)
    if has_same_size and (new_indexes == np.arange(len(names))).all():
        return network.matrix
    if isinstance(network.matrix, np.ndarray) and has_same_size and new_indexes.min() >= 0:
        order = np.argsort(new_indexes)
        return network.matrix[np.ix_(order, order)]
    edges = sparse.coo_array(network.matrix)
    new_indexes = new_indexes.astype(np.int32)
    rows = new_indexes[edges.row]
    columns = new_indexes[edges.col]
    is_kept = (rows >= 0) & (columns >= 0)
    return sparse.csr_array((edges.data[is_kept], (rows[is_kept], columns[is_kept])), shape=(len(names), len(names)))


def _merge_node_names(networks: list[NetworkInput]) -> pd.Index:
    """Return the sorted union of the nodes of `networks`, each of which must share a node with another."""
    all_nodes = networks[0].nodes.append([network.nodes for network in networks[1:]])
    names = _sort_node_names(all_nodes.unique())
    shared_nodes = all_nodes[all_nodes.duplicated()]
    for index, network in enumerate(networks):
        nodes = network.nodes
        if len(networks) > 1 and not nodes.isin(shared_nodes).any():
            other = networks[index - 1]
            raise InputError(
                f"{network.source_name}: no node in common with {other.source_name} (it has {format_list(nodes)}; "
                f"the other has {format_list(other.nodes)}); use the same node names in all views"
            )
        if network.names is None and len(nodes) < len(names):
            raise InputError(
                f"{network.source_name}: has no names, so its nodes are 0 to {len(nodes) - 1}, but another view also "
                f"has {format_list(names.difference(nodes))}; name its rows, or number the other view's nodes from 0"
            )
    return names


def read_views(sources: Sequence[NetworkSource], *, format: str | None = None) -> NetworkViews:
    """Read `sources` and align them by node name. A node that is absent from a view has no edges in it."""
    if not sources:
        raise InputError("no network was given; give at least one")
    networks = [read_network(source, f"network {number}", format=format) for number, source in enumerate(sources, 1)]
    if all(network.names is None for network in networks):
        names = pd.RangeIndex(len(networks[0].nodes))
        matrices = [network.matrix for network in networks]
    else:
        names = _merge_node_names(networks)
        matrices = [_reindex_matrix(network, names) for network in networks]
    source_names = [network.source_name for network in networks]
    formats = [network.format for network in networks]
    return NetworkViews(source_names, names, matrices, formats, sum(network.commented_count for network in networks))


def read_node_links(source: NetworkSource, views: NetworkViews) -> Any:
    """Return the trusted node pairs in `source` as a matrix of scores on the nodes of `views`."""
    links = read_network(source, "the links", are_links=True)
    names = views.names.astype(str)
    if links.commented_count:
        skipped_rows = format_count(links.commented_count, "row")
        logger.warning("%s: skipped %s starting with #; add a header if they are links.", source, skipped_rows)
    if links.names is None:
        if links.matrix.shape[0] != len(names):
            raise InputError(
                f"{links.source_name}: has {len(links.nodes):,} nodes, not {len(names):,}; give the network's nodes"
            )
        return links.matrix
    matrix = sparse.csr_array(_reindex_matrix(links, names))
    if not matrix.nnz:
        raise InputError(
            f"{links.source_name}: no link joins two nodes of {views.sources[0]} (it has {format_list(links.nodes)}; "
            f"the network has {format_list(names)}); use the same node names in both"
        )
    if unknown_count := int((~links.nodes.isin(names)).sum()):
        logger.warning("Ignored the links of %s absent from every network.", format_count(unknown_count, "node"))
    return matrix
