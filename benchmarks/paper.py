"""The paper's experiments, on simulations and on GM12878:  python benchmarks/paper.py"""

import numpy as np
import pandas as pd
from markdown_tables import print_heading, print_row
from networks import (
    STATES,
    compute_arrowhead_precision,
    run_hiclear,
    run_louvain,
    run_spectral,
    score_cases,
    simulate_cases,
    to_dense_network,
)
from yardstick import DATA

import hiclear
from hiclear.analyses.elements.defaults import ELEMENT_STATES, REACH
from hiclear.analyses.elements.networks import map_links_to_pairs
from hiclear.analyses.elements.reading import ContactView, read_element_contacts, read_elements, select_resolutions
from hiclear.analyses.simulate_network.defaults import COMMUNITIES
from hiclear.core.intervals import NO_INTERVALS
from hiclear.core.lengths import parse_length
from hiclear.graph.paper import DEFAULT_NEIGHBOUR_COUNT
from hiclear.io.maps.map_set import open_maps, read_cis_links
from hiclear.solver.links import normalize_link_scores
from hiclear.solver.parameters import compute_link_reward, estimate_beta

NOISE_LEVELS = (0.5, 1, 2, 3, 4)
CAPTURE_LINKS = DATA / "annotation" / "gm12878_capture_links.bedpe.gz"
CTCF = DATA / "annotation" / "gm12878_ctcf.narrowPeak.gz"
H3K27AC = DATA / "annotation" / "lcl_h3k27ac_10_individuals_chr22.tsv.gz"
SIGNAL_BY_MAP = {"gm12878_chr21_10kb": None, "gm12878_chr22_50kb_primary": H3K27AC}
CTCF_TOLERANCE = "10kb"  # at the default of 25 kb, most of the chromosome is near a peak


def build_baseline_network(views, links):
    """Return the mean of `views`, plus the reward that the preset gives to `links` at full weight."""
    matrix = sum(map(to_dense_network, views)) / len(views)
    if links is None:
        return matrix
    beta = estimate_beta(matrix.ravel(), np.arange(len(matrix) + 1) * len(matrix), DEFAULT_NEIGHBOUR_COUNT)
    return matrix + compute_link_reward(beta, DEFAULT_NEIGHBOUR_COUNT) * to_dense_network(links)


def print_noise_curves():
    simulators = {
        "One network": lambda noise: simulate_cases(noise=noise),
        "Three and one of pure noise": lambda noise: simulate_cases(noise=[noise] * 3, noise_views=1),
        "One, with links": lambda noise: simulate_cases(noise=noise, links=0.03),
    }
    methods = {
        "Defaults": lambda case: run_hiclear(case.views, COMMUNITIES, links=case.links),
        "Paper preset": lambda case: run_hiclear(case.views, COMMUNITIES, links=case.links, preset="paper"),
        "Louvain": lambda case: run_louvain(build_baseline_network(case.views, case.links)),
        "Spectral": lambda case: run_spectral(build_baseline_network(case.views, case.links), COMMUNITIES),
    }
    print_heading("Input", "σ", *methods)
    for name, simulate in simulators.items():
        for noise in NOISE_LEVELS:
            cases = simulate(noise)
            method_scores = (score_cases(cases, method) for method in methods.values())
            print_row(
                name, f"{noise:g}", *(f"{scores.mean():.2f} ± {scores.std(ddof=1):.2f}" for scores in method_scores)
            )


def read_paper_networks(path):
    """Return the SQRTVC networks of the elements, which are the preset's input, and the matrix of link scores."""
    maps = open_maps(path, resolution=None, chrom=None, region=None, bins=None)
    ((chrom, (elements, _)),) = read_elements(STATES, ELEMENT_STATES, maps).items()
    views = [ContactView(maps.maps[0], chrom, resolution_bp) for resolution_bp in select_resolutions(maps, [])[0]]
    pairs, contacts = read_element_contacts(views, elements, parse_length(REACH), NO_INTERVALS, correct_decay=False)
    anchors, link_scores = read_cis_links(CAPTURE_LINKS, maps)[chrom]
    pair_scores, _ = map_links_to_pairs(elements, pairs, anchors, normalize_link_scores(link_scores))
    return [pairs.to_matrix(values) for values in contacts], pairs.to_matrix(pair_scores)


def run_louvain_for_count(matrix, count):
    """Bisect Louvain's resolution, and return the labels whose community count is closest to `count`."""
    min_resolution = 1.0
    max_resolution = 256.0
    partitions = []
    for _ in range(8):
        resolution = np.sqrt(min_resolution * max_resolution)
        partitions.append(run_louvain(matrix, resolution))
        if partitions[-1].max() + 1 < count:
            min_resolution = resolution
        else:
            max_resolution = resolution
    return min(partitions, key=lambda labels: abs(labels.max() + 1 - count))


def generate_element_communities(path):
    """Yield each method's name, links file and table. The default method without links sets the community count."""
    views, link_matrix = read_paper_networks(path)
    default_table = hiclear.elements(path, states=STATES).communities
    count = int(default_table["community"].max()) + 1
    assigned = np.flatnonzero(default_table["community"] >= 0)

    def build_table(labels):
        return default_table.assign(community=pd.Series(labels, assigned).reindex(default_table.index, fill_value=-1))

    for links in (None, CAPTURE_LINKS):
        matrix = build_baseline_network(views, link_matrix if links else None)[np.ix_(assigned, assigned)]
        preset_result = hiclear.elements(path, states=STATES, links=links, communities=count, preset="paper")
        yield "Defaults", links, hiclear.elements(path, states=STATES, links=links).communities
        yield "Paper preset", links, preset_result.communities
        yield "Louvain", links, build_table(run_louvain_for_count(matrix, count))
        yield "Spectral", links, build_table(run_spectral(matrix, count))
    yield "Equal runs of elements", None, build_table(np.arange(len(assigned)) * count // len(assigned))


def print_elements():
    for case, signal in SIGNAL_BY_MAP.items():
        ratio_columns = ["R absolute (shifted)", "R signed (shifted)"] if signal else []
        print_heading(
            case, "Capture-C", "Communities", "Boundaries", "CTCF (chance)", "At an Arrowhead end", *ratio_columns
        )
        for method, links, table in generate_element_communities(DATA / "maps" / f"{case}.cool"):
            scores = hiclear.evaluate(table, ctcf=CTCF, signal=signal, tolerance=CTCF_TOLERANCE).scores
            cells = [f"{scores['ctcf_percent']:.1f}% ({scores['ctcf_percent_by_chance']:.1f}%)"]
            cells.append(f"{compute_arrowhead_precision(table, case):.0%}")
            if signal:
                cells += [f"{scores[name]:.3f} ({scores[f'{name}_shifted']:.3f})" for name in ("r_absolute", "r")]
            print_row(method, "yes" if links else "no", scores["communities"], scores["boundaries"], *cells)


if __name__ == "__main__":
    print_noise_curves()
    print_elements()
