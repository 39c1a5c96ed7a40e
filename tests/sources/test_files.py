import io
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from fourfold.errors import InputError
from fourfold.sources.files import open_table


@pytest.mark.parametrize("rows", [None, 1])
def test_files_of_different_kinds_are_one_table(rows, save, read):
    pl.DataFrame({"y": [1], "s": [3]}).write_parquet("part1.parquet")
    save("S;Y;extra\n0,5;other;x\n", "part2.csv")
    assert read("part*", rows=rows) == [["1", "other"], [3, 0.5]]


def test_a_fault_names_its_own_file(save, read):
    first = save("y,s\n1,0.5\n", "a.csv")
    with pytest.raises(InputError, match=r"^b\.csv, line 3"):
        read([first, save("y,s\n1,0.5\n1,\n", "b.csv")])
    with pytest.raises(InputError, match=r"no column 's' in c\.csv"):
        read([first, save("y,t\n1,0.5\n", "c.csv")])


def test_a_name_with_glob_characters_is_that_file(save, read):
    save("y,s\n0,0\n", "run1.csv")
    assert read(save("y,s\n1,1\n", "run[1].csv")) == [[1], [1]]


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ("pred.csv", r"does not exist. Did you mean 'preds\.csv'"),
        ("*.tsv", "No file matches"),
        (".", "is a folder"),
        ("file:///preds.csv", "is a URL"),
        (["preds.csv", "./preds.csv"], "given twice"),
        ([], "No file was given"),
    ],
)
def test_bad_paths(paths, message, save, read):
    save("y,s\n1,1\n", "preds.csv")
    with pytest.raises(InputError, match=message):
        read(paths)


def test_column_names(save):
    with open_table(save('Truth, a  b ,"x,""y""",A,a\n1,2,3,4,5\n')) as table:
        assert [table.resolve(name) for name in ("TRUTH", "a b", 'x,"y"', "a")] == [
            "Truth",
            "a b",
            'x,"y"',
            "a",
        ]
        with pytest.raises(InputError, match="Did you mean 'Truth'"):
            table.resolve("truht")


def test_the_copy_of_standard_input_is_removed_on_interrupt(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"y,s\n1,0.5\n")))

    def interrupted():
        with open_table("-", spill_dir=tmp_path) as table:
            assert (table.columns, table.paths) == (["y", "s"], [])
            assert sys.platform != "linux" or not os.listdir(tmp_path)  # without a name, even a kill leaves nothing
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert not os.listdir(tmp_path)


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs pipes with names")
def test_a_pipe_can_be_read_in_several_passes(read):
    reading, writing = os.pipe()
    os.write(writing, b"y,s\n1,0.5\n0,0.25\n")
    os.close(writing)
    assert read(f"/dev/fd/{reading}", rows=1) == [[1, 0], [0.5, 0.25]]
    os.close(reading)


def test_progress_and_chunk_sizes(save, small_blocks):
    calls = []
    with open_table(save("y,s\n" + "a,0.5\n" * 500), progress=lambda *call: calls.append(call)) as table:
        sizes = [len(chunk["s", "number"].values) for chunk in table.chunks([("s", "number")], rows=200)]
        assert table.estimated_rows == pytest.approx(500, rel=0.05)
    assert sizes == [200, 200, 100]
    assert len(calls) > 5
    assert calls == sorted(calls)
    assert calls[-1][0] == 500


def test_the_columns_of_every_file_are_listed(save, read):
    paths = [save("y,p_a\n1,1\n", "a.csv"), save("Y,p_a,p_b\n1,0.5,0.5\n", "b.csv")]
    with open_table(paths) as table:
        assert table.columns == ["y", "p_a", "p_b"]
    with pytest.raises(InputError, match=r"no column 'p_b' in a\.csv"):
        read(paths, "y", "p_a p_b")


def write_parts(parts):
    for path, score in parts.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        pl.DataFrame({"s": [score]}).write_parquet(path)


