"""TableLayout detection for the map formats of other programs."""

import bz2
import gzip
import lzma
import struct
import zlib

import numpy as np
import pandas as pd
import pytest
import text_maps
from scipy import io, sparse
from text_maps import (
    TSV_OPTIONS,
    get_pixel_bins,
    make_bin_table,
    make_random_upper,
    make_triplets,
    read_dense_upper,
    symmetrize_upper,
)

from hiclear.core.errors import InputError
from hiclear.io.annotations.communities import read_communities
from hiclear.io.annotations.intervals import read_intervals
from hiclear.io.annotations.links import read_links
from hiclear.io.maps import binning
from hiclear.io.maps.map_set import open_maps
from hiclear.io.maps.opening import open_map
from hiclear.io.text import open_table, table
from hiclear.io.text.layouts import TableLayout
from hiclear.io.text.recognition import detect_layout
from hiclear.pipeline.inputs import list_input_files

UPPER = make_random_upper(np.random.default_rng(0), 12)
BINS = make_bin_table({"1": 7, "2": 5}, 10_000)
JUICER_LONG_ROW = "0 {c} {p} 3 16 {C} {P} 4 %d 50M ACGT 60 20S30M ACGT r/1 r/2"


def open_text_map(directory, text, name="map.txt", **options):
    (directory / name).write_text(text if isinstance(text, str) else text.to_csv(**TSV_OPTIONS))
    return open_map(directory / name, **options)


def format_rows(row, *, per_read):
    """Format each pixel of UPPER with `row`, once or once per read.

    c, s, e and p are the first bin's chromosome, start, end and a position in it, and capitals stand for the second
    bin. n is the count and b a balanced value.
    """
    first_bins, second_bins, counts = get_pixel_bins(UPPER, BINS)
    pixels = zip(first_bins.to_numpy(), second_bins.to_numpy(), counts, strict=True)
    return "".join(
        (row + "\n").format(c=c, s=s, e=e, p=s + 1, C=C, S=S, E=E, P=E, n=n, b=n / 7) * (n if per_read else 1)
        for (c, s, e), (C, S, E), n in pixels
    )


@pytest.mark.parametrize(
    ("format", "row", "filtered_rows"),
    [
        ("juicer", "{c} {p} {C} {P}", ""),
        ("juicer", "0 {c} {p} 0 16 {C} {P} 1", ""),
        ("juicer", "r 0 {c} {p} 0 16 {C} {P} 1 60 30", "r 0 1 5 0 16 1 9 1 60 0\n"),
        ("juicer", JUICER_LONG_ROW % 60, (JUICER_LONG_ROW % 0).format(c=1, p=5, C=1, P=9)),
        ("pairs", "r {c} {p} {C} {P} + - UU", "r 1 5 1 9 + - DD\nr ! 0 1 9 - - NU\n"),
        ("validpairs", "r {c} {p} + {C} {P} - 300 HIC_1 HIC_2 42 42", ""),
    ],
)
def test_read_pair_layouts(tmp_path, format, row, filtered_rows):
    for requested_format in (None, format):
        contact_map = open_text_map(
            tmp_path, format_rows(row, per_read=True) + filtered_rows, resolution=10_000, format=requested_format
        )
        assert (contact_map.format, list(contact_map.chromsizes)) == (format, ["1", "2"])
        np.testing.assert_array_equal(read_dense_upper(contact_map), UPPER)


