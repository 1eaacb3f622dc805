"""Genes in the GTF and GFF3 dialects of the main providers."""

import pytest

from hiclear import InputError
from hiclear.io.annotations.genes import read_gene_table, read_genes

REFSEQ = (
    """##gff-version 3
NC_000001.11 region 1 9000 + ID=NC_000001.11:1..9000;Name=1;chromosome=1;genome=chromosome
NC_000001.11 gene 101 200 + ID=gene-MIRA;Name=MIRA;gene_biotype=miRNA
NC_000001.11 primary_transcript 101 200 + ID=rna-1;Parent=gene-MIRA;Name=NR_1
NC_000001.11 exon 101 200 + ID=exon-1;Parent=rna-1
NC_000001.11 miRNA 111 132 + ID=rna-2;Parent=rna-1
NC_000001.11 exon 111 132 + ID=exon-2;Parent=rna-2
NC_000001.11 enhancer 301 400 . ID=id-3;gbkey=regulatory
NC_000001.11 cDNA_match 301 400 + ID=match1;Target=NM_1
NC_000001.11 match_part 301 400 + ID=part1;Parent=match1
NC_000001.11 gene 1001 2000 - ID=gene-B;Name=AMT1%3B1
NC_000001.11 V_gene_segment 1001 2000 - ID=id-B;Parent=gene-B
NC_000001.11 exon 1001 1100 - ID=id-B-1;Parent=id-B
NC_000001.11 CDS 1901 2000 - ID=cds-B;Parent=id-B
NT_187361.1 region 1 900 + ID=NT_187361.1:1..900;Name=1;chromosome=1;genome=genomic
NT_187361.1 gene 1 500 + ID=gene-U;Name=UNPLACED
##FASTA
>NC_000001.11
"""
    + "ACGT\n" * 400
)
ENSEMBL = """##gff-version 3
1 chromosome 1 9000 . ID=chromosome:1;Alias=CM000663.2,NC_000001.11
1 biological_region 51 60 . logic_name=cpg
1 ncRNA_gene 101 200 + ID=gene:G1;biotype=lncRNA;gene_id=MIRA
1 lnc_RNA 101 200 + ID=transcript:T1;Parent=gene:G1;transcript_id=T1
1 exon 101 200 + Parent=transcript:T1;Name=E1
1 gene 1001 2000 - ID=gene:G2;Name=AMT1%3B1;biotype=protein_coding;gene_id=G2
1 ribozyme 1001 2000 - ID=transcript:T2;Parent=gene:G2;Name=AMT1-201
1 exon 1001 1100 - Parent=transcript:T2;Name=E2
1 five_prime_UTR 1991 2000 - Parent=transcript:T2
"""
GENCODE_GTF = """##provider: GENCODE
chr1 gene 101 200 + gene_id "G1"; gene_type "lncRNA"; gene_name "MIRA"; level 2;
chr1 transcript 101 200 + gene_id "G1"; transcript_id "T1"; gene_name "MIRA";
chr1 exon 101 200 + gene_id "G1"; transcript_id "T1"; gene_name "MIRA"; note "a=b";
chr1 gene 1001 2000 - gene_id "G2"; transcript_id ""; gene_type "protein_coding"; gene_name "AMT1;1";
chr1 exon 1001 1100 - gene_id "G2"; transcript_id "T2"; gene_name "AMT1;1";
"""
AUGUSTUS_GTF = """chr1 gene 101 200 + MIRA
chr1 transcript 101 200 + MIRA.t1
chr1 exon 101 200 + transcript_id "MIRA.t1"; gene_id "MIRA";
chr1 gene 1001 2000 - g2
chr1 CDS 1001 1100 - transcript_id "g2.t1"; gene_id "AMT1;1";
chr1 intron 1101 1900 - transcript_id "g2.t1"; gene_id "AMT1;1";
chr1 CDS 1901 2000 - transcript_id "g2.t1"; gene_id "AMT1;1";
"""
OPERON = """chr1 operon 101 2000 + ID=operon1;Name=both
chr1 CDS 1001 2000 - Parent=g2
chr1 exon 3001 3100 - Parent=g2,g3
chr1 miRNA 1101 1122 - ID=m1;Derives_from=g2
chr1 gene 101 200 + locus_tag=MIRA
chr1 gene 1001 2000 - ID=g2;Parent=operon1;Name=AMT1%3B1
"""
EXPECTED = [["chr1", 100, 200, "MIRA", "+", False], ["chr1", 1000, 2000, "AMT1;1", "-", True]]


