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
    assert str(result).startswith("strong is the best of 3 models")


@pytest.mark.parametrize("keyword", ["y_score", "y_pred"])
@pytest.mark.parametrize("interval", ["auto", "delong", "bootstrap"])
def test_identical_models(keyword, interval):
    outputs = WEAK if keyword == "y_score" else WEAK > 0.5
    result = ff.compare(TRUTH, **{keyword: {"a": outputs, "b": outputs.copy()}}, interval=interval)
    assert {(each.value, each.p_value, each.verdict) for each in result.differences} == {(0, 1, "inconclusive")}


def test_holm_covers_the_models_and_apart_from_them_the_segments():
    options = {"y_score": {"weak": WEAK, "strong": STRONG, "twin": TWIN}, "metrics": "roc_auc"}
    result = ff.compare(TRUTH, by=SITE, **options)
    assert result.differences == ff.compare(TRUTH, **options).differences
    for family in ([result], result.groups):
        tests = sorted((each for part in family for each in part.differences), key=lambda each: each.p_value)
        by_hand = [min(1, (len(tests) - rank) * each.p_value) for rank, each in enumerate(tests)]
        assert [each.p_adjusted for each in tests] == pytest.approx(np.maximum.accumulate(by_hand))
    assert "6 tests in the segments" in result.family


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


@pytest.mark.parametrize("design", [{}, {"sample_weight": np.exp(NOISE[2])}, {"count": SITE + 1}])
@pytest.mark.parametrize("scores", [STRONG, STRONG.round(1)], ids=["distinct", "tied"])
def test_a_segment_is_reported_as_it_would_be_alone(scores, design):
    """Their sizes run from one row to hundreds, and some hold one class."""
    segment = (np.abs(NOISE[0]) ** 2 * 8).astype(int)
    for group in ff.evaluate(TRUTH, y_score=scores, by=segment, **design).groups:
        own = segment == group.by["by"]
        if own.sum() == 1 and "sample_weight" in design:
            continue  # alone, a single weight is no design
        alone = ff.evaluate(TRUTH[own], y_score=scores[own], **{name: each[own] for name, each in design.items()})
        assert (group.rows, group.prevalence) == (alone.rows, pytest.approx(alone.prevalence))
        np.testing.assert_allclose(group.confusion, alone.confusion)
        assert set(group.notes) <= set(alone.notes)
        for name, estimate in alone.metrics.items():
            assert group[name] == pytest.approx(estimate, nan_ok=True, abs=1e-9), name


def test_segments_go_by_the_stated_prevalence():
    """The same model everywhere, so only the share of positives in the sample tells the sites apart."""
    site = np.where(TRUTH, SITE > 0, SITE == 0)
    options = {"y_score": STRONG, "by": site, "cost_fn": 20, "threshold": 0.5}
    assert [group.differs for group in ff.evaluate(TRUTH, **options).groups] == ["worse", "better"]
    restated = ff.evaluate(TRUTH, **options, prevalence=0.01)
    assert [group.differs for group in restated.groups] == [None, None]
    assert f"{restated.groups[0].expected['cost'].value:.3f}" in str(restated)


def test_segments_spelt_two_ways_get_a_note():
    report = ff.evaluate(TRUTH, y_score=STRONG, by={"sex": np.array(["man", "Man", "woman"])[SITE]})
    assert "'Man', 'man' count as different values of sex" in str(report.notes)


def test_the_verdict_goes_by_the_goal_that_a_bound_implies():
    result = ff.compare(TRUTH, y_score={"weak": WEAK, "strong": STRONG}, subject_to="flag_rate<=5%", prevalence=0.1)
    own = result.difference("recall")
    assert result.lead == "recall"
    assert (own.of_baseline, own.of_model) == tuple(each.expected["recall"].value for each in result.reports.values())


def test_each_model_may_have_its_own_threshold():
    models = {"weak": WEAK, "strong": STRONG}
    expected = ff.recall(TRUTH, STRONG >= 0.7) - ff.recall(TRUTH, WEAK >= 0.4)
    for threshold in ({"strong": 0.7, "weak": 0.4}, [0.4, 0.7]):
        assert ff.compare(TRUTH, y_score=models, threshold=threshold).difference("recall").value == expected
    with pytest.raises(ff.InputError, match="one for each model"):
        ff.compare(TRUTH, y_score=models, threshold={"weak": 0.4, "new": 0.7})
    with pytest.raises(ff.InputError, match="Give one number"):
        ff.evaluate(TRUTH, y_score=WEAK, threshold=[0.4, 0.7])


@pytest.mark.parametrize("weighted", [False, True])
def test_clusters_of_one_row_change_nothing_across_many_slabs(weighted):
    """Clusters look each row up, and independent rows do not."""
    random = np.random.default_rng(0)
    truth = random.random(300_000) < 0.2
    options = {"y_score": truth + random.normal(size=len(truth)), "metrics": ["roc_auc", "average_precision"]}
    options["sample_weight"] = random.lognormal(0, 0.3, len(truth)) if weighted else None
    plain, clustered = ff.evaluate(truth, **options), ff.evaluate(truth, **options, cluster=np.arange(len(truth)))
    for name, tolerance in (("roc_auc", 1e-7), ("average_precision", 2e-5)):  # the second comes from the outline
        assert clustered[name][:3] == pytest.approx(plain[name][:3], abs=tolerance)


@pytest.mark.parametrize("interval", ["auto", "delong", "bootstrap"])
def test_one_cluster_settles_nothing(interval):
    options = {"by": SITE, "cluster": SITE, "interval": interval, "metrics": ["auc", "brier", "f1", "accuracy", "ks"]}
    result = ff.compare(TRUTH, y_score={"weak": WEAK, "strong": STRONG}, **options)
    assert {(each.verdict, each.p_value) for group in result.groups for each in group.differences} == {
        ("inconclusive", 1)
    }
    for group in result.reports["weak"].groups:
        assert group.too_small
        assert all(each.low < 0.01 and each.high > 0.99 for each in group.metrics.values())


def test_labels_beside_scores_with_a_threshold():
    result = ff.compare(TRUTH, y_pred={"rule": WEAK > 0.5}, y_score={"model": STRONG}, threshold={"model": 0.7})
    assert result.difference("f1").of_model == ff.f1(TRUTH, STRONG >= 0.7)


def test_a_gate_on_a_loss_says_that_it_bounds_a_rise():
    result = ff.check(TRUTH, y_score=STRONG, baseline=WEAK, max_drop={"log_loss": 0.01, "roc_auc": 0.01})
    assert "log_loss rise <= 0.01" in str(result)
    assert "roc_auc drop <= 0.01" in str(result)


def test_a_check_takes_its_metrics_from_an_iterator():
    checked = ff.check(TRUTH, y_score=WEAK, min={"recall": 0.1}, metrics=iter(["f1", "mcc"]))
    assert checked.to_dict() == ff.check(TRUTH, y_score=WEAK, min={"recall": 0.1}, metrics=["f1", "mcc"]).to_dict()
    assert list(checked.report.metrics) == ["recall", "f1", "mcc"]
