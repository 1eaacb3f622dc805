"""Writing coolers of schema version 3, with chunks compressed by zlib-ng and no timestamp.

cooler's writer makes `denoise` over 1.5 times slower on a genome, and hictkpy's is slower still. Both also store the
creation time, so two runs would not give the same bytes.
"""

import json
from collections.abc import Iterable
from typing import Any

import h5py
import numpy as np
from zlib_ng import zlib_ng

from hiclear.core.band import Mapper
from hiclear.core.pixel_rows import PixelRows
from hiclear.io.maps.contact_map import ContactMap
from hiclear.version import __version__

_CHUNK_LENGTH = 2**15
_COMPRESSION_LEVEL = 1
_FILTERS: dict[str, Any] = {"compression": "gzip", "compression_opts": _COMPRESSION_LEVEL, "shuffle": True}
_MAX_ENUM_BYTES = 48_000  # HDF5 stores an enum's names in an object header of at most 64 kB
_ENUM_ENTRY_OVERHEAD_BYTES = 12


class _DatasetAppender:
    """Appends four-byte values to a new dataset of `dtype`. If `dtype` is wider, its upper bytes are zero.

    Chunks are compressed through `mapper`, outside HDF5 and its global lock.
    """

    def __init__(self, group: h5py.Group, name: str, dtype: type, mapper: Mapper) -> None:
        self._dataset = group.create_dataset(name, (0,), dtype, maxshape=(None,), chunks=(_CHUNK_LENGTH,), **_FILTERS)
        self._itemsize = np.dtype(dtype).itemsize
        self._mapper = mapper
        self._written_count = 0
        self._buffer = np.zeros(0, np.uint32)

    def append(self, values: np.ndarray) -> None:
        """Write the complete chunks, and buffer the remainder."""
        self._buffer = np.concatenate([self._buffer, values.view(np.uint32)])
        self._write_buffered(len(self._buffer) // _CHUNK_LENGTH * _CHUNK_LENGTH)

    def close(self) -> None:
        """Write the last, partial chunk."""
        self._write_buffered(len(self._buffer))

    def _write_buffered(self, count: int) -> None:
        self._dataset.resize((self._written_count + count,))
        starts = range(0, count, _CHUNK_LENGTH)
        chunks = (self._buffer[start : start + _CHUNK_LENGTH] for start in starts)
        for start, compressed in zip(starts, self._mapper(self._compress_chunk, chunks), strict=True):
            self._dataset.id.write_direct_chunk((self._written_count + start,), compressed)
        self._buffer = self._buffer[count:]
        self._written_count += count

    def _compress_chunk(self, chunk: np.ndarray) -> bytes:
        """Apply HDF5's shuffle and gzip filters."""
        shuffled = np.zeros((self._itemsize, _CHUNK_LENGTH), np.uint8)
        for byte_index in range(4):
            np.right_shift(chunk, 8 * byte_index, out=shuffled[byte_index, : len(chunk)], casting="unsafe")
        return zlib_ng.compress(shuffled.data, _COMPRESSION_LEVEL)


def _write_bins(group: h5py.Group, template: ContactMap, resolution: int) -> int:
    """Write the chromosome and bin tables of `template`, and return the number of bins."""
    names = [chrom.encode() for chrom in template.chromsizes]
    edges_by_chrom = [template.get_edges(chrom, resolution) for chrom in template.chromsizes]
    bin_counts = [len(edges) - 1 for edges in edges_by_chrom]
    position_dtype = np.int32 if max(template.chromsizes.values()) < 2**31 else np.int64
    fits_enum = sum(len(name) + _ENUM_ENTRY_OVERHEAD_BYTES for name in names) < _MAX_ENUM_BYTES
    code_by_chrom = {chrom: code for code, chrom in enumerate(template.chromsizes)}
    chrom_dtype = h5py.enum_dtype(code_by_chrom, np.int32) if fits_enum else np.int32
    for dataset_path, values, dtype in (
        ("chroms/name", np.array(names), None),
        ("chroms/length", list(template.chromsizes.values()), position_dtype),
        ("bins/chrom", np.repeat(np.arange(len(names)), bin_counts), chrom_dtype),
        ("bins/start", np.concatenate([edges[:-1] for edges in edges_by_chrom]), position_dtype),
        ("bins/end", np.concatenate([edges[1:] for edges in edges_by_chrom]), position_dtype),
        ("indexes/chrom_offset", np.cumsum([0, *bin_counts]), np.int64),
    ):
        group.create_dataset(dataset_path, data=values, dtype=dtype, **_FILTERS)
    if not fits_enum:
        group["bins/chrom"].attrs["enum_path"] = "/chroms/name"
    return sum(bin_counts)


def write_cooler(
    group: h5py.Group,
    template: ContactMap,
    resolution: int,
    blocks: Iterable[PixelRows],
    *,
    count_type: type,
    metadata: dict[str, Any],
    mapper: Mapper = map,
) -> None:
    """Write `blocks`, in row order and on the bins of `template`, into `group`. `count_type` is int32 or float32."""
    bin_count = _write_bins(group, template, resolution)
    pixel_group = group.create_group("pixels")
    dtypes = {"bin1_id": np.int64, "bin2_id": np.int64, "count": count_type}
    appenders = {name: _DatasetAppender(pixel_group, name, dtype, mapper) for name, dtype in dtypes.items()}
    pixels_per_row = np.zeros(bin_count, np.int64)
    count_sum = 0.0
    for block in blocks:
        row_stop = block.first_row + block.row_count
        row_lengths = np.diff(block.indptr)
        pixels_per_row[block.first_row : row_stop] = row_lengths
        counts: np.ndarray = block.values.astype(count_type, copy=False)
        count_sum += counts.sum(dtype=float, where=~np.isnan(counts))
        appenders["bin1_id"].append(np.repeat(np.arange(block.first_row, row_stop, dtype=np.int32), row_lengths))
        appenders["bin2_id"].append(block.columns.astype(np.int32, copy=False))
        appenders["count"].append(counts)
    for appender in appenders.values():
        appender.close()
    group.create_dataset("indexes/bin1_offset", data=np.append(0, np.cumsum(pixels_per_row)), **_FILTERS)
    group.attrs.update(
        {
            "format": "HDF5::Cooler",
            "format-version": 3,
            "format-url": "https://github.com/open2c/cooler",
            "generated-by": f"hiclear-{__version__}",
            "storage-mode": "symmetric-upper",
            "bin-type": "fixed" if template.has_uniform_bins else "variable",
            "bin-size": resolution if template.has_uniform_bins else "null",
            "genome-assembly": template.assembly,
            "metadata": json.dumps(metadata),
            "nchroms": len(template.chromsizes),
            "nbins": bin_count,
            "nnz": int(pixels_per_row.sum()),
            "sum": int(count_sum) if count_type is np.int32 else count_sum,
        }
    )
