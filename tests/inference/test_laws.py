"""What holds for every default interval, whatever the rows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fourfold as ff
from fourfold.metrics.catalogue import CATALOGUE


def sample(rows, classes=2):
    random = np.random.default_rng(3)
    truth = np.arange(rows) % classes
    odds = np.exp(np.eye(classes)[truth] + random.normal(size=(rows, classes)))
    return truth, odds / odds.sum(1, keepdims=True), random.lognormal(size=rows), random.integers(0, 25, rows)


def figures(report):
    own = [each[:3] for part in (report.metrics, report.expected) for each in part.values()]
    return np.append(own, report.baseline_p_value)


TASKS = pytest.mark.parametrize(("classes", "options"), [(2, {}), (2, {"maximize": "f1"}), (3, {})])


@TASKS
def test_counts_are_repeats(classes, options):
    truth, scores, weight, _ = sample(300, classes)
    count = 1 + np.arange(300) % 4
    for weights in (None, weight):
        counted = ff.evaluate(truth, y_proba=scores, count=count, sample_weight=weights, **options)
        repeats = None if weights is None else weights.repeat(count)
        repeated = ff.evaluate(truth.repeat(count), y_proba=scores.repeat(count, 0), sample_weight=repeats, **options)
        assert figures(counted) == pytest.approx(figures(repeated), rel=1e-5)


@TASKS
@pytest.mark.parametrize("clustered", [False, True])
def test_order_and_the_scale_of_weights_change_nothing(classes, options, clustered):
    truth, scores, weight, cluster = sample(300, classes)

    def report(order, scale):
        design = {"sample_weight": scale * weight[order], "cluster": cluster[order] if clustered else None}
        return ff.evaluate(truth[order], y_proba=scores[order], **design, **options)

    plain = figures(report(np.arange(300), 1))
    for scale in (1e-9, 37.0):
        assert figures(report(np.random.default_rng(0).permutation(300), scale)) == pytest.approx(plain, rel=1e-5)


def test_clusters_of_one_row_cost_little():
    truth, scores, _, _ = sample(40)
    plain, clustered = (ff.evaluate(truth, y_proba=scores, cluster=each) for each in (None, np.arange(40)))
    for name in ("roc_auc", "average_precision", "mcc", "brier"):
        assert clustered[name][1:3] == pytest.approx(plain[name][1:3], abs=0.025)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("weighted", "flawless"), [(False, False), (True, False), (False, True)])
def test_copying_each_clusters_rows_changes_no_interval(classes, weighted, flawless):
    """But for precision at k, whose value depends on the number of rows."""
    truth, scores, weight, cluster = sample(120, classes)
    scores = (scores + 9 * np.eye(classes)[truth]) / 10 if flawless else scores
    rival = (scores + np.roll(scores, 1, 0) / 4) / 1.25
    skipped = {"precision_at_k"} | ({"top_k_accuracy"} if classes == 2 else {"cost", "baseline_cost", "net_benefit"})
    names = [name for name in CATALOGUE if name not in skipped]

    def intervals(rows):
        design = {"cluster": cluster[rows], "sample_weight": weight[rows] if weighted else None}
        result = ff.compare(truth[rows], y_proba={"old": scores[rows], "new": rival[rows]}, metrics=names, **design)
        report = result.reports["old"]
        parts = {None: report, **report.classes}
        found = {(label, name): each[:3] for label, part in parts.items() for name, each in part.metrics.items()}
        return found | {each.metric: (each.low, each.high, each.p_value) for each in result.differences}

    once, copied = intervals(np.arange(120)), intervals(np.arange(120).repeat(7))
    assert [key for key in once if not np.allclose(once[key], copied[key], 1e-5, 1e-8, equal_nan=True)] == []


def test_a_heavy_stratum_warns_of_misses_not_seen():
    """Low scores were sampled at 1 in 50, so one more miss would weigh as much as all the positives found."""
    truth, flagged = np.repeat([1, 0, 0], [50, 50, 100]), np.repeat([1, 1, 0], [50, 50, 100])
    assert ff.evaluate(truth, flagged, sample_weight=np.where(flagged, 1, 50))["recall"].low < 0.5
    assert ff.evaluate(truth, flagged, sample_weight=np.where(truth, 1, 50))["recall"].low > 0.9


ROW = st.tuples(st.booleans(), st.sampled_from([0, 0.2, 0.5, 0.9, 1]), st.sampled_from([0.01, 1, 5]), st.integers(0, 3))


@given(st.lists(ROW, min_size=1, max_size=12), st.booleans(), st.booleans())
def test_intervals_hold_the_value_stay_in_range_and_have_width(rows, weighted, clustered):
    truth, scores, weight, cluster = map(np.array, zip(*rows, strict=True))
    design = {"sample_weight": weight if weighted else None, "cluster": cluster if clustered else None}
    report = ff.evaluate(truth, y_score=scores, **design)
    assert 0 <= report.baseline_p_value <= 1
    for name, own in report.metrics.items():
        if np.isfinite(own.value):
            assert report.about[name].low <= own.low <= own.value <= own.high <= report.about[name].high, name
            assert own.low < own.high or truth.all() or not truth.any(), name
