import pytest

from hiclear.core.errors import InputError
from hiclear.io.sheet import SampleInputs, SheetRow, read_sheet, read_sheet_rows


def read_sheet_text(directory, text):
    (directory / "sheet.csv").write_text(text, encoding="utf-8")
    return read_sheet(directory / "sheet.csv")


@pytest.mark.parametrize(
    "text",
    [
        "sample,map,links\n01,a.cool,l.bedpe\nNA,c.mcool::/x,\n01,b.hic,l.bedpe\n",
        "01\ta.cool\tl.bedpe\nNA\tc.mcool::/x\n01\tb.hic\n",
        '\ufeffMy study\r\n\r\nLinks;Map;Note;Sample\r\nl.bedpe;a.cool;;01\r\n-;"c.mcool::/x";x;NA\r\n;b.hic;;01\r\n',
        "# a comment\n01 a.cool\nNA c.mcool::/x .\n01 b.hic l.bedpe\n",
    ],
    ids=["csv", "bare", "spreadsheet", "spaces"],
)
def test_rows_with_one_name_are_replicates_with_paths_relative_to_the_sheet(tmp_path, text):
    assert read_sheet_text(tmp_path, text) == {
        "01": SampleInputs([f"{tmp_path}/a.cool", f"{tmp_path}/b.hic"], [f"{tmp_path}/l.bedpe"]),
        "NA": SampleInputs([f"{tmp_path}/c.mcool::/x"], []),
    }


@pytest.mark.parametrize("name", ["~old.cool", "x" * 400], ids=["tilde", "long"])
def test_invalid_paths_do_not_fail_the_sheet(tmp_path, name):
    assert read_sheet_text(tmp_path, f"wt,{name}\n")["wt"].maps == [f"{tmp_path}/{name}"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample,map\n", "lists no samples"),
        ("map,links\na.cool,l.bedpe\n", "give the columns sample and map"),
        ("wt,a.cool\nWT,b.cool\n", "'wt' and 'WT' differ only in spelling"),
        ("caf\u00e9,a.cool\ncafe\u0301,b.cool\n", "differ only in spelling"),
    ],
)
def test_invalid_sheets_are_rejected(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_sheet_text(tmp_path, text)


def test_commented_rows_are_skipped_and_counted(tmp_path, caplog):
    assert list(read_sheet_text(tmp_path, "# a note, in words\nsample,map\n#1,a.cool\n2,b.cool\n")) == ["2"]
    assert "skipped 1 of its rows" in caplog.text


def read_rows_text(directory, text):
    (directory / "sheet.csv").write_text(text, encoding="utf-8")
    return read_sheet_rows(directory / "sheet.csv")


def test_rows_have_conditions_and_times(tmp_path):
    assert read_rows_text(tmp_path, "Time,Sample,Map,Condition\n0,wt,a.cool,NA\n1.5,ko,b.cool,01\n") == [
        SheetRow(f"{tmp_path}/sheet.csv, row 1 (wt)", "wt", f"{tmp_path}/a.cool", "NA", 0),
        SheetRow(f"{tmp_path}/sheet.csv, row 2 (ko)", "ko", f"{tmp_path}/b.cool", "01", 1.5),
    ]


def test_conditions_and_times_are_optional(tmp_path):
    assert [(row.condition, row.time) for row in read_rows_text(tmp_path, "wt,a.cool\n")] == [("", None)]


def test_batch_ignores_the_design_columns(tmp_path):
    assert list(read_sheet_text(tmp_path, "sample,map,time\nwt,a.cool,20min\n")) == ["wt"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("ko,b.cool,ko,20min", r"row 2 \(ko\): time must be a number, got '20min'"),
        ("ko,b.cool,ko,inf", "time must be a number"),
        ("ko,b.cool,ko,", r"row 2 \(ko\): has no time"),
        ("ko,b.cool,,1", r"row 2 \(ko\): has no condition"),
        ("ko,,ko,1", r"row 2 \(ko\): has no map"),
        (",b.cool,ko,1", "row 2: names must be"),
        ("wt,b.cool,ko,0", "has condition 'ko', but an earlier row of this sample has 'control'"),
        ("ko,b.cool,Control,0", "conditions 'control' and 'Control' differ only in spelling"),
    ],
)
def test_invalid_rows_are_named(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        read_rows_text(tmp_path, f"sample,map,condition,time\nwt,a.cool,control,0\n{row}\n")
