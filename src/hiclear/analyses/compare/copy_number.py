"""Correcting for steps in copy number that differ between the maps.

Only the copies that span a step make contacts across it, so a pair of bins has the lower of its two copy numbers. Bin
bias models their geometric mean instead. The crossing contacts therefore look depleted by up to half the step in log
coverage, as at a boundary. A difference of strength within that range is removed; any excess remains a change.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hiclear.analyses.compare.estimates import Estimates
from hiclear.model.banded import BandedBackgroundModel, refit_background

_COVERAGE_WIDTH_BINS = 4  # domains and compartments affect the shortest distances least
_MIN_SEGMENT_BP = 1_750_000  # a shorter gain cannot be distinguished from a domain with more contacts
_WINDOW_BP = 1_000_000
_MIN_WINDOW_BINS = 10
_MIN_LOG_STEP = np.log(1.25)  # below the step from three copies to four
_MIN_STEP_Z = 5  # a genome has thousands of windows
_POSITION_LOG_LIKELIHOOD_RANGE = 5
_DEPLETION_MARGIN = 1.1  # for the error of a step's size
_ITERATION_COUNT = 2  # the measured depletion is only approximately linear in the true one
_MAD_TO_STD = 1.4826


class CoverageStep(NamedTuple):
    edges: np.ndarray  # the bin edges at which the step may lie
    sizes: np.ndarray  # for each map, the log coverage downstream minus that upstream


def _compute_log_coverage(model: BandedBackgroundModel, valid_bins: np.ndarray) -> np.ndarray:
    """Return the log of each valid bin's contacts at short distances, over those of a map without bias."""
    observed, expected = model.sum_flank_reads(1, _COVERAGE_WIDTH_BINS + 1).sum(axis=1)[:, valid_bins] + 0.5
    return np.log(observed / expected * model.bias[valid_bins] ** 2)


def _compute_mean_steps(values: np.ndarray, window_bins: int) -> np.ndarray:
    """Return the differences of the means of adjacent windows. Element i is the step at position i + `window_bins`."""
    sums = np.cumsum(np.insert(values, 0, 0, axis=-1), axis=-1)
    means = (sums[..., window_bins:] - sums[..., :-window_bins]) / window_bins
    return means[..., window_bins:] - means[..., :-window_bins]


def _estimate_step_variance(values: np.ndarray, window_bins: int) -> float:
    """Return the variance of `_compute_mean_steps`, from its median so that the real steps do not count."""
    return float(_MAD_TO_STD * np.median(abs(_compute_mean_steps(values, window_bins)))) ** 2 + 1e-12


def _locate_step(difference: np.ndarray, start: int, window_bins: int) -> np.ndarray:
    """Return the plausible positions of a rise of `difference` in two windows from `start`, or none if it is no step.

    The coverage of two libraries also differs in smooth waves, with GC content and replication timing. A step must
    stand out from those, and persist into the outer half of each window, which a domain or a gap does not.
    """
    flanks = difference[start : start + 2 * window_bins]
    upstream, downstream = np.median(flanks.reshape(2, 2, -1), axis=2)
    size = downstream.mean() - upstream.mean()
    bin_variance = _estimate_step_variance(difference, 1) / 2
    wave_bins = window_bins // 4
    wave_variance = max(0, _estimate_step_variance(difference, wave_bins) - 2 * bin_variance / wave_bins)
    step_std = np.sqrt(wave_variance + 2 * bin_variance / window_bins)
    if size < max(_MIN_LOG_STEP, _MIN_STEP_Z * step_std) or downstream.min() - upstream.max() < size / 2:
        return np.zeros(0, int)
    log_likelihoods = np.cumsum(np.mean([upstream, downstream]) - flanks)[:-1] * size / bin_variance
    best = int(log_likelihoods.argmax())
    is_plausible = log_likelihoods > log_likelihoods[best] - _POSITION_LOG_LIKELIHOOD_RANGE
    is_plausible[max(0, best - 1) : best + 2] = True  # a step inside a bin shows at both its edges
    return start + 1 + np.flatnonzero(is_plausible)


