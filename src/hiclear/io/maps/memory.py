"""A contact map in memory, into which every text format and array is read."""

import copy
from collections.abc import Iterable, Iterator

import numpy as np

from hiclear.core.pixel_rows import PixelRows
from hiclear.io.maps.contact_map import PIXELS_PER_BLOCK, ContactMap
from hiclear.io.maps.tiling import Bins
from hiclear.io.maps.triangle import Pixels, concatenate_pixels


class MemoryMap(ContactMap):
    """A map on `bins` whose upper triangle is `upper`, sorted by row and column.

    It is stored in CSR form with pointers for the non-empty rows only, so empty bins take no memory.
    """

    def __init__(
        self,
        name: str,
        bins: Bins,
        upper: Pixels,
        *,
        format: str = "numpy",
        has_native_resolution: bool = True,
        has_declared_sizes: bool = False,
    ) -> None:
        self.name = name
        self.format = format
        self.chromsizes = bins.chromsizes
        self.resolutions = (bins.resolution,)
        self.has_uniform_bins = bins.is_uniform
        self.has_native_resolution = has_native_resolution
        self.has_declared_sizes = has_declared_sizes
        self._bins = bins
        pixel_count = len(upper.rows)
        row_starts = np.flatnonzero(np.append(True, upper.rows[1:] != upper.rows[:-1])[:pixel_count])
        self._nonempty_rows = upper.rows[row_starts].astype(np.int64)
        self._indptr = np.append(row_starts, pixel_count)
        self._columns = upper.columns.astype(np.int32, copy=False)
        self._values = upper.values

    def subset_to_chromosome(self, chrom: str) -> MemoryMap:
        chrom_bins = self._bins.ranges[chrom]
        start, stop = np.searchsorted(self._nonempty_rows, [chrom_bins.start, chrom_bins.stop])
        pixels = slice(self._indptr[start], self._indptr[stop])
        subset = copy.copy(self)
        subset._nonempty_rows = self._nonempty_rows[start:stop]
        subset._indptr = self._indptr[start : stop + 1] - pixels.start
        subset._columns = self._columns[pixels]
        subset._values = self._values[pixels]
        return subset

    def get_edges(self, chrom: str, resolution: int) -> np.ndarray:
        return self._bins.get_edges(chrom)

    def get_bin_ranges(self, resolution: int) -> dict[str, range]:
        return self._bins.ranges

    def read_rows(self, resolution: int, start: int, stop: int, width: int | None) -> Iterator[PixelRows]:
        while start < stop:
            row_indices = np.arange(start, min(stop, start + PIXELS_PER_BLOCK) + 1)
            indptr = self._indptr[np.searchsorted(self._nonempty_rows, row_indices)]
            row_count = max(1, int(np.searchsorted(indptr, indptr[0] + PIXELS_PER_BLOCK, "right")) - 1)
            indptr = indptr[: row_count + 1]
            pixels = slice(indptr[0], indptr[-1])
            yield PixelRows(start, indptr - indptr[0], self._columns[pixels], self._values[pixels])
            start += row_count


def build_map_from_blocks(name: str, template: ContactMap, resolution: int, blocks: Iterable[PixelRows]) -> MemoryMap:
    """Collect `blocks` into a map with the bins that `template` has at `resolution`."""
    offsets = np.cumsum([0, *map(len, template.get_bin_ranges(resolution).values())])
    bin_widths = (np.diff(template.get_edges(chrom, resolution)) for chrom in template.chromsizes)
    edges = None if template.has_uniform_bins else np.cumsum(np.concatenate([[0], *bin_widths]))
    upper = concatenate_pixels(
        Pixels(block.get_row_indices().astype(np.int32), block.columns, block.values) for block in blocks
    )
    return MemoryMap(name, Bins(template.chromsizes, resolution, offsets, edges), upper)
