"""What is kept, and what is refused."""

import copy
import multiprocessing
import pickle
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import fourfold as ff

SCORES = {"y_true": np.array([0, 1]), "y_score": np.array([0.2, 0.7])}
LABELS = {"y_true": np.array(["a", "b"]), "y_pred": np.array(["a", "a"])}
THIRDS = {"y_true": np.array([0, 1, 2]), "y_proba": np.full((3, 3), 1 / 3)}
NAMED = {"y_true": ["a", "b"], "y_proba": {"a": [0.5, 0.1], "b": [0.5, 0.9]}}
WEIGHTED = SCORES | {"sample_weight": np.array([1.0, 2.0])}
TAGS = {"y_true": np.eye(2), "y_pred": np.eye(2)}
MANY_SEGMENTS = dict.fromkeys(SCORES, np.zeros(100_000)) | {"by": np.arange(100_000) + 2}

REFUSED = [
    ({}, SCORES, {"y_true": np.array([2, 2])}, r"holds 2, a third class, at row 0"),
    ({}, SCORES, {"y_true": np.array(["a", "b"])}, "numbers never match text"),
    ({}, SCORES, {"y_true": np.array([0.0, 0.5])}, "looks like a score"),
    ({}, SCORES, {"y_true": np.array([0, np.nan])}, "missing"),
    ({}, SCORES, {"y_true": np.array([0, 1, 1])}, "3 rows"),
    ({}, SCORES, {"y_true": None}, "right answers are missing"),
    ({}, SCORES, {"y_score": np.array([])}, "has 0"),
    ({}, SCORES, {"y_score": np.array(0.5)}, "shape"),
    ({}, SCORES, {"y_score": [[0.5], []]}, "differ in length"),
    ({}, SCORES, {"y_score": np.array([0.2, np.nan])}, "missing .* at row 1"),
    ({}, SCORES, {"y_score": np.ma.array([0.2, 0.3], mask=[0, 1])}, "missing .* at row 1"),
    ({}, SCORES, {"y_score": np.array([1, 2**60])}, "too large for a float"),
    ({}, SCORES, {"y_score": np.eye(2)}, "2 columns, but had one"),
    ({}, SCORES, {"y_score": None, "y_pred": np.array([0, 1])}, "same inputs"),
    ({}, SCORES, {"by": np.array([0, 1])}, "same inputs"),
    ({}, SCORES, {"sample_weight": np.ones(2)}, "weights of 1"),
    ({}, SCORES, {"threshold": 0.3}, "Pass it to Accumulator or to report"),
    ({}, SCORES, {"cost_fn": 3}, "Pass it to Accumulator or to report"),
    ({}, SCORES, {"sheet": "first"}, "is for files"),
    ({}, SCORES, {"missing": "skip"}, "Give 'drop'"),
    ({}, SCORES | {"y_score": np.array([1, 2**60])}, SCORES, "too large for a float"),
    ({}, SCORES | {"count": [2**51, 1]}, {"count": [2**52, 1]}, "limit is 9e15"),
    ({}, SCORES | {"by": np.array([0, 1])}, MANY_SEGMENTS, "segments"),
    ({}, WEIGHTED, {"sample_weight": None}, "weights of 1"),
    ({}, WEIGHTED, {"sample_weight": np.array([1.0, -1.0])}, "not negative"),
    ({}, WEIGHTED, {"sample_weight": np.array([1.0, np.inf])}, "finite"),
    ({}, WEIGHTED, {"sample_weight": np.array([1.0, np.nan])}, "missing"),
    ({"pos_label": "a"}, LABELS, {"y_pred": np.array(["a", "c"])}, "y_pred holds 'c', a third class, at row 1"),
    ({"labels": ["a", "b"]}, LABELS, {"y_true": np.array(["c", "a"])}, "not in labels"),
    ({}, LABELS, {"y_pred": np.array([0, 1])}, "numbers never match text"),
    ({}, THIRDS, {"y_true": np.array([0, 1, 3])}, "3 columns but there are 4 classes"),
    ({}, THIRDS, {"y_proba": np.full((3, 3), 0.3)}, "adds up to 0.9"),
    ({}, THIRDS, {"y_proba": np.tile([2.0, -1, 0], (3, 1))}, "not a probability"),
    ({}, THIRDS, {"y_proba": np.tile([1, np.nan, 0], (3, 1))}, "missing"),
    ({}, THIRDS, {"y_proba": np.full((3, 4), 0.25)}, "4 columns, but had 3"),
    ({}, NAMED, {"y_proba": np.eye(2)}, "unnamed"),
    ({}, NAMED, {"y_proba": {"a": [1, 0], "c": [0, 1]}}, "Name them alike"),
    ({}, NAMED, {"y_true": ["a", "c"]}, "do not name the classes"),
    ({}, TAGS, {"y_pred": 2 * np.eye(2)}, "other than 0 and 1"),
]


