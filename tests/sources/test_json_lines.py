"""A plain JSON Lines file takes a quicker route, which must read exactly what the general one does."""

import json

import numpy as np
import pytest

from fourfold.sources.files import open_table

WORDS = ["1.10", "1.1", "", 'a "quoted" word', "naïve\n", "tab\t", "back\\slash", "null"]


def read(path):
    wanted = [("word", "label"), ("count", "label"), ("flag", "label"), ("p", "number"), ("whole", "number")]
    with open_table(path) as table:
        (chunk,) = table.chunks(wanted, drop_missing=True)
        values = [column.values for column in chunk.values()]
        return [(each.decoded() if hasattr(each, "codes") else each).tolist() for each in values]


@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": ")])
def test_a_blank_line_changes_nothing(tmp_path, separators, monkeypatch):
    random = np.random.default_rng(0)
    scores = (random.normal(size=400) * 10.0 ** random.integers(-40, 40, 400)).tolist()
    records = [
        {"word": WORDS[row % 8], "count": row % 3 or None, "flag": row % 2 == 0, "p": p, "whole": row % 2 or 0.5}
        for row, p in enumerate(scores)
    ]
    lines = [json.dumps(record, separators=separators) + "\n" for record in records]
    (tmp_path / "blank.jsonl").write_text("".join([*lines[:9], "\n", *lines[9:]]))
    (tmp_path / "plain.jsonl").write_text("".join(lines))
    general = read(tmp_path / "blank.jsonl")
    monkeypatch.delattr("fourfold.sources.records._JsonReader.batches")
    assert read(tmp_path / "plain.jsonl") == general
    assert general[3] == scores
