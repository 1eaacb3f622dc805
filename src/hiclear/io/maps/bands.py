"""Reading the band along a chromosome's diagonal into a dense array."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hiclear.core.band import Band, Mapper, split_range
from hiclear.core.coarsening import build_coarse_index
from hiclear.core.errors import InputError
from hiclear.core.jit import jit_compile
from hiclear.core.limits import MAX_BAND_BYTES, check_limit
from hiclear.core.pixel_rows import PixelRows
from hiclear.io.maps.coarsen import find_stored_resolution, get_bin_edges
from hiclear.io.maps.contact_map import ContactMap


class BandShape(NamedTuple):
    bin_bp: int  # a multiple of a stored resolution
    width_bins: int  # the maximum distance from the diagonal, in bins


@jit_compile
def _scatter_pixels(
    first_row: int, indptr: np.ndarray, columns: np.ndarray, values: np.ndarray, origin: int, coarse_index: np.ndarray,
    factor: int, band: np.ndarray,
) -> tuple[bool, bool]:  # fmt: skip
    """Add pixels to the upper `band`, and return whether any value was NaN and whether any pixel was invalid.

    `coarse_index` maps the stored bins from `origin` on to the rows of `band`, `factor` bins to a row. Coarsening is
    fused into this loop, which saves building sparse coarse rows first.
    """
    has_missing = has_invalid = False
    bin_stop = origin + len(coarse_index) - 1
    for row in range(max(first_row, origin), min(first_row + len(indptr) - 1, bin_stop)):
        i = coarse_index[row - origin]
        band_row = band[i]
        column_stop = min(bin_stop, origin + (i + band.shape[1]) * factor)
        for pixel in range(np.uint64(indptr[row - first_row]), np.uint64(indptr[row - first_row + 1])):
            column = columns[pixel]
            value = values[pixel]
            if column >= column_stop:
                break
            if value >= 0 and value < np.inf and column >= row:
                distance = column - row if factor == 1 else coarse_index[np.uint64(column - origin)] - i
                band_row[np.uint64(distance)] += value
            elif np.isnan(value):
                has_missing = True
            else:
                has_invalid = True
    return has_missing, has_invalid


class BandBuilder:
    """Accumulates blocks of stored rows into a band of the given `shape`, over the bins that overlap `span_bp`."""

    def __init__(self, contact_map: ContactMap, chrom: str, shape: BandShape, span_bp: tuple[int, int]) -> None:
        self._source_name = f"{contact_map.name}: {chrom}"
        self.stored_resolution = find_stored_resolution(contact_map, shape.bin_bp)
        self.factor = shape.bin_bp // self.stored_resolution
        chrom_bins = contact_map.get_bin_ranges(self.stored_resolution)[chrom]
        start_bp, end_bp = span_bp
        estimated_row_count = min(len(chrom_bins) // self.factor, (end_bp - start_bp) // shape.bin_bp) + 1
        check_limit(
            np.dtype(np.float32).itemsize * estimated_row_count * (shape.width_bins + 1),
            MAX_BAND_BYTES,
            source=self._source_name,
            quantity="the band's size in bytes",
            remedy="use a coarser resolution or a shorter --reach",
        )
        chrom_edges = get_bin_edges(contact_map, chrom, shape.bin_bp)
        first_row = max(0, int(np.searchsorted(chrom_edges, start_bp, "right")) - 1)
        self._edges = chrom_edges[first_row : np.searchsorted(chrom_edges, end_bp) + 1]
        row_count = len(self._edges) - 1
        self.stored_bins = chrom_bins[first_row * self.factor : (first_row + row_count) * self.factor]
        self.coarse_index = build_coarse_index([len(self.stored_bins)], self.factor)
        self.values = np.zeros((row_count, shape.width_bins + 1), np.float32)
        self._missing_pixels: list[PixelRows] = []

    def add_block(self, block: PixelRows) -> None:
        """Add `block`, whose dtypes have been normalized."""
        if self._scatter_block(block, self.values):
            self._missing_pixels.append(block.select_pixels(np.isnan(block.values)))

    def build_band(self) -> Band:
        """Return the band. An entry's exposure is the fraction of its stored pixels that were not NaN."""
        if not self._missing_pixels:
            return Band(self.values, self._edges, np.ones((1, self.values.shape[1]), np.float32))
        missing_counts = np.zeros_like(self.values)
        for block in self._missing_pixels:
            self._scatter_block(block._replace(values=np.ones_like(block.values)), missing_counts)
        return Band(self.values, self._edges, 1 - missing_counts / self._count_stored_pixels())

    def _count_stored_pixels(self) -> np.ndarray:
        """Return the number of upper-triangle pixels in each band entry. Entries past the last bin count as full."""
        bin_counts = np.bincount(self.coarse_index[:-1]).astype(np.float32)
        padded_counts = np.pad(bin_counts, (0, self.values.shape[1] - 1), constant_values=self.factor)
        pixel_counts = bin_counts[:, None] * sliding_window_view(padded_counts, self.values.shape[1])
        pixel_counts[:, 0] = bin_counts * (bin_counts + 1) / 2
        return pixel_counts

    def _scatter_block(self, block: PixelRows, band: np.ndarray) -> bool:
        """Add `block` to `band`, and return whether it has a NaN inside the band."""
        has_missing, has_invalid = _scatter_pixels(*block, self.stored_bins.start, self.coarse_index, self.factor, band)
        if has_invalid:
            raise InputError(
                f"{self._source_name} has negative or infinite counts, or pixels below the diagonal; "
                "give raw or balanced contacts, not log ratios or differences"
            )
        return has_missing


