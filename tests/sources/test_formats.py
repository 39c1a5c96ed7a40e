import datetime
import json
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from fourfold.errors import InputError
from fourfold.sources.files import open_table

COLUMNS = {"y": ["sick", "well"], "s": [0.1 + 0.2, 0.25]}
EXPECTED = list(COLUMNS.values())
RECORDS = [{"y": y, "s": s} for y, s in zip(*EXPECTED, strict=True)]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        json.dumps({"model": "m", "rows": RECORDS}),
        json.dumps(COLUMNS),
        json.dumps(pd.DataFrame(COLUMNS).to_dict()),
        json.dumps(pd.DataFrame(COLUMNS).to_dict("split")),
        "\n".join(map(json.dumps, RECORDS)),
        "\r\n\r\n".join(map(json.dumps, RECORDS)),
    ],
)
def test_json_layouts(text, save, read):
    assert read(save(text, "p")) == EXPECTED


def test_json_lines_keep_types_and_digits(save, read):
    text = '{"y": true, "s": 9007199254740993}\n{"s": "2", "y": false}\n'
    assert read(save(text, "p.jsonl")) == [[True, False], [2**53 + 1, 2]]


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ('{"y": 1, "s": NaN}', "line 51, column 's': the value is missing"),
        ('{"y": 1}', "line 51, column 's': the value is missing"),
        ('{"y": 1, "s": [0.1, 0.9]}', "line 51, column 's': .* is not a number"),
        ('{"y": 1, "s": 0.', "line 51: this is not valid JSON"),
        ("[1, 2]", "line 51: each line must be a record"),
    ],
)
def test_json_lines_faults(last, message, save, read, small_blocks):
    with pytest.raises(InputError, match=message):
        read(save('{"y": 1, "s": 0.5}\n' * 50 + last, "p.jsonl"))


def test_json_document_faults(save, read, monkeypatch):
    with pytest.raises(InputError, match="repeats the key 's'"):
        read(save('[{"y": 1, "s": 1, "s": 2}]', "p.json"))
    with pytest.raises(InputError, match="differ in length"):
        read(save('{"y": [1, 0], "s": [1]}', "p.json"))
    monkeypatch.setattr("fourfold.sources.records.LARGEST_JSON_DOCUMENT", 10)
    with pytest.raises(InputError, match="the limit"):
        read(save(json.dumps(RECORDS), "p.json"))


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (pl.Series([0.1], dtype=pl.Float32), np.float32([0.1])),
        (pl.Series([0.5], dtype=pl.Float16), np.float32([0.5])),
        (pl.Series([2**53 + 1]), np.int64([2**53 + 1])),
        (pl.Series([2**64 - 1], dtype=pl.UInt64), np.uint64([2**64 - 1])),
        (pl.Series([3], dtype=pl.Int8), np.int64([3])),
        (pl.Series([Decimal("0.1")]), np.float64([0.1])),
        (pl.Series(["0.1"]), np.float64([0.1])),
    ],
)
def test_parquet_numbers(stored, expected, tmp_path):
    pl.DataFrame({"^s.*$": stored, "skipped": [[1]]}).write_parquet(tmp_path / "a[1].parquet")
    with open_table(tmp_path / "a[1].parquet") as table:
        [chunk] = table.chunks([("^s.*$", "number")])
    np.testing.assert_array_equal(chunk["^s.*$", "number"].values, expected, strict=True)


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (pl.Series(["b", " a"], dtype=pl.Enum(["unused", " a", "b"])), ["b", "a"]),
        (pl.Series([1.0, 0.0]), [1, 0]),
        (pl.Series([0.5, 1.0]), [0.5, 1]),
        (pl.Series([True, False]), [True, False]),
        (pl.Series([b"a", b"b"]), ["a", "b"]),
        (pl.Series([b"\xff", b"b"]), ["ff", "62"]),
        (pl.Series([datetime.date(2024, 1, 2)]), ["2024-01-02"]),
    ],
)
def test_parquet_labels(stored, expected, tmp_path, read):
    pl.DataFrame({"y": stored}).write_parquet(tmp_path / "p")
    assert read(tmp_path / "p", "y", "") == [expected]