@pytest.mark.parametrize(("settings", "good", "change", "message"), REFUSED)
def test_a_bad_batch_is_refused_at_once_and_changes_nothing(settings, good, change, message):
    total, untroubled = ff.Accumulator(**settings), ff.Accumulator(**settings)
    for each in (total, total, untroubled, untroubled):
        each.update(**good)
    with pytest.raises(ff.InputError, match=message):
        total.update(**good | change)
    total.update(**good)
    untroubled.update(**good)
    assert pickle.dumps(total) == pickle.dumps(untroubled)


@pytest.mark.parametrize(
    ("settings", "batch", "message"),
    [
        ({"pos_label": "c"}, LABELS, "not among the labels"),
        ({"pos_label": 1}, THIRDS, "a third class"),
        ({"labels": [0, 1, 2, 3]}, THIRDS, "3 columns but there are 4 classes"),
        ({}, TAGS | {"y_pred": np.ones((2, 3))}, "Give y_pred as many"),
        ({}, TAGS | {"y_true": [0, 1]}, "same form"),
        ({}, {"y_true": pd.Series([0, 1]), "y_pred": pd.Series([0, 1], [1, 0])}, "pandas indexes"),
    ],
)
def test_a_first_batch_that_is_refused_sets_nothing_up(settings, batch, message):
    total = ff.Accumulator(**settings)
    with pytest.raises(ff.InputError, match=message):
        total.update(**batch)
    assert pickle.dumps(total) == pickle.dumps(ff.Accumulator(**settings))


def test_the_positive_class_can_wait_for_the_report():
    total = ff.Accumulator()
    total.update(**LABELS)
    with pytest.raises(ff.InputError, match="Say which class is positive"):
        total.report()
    assert total.report(pos_label="a")["precision"].value == 0.5


