"""Fast reads of slices of one-dimensional HDF5 datasets.

HDF5 decompresses chunks with zlib while it holds a global lock. Reading the raw chunks and decompressing them with
zlib-ng is several times faster, and lets threads read concurrently.
"""

import h5py
import numpy as np
from zlib_ng import zlib_ng

from hiclear.core.errors import InputError
from hiclear.core.jit import jit_compile

_SHUFFLE_GZIP_FILTERS = [h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE]
_ITEMS_PER_BATCH = 2**16
_BUFFER_PADDING_BYTES = 512  # zlib leaves its fast loop near the end of the output buffer


@jit_compile
def _unshuffle_words(chunks: np.ndarray, chunk_length: int, first_byte: int, words: np.ndarray) -> None:
    """Undo HDF5's shuffle filter for four bytes of each item, from `first_byte` on, into the uint32 array `words`.

    Each row of `chunks` holds byte 0 of all its `chunk_length` items, then byte 1 of all of them, and so on.
    """
    for index in range(len(chunks)):
        byte0 = chunks[index, first_byte * chunk_length :]
        byte1 = byte0[chunk_length:]
        byte2 = byte0[2 * chunk_length :]
        byte3 = byte0[3 * chunk_length :]
        chunk_words = words[index * chunk_length :]
        for i in range(chunk_length):
            chunk_words[i] = (
                np.uint32(byte0[i]) | np.uint32(byte1[i]) << 8 | np.uint32(byte2[i]) << 16 | np.uint32(byte3[i]) << 24
            )


def _register_filters(dataset: h5py.Dataset, filter_ids: list[int]) -> None:
    """Make the compression filters of `dataset` available. HiCExplorer uses Blosc, which h5py lacks."""
    for filter_id in filter_ids:
        if not h5py.h5z.filter_avail(filter_id):
            import hdf5plugin  # noqa: F401 (the import registers its filters)
        if not h5py.h5z.filter_avail(filter_id):
            raise InputError(
                f"{dataset.file.filename}: {dataset.name} is compressed with HDF5 filter {filter_id}, which is not "
                "available; recompress the file with `h5repack -f GZIP=1` where that filter is installed"
            )


class DatasetReader:
    """Reads slices of `dataset`. With `as_int32`, the values must fit in int32, and their upper bytes are skipped."""

    def __init__(self, dataset: h5py.Dataset, *, as_int32: bool = False) -> None:
        properties = dataset.id.get_create_plist()
        filters = [properties.get_filter(index)[0] for index in range(properties.get_nfilters())]
        _register_filters(dataset, filters)
        has_little_endian_words = dataset.ndim == 1 and dataset.dtype.str[0] == "<" and dataset.dtype.itemsize in (4, 8)
        self._dataset = dataset
        self._is_shuffled_gzip = filters == _SHUFFLE_GZIP_FILTERS and has_little_endian_words
        self._dtype = np.dtype(np.int32) if as_int32 else dataset.dtype

    def read_slice(self, start: int, stop: int) -> np.ndarray:
        """Return `dataset[start:stop]` in native byte order."""
        words = self._read_shuffled_gzip(start, stop) if self._is_shuffled_gzip and start < stop else None
        if words is None:
            return self._dataset[start:stop].astype(self._dtype.newbyteorder("="), copy=False)
        return np.ascontiguousarray(words.T).view(self._dtype).ravel()

    def _read_raw_chunks(self, start: int, stop: int) -> list[tuple[int, bytes]]:
        """Return the mask of skipped filters and the stored bytes of each chunk that overlaps `start:stop`."""
        (chunk_length,) = self._dataset.chunks
        read_chunk = self._dataset.id.read_direct_chunk
        return [read_chunk((offset,)) for offset in range(start - start % chunk_length, stop, chunk_length)]

    def _read_shuffled_gzip(self, start: int, stop: int) -> np.ndarray | None:
        """Return the items as uint32 of shape (words per item, stop - start), or None if a chunk is unfiltered."""
        (chunk_length,) = self._dataset.chunks
        chunk_bytes = chunk_length * self._dataset.dtype.itemsize
        aligned_start = start - start % chunk_length
        chunk_count = -(-(stop - aligned_start) // chunk_length)
        words = np.empty((self._dtype.itemsize // 4, chunk_count * chunk_length), np.uint32)
        batch_length = max(1, _ITEMS_PER_BATCH // chunk_length) * chunk_length
        for batch_start in range(aligned_start, stop, batch_length):
            raw_chunks = self._read_raw_chunks(batch_start, min(batch_start + batch_length, stop))
            if any(skipped_filters for skipped_filters, _ in raw_chunks):
                return None
            chunks = [zlib_ng.decompress(data, bufsize=chunk_bytes + _BUFFER_PADDING_BYTES) for _, data in raw_chunks]
            if any(len(chunk) != chunk_bytes for chunk in chunks):
                raise OSError("a decompressed chunk has the wrong length")
            shuffled = np.frombuffer(b"".join(chunks), np.uint8).reshape(-1, chunk_bytes)
            for word_index in range(len(words)):
                batch_words = words[word_index, batch_start - aligned_start :]
                _unshuffle_words(shuffled, chunk_length, 4 * word_index, batch_words)
        return words[:, start - aligned_start : stop - aligned_start]


def open_hdf5(path: str) -> h5py.File:
    """Open `path` for reading without a file lock, which cluster file systems often do not support."""
    try:
        return h5py.File(path, "r", locking=False)
    except OSError as error:
        if "locking" not in str(error):
            raise
        return h5py.File(path, "r")  # the caller's program has the file open with a lock, and the flags must match


def read_dataset(dataset: h5py.Dataset) -> np.ndarray:
    """Return all values of `dataset` as a one-dimensional array."""
    return DatasetReader(dataset).read_slice(0, len(dataset)).ravel()


def decode_text(value: object) -> str:
    """Convert an HDF5 attribute or string item, which may be bytes, to str."""
    return value.decode() if isinstance(value, bytes) else str(value)
