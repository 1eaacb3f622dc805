"""Reading raw counts from Juicer's .hic files, versions 8 and 9."""

import json
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from hiclear.core.band import split_range
from hiclear.core.errors import InputError
from hiclear.core.pixel_rows import PixelRows
from hiclear.io.maps.contact_map import DENOISED_KEY, PIXELS_PER_BLOCK, ContactMap, require_readable
from hiclear.io.maps.hictk import HictkError, acquire_helper
from hiclear.io.maps.tiling import build_uniform_bins

# A query of any size scans each block that it touches some hundreds of times, so a few large queries are fastest.
_PIXELS_PER_FETCH = 2**24
_MIN_BYTES_PER_PIXEL = 2
_INDEX_ENTRY = re.compile(rb"(\d+)_(\d+)\0.{12}", re.DOTALL)  # two chromosome ids, then their matrix's offset and size


def _read_footer(path: Path, name: str) -> bytes:
    """Return the footer, which indexes the matrices, or raise InputError if it is truncated.

    hictkpy either accepts a truncated footer or fails with an obscure message.
    """
    require_readable(path, name)
    with path.open("rb") as file, suppress(struct.error, OSError):
        version, footer_offset = struct.unpack("<4xiq", file.read(16))
        file.seek(footer_offset)
        length_field = struct.Struct("<q" if version > 8 else "<i")
        (footer_length,) = length_field.unpack(file.read(length_field.size))
        if 0 < footer_length <= path.stat().st_size - footer_offset:
            return file.read(footer_length)
    raise InputError(f"{name}: the file is incomplete; download or copy it again")


def _read_chromosome_pairs(path: Path, name: str) -> Iterator[tuple[int, int]]:
    """Yield the ids of each pair of chromosomes for which the file has a matrix."""
    footer = _read_footer(path, name)
    offset = 4
    entry_count = int.from_bytes(footer[:offset], "little")
    for _ in range(entry_count):
        if not (entry := _INDEX_ENTRY.match(footer, offset)):
            raise InputError(f"{name}: the file is damaged; download or copy it again")
        yield int(entry[1]), int(entry[2])
        offset = entry.end()


class HicMap(ContactMap):
    """A .hic file, read by hictkpy in a helper process."""

    format = "hic"
    has_declared_sizes = True
    rows_per_read = 2**15

    def __init__(self, path: str) -> None:
        self.name = path
        self._path = Path(path).absolute()
        _read_footer(self._path, path)  # rejects a truncated file
        self.chromsizes, self._first_chrom_id, resolutions, attributes = self._call_helper("read_header")
        self.resolutions = tuple(sorted(resolutions))
        self._bins = {
            resolution: build_uniform_bins(path, self.chromsizes, resolution) for resolution in self.resolutions
        }
        self._max_pixel_count = self._path.stat().st_size // _MIN_BYTES_PER_PIXEL
        self.assembly = str(attributes.get("assembly", "unknown"))
        with suppress(ValueError, LookupError, TypeError):
            self.set_denoising_record(json.loads(attributes[DENOISED_KEY]))

    def get_bin_ranges(self, resolution: int) -> dict[str, range]:
        return self._bins[resolution].ranges

    def read_rows(self, resolution: int, start: int, stop: int, width: int | None) -> Iterator[PixelRows]:
        bins = self._bins[resolution]
        chroms = list(bins.ranges)
        chrom_index = int(bins.offsets.searchsorted(start, "right")) - 1
        chrom = chroms[chrom_index]
        origin = bins.ranges[chrom].start

        def format_query(name: str, start_bin: int, stop_bin: int) -> str:
            # BED notation, since UCSC notation would split a name that contains a colon.
            return f"{name}\t{start_bin * resolution}\t{min(stop_bin * resolution, self.chromsizes[name])}"

        if width is None:
            trans_chroms = [chroms[index] for index in self._trans_partners.get(chrom_index, ())]
            trans_queries = [format_query(name, 0, len(bins.ranges[name])) for name in trans_chroms]
            max_distance_bins = len(bins.ranges[chrom])
            diagonal_count = None
        else:
            trans_queries = []
            max_distance_bins = width
            diagonal_count = width + 1
        pixels_per_row = min(self._max_pixel_count // bins.count, bins.count if width is None else width) + 1
        for offsets in split_range(stop - start, max(1, _PIXELS_PER_FETCH // pixels_per_row)):
            row_bins = range(start + offsets.start, start + offsets.stop)
            row_query = format_query(chrom, row_bins.start - origin, row_bins.stop - origin)
            cis_query = format_query(chrom, row_bins.start - origin, row_bins.stop - origin + max_distance_bins)
            indptr, columns, values = self._call_helper(
                "fetch_pixels", resolution, row_query, row_bins, [cis_query, *trans_queries], diagonal_count
            )
            rows_per_block = max(1, len(row_bins) * PIXELS_PER_BLOCK // (len(values) + 1))
            yield from PixelRows(row_bins.start, indptr, columns, values).split(rows_per_block)

    def _call_helper(self, function_name: str, *arguments: Any) -> Any:
        """Call a function of `hictk_helper` with this file's path and `arguments`."""
        require_readable(self._path, self.name)
        try:
            with acquire_helper() as helper:
                return helper.call(function_name, self._path, *arguments)
        except HictkError as error:
            raise InputError(
                f"{self.name}: the file is incomplete or damaged ({error}); download or copy it again"
            ) from error

    @cached_property
    def _trans_partners(self) -> dict[int, list[int]]:
        """For each index into `chromsizes`, the indices of the later chromosomes with which it has contacts.

        Querying hictkpy for every pair would take an hour for a few thousand scaffolds, and most pairs are empty.
        """
        partners: dict[int, list[int]] = {}
        for chrom_ids in sorted(_read_chromosome_pairs(self._path, self.name)):
            first, second = (chrom_id - self._first_chrom_id for chrom_id in chrom_ids)
            if 0 <= first < second < len(self.chromsizes):
                partners.setdefault(first, []).append(second)
        return partners
