"""The result of `cells`: its record, its tables, its pooled maps and its summary."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NotRequired, Self, TypedDict

import numpy as np

from hiclear.analyses.cells.associations import Association, format_confounding_lines
from hiclear.analyses.cells.pooling import ClusterPooler
from hiclear.core.arguments import PathLike
from hiclear.core.errors import InputError
from hiclear.core.formatting import format_count, format_list
from hiclear.core.lengths import format_length
from hiclear.io.maps.contact_map import ContactMap
from hiclear.io.maps.opening import open_map
from hiclear.io.output.tables import escape_formulas, unescape_formulas
from hiclear.pipeline.records import RunRecord
from hiclear.pipeline.results import DirectoryResult
from hiclear.pipeline.tables import StoredTable

CELL_COLUMNS = {
    "cell": str,
    "cluster": np.int64,
    "contacts": np.int64,
    "cis_contacts": np.int64,
    "informative_contacts": np.int64,
    "status": str,
}
CLUSTERED_STATUS = "clustered"
_USER_TEXT_COLUMNS = ("cell", "label", "value")


class CellsParameters(TypedDict):
    resolution: int  # of the pooled maps
    embedding_resolution: int
    embedding_chromosomes: list[str]
    clusters: int
    clusters_given: bool
    batch: str | None
    min_contacts: int
    seed: int


class ExclusionRecord(TypedDict):
    count: int
    cells: list[str]  # the first few
    detail: NotRequired[str]  # about the first of them


class CellsRecord(RunRecord):
    inputs: dict[str, Any]
    parameters: CellsParameters
    cluster_sizes: list[int]
    excluded: dict[str, ExclusionRecord]  # by status
    components: int
    significant_components: int
    view_weights: dict[str, float]
    associations: dict[str, Association]  # of depth and of each label


def get_map_file_name(cluster: int) -> str:
    return f"cluster_{cluster}.cool"


def list_component_names(component_count: int) -> list[str]:
    return [f"component_{number}" for number in range(1, component_count + 1)]


def format_exclusion_lines(excluded: Mapping[str, ExclusionRecord], min_contacts: int) -> list[str]:
    """Return one line for each reason that cells were left out for."""
    reasons = {
        "empty": "without contacts",
        "too few contacts": f"with fewer than {min_contacts:,} informative contacts (--min-contacts)",
        "different bins": "with other bins than the majority",
        "bulk map": "with the depth of a bulk map",
        "unreadable": "that could not be read",
    }
    lines = []
    for status, record in excluded.items():
        omitted_count = record["count"] - len(record["cells"])
        names = format_list(record["cells"]) + (f" and {omitted_count:,} more" if omitted_count else "")
        detail = f" ({record['cells'][0]}: {record['detail']})" if "detail" in record else ""
        lines.append(f"Left out {format_count(record['count'], 'cell')} {reasons[status]}: {names}{detail}.")
    return lines


class CellsResult(DirectoryResult[CellsRecord]):
    """The clusters of single cells, their embedding, and each cluster's pooled map.

    Attributes
    ----------
    cells : DataFrame
        `cell`, `cluster` (from 0 by descending size, or -1 for a cell that is left out), `contacts`, `cis_contacts`,
        `informative_contacts` and `status`.
    embedding : DataFrame
        `cell`, and the coordinates of each cell that is not left out.
    contact_decay : DataFrame
        `cluster`, `distance` in bp, and the contact `probability` P(s).
    labels : DataFrame or None
        `cell`, `label` and `value`, for each of the user's labels.
    run : dict
        The contents of `run.json`.
    """

    cells = StoredTable("cells.tsv", CELL_COLUMNS)
    embedding = StoredTable("embedding.tsv", {"cell": str})
    contact_decay = StoredTable("contact_decay.tsv", {"cluster": np.int64, "distance": np.int64, "probability": float})
    labels = StoredTable("cell_labels.tsv", dict.fromkeys(_USER_TEXT_COLUMNS, str), optional=True)
    derived_files = (get_map_file_name(0),)

    def __init__(self, run: CellsRecord, map_source: ClusterPooler | Path, **tables: Any) -> None:
        """`map_source` sums the cells on demand, or is the directory that holds the pooled maps."""
        super().__init__(run, **tables)
        self._map_source = map_source

    def get_map(self, cluster: int) -> ContactMap:
        """Return the summed map of the cells in `cluster`, which every function that takes a map accepts."""
        cluster_count = self.run["parameters"]["clusters"]
        if cluster not in range(cluster_count):
            raise InputError(f"cluster must be from 0 to {cluster_count - 1}, got {cluster}")
        if isinstance(self._map_source, Path):
            return open_map(self._map_source / get_map_file_name(cluster))
        return self._map_source.pool_cluster(cluster)

    def _format_headline(self) -> str:
        sizes = self.run["cluster_sizes"]
        return f"{format_count(len(sizes), 'cluster')} among {format_count(sum(sizes), 'cell')}"

    def summary(self) -> list[str]:
        """Return the lines that the command prints."""
        parameters = self.run["parameters"]
        lines = [
            f"{self._format_headline()}, compared on {format_length(parameters['embedding_resolution'])} bins, "
            f"in {self.run['seconds']:.1f} s.",
            f"Cells per cluster: {', '.join(f'{size:,}' for size in self.run['cluster_sizes'])}. "
            f"Pooled maps have {format_length(parameters['resolution'])} bins.",
        ]
        if parameters["clusters"] == 1 and not parameters["clusters_given"]:
            variation = (
                "The cells vary continuously"
                if self.run["significant_components"]
                else "The cells differ only by noise"
            )
            lines.append(f"{variation}, with no significant gap between groups; --clusters forces a partition.")
        elif not self.run["significant_components"] and parameters["clusters"] > 1:
            lines.append("No component of the embedding is above the noise, so these clusters may be arbitrary.")
        lines += format_exclusion_lines(self.run["excluded"], parameters["min_contacts"])
        return lines + format_confounding_lines(self.run["associations"])

    def _get_stored_columns(self, table_name: str) -> dict[str, np.ndarray]:
        columns = self._get_columns(table_name)
        return columns | {name: escape_formulas(columns[name]) for name in _USER_TEXT_COLUMNS if name in columns}

    def _write_derived_files(self, directory: Path) -> None:
        for cluster in range(self.run["parameters"]["clusters"]):
            name = get_map_file_name(cluster)
            if isinstance(self._map_source, Path):
                shutil.copyfile(self._map_source / name, directory / name)
            else:
                self._map_source.write_cluster(cluster, directory / name)

    def write(self, folder: PathLike, *, force: bool = False) -> None:
        """Write the files and `run.json` into the directory `folder`. `force` replaces an earlier result."""
        super().write(folder, force=force)
        self._map_source = Path(folder).absolute()

    @classmethod
    def read(cls, folder: PathLike, run: CellsRecord) -> Self:
        """Read the result in `folder`, whose `run.json` holds `run`. `hiclear.load` calls this."""
        coordinate_types = dict.fromkeys(list_component_names(run["components"]), float)
        tables: dict[str, Any] = {"labels": None}
        for name, table in cls._get_declared_tables().items():
            if table.file_name in run["files"]:
                frame = table.read(Path(folder), coordinate_types if name == "embedding" else {})
                text = {column: unescape_formulas(frame[column]) for column in _USER_TEXT_COLUMNS if column in frame}
                tables[name] = frame.assign(**text).astype(table.column_types)
        return cls(run, Path(folder).absolute(), **tables)
