"""The tables of a result: their declaration, their column types, and reading them back."""

import csv
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np

from hiclear.core.errors import InputError
from hiclear.io.files import open_bytes
from hiclear.io.output.tables import unescape_formulas

if TYPE_CHECKING:  # pandas is slow to import, and a command that only writes its tables does not need it
    import pandas as pd

type ColumnTypes = Mapping[str, Any]  # the dtype of each column, in the file's order
type Columns = Mapping[str, Any]  # an array for each column; a DataFrame also qualifies

INTERVAL_COLUMNS: dict[str, Any] = {"chrom": str, "start": np.int64, "end": np.int64}
BED6_COLUMNS = INTERVAL_COLUMNS | {"name": str, "score": np.int64, "strand": str}


@dataclass
class StoredTable:
    """Declares a table of a `DirectoryResult`. On an instance, the attribute is a DataFrame of the file's rows.

    A `.tsv` file has a header line, and other files have none.
    """

    file_name: str
    column_types: ColumnTypes
    _: KW_ONLY
    optional: bool = False  # the attribute is None, and there is no file, where the run produced no such table
    bigwig_name: str = ""  # also write the table, which has an interval and one value per row, as this bigWig
    # The suffixes of the start and end columns that --annotate describes: ("",) for sites, and ("1", "2") for pairs.
    annotated_anchors: tuple[str, ...] = ()

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, result: None, owner: type) -> Self: ...
    @overload
    def __get__(self, result: object, owner: type) -> pd.DataFrame: ...
    def __get__(self, result: Any, owner: type) -> Any:
        if result is None:
            return self
        import pandas as pd

        table = result._tables[self.name]
        if isinstance(table, Mapping):
            table = pd.DataFrame(table).astype(self.column_types)
        vars(result)[self.name] = table  # later lookups find the frame before this descriptor
        return table

    @property
    def has_header(self) -> bool:
        return self.file_name.endswith(".tsv")

    def create_empty(self) -> Columns:
        return {name: np.zeros(0, dtype) for name, dtype in self.column_types.items()}

    def read(self, directory: Path, added_columns: ColumnTypes = MappingProxyType({})) -> pd.DataFrame:
        """Read the declared columns, and the `added_columns` after them, whose text was escaped for spreadsheets."""
        column_types = {**self.column_types, **added_columns}
        table = read_result_table(directory / self.file_name, column_types, header=self.has_header)
        names = {name: unescape_formulas(table[name]) for name, dtype in added_columns.items() if dtype is str}
        return table.assign(**names).astype(column_types)


def concatenate_chromosomes(tables: Mapping[str, Columns], column_types: ColumnTypes) -> dict[str, np.ndarray]:
    """Join one table per chromosome, each without a `chrom` column, into one table that starts with that column."""
    _, *names = column_types
    row_counts = np.array([len(table[names[0]]) for table in tables.values()], int)
    columns = {"chrom": np.array(list(tables), object).repeat(row_counts)}
    for name in names:
        dtype = object if column_types[name] is str else column_types[name]
        columns[name] = np.concatenate([np.zeros(0, dtype), *(np.asarray(t[name], dtype) for t in tables.values())])
    return columns


def read_result_table(path: Path, column_types: ColumnTypes, *, header: bool = False) -> pd.DataFrame:
    """Read a file exactly as `write_table` wrote it, so that no name is taken for a comment, a quotation or NA."""
    import pandas as pd

    with open_bytes(path) as file:
        try:
            return pd.read_csv(
                file,
                sep="\t",
                quoting=csv.QUOTE_NONE,
                skiprows=int(header),
                index_col=False,
                names=list(column_types),
                usecols=range(len(column_types)),
                dtype=column_types,
                keep_default_na=False,
                na_values={name: ["nan"] for name, dtype in column_types.items() if dtype is float},
            )
        except ValueError:
            raise InputError(f"{path}: is not as hiclear wrote it; run the command again") from None
