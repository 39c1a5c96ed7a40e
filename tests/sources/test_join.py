import os
import random

import polars as pl
import pytest

from fourfold.errors import InputError
from fourfold.sources.files import open_table


@pytest.fixture(params=[None, 3000], ids=["in memory", "on disk"])
def joined(request, save, read):
    def joined(left, right, *names, on="id", **options):
        left, right = save(left, "scores.csv"), save(right, "labels.csv")
        return read(left, *names, join=right, on=on, memory_limit=request.param, **options)

    return joined


def test_rows_pair_by_id_in_any_order(joined):
    labels, scores = joined("id,s\n1,0.1\n2.0,0.2\nx,0.3\n", "y;ID\nc; x\na;1\nb;2\n")
    assert dict(zip(labels, scores, strict=True)) == {"a": 0.1, "b": 0.2, "c": 0.3}


def test_differently_named_ids(joined):
    assert joined("Номер,s\n1,0.5\n", "id,y\n1,a\n", on="Номер=id") == [["a"], [0.5]]


def test_a_column_in_both_files_takes_a_stem(joined):
    left, right = "id,y,s\n1,a,0.5\n", "id,y\n1,b\n"
    assert joined(left, right, "labels.y scores.y id", "scores.s") == [["b"], ["a"], [1], [0.5]]
    with pytest.raises(InputError, match=r"'scores\.y' or 'labels\.y'"):
        joined(left, right)


@pytest.mark.parametrize(
    ("left", "right", "message"),
    [
        (
            "1 2 2 2",
            "1 2",
            r"scores.csv, column 'id', 2 rows have an id that an earlier row has: '2' .*line 4",
        ),
        ("1 2", "1 2 1.0", r"labels.csv, column 'id', 1 row has an id that an earlier"),
        ("1 2 3 4", "1 2 5", r"2 rows have an id .* lacks: '3', '4'.* 1 row has .* '5'.*unmatched='drop'"),
        ("007 10", "7 10", "differ only in leading zeros"),
        ("1 2", "3 4", "No id is in both"),
        ("1 nan", "1", "line 3, column 'id': the id is missing"),
        ("1", "", "has no rows"),
    ],
)
def test_refusals(left, right, message, joined):
    left = "id,s\n" + "".join(f"{key},0.5\n" for key in left.split())
    right = "id,y\n" + "".join(f"{key},a\n" for key in right.split())
    with pytest.raises(InputError, match=message):
        joined(left, right)


def test_lost_zeros_are_not_dropped_as_unmatched(joined):
    with pytest.raises(InputError, match="leading zeros"):
        joined("id,s\n007,1\n10,1\n", "id,y\n7,a\n10,a\n", unmatched="drop")


@pytest.mark.parametrize("parts_a_split", [3, 64])
def test_a_join_on_disk(parts_a_split, save, monkeypatch):
    monkeypatch.setattr("fourfold.sources.hash_parts._MOST_PARTS_A_SPLIT", parts_a_split)
    ids = list(range(600))
    pl.DataFrame({"id": ids, "s": [key / 8 for key in ids]}).write_parquet("scores.parquet")
    others = random.Random(0).sample(range(100, 650), 550)
    save("id,y\n" + "".join(f"{key},{key % 7}\n" for key in others), "labels.csv")
    os.mkdir("spill")
    options = {"on": "id", "unmatched": "drop", "memory_limit": 300_000, "spill_dir": "spill"}
    with open_table("scores.parquet", join="labels.csv", **options) as table:
        order = []
        for chunk in table.chunks([("s", "number"), ("y", "label")], rows=64):
            assert os.name != "posix" or not os.listdir("spill")  # without a name, even a kill leaves nothing
            scores, labels = chunk.values()
            keys = (scores.values * 8).astype(int).tolist()
            assert labels.values.tolist() == [key % 7 for key in keys]
            assert scores.place(0) == f"scores.parquet, row {keys[0] + 1}"
            assert labels.place(0) == f"labels.csv, line {others.index(keys[0]) + 2}"
            order += keys
        assert sorted(order) == ids[100:]
        assert table.reading.unmatched == 150
        assert [table._source.unmatched_beside(name) for name in "sy"] == [100, 50]
        assert table.paths == ["scores.parquet", "labels.csv"]
        [again] = table.chunks([("id", "number")])
        assert again["id", "number"].values.tolist() == order
    assert not os.listdir("spill")


@pytest.mark.parametrize("rows", [None, 7])
def test_pairing_in_order(rows, save, read, small_blocks):
    scores = save("s,padding\n" + "".join(f"{row},{'x' * 20}\n" for row in range(300)), "scores.csv")
    labels = save("y\n" + "".join(f"{row % 7}\n" for row in range(300)), "labels.csv")
    assert read(scores, join=labels, in_order=True, rows=rows) == [[row % 7 for row in range(300)], list(range(300))]


@pytest.mark.parametrize("labels", ["y", ""])
@pytest.mark.parametrize("count", [2, 500])
def test_tables_paired_in_order_are_equally_long(labels, count, save, read, small_blocks):
    with pytest.raises(InputError, match=f"a.csv has 3 rows but b.csv has {count},"):
        read(save("s\n1\n2\n3\n", "a.csv"), labels, join=save("y\n" + "1\n" * count, "b.csv"), in_order=True)


@pytest.mark.parametrize("options", [{}, {"on": "id", "in_order": True}])
def test_a_join_needs_one_way_to_pair(options, read):
    with pytest.raises(InputError, match="on='id', or by position, with in_order=True"):
        read("a.csv", join="b.csv", **options)
