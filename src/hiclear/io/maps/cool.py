"""Reading .cool and .mcool files, schema versions 1 to 3. Stored weights are ignored, since hiclear fits its own."""

import json
from collections.abc import Iterator
from contextlib import suppress

import h5py
import numpy as np

from hiclear.core.errors import InputError
from hiclear.core.formatting import format_list
from hiclear.core.limits import MAX_BINS, check_limit
from hiclear.io.maps.contact_map import DENOISED_KEY
from hiclear.io.maps.hdf5 import decode_text, read_dataset
from hiclear.io.maps.hdf5_map import Hdf5Map, StoredMatrix
from hiclear.io.maps.tiling import Bins, build_uniform_bins


class CoolMap(Hdf5Map):
    """The coolers at or under `group` (default: the root) of the file `path`, as the resolutions of one map."""

    format = "cool"
    format_description = "cooler"

    def __init__(self, path: str, group: str | None = None) -> None:
        super().__init__(path, path if group is None else f"{path}::{group}")
        with self._open_file() as file:
            cooler_paths = self._find_coolers(file, group)
            matrix_by_path = {name: self._describe_matrix(file[name], name) for name in cooler_paths}
            all_matrices = list(matrix_by_path.values())
            # A cooler so coarse that no chromosome has two bins may not declare its resolution.
            matrices = [matrix for matrix in all_matrices if matrix.bins.count > len(matrix.bins.chromsizes)]
            matrices = matrices or all_matrices
            resolutions = {matrix.bins.resolution for matrix in matrices}
            chrom_orders = {tuple(matrix.bins.chromsizes) for matrix in matrices}
            if len(resolutions) < len(matrices) or len(chrom_orders) > 1:
                raise InputError(
                    f"{self.name}: contains several maps ({format_list(cooler_paths)}); select one as {path}::GROUP"
                )
            finest_cooler = file[min(cooler_paths, key=lambda name: matrix_by_path[name].bins.resolution)]
            self.assembly = decode_text(finest_cooler.attrs.get("genome-assembly", "unknown"))
            with suppress(ValueError, LookupError, TypeError):  # other programs store arbitrary metadata
                metadata = json.loads(decode_text(finest_cooler.attrs.get("metadata")))
                self.set_denoising_record(metadata[DENOISED_KEY])
        self._set_matrices(matrices)
        # If bins are omitted, as in the cooler of a region, cooler stores the last bin's end as the chromosome length.
        self.has_declared_sizes = self._matrices[self.resolutions[0]].bin_indices is None

    def _walk_groups(self, file: h5py.File, group_path: str, visited: set[h5py.Group]) -> Iterator[str]:
        """Yield the paths of the coolers at or under `group_path`.

        Paths are passed down because the `name` of a linked group is that of its target.
        """
        node = file.get(group_path)
        if node is None and isinstance(link := file.get(group_path, getlink=True), h5py.ExternalLink):
            raise InputError(
                f"{self.name}: its group {group_path} is a link to {link.filename}, which cannot be opened; "
                "restore that file, or give it instead of this one"
            )
        if isinstance(node, h5py.Group) and node not in visited:
            visited.add(node)
            if "pixels" in node and "bins" in node:
                yield group_path
            else:
                for child in node:
                    yield from self._walk_groups(file, f"{group_path.rstrip('/')}/{child}", visited)

    def _find_coolers(self, file: h5py.File, group: str | None) -> list[str]:
        if cooler_paths := list(self._walk_groups(file, "/" + (group or "").strip("/"), set())):
            return cooler_paths
        if available := format_list(self._walk_groups(file, "/", set())):
            raise InputError(f"{self.name}: there is no map in that group; choose from {available}")
        raise InputError(
            f"{self.name}: is an HDF5 file but not a cooler or a HiCExplorer matrix; convert it to .cool first"
        )

    def _describe_matrix(self, cooler: h5py.Group, cooler_path: str) -> StoredMatrix:
        bins, bin_indices = self._read_bins(cooler)
        root = cooler_path.rstrip("/")
        return StoredMatrix(
            indptr_path=f"{root}/indexes/bin1_offset",
            columns_path=f"{root}/pixels/bin2_id",
            values_path=f"{root}/pixels/count",
            bins=bins,
            bin_indices=bin_indices,
            is_square=decode_text(cooler.attrs.get("storage-mode")) == "square",
            rows_path=f"{root}/pixels/bin1_id",
        )

    def _read_bins(self, cooler: h5py.Group) -> tuple[Bins, np.ndarray | None]:
        """Return the `bins` and `bin_indices` of the cooler's `StoredMatrix`."""
        bin_count = len(cooler["bins/start"])
        check_limit(bin_count, MAX_BINS, source=self.name, quantity="the number of bins", remedy="coarsen the map")
        chroms = [decode_text(name) for name in read_dataset(cooler["chroms/name"])]
        chromsizes = dict(zip(chroms, read_dataset(cooler["chroms/length"]).tolist(), strict=True))
        offsets = read_dataset(cooler["indexes/chrom_offset"]).astype(np.int64)
        starts = read_dataset(cooler["bins/start"])
        # A declared bin size means that the bins are equal (last bins aside), not that they tile the chromosomes.
        bin_size = decode_text(cooler.attrs.get("bin-size"))
        if bin_size.isdigit() and int(bin_size):
            bins = build_uniform_bins(self.name, chromsizes, int(bin_size))
            expected_last_starts = (np.diff(offsets) - 1) * bins.resolution
            if np.array_equal(bins.offsets, offsets) and np.array_equal(starts[offsets[1:] - 1], expected_last_starts):
                return bins, None
        if offsets[0] or offsets[-1] != bin_count:
            raise OSError("indexes/chrom_offset does not match the bin table")
        chrom_codes = np.repeat(np.arange(len(chroms)), np.diff(offsets))
        return self._tile_stored_bins(chromsizes, chrom_codes, starts, read_dataset(cooler["bins/end"]))
