"""The networks W_l that the solver fuses: each map's observed / expected, weighted towards short distances."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hiclear.core.band import get_diagonal_offsets
from hiclear.core.jit import jit_compile
from hiclear.model.banded import BandedBackgroundModel
from hiclear.model.chromosome import ChromosomeModel

PIXEL_PRIOR = 0.1  # a pseudocount, as a fraction of the median pixel's reads at that distance
_MAX_DOT_FOLD = 1.3


class BandNetwork(NamedTuple):
    band: np.ndarray  # a full band
    variance: np.ndarray  # of the noise in each row's downstream less its upstream sum


def _compute_distance_weights(decay: np.ndarray, width_bins: int) -> np.ndarray:
    """Weight each diagonal of a full band by its reads. The weights sum to one."""
    weights = decay[np.abs(get_diagonal_offsets(width_bins))]
    return (weights / max(weights.sum(), 1e-30)).astype(np.float32)


@jit_compile
def _cap_dots(observed: np.ndarray, expected: np.ndarray, read_value: np.ndarray, step: int) -> None:
    """Lower, in place, the pixels that far exceed all four neighbours `step` bins away. A domain's corner exceeds two.

    The arrays are full bands, and `read_value` is one read on each diagonal. Pixels within `step` of the main diagonal
    are left alone, since a small domain there resembles a dot.
    """
    row_count, column_count = observed.shape
    prior = np.float32(PIXEL_PRIOR)
    max_fold = np.float32(_MAX_DOT_FOLD)
    ratio = np.empty((row_count, column_count), np.float32)
    exemption = np.zeros(column_count, np.float32)
    exemption[max(0, column_count // 2 - step) : column_count // 2 + step + 1] = 1e30
    for i in range(row_count):
        for j in range(column_count):
            ratio[i, j] = (observed[i, j] + prior) / (expected[i, j] + prior)
    # Slices taken outside the inner loop let it vectorise.
    for i in range(step, row_count - step):
        up, down = ratio[i - step, 2 * step :], ratio[i + step]
        left, right = ratio[i], ratio[i, 2 * step :]
        row_observed, row_expected = observed[i, step:], expected[i, step:]
        row_read_value = read_value[step:]
        row_exemption = exemption[step:]
        for j in range(column_count - 2 * step):
            background = max(max(up[j], down[j]), max(left[j], right[j])) * row_expected[j]
            noise = np.float32(3) * np.sqrt(background * row_read_value[j]) + np.float32(2) * row_read_value[j]
            row_observed[j] = min(row_observed[j], max_fold * background + noise + row_exemption[j])


@jit_compile
def _compute_ratios(
    observed: np.ndarray,
    expected: np.ndarray,
    weights: np.ndarray,
    counting_variance: np.ndarray,
    relative_variance: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the fields of a `BandNetwork` from two full bands. The other arguments have one value per diagonal.

    A low-coverage or missing pixel is shrunk towards its mirror image in the row, so that it adds no directionality.
    """
    row_count, column_count = observed.shape
    prior = np.float32(PIXEL_PRIOR)
    band = np.empty((row_count, column_count), np.float32)
    variance = np.empty(row_count)
    pair_observed = np.empty(column_count, np.float32)
    pair_expected = np.empty(column_count, np.float32)
    for i in range(row_count):
        row_observed, row_expected = observed[i], expected[i]
        row_ratios = band[i]
        row_variance = np.float32(0)
        for j in range(column_count):
            mirror = np.uint64(column_count - 1 - j)
            pair_observed[j] = row_observed[j] + row_observed[mirror]
            pair_expected[j] = row_expected[j] + row_expected[mirror]
        for j in range(column_count):
            mirror_expected = pair_expected[j] - row_expected[j]
            inverse = np.float32(1) / (row_expected[j] + prior)
            pair_inverse = np.float32(1) / (pair_expected[j] + prior)
            row_ratios[j] = weights[j] * (row_observed[j] + prior * (pair_observed[j] + prior) * pair_inverse) * inverse
            gain = inverse + prior * pair_inverse * (inverse - np.float32(1) / (mirror_expected + prior))
            row_variance += (
                row_expected[j] * (counting_variance[j] + relative_variance[j] * row_expected[j]) * gain * gain
            )
        variance[i] = row_variance
    return band, variance


