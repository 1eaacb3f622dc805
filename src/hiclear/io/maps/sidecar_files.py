"""Finding the files that HiC-Pro and hicstuff write next to a matrix."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

# A pattern for the suffix of a matrix's name, and the suffixes that replace it in the name of the bin table.
# The first matching pattern applies.
_BIN_TABLE_SUFFIXES = {
    r"(?i:rawobserved).*": [],  # its rows hold positions, so it never uses a bin table
    r"abs_fragments_contacts_weighted\.txt": ["fragments_list.txt"],  # hicstuff
    r"\.mat\.tsv": [".frags.tsv", "_abs.bed"],  # hicstuff with a prefix
    r"\.(?:m?cool|hic|h5)": [],
    r"\.matrix.*": ["_abs.bed", ".bed", "_ord.bed"],  # HiC-Pro
    r"(?:\.\w+)?": ["_abs.bed"],
}


def _find_first_file(matrix_path: Path, names: Iterable[str]) -> Path | None:
    """Return the first of `names` that exists, plain or gzipped, in the directory of `matrix_path`.

    For a matrix in `iced/SIZE`, also search `raw/SIZE`, where HiC-Pro writes the other files.
    """
    directory = matrix_path.parent
    directories = directory, directory.parent.parent / "raw" / directory.name
    candidates = (parent / f"{name}{suffix}" for name in names for parent in directories for suffix in ("", ".gz"))
    # Not Path.is_file, which raises on a name that is too long.
    return next((candidate for candidate in candidates if os.path.isfile(candidate)), None)  # noqa: PTH113


def find_bin_table(path: str) -> Path | None:
    """Return the bin table that belongs to the matrix at `path`, if there is one."""
    matrix_path = Path(path).absolute()
    for matrix_suffix, table_suffixes in _BIN_TABLE_SUFFIXES.items():
        if match := re.fullmatch(rf"(.*?){matrix_suffix}(?:\.gz)?", matrix_path.name, re.DOTALL):
            stems = match[1], match[1].removesuffix("_iced")
            return _find_first_file(matrix_path, [stem + suffix for stem in stems for suffix in table_suffixes])
    return None


def find_raw_matrix(iced_path: str) -> Path | None:
    """Return the raw matrix from which HiC-Pro computed the balanced matrix at `iced_path`, if it exists."""
    matrix_path = Path(iced_path).absolute()
    stem, separator, _ = matrix_path.name.rpartition("_iced")
    return _find_first_file(matrix_path, [f"{stem}.matrix"]) if separator else None
