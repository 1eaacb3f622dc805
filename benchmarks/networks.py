"""Compare `network` and `elements` with other methods:  python benchmarks/networks.py [--speed] [TABLE...]"""

import argparse
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from markdown_tables import print_heading, print_row
from network_peers import INFOMAP_SCRIPT, create_lfr_graph, create_ring_of_cliques, run_infomap, run_leiden
from scipy import linalg, sparse
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_mutual_info_score, average_precision_score, roc_auc_score
from sklearn.preprocessing import normalize
from sknetwork.clustering import Louvain
from stopwatch import Job, measure_medians, time_command
from yardstick import DATA, load_scorer

import hiclear
from hiclear.graph import denoising, diffuse
from hiclear.graph.neighbours import select_strongest_edges
from hiclear.graph.sparsity_pattern import SparsityPattern
from hiclear.graph.validation import prepare_network
from hiclear.io.networks.views import read_views
from hiclear.stats.metrics.partitions import compute_nmi

SEEDS = range(5)
STATES = DATA / "annotation" / "gm12878_states_25.bed.gz"
REAL_NETWORK_FILES = {
    "Butterfly": ("butterfly_edges.tsv.gz", "butterfly_labels.tsv"),
    "chr16": ("chr16_5kb_matrix.csv.gz", "chr16_5kb_labels.tsv"),
}
# The arguments of `simulate_sparse_blocks`.
TIMED_GRAPHS = [(nodes, nodes // 25, 13.5, 4.5) for nodes in (10_000, 80_000, 640_000)] + [(50_000, 20, 35, 15)]
scorer = load_scorer()


def get_labels(table):
    return table["community"].to_numpy()


def run_hiclear(views, count=None, **options):
    return get_labels(hiclear.network(views, communities=count, **options).communities)


def run_louvain(matrix, resolution=1.0):
    return Louvain(resolution=resolution, random_state=0).fit_predict(sparse.csr_matrix(matrix))


def run_spectral(matrix, count):
    """Run k-means on the unit-length rows of the leading eigenvectors of D^-½ W D^-½."""
    scale = matrix.sum(axis=1) ** -0.5
    basis = linalg.eigh(matrix * scale * scale[:, None], subset_by_index=(len(matrix) - count, len(matrix) - 1))[1]
    return KMeans(count, n_init=10, random_state=0).fit_predict(normalize(basis))


def run_scikit_learn(matrix, count):
    return SpectralClustering(count, affinity="precomputed", random_state=0).fit_predict(matrix)


def to_dense_network(matrix):
    return sparse.csr_array(prepare_network(matrix, source="a baseline's network", keep_scale=True)).toarray()


def simulate_cases(**options):
    return [hiclear.simulate_network(seed=seed, **options) for seed in SEEDS]


def simulate_sparse_blocks(node_count, block_count, internal_degree, external_degree, seed=0):
    """Return a graph with these mean degrees within and between blocks, and its true labels."""
    block_size = node_count / block_count
    probabilities = internal_degree / (block_size - 1), external_degree / (node_count - block_size)
    case = hiclear.simulate_network(nodes=node_count, communities=block_count, planted=probabilities, seed=seed)
    return case.views[0], get_labels(case.truth)


def score_cases(cases, method):
    """Return the NMI of the labels `method(case)` for each case."""
    return np.array([scorer.nmi(get_labels(case.truth), method(case)) for case in cases])


def read_real_network(name):
    network_path, labels_path = (DATA / "networks" / file_name for file_name in REAL_NETWORK_FILES[name])
    views = read_views([network_path])
    truth = pd.read_csv(labels_path, sep="\t", dtype=str, index_col=0).iloc[:, 0][views.names.astype(str)]
    return to_dense_network(views.matrices[0]), pd.factorize(truth)[0]


def print_real_networks():
    columns = "C given", "C automatic", "Its C", "Paper preset, C given", "Infomap", "Leiden", "Spectral, C given"
    print_heading("Network", *columns)
    for name, (file_name, _) in REAL_NETWORK_FILES.items():
        path = DATA / "networks" / file_name
        matrix, truth = read_real_network(name)
        count = len(set(truth))
        given_runs = [run_hiclear(path, count, seed=seed) for seed in SEEDS]
        automatic_runs = [run_hiclear(path, seed=seed) for seed in SEEDS]
        cells = []
        for runs in (given_runs, automatic_runs):
            scores = [scorer.nmi(truth, labels) for labels in runs]
            cells.append(f"{scores[0]:.3f} ({min(scores):.3f} to {max(scores):.3f})")
        cells.append(f"{automatic_runs[0].max() + 1} of {count}")
        preset_labels = run_hiclear(path, count, preset="paper")
        baselines = preset_labels, run_infomap(matrix), run_leiden(matrix), run_spectral(matrix, count)
        print_row(name, *cells, *(scorer.nmi(truth, labels) for labels in baselines))


def print_blocks():
    print_heading("Simulation", "C given", "C automatic", "Infomap", "Leiden", "Spectral, C given")
    settings = {f"600 nodes, 8 blocks, σ = {noise:g}": {"noise": noise} for noise in (1.5, 2, 2.5)}
    settings["Unweighted, 500 nodes, 5 blocks"] = {"nodes": 500, "communities": 5, "planted": (0.2, 0.02)}
    for name, options in settings.items():
        cases = simulate_cases(**options)
        count = options.get("communities", 8)
        methods = (
            lambda case, count=count: run_hiclear(case.views, count),
            lambda case: run_hiclear(case.views),
            lambda case: run_infomap(case.views[0]),
            lambda case: run_leiden(case.views[0]),
            lambda case, count=count: run_spectral(to_dense_network(case.views[0]), count),
        )
        print_row(name, *(score_cases(cases, method) for method in methods))


def print_sparse_graphs():
    print_heading("Graph", "Edges between", "C", "hiclear", "Infomap", "Leiden")
    graphs = {
        f"LFR, {node_count:,} nodes, μ = {mixing:g}": create_lfr_graph(node_count, mixing, *shape)
        for node_count, shape in ((5000, (15, 10, 60)), (1000, (20, 20, 100)))
        for mixing in np.arange(1, 8) / 10
    }
    graphs["A ring of 300 cliques of ten"] = create_ring_of_cliques(300, 10)
    graphs["20,000 nodes in blocks of 25"] = simulate_sparse_blocks(20_000, 800, 13.5, 4.5)
    graphs["4,000 nodes in 8 weak blocks"] = simulate_sparse_blocks(4000, 8, 7, 9)
    for name, (matrix, truth) in graphs.items():
        rows, columns = matrix.nonzero()
        cells = (
            f"{scorer.nmi(truth, labels):.3f}, {adjusted_mutual_info_score(truth, labels):.2f} ({labels.max() + 1})"
            for labels in (method(matrix) for method in (run_hiclear, run_infomap, run_leiden))
        )
        print_row(name, f"{(truth[rows] != truth[columns]).mean():.0%}", len(set(truth)), *cells)


def print_counts():
    def count_in_gaussian(dimensions, seed):
        points = np.random.default_rng(seed).normal(size=(1000, dimensions))
        return hiclear.NetworkDenoiser().fit(points).n_clusters_

    def count_in_blobs(dimensions, seed):
        points, _ = make_blobs(900, centers=20 * np.eye(3, dimensions), random_state=seed)
        return hiclear.NetworkDenoiser().fit(points).n_clusters_

    def count_in_small_blocks(seed):
        case = hiclear.simulate_network(nodes=120, communities=12, planted=(0.8, 0.035), seed=seed)
        return run_hiclear(case.views).max() + 1

    cases = {
        f"1,000 points from one Gaussian, {d}-dimensional": (1, partial(count_in_gaussian, d)) for d in (1, 2, 10, 100)
    }
    cases |= {f"Three far-apart blobs, {d}-dimensional": (3, partial(count_in_blobs, d)) for d in (2, 10)}
    cases["12 blocks of 10, with edges at 0.8 inside and 0.035 outside"] = 12, count_in_small_blocks
    print_heading("Input", "C", "Draws in which it is found")
    for name, (true_count, estimate_count) in cases.items():
        print_row(name, true_count, f"{sum(estimate_count(seed) == true_count for seed in range(500, 510))} of 10")


def generate_denoising_cases():
    yield from ((name, read_real_network(name)) for name in REAL_NETWORK_FILES)
    for noise in (1.5, 2.5):
        case = hiclear.simulate_network(noise=noise)
        yield f"600 nodes, 8 blocks, σ = {noise:g}", (case.views[0], get_labels(case.truth))
    for mixing in (0.3, 0.5):
        yield f"LFR, 1,000 nodes, μ = {mixing:g}", create_lfr_graph(1000, mixing, 20, 20, 100)


def format_network_scores(matrix, truth):
    """Format the average precision and AUC of the weights as predictors of a shared community, and Leiden's NMI."""
    rows, columns = np.triu_indices(len(truth), 1)
    is_internal = truth[rows] == truth[columns]
    weights = sparse.csr_array(matrix).toarray()[rows, columns]
    scores = (
        average_precision_score(is_internal, weights),
        roc_auc_score(is_internal, weights),
        scorer.nmi(truth, run_leiden(matrix)),
    )
    return ", ".join(f"{score:.2f}" for score in scores)


def print_denoised_networks():
    print_heading("Average precision, AUC, Leiden's NMI", "Raw", "15 strongest edges", "Denoised")
    for name, (matrix, truth) in generate_denoising_cases():
        pattern = SparsityPattern.from_union([matrix])
        strongest_edges = select_strongest_edges(pattern, pattern.flatten_matrix(matrix), 15)
        networks = matrix, strongest_edges, hiclear.network(matrix).matrix
        print_row(name, *(format_network_scores(network, truth) for network in networks))


@contextmanager
def disable_solver_iterations():
    with patch.object(denoising, "_ITERATION_COUNT", 0), patch.object(diffuse, "_ITERATION_COUNT", 0):
        yield


def print_iterations():
    """Print the effect of the paper's solver, by running with and without its iterations."""
    print_heading(
        "Network", "Labels' NMI, 0 iterations", "2 iterations", "Denoised network, 0 iterations", "2 iterations"
    )
    for name, (matrix, truth) in generate_denoising_cases():
        with disable_solver_iterations():
            ablated = hiclear.network(matrix)
        results = ablated, hiclear.network(matrix)
        label_scores = (scorer.nmi(truth, get_labels(result.communities)) for result in results)
        print_row(name, *label_scores, *(format_network_scores(result.matrix, truth) for result in results))
    print_heading("Elements", "NMI between 0 and 2 iterations", "At an Arrowhead end, 0 iterations", "2 iterations")
    for case in ("gm12878_chr21_10kb", "gm12878_chr22_50kb_primary"):
        path = DATA / "maps" / f"{case}.cool"
        with disable_solver_iterations():
            ablated = hiclear.elements(path, states=STATES).communities
        tables = ablated, hiclear.elements(path, states=STATES).communities
        agreement = scorer.nmi(*map(get_labels, tables))
        print_row(case, agreement, *(f"{compute_arrowhead_precision(table, case):.0%}" for table in tables))


def compute_arrowhead_precision(table, case):
    reference = scorer.reference(case, "arrowhead")
    evaluation = hiclear.evaluate(table, reference=reference, tolerance=scorer.tolerance_bp(case))
    return evaluation.scores["boundary_precision"]


def print_several_views():
    print_heading("Views", "C", "Fused", "The first view alone", "Equal weights", "α", "Lowest α on the noise")
    settings = {
        "σ = 2.5, 2.5, 3 and pure noise": {"communities": 8, "noise": (2.5, 2.5, 3)},
        "σ = 2 and pure noise (500 nodes, 5 blocks)": {"nodes": 500, "communities": 5, "noise": 2},
    }
    for name, options in settings.items():
        cases = simulate_cases(noise_views=1, **options)
        for count in (options["communities"], None):
            results = {case: hiclear.network(case.views, communities=count) for case in cases}
            alpha = np.array([result.alpha for result in results.values()])
            print_row(
                name,
                "given" if count else "automatic",
                score_cases(cases, lambda case, results=results: get_labels(results[case].communities)),
                score_cases(cases, lambda case, count=count: run_hiclear(case.views[0], count)),
                score_cases(cases, lambda case, count=count: run_hiclear(sum(case.views), count)),
                ", ".join(f"{weight:.2f}" for weight in alpha.mean(axis=0)),
                f"{(alpha.argmin(axis=1) == alpha.shape[1] - 1).sum()} of {len(cases)}",
            )


def print_links():
    print_heading(
        "Links on 3% of the pairs in blocks", "C", "Without", "With", "Change", "Change with as many wrong links"
    )
    for noise, count in ((2.5, 8), (2.5, None), (3, 8)):
        true_link_cases = simulate_cases(noise=noise, links=0.03)
        wrong_link_cases = simulate_cases(noise=noise, wrong_links=0.03)  # the views are the same
        unlinked_scores = score_cases(true_link_cases, lambda case, count=count: run_hiclear(case.views, count))
        linked_scores = [
            score_cases(cases, lambda case, count=count: run_hiclear(case.views, count, links=case.links))
            for cases in (true_link_cases, wrong_link_cases)
        ]
        changes = (f"{(scores - unlinked_scores).mean():+.3f}" for scores in linked_scores)
        print_row(f"σ = {noise:g}", "given" if count else "automatic", unlinked_scores, linked_scores[0], *changes)


def print_replicated_elements():
    print_heading("chr22 elements", "Communities, primary", "Communities, replicate", "NMI between them")
    for name, count in {"C automatic": None, "C = 100": 100}.items():
        paths = (DATA / "maps" / f"gm12878_chr22_50kb_{experiment}.cool" for experiment in ("primary", "replicate"))
        results = (hiclear.elements(path, states=STATES, communities=count, processes=1) for path in paths)
        primary, replicate = (get_labels(result.communities) for result in results)
        print_row(name, primary.max() + 1, replicate.max() + 1, scorer.nmi(primary, replicate))


def time_call(function, *arguments):
    """Return the result of the call, and its wall and CPU time in seconds."""
    wall_start = time.perf_counter()
    cpu_start = time.process_time()
    result = function(*arguments)
    return result, time.perf_counter() - wall_start, time.process_time() - cpu_start


def print_dense_speed():
    print_heading("5,000 dense nodes, C = 10", "Seconds", "CPU seconds", "NMI")
    case = hiclear.simulate_network(nodes=5000, communities=10)
    methods = {"hiclear": run_hiclear, "SpectralClustering": run_scikit_learn}
    for method in methods.values():  # warm up imports and compiled functions
        method(case.views[0][:600, :600], 10)
    repeats = [[time_call(method, case.views[0], 10) for method in methods.values()] for _ in range(3)]
    for name, timings in zip(methods, zip(*repeats, strict=True), strict=True):
        labels, wall_seconds, cpu_seconds = zip(*timings, strict=True)
        print_row(name, np.median(wall_seconds), np.median(cpu_seconds), scorer.nmi(get_labels(case.truth), labels[0]))


def print_sparse_speed():
    """Time whole processes, from an edge list to output files. The NMI is hiclear's, as the scorer's is dense."""
    print_heading(
        "Edge list to result, C automatic", "hiclear", "Its NMI", "Infomap", "Its NMI", "hiclear over Infomap"
    )
    for node_count, block_count, *degrees in TIMED_GRAPHS:
        matrix, truth = simulate_sparse_blocks(node_count, block_count, *degrees, seed=7)
        with tempfile.TemporaryDirectory() as temporary_directory:
            edges_path = Path(temporary_directory, "edges.tsv")
            result_directory = Path(temporary_directory, "result")
            modules_path = Path(temporary_directory, "modules.txt")
            np.savetxt(edges_path, np.column_stack(sparse.triu(matrix).nonzero()), "%d", "\t")
            hiclear_process = Job("network", edges_path, output=result_directory).time_process
            infomap_process = partial(time_command, sys.executable, "-c", INFOMAP_SCRIPT, edges_path, modules_path)
            repeat_count = 1 if node_count > 100_000 else 3
            hiclear_cost, infomap_cost = measure_medians(repeat_count, hiclear_process, infomap_process)
            communities = pd.read_csv(result_directory / "communities.tsv", sep="\t")
            hiclear_nmi = compute_nmi(truth[communities["node"]], get_labels(communities))
            infomap_nmi = compute_nmi(truth, np.loadtxt(modules_path, int))
        name = f"{node_count:,} nodes, {matrix.nnz // 2:,} edges, {block_count:,} blocks"
        print_row(name, hiclear_cost, hiclear_nmi, infomap_cost, infomap_nmi, hiclear_cost.format_ratio(infomap_cost))


ACCURACY_TABLES = (
    print_real_networks,
    print_blocks,
    print_sparse_graphs,
    print_counts,
    print_several_views,
    print_links,
    print_denoised_networks,
    print_iterations,
    print_replicated_elements,
)
SPEED_TABLES = (print_dense_speed, print_sparse_speed)


def main():
    tables = {function.__name__.removeprefix("print_"): function for function in (*ACCURACY_TABLES, *SPEED_TABLES)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speed", action="store_true", help="measure time and memory instead of accuracy")
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"only these: {', '.join(tables)}")
    options = parser.parse_args()
    default_tables = SPEED_TABLES if options.speed else ACCURACY_TABLES
    for print_table in [tables[name] for name in options.tables] or default_tables:
        print_table()


if __name__ == "__main__":
    main()
