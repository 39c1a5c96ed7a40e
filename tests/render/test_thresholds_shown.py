"""The thresholds that text and pages show, and those that the explorer can stop at."""

from decimal import ROUND_FLOOR, Context, Decimal

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from render.samples import scored

import fourfold as ff
from fourfold.words import shortest_between


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=2, unique=True))
@example([0.22689, 0.22699781344542402])
@example([0.19, 0.2001])
@example([-4.61, -4.553])
def test_no_decimal_between_two_scores_is_shorter(scores):
    below, score = sorted(scores)
    short = shortest_between(below, score)
    assert below < short <= score
    digits = len(Decimal(repr(short)).normalize().as_tuple().digits)
    for fewer in range(1, min(digits, 15)):
        assert float(Context(fewer, ROUND_FLOOR).create_decimal(repr(score))) <= below


@pytest.mark.parametrize("rows", [6_000, 300_000])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_thinned_curve_has_the_exact_hull(rows, weighted):
    truth, scores, weights = scored(rows)
    options = {"sample_weight": weights if weighted else None}
    curves = ff.evaluate(truth, y_score=scores, metrics="roc_auc", interval="none", **options).curves
    assert not curves.complete
    assert np.isin(ff.roc_hull(truth, scores, **options).thresholds, curves.sweep.thresholds).all()


@pytest.mark.parametrize("rows", [300, 20_000])
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_a_chosen_threshold_is_shown_short_and_saved_exact(rows, kind):
    truth, scores, _ = scored(rows)
    scores = scores.astype(kind)
    report = ff.evaluate(truth, y_score=scores, maximize="f1", metrics="f1", interval="none")
    shown = shortest_between(scores[scores < report.threshold].max().item(), report.threshold)
    assert f"score >= {shown}." in str(report)
    assert f"score ≥ {shown}<" in report.to_html()
    assert ff.evaluate(truth, y_score=scores, threshold=shown, metrics="f1").counts == report.counts
    assert report.to_dict()["threshold"] in scores.tolist()


def test_a_typed_threshold_is_shown_as_typed():
    shown = [ff.evaluate([0, 1], y_score=[0.1, 0.9], threshold=each).shown_threshold for each in (0.355, 1 / 3)]
    assert shown == [0.355, 0.3]
