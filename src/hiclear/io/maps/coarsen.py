"""Reading a contact map at a multiple of a stored resolution."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from hiclear.core.coarsening import RowCoarsener, build_coarse_index, coarsen_edges
from hiclear.core.errors import InputError
from hiclear.core.lengths import format_length
from hiclear.core.pixel_rows import PixelRows
from hiclear.io.maps.contact_map import ContactMap


def supports_resolution(contact_map: ContactMap, resolution: int) -> bool:
    """Return whether `resolution` is a multiple of a stored resolution."""
    return any(resolution % stored_bp == 0 for stored_bp in contact_map.resolutions)


def round_up_resolution(contact_map: ContactMap, min_resolution: int) -> int:
    """Return the smallest multiple of a stored resolution that is at least `min_resolution`."""
    return min(-(-min_resolution // stored_bp) * stored_bp for stored_bp in contact_map.resolutions)


def find_stored_resolution(contact_map: ContactMap, resolution: int) -> int:
    """Return the coarsest stored resolution that divides `resolution`, or raise InputError."""
    divisors = [stored_bp for stored_bp in contact_map.resolutions if resolution % stored_bp == 0]
    if not divisors:
        available = ", ".join(map(format_length, contact_map.resolutions))
        qualifier = "" if contact_map.has_uniform_bins else " (its median bin size)"
        raise InputError(
            f"{contact_map.name}: has no resolution of {format_length(resolution)}; "
            f"choose {available}{qualifier} or a multiple"
        )
    return max(divisors)


def coarsen_map(contact_map: ContactMap, resolution: int) -> ContactMap:
    """Return `contact_map` if it stores `resolution`, and otherwise a view that sums its bins."""
    return contact_map if resolution in contact_map.resolutions else CoarsenedMap(contact_map, resolution)


def get_bin_edges(contact_map: ContactMap, chrom: str, resolution: int) -> np.ndarray:
    """Return the bin edges of `chrom` in bp, at any multiple of a stored resolution."""
    stored_bp = find_stored_resolution(contact_map, resolution)
    return coarsen_edges(contact_map.get_edges(chrom, stored_bp), resolution // stored_bp)


class CoarsenedMap(ContactMap):
    """A view of `fine_map` at `resolution`, which sums the pixels as they are read."""

    def __init__(self, fine_map: ContactMap, resolution: int) -> None:
        self._fine_map = fine_map
        self._fine_resolution = find_stored_resolution(fine_map, resolution)
        self._factor = resolution // self._fine_resolution
        self.name = fine_map.name
        self.chromsizes = fine_map.chromsizes
        self.resolutions = (resolution,)
        self.assembly = fine_map.assembly
        self.has_uniform_bins = fine_map.has_uniform_bins
        self.denoised_from = fine_map.denoised_from
        self.rows_per_read = max(1, fine_map.rows_per_read // self._factor)
        fine_bin_counts = [len(bins) for bins in fine_map.get_bin_ranges(self._fine_resolution).values()]
        self._coarse_index = build_coarse_index(fine_bin_counts, self._factor)
        chrom_offsets = self._coarse_index[np.cumsum([0, *fine_bin_counts])].tolist()
        self._bin_ranges = {
            chrom: range(*bounds) for chrom, bounds in zip(self.chromsizes, pairwise(chrom_offsets), strict=True)
        }

    def get_edges(self, chrom: str, resolution: int) -> np.ndarray:
        return get_bin_edges(self._fine_map, chrom, resolution)

    def get_bin_ranges(self, resolution: int) -> dict[str, range]:
        return self._bin_ranges

    def read_rows(self, resolution: int, start: int, stop: int, width: int | None) -> Iterator[PixelRows]:
        fine_bins = self._find_fine_bins(start, stop)
        fine_width = self._get_fine_width(width)
        fine_blocks = self._fine_map.read_rows(self._fine_resolution, fine_bins.start, fine_bins.stop, fine_width)
        return self._coarsen_blocks(fine_blocks, width)

    def read_chromosomes(
        self, resolution: int, span: range | None = None, width: int | None = None
    ) -> Iterator[PixelRows]:
        fine_bins = None if span is None else self._find_fine_bins(span.start, span.stop)
        fine_blocks = self._fine_map.read_chromosomes(self._fine_resolution, fine_bins, self._get_fine_width(width))
        return self._coarsen_blocks(fine_blocks, width)

    def _find_fine_bins(self, start: int, stop: int) -> range:
        """Return the fine bins that make up the coarse bins `start:stop`."""
        return range(*np.searchsorted(self._coarse_index, np.array([start, stop], np.int32)).tolist())

    def _get_fine_width(self, width: int | None) -> int | None:
        return None if width is None else (width + 1) * self._factor

    def _coarsen_blocks(self, fine_blocks: Iterable[PixelRows], width: int | None) -> Iterator[PixelRows]:
        coarsener = RowCoarsener(self._coarse_index, max_distance_bins=width)
        for fine_block in fine_blocks:
            block = coarsener.coarsen_block(fine_block)
            if block.row_count:
                dtype = np.result_type(np.int32, fine_block.values.dtype)  # integer counts stay integers
                yield block._replace(values=block.values.astype(dtype, copy=False))
