"""The result of `simulate_map`."""

from pathlib import Path
from typing import NotRequired, Self, TypedDict

import numpy as np

from hiclear.core.arguments import PathLike
from hiclear.io.maps.contact_map import ContactMap
from hiclear.io.maps.opening import open_map
from hiclear.io.maps.writing import write_map
from hiclear.pipeline.records import RunRecord
from hiclear.pipeline.results import DirectoryResult
from hiclear.pipeline.tables import INTERVAL_COLUMNS, StoredTable

MAP_FILE = "map.cool"


class SimulatedMapParameters(TypedDict):
    length: int
    resolution: int
    chromosomes: int
    depth: float
    flat: bool
    smallest: int
    largest: int
    nested: float
    pixel_noise: float
    seed: int
    # Not in results of 0.1.0.
    replicate: NotRequired[int]
    lost: NotRequired[float]
    compartments: NotRequired[bool]
    # Not in results of 0.2.0.
    loops: NotRequired[float]
    stripes: NotRequired[float]


class SimulatedMapRecord(RunRecord):
    parameters: SimulatedMapParameters


class SimulatedMap(DirectoryResult[SimulatedMapRecord]):
    """A Hi-C map with known domains.

    Attributes
    ----------
    map : map
        Any function that takes a map takes this.
    domains : pandas.DataFrame
        chrom, start, end and level.
    boundaries : pandas.DataFrame
        chrom, start and end of the two bins that flank each boundary.
    compartments : pandas.DataFrame or None
        chrom, start, end and the label A or B, if compartments were planted.
    loops : pandas.DataFrame or None
        chrom1, start1, end1, chrom2, start2 and end2 of the two anchor bins, if loops were planted.
    run : dict
        What `run.json` records.
    """

    map: ContactMap
    domains = StoredTable("true_domains.bed", INTERVAL_COLUMNS | {"level": np.int64})
    boundaries = StoredTable("true_boundaries.bed", INTERVAL_COLUMNS)
    compartments = StoredTable("true_compartments.bed", INTERVAL_COLUMNS | {"label": str}, optional=True)
    loops = StoredTable(
        "true_loops.bedpe",
        {f"{name}{anchor}": dtype for anchor in "12" for name, dtype in INTERVAL_COLUMNS.items()},
        optional=True,
    )
    derived_files = (MAP_FILE,)

    def _format_headline(self) -> str:
        return f"{len(self.domains):,} domains and {len(self.boundaries):,} boundaries"

    @property
    def parameters(self) -> SimulatedMapParameters:
        """The settings of the simulation."""
        return self.run["parameters"]

    def _write_derived_files(self, directory: Path) -> None:
        blocks = self.map.read_chromosomes(self.map.resolutions[0])
        write_map(directory / MAP_FILE, self.map, self.map.resolutions, blocks, count_type=np.int32, metadata={})

    @classmethod
    def read(cls, folder: PathLike, run: SimulatedMapRecord) -> Self:
        result = super().read(folder, run)
        result.map = open_map(Path(folder, MAP_FILE))
        return result
