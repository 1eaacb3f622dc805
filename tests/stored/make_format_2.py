"""Generate `format_2` from simulated data. It needs hiclear 0.2.0; no later release regenerates these results."""

import os
from importlib import import_module
from pathlib import Path

import cooler
import numpy as np
import pandas as pd

import hiclear

PROJECT = "/project"  # replaces the project directory in the paths that results record

assert hiclear.__version__ == "0.2.0"
project_directory = Path(__file__).resolve().with_name("format_2")
project_directory.mkdir()
os.chdir(project_directory)

domain_options = {"length": "3Mb", "resolution": "25kb", "largest": "500kb", "depth": 2000}
hiclear.simulate_map(**domain_options, output="simulated")
hiclear.simulate_map(**domain_options, lost=0.4, output="mutant")
sizes = pd.Series({"chr1": 3_000_000, "chrY": 1_000_000, "chrM": 16_000})  # called, empty and too short
cooler.create_cooler("map.cool", cooler.binnify(sizes, 25_000), cooler.Cooler("simulated/map.cool").pixels()[:])
Path("blacklist.bed").write_text("chr1\t100000\t110000\n")
hiclear.call("map.cool", blacklist="blacklist.bed", seed=7, output="calls")
hiclear.compare("map.cool", "mutant/map.cool", blacklist=["blacklist.bed"], output="comparison")

compartment_options = {"length": "20Mb", "resolution": "100kb", "compartments": True, "depth": 1000}
truth = hiclear.simulate_map(**compartment_options, output="condition_a").compartments
hiclear.simulate_map(**compartment_options, replicate=2, lost=0.3, output="condition_b")
truth.assign(label=(truth["label"] == "A") + 0.5).to_csv("phase.bedgraph", sep="\t", header=False, index=False)
hiclear.compartments("condition_a/map.cool", phase="phase.bedgraph", calls="calls", output="compartments")
hiclear.compare_compartments("condition_a/map.cool", "condition_b/map.cool", phase="phase.bedgraph", output="shifts")

Path("samples.tsv").write_text("sample\tmap\nwt\tmap.cool\n")
hiclear.batch("samples.tsv", "batch", seed=7)

starts = np.arange(0, 3_000_000, 75_000)
states = [*(f"chr1\t{start}\t{start + 500}\tEnh\n" for start in starts), "chrY\t0\t500\tEnh\n"]
Path("states.bed").write_text("".join(states))
hiclear.elements("map.cool", states="states.bed", output="elements")

hiclear.simulate_network(nodes=30, communities=3, noise=[0.5, 1], links=0.1, output="blocks")
hiclear.network(["blocks/view_1.tsv", "blocks/view_2.tsv"], links="blocks/links.tsv", output="network")

import_module("hiclear.commands.denoise").described = lambda source: source and f"{PROJECT}/{source}"
hiclear.denoise("map.cool", reach="500kb", output="denoised.cool")
for record in project_directory.rglob("run.json"):
    record.write_text(record.read_text().replace(str(project_directory), PROJECT))
