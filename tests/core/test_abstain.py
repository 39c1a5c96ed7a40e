"""A row without an answer is wrong for its true class, and a prediction of no class."""

import json
from math import sqrt

import numpy as np
import pytest
from sklearn import metrics as sk

import fourfold as ff
from fourfold.metrics.catalogue import CATALOGUE
from fourfold.metrics.kinds import CountMetric

#          said yes   said no   no answer
# yes            30        10           5
# no              7        40           8
CELLS = {("yes", "yes"): 30, ("yes", "no"): 10, ("yes", "?"): 5, ("no", "yes"): 7, ("no", "no"): 40, ("no", "?"): 8}
TRUTH, PRED = map(np.array, zip(*(cell for cell, rows in CELLS.items() for _ in range(rows)), strict=True))
RECALL, SPECIFICITY, PRECISION, FPR = 30 / 45, 40 / 55, 30 / 37, 7 / 55
BY_HAND = {
    "accuracy": 0.7,
    "answer_rate": 0.87,
    "subset_accuracy": 0.7,
    "hamming_loss": 0.3,
    "baseline_accuracy": 0.55,
    "prevalence": 0.45,
    "recall": RECALL,
    "specificity": SPECIFICITY,
    "precision": PRECISION,
    "npv": 40 / 50,
    "fpr": FPR,
    "fnr": 15 / 45,
    "fdr": 7 / 37,
    "false_omission_rate": 10 / 50,
    "flag_rate": 0.37,
    "jaccard": 30 / 52,
    "f1": 60 / 82,
    "fbeta": 60 / 82,
    "pr_mean": (PRECISION + RECALL) / 2,
    "pr_min": RECALL,
    "fowlkes_mallows": sqrt(PRECISION * RECALL),
    "g_mean": sqrt(RECALL * SPECIFICITY),
    "balanced_accuracy": (RECALL + SPECIFICITY) / 2,
    "youden": RECALL + SPECIFICITY - 1,
    "positive_likelihood_ratio": RECALL / FPR,
    "negative_likelihood_ratio": (1 - RECALL) / SPECIFICITY,
    "lift": PRECISION / 0.45,
    "mcc": sk.matthews_corrcoef(TRUTH, PRED),
    "kappa": sk.cohen_kappa_score(TRUTH, PRED),
    "f1_macro": (60 / 82 + 80 / 105) / 2,
    "precision_micro": 70 / 87,
    "recall_micro": 0.7,
}
ASKED = {"pos_label": "yes", "abstain": "?"}


def values(report):
    return {name: each.value for name, each in report.metrics.items()}


@pytest.mark.parametrize("labels", [None, ["yes", "no"]])
def test_every_metric_of_two_classes(labels):
    assert values(ff.evaluate(TRUTH, PRED, **ASKED, labels=labels, metrics=list(BY_HAND))) == pytest.approx(BY_HAND)
    for name in BY_HAND.keys() & CATALOGUE.keys():
        assert getattr(ff, name)(TRUTH, PRED, **ASKED, labels=labels) == pytest.approx(BY_HAND[name])


def test_the_other_count_metrics_are_refused():
    others = [name for name, each in CATALOGUE.items() if isinstance(each, CountMetric) and name not in BY_HAND]
    for name in [*others, "own=tp-fp"]:
        with pytest.raises(ff.InputError):
            ff.evaluate(TRUTH, PRED, **ASKED, metrics=name)
    with pytest.raises(ff.InputError, match="a decision in every row"):
        ff.evaluate(TRUTH, PRED, **ASKED, prevalence=0.1)
    with pytest.raises(ff.InputError, match="y_true holds 'no', which is named as no answer"):
        ff.evaluate(TRUTH, PRED, abstain="no")


