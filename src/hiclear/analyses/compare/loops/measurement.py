"""The task for one chromosome: find the candidate loops of the pooled maps, and measure each in every map.

Selection on the pooled contacts is independent of the differences between conditions. A list merged from each
condition's own calls would favour the loops that differ by chance.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hiclear.analyses.compare.estimates import MISSING_VARIANCE, Estimates, fill_missing_maps
from hiclear.analyses.compare.harmonization import reject_offset_maps, restrict_to_common_distances
from hiclear.analyses.compare.reading import get_map_names, read_chromosome
from hiclear.analyses.loops.exports import (
    SPOT,
    SURROUND,
    Evidence,
    LoopGeometry,
    WindowSums,
    collect_evidence,
    compute_background,
)
from hiclear.core.skipping import ChromosomeSkippedError
from hiclear.model.chromosome import ChromosomeModel, ReplicateModel
from hiclear.model.chromosome_fitting import fit_chromosome_model
from hiclear.pipeline.runner import ChromosomeInput

_LIBRARY_RELATIVE_STD = 0.04  # of one loop's enrichment, between replicates
_MIN_BACKGROUND_READS = 1e-3


class LoopMeasurements(NamedTuple):
    evidence: Evidence
    excess: list[Estimates]  # for each map, every candidate's enrichment over its surround, minus 1
    used_maps: list[int]


def _measure_reads(
    model: ChromosomeModel, replicate: ReplicateModel, geometry: LoopGeometry, bins: np.ndarray
) -> np.ndarray:
    """Return a map's window reads at the pixels `bins`, after rescaling it to the bin bias of the pooled `model`.

    The pixels of a spot then have the same weights in every map, even if the enzymes differ.
    """
    background = replicate.background
    is_valid = np.logical_and.reduce([other.bias > 0 for other in model.fine_models])
    bias = (model.coverage * is_valid).astype(np.float32)
    factors = np.divide(bias, background.bias, out=np.zeros_like(bias), where=is_valid)
    column_factors = sliding_window_view(np.pad(factors, (0, background.width)), background.width + 1)
    rescaled = replace(background, counts=background.counts * factors[:, None] * column_factors, bias=bias)
    windows = WindowSums(replace(model, replicates=[replace(replicate, background=rescaled)]), geometry)
    reads = windows.measure_pixels(bins[:, 0], bins[:, 1] - bins[:, 0]).astype(float)
    return reads / np.where(factors > 0, factors, 1)[bins].prod(axis=1)  # back to the reads that the map has


def _measure_excess(model: ChromosomeModel, geometry: LoopGeometry, positions_bp: np.ndarray) -> dict[int, Estimates]:
    """Return the estimates by map index. They are linear in the spot's reads, so depth does not bias them."""
    bins = np.searchsorted(model.bin_edges, positions_bp, "right") - 1
    reads = np.array([_measure_reads(model, replicate, geometry, bins) for replicate in model.replicates])
    spot = reads[:, 0, SPOT]
    background = np.array(list(map(compute_background, reads))).clip(_MIN_BACKGROUND_READS)
    pooled = (spot.sum(axis=0) / background.sum(axis=0)).clip(1)  # a map's own reads would give low values more weight
    # A loop's own reads lie at the centre of the spot, where each counts as several effective reads.
    center_weight = (geometry.spot_weights.sum() / (geometry.spot_weights**2).sum()) ** 2
    variance = (1 + center_weight * (pooled - 1)) / background
    variance += pooled**2 * (1 / (reads[:, 0, SURROUND] + 1) + _LIBRARY_RELATIVE_STD**2)
    variance = np.where(background > _MIN_BACKGROUND_READS, variance, MISSING_VARIANCE)
    return {
        replicate.map_index: Estimates(enrichment - 1, map_variance)
        for replicate, enrichment, map_variance in zip(model.replicates, spot / background, variance, strict=True)
    }


def measure_loops(
    geometry: LoopGeometry, map_indices_by_condition: dict[str, range], chromosome: ChromosomeInput
) -> LoopMeasurements:
    scale = geometry.model_scale
    bands = {index: (scale.bin_bp, band) for index, band in read_chromosome(chromosome, scale).items()}
    fitted = fit_chromosome_model(bands, scale, chromosome.blacklist)
    models = {replicate.map_index: replicate.background for replicate in fitted.replicates}
    for condition, map_indices in map_indices_by_condition.items():
        if models.keys().isdisjoint(map_indices):
            raise ChromosomeSkippedError("too thin", f"condition {condition} has too few contacts")
    reject_offset_maps(models, get_map_names(chromosome), chromosome.chrom)
    models = restrict_to_common_distances(models, scale.bias_width_bins)
    model = ChromosomeModel([ReplicateModel(index, background) for index, background in models.items()], scale)
    evidence, _ = collect_evidence(WindowSums(model, geometry), mapper=chromosome.mapper)
    map_count = sum(map(len, map_indices_by_condition.values()))
    excess = fill_missing_maps(_measure_excess(model, geometry, evidence.positions_bp), map_count)
    return LoopMeasurements(evidence, excess, list(models))
