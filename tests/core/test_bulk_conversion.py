"""Inputs that are converted many rows at a time give what they would a row at a time."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

import fourfold as ff
from fourfold.inputs.arrays import to_plain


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
