"""igraph's Infomap and Leiden, and standard benchmark graphs. igraph is GPL, so hiclear does not depend on it."""

import random

import igraph
import networkx
import numpy as np
from scipy import sparse

INFOMAP_SCRIPT = """
import sys
sys.modules["matplotlib"] = None  # igraph would import it, which should not count towards its time
import igraph
modules = igraph.Graph.Read_Edgelist(sys.argv[1], directed=False).community_infomap(trials=1).membership
with open(sys.argv[2], "w") as file:
    print(*modules, sep="\\n", file=file)
"""


def _convert_to_igraph(matrix):
    random.seed(0)  # igraph uses Python's generator
    edges = sparse.triu(matrix, 1).tocoo()
    return igraph.Graph(matrix.shape[0], np.column_stack(edges.coords).tolist()), edges.data.tolist()


def run_infomap(matrix):
    graph, weights = _convert_to_igraph(matrix)
    return np.array(graph.community_infomap(edge_weights=weights, trials=1).membership)


def run_leiden(matrix):
    graph, weights = _convert_to_igraph(matrix)
    return np.array(graph.community_leiden("modularity", weights=weights, n_iterations=5).membership)


def _convert_to_matrix(graph):
    graph.remove_edges_from(list(networkx.selfloop_edges(graph)))
    return networkx.to_scipy_sparse_array(graph, nodelist=range(len(graph)), dtype=float)


def create_lfr_graph(node_count, mixing, mean_degree, min_size, max_size):
    """Return a Lancichinetti-Fortunato-Radicchi graph and its labels. NetworkX's actual mixing exceeds `mixing`."""
    sizes = {"average_degree": mean_degree, "max_degree": 50, "min_community": min_size, "max_community": max_size}
    graph = networkx.LFR_benchmark_graph(node_count, 2.5, 1.5, mixing, seed=2, **sizes)
    first_members = [min(graph.nodes[node]["community"]) for node in range(node_count)]
    return _convert_to_matrix(graph), np.unique(first_members, return_inverse=True)[1]


def create_ring_of_cliques(count, size):
    return _convert_to_matrix(networkx.ring_of_cliques(count, size)), np.arange(count * size) // size
