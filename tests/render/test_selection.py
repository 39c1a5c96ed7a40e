"""What the views show of long lists and long names, and that their figures agree with each other."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import fourfold as ff
from fourfold.render.page.cases import pictures_of

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.random(400) < 0.3
OLD, NEW = (1 / (1 + np.exp(1 - TRUTH * skill - RANDOM.normal(size=400))) for skill in (1, 1.5))
MANY = [
    "accuracy",
    "precision",
    "recall",
    "specificity",
    "npv",
    "fpr",
    "fnr",
    "f1",
    "mcc",
    "kappa",
    "youden",
    "lift",
    "jaccard",
    "brier",
    "ks",
]


def test_every_metric_that_was_named_has_its_line():
    metrics = [*MANY, "profit=5*tp-fp"]
    compared = ff.compare(TRUTH, y_score={"old": OLD, "new": NEW}, metrics=metrics)
    for result in (compared, compared.reports["new"]):
        starts = [line.split()[0] for line in str(result).splitlines() if " to " in line]
        assert {*MANY, "profit"} <= set(starts)
        assert "youden" in result.to_latex(methods=False)


@pytest.mark.parametrize(
    "names", [("naive_bayes", "extra_trees"), ("logistic_regression", "HistGradientBoostingClassifier")]
)
def test_names_of_ordinary_length_show_whole(names):
    text = str(ff.compare(TRUTH, y_score=dict(zip(names, (OLD, NEW), strict=True))))
    headings = text[: text.index("\nroc_auc  ")].rpartition("\n\n")[2]
    assert all(name in headings for name in names)
    assert "~" not in text
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize("counts", [(1, 1, 1, 4), (2, 2, 2, 5), (5, 3, 1, 22), (3, 4, 7, 9)])
def test_rounded_cases_add_up(counts):
    report = ff.from_counts(**dict(zip(("tp", "fp", "fn", "tn"), counts, strict=True)))
    positives = round(10_000 * (counts[0] + counts[2]) / sum(counts))
    for picture in pictures_of({"": report}):
        found, missed, *others = (int(part.cases.replace(",", "")) for part in picture.parts)
        assert (found + missed, sum(others)) == (positives, 10_000 - positives)


def test_the_verdict_and_the_table_count_the_same_cases():
    text = str(ff.from_counts(tp=1, fn=7, fp=3, tn=9, prevalence=0.01))  # 12.5 found and 87.5 missed
    assert re.search(r"13 found .* 87 missed", " ".join(text.split()))
    assert re.search(r"this model +13 +87 ", text)


def test_the_json_key_ece_keeps_the_plain_value(tmp_path):
    report = ff.evaluate(TRUTH, y_score=NEW)
    tenth = np.minimum((NEW * 10).astype(int), 9)
    plain = np.abs(np.bincount(tenth, TRUTH - NEW)).sum() / len(NEW)
    data = report.to_dict()["calibration"]
    assert data["ece"] == pytest.approx(plain)
    assert data["metrics"]["ece"]["value"] == report.calibration.ece < plain
    report.save(tmp_path / "report.json")
    reopened = ff.load(tmp_path / "report.json").calibration
    assert (reopened.ece, reopened.plain_ece) == (report.calibration.ece, report.calibration.plain_ece)


def test_the_calibration_error_of_an_old_report_is_the_one_it_stored():
    saved = {path: json.loads(path.read_text()) for path in (Path(__file__).parent / "saved_by_0.1.0").glob("*.json")}
    stored = {path: data["calibration"]["ece"] for path, data in saved.items() if data.get("calibration")}
    assert stored
    for path, value in stored.items():
        report = ff.load(path)
        assert report.calibration.ece == report.calibration.plain_ece == report.to_dict()["calibration"]["ece"] == value


def test_no_model_is_ruled_out_beside_an_inconclusive_test_against_the_leader():
    # Of 200 rows, the second model mends 19 errors and makes 8: enough for a one-sided test only.
    right = np.ones((3, 200), bool)
    right[0, :19] = right[1, 19:27] = False
    right[2] = right[0]
    result = ff.compare(correct=dict(zip(("old", "new", "copy"), right, strict=True)))
    assert result.difference("accuracy", "new").verdict == "inconclusive"
    assert result.contenders[:2] == ["new", "old"]


def test_only_averages_that_are_shown_are_called_means():
    truth, predicted = [0, 1, 2] * 9, [0, 1, 1] * 9
    assert "3 classes; iou and dice are means over them." in str(ff.evaluate(truth, predicted, metrics=["iou", "dice"]))
    assert "3 classes.\n" in str(ff.evaluate(truth, predicted, metrics="accuracy"))


def test_a_segment_that_is_flagged_more_is_not_called_worse():
    flagged, group = [1] * 150 + [0] * 50 + [1] * 50 + [0] * 150, ["a"] * 200 + ["b"] * 200
    text = " ".join(str(ff.evaluate([0, 1] * 200, flagged, by=group, metrics="flag_rate")).split())
    assert "flag_rate is higher than in the rest, beyond chance, for 'by=a'" in text
    assert "worse" not in text
    assert "better" not in text
