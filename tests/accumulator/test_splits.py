"""Any split and order of the rows gives the answer of one call on them all."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn import metrics as sk

import fourfold as ff

KINDS = ["labels", "text", "scores", "ties", "logits", "classes", "probabilities", "multilabel", "multilabel scores"]
DESIGNS = ["plain", "weights", "counts and segments", "weights, counts and clusters"]


def outputs(kind, rows, random):
    truth = random.integers(0, 2, rows)
    scores = (truth + 2 * random.random(rows)) / 3
    classes, tags = random.integers(0, 4, rows), random.integers(0, 2, (rows, 3))
    match kind:
        case "labels":
            return {"y_true": truth, "y_pred": scores > 0.5}, {"cost_fn": 3}
        case "text":
            names = np.array(["well", "sick"])
            return {"y_true": names[truth], "y_pred": names[1 * (scores > 0.5)]}, {"pos_label": "sick"}
        case "scores":
            return {"y_true": truth, "y_score": scores}, {}
        case "ties":
            return {"y_true": truth, "y_score": scores.round(1)}, {"maximize": "f1"}
        case "logits":
            return {"y_true": 2 * truth - 1, "y_score": (10 * scores - 5).astype(int)}, {}
        case "classes":
            return {"y_true": classes, "y_pred": np.where(truth, classes, random.integers(0, 5, rows))}, {}
        case "probabilities":
            return {"y_true": classes, "y_proba": random.dirichlet([1] * 4, 12)[3 * classes - truth]}, {}
        case "multilabel":
            return {"y_true": tags, "y_pred": tags ^ (random.random((rows, 3)) < 0.2)}, {}
        case _:
            return {"y_true": tags, "y_proba": (tags + random.integers(0, 3, (rows, 3))) / 3}, {}


def problem(kind, design, rows, random):
    columns, settings = outputs(kind, rows, random)
    if "weights" in design:
        columns["sample_weight"] = random.exponential(size=rows) * (random.random(rows) > 0.05)
    if "counts" in design:
        columns["count"] = random.integers(0, 200, rows)
    if "segments" in design:
        columns["by"] = random.choice(["north", "south", "east"], rows)
    if "clusters" in design:
        columns["cluster"] = random.integers(0, 30, rows)
    return columns, settings


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("kind", KINDS)
def test_any_split_order_and_merge_gives_the_report_in_memory(kind, design, accumulate, assert_same, tmp_path):
    random = np.random.default_rng([KINDS.index(kind), DESIGNS.index(design)])
    columns, settings = problem(kind, design, 1200, random)
    # Sorted by the truth, most batches lack a class. Repeated cuts make empty ones.
    order = np.argsort(columns["y_true"].reshape(1200, -1)[:, 0], kind="stable")
    batches = np.split(order, np.sort([*random.integers(0, 1200, 25), 0, 7, 7, 8]))
    batches = [batches[index] for index in random.permutation(len(batches))]
    first, second, third = (accumulate(columns, batches[start::3], **settings) for start in range(3))
    third.save(tmp_path / "third")
    total = first.merge(pickle.loads(pickle.dumps(second)).merge(ff.Accumulator.load(tmp_path / "third")))
    assert_same(total.report(), ff.evaluate(**columns, **settings))


@pytest.mark.parametrize("seed", range(5))
def test_values_match_scikit_learn_through_many_poolings(seed, accumulate):
    random = np.random.default_rng(seed)
    truth, weights = random.integers(0, 2, 40_000), random.exponential(size=40_000)
    scores = ((truth + 2 * random.random(40_000)) / 3).round(seed + 1)
    batches = np.split(np.arange(40_000), np.sort(random.integers(0, 40_000, 300)))
    total = accumulate({"y_true": truth, "y_score": scores, "sample_weight": weights}, batches)
    report = total.report(metrics=["roc_auc", "average_precision", "brier", "mcc"])
    assert [each.value for each in report.metrics.values()] == pytest.approx(
        [
            sk.roc_auc_score(truth, scores, sample_weight=weights),
            sk.average_precision_score(truth, scores, sample_weight=weights),
            sk.brier_score_loss(truth, scores, sample_weight=weights),
            sk.matthews_corrcoef(truth, scores >= 0.5, sample_weight=weights),
        ]
    )
    assert report.rows == len(total) == 40_000


@pytest.mark.parametrize("scales", [(1e-300, 1e-300), (1e300, 1e300), (1, 1e200), (1e200, 1), (1e-170, 1e-160)])
def test_extreme_weights_survive_pooling(scales, accumulate, assert_same):
    random = np.random.default_rng(0)
    columns, _ = outputs("labels", 6000, random)
    columns["sample_weight"] = random.uniform(0.1, 2, 6000) * np.repeat(scales, 3000)
    total = accumulate(columns, np.split(np.arange(6000), 2))
    assert total.nbytes < 1000
    report, expected = total.report(), ff.evaluate(**columns)
    assert_same(report, expected)
    np.testing.assert_allclose(report.confusion, expected.confusion)


def test_whether_scores_are_probabilities_is_decided_over_all_batches():
    total = ff.Accumulator()
    total.update([0, 1], y_score=[0.2, 0.7])
    assert total.report().threshold == 0.5
    total.update([0, 1], y_score=[0.4, 3.0])
    assert total.report().threshold is None
    assert "log_loss" not in total.report()


def test_scores_of_mixed_types_keep_their_values():
    total = ff.Accumulator()
    for truth, scores in [(0, np.float32(0.1)), (0, np.float32(0.1)), (1, 0.1), (1, 1), (0, -0.0), (True, False)]:
        total.update(np.array([truth]), y_score=np.array([scores]))
    # float32's 0.1 is the larger. Of nine pairs, the positive wins four and ties one.
    assert total.report()["roc_auc"].value == 4.5 / 9


def test_large_integer_scores_stay_distinct():
    total = ff.Accumulator()
    for truth in (0, 1, 0, 1):
        total.update(np.array([truth]), y_score=np.array([2**60 + truth]))
    assert total.report()["roc_auc"].value == 1


def test_counts_may_come_in_some_batches_only():
    total = ff.Accumulator()
    total.update([0, 1], [0, 1], count=[255, 70_000])
    total.update([0, 1], [0, 0])
    total.update([0, 1], [0, 0])
    assert total.report().confusion.tolist() == [[257, 0], [2, 70_000]]


def test_named_probabilities_may_change_order(assert_same):
    random = np.random.default_rng(0)
    truth = np.array(["cat", "dog", "eel"]).repeat(20)
    frame = pd.DataFrame(random.dirichlet([1] * 3, 60), columns=["p_dog", "p_eel", "p_cat"])
    total = ff.Accumulator()
    for start, order in zip((0, 20, 40), ([0, 1, 2], [2, 0, 1], [1, 0, 2]), strict=True):
        total.update(truth[start : start + 20], y_proba=frame.iloc[start : start + 20, order])
    assert_same(total.report(), ff.evaluate(truth, y_proba=frame))


def test_unnamed_probabilities_stay_with_their_classes_when_a_report_reorders_them():
    total = ff.Accumulator(labels=[2, 0, 1])
    total.update([2, 0, 1, 1], y_proba=np.eye(3)[[0, 1, 2, 2]])
    assert total.report(labels=[1, 2, 0]).confusion.tolist() == [[2, 0, 0], [0, 1, 0], [0, 0, 1]]


def test_multilabel_outputs_follow_their_own_truth_and_may_be_sparse():
    total = ff.Accumulator()
    total.update({"a": [1, 0], "b": [0, 1]}, [[1, 0], [0, 1]])
    total.update({"b": [1, 1], "a": [0, 0]}, csr_array([[1, 0], [0, 0]]))
    report = total.report()
    assert (report.classes["a"]["recall"].value, report.classes["b"]["recall"].value) == (1, 2 / 3)


def test_many_classes_under_a_constant_answer_are_not_taken_for_ids(accumulate):
    columns = {"y_true": np.arange(30_000) // 100, "y_pred": np.zeros(30_000, int)}
    total = accumulate(columns, np.split(np.arange(30_000).reshape(300, 100).T.ravel(), 300))
    assert total.report(metrics="accuracy")["accuracy"].value == pytest.approx(1 / 300)


def test_frames_files_gaps_and_prices_by_row(assert_same, tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"label": random.integers(0, 2, 90), "score": random.random(90), "loss": random.random(90)})
    frame = frame.assign(site=random.integers(0, 2, 90), sex=random.choice(["f", "m"], 90))
    frame.loc[[3, 40, 41, 80], "score"] = np.nan
    frame[60:].to_parquet(tmp_path / "rest.parquet")
    total, columns = ff.Accumulator(missing="drop"), {"by": ["site", "sex"], "cost_fn": "loss"}
    for data in (frame[:40], frame[40:42], frame[42:60], tmp_path / "rest.parquet"):
        total.update(data=data, **columns)
    assert_same(total.report(), ff.evaluate(data=frame, missing="drop", **columns))
    assert total.report().source.dropped == 4


def test_a_report_may_replace_settings_without_changing_them():
    total = ff.Accumulator(maximize="f1", interval="bootstrap", resamples=20, metrics="recall")
    total.update([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9])
    assert total.report(threshold=0.7, interval="wilson")["recall"].method == "wilson"
    assert total.report(maximize=None).threshold == 0.5
    assert total.report().threshold == 0.4
