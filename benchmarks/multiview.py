"""Fusion on real multi-view data, and what each term earns:  python benchmarks/multiview.py [--speed] [TABLE...]"""

import argparse
import runpy
import tempfile
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from markdown_tables import print_heading, print_row
from scipy import sparse
from scipy.spatial import KDTree
from stopwatch import Job
from yardstick import DATA, SHARED, load_scorer

import hiclear
from hiclear.graph import denoising
from hiclear.graph.consensus import find_consensus_partition, refine_by_block_models
from hiclear.graph.diffusion import (
    DIFFUSION_NEIGHBOUR_COUNT,
    FUSED_NEIGHBOUR_COUNT,
    build_margin_graph,
    fuse_diffusions,
)
from hiclear.graph.kmeans import cluster_embedding
from hiclear.graph.matrices import normalize_adjacency
from hiclear.graph.sparsity_pattern import SparsityPattern
from hiclear.graph.spectrum import compute_spectrum_by_component
from hiclear.graph.validation import prepare_network
from hiclear.graph.view_fusion import fuse_views
from hiclear.graph.view_selection import weigh_views
from hiclear.solver.parameters import compute_view_weights
from hiclear.stats.metrics.partitions import compute_nmi

load_scorer()  # exits if the data are absent
yardstick = argparse.Namespace(**runpy.run_path(str(SHARED / "yardstick" / "fusion.py")))
TUNING_SETS = ("bbc", "cora", "msrc", "prokaryotic", "yale")
HELD_OUT_SETS = ("buettner", "handwritten", "three_sources")
DATASETS = (*TUNING_SETS, *HELD_OUT_SETS)
TIMED_NODE_COUNTS = (25_000, 100_000)


@cache
def read_dataset(name):
    """Return the views, the class of each node, and the number of classes."""
    views, truth = yardstick.read_dataset(DATA / "multiview" / f"{name}.npz")
    return [prepare_network(view, source=name) for view in views], truth.astype(int), int(truth.max()) + 1


def draw_links(truth, wrong_fraction=0.0):
    """Return the yardstick's links as a matrix, with `wrong_fraction` of them replaced by random pairs."""
    pairs = yardstick.draw_links(truth)
    wrong_count = round(wrong_fraction * len(pairs))
    pairs[:wrong_count] = np.random.default_rng(0).integers(len(truth), size=(wrong_count, 2))
    return prepare_network(sparse.csr_array((np.ones(len(pairs)), pairs.T), (len(truth),) * 2), source="links")


def score_result(truth, result):
    return compute_nmi(truth, result.communities["community"].to_numpy())


def print_dataset_row(label, score_dataset):
    """Print the scores that `score_dataset(views, truth, count)` returns, each averaged over all data sets."""
    print_row(label, *np.array([score_dataset(*read_dataset(name)) for name in DATASETS]).T)


def print_datasets():
    print_heading("Data set", "C given", "C automatic", "Its C", "Permuted views added", "Their α", "With links")
    rows = {}
    for name in DATASETS:
        views, truth, count = read_dataset(name)
        given = hiclear.network(views, communities=count)
        automatic = hiclear.network(views)
        permuted = hiclear.network(yardstick.add_permuted_views(views), communities=count)
        linked = hiclear.network(views, communities=count, links=draw_links(truth))
        scores = [score_result(truth, result) for result in (given, automatic, permuted, linked)]
        rows[name] = [*scores[:3], float(permuted.alpha[len(views) :].sum()), scores[3]]
        print_row(name, *rows[name][:2], f"{automatic.run['parameters']['communities']} of {count}", *rows[name][2:])
    for label, names in (("First five", TUNING_SETS), ("Last three", HELD_OUT_SETS), ("All eight", DATASETS)):
        means = np.mean([rows[name] for name in names], axis=0)
        print_row(label, *means[:2], "", *means[2:])


