from itertools import compress

import pytest

from fourfold.inputs.table import Categorical
from fourfold.sources.files import open_table


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Write a file in a fresh working folder and give its name."""
    monkeypatch.chdir(tmp_path)

    def save(content, name="p.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return save


@pytest.fixture
def read():
    """The label columns, then the number columns, as lists. Rows with a missing value are left out."""

    def read(paths, labels="y", numbers="s", *, rows=None, drop_missing=False, alike=(), **options):
        wanted = [(name, "label") for name in labels.split()] + [(name, "number") for name in numbers.split()]
        lists = [[] for _ in wanted]
        with open_table(paths, **options) as table:
            for chunk in table.chunks(wanted, rows=rows, drop_missing=drop_missing, alike=alike):
                for found, column in zip(lists, wanted, strict=True):
                    values = chunk[column].values
                    if isinstance(values, Categorical):
                        assert sorted(set(values.codes.tolist())) == list(range(len(set(values.values))))
                        values = values.decoded()
                    found += values.tolist()
        complete = [None not in row for row in zip(*lists, strict=True)]
        return [list(compress(values, complete)) for values in lists]

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a file of a few hundred rows span many blocks."""
    monkeypatch.setattr("fourfold.sources.text.HEAD_BYTES", 200)
    monkeypatch.setattr("fourfold.sources.text.BLOCK_BYTES", 300)
