import numpy as np
import pandas as pd
import pytest

from hiclear.core.errors import InputError
from hiclear.io.annotations.intervals import read_intervals
from hiclear.io.annotations.links import ANCHOR_COLUMNS, read_links
from hiclear.io.output.tables import write_table

IBED_HEADER = (
    "bait_chr bait_start bait_end bait_name otherEnd_chr otherEnd_start otherEnd_end otherEnd_name N_reads score\n"
)
# The header and the row template of each layout. c, s and e are the chromosome, start and end of the first anchor,
# s1 is its 1-based start, and capitals stand for the second anchor.
LINK_LAYOUTS = {
    "score in 7": ("", "{c}\t{s}\t{e}\t{C}\t{S}\t{E}\t{score}"),
    "score in 8": ("", "{c}\t{s}\t{e}\t{C}\t{S}\t{E}\t17\t{score}\t+\t-"),
    "score by name": ("#a b c d e f score p\n", "{c} {s} {e} {C} {S} {E} {score} 0.01"),
    "ibed": (IBED_HEADER, "{c} {s1} {e} A;B {C} {S1} {E} . 12 {score}"),
    "Mifsud 11": ("c\ts\te\tS\tG\tq\tc\ts\te\tn\tlog\n", "{c}\t{s1}\t{e}\tA|B\tG\t4\t{C}\t{S1}\t{E}\t62\t{score}"),
    "Mifsud 14": ("", "{c}\t{s1}\t{e}\tA\tG\tna\t{C}\t{S1}\t{E}\tB\tG\t1\t62\t{score}"),
    "WashU": ("", "{c},{s},{e}\t{C},{S},{E}\t{score}"),
    "WashU with spaces": ("", "{c},{s},{e} {C},{S},{E} {score}"),
    "WashU regions": ("", "{c}:{s}-{e}\t{C}:{S}-{E}\t{score}"),
}


def write_file(tmp_path, text):
    (tmp_path / "file.txt").write_text(text)
    return tmp_path / "file.txt"


@pytest.mark.parametrize("chroms", [["chr1", "chr2"], ["1", "2"]])
@pytest.mark.parametrize("layout", LINK_LAYOUTS)
def test_links_round_trip_with_reversed_duplicates_merged(tmp_path, layout, chroms):
    rng = np.random.default_rng(1)
    starts = np.sort(rng.choice(10**7, 40, replace=False)).reshape(20, 2).tolist()
    links = [
        [chroms[0], start1, start1 + 900, chroms[index % 7 == 0], start2, start2 + 700, index / 4]
        for index, (start1, start2) in enumerate(starts)
    ]
    reversed_duplicates = [[*link[3:6], *link[:3], link[6] - 1] for link in links[::3]]
    header, template = LINK_LAYOUTS[layout]
    rows = [
        template.format(c=c, s=s, s1=s + 1, e=e, C=C, S=S, S1=S + 1, E=E, score=score)
        for c, s, e, C, S, E, score in links + reversed_duplicates
    ]
    assert read_links(write_file(tmp_path, header + "\n".join(rng.permutation(rows)))).to_numpy().tolist() == links


@pytest.mark.parametrize("extra_fields", ["", "\tloop\t.\t.\t.", "\t255,0,0"])
def test_link_score_defaults_to_one(tmp_path, extra_fields):
    links = read_links(
        write_file(tmp_path, f"NA\t0\t10\tNA\t50\t60{extra_fields}\nNA\t0\t10\t.\t-1\t-1{extra_fields}\n")
    )
    assert links.to_numpy().tolist() == [["NA", 0, 10, "NA", 50, 60, 1.0]]


def test_frames_are_validated_and_not_modified():
    frame = pd.DataFrame([[2, 50, 60, 2, 0, 10]], columns=ANCHOR_COLUMNS)
    assert read_links(frame).to_numpy().tolist() == [["2", 0, 10, "2", 50, 60, 1.0]]
    assert frame.to_numpy().tolist() == [[2, 50, 60, 2, 0, 10]]
    with pytest.raises(InputError, match="row 0: the interval ends before"):
        read_links(frame.assign(end1=3))
    with pytest.raises(InputError, match="needs the columns chrom, start and end"):
        read_intervals(frame)


