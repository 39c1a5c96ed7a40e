import json
import math

import pytest

from fourfold.errors import InputError
from fourfold.sources.files import open_table


def lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


@pytest.mark.parametrize("blank", ["", "\n", " \r\n"])
def test_a_blank_line_changes_nothing(blank, save, read):
    text = f'{{"y": 1.10, "s": 1e3}}\n{blank}{{"y": 1.1, "s": Infinity}}\n{{"y": 12e0, "s": -0.0}}\n'
    assert read(save(text, "p.jsonl")) == [[1.1, 1.1, 12], [1000, math.inf, 0]]
    with pytest.raises(InputError, match="line 1: a record repeats the key 'y'"):
        read(save(f'{{"y": 1, "y": 0, "s": 1}}\n{blank}{{"y": 1, "s": 1}}\n', "p.jsonl"))


def test_two_records_on_a_line_are_refused(save, read):
    with pytest.raises(InputError, match="line 2: this is not valid JSON"):
        read(save('{"y": 1, "s": 1}\n{"y": 1, "s": 1},{"y": 0, "s": 1}\n', "p.jsonl"))


def test_a_key_that_first_appears_late_is_a_column(save, small_blocks):
    with open_table(save(lines(*[{"y": 1, "p_a": 1}] * 300, {"y": 1, "p_b": 1}), "p.jsonl")) as table:
        assert list(table.columns) == ["y", "p_a", "p_b"]


@pytest.mark.parametrize("write", [lambda records: lines(*records), json.dumps])
def test_dotted_paths_reach_into_objects(write, save, read):
    records = [
        {"doc": {"gold": "a"}, "out": {"top": {"p": 0.5}}},
        {"doc": "none", "out": {"top": {"p": 0.1}}},
        {"doc": {"gold": "b", "tags": [1]}, "out": {"top": {"p": 0.25}}},
    ]
    name = save(write(records), "p.json")
    assert read(name, "doc.gold", "out.top.p", drop_missing=True) == [["a", "b"], [0.5, 0.25]]
    with pytest.raises(InputError, match=r"no column 'out'.*'out.top.p'"):
        read(name, "out", "")


def test_an_object_with_endless_keys_stays_one_column(save, read, monkeypatch, small_blocks):
    monkeypatch.setattr("fourfold.sources.records.MOST_COLUMNS", 20)
    records = [{"doc": {"y": row % 2}, "words": {f"w{row}": 1}} for row in range(100)]
    with open_table(save(lines(*records), "p.jsonl")) as table:
        assert list(table.columns) == ["words", "doc.y"]


def test_a_list_is_not_a_class(save, read):
    with pytest.raises(InputError, match=r"line 2, column 'y': \['a', 'b'\] .* a list"):
        read(save(lines({"y": "a"}, {"y": ["a", "b"]}), "p.jsonl"), "y", "")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [([1, "NA", 0], [1, 0]), ([1, math.nan, 0.0], [1, 0]), ([2**70, 2**70 + 1], [str(2**70), str(2**70 + 1)])],
)
def test_a_column_of_mixed_types_is_read_as_in_csv(cells, expected, save, read):
    assert read(save(lines(*({"y": cell} for cell in cells)), "p.jsonl"), "y", "", drop_missing=True) == [expected]


def test_lists_of_numbers_give_a_column_for_each_element(save, read):
    name = save(lines({"p": [0.25, 0.75], "ids": [1]}, {"p": [1, 0], "ids": [1, 2]}), "p.jsonl")
    assert read(name, "", "p[0] p[1]") == [[0.25, 1], [0.75, 0]]
    with pytest.raises(InputError, match="a list of several values"):
        read(name, "", "ids")
