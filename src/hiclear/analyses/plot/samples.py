"""The samples of a figure: which maps are summed, under which label, and with which result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from hiclear.analyses.plot.drawable import get_views, resolve_drawable_result
from hiclear.core.arguments import PathLike, to_list
from hiclear.core.chromosomes import require_common_chromosomes
from hiclear.core.errors import InputError, MovedError
from hiclear.io.maps.contact_map import ContactMap
from hiclear.io.maps.map_set import merge_chromosomes
from hiclear.io.maps.opening import open_map
from hiclear.pipeline.loading import is_result
from hiclear.pipeline.stored_inputs import reopen_maps
from hiclear.viz.labels import derive_labels
from hiclear.viz.views import MapViews
from hiclear.viz.windows import RecordedResult


class Sample(NamedTuple):
    label: str
    maps: list[ContactMap]  # replicates
    result: RecordedResult | None  # drawn on the maps
    is_denoised_copy: bool = False  # of the preceding sample

    @property
    def is_denoised(self) -> bool:
        return bool(self.maps[0].denoised_from)


def _unwrap_map(source: Any) -> Any:
    """Return the map of a result that holds one, as those of `denoise` and `simulate_map` do, or else `source`."""
    return source.map if isinstance(getattr(source, "map", None), ContactMap) else source


@dataclass(frozen=True)
class SampleOptions:
    """The metadata that some map formats lack."""

    resolution_bp: int | None = None
    chrom: str | None = None
    bins: PathLike | None = None
    format: str | None = None

    def open_maps(self, sources: Any, result: RecordedResult | None) -> list[ContactMap]:
        """Open one source or a list. A `result` supplies the resolution, and the chromosome if it has only one."""
        resolution_bp = self.resolution_bp
        chrom = self.chrom
        if result is not None:
            resolution_bp = result.run["parameters"]["resolution"]
            if len(result.run["chromosomes"]) == 1:
                (chrom,) = result.run["chromosomes"]
        return [
            open_map(_unwrap_map(source), resolution=resolution_bp, chrom=chrom, bins=self.bins, format=self.format)
            for source in to_list(sources)
        ]


def open_result_samples(
    result: RecordedResult, replacement_maps: Sequence[Any], options: SampleOptions
) -> list[Sample]:
    """Return a sample for each map role of `result`.

    If there are `replacement_maps`, they replace all of its recorded maps, in the order of the roles.
    """
    labels_by_role = get_views(result).get_map_roles(result)
    if not replacement_maps:
        return [
            Sample(label, reopen_maps(result, None, options.bins, role=role), result)
            for role, label in labels_by_role.items()
        ]
    maps = options.open_maps(replacement_maps, result)
    for contact_map in maps:
        require_common_chromosomes(
            result.run["chromosomes"], contact_map.chromsizes, source="the result", other=contact_map.name
        )
    if len(labels_by_role) == 1:
        return [Sample("", maps, result)]
    map_counts = {label: len(result.run["inputs"][role]) for role, label in labels_by_role.items()}
    if len(maps) != sum(map_counts.values()):
        raise InputError(
            f"the result was computed from {sum(map_counts.values())} maps, got {len(maps)}; "
            f"give --map for each, those of {' and then '.join(map_counts)}"
        )
    remaining_maps = iter(maps)
    return [Sample(label, list(islice(remaining_maps, count)), result) for label, count in map_counts.items()]


def group_sources(source: Any, labels: Sequence[str]) -> dict[str, list[Any]]:
    """Group the `source` argument of `plot` by label. A list of maps without `labels` is one group of replicates."""
    if isinstance(source, Mapping):
        sources = [item for group in source.values() for item in to_list(group)]
        labels = [str(label) for label, group in source.items() for _ in to_list(group)]
    else:
        sources = to_list(source)
    sources = [_unwrap_map(item) for item in sources]
    if not sources:
        raise InputError("no map was given; give at least one")
    if len(sources) > 1 and not labels and any(map(is_result, sources)):
        labels = derive_labels(sources, "Sample")
    if len(sources) == 1 or not labels:
        return {labels[0] if labels else "": sources}
    if len(labels) != len(sources):
        raise InputError(f"there are {len(sources)} maps and {len(labels)} labels; give one --label for each map")
    groups: dict[str, list[Any]] = {}
    for label, item in zip(labels, sources, strict=True):
        groups.setdefault(label, []).append(item)
    return groups


def _open_group(
    label: str,
    sources: list[Any],
    calls: RecordedResult | None,
    replacement_maps: Sequence[Any],
    options: SampleOptions,
) -> list[Sample]:
    """Return one sample for replicate maps, or the samples of a result."""
    if not any(map(is_result, sources)):
        return [Sample(label, options.open_maps(sources, calls), calls)]
    if len(sources) > 1:
        raise InputError(f"results cannot be summed, but several have the label {label!r}; give each its own")
    try:
        samples = open_result_samples(resolve_drawable_result(sources[0], MapViews), replacement_maps, options)
    except MovedError as error:
        raise MovedError(f"{error}; give the map with --map, or plot a map and give this result with --calls") from None
    if len(samples) == 1:
        samples = [samples[0]._replace(label=label)]
    return samples if calls is None else [sample._replace(result=calls) for sample in samples]


def open_samples(
    groups: Mapping[str, list[Any]],
    labels: Sequence[str],
    calls: RecordedResult | None,
    replacement_maps: Sequence[Any],
    options: SampleOptions,
) -> list[Sample]:
    """Open the `groups` from `group_sources`. `calls` is drawn on every sample, instead of its own result."""
    sources = [source for group in groups.values() for source in group]
    if replacement_maps and not (len(sources) == 1 and is_result(sources[0])):
        raise InputError("--map replaces the maps of one result; give that result's directory alone, or omit --map")
    samples = [
        sample
        for label, group in groups.items()
        for sample in _open_group(label, group, calls, replacement_maps, options)
    ]
    merge_chromosomes([contact_map for sample in samples for contact_map in sample.maps])  # rejects mixed assemblies
    if len(sources) == 1 and labels:
        if len(labels) != len(samples):
            raise InputError(
                f"there are {len(labels)} labels and {len(samples)} of the figure's samples; give one --label for each"
            )
        return [sample._replace(label=label) for sample, label in zip(samples, labels, strict=True)]
    return samples


def add_denoised_sample(samples: Sequence[Sample], denoised_maps: list[ContactMap]) -> list[Sample]:
    """Append the sample of `--denoised`, and move the result to it.

    It is labelled as denoised only if `hiclear denoise` wrote it.
    """
    if len(samples) > 1:
        raise InputError(
            f"--denoised needs one sample, got {len(samples)}; give the denoised map as another map, with a --label"
        )
    (raw,) = samples
    is_denoised = bool(denoised_maps[0].denoised_from)
    if is_denoised:
        default_raw_label = "Raw"
        denoised_label = f"{raw.label}, denoised" if raw.label else "Denoised"
    else:
        default_raw_label, denoised_label = derive_labels([raw.maps[0].name, denoised_maps[0].name], "Map")
    return [
        Sample(raw.label or default_raw_label, raw.maps, None),
        Sample(denoised_label, denoised_maps, raw.result, is_denoised),
    ]
