"""The result of `simulate_network`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self, TypedDict

import pandas as pd
from scipy import sparse

from hiclear.analyses.network.result import COMMUNITY_COLUMNS, EDGE_COLUMNS
from hiclear.core.arguments import PathLike
from hiclear.core.formatting import format_count
from hiclear.graph.matrices import Matrix, build_symmetric_matrix, list_upper_edges
from hiclear.io.output.tables import write_table
from hiclear.pipeline.records import RunRecord
from hiclear.pipeline.results import DirectoryResult
from hiclear.pipeline.tables import StoredTable, read_result_table

_VIEW_FILE = "view_{}.tsv"  # numbered from 1
_LINKS_FILE = "links.tsv"


class SimulatedNetworkParameters(TypedDict):
    nodes: int
    communities: int
    noise: list[float]
    planted: Sequence[float] | None
    noise_views: int
    links: float
    wrong_links: float
    seed: int


class SimulatedNetworkRecord(RunRecord):
    inputs: dict[str, str]
    parameters: SimulatedNetworkParameters


class SimulatedNetwork(DirectoryResult[SimulatedNetworkRecord]):
    """A network with known communities.

    Attributes
    ----------
    views : list of arrays or sparse arrays
        Symmetric matrices on the same nodes.
    links : sparse array or None
        The trusted pairs.
    truth : DataFrame
        `node` and `community`.
    run : dict
        The contents of `run.json`.
    """

    truth = StoredTable("truth.tsv", COMMUNITY_COLUMNS)

    def __init__(
        self, run: SimulatedNetworkRecord, *, truth: pd.DataFrame, views: list[Matrix], links: sparse.csr_array | None
    ) -> None:
        super().__init__(run, truth=truth)
        self.views = views
        self.links = links

    def _format_headline(self) -> str:
        block_count = self.run["parameters"]["communities"]
        return f"{format_count(len(self.views), 'view')} of {len(self.truth):,} nodes in {block_count:,} blocks"

    def _write_derived_files(self, directory: Path) -> None:
        """Write each view, and any links, as an edge list."""
        matrices = {_VIEW_FILE.format(number): view for number, view in enumerate(self.views, 1)}
        if self.links is not None:
            matrices[_LINKS_FILE] = self.links
        for file_name, matrix in matrices.items():
            edges = dict(zip(EDGE_COLUMNS, list_upper_edges(sparse.csr_array(matrix)), strict=True))
            write_table(edges, directory / file_name, header=True)

    @classmethod
    def read(cls, folder: PathLike, run: SimulatedNetworkRecord) -> Self:
        """Read the simulation in `folder`, whose `run.json` holds `run`. All views are read as sparse arrays."""
        truth = cls.truth.read(Path(folder))

        def read_matrix(file_name: str) -> sparse.csr_array:
            edges = read_result_table(Path(folder, file_name), EDGE_COLUMNS, header=True)
            return build_symmetric_matrix(len(truth), *(edges[column].to_numpy() for column in EDGE_COLUMNS))

        view_count = sum(file_name.startswith("view_") for file_name in run["files"])
        views: list[Matrix] = [read_matrix(_VIEW_FILE.format(number)) for number in range(1, view_count + 1)]
        links = read_matrix(_LINKS_FILE) if _LINKS_FILE in run["files"] else None
        return cls(run, truth=truth, views=views, links=links)
