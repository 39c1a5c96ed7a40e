"""Against R's values, and the awkward calls with exact answers.

tests/reference holds R's values for our own data. Tests on other data skip unless it is beside the checkout.
"""

import json
from math import isnan
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fourfold as ff

pytestmark = pytest.mark.filterwarnings("ignore::fourfold.UndefinedMetricWarning")
FOLDER = Path(__file__).parents[1] / "reference"
OURS = json.loads((FOLDER / "reference.json").read_text())
SCORES = [
    *(("breast_cancer", score) for score in ("logistic", "forest")),
    *(("screening", score) for score in ("marker", "grade")),
    *(("aSAH", score) for score in ("s100b", "ndka", "wfns", "age")),
    ("two_class_example", "Class1"),
]
# A data set, and two models on it as a score and its threshold.
RULES = [
    ("breast_cancer", "logistic>=0.3", "forest>=0.5"),
    ("screening", "marker>=0.5", "grade>=4"),
    ("aSAH", "s100b>=0.22", "wfns>=4"),
]


def near(value):
    return pytest.approx(value, rel=1e-9, abs=1e-12)


def limits(known):
    return near((known["lower"], known["upper"]))


@pytest.fixture
def known(request, name):
    """R's answers on the data set that the test's `name` stands for."""
    return (OURS if name in OURS else request.getfixturevalue("reference"))[name]


@pytest.fixture
def job(request, name, known):
    given, folder = known["_input"], FOLDER if name in OURS else request.getfixturevalue("data")
    return {"y_true": given["truth"], "data": folder / given["file"], "pos_label": given.get("positive")}


@pytest.mark.parametrize(("name", "rule"), [each[:2] for each in RULES])
def test_the_first_command(cli, job, known, rule):
    score, threshold = rule.split(">=")
    flags = "--truth", job["y_true"], "--positive", job["pos_label"], "--score", score, "--threshold", threshold
    status, out, _ = cli("report", job["data"], *flags, "--json")
    report, ((tp, fn), (fp, tn)) = json.loads(out), known[f"confusion_matrix:{rule}"]["rows_truth_columns_predicted"]
    positive_first = report["labels"][0] == job["pos_label"]
    assert (status, report["confusion"]) == (0, [[tp, fn], [fp, tn]] if positive_first else [[tn, fp], [fn, tp]])
    for metric in ("accuracy", "kappa", "mcc", "precision", "recall", "f1"):
        assert report["metrics"][metric]["value"] == near(known[f"{metric}:{rule}"]["value"])
    theirs = {"recall": "sensitivity", "specificity": "specificity", "precision": "ppv", "npv": "npv"}
    for metric, key in theirs.items():
        own = report["metrics"][metric]
        assert (own["low"], own["high"]) == limits(known[f"{key}_wilson:{rule}"])
    assert report["binomial_p_value"] == near(known[f"no_information_rate:{rule}"]["p"])


@pytest.mark.parametrize(("name", "score"), SCORES)
def test_rankings(job, known, score):
    theirs = {
        "roc_auc": "auc",
        "average_precision": "average_precision",
        "partial_auc@0.1": "pauc_specificity_raw",
        "partial_auc_mcclish@0.1": "pauc_specificity_mcclish",
        "partial_auc_recall@0.9": "pauc_sensitivity_raw",
        "partial_auc_recall_mcclish@0.9": "pauc_sensitivity_mcclish",
    }
    report = ff.evaluate(**job, y_score=score, metrics=list(theirs), interval="delong")
    for metric, key in theirs.items():
        assert report[metric].value == near(known[f"{key}:{score}"]["value"])
    assert report["roc_auc"][1:3] == limits(known[f"delong_ci:{score}"])


@pytest.mark.parametrize(("name", "score"), SCORES)
@pytest.mark.parametrize(("key", "goal"), [("youden", {"maximize": "youden"}), ("cost_fn5_fp1", {"cost_fn": 5})])
def test_chosen_thresholds(job, known, score, key, goal):
    report = ff.evaluate(**job, y_score=score, **goal)
    assert (report.threshold, *report.counts) in [
        near(tuple(each[field] for field in ("lowest_positive_score", "tp", "fp", "fn", "tn")))
        for each in known[f"{key}:{score}"]["optima"]
    ]


@pytest.mark.parametrize(
    ("name", "score", "by", "segments"),
    [("screening", "marker", "site", ["b", "a"]), ("aSAH", "s100b", "gender", ["Female", "Male"])],
)
def test_segments(job, known, score, by, segments):
    report = ff.evaluate(**job, y_score=score, by=by, interval="delong")
    assert [group.by for group in report.groups] == [{by: each} for each in segments]
    for group in report.groups:
        assert group["roc_auc"][1:3] == limits(known[f"delong_ci:{score}:{by}={group.by[by]}"])


@pytest.mark.parametrize(
    ("name", "models"),
    [
        ("breast_cancer", "logistic:forest"),
        ("screening", "marker:grade"),
        *(("aSAH", models) for models in ("s100b:wfns", "s100b:ndka", "ndka:age", "wfns:age")),
    ],
)
def test_paired_delong(job, known, models):
    own = ff.compare(**job, y_score=models.split(":")[::-1], interval="delong").difference("roc_auc")
    theirs = known[f"delong_paired:{models}"]
    assert (own.value, own.p_value) == near((theirs["difference"], theirs["p"]))
    assert (own.low, own.high) == limits(theirs)