@pytest.mark.parametrize("seed", range(5))
def test_intervals_round_trip(tmp_path, seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(1, 50)
    start = rng.integers(0, 2**33, count)
    chrom = rng.choice(["01", "NA", "2L", "a#1#chr1", "chr1"], count)
    name = rng.choice(["7_Enh", "a b", "1"], count)
    frame = pd.DataFrame({"chrom": chrom, "start": start, "end": start + rng.integers(0, 999, count), "name": name})
    write_table(frame, tmp_path / "a.bed", header=bool(seed % 2))
    pd.testing.assert_frame_equal(read_intervals(tmp_path / "a.bed"), frame)
    pd.testing.assert_frame_equal(read_intervals(frame), frame)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("20\t100\t900\n", "."),
        ("20\t100\t900\t.\t378\t.\t59.1\t-1\t4.6\t180\n", "."),
        ('track name="a b"\n20 100 900 1_Active_Promoter 0 . 100 900 255,0,0\n', "1_Active_Promoter"),
        ("chr1\tx1\tx2\tchr2\ty1\ty2\tcolor\tf1\n20\t100\t900\t20\t100\t900\t255,255,0\t0.35\n", "."),
        ("#chr1\tx1\tx2\tchr2\ty1\ty2\tname\tscore\n# juicer\n20\t100\t900\t20\t100\t900\t.\t5\n", "."),
        ("#chr1\tx1\tx2\tchr2\ty1\ty2\tname\tscore\n20\t100\t900\t20\t100\t900\td1\t5\n", "d1"),
        ("name,chrom,start,end\nd1,20,100,900\n", "d1"),
    ],
)
def test_bed_variants_are_read(tmp_path, text, name):
    assert read_intervals(write_file(tmp_path, text)).to_numpy().tolist() == [["20", 100, 900, name]]


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (read_intervals, "chr1\t0\t5\nchr1\t9\t5\n", "line 2: the interval ends before"),
        (read_intervals, "chr1\t-4\t5\n", "line 1: the start is negative"),
        (read_intervals, "chr1\t500\n", "a start and an end"),
        (read_intervals, "chr1\t0\t5\tchr1\t50\t55\n", "a link and not a domain"),
        (read_intervals, "", "is empty"),
        (read_links, "chr1\t0\t5\tname\n", "no second interval"),
        (read_links, "c\t0\t5\tc\t7\t9\t0,5\n", "line 1: column 7 holds '0,5'"),
        (read_links, "c,0,5\tc,7,9\t1\nc,0,5\tc,7\t1\n", "line 2: column 2 is not an interval"),
    ],
)
def test_invalid_annotation_is_rejected(tmp_path, reader, text, message):
    with pytest.raises(InputError, match=message):
        reader(write_file(tmp_path, text))


def test_missing_names_default_to_a_dot(tmp_path):
    names = read_intervals(write_file(tmp_path, "c\t0\t5\t01\nc\t5\t9\nc\t9\t12\t\nc\t12\t15\t02\n"))["name"]
    assert names.tolist() == ["01", ".", ".", "02"]


def test_allow_empty_accepts_an_empty_file(tmp_path):
    assert read_intervals(write_file(tmp_path, ""), allow_empty=True).shape == (0, 4)


@pytest.mark.parametrize(
    ("reader", "name", "row_count"),
    [
        (read_intervals, "gm12878_arrowhead_domainlist.txt.gz", 522),
        (read_intervals, "gm12878_ctcf.narrowPeak.gz", 2596),
        (read_intervals, "gm12878_rad21.narrowPeak.gz", 2101),
        (read_intervals, "gm12878_states_25.bed.gz", 39988),
        (read_intervals, "lcl_expression_358_individuals_chr22.bed.gz", 608),
        (read_intervals, "lcl_h3k27ac_10_individuals_chr22.tsv.gz", 2091),
        (read_links, "gm12878_capture_links.bedpe.gz", 3033),
        (read_links, "mifsud_promoter_other_top100.tsv", 100),
    ],
)
def test_real_annotation_files_keep_every_row(shared, reader, name, row_count):
    assert len(reader(shared / "data/annotation" / name)) == row_count


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("score chrom1 chrom2 start1 start2 end1 end2", "2.5 c c 10 30 20 40"),
        (
            "seqnames1 start1 end1 width1 strand1 seqnames2 start2 end2 width2 strand2 score",
            "c 11 20 10 * c 31 40 10 * 2.5",
        ),
        ("score otherEnd_chr otherEnd_start otherEnd_end bait_chr bait_start bait_end", "2.5 c 31 40 c 11 20"),
    ],
)
def test_header_determines_the_anchor_columns(tmp_path, header, row):
    assert read_links(write_file(tmp_path, f"{header}\n{row}\n")).to_numpy().tolist() == [
        ["c", 10, 20, "c", 30, 40, 2.5]
    ]


def test_header_determines_the_columns_of_bedpe_domains(tmp_path):
    domains = read_intervals(write_file(tmp_path, "f1 y2 y1 chr2 x2 x1 chr1\n0.5 20 10 7 20 10 7\n"))
    assert domains.to_numpy().tolist() == [["7", 10, 20, "."]]


@pytest.mark.parametrize("separator", ";\t")
def test_ambiguous_thousands_separators_are_rejected(tmp_path, separator):
    with pytest.raises(InputError, match=r"the point in 10\.000 could mark thousands"):
        read_intervals(write_file(tmp_path, "c;0;10.000\nc;10.000;20.000\n".replace(";", separator)))
    assert read_intervals(write_file(tmp_path, "c;0;10000.0\nc;10000.0;20000.0\n"))["end"].tolist() == [10_000, 20_000]


