"""Outputs as other tools put them in rows give the report of the plain arrays behind them."""

import json
import shlex

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import metrics as sk
from sklearn.preprocessing import MultiLabelBinarizer

import fourfold as ff
from fourfold.keywords import option, using_flags

RANDOM = np.random.default_rng(0)
NAMES = ["cat", "dog", "eel"]
PROBA = RANDOM.dirichlet([1, 1, 1], 40)
TRUTH = [NAMES[RANDOM.choice(3, p=row)] for row in PROBA]
PRED = [NAMES[row.argmax()] for row in PROBA]
MAPPINGS = [dict(zip(NAMES[::-1], row[::-1], strict=True)) for row in PROBA.tolist()]
ALL_SCORES = [[{"label": name, "score": row[name]} for name in sorted(row, key=row.get)[::-1]] for row in MAPPINGS]
TOP = [row[0] for row in ALL_SCORES]
TAGS = [["a", "b"], [], ["c"], ["b"], ["a", "c"], ["a"]]
GUESSES = [["b", "a"], ["c"], ["c", "d"], [], ["a"], ["a"]]


def values(report):
    return {name: each.value for name, each in report.metrics.items()}


def same(report, expected):
    return values(report) == pytest.approx(values(expected), nan_ok=True) and report.labels == expected.labels


def write(path, records):
    if path.suffix == ".parquet":
        pl.DataFrame(records).write_parquet(path)
    else:
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return str(path)


@pytest.fixture(scope="module")
def plain():
    return ff.evaluate(TRUTH, y_proba=PROBA)


@pytest.fixture(scope="module")
def tagged():
    binarizer = MultiLabelBinarizer().fit(TAGS + GUESSES)
    return ff.evaluate(binarizer.transform(TAGS), binarizer.transform(GUESSES), labels=list("abcd"))


@pytest.mark.parametrize("column", [list, pd.Series, pl.Series, pa.array])
@pytest.mark.parametrize("cells", [PROBA.tolist(), MAPPINGS, ALL_SCORES], ids=["lists", "dicts", "pipeline"])
def test_a_cell_may_hold_every_probability(column, cells, plain):
    assert same(ff.evaluate(TRUTH, y_proba=column(cells)), plain)


def test_a_pipelines_results_are_read_under_any_keyword(plain):
    zero_shot = [{"sequence": "", "labels": list(row), "scores": list(row.values())} for row in MAPPINGS]
    assert same(ff.evaluate(TRUTH, ALL_SCORES), plain)
    assert same(ff.evaluate(TRUTH, zero_shot), plain)
    for report in ff.evaluate(TRUTH, TOP), ff.evaluate(TRUTH, y_score=[[each] for each in TOP]):
        assert same(report, ff.evaluate(TRUTH, PRED))
        assert report.calibration.ece == pytest.approx(plain.calibration.ece)
    with pytest.raises(ff.InputError, match="top_k=None"):
        ff.evaluate(TRUTH, [row[:2] for row in ALL_SCORES])


def test_a_missing_cell_is_refused_or_dropped():
    for cells in MAPPINGS, PROBA.tolist(), TOP:
        with pytest.raises(ff.InputError, match=r"missing .* row 0"):
            ff.evaluate(TRUTH, y_proba=[None, *cells[1:]])
        assert ff.evaluate(TRUTH, y_proba=[None, *cells[1:]], missing="drop").rows == 39


def test_a_confidence_gives_the_positive_classs_probability():
    score = RANDOM.random(50)
    truth, pred = np.where(RANDOM.random(50) < score, "a", "b"), np.where(score >= 0.5, "a", "b")
    confidence, expected = np.maximum(score, 1 - score), ff.evaluate(truth, y_score=score, pos_label="a")
    assert same(ff.evaluate(truth, pred, y_confidence=confidence, pos_label="a"), expected)
    both = ff.compare(truth, [pred, pred], y_confidence=[confidence, confidence**0.5], pos_label="a")
    assert same(both.reports["model 1"], expected)
    total = ff.Accumulator(pos_label="a")
    for rows in np.array_split(np.arange(50), 25):
        total.update(truth[rows], pred[rows], y_confidence=confidence[rows])
    assert same(total.report(), expected)
    with pytest.raises(ff.InputError, match="Add y_pred"):
        ff.evaluate(truth, y_confidence=confidence)


