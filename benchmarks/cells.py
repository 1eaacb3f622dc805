"""The tables of docs/cells.md:  python benchmarks/cells.py [accuracy] [simulated] [speed] [scaling]

`accuracy` and `speed` need the data in ../shared.
"""

import argparse
import runpy
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from markdown_tables import print_heading, print_row
from sklearn.metrics import adjusted_rand_score
from stopwatch import HICLEAR, Job, measure_medians, time_command
from yardstick import SHARED

import hiclear

SEEDS = (0, 1, 2)
SIMULATED_SEEDS = (10, 11, 12)  # no constant was chosen on these
SIMULATIONS = {
    "Three types": {},
    "700 contacts per cell": {"contacts": 700, "cell_counts": (100, 100, 100)},
    "Twelve types": {"cell_counts": (30,) * 12},
    "Types of 200, 60 and 10 cells": {"cell_counts": (200, 60, 10)},
    "Depths that differ 100-fold": {"depth_ratio": 100},
    "A strong gradient of P(s) in each type": {"compaction_std": 0.25},
    "One type, with that gradient": {"cell_counts": (200,), "compaction_std": 0.25},
    "Two batches with different bin biases": {"batch_effect": 0.3},
    "The same, with `--batch`": {"batch_effect": 0.3},
}
SCALING_CELL_COUNTS = (2500, 10_000)
COOLER_SCRIPT = """
import sys, cooler
for group in cooler.fileops.list_scool_cells(sys.argv[1]):
    cooler.Cooler(f"{sys.argv[1]}::{group}").pixels()[:]
"""


def load_yardstick():
    path = SHARED / "yardstick" / "cells.py"
    if not path.exists():
        sys.exit("Skipped: the real data and the yardstick in ../shared are absent.")
    return argparse.Namespace(**runpy.run_path(str(path)))


def print_accuracy(_directory):
    yardstick = load_yardstick()
    print_heading("Case", "ARI, number given", "ARI, automatic", "Clusters", "5-NN accuracy")
    for name, case in yardstick.CASES.items():
        scores = pd.DataFrame([yardstick.run_case(HICLEAR, yardstick.DATASET, case, seed) for seed in SEEDS])
        counts = ", ".join(map(str, scores.pop("cluster_count")))
        given, automatic, accuracy = scores.mean()
        print_row(f"`{name}`", given, automatic, counts, accuracy)


def print_simulated(_directory):
    print_heading("Simulation", "ARI, automatic", "Clusters")
    for name, options in SIMULATIONS.items():
        scores = []
        counts = []
        for seed in SIMULATED_SEEDS:
            simulated = hiclear.simulate_cells(**options, resolution="1Mb", seed=seed)
            batch = "batch" if "--batch" in name else None
            result = hiclear.cells(simulated.maps, labels=simulated.labels, batch=batch)
            scores.append(adjusted_rand_score(simulated.labels["type"], result.cells["cluster"]))
            counts.append(str(result.run["parameters"]["clusters"]))
        print_row(name, np.array(scores), ", ".join(counts))


def print_speed(directory):
    yardstick = load_yardstick()
    scool = directory / "full.scool"
    yardstick.write_case(yardstick.DATASET, yardstick.CASES["full"], 0, scool)
    read_with_cooler = partial(time_command, sys.executable, "-c", COOLER_SCRIPT, scool)
    job = Job("cells", scool, output=directory / "full")
    cooler_cost, cost = measure_medians(3, read_with_cooler, job.time_process)
    print_heading("cooler's read of the pixels", "`hiclear cells`", "Ratio")
    print_row(cooler_cost, cost, cost.format_ratio(cooler_cost))


def print_scaling(directory):
    print_heading("Cells", "`hiclear cells`", "ARI, automatic")
    for cell_count in SCALING_CELL_COUNTS:
        cell_counts = [cell_count * percent // 100 for percent in (40, 30, 20, 8, 2)]
        simulated = hiclear.simulate_cells(cell_counts=cell_counts, chromosomes=20, length="140Mb", resolution="1Mb")
        scool = directory / f"{cell_count}.scool"
        simulated.write(scool)
        cost = Job("cells", scool, output=directory / "scaling").time_process()
        clusters = hiclear.load(directory / "scaling").cells["cluster"]
        print_row(f"{cell_count:,}", cost, adjusted_rand_score(simulated.labels["type"], clusters))


TABLES = {"accuracy": print_accuracy, "simulated": print_simulated, "speed": print_speed, "scaling": print_scaling}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", choices=list(TABLES))
    with TemporaryDirectory() as temporary_directory:
        for table in parser.parse_args().tables or TABLES:
            TABLES[table](Path(temporary_directory))
