"""A gate passes only when it should, the exit status means one thing, and no command loses a file."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fourfold as ff

TRUTH = np.arange(1000) % 2
# Recall 0.2 and specificity 1.
TIMID = TRUTH * (np.arange(1000) % 10 == 1)


def test_two_lambdas_are_two_conditions():
    recall, specificity = (lambda tp, fp, fn, tn: tp / (tp + fn)), (lambda tp, fp, fn, tn: tn / (tn + fp))
    result = ff.check(TRUTH, TIMID, min={recall: 0.9, specificity: 0.5})
    assert [(each.estimate.value, each.status) for each in result.conditions] == [(0.2, "fail"), (1.0, "pass")]


def test_a_lambda_goal_and_a_lambda_constraint_stay_apart():
    scores = np.random.default_rng(0).normal(TRUTH)
    recall, precision = (lambda tp, fp, fn, tn: tp / (tp + fn)), (lambda tp, fp, fn, tn: tp / (tp + fp))
    report = ff.evaluate(TRUTH, y_score=scores, maximize=recall, subject_to=(precision, ">=", 0.8))
    named = ff.evaluate(TRUTH, y_score=scores, maximize="recall", subject_to="precision>=0.8")
    assert report.threshold == named.threshold
    assert (report["custom"].value, report["custom_2"].value) == (named["recall"].value, named["precision"].value)


def test_two_formulas_of_one_name_are_refused(cli, table):
    status, _, errors = cli("check", table, "--min", "mine=tp/(tp+fn)=0.9", "mine=tn/(tn+fp)=0.5")
    assert (status, "Two different metrics" in errors) == (2, True)


def test_an_accumulator_keeps_a_function_that_has_a_metrics_name():
    def cost(tp, fp, fn, tn):
        return 7 * fn

    total = ff.Accumulator(metrics=[cost])
    total.update(TRUTH, TIMID)
    assert total.report()["cost"].value == 7 * 400


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("table.csv").write_text("y_true,y_pred\n" + "0,0\n1,1\n" * 100)
    return "table.csv"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("redirect", [">/dev/full", ">&-", ">/dev/full 2>/dev/full"])
def test_a_passing_check_that_cannot_print_exits_with_2(table, redirect):
    command = f"{sys.executable} -m fourfold check {table} --min recall=0.5 {redirect}"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)


def test_an_unexpected_fault_exits_with_2(table, cli, monkeypatch):
    monkeypatch.setattr("fourfold.api.jobs.run_gate", lambda *_: 1 / 0)
    status, _, errors = cli("check", table, "--min", "recall=0.5")
    assert (status, "ZeroDivisionError" in errors) == (2, True)


def test_a_pattern_after_an_output_flag_replaces_no_input(table, cli):
    for name in ("1", "2"):
        Path(f"shard{name}.csv").write_text(Path(table).read_text() + "0,1\n" * int(name))
        Path(f"run{name}.json").write_text(json.dumps({"y_true": [0, 1], "y_pred": [0, 1]}))
        assert cli("report", f"shard{name}.csv", "--save-state", f"shard{name}.ffstate")[0] == 0
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for flag, pattern in (("--save-state", "shard*.csv"), ("--save-state", "shard*.ffstate"), ("-o", "run*.json")):
        assert cli("report", flag, *sorted(Path().glob(pattern)))[0] == 2
    assert cli("report", "shard2.csv", "--save-state", "shard1.csv")[0] == 2
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    for _ in range(2):  # a result of an earlier run may be replaced
        assert cli("report", "-o", "out.json", "run1.json")[0] == 0
        assert cli("report", "--save-state", "all.ffstate", "shard1.ffstate", "shard2.ffstate")[0] == 0


def test_saving_after_a_change_of_directory_spares_the_input(table, tmp_path, monkeypatch):
    Path("in.json").write_text(content := json.dumps({"y_true": [0, 1], "y_pred": [0, 1]}))
    report, total = ff.evaluate(data="in.json"), ff.Accumulator()
    total.update(data="in.json")
    monkeypatch.chdir(tmp_path.parent)
    for result in (report, total):
        with pytest.raises(ff.InputError, match="it is the input file"):
            result.save(tmp_path / "in.json")
    assert (tmp_path / "in.json").read_text() == content


def test_a_merged_state_is_never_counted_beside_its_parts(table, cli):
    for name in ("a", "b"):  # two shards may well have the same content
        assert cli("report", table, "--save-state", f"{name}.ffstate")[0] == 0
    assert ff.evaluate(data="*.ffstate").rows == 400
    assert cli("report", "*.ffstate", "--save-state", "all.ffstate")[0] == 0
    status, _, errors = cli("report", "*.ffstate")
    assert (status, "all.ffstate already holds rows of a.ffstate" in errors) == (2, True)
    assert ff.evaluate(data="all.ffstate").rows == 400
    ff.Accumulator.load("a.ffstate").merge(ff.Accumulator.load("b.ffstate")).save("both.ffstate")
    with pytest.raises(ff.InputError, match="count twice"):
        ff.evaluate(data=["all.ffstate", "both.ffstate"])


ANSWERS = np.where(np.arange(1000) % 7 == 0, np.nan, TRUTH)


def test_a_gate_refuses_the_rows_that_a_model_chose(table, cli):
    gate = {"min": {"accuracy": 0.95}, "missing": "drop"}
    with pytest.raises(ff.InputError, match="143 rows were left out"):
        ff.check(TRUTH, ANSWERS, **gate)
    assert ff.check(ANSWERS, TRUTH, **gate).passed  # the model had no say in which truths are missing
    Path("chosen.csv").write_text(Path(table).read_text() + "1,\n" * 30)
    assert cli("report", "chosen.csv", "--missing", "drop", "--save-state", "chosen.ffstate")[0] == 0
    for words in (["chosen.csv", "--missing", "drop"], ["chosen.ffstate"]):
        status, _, errors = cli("check", *words, "--min", "accuracy=0.95")
        assert (status, "30 rows were left out" in errors) == (2, True)


def test_a_gate_refuses_a_join_that_lost_truths_but_not_one_that_lost_predictions(table, cli):
    def write(name, column, rows):
        Path(name).write_text(f"id,{column}\n" + "".join(f"{row},{row % 2}\n" for row in range(rows)))

    for truths, status in ((300, 2), (100, 0)):
        write("truth.csv", "y_true", truths)
        write("answers.csv", "y_pred", 200)
        words = "answers.csv --join truth.csv --on id --unmatched drop --min accuracy=0.9"
        assert cli("check", *words.split())[0] == status


def test_a_gate_refuses_to_pass_without_a_segment():
    site = np.where(np.arange(1000) % 7 == 0, "lost", "kept")
    with pytest.raises(ff.InputError, match="Every row of 'site=lost'"):
        ff.check(ANSWERS, TRUTH, by={"site": site}, min={"accuracy": 0.9}, missing="drop")


def test_columns_of_a_merged_dask_frame_stay_paired():
    pd, dd = pytest.importorskip("pandas"), pytest.importorskip("dask.dataframe")
    scores, ids = np.random.default_rng(0).normal(TRUTH), np.arange(1000)
    left = dd.from_pandas(pd.DataFrame({"id": ids, "y": TRUTH}), npartitions=4)
    right = dd.from_pandas(pd.DataFrame({"id": ids, "s": scores}).sample(frac=1, random_state=0), npartitions=3)
    merged, total = left.merge(right, on="id"), ff.Accumulator()
    total.update(merged.y, y_score=merged.s)
    assert ff.roc_auc(merged.y, merged.s) == total.report()["roc_auc"].value == ff.roc_auc(TRUTH, scores)
    assert ff.roc_curve(merged.y, merged.s).y.tolist() == ff.roc_curve(TRUTH, scores).y.tolist()


def test_a_pipelines_own_label_is_not_taken_for_the_truth_in_a_frame():
    answers = np.array(["no", "yes"])[TRUTH]
    data = {"label": answers, "score": np.linspace(0.6, 0.99, 1000), "verdict": answers[::-1]}
    with pytest.raises(ff.InputError, match="y_true could be any of 'label', 'verdict'"):
        ff.evaluate(data=data, pos_label="yes")
