import os

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

from fourfold.errors import InputError
from fourfold.sources.streams import is_stream, open_stream

ROWS = pa.table({"y": list("abcab"), "s": [0.1, 0.2, 0.3, 0.4, 0.5], 'a "p"': [[row, 9] for row in range(5)]})


class BareStream:
    def __arrow_c_stream__(self, requested_schema=None):
        return ROWS.__arrow_c_stream__(requested_schema)


STREAMS = {
    "reader": lambda: ROWS.to_reader(2),
    "dataset": lambda: ds.dataset(ROWS),
    "scanner": lambda: ds.dataset(ROWS).scanner(batch_size=2),
    "bare": BareStream,
    "lazy": lambda: pl.from_arrow(ROWS).lazy(),
    "duckdb": lambda: pytest.importorskip("duckdb").from_arrow(ROWS),
    "datasets": lambda: pytest.importorskip("datasets").Dataset(ROWS[::-1]).select(range(4, -1, -1)),
    "iterable": lambda: pytest.importorskip("datasets").Dataset(ROWS).to_iterable_dataset(),
}


def assert_reads_the_rows(table):
    wanted = [("y", "label"), ("s", "number"), ('a "p"[0]', "number")]
    assert table.estimated_rows == 5
    for _ in range(2):
        labels, scores, firsts = zip(*(chunk.values() for chunk in table.chunks(wanted, rows=3)), strict=True)
        assert [label for column in labels for label in column.values.decoded()] == list("abcab")
        assert np.concatenate([column.values for column in scores]).tolist() == ROWS["s"].to_pylist()
        assert np.concatenate([column.values for column in firsts]).tolist() == list(range(5))


@pytest.mark.parametrize("kind", STREAMS)
def test_a_stream_is_a_table_that_can_be_read_twice(kind, tmp_path, monkeypatch):
    monkeypatch.setattr("fourfold.sources.queries._FEW_CELLS", 0)
    data = STREAMS[kind]()
    assert is_stream(data)
    with open_stream(data, spill_dir=tmp_path) as table:
        assert_reads_the_rows(table)
    assert not os.listdir(tmp_path)


def test_a_stream_in_a_fork(monkeypatch):
    monkeypatch.setattr("fourfold.sources.streams.polars_is_unsafe", lambda: True)
    with open_stream(ds.dataset(ROWS)) as table:
        assert_reads_the_rows(table)
    with pytest.raises(InputError, match="would hang"), open_stream(STREAMS["lazy"]()):
        pass


def test_what_is_in_memory_is_not_a_stream():
    others = [ROWS, ROWS["s"], ROWS.to_batches()[0], pl.DataFrame(), pl.Series(), pd.DataFrame(), {}, "p.csv", None]
    assert not any(map(is_stream, others))


def test_a_stream_that_is_used_up_or_fails():
    def failing():
        yield from ROWS.to_batches()
        raise OSError("connection lost")

    used = ROWS.to_reader()
    used.read_all()
    for data, message in ((used, "read before"), (pa.RecordBatchReader.from_batches(ROWS.schema, failing()), "lost")):
        with pytest.raises(InputError, match=message), open_stream(data):
            pass
