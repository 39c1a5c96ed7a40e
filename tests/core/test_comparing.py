"""Comparisons, segments and the gate."""

import numpy as np
import pytest
import scipy.special

import fourfold as ff

RANDOM = np.random.default_rng(3)
TRUTH = RANDOM.random(1200) < 0.4
NOISE, SITE = RANDOM.normal(size=(3, 1200)), np.arange(1200) % 3
WEAK, STRONG, TWIN = (
    scipy.special.expit(n + shift * (2 * TRUTH - 1)) for n, shift in zip(NOISE, (0.4, 1, 0.4), strict=True)
)


def test_verdicts_follow_each_metrics_direction():
    result = ff.compare(TRUTH, y_score={"weak": WEAK, "strong": STRONG, "twin": TWIN})
    for metric in ("auc", "f1", "fpr", "brier"):
        own = result.difference(metric, "strong")
        assert own.value == pytest.approx(result.reports["strong"][metric].value - result.reports["weak"][metric].value)
        assert (own.verdict, own.low < own.value < own.high) == ("better", True)
    assert ff.compare(TRUTH, y_score={"strong": STRONG, "weak": WEAK}).difference("log_loss").verdict == "worse"
    twin = result.difference("roc_auc", "twin")
    assert (twin.verdict, twin.rows_needed > 1200) == ("inconclusive", True)
    assert str(result).startswith("strong is better than weak")


@pytest.mark.parametrize("keyword", ["y_score", "y_pred"])
@pytest.mark.parametrize("interval", ["auto", "delong", "bootstrap"])
def test_identical_models(keyword, interval):
    outputs = WEAK if keyword == "y_score" else WEAK > 0.5
    result = ff.compare(TRUTH, **{keyword: {"a": outputs, "b": outputs.copy()}}, interval=interval)
    assert {(each.value, each.p_value, each.verdict) for each in result.differences} == {(0, 1, "inconclusive")}


def test_holm_covers_models_and_segments():
    result = ff.compare(TRUTH, y_score={"weak": WEAK, "strong": STRONG, "twin": TWIN}, by=SITE, metrics="roc_auc")
    tests = sorted(
        (each for part in (result, *result.groups) for each in part.differences), key=lambda each: each.p_value
    )
    by_hand = np.maximum.accumulate([min(1, (8 - rank) * each.p_value) for rank, each in enumerate(tests)])
    assert [each.p_adjusted for each in tests] == pytest.approx(by_hand)
    assert "8 tests" in result.family


def test_copies_within_a_cluster_add_no_certainty():
    def width(result):
        return result.difference("roc_auc").high - result.difference("roc_auc").low

    rows = np.arange(1200).repeat(5)
    copies = {"y_true": TRUTH[rows], "y_score": {"a": WEAK[rows], "b": TWIN[rows]}, "interval": "delong"}
    once = width(ff.compare(TRUTH, y_score={"a": WEAK, "b": TWIN}, interval="delong"))
    assert width(ff.compare(**copies, cluster=rows)) == pytest.approx(once)
    assert width(ff.compare(**copies)) == pytest.approx(once / 5**0.5, rel=0.01)


def test_each_model_gets_its_own_threshold():
    result = ff.compare(TRUTH, y_score={"a": WEAK, "b": 100 * WEAK}, cost_fn=3)
    assert result.reports["b"].threshold == 100 * result.reports["a"].threshold
    assert (result.lead, result.difference("cost").value) == ("cost", 0)


def test_a_real_crossing_is_told_from_noise():
    random = np.random.default_rng(1)
    truth = random.random(4000) < 0.5
    narrow, wide = (
        np.where(truth, 1 + spread * random.normal(size=4000), random.normal(size=4000)) for spread in (0.5, 2)
    )
    (real,) = ff.compare(truth, y_score={"narrow": narrow, "wide": wide}).dominance
    assert (real.beyond_noise, real.crossings[0].fpr) == (True, pytest.approx(0.16, abs=0.03))
    assert ff.compare(TRUTH, y_score={"a": WEAK, "b": TWIN}).dominance[0].beyond_noise is False


