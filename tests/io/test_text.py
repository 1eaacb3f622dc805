import csv
import gzip

import numpy as np
import pandas as pd
import pytest

from hiclear.core.errors import InputError, LimitError, OutputError
from hiclear.io.output.tables import write_table
from hiclear.io.text import open_table
from hiclear.io.text.dense import open_dense_matrix

COLUMNS = {"chrom": (0, str), "start": (1, int), "value": (2, float)}
ROWS = [["strain#1#chr10", 100000, 0.5], ["NA", 200000, 2.0], ["01", 0, 1e-3], ["2L", 7, 4.0], ["track", 9, 1.5]]
CLEAN_TSV = "".join("\t".join(map(str, row)) + "\n" for row in ROWS)


def read_content(tmp_path, content):
    path = tmp_path / "table.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return open_table(path).read(COLUMNS)


def add_row_numbers(header, separator):
    lines = [f'"{number}"\t{line}' for number, line in enumerate(CLEAN_TSV.splitlines(keepends=True), 1)]
    return (header + "".join(lines)).replace("\t", separator)


DIALECTS = {
    "clean": CLEAN_TSV,
    "gzip": gzip.compress(CLEAN_TSV.encode()),
    "gzip in blocks": gzip.compress(CLEAN_TSV[:20].encode()) + gzip.compress(CLEAN_TSV[20:].encode()),
    "windows": "\ufeff" + CLEAN_TSV.replace("\n", "\r\n"),
    "carriage returns": CLEAN_TSV.replace("\n", "\r"),
    "no last line end": CLEAN_TSV.rstrip(),
    "spaces": CLEAN_TSV.replace("\t", "   ").replace("\n", " \n "),
    "tabs and spaces": CLEAN_TSV.replace("\t", " ", 5).replace("9\t", "9 "),
    "commas": CLEAN_TSV.replace("\t", ", "),
    "decimal commas": CLEAN_TSV.replace("\t", ";").replace(".", ","),
    "quotes": '"' + CLEAN_TSV.replace("\t", '","').replace("\n", '"\n"')[:-1],
    "comments": "# by hand\ntrack name=a\nbrowser position chr1:1-9\n\n" + CLEAN_TSV.replace("\n", "\n \n# more\n", 2),
    "title": "Sample 1, second try\n\nchrom\tstart\tvalue\n" + CLEAN_TSV,
    "padded title": "Contacts\t\t\nchrom\tstart\tvalue\n" + CLEAN_TSV + "\t\t\n",
    "padding": CLEAN_TSV.replace("\n", "\t\t\n"),
    "some padding": CLEAN_TSV.replace("\n", "\t\t\n", 2),
    "exponents": CLEAN_TSV.replace("100000", "1e+05"),
    "R table": add_row_numbers('"chrom"\t"start"\t"value"\n', " "),
    "R csv": add_row_numbers('""\t"chrom"\t"start"\t"value"\n', ","),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gives_the_same_rows(tmp_path, dialect):
    assert read_content(tmp_path, DIALECTS[dialect]).to_numpy().tolist() == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("# nothing\n", "is empty"),
        ("chrom\tstart\tname\n", "a header but no rows"),
        (gzip.compress(CLEAN_TSV.encode() * 50)[:-12], "incomplete"),
        (b"\x89PNG\r\n\x1a\n\0\0", "is an image"),
        (b"abc\1\0\0\0", "binary"),
        (CLEAN_TSV.encode("utf-16"), "not UTF-8"),
        (CLEAN_TSV + "#\nchr1\t5\n" + CLEAN_TSV, "line 7: the number of fields is 2, not 3"),
        ("chr1\t5\n" + CLEAN_TSV, "line 1: the number of fields is 2, not 3"),
        ("chr1\t5\t1\t9\n" + CLEAN_TSV, "line 1: the number of fields is 4, not 3"),
        (CLEAN_TSV + "chr1\t5\t1\t9\n" + CLEAN_TSV, "line 6: the number of fields is 4, not 3"),
        ("chr1\tfive\t1\n" + CLEAN_TSV, "line 1: column 2 holds 'five'"),
        (CLEAN_TSV + "chr1\t5\t0,5\n", "line 6: column 3 holds '0,5'"),
        (CLEAN_TSV + "chr1\t5.5\t1\n", "line 6: column 2 holds 5.5"),
        (CLEAN_TSV + "chr1\tNA\t1\n", "line 6: column 2 has no value"),
        (CLEAN_TSV + "\t5\t1\n", "line 6: column 1 is empty"),
        (CLEAN_TSV + '"chr1\t5\t1\n' + CLEAN_TSV, "line 6"),
        (CLEAN_TSV + "chr1\t1000000000000000\t1\n", "line 6: column 2 is 1,000,000,000,000,000, past the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_errors_name_the_file_and_line(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"table\.txt.*{message}"):
        read_content(tmp_path, content)


@pytest.mark.parametrize("names", [["01", "1", "1.10", "1e3"], ["True", "False"], ["NA", "nan"]], ids=str)
def test_names_are_not_converted(tmp_path, names):
    assert read_content(tmp_path, "".join(f"{name}\t5\t1\n" for name in names))["chrom"].tolist() == names


def test_missing_file_and_directory_are_rejected(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        open_table(tmp_path / "absent.bed")
    with pytest.raises(InputError, match="is a directory"):
        open_table(tmp_path)


def test_too_many_columns_are_rejected(tmp_path):
    with pytest.raises(LimitError, match="number of columns"):
        read_content(tmp_path, "1," * 50_000)


def test_line_numbers_and_categories_span_chunks(tmp_path):
    row_count = 400_000
    text = "".join(f"scaffold{row // 150_000}\t{row}\t0.25\n" for row in range(row_count)).replace("\n", "\n\n", 1)
    frame = read_content(tmp_path, text)
    assert len(list(open_table(tmp_path / "table.txt").iter_chunks(COLUMNS))) > 1
    assert frame["start"].tolist() == list(range(row_count))
    assert frame["chrom"].value_counts().to_dict() == {"scaffold0": 150_000, "scaffold1": 150_000, "scaffold2": 100_000}
    assert frame.index[-1] == row_count + 1


@pytest.mark.parametrize(
    ("first_line", "header", "row_count"),
    [("", None, 3), ("From\tTo\n", ["From", "To"], 3), ("# a\tb\n", ["a", "b"], 3), ("x\ty\n", None, 4)],
)
def test_non_numeric_table_needs_header_words(tmp_path, first_line, header, row_count):
    (tmp_path / "edges").write_text(first_line + "ab\tcd\ncd\tef\nef\tab\n")
    table = open_table(tmp_path / "edges", header_words={"from", "to"})
    assert (table.header, len(table.read({"a": (0, str)}))) == (header, row_count)


def test_malformed_first_row_is_not_a_header(tmp_path):
    (tmp_path / "edges").write_text("ab\tcd\thigh\ncd\tef\t1\nef\tab\t2\n")
    with pytest.raises(InputError, match="line 1: column 3 holds 'high'"):
        open_table(tmp_path / "edges").read({"weight": (2, float)})


@pytest.mark.parametrize("names", [["a", "NA", "c d", "01", "e"], ["0", "1", "2", "3", "4"]])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"index_label": "node"},
        {"index_label": False, "quoting": csv.QUOTE_NONNUMERIC, "sep": " "},
        {"index": False},
        {"header": False, "sep": "\t"},
        {"header": False, "index": False},
    ],
    ids=str,
)
def test_dense_matrices_round_trip(tmp_path, names, options):
    matrix = np.random.default_rng(0).integers(0, 99, (5, 5)) / 4
    matrix[1, 2] = np.nan
    pd.DataFrame(matrix, names, names).to_csv(tmp_path / "m.csv", **options)
    node_names, values = open_dense_matrix(open_table(tmp_path / "m.csv")).read()
    np.testing.assert_array_equal(values, matrix)
    assert node_names == (None if options == {"header": False, "index": False} else names)


