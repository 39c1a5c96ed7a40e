"""Options in pairs: each pair works or is refused, and gives the numbers of the plain call that it stands for."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest
from scipy.special import expit, softmax

import fourfold as ff

ROWS = 120
INDEX = np.arange(ROWS)
TIMES = 1 + INDEX % 7 // 3
IGNORED, MISSING = INDEX % 60 % 13 == 0, INDEX % 60 % 17 == 1
COLUMNS = {
    "count": TIMES,
    "sample_weight": 1 + INDEX % 5 / 2,
    "cluster": INDEX % 60 // 3,
    "fold": INDEX % 60 // 15,
    "repeat": INDEX // 60,
    "within": INDEX % 60 // 12,
    "by": INDEX // 7 % 2,
    "cost_fn": 1.0 + INDEX % 4,
}
OPTIONS = {
    "ignore": 9,
    "missing": "drop",
    "recode": {7: 0},
    "lower_is_positive": True,
    "prevalence": 0.1,
    "maximize": "f1",
    "metrics": ["oe_ratio", "accuracy"],
}
# Those that `arguments` can replace by a plain call with the same answer.
REWRITTEN = {"y_logits", "ignore", "missing", "recode", "count"}
PAIRS = list(combinations(["y_logits", *COLUMNS, *OPTIONS], 2))


@cache
def sample(classes):
    random = np.random.default_rng(classes)
    truth = random.integers(classes, size=ROWS)
    signal = 2 * truth - 1 if classes == 2 else 2 * np.eye(classes)[truth]
    return truth, [skill * signal + random.normal(size=signal.shape) for skill in (0.5, 0.7, 0.9)]


def arguments(classes, names, plain=None):
    """The columns, each model's outputs, and the options of a call. The option `plain` is done by hand."""
    (truth, logits), used = sample(classes), set(names) - {plain}
    truth = np.where((truth == 0) & (INDEX % 2 == 0) & ("recode" in used), 7, truth).astype(object)
    truth[IGNORED & ("ignore" in used)] = 9
    truth[MISSING & ("missing" in used)] = None
    rows = {"ignore": INDEX[~IGNORED], "missing": INDEX[~MISSING], "count": INDEX.repeat(TIMES)}.get(plain, INDEX)
    outputs = logits if "y_logits" in used else [expit(each) if classes == 2 else softmax(each, 1) for each in logits]
    keyword = "y_logits" if "y_logits" in used else "y_score" if classes == 2 else "y_proba"
    columns = {"y_true": truth[rows]} | {name: COLUMNS[name][rows] for name in used & set(COLUMNS)}
    return columns, keyword, [each[rows] for each in outputs], {name: OPTIONS[name] for name in used & set(OPTIONS)}


def run(call, classes, names, plain=None):
    columns, keyword, outputs, options = arguments(classes, names, plain)
    options.setdefault("metrics", ["accuracy", "roc_auc"])
    if call == "compare":
        return ff.compare(**columns, **{keyword: dict(zip("abc", outputs, strict=True))}, **options)
    columns[keyword] = outputs[1]
    if call == "check":
        return ff.check(**columns, **options, min={"accuracy": 0.6}, baseline=outputs[0], max_drop={"accuracy": 0.02})
    if call == "evaluate":
        return ff.evaluate(**columns, **options)
    total = ff.Accumulator(**options)
    for part in (slice(50), slice(50, None)):
        total.update(**{name: column[part] for name, column in columns.items()})
    return total.report()


def numbers(report):
    return [(each.value, each.low, each.high) for part in (report, *report.groups) for each in part.metrics.values()]