def _split_stored_rows(contact_map: ContactMap, chrom: str, builders: Sequence[BandBuilder]) -> Iterator[range]:
    """Split the stored rows that `builders`, of one stored resolution, need into ranges for separate threads.

    Each range ends on a bin edge of every band, so no two threads add to the same band row.
    """
    start = min(builder.stored_bins.start for builder in builders)
    stop = max(builder.stored_bins.stop for builder in builders)
    origin = contact_map.get_bin_ranges(builders[0].stored_resolution)[chrom].start
    alignment = int(np.lcm.reduce([builder.factor for builder in builders]))
    rows_per_task = -(-contact_map.rows_per_read // alignment) * alignment
    for offsets in split_range(stop - origin, rows_per_task):
        if stored_rows := range(max(origin + offsets.start, start), origin + offsets.stop):
            yield stored_rows


def read_bands(
    contact_map: ContactMap,
    chrom: str,
    shapes: Sequence[BandShape],
    *,
    span_bp: tuple[int, int] | None = None,
    mapper: Mapper = map,
) -> list[Band]:
    """Read one band of `chrom` for each of `shapes`, in one pass over each stored resolution that they need.

    `span_bp` is a start and an end, by default the whole chromosome. `mapper` is `map` or a thread pool's `map`.
    """
    span_bp = span_bp or (0, contact_map.chromsizes[chrom])
    builders = [BandBuilder(contact_map, chrom, shape, span_bp) for shape in shapes]

    def run_task(task: tuple[list[BandBuilder], range]) -> None:
        group, stored_rows = task
        width = max(builder.values.shape[1] * builder.factor for builder in group)
        blocks = contact_map.read_rows(group[0].stored_resolution, stored_rows.start, stored_rows.stop, width)
        for block in map(PixelRows.normalize_dtypes, blocks):
            for builder in group:
                builder.add_block(block)

    tasks = []
    for resolution in sorted({builder.stored_resolution for builder in builders}):
        group = [builder for builder in builders if builder.stored_resolution == resolution]
        tasks += [(group, stored_rows) for stored_rows in _split_stored_rows(contact_map, chrom, group)]
    list(mapper(run_task, tasks))
    return [builder.build_band() for builder in builders]
