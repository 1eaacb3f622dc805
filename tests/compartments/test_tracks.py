"""Tracks, as `--phase` and `plot --track` read them."""

import gzip

import numpy as np
import pandas as pd
import pyBigWig
import pytest

from hiclear.core.errors import InputError
from hiclear.io.annotations import fasta
from hiclear.io.annotations.tracks import open_track
from hiclear.io.output.bigwig import write_bigwig

BIN_EDGES = np.array([0, 100, 200, 300, 350])
SIGNAL = pd.DataFrame({"chrom": "1", "start": [0, 50, 300], "end": [50, 150, 340], "gc": [1.0, 3.0, -2.0]})
EXPECTED_MEANS = [2, 3, np.nan, -2]


def open_test_track(source):
    return open_track(source, ["chr1", "chr2"], map_name="map.cool")


@pytest.mark.parametrize(
    "text",
    [
        "track type=bedGraph\n1\t0\t50\t1\n1\t50\t150\t3\n1\t300\t340\t-2\n",
        "1\t300\t340\t-2\n1\t200\t300\tNA\n1\t50\t150\t3\n1\t0\t50\t1\n",
        "chrom,start,end,GC,other\n1,0,50,1,7\n1,50,150,3,7\n1,200,300,,7\n1,300,340,-2,7\n",
    ],
)
def test_signal_is_averaged_over_covered_bases(tmp_path, text):
    (tmp_path / "track").write_text(text)
    track = open_test_track(tmp_path / "track")
    np.testing.assert_allclose(track.compute_bin_means("chr1", BIN_EDGES), EXPECTED_MEANS)
    assert track.get_intervals("chr1") is None
    assert np.isnan(track.compute_bin_means("chr2", BIN_EDGES)).all()


def test_frame_and_bigwig_match_bedgraph(tmp_path):
    write_bigwig({name: SIGNAL[name].to_numpy() for name in SIGNAL}, {"1": 345}, tmp_path / "track")
    for source in (SIGNAL, tmp_path / "track"):
        np.testing.assert_allclose(open_test_track(source).compute_bin_means("chr1", BIN_EDGES), EXPECTED_MEANS)


@pytest.mark.parametrize("extra_fields", ["", "\tgene", "\t1017\t0\t+"])
def test_intervals_give_mean_coverage(tmp_path, extra_fields):
    (tmp_path / "genes.bed").write_text(f"chr1\t50\t150{extra_fields}\nchr1\t100\t200{extra_fields}\n")
    track = open_test_track(tmp_path / "genes.bed")
    np.testing.assert_allclose(track.compute_bin_means("chr1", BIN_EDGES), [0.5, 1.5, 0, 0])
    assert track.get_intervals("chr1").tolist() == [[50, 150], [100, 200]]


def test_track_from_another_genome_is_rejected():
    with pytest.raises(InputError, match=r"no chromosome in common with map\.cool.*same genome"):
        open_test_track(SIGNAL.assign(chrom="2L"))


def write_rows(path, header, *columns):
    """Write three adjacent bins of 100 bp. Each of `columns` has three values, or one for all rows."""
    frame = pd.DataFrame({"chrom": "chr1", "start": [0, 100, 200], "end": [100, 200, 300]} | dict(enumerate(columns)))
    frame.to_csv(path, sep="\t", header=header.split() or False, index=False)
    return path


VALUES = [0.5, -0.25, 2]
OTHER = [7, 8, 9]


@pytest.mark.parametrize(
    ("header", "columns", "selector", "expected_column"),
    [
        ("chrom start end weight E1 E2", (OTHER, VALUES, OTHER), "", "E1"),
        ("chr start end index PC1", (OTHER, VALUES), "", "PC1"),
        ("chrom start end weight H3K27ac", (OTHER, VALUES), "", "H3K27ac"),
        ("chrom start end label score confidence", (list("ABA"), VALUES, OTHER), "", "score"),
        ("#1_usercol 2_usercol 3_usercol 4_pct_at 5_pct_gc 6_num_A", (OTHER, VALUES, OTHER), "", "5_pct_gc"),
        ("", (list("ABA"), VALUES, "."), "", "5"),
        ("", (["bin1", "bin2", "bin3"], VALUES), "", "5"),
        ("chrom start end E1 E2", (OTHER, VALUES), "::E2", "E2"),
        ("chrom start end E1 Lamin", (OTHER, VALUES), "::lamin", "Lamin"),
        ("", (OTHER, VALUES), "::5", "5"),
    ],
)
def test_column_is_selected_by_name(tmp_path, header, columns, selector, expected_column):
    path = write_rows(tmp_path / "track", header, *columns)
    track = open_test_track(f"{path}{selector}")
    np.testing.assert_allclose(track.compute_bin_means("chr1", BIN_EDGES[:4]), VALUES)
    assert track.description == f"column {expected_column} of {path}"