def test_records_are_a_table_with_dotted_paths(plain):
    records = [{"doc": {"gold": gold}, "out": {"p": p}} for gold, p in zip(TRUTH, MAPPINGS, strict=True)]
    for data in records, pd.DataFrame(records), pl.DataFrame(records):
        assert same(ff.evaluate("doc.gold", y_proba="out.p", data=data), plain)
    with pytest.raises(ff.InputError, match="no 'gild' in 'doc'"):
        ff.evaluate("doc.gild", y_proba="out.p", data=records)


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])
def test_the_bare_name_of_a_files_list_or_object_binds_to_the_classes(suffix, tmp_path, plain):
    columns = {"y": TRUTH, "list": PROBA.tolist(), "object": MAPPINGS, "all": ALL_SCORES, "top": TOP}
    path = write(tmp_path / f"a{suffix}", pl.DataFrame(columns).to_dicts())
    for name in "list", "object", "all":
        assert same(ff.evaluate("y", y_proba=name, data=path), plain)
    assert ff.evaluate("y", "top", data=path).calibration.ece == pytest.approx(plain.calibration.ece)


def test_scikit_learns_array_for_each_label():
    truth, proba = RANDOM.integers(2, size=(30, 3)), RANDOM.random((30, 3))
    parts = [np.column_stack([1 - column, column]) for column in proba.T]
    assert ff.roc_auc(truth, parts) == pytest.approx(sk.roc_auc_score(truth, proba))
    with pytest.raises(ff.InputError, match="label 1 has shape"):
        ff.roc_auc(truth, [parts[0], parts[1][:, :1], parts[2]])


@pytest.mark.parametrize("column", [list, pd.Series, pl.Series, pa.array, lambda rows: list(map(set, rows))])
def test_lists_and_sets_of_tags(column, tagged):
    assert same(ff.evaluate(column(TAGS), column(GUESSES)), tagged)


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])
def test_lists_of_tags_in_files(suffix, tmp_path, tagged):
    rows = [
        {"y": y, "p": p, "i": list(map(ord, y)), "j": list(map(ord, p))} for y, p in zip(TAGS, GUESSES, strict=True)
    ]
    path = write(tmp_path / f"a{suffix}", rows)
    assert same(ff.evaluate("y", "p", data=path), tagged)
    assert values(ff.evaluate("i", "j", data=path)) == values(tagged)
    pd.DataFrame(rows).to_csv(tmp_path / "a.csv")
    with pytest.raises(ff.InputError, match="task='multilabel'"):
        ff.evaluate("y", "p", data=tmp_path / "a.csv")
    assert same(ff.evaluate("y", "p", data=tmp_path / "a.csv", task="multilabel"), tagged)


def test_tags_between_separators_and_beside_scores(tagged):
    truth, guesses = ([" | ".join(row) or None for row in rows] for rows in (TAGS, GUESSES))
    assert same(ff.evaluate(truth, guesses, label_separator="|"), tagged)
    assert ff.f1(truth, guesses, label_separator="|", average="macro") == tagged["f1"].value
    scores = [{tag: 0.9 if tag in row else 0.2 for tag in "dcba"} for row in GUESSES]
    assert ff.evaluate(TAGS, y_proba=scores)["f1"].value == tagged["f1"].value


def test_batches_may_bring_new_tags(tagged, tmp_path):
    total = ff.Accumulator()
    for truth, guess in zip(TAGS, GUESSES, strict=True):
        total.update([set(truth)], [set(guess)])
    total.save(tmp_path / "a.ffstate")
    assert same(ff.Accumulator.load(tmp_path / "a.ffstate").report(), tagged)
    with pytest.raises(ff.InputError, match="single labels"):
        total.update(["a"], ["b"])


def test_lists_that_could_be_sequences_are_refused():
    with pytest.raises(ff.InputError, match="multilabel"):
        ff.evaluate([["a", "b"], ["c"]], [["b", "a"], ["a"]])


def test_labels_are_renamed_once_on_both_sides():
    assert ff.accuracy([0, 1, 1, 0], [-1, 1, -1, -1], recode={-1: 0}) == 0.75
    assert ff.recall(["a", "b", "b"], ["b", "b", "a"], recode={"a": "b", "b": "a"}, pos_label="a") == 0.5
    total = ff.Accumulator(recode={"LABEL_0": 1, "LABEL_1": 0})
    for _ in range(3):
        total.update(
            [0, 1], [[{"label": "LABEL_0", "score": p}, {"label": "LABEL_1", "score": 1 - p}] for p in (0.2, 0.9)]
        )
    assert total.report()["roc_auc"].value == 1


