"""Denoise Hi-C maps and other noisy networks, and find their structure."""

import logging
from typing import TYPE_CHECKING

from hiclear.core.errors import (
    ConvergenceError as ConvergenceError,
    EmptyError as EmptyError,
    HiclearError as HiclearError,
    InputError as InputError,
    LimitError as LimitError,
    MovedError as MovedError,
    OutputError as OutputError,
    WorkerError as WorkerError,
)
from hiclear.version import __version__ as __version__

# Editors and mypy read these imports. At run time each name is imported on first use, through the registry.
if TYPE_CHECKING:
    from hiclear.analyses.batch.api import batch as batch
    from hiclear.analyses.batch.result import BatchResult as BatchResult
    from hiclear.analyses.call.api import call as call
    from hiclear.analyses.call.result import CallResult as CallResult
    from hiclear.analyses.cells.api import cells as cells
    from hiclear.analyses.cells.result import CellsResult as CellsResult
    from hiclear.analyses.cells.simulation import SimulatedCells as SimulatedCells, simulate_cells as simulate_cells
    from hiclear.analyses.compare.api import compare as compare
    from hiclear.analyses.compare.compartments.api import compare_compartments as compare_compartments
    from hiclear.analyses.compare.compartments.result import CompartmentChanges as CompartmentChanges
    from hiclear.analyses.compare.loops.api import compare_loops as compare_loops
    from hiclear.analyses.compare.loops.result import LoopChanges as LoopChanges
    from hiclear.analyses.compare.result import CompareResult as CompareResult
    from hiclear.analyses.compare.samples.api import compare_samples as compare_samples
    from hiclear.analyses.compare.samples.result import StudyChanges as StudyChanges
    from hiclear.analyses.compartments.api import compartments as compartments
    from hiclear.analyses.compartments.result import CompartmentResult as CompartmentResult
    from hiclear.analyses.demo.api import demo as demo
    from hiclear.analyses.demo.result import DemoResult as DemoResult
    from hiclear.analyses.denoise.api import denoise as denoise
    from hiclear.analyses.denoise.result import DenoiseResult as DenoiseResult
    from hiclear.analyses.elements.api import elements as elements
    from hiclear.analyses.elements.result import ElementsResult as ElementsResult
    from hiclear.analyses.evaluate.api import evaluate as evaluate
    from hiclear.analyses.evaluate.result import Evaluation as Evaluation
    from hiclear.analyses.loops.api import loops as loops
    from hiclear.analyses.loops.result import LoopResult as LoopResult
    from hiclear.analyses.network.api import network as network
    from hiclear.analyses.network.estimator import NetworkDenoiser as NetworkDenoiser
    from hiclear.analyses.network.result import NetworkResult as NetworkResult
    from hiclear.analyses.plot.api import plot as plot
    from hiclear.analyses.plot.values import (
        Pileup as Pileup,
        compute_observed_expected as compute_observed_expected,
        compute_pileup as compute_pileup,
    )
    from hiclear.analyses.qc.api import qc as qc
    from hiclear.analyses.qc.result import QcResult as QcResult
    from hiclear.analyses.report.api import report as report
    from hiclear.analyses.simulate_map.api import simulate_map as simulate_map
    from hiclear.analyses.simulate_map.result import SimulatedMap as SimulatedMap
    from hiclear.analyses.simulate_network.api import simulate_network as simulate_network
    from hiclear.analyses.simulate_network.result import SimulatedNetwork as SimulatedNetwork
    from hiclear.pipeline.loading import load as load
else:
    from hiclear.pipeline.registry import ANALYSES as _ANALYSES

    _EXPORTS = {name: (analysis, module) for analysis in _ANALYSES for name, module in analysis.list_exports().items()}
    __all__ = sorted([*_EXPORTS, *(name for name in dir() if name.endswith("Error")), "load", "__version__"])

    def __getattr__(name: str) -> object:
        if name == "load":
            from hiclear.pipeline.loading import load

            return load
        if name not in _EXPORTS:
            raise AttributeError(f"module 'hiclear' has no attribute {name!r}")
        analysis, module = _EXPORTS[name]
        return getattr(analysis.import_module(module), name)

    def __dir__() -> list[str]:
        return __all__


logging.getLogger(__name__).addHandler(logging.NullHandler())