@pytest.mark.parametrize("typed", ["out", "out/", "out/**/*"])
def test_a_partitioned_folder(typed, save, read):
    parts = ["y=a%2Fb/part.2.parquet", "y=a%2Fb/part.10.parquet", "y=c/000000_0", "y=d/_temporary/0/part-0.parquet"]
    write_parts({f"out/{part}": score for score, part in enumerate([*parts, "_metadata", ".staging/part.parquet"])})
    save("", "out/_SUCCESS")
    assert read(typed) == [["a/b", "a/b", "c"], [0, 1, 2]]


def test_partition_values_are_numbers_or_missing(save, read):
    write_parts({"out/y=0/p.parquet": 1, "out/y=1/p.parquet": 2, "out/y=__HIVE_DEFAULT_PARTITION__/p.parquet": 3})
    assert read("out", drop_missing=True) == [[0, 1], [1, 2]]
    assert read("out", "y", "", drop_missing=True) == [[0, 1]]


def test_underscores_that_are_not_bookkeeping(save, read):
    write_parts({"_runs/a.parquet": 1, "_runs/_b.parquet": 2})
    assert read("_runs/*.parquet", "") == read("_r*/*", "") == read("_runs", "") == [[2, 1]]


def test_folders_that_would_count_rows_twice(save, read):
    write_parts({"out/a.parquet": 1, "out/_temporary/a.parquet": 1})
    with pytest.raises(InputError, match="_temporary folder"):
        read(["out/a.parquet", "out/_temporary/a.parquet"])
    os.mkdir("out/_delta_log")
    with pytest.raises(InputError, match="Delta Lake"):
        read("out")


def run(script):
    environment = {name: value for name, value in os.environ.items() if name != "POLARS_MAX_THREADS"}
    command = [sys.executable, "-c", script]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120, env=environment).stdout


def test_reading_leaves_the_process_as_it_was(save):
    pl.DataFrame({"y": ["a"], "s": [0.5]}).write_parquet("p.parquet")
    save("y,s\nb,0.25\n")
    script = """
import os, sys
import fourfold as ff
from fourfold.sources.files import open_table
assert "polars" not in sys.modules
ff.set_threads(1)
with open_table("p.*") as table:
    assert "POLARS_MAX_THREADS" not in os.environ
    list(table.chunks([("y", "label"), ("s", "number")]))
assert not {"pandas", "pyarrow", "chardet"} & set(sys.modules)
print(*{"POLARS_MAX_THREADS", "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"} & set(os.environ), end="")
"""
    assert run(script) == ""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("parent", ["import polars; polars.read_csv('p.csv').sort('s')", "score('p.csv')"])
def test_a_forked_worker_reads_files(parent, save):
    save("y,s\n0,0.1\n0,0.6\n1,0.4\n1,0.9\n")
    save("y,s\n0,0.1\n1,x\n", "bad.csv")
    script = f"""
import multiprocessing
def score(path):
    import fourfold as ff
    try:
        return ff.evaluate("y", y_score="s", data=path)["roc_auc"].value
    except ff.InputError as error:
        return str(error)
{parent}
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(*pool.map(score, ["p.csv", "bad.csv"]))
"""
    assert run(script).startswith("0.75 bad.csv, line 3, column 's': 'x' is not a number")


def test_a_table_in_another_process_is_the_same_table(save, monkeypatch):
    monkeypatch.setattr("fourfold.sources.files.polars_is_unsafe", lambda: True)
    os.mkdir("spill")
    calls = []
    options = {"join": save("id,y\n2,b\n1,a\n3,c\n", "y.csv"), "on": "id", "unmatched": "drop", "spill_dir": "spill"}
    with open_table(save("id,s\n1,0.5\n2,0.25\n"), **options, progress=lambda *call: calls.append(call)) as table:
        assert table.columns == ["id", "s", "y"]
        columns = [chunk["y", "label"] for chunk in table.chunks([("y", "label")], rows=1)]
        assert [(each.values.values, each.place(0)) for each in columns] == [
            (["a"], "y.csv, line 3"),
            (["b"], "y.csv, line 2"),
        ]
        assert table.reading.unmatched == 1
    assert calls
    assert not os.listdir("spill")
