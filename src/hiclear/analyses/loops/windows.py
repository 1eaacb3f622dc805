"""Weighted sums of observed and expected contacts in the windows around every pixel of a tile of the band.

The four windows of the test form a 2 x 2 table. Its rows are the left anchor and the bins just downstream of it, and
its columns are the right anchor and the bins just upstream of it, so all four lie inside the loop:

    row flank    spot
    quadrant     column flank
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hiclear.analyses.loops.geometry import LoopGeometry
from hiclear.core.band import split_range
from hiclear.core.jit import jit_compile
from hiclear.model.chromosome import ChromosomeModel

SPOT, ROW_FLANK, COLUMN_FLANK, QUADRANT, SURROUND = range(5)
_TILE_PIXELS = 2**15  # the sums of a tile stay in the L2 cache
_MIN_TILE_ROWS = 128
_BLOCK_LENGTH = 2048  # a block of sums stays in the L1 cache while its terms are added


@jit_compile
def _correlate(values: np.ndarray, weights: np.ndarray, stride: int, sums: np.ndarray) -> None:
    """Set sums[n] to the sum of weights[k] * values[n + (k - radius) * stride], except within that radius of an end."""
    radius = len(weights) // 2
    margin = radius * stride
    terms = np.flatnonzero(weights)
    for start in range(margin, len(values) - margin, _BLOCK_LENGTH):
        block = sums[start : min(start + _BLOCK_LENGTH, len(values) - margin)]
        for n in range(len(block)):
            block[n] = 0
        # Three terms to a pass, since the spot has three. Weights past the last term count as zero.
        for k in range(terms[0], terms[-1] + 1, 3):
            second = min(k + 1, terms[-1])
            third = min(k + 2, terms[-1])
            weight_0 = weights[k]
            weight_1 = weights[second] * np.float32(second > k)
            weight_2 = weights[third] * np.float32(third > second)
            values_0 = values[start + (k - radius) * stride :]
            values_1 = values[start + (second - radius) * stride :]
            values_2 = values[start + (third - radius) * stride :]
            for n in range(len(block)):
                block[n] += weight_0 * values_0[n] + weight_1 * values_1[n] + weight_2 * values_2[n]


@dataclass(frozen=True)
class WindowSums:
    """The window sums of one chromosome. Replicates are summed, each with its own bias and distance decay."""

    model: ChromosomeModel
    geometry: LoopGeometry

    @cached_property
    def reads_per_bin(self) -> float:
        """The mean contacts of a valid bin. Contacts that come in clumps, as in single nuclei, count once."""
        return sum(model.compute_reads_per_bin(self.model.scale.bias_width_bins) for model in self.model.fine_models)

    @property
    def margin_rows(self) -> int:
        """The rows at each end of a tile whose windows, in the flat array, may leave it."""
        return self.geometry.radius_bins + 1

    def list_tiles(self) -> list[range]:
        tile_rows = max(_MIN_TILE_ROWS, _TILE_PIXELS // self.geometry.max_distance_bins)
        return split_range(len(self.model.coverage), tile_rows)

    def read_pixels(self, rows: range, below: int, above: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the observed and expected reads over the distance decay, on diagonals -`below` to `above`."""
        first, *others = self.model.fine_models
        if not others:
            return first.get_window(rows, below, above)
        distances = abs(np.arange(-below, above + 1))
        fused = np.zeros((2, len(rows), len(distances)), np.float32)
        for replicate in self.model.fine_models:
            read_fraction = replicate.decay_reads / np.maximum(self.model.decay_reads, np.float32(1e-30))
            for total, pixels in zip(fused, replicate.get_window(rows, below, above), strict=True):
                total += pixels * read_fraction.take(distances, mode="clip")
        return fused[0], fused[1]

    @cached_property
    def _table_weights(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The row weights and the column weights of each window of the table."""
        geometry = self.geometry
        return [
            (row_weights, column_weights)
            for row_weights in (geometry.spot_weights, geometry.downstream_weights)
            for column_weights in (geometry.spot_weights, geometry.upstream_weights)
        ]

    @cached_property
    def read_scales(self) -> np.ndarray:
        """For each window and distance, the factor that makes the variance of a weighted sum equal to its mean."""
        geometry = self.geometry
        decay = np.zeros(geometry.band_width_bins + 2, float)
        decay[: len(self.model.decay_reads)] = self.model.decay_reads[: len(decay)]
        decay = np.pad(decay, 2 * geometry.radius_bins)
        inverse_decay = np.divide(1, decay, out=np.zeros_like(decay), where=decay > 0)
        scales = []
        for row_weights, column_weights in self._table_weights:
            mean = np.correlate(decay > 0, np.convolve(row_weights[::-1], column_weights))
            variance = np.correlate(inverse_decay, np.convolve(row_weights[::-1] ** 2, column_weights**2))
            scales.append(np.divide(mean, variance, out=np.zeros_like(mean), where=variance > 0))
        return np.array([*scales, scales[SPOT]], np.float32)

    def sum_tile(self, rows: range) -> tuple[np.ndarray, np.ndarray]:
        """Return the window sums of the pixels in `rows`, and the expected value of each pixel itself.

        The sums have the shape (2, 5, rows, distances), for observed and expected, and for the four windows of the
        table and the whole square around the pixel. They are valid up to one past the maximum distance, except in the
        first and last `margin_rows` rows.
        """
        geometry = self.geometry
        radius = geometry.radius_bins
        width = geometry.band_width_bins + 2 + 2 * radius
        pixels = self.read_pixels(rows, 0, width - 1)
        square_weights = geometry.upstream_weights + geometry.spot_weights + geometry.downstream_weights
        sums = np.empty((2, 5, len(rows) * width), np.float32)
        row_sums = np.zeros(sums.shape[2], np.float32)
        for values, window_sums in zip(pixels, sums, strict=True):
            # In the flat array, the end of each row then also stands for the next row's lower triangle.
            values[:, width - 2 * radius :] = 0
            for column_weights, windows in (
                (geometry.spot_weights, {SPOT: geometry.spot_weights, COLUMN_FLANK: geometry.downstream_weights}),
                (geometry.upstream_weights, {ROW_FLANK: geometry.spot_weights, QUADRANT: geometry.downstream_weights}),
                (square_weights, {SURROUND: square_weights}),
            ):
                _correlate(values.ravel(), column_weights, 1, row_sums)
                for window, row_weights in windows.items():
                    _correlate(row_sums, row_weights, width - 1, window_sums[window])
        return sums.reshape(2, 5, len(rows), width), pixels[1]

    def gather_reads(self, sums: np.ndarray, rows: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """Return the effective reads of some pixels of a tile, with the shape (2, 5, *rows.shape).

        The surround no longer includes the spot.
        """
        reads = sums[:, :, rows, distances] * self.read_scales[:, distances]
        reads[:, SURROUND] = (reads[:, SURROUND] - reads[:, SPOT]).clip(0)
        return reads

    def measure_pixels(self, rows: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """Return `gather_reads` for any pixels of the chromosome. Those outside the tested distances have no reads."""
        reads = np.zeros((2, 5, len(rows)), np.float32)
        in_range = (distances >= self.geometry.min_distance_bins) & (distances <= self.geometry.max_distance_bins)
        for tile in self.list_tiles():
            selected = in_range & (rows >= tile.start) & (rows < tile.stop)
            if selected.any():
                first_row = tile.start - self.margin_rows
                sums, _ = self.sum_tile(range(first_row, tile.stop + self.margin_rows))
                reads[:, :, selected] = self.gather_reads(sums, rows[selected] - first_row, distances[selected])
        return reads


def compute_background(reads: np.ndarray) -> np.ndarray:
    """Return the reads that the spot would have at the enrichment of its surround, from `gather_reads`."""
    return reads[1, SPOT] * (reads[0, SURROUND] + 1) / (reads[1, SURROUND] + 1)
