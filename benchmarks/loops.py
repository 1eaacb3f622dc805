"""The accuracy of `loops` on real and simulated maps:  python benchmarks/loops.py [TABLE...]

The tables are `yardstick`, `calibration`, `split` and `speed`. All but `calibration` need ../shared.
"""

import sys
import time
from pathlib import Path

import cooler
import numpy as np
from markdown_tables import print_heading, print_row
from scipy import sparse
from scipy.spatial import KDTree
from speed_inputs import Inputs
from yardstick import DATA, SHARED

import hiclear

FDRS = (0.05, 0.15)
SEEDS = range(4)


def get_centers(table):
    return (table[["start1", "start2"]].to_numpy() + table[["end1", "end2"]].to_numpy()) / 2


def print_yardstick():
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(SHARED / "yardstick"))
    import loops as scorer

    sensitivities = []

    def call_loops(map_path):
        sensitivities.append(hiclear.loops(map_path, output=map_path.parent / "loops").run["completeness"])
        return map_path.parent / "loops" / "loops.bedpe"

    table = scorer.score_caller(call_loops)
    print_heading("Map", "Calls", "Precision", "Recall", "F1", "ChIA-PET", "Convergent", "Estimated sensitivity")
    for (name, row), sensitivity in zip(table.iterrows(), sensitivities, strict=True):
        print_row(name, int(row["calls"]), *row[["precision", "recall", "f1", "chiapet", "convergent"]], sensitivity)
    print("\n" + "  ".join(f"{name} {value:.3f}" for name, value in scorer.summarize_scores(table).items()))


def print_calibration():
    """Half of the domains have a loop at the corner, and a third of their edges a stripe."""
    rate_headings = [heading for fdr in FDRS for heading in (f"Calls at {fdr}", "False")]
    print_heading("Bins", "Contacts per bin", *rate_headings, "Recall", "Estimated", "Calls with no loops")
    for resolution_bp, depth in [
        *((10_000, depth) for depth in (300, 1500, 10_000)),
        *((25_000, depth) for depth in (1500, 10_000)),
        (1000, 1500),
    ]:
        scale = min(1, resolution_bp / 10_000)
        lengths = {"length": 60e6, "smallest": 150e3, "largest": 900e3}
        options = {name: int(length * scale) for name, length in lengths.items()}
        options |= {"resolution": resolution_bp, "depth": depth, "stripes": 0.33, "pixel_noise": 0.05}
        q_values = []
        is_false = []
        sensitivities = []
        planted_count = 0
        null_count = 0
        for seed in SEEDS:
            simulated = hiclear.simulate_map(**options, loops=0.5, seed=seed)
            result = hiclear.loops(simulated.map, resolution=resolution_bp)
            distances_bp, _ = KDTree(get_centers(simulated.loops)).query(get_centers(result.loops), p=np.inf)
            q_values += result.loops["q_value"].tolist()
            is_false += (distances_bp > 2 * resolution_bp).tolist()
            sensitivities.append(result.run["completeness"])
            planted_count += len(simulated.loops)
            null_map = hiclear.simulate_map(**options, seed=seed).map
            null_count += len(hiclear.loops(null_map, resolution=resolution_bp).loops)
        selections = [np.array(is_false, bool)[np.array(q_values) <= fdr] for fdr in FDRS]
        rates = [cell for errors in selections for cell in (len(errors), errors.sum() / max(len(errors), 1))]
        recall = (len(is_false) - sum(is_false)) / planted_count
        print_row(f"{resolution_bp // 1000} kb", depth, *rates, recall, np.array(sensitivities), null_count)


def print_split_halves():
    """Call loops in one sample of the reads, and measure them, and shifted copies, in the other reads."""
    headings = ("Calls", "Enrichment over 1.2", "Shifted", "Odds ratio over 1", "Shifted")
    print_heading("Map", "Fraction of the reads", *headings)
    for name, denominators in (("loops/gm12878_chr1_10kb", (2, 16, 64)), ("maps/gm12878_chr20_25kb", (2, 16, 64))):
        source = cooler.Cooler(str(DATA / f"{name}.cool"))
        pixels = source.pixels()[:]
        bins = (pixels["bin1_id"], pixels["bin2_id"])
        for denominator in denominators:
            sampled = np.random.default_rng(0).binomial(pixels["count"], 1 / denominator)
            first, second = (
                sparse.coo_array((counts, bins), source.shape) for counts in (sampled, pixels["count"] - sampled)
            )
            loops = hiclear.loops(first, resolution=source.binsize).loops
            anchors = loops[["start1", "end1", "start2", "end2"]]
            called, shifted = (
                hiclear.loops(
                    second,
                    resolution=source.binsize,
                    loop_list=(anchors + shift_bp).assign(chrom1=loops["chrom"], chrom2=loops["chrom"]),
                ).loops.dropna()
                for shift_bp in (0, 500_000)
            )
            fractions = [
                (table[column] > minimum).to_numpy()
                for column, minimum in (("enrichment", 1.2), ("odds_ratio", 1))
                for table in (called, shifted)
            ]
            print_row(Path(name).name, f"1/{denominator}", len(loops), *fractions)


def print_speed():
    """Time both commands on the yardstick's synthetic genome of 200 million contacts at 10 kb."""
    path = Inputs(Path("build/benchmark")).get_genome()
    print_heading("Command", "CPU seconds", "Wall seconds")
    for function in (hiclear.call, hiclear.loops):
        function(path, chrom="chr21")  # compiles the kernels
        cpu_start = time.process_time()
        wall_start = time.perf_counter()
        function(path)
        print_row(function.__name__, time.process_time() - cpu_start, time.perf_counter() - wall_start)


TABLES = {
    "yardstick": print_yardstick,
    "calibration": print_calibration,
    "split": print_split_halves,
    "speed": print_speed,
}

if __name__ == "__main__":
    for table_name in sys.argv[1:] or TABLES:
        TABLES[table_name]()
