"""Remakes the README's picture from a simulated map:  python docs/picture.py"""

from pathlib import Path

import hiclear

simulated = hiclear.simulate_map(length="100Mb", depth=150, seed=1).map
figure = hiclear.plot(
    simulated,
    region="chr1:22.3Mb-25.3Mb",
    reach="1.1Mb",
    calls=hiclear.call(simulated),
    denoised=hiclear.denoise(simulated).map,
)
figure.savefig(Path(__file__).with_name("before_after.png"), dpi=150, bbox_inches="tight")
