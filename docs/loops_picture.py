"""Remakes the picture of loops from a simulated map:  python docs/loops_picture.py"""

from pathlib import Path

import hiclear

simulated = hiclear.simulate_map(length="20Mb", depth=3000, loops=0.5, stripes=0.3)
figure = hiclear.plot(simulated.map, calls=hiclear.loops(simulated.map), region="chr1:0-3Mb")
figure.savefig(Path(__file__).with_name("loops.png"), dpi=130)
