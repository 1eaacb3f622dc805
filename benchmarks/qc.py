"""The tables of docs/qc.md:  python benchmarks/qc.py [similarity] [depth] [decay] [ligation] [speed]

They need the data in ../shared. `decay` and `speed` also need cooltools in build/peer, which `make benchmark` installs.
"""

import argparse
import shutil
import subprocess
import sys
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import cooler
import numpy as np
import pandas as pd
from markdown_tables import print_heading, print_row
from stopwatch import Job, measure_medians, time_command
from yardstick import DATA, SHARED

import hiclear

sys.dont_write_bytecode = True
sys.path.insert(0, str(SHARED / "yardstick"))
reproducibility = import_module("reproducibility")

BUILD = Path(__file__).resolve().parents[1] / "build"
# No constant of the similarity was chosen on these. The last item is the downsampling factor.
HELD_OUT_PAIRS = [
    ("pairs/imr90_chr21_40kb_hic050", "maps/imr90_chr21_40kb", True, 16),
    ("pairs/cattle_chr25_50kb_animal1", "pairs/cattle_chr25_50kb_animal2", True, 64),
    ("pairs/hct116_chr22_50kb_washout040min", "maps/gm12878_chr22_50kb_replicate", False, 8),
    ("pairs/hct116_chr22_50kb_washout060min", "pairs/lcl_chr22_40kb_hg00512_rep2", False, 2),
    ("maps/gm12878_chr21_10kb", "maps/imr90_chr21_40kb", False, 16),
]
DECAY_MAPS = [
    "maps/gm12878_chr20_25kb",
    "maps/k562_chr21_25kb_1of8",
    "pairs/hepg2_chr17_20kb_rep1",
    "pairs/flyembryo_chrX_25kb_wt",
    "pairs/lcl_chr22_40kb_hg00512_rep1",
    "compartments/gm12878_chr17to22_cistrans_100kb",
]


def compute_similarity(first, second):
    return hiclear.qc([first, second]).similarity["similarity"].item()


def print_similarity(options):
    held_out = [(DATA / f"{first}.cool", DATA / f"{second}.cool", *rest) for first, second, *rest in HELD_OUT_PAIRS]
    for label, pairs in (("The yardstick", reproducibility.get_benchmark_pairs()), ("Held out", held_out)):
        table = reproducibility.measure_pairs(compute_similarity, pairs)
        print_heading(label, "Replicates", "All reads", "One downsampled", "Both downsampled")
        for row in table.itertuples(index=False):
            print_row(row.pair, "Yes" if row.is_replicate else "No", row.full, row.unequal, row.low)
        print(
            "\n" + ", ".join(f"{name} {value:.3f}" for name, value in reproducibility.score_similarities(table).items())
        )


def print_depth(options):
    """How often the interval of a downsampled pair holds the value from all reads."""
    rng = np.random.default_rng(0)
    print_heading("Pair", "Downsampled by", "All reads", "Mean of 20", "Intervals that hold the first")
    for first, second, _, factor in HELD_OUT_PAIRS[1:3]:
        maps = [cooler.Cooler(str(DATA / f"{name}.cool")) for name in (first, second)]
        counts = [np.triu(contact_map.matrix(balance=False)[:]) for contact_map in maps]
        expected = compute_similarity(*maps)
        estimates = pd.concat(
            hiclear.qc([rng.binomial(matrix, 1 / factor) for matrix in counts], resolution=maps[0].binsize).similarity
            for _ in range(20)
        )
        is_covered = (estimates["lower"] <= expected) & (expected <= estimates["upper"])
        print_row(f"{first} {second}", factor, expected, estimates["similarity"].mean(), f"{is_covered.sum()} of 20")


