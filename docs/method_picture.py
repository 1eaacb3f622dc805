"""Remakes the picture of the method from a simulated map:  python docs/method_picture.py"""

from pathlib import Path

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

import hiclear
from hiclear.analyses.call.boundaries.directionality import solve_directionality
from hiclear.analyses.call.scale_selection import get_band_shape, select_scale
from hiclear.core.intervals import NO_INTERVALS
from hiclear.io.maps.bands import read_bands
from hiclear.io.maps.map_set import open_maps
from hiclear.model.chromosome_fitting import fit_chromosome_model
from hiclear.model.sampling import GenomeSample

START = 23.35
END = 26.35
HEIGHT = 0.95  # in Mb
LEFT = "#0072B2"
RIGHT = "#D55E00"

simulated = hiclear.simulate_map(length="100Mb", depth=2500, seed=1).map
calls = hiclear.call(simulated)

# The steps of `call` that its result does not hold.
selection = select_scale(GenomeSample(open_maps(simulated), {}))
shape = get_band_shape(simulated, selection.scale, selection.scale.band_width_bins)
(band,) = read_bands(simulated, "chr1", [shape])
model = fit_chromosome_model({0: (shape.bin_bp, band)}, selection.scale, NO_INTERVALS)
directionality = solve_directionality(model, selection.calibration.get_replicate_weights(model)).directionality.values

bin_mb = shape.bin_bp / 1e6
width = round(HEIGHT / bin_mb)
rows = range(round(START / bin_mb) - width, round(END / bin_mb))
observed, expected = (full[:, width:] for full in model.replicates[0].background.get_window(rows, width, width))


def draw_map(ax, values, **style):
    """A band, turned so that the diagonal is the bottom edge."""
    row, distance = np.meshgrid(np.arange(rows.start, rows.stop + 1), np.arange(width + 2), indexing="ij")
    ax.pcolormesh((row + distance / 2) * bin_mb, distance * bin_mb, values, **style)
    ax.set(ylim=(0, HEIGHT), ylabel="Distance (Mb)")


figure = Figure(figsize=(8, 8.6), layout="constrained")
reads, ratio, directionality_ax, strength, domains = figure.subplots(5, sharex=True, height_ratios=[3, 3, 2, 2, 3])
counts = {"cmap": "YlOrRd", "norm": LogNorm(0.5, 250)}

reads.set_title("1. Count the contacts between each two bins", loc="left")
draw_map(reads, band.values[rows, : width + 1].clip(0.5), **counts)

ratio.set_title("2. Divide by what bias and distance predict: red is more, blue fewer", loc="left")
draw_map(ratio, np.ma.divide(observed, expected).clip(1 / 3), cmap="RdBu_r", norm=LogNorm(1 / 3, 3))

directionality_ax.set_title("3. Denoise, and measure each bin's directionality", loc="left")
middles = (np.arange(len(directionality)) + 0.5) * bin_mb
shown = (middles > START) & (middles < END)
directionality_ax.bar(
    middles[shown], directionality[shown], bin_mb, color=np.where(directionality[shown] > 0, RIGHT, LEFT)
)
limit = abs(directionality[shown]).max()
directionality_ax.set_yticks([-0.6 * limit, 0.6 * limit], ["Upstream", "Downstream"])

strength.set_title("4. A boundary is a significant step from upstream to downstream", loc="left")
track = calls.strength.query("@START * 1e6 < start < @END * 1e6")
strength.plot((track["start"] + track["end"]) / 2e6, track["strength"], color="0.2")
boundaries = calls.boundaries.query("@START * 1e6 < start < @END * 1e6")
strength.plot((boundaries["start"] + boundaries["end"]) / 2e6, boundaries["strength"], "v", color=RIGHT, clip_on=False)
strength.set_ylabel("Strength")

domains.set_title("5. Pair the boundaries into nested domains", loc="left")
draw_map(domains, band.values[rows, : width + 1].clip(0.5), **counts)
for start, end, level in calls.domains[["start", "end", "level"]].to_numpy() / [1e6, 1e6, 1]:
    domains.plot([start, (start + end) / 2, end], [0, end - start, 0], color=LEFT if level else "black")
domains.set(xlim=(START, END), xlabel="Position (Mb)")

for ax in figure.axes:
    ax.spines[["top", "right"]].set_visible(False)
figure.savefig(Path(__file__).with_name("method.png"), dpi=110)
