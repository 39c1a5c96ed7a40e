"""Verdicts and notes say what is so: of the metric that was named, on the classes and rows that were meant."""

import pickle
from decimal import Decimal
from fractions import Fraction
from math import inf

import numpy as np
import pytest
from sklearn import metrics as sk

import fourfold as ff
from fourfold.keywords import using_flags

# Recall 0.2 and specificity 0.9.
TRUTH, SAID = [1] * 500 + [0] * 500, [1] * 100 + [0] * 400 + [1] * 50 + [0] * 450
SCORES = np.linspace(0.99, 0.01, 1000)


def formula_named(name):
    def formula(tp, fp, fn, tn):
        return 1000 + tp - fp

    formula.__name__ = name
    return formula


def codes(result):
    return [note.code for note in result.notes]


def test_anonymous_formulas_are_gated_each_by_its_own_value():
    found, cleared = (lambda tp, fp, fn, tn: tp / (tp + fn)), (lambda tp, fp, fn, tn: tn / (tn + fp))
    result = ff.check(TRUTH, SAID, min={found: 0.9, cleared: 0.5}, max={found: 0.5})
    assert [(each.metric, each.estimate.value, each.status) for each in result.conditions] == [
        ("custom", 0.2, "fail"),
        ("custom_2", 0.9, "pass"),
        ("custom", 0.2, "pass"),
    ]
    with pytest.raises(KeyError, match="several formulas without names"):
        result.report[cleared]


def test_an_anonymous_objective_and_constraint_are_both_reported():
    bound = (lambda tp, fp, fn, tn: tp + fp, "<=", 100)
    report = ff.evaluate(TRUTH, y_score=SCORES, maximize=lambda tp, fp, fn, tn: 2 * tp, subject_to=bound)
    assert (report["custom"].value, report["custom_2"].value) == (200, 100)


@pytest.mark.parametrize(
    "options",
    [
        {"metrics": ["profit=tp", "profit=tn"]},
        {"metrics": "profit=tp", "maximize": "profit=tn"},
        {"metrics": ["f1", formula_named("f1")]},
        {"maximize": formula_named("f1")},
        {"maximize": formula_named("cost"), "cost_fn": 5},
    ],
)
def test_two_metrics_under_one_name_are_refused(options):
    with pytest.raises(ff.InputError, match="Two different metrics are named"):
        ff.evaluate(TRUTH, y_score=SCORES, **options)


@pytest.mark.parametrize("name", ["recall", "auc", "f1_macro", "fbeta@2"])
def test_a_formula_cannot_be_given_a_name_from_the_catalogue(name):
    with pytest.raises(ff.InputError, match="name of a metric already"):
        ff.metric(lambda tp, fp, fn, tn: tp, name=name)


@pytest.mark.parametrize("name", ["cost", "baseline_cost", "top_k_yield", "accuracy", "roc_auc", "prevalence"])
@pytest.mark.parametrize("prices", [{}, {"cost_fn": np.full(1000, 3.0)}])
def test_a_function_is_treated_alike_whatever_its_name(name, prices):
    def report(name):
        return ff.evaluate(TRUTH, SAID, metrics=[formula_named(name), "baseline_accuracy"], by=[0, 1] * 500, **prices)

    assert report(name)[name].value == 1050
    assert report(name).to_json() == report("gain_made").to_json().replace("gain_made", name)
    assert report(name).to_html()
    models = {"old": SAID, "new": TRUTH}
    assert ff.compare(TRUTH, y_pred=models, metrics=formula_named(name), **prices).difference(name).value == 450


@pytest.mark.parametrize("interval", ["auto", "bootstrap"])
def test_a_stray_prediction_adds_no_class_to_a_comparison(interval):
    random = np.random.default_rng(0)
    classes, site = ["a", "b", "c"], np.arange(600) % 2
    truth = random.choice(classes, 600)
    old = np.where(random.random(600) < 0.8, truth, random.choice(classes, 600)).astype("U6")
    new = old.copy()
    new[(old != truth).argmax()] = "unsure"
    options = {"by": site, "metrics": "f1", "interval": interval}
    result = ff.compare(truth, y_pred={"old": old, "new": new}, **options)
    reports = [result.reports["new"], *result.reports["new"].groups]
    for part in (result, *result.groups):
        rows = site == part.by["by"] if part.by else slice(None)
        wanted = [sk.f1_score(truth[rows], each[rows], labels=classes, average="macro") for each in (old, new)]
        found = part.difference("f1")
        assert [found.of_baseline, found.of_model, found.value] == pytest.approx([*wanted, wanted[1] - wanted[0]])
        assert found.verdict == "inconclusive"
        assert found.high - found.low < 0.05
        shown = next(each for each in reports if getattr(each, "by", {}) == part.by)
        assert shown["f1"].value == pytest.approx(found.of_model)
    assert codes(ff.compare(truth, y_pred={"old": old, "new": new}).reports["new"]).count("left_out") == 1
    assert ff.check(truth, new, baseline=old, max_drop={"f1": 0.05}, **options)


def test_a_label_that_is_never_true_adds_nothing_to_a_multilabel_comparison():
    truth = np.array([[1, 0, 0], [0, 1, 0], [1, 1, 0]] * 30)
    new = truth.copy()
    new[0, 2] = 1
    found = ff.compare(truth, y_pred={"old": truth, "new": new}, metrics="f1").difference("f1")
    assert (found.value, found.verdict) == (0, "inconclusive")
    assert found.low <= 0 <= found.high


