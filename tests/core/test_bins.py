"""Cutting `by` columns into bins, and the rows that have no segment value."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fourfold as ff
from fourfold.cli import main

rng = np.random.default_rng(3)
ROWS = 400
FRAME = pd.DataFrame(
    {
        "y": rng.integers(0, 2, ROWS),
        "p": rng.random(ROWS).round(3),
        "age": rng.uniform(1, 120, ROWS).round(1),
        "day": pd.Timestamp("2020-12-01") + pd.to_timedelta(rng.integers(0, 24 * 150, ROWS), "h"),
    }
)
FRAME.loc[:6, "age"], FRAME.loc[5:9, "day"] = np.nan, pd.NaT
JOB = {"y_true": "y", "y_score": "p", "metrics": "accuracy"}


def sizes(report):
    return {", ".join(map(str, group.by.values())): group.rows for group in report.groups}


def test_edges_hold_their_lower_end_and_lose_no_row():
    report = ff.evaluate(**JOB, data=FRAME, by="age", bins={"age": [9, 10.5, 100]})
    counts = pd.cut(FRAME["age"], [-np.inf, 9, 10.5, 100, np.inf], right=False).value_counts(sort=False).tolist()
    names = ["(-inf, 9)", "[9, 10.5)", "[10.5, 100)", "[100, inf)", "(missing)"]
    assert sizes(report) == dict(zip(names, [*counts, 7], strict=True))
    narrow = ff.evaluate([0, 1], [0, 1], by=np.float32([0.6, 0.7]), bins=[0.7])
    assert sizes(narrow) == {"(-inf, 0.7)": 1, "[0.7, inf)": 1}


def test_quantiles_go_by_the_rows_that_count():
    age, count = np.arange(12), [9, 0, *[1] * 9, 0]
    pooled = ff.evaluate(age % 2, age % 2, by=age, bins=2, count=count)
    assert sizes(pooled) == {"(-inf, 2)": 9, "[2, inf)": 9}
    assert sizes(pooled) == sizes(ff.evaluate(*[age.repeat(count) % 2] * 2, by=age.repeat(count), bins=2))


@pytest.mark.parametrize(
    ("period", "spelling"), [("day", "%Y-%m-%d"), ("week", "%G-W%V"), ("month", "%Y-%m"), ("year", "%Y")]
)
def test_periods_are_the_calendars(period, spelling):
    expected = FRAME["day"].dt.strftime(spelling).fillna("(missing)").value_counts().to_dict()
    assert sizes(ff.evaluate(**JOB, data=FRAME, by="day", bins=period)) == expected


@pytest.mark.parametrize("bins", [{"age": 3, "day": "quarter"}, {"age": [40], "day": [dt.date(2021, 2, 1)]}])
def test_frames_and_files_agree(bins, tmp_path):
    FRAME.to_csv(tmp_path / "a.csv", index=False)
    FRAME.to_csv(tmp_path / "commas.csv", index=False, sep=";", decimal=",")
    FRAME.to_parquet(tmp_path / "a.parquet")
    expected = sizes(ff.evaluate(**JOB, data=FRAME, by=["age", "day"], bins=bins))
    assert sum(expected.values()) == ROWS
    for data in (pl.from_pandas(FRAME), *(tmp_path / name for name in ("a.csv", "commas.csv", "a.parquet"))):
        assert sizes(ff.evaluate(**JOB, data=data, by=["age", "day"], bins=bins)) == expected


def test_states_and_the_command_line_agree_with_one_call(tmp_path, capsys):
    bins = {"age": [30, 60], "day": "month"}
    whole = ff.evaluate(**JOB, data=FRAME, by=["age", "day"], bins=bins).to_dict()["groups"]
    total = ff.Accumulator(bins=bins, metrics="accuracy")
    for start in range(0, ROWS, 150):
        total.update("y", y_score="p", by=["age", "day"], data=FRAME[start : start + 150])
    total.save(tmp_path / "a.ffstate")
    assert ff.evaluate(data=tmp_path / "a.ffstate").to_dict()["groups"] == whole
    FRAME.to_csv(tmp_path / "a.csv", index=False)
    flags = "--truth y --score p --metric accuracy --by age day --bins age=30,60 day=month --json"
    assert main(["report", str(tmp_path / "a.csv"), *flags.split()]) == 0
    assert json.loads(capsys.readouterr().out)["groups"] == whole
    with pytest.raises(ff.InputError, match="Give edges"):
        ff.Accumulator(bins={"age": 4})


def test_times_go_by_their_own_clock():
    times = ["2024/03/31 23:30", "2024-03-31T23:30:00-08:00", "2024-03-31 23:30:00 UTC", "2024-04-01 00:30:00+09"]
    assert sizes(ff.evaluate([0, 1] * 2, [0, 1] * 2, by=times, bins="month")) == {"2024-03": 3, "2024-04": 1}


@pytest.mark.parametrize("missing", [None, "drop"])
def test_rows_without_a_segment_value_stay(missing, tmp_path):
    (tmp_path / "a.csv").write_text("y,p,site\n1,0.9,1\n0,0.8,\n1,0.7,NA\n0,0.1,2\n")
    for data in (tmp_path / "a.csv", pd.read_csv(tmp_path / "a.csv")):
        report = ff.evaluate(**JOB, data=data, by="site", missing=missing)
        assert (report.rows, report["accuracy"].value) == (4, 0.75)
        assert sizes(report) == {"1": 1, "2": 1, "(missing)": 2}


def test_a_gate_puts_dropped_rows_in_the_bins_of_the_rest():
    truth = [None, *[0, 1] * 20]
    assert ff.check(truth, [0, *truth[1:]], by=range(41), bins=2, missing="drop", min={"accuracy": 0.5}).passed


@pytest.mark.parametrize(
    ("by", "bins", "message"),
    [
        (["2024-03-01", "03/04/2024"], "month", "holds '03/04/2024' at row 1"),
        ([1, 2], "month", "holds numbers"),
        (["2024-03-01", "2024-03-02"], [1, 2], "holds dates"),
        ([1, 2], [2, 1], "rising edges"),
        ([1, 2], 1, "from 2"),
        ([1, 2], "weak", "week"),
        ([1, 2], {"age": 2}, "'age' is not one"),
        ({"a": [1, 2], "b": [1, 2]}, 2, "Say which"),
        (None, 2, "Name it as by"),
    ],
)
def test_refusals(by, bins, message):
    with pytest.raises(ff.InputError, match=message):
        ff.evaluate([0, 1], [0, 1], by=by, bins=bins)
