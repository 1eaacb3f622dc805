"""The rows of a GTF or GFF3 file that belong to genes, each assigned to its gene."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import batched
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from hiclear.core.chromosomes import match_chromosomes
from hiclear.io.annotations.intervals import NO_NAME, validate_intervals
from hiclear.io.text.parsing import RowBlock
from hiclear.io.text.table import TextTable

_FIELD_COUNT = 9
_BLOCKS_PER_BATCH = 8  # pandas has an overhead for each batch
_COLUMN_INDEXES = {"chrom": 0, "feature": 2, "start": 3, "end": 4, "strand": 6, "attributes": 8}
_EXON_TYPES = ["exon", "pseudogenic_exon", "CDS"]
_GENE_PART_PATTERN = r"(?:gene|gene_segment|transcript|RNA|exon|CDS)$"
_SEQUENCE_TYPES = ["region", "chromosome", "scaffold", "supercontig"]  # rows that describe a whole sequence
_GTF_ID_KEYS = ("gene_id", "transcript_id", "name")  # JGI writes `name`
_NAME_KEYS = ("gene_name", "Name", "gene", "locus_tag", "gene_id")
_MAX_HIERARCHY_DEPTH = 8  # RefSeq's deepest has four levels; the limit ends a cycle of Parent attributes


def is_gff(table: TextTable) -> bool:
    return table.separator == "\t" and table.width >= _FIELD_COUNT and table.is_numeric(3) and not table.is_numeric(2)


def _extract_attribute(attributes: pd.Series, *keys: str) -> pd.Series:
    """Return the value of the first of `keys` that each row has, written as `key "value"` or `key=value`."""
    values = pd.Series(None, attributes.index, "str")
    for key in keys:
        candidates = attributes[values.isna()]
        candidates = candidates[candidates.str.contains(key)]  # far faster than extraction
        if candidates.empty:
            continue
        pattern = rf'(?:^"?|;) *{key}[ =]+(?P<value>"+[^";][^"]*|[^";]+)'
        matches = compute.struct_field(compute.extract_regex(pa.array(candidates), pattern), "value")
        values = values.fillna(pd.Series(matches, candidates.index, "str").str.strip('" '))
    return values


def _split_rows(table: TextTable, blocks: Sequence[RowBlock]) -> pd.DataFrame:
    """Split at tabs only. GFF has no quoting, and a CSV parser would take the quotes in GTF's attributes for it."""
    line_numbers = blocks[0].line_numbers.append([block.line_numbers for block in blocks[1:]])
    lines = compute.split_pattern(pa.array([block.data[:-1] for block in blocks], pa.large_string()), "\n").flatten()
    fields = compute.split_pattern(lines, "\t", max_splits=_FIELD_COUNT - 1)
    is_short = pd.Series(fields.value_lengths().to_numpy() < _FIELD_COUNT, line_numbers)
    table.reject_rows(is_short, f"has fewer than the {_FIELD_COUNT} tab-separated columns of GFF; correct the row")
    columns = {
        name: compute.ascii_trim(compute.list_element(fields, index), ' \t"') for name, index in _COLUMN_INDEXES.items()
    }
    return pa.table(columns).to_pandas().set_axis(line_numbers)


def _extract_sequence_aliases(rows: pd.DataFrame) -> list[tuple[str, str]]:
    """Return pairs of a sequence id and another name for it: RefSeq's `Name` of an accession, or Ensembl's `Alias`."""
    rows = rows[rows["feature"].isin(_SEQUENCE_TYPES) & (rows["start"] == "1")]
    if rows.empty:
        return []
    # RefSeq also gives an unplaced scaffold the name of its chromosome, but with genome=genomic.
    is_molecule = rows["attributes"].str.contains("genome=(?:chromosome|mitochondrion)")
    names = _extract_attribute(rows.loc[is_molecule, "attributes"], "Name")
    aliases = _extract_attribute(rows["attributes"], "Alias").dropna().astype(object).str.split(",").explode()
    return [(rows.loc[line, "chrom"], alias) for line, alias in pd.concat([names, aliases]).dropna().items()]


