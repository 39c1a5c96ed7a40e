"""Ids that are stored as whole numbers pair, and are refused, as their text is."""

import numpy as np
import polars as pl
import pytest

import fourfold as ff

IDS = np.random.default_rng(0).permutation(9000) * 10**12 - 10**15


@pytest.fixture(params=[10**9, 2 * 10**6], ids=["whole", "partitioned"])
def accuracy(request, tmp_path, monkeypatch):
    monkeypatch.setattr("fourfold.sources.join._DEFAULT_MEMORY", request.param)

    def accuracy(right, stored=pl.Int64, **options):
        pl.DataFrame({"id": IDS, "y": IDS % 7}).write_parquet(tmp_path / "a.parquet")
        pl.DataFrame({"id": right, "p": right % 7}).cast({"id": stored}).write_parquet(tmp_path / "b.parquet")
        report = ff.evaluate("y", "p", data=tmp_path / "a.parquet", join=tmp_path / "b.parquet", on="id", **options)
        return report.rows, report["accuracy"].value

    return accuracy


@pytest.mark.parametrize("stored", [pl.Int64, pl.String])
def test_rows_pair_by_value(stored, accuracy):
    assert accuracy(np.sort(IDS), stored) == (9000, 1)
    assert accuracy(np.append(IDS[1:], 5), stored, unmatched="drop") == (8999, 1)


@pytest.mark.parametrize(("last", "says"), [(5, "the other file lacks: '5'"), (IDS[1], "that an earlier row has")])
def test_equally_long_sides_are_still_checked(last, says, accuracy):
    with pytest.raises(ff.InputError, match=says):
        accuracy(np.append(IDS[1:], last))