@pytest.mark.parametrize(
    ("format", "header", "row"),
    [
        ("bg2", "", "{c} {s} {e} {C} {S} {E} {n} {b}"),
        ("bg2", "count chrom2 start2 end2 chrom1 start1 end1\n", "{n} {C} {S} {E} {c} {s} {e}"),
        ("fithic", "", "{c} {s} {C} {S} {n}"),
        ("fithic", "chr1 fragmentMid1 chr2 fragmentMid2 contactCount p-value q-value\n", "{c} {s} {C} {S} {n} 1 1"),
        ("juicer", "", "0 {c} {s} 0 0 {C} {S} 1 {n}"),
        ("juicer", "", "0 {c} {p} 0 0 {C} {P} 1 {n}"),
    ],
)
def test_coordinate_and_count_layouts(tmp_path, caplog, format, header, row):
    with caplog.at_level("INFO", "hiclear"):
        contact_map = open_text_map(tmp_path, header + format_rows(row, per_read=False), resolution=10_000)
    assert contact_map.format == format
    assert "map.txt: read as" in caplog.text
    np.testing.assert_array_equal(read_dense_upper(contact_map), UPPER)


@pytest.mark.parametrize("write", [text_maps.write_bg2, text_maps.write_fithic])
def test_last_bins_may_be_short(tmp_path, write):
    contact_map = open_map(write(tmp_path, UPPER, BINS.assign(end=BINS.end - 3333 * BINS.index.isin([6, 11]))))
    assert (contact_map.resolutions, contact_map.has_uniform_bins) == ((10_000,), True)
    np.testing.assert_array_equal(read_dense_upper(contact_map), UPPER)


