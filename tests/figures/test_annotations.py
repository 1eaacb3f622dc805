"""The user's tracks and genes under a map."""

import gzip
from itertools import combinations

import numpy as np
import pytest
from panels import get_axes_by_label, get_texts

import hiclear
from hiclear.core.errors import InputError
from hiclear.io.annotations.genes import read_genes

REGION = "chr1:1Mb-2Mb"
BED12 = """track name=genes
chr1\t1100000\t1200000\tABC1\t0\t+\t1100100\t1199000\t0\t2\t1000,2000,\t0,98000,
chr1\t1100000\t1151000\tABC1\t0\t+\t1100100\t1150500\t0\t2\t1000,1000\t0,50000
chr1\t1900000\t2100000\tLINC2\t0\t-\t1900000\t1900000\t0\t1\t200000,\t0,
chr1\t5000000\t5001000\tABC1\t0\t+\t5000000\t5000000\t0\t1\t1000,\t0,
chr2\t1100000\t1200000\tOTHER\t0\t+\t1100000\t1200000\t0\t1\t100000,\t0,
"""
_ROWS = [
    ("gene", 1100001, 1200000, "+", "g1", "ID=g1;Name=ABC1"),
    ("mRNA", 1100001, 1200000, "+", "g1", "ID=t1;Parent=g1;Name=ABC1-201"),
    ("exon", 1100001, 1101000, "+", "g1", "Parent=t1"),
    ("CDS", 1100001, 1101000, "+", "g1", "Parent=t1"),
    ("exon", 1150001, 1151000, "+", "g1", "Parent=t1"),
    ("exon", 1198001, 1200000, "+", "g1", "Parent=t1,t2"),
    ("exon", 1900001, 2100000, "-", "g2", "ID=e;Name=LINC2"),
]
_NAMES = {"g1": "ABC1", "g2": "LINC2"}
GTF = "#!genome-build test\n" + "".join(
    f'1\tx\t{feature}\t{start}\t{end}\t.\t{strand}\t.\tgene_id "{gene}"; note "#1"; gene_name "{_NAMES[gene]}";\n'
    for feature, start, end, strand, gene, _ in _ROWS
)
GFF3 = (
    "##gff-version 3\n"
    + "##sequence-region scaffold 1 5\n" * 500
    + "".join(
        f"chr1\tx\t{feature}\t{start}\t{end}\t.\t{strand}\t.\t{attributes}\n###\n"
        for feature, start, end, strand, _, attributes in _ROWS
    )
)
EXONS_ONLY = "".join(line for line in GTF.splitlines(keepends=True) if "\texon\t" in line or "\tCDS\t" in line)


def read_test_genes(path):
    return read_genes(path, "chr1", (10**6, 2 * 10**6), ["chr1"], map_name="the map")


@pytest.mark.parametrize("text", [BED12, GTF, GFF3, EXONS_ONLY], ids=["BED12", "GTF", "GFF3", "exons only"])
@pytest.mark.parametrize(
    "encode", [str.encode, lambda text: gzip.compress(text.replace("\n", "\r\n").encode("utf-8-sig"))]
)
def test_every_layout_gives_the_same_genes(tmp_path, text, encode):
    (tmp_path / "genes").write_bytes(encode(text))
    first, second = read_test_genes(tmp_path / "genes")
    assert (first[:5], second[:5]) == (
        ("ABC1", 1_100_000, 1_200_000, "+", True),
        ("LINC2", 1_900_000, 2_100_000, "-", False),
    )
    assert sorted(first.exons.tolist()) == [[1_100_000, 1_101_000], [1_150_000, 1_151_000], [1_198_000, 1_200_000]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chr1\t5\t10\n", "is not GTF or GFF3 with tabs, nor BED with strands"),
        (BED12.replace("0,50000", "0"), "line 3: columns 11 and 12"),
        (GTF.replace("1151000", "soon"), "line 6: the start or the end is not an integer"),
        (GTF.replace('gene_id "g2"; ', ""), "line 8: column 9 has no gene_id"),
        (GFF3.replace("chr1", "NC_000001"), "no chromosome in common"),
    ],
)
def test_an_invalid_gene_file_raises_a_specific_error(tmp_path, text, message):
    (tmp_path / "genes").write_text(text)
    with pytest.raises(hiclear.InputError, match=message):
        read_test_genes(tmp_path / "genes")


@pytest.mark.parametrize(("text", "names"), [(GTF, ["ABC1→", "←LINC2"]), (BED12, ["ABC1→", "←LINC2"])])
def test_genes_are_named_and_a_region_may_have_none(call_run, tmp_path, text, names):
    (tmp_path / "genes").write_text(text)
    for options, expected in [
        ({"region": REGION}, names),
        ({"region": "chr1:3Mb-4Mb"}, []),
        ({"chrom": call_run.markup_chrom}, []),
    ]:
        assert (
            get_texts(get_axes_by_label(hiclear.plot(call_run.map, genes=tmp_path / "genes", **options))["Genes"])
            == expected
        )


def test_the_names_of_crowded_genes_never_overlap(call_run, tmp_path):
    starts = np.random.default_rng(0).integers(10**6, 2 * 10**6, 300)
    (tmp_path / "g.bed").write_text(
        "".join(f"1\t{start}\t{start + 9000}\tGENE{number}\t0\t+\n" for number, start in enumerate(starts))
    )
    figure = hiclear.plot(call_run.map, genes=tmp_path / "g.bed", region=REGION)
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in get_axes_by_label(figure)["Genes"].texts]
    assert len(boxes) > 25 and not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_track_types_are_detected_from_content(call_run, tmp_path):
    (tmp_path / "signal.txt").write_text("1\t1000000\t1500000\t2.5\n1\t1500000\t1750000\t-1\n")
    (tmp_path / "peaks.txt").write_text("chr1\t1200000\t1200300\tpeak\t5\t.\nchr1\t5\t10\tpeak\t5\t.\n")
    (tmp_path / "loops.txt").write_text("1\t1100000\t1120000\t1\t1500000\t1520000\n")
    files = [
        tmp_path / "signal.txt",
        ("CTCF", tmp_path / "peaks.txt"),
        tmp_path / "loops.txt",
        call_run.directory / "strength.bw",
    ]
    tracks = get_axes_by_label(hiclear.plot(call_run.map, region=REGION, tracks=files))
    signal, strength = (
        sum(steps.get_data().values for steps in tracks[name].patches)[::2] for name in ("signal", "strength")
    )
    assert signal[[0, 499, 500, 749, 750]].tolist() == [2.5, 2.5, -1, -1, 0]
    assert [path.vertices[:, 0].min() for path in tracks["CTCF"].collections[0].get_paths()] == [1_200_000]
    assert tracks["loops"].collections[0].get_segments()[0][[0, -1], 0] == pytest.approx([1_510_000, 1_110_000])
    stored = call_run.result.strength.query("chrom == 'chr1' and start == 1_500_000")["strength"].item()
    assert strength[505] == pytest.approx(stored, abs=1e-4)


def test_a_gtf_with_padding_is_read_and_one_with_dots_as_thousands_separators_is_rejected(tmp_path):
    def read_starts(start, padding):
        (tmp_path / "a.gtf").write_text(f'c\tsrc\texon\t{start}\t20000\t.\t+\t.\tgene_id "g";{padding}\n')
        return [gene.start for gene in read_genes(tmp_path / "a.gtf", "c", (0, 10**6), ["c"], map_name="the map")]

    assert read_starts("10000", "\t") == [9999]
    with pytest.raises(InputError, match="thousands or decimals"):
        read_starts("10.000", "")
