import io
import os
import subprocess
import sys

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
            assert os.listdir(tmp_path)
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


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_no_other_frame_library_is_loaded_and_a_fork_does_not_hang(save):
    pl.DataFrame({"y": ["a"], "s": [0.5]}).write_parquet("p.parquet")
    save("y,s\nb,0.25\n")
    script = """
import os, signal, sys
from fourfold.errors import InputError
from fourfold.sources.files import open_table
assert "polars" not in sys.modules
def read():
    with open_table("p.*") as table:
        list(table.chunks([("y", "label"), ("s", "number")]))
read()
assert not {"pandas", "pyarrow", "chardet"} & set(sys.modules)
if not os.fork():
    signal.alarm(10)
    try:
        read()
    except InputError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "spawn" in done.stdout
