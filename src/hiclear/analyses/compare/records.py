"""The entries of `run.json` that describe a comparison's global effect, maps and chromosomes."""

from collections.abc import Collection
from typing import Any

from hiclear.analyses.compare.contrast import Contrast
from hiclear.analyses.compare.design import Design
from hiclear.analyses.compare.estimates import unstack_estimates
from hiclear.analyses.compare.global_effect import GlobalEffect
from hiclear.analyses.compare.replicates import compute_correlation_matrix, flag_mislabeled_maps
from hiclear.pipeline.runner import MapRun


def _get_unique_map_names(run: MapRun, design: Design) -> list[str]:
    """Return each map's name. Equal names, such as those of arrays, get the name of their sample."""
    names = [contact_map.name for contact_map in run.maps.maps]
    return [
        name if names.count(name) == 1 else f"{name} ({sample})"
        for name, sample in zip(names, design.sample_names, strict=True)
    ]


def create_ratio_record(effect: GlobalEffect | None, key: str) -> dict[str, Any]:
    """Return the ratio of the second condition to the first under `key`, and its interval."""
    ratio, *interval = [round(value, 4) for value in effect.compute_ratio(1)] if effect else [None]
    return {key: ratio, f"{key}_interval": interval or None}


def create_left_out_record(run: MapRun, design: Design, used_maps: Collection[int]) -> dict[str, Any]:
    """Return a chromosome's key `left_out`, unless the indices `used_maps` are those of all maps."""
    left_out = [name for index, name in enumerate(_get_unique_map_names(run, design)) if index not in used_maps]
    return {"left_out": left_out} if left_out else {}


def create_replicate_records(run: MapRun, design: Design, contrast: Contrast) -> dict[str, Any]:
    """Return the keys `noise_factor`, `maps` and `agreement`, from the maps' values in `contrast`."""
    estimates = unstack_estimates(contrast.maps)
    is_mislabeled = flag_mislabeled_maps(design.split_conditions(estimates))
    return {
        "noise_factor": round(contrast.noise_factor, 3),
        "maps": [
            {"name": name, "side": design.conditions[condition], "closer_to_other_side": flag}
            for name, condition, flag in zip(
                _get_unique_map_names(run, design), contrast.map_conditions, is_mislabeled, strict=True
            )
        ],
        "agreement": compute_correlation_matrix(estimates).round(4).tolist(),
    }
