"""Thresholds, costs, prevalence, calibration and dominance, against brute force."""

from fractions import Fraction
from math import inf

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

import fourfold as ff

ROWS = oracles.scored_rows(st.integers(-3, 6).map(float))
OBJECTIVES = {
    "f1": lambda tp, fp, fn, tn: 2 * tp / (2 * tp + fp + fn),
    "youden": lambda tp, fp, fn, tn: tp / (tp + fn) - fp / (fp + tn),
    "precision": lambda tp, fp, fn, tn: tp / (tp + fp) if tp else 0,
    "specificity": lambda tp, fp, fn, tn: tn / (tn + fp),
    "cost": lambda tp, fp, fn, tn: -(fp + 3 * fn),
}
CONSTRAINTS = {
    None: lambda *cells: True,
    "recall>=0.75": lambda tp, fp, fn, tn: 4 * tp >= 3 * (tp + fn),
    "precision > 0.5": lambda tp, fp, fn, tn: tp > fp,
    "flag_rate<=25%": lambda tp, fp, fn, tn: 4 * (tp + fp) <= tp + fp + fn + tn,
    "fpr>=0.5": lambda tp, fp, fn, tn: fp >= tn,
}


def sample(rows, seed=0, shift=1.5):
    random = np.random.default_rng(seed)
    truth = random.random(rows) < 0.3
    return truth, 1 / (1 + np.exp(1 - random.normal(size=rows) - shift * truth))


@pytest.mark.parametrize("constraint", CONSTRAINTS)
@given(ROWS, st.sampled_from(list(OBJECTIVES)), st.sampled_from([None, Fraction(1, 8)]))
def test_the_chosen_threshold_is_the_best_of_all(constraint, rows, objective, prevalence):
    truth, scores, weights = rows
    allowed = []
    for threshold, tp, fp, fn, tn in oracles.operating_points(*rows):
        up, down = (1, 1) if prevalence is None else (prevalence / (tp + fn), (1 - prevalence) / (fp + tn))
        cells = tp * up, fp * down, fn * up, tn * down
        if CONSTRAINTS[constraint](*cells):
            allowed.append((OBJECTIVES[objective](*cells), -fp, tp, threshold))
    options = {"maximize": objective, "subject_to": constraint, "prevalence": prevalence}
    options["cost_fn"] = 3 if objective == "cost" else None
    if allowed:
        assert ff.choose_threshold(truth, scores, sample_weight=weights, **options) == max(allowed)[-1]
    else:
        with pytest.raises(ff.InputError, match="The best that can be reached is"):
            ff.choose_threshold(truth, scores, sample_weight=weights, **options)


@pytest.mark.parametrize("objective", ["f1", "mcc", "kappa", "npv"])
def test_choosing_among_many_slabs(objective):
    truth, scores = sample(300_000)
    budget = ff.metric_curve(truth, scores, "flag_rate").y <= 0.2
    best = ff.metric_curve(truth, scores, objective).y[budget].max()
    report = ff.evaluate(truth, y_score=scores, maximize=objective, subject_to="flag_rate<=0.2")
    assert report[objective].value == pytest.approx(best, rel=1e-12)
    assert report.expected[objective].value == pytest.approx(best, abs=0.003)
    assert report.decision.threshold_low <= report.threshold <= report.decision.threshold_high


def test_a_refusal_names_the_best_that_can_be_reached():
    with pytest.raises(ff.InputError, match=r"together with recall >= 1\. .* is 0\.6667, at the threshold 2"):
        ff.evaluate([0, 1, 0, 1], y_score=[1, 2, 3, 4], subject_to=["recall>=1", "precision>=0.9"])


def test_flagging_nobody():
    report = ff.evaluate([1, 0, 0, 0], y_score=[1, 2, 3, 4], cost_fp=5)
    assert (report.threshold, report.counts, report.to_dict()["threshold"]) == (inf, (0, 0, 1, 3), None)
    assert "flag_nobody" in [note.code for note in report.notes]


def test_a_cautious_constraint_holds_for_its_whole_interval():
    truth, scores = sample(1000)
    bold, careful = (ff.evaluate(truth, y_score=scores, subject_to="recall>=0.9", cautious=c) for c in (False, True))
    assert bold["recall"].low < 0.9 <= careful["recall"].low
    with pytest.raises(ff.InputError, match="can be assured"):
        ff.evaluate(truth[:30], y_score=scores[:30], subject_to="recall>=0.9", cautious=True)


