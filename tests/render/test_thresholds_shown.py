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