@pytest.mark.parametrize(
    ("text", "flags", "accuracy"),
    [
        ("0,-1\n1,1\n1,-1\n0,-1\n", "--recode=-1=0", 0.75),
        ("0,no\n1,Yes\n1,no\n0,0\n", "--recode no=0 Yes=1", 0.75),
        ("neg,0\npos,1\npos,0\nneg,0\n", "--recode 0=neg 1=pos --positive pos", 0.75),
        ("a|b,b|a\nc,c\nb,\na,a\n", "--label-separator '|' --metric accuracy", 0.75),
    ],
)
def test_the_command_line_renames_and_splits(text, flags, accuracy, cli, tmp_path):
    (path := tmp_path / "a.csv").write_text("y_true,y_pred\n" + text)
    assert (
        json.loads(cli("report", str(path), *shlex.split(flags), "--json")[1])["metrics"]["accuracy"]["value"]
        == accuracy
    )


def test_a_flag_that_a_message_names_can_be_typed_back():
    with using_flags():
        assert option("recode", {-1: 0, "a b": "c"}) == "--recode=-1=0 --recode='a b=c'"
        assert option("label_separator", "-") == "--label-separator=-"


def test_a_log_of_right_and_wrong_is_an_accuracy(cli, tmp_path):
    old, new = RANDOM.random(60) < 0.5, RANDOM.random(60) < 0.9
    report = ff.evaluate(correct=new, by=np.arange(60) % 2)
    assert dict(report.metrics) == {"accuracy": ff.evaluate(np.ones(60, int), new)["accuracy"]}
    assert (report.labels, report.confusion, report.notes, report.baselines) == ((), None, [], {})
    assert "Positive" not in str(report) + report.to_html()
    expected = ff.compare(np.ones(60, int), {"old": old, "new": new}, metrics="accuracy").difference("accuracy")
    (found,) = ff.compare(correct={"old": old, "new": new}).differences
    assert (found.value, found.p_value) == (expected.value, expected.p_value)
    assert ff.check(correct=new, baseline=old, min={"accuracy": 0.6}, max_drop={"accuracy": 0.01})
    first = write(tmp_path / "old.jsonl", [{"id": at, "correct": each} for at, each in enumerate(old.tolist())])
    second = write(tmp_path / "new.jsonl", [{"id": at, "correct": int(new[at])} for at in range(59, -1, -1)])
    (found,) = json.loads(cli("compare", first, "--join", second, "--on", "id", "--json")[1])["differences"]
    assert (found["value"], found["p_value"]) == (expected.value, expected.p_value)
    assert cli("check", second, "--min", "accuracy=0.6")[0] == 0
    with pytest.raises(ff.InputError, match="needs the classes"):
        ff.evaluate(correct=new, metrics="f1")
    with pytest.raises(ff.InputError, match="neither right nor wrong"):
        ff.evaluate(correct=[1, 0.5])


def test_the_metric_functions_take_a_pipelines_results(plain):
    assert ff.accuracy(TRUTH, ALL_SCORES) == ff.accuracy(TRUTH, TOP) == plain["accuracy"].value
    assert ff.log_loss(TRUTH, ALL_SCORES) == pytest.approx(plain["log_loss"].value)
    assert ff.roc_auc([1, 0], [{"label": 0, "score": 0.6}, {"label": 0, "score": 0.9}]) == 1
    with pytest.raises(ff.InputError, match="top_k=None"):
        ff.roc_auc(TRUTH, TOP)


def test_the_positive_classs_probability_is_no_confidence():
    with pytest.raises(ff.InputError, match="Pass it as y_score"):
        ff.evaluate([0, 1, 0, 1], [0, 1, 0, 1], y_confidence=[0.1, 0.9, 0.2, 0.8])


def test_a_row_of_empty_tags_is_never_skipped(tmp_path):
    (path := tmp_path / "a.csv").write_text("y_true,y_pred\na|b,a\n,\nb,b\n")
    with pytest.raises(ff.InputError, match="line 3 has only empty cells"):
        ff.evaluate(data=path, label_separator="|")
    path.write_text("id,y_true,y_pred\n1,a|b,a\n2,,\n3,b,b\n")
    assert ff.evaluate(data=path, label_separator="|").rows == 3


def test_listed_rows_show_the_users_scores_and_abstentions():
    features = {"x": [1, 2, 3, 4]}
    found = ff.diagnose([1, 1, 0, 0], y_score=[1, 9, 7, 8], threshold=5, lower_is_positive=True, features=features)
    assert list(found.worst_rows(1)["score"]) == [9]
    found = ff.diagnose([1, 1, 0, 0], [1, 9, 0, 0], abstain=9, features=features)
    assert list(found.worst_rows(1)["predicted"]) == [None]
