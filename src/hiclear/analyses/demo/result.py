"""The result of `demo`."""

from dataclasses import dataclass
from pathlib import Path

from hiclear.analyses.call.result import CallResult
from hiclear.analyses.simulate_map.result import SimulatedMap
from hiclear.pipeline.results import Result


@dataclass(frozen=True, repr=False, eq=False)
class DemoResult(Result):
    """What `demo` made. Its directory is a result of `call`, and `hiclear.load` opens it as one.

    Attributes
    ----------
    truth : SimulatedMap
        The map, and its ground truth.
    calls : CallResult
        What `call` found.
    gain : float or None
        The gain of `denoise`.
    recovered : int
        The number of planted boundaries that have a call within two bins.
    figure, report : pathlib.Path
        The image and the HTML page.
    """

    truth: SimulatedMap
    calls: CallResult
    gain: float | None
    recovered: int
    figure: Path
    report: Path

    def _format_headline(self) -> str:
        return f"{self.recovered} of {len(self.truth.boundaries)} planted boundaries found"

    def summary(self) -> list[str]:
        """Return the lines that the command prints."""
        lines = [*self.calls.summary(), f"{self._format_headline()}."]
        if self.gain is not None:
            lines.append(f"Denoising gain on held-out reads: {self.gain:.0f}x.")
        return [*lines, f"Open {self.figure} and {self.report}."]
