"""An average that leaves out a class is scikit-learn's average over the others."""

import json

import numpy as np
import pytest
import sklearn.metrics as sk

import fourfold as ff

RANDOM = np.random.default_rng(2)
TRUTH = RANDOM.choice(4, 300, p=[0.7, 0.1, 0.1, 0.1])
SCORES = RANDOM.normal(size=(300, 4)) + 1.5 * np.eye(4)[TRUTH]
GUESS = SCORES.argmax(1)


@pytest.mark.parametrize("average", ["macro", "weighted", "micro"])
def test_each_average_leaves_it_out(average):
    expected = sk.f1_score(TRUTH, GUESS, labels=[1, 2, 3], average=average)
    assert ff.f1(TRUTH, GUESS, average=average, background=0) == pytest.approx(expected)
    found = ff.evaluate(TRUTH, GUESS, metrics=f"dice_{average}", background=0)[f"f1_{average}"]
    assert found.low < found.value == pytest.approx(expected)
    assert found.high > expected


def test_a_report_keeps_the_class_and_what_describes_all_classes():
    report, whole = (ff.evaluate(TRUTH, y_score=SCORES, background=each) for each in (0, None))
    assert report["roc_auc"].value == pytest.approx(
        np.mean([sk.roc_auc_score(k == TRUTH, SCORES[:, k]) for k in (1, 2, 3)])
    )
    assert (report["accuracy"], report["mcc"]) == (whole["accuracy"], whole["mcc"])
    assert report.to_dict()["classes"] == whole.to_dict()["classes"]
    assert [note.code for note in report.notes if "left_out" in note.code or "undefined" in note.code] == [
        "background_left_out"
    ]


def test_a_comparison_and_the_command_line(cli, tmp_path):
    (path := tmp_path / "p.csv").write_text("y,a,b\n" + "".join(map("{0},{1},{0}\n".format, TRUTH, GUESS)))
    shown = cli("report", str(path), "--pred", "a", "--background", "0", "--json")[1]
    expected = sk.f1_score(TRUTH, GUESS, labels=[1, 2, 3], average="macro")
    assert json.loads(shown)["metrics"]["f1"]["value"] == pytest.approx(expected)
    compared = ff.compare("y", ["a", "b"], data=path, background=0, metrics="f1")
    assert compared.difference("f1").value == pytest.approx(1 - expected)


@pytest.mark.parametrize(("background", "message"), [(7, "not among the classes"), ([0, 1, 2, 3], "leaves no class")])
def test_a_background_that_cannot_be_one_is_refused(background, message):
    with pytest.raises(ff.InputError, match=message):
        ff.evaluate(TRUTH, GUESS, background=background)


@pytest.mark.parametrize("classes", [2, 4])
def test_the_best_constant_answer_is_not_the_background(classes):
    truth = np.repeat(range(classes), [50, 10, 20, 5][:classes])
    report = ff.evaluate(truth, np.roll(truth, 3), background=0, metrics="jaccard_macro")
    constants = (np.full_like(truth, each) for each in range(classes))
    best = max(sk.jaccard_score(truth, each, labels=range(1, classes), average="macro") for each in constants)
    assert list(report.baselines.values()) == [pytest.approx(best)]
