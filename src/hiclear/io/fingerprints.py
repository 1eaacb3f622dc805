"""Fingerprints, which identify the files that a run read or wrote, even after a move or a copy."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

# A map can be 100 GB, so a file larger than all these blocks together is sampled from its first byte to its last.
_BLOCK_COUNT = 64
_BLOCK_BYTES = 2**18


def compute_fingerprint(path: str | os.PathLike[str]) -> str | None:
    """Return the size and a digest of the content, or None for an unreadable file or a pipe."""
    with suppress(OSError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                size = file.seek(0, os.SEEK_END)
                digest = hashlib.sha256()
                for block in range(_BLOCK_COUNT):
                    file.seek(max(block * _BLOCK_BYTES, (size - _BLOCK_BYTES) * block // (_BLOCK_COUNT - 1)))
                    digest.update(file.read(_BLOCK_BYTES))
            return f"{size}-{digest.hexdigest()[:32]}"
    return None


def compute_fingerprints(files: Iterable[str]) -> dict[str, str]:
    """Return what a run records of its input files. Call it before reading them."""
    return {file: fingerprint for file in files if (fingerprint := compute_fingerprint(file))}
