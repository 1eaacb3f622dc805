"""Simulated single cells of known types, with uneven depth, a gradient of compaction, and batches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import h5py
import numpy as np

from hiclear.core.arguments import PathLike
from hiclear.core.defaults import SEED
from hiclear.core.lengths import parse_length
from hiclear.io.cells.contacts import read_map_contacts
from hiclear.io.maps.memory import MemoryMap
from hiclear.io.maps.tiling import Bins, build_uniform_bins
from hiclear.io.maps.triangle import Pixels
from hiclear.io.maps.write_cool import write_cooler

if TYPE_CHECKING:
    import pandas as pd

_MEAN_SEGMENT_BP = 3_000_000
_OTHER_COMPARTMENT_RATE = 0.4  # of contacts between A and B, relative to those within one
_BIN_BIAS_STD = 0.2
_TRANS_FRACTION = 0.1
_PROPOSALS_PER_CONTACT = 5


@dataclass(frozen=True)
class SimulatedCells:
    """The output of `simulate_cells`.

    Attributes
    ----------
    maps : dict
        Each cell's map, by name.
    labels : DataFrame
        `cell`, `type`, `batch` and `compaction`.
    """

    maps: dict[str, MemoryMap]
    labels: pd.DataFrame

    def write(self, path: PathLike) -> None:
        """Write the maps as a new .scool file."""
        template = next(iter(self.maps.values()))
        (resolution,) = template.resolutions
        with h5py.File(path, "x") as file:
            write_cooler(file, template, resolution, [], count_type=np.int32, metadata={})
            cell_attributes = dict(file.attrs)
            chrom_offsets = file["indexes/chrom_offset"][:]
            del file["pixels"], file["indexes"], file.attrs["nnz"], file.attrs["sum"]
            file.attrs.update({"format": "HDF5::SCOOL", "format-version": 1, "ncells": len(self.maps)})
            for name, contact_map in self.maps.items():
                group = file.create_group(f"cells/{name}")
                for table in ("bins", "chroms"):  # shared by hard links, as cooler does
                    group[table] = file[table]
                rows, columns, counts = read_map_contacts(contact_map, None).pixels
                row_offsets = np.searchsorted(rows, np.arange(len(file["bins/start"]) + 1))
                datasets = {"pixels/bin1_id": rows, "pixels/bin2_id": columns, "pixels/count": counts}
                datasets |= {"indexes/bin1_offset": row_offsets, "indexes/chrom_offset": chrom_offsets}
                for dataset_path, values in datasets.items():
                    group.create_dataset(
                        dataset_path, data=values, compression="gzip", compression_opts=1, shuffle=True
                    )
                group.attrs.update(cell_attributes | {"nnz": len(counts), "sum": counts.sum()})


def _draw_contacts(
    bins: Bins, compartments: np.ndarray, bias: np.ndarray, exponent: float, count: int, rng: np.random.Generator
) -> Pixels:
    """Draw about `count` contacts by rejection, with P(s) proportional to s^-`exponent` on equal chromosomes."""
    chrom_bin_count = int(bins.offsets[1])
    proposal_count = _PROPOSALS_PER_CONTACT * count
    first = rng.integers(bins.count, size=proposal_count)
    cumulative_decay = np.cumsum(np.arange(1, chrom_bin_count + 1) ** -exponent)
    second = first + np.searchsorted(cumulative_decay, rng.random(proposal_count) * cumulative_decay[-1])
    is_trans = rng.random(proposal_count) < _TRANS_FRACTION / 2
    is_valid = is_trans | (first // chrom_bin_count == second // chrom_bin_count)
    second[is_trans] = rng.integers(bins.count, size=is_trans.sum())
    first = first[is_valid]
    second = second[is_valid]
    rates = (
        bias[first] * bias[second] * np.where(compartments[first] == compartments[second], 1, _OTHER_COMPARTMENT_RATE)
    )
    accepted = np.flatnonzero(2 * rng.random(len(rates)) < rates)[:count]
    keys = np.minimum(first, second)[accepted] * bins.count + np.maximum(first, second)[accepted]
    keys, counts = np.unique(keys, return_counts=True)
    return Pixels(*(column.astype(np.int32) for column in (*np.divmod(keys, bins.count), counts)))


def simulate_cells(
    *,
    cell_counts: Sequence[int] = (50, 50, 50),
    contacts: int = 5000,
    depth_ratio: float = 4.0,
    switched_fraction: float = 0.15,
    compaction_std: float = 0.03,
    batch_effect: float = 0.0,
    chromosomes: int = 5,
    length: int | str = "100Mb",
    resolution: int | str = "500kb",
    seed: int = SEED,
) -> SimulatedCells:
    """Simulate cell types that differ in their A/B compartments.

    Parameters
    ----------
    cell_counts : list of int
        The number of cells of each type.
    contacts : int
        The median number of contacts of a cell.
    depth_ratio : float
        The largest depth over the smallest. Depth is log-uniform, and independent of the type.
    switched_fraction : float
        The fraction of segments, of 3 Mb on average, whose compartment each type inverts.
    compaction_std : float
        The standard deviation of the exponent of P(s) between cells, a continuous gradient as in the cell cycle.
    batch_effect : float
        The standard deviation of the log bias of a bin between two batches, which are independent of the type.
    chromosomes : int
        The number of chromosomes.
    length, resolution : int or str
        The length of each chromosome, and the bin size.
    seed : int
        The random seed.

    Returns
    -------
    SimulatedCells
        `maps` by cell name, the true `labels`, and `write(path)` for a .scool file.

    Examples
    --------
    >>> len(hiclear.simulate_cells(cell_counts=(5, 3)).maps)
    8
    """
    import pandas as pd

    rng = np.random.default_rng(seed)
    chromsizes = {f"chr{number}": parse_length(length) for number in range(1, chromosomes + 1)}
    bins = build_uniform_bins("the simulated cells", chromsizes, parse_length(resolution))
    segments = np.cumsum(rng.random(bins.count) < bins.resolution / _MEAN_SEGMENT_BP)
    is_switched = rng.random((len(cell_counts), segments[-1] + 1)) < switched_fraction
    compartments = (is_switched ^ (rng.random(segments[-1] + 1) < 0.5))[:, segments]
    biases = np.exp(rng.normal(0, _BIN_BIAS_STD, bins.count) + rng.normal(0, batch_effect, (2, bins.count)))

    types = rng.permutation(np.repeat(np.arange(len(cell_counts)), cell_counts))
    batches = rng.integers(2, size=len(types))
    compactions = rng.normal(0, compaction_std, len(types))
    depths = np.rint(contacts * depth_ratio ** rng.uniform(-0.5, 0.5, len(types))).astype(int)
    names = [f"cell{index:05d}" for index in range(len(types))]
    maps = {}
    for name, cell_type, batch, compaction, depth in zip(names, types, batches, compactions, depths, strict=True):
        pixels = _draw_contacts(bins, compartments[cell_type], biases[batch], 1 + compaction, depth, rng)
        maps[name] = MemoryMap(name, bins, pixels, has_declared_sizes=True)
    labels = {"type": [f"type {index + 1}" for index in types], "batch": [f"batch {index + 1}" for index in batches]}
    return SimulatedCells(maps, pd.DataFrame({"cell": names, **labels, "compaction": compactions}))