def print_useless_views():
    def permute(view):
        order = np.random.default_rng(0).permutation(view.shape[0])
        return view[order][:, order]

    def create_cloud_view(node_count):
        return build_knn_view(np.random.default_rng(0).normal(size=(node_count, 20)), 50)

    cases = {  # the real views, the useless views, and whether there are links
        "All views, and two with the same permutation": lambda views: (views, [*map(permute, views[:2])], False),
        "The second view, and one of random features": lambda views: (
            views[1:2],
            [create_cloud_view(views[0].shape[0])],
            False,
        ),
        "The second view, and its permutation": lambda views: (views[1:2], [permute(views[1])], False),
        "The same, with links": lambda views: (views[1:2], [permute(views[1])], True),
    }
    print_heading("Views", "Without the useless views", "With them", "Their α")
    for label, select_views in cases.items():

        def score_dataset(views, truth, count, select_views=select_views):
            real_views, useless_views, has_links = select_views(views)
            options = {"communities": count, "links": draw_links(truth) if has_links else None}
            clean = hiclear.network(real_views, **options)
            mixed = hiclear.network([*real_views, *useless_views], **options)
            return score_result(truth, clean), score_result(truth, mixed), mixed.alpha[len(real_views) :].sum()

        print_dataset_row(label, score_dataset)


def print_wrong_links():
    print_heading("Links replaced by random pairs", "NMI", "Link weight")
    for wrong_fraction in (0, 0.2, 0.5, 0.8, 1):

        def score_dataset(views, truth, count, wrong_fraction=wrong_fraction):
            result = hiclear.network(views, communities=count, links=draw_links(truth, wrong_fraction))
            return score_result(truth, result), result.run["parameters"]["link_trust"]

        print_dataset_row(f"{wrong_fraction:.0%}", score_dataset)


def build_graphs(views):
    return [build_margin_graph(view, DIFFUSION_NEIGHBOUR_COUNT) for view in views]


def diffuse(graphs, alpha=None):
    alpha = np.full(len(graphs), 1 / len(graphs)) if alpha is None else alpha
    return fuse_diffusions(graphs, alpha, denoising.CANDIDATES_PER_NEIGHBOUR * FUSED_NEIGHBOUR_COUNT)


def run_loop(affinity, count, iteration_count, links=None):
    """Return S after `iteration_count` of the paper's iterations on `affinity`, with `count` eigenvectors in F."""
    pattern = SparsityPattern.from_union([affinity] if links is None else [affinity, links])
    link_scores = None if links is None else pattern.flatten_matrix(links)
    neighbour_count = denoising.limit_neighbour_count(FUSED_NEIGHBOUR_COUNT, pattern.node_count, count)
    problem = denoising.NeighbourProblem.create(pattern, pattern.flatten_matrix(affinity), link_scores, neighbour_count)
    labels = np.arange(pattern.node_count) % count  # with eigenvectors, only their number is used
    with patch.object(denoising, "_ITERATION_COUNT", iteration_count):
        fit = problem.run_solver(labels, np.random.default_rng(0), use_indicators=False)
    return fit.network + problem.build_weak_edges()


def score_spectral(network, truth, count):
    basis = compute_spectrum_by_component(normalize_adjacency(network), count, upper_bound=1.0).vectors
    return compute_nmi(truth, cluster_embedding(basis, count, np.random.default_rng(0)))


