"""The internals of `loops` that other analyses use."""

from hiclear.analyses.loops.evidence import Evidence, collect_evidence
from hiclear.analyses.loops.geometry import MAX_RESOLUTION_BP, LoopGeometry
from hiclear.analyses.loops.preparation import prepare_run
from hiclear.analyses.loops.selection import select_loops
from hiclear.analyses.loops.windows import SPOT, SURROUND, WindowSums, compute_background
