"""The report's section on the inputs and settings of a run."""

from collections.abc import Mapping
from typing import Any

from hiclear.core.lengths import format_length
from hiclear.version import __version__
from hiclear.viz.page import html

_MAX_LISTED_VALUES = 200
_TOP_LEVEL_KEYS = ("noise_factor", "library_error", "alpha", "rounds")  # the others are in `inputs` or `parameters`
_LENGTH_KEYS = ("resolution", "resolutions", "solver_resolution", "kernel", "scales", "window", "reach")

_BOUNDARIES_BY_SCALE = ("Boundaries by smoothing scale", "The number of sharp boundaries in a sample of the map.")

# The name and the description of each key of `run.json` that is shown.
_DESCRIPTIONS = {
    "maps": ("Maps", "The Hi-C maps that were read. Several are replicates of one sample."),
    "a": ("Maps of condition a", "The reference condition."),
    "b": ("Maps of condition b", "The condition that is compared with the reference."),
    "networks": ("Networks", "The networks that were read. Several are views of the same nodes."),
    "states": ("Chromatin states", "The annotation from which the elements were taken."),
    "links": ("Prior links", "Pairs known to belong together, weighted by how well the data support them."),
    "annotate": ("Annotation", "The genes or peaks that are listed beside each call."),
    "blacklist": ("Blacklist", "Regions that were masked regardless of their coverage."),
    "bins": ("Bin table", "The bin coordinates of a matrix that does not store them."),
    "phase": ("Phasing track", "A track that is high in A, which determined the sign of the score."),
    "calls": ("Domain calls", "The boundaries that were checked for switches between A and B."),
    "region": ("Region", "Only this part of the genome is reported."),
    "resolution": ("Resolution", "The bin size of the results."),
    "resolutions": ("Resolutions", "The bin sizes at which each map was read."),
    "solver_resolution": ("Working resolution", "The bin size of the initial search, before refinement."),
    "kernel": ("Smoothing scale", "The distance over which contacts were pooled. Closer boundaries merge into one."),
    "scales": ("Scales", "The smoothing scales at which boundaries were called, from fine to coarse."),
    "window": ("Insulation window", "How far the insulation score extends to each side."),
    "reach": ("Maximum distance", "The longest-range contacts that were used."),
    "fdr": ("False discovery rate", "The fraction of the calls that is allowed to be false."),
    "element_states": ("Element states", "States whose names match this pattern count as elements."),
    "communities": ("Communities", "The number of communities into which the network was partitioned."),
    "neighbours": ("Neighbours", "The approximate number of edges that each node keeps."),
    "link_trust": ("Weight of the links", "From 0, if the data support them no better than chance, to 1."),
    "preset": ("Preset", "Fixed settings, used instead of those chosen from the data."),
    "seed": ("Seed", "The random seed. The same input and seed give the same result."),
    # Values that the method estimated or chose.
    "boundaries_by_kernel": _BOUNDARIES_BY_SCALE,
    "sample_boundaries_by_kernel": _BOUNDARIES_BY_SCALE,  # the key in results of 0.1.0
    "null": ("Null model", "The spread and roughness of the strength where there is no boundary."),
    "noise_share": ("Noise fraction", "The fraction of the variance in strength that is due to counting noise."),
    "prior_slopes": ("Prior slopes", "How the prior probability of a boundary rises with coverage and with structure."),
    "noise_factor": ("Noise factor", "The error that the tests assume, relative to counting noise alone."),
    "library_error": ("Library error", "How far two libraries' scores may differ, beyond counting, with no change."),
    "alpha": ("View weights (α)", "The weight of each network when they were fused."),
    "beta": ("β", "How strongly the denoised network was regularised towards its communities."),
    "rounds": ("Iterations", "How often the network and its communities were updated in turn."),
}


def _format_value(key: str, value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(_format_value(key, item) for item in value[:_MAX_LISTED_VALUES])
    if isinstance(value, dict):
        return "; ".join(f"{_format_subkey(subkey)}: {_format_value(key, item)}" for subkey, item in value.items())
    if key in _LENGTH_KEYS:
        return format_length(value)
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _format_subkey(subkey: str) -> str:
    """Format a key of a nested setting, which is either a length in bp or a name."""
    return format_length(int(subkey)) if subkey.isdigit() else subkey.replace("_", " ")


def render_settings_section(run: Mapping[str, Any], extra_descriptions: Mapping[str, tuple[str, str]]) -> str:
    """Return the section. `extra_descriptions` adds the name and description of an analysis's own keys."""
    descriptions = _DESCRIPTIONS | dict(extra_descriptions)
    settings: dict[str, Any] = {key: run.get(key) for key in _TOP_LEVEL_KEYS} | {**run["inputs"], **run["parameters"]}
    reasons = settings.get("reasons", {})
    values = {"Command": f"hiclear {run['command']}, version {run.get('version', __version__)}"}
    for key, (name, _) in descriptions.items():
        if settings.get(key) is not None:
            values[name] = _format_value(key, settings[key]) + (f": {reasons[key]}" if key in reasons else "")
    return html.render_collapsed_section(
        "Inputs and settings",
        html.render_definitions(values, notes=dict(descriptions.values())),
        html.render_paragraph("run.json holds the rest, such as the fit of each chromosome.", "muted"),
    )
