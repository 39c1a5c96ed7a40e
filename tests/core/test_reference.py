"""Against R's values on real data, and the awkward calls with exact answers."""

import json
from math import isnan

import numpy as np
import pandas as pd
import pytest

import fourfold as ff

pytestmark = pytest.mark.filterwarnings("ignore::fourfold.UndefinedMetricWarning")
SCORES = [("aSAH", score) for score in ("s100b", "ndka", "wfns", "age")] + [("two_class_example", "Class1")]
Z = 1.959963984540054


def near(value):
    return pytest.approx(value, rel=1e-9, abs=1e-12)


def limits(known):
    return near((known["lower"], known["upper"]))


def job(data, reference, name):
    given = reference[name]["_input"]
    return {"y_true": given["truth"], "data": data / given["file"], "pos_label": given.get("positive")}


def test_the_first_command(cli, data, reference):
    flags = "--truth outcome --positive Poor --score s100b --threshold 0.22"
    status, out, _ = cli("report", data / "aSAH.csv", *flags.split(), "--json")
    report, known = json.loads(out), reference["aSAH"]
    assert (status, report["confusion"]) == (0, [[58, 14], [15, 26]])
    for name in ("accuracy", "kappa", "mcc", "precision", "recall", "f1"):
        assert report["metrics"][name]["value"] == near(known[f"{name}:s100b>=0.22"]["value"])
    for name, theirs in {
        "recall": "sensitivity",
        "specificity": "specificity",
        "precision": "ppv",
        "npv": "npv",
    }.items():
        own = report["metrics"][name]
        assert (own["low"], own["high"]) == limits(known[f"{theirs}_wilson:s100b>=0.22"])
    assert report["binomial_p_value"] == near(known["no_information_rate:s100b>=0.22"]["p"])


@pytest.mark.parametrize(("name", "score"), SCORES)
def test_rankings(data, reference, name, score):
    theirs = {
        "roc_auc": "auc",
        "average_precision": "average_precision",
        "partial_auc@0.1": "pauc_specificity_raw",
        "partial_auc_mcclish@0.1": "pauc_specificity_mcclish",
        "partial_auc_recall@0.9": "pauc_sensitivity_raw",
        "partial_auc_recall_mcclish@0.9": "pauc_sensitivity_mcclish",
    }
    report = ff.evaluate(**job(data, reference, name), y_score=score, metrics=list(theirs), interval="delong")
    for metric, key in theirs.items():
        assert report[metric].value == near(reference[name][f"{key}:{score}"]["value"])
    assert report["roc_auc"][1:3] == limits(reference[name][f"delong_ci:{score}"])


@pytest.mark.parametrize(("name", "score"), SCORES)
@pytest.mark.parametrize(("key", "goal"), [("youden", {"maximize": "youden"}), ("cost_fn5_fp1", {"cost_fn": 5})])
def test_chosen_thresholds(data, reference, name, score, key, goal):
    report = ff.evaluate(**job(data, reference, name), y_score=score, **goal)
    optima = reference[name][f"{key}:{score}"]["optima"]
    assert (report.threshold, *report.counts) in [
        tuple(each[field] for field in ("lowest_positive_score", "tp", "fp", "fn", "tn")) for each in optima
    ]


def test_segments(data, reference):
    report = ff.evaluate(**job(data, reference, "aSAH"), y_score="s100b", by="gender", interval="delong")
    assert [group.by for group in report.groups] == [{"gender": "Female"}, {"gender": "Male"}]
    for group in report.groups:
        assert group["roc_auc"][1:3] == limits(reference["aSAH"][f"delong_ci:s100b:gender={group.by['gender']}"])


@pytest.mark.parametrize("models", [("s100b", "wfns"), ("s100b", "ndka"), ("ndka", "age"), ("wfns", "age")])
def test_paired_delong(data, reference, models):
    result = ff.compare(**job(data, reference, "aSAH"), y_score=list(models[::-1]), interval="delong")
    own, known = result.difference("roc_auc"), reference["aSAH"]["delong_paired:" + ":".join(models)]
    assert (own.value, own.p_value) == near((known["difference"], known["p"]))
    assert (own.low, own.high) == limits(known)


def test_exact_mcnemar(data, reference):
    rows = pd.read_csv(data / "aSAH.csv")
    result = ff.compare(rows.outcome == "Poor", {"a": rows.s100b >= 0.22, "b": rows.wfns >= 4}, interval="exact")
    known = reference["aSAH"]["mcnemar_exact_two_models:s100b>=0.22:wfns>=4"]
    assert result.difference("accuracy").p_value == near(known["p"])


@pytest.mark.parametrize("name", ["two_class_example", "pathology", "hpc_cv"])
def test_labels(data, reference, name):
    known, given = reference[name], reference[name]["_input"]
    averages = [f"{metric}_{how}" for metric in ("precision", "recall", "f1") for how in ("macro", "micro", "weighted")]
    metrics = ["accuracy", "kappa", "mcc", "kappa_linear", "kappa_quadratic", *averages]
    table = known[f"confusion_matrix:{given['predicted']}"]
    report = ff.evaluate(
        **job(data, reference, name),
        y_pred=given["predicted"],
        labels=table["labels"],
        metrics=metrics,
        interval="exact",
    )
    assert report.confusion.tolist() == table["rows_truth_columns_predicted"]
    for metric in metrics:
        assert report[metric].value == near(known[f"{metric}:{given['predicted']}"]["value"])
    assert report["accuracy"][1:3] == limits(known[f"accuracy_exact_ci:{given['predicted']}"])


def test_class_probabilities(data, reference):
    known = reference["hpc_cv"]
    report = ff.evaluate("obs", "pred", y_proba=["M", "VF", "L", "F"], by="Resample", data=data / "hpc_cv.csv")
    theirs = {"roc_auc_ovo": "auc_hand_till", "roc_auc": "auc_ovr_macro", "roc_auc_weighted": "auc_ovr_weighted"}
    for part, suffix in [(report, ""), *((each, f":Resample={each.by['Resample']}") for each in report.groups)]:
        for metric, key in {**theirs, "log_loss": "log_loss"}.items():
            assert part[metric].value == near(known[key + suffix]["value"])
        assert part["brier"].value / 2 == near(known["brier_halved" + suffix]["value"])
    assert report["average_precision"].value == near(known["average_precision_macro"]["value"])
    for label, own in report.classes.items():
        assert own["roc_auc"].value == near(known[f"auc_ovr:class={label}"]["value"])
        assert own["recall"][1:3] == limits(known[f"sensitivity_wilson:pred:class={label}"])


def test_two_class_probabilities(data, reference):
    report = ff.evaluate(**job(data, reference, "two_class_example"), y_proba=["Class2", "Class1"])
    for metric in ("brier", "log_loss"):
        assert report[metric].value == near(reference["two_class_example"][f"{metric}:Class1"]["value"])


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