def print_iterations():
    """Print what the low-rank term earns on each affinity, with the paper's labels and with the default's."""
    affinities = {
        "Mean of the raw weights": sum,
        "Mean of the margin graphs": lambda views: sum(build_graphs(views)),
        "Sum of log-diffusions": lambda views: diffuse(build_graphs(views)),
    }
    print_heading("Affinity, iterations", "k-means on F", "Consensus", "Consensus and block models")
    for label, create_affinity in affinities.items():
        for iteration_count in (0, 2, 8):

            def score_dataset(views, truth, count, create_affinity=create_affinity, iteration_count=iteration_count):
                network = run_loop(create_affinity(views), count, iteration_count)
                consensus = find_consensus_partition(network, count, np.random.default_rng(0))
                neighbour_count = np.clip(len(truth) // (2 * count), 6, DIFFUSION_NEIGHBOUR_COUNT)
                graphs = [build_margin_graph(view, neighbour_count) for view in views]
                refined = refine_by_block_models(graphs, np.full(len(views), 1 / len(views)), consensus, 0 * network)
                return score_spectral(network, truth, count), compute_nmi(truth, consensus), compute_nmi(truth, refined)

            print_dataset_row(f"{label}, {iteration_count}", score_dataset)


def compute_paper_alpha(graphs, count, *, leave_one_out):
    """Return α ∝ exp(<W_l, S> / γ), where S is learned from all `graphs` or from all but graph l."""
    if leave_one_out:
        networks = [run_loop(diffuse(graphs[:i] + graphs[i + 1 :]), count, 0) for i in range(len(graphs))]
    else:
        networks = [run_loop(diffuse(graphs), count, 0)] * len(graphs)
    agreement = np.array([graph.multiply(network).sum() for graph, network in zip(graphs, networks, strict=True)])
    return compute_view_weights(agreement, agreement.mean())


def print_view_weights():
    rules = {
        "Equal": lambda graphs, count: np.full(len(graphs), 1 / len(graphs)),
        "The paper's": lambda graphs, count: compute_paper_alpha(graphs, count, leave_one_out=False),
        "The paper's, with S from the other views": lambda graphs, count: compute_paper_alpha(
            graphs, count, leave_one_out=True
        ),
        "View selection": lambda graphs, count: weigh_views(graphs, np.random.default_rng(0)).alpha,
    }
    print_heading("α", "Real views", "Permuted views added", "Their α")
    for label, compute_alpha in rules.items():

        def score_dataset(views, truth, count, compute_alpha=compute_alpha):
            scores = []
            for graphs in map(build_graphs, (views, yardstick.add_permuted_views(views))):
                alpha = compute_alpha(graphs, count)
                scores.append(score_spectral(run_loop(diffuse(graphs, alpha), count, 0), truth, count))
            return *scores, alpha[len(views) :].sum()

        print_dataset_row(label, score_dataset)


def print_link_terms():
    print_heading("Links", "0 iterations", "2 iterations", "8 iterations")
    for label, is_in_walk in (("As η Q in the S step", False), ("In the random walk", True)):

        def score_dataset(views, truth, count, is_in_walk=is_in_walk):
            links = draw_links(truth)
            graphs = build_graphs(views)
            if is_in_walk:
                graphs = [fuse_views([graph, build_margin_graph(links, len(truth))], [1, 0.5]) for graph in graphs]
            affinity = diffuse(graphs)
            networks = (run_loop(affinity, count, number, None if is_in_walk else links) for number in (0, 2, 8))
            return [score_spectral(network, truth, count) for network in networks]

        print_dataset_row(label, score_dataset)


def build_knn_view(points, neighbour_count):
    """Return the neighbour graph of `points`, with a Gaussian kernel scaled by the distance to the 7th neighbour."""
    distances, indices = (array[:, 1:] for array in KDTree(points).query(points, neighbour_count + 1))
    scales = distances[:, 6]
    weights = np.exp(-(distances**2) / (scales[:, None] * scales[indices])).astype(np.float32)
    graph = sparse.csr_array(
        (weights.ravel(), indices.ravel(), np.arange(len(points) + 1) * neighbour_count), (len(points),) * 2
    )
    return graph.maximum(graph.T)


def print_speed():
    """Time whole processes on three views of 20 overlapping clusters, each with 20 neighbours per node."""
    print_heading("Three views, C automatic", "Edges", "Time and memory", "C", "NMI")
    rng = np.random.default_rng(0)
    for node_count in TIMED_NODE_COUNTS:
        truth = np.arange(node_count) % 20
        points = (1.5 * rng.normal(size=(20, 5))[truth] + 0.7 * rng.normal(size=(node_count, 5)) for _ in range(3))
        views = [build_knn_view(view, 20) for view in points]
        with tempfile.TemporaryDirectory() as directory:
            paths = [Path(directory, f"view_{index}.npz") for index in range(len(views))]
            for path, view in zip(paths, views, strict=True):
                sparse.save_npz(path, view, compressed=False)
            measurement = Job("network", *paths, output=Path(directory, "result")).time_process()
            labels = pd.read_csv(Path(directory, "result", "communities.tsv"), sep="\t")["community"].to_numpy()
        edge_count = sum(view.nnz for view in views) // 2
        print_row(f"{node_count:,} nodes", f"{edge_count:,}", measurement, labels.max() + 1, compute_nmi(truth, labels))


def main():
    accuracy = print_datasets, print_useless_views, print_wrong_links, print_iterations, print_view_weights
    accuracy = (*accuracy, print_link_terms)
    tables = {table.__name__.removeprefix("print_"): table for table in accuracy}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speed", action="store_true", help="measure time and memory instead of accuracy")
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"only these: {', '.join(tables)}")
    options = parser.parse_args()
    for print_table in [print_speed] if options.speed else [tables[name] for name in options.tables] or accuracy:
        print_table()


if __name__ == "__main__":
    main()