@pytest.mark.parametrize(
    ("header", "columns", "selector", "message"),
    [
        ("chrom start end weight", (OTHER,), "", "columns weight as .*::COLUMN"),
        ("chrom start end wild_type mutant", (OTHER, VALUES), "", "wild_type.*mutant"),
        ("chrom start end region first second", ("p", OTHER, VALUES), "", "first.*second"),
        ("chrom start end GC E1", (OTHER, VALUES), "", "several signals"),
        ("", (OTHER, VALUES), "", "4.*5"),
        ("chrom start end E1", (VALUES,), "::E3", "no numeric column 'E3'.*E1"),
        ("", (VALUES,), "::2", "no numeric column '2'"),
    ],
)
def test_ambiguous_table_is_rejected(tmp_path, header, columns, selector, message):
    with pytest.raises(InputError, match=message):
        open_test_track(f"{write_rows(tmp_path / 'track', header, *columns)}{selector}")


def test_frame_column_is_selected_by_name():
    frame = SIGNAL.copy()
    frame.insert(3, "weight", OTHER)
    np.testing.assert_allclose(open_test_track(frame).compute_bin_means("chr1", BIN_EDGES), EXPECTED_MEANS)


def test_labels_of_a_compartment_bed_are_its_signal(tmp_path):
    colors = ["255,0,0", "0,0,255", "0"]
    path = write_rows(tmp_path / "track", "", ["A1", "B2", "NA"], [600, 900, 0], ".", 0, 0, colors)
    track = open_test_track(path)
    np.testing.assert_allclose(track.compute_bin_means("chr1", BIN_EDGES[:4]), [1, -1, np.nan])
    assert track.get_colors("chr1").tolist() == ["#ff0000", "#0000ff", "#000000"]


def test_tiling_intervals_without_values_have_no_signal(tmp_path):
    assert not open_test_track(write_rows(tmp_path / "track", "", ["Tss", "Quies", "Enh"], 0, ".")).has_signal


def test_nan_in_a_bigwig_is_missing_data(tmp_path):
    path = str(tmp_path / "track")
    with pyBigWig.open(path, "w") as bigwig:
        bigwig.addHeader([("chr1", 350)], maxZooms=0)
        bigwig.addEntries(["chr1"] * 4, [0, 40, 50, 150], ends=[40, 50, 150, 300], values=[1.0, np.nan, 10.0, np.nan])
    np.testing.assert_allclose(open_test_track(path).compute_bin_means("chr1", BIN_EDGES), [6, 10, np.nan, np.nan])


@pytest.mark.parametrize("block_bytes", [7, 1001, 2**22])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_fasta_gives_gc_content(tmp_path, monkeypatch, block_bytes, newline):
    monkeypatch.setattr(fasta, "_BLOCK_BYTES", block_bytes)
    sequence = "GCAT" * 250 + "N" * 1000 + "ggca" * 100 + "n" * 600 + "AT" * 10
    lines = [">2 GGG>CCC", "GGCC", ">1 description", *(sequence[i : i + 70] for i in range(0, len(sequence), 70))]
    (tmp_path / "genome").write_bytes(gzip.compress(newline.join(lines).encode()))
    track = open_test_track(tmp_path / "genome")
    means = track.compute_bin_means("chr1", np.array([0, 1000, 2000, 3000, 3020]))
    np.testing.assert_allclose(means, [0.5, np.nan, 0.75, 0])
    assert track.compute_bin_means("chr2", np.array([0, 4])) == [1]


@pytest.mark.parametrize("attributes", ["ID=g{}", 'gene_id "g{}";'])
def test_gene_annotation_counts_each_gene_once(tmp_path, attributes):
    genes = [(1, 100), (111, 120), (131, 140)]
    rows = [f"1\ttest\tgene\t{start}\t{end}\t.\t+\t.\t{attributes.format(start)}\n" for start, end in genes]
    (tmp_path / "genes").write_text("".join(rows))
    np.testing.assert_allclose(
        open_test_track(tmp_path / "genes").compute_bin_means("chr1", BIN_EDGES), [0.01, 0.02, 0, 0]
    )
    with pytest.raises(InputError, match="no columns to choose from"):
        open_test_track(f"{tmp_path / 'genes'}::4")
