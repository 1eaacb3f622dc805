"""Reading HDF5 files that hold one cooler per cell: cooler's .scool, and scHiCExplorer's earlier layout."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import h5py
import numpy as np
from zlib_ng import zlib_ng

from hiclear.core.errors import InputError
from hiclear.io.cells.contacts import CellContacts, read_map_contacts, validate_counts
from hiclear.io.maps.cool import CoolMap
from hiclear.io.maps.hdf5 import DatasetReader, decode_text, open_hdf5, read_dataset
from hiclear.io.maps.triangle import Pixels

_HDF5_ERRORS: tuple[Any, ...] = (OSError, RuntimeError, LookupError, ValueError, zlib_ng.error)


def _walk_coolers(group: h5py.Group, prefix: str, max_depth: int) -> Iterator[str]:
    for name in group:
        if isinstance(child := group.get(name), h5py.Group):
            if "pixels" in child:
                yield f"{prefix}{name}"
            elif max_depth > 1:
                yield from _walk_coolers(child, f"{prefix}{name}/", max_depth - 1)


def list_cell_groups(path: str) -> dict[str, str] | None:
    """Return the HDF5 group of each cell by name, or None if the file holds a single map."""
    try:
        with open_hdf5(path) as file:
            if isinstance(file.get("cells"), h5py.Group):
                return {name: f"/cells/{name}" for name in file["cells"]}
            if "pixels" in file or "resolutions" in file:
                return None
            names = list(_walk_coolers(file, "", max_depth=4))  # scHiCExplorer named each cell by its file's path
    except _HDF5_ERRORS:  # the reader of single maps reports the damage
        return None
    is_multiresolution = all(name.isdigit() for name in names)
    return None if len(names) < 2 or is_multiresolution else {name: f"/{name}" for name in names}


class ScoolReader:
    """Reads many cells of one file. A bin table that cells share by a hard link is read and validated once."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._file: h5py.File | None = None
        self._first_cell_by_bins: dict[h5py.Dataset, CellContacts] = {}

    def close(self) -> None:
        if self._file is not None:
            self._file.close()

    def read_cell(self, group_path: str) -> CellContacts:
        bin_starts = None
        with suppress(*_HDF5_ERRORS):  # `CoolMap` then names the fault
            self._file = self._file or open_hdf5(self._path)
            group = self._file[group_path]
            if decode_text(group.attrs.get("storage-mode")) != "square":
                bin_starts = group["bins/start"]
                if template := self._first_cell_by_bins.get(bin_starts):
                    return template._replace(pixels=self._read_pixels(group, template.bins.count))
        contacts = read_map_contacts(CoolMap(self._path, group_path), None)
        if bin_starts is not None and contacts.has_declared_sizes:  # the stored bins tile the chromosomes
            self._first_cell_by_bins = {bin_starts: contacts}
        return contacts

    def _read_pixels(self, group: h5py.Group, bin_count: int) -> Pixels:
        row_lengths = np.diff(read_dataset(group["indexes/bin1_offset"]))
        values = read_dataset(group["pixels/count"])
        columns = DatasetReader(group["pixels/bin2_id"], as_int32=True).read_slice(0, len(values))
        if row_lengths.sum() != len(values) or columns.view(np.uint32).max(initial=0) >= bin_count:
            raise InputError(f"{self._path}::{group.name}: its pixels do not match its bins")
        rows = np.repeat(np.arange(bin_count, dtype=np.int32), row_lengths)
        return validate_counts(Pixels(rows, columns, values), group.name)