def test_misplaced_keywords_are_refused():
    total = ff.Accumulator()
    with pytest.raises(ff.InputError, match="no rows"):
        total.report()
    total.update(**SCORES)
    for call, error, message in [
        (lambda: ff.Accumulator(by="site"), ff.InputError, "Pass it to update"),
        (lambda: ff.Accumulator(threshold="high"), ff.InputError, "Give a number"),
        (lambda: ff.Accumulator(poslabel=1), TypeError, "pos_label"),
        (lambda: total.update([0], y_scor=[0.1]), TypeError, "y_score"),
        (lambda: total.report(by=[0, 1]), ff.InputError, "they have been read"),
        (lambda: total.report(missing="drop"), ff.InputError, "they have been read"),
        (lambda: total.report(cost_fn=[1, 2]), ff.InputError, "Pass it to update"),
        (lambda: total.merge(total), ff.InputError, "twice"),
        (lambda: total.merge("a.ffstate"), ff.InputError, "load reads"),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert len(total) == 2


@pytest.mark.parametrize(
    ("settings", "batch", "message"),
    [
        ({"pos_label": 0}, SCORES, "pos_label is not set in one and 0 in the other"),
        ({"threshold": 0.3}, SCORES, "threshold"),
        ({}, WEIGHTED, "same inputs"),
        ({}, SCORES | {"y_true": [2, 2]}, "third class"),
        ({}, SCORES | {"y_true": ["a", "b"]}, "numbers never match text"),
    ],
)
def test_unlike_set_ups_do_not_merge(settings, batch, message):
    total, other = ff.Accumulator(), ff.Accumulator(**settings)
    total.update(**SCORES)
    other.update(**batch)
    before = pickle.dumps(total)
    with pytest.raises(ff.InputError, match=message):
        total.merge(other)
    assert pickle.dumps(total) == before


def test_settings_are_compared_by_meaning_and_a_blank_accumulator_adopts_them():
    first = ff.Accumulator(metrics=["auc", ff.f1], subject_to="tpr >= 90%", confidence_level=0.95)
    second = ff.Accumulator(metrics=("roc_auc", "f1"), subject_to=("recall", ">=", 0.9), missing="drop")
    first.update(**SCORES)
    second.update(**SCORES)
    report = ff.Accumulator().merge(first).merge(second).merge(ff.Accumulator()).report()
    assert (report.rows, list(report.metrics), report.threshold) == (4, ["roc_auc", "f1"], 0.7)


def test_copies_and_merged_accumulators_are_independent():
    total = ff.Accumulator()
    total.update(**SCORES)
    others = [copy.copy(total), copy.deepcopy(total), ff.Accumulator().merge(total)]
    for other in others:
        other.update([1], y_score=[0.1])
    assert len(total) == 2
    total.reset()
    total.update(**LABELS)
    assert [other.report()["roc_auc"].value for other in others] == [0.5] * 3


@pytest.mark.parametrize("rows", [4, 5000])
def test_a_reused_buffer_is_copied(rows):
    total, truth, scores = ff.Accumulator(), np.zeros(rows, bool), np.zeros(rows)
    for positive in (False, True, False, True):
        truth[:], scores[:] = positive, np.linspace(0, 0.4, rows) + positive / 2
        total.update(truth, y_score=scores)
    truth[:], scores[:] = False, np.nan
    assert total.report().confusion.tolist() == [[2 * rows, 0], [0, 2 * rows]]


def held_by(batches):
    """The bytes that an accumulator of these batches really keeps allocated."""
    tracemalloc.start()
    try:
        total = ff.Accumulator()
        for batch in batches:
            total.update(**batch)
        return tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


def test_memory_follows_the_distinct_rows():
    random = np.random.default_rng(0)
    truth, scores = random.integers(0, 2, (500, 2000)), random.random((500, 2000))
    pairs = list(zip(truth, scores, strict=True))
    held_by({"y_true": y, "y_score": s} for y, s in pairs[:40])  # whatever loads on first use
    assert held_by({"y_true": y, "y_score": s} for y, s in pairs) < 9.6 * truth.size
    assert held_by({"y_true": y, "y_score": s.round(3)} for y, s in pairs) < 0.7 * truth.size
    assert held_by({"y_true": y, "y_pred": s > 0.5, "sample_weight": s} for y, s in pairs) < 0.5 * truth.size


def test_threads_lose_no_rows():
    total, other = ff.Accumulator(), ff.Accumulator()
    other.update([1], [0])

    def work(label):
        for step in range(1500):
            total.update(np.full(3, label), np.full(3, label))
            if step % 500 == 0:
                total.merge(other)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    expected = np.diag([4500] * 4)
    expected[1, 0] = 12
    assert total.report().confusion.tolist() == expected.tolist()


def test_accumulators_cross_processes():
    first, second = ff.Accumulator(pos_label="a"), ff.Accumulator(pos_label="a")
    for each in (first, first, second):
        each.update(**LABELS)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        total = pool.submit(ff.Accumulator.merge, first, second).result()
    total.update(**LABELS)
    assert total.report().counts == (4, 4, 0, 0)


@pytest.mark.parametrize("rows", [4, 100])
def test_a_class_without_a_column_is_refused_at_once(rows):
    total, proba = ff.Accumulator(), np.full((rows, 4), 0.25)
    for label in (0, 0, 3, 2, 1):
        total.update(np.full(rows, label), y_proba=proba)
    for label in (4, -1):
        with pytest.raises(ff.InputError, match="4 columns"):
            total.update(np.full(rows, label), y_proba=proba)
    assert total.report().confusion.sum(1).tolist() == [2 * rows, rows, rows, rows]