def test_prevalence_restates_like_reweighting():
    truth, scores = sample(500)
    weights = np.where(truth, 0.01 / truth.sum(), 0.99 / (~truth).sum())
    restated = ff.evaluate(truth, y_score=scores, prevalence=0.01, cost_fn=20, threshold=0.4)
    reweighted = ff.evaluate(truth, y_score=scores, sample_weight=weights, cost_fn=20, threshold=0.4)
    assert {"precision", "npv", "accuracy", "f1", "cost", "average_precision"} < restated.expected.keys()
    for name, own in restated.expected.items():
        assert own.low <= reweighted[name].value + 1e-12 == pytest.approx(own.value, abs=1e-9), name
    assert restated.decision.outcomes == pytest.approx([10_000 * cell for cell in reweighted.counts])
    np.testing.assert_allclose(
        ff.pr_curve(truth, scores, prevalence=0.01), ff.pr_curve(truth, scores, sample_weight=weights)
    )


@given(ROWS, st.data())
def test_a_price_for_each_row(rows, data):
    truth, scores, weights = rows
    amounts = data.draw(st.lists(st.integers(0, 9), min_size=len(truth), max_size=len(truth)))
    mass = weights or [1] * len(truth)
    priced = [w * (amount if t else 2) for t, amount, w in zip(truth, amounts, mass, strict=True)]
    costs = [(fp + fn) / Fraction(sum(mass)) for _, _, fp, fn, _ in oracles.operating_points(truth, scores, priced)]
    report = ff.evaluate(truth, y_score=scores, cost_fn=amounts, cost_fp=2, sample_weight=weights)
    assert report["cost"].value == pytest.approx(float(min(costs)))
    assert report["baseline_cost"].value == pytest.approx(float(min(costs[0], costs[-1])))


def test_a_table_of_costs(tmp_path):
    truth, proba = list("abcc"), {"c": [0.2, 0.1, 0.3, 0.8], "a": [0.7, 0.1, 0.6, 0.1], "b": [0.1, 0.8, 0.1, 0.1]}
    (path := tmp_path / "costs.csv").write_text("C;B;truth;A;note\n0;10;c;10;\n1;1;a;0;x\n1;0;b;1;\n")
    for costs in ([[0, 1, 1], [1, 0, 1], [10, 10, 0]], path):
        report = ff.evaluate(truth, y_proba=proba, costs=costs)
        assert [report[name].value for name in ("cost", "baseline_cost", "cheapest_cost")] == [2.5, 0.5, 0.5]


def test_a_table_of_costs_for_two_classes_chooses_the_threshold():
    truth, scores = sample(200)
    by_table = ff.evaluate(np.where(truth, "bad", "good"), y_score=scores, pos_label="bad", costs=[[0, 5], [1, 0]])
    assert by_table.threshold == ff.choose_threshold(truth, scores, cost_fn=5)


@given(ROWS)
def test_the_cost_curve_is_the_least_cost_at_every_price(rows):
    truth, scores, weights = rows
    fpr, recall, _ = ff.roc_curve(truth, scores, sample_weight=weights)
    stakes = np.linspace(0, 1, 21)
    least = (stakes[:, None] * (1 - recall) + (1 - stakes[:, None]) * fpr).min(1)
    np.testing.assert_allclose(
        np.interp(stakes, *ff.cost_curve(truth, scores, sample_weight=weights)[:2]), least, atol=1e-12
    )


def test_net_benefit():
    truth, scores = sample(300)
    for risk, benefit, _ in zip(*ff.decision_curve(truth, scores.round(1)), strict=True):
        tp, fp, _, _ = oracles.cells(truth, scores.round(1) >= risk)
        assert benefit == pytest.approx((tp - fp * risk / (1 - risk)) / 300)


@pytest.mark.parametrize("rows", [300, 60_000])
def test_calibration(rows):
    truth, scores = sample(rows)
    own, report = ff.calibration(truth, scores), ff.evaluate(truth, y_score=scores)
    refitted = ((IsotonicRegression().fit_transform(scores, truth) - truth) ** 2).mean()
    assert own.miscalibration == pytest.approx(((scores - truth) ** 2).mean() - refitted)
    assert own.miscalibration - own.discrimination + own.uncertainty == pytest.approx(report["brier"].value)
    bins = (scores * 10).astype(int)
    ece = abs(np.bincount(bins, scores) - np.bincount(bins, truth)).sum() / rows
    assert (own.plain_ece, report.calibration.plain_ece) == pytest.approx((ece, ece))
    fit = LogisticRegression(C=inf, tol=1e-10).fit(np.log(scores / (1 - scores))[:, None], truth)
    assert (own.slope.value, own.intercept.value) == pytest.approx((fit.coef_[0, 0], fit.intercept_[0]), abs=1e-5)
    assert report.calibration.slope.value == pytest.approx(own.slope.value, abs=1e-3)


def test_poor_calibration_gets_a_note():
    random = np.random.default_rng(0)
    risk = random.random(3000)
    truth = random.random(3000) < risk
    for scores, noted in ((risk, False), (risk / 2, True)):
        assert ("miscalibrated" in [note.code for note in ff.evaluate(truth, y_score=scores).notes]) == noted