ANCHOR_HEADER = "chr1 x1 x2 chr2 y1 y2"


@pytest.mark.parametrize(
    ("header", "extra_fields", "score", "expected_log"),
    [
        (f"{ANCHOR_HEADER} FDR DETECTION_SCALE", "0.01 3.2", 1, "have no score column"),
        (f"{ANCHOR_HEADER} score", "1e-9", 1e-9, "column 7 (score) is"),
        (f"{ANCHOR_HEADER} weight", "0.02", 0.02, "column 7 (weight) is"),
        ("", "1e-4", 1, "p-values but no score column"),
        ("", "1e-4 3.2", 1, "p-values but no score column"),
        ("", "0.97", 0.97, "column 7 is the score"),
        (f"#{ANCHOR_HEADER} name score color observed fdrBL", ". . 0,255,255 44 1e-5", 44, "column 10 (observed) is"),
        ("chr1 s1 e1 chr2 s2 e2 cc P-Value_Bias", "12 1e-5", 12, "column 7 (cc) is"),
    ],
)
def test_score_column_is_detected_and_logged(tmp_path, caplog, header, extra_fields, score, expected_log):
    with caplog.at_level("INFO", "hiclear"):
        links = read_links(write_file(tmp_path, f"{header}\nc 0 10 c 50 60 {extra_fields}\n"))
    assert links.to_numpy().tolist() == [["c", 0, 10, "c", 50, 60, score]]
    assert expected_log in caplog.text


@pytest.mark.parametrize("chrom", ["chr1", "1"])
@pytest.mark.parametrize("header", ["", "chr1 fragmentMid1 chr2 fragmentMid2 contactCount p-value q-value bias1 bias2"])
def test_significant_fithic_loops_become_links_between_bins(tmp_path, header, chrom):
    rows = f"{chrom} 2500 {chrom} 52500 42 1e-8 1e-6 1.0 1.1\n{chrom} 7500 {chrom} 92500 5 0.03 0.6 0.9 1.0\n"
    links = read_links(write_file(tmp_path, f"{header}\n{rows}"))
    assert links.to_numpy().tolist() == [[chrom, 0, 5000, chrom, 50_000, 55_000, 42]]


def test_multiple_tables_are_concatenated(tmp_path):
    path = write_file(tmp_path, "c 0 10 c 0 10\n")
    frame = pd.DataFrame([["d", 5, 6, "d", 5, 6]], columns=ANCHOR_COLUMNS)
    assert read_links([path, frame])["chrom1"].tolist() == ["c", "d"]
    assert read_intervals([path, path])["chrom"].tolist() == ["c", "c"]


@pytest.mark.parametrize(("first_start", "expected"), [(1, [0, 100]), (0, [0, 101])])
def test_granges_starts_are_one_based_unless_one_is_zero(tmp_path, first_start, expected):
    frame = pd.DataFrame({"seqnames": "c", "start": [first_start, 101], "end": [100, 200], "width": 100})
    for source in (frame, write_file(tmp_path, frame.to_csv())):
        assert read_intervals(source).to_numpy().T.tolist() == [["c", "c"], expected, [100, 200], [".", "."]]


def test_a_longer_first_row_is_not_dropped_as_a_title(tmp_path):
    with pytest.raises(InputError, match="line 1: the number of fields is 4, not 3"):
        read_intervals(write_file(tmp_path, "c\t0\t5\tname\n" + "c\t5\t9\n" * 9))


def test_a_row_of_units_does_not_replace_the_header(tmp_path):
    text = f"{ANCHOR_HEADER} score\n- bp bp - bp bp fold\n" + "c 0 10 c 50 60 0.02\n" * 3
    assert read_links(write_file(tmp_path, text))["score"].tolist() == [0.02]


def test_a_missing_score_is_the_median(tmp_path):
    rows = "".join(f"c 0 10 c {end - 10} {end} {score}\n" for end, score in [(50, 0.01), (60, "NA"), (70, 0.03)])
    assert read_links(write_file(tmp_path, f"{ANCHOR_HEADER} score\n{rows}"))["score"].tolist() == [0.01, 0.02, 0.03]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("chrom start1 end1 start2 end2 enrichment q_value\nc 0 10 50 60 1.5 0.08\n", ["c", 0, 10, "c", 50, 60, 1.5]),
        ("chr start1 end1 chr start2 end2 score\nc 0 10 d 50 60 1.5\n", ["c", 0, 10, "d", 50, 60, 1.5]),
    ],
)
def test_anchors_share_a_chromosome_column_only_if_there_is_one(tmp_path, text, expected):
    assert read_links(write_file(tmp_path, text)).to_numpy().tolist() == [expected]
