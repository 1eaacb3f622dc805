"""One smoothing bandwidth for all samples of a batch, so that their boundary strengths are comparable."""

from collections.abc import Mapping
from statistics import median_low
from typing import Any, NamedTuple

from hiclear.model.scale import MIN_BANDWIDTH_BINS
from hiclear.pipeline.records import explain_empty_run

SELECTED_SCALE_KEY = "selected_scale"  # in `run["batch"]` of a sample that was called again at the batch's bandwidth


class SelectedScale(NamedTuple):
    """What `call` selects for one sample on its own, in bp."""

    kernel: int
    resolution: int


def get_selected_scale(run: Mapping[str, Any]) -> SelectedScale | None:
    """Return the scale that the sample of `run` selected on its own, or None if it has no usable chromosome."""
    if SELECTED_SCALE_KEY in run["batch"]:
        return SelectedScale(**run["batch"][SELECTED_SCALE_KEY])
    if explain_empty_run(run["chromosomes"]):
        return None
    return SelectedScale(run["parameters"]["kernel"], run["parameters"]["resolution"])


def find_bandwidth_changes(runs: Mapping[str, Mapping[str, Any]]) -> dict[str, int]:
    """Return the batch's bandwidth in bp for each sample of `runs` that was called at another.

    It is the median of the samples' own. Of two middle values the finer wins, since `call` selects a finer one only on
    evidence of small domains. It is raised where a sample's bins are too coarse for it.
    """
    scales = {name: scale for name, run in runs.items() if (scale := get_selected_scale(run))}
    if not scales:
        return {}
    kernels_bp = [scale.kernel for scale in scales.values()]
    coarsest_bin_bp = max(scale.resolution for scale in scales.values())
    min_kernel_bp = max(median_low(kernels_bp), int(MIN_BANDWIDTH_BINS * coarsest_bin_bp))
    shared_bp = min((kernel_bp for kernel_bp in kernels_bp if kernel_bp >= min_kernel_bp), default=max(kernels_bp))
    return {name: shared_bp for name in scales if runs[name]["parameters"]["kernel"] != shared_bp}
