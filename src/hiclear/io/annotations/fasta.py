"""GC content from a genome FASTA, which is streamed in blocks."""

import string
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import BinaryIO

import numpy as np

from hiclear.core.arguments import PathLike
from hiclear.core.errors import InputError
from hiclear.io.files import UTF8_BOM, open_bytes

WINDOW_BP = 1000
_BLOCK_BYTES = 2**22
_WHITESPACE = string.whitespace.encode()
_AT_CODE = 1
_GC_CODE = 2
_BASE_CODES = bytes(_AT_CODE * (byte in b"ATWatw") + _GC_CODE * (byte in b"GCSgcs") for byte in range(256))


def is_fasta(path: PathLike) -> bool:
    with open_bytes(path) as file:
        return file.read(WINDOW_BP).removeprefix(UTF8_BOM).lstrip().startswith(b">")


def _iter_sequence_blocks(file: BinaryIO) -> Iterator[tuple[bytes, bytes]]:
    """Yield consecutive parts of the sequences, each with the header line of its record."""
    header = b""
    while block := file.read(_BLOCK_BYTES):
        if block.rfind(b">") > block.rfind(b"\n"):  # it ends inside a header line
            block += file.readline()
        continued, *records = block.split(b">")
        yield header, continued
        is_in_header = False
        for record in records:
            description, newline, sequence = record.partition(b"\n")
            header = header if is_in_header else description
            is_in_header = not newline  # a description may contain ">"
            yield header, sequence


def _count_windows(blocks: Iterator[bytes]) -> np.ndarray:
    """Return two rows: the numbers of AT and of GC bases in each window of the sequence in `blocks`."""

    def count_bases(codes: bytes) -> np.ndarray:
        windows = np.frombuffer(codes, np.uint8).reshape(-1, WINDOW_BP)
        return np.array([(windows == code).sum(axis=1, dtype=np.uint16) for code in (_AT_CODE, _GC_CODE)])

    counts = []
    remainder = b""
    for block in blocks:
        codes = remainder + block.translate(_BASE_CODES, _WHITESPACE)
        complete_length = len(codes) - len(codes) % WINDOW_BP
        counts.append(count_bases(codes[:complete_length]))
        remainder = codes[complete_length:]
    return np.hstack([*counts, count_bases(remainder.ljust(WINDOW_BP, b"\0"))])


def read_base_counts(path: PathLike) -> dict[str, np.ndarray]:
    """Return, by sequence name, two rows: the numbers of AT and of GC bases in each window of `WINDOW_BP`."""
    counts_by_name = {}
    with open_bytes(path) as file:
        for header, blocks in groupby(_iter_sequence_blocks(file), itemgetter(0)):
            if words := header.decode().split():
                if words[0] in counts_by_name:
                    raise InputError(f"{path}: has two sequences named {words[0]!r}; give each a name of its own")
                counts_by_name[words[0]] = _count_windows(block for _, block in blocks)
    return counts_by_name
