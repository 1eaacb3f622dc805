"""The list of analyses. The command line, the package's public names, `load`, `plot` and `report` all consult it.

An analysis is imported only when it is used, so that `--help` loads no NumPy.
"""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any, NamedTuple


class Analysis(NamedTuple):
    """A package under `hiclear.analyses`. docs/development.md describes its modules."""

    command: str  # as typed after `hiclear`, and as `run.json` records it
    package: str
    result_class_name: str = ""  # in the package's `result` module
    extra_exports: tuple[str, ...] = ()  # further public names, as `module.name`

    @property
    def function_name(self) -> str:
        """The name of the public function in `api`, and of the click command in `cli`."""
        return self.package.replace(".", "_")

    def has_module(self, name: str) -> bool:
        return find_spec(f"hiclear.analyses.{self.package}.{name}") is not None

    def import_module(self, name: str) -> ModuleType:
        return import_module(f"hiclear.analyses.{self.package}.{name}")

    def get_result_class(self) -> Any:
        return getattr(self.import_module("result"), self.result_class_name)

    def list_exports(self) -> dict[str, str]:
        """Return the module of each name that `import hiclear` offers."""
        exports = {self.function_name: "api"}
        if self.result_class_name:
            exports[self.result_class_name] = "result"
        return exports | {name: module for module, name in (export.split(".") for export in self.extra_exports)}


ANALYSES = (
    Analysis("call", "call", "CallResult"),
    Analysis("loops", "loops", "LoopResult"),
    Analysis("compartments", "compartments", "CompartmentResult"),
    Analysis("compare", "compare", "CompareResult"),
    Analysis("compare --compartments", "compare.compartments", "CompartmentChanges"),
    Analysis("compare --loops", "compare.loops", "LoopChanges"),
    Analysis("compare --samples", "compare.samples", "StudyChanges"),
    Analysis("qc", "qc", "QcResult"),
    Analysis("cells", "cells", "CellsResult", ("simulation.simulate_cells", "simulation.SimulatedCells")),
    Analysis("denoise", "denoise", "DenoiseResult"),
    Analysis("elements", "elements", "ElementsResult"),
    Analysis("network", "network", "NetworkResult", ("estimator.NetworkDenoiser",)),
    Analysis("batch", "batch", "BatchResult"),
    Analysis("evaluate", "evaluate", "Evaluation"),
    Analysis("plot", "plot", "", ("values.compute_observed_expected", "values.compute_pileup", "values.Pileup")),
    Analysis("report", "report"),
    Analysis("demo", "demo", "DemoResult"),
    Analysis("simulate map", "simulate_map", "SimulatedMap"),
    Analysis("simulate network", "simulate_network", "SimulatedNetwork"),
)
ANALYSIS_BY_COMMAND = {analysis.command: analysis for analysis in ANALYSES}


def find_analysis(result: object) -> Analysis:
    """Return the analysis that a result, or a result class, belongs to. Raise LookupError if there is none."""
    result_class = result if isinstance(result, type) else type(result)
    class_names = {base.__name__ for base in result_class.__mro__}
    for analysis in ANALYSES:
        if analysis.result_class_name in class_names:
            return analysis
    raise LookupError(f"{result_class.__name__} is not the result class of a registered analysis")