def write_gff(directory, text):
    """Write `text`, whose rows have the chromosome, type, start, end, strand and attributes, as GFF."""
    rows = (line.split(" ", 5) for line in text.splitlines())
    template = "{}\tsource\t{}\t{}\t{}\t.\t{}\t.\t{}"
    lines = (template.format(*row) if len(row) == 6 else " ".join(row) for row in rows)
    (directory / "genes").write_text("\n".join(lines) + "\n")
    return directory / "genes"


@pytest.mark.parametrize(
    "text",
    [REFSEQ, ENSEMBL, GENCODE_GTF, AUGUSTUS_GTF, OPERON],
    ids=["RefSeq", "Ensembl", "GENCODE", "AUGUSTUS", "operon"],
)
def test_each_gene_is_read_once_with_its_name(tmp_path, text):
    path = write_gff(tmp_path, text)
    assert read_gene_table(path, ["chr1", "chr2"], map_name="the map").to_numpy().tolist() == EXPECTED
    genes = read_genes(path, "chr1", (0, 9000), ["chr1"], map_name="the map")
    assert [["chr1", gene.start, gene.end, gene.name, gene.strand, gene.is_coding] for gene in genes] == EXPECTED
    assert read_genes(path, "chr2", (0, 9000), ["chr1", "chr2"], map_name="the map") == []


@pytest.mark.parametrize("text", [REFSEQ, ENSEMBL], ids=["RefSeq", "Ensembl"])
def test_a_map_may_name_chromosomes_by_accession(tmp_path, text):
    genes = read_gene_table(write_gff(tmp_path, text), ["NC_000001.11"], map_name="the map")
    assert genes["chrom"].tolist() == ["NC_000001.11"] * 2


def test_copies_of_a_gene_stay_separate(tmp_path):
    rows = [
        f'{chrom} exon {start + offset} {start + offset + 9} + gene_id "A"; transcript_id "A_{start}";'
        for chrom, start in [("1", 1), ("1", 5001), ("2", 1)]
        for offset in (0, 90)
    ]
    genes = read_gene_table(write_gff(tmp_path, "\n".join(rows)), ["1", "2"], map_name="the map")
    assert genes[["chrom", "start", "end"]].to_numpy().tolist() == [["1", 0, 100], ["1", 5000, 5100], ["2", 0, 100]]


def test_sequences_may_follow_without_a_directive(tmp_path):
    path = write_gff(tmp_path, REFSEQ.replace("##FASTA\n", ""))
    assert read_gene_table(path, ["chr1"], map_name="the map").to_numpy().tolist() == EXPECTED


def test_genes_that_share_an_id_stay_separate(tmp_path):
    text = "".join(
        f"1 gene {start} {start + 9} + ID=speB;locus_tag=T{start}\n1 CDS {start} {start + 9} + Parent=speB\n"
        for start in (1, 501)
    )
    genes = read_gene_table(write_gff(tmp_path, text), ["1"], map_name="the map")
    assert genes[["start", "end", "name"]].to_numpy().tolist() == [[0, 10, "T1"], [500, 510, "T501"]]


def test_bed12_transcripts_are_merged_into_genes(tmp_path):
    (tmp_path / "genes.bed").write_text(
        "1\t1000\t1500\tAMT1;1\t0\t-\t1000\t1400\t0\t1\t500,\t0,\n"
        "1\t1200\t2000\tAMT1;1\t0\t-\t1200\t1200\t0\t1\t800,\t0,\n"
        "1\t100\t200\tMIRA\t0\t+\t100\t100\t0\t1\t100,\t0,\n"
        "9\t100\t200\tOTHER\t0\t+\t100\t100\t0\t1\t100,\t0,\n"
    )
    assert read_gene_table(tmp_path / "genes.bed", ["chr1"], map_name="the map").to_numpy().tolist() == EXPECTED


def test_a_file_without_genes_is_rejected(tmp_path):
    with pytest.raises(InputError, match="has no gene, transcript or exon"):
        read_gene_table(write_gff(tmp_path, "1 repeat_region 5 90 + ID=r1"), ["1"], map_name="the map")
