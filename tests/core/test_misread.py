"""Outputs that could be misread are right or refused through every way in, and their honest look-alikes pass."""

import multiprocessing
from decimal import Decimal

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import metrics as reference

import fourfold as ff
from fourfold import sklearn as drop_in

RANDOM = np.random.default_rng(7)
CLASSES = np.arange(60) % 3
GUESSES = np.where(np.arange(60) % 5, CLASSES, (CLASSES + 1) % 3)
SOFTMAX = 0.3 * np.eye(3)[GUESSES] + 0.7 * RANDOM.dirichlet(np.ones(3), 60)
ONE_HOT = np.eye(3, dtype=int)[CLASSES]
FLAGS = np.arange(60) % 2
CHANCES = 0.3 * FLAGS + 0.7 * RANDOM.random(60)
ANSWERS = (CHANCES >= 0.5).astype(int)


def in_batches(rows, **settings):
    total = ff.Accumulator(**settings)
    for start in range(0, rows["y_true"].shape[0], 7):
        total.update(**{name: values[start : start + 7] for name, values in rows.items()})
    return total.report()


def in_parts(rows, **settings):
    return ff.evaluate(**{name: da.from_array(values, chunks=23) for name, values in rows.items()}, **settings)


def at_once(rows, **settings):
    return ff.evaluate(**rows, **settings)


