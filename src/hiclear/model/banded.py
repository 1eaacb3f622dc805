"""The background model near the diagonal: E_ij = bias_i * bias_j * decay(j - i) * exposure_ij."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hiclear.core.band import Band
from hiclear.model.background import DEFAULT_BIAS_ITERATIONS, BackgroundModel, fit_bias
from hiclear.model.baits import compute_bait_exposure, has_baits
from hiclear.model.banded_sums import compute_marginals, fill_window, sum_flanks
from hiclear.model.capture_regions import find_capture_edges, mask_across_edges
from hiclear.model.masking import (
    DEFAULT_MIN_COVERAGE_FRACTION,
    correct_exposure_for_bin_sizes,
    find_measured_width,
    find_valid_bins,
    mask_pixels_across_gaps,
)

_CAPTURE_BIAS_ITERATIONS = 80  # baits and other bins correct each other, so they converge slowly
_MAX_CAPTURE_BIAS = 1e6
_COUNT_UNIT_SAMPLE_ROWS = 200


@dataclass(frozen=True, kw_only=True)
class BandedBackgroundModel(BackgroundModel):
    """The counts of one map on one chromosome, with their fitted bias, distance decay and noise."""

    counts: np.ndarray  # upper band
    bin_edges: np.ndarray  # bin edges, in bp
    exposure: np.ndarray  # as `Band.exposure`, times the enrichment of a capture experiment
    reads_per_count: float = 1.0  # effective independent reads, judged by the variance of a sum of many pixels
    dispersion: float = 0.0  # a pixel's squared coefficient of variation beyond Poisson
    variance_inflation: float = 1.0  # from clustered reads, as in single nuclei; included in `reads_per_count`

    @property
    def width(self) -> int:
        return len(self.decay) - 1

    @cached_property
    def measured_width(self) -> int:
        """The last diagonal with data. Farther pixels are missing, not zero: some files hold only a band."""
        return find_measured_width(self.decay)

    @property
    def decay_reads(self) -> np.ndarray:
        """The decay in effective reads."""
        return self.decay * np.float32(self.reads_per_count)

    @cached_property
    def inverse_decay(self) -> np.ndarray:
        return np.divide(1, self.decay, out=np.zeros_like(self.decay), where=self.decay > 0)

    @cached_property
    def count_unit(self) -> float | None:
        """The value of one read if the counts are integer multiples of one number, and None if they are balanced."""
        rows = np.flatnonzero(self.bias)
        sampled_rows = rows[:: len(rows) // _COUNT_UNIT_SAMPLE_ROWS + 1]
        smallest_values = np.unique(np.append(0, self.counts[sampled_rows, 1:]))[:64]
        multiples = smallest_values / np.diff(smallest_values).min(initial=np.inf)
        if len(smallest_values) < 2 or multiples[-1] > 1e4 or abs(multiples - multiples.round()).max() > 0.05:
            return None
        return float(smallest_values[-1] / multiples[-1].round())

    def compute_reads_per_bin(self, width: int) -> float:
        """Return the mean number of effective reads between a valid bin and the valid bins up to `width` away."""
        valid_bins = self.valid_bins.astype(np.float32)
        coverage, _ = compute_marginals(self.counts, valid_bins, _get_off_diagonal_mask(width))
        return float(coverage.sum() / valid_bins.sum() * self.reads_per_count)

    def sum_flank_reads(self, start_distance: int, stop_distance: int) -> np.ndarray:
        """Sum each bin's reads with the valid bins `start_distance` to `stop_distance` - 1 away.

        The result has shape (2, 2, bins): observed and expected, then downstream and upstream.
        """
        decay = self.decay[start_distance:stop_distance]
        valid_bins = self.valid_bins.astype(np.float32)
        observed = sum_flanks(self.counts, valid_bins, (decay > 0).astype(np.float32), start_distance)
        expected = sum_flanks(self.exposure, self.bias, decay, start_distance)
        return np.array([observed, expected], float) * self.reads_per_count

    def find_highest_coverage_rows(self, row_count: int) -> range:
        """Return the `row_count` consecutive rows with the highest coverage, or all rows if there are fewer."""
        row_count = min(row_count, len(self.bias))
        cumulative_bias = np.append(0, np.cumsum(self.bias, dtype=float))
        start = int((cumulative_bias[row_count:] - cumulative_bias[:-row_count]).argmax())
        return range(start, start + row_count)

    def compute_expected(self) -> np.ndarray:
        """Return the expected counts as an upper band."""
        return self.get_window(range(len(self.bias)), 0, self.width)[1] * self.decay

    def get_window(self, rows: range, lower_width: int, upper_width: int) -> tuple[np.ndarray, np.ndarray]:
        """Return observed / decay and expected / decay in `rows`, on diagonals -`lower_width` to `upper_width`.

        Both are zero on masked pixels. `rows` may extend past either end of the chromosome.
        """
        observed, expected = np.zeros((2, len(rows), lower_width + upper_width + 1), np.float32)
        fill_window(
            self.counts, self.exposure, self.bias, self.inverse_decay, rows.start, lower_width, observed, expected
        )
        return observed, expected


def _get_off_diagonal_mask(width: int) -> np.ndarray:
    """Return the weight 0 for the main diagonal, and 1 for diagonals 1 to `width`."""
    return np.minimum(np.arange(width + 1, dtype=np.float32), 1)


def _fit_bias_and_decay(
    band: Band, initial_bias: np.ndarray, bias_width: int, iteration_count: int = DEFAULT_BIAS_ITERATIONS
) -> BandedBackgroundModel:
    """Fit the bias to diagonals 1 to `bias_width`, and the decay to all. An `initial_bias` of 0 masks a bin."""
    bias = initial_bias.astype(np.float32)
    all_diagonals = _get_off_diagonal_mask(band.values.shape[1] - 1)
    near_diagonals = all_diagonals * (np.arange(len(all_diagonals)) <= bias_width)
    coverage, diagonal_counts = compute_marginals(band.values, (bias > 0).astype(np.float32), near_diagonals)
    diagonal_counts[0] = 0

    def estimate_decay(diagonal_exposure: np.ndarray) -> np.ndarray:
        decay = np.zeros(len(diagonal_exposure))
        np.divide(diagonal_counts[: len(decay)], diagonal_exposure, out=decay, where=diagonal_exposure > 0)
        return decay.astype(np.float32)

    near_decay = estimate_decay(compute_marginals(band.exposure, bias, all_diagonals[: bias_width + 1])[1])

    def compute_expected_marginals(bias: np.ndarray) -> np.ndarray:
        # The decay lags one iteration behind the bias, so that one pass over the band updates both.
        nonlocal near_decay
        marginals, diagonal_exposure = compute_marginals(band.exposure, bias, near_decay)
        near_decay = estimate_decay(diagonal_exposure)
        return marginals

    bias = fit_bias(coverage, bias, compute_expected_marginals, iteration_count=iteration_count)
    decay = estimate_decay(compute_marginals(band.exposure, bias, all_diagonals)[1])
    return BandedBackgroundModel(
        bias=bias, decay=decay, counts=band.values, bin_edges=band.bin_edges, exposure=band.exposure
    )


def refit_background(
    model: BandedBackgroundModel, counts: np.ndarray, exposure: np.ndarray, bias_width: int
) -> BandedBackgroundModel:
    """Refit bias and decay to other `counts` or another `exposure`, keeping the bins, mask and noise of `model`."""
    refitted = _fit_bias_and_decay(Band(counts, model.bin_edges, exposure), model.bias, bias_width)
    return replace(model, counts=counts, exposure=exposure, bias=refitted.bias, decay=refitted.decay)


def fit_background(
    band: Band,
    *,
    bias_width: int,
    excluded_bins: np.ndarray | None = None,
    min_coverage_fraction: float = DEFAULT_MIN_COVERAGE_FRACTION,
) -> BandedBackgroundModel:
    """Fit the bias to contacts up to `bias_width` bins apart, and the decay to the whole band. Noise is not estimated.

    Bins are masked where `excluded` is true, or where coverage is below `min_coverage_fraction` of the median.
    """
    band = mask_across_edges(band, find_capture_edges(band.values))
    included = np.ones(len(band.values), np.float32) if excluded_bins is None else (~excluded_bins).astype(np.float32)
    bias_width = min(bias_width, band.values.shape[1] - 1)
    coverage, _ = compute_marginals(band.values, included, _get_off_diagonal_mask(bias_width))
    valid_bins = find_valid_bins(coverage, np.diff(band.bin_edges), min_coverage_fraction, bias_width)
    model = _fit_bias_and_decay(band, valid_bins, bias_width)

    exposure = correct_exposure_for_bin_sizes(band.exposure, band.bin_edges, model.decay)
    exposure = mask_pixels_across_gaps(band.values, exposure, model.bias, model.decay)
    if exposure is not band.exposure:
        model = _fit_bias_and_decay(band._replace(exposure=exposure), valid_bins, bias_width)

    count_unit = model.count_unit
    # Baits are detected by their coverage, which balancing erases.
    if count_unit and has_baits(band.values, count_unit, exposure, model.bias, model.decay):
        reads = band.values / count_unit
        exposure = compute_bait_exposure(reads, exposure, model.bias, model.decay / count_unit, bias_width)
        with np.errstate(all="ignore"):
            capture_band = band._replace(exposure=exposure)
            capture_model = _fit_bias_and_decay(capture_band, valid_bins, bias_width, _CAPTURE_BIAS_ITERATIONS)
        # The many iterations diverge where a few bins hold nearly all reads. Those are no baits.
        if capture_model.bias.max() < _MAX_CAPTURE_BIAS and np.isfinite(capture_model.decay).all():
            return capture_model
    return model