def test_batched_binning_matches_unbatched_when_chromosomes_appear_late(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    chroms = rng.choice(["c10", "c2", "c1"], (2, 3000))
    chroms[:, :1000] = "c2"
    positions = rng.integers(1, np.geomspace(10**3, 10**8, 3000), (2, 3000))
    reads = pd.DataFrame(dict(enumerate([chroms[0], positions[0], chroms[1], positions[1]])))
    unbatched = open_text_map(tmp_path, reads)
    monkeypatch.setattr(table, "BLOCK_CHARS", 1)
    monkeypatch.setattr(binning, "_MIN_BATCH_SIZE", 1)
    batched = open_text_map(tmp_path, reads)
    assert (list(batched.chromsizes), batched.resolutions) == (["c1", "c2", "c10"], (1000,))
    for expected, actual in zip(unbatched.read_chromosomes(1000), batched.read_chromosomes(1000), strict=True):
        np.testing.assert_equal(tuple(expected), tuple(actual))


@pytest.mark.parametrize("column_count", [1, 2, 3])
def test_cooler_dump_with_balanced_columns_gives_raw_counts(tmp_path, column_count):
    rows = make_triplets(UPPER).assign(**{f"w{index}": 0.0123 for index in range(column_count)})
    BINS.to_csv(tmp_path / "bins.bed", **TSV_OPTIONS)
    np.testing.assert_array_equal(read_dense_upper(open_text_map(tmp_path, rows, bins=tmp_path / "bins.bed")), UPPER)
    with pytest.raises(InputError, match="cooler dump -t bins"):
        open_text_map(tmp_path, rows, "chr1_10kb.txt")


@pytest.mark.parametrize(
    ("reader", "text", "cause"),
    [
        (open_map, "chr1 0 10 chr1 50 60 . 3\n" * 20, "give loops with --links"),
        (read_intervals, "fixedStep chrom=chr1 start=1 step=10\n0.5\n", "a wiggle track"),
        (open_map, "chr1 5000\nchr2 4000\n", "names and lengths"),
        (read_intervals, "1 500 0 0.000 0.000\n12 48 1 0.412 1.25\n", "OnTAD"),
        (read_intervals, "chr1 0 10\nchr1 20 30\nTotal 20 40\n", "line 3: is a row of totals"),
        (read_communities, "a 1\nb 2\nc 2\nTotal 5\n", "line 4: is a row of totals"),
    ],
)
def test_unsupported_layout_is_identified(tmp_path, reader, text, cause):
    (tmp_path / "a").write_text(text)
    with pytest.raises(InputError, match=cause):
        reader(tmp_path / "a")


def test_juicer_version_comment_does_not_replace_the_header(tmp_path):
    header = "#chr1 x1 x2 chr2 y1 y2 name score color observed\n".replace(" ", "\t")
    row = "1 0 10 1 50 60 . . 0,255,255 41.0\n".replace(" ", "\t")
    (tmp_path / "a").write_text(header + "# juicer_tools version 1.22.01\n" + row)
    assert read_links(tmp_path / "a")["score"].tolist() == [41]


def test_pairs_header_sets_the_assembly(tmp_path):
    assert open_text_map(tmp_path, "## pairs format v1.0\n#genome_assembly: mm10\n. a 1 a 9\n").assembly == "mm10"


def test_format_overrides_layout_detection(tmp_path):
    only_trans = "a 0 10 b 0 10 4\n"
    with pytest.raises(InputError):
        open_text_map(tmp_path, only_trans)
    assert read_dense_upper(open_text_map(tmp_path, only_trans, format="bg2")).tolist() == [[0, 4], [0, 0]]
    with pytest.raises(InputError, match="not those of 4DN read pairs"):
        open_text_map(tmp_path, only_trans, format="pairs")
    with pytest.raises(InputError, match="unknown format 'bedpe'; choose from cool"):
        open_text_map(tmp_path, only_trans, format="bedpe")


def test_tied_layouts_are_rejected(tmp_path):
    (tmp_path / "a").write_text("c 1 2\n")
    layouts = [TableLayout("one", "chrom start end", format="a"), TableLayout("another", "chrom pos count", format="b")]
    with pytest.raises(InputError, match="could be one or another; specify --format a or --format b"):
        detect_layout(open_table(tmp_path / "a"), layouts)
    assert detect_layout(open_table(tmp_path / "a"), layouts, "b").column_indexes == {"chrom": 0, "pos": 1, "count": 2}


@pytest.mark.parametrize(
    ("suffix", "save"),
    [
        ("npy", lambda path, matrix: np.save(path, symmetrize_upper(matrix))),
        ("npz", lambda path, matrix: np.savez_compressed(path, hic=matrix, compact=np.arange(3))),
        ("npz", lambda path, matrix: sparse.save_npz(path, sparse.csr_array(matrix))),
        ("mtx", lambda path, matrix: io.mmwrite(path, sparse.coo_array(matrix))),
    ],
)
def test_numpy_and_scipy_matrix_files(tmp_path, suffix, save):
    save(path := tmp_path / f"chr3_5kb.{suffix}", UPPER)
    BINS.to_csv(tmp_path / "bins.bed", **TSV_OPTIONS)
    for bins, sizes in ((None, {"chr3": 60_000}), (tmp_path / "bins.bed", {"1": 70_000, "2": 50_000})):
        assert open_map(path, bins=bins).chromsizes == sizes
        np.testing.assert_array_equal(read_dense_upper(open_map(path, bins=bins)), UPPER)


@pytest.mark.parametrize(
    "region", ["1-1.12Mb", "1Mb-1.12Mb", "1Mb_1.12Mb", "1000kb-1120kb", "1000000-1120000", "1000001_1120000"]
)
def test_region_in_the_file_name_offsets_the_map(tmp_path, region):
    for rows in (
        make_triplets(UPPER),
        make_triplets(UPPER, offset=100),
        make_triplets(UPPER, 10_000),
        pd.DataFrame(UPPER),
    ):
        for suffix, options in (("_10kb.txt", {}), (".txt", {"resolution": 10_000})):
            contact_map = open_text_map(tmp_path, rows, f"chr2_{region}{suffix}", **options)
            np.testing.assert_array_equal(read_dense_upper(contact_map), np.pad(UPPER, (100, 0)))
    with pytest.raises(InputError, match="12 bins of 25 kb do not fit"):
        open_text_map(tmp_path, make_triplets(UPPER), f"chr2_{region}.txt", resolution=25_000)


@pytest.mark.parametrize("name", ["chr2_10kb_2Mb.txt", "rep1-10kb_chr2.txt", "chr2-10kb.txt", "chr2_0-2Mb_10kb.txt"])
def test_other_numbers_in_the_file_name_do_not_offset_the_map(tmp_path, name):
    np.testing.assert_array_equal(
        read_dense_upper(open_text_map(tmp_path, make_triplets(UPPER), name, resolution=10_000)), UPPER
    )


@pytest.mark.parametrize("shift", [-1, 0, 1])
@pytest.mark.parametrize("evidence", ["an id outside the table", "the raw matrix", "the chromosome borders"])
def test_iced_matrix_index_base_is_detected(tmp_path, evidence, shift):
    upper = UPPER * (1 + 9 * np.equal.outer(*[BINS.chrom.to_numpy(str)] * 2))
    if evidence != "an id outside the table":
        upper[[0, -1]] = upper[:, [0, -1]] = 0
    if evidence == "the raw matrix":
        upper[5:9] = upper[:, 5:9] = 0
    raw_path = text_maps.write_hicpro(tmp_path, upper, BINS)
    if evidence != "the raw matrix":
        raw_path.unlink()
    contact_map = open_text_map(tmp_path, make_triplets(upper / 4, offset=1 + shift), "sample_iced.matrix")
    np.testing.assert_array_equal(read_dense_upper(contact_map), upper / 4)


@pytest.mark.parametrize("first_id", [0, 1])
@pytest.mark.parametrize(("name", "has_table_ids"), [("sample_iced.matrix", True), ("sample.matrix", False)])
def test_an_undetermined_index_base_requires_a_format(tmp_path, first_id, name, has_table_ids):
    upper = np.pad(UPPER, 2)
    bins = make_bin_table({"1": len(upper)}, 10_000)
    (bins.assign(id=bins.index + 1) if has_table_ids else bins).to_csv(tmp_path / "sample_abs.bed", **TSV_OPTIONS)
    rows = make_triplets(upper / 4, offset=first_id)
    with pytest.raises(InputError, match="specify --format hicpro-0 or --format hicpro-1"):
        open_text_map(tmp_path, rows, name)
    contact_map = open_text_map(tmp_path, rows, name, format=f"hicpro-{first_id}")
    assert contact_map.format == f"hicpro-{first_id}"  # run.json stores it, so that plots read the same bins
    np.testing.assert_array_equal(read_dense_upper(contact_map), upper / 4)


def test_hicpro_ids_without_a_bin_table_are_not_read_as_indices(tmp_path):
    with pytest.raises(InputError, match="HiC-Pro's ids start at 1"):
        open_text_map(tmp_path, make_triplets(UPPER, offset=1), "sample_chr1_10kb.matrix")
    contact_map = open_text_map(tmp_path, make_triplets(UPPER), "sample_chr1_10kb.matrix")
    np.testing.assert_array_equal(read_dense_upper(contact_map), UPPER)


@pytest.mark.parametrize("name", ["chr1_2_10kb.RAWobserved", "chr1_X_10kb.txt", "dump_chr1_chr21.txt"])
def test_trans_dump_is_rejected(tmp_path, name):
    trans_rows = "0 10000 1\n0 50000 2\n30000 20000 1\n"
    with pytest.raises(InputError, match="holds trans contacts"):
        open_text_map(tmp_path, trans_rows, name, chrom="chr1")


@pytest.mark.parametrize("name", ["chr1_1_10kb.RAWobserved", "chr1_10kb.RAWobserved", "chr1_2_10kb.txt"])
def test_cis_dump_may_have_other_numbers_in_its_name(tmp_path, name):
    np.testing.assert_array_equal(read_dense_upper(open_text_map(tmp_path, make_triplets(UPPER, 10_000), name)), UPPER)


@pytest.mark.parametrize(
    ("header", "format"),
    [
        ("chr region1 region2 IF", None),
        ("chromosome|position 1|position 2|C1.R1", None),
        ("chrom bin1 bin2 count", None),
        ("", "sparse"),
    ],
)
def test_four_column_sparse_table(tmp_path, header, format):
    cis_upper = UPPER * np.equal.outer(*[BINS.chrom.to_numpy(str)] * 2)
    first_bins, second_bins, counts = get_pixel_bins(cis_upper, BINS)
    rows = pd.concat([first_bins.chrom, first_bins.start, second_bins.start, counts], axis=1).to_csv(**TSV_OPTIONS)
    header = "\t".join(header.split("|" if "|" in header else " "))
    contact_map = open_text_map(tmp_path, f"{header}\n{rows}", format=format)
    assert (contact_map.format, list(contact_map.chromsizes)) == ("sparse", ["1", "2"])
    np.testing.assert_array_equal(read_dense_upper(contact_map), cis_upper)


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("", "chr1 {0}000 {1}000 4", "specify --format sparse"),
        ("", "20 {0}000 {1}000 4", "--format sparse"),
        ("chr region1 region2 IF1 IF2", "1 {0}000 {1}000 4 5", "keep the counts of one sample"),
        ("chr bin1 bin2 count", "1 {0} {1} 4", "bin indices"),
        ("chr1 bin1 chr2 bin2 count", "1 {0} 1 {1} 4", "bin indices"),
    ],
)
def test_ambiguous_sparse_table_is_rejected(tmp_path, header, row, message):
    rows = [row.format(index, index + 2) for index in range(1, 20)]
    with pytest.raises(InputError, match=message):
        open_text_map(tmp_path, "\n".join([header, *rows]))


