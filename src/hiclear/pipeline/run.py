"""The steps that every analysis shares: check the output, fingerprint the inputs, time the run, and write."""

import time
from collections.abc import Mapping
from typing import Any

from hiclear.io.fingerprints import compute_fingerprints
from hiclear.pipeline.inputs import describe_inputs, list_input_files
from hiclear.pipeline.options import OutputOptions
from hiclear.pipeline.registry import find_analysis
from hiclear.pipeline.results import DirectoryResult


class Run:
    """A running analysis. Create it before reading any input, so that a bad `output` fails at once.

    `inputs` are the caller's paths or objects, or lists of them, under their keys in `run["inputs"]`.
    """

    def __init__(self, result_class: Any, inputs: Mapping[str, Any], options: OutputOptions) -> None:
        self._start_time = time.perf_counter()
        self._inputs = inputs
        self.command = find_analysis(result_class).command
        self.output = options.get("output")
        self.force = options.get("force", False)
        self.input_files = list_input_files(*inputs.values())
        if self.output is not None:
            result_class._check_output(self.output, force=self.force, input_files=self.input_files)
        self.fingerprints = compute_fingerprints(self.input_files)

    def get_elapsed_seconds(self) -> float:
        return round(time.perf_counter() - self._start_time, 3)

    def create_record(self, **fields: Any) -> Any:
        """Return the record for `run.json`: the analysis's own `fields`, and the keys that all analyses share."""
        return {
            "command": self.command,
            **fields,
            "inputs": {role: describe_inputs(sources) for role, sources in self._inputs.items()},
            "fingerprints": self.fingerprints,
            "seconds": self.get_elapsed_seconds(),
        }

    def finish[AnyResult: DirectoryResult](self, result: AnyResult) -> AnyResult:
        """Write `result` if the caller gave `output`, and return it."""
        if self.output is not None:
            result.write(self.output, force=self.force)
        return result