def print_decay(options):
    print_heading("Map", "P(s): median difference", "Largest", "Slope: median difference", "Largest")
    for name in DECAY_MAPS:
        with TemporaryDirectory() as directory:
            path = shutil.copyfile(DATA / f"{name}.cool", Path(directory, "map.cool"))
            cooler.balance_cooler(cooler.Cooler(str(path)), store=True)
            command = options.cooltools, "expected-cis", path, "--ignore-diags=2", "--smooth", "--aggregate-smoothed"
            subprocess.run([*command, "-o", f"{directory}/peer.tsv"], check=True, capture_output=True)
            peer = pd.read_csv(f"{directory}/peer.tsv", sep="\t").query("n_valid > 0 and dist >= 2")
        peer = peer.groupby("dist_bp")["balanced.avg.smoothed.agg"].first()
        curve = hiclear.qc(DATA / f"{name}.cool").contact_decay
        curve = curve[curve["distance"] <= peer.index.max() / 2]
        expected = np.log(peer[curve["distance"]].to_numpy())
        differences = abs(curve["probability"] / np.exp(expected) - 1)
        slopes = abs(curve["slope"] - np.gradient(expected, np.log(curve["distance"])))
        print_row(
            Path(name).name, f"{differences.median():.1%}", f"{differences.max():.1%}", slopes.median(), slopes.max()
        )


def print_ligation(options):
    """Replace a part of a real map's contacts by random ones, which follow the bins' coverage."""
    contact_map = cooler.Cooler(str(DATA / f"{DECAY_MAPS[-1]}.cool"))
    counts = contact_map.matrix(balance=False)[:].astype(float)
    coverage = counts.sum(axis=1) + np.diag(counts)
    random_counts = np.triu(np.outer(coverage, coverage), 1)
    random_counts *= np.triu(counts).sum() / random_counts.sum()
    print_heading("Random contacts added", "Estimate", "Expected from the first row")
    baseline = None
    for fraction in (0, 0.1, 0.3):
        mixture = np.random.default_rng(0).poisson(((1 - fraction) * np.triu(counts) + fraction * random_counts) / 100)
        rows, columns = np.nonzero(mixture)
        pixels = pd.DataFrame({"bin1_id": rows, "bin2_id": columns, "count": mixture[rows, columns]})
        with TemporaryDirectory() as directory:
            cooler.create_cooler(f"{directory}/map.cool", contact_map.bins()[:], pixels)
            estimate = hiclear.qc(f"{directory}/map.cool").samples["random_ligation_fraction"].item()
        baseline = baseline or estimate
        print_row(f"{fraction:.0%}", estimate, fraction + (1 - fraction) * baseline)


def print_speed(options):
    from speed_inputs import Inputs

    genome = Inputs(options.work).get_genome()
    output = options.work / "qc"
    Job("qc", DATA / f"{DECAY_MAPS[0]}.cool", output=output).time_process()  # fills the compile cache
    print_heading("Genome at 10 kb, 200 M contacts", "Cores", "`cooltools expected-cis`", "`hiclear qc`", "Faster by")
    for cores in (1, 2):
        command = options.cooltools, "expected-cis", genome, "--ignore-diags=2", "-p", cores, "-o", f"{output}.tsv"
        job = Job("qc", genome, output=output, processes=cores)
        peer_cost, cost = measure_medians(options.repeats, partial(time_command, *command), job.time_process)
        print_row("One library", cores, peer_cost, cost, peer_cost.format_ratio(cost))
    many_cost = Job("qc", *[genome] * 8, output=output, processes=2).time_process()
    print_row("Eight libraries", 2, "", many_cost, f"{many_cost.format_ratio(cost)} the time of one")


TABLES = {
    "similarity": print_similarity,
    "depth": print_depth,
    "decay": print_decay,
    "ligation": print_ligation,
    "speed": print_speed,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", choices=TABLES, help="By default all.")
    parser.add_argument("--cooltools", type=Path, default=BUILD / "peer/bin/cooltools")
    parser.add_argument("--work", type=Path, default=BUILD / "benchmark", help="Where the synthetic genome is kept.")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    for table_name in arguments.tables or TABLES:
        TABLES[table_name](arguments)
