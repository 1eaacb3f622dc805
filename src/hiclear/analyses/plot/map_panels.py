"""The map panels of a region: balanced, at equal depth and on one colour scale."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hiclear.analyses.plot.samples import Sample
from hiclear.core.band import Band
from hiclear.core.errors import InputError
from hiclear.core.intervals import mark_covered_bins
from hiclear.core.lengths import format_length
from hiclear.io.maps.bands import BandShape
from hiclear.viz import map_transforms
from hiclear.viz.contacts import MapPanel
from hiclear.viz.reading import align_bands, read_summed_bands
from hiclear.viz.scales import MIN_MAP_FOLD_LIMIT, ColorOptions, create_contact_scale, create_ratio_scale
from hiclear.viz.windows import Window

_MIN_VALID_BIN_FRACTION = 0.4  # of the bins in the window; with fewer, the balanced map would be mostly grey


@dataclass(frozen=True, kw_only=True)
class DisplayOptions:
    """The arguments of `plot` that set how maps are drawn. None selects the default for the result."""

    resolution_bp: int | None
    max_distance_bp: int | None
    square: bool | None
    observed_expected: bool | None
    balance: bool
    colors: ColorOptions


def read_window_bands(
    samples: Sequence[Sample], window: Window, resolution_bp: int, max_distance_bp: int
) -> list[Band]:
    """Return each sample's counts in and around `window`, on the same bins."""
    shape = BandShape(resolution_bp, -(-max_distance_bp // resolution_bp) + 1)
    margin_bp = shape.bin_bp * shape.width_bins  # fills the image's corners, and avoids edge effects in the bias
    span_bp = (max(0, window.start - margin_bp), window.end + margin_bp)
    bands = []
    for sample in samples:
        sample_bands = read_summed_bands(sample.maps, window.chrom, [shape], span_bp)
        if not sample_bands or not sample_bands[0].values.any():
            raise InputError(f"{sample.maps[0].name}: has no contacts in or near {window}; choose another region")
        bands += sample_bands
    return align_bands(bands)


def find_distance_limit_bp(sample: Sample, band: Band, window: Window, resolution_bp: int) -> float:
    """Return the distance at which the estimates of a denoised map end within `band`, and otherwise infinity."""
    if not sample.is_denoised:
        return np.inf
    denoised_diagonals = np.flatnonzero(np.isfinite(map_transforms.mask_raw_pixels(band).values).any(axis=0))
    if len(denoised_diagonals) < 3:
        raise InputError(
            f"{sample.maps[0].name}: holds only raw pixels at {window} in bins of {format_length(resolution_bp)}; "
            "choose a shorter region that was denoised"
        )
    last_diagonal = denoised_diagonals[-1]
    return np.inf if last_diagonal == band.values.shape[1] - 1 else float(last_diagonal * resolution_bp)


def _fit_biases(samples: Sequence[Sample], bands: Sequence[Band], window: Window) -> list[np.ndarray] | None:
    """Return each sample's bin bias, or None if a coverage is too low. A denoised copy takes its raw map's bias."""
    biases: list[np.ndarray] = []
    for sample, band in zip(samples, bands, strict=True):
        biases.append(biases[-1] if sample.is_denoised_copy else map_transforms.fit_band(band).bias)
    in_window = mark_covered_bins(bands[0].bin_edges, np.array([window.span]))
    return biases if all(np.mean(bias[in_window] > 0) >= _MIN_VALID_BIN_FRACTION for bias in biases) else None


def create_map_panels(
    samples: Sequence[Sample], bands: Sequence[Band], window: Window, options: DisplayOptions
) -> list[MapPanel]:
    """Normalise each sample's band as `options` request, and return the panels, which share one colour scale."""
    biases = _fit_biases(samples, bands, window) if options.balance else None
    normalize = map_transforms.divide_by_expected if options.observed_expected else map_transforms.balance_band
    normalized_bands = []
    for index, (sample, band) in enumerate(zip(samples, bands, strict=True)):
        bias = biases[index] if biases else np.ones(len(band.values))
        normalized_bands.append(normalize(map_transforms.mask_raw_pixels(band) if sample.is_denoised else band, bias))

    if options.observed_expected:
        scale = create_ratio_scale([band.values for band in normalized_bands], min_fold_limit=MIN_MAP_FOLD_LIMIT)
    else:
        scale_label = "Balanced contacts" if biases else "Contacts"
        if options.balance and len(samples) > 1:
            normalized_bands = [map_transforms.match_depth(band, normalized_bands[0]) for band in normalized_bands]
            if not all(sample.is_denoised_copy for sample in samples[1:]):
                scale_label += ",\nat equal depth"
        scale = create_contact_scale(normalized_bands[0].values, scale_label)
    scale = options.colors.override_scale(scale)
    return [MapPanel(sample.label, band, scale) for sample, band in zip(samples, normalized_bands, strict=True)]


def create_fold_change_panel(samples: Sequence[Sample], bands: Sequence[Band]) -> MapPanel:
    """Return the panel of the second sample's contacts over the first's."""
    fold_change = map_transforms.compute_fold_change(*map(map_transforms.fit_band, bands))
    scale = create_ratio_scale([fold_change.values], "Fold change", MIN_MAP_FOLD_LIMIT)
    return MapPanel(f"{samples[1].label} / {samples[0].label}", fold_change, scale)