WAYS = pytest.mark.parametrize("way", [at_once, in_batches, in_parts])
TAGS = np.array(["a|b", "b|a", "c"])
MISREAD = {
    "ignore index": (np.where(FLAGS, -100, CLASSES), GUESSES, "-100, which usually marks rows to ignore, at "),
    "ignore index as text": (np.array(["O", "PER", "-100"])[CLASSES], np.array(["O", "PER"])[FLAGS], "ignore='-100'"),
    "void pixels": (np.where(FLAGS, 255, CLASSES), GUESSES, "ignore=255"),
    "signs predicted": (FLAGS, 2 * ANSWERS - 1, "recode={-1: 0}"),
    "signs true": (2 * FLAGS - 1, ANSWERS, "0 where the other has -1"),
    "truth from 1": (CLASSES + 1, GUESSES, "from 0 and the other from 1"),
    "predictions from 1": (CLASSES, GUESSES + 1, "from 0 and the other from 1"),
    "a class never predicted": (CLASSES + 1, GUESSES % 2, "from 0 and the other from 1"),
    "a weak model from 1": (CLASSES, 1 + np.arange(60) // 20, "from 0 and the other from 1"),
    "either order": (TAGS[CLASSES], TAGS[GUESSES], "label_separator='[|]'"),
    "beside its parts": (*(np.array(["a", "b", "a; b"])[each] for each in (CLASSES, GUESSES)), "label_separator=';'"),
    "lists": (*(np.array(["['a']", "[]", "['a', 'b']"])[each] for each in (CLASSES, GUESSES)), "a list and not a"),
    "numbered": (np.array(["ripe", "green"])[FLAGS], np.array(["1:ripe", "green"])[ANSWERS], "'1:ripe': 'ripe'"),
}


@WAYS
@pytest.mark.parametrize(("truth", "predicted", "cause"), MISREAD.values(), ids=MISREAD)
def test_labels_that_are_not_classes_are_refused(way, truth, predicted, cause):
    with pytest.raises(ff.InputError, match=cause):
        way({"y_true": truth, "y_pred": predicted})


@pytest.mark.parametrize(("truth", "predicted", "cause"), MISREAD.values(), ids=MISREAD)
def test_naming_the_classes_settles_it(truth, predicted, cause):
    with pytest.raises(ff.InputError, match=cause):
        ff.accuracy(truth, predicted)
    assert ff.accuracy(truth, predicted, labels=np.union1d(truth, predicted)) == np.mean(truth == predicted)


@pytest.mark.parametrize(
    "names",
    [
        [-100, 0, 100],
        [-100, -50, 0],
        [0, 128, 255],
        [-1, 0, 1],
        ["[0, 10]", "[11, 20]", "[21, 30]"],
        ["(0, 10]", "(10, 20]", "[CLS]"],
        ["Paris, TX", "Paris", "Rome, GA"],
        ["light blue", "blue light", "en/de"],
        ["1:ripe", "2:green", "3:rotten"],
    ],
    ids=str,
)
def test_real_classes_that_look_alike_pass(names):
    truth, predicted = np.array(names)[CLASSES], np.array(names)[GUESSES % 2]
    assert ff.evaluate(truth, predicted)["accuracy"].value == np.mean(truth == predicted)


@WAYS
def test_a_model_that_answers_0_for_unsure_and_misses_a_rare_class_passes(way):
    truth = np.append(CLASSES + 1, 4)
    predicted = np.append(np.where(np.arange(60) % 7, GUESSES + 1, 0), 1)
    predicted[predicted == 3] = 2
    assert way({"y_true": truth, "y_pred": predicted})["accuracy"].value == np.mean(truth == predicted)


def test_tuples_and_lists_that_could_be_sequences_are_refused():
    for kind in (tuple, list):
        cells = pd.Series([kind("a"), kind("ab"), kind("b")])
        with pytest.raises(ff.InputError, match=r"list|differ in length"):
            ff.accuracy(cells, cells)


@WAYS
@pytest.mark.parametrize("scale", [1, 100])
def test_a_prediction_beside_its_own_confidence_is_refused(way, scale):
    with pytest.raises(ff.InputError, match="y_confidence"):
        way({"y_true": FLAGS, "y_pred": ANSWERS, "y_score": scale * np.maximum(CHANCES, 1 - CHANCES)})


def test_a_confidence_is_refused_in_any_model_and_when_it_is_constant():
    with pytest.raises(ff.InputError, match=r"y_score\['b'\] looks like the confidence"):
        ff.compare(FLAGS, {"a": ANSWERS, "b": ANSWERS}, y_score={"a": CHANCES, "b": np.ones(60)})


@WAYS
def test_high_scores_that_a_threshold_splits_pass(way):
    scores = (0.5 + CHANCES / 2).round(1)  # rounding puts both answers on one score
    report = way({"y_true": FLAGS, "y_pred": ANSWERS, "y_score": scores})
    assert report["roc_auc"].value == pytest.approx(reference.roc_auc_score(FLAGS, scores))


@pytest.mark.parametrize("way", [at_once, in_batches])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_one_hot_truth_with_probabilities_that_add_up_to_one_is_multiclass(way, form):
    report = way({"y_true": form(ONE_HOT), "y_proba": SOFTMAX})
    assert report.task == "multiclass"
    assert report["log_loss"].value == pytest.approx(reference.log_loss(CLASSES, SOFTMAX))
    assert report["accuracy"].value == np.mean(SOFTMAX.argmax(1) == CLASSES)


def test_one_hot_columns_may_be_named_two_or_beside_predictions():
    loss = pytest.approx(reference.log_loss(CLASSES, SOFTMAX))
    assert ff.log_loss(ONE_HOT, SOFTMAX) == loss
    truth = pd.DataFrame(ONE_HOT, columns=["is_z", "is_a", "is_m"])
    assert ff.log_loss(truth, pd.DataFrame(SOFTMAX, columns=["p_z", "p_a", "p_m"]).iloc[:, ::-1]) == loss
    two = ff.evaluate(np.eye(2)[FLAGS], y_proba=np.c_[1 - CHANCES, CHANCES])
    assert two["recall"].value == reference.recall_score(FLAGS, ANSWERS)
    assert ff.evaluate(ONE_HOT, np.eye(3)[GUESSES], y_proba=SOFTMAX)["accuracy"].value == 0.8
    with pytest.raises(ff.InputError, match="does not predict exactly one class"):
        ff.evaluate(ONE_HOT, SOFTMAX > 0.5, y_proba=SOFTMAX)
    assert ff.evaluate(ONE_HOT, y_proba=SOFTMAX / 2).task == "multilabel"


@WAYS
@pytest.mark.parametrize("prefix", ["", "LABEL_"])
def test_text_classes_with_numbers_do_not_bind_to_unnamed_columns(way, prefix):
    names = [f"{prefix}{number}" for number in (1, 2, 10)]
    rows = {"y_true": np.array(names)[CLASSES], "y_proba": SOFTMAX}
    with pytest.raises(ff.InputError, match="order of the columns of y_proba is unclear"):
        way(rows)
    assert way(rows, labels=names)["log_loss"].value == pytest.approx(reference.log_loss(CLASSES, SOFTMAX))


def test_text_classes_with_numbers_do_not_bind_to_a_bare_table_of_costs():
    names = np.array(["1", "2", "10"])
    with pytest.raises(ff.InputError, match="order of the rows and columns of costs is unclear"):
        ff.evaluate(names[CLASSES], names[GUESSES], costs=1 - np.eye(3))


def test_a_single_row_of_a_matrix_is_refused_unless_its_columns_are_named():
    for call in (ff.accuracy, ff.evaluate, lambda truth, guess: in_batches({"y_true": truth, "y_pred": guess})):
        with pytest.raises(ff.InputError, match=r"shape \(1, 60\)"):
            call(FLAGS[None], ANSWERS[None])
    assert ff.subset_accuracy([[1, 0, 1]], [[1, 0, 1]], labels=["a", "b", "c"]) == 1


def test_big_endian_pandas_columns_are_read_by_value():
    frame = pd.DataFrame({"y": FLAGS.astype(">i4"), "s": CHANCES.astype(">f8"), "k": CLASSES.astype(">i2")})
    area = pytest.approx(reference.roc_auc_score(FLAGS, CHANCES))
    assert ff.roc_auc(frame.y, frame.s) == area
    assert drop_in.roc_auc_score(frame.y, frame.s) == area
    assert ff.evaluate("y", y_score="s", by="k", data=frame)["roc_auc"].value == area
    assert in_batches({"y_true": frame.y, "y_score": frame.s})["roc_auc"].value == area
    assert ff.accuracy(frame.k, GUESSES) == 0.8


@pytest.mark.parametrize("copies", [1, 5000])
def test_booleans_stored_as_255_are_true(copies):
    def results(byte):
        truth, guess = (np.tile(each * byte, copies).astype(np.uint8).view(bool) for each in (FLAGS, ANSWERS))
        scores, matrices = np.tile(CHANCES, copies), (truth.reshape(-1, 3), guess.reshape(-1, 3))
        total = ff.Accumulator()
        for rows in (slice(9), slice(9, None)):
            total.update(truth[rows], guess[rows])
        return [
            *(ff.f1(truth, guess), ff.f1(pd.Series(truth), pd.Series(guess)), total.report()["f1"].value),
            *(ff.roc_auc(truth, scores), ff.roc_auc(truth, guess), ff.brier(truth, scores, sample_weight=guess)),
            *(ff.f1(*matrices, average="micro"), ff.f1(*map(sparse.csr_array, matrices), average="micro")),
            *(drop_in.f1_score(truth, guess), drop_in.roc_auc_score(truth, scores), drop_in.log_loss(truth, scores)),
            *(drop_in.accuracy_score(truth, guess), drop_in.f1_score(*matrices, average="micro")),
            ff.evaluate(truth, guess, by=guess).groups[1]["precision"].value,
        ]

    assert results(255) == results(1)


@pytest.mark.parametrize("form", [list, pd.Series, pl.Series, pa.array])
def test_decimals_serve_as_prices_and_weights(form):
    prices = form([Decimal("4.50"), Decimal("1.25"), Decimal("0.00"), Decimal("2.00")])
    assert ff.evaluate([1, 1, 0, 0], [0, 1, 0, 1], cost_fn=prices)["cost"].value == (4.5 + 1) / 4
    assert ff.f1([1, 1, 7, 0], [0, 1, 0, 1], sample_weight=prices) == pytest.approx(2.5 / 9)


def test_decimals_serve_in_a_table_of_costs():
    costs = {"a": {"a": 0, "b": Decimal("4.50")}, "b": {"a": Decimal("0.5"), "b": 0}}
    assert ff.evaluate(["a", "b"], ["b", "a"], costs=costs, pos_label="a")["cost"].value == 2.5


def accuracy_in_frame(frame, results):
    results.put([ff.evaluate("y", name, data=frame, missing="drop")["accuracy"].value for name in ("text", "coded")])


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_polars_frame_works_in_a_forked_worker():
    frame = pl.DataFrame({"y": ["a", "b", "c", None], "text": ["a", "b", "b", "c"]})
    frame = frame.with_columns(coded=pl.col("text").cast(pl.Categorical))
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    accuracy_in_frame(frame, results)
    worker = context.Process(target=accuracy_in_frame, args=(frame, results), daemon=True)
    worker.start()
    try:
        assert results.get(timeout=30) == results.get(timeout=30) == [2 / 3, 2 / 3]
    finally:
        worker.kill()


def test_a_gate_on_rows_in_parts_knows_that_the_model_left_its_errors_unanswered():
    rows = {"y_true": FLAGS, "y_pred": np.where(ANSWERS == FLAGS, ANSWERS, np.nan)}
    rows = {name: da.from_array(values, chunks=23) for name, values in rows.items()}
    with pytest.raises(ff.InputError, match=f"{np.sum(ANSWERS != FLAGS)} rows were left out"):
        ff.check(**rows, missing="drop", min={"accuracy": 0.88})
