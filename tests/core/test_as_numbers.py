"""An estimate serves as a number, and a report as a mapping."""

import copy
import json
import math
import pickle
import re
import statistics
from collections.abc import Mapping

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fourfold as ff

REPORT = ff.evaluate([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9])
AUC = REPORT["roc_auc"]


def test_an_estimate_formats_compares_and_calculates_as_its_value():
    assert (f"{AUC:.3f}", f"{AUC:.0%}", round(AUC, 1), type(float(AUC))) == ("0.750", "75%", 0.8, float)
    assert 0.7 < AUC <= 0.75 == AUC != 0.5
    assert (1 - AUC, 2 * AUC, AUC + AUC, -AUC, math.floor(AUC)) == (0.25, 1.5, 1.5, -0.75, 0)
    assert max(AUC, REPORT["recall"]) is AUC
    assert statistics.fmean([AUC, REPORT["recall"]]) == 0.625
    assert json.dumps(AUC) == "0.75"


def test_libraries_take_an_estimate_as_a_float():
    assert np.array([AUC, AUC]).tolist() == [0.75, 0.75]
    assert (np.mean([AUC, 0.25]), np.shape(AUC), np.isclose(AUC, 0.75)) == (0.5, (), True)
    assert (np.array([0.75, 1]) == AUC).tolist() == [True, False]
    assert pytest.approx(0.75) == AUC
    assert pytest.approx(AUC) == 0.75
    frame = pd.DataFrame([dict(REPORT)])
    frame.loc[0, "recall"] = AUC
    assert set(frame.dtypes) == {np.dtype(float)}
    assert frame.loc[0, "recall"] == 0.75
    assert pl.DataFrame([dict(REPORT)])["roc_auc"].to_list() == [0.75]


def test_an_estimate_keeps_its_interval():
    value, low, high, *_ = AUC
    assert (value, low, high) == (AUC.value, AUC.low, AUC.high) == AUC[:3]
    assert pickle.loads(pickle.dumps(AUC)) == copy.deepcopy(AUC) == AUC != AUC._replace(low=0.74)
    assert repr(ff.Estimate(0.5)) == "Estimate(value=0.5, low=nan, high=nan, method='none', reason=None)"


def test_a_report_is_a_mapping_that_knows_aliases():
    assert isinstance(REPORT, Mapping)
    assert dict(REPORT) == REPORT.metrics
    assert len(REPORT) == len(REPORT.metrics)
    assert all(name in REPORT for name in ("auc", "roc_auc", ff.recall))
    assert not any(name in REPORT for name in ("ks", "nonsense", 3, None))
    assert REPORT.get("ks") is None
    assert REPORT in {REPORT}


def test_scalars_are_plain_floats_under_names_that_loggers_take():
    wanted = ["sensitivity", "lr+", "lr-", "partial_auc@0.2", ff.metric(lambda tp, **_: tp, name="a b"), "a_b=fp+1"]
    scalars = ff.evaluate([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9], metrics=wanted).to_scalars(prefix="val/")
    names = ["sensitivity", "lr_plus", "lr_minus", "partial_auc_at_0_2", "a_b", "a_b_2"]
    assert list(scalars) == [f"val/{name}" for name in names]
    assert (scalars["val/a_b"], scalars["val/a_b_2"]) == (1, 2)
    assert {type(value) for value in scalars.values()} == {float}
    many = ff.evaluate([0, 1, 2], y_proba=np.eye(3)).to_scalars()
    assert many["top_k_accuracy_at_2"] == 1
    assert all(re.fullmatch(r"\w+", name) for name in many)
