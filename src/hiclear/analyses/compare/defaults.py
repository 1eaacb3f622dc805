"""Defaults and option rules that the command line and the Python functions share."""

from collections.abc import Mapping
from typing import Any

from hiclear.core.errors import InputError

FDR = 0.05

# The options that not all comparisons take.
OPTIONS_BY_FEATURE = {
    "boundaries": ("region", "kernel", "domains"),
    "compartments": ("phase", "trust_phase"),
    "loops": ("region",),
}


def select_feature_options(feature: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return `options` without those that only other features take. Raise InputError if one of those is set."""
    selected = {}
    for name, value in options.items():
        features = [other for other, names in OPTIONS_BY_FEATURE.items() if name in names]
        if feature in features or not features:
            selected[name] = value
        elif value is not None and value is not False:
            remedy = "use --chrom" if name == "region" else f"leave it out, or compare {features[0]}"
            raise InputError(f"--{name.replace('_', '-')} is for {' and '.join(features)}, not {feature}; {remedy}")
    return selected
