"""Bins and gaps give the answers of memory on disk and on Dask."""

import numpy as np
import polars as pl
import pytest

import fourfold as ff

JOB = {"y_true": "y", "y_score": "old", "by": ["day", "shop"], "max_gap": "recall=0.2", "min_ratio": "flag_rate=0.8"}


@pytest.fixture
def dated(frame):
    """The rows with dates as text, and with gaps in the last rows only."""
    days = np.datetime_as_string(np.datetime64("2024-01-01") + frame["many"].to_numpy())
    rows = frame.select("y", "old", "shop", "id", day=pl.Series(days))
    return rows.with_columns(pl.when(pl.col("id") < 5900).then(pl.col(name)) for name in ("day", "shop"))


def test_on_disk(dated, shrink, assert_same, tmp_path):
    dated.write_csv(path := tmp_path / "rows.csv")
    expected = ff.check(**JOB, data=path, bins={"day": "quarter"}).to_dict()
    shrink()
    assert_same(ff.check(**JOB, data=path, bins={"day": "quarter"}).to_dict(), expected)


def test_on_dask(dated, assert_same):
    dd = pytest.importorskip("dask.dataframe")
    rows, bins = dated.to_pandas(), {"day": ["2024-03-15", "2024-07-01"]}
    parts = dd.from_pandas(rows, npartitions=3)
    assert_same(ff.check(**JOB, data=parts, bins=bins).to_dict(), ff.check(**JOB, data=rows, bins=bins).to_dict())