def test_the_report_shows_them_and_a_share_keeps_its_interval(tmp_path):
    report = ff.evaluate(TRUTH, PRED, **ASKED)
    assert (report.labels, report.counts, report.abstentions.tolist()) == (("no", "yes"), (30, 7, 10, 40), [8, 5])
    for name, (hits, rows) in {"specificity": (40, 55), "precision": (30, 37), "answer_rate": (87, 100)}.items():
        assert tuple(report[name]) == tuple(ff.from_counts(tp=hits, fn=rows - hits, fp=1, tn=1)["recall"])
    assert "no answer" in str(report)
    report.save(tmp_path / "a.json", curves=True)
    assert "<b>8</b> unanswered" in ff.load(tmp_path / "a.json").to_html()


def test_many_classes_average_over_the_real_ones():
    random = np.random.default_rng(0)
    truth, pred = random.integers(3, size=200), random.integers(-1, 3, size=200)
    report = ff.evaluate(truth, pred, abstain=-1, by=np.arange(200) % 2)
    for average, suffix in ("macro", ""), ("micro", "_micro"), ("weighted", "_weighted"):
        expected = sk.precision_recall_fscore_support(truth, pred, labels=[0, 1, 2], average=average)[:3]
        assert [report[name + suffix].value for name in ("precision", "recall", "f1")] == pytest.approx(expected)
    assert report.confusion.tolist() == sk.confusion_matrix(truth, pred, labels=[0, 1, 2]).tolist()
    assert report["mcc"].value == pytest.approx(sk.matthews_corrcoef(truth, pred))
    each = sk.precision_score(truth, pred, labels=[0, 1, 2], average=None)
    assert [own["precision"].value for own in report.classes.values()] == pytest.approx(each)
    assert ff.precision(truth, pred, abstain=-1, average=None) == pytest.approx(each)
    for group in report.groups:
        rows = slice(group.by["by"], None, 2)
        assert values(group) == pytest.approx(values(ff.evaluate(truth[rows], pred[rows], abstain=-1)))


@pytest.mark.parametrize(
    "design",
    [{"cluster": np.arange(100) % 20}, {"fold": np.arange(100) % 2}, {"interval": "bootstrap", "resamples": 20}],
    ids=lambda each: next(iter(each)),
)
def test_comparisons_and_gates_count_them_alike(design):
    models = {"shy": PRED, "bold": np.where(PRED == "?", "yes", PRED), "same": PRED.copy()}
    names = ["precision", "answer_rate", "mcc", "npv"]
    result = ff.compare(TRUTH, models, **ASKED, metrics=names, **design)
    assert result.difference("precision", "bold").value == pytest.approx(35 / 50 - PRECISION, abs=1e-3)
    assert result.difference("answer_rate", "bold").value == pytest.approx(0.13)
    assert result.difference("npv", "bold").value == 0
    assert ff.check(TRUTH, PRED, **ASKED, min={"answer_rate": 0.999}, **design).status != "pass"


def test_batches_files_and_empty_cells(cli, tmp_path):
    total = ff.Accumulator(abstain=["?", None])
    for truth, pred in zip(TRUTH == "yes", PRED, strict=True):
        total.update([int(truth)], [{"yes": 1, "no": 0, "?": "?" if truth else None}[pred]])
    total.save(tmp_path / "a.ffstate")
    expected = values(ff.evaluate(TRUTH, PRED, **ASKED))
    assert values(ff.Accumulator.load(tmp_path / "a.ffstate").report()) == expected
    said = {"yes": "1", "no": "0", "?": "unsure"}
    lines = [
        f"{said[truth]},{said[pred] * (pred != '?' or truth == 'no')}\n"
        for truth, pred in zip(TRUTH, PRED, strict=True)
    ]
    (path := tmp_path / "a.csv").write_text("y_true,y_pred\n" + "".join(lines))
    report = json.loads(cli("report", str(path), "--abstain", "unsure", "", "--json")[1])
    assert {name: each["value"] for name, each in report["metrics"].items()} == expected
    assert values(ff.evaluate(correct=["C", "I", "N", "C"], abstain="N")) == {"accuracy": 0.5, "answer_rate": 0.75}
