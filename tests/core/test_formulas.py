"""Every metric against exact fractions, brute force or scikit-learn."""

from itertools import permutations
from math import inf, isnan

import numpy as np
import oracles
import pytest
import scipy.sparse
import sklearn.metrics as sk
from hypothesis import given
from hypothesis import strategies as st

import fourfold as ff

quiet = pytest.mark.filterwarnings("ignore::fourfold.UndefinedMetricWarning")


def near(value):
    return pytest.approx(np.asarray(value, float), rel=1e-11, abs=1e-13)


@given(st.lists(st.integers(1, 10**12), min_size=4, max_size=4))
def test_count_metrics(counts):
    truth, predicted = [1, 0, 1, 0], [1, 1, 0, 0]
    for name, exact in oracles.count_metrics(*oracles.cells(truth, predicted, counts)).items():
        assert getattr(ff, name)(truth, predicted, count=counts) == pytest.approx(
            float(exact), rel=1e-9, abs=1e-4 * ("kappa_" in name) + 1e-13
        ), name


@given(oracles.scored_rows())
def test_ranking_metrics(rows):
    truth, scores, weights = rows
    for name, exact in oracles.ranking_metrics(*rows).items():
        arguments = oracles.RANKING_ARGUMENTS.get(name, {})
        assert getattr(ff, name)(np.array(truth), np.array(scores), sample_weight=weights, **arguments) == near(
            exact
        ), name


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "i1", "i4", "i8", "u1", "u4", "u8", "?"])
@given(st.data())
def test_scores_of_every_type_rank_as_given(dtype, data):
    kind = np.dtype(dtype)
    if kind.kind in "iu":
        low, high = int(np.iinfo(kind).min), int(np.iinfo(kind).max)
        values = st.sampled_from([low, low + 1, 0, high // 2, high // 2 + 1, high - 1, high]) | st.integers(low, high)
    else:
        values = st.booleans() if kind.kind == "b" else st.floats(allow_nan=False, width=8 * kind.itemsize)
    truth, scores, weights = data.draw(oracles.scored_rows(values))
    given = np.array(truth), np.array(scores, kind)
    assert ff.roc_auc(*given, sample_weight=weights) == near(oracles.roc_auc(truth, scores, weights))
    assert ff.roc_curve(*given, sample_weight=weights).thresholds.tolist() == [inf, *sorted(set(scores), reverse=True)]


@given(oracles.scored_rows())
def test_curves(rows):
    truth, scores, weights = rows
    _, tp, fp, fn, tn = np.array(oracles.operating_points(*rows), float).T
    expected = {
        ff.roc_curve: (fp / (fp + tn), tp / (tp + fn)),
        ff.det_curve: (fp / (fp + tn), fn / (tp + fn)),
        ff.gain_curve: ((tp + fp) / (tp + fp + fn + tn), tp / (tp + fn)),
        ff.pr_curve: ((tp / (tp + fn))[1:], tp[1:] / (tp + fp)[1:]),
    }
    for curve, (x, y) in expected.items():
        assert curve(truth, scores, sample_weight=weights)[:2] == (near(x), near(y))
    assert ff.metric_curve(truth, scores, "gain=3*tp-fp", sample_weight=weights).y == near(3 * tp - fp)


@pytest.mark.parametrize("rows", [5000, 300_000])
@pytest.mark.parametrize("digits", [0, 15])
def test_rows_that_come_ranked(rows, digits):
    random = np.random.default_rng(0)
    truth = random.random(rows) < 0.2
    scores = (random.normal(size=rows) + truth).round(digits)
    order, shuffled = scores.argsort(), ff.roc_curve(truth, scores)
    nearly = order.copy()
    nearly[[7, -7]] = nearly[[-7, 7]]
    for each in (order, order[::-1], nearly):
        np.testing.assert_array_equal(ff.roc_curve(truth[each], scores[each]), shuffled)
        assert ff.roc_auc(truth[each], scores[each]) == near(np.trapezoid(shuffled.y, shuffled.x))


def test_tied_scores_share_the_last_places():
    truth, scores = np.array([1, 0, 1, 1, 0, 0]), np.array([3, 2, 2, 2, 1, 1])
    orders = [sorted(order, key=lambda row: -scores[row]) for order in permutations(range(6))]
    for k in range(1, 7):
        assert ff.precision_at_k(truth, scores, k=k) == near(np.mean([truth[order[:k]].mean() for order in orders]))
    assert ff.top_k_accuracy([0, 2], [[0.4, 0.4, 0.2], [0.5, 0.25, 0.25]], k=1) == 0.25


SHAPES = {
    "probabilities": lambda margin: 1 / (1 + np.exp(-margin)),
    "margins": lambda margin: margin,
    "float32": lambda margin: margin.astype("f4"),
    "ties": lambda margin: margin.round(),
    "nearly equal": lambda margin: 1 + margin * 1e-13,
    "mostly zero": lambda margin: np.maximum(margin, 1.5) - 1.5,
    "integers": lambda margin: (margin * 1e5).astype(int),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_rankings_of_many_slabs(shape):
    random = np.random.default_rng(1)
    truth = random.random(300_000) < 0.2
    scores = SHAPES[shape](random.normal(size=len(truth)) + truth)
    for weights in (None, random.random(len(truth))):
        fpr, recall, thresholds = sk.roc_curve(truth, scores, sample_weight=weights, drop_intermediate=False)
        own = ff.roc_curve(truth, scores, sample_weight=weights)
        np.testing.assert_array_equal(own.thresholds, thresholds)
        np.testing.assert_allclose(own[:2], (fpr, recall), atol=1e-12)
        assert ff.roc_auc(truth, scores, sample_weight=weights) == near(np.trapezoid(recall, fpr))
        assert ff.ks(truth, scores, sample_weight=weights) == near(abs(recall - fpr).max())
    assert ff.average_precision(truth, scores) == near(sk.average_precision_score(truth, scores))


@pytest.mark.parametrize("weighted", [False, True])
def test_many_classes(weighted):
    random = np.random.default_rng(2)
    truth = random.choice(5, 400, p=[0.4, 0.3, 0.1, 0.1, 0.1])
    proba = scipy.special.softmax(random.normal(size=(400, 5)) + 1.5 * np.eye(5)[truth], axis=1)
    predicted, weights = proba.argmax(1), {"sample_weight": random.random(400) if weighted else None}
    for average in ("macro", "micro", "weighted", None):
        for name in ("precision", "recall", "f1", "jaccard"):
            theirs = getattr(sk, f"{name}_score")(truth, predicted, average=average, **weights)
            assert getattr(ff, name)(truth, predicted, average=average, **weights) == near(theirs)
        theirs = sk.roc_auc_score(truth, proba, multi_class="ovr", average=average, **weights)
        assert ff.roc_auc(truth, proba, average=average, **weights) == near(theirs)
    pairs = [
        (ff.mcc, sk.matthews_corrcoef, predicted),
        (ff.kappa, sk.cohen_kappa_score, predicted),
        (ff.balanced_accuracy, sk.balanced_accuracy_score, predicted),
        (ff.log_loss, sk.log_loss, proba),
        (ff.brier, sk.brier_score_loss, proba),
        (ff.top_k_accuracy, sk.top_k_accuracy_score, proba),
        (ff.average_precision, sk.average_precision_score, proba),
    ]
    for ours, theirs, outputs in pairs:
        assert ours(truth, outputs, **weights) == near(theirs(truth, outputs, **weights))
    assert ff.roc_auc_ovo(truth, proba) == near(sk.roc_auc_score(truth, proba, multi_class="ovo"))


@quiet
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix, scipy.sparse.coo_array])
@pytest.mark.parametrize("average", ["macro", "micro", "weighted", "samples"])
def test_multilabel(form, average):
    random = np.random.default_rng(3)
    truth = random.permuted(np.tile([1, 1, 0, 0, 0], (200, 1)), axis=1)
    scores = (0.3 * truth + 0.7 * random.random(truth.shape)).round(1)
    predicted, options = scores > 0.6, {"average": average, "sample_weight": random.random(200)}
    for name in ("precision", "recall", "f1"):
        theirs = getattr(sk, f"{name}_score")(truth, predicted, zero_division=0, **options)
        assert getattr(ff, name)(form(truth), form(predicted), **options) == near(theirs)
    assert ff.roc_auc(form(truth), scores, **options) == near(sk.roc_auc_score(truth, scores, **options))
    assert ff.average_precision(form(truth), scores, **options) == near(
        sk.average_precision_score(truth, scores, **options)
    )
    assert ff.accuracy(form(truth), predicted) == near(sk.accuracy_score(truth, predicted))
    assert ff.hamming_loss(truth, form(predicted)) == near(sk.hamming_loss(truth, predicted))


@pytest.mark.parametrize("name", ["precision", "mcc", "markedness", "lift", "pr_min", "fowlkes_mallows"])
def test_a_model_that_abstains_scores_zero(name):
    with pytest.warns(ff.UndefinedMetricWarning, match="set to 0") as caught:
        assert getattr(ff, name)([0, 1, 1], [0, 0, 0]) == 0
    assert caught[0].filename == __file__


@pytest.mark.parametrize("name", ["recall", "mcc", "youden", "roc_auc", "average_precision", "ks", "partial_auc"])
def test_data_without_positives_leaves_it_undefined(name):
    with pytest.warns(ff.UndefinedMetricWarning, match="undefined"):
        assert isnan(getattr(ff, name)(np.array([0, 0, 0]), np.array([0, 1, 0])))


def test_an_average_says_which_classes_it_left_out():
    with pytest.warns(ff.UndefinedMetricWarning, match="leaves out 'c'"):
        assert ff.recall(list("aabb"), list("acbb"), average="macro") == 0.75


@quiet
def test_constant_answers_among_many_classes():
    weights = [0.1, 0.7, 0.3, 0.9]
    assert ff.mcc([0, 1, 2, 2], [2, 2, 2, 2], sample_weight=weights) == 0
    assert isnan(ff.mcc([2, 2, 2, 2], [0, 1, 2, 2], sample_weight=weights))


def test_a_formula_of_ones_own_works_everywhere():
    own = ff.metric(lambda tp, fp, fn, tn: 2 * tp / (2 * tp + fp + fn), name="mine", bounds=(0, 1))
    random = np.random.default_rng(4)
    truth, scores = random.integers(2, size=200), random.random(200)
    classes = random.integers(3, size=(2, 200))
    assert own(*classes, average="macro") == near(ff.f1(*classes, average="macro"))
    report = ff.evaluate(
        truth, y_score=scores, metrics=[own, "f1"], maximize=own, by=scores > 0.5, interval="bootstrap"
    )
    assert report.threshold == ff.choose_threshold(truth, scores, maximize="f1")
    for part in (report, *report.groups):
        assert part["mine"][:3] == near(part["f1"][:3])
    assert ff.check(truth, y_score=scores, min={own: 0.1}).passed


@pytest.mark.parametrize(
    "text", ["x=__import__('os')", "x=tp.real", "x=tp if fp else 1", "x=", "=tp", "x=" + "-" * 999]
)
def test_formulas_are_never_run_as_code(text):
    with pytest.raises(ff.InputError, match="Cannot read the formula"):
        ff.from_counts(tp=1, fp=1, fn=1, tn=1, metrics=text)
