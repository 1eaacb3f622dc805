"""Contact maps in text files and arrays."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import text_maps
from scipy import sparse
from text_maps import (
    GENOME_WIDE_WRITERS,
    SINGLE_CHROMOSOME_WRITERS,
    TSV_OPTIONS,
    make_bin_table,
    make_random_upper,
    make_triplets,
    read_dense_upper,
    symmetrize_upper,
)

from hiclear.core.errors import InputError, LimitError
from hiclear.io.maps.opening import open_map

UPPER = make_random_upper(np.random.default_rng(0), 12)
BINS = make_bin_table({"chr1": 7, "chr2": 5}, 10_000)
PAIRS_HEADER = "## pairs format v1.0\n"


def write_and_open(tmp_path, text, name="chr1_10kb.txt", **options):
    """Write `text`, a string or a data frame, to the file `name`, and open that as a map."""
    (tmp_path / name).write_text(text if isinstance(text, str) else text.to_csv(**TSV_OPTIONS))
    return open_map(tmp_path / name, **options)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("write", SINGLE_CHROMOSOME_WRITERS + GENOME_WIDE_WRITERS)
def test_every_format_round_trips(tmp_path, write, seed):
    rng = np.random.default_rng(seed)
    chroms = (
        ["chr7"]
        if write in SINGLE_CHROMOSOME_WRITERS
        else rng.permutation(["01", "NA", "2L", "strain#1#chr10"]).tolist()
    )
    resolution = int(rng.choice([400, 5000, 100_000]))
    bins = make_bin_table({chrom: int(rng.integers(5, 20)) for chrom in chroms}, resolution)
    is_pairs = write is text_maps.write_pairs
    upper = make_random_upper(rng, len(bins), integer=is_pairs or seed % 2 == 0)
    if not is_pairs and seed == 1:
        upper[3, 3:] = upper[:3, 3] = np.nan
    contact_map = open_map(write(tmp_path, upper, bins), resolution=resolution if is_pairs else None)
    contact_map = pickle.loads(pickle.dumps(contact_map))
    np.testing.assert_array_equal(read_dense_upper(contact_map), upper)
    assert list(contact_map.chromsizes.items()) == list(bins.groupby("chrom", sort=False).end.max().items())
    assert (contact_map.resolutions, contact_map.has_uniform_bins, contact_map.has_native_resolution) == (
        (resolution,),
        True,
        True,
    )


@pytest.mark.parametrize("arrangement", ["lower", "both", "appended", "mixed", "with zeros"])
def test_pixels_may_be_in_either_triangle_or_both_in_any_order(tmp_path, arrangement):
    rng = np.random.default_rng(0)
    upper = make_triplets(UPPER)
    lower = make_triplets(UPPER.T)
    is_transposed = rng.random(len(upper)) < 0.5
    rows = {
        "lower": lower,
        "both": make_triplets(symmetrize_upper(UPPER)),
        "appended": pd.concat([upper, lower]),
        "mixed": upper.assign(i=upper.i.where(is_transposed, upper.j), j=upper.j.where(is_transposed, upper.i)),
        "with zeros": make_triplets(np.triu(UPPER + 1)).eval("count = count - 1"),
    }[arrangement]
    np.testing.assert_array_equal(
        read_dense_upper(write_and_open(tmp_path, rows.sample(frac=1, random_state=0))), UPPER
    )


@pytest.mark.parametrize("matrix", [UPPER, UPPER.T, symmetrize_upper(UPPER), UPPER + np.tril(UPPER * np.nan, -1)])
def test_a_matrix_may_leave_one_triangle_blank(tmp_path, matrix):
    for source in (matrix, sparse.csr_array(matrix), np.ma.masked_invalid(matrix)):
        np.testing.assert_array_equal(read_dense_upper(open_map(source, resolution=10)), UPPER)
    np.testing.assert_array_equal(read_dense_upper(write_and_open(tmp_path, pd.DataFrame(matrix))), UPPER)


@pytest.mark.parametrize("nan", ["", "NaN"])
@pytest.mark.parametrize("prefix", ["", "bin"])
@pytest.mark.parametrize(
    "options", [{"header": False, "index": False}, {"index": False}, {"header": False}, {}], ids=str
)
@pytest.mark.parametrize(("size", "masked"), [(12, [0, 5, 11]), (330, [*range(310), 329])], ids=["few", "an arm"])
def test_masked_bins_keep_their_indices(tmp_path, size, masked, options, prefix, nan):
    matrix = symmetrize_upper(make_random_upper(np.random.default_rng(0), size)).astype(float)
    matrix[masked] = matrix[:, masked] = np.nan
    names = [f"{prefix}{index}" for index in range(size)]
    contact_map = write_and_open(tmp_path, pd.DataFrame(matrix, names, names).to_csv(na_rep=nan, **options))
    np.testing.assert_array_equal(read_dense_upper(contact_map), np.triu(matrix))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 0 1\n0 1 -2\n", "line 2: the count is negative"),
        ("0 0 1\n\n0 1 inf\n", "line 3: the count is infinite"),
        ("0 0 1\n-1 1 1\n", "line 2: a bin is negative"),
        ("0 1 2\n1 1 1\n1 0 3\n", "line 3: a pixel is 3 here and 2 at line 1; the map is not symmetric"),
        ("0 1 2\n1 1 1\n0 1 2\n", "line 3: a pixel is 2 here and 2 at line 1; sum the duplicates"),
        ("0 1 0\n1 1 0\n", "contains no contacts"),
        ("1 1 0 1\n1 1 0 0\n0 0 1 0\n0 0 0 1\n", "line 1, column 4: the pixel across the diagonal is 0"),
        ("1 1 0 1\n1 1 0\n0 0 1 0\n1 0 0 1\n", "line 2: the number of fields is 3, not 4"),
        ("chr1\t0\t500\tpeak\n", "is not a contact map"),
        (
            "".join(f"0 {n}0000 1\n" for n in range(300)) + "0 5000 1\n",
            "line 301: a position is not a multiple of the bin size",
        ),
        (PAIRS_HEADER + "#chromsize: a 90\n. a 1 a 91 + +\n", "line 3: the position lies outside"),
        (PAIRS_HEADER + "#chromsize: a 90\n. a 1 b 9 + +\n", "line 3: its chromosome has no #chromsize"),
        (PAIRS_HEADER + "#chromsize: a\n. a 1 a 9 + +\n", "line 2: is not a name and a length"),
        (PAIRS_HEADER + ". ! 0 a 9 + +\n", "no mapped pairs"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_invalid_maps_are_rejected(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        write_and_open(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        "0 0 1\n1 1000000000000000 1\n",
        "0 0 1\n1 90000000000 1\n",
        "0 10 1\n0 90000000000 1\n",
        PAIRS_HEADER + "#chromsize: a 1000000000000000\n. a 1 a 9 + +\n",
        "1 " * 35_000 + "\n",
    ],
    ids=range(5),
)
def test_limits_are_checked_before_allocation(tmp_path, text):
    write_and_open(tmp_path, "0 0 1\n")  # loads the modules
    tracemalloc.start()
    with pytest.raises(LimitError):
        write_and_open(tmp_path, text)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 30e6


@pytest.mark.parametrize(
    ("name", "step", "options", "expected"),
    [
        ("GM_chr2L_2.5kb.txt", 1, {}, ("chr2L", 2500)),
        ("m.txt", 1, {"chrom": "3", "resolution": 50}, ("3", 50)),
        ("chr1_10kb.txt", 1, {"resolution": 50_000}, ("chr1", 10_000)),
        ("chr1_10kb.txt", 1, {"resolution": 25_000, "chrom": "chrX"}, ("chrX", 25_000)),
        ("chr1_10kb.txt", 5000, {"resolution": 10_000}, ("chr1", 5000)),
        ("m.txt", 1, {}, "chromosome or bin size; add --chrom NAME and -r LENGTH"),
        ("chromatin_chr1_chr2.txt", 5000, {}, "its chromosome; add --chrom NAME$"),
        ("chr1_1k_cells.txt", 1, {}, "its bin size; add -r LENGTH$"),
        ("m.matrix", 1, {"chrom": "3", "resolution": 50}, "no bin table was found"),
    ],
)
def test_chromosome_and_bin_size_come_from_options_or_the_file_name(tmp_path, name, step, options, expected):
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            write_and_open(tmp_path, make_triplets(UPPER, step), name, **options)
    else:
        contact_map = write_and_open(tmp_path, make_triplets(UPPER, step), name, **options)
        assert (*contact_map.chromsizes, *contact_map.resolutions) == expected
        np.testing.assert_array_equal(read_dense_upper(contact_map), UPPER)


@pytest.mark.parametrize(
    "bins",
    [
        BINS.assign(start=BINS.start + 1, id=BINS.index),
        BINS.assign(end=BINS.end - 1, id=BINS.index),
        BINS.assign(id=BINS.index).sample(frac=1, random_state=0),
        BINS,
    ],
    ids=["from 1", "inclusive", "unsorted", "no ids"],
)
def test_bin_table_conventions_are_equivalent(tmp_path, bins):
    bins.to_csv(tmp_path / "bins.bed.gz", **TSV_OPTIONS)
    for rows in (make_triplets(UPPER), pd.DataFrame(UPPER)):
        contact_map = write_and_open(tmp_path, rows, "m.matrix", bins=tmp_path / "bins.bed.gz")
        assert (contact_map.chromsizes, contact_map.resolutions) == ({"chr1": 70_000, "chr2": 50_000}, (10_000,))
        np.testing.assert_array_equal(read_dense_upper(contact_map), UPPER)


def test_an_iced_matrix_finds_the_raw_bins_and_must_match_them(tmp_path):
    raw = tmp_path / "raw/10000"
    iced = tmp_path / "iced/10000"
    raw.mkdir(parents=True)
    iced.mkdir(parents=True)
    text_maps.write_hicpro(raw, UPPER, BINS)
    np.testing.assert_array_equal(
        read_dense_upper(write_and_open(iced, make_triplets(UPPER / 4, offset=1), "sample_iced.matrix")), UPPER / 4
    )
    with pytest.raises(InputError, match=r"bin 13 is not in .*ids run from 1 to 12"):
        write_and_open(iced, make_triplets(UPPER, offset=3), "sample_iced.matrix")
    with pytest.raises(InputError, match="line 2: the bin repeats or overlaps"):
        open_map(text_maps.write_hicpro(raw, UPPER, BINS.assign(end=BINS.end + 5)))


@pytest.mark.parametrize("write", [text_maps.write_hicpro, text_maps.write_topdom, text_maps.write_labelled_matrix])
def test_variable_size_bins_keep_their_edges(tmp_path, write):
    edges = np.append(0, np.cumsum(np.random.default_rng(0).integers(500, 9000, 6)))
    bins = pd.DataFrame({"chrom": np.repeat(["b", "a"], 6), "start": [*edges[:-1]] * 2, "end": [*edges[1:]] * 2})
    contact_map = open_map(write(tmp_path, UPPER, bins))
    assert (contact_map.has_uniform_bins, contact_map.resolutions) == (False, (int(np.median(np.diff(edges))),))
    np.testing.assert_array_equal(contact_map.get_edges("a", contact_map.resolutions[0]), edges)
    np.testing.assert_array_equal(read_dense_upper(contact_map), UPPER)


@pytest.mark.parametrize("name", ["chr1:{s}-{e}", "7|hg19|chr1:{s1}-{e}", "chr1-{s}", "chr1_{s}", "{s}", "X{s}"])
def test_bin_labels_position_a_region_on_its_chromosome(tmp_path, name):
    names = [name.format(s=start, s1=start + 1, e=start + 5000) for start in range(20_000, 80_000, 5000)]
    contact_map = write_and_open(tmp_path, pd.DataFrame(UPPER, names, names).to_csv(sep="\t"), "chr1.txt")
    assert (contact_map.chromsizes, contact_map.resolutions) == ({"chr1": 80_000}, (5000,))
    np.testing.assert_array_equal(read_dense_upper(contact_map), np.pad(UPPER, (4, 0)))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (PAIRS_HEADER + "#columns: readID chr1 pos1 chr2 pos2 strand1 strand2\n\n", "r\t{}\t{}\t{}\t{}\t+\t-"),
        (PAIRS_HEADER + "#columns: readID chrom1 chrom2 pos1 pos2 strand1 strand2\n", "r\t{0}\t{2}\t{1}\t{3}\t+\t-"),
        ("", "r\t{}\t{}\t{}\t{}\t+\t-"),
        ("", "r\t{}\t{}\t+\t{}\t{}\t-\t300\tHIC_1\tHIC_2"),
    ],
)
def test_pairs_without_chromsizes_or_a_resolution_use_defaults(tmp_path, header, row):
    reads = [("c10", 100, "c10", 101), ("c10", 150, "c10", 1), ("c2", 5, "c10", 100), ("!", 0, "c2", 9)]
    contact_map = write_and_open(tmp_path, header + "\n".join(row.format(*read) for read in reads))
    assert list(contact_map.chromsizes.items()) == [("c2", 5), ("c10", 150)]
    assert contact_map.resolutions == (100,)
    assert contact_map.has_native_resolution is False
    assert read_dense_upper(contact_map).tolist() == [[0, 1, 0], [0, 0, 2], [0, 0, 0]]


def test_pairs_are_summed_across_chunks_without_duplicates(tmp_path):
    path = text_maps.write_pairs(tmp_path, UPPER * 3000, BINS)
    text = path.read_text().replace("strand2", "strand2 pair_type").replace("-\n", "-\tUU\n")
    contact_map = write_and_open(tmp_path, text + ".\tchr1\t1\tchr1\t1\t+\t-\tDD\n", resolution=10_000)
    np.testing.assert_array_equal(read_dense_upper(contact_map), UPPER * 3000)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (np.ones((3, 4)), {"resolution": 10}, "give a square"),
        (np.ones((3, 3)), {}, "give a resolution"),
        (-np.eye(3), {"resolution": 10}, r"\[0, 0\]: the count is negative"),
        ([[1]], {}, "a list is not a map"),
        ("absent.cool::/10000", {}, "absent.cool: there is no such file"),
    ],
)
def test_invalid_sources_are_rejected(source, options, message):
    with pytest.raises(InputError, match=message):
        open_map(source, **options)


@pytest.mark.parametrize(
    ("name", "resolution", "total"),
    [
        ("chr19_25kb_dense_balanced.txt", 25_000, 1996896.08),
        ("chr22_100kb.RAWobserved.gz", 100_000, 39432766),
        ("duan.SC.10000.raw_sub.matrix", 10_000, 1902039),
        ("test_4dn.pairs.gz", 1000, 60643),
    ],
)
def test_real_text_maps_lose_no_contact(shared, name, resolution, total):
    contact_map = open_map(shared / "data/formats" / name)
    ranges = contact_map.get_bin_ranges(resolution).values()
    blocks = [block for bins in ranges for block in contact_map.read_rows(resolution, bins.start, bins.stop, None)]
    assert contact_map.resolutions == (resolution,)
    assert sum(block.values.sum() for block in blocks) == pytest.approx(total, abs=0.01)


def test_a_chromosome_subset_pickles_only_its_rows(tmp_path):
    upper = make_random_upper(np.random.default_rng(0), 200)
    full_map = open_map(text_maps.write_hicpro(tmp_path, upper, make_bin_table({"a": 150, "b": 20, "c": 30}, 1000)))
    pickled_subset = pickle.dumps(full_map.subset_to_chromosome("b"))
    assert len(pickled_subset) < len(pickle.dumps(full_map)) / 10
    np.testing.assert_array_equal(read_dense_upper(pickle.loads(pickled_subset))[150:170], upper[150:170])
