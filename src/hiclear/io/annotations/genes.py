"""Gene models from GTF, GFF3 or BED12. The transcripts of a gene are merged into one model."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from hiclear.core.arguments import PathLike
from hiclear.core.chromosomes import match_chromosomes, require_common_chromosomes
from hiclear.core.errors import InputError
from hiclear.io.annotations.gff import is_gff, read_gff_features
from hiclear.io.annotations.intervals import validate_intervals
from hiclear.io.text.opening import open_table
from hiclear.io.text.table import TextTable

_BED_COLUMNS = {"chrom": (0, str), "start": (1, int), "end": (2, int), "name": (3, str), "strand": (5, str)}
_CODING_COLUMNS = {"coding_start": (6, int), "coding_end": (7, int)}
_EXON_COLUMNS = {"sizes": (10, str), "offsets": (11, str)}
_GENE_AGGREGATIONS = {
    "chrom": "first",
    "start": "min",
    "end": "max",
    "name": "first",
    "strand": "first",
    "is_coding": "any",
}


class GeneModel(NamedTuple):
    """A gene with the exons of all its transcripts, in 0-based, half-open coordinates."""

    name: str
    start: int
    end: int
    strand: str
    is_coding: bool
    exons: np.ndarray  # shape (n, 2): starts and ends, which may overlap


def _expand_bed12_exons(table: TextTable, transcripts: pd.DataFrame) -> pd.DataFrame:
    sizes = transcripts["sizes"].astype(str).str.findall(r"\d{1,11}")
    offsets = transcripts["offsets"].astype(str).str.findall(r"\d{1,11}")
    is_invalid = (sizes.str.len() != offsets.str.len()) | (sizes.str.len() == 0)
    table.reject_rows(is_invalid, "columns 11 and 12 do not list the same number of exons; correct the row")
    exons = transcripts.assign(sizes=sizes, offsets=offsets).explode(["sizes", "offsets"], ignore_index=True)
    exons["start"] += exons["offsets"].astype(np.int64)
    return exons.assign(end=exons["start"] + exons["sizes"].astype(np.int64), is_exon=True)


def _read_bed_features(
    table: TextTable, chromosomes: list[str], exon_interval: tuple[int, int] | None
) -> tuple[pd.DataFrame, Collection[str]]:
    """Return what `read_gff_features` does, for BED6 or BED12."""
    if table.width < 6 or not table.is_numeric(1) or table.sample[0][5] not in ("+", "-", "."):
        raise InputError(
            f"{table.path}: is not GTF or GFF3 with tabs, nor BED with strands; give genes in one of these formats"
        )
    is_bed12 = table.width >= 12
    rows = table.read(_BED_COLUMNS | (_CODING_COLUMNS | _EXON_COLUMNS if is_bed12 else {}))
    rows = rows.assign(**validate_intervals(rows, table.reject_rows)).astype({"name": str, "strand": str})
    file_chroms = rows["chrom"].unique().tolist()
    rows = rows.assign(
        chrom=rows["chrom"].map(match_chromosomes(file_chroms, chromosomes)),
        gene_id=rows["chrom"] + "\t" + rows["name"],
        is_exon=not is_bed12,
        is_coding=is_bed12 and rows["coding_end"] > rows["coding_start"],
    ).dropna(subset="chrom")
    if is_bed12 and exon_interval and len(rows):
        rows = pd.concat([rows, _expand_bed12_exons(table, rows)])
    return rows, file_chroms


def _read_features(
    path: PathLike,
    selected_chroms: list[str],
    chromosomes: Collection[str],
    map_name: object,
    exon_interval: tuple[int, int] | None,
) -> pd.DataFrame:
    """Return the features on `selected_chroms`, indexed by the number of their gene.

    Copies of a gene may share an id, so each run of overlapping features with one id is one gene.
    """
    table = open_table(path)
    read_format = read_gff_features if is_gff(table) else _read_bed_features
    features, file_chroms = read_format(table, selected_chroms, exon_interval)
    require_common_chromosomes(file_chroms, chromosomes, source=path, other=map_name)
    features["gene_id"] = pd.factorize(features["gene_id"])[0]
    features = features.sort_values(["gene_id", "start"], ignore_index=True)
    previous_end = features.groupby("gene_id")["end"].cummax().groupby(features["gene_id"]).shift()
    starts_gene = previous_end.isna() | (features["start"] > previous_end)
    return features.set_axis(starts_gene.cumsum())


def is_gff_file(path: PathLike) -> bool:
    """Return whether the text file `path` is GTF or GFF3."""
    return is_gff(open_table(path))


def read_gene_table(path: PathLike, chromosomes: Collection[str], *, map_name: object) -> pd.DataFrame:
    """Return one row for each gene on `chromosomes`, which are those of the map named `map_name`.

    The columns are chrom (the map's name), start, end, name, strand and is_coding. Rows are sorted by position.
    """
    features = _read_features(path, list(chromosomes), chromosomes, map_name, None)
    if features.empty:
        raise InputError(f"{path}: has no gene, transcript or exon on the chromosomes of {map_name}; give gene models")
    genes = features.groupby(level=0).agg(_GENE_AGGREGATIONS)
    return genes.sort_values(["chrom", "start", "end"], ignore_index=True)


def read_genes(
    path: PathLike, chrom: str, interval: tuple[int, int], chromosomes: Collection[str], *, map_name: object
) -> list[GeneModel]:
    """Return the genes that overlap `interval` (start and end in bp) on `chrom`, sorted by position.

    The file must have at least one of `chromosomes`, which are those of the map named `map_name`.
    """
    features = _read_features(path, [chrom], chromosomes, map_name, interval)
    genes = features.groupby(level=0).agg(_GENE_AGGREGATIONS)
    genes = genes[(genes["end"] > interval[0]) & (genes["start"] < interval[1])].sort_values(["start", "end"])
    exons = features[features["is_exon"] & features.index.isin(genes.index)]
    exons_by_gene = {
        number: rows[["start", "end"]].drop_duplicates().to_numpy() for number, rows in exons.groupby(level=0)
    }
    return [
        GeneModel(name, start, end, strand, is_coding, exons_by_gene.get(number, np.array([[start, end]])))
        for number, _, start, end, name, strand, is_coding in genes.itertuples()
    ]
