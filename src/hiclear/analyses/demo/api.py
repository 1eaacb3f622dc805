"""The public function of `hiclear demo`."""

from pathlib import Path

import numpy as np

from hiclear.analyses.call.api import call
from hiclear.analyses.call.result import CallResult
from hiclear.analyses.demo.result import DemoResult
from hiclear.analyses.denoise.api import denoise
from hiclear.analyses.plot.api import plot
from hiclear.analyses.report.api import report
from hiclear.analyses.simulate_map.api import simulate_map
from hiclear.analyses.simulate_map.result import MAP_FILE, SimulatedMap
from hiclear.core import defaults
from hiclear.core.arguments import PathLike
from hiclear.io.fingerprints import compute_fingerprint
from hiclear.io.output.atomic import REPORT_FILE, check_output_directory, stage_directory

_PLOTTED_REGION = "chr1:10Mb-13Mb"
_TOLERANCE_BINS = 2
_DENOISED_FILE = "denoised.cool"
_FIGURE_FILE = "figure.png"


def _count_recovered_boundaries(truth: SimulatedMap, calls: CallResult) -> int:
    distances_bp = abs(truth.boundaries["start"].to_numpy()[:, None] - calls.boundaries["start"].to_numpy())
    return int(np.count_nonzero((distances_bp <= _TOLERANCE_BINS * truth.map.resolutions[0]).any(axis=1)))


def demo(output: PathLike, *, seed: int = defaults.SEED, force: bool = False) -> DemoResult:
    """Simulate a map, call and denoise it, and draw the result. It needs no data.

    Parameters
    ----------
    output : path
        The output directory.
    seed : int
        The random seed.
    force : bool
        Replace an earlier result in `output`.

    Returns
    -------
    DemoResult
        The ground truth, the calls, and the paths of the figure and the report.

    Examples
    --------
    >>> hiclear.demo("demo").report.name
    'report.html'
    """
    directory = Path(output)
    CallResult._check_output(directory, force=force, input_files=[])
    check_output_directory(directory, [MAP_FILE, _DENOISED_FILE, _FIGURE_FILE, REPORT_FILE], force=force)
    truth = simulate_map(seed=seed)
    calls = call(truth.map)
    # The map was called in memory; the record names the copy that is written beside the calls.
    map_path = str(directory.absolute() / MAP_FILE)
    calls.run["inputs"].update({"maps": [map_path], "formats": ["cool"]})
    with stage_directory(directory, calls.run, force=force) as staging_directory:
        truth.write_files(staging_directory)
        calls.run["fingerprints"] = {map_path: str(compute_fingerprint(staging_directory / MAP_FILE))}
        calls.write_files(staging_directory)
        denoised = denoise(truth.map, output=staging_directory / _DENOISED_FILE, seed=seed)
        figure_path = staging_directory / _FIGURE_FILE
        plot(truth.map, region=_PLOTTED_REGION, calls=calls, denoised=denoised.map, output=figure_path)
    report_path = report(directory)  # from the directory, whose name the report's plot command needs
    recovered_count = _count_recovered_boundaries(truth, calls)
    return DemoResult(truth, calls, denoised.gain, recovered_count, directory / _FIGURE_FILE, report_path)