@given(ROWS, st.randoms())
def test_dominance_and_the_cheaper_model(rows, random):
    truth, old, weights = rows
    new = [score + random.choice([0, 0, 2, -2]) for score in old]
    (found,) = ff.compare(truth, y_score={"old": old, "new": new}, sample_weight=weights, interval="none").dominance
    curves = [ff.roc_curve(truth, each, sample_weight=weights)[:2] for each in (old, new)]
    grid = np.linspace(0, 1, 4001)[1:-1] + 1e-7
    gap = np.interp(grid, *curves[1]) - np.interp(grid, *curves[0])
    relations = {(0, 0): "identical", (1, 0): "dominates", (0, 1): "dominated", (1, 1): "crossing"}
    assert found.relation == relations[gap.max() > 1e-9, gap.min() < -1e-9]
    for model, low, high in found.cheaper:
        price = (low + min(high, low + 2)) / 2
        least = [
            min(fp + price * fn for _, _, fp, fn, _ in oracles.operating_points(truth, s, weights)) for s in (old, new)
        ]
        assert model == (None if abs(least[0] - least[1]) < 1e-9 else "new" if least[1] < least[0] else "old")


@pytest.mark.parametrize("weighted", [False, True])
def test_a_reports_curve_is_exact_where_kept_and_close_between(weighted):
    truth, scores = sample(300_000)
    weights = np.random.default_rng(1).random(len(truth)) if weighted else None
    kept = ff.evaluate(truth, y_score=scores, threshold=0.123, sample_weight=weights).curves.sweep.roc()
    whole = ff.roc_curve(truth, scores, sample_weight=weights)
    at = len(whole.x) - 1 - whole.thresholds[::-1].searchsorted(kept.thresholds)
    np.testing.assert_allclose(kept[:2], (whole.x[at], whole.y[at]), atol=1e-12)
    assert len(at) < 4096
    assert max(np.diff(kept.x).max(), np.diff(kept.y).max()) < 0.002
    assert scores[scores >= 0.123].min() in kept.thresholds


@pytest.mark.parametrize("idle", [{"beta": 3}, {"cost_fn": 5}, {"by": [0, 0, 1, 1]}, {"interval": "none"}])
def test_choosing_alone_refuses_what_it_would_ignore(idle):
    with pytest.raises(ff.InputError, match=f"{next(iter(idle))} (would change nothing|is not a keyword)"):
        ff.choose_threshold([0, 1, 0, 1], [0.1, 0.4, 0.5, 0.9], maximize="f1", **idle)


@pytest.mark.parametrize("name", ["precision_at_recall@0.9", "recall_at_precision@0.9"])
def test_a_few_hundred_negatives_cannot_vouch_for_precision_where_positives_are_rare(name):
    """At 1% prevalence, one false alarm among these 300 negatives would take the precision to 0.75."""
    truth, scores = np.arange(500) < 200, -np.arange(500)
    ahead = ff.evaluate(truth, y_score=scores, metrics=name, prevalence=0.01).expected[name]
    assert ahead.low < 0.75 < ahead.value == 1


def test_notes_at_a_stated_prevalence():
    truth = np.arange(500) < 200
    scores = 3.5 * truth + np.random.default_rng(0).normal(size=500)
    report = ff.evaluate(truth, y_score=scores, subject_to="precision>=0.9", prevalence=0.01)
    assert report.expected["precision"].value < 0.89
    assert "bound_in_doubt" in dict(report.notes)
    notes = dict(ff.from_counts(tp=20, fp=50, fn=5, tn=1000, prevalence=0.001).notes)
    assert "false alarms" not in notes["below_baseline"]
    assert f"more than {0.999 * 50 / 1050 / (0.001 * 0.8):.3g} false alarms" in notes["no_better_than_constant"]


def test_a_formula_serves_by_its_name():
    truth, scores = sample(500)
    formula = "profit=(5*tp-fp)/(tp+fp+fn+tn)"
    named = ff.check(truth, y_score=scores, metrics=formula, maximize="profit", min={"profit": -1})
    assert named.passed
    assert named.report.threshold == ff.choose_threshold(truth, scores, maximize=formula)


@pytest.mark.parametrize(
    ("formula", "message"),
    [(lambda tp, fp, fn, tn: np.mean([tp, tn]), "one number for arrays"), ("accuracy=tp/fp", "name of a metric")],
)
def test_formulas_that_would_mislead_are_refused(formula, message):
    with pytest.raises(ff.InputError, match=message):
        ff.from_counts(tp=20, fp=50, fn=5, tn=1000, metrics=[formula])


def test_restated_metrics_follow_the_bootstrap():
    ahead = ff.from_counts(tp=200, fp=500, fn=50, tn=10_000, prevalence=0.1, interval="bootstrap").expected
    assert {ahead[name].method for name in ("recall", "precision", "f1")} == {"bootstrap"}
    assert ahead["precision"].low < ahead["precision"].value == pytest.approx(0.08 / (0.08 + 0.9 * 500 / 10_500))
