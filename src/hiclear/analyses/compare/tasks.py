"""The task for one chromosome: read each map once, call each condition, and measure all the maps together."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hiclear.analyses.call import defaults as call_defaults
from hiclear.analyses.call.exports import ScaleSelection, call_chromosome
from hiclear.analyses.compare.chromosome import (
    ChromosomeMeasurements,
    ConditionCalls,
    MeasurementSettings,
    measure_chromosome,
)
from hiclear.analyses.compare.harmonization import reject_offset_maps
from hiclear.analyses.compare.matching import mark_matched_edges
from hiclear.analyses.compare.reading import get_map_names, read_chromosome
from hiclear.core.band import Band
from hiclear.core.intervals import find_nearest
from hiclear.core.skipping import ChromosomeSkippedError
from hiclear.model.chromosome_fitting import fit_chromosome_model
from hiclear.pipeline.runner import ChromosomeInput


class Condition(NamedTuple):
    name: str
    map_indices: range  # among the maps of all conditions
    selection: ScaleSelection


class ChromosomeOutput(NamedTuple):
    measurements: ChromosomeMeasurements
    contacts_per_bin: dict[int, float]  # by map index, without the maps that were left out
    unshared_breakpoints_bp: dict[str, list[int]]  # by condition, those that another condition lacks


def _call_condition(condition: Condition, bands: Mapping[int, Band], chromosome: ChromosomeInput) -> ConditionCalls:
    scale = condition.selection.scale
    calibration = condition.selection.calibration
    assert calibration is not None
    replicate_bands = {
        replicate: (scale.bin_bp, bands[map_index])
        for replicate, map_index in enumerate(condition.map_indices)
        if map_index in bands
    }
    try:
        model = fit_chromosome_model(replicate_bands, scale, chromosome.blacklist)
    except ChromosomeSkippedError as error:
        raise ChromosomeSkippedError(error.skip["kind"], f"in {condition.name}, {error.skip['detail']}") from None
    calls = call_chromosome(
        model,
        calibration,
        fdr=call_defaults.FDR,
        links=np.zeros((0, 3)),
        blacklist=chromosome.blacklist,
        mapper=chromosome.mapper,
    )
    models = {condition.map_indices[replicate.map_index]: replicate.background for replicate in model.replicates}
    return ConditionCalls(models, calls.boundaries, calls.domains, np.unique(calls.breakpoints.intervals))


def analyse_chromosome(
    conditions: Sequence[Condition], settings: MeasurementSettings, chromosome: ChromosomeInput
) -> ChromosomeOutput:
    """Measure `chromosome` in the maps of `conditions`, which all have the same scale."""
    bands = read_chromosome(chromosome, conditions[0].selection.scale)
    calls = [_call_condition(condition, bands, chromosome) for condition in conditions]
    models = {index: model for condition in calls for index, model in condition.models.items()}
    reject_offset_maps(models, get_map_names(chromosome), chromosome.chrom)
    measurements = measure_chromosome(calls, settings)
    breakpoints = [find_nearest(condition.breakpoints_bp, measurements.bin_edges) for condition in calls]
    unshared_breakpoints_bp = {}
    for condition, condition_calls, edges in zip(conditions, calls, breakpoints, strict=True):
        is_shared = np.all([mark_matched_edges(edges, other_edges) for other_edges in breakpoints], axis=0)
        unshared_breakpoints_bp[condition.name] = condition_calls.breakpoints_bp[~is_shared].tolist()
    contacts_per_bin = {index: model.compute_reads_per_bin(model.width) for index, model in models.items()}
    return ChromosomeOutput(measurements, contacts_per_bin, unshared_breakpoints_bp)