@pytest.mark.parametrize("design", [{}, {"cluster": np.arange(1200) // 4, "sample_weight": SITE + 1}])
def test_class_probabilities_and_multilabel(design):
    classes = RANDOM.integers(3, size=1200)
    logits = {name: NOISE.T + shift * np.eye(3)[classes] for name, shift in (("a", 0.5), ("b", 1.5))}
    many = ff.compare(classes, y_proba={k: scipy.special.softmax(v, axis=1) for k, v in logits.items()}, **design)
    multilabel = ff.compare(
        np.eye(3)[classes], y_score={k: scipy.special.expit(v) for k, v in logits.items()}, **design
    )
    for result in (many, multilabel):
        assert {result.difference(name).verdict for name in ("f1", "roc_auc", "log_loss", "f1_micro")} == {"better"}


def test_segments_come_worst_first_and_the_odd_one_is_flagged():
    site = np.where(np.arange(1200) < 8, "tiny", np.array(list("abc"))[SITE])
    report = ff.evaluate(TRUTH, y_score=np.where(site == "b", WEAK, STRONG), by={"site": site})
    judged = [group for group in report.groups if not group.too_small]
    assert (judged[0].by, judged[0].differs, len(judged)) == ({"site": "b"}, "worse", 3)
    assert sum(group.rows for group in report.groups) == 1200
    assert [group.differs for group in ff.evaluate(TRUTH, y_score=STRONG, by=SITE).groups] == [None] * 3


def test_a_segment_with_clusters_is_judged_as_it_would_be_alone():
    cluster = np.arange(1200) // 7
    for group in ff.evaluate(TRUTH, y_score=WEAK, by=SITE, cluster=cluster).groups:
        own = group.by["by"] == SITE
        alone = ff.evaluate(TRUTH[own], y_score=WEAK[own], cluster=cluster[own])
        for name in ("roc_auc", "f1", "brier"):
            assert group[name][:3] == pytest.approx(alone[name][:3])


def test_several_columns_give_their_combinations():
    report = ff.evaluate(TRUTH, y_score=STRONG, by={"site": SITE, "late": np.arange(1200) >= 900})
    sizes = {tuple(group.by.values()): group.rows for group in report.groups}
    assert sizes == {(site, late): 100 if late else 300 for site in range(3) for late in (False, True)}


@pytest.mark.parametrize(
    ("end", "nudge", "status"), [("low", -1, "pass"), ("value", 0, "inconclusive"), ("high", 1, "fail")]
)
def test_the_gate_decides_on_the_interval(end, nudge, status):
    bound = getattr(ff.evaluate(TRUTH, y_score=STRONG)["recall"], end) + 1e-6 * nudge
    assert ff.check(TRUTH, y_score=STRONG, min={"recall": bound}).status == status
    assert ff.check(TRUTH, y_score=STRONG, max={"fnr": 1 - bound}).status == status
    settled = ff.check(TRUTH, y_score=STRONG, min={"recall": bound}, inconclusive="fail")
    assert bool(settled) == (status == "pass")


@pytest.mark.parametrize("metric", ["roc_auc", "log_loss"])
def test_a_drop_against_the_baseline(metric):
    pairs = {"pass": (STRONG, WEAK), "fail": (WEAK, STRONG), "inconclusive": (WEAK, TWIN)}
    for status, (model, baseline) in pairs.items():
        assert ff.check(TRUTH, y_score=model, baseline=baseline, max_drop={metric: 0.001}).status == status
    assert ff.check(TRUTH, y_score=WEAK, baseline=WEAK, max_drop={metric: 0}).passed


def test_an_undefined_metric_never_passes():
    assert not ff.check([0] * 50, [0] * 50, min={"recall": 0}, inconclusive="pass")
    assert not ff.check([0, 1] * 50, [0] * 100, max={"fdr": 0.5}, inconclusive="pass")


def test_the_gate_holds_in_every_segment_and_on_new_rows():
    scores = np.where(SITE == 1, WEAK, STRONG)
    assert ff.check(TRUTH, y_score=scores, min={"roc_auc": 0.8}).passed
    result = ff.check(TRUTH, y_score=scores, min={"roc_auc": 0.8}, by={"site": SITE})
    assert [each.by for each in result.conditions if each.status == "fail"] == [{"site": 1}]
    assert ff.check(TRUTH, y_score=STRONG, min={"precision": 0.5}, prevalence=0.01).status == "fail"