def _drop_inner_exons(rows: pd.DataFrame, exon_interval: tuple[int, int] | None) -> pd.DataFrame:
    """Drop the exons inside the transcript above them, unless it overlaps `exon_interval`.

    The first CDS of a transcript stays, to show that the gene is coding.
    """
    is_exon = rows["feature"].isin(_EXON_TYPES)
    transcripts = rows[["chrom", "start", "end"]].mask(is_exon, axis=0).ffill()
    is_inner = is_exon & (rows["chrom"] == transcripts["chrom"])
    is_inner &= (rows["start"] >= transcripts["start"]) & (rows["end"] <= transcripts["end"])
    is_cds = rows["feature"] == "CDS"
    is_kept = ~is_inner | (is_cds & (is_cds.groupby((~is_exon).cumsum()).cumsum() == 1))
    if exon_interval:
        is_kept |= (transcripts["end"] > exon_interval[0]) & (transcripts["start"] <= exon_interval[1])
    return rows[is_kept]


def _select_gene_rows(table: TextTable, rows: pd.DataFrame, exon_interval: tuple[int, int] | None) -> pd.DataFrame:
    """Return the rows that may be part of a gene, with the attributes that identify it as columns."""
    features = rows["feature"].astype("category").str
    is_gene_part = features.contains(_GENE_PART_PATTERN)
    is_selected = is_gene_part & (rows["attributes"].str.len() < 2)
    # AUGUSTUS repeats its genes with a bare name in column 9.
    is_selected |= is_gene_part & rows["attributes"].str.contains("[ =]")
    # A transcript of any other type is identified by its Parent.
    is_other = ~is_gene_part & ~features.contains("(?:UTR|codon|intron)$")
    is_selected[is_other] = rows.loc[is_other, "attributes"].str.contains("Parent=")
    rows = rows.assign(is_gene_part=is_gene_part)[is_selected]
    with suppress(pa.ArrowInvalid):  # several times faster than the general conversion in `validate_intervals`
        rows = rows.assign(**{name: pa.array(rows[name]).cast(pa.int64()).to_numpy() for name in ("start", "end")})
    rows = _drop_inner_exons(rows.assign(**validate_intervals(rows, table.reject_rows)), exon_interval)
    attributes = rows["attributes"]
    parent_ids = _extract_attribute(attributes, "Parent", "Derives_from").str.replace(",.*", "", regex=True)
    is_gtf = ~attributes.str.contains(r"^(?:[^ =]+=|\.?$)")
    gtf_ids = _extract_attribute(attributes[parent_ids.isna()], *_GTF_ID_KEYS).reindex(rows.index)
    ids = _extract_attribute(attributes[~is_gtf], "ID").reindex(rows.index).fillna(gtf_ids)
    table.reject_rows(is_gtf & ids.isna() & parent_ids.isna(), "column 9 has no gene_id, ID or Parent; correct the row")
    is_exon = rows["feature"].isin(_EXON_TYPES)
    return rows.drop(columns="attributes").assign(
        start=(rows["start"] - 1).clip(lower=0),
        id=ids,
        parent_id=parent_ids,
        transcript_id=parent_ids.fillna(_extract_attribute(attributes[is_exon & is_gtf], "transcript_id")),
        name=_extract_attribute(attributes[parent_ids.isna() | rows["feature"].str.endswith("gene")], *_NAME_KEYS),
        is_coding=rows["feature"].isin(["CDS", "mRNA"]) | attributes.str.contains('type[ =]"*protein_coding'),
        is_exon=is_exon,
    )


