"""Writing a track as bigWig."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyBigWig

_MAGIC_NUMBER = (0x888FFC26).to_bytes(4, sys.byteorder)
_MAX_BYTES_PER_ROW = 24
_MAX_POSITION = 2**32 - 1


def _split_by_chromosome(chroms: np.ndarray) -> Iterator[tuple[str, slice]]:
    offsets = [0, *np.flatnonzero(chroms[1:] != chroms[:-1]) + 1, len(chroms)] if len(chroms) else []
    return ((chroms[start], slice(start, stop)) for start, stop in pairwise(offsets))


def _check_complete(path: Path) -> None:
    """pyBigWig does not report every write error. A complete file starts and ends with the magic number."""
    with path.open("rb") as file:
        first_bytes = file.read(len(_MAGIC_NUMBER))
        file.seek(max(0, path.stat().st_size - len(_MAGIC_NUMBER)))
        if not first_bytes == file.read() == _MAGIC_NUMBER:
            raise OSError(f"{path.name} was truncated")


def write_bigwig(track: Mapping[str, np.ndarray], chromsizes: Mapping[str, int], path: Path) -> None:
    """Write `track`, whose columns are chrom, start, end and value. Rows past the format's 4.29 Gb limit are dropped.

    `chromsizes` must list all of the map's chromosomes, with rows or not: HiGlass concatenates them to place the track.
    """
    chroms, starts, ends, values = track.values()
    in_range = ends <= _MAX_POSITION
    chroms, starts, ends, values = (column[in_range] for column in (chroms, starts, ends, values))
    # On a full disk pyBigWig would only print an error, so the space is allocated first.
    name_bytes = len(chromsizes) * max(map(len, chromsizes), default=0)
    path.write_bytes(bytes(_MAX_BYTES_PER_ROW * (len(chroms) + len(chromsizes)) + name_bytes + 2**16))
    with suppress(RuntimeError), pyBigWig.open(str(path), "w") as writer:
        # Readers search the index of names as a sorted tree, so chromosomes are written in that order.
        writer.addHeader([(name, min(size, _MAX_POSITION)) for name, size in sorted(chromsizes.items())])
        for chrom, rows in sorted(_split_by_chromosome(chroms)):
            # Rows of equal length, usually all but a chromosome's last, have a faster and smaller encoding.
            lengths = ends[rows] - starts[rows]
            uniform = slice(rows.start, rows.start + int(np.append(lengths != lengths[0], True).argmax()))
            writer.addEntries(chrom, starts[uniform].tolist(), values=values[uniform].tolist(), span=int(lengths[0]))
            if uniform.stop < rows.stop:
                remaining = slice(uniform.stop, rows.stop)
                writer.addEntries(*(column[remaining].tolist() for column in (chroms, starts, ends, values)))
        if not len(chroms):  # a file without rows would have no index, which readers reject
            writer.addEntries([min(chromsizes)], [0], [1], [np.nan])
    _check_complete(path)
