import datetime
import gzip
import json
import sqlite3
import zipfile
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from pyarrow import feather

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
    pl.DataFrame({"y": [1, None, 0], "s": [0.5, 0.5, np.nan], "v": [["a"]] * 3}).write_parquet("p.parquet")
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


def save_opendocument(*rows):
    """Each cell is a value, a dict of attributes, or None under a merged cell."""
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table")
    )

    def xml(cell):
        if cell is None:
            return "<table:covered-table-cell/>"
        cell = cell if isinstance(cell, dict) else attributes_of(cell)
        return "<table:table-cell " + " ".join(f'{name}="{value}"' for name, value in cell.items()) + "/>"

    table = "".join(f"<table:table-row>{''.join(map(xml, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile("p.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="a">'
            f"{table}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    return "p.ods"


def attributes_of(value):
    if isinstance(value, str):
        return {"office:value-type": "string", "office:string-value": value}
    return {"office:value-type": "float", "office:value": value}


def test_opendocument(save, read):
    assert read(save_opendocument(COLUMNS, *zip(*EXPECTED, strict=True))) == EXPECTED
    merged = attributes_of("a") | {"table:number-rows-spanned": 2}
    assert read(save_opendocument("sy", [1, merged], [2, None], [3, "b"])) == [["a", "a", "b"], [1, 2, 3]]
    with pytest.raises(InputError, match="row 3, column 's': the formula has never been calculated"):
        read(save_opendocument("ys", [1, 1], [0, {"table:formula": "of:=1/2"}]), drop_missing=True)
    with pytest.raises(InputError, match="stray cells"):
        read(save_opendocument("ys", *[[1, 1]] * 200, [{"table:number-columns-repeated": 16000}, "x"]))


@pytest.mark.parametrize("stored", [0, ""])
def test_formulas_that_were_never_calculated(stored, save, read):
    with xlsxwriter.Workbook("p.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["y", "s", "calculated"])
        for row in (1, 2):
            sheet.write(row, 0, row)
            sheet.write_formula(row, 1, f"=A{row + 1}/2", None, stored)
            sheet.write_formula(row, 2, f"=A{row + 1}-1", None, row - 1)
    with pytest.raises(InputError, match="row 2, column 's': the formula has never been calculated"):
        read("p.xlsx", drop_missing=True)
    assert read("p.xlsx", "y", "calculated") == [[1, 2], [0, 1]]


def test_a_stray_cell_is_refused_before_the_sheet_is_loaded(save, read):
    with xlsxwriter.Workbook("p.xlsx") as book:
        for title in ("Stray", "Styled"):
            sheet = book.add_worksheet(title)
            sheet.write_column("A1", ["y", 1])
            sheet.write("CU1000000", "x" if title == "Stray" else None, book.add_format({"bold": True}))
    with pytest.raises(InputError, match="'Stray': 3 filled cells are spread over 1,000,000 rows and 99 columns"):
        read("p.xlsx", "y", "")
    assert read("p.xlsx", "y", "", sheet="Styled") == [[1]]


def test_a_sheet_without_a_header(workbook, read):
    with open_table(workbook(Data=[[1, 0.5], [0, 0.25]]), header=False) as table:
        [chunk] = table.chunks([("column 2", "number")])
    assert chunk["column 2", "number"].values.tolist() == [0.5, 0.25]
    with pytest.raises(InputError, match="header=False"):
        read("p.xlsx", "1", "0.5")


def write_arrow_stream(table, path):
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write(table)


@pytest.mark.parametrize("write", [pq.write_table, feather.write_feather, write_arrow_stream])
def test_columnar_formats_with_a_time_zone_that_polars_lacks(write, save, read):
    write(pa.table({"when": pa.array([0, 60], pa.timestamp("s", "+05:30")), **COLUMNS}), "p")
    assert read("p") == EXPECTED
    assert [label[:16] for label in read("p", "when", "")[0]] == ["1970-01-01 05:30", "1970-01-01 05:31"]


def test_lists_and_structs_are_columns(save, read):
    cells = {"p": [[0.1, 0.9], [0.7, 0.3]], "out": [{"y": "a", "in": {"s": 1}}] * 2, "ragged": [[1.0, 2], [1.0, 2, 3]]}
    pl.DataFrame(cells).write_parquet("p.parquet")
    assert read("p.parquet", "out.y", "p[0] p[1] out.in.s") == [["a", "a"], [0.1, 0.7], [0.9, 0.3], [1, 1]]
    with pytest.raises(InputError, match="row 2, column 'ragged': the list has 3 values"):
        read("p.parquet", "", "ragged[0] ragged[1]")


@pytest.mark.parametrize("name", ["PAR1", "ARROW1", "ORC", "FEA1", "SQLite", "MATLAB"])
def test_a_first_column_named_like_a_format(name, save, read):
    assert read(save(f"{name},y,s\n1,a,2\n", "p.dta")) == [["a"], [2]]


def test_formats_that_are_not_read_are_named(save, read):
    frame = pd.DataFrame(COLUMNS)
    frame.to_stata("a")
    frame.to_stata("b", version=118)
    frame.to_pickle("c")
    frame.to_pickle("d.pkl.gz")
    with closing(sqlite3.connect("e")) as database:
        frame.to_sql("t", database)
    save(gzip.compress(b"X\n\0\0\0\3"), "f.rds")
    titles = {"a": "Stata", "b": "Stata", "c": "pickle", "d.pkl.gz": "pickle", "e": "SQLite", "f.rds": "R data"}
    for path, title in titles.items():
        with pytest.raises(InputError, match=f"{title}.*, which fourfold does not read"):
            read(path)


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", "CF")
def test_numpy_archives(write, order, save, read, monkeypatch):
    monkeypatch.setattr("fourfold.sources.ndarrays._BATCH_BYTES", 100)
    matrix = np.arange(30).reshape(10, 3).astype(">f8", order=order)
    words = np.array(list("ababababab"))
    write("p.npz", y=words, p=matrix, s=matrix[:, :1].astype("f2"), short=[1], objects=words.astype(object), seed=7)
    assert read("p.npz", "y", "p[0] p[1] p[2] s") == [words.tolist(), *matrix.T.tolist(), matrix[:, 0].tolist()]
    for name, message in {"short": "has 1 rows but 'y' has 10", "objects": "pickled", "seed": "has shape"}.items():
        with pytest.raises(InputError, match=message):
            read("p.npz", "y", name)


def test_numpy_arrays(save, read):
    np.save("y.npy", [True, False])
    np.save("s.npy", [0.5, 0.25])
    np.save("both.npy", pd.DataFrame({"y": [True, False], "s": [0.5, 0.25]}).to_records())
    assert read("both.npy") == read("y.npy", join="s.npy", in_order=True) == [[True, False], [0.5, 0.25]]
    with pytest.raises(InputError, match="cut short"):
        read(save(Path("both.npy").read_bytes()[:-17], "cut.npy"))


def test_parquet_types_that_numpy_lacks(save, read):
    frame = pl.DataFrame({"y": pl.Series([1, 0], dtype=pl.Int128), "s": [0.5, 0.25], "t": [datetime.timedelta(1)] * 2})
    frame.write_parquet(path := save("", "p.parquet"))
    assert read(path) == [[1, 0], [0.5, 0.25]]
    with pytest.raises(InputError, match="column 't': Duration"):
        read(path, numbers="t")


def test_half_a_character_in_json(save, read):
    assert read(save('[{"y": "a\\ud83d", "s": 1}]', "p.json")) == [["a\\ud83d"], [1]]


@pytest.mark.parametrize("named", ["P", "p[1]", "p*", "p[*]", "scores.p"])
def test_only_lists_that_may_be_wanted_are_looked_into(named, save):
    pl.DataFrame({name: [[0.25, 0.75]] for name in ("p", "embedding", "y_proba")}).write_parquet("p.parquet")
    with open_table("p.parquet", named=[named]) as table:
        assert table.columns == ["p[0]", "p[1]", "embedding", "y_proba[0]", "y_proba[1]"]


def test_saved_masks_are_refused_with_the_way_to_score_them(tmp_path, read):
    np.savez(tmp_path / "masks.npz", mask=np.zeros((2, 3, 3), int), pred=np.zeros((2, 3, 3), int))
    with pytest.raises(InputError, match="load the arrays in Python"):
        read(tmp_path / "masks.npz", "mask", "pred")
