"""What a new user types first either works, or is refused with the cause."""

import json

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB

import fourfold as ff
from fourfold.cli import main


@pytest.fixture
def logs(tmp_path):
    """Two models' logs of the same 40 questions, in opposite orders, with 20 and 30 right."""
    for name, right, step in (("old", 20, 1), ("new", 30, -1)):
        rows = [{"id": at, "gold": "AB"[at % 2], "answer": "AB"[(at + (at >= right)) % 2]} for at in range(40)]
        lines = (json.dumps({**row, "acc": row["gold"] == row["answer"]}) for row in rows[::step])
        (tmp_path / f"{name}.jsonl").write_text("\n".join(lines))
    return tmp_path / "old.jsonl", tmp_path / "new.jsonl"


@pytest.mark.parametrize("columns", [{"correct": "acc"}, {"y_true": "old.gold", "y_pred": "answer", "pos_label": "A"}])
def test_an_output_that_both_joined_files_have_makes_two_models(logs, columns):
    result = ff.compare(**columns, data=logs[0], join=logs[1], on="id")
    assert result.difference("accuracy").value == 0.25


@pytest.mark.parametrize("columns", [{}, {"correct": ["acc"]}])
def test_comparing_stacked_files_points_to_a_join(logs, columns):
    with pytest.raises(ff.InputError, match="give the second as join"):
        ff.compare(**columns, data=list(logs))


def test_a_missing_confidence_is_named():
    rows = {"y": [0, 1], "a": [0, 1], "b": [1, 1], "c": [0.9, 0.8]}
    with pytest.raises(ff.InputError, match="one y_confidence for each of the 2 models"):
        ff.compare("y", ["a", "b"], y_confidence=["c"], data=rows)


@pytest.mark.parametrize("call", [ff.evaluate, ff.diagnose, lambda data: ff.check(data=data, min={"recall": 0.5})])
def test_a_saved_result_is_not_taken_for_rows(tmp_path, call):
    ff.evaluate([0, 1], [0, 1]).save(tmp_path / "report.json")
    with pytest.raises(ff.InputError, match=r"is a saved result.*ff\.load"):
        call(data=tmp_path / "report.json")


def test_a_model_without_probabilities_is_cross_validated_by_its_own_labels():
    features, truth = make_classification(100, random_state=0)
    models = {"bayes": GaussianNB(), "ridge": RidgeClassifier()}
    result = ff.compare(data=ff.cross_predict(models, features, truth))
    assert list(result.reports) == list(models)
    for name, model in models.items():
        alone = ff.evaluate(data=ff.cross_predict(model, features, truth))
        for metric in ("accuracy", "roc_auc"):
            right = np.mean(cross_val_score(model, features, truth, scoring=metric))
            assert [result.reports[name][metric].value, alone[metric].value] == pytest.approx([right, right])
    chosen = ff.compare(data=ff.cross_predict(models, features, truth), maximize="f1")
    assert chosen.reports["ridge"].threshold is not None


def test_abstentions_bring_no_note_on_a_background():
    report = ff.evaluate(list("abcabc"), list("abcab?"), abstain="?")
    assert "background" not in str(report)


def test_the_table_of_classes_shows_the_few_metrics_asked_for():
    lines = str(ff.evaluate(list("abcabc"), list("abcabb"), metrics=["iou", "dice"])).splitlines()
    header = next(line for line in lines if line.startswith("weakest first"))
    assert header.split()[3:] == ["iou", "95%", "interval", "dice"]


def test_a_guess_of_sensitivity_is_pointed_to_recall(capsys):
    with pytest.raises(TypeError, match="Did you mean 'recall'"):
        ff.plan("sensitivity", sensitivity=0.9, prevalence=0.05, width=0.1)
    for flag in ("--recall", "--sensitivity"):
        assert main(["plan", "recall", flag, "0.9", "--prevalence", "0.5", "--width", "0.3"]) == 0
    first, second = capsys.readouterr().out.split("With ")[1:]
    assert first == second


def test_a_gate_on_gaps_cannot_pass_when_the_default_threshold_flags_almost_nobody():
    rows = {"y_true": [0, 1] * 200, "y_score": [0.1, 0.3] * 200, "by": [0, 0, 1, 1] * 100}
    result = ff.check(**rows, max_gap={"recall": 0.1})
    assert result.status == "inconclusive"
    assert ff.check(**rows, max_gap={"recall": 0.1}, inconclusive="pass").status == "fail"
    assert ff.check(**rows, max_gap={"recall": 0.1}, threshold=0.5).passed
    assert ff.check(**rows, max_gap={"recall": 0.1, "auc": 0.1}).conditions[1].status == "pass"
    assert "flags_almost_nobody" in [note.code for note in result.report.notes]
    assert "almost nobody" in " ".join(str(result).split())
    assert "nobody" not in str(ff.check(**rows, threshold=0.2, max_gap={"recall": 0.1}))


def test_errors_without_scores_are_not_called_confident():
    found = ff.diagnose([0, 1] * 50, [0, 1, 1, 1] * 25, features={"site": [0, 0, 1, 1] * 25}, worst_rows=2)
    assert "Some of the errors." in str(found)


def test_a_gates_bound_given_to_a_report_points_to_check():
    with pytest.raises(ff.InputError, match=r"min is not a keyword of this call\. Set bounds with ff\.check"):
        ff.evaluate([0, 1], [0, 1], min={"recall": 0.9})
