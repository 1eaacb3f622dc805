"""The base classes of results."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from hiclear.core.arguments import PathLike
from hiclear.io.output.atomic import check_output_directory, stage_directory
from hiclear.io.output.tables import escape_formulas, write_table
from hiclear.pipeline.annotation import FeatureSets, annotate_table, get_annotation_columns
from hiclear.pipeline.inputs import list_recorded_files
from hiclear.pipeline.records import RunRecord
from hiclear.pipeline.registry import find_analysis
from hiclear.pipeline.tables import Columns, StoredTable

if TYPE_CHECKING:
    import pandas as pd

_PREVIEW_ROWS = 6


class Result(ABC):
    """What a public function returns. It shows as one line in a terminal, and with its tables in a notebook."""

    @abstractmethod
    def _format_headline(self) -> str:
        """Return the main finding, such as "12 boundaries on 1 chromosome"."""

    def _list_preview_lines(self) -> list[str]:
        summary = getattr(self, "summary", None)
        return summary() if callable(summary) else []

    def _get_preview_tables(self) -> Mapping[str, pd.DataFrame | None]:
        return {name: value for name, value in vars(self).items() if hasattr(value, "to_html")}

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._format_headline()}>"

    def _repr_html_(self) -> str:
        parts = [f"<p><strong>{type(self).__name__}</strong>: {escape(self._format_headline())}</p>"]
        parts += [f"<p>{escape(line)}</p>" for line in self._list_preview_lines()]
        parts += [
            f"<details><summary><code>{name}</code>: {len(table):,} rows</summary>"
            f"{table.to_html(max_rows=_PREVIEW_ROWS, index=False)}</details>"
            for name, table in self._get_preview_tables().items()
            if table is not None
        ]
        return f"<div>{''.join(parts)}</div>"


class DirectoryResult[Record: RunRecord](Result):
    """A result that is stored as a directory of tables and `run.json`.

    A subclass declares each table as a `StoredTable` class attribute, from which reading, writing and bigWig output
    follow. Files that are derived from the tables, and never read back, are listed in `derived_files`.
    """

    derived_files: ClassVar[tuple[str, ...]] = ()

    def __init__(self, run: Record, **tables: Columns | None) -> None:
        self.run = run
        self._tables = {name: tables[name] for name in self._get_declared_tables()}

    @classmethod
    def _get_declared_tables(cls) -> dict[str, StoredTable]:
        attributes = (item for base in reversed(cls.__mro__) for item in vars(base).items())
        return {name: value for name, value in attributes if isinstance(value, StoredTable)}

    def _get_preview_tables(self) -> Mapping[str, pd.DataFrame | None]:
        return {name: getattr(self, name) for name in self._tables if not name.startswith("_")}

    def _get_columns(self, table_name: str) -> dict[str, np.ndarray]:
        """Return a table's columns as arrays, without importing pandas. An absent optional table has none."""
        table = self._tables[table_name]
        return {} if table is None else {name: np.asarray(column) for name, column in table.items()}

    @staticmethod
    def _get_annotation_columns(table: StoredTable, run: RunRecord) -> dict[str, Any]:
        return get_annotation_columns(run.get("annotation_suffixes", ()), table.annotated_anchors)

    def _add_annotations(self, feature_sets: FeatureSets) -> None:
        """Append the nearest features to each table that declares `annotated_anchors`."""
        self.run["annotation_suffixes"] = list(feature_sets)
        for name, table in self._get_declared_tables().items():
            if table.annotated_anchors and (columns := self._get_columns(name)):
                self._tables[name] = columns | annotate_table(columns, table.annotated_anchors, feature_sets)
                vars(self).pop(name, None)  # the cached frame

    @classmethod
    def _check_output(cls, output: PathLike, *, force: bool, input_files: Collection[str]) -> None:
        """Raise unless the result may be written to `output`. The runner calls this before any computation."""
        tables = cls._get_declared_tables().values()
        names = [name for table in tables for name in (table.file_name, table.bigwig_name) if name]
        names += cls.derived_files
        check_output_directory(output, names, force=force, inputs=input_files, command=find_analysis(cls).command)

    @classmethod
    def read(cls, folder: PathLike, run: Record) -> Self:
        """Read the result in `folder`, whose `run.json` holds `run`. `hiclear.load` calls this."""
        tables: dict[str, Columns | None] = {}
        for name, table in cls._get_declared_tables().items():
            if table.file_name in run["files"]:
                tables[name] = table.read(Path(folder), cls._get_annotation_columns(table, run))
            else:  # optional, or added after the release that wrote the directory
                tables[name] = None if table.optional else table.create_empty()
        return cls(run, **tables)

    def write(self, folder: PathLike, *, force: bool = False) -> None:
        """Write the files and `run.json` into the directory `folder`. `force` replaces an earlier result."""
        with stage_directory(folder, self.run, force=force, inputs=list_recorded_files(self.run)) as staging_directory:
            self.write_files(staging_directory)

    def write_files(self, directory: Path) -> None:
        """Write all files but `run.json` into an existing directory, with no check for files that it replaces."""
        for name, table in self._get_declared_tables().items():
            if columns := self._get_stored_columns(name):
                for column, dtype in self._get_annotation_columns(table, self.run).items():
                    if dtype is str:
                        columns[column] = escape_formulas(columns[column])
                write_table(columns, directory / table.file_name, header=table.has_header)
                if table.bigwig_name:
                    self._write_bigwig(columns, directory / table.bigwig_name)
        self._write_derived_files(directory)

    def _get_stored_columns(self, table_name: str) -> dict[str, np.ndarray]:
        """Return a table as its file holds it. Override this to escape names that users gave."""
        return self._get_columns(table_name)

    def _write_derived_files(self, directory: Path) -> None:
        """Write the files that `derived_files` names."""

    def _write_bigwig(self, track: Columns, path: Path) -> None:
        from hiclear.io.output.bigwig import write_bigwig

        run: Any = self.run
        selected_sizes = {chrom: record["length"] for chrom, record in run["chromosomes"].items()}
        write_bigwig(track, run.get("chromsizes", selected_sizes), path)