def test_parquet_faults(save, read):
    pl.DataFrame({"y": [1, None, 0], "s": [0.5, 0.5, np.nan], "v": [[1]] * 3}).write_parquet("p.parquet")
    with pytest.raises(InputError, match="row 2, column 'y': the value is missing"):
        read("p.parquet")
    assert read("p.parquet", drop_missing=True) == [[1], [0.5]]
    with pytest.raises(InputError, match="several values"):
        read("p.parquet", "", "v")
    with pytest.raises(InputError, match="cut short"):
        read(save(Path("p.parquet").read_bytes()[:-20], "cut.parquet"))


@pytest.fixture
def workbook(save):
    def workbook(**sheets):
        with xlsxwriter.Workbook("p.xlsx") as book:
            for title, rows in sheets.items():
                sheet = book.add_worksheet(title)
                for at, row in enumerate(rows):
                    sheet.write_row(at, 0, row)
                    if "=1/0" in row:
                        sheet.write_formula(at, row.index("=1/0"), "=1/0", None, "#DIV/0!")
        return "p.xlsx"

    return workbook


def test_a_table_set_off_from_the_corner_of_a_sheet(workbook, read):
    rows = [["Report"], [], [None, "y", "s"], [None, 1, 0.123456789012345], [], [None, "0", "25%"]]
    assert read(workbook(Notes=[["Read me"]], Data=rows)) == [[1, 0], [0.123456789012345, 0.25]]


def test_choosing_a_sheet(workbook, read, save):
    name = workbook(Train=[["y", "s"], [1, 0.5]], Test=[["y", "s"], [0, 0.25]])
    assert read(name, sheet="test") == read(name, sheet="2") == [[0], [0.25]]
    with pytest.raises(InputError, match="'Train', 'Test' have the same columns"):
        read(name)
    with pytest.raises(InputError, match="Did you mean 'Test'"):
        read(name, sheet="Tset")
    with pytest.raises(InputError, match="not a workbook"):
        read(save("y,s\n1,2\n"), sheet="Test")


@pytest.mark.parametrize(
    ("last", "message"), [([1, "=1/0"], "'#DIV/0!' is a spreadsheet error"), (["Total", 2], "totals row")]
)
def test_workbook_faults_are_not_dropped_as_missing(last, message, workbook, read):
    with pytest.raises(InputError, match=f"sheet 'Data', row 4, column .*{message}"):
        read(workbook(Data=[["y", "s"], [1, 0.5], [], last]), drop_missing=True)


def test_the_workbook_limit(workbook, read, monkeypatch):
    monkeypatch.setattr("fourfold.sources.workbook.LARGEST_WORKBOOK", 100)
    with pytest.raises(InputError, match="the limit for a workbook"):
        read(workbook(Data=[["y", "s"], [1, 0.5]]))


def test_opendocument(save, read):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table")
    )
    cell = {str: 'office:value-type="string" office:string-value', float: 'office:value-type="float" office:value'}
    rows = [list(COLUMNS), *zip(*EXPECTED, strict=True)]
    cells = ["".join(f'<table:table-cell {cell[type(each)]}="{each}"/>' for each in row) for row in rows]
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in cells)
    with zipfile.ZipFile(path := save("", "p.ods"), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="a">'
            f"{table}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    assert read(path) == EXPECTED


def test_parquet_types_that_numpy_lacks(save, read):
    frame = pl.DataFrame({"y": pl.Series([1, 0], dtype=pl.Int128), "s": [0.5, 0.25], "t": [datetime.timedelta(1)] * 2})
    frame.write_parquet(path := save("", "p.parquet"))
    assert read(path) == [[1, 0], [0.5, 0.25]]
    with pytest.raises(InputError, match="column 't': Duration"):
        read(path, numbers="t")


def test_half_a_character_in_json(save, read):
    assert read(save('[{"y": "a\\ud83d", "s": 1}]', "p.json")) == [["a\\ud83d"], [1]]
