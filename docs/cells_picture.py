"""Remakes the picture of cells.md:  python docs/cells_picture.py"""

from pathlib import Path

import hiclear

simulated = hiclear.simulate_cells()
result = hiclear.cells(simulated.maps, labels=simulated.labels[["cell", "type", "batch"]])
hiclear.plot(result).savefig(Path(__file__).with_name("cells.png"), dpi=110, bbox_inches="tight")
