"""The common return type of `fit_local`, `fit_diffuse` and `fit_paper`."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from hiclear.graph.records import Basis, Regime
from hiclear.solver.loop import Schedule, Solution


@dataclass(frozen=True)
class RegimeFit:
    labels: np.ndarray
    network: sparse.csr_array  # the denoised network, symmetric
    regime: Regime
    neighbour_count: int  # k
    basis: Basis
    schedule: Schedule
    solution: Solution