@pytest.mark.parametrize("chroms", [("1", "2"), ("3R", "4"), ("scaffold_1", "scaffold_2"), ("NC_01.1", "NC_02.2")])
@pytest.mark.parametrize("is_homer", [True, False])
def test_matrix_labels_may_have_any_chromosome_name(tmp_path, chroms, is_homer):
    bins = make_bin_table(dict(zip(chroms, (7, 5), strict=True)), 10_000)
    names = [f"{chrom}-{start}" if is_homer else f"{chrom}:{start}-{end}" for chrom, start, end in bins.to_numpy()]
    matrix = pd.DataFrame(symmetrize_upper(UPPER), names, names).rename_axis("HiCMatrix (directory=tags)")
    if is_homer:
        matrix.insert(0, "Regions", names)
    contact_map = open_text_map(tmp_path, matrix.to_csv(sep="\t"))
    assert contact_map.chromsizes == dict(zip(chroms, (70_000, 50_000), strict=True))
    np.testing.assert_array_equal(read_dense_upper(contact_map), UPPER)


@pytest.mark.parametrize("separator", "\t ")
@pytest.mark.parametrize("long_rows", [range(2), range(0, 900, 3), range(800, 900), range(1, 900)], ids=str)
def test_pairs_may_omit_optional_columns(tmp_path, separator, long_rows):
    header = "## pairs format v1.0\n#columns: readID chr1 pos1 chr2 pos2 strand1 strand2 pair_type mismatch\n"
    rows = ["r c 1 c 9 + -" + " UU 10:A>G,4:G>T" * (index in long_rows) for index in range(900)]
    text = "\n".join([*rows, "r c 1 c 9 + - DD"]).replace(" ", separator)
    assert read_dense_upper(open_text_map(tmp_path, header + text)).tolist() == [[900]]
    with pytest.raises(InputError, match="line 904: the number of fields is 4"):
        open_text_map(tmp_path, header + text + "\nr c 1 c".replace(" ", separator))


