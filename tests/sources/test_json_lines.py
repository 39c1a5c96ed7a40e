"""Lines of a known form take a quicker route, which must read exactly what the json module does."""

import json
import random

import pytest

from fourfold.errors import InputError
from fourfold.sources.files import open_table

WORDS = ["1.10", "1.1", "", 'a "quoted" word', "naïve\n", "tab\t", "back\\slash", "null", "😀", "한글", "}{"]
WANTED = [
    *((name, "label") for name in ("word", "count", "flag", "meta.site", "meta.in.a,b", "pair[0]")),
    *((name, "number") for name in ("p", "whole", "pair[1]")),
]


def records(rows):
    draw = random.Random(0)
    for row in range(rows):
        record = {"word": draw.choice(WORDS), "count": row % 3 or None, "flag": row % 2 == 0}
        record |= {"p": draw.gauss() * 10.0 ** draw.randrange(-40, 40), "whole": row % 2 or 0.5, "id": 2**62 + row}
        record |= {"meta": {"site": draw.choice("ab"), "in": {"a,b": row % 4}}} if row % 5 else {}
        record |= {"pair": [row % 3, draw.random()] if row % 7 else None, "tokens": list(range(row % 9))}
        yield record | {"turns": [{"role": "user", "parts": [[row, True]]}] * (1 + row % 2)}


def read(path, wanted=WANTED):
    with open_table(path) as table:
        (chunk,) = table.chunks(wanted, drop_missing=True)
        values = [column.values for column in chunk.values()]
        return table.columns, [(each.decoded() if hasattr(each, "codes") else each).tolist() for each in values]


@pytest.mark.parametrize(("style", "end"), [({}, "\n"), ({"separators": (",", ":"), "ensure_ascii": False}, "\r\n")])
def test_both_routes_read_the_same(tmp_path, monkeypatch, style, end):
    path, rows = tmp_path / "log.jsonl", list(records(400))
    path.write_bytes("".join(json.dumps(record, **style) + end for record in rows).encode())
    with monkeypatch.context() as patch:
        patch.setattr("fourfold.sources.records._MOST_PATTERNS", 0)
        columns, parsed = read(path)
    monkeypatch.delattr("fourfold.sources.records._JsonReader._raw_rows")
    quick_columns, quick = read(path)
    assert (sorted(quick_columns), quick) == (sorted(columns), parsed)
    assert quick[6] == [record["p"] for record in rows]
    assert quick[8] == [record["pair"] and record["pair"][1] for record in rows]


def test_blocks_may_take_different_routes(tmp_path, monkeypatch):
    lines = [json.dumps(record) + "\n" for record in records(60)]
    (tmp_path / "even.jsonl").write_text("".join(lines))
    expected = read(tmp_path / "even.jsonl")[1]
    lines[20] += "\n"
    lines[40] = lines[40].replace('"tokens"', '"loss": NaN, "tokens"')
    (tmp_path / "odd.jsonl").write_text("".join(lines))
    monkeypatch.setattr("fourfold.sources.text.HEAD_BYTES", 2000)
    monkeypatch.setattr("fourfold.sources.text.BLOCK_BYTES", 2000)
    columns, values = read(tmp_path / "odd.jsonl")
    assert values == expected
    assert "loss" in columns


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ('{"m": {"y": 1, "y": 0}, "p": [0.5, 0.5]}', "line 31: a record repeats the key 'y'"),
        ('{"m": {"y": 1,}, "p": [0.5, 0.5]}', "line 31: this is not valid JSON"),
        ('{"m": {"y": [1]}, "p": [0.5, 0.5]}', "line 31, column 'm.y'"),
        ('{"m": {"y": 1}, "p": [0.5, 0.25, 0.25]}', r"no column 'p\[1\]'"),
    ],
)
def test_a_late_line_of_another_form_is_seen(tmp_path, last, message):
    (tmp_path / "log.jsonl").write_text('{"m": {"y": 1}, "p": [0.5, 0.5]}\n' * 30 + last)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "log.jsonl", [("m.y", "label"), ("p[1]", "number")])


def test_keys_that_look_like_patterns_are_names(tmp_path):
    (tmp_path / "log.jsonl").write_text('{"^x$": [1, 2], "*": {"*": 3, "y": 4}}\n' * 2)
    assert read(tmp_path / "log.jsonl", [("^x$[1]", "number"), ("*.*", "number")])[1] == [[2, 2], [3, 3]]
