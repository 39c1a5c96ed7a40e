import narwhals as nw
import pandas as pd
import polars as pl
import pytest
from render.samples import KINDS, sample

import fourfold as ff
from fourfold.render import frame


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_report_has_a_row_for_each_estimate(library):
    report = sample("classes")
    table = nw.from_native(report.to_frame(library))
    of_gaps = ["gap", "gap_low", "gap_high", "ratio", "ratio_low", "ratio_high", "p_adjusted", "verdict"]
    assert table.columns == ["metric", "value", "low", "high", "method", "basis", "label", "segment", *of_gaps, "by"]
    assert len(table) == sum(len(part.metrics) for part in (report, *report.classes.values(), *report.groups))
    assert table.filter(metric="f1", label="dog").rows()[0][1:5] == report.classes["dog"]["f1"][:4]
    assert len(table.filter(nw.col("label").is_null(), nw.col("segment").is_null())) == len(report.metrics)


def test_expected_values_have_rows_of_their_own():
    report = sample("chosen")
    rows = report.to_frame("polars").filter(pl.col("segment").is_null(), metric="precision")
    assert rows["basis", "value"].rows() == [
        ("observed", report["precision"].value),
        ("expected", report.expected["precision"].value),
    ]


def test_comparisons_list_differences_and_checks_list_conditions():
    result, check = sample("comparison"), sample("check")
    rows = result.to_frame("polars").filter(model="new", metric="roc_auc")
    assert rows["p_adjusted"].to_list() == [
        part.difference("roc_auc", "new").p_adjusted for part in (result, *result.groups)
    ]
    assert check.to_frame("polars")["status"].to_list() == [each.status for each in check.conditions]


def test_frames_of_any_reports_stack():
    reports = [sample(kind) for kind in KINDS if isinstance(sample(kind), ff.Report)]
    assert pl.concat([each.to_frame("polars") for each in reports], how="diagonal_relaxed").schema["label"] == pl.String


def test_the_default_is_pandas_where_it_is_installed(monkeypatch):
    assert isinstance(sample("counts").to_frame(), pd.DataFrame)
    monkeypatch.setattr(frame, "find_spec", lambda name: name == "polars")
    assert isinstance(sample("counts").to_frame(), pl.DataFrame)
    with pytest.raises(ff.InputError, match="pip install pandas"):
        sample("counts").to_frame("pandas")
    with pytest.raises(ff.InputError, match="Give one of 'pandas', 'polars'"):
        sample("counts").to_frame("excel")
