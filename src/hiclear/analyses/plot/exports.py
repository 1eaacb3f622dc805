"""The internals of `plot` that `report` uses."""

from hiclear.analyses.plot.drawable import get_views, resolve_drawable_result
from hiclear.analyses.plot.samples import SampleOptions, open_result_samples

__all__ = ["SampleOptions", "get_views", "open_result_samples", "resolve_drawable_result"]
