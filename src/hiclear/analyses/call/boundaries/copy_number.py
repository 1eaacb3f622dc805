"""Recognising the peaks of the boundary score that are steps in copy number.

The extra copies of a segment do not continue into its neighbour, so a pair across a step is sampled at the lower copy
number. A product of biases expects the geometric mean, and the deficit looks like insulation.

Coverage also steps at compartment switches. But only copy number multiplies the contacts by one factor at all
distances, and leaves those across the step equal to those of the lower flank.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hiclear.analyses.call import fitted_constants
from hiclear.analyses.call.boundaries.scores import BoundaryScores, find_local_maxima
from hiclear.model.boxes import count_box_reads
from hiclear.model.chromosome import ChromosomeModel

_FLANK_BP = 2_000_000  # a shorter gain has the contacts of a domain
_BLOCKS_PER_FLANK = 8
_MIN_T_STATISTIC = 4
_MAX_STRENGTH_PER_LOG_STEP = 1.1  # a step alone gives 0.7 to 0.9, depending on the bin size and the decay
_MIN_FRACTION_OF_NEARBY_STEP = 0.85
_STANDARD_ERRORS = 2


class _CoverageSteps(NamedTuple):
    log_ratio: np.ndarray  # of downstream to upstream coverage
    standard_error: np.ndarray  # from the variation between blocks
    local_log_ratio: np.ndarray  # weighted towards the nearest blocks, so that it locates the step


def _remove_bias(model: ChromosomeModel) -> ChromosomeModel:
    """Return `model` with the bias 1 on every valid bin, so that observed / expected includes the coverage."""
    replicates = [
        replace(replicate, background=replace(replicate.background, bias=replicate.background.valid_bins.astype("f4")))
        for replicate in model.replicates
    ]
    return ChromosomeModel(replicates, model.scale)


def _compute_log_ratio(observed: np.ndarray, expected: np.ndarray) -> np.ma.MaskedArray:
    """Return log(`observed` / `expected`), masked where less than one read is expected."""
    return np.ma.masked_array(np.log((observed + 0.5) / (expected + 0.5)), expected < 1)


def _measure_coverage_steps(edges: np.ndarray, block_bins: int, model: ChromosomeModel) -> _CoverageSteps:
    """Compare the blocks of the two flanks of each of `edges`.

    Only the contacts that point away from an edge count, since those across it are neither flank's.
    """
    cumulative = np.pad(
        model.sum_flank_reads(1, model.scale.bias_width_bins + 1).cumsum(axis=2), ((0, 0), (0, 0), (1, 0))
    )
    offsets = np.arange(_BLOCKS_PER_FLANK + 1) * block_bins
    downstream, upstream = (
        _compute_log_ratio(*abs(np.diff(cumulative[:, flank].take(edges[:, None] + sign * offsets, 1, mode="clip"))))
        for flank, sign in enumerate((1, -1))
    )
    variance = sum(blocks.var(axis=1, ddof=1) / blocks.count(axis=1) for blocks in (downstream, upstream))
    weights = 1 / np.arange(1, _BLOCKS_PER_FLANK + 1)
    return _CoverageSteps(
        (downstream.mean(axis=1) - upstream.mean(axis=1)).filled(0),
        np.sqrt(np.ma.filled(variance, np.inf)),
        np.ma.filled(np.ma.average(downstream, 1, weights) - np.ma.average(upstream, 1, weights), 0),
    )


def _compute_step_residuals(
    edges: np.ndarray, log_steps: np.ndarray, span_bins: int, model: ChromosomeModel
) -> np.ma.MaskedArray:
    """Return how far the contacts about 2/3 `span_bins` apart deviate from a copy-number step, in log units.

    The first row is for the ratio between the flanks, and the second for the contacts across the edge. Each box is
    divided by the short-range contacts of its rows and of its columns, so that bin biases cancel.
    """
    size_bins = max(2, span_bins // 3)
    rows = np.concatenate([edges - span_bins, edges - span_bins // 2, edges])
    columns = rows + span_bins - size_bins
    tops = np.concatenate([rows, rows, columns])
    lefts = np.concatenate([columns, rows, columns])
    boxes = np.stack([tops, tops + size_bins, lefts, lefts + size_bins])
    between, within_rows, within_columns = _compute_log_ratio(*count_box_reads(model, boxes)).reshape(3, 3, -1)
    upstream, across, downstream = between - (within_rows + within_columns) / 2
    return np.ma.stack([downstream - upstream, across - (upstream + downstream) / 2 + abs(log_steps) / 2])


def mark_copy_number_steps(edges: np.ndarray, scores: BoundaryScores, model: ChromosomeModel) -> np.ndarray:
    """Mark the bin `edges` whose `scores` a step in copy number explains. A stronger boundary at a step is kept."""
    block_bins = max(1, round(_FLANK_BP / _BLOCKS_PER_FLANK / model.scale.bin_bp))
    unbiased = _remove_bias(model)
    log_steps, standard_errors, local_log_steps = _measure_coverage_steps(edges, block_bins, unbiased)
    min_strength = scores.values[edges] - _STANDARD_ERRORS * np.sqrt(scores.variance[edges])
    is_step = abs(log_steps) > _MIN_T_STATISTIC * standard_errors
    # Coverage also differs between the flanks of the boundaries near a step, but less.
    radius_bins = block_bins * _BLOCKS_PER_FLANK // 2
    is_near = abs(edges[is_step, None] - edges) <= radius_bins
    max_local_steps = (is_near * abs(local_log_steps)).max(axis=1, initial=0)
    is_step[is_step] = abs(local_log_steps[is_step]) >= _MIN_FRACTION_OF_NEARBY_STEP * max_local_steps
    is_step[is_step] = min_strength[is_step] < _MAX_STRENGTH_PER_LOG_STEP * (abs(log_steps) + standard_errors)[is_step]
    if not is_step.any():
        return is_step
    span_bins = min(block_bins * _BLOCKS_PER_FLANK, model.measured_width_bins)
    residuals = np.ma.concatenate(
        [
            _compute_step_residuals(edges[is_step], log_steps[is_step], span, unbiased)
            for span in (span_bins // 2, span_bins)
        ]
    )
    rms_residuals = np.sqrt((residuals**2).mean(axis=0).filled(np.inf))
    fit_margins = np.zeros(len(scores.values))
    fit_margins[edges[is_step]] = fitted_constants.MAX_COPY_NUMBER_RESIDUAL - rms_residuals / abs(log_steps[is_step])
    # One step explains one peak: the one that fits best.
    return np.isin(edges, find_local_maxima(fit_margins, radius_bins))