def _find_gene_ids(rows: pd.DataFrame) -> pd.Series:
    """Follow each row's Parent attributes to its gene. Ids are prefixed, since two chromosomes may share one."""
    prefixes = rows["chrom"] + "\t"
    ids = prefixes + rows["id"].fillna("\t" + rows.index.to_series().astype(str))  # only a parent needs an ID
    parent_ids = prefixes + rows["parent_id"]
    has_parent_row = compute.is_in(pa.array(parent_ids), pa.array(ids)).to_numpy(zero_copy_only=False)
    is_outer_gene = rows["feature"].str.endswith("gene") & ~has_parent_row  # its parent may be an operon
    parent_by_id = parent_ids.mask(is_outer_gene).set_axis(ids).dropna()
    parent_by_id = parent_by_id[~parent_by_id.index.duplicated()]
    gene_ids = parent_ids.mask(is_outer_gene).fillna(ids)
    for _ in range(_MAX_HIERARCHY_DEPTH):
        ancestor_ids = parent_by_id.reindex(gene_ids).set_axis(rows.index)
        if ancestor_ids.isna().all():
            break
        gene_ids = ancestor_ids.fillna(gene_ids)
    return gene_ids


def _assign_genes(rows: pd.DataFrame) -> pd.DataFrame:
    """Add gene_id and the gene's name, and a row for each transcript of a gene that lists only exons."""
    rows = rows.assign(gene_id=_find_gene_ids(rows))
    by_gene = rows.groupby("gene_id")
    fallback_names = rows["gene_id"].str.replace(r"^[^\t]*\t(?:\t\d+$)?", "", regex=True).replace("", NO_NAME)
    # Older NCBI files reuse an ID for the copies of a gene, each of which keeps its own name.
    names = (
        rows["name"].where(rows["feature"] == "gene").fillna(by_gene["name"].transform("first")).fillna(fallback_names)
    )
    is_escaped = names.str.contains("%", regex=False)
    rows["name"] = names.mask(is_escaped, names[is_escaped].map(unquote))
    exons = rows[by_gene["is_exon"].transform("all")]
    # A transcript or exon that two genes share lies partly outside the first, whose own row gives its interval.
    gene_rows = rows[["start", "end"]].where(rows["feature"] == "gene", axis=0).groupby(rows["gene_id"])
    rows["start"] = np.fmax(rows["start"], gene_rows["start"].transform("min")).astype(np.int64)
    rows["end"] = np.fmin(rows["end"], gene_rows["end"].transform("max")).astype(np.int64)
    rows = rows[by_gene["is_gene_part"].transform("any") & (rows["start"] < rows["end"])]
    by_transcript = exons.groupby(["gene_id", "transcript_id"], dropna=False)
    transcripts = exons.assign(start=by_transcript["start"].transform("min"), end=by_transcript["end"].transform("max"))
    return pd.concat([rows, transcripts[by_transcript.cumcount() == 0].assign(is_exon=False)])


def read_gff_features(
    table: TextTable, chromosomes: list[str], exon_interval: tuple[int, int] | None
) -> tuple[pd.DataFrame, dict[str, None]]:
    """Return the features of the genes on `chromosomes`, under those names, and all sequence names of the file.

    The features have the columns chrom, start (0-based), end, strand, gene_id, name, is_coding and is_exon. The
    exons are complete only for the transcripts that overlap `exon_interval`.
    """
    table.check_thousands_separators([_COLUMN_INDEXES["start"], _COLUMN_INDEXES["end"]])
    frames: list[pd.DataFrame] = []
    file_chroms: dict[str, None] = {}  # an ordered set
    chrom_by_sequence: dict[str, str] = {}
    for blocks in batched(table.iter_row_blocks(), _BLOCKS_PER_BATCH, strict=False):
        rows = _split_rows(table, blocks)
        names = [(sequence, unquote(sequence)) for sequence in rows["chrom"].unique()] + _extract_sequence_aliases(rows)
        file_chroms |= dict.fromkeys(name for _, name in names)
        matches = match_chromosomes((name for _, name in names), chromosomes)
        for sequence, name in names:
            if name in matches:
                chrom_by_sequence.setdefault(sequence, matches[name])
        rows = rows[rows["chrom"].isin(chrom_by_sequence)]
        if len(rows) or not frames:
            rows["chrom"] = rows["chrom"].astype("category").map(chrom_by_sequence).astype(str)
            frames.append(_select_gene_rows(table, rows, exon_interval))
    return _assign_genes(pd.concat(frames)), file_chroms
