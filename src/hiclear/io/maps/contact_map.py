"""The interface that the reader of every contact map format implements."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Any

import numpy as np

from hiclear.core.arguments import PathLike
from hiclear.core.errors import InputError
from hiclear.core.pixel_rows import PixelRows

PIXELS_PER_BLOCK = 2**19
DENOISED_KEY = "hiclear_denoised"  # the metadata key under which `hiclear denoise` records its run


def require_readable(path: PathLike, name: str) -> None:
    """Raise InputError unless `path` is readable. A map is reopened for each read, possibly on another machine."""
    if not os.access(path, os.R_OK):
        raise InputError(
            f"{name}: the file no longer exists, or a worker cannot read it; keep it at a path that all workers share"
        )


class ContactMap(ABC):
    """A contact map at one or more resolutions. It can be pickled, and read from several threads at once.

    Bin indices are genome-wide, and each `resolution` argument is a bin size in bp from `resolutions`.
    """

    name: str  # the path as the user gave it, for messages and `run.json`
    format: str = ""  # the detected format, as a value of `--format`
    chromsizes: dict[str, int]  # lengths in bp, in the map's order
    resolutions: tuple[int, ...]  # ascending; for variable-size bins, the median size
    assembly: str = "unknown"
    has_uniform_bins: bool = True  # False for variable-size bins
    has_native_resolution: bool = True  # False if the file has no bins, and the reader chose the resolution
    has_declared_sizes: bool = False  # False if `chromsizes` were inferred from the last bins or contacts
    rows_per_read: int = 4096  # an efficient number of rows for one call of `read_rows`
    denoised_from: str = ""  # if `hiclear denoise` produced this map, the name of the raw map
    denoising_record: Mapping[str, Any] = MappingProxyType({})  # the parameters of that run, if read from a file

    def set_denoising_record(self, record: Any) -> None:
        """Mark the map as denoised. `record` is the file's metadata under DENOISED_KEY."""
        self.denoised_from = str(record["source"])
        self.denoising_record = record

    @abstractmethod
    def read_rows(self, resolution: int, start: int, stop: int, width: int | None) -> Iterator[PixelRows]:
        """Yield the rows `start:stop`, which lie on one chromosome, in order and in blocks of bounded size.

        The blocks hold at least the cis pixels up to `width` bins from the diagonal. With `width=None` they hold all
        pixels, including trans.
        """

    def read_chromosomes(
        self, resolution: int, span: range | None = None, width: int | None = None
    ) -> Iterator[PixelRows]:
        """Yield the rows of the bins `span`, which covers whole chromosomes (default: all), as `read_rows` does."""
        for chrom_bins in self.get_bin_ranges(resolution).values():
            if span is None or chrom_bins.start in span:
                yield from self.read_rows(resolution, chrom_bins.start, chrom_bins.stop, width)

    def subset_to_chromosome(self, chrom: str) -> ContactMap:
        """Return a map that serves at least the rows of `chrom`, and is cheap to send to a worker."""
        return self

    def get_edges(self, chrom: str, resolution: int) -> np.ndarray:
        """Return the n + 1 edges, in bp, of the n bins of `chrom`."""
        bin_count = len(self.get_bin_ranges(resolution)[chrom])
        return np.append(np.arange(bin_count) * resolution, self.chromsizes[chrom])

    @abstractmethod
    def get_bin_ranges(self, resolution: int) -> dict[str, range]:
        """Return each chromosome's bin indices. `chromsizes` does not determine them, since a last bin may be long."""
