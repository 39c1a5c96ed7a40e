"""What must change nothing, run over every metric of the catalogue and over whole reports."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pytest

import fourfold as ff
from fourfold.metrics.catalogue import CATALOGUE, find_metric

pytestmark = pytest.mark.filterwarnings("ignore::fourfold.UndefinedMetricWarning")


class Sample(NamedTuple):
    truth: np.ndarray
    predicted: np.ndarray
    scores: np.ndarray
    counts: np.ndarray

    def take(self, rows):
        return Sample(*(each[rows] for each in self))


def sample(seed, classes, rows=None):
    random = np.random.default_rng(seed)
    truth = np.append(np.arange(classes), random.integers(classes, size=rows or random.integers(1, 40)))
    odds = np.ceil(4 * random.random((len(truth), classes)) + 2 * np.eye(classes)[truth])
    proba = odds / odds.sum(1, keepdims=True)
    return Sample(truth, proba.argmax(1), proba[:, 1] if classes == 2 else proba, random.integers(1, 4, len(truth)))


def value(name, rows, **options):
    metric = CATALOGUE[name]
    if rows.scores.ndim == 2 and getattr(metric, "proportion", 0) != 0 and metric.table is None:
        options["average"] = "macro"
    return getattr(ff, name)(rows.truth, rows.predicted if metric.needs == "labels" else rows.scores, **options)


CASES = [
    (name, classes)
    for name in CATALOGUE
    for classes in (2, 4)
    if (name, classes) not in (("top_k_accuracy", 2), ("cost", 4), ("baseline_cost", 4), ("net_benefit", 4))
]


@pytest.mark.parametrize(("name", "classes"), CASES)
def test_metric_laws(name, classes):
    for seed in range(6):
        rows = sample(seed, classes)
        before, size = [each.copy() for each in rows], len(rows.truth)
        plain = pytest.approx(value(name, rows), nan_ok=True, abs=1e-12)
        weighted = pytest.approx(value(name, rows, sample_weight=rows.counts), nan_ok=True, abs=1e-12)

        assert value(name, rows.take(np.random.default_rng(seed).permutation(size))) == plain, "row order"
        names = np.array(list("dbca"))[:classes]
        renamed = rows._replace(truth=names[rows.truth], predicted=names[rows.predicted])
        assert value(name, renamed, labels=names, pos_label="b" if classes == 2 else None) == plain, "renamed labels"
        for scale in (1e-300, 0.1, 1e300):
            assert value(name, rows, sample_weight=rows.counts * scale) == weighted, "weight scale"
        repeated = value(name, rows.take(np.arange(size).repeat(rows.counts)))
        assert value(name, rows, count=rows.counts) == pytest.approx(repeated, nan_ok=True, abs=1e-12), "counts"
        padded = rows.take(np.append(np.arange(size), 0))
        padded.truth[-1], padded.scores[-1] = 99, np.nan
        assert value(name, padded, sample_weight=[1] * size + [0]) == plain, "weight 0"

        assert not value(name, rows) < CATALOGUE[name].low - 1e-12
        assert not value(name, rows) > CATALOGUE[name].high + 1e-12
        for after, original in zip(rows, before, strict=True):
            np.testing.assert_array_equal(after, original)


def numbers(report):
    parts = [report, *sorted(report.groups, key=lambda group: str(group.by)), *report.classes.values()]
    return np.array([estimate[:3] for part in parts for estimate in part.metrics.values()])


def report_of(rows, **options):
    return ff.evaluate(rows.truth, y_score=rows.scores, by=rows.counts % 2, **options)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("seed", range(3))
def test_report_laws(classes, seed):
    rows = sample(seed, classes, 150)
    size = len(rows.truth)

    def same(first, second):
        np.testing.assert_allclose(numbers(first), numbers(second), atol=1e-7)

    same(report_of(rows), report_of(rows.take(np.random.default_rng(seed).permutation(size))))
    same(report_of(rows, count=rows.counts), report_of(rows.take(np.arange(size).repeat(rows.counts))))
    for scale in (1e-200, 3.0, 1e200):
        same(report_of(rows, sample_weight=rows.counts), report_of(rows, sample_weight=rows.counts * scale))
    same(report_of(rows), report_of(rows, sample_weight=np.full(size, 0.37)))
    assert report_of(rows, sample_weight=np.full(size, 0.37)).confusion.sum() == pytest.approx(0.37 * size)
    for group in report_of(rows).groups:
        own = rows.take(rows.counts % 2 == group.by["by"])
        alone = ff.evaluate(own.truth, y_score=own.scores, metrics=list(group.metrics))
        np.testing.assert_allclose([each[:3] for each in group.metrics.values()], numbers(alone)[: len(alone.metrics)])


DESIGNS = {
    "independent": lambda rows: {},
    "weights": lambda rows: {"sample_weight": rows.counts},
    "clusters": lambda rows: {"cluster": np.arange(len(rows.truth)) // 3},
    "both": lambda rows: {"sample_weight": rows.counts, "cluster": np.arange(len(rows.truth)) // 3},
}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("options", [{}, {"interval": "bootstrap", "resamples": 50}], ids=["auto", "bootstrap"])
def test_every_metric_has_an_interval_around_it_and_in_range(design, classes, options):
    metrics = [name for name, own in CASES if own == classes]
    for rows in (sample(0, classes, 60), sample(1, classes, 2)):
        perfect = rows._replace(scores=np.eye(classes)[rows.truth][:, 1 if classes == 2 else slice(None)])
        for each in (rows, perfect):
            report = report_of(each, metrics=metrics, **DESIGNS[design](rows), **options)
            assert report.to_json()
            for part in (report, *report.groups, *report.classes.values()):
                for name, (own, low, high, method, reason) in part.metrics.items():
                    metric = find_metric(name)
                    if own != own:
                        assert reason, name
                    elif np.isfinite(own) and part is report and metric.high < np.inf:
                        assert metric.low <= low <= own <= high <= metric.high, name
                        assert (low < high, method != "none") == (True, True), name


def _large_report():
    random = np.random.default_rng(0)
    truth = random.random(400_000) < 0.3
    scores = 1 / (1 + np.exp(-random.normal(size=len(truth)) - truth))
    return ff.evaluate(truth, y_score=scores, sample_weight=random.random(len(truth)), cost_fn=3).to_dict()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_threads_and_forks_change_nothing():
    reports = []
    try:
        for threads in (1, 2, 5):
            ff.set_threads(threads)
            reports.append(_large_report())
        with ThreadPoolExecutor(3) as pool:
            reports += pool.map(lambda _: _large_report(), range(3))
        if "fork" in multiprocessing.get_all_start_methods():
            context = multiprocessing.get_context("fork")
            results = context.Queue()
            child = context.Process(target=lambda: results.put(_large_report()), daemon=True)
            child.start()
            reports.append(results.get(timeout=60))
            child.join()
    finally:
        ff.set_threads(None)
    assert all(report == reports[0] for report in reports)


def test_functions_and_results_can_be_pickled():
    rows = sample(0, 2, 50)
    assert pickle.loads(pickle.dumps(ff.f1)) is ff.f1
    for result in (report_of(rows, cost_fn=2), ff.compare(rows.truth, y_score={"a": rows.scores, "b": rows.counts})):
        assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
