"""The result of `batch`: a row for each sample, stored as `summary.tsv`."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import pandas as pd

from hiclear.core.arguments import PathLike
from hiclear.io.output.atomic import SUMMARY_FILE
from hiclear.io.output.tables import escape_formulas, unescape_formulas, write_table
from hiclear.pipeline.results import Result
from hiclear.pipeline.tables import read_result_table

_NUMERIC_COLUMNS = {"boundaries": "Int64", "domains": "Int64", "resolution": "Int64", "seconds": "float64"}


class SampleRow(NamedTuple):
    sample: str
    status: str
    boundaries: int | None = None
    domains: int | None = None
    resolution: int | None = None
    seconds: float | None = None
    message: str = ""


def _format_cell(value: object) -> str:
    """Return `value` on one line, or "" if it is missing."""
    return "" if pd.isna([value])[0] else " ".join(str(value).split())


def is_batch_summary(path: Path) -> bool:
    header = "\t".join(SampleRow._fields).encode()
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(header)) == header
    return False


@dataclass(frozen=True, repr=False)
class BatchResult(Result):
    """What `batch` did for each sample. `hiclear.load` opens a sample's own directory.

    Attributes
    ----------
    summary : pandas.DataFrame
        The rows of `summary.tsv`: sample, status ("done" or "failed"), boundaries, domains, resolution, seconds and
        message.
    directory : pathlib.Path
        The output directory, which holds a directory for each sample.
    """

    summary: pd.DataFrame
    directory: Path | None = None

    def _format_headline(self) -> str:
        return f"{len(self.summary) - len(self.failed):,} of {len(self.summary):,} samples done"

    @property
    def failed(self) -> pd.DataFrame:
        """The rows of the samples that failed."""
        return self.summary[self.summary["status"] == "failed"]

    @classmethod
    def from_rows(cls, rows: Iterable[SampleRow], directory: Path) -> Self:
        return cls(pd.DataFrame(list(rows), columns=list(SampleRow._fields)).astype(_NUMERIC_COLUMNS), directory)

    def write_file(self, path: Path) -> None:
        cells = self.summary.astype(object).map(_format_cell)
        write_table({name: escape_formulas(cells[name]) for name in cells}, path, header=True)

    @classmethod
    def read(cls, folder: PathLike) -> Self:
        cells = read_result_table(Path(folder, SUMMARY_FILE), dict.fromkeys(SampleRow._fields, str), header=True)
        cells = pd.DataFrame({name: unescape_formulas(cells[name]) for name in cells})
        numbers = {name: pd.to_numeric(cells[name]) for name in _NUMERIC_COLUMNS}
        return cls(cells.assign(**numbers).astype(_NUMERIC_COLUMNS), Path(folder).absolute())
