"""Selecting the resolution, smoothing bandwidth and maximum distance of a run, with the reason for each."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from hiclear.analyses.call.boundaries.calibration import Calibration, calibrate, choose_scale, measure_scale
from hiclear.core.errors import InputError
from hiclear.core.intervals import NO_INTERVALS
from hiclear.core.lengths import format_length
from hiclear.core.limits import MIN_CHROMOSOME_BINS, MIN_READS_PER_BIN
from hiclear.core.skipping import ChromosomeSkippedError, SkipReason
from hiclear.io.maps.bands import BandShape
from hiclear.io.maps.coarsen import find_stored_resolution, round_up_resolution, supports_resolution
from hiclear.io.maps.contact_map import ContactMap
from hiclear.io.maps.map_set import MapSet
from hiclear.model.chromosome import ChromosomeModel
from hiclear.model.chromosome_fitting import fit_chromosome_model
from hiclear.model.coverage_sampling import find_low_coverage_contigs
from hiclear.model.sampling import GenomeSample
from hiclear.model.scale import (
    DEFAULT_BANDWIDTH_BP,
    MAX_BIN_BP,
    MIN_BANDWIDTH_BINS,
    ScaleParameters,
    create_scale,
    list_candidate_scales,
    validate_max_distance,
)
from hiclear.model.variance_inflation import INFLATION_WIDTH_BINS

_DEFAULT_SAMPLE_BP = 64_000_000
_MIN_SAMPLE_BINS = 2400
_MAX_SAMPLE_BINS = 100_000
# Without this margin, a chromosome with slightly lower coverage than the sampled regions would be skipped.
_MIN_SAMPLE_READS_PER_BIN = 1.5 * MIN_READS_PER_BIN
_USER_SPECIFIED = "as given"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ScaleSelection:
    scale: ScaleParameters
    calibration: Calibration | None = None  # None if the map has too few contacts, or the bins are too coarse
    reasons: dict[str, str] = field(default_factory=dict)  # by option name: resolution, kernel and reach
    boundary_counts_by_bandwidth: dict[int, int] = field(
        default_factory=dict
    )  # in the sample, by tested bandwidth in bp

    @property
    def is_too_coarse(self) -> bool:
        return self.scale.resolution_bp > MAX_BIN_BP

    def log_settings(self) -> None:
        """Log each selected length with its reason."""
        scale = self.scale
        settings = {
            "resolution": ("Resolution", scale.resolution_bp),
            "kernel": ("Smoothing scale (--kernel)", scale.bandwidth_bp),
            "reach": ("Maximum contact distance (--reach)", scale.band_width_bins * scale.bin_bp),
        }
        for option, reason in self.reasons.items():
            label, length_bp = settings[option]
            logger.info("%s: %s, %s.", label, format_length(round(length_bp)), reason)
        if scale.bin_bp > scale.resolution_bp:
            logger.info(
                "Boundaries are detected on %s bins, and their positions are refined at %s resolution.",
                format_length(scale.bin_bp),
                format_length(scale.resolution_bp),
            )


def get_band_shape(contact_map: ContactMap, scale: ScaleParameters, width_bins: int) -> BandShape:
    """Return a shape that spans `width_bins` solver bins, on the finest supported bins no smaller than the solver's."""
    bin_bp = round_up_resolution(contact_map, scale.bin_bp)
    return BandShape(bin_bp, max(3, -(-width_bins * scale.bin_bp // bin_bp)))


def _get_sample_width_bins(scale: ScaleParameters) -> int:
    """Return the bias width, but no less than the default scale needs to show clustered reads.

    In a narrower band the clusters would pass for small domains.
    """
    default_width_bins = replace(scale, bandwidth_bp=DEFAULT_BANDWIDTH_BP, resolution_bp=scale.bin_bp).bias_width_bins
    return max(scale.bias_width_bins, min(scale.band_width_bins, default_width_bins, INFLATION_WIDTH_BINS))


def list_candidate_resolutions(maps: MapSet) -> tuple[list[int], str]:
    """Return the possible resolutions of the results, in bp, and the reason to report for the selected one."""
    finest_map = min(maps.maps, key=lambda contact_map: contact_map.resolutions[0])
    if maps.resolution is not None:
        if not any(supports_resolution(contact_map, maps.resolution) for contact_map in maps.maps):
            find_stored_resolution(finest_map, maps.resolution)  # raises an InputError that lists the alternatives
        return [maps.resolution], _USER_SPECIFIED
    if not finest_map.has_native_resolution:
        round_sizes = [finest_map.resolutions[0] * factor * 10**power for power in range(4) for factor in (1, 2, 5)]
        resolutions = [size for size in round_sizes if size <= MAX_BIN_BP]
        return resolutions, "the coarsest that resolves the smoothing scale"
    if len(finest_map.resolutions) > 1:
        return list(finest_map.resolutions), "the coarsest stored resolution that resolves the smoothing scale"
    return list(finest_map.resolutions), "the map's bin size"


def _list_scales(
    resolutions_bp: Sequence[int], bandwidth_bp: int | None, max_distance_bp: int | None
) -> list[ScaleParameters]:
    """Validate the user's options, and return the scales that they allow, finest first."""
    finest_bp = min(resolutions_bp)
    if max_distance_bp is not None:
        validate_max_distance(max_distance_bp, finest_bp)
    if bandwidth_bp is None:
        return list_candidate_scales(resolutions_bp, max_distance_bp)
    if bandwidth_bp < MIN_BANDWIDTH_BINS * finest_bp:
        raise InputError(
            f"--kernel must be at least half a bin of {format_length(finest_bp)}, got {format_length(bandwidth_bp)}; "
            "increase it or use a finer resolution"
        )
    if max_distance_bp is not None and max_distance_bp < 4 * bandwidth_bp:
        raise InputError(
            f"--reach must be at least four times --kernel ({format_length(bandwidth_bp)}), "
            f"got {format_length(max_distance_bp)}; increase it or omit it"
        )
    return [create_scale(bandwidth_bp, resolutions_bp, max_distance_bp)]


def _find_default_index(scales: Sequence[ScaleParameters]) -> int:
    """Return the index of the scale whose bandwidth is nearest to the default."""
    return int(np.argmin([abs(np.log(scale.bandwidth_bp / DEFAULT_BANDWIDTH_BP)) for scale in scales]))


def _search_scales(
    scales: list[ScaleParameters], fit_regions: Callable[[ScaleParameters], list[ChromosomeModel]]
) -> tuple[ScaleParameters, str, dict[int, int]]:
    """Return the best of `scales`, the reason for it, and the number of boundaries at each tested bandwidth.

    The search starts at the default. It moves to finer scales for small domains, and to coarser ones for low coverage.
    """
    default_index = _find_default_index(scales)
    default_scale = scales[default_index]
    best, counts = choose_scale(scales[default_index::-1], lambda scale: measure_scale(fit_regions(scale)))
    boundary_counts = dict(sorted((round(scale.bandwidth_bp), count.boundary_count) for scale, count in counts.items()))
    if best != default_scale:
        return best, "finer than the default because the domains are small", boundary_counts

    def has_enough_coverage(scale: ScaleParameters) -> bool:
        coverages = [region.contacts_per_bin for region in fit_regions(scale)]
        return bool(coverages) and min(coverages) >= _MIN_SAMPLE_READS_PER_BIN

    default_and_coarser = scales[default_index:]
    well_covered = next(filter(has_enough_coverage, default_and_coarser), None)
    # Failing that, take any scale at which some region can be fitted.
    best = well_covered or next(filter(fit_regions, [*default_and_coarser, *counts]), default_scale)
    if best == default_scale:
        return best, "the default", boundary_counts
    return best, "because the coverage is too low or the map too short for the default", boundary_counts


def select_scale(
    sample: GenomeSample,
    *,
    max_distance_bp: int | None = None,
    bandwidth_bp: int | None = None,
    scale: ScaleParameters | None = None,
) -> ScaleSelection:
    """Select the scale on `sample`, and calibrate the boundary statistics at it.

    There is no search if `bandwidth_bp` or a complete `scale` is given.
    """
    resolutions_bp, resolution_reason = list_candidate_resolutions(sample.maps)
    scales = [scale] if scale else _list_scales(resolutions_bp, bandwidth_bp, max_distance_bp)
    finest_bp = min(resolutions_bp)
    if finest_bp > MAX_BIN_BP:
        return ScaleSelection(scales[0])
    # The sample is independent of the bandwidth, so that passing the selected bandwidth reproduces the result.
    sample_bp = min(max(_DEFAULT_SAMPLE_BP, _MIN_SAMPLE_BINS * finest_bp), _MAX_SAMPLE_BINS * finest_bp)

    default_index = _find_default_index(scales)

    @cache
    def fit_regions(candidate: ScaleParameters) -> list[ChromosomeModel]:
        index = scales.index(candidate)
        # One pass reads all scales up to the default. Coarser ones need far wider bands, and are seldom used.
        scales_to_read = scales[: default_index + 1] if index <= default_index else scales

        def get_shapes(contact_map: ContactMap) -> list[BandShape]:
            return [get_band_shape(contact_map, other, _get_sample_width_bins(other)) for other in scales_to_read]

        models = []
        for chrom, bands in sample.read_regions(get_shapes, sample_bp):
            blacklist = sample.blacklist.get(chrom, NO_INTERVALS)
            with suppress(ChromosomeSkippedError):
                models.append(fit_chromosome_model(bands[index], candidate, blacklist, sample.fit_band))
        return models

    best, bandwidth_reason, boundary_counts = (
        (scales[0], _USER_SPECIFIED, {}) if scale or bandwidth_bp else _search_scales(scales, fit_regions)
    )
    if not fit_regions(best):
        return ScaleSelection(best, boundary_counts_by_bandwidth=boundary_counts)
    distance_reason = _USER_SPECIFIED if max_distance_bp else "the default for this smoothing scale"
    reasons = {"resolution": resolution_reason, "kernel": bandwidth_reason, "reach": distance_reason}
    return ScaleSelection(best, calibrate(fit_regions(best)), reasons, boundary_counts)


def find_unusable_chromosomes(maps: MapSet, selection: ScaleSelection) -> dict[str, SkipReason]:
    """Return the chromosomes that can be skipped without reading them individually."""
    bin_bp = selection.scale.bin_bp
    if selection.is_too_coarse:
        detail = f"bins of {format_length(bin_bp)} are as large as domains; use 100 kb or finer"
        return dict.fromkeys(maps.selected_regions, SkipReason(kind="too coarse", detail=detail))
    short_chroms = [
        name for name in maps.selected_regions if maps.chromsizes[name] <= (MIN_CHROMOSOME_BINS - 1) * bin_bp
    ]
    too_short = SkipReason(kind="too short", detail=f"under {MIN_CHROMOSOME_BINS} bins of {format_length(bin_bp)}")
    return find_low_coverage_contigs(maps, bin_bp) | dict.fromkeys(short_chroms, too_short)
