"""Made `format_1` from simulated data. It needs hiclear 0.1.0; the results are never remade by a later release."""

import os
from pathlib import Path

import cooler
import numpy as np
import pandas as pd

import hiclear
from hiclear.pipeline import denoise

PROJECT = "/project"  # stands for the folder, in the paths that results record

assert hiclear.__version__ == "0.1.0"
folder = Path(__file__).resolve().with_name("format_1")
folder.mkdir()
os.chdir(folder)

hiclear.simulate_map(length="3Mb", resolution="25kb", largest="500kb", depth=600, output="simulated")
simulated = cooler.Cooler("simulated/map.cool")
sizes = pd.Series({"chr1": 3_000_000, "chrY": 1_000_000, "chrM": 16_000})  # called, empty and too short
cooler.create_cooler("map.cool", cooler.binnify(sizes, 25_000), simulated.pixels()[:])
hiclear.call("map.cool", output="calls")

Path("samples.tsv").write_text("sample\tmap\nwt\tmap.cool\n")
hiclear.batch("samples.tsv", "batch")

starts = np.arange(0, 3_000_000, 75_000)
states = [*(f"chr1\t{start}\t{start + 500}\tEnh\n" for start in starts), "chrY\t0\t500\tEnh\n"]
Path("states.bed").write_text("".join(states))
hiclear.elements("map.cool", states="states.bed", output="elements")

hiclear.simulate_network(nodes=30, communities=3, noise=0.5, output="blocks")
hiclear.network("blocks/view_1.tsv", output="network")

denoise.described = lambda source: source and f"{PROJECT}/{source}"
hiclear.denoise("map.cool", reach="500kb", output="denoised.cool")
for record in folder.rglob("run.json"):
    record.write_text(record.read_text().replace(str(folder), PROJECT))