def test_the_prices_at_which_a_model_pays_have_both_ends():
    (note,) = ff.from_counts(tp=20, fp=50, fn=5, tn=1000).notes
    assert note.arguments["prices"] == (50 / 20, 1000 / 5)
    assert note.message.endswith("more than 2.5 false alarms, and less than 200.")
    assert ff.from_counts(tp=1000, fp=5, fn=50, tn=20).notes[0].message.endswith("and more than 0.005.")
    assert ff.from_counts(tp=20, fp=50, fn=0, tn=1000).notes[0].message.endswith("more than 2.5 false alarms.")


def test_an_infinite_score_is_not_called_nobody():
    report = ff.evaluate([0, 0, 1, 0], y_score=[inf, 2, 1, 0], cost_fn=0.2)
    assert (report.threshold, report.counts.fp) == (inf, 1)
    assert "flag_nobody" not in codes(report)
    assert "no_better_than_constant" in codes(report)
    assert "nobody is flagged" not in str(report)
    assert "score ≥ inf" in report.to_html()
    finite = ff.evaluate([0, 0, 1, 0], y_score=[3, 2, 1, 0], cost_fn=0.2)
    assert "flag_nobody" in codes(finite)
    assert "nobody is flagged" in str(finite)


@pytest.mark.parametrize("interval", ["auto", "none"])
def test_constant_scores_are_chance_whatever_the_weights(interval):
    for seed in range(20):
        weights = np.random.default_rng(seed).random(1000)
        report = ff.evaluate(TRUTH, y_score=[0.3] * 1000, sample_weight=weights, metrics="auc", interval=interval)
        assert "worse_than_chance" not in codes(report)
        assert "cannot be told from chance" in report.verdict


@pytest.mark.parametrize("design", [{}, {"cluster": np.arange(200) // 2}, {"interval": "bootstrap"}])
@pytest.mark.parametrize("price", [1, np.ones(200)])
def test_each_segment_has_its_own_cheapest_constant_answer(price, design):
    truth, site = [1] * 90 + [0] * 10 + [1] * 20 + [0] * 80, ["a"] * 100 + ["b"] * 100
    report = ff.evaluate(truth, [0, 1] * 100, by=site, cost_fn=price, **design)
    found = {each.by["by"]: each["baseline_cost"].value for each in report.groups}
    assert found == pytest.approx({"a": 0.1, "b": 0.2})


def test_each_segment_has_its_own_cheapest_class():
    truth, site = [0] * 8 + [1, 2] + [2] * 7 + [0, 1, 1], ["a"] * 10 + ["b"] * 10
    report = ff.evaluate(truth, truth, by=site, costs=1 - np.eye(3))
    assert {each.by["by"]: each["baseline_cost"].value for each in report.groups} == pytest.approx({"a": 0.2, "b": 0.3})


def test_a_constant_answer_has_no_odds_ratio():
    wanted = ["dor", "lr+", "mcc", "odds=tp*tn/(fp*fn)"]
    assert ff.evaluate(TRUTH, SAID, metrics=wanted).baselines == {"positive_likelihood_ratio": 1, "mcc": 0}
    assert ff.evaluate([0, 1, 2] * 9, [0, 1, 1, 2, 0, 2, 1, 1, 0] * 3, metrics="dor").baselines == {}


@pytest.mark.parametrize("number", [Decimal("2.5"), Fraction(5, 2)])
def test_decimals_and_fractions_are_numbers(number):
    assert ff.cost(TRUTH, SAID, cost_fn=number) == (50 + 2.5 * 400) / 1000
    assert ff.evaluate(TRUTH, SAID, cost_fn=number)["cost"].value == (50 + 2.5 * 400) / 1000


@pytest.mark.parametrize("number", [Decimal("NaN"), Decimal("sNaN"), 10**400])
def test_numbers_that_no_float_holds_are_refused(number):
    with pytest.raises(ff.InputError, match="beta is"):
        ff.fbeta(TRUTH, SAID, beta=number)


def test_a_full_stop_in_a_name_does_not_end_the_headline():
    page = ff.compare(TRUTH, y_pred={"old": SAID, "Grad. boost": TRUTH}).to_html()
    assert "Grad. boost is better than old" in page.partition("<h1")[2].partition("</h1>")[0]


def test_notes_name_keywords_in_python_and_flags_on_the_command_line():
    def message():
        return ff.evaluate(TRUTH, y_score=10 * SCORES).notes[0].message

    assert "subject_to" in message()
    assert "--" not in message()
    with using_flags():
        assert "--subject-to" in message()


def test_messages_survive_pickling_and_are_plain_text_in_data():
    report = pickle.loads(pickle.dumps(ff.evaluate([0, 0], [0, 0], metrics=["recall", "fnr"])))
    assert report.notes[0].arguments["metrics"] == ["recall"]
    assert "recall, fnr are undefined" in str(report)
    data = report.to_dict()
    assert {type(data["notes"][0]["message"]), type(data["metrics"]["recall"]["reason"]), type(data["verdict"])} == {
        str
    }


def test_an_averaged_cost_refuses_prices_that_it_would_ignore():
    with pytest.raises(ff.InputError, match="cost_macro cannot use a price for each row"):
        ff.evaluate(TRUTH, SAID, metrics="cost_macro", cost_fn=np.ones(1000))
