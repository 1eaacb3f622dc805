"""The accuracy and speed of `hiclear compartments`, compared with cooltools.

python benchmarks/compartments.py [accuracy] [subcompartments] [replicates] [speed] [--cooltools PROGRAM]
"""

import argparse
import runpy
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

import cooler
import numpy as np
import pandas as pd
from markdown_tables import print_heading, print_row
from stopwatch import Job, measure_medians, time_command
from yardstick import DATA, SHARED, load_scorer

import hiclear
from hiclear.analyses.compartments import subcompartments

CIS_MAP = DATA / "compartments/gm12878_chr9to22_cis_100kb.cool"
TRANS_MAP = DATA / "compartments/gm12878_chr17to22_cistrans_100kb.cool"
MAP_PAIRS = {
    "HepG2 chr17": ("pairs/hepg2_chr17_20kb_rep1", "pairs/hepg2_chr17_20kb_rep2"),
    "GM12878 chr21": ("pairs/gm12878_chr21_40kb_hic001", "pairs/gm12878_chr21_40kb_hic002"),
    "GM12878 chr22": ("maps/gm12878_chr22_50kb_primary", "maps/gm12878_chr22_50kb_replicate"),
    "GM19238 chr22": ("pairs/lcl_chr22_40kb_gm19238_rep1", "pairs/lcl_chr22_40kb_gm19238_rep2"),
    "HG00512 chr22": ("pairs/lcl_chr22_40kb_hg00512_rep1", "pairs/lcl_chr22_40kb_hg00512_rep2"),
    "Two cattle, chr25": ("pairs/cattle_chr25_50kb_animal1", "pairs/cattle_chr25_50kb_animal2"),
    "GM12878 against IMR90, chr21": ("pairs/gm12878_chr21_40kb_hic001", "pairs/imr90_chr21_40kb_hic050"),
}
# The solver's constants under each ablation. At a very high temperature γ, the view weights α stay equal.
ABLATIONS = {
    "Default": {"GAMMA": subcompartments.GAMMA},
    "α held equal": {"GAMMA": 1e30},
    "No iterations, and so no α": {"ITERATION_COUNT": 0},
}


class Benchmark:
    def __init__(self, directory, cooltools):
        self.directory = directory
        self.cooltools = cooltools
        self.score = load_scorer().score_compartments

    def _downsample(self, source, factor):
        if factor == 1:
            return source
        path = self.directory / f"{source.stem}_{factor}.cool"
        if not path.exists():
            runpy.run_path(str(SHARED / "yardstick/thin.py"))["thin"](source, factor, path)
        return path

    def _balance(self, source):
        path = shutil.copyfile(source, self.directory / "balanced.cool")
        cooler.balance_cooler(cooler.Cooler(str(path)), cis_only=True, store=True)
        return path

    def _score_hiclear(self, source, factor):
        output_directory = self.directory / "hiclear"
        result = hiclear.compartments(self._downsample(source, factor), output=output_directory, force=True)
        return result, self.score(source, output_directory / "compartments.tsv")

    def _score_cooltools(self, source, factor):
        """Score the first eigenvector. It is phased by GC here, because `--phasing-track` fails under pandas 3."""
        balanced = self._balance(self._downsample(source, factor))
        subprocess.run(
            [self.cooltools, "eigs-cis", balanced, "-o", self.directory / "eigs"], check=True, capture_output=True
        )
        gc = pd.read_csv(DATA / "compartments/hg19_100kb_tracks.tsv.gz", sep="\t", usecols=["chrom", "start", "gc"])
        table = pd.read_csv(self.directory / "eigs.cis.vecs.tsv", sep="\t").dropna(subset="E1").merge(gc, how="left")
        signs = {chrom: np.sign(rows["E1"].corr(rows["gc"], "spearman")) for chrom, rows in table.groupby("chrom")}
        table["score"] = table["E1"] * table["chrom"].map(signs)
        table["label"] = np.where(table["score"] > 0, "A", "B")
        table.to_csv(self.directory / "cooltools.tsv", sep="\t", index=False)
        return self.score(source, self.directory / "cooltools.tsv")

    def measure_accuracy(self):
        measures = "A/B agreement", "Correlation with activity", "Wrong signs"
        print_heading("Reads", *measures, "Strength", *(f"cooltools: {name}" for name in measures if self.cooltools))
        for factor in (1, 256, 1024, 4096):
            result, scores = self._score_hiclear(CIS_MAP, factor)
            cooltools_scores = list(self._score_cooltools(CIS_MAP, factor).values())[:3] if self.cooltools else []
            print_row(
                f"1/{factor}",
                scores["ab"],
                scores["activity"],
                scores["flipped"],
                f"{result.strength:.2f}",
                *cooltools_scores,
            )

    def measure_subcompartments(self):
        factors = 1, 16, 128
        print_heading("Adjusted Rand index", *(f"1/{factor} of the reads" for factor in factors))
        for name, constants in ABLATIONS.items():
            with mock.patch.multiple(subcompartments, **constants):
                print_row(name, *(self._score_hiclear(TRANS_MAP, factor)[1]["sub_ari"] for factor in factors))
        cis_only = []
        for factor in factors:
            chroms = cooler.Cooler(str(TRANS_MAP)).chromnames
            hiclear.compartments(
                self._downsample(CIS_MAP, factor), chrom=chroms, output=self.directory / "hiclear", force=True
            )
            cis_only.append(self.score(TRANS_MAP, self.directory / "hiclear/compartments.tsv")["sub_ari"])
        print_row("No trans contacts", *cis_only)

    def measure_replicates(self):
        print_heading("Pair", "Bins", "Changed")
        for name, pair in MAP_PAIRS.items():
            result = hiclear.compare_compartments(*(DATA / f"{map_name}.cool" for map_name in pair))
            print_row(name, len(result.bins), len(result.changed))

    def measure_speed(self):
        print_heading("Map", "`cooltools eigs-cis`", "`hiclear compartments`", "Faster by")
        for name, source, resolution in (
            ("chr9 to chr22, 100 kb", CIS_MAP, "100kb"),
            ("chr20, 25 kb", DATA / "maps/gm12878_chr20_25kb.cool", "25kb"),
        ):
            path = self._balance(source)
            job = Job("compartments", path, resolution=resolution, output=self.directory / "timed")
            job.time_process()  # compiles
            command = self.cooltools, "eigs-cis", path, "-o", self.directory / "eigs"
            cooltools_cost, hiclear_cost = measure_medians(3, partial(time_command, *command), job.time_process)
            print_row(name, cooltools_cost, hiclear_cost, cooltools_cost.format_ratio(hiclear_cost))


def main():
    cases = "accuracy", "subcompartments", "replicates", "speed"
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="By default all; speed needs cooltools.")
    parser.add_argument("--cooltools", default=shutil.which("cooltools"), help="The cooltools program.")
    options = parser.parse_args()
    selected = options.cases or cases[: 3 + bool(options.cooltools)]
    if set(selected) - set(cases) or ("speed" in selected and not options.cooltools):
        parser.error(f"choose from {', '.join(cases)}; speed needs --cooltools")
    with tempfile.TemporaryDirectory() as directory:
        benchmark = Benchmark(Path(directory), options.cooltools)
        for case in selected:
            getattr(benchmark, f"measure_{case}")()


if __name__ == "__main__":
    main()
