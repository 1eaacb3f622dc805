"""`call` on real maps, beside other tools and with parts switched off:  python benchmarks/accuracy.py [TABLE ...]"""

import sys
from contextlib import nullcontext
from unittest import mock

import cooler
import numpy as np
import pandas as pd
from markdown_tables import print_heading, print_row
from scipy import sparse
from yardstick import DATA, SHARED, load_scorer

import hiclear
from hiclear.analyses.call import fitted_constants

LINKS = DATA / "annotation" / "gm12878_capture_links.bedpe.gz"
FITTED_ON = ("gm12878_chr20", "imr90", "kc167")
OTHER_MAPS = ["gm12878_chr22_50kb_primary", "gm12878_chr22_50kb_replicate"]
VISIBLE_BLOCKS = {
    "pairs/hepg2_chr17_20kb_rep1": [(67.54, 68.62), (68.62, 70.54)],
    "maps/imr90_chr21_40kb": [(28.2, 30.4), (31.25, 32.45)],
    "maps/gm12878_chr20_25kb": [(47.92, 48.55), (6.08, 7.9)],
}
# For each, the constants that are changed and the options that are given.
ABLATIONS = {
    "The default": ({}, {}),
    "No solver iteration": ({"SOLVER_ITERATION_COUNT": 0}, {}),
    "Three iterations": ({"SOLVER_ITERATION_COUNT": 3}, {}),
    "Without the two broad scales": ({"INTRA_DOMAIN_STD": fitted_constants.INTRA_DOMAIN_STD[:1]}, {}),
    "Without the broadest scale": ({"INTRA_DOMAIN_STD": fitted_constants.INTRA_DOMAIN_STD[:2]}, {}),
    "No learned prior": ({"MAX_PRIOR_WEIGHT": 1}, {}),
    "Domain scores alone, with no fit": ({"FIT_WEIGHT": 0}, {}),
    "`--fdr 0.05`": ({}, {"fdr": 0.05}),
    "`--fdr 0.2`": ({}, {"fdr": 0.2}),
}
SCORES = {
    "f1": "Boundary F1",
    "explained": "Explained",
    "small_f1": "Small domains, F1",
    "large_recall": "Large, recall",
}
scorer = load_scorer()
peers = pd.read_csv(SHARED / "yardstick" / "peers.tsv", sep="\t")
best_peer = peers[~peers["tool"].isin(["sketch", "evenly spaced"])].groupby("case", sort=False)[list(SCORES)].max()


def get_map_path(case):
    return DATA / "maps" / f"{case}.cool"


def get_positions(result):
    return ((result.boundaries["start"] + result.boundaries["end"]) / 2).to_numpy()


def get_domain_intervals(result):
    return result.domains[["start", "end"]].to_numpy(float)


def score_case(case, source=None, **options):
    result = hiclear.call(get_map_path(case) if source is None else source, **options)
    measured = scorer.score_domains(case, get_domain_intervals(result)) | scorer.score_boundaries(
        case, get_positions(result)
    )
    well_formed = scorer.well_formed(get_domain_intervals(result), get_positions(result))
    return measured | {"explained": scorer.explained(case, get_domain_intervals(result)), "well_formed": well_formed}


def score_balanced_case(case):
    """Score the same map after iterative correction, with rows that sum to one."""
    raw = cooler.Cooler(str(get_map_path(case)))
    weights = sparse.diags_array(np.nan_to_num(cooler.balance_cooler(raw, max_iters=1000, tol=1e-4)[0]))
    balanced = sparse.triu(weights @ raw.matrix(balance=False, sparse=True)[:] @ weights)
    return score_case(case, balanced, resolution=raw.binsize, chrom=raw.chromnames[0])


