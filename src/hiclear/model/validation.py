"""Validating the input maps against the background model before any analysis relies on it.

The checks use a `GenomeSample`, so the selected chromosomes and the number of workers do not affect them.
"""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from hiclear.core.band import Band
from hiclear.core.errors import InputError
from hiclear.core.intervals import NO_INTERVALS
from hiclear.core.limits import MIN_CHROMOSOME_BINS
from hiclear.io.maps.bands import BandShape
from hiclear.io.maps.coarsen import round_up_resolution
from hiclear.io.maps.contact_map import ContactMap
from hiclear.model.agreement import (
    MAX_CORRELATION_DISTANCE_BP,
    ModelPairs,
    detect_low_correlation,
    have_same_reads,
    have_shared_reads,
)
from hiclear.model.banded import BandedBackgroundModel
from hiclear.model.input_diagnostics import is_denoised, is_smoothed, is_transformed
from hiclear.model.sampling import GenomeSample, SampledRegion

_MIN_BIN_BP = 10_000  # finer pixels are needlessly sparse, unless the genome is very small
_MIN_GENOME_BINS = 1000
_MAX_COMMON_BIN_BP = 250_000
_MIN_WIDTH_BINS = 50
_MAX_WIDTH_BINS = 100
_SINGLE_MAP_SAMPLE_BINS = 2400
_REPLICATE_SAMPLE_BINS = 6400


def _read_validation_regions(sample: GenomeSample) -> list[SampledRegion]:
    """Read one band per map and region, on bins that all maps share if those are not too large."""
    contact_maps = sample.maps.maps
    has_replicates = len(contact_maps) > 1
    min_bin_bp = max(1, min(_MIN_BIN_BP, sum(sample.maps.chromsizes.values()) // _MIN_GENOME_BINS))
    common_bp = math.lcm(*(round_up_resolution(contact_map, min_bin_bp) for contact_map in contact_maps))

    def get_shapes(contact_map: ContactMap) -> list[BandShape]:
        bin_bp = common_bp if common_bp <= _MAX_COMMON_BIN_BP else round_up_resolution(contact_map, min_bin_bp)
        correlation_width = min(MAX_CORRELATION_DISTANCE_BP // bin_bp, _MAX_WIDTH_BINS) if has_replicates else 0
        return [BandShape(bin_bp, max(_MIN_WIDTH_BINS, correlation_width))]

    sample_bins = _REPLICATE_SAMPLE_BINS if has_replicates else _SINGLE_MAP_SAMPLE_BINS
    return sample.read_regions(get_shapes, sample_bins * get_shapes(contact_maps[0])[0].bin_bp)


def _validate_contacts(map_name: str, bands: Sequence[Band], models: Sequence[BandedBackgroundModel]) -> None:
    if is_denoised(bands):
        raise InputError(
            f"{map_name}: was made from a denoised map, whose smoothed pixels would give false results; use the raw map"
        )
    if is_transformed(models):
        raise InputError(
            f"{map_name}: its values and their noise do not decay with distance as contacts do, so they are "
            "observed / expected, logarithms or similar; give raw or balanced contacts"
        )
    if is_smoothed(models):
        raise InputError(
            f"{map_name}: adjacent pixels are too strongly correlated for counts, so it was smoothed, imputed or "
            "denoised, which would give false results; use the raw map"
        )


def _validate_replicates(map_names: str, pairs: ModelPairs, pool: bool) -> None:
    first, second = pairs[0]
    if np.array_equal(first.bin_edges[:2], second.bin_edges[:2]) and have_shared_reads(pairs):
        raise InputError(
            f"{map_names}: share reads, as a map does with a filtered, balanced or merged copy of it, "
            "so those reads would count twice; give only the map with the most reads"
        )
    if not pool and (correlation := detect_low_correlation(pairs)) is not None:
        raise InputError(
            f"{map_names}: do not look like replicates (noise-corrected correlation {correlation:.2f}; replicates have "
            "0.9 or more); run them separately or as two conditions of `hiclear compare`, or give --pool to fuse them"
        )


def validate_maps(
    sample: GenomeSample, *, pool: bool = False, replicates: Sequence[Sequence[int]] | None = None
) -> None:
    """Raise InputError for maps that are not contacts, and for replicates that share reads or differ in structure.

    `replicates` lists the groups of input indices that will be fused; by default, all inputs form one group. With
    `pool`, replicates may differ in structure.
    """
    contact_maps = sample.maps.maps
    # For each input, its band and its model by the index of the region.
    bands: list[dict[int, Band]] = [{} for _ in contact_maps]
    models: list[dict[int, BandedBackgroundModel]] = [{} for _ in contact_maps]
    for region_index, (chrom, (bands_by_input,)) in enumerate(_read_validation_regions(sample)):
        for map_index, (_, band) in bands_by_input.items():
            bands[map_index][region_index] = band
            model = sample.fit_band(band, band.values.shape[1] - 1, sample.blacklist.get(chrom, NO_INTERVALS))
            if model.valid_bin_count >= MIN_CHROMOSOME_BINS and model.reads_per_count:
                models[map_index][region_index] = model

    for contact_map, map_bands, map_models in zip(contact_maps, bands, models, strict=True):
        _validate_contacts(contact_map.name, list(map_bands.values()), list(map_models.values()))

    for group in [range(len(contact_maps))] if replicates is None else replicates:
        for first, second in combinations(group, 2):
            common_regions = bands[first].keys() & bands[second].keys()
            if all(have_same_reads(bands[first][k].values, bands[second][k].values) for k in common_regions):
                continue  # the same map twice, which is used once
            if pairs := [(model, models[second][k]) for k, model in models[first].items() if k in models[second]]:
                _validate_replicates(f"{contact_maps[first].name} and {contact_maps[second].name}", pairs, pool)
