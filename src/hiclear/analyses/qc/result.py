"""The result of `qc`: its tables, its record and its summary."""

from typing import TYPE_CHECKING, NotRequired, Self, TypedDict, get_type_hints

import numpy as np

from hiclear.analyses.qc.statistics import LibraryStatistics
from hiclear.core.arguments import PathLike
from hiclear.core.formatting import format_count
from hiclear.core.lengths import format_length
from hiclear.io.output.tables import escape_formulas, unescape_formulas
from hiclear.pipeline.inputs import InputDescription
from hiclear.pipeline.records import ChromosomeRecord, RunRecord
from hiclear.pipeline.results import DirectoryResult
from hiclear.pipeline.tables import StoredTable

if TYPE_CHECKING:
    import pandas as pd

_USER_TEXT_COLUMNS = {"sample", "condition", "sample_a", "sample_b", "message"}


class QcInputs(TypedDict):
    maps: list[str]  # in the order of `samples`
    formats: NotRequired[list[str]]
    samples: InputDescription
    blacklist: InputDescription
    bins: str | None


class QcParameters(TypedDict):
    """Lengths are in bp."""

    resolution: int  # the finest of any library
    block_size: int
    processes: int


class QcRecord(RunRecord):
    inputs: QcInputs
    parameters: QcParameters
    chromosomes: dict[str, ChromosomeRecord]


def format_range(values: np.ndarray, number_format: str) -> str:
    """Return text such as "0.71 to 0.99", or one number if the finite `values` are all alike."""
    finite_values = values[np.isfinite(values)]
    limits = (finite_values.min(), finite_values.max()) if len(finite_values) else ()
    return " to ".join(dict.fromkeys(format(limit, number_format) for limit in limits)) or "not estimated"


def format_resolution(resolution_bp: int) -> str:
    return format_length(resolution_bp) if resolution_bp else "none"


class QcResult(DirectoryResult[QcRecord]):
    """The quality of each library, and the similarity of every two. Each table has the rows of its `.tsv` file.

    Attributes
    ----------
    samples : DataFrame
        Each library's contacts, their fractions by distance, random ligations, masked bins and supported resolutions.
    similarity : DataFrame
        Each pair of libraries once, with its `similarity` and the 95% interval from `lower` to `upper`.
    contact_decay : DataFrame
        Each library's contact `probability` P(s) at log-spaced values of `distance` in bp, and its log-log `slope`.
    findings : DataFrame
        The `kind` and the `message` of each problem, such as an outlying library or a swapped label.
    run : dict
        What `run.json` records.
    """

    samples = StoredTable("samples.tsv", {"sample": str, **get_type_hints(LibraryStatistics), "condition": str})
    similarity = StoredTable(
        "similarity.tsv", {"sample_a": str, "sample_b": str, "similarity": float, "lower": float, "upper": float}
    )
    contact_decay = StoredTable(
        "contact_decay.tsv", {"sample": str, "distance": np.int64, "probability": float, "slope": float}
    )
    findings = StoredTable("findings.tsv", {"sample": str, "kind": str, "message": str})

    @classmethod
    def read(cls, folder: PathLike, run: QcRecord) -> Self:
        stored = super().read(folder, run)
        tables = {name: stored._get_columns(name) for name in cls._get_declared_tables()}
        for columns in tables.values():
            columns |= {name: unescape_formulas(columns[name]) for name in _USER_TEXT_COLUMNS & columns.keys()}
        return cls(run, **tables)

    def _get_stored_columns(self, table_name: str) -> dict[str, np.ndarray]:
        columns = self._get_columns(table_name)
        return columns | {name: escape_formulas(columns[name]) for name in _USER_TEXT_COLUMNS & columns.keys()}

    @property
    def similarity_matrix(self) -> pd.DataFrame:
        """The similarities as a square table, whose index and columns are the samples."""
        import pandas as pd

        names = self.samples["sample"]
        matrix = np.eye(len(names))
        first, second = np.triu_indices(len(names), 1)
        matrix[first, second] = matrix[second, first] = self.similarity["similarity"]
        return pd.DataFrame(matrix, names, names)

    def _format_headline(self) -> str:
        libraries = format_count(len(self._get_columns("samples")["sample"]), "library", "libraries")
        return f"{libraries} checked, with {format_count(len(self._get_columns('findings')['sample']), 'finding')}"

    def describe_contacts(self) -> str:
        """Return the summary's line on the number and the kinds of contacts."""
        samples = self._get_columns("samples")
        contacts = f"Contacts: {format_range(samples['contacts'], ',')}"
        if (samples["values"] == "normalized").any():
            contacts += " (estimated from the noise where a map is normalized)"
        cis = f"{format_range(samples['cis_fraction'], '.0%')} in cis"
        if not (samples["content"] == "genome").any():
            cis = "no trans contacts"
        random_ligations = format_range(samples["random_ligation_fraction"], ".1%")
        return f"{contacts}; {cis}; random ligations (upper estimate): {random_ligations}."

    def describe_resolutions(self) -> str:
        """Return the summary's line on the finest resolutions that the depth of every library supports."""
        samples = self._get_columns("samples")
        parts = []
        for feature, plural in (("boundary", "boundaries"), ("loop", "loops"), ("compartment", "compartments")):
            resolutions_bp = samples[f"{feature}_resolution"]
            parts.append(f"{plural} {format_resolution(resolutions_bp.max() * resolutions_bp.all())}")
        subject = "the depth" if len(samples["sample"]) == 1 else "every library"
        return f"Finest resolution that {subject} supports: {', '.join(parts)}."

    def summary(self) -> list[str]:
        """Return the lines that the command prints: the findings, and the ranges of the main statistics."""
        lines = [f"{self._format_headline()}, in {self.run['seconds']:.1f} s."]
        lines += [*map(str, self._get_columns("findings")["message"]), self.describe_contacts()]
        lines.append(self.describe_resolutions())
        if len(similarities := self._get_columns("similarity")["similarity"]):
            lines.append(f"Similarity between libraries: {format_range(similarities, '.2f')}.")
        return lines