def _drop_short_segments(steps: Sequence[CoverageStep], min_length_bins: float) -> list[CoverageStep]:
    """Return the `steps` that no other step reverses within `min_length_bins`."""

    def is_reversed(step: CoverageStep, other: CoverageStep) -> bool:
        return bool(step.sizes @ other.sizes < 0 and abs(step.edges.mean() - other.edges.mean()) < min_length_bins)

    return [step for step in steps if not any(is_reversed(step, other) for other in steps)]


def find_coverage_steps(models: Sequence[BandedBackgroundModel]) -> list[CoverageStep]:
    """Return the steps in the maps' coverage relative to each other that persist over both flanks."""
    bin_bp = np.median(np.diff(models[0].bin_edges))
    window_bins = 2 * (max(_MIN_WINDOW_BINS, round(_WINDOW_BP / bin_bp)) // 2)
    valid_bins = np.logical_and.reduce([model.bias > 0 for model in models])
    bins = np.flatnonzero(valid_bins)
    if len(bins) < 2 * window_bins:
        return []
    log_coverage = np.array([_compute_log_coverage(model, valid_bins) for model in models])
    mean_steps = _compute_mean_steps(log_coverage - log_coverage.mean(axis=0), window_bins)
    scores = np.ptp(mean_steps, axis=0)
    steps = []
    while scores[start := int(scores.argmax())] > _MIN_LOG_STEP:
        scores[max(0, start - window_bins + 1) : start + window_bins] = 0
        sizes = mean_steps[:, start]
        positions = _locate_step(log_coverage[sizes.argmax()] - log_coverage[sizes.argmin()], start, window_bins)
        if len(positions):
            edges = [np.arange(bins[position - 1], bins[position]) + 1 for position in positions.tolist()]
            steps.append(CoverageStep(np.concatenate(edges), sizes))
    return _drop_short_segments(steps, _MIN_SEGMENT_BP / bin_bp)


def _lower_exposure(model: BandedBackgroundModel, levels: np.ndarray, bias_width: int) -> BandedBackgroundModel:
    """Refit `model` with each pixel's exposure divided by the exponential of the difference of its bins' `levels`."""
    if not levels.any():
        return model
    padded = np.pad(levels, (0, model.width), mode="edge").astype(np.float32)
    windows = sliding_window_view(padded, model.width + 1)
    return refit_background(model, model.counts, model.exposure * np.exp(-abs(windows - windows[:, :1])), bias_width)


def correct_coverage_steps(
    models: Sequence[BandedBackgroundModel],
    steps: Sequence[CoverageStep],
    measure_depletion: Callable[[Sequence[BandedBackgroundModel]], Estimates],
    bias_width: int,
) -> tuple[list[BandedBackgroundModel], np.ndarray]:
    """Return `models` with a lower exposure across `steps`, and the edge of each step.

    `measure_depletion` returns a row for each map, with the log depletion of all contacts that cross each bin edge.
    """

    def measure_valid_edges(models: Sequence[BandedBackgroundModel]) -> np.ndarray:
        estimates = measure_depletion(models)
        return estimates.value * estimates.is_valid.all(axis=0)

    measured = measure_valid_edges(models)
    edges = np.array([step.edges[np.ptp(measured[:, step.edges], axis=0).argmax()] for step in steps])
    sizes = np.column_stack([step.sizes for step in steps])
    max_depletions = _DEPLETION_MARGIN * np.ptp(sizes, axis=0) / 2
    is_downstream = np.arange(len(models[0].bias)) >= edges[:, None]
    depletions = np.zeros_like(sizes)
    corrected = list(models)
    for iteration in range(_ITERATION_COUNT):
        depletions += (measure_valid_edges(corrected) if iteration else measured)[:, edges]
        depletions = np.minimum(depletions - depletions.min(axis=0), max_depletions)
        levels = np.copysign(depletions, sizes) @ is_downstream
        corrected = [_lower_exposure(model, row, bias_width) for model, row in zip(models, levels, strict=True)]
    return corrected, np.sort(edges)