@pytest.mark.parametrize("classes", [2, 3])
def test_every_pair_works_or_is_refused(classes, tmp_path):
    worked = 0
    for turn, names in enumerate(PAIRS):
        try:
            report = run("evaluate", classes, names)
        except ff.InputError:
            continue
        worked += 1
        for name in REWRITTEN.intersection(names):
            plain = run("evaluate", classes, names, name)
            np.testing.assert_allclose(numbers(report), numbers(plain), atol=1e-9, err_msg=f"{name} of {names}")
        # The other calls share most of that path, so each takes a sixth of the pairs.
        call = {0: "accumulate", 2: "compare", 4: "check"}.get((turn + classes) % 6)
        if call is None or set(names) == {"prevalence", "metrics"}:
            continue
        result = run(call, classes, names)
        if call == "accumulate":
            np.testing.assert_allclose(numbers(result), numbers(report), atol=1e-9, err_msg=str(names))
        if turn % 5 == 0:
            result.save(tmp_path / "result.json")
            assert ff.load(tmp_path / "result.json").to_markdown() == result.to_markdown(), names
    assert worked > len(PAIRS) / 2


@cache
def forecasts():
    random = np.random.default_rng(3)
    logits = 1.5 * random.normal(size=600)
    models = {"bold": 3 * logits + 1, "timid": logits / 3 - 1, "true": logits, "high": 0.7 * logits + 1.5}
    return random.random(600) < expit(logits), {name: expit(each) for name, each in models.items()}


@pytest.mark.parametrize("design", [{}, {"fold": np.arange(600) % 5}, {"within": np.arange(600) // 60}])
@pytest.mark.parametrize("metric", ["calibration_slope", "oe_ratio"])
def test_models_are_ranked_by_their_distance_from_the_ideal(metric, design):
    truth, models = forecasts()
    result = ff.compare(truth, y_score=models, metrics=metric, **design)
    assert result.ranking == sorted(models, key=lambda name: abs(result.reports[name][metric].value - 1))
    assert result.contenders[0] == "true"
    assert "timid" not in result.contenders


@pytest.mark.parametrize("design", [{}, {"fold": np.arange(600) % 5}])
@pytest.mark.parametrize("metric", ["precision", "mcc", "calibration_slope"])
def test_a_constant_model_changes_nothing_among_the_others(metric, design):
    truth, models = forecasts()
    constant = {"constant": np.full(600, 0.3)}
    alone = ff.compare(truth, y_score=models, metrics=metric, **design)
    for every in (constant | models, models | constant):
        result = ff.compare(truth, y_score=every, metrics=metric, **design)
        assert result.ranking == [*alone.ranking, "constant"]
        assert [name for name in result.contenders if name != "constant"] == alone.contenders
        found, expected = (each.difference(metric, "true", "timid") for each in (result, alone))
        assert found.value == pytest.approx(expected.value)
        assert found.high - found.low == pytest.approx(expected.high - expected.low, rel=0.25)


def test_a_ranking_without_tests_claims_none():
    truth, models = forecasts()
    text = str(ff.compare(truth, y_score=models, metrics="net_benefit@0.3"))
    assert "untested" in text
    assert "contender" not in text
    assert "Holm" not in text


def test_a_named_metric_that_has_no_value_at_the_prevalence_is_not_dropped_in_silence():
    truth, models = forecasts()
    with pytest.raises(ff.InputError, match="oe_ratio cannot be restated"):
        ff.compare(truth, y_score=models, metrics=["oe_ratio", "precision"], prevalence=0.1)
    result = ff.compare(truth, y_score=models, metrics=["precision", "oe_ratio"], prevalence=0.1)
    assert "oe_ratio" in dict(result.notes)["restated"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"correct": [1, 0], "threshold": 0.3}, "have no scores"),
        ({"correct": [1, 0], "maximize": "f1"}, "have no scores"),
        ({"correct": [1, 0], "cost_fn": [1, 2]}, "take no prices"),
        ({"y_true": [{"a"}, {"b"}], "y_pred": [{"a"}, {"a"}], "cost_fn": [1, 2]}, "one number"),
        ({"y_true": [0, 1], "y_score": [0.8, 0.1], "lower_is_positive": True, "metrics": "ece"}, "leave out lower"),
    ],
)
def test_a_refused_pair_names_a_remedy_that_applies(given, message):
    with pytest.raises(ff.InputError, match=message):
        ff.evaluate(**given)