def print_maps():
    print_heading("Map", "Boundaries", "Domains", *SCORES.values(), "At CTCF", "Well formed")
    ours = pd.DataFrame({case: score_case(case) for case in best_peer.index}).T.astype(float)
    fitted = ours.index.str.startswith(FITTED_ON)
    groups = {case: [case] for case in ours.index}
    groups |= {"Six fitted maps": ours.index[fitted], "Four others": ours.index[~fitted], "All ten": ours.index}
    for name, cases in groups.items():
        mean = ours.loc[cases].mean()
        peer = best_peer.loc[cases].mean()
        cells = (f"{mean[score]:.3f} ({peer[score]:.3f})" for score in SCORES)
        counts = (f"{mean[count]:.0f}" for count in ("boundaries", "domains"))
        print_row(name, *counts, *cells, f"{mean['ctcf_share']:.0%}", "yes" if mean["well_formed"] == 1 else "no")
    print_heading("Map", *SCORES.values())
    sources = {case: get_map_path(case) for case in OTHER_MAPS} | {
        "both, fused": [get_map_path(case) for case in OTHER_MAPS]
    }
    for name, source in sources.items():
        measured = score_case(name if name in OTHER_MAPS else OTHER_MAPS[0], source)
        print_row(name, *(float(measured[score]) for score in SCORES))


def print_ablations():
    print_heading("Setting", *SCORES.values())
    for name, (constants, options) in ABLATIONS.items():
        with mock.patch.multiple(fitted_constants, **constants) if constants else nullcontext():
            print_row(
                name, *pd.DataFrame([score_case(case, **options) for case in best_peer.index])[list(SCORES)].mean()
            )
    print_row("From balanced maps", *pd.DataFrame(map(score_balanced_case, best_peer.index))[list(SCORES)].mean())
    print_heading("Map", "Boundary F1", "With Capture-C links")
    for case in best_peer.index[best_peer.index.str.startswith("gm12878")]:
        print_row(case, score_case(case)["f1"], score_case(case, links=LINKS)["f1"])


def print_blocks():
    print_heading("Map", "Visible block (Mb)", "Nearest domain", "Its level")
    for name, visible_blocks in VISIBLE_BLOCKS.items():
        result = hiclear.call(DATA / f"{name}.cool")
        for block in visible_blocks:
            nearest = abs(get_domain_intervals(result) / 1e6 - block).max(axis=1).argmin()
            measured = "{:.2f}-{:.2f}".format(*get_domain_intervals(result)[nearest] / 1e6)
            print_row(name, "{}-{}".format(*block), measured, result.domains["level"][nearest])
    first, second = (get_domain_intervals(hiclear.call(DATA / f"pairs/hepg2_chr17_20kb_rep{k}.cool")) for k in (1, 2))
    close = sparse.csr_array(abs(first[:, None] - second).max(axis=2) <= 25_000)
    matched = np.count_nonzero(sparse.csgraph.maximum_bipartite_matching(close) >= 0)
    print(f"\nDomain F1 between the HepG2 replicates, within 25 kb: {2 * matched / sum(close.shape):.3f}")


def print_sensitivity():
    fractions = 8, 16, 32, 64, 128, 256
    print_heading("Estimated (found)", *(f"1/{fraction}" for fraction in fractions))
    full_maps = [get_map_path(case) for case in best_peer.index if "_1of" not in case]
    errors = []
    for source in [*full_maps, get_map_path(OTHER_MAPS[0]), DATA / "pairs/hepg2_chr17_20kb_rep2.cool"]:
        raw = cooler.Cooler(str(source))
        all_boundaries = get_positions(hiclear.call(source))
        cells = []
        for fraction in fractions:
            counts = sparse.triu(raw.matrix(balance=False, sparse=True)[:])
            counts.data = np.random.default_rng(fraction).binomial(counts.data, 1 / fraction)
            downsampled = hiclear.call(counts, resolution=raw.binsize)
            measured = np.mean(
                abs(all_boundaries[:, None] - get_positions(downsampled)).min(axis=1, initial=np.inf) <= 2 * raw.binsize
            )
            errors.append(abs(downsampled.run["completeness"] - measured))
            cells.append(f"{downsampled.run['completeness']:.2f} ({measured:.2f})")
        print_row(source.stem, *cells)
    print(f"\nThe error is {np.mean(errors):.3f} on average, and {max(errors):.3f} at most.")


if __name__ == "__main__":
    tables = {
        "maps": print_maps,
        "ablations": print_ablations,
        "blocks": print_blocks,
        "sensitivity": print_sensitivity,
    }
    for name in sys.argv[1:] or tables:
        tables[name]()
