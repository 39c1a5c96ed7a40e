"""Inputs that are converted many rows at a time give what they would a row at a time."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from scipy import special
from sklearn import metrics as sk

import fourfold as ff
from fourfold.inference.independent import Reaches, extremes
from fourfold.inputs.arrays import to_plain
from fourfold.inputs.logits import softmax
from fourfold.summaries.argmax import argmax_of_rows


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["unused", "a", "b", "rare"])])
@pytest.mark.parametrize("odd", ["a", "rare", None])
def test_polars_text_keeps_a_label_that_the_sample_misses(dtype, odd):
    given = ["a", "b", "b"] * 50_000
    given[140_001] = odd
    coded, nulls = to_plain(pl.Series(given, dtype=dtype), "y")
    assert np.where(False if nulls is None else nulls, None, coded.decoded()).tolist() == given


def results(proba):
    return [[{"label": "abc"[at], "score": row[at]} for at in np.argsort(row)] for row in proba.tolist()]


def test_pipeline_results_in_any_order():
    proba, truth = np.random.default_rng(0).dirichlet([1, 1, 1], 30), list("abc") * 10
    assert ff.log_loss(truth, results(proba)) == pytest.approx(sk.log_loss(truth, proba))


@pytest.mark.parametrize(
    ("change", "message"), [({"label": "c"}, "has no value for 'a' at row 1"), ({"score": "high"}, "'high'.* row 1")]
)
def test_a_faulty_pipeline_result_is_named(change, message):
    given = results(np.array([[0.2, 0.3, 0.5]] * 3))
    given[1][0] |= change
    with pytest.raises(ff.InputError, match=message):
        ff.log_loss(list("abc"), given)


def test_ragged_lists_of_logits_with_an_empty_sentence():
    truth, logits = [[0, 2], [], [1]], [[[2.0, 0, 0], [0, 1.0, 0]], [], [[0, 3.0, 0]]]
    assert ff.accuracy(truth, y_logits=logits) == pytest.approx(2 / 3)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(5, 3), (700, 3), (700, 40), (700, 300)])
def test_argmax_takes_the_first_of_ties_and_marks_nan(shape, order):
    scores = np.random.default_rng(1).integers(4, size=shape).astype(float, order)
    expected = scores.argmax(1)
    scores[2, 1], expected[2] = np.nan, shape[1]
    assert argmax_of_rows(scores).tolist() == expected.tolist()


@pytest.mark.parametrize("width", [2, 3, 9, 12, 40])
def test_softmax_of_a_row_depends_on_neither_its_order_nor_the_other_rows(width):
    logits = np.random.default_rng(2).normal(size=(700, width)).round(1) * 5
    probabilities, log_odds = softmax(logits)
    np.testing.assert_allclose(probabilities, special.softmax(logits, 1), rtol=1e-12)
    assert np.array_equal(softmax(logits[:, ::-1])[1][:, ::-1], log_odds)
    assert np.array_equal([softmax(row[None])[1][0] for row in logits[:50]], log_odds[:50])


def test_logits_between_0_and_1_are_still_logits():
    truth, logits = np.array([0, 1, 1]), np.array([0.2, 0.7, 0.3])
    assert ff.log_loss(truth, y_logits=logits) == pytest.approx(sk.log_loss(truth, special.expit(logits)))
    assert ff.recall(truth, y_logits=logits) == 1


@pytest.mark.parametrize("decimals", [1, 9])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("metric", [ff.average_precision, ff.ks, ff.partial_auc, partial(ff.precision_at_k, k=5)])
def test_groups_of_unequal_sizes_each_keep_their_own_value(metric, weighted, decimals):
    random = np.random.default_rng(3)
    group = np.arange(40).repeat(random.integers(2, 300, 40))
    truth = np.append(True, np.diff(group)) | (random.random(len(group)) < 0.4) & np.append(np.diff(group) == 0, False)
    scores, weights = random.normal(truth).round(decimals), random.integers(1, 1 + 3**weighted, len(group))
    truth, own = truth.astype(bool), [group == each for each in range(40)]
    expected = np.mean([metric(truth[rows], scores[rows], sample_weight=weights[rows]) for rows in own])
    assert metric(truth, scores, within=group, sample_weight=weights if weighted else None) == pytest.approx(expected)


def test_small_batches_of_logits_are_reduced_and_still_checked():
    random, total = np.random.default_rng(4), ff.Accumulator(keep="labels", ignore=-100)
    truth, logits = random.choice([0, 1, 2, -100], (9, 70)), random.normal(size=(9, 70, 3))
    for batch in zip(truth, logits, strict=True):
        total.update(batch[0], y_logits=batch[1])
    for odd, message in ((np.full((70, 3), np.nan), "missing"), (np.ones((70, 4)), "4 classes")):
        with pytest.raises(ff.InputError, match=message):
            total.update(truth[0], y_logits=odd)
    kept = truth >= 0
    assert total.report().confusion.tolist() == sk.confusion_matrix(truth[kept], logits[kept].argmax(1)).tolist()


@pytest.mark.parametrize("dtype", [pl.List(pl.Float64), pl.Array(pl.Float64, 3)])
def test_polars_lists_of_probabilities(dtype):
    proba, truth = np.random.default_rng(5).dirichlet([1, 1, 1], 12), np.arange(10) % 3
    cells, expected = pl.Series(proba.tolist(), dtype=dtype)[2:], sk.log_loss(truth, proba[2:])
    assert ff.log_loss(truth, cells) == pytest.approx(expected)
    assert ff.evaluate(truth, y_proba=cells)["log_loss"].value == pytest.approx(expected)
    with pytest.raises(ff.InputError, match="missing"):
        ff.log_loss([0, 1, 2], pl.Series([[1.0, 0, 0], [None, 1.0, 0], [0.0, 0, 1]], dtype=dtype, strict=False))


def test_extreme_limits_are_those_of_all_pairs():
    value, down, up = np.random.default_rng(6).random((3, 200, 60)) * [[[1]], [[0.3]], [[0.3]]] + [
        [[0.3]],
        [[0]],
        [[0]],
    ]
    for reaches in map(Reaches, value, down, up):
        limits = []
        for sides in ([extremes(reaches, highest=side) for side in (False, True)], [np.arange(60)] * 2):
            lower, higher = np.meshgrid(*sides)
            below, above = reaches.take(lower[lower != higher]), reaches.take(higher[lower != higher])
            limits.append([*np.max(above.minus(below), 1), *np.min(below.over(above), 1)])
        assert limits[0] == limits[1]