def _build_network(
    background: BandedBackgroundModel,
    rows: range,
    distance_weights: np.ndarray,
    band_weights: np.ndarray,
    bandwidth_bins: float,
) -> BandNetwork:
    """Return one map's network on its own bins. `band_weights` scale the band, and `distance_weights` the noise."""
    width_bins = len(distance_weights) // 2
    step = max(3, round(1.2 * bandwidth_bins))
    observed, expected = background.get_window(range(rows.start - step, rows.stop + step), width_bins, width_bins)
    read_value = 1 / np.maximum(background.decay_reads[np.abs(get_diagonal_offsets(width_bins))], np.float32(1e-12))
    _cap_dots(observed, expected, read_value, step)
    counting_variance = distance_weights**2 * read_value
    relative_variance = distance_weights**2 * np.float32(background.dispersion)
    inner = slice(step, -step)
    return BandNetwork(
        *_compute_ratios(observed[inner], expected[inner], band_weights, counting_variance, relative_variance)
    )


def _upsample_network(
    coarse: BandedBackgroundModel, rows: range, distance_weights: np.ndarray, model: ChromosomeModel
) -> BandNetwork:
    """Return a coarser map's network on the model's bins. Each pixel takes the ratio of the coarse one around it."""
    width_bins = model.scale.solver_width_bins
    bins = np.arange(rows.start - width_bins, rows.stop + width_bins)
    midpoints_bp = ((model.bin_edges[:-1] + model.bin_edges[1:]) // 2).take(bins, mode="clip")
    coarse_bins = np.searchsorted(coarse.bin_edges, midpoints_bp, "right") - 1
    coarse_rows = coarse_bins[width_bins:-width_bins]
    size_ratio = np.median(np.diff(coarse.bin_edges)) / model.scale.bin_bp
    coarse_width = min(coarse.width, int(width_bins / size_ratio) + 1)
    coarse_weights = _compute_distance_weights(coarse.decay, coarse_width)
    coarse_range = range(coarse_rows[0], coarse_rows[-1] + 1)
    ratio, variance = _build_network(coarse, coarse_range, coarse_weights, np.ones_like(coarse_weights), 1)
    offsets = sliding_window_view(coarse_bins, 2 * width_bins + 1) - coarse_rows[:, None]
    row_indices = coarse_rows - coarse_rows[0]
    ratio = ratio[row_indices[:, None], offsets.clip(-coarse_width, coarse_width) + coarse_width]
    return BandNetwork(ratio * distance_weights, variance[row_indices] * size_ratio)


def build_networks(model: ChromosomeModel, rows: range) -> list[BandNetwork]:
    """Return each replicate's network on `rows`, which may extend past the chromosome's ends."""
    weights = _compute_distance_weights(model.decay_reads, model.scale.solver_width_bins)
    return [
        _upsample_network(replicate.background, rows, weights, model)
        if replicate.is_coarse
        else _build_network(replicate.background, rows, weights, weights, model.scale.bandwidth_bins)
        for replicate in model.replicates
    ]


def compute_noise_fractions(model: ChromosomeModel) -> np.ndarray:
    """Return the fraction of a row's noise variance that comes from each diagonal of a full band."""
    reads = model.decay_reads[np.abs(get_diagonal_offsets(model.scale.solver_width_bins))]
    variance = reads + max(background.dispersion for background in model.fine_models) * reads**2 / len(
        model.fine_models
    )
    return variance / max(variance.sum(), 1e-30)
