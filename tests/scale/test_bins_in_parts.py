"""Quantile bins and tags of rows in parts give the answers of rows in memory."""

from datetime import date

import numpy as np
import polars as pl
import pytest

import fourfold as ff

COLUMNS = {
    "floats": pl.col("new"),
    "narrow floats": pl.col("logit"),
    "few whole numbers": pl.col("grade"),
    "mostly the lowest value": pl.col("spiked").abs(),
    "one value": pl.col("constant"),
    "gaps in the last rows only": pl.when(pl.col("id") < 4500).then("many"),
    "dates": date(2024, 1, 1) + pl.duration(days="many"),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_quantile_bins_are_those_of_memory(name, frame, tmp_path, shrink, assert_same):
    frame.with_columns(cut=COLUMNS[name]).write_parquet(path := tmp_path / "rows.parquet")
    options = {"y_true": "y", "y_score": "old", "data": path, "by": ["cut", "shop"], "bins": {"cut": 5}}
    options |= {"metrics": "accuracy", "count": "n"} if "floats" in name else {"metrics": "f1", "sample_weight": "w"}
    expected = ff.evaluate(**options).to_dict()
    shrink()
    assert_same(ff.evaluate(**options).to_dict(), expected)


def test_labels_separated_in_a_cell(frame, tmp_path, shrink, assert_same):
    tags = np.array(["a", "a|b", "b|c", "c", "d|a"])
    cells = {"y": tags[np.minimum(frame["n"], frame["id"] // 1200)], "p": tags[frame["guess"].to_numpy() % 4]}
    pl.DataFrame(cells).write_csv(path := tmp_path / "rows.csv")
    options = {"y_true": "y", "y_pred": "p", "data": path, "label_separator": "|"}
    expected = ff.evaluate(**options).to_dict()
    shrink()
    assert_same(ff.evaluate(**options).to_dict(), expected)
