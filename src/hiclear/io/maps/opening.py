"""Opening a contact map of any format. Each format's module is imported on demand, for start-up time."""

import logging
import os
from typing import TYPE_CHECKING

from hiclear.core.arguments import PathLike
from hiclear.core.errors import InputError
from hiclear.io.files import detect_format, is_gzipped
from hiclear.io.formats import MAP_FORMATS, check_format_name
from hiclear.io.maps.contact_map import ContactMap
from hiclear.io.maps.file_names import MapReadOptions

if TYPE_CHECKING:
    import cooler
    import numpy as np
    from scipy import sparse

type MapSource = PathLike | ContactMap | np.ndarray | sparse.sparray | sparse.spmatrix | cooler.Cooler

log = logging.getLogger(__name__)


def split_cooler_uri(uri: str) -> tuple[str, str | None]:
    """Return the path and the group of `file::group`. The group is None for a plain path."""
    if "::" not in uri or os.path.lexists(uri):
        return uri, None
    path, group = uri.rsplit("::", 1)
    return path, group


def _open_file(path: str, options: MapReadOptions, format: str | None) -> ContactMap:
    """Open a file or a cooler URI (`file::group`). `format` applies only to text, which has no signature."""
    path, group = split_cooler_uri(path)
    signature_format = detect_format(path)
    if signature_format in ("cool", "hic") and is_gzipped(path):
        file_type = "HDF5" if signature_format == "cool" else ".hic"
        raise InputError(f"{path}: is a gzipped {file_type} file; decompress it with `gunzip`")
    if signature_format == "cool":
        from hiclear.io.maps.cool import CoolMap
        from hiclear.io.maps.hicexplorer import HicExplorerMap, is_hicexplorer

        return HicExplorerMap(path) if group is None and is_hicexplorer(path) else CoolMap(path, group)
    if group is not None:
        raise InputError(f"{path}: is not a cooler, so it has no group {group!r}; remove ::{group}")
    if signature_format == "hic":
        from hiclear.io.maps.hic import HicMap

        return HicMap(path)
    if signature_format in ("numpy", "mtx"):
        from hiclear.io.maps.arrays import read_array_map

        return read_array_map(path, signature_format, options)
    from hiclear.io.maps.text import read_text_map

    return read_text_map(path, options, format)


def open_map(
    source: MapSource,
    *,
    resolution: int | None = None,
    chrom: str | None = None,
    bins: PathLike | None = None,
    format: str | None = None,
) -> ContactMap:
    """Open `source`, detecting its format from its content.

    `resolution` (in bp), `chrom`, `bins` (the path of a bin table) and `format` apply only where the content does not
    determine them.
    """
    check_format_name(format, MAP_FORMATS)
    options = MapReadOptions(resolution, chrom, bins)
    if isinstance(source, ContactMap):
        return source
    if hasattr(source, "shape") and not hasattr(source, "uri"):  # a Cooler has both
        from hiclear.io.maps.arrays import convert_array_to_map

        return convert_array_to_map(source, options)
    source = getattr(source, "uri", source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a {type(source).__name__} is not a map; give a path, a Cooler, or a square matrix")
    contact_map = _open_file(os.fspath(source), options, format)
    if format not in (None, contact_map.format):
        log.warning("%s: detected as %s, so --format %s is ignored.", source, MAP_FORMATS[contact_map.format], format)
    return contact_map
