"""Assembling the figure of one region from samples, their results and the user's annotations."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hiclear.analyses.plot.annotations import UserAnnotations
from hiclear.analyses.plot.drawable import get_views
from hiclear.analyses.plot.map_panels import (
    DisplayOptions,
    create_fold_change_panel,
    create_map_panels,
    find_distance_limit_bp,
    read_window_bands,
)
from hiclear.analyses.plot.samples import Sample, SampleOptions, add_denoised_sample
from hiclear.analyses.plot.window_selection import coarsen_to_fit, find_common_resolution, validate_bin_count
from hiclear.viz.contacts import AnnotationLayer, MapPanel
from hiclear.viz.labels import format_rounded_length
from hiclear.viz.reading import choose_ratio_resolution
from hiclear.viz.region import RegionFigure, get_map_width_inches
from hiclear.viz.views import MapViews, Overlay
from hiclear.viz.windows import Window

# The range of a triangle's default maximum distance, as fractions of the window's length.
_MIN_DISTANCE_FRACTION = 0.35
_MAX_DISTANCE_FRACTION = 0.6


def _apply_result_defaults(options: DisplayOptions, sample: Sample) -> DisplayOptions:
    square = MapViews.default_square
    observed_expected = MapViews.default_observed_expected
    if sample.result is not None:
        square, observed_expected = get_views(sample.result).get_display_defaults(sample.result)
    if options.square is None:
        options = replace(options, square=square)
    if options.observed_expected is None:
        options = replace(options, observed_expected=observed_expected)
    return options


def _choose_resolution(samples: Sequence[Sample], window: Window, options: DisplayOptions) -> int:
    resolution_bp = options.resolution_bp or coarsen_to_fit(window, find_common_resolution(samples, window.chrom))
    validate_bin_count(window, resolution_bp)
    if options.observed_expected and not options.resolution_bp and not any(sample.is_denoised for sample in samples):
        return max(choose_ratio_resolution(sample.maps, window, resolution_bp) for sample in samples)
    return resolution_bp


def _choose_max_distance(layers: Sequence[AnnotationLayer], window: Window) -> int:
    """Return a triangle height, in bp, that fits the domains and loops that lie entirely in `window`."""
    raised_layers = (layer for layer in layers if layer.shape in ("outline", "circle"))
    spans = np.concatenate([np.zeros((0, 2)), *(layer.intervals for layer in raised_layers)])
    contained = spans[(spans[:, 0] >= window.start) & (spans[:, 1] <= window.end)]
    required_bp = 1.1 * np.diff(contained).max(initial=0)
    return int(np.clip(required_bp, _MIN_DISTANCE_FRACTION * window.length, _MAX_DISTANCE_FRACTION * window.length))


def _create_overlays(samples: Sequence[Sample], window: Window) -> dict[int, Overlay]:
    """Return the overlays by the `id` of their results, since samples may share a result."""
    samples_by_result = {id(sample.result): sample for sample in samples if sample.result is not None}
    has_several_results = len(samples_by_result) > 1
    overlays = {}
    for result_id, sample in samples_by_result.items():
        views = get_views(sample.result)
        label_prefix = f"{sample.label}: " if has_several_results and sample.label else ""
        map_labels = views.get_default_labels(sample.result)
        if not has_several_results and len(samples) == len(map_labels):
            map_labels = [other.label for other in samples]
        overlays[result_id] = views.create_overlay(sample.result, window, label_prefix, map_labels)
    return overlays


def _add_domain_panels(panels: list[MapPanel], domain_layers: Sequence[AnnotationLayer]) -> list[MapPanel]:
    """Give each of `domain_layers` a copy of the last map, since two sets of outlines on one map are illegible."""
    if not domain_layers:
        return panels
    *other_panels, last_panel = panels
    prefix = f"{last_panel.label}: " if last_panel.label else ""
    if last_panel.annotations:
        other_panels.append(last_panel._replace(label=f"{prefix}hiclear"))
    copies = [last_panel._replace(label=prefix + layer.label, annotations=[layer]) for layer in domain_layers]
    return other_panels + copies


def create_region_figure(
    samples: Sequence[Sample], window: Window, annotations: UserAnnotations, options: DisplayOptions
) -> RegionFigure:
    """Read everything that the figure of `window` shows."""
    options = _apply_result_defaults(options, samples[0])
    if annotations.denoised is not None:
        map_options = SampleOptions(
            options.resolution_bp or find_common_resolution(samples, window.chrom), window.chrom
        )
        samples = add_denoised_sample(samples, map_options.open_maps(annotations.denoised, None))
    resolution_bp = _choose_resolution(samples, window, options)

    first_map = samples[0].maps[0]
    overlays = _create_overlays(samples, window)
    domain_layers = annotations.read_domain_layers(window, first_map)
    tracks = [track for overlay in overlays.values() for track in overlay.tracks]
    tracks += annotations.read_tracks(window, first_map, get_map_width_inches(square=bool(options.square)))

    layers = list(domain_layers)
    for overlay in overlays.values():
        layers += [*overlay.map_annotations, *(overlay.fold_change_annotations or ())]
    requested_distance_bp = window.length if options.square else options.max_distance_bp
    max_distance_bp = requested_distance_bp or _choose_max_distance(layers, window)
    max_distance_bp = max(min(max_distance_bp, 2 * window.length), 2 * resolution_bp)
    bands = read_window_bands(samples, window, resolution_bp, max_distance_bp)
    distance_limits_bp = [
        find_distance_limit_bp(sample, band, window, resolution_bp) for sample, band in zip(samples, bands, strict=True)
    ]
    if not requested_distance_bp:
        max_distance_bp = int(min(max_distance_bp, *distance_limits_bp))

    panels = []
    plain_panels = create_map_panels(samples, bands, window, options)
    for sample, panel, limit_bp in zip(samples, plain_panels, distance_limits_bp, strict=True):
        label = panel.label
        if limit_bp < max_distance_bp:
            label = f"{label or 'Denoised'}, up to {format_rounded_length(limit_bp, 2)}"
        overlay = overlays.get(id(sample.result), Overlay())
        panels.append(panel._replace(label=label, annotations=overlay.map_annotations))
    panels = _add_domain_panels(panels, domain_layers)

    if len(samples) == 2 and samples[0].result is samples[1].result:
        change_layers = overlays.get(id(samples[0].result), Overlay()).fold_change_annotations
        if change_layers is not None:
            panels.append(create_fold_change_panel(samples, bands)._replace(annotations=change_layers))
    return RegionFigure(window, resolution_bp, None if options.square else max_distance_bp, panels, tracks)