@pytest.mark.parametrize(("name", "first", "second"), RULES)
def test_exact_mcnemar(job, known, first, second):
    rows = pd.read_csv(job["data"])
    models = {"a": rows.eval(first), "b": rows.eval(second)}
    result = ff.compare(rows[job["y_true"]] == job["pos_label"], models, interval="exact")
    assert result.difference("accuracy").p_value == near(known[f"mcnemar_exact_two_models:{first}:{second}"]["p"])


@pytest.mark.parametrize("name", ["screening", "stages", "two_class_example", "pathology", "hpc_cv"])
def test_labels(job, known):
    predicted = known["_input"]["predicted"]
    averages = [f"{metric}_{how}" for metric in ("precision", "recall", "f1") for how in ("macro", "micro", "weighted")]
    metrics = ["accuracy", "kappa", "mcc", "kappa_linear", "kappa_quadratic", *averages]
    table = known[f"confusion_matrix:{predicted}"]
    report = ff.evaluate(**job, y_pred=predicted, labels=table["labels"], metrics=metrics, interval="exact")
    assert report.confusion.tolist() == table["rows_truth_columns_predicted"]
    for metric in metrics:
        assert report[metric].value == near(known[f"{metric}:{predicted}"]["value"])
    assert report["accuracy"][1:3] == limits(known[f"accuracy_exact_ci:{predicted}"])


@pytest.mark.parametrize("name", ["stages", "hpc_cv"])
def test_class_probabilities(job, known):
    classes, predicted, by = (known["_input"][key] for key in ("classes", "predicted", "group"))
    report = ff.evaluate(**job, y_pred=predicted, y_proba=classes[::-1], by=by)
    theirs = {"roc_auc_ovo": "auc_hand_till", "roc_auc": "auc_ovr_macro", "roc_auc_weighted": "auc_ovr_weighted"}
    for part, suffix in [(report, ""), *((each, f":{by}={each.by[by]}") for each in report.groups)]:
        for metric, key in {**theirs, "log_loss": "log_loss"}.items():
            assert part[metric].value == near(known[key + suffix]["value"])
        assert part["brier"].value / 2 == near(known["brier_halved" + suffix]["value"])
    assert report["average_precision"].value == near(known["average_precision_macro"]["value"])
    for label, own in report.classes.items():
        assert own["roc_auc"].value == near(known[f"auc_ovr:class={label}"]["value"])
        assert own["recall"][1:3] == limits(known[f"sensitivity_wilson:{predicted}:class={label}"])


@pytest.mark.parametrize(
    ("name", "columns"), [("screening", ["well", "ill"]), ("two_class_example", ["Class2", "Class1"])]
)
def test_two_class_probabilities(job, known, columns):
    report = ff.evaluate(**job, y_proba=columns)
    for metric in ("brier", "log_loss"):
        assert report[metric].value == near(known[f"{metric}:{columns[1]}"]["value"])


def test_clustered_comparison(data):
    """A separate bootstrap by person found 0.030 (0.013 to 0.045), clearly so only for children."""
    models = ["champion", "challenger"]
    result = ff.compare("heavy_user", y_score=models, cluster="person", by="segment", data=data / "randhie.csv")
    whole, (crossing,) = result.difference("roc_auc"), result.dominance
    assert (whole.value, whole.low, whole.high) == pytest.approx((0.030, 0.013, 0.045), abs=0.002)
    assert [each.by for each in result.groups if each.difference("roc_auc").verdict == "better"] == [
        {"segment": "child"}
    ]
    assert (crossing.crossings[0].fpr, crossing.beyond_noise) == (pytest.approx(0.1, abs=0.02), False)


def test_prevalence_enters_the_choice(data):
    job = {"y_score": "logistic", "pos_label": "malignant", "cost_fn": 20, "data": data / "breast_cancer.csv"}
    blind, aware = ff.choose_threshold("diagnosis", **job), ff.choose_threshold("diagnosis", **job, prevalence=0.01)
    costs = [
        ff.evaluate("diagnosis", **job, prevalence=0.01, threshold=t).expected["cost"].value for t in (blind, aware)
    ]
    assert costs == near([0.2 * fn / 212 + 0.99 * fp / 357 for fp, fn in ((50, 1), (2, 9))])


def test_awkward_calls(data):
    for case in json.loads((data / "awkward.json").read_text()):
        given = {
            name: np.array(
                [float(x) if x in ("nan", "inf") else x for x in case[name]], case.get("dtype", {}).get(name)
            )
            for name in ("y_true", "y_pred", "y_score", "sample_weight")
            if name in case
        }
        try:
            value = getattr(ff, case["metric"])(**given, **case["kwargs"])
        except ff.InputError:
            assert case["expect"] == "refuse", case["id"]
        else:
            assert ("undefined" if isnan(value) else near(value)) == case["expect"], case["id"]
