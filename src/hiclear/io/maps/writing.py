"""Writing a contact map in the format that the file's suffix selects."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import h5py

from hiclear.core.arguments import PathLike
from hiclear.core.band import Mapper
from hiclear.core.errors import OutputError
from hiclear.core.pixel_rows import PixelRows
from hiclear.io.maps.coarsen import coarsen_map
from hiclear.io.maps.contact_map import ContactMap
from hiclear.io.maps.cool import CoolMap
from hiclear.io.maps.deferred_errors import DeferredErrorFile
from hiclear.io.maps.write_cool import write_cooler

_SUPPORTED_SUFFIXES = (".cool", ".mcool", ".hic")


def validate_output_format(path: PathLike, *, has_uniform_bins: bool = True) -> None:
    """Raise OutputError unless the suffix of `path` is a map format that can store the bins."""
    suffix = Path(path).suffix.lower()
    if suffix not in _SUPPORTED_SUFFIXES:
        raise OutputError(
            f"{path}: the suffix is not that of a map format; use one of {', '.join(_SUPPORTED_SUFFIXES)}"
        )
    if suffix != ".cool" and not has_uniform_bins:
        raise OutputError(f"{path}: {suffix} cannot store variable-size bins; write a .cool file")


def write_map(
    path: Path,
    template: ContactMap,
    resolutions: Sequence[int],
    blocks: Iterable[PixelRows],
    *,
    count_type: type,
    metadata: dict[str, Any],
    mapper: Mapper = map,
) -> None:
    """Write `blocks`, which are in row order and on the bins of `template` at `resolutions[0]`, to `path`.

    An .mcool or .hic file also gets the other `resolutions`, by coarsening. `count_type` is a cooler's dtype for
    counts, int32 or float32. `metadata` is stored as JSON. `mapper` is `map` or a thread pool's `map`.
    """
    suffix = path.suffix.lower()
    if suffix == ".hic":
        from hiclear.io.maps.write_hic import write_hic

        write_hic(path, template, resolutions, blocks, metadata)
        return
    options: dict[str, Any] = {"count_type": count_type, "metadata": metadata, "mapper": mapper}
    with DeferredErrorFile(path) as stream, h5py.File(stream, "w") as file:
        if suffix == ".cool":
            write_cooler(file, template, resolutions[0], stream.iterate_until_error(blocks), **options)
            return
        file.attrs.update({"format": "HDF5::MCOOL", "format-version": 2, "bin-type": "fixed"})
        for index, resolution in enumerate(resolutions):
            if index > 0:  # coarsen what has been written so far
                template = coarsen_map(CoolMap(str(path)), resolution)
                blocks = template.read_chromosomes(resolution)
            group = file.create_group(f"resolutions/{resolution}")
            write_cooler(group, template, resolution, stream.iterate_until_error(blocks), **options)
            file.flush()
            stream.raise_deferred_error()