def test_columns_are_reordered_to_match_the_rows(tmp_path):
    (tmp_path / "m.csv").write_text(",b,a\na,1,2\nb,3,4\n")
    names, values = open_dense_matrix(open_table(tmp_path / "m.csv")).read()
    assert (names, values.tolist()) == (["a", "b"], [[2, 1], [4, 3]])


@pytest.mark.parametrize("row_count", [6, 7, 8, 9, 11])
def test_non_square_matrix_is_rejected(tmp_path, row_count):
    np.savetxt(tmp_path / "m.txt", np.random.default_rng(row_count).poisson(5, (row_count, 10)), fmt="%d")
    with pytest.raises(InputError, match="not a square matrix"):
        open_dense_matrix(open_table(tmp_path / "m.txt"))


def test_tables_are_written_without_quoting(tmp_path):
    frame = pd.DataFrame({"name": pd.Categorical(['a"b', "é 5%"]), "start": [10**10, 0], "value": [1 / 3, np.nan]})
    write_table(frame, tmp_path / "t", header=True)
    assert (tmp_path / "t").read_bytes().decode() == 'name\tstart\tvalue\na"b\t10000000000\t0.333333\né 5%\t0\tnan\n'
    write_table(frame[:0], tmp_path / "t", header=True)
    assert (tmp_path / "t").read_text() == "name\tstart\tvalue\n"
    with pytest.raises(OutputError, match="holds a tab"):
        write_table(pd.DataFrame({"name": ["a\tb"]}), tmp_path / "t")


def test_units_row_does_not_replace_the_header(tmp_path):
    (tmp_path / "a.tsv").write_text("chrom\tstart\tvalue\ntext\tbp\treads\n" + CLEAN_TSV)
    assert open_table(tmp_path / "a.tsv").header == ["chrom", "start", "value"]
