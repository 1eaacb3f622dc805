"""Reading bands together with each bin's cis coverage."""

from collections.abc import Sequence

import numpy as np

from hiclear.core.band import Band
from hiclear.core.jit import jit_compile
from hiclear.core.pixel_rows import PixelRows
from hiclear.io.maps.bands import BandBuilder, BandShape
from hiclear.io.maps.contact_map import ContactMap


@jit_compile
def _add_coverage(
    first_row: int, indptr: np.ndarray, columns: np.ndarray, values: np.ndarray, origin: int, coarse_index: np.ndarray,
    coverage: np.ndarray,
) -> None:  # fmt: skip
    """Add each positive cis pixel to the `coverage` of its row and its column; once if they are the same bin.

    `coarse_index` maps the chromosome's stored bins, which start at `origin`, to indices of `coverage`.
    """
    bin_count = len(coarse_index) - 1
    for i in range(len(indptr) - 1):
        row = np.uint32(coarse_index[first_row + i - origin])
        row_sum = 0.0
        for pixel in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            stored_column = np.uint64(columns[pixel] - origin)
            value = values[pixel]
            if stored_column >= bin_count:
                break
            if value > 0:
                column = np.uint32(coarse_index[stored_column])
                row_sum += value
                coverage[column] += value * (column != row)
        coverage[row] += row_sum


def read_bands_with_coverage(
    contact_map: ContactMap, chrom: str, shapes: Sequence[BandShape]
) -> list[tuple[Band, np.ndarray]]:
    """Return, for each of `shapes`, the band of `chrom` and the row sums of the full symmetric cis matrix on its bins.

    Each stored resolution that the shapes need is read once.
    """
    builders = [BandBuilder(contact_map, chrom, shape, (0, contact_map.chromsizes[chrom])) for shape in shapes]
    coverages = {builder: np.zeros(len(builder.values)) for builder in builders}
    for resolution in {builder.stored_resolution for builder in builders}:
        chrom_bins = contact_map.get_bin_ranges(resolution)[chrom]
        group = [builder for builder in builders if builder.stored_resolution == resolution]
        blocks = contact_map.read_rows(resolution, chrom_bins.start, chrom_bins.stop, len(chrom_bins))
        for block in map(PixelRows.normalize_dtypes, blocks):
            for builder in group:
                builder.add_block(block)
                _add_coverage(*block, chrom_bins.start, builder.coarse_index, coverages[builder])
    return [(builder.build_band(), coverage) for builder, coverage in coverages.items()]