def test_npz_error_lists_the_array_names(tmp_path):
    np.savez(tmp_path / "chr1_5kb.npz", first=UPPER, second=UPPER)
    with pytest.raises(InputError, match=r"among first(,| and) second;"):
        open_map(tmp_path / "chr1_5kb.npz")


def test_hicstuff_pixel_count_detects_truncation(tmp_path):
    np.testing.assert_array_equal(
        read_dense_upper(open_map(text_maps.write_hicstuff(tmp_path, UPPER, BINS, pixel_count_error=1))), UPPER
    )
    with pytest.raises(InputError, match="incomplete"):
        open_map(text_maps.write_hicstuff(tmp_path, UPPER, BINS, pixel_count_error=2))


def test_sidecar_bin_table_is_listed_as_an_input(tmp_path):
    matrix = text_maps.write_hicpro(tmp_path, UPPER, BINS)
    assert list_input_files([matrix], None) == [str(matrix), str(tmp_path / "sample_abs.bed")]


@pytest.mark.parametrize("region", ["2:10kb-30kb", ("2", 10_000, "30kb"), [2, np.int64(10_000), 30_000.0]])
def test_region_may_be_a_tuple(tmp_path, region):
    maps = open_maps(text_maps.write_bg2(tmp_path, UPPER, BINS), region=region)
    assert (
        maps.selected_regions
        == open_maps(maps.maps, region=maps.region).selected_regions
        == {"2": ("2", 10_000, 30_000)}
    )


def create_bgzip_block(data):
    body = zlib.compress(data, wbits=-15) + struct.pack("<II", zlib.crc32(data), len(data))
    return b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", len(body) + 17) + body


def test_bgzip_requires_the_eof_block(tmp_path):
    (tmp_path / "a.bed.gz").write_bytes(create_bgzip_block(b"c\t0\t5\n") * 2 + create_bgzip_block(b""))
    assert len(read_intervals(tmp_path / "a.bed.gz")) == 2
    (tmp_path / "a.bed.gz").write_bytes(create_bgzip_block(b"c\t0\t5\n") * 2)
    with pytest.raises(InputError, match="bgzip end-of-file block, so it is incomplete"):
        read_intervals(tmp_path / "a.bed.gz")


@pytest.mark.parametrize(
    ("content", "description"),
    [
        (b"\x04\x22\x4d\x18\x64\x40", "lz4"),
        (bz2.compress(b"c 0 5"), "bzip2"),
        (lzma.compress(b"c 0 5"), "xz"),
        (b"\x26\xfc\x8f\x88\x04\0", "a bigWig"),
        (b"\xeb\xf2\x89\x87\x04\0", "a bigBed"),
        (gzip.compress(b"\x89HDF\r\n\x1a\n"), "HDF5"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("reader", [read_intervals, open_map])
def test_unsupported_file_type_is_identified(tmp_path, reader, content, description):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(InputError, match=f"a: is .*{description}"):
        reader(tmp_path / "a")


def test_symmetry_is_checked_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "BLOCK_CHARS", 1)
    upper = make_random_upper(np.random.default_rng(0), 600)
    matrix = symmetrize_upper(upper)
    np.testing.assert_array_equal(
        read_dense_upper(open_text_map(tmp_path, pd.DataFrame(matrix), "chr1_5kb.txt")), upper
    )
    matrix[598, 2] += 1
    with pytest.raises(InputError, match=r"line 599, column 3: .*not symmetric"):
        open_text_map(tmp_path, pd.DataFrame(matrix), "chr1_5kb.txt")


def test_matrix_rows_may_be_in_any_order(tmp_path):
    order = np.random.default_rng(0).permutation(12)
    names = [f"{chrom}:{start}-{end}" for chrom, start, end in make_bin_table({"c": 12}, 1000).to_numpy()[order]]
    matrix = pd.DataFrame(symmetrize_upper(UPPER)[np.ix_(order, order)], names, names)
    np.testing.assert_array_equal(read_dense_upper(open_text_map(tmp_path, matrix.to_csv())), UPPER)


def test_base_qualities_may_contain_quotation_marks(tmp_path):
    contact_map = open_text_map(tmp_path, 'r\ta\t1\ta\t9\t+\t-\tUU\tFF,"F\n' + "r\ta\t1\ta\t9\t+\t-\tUU\tFFFFF\n" * 9)
    assert read_dense_upper(contact_map).tolist() == [[10]]
