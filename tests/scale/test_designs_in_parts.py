"""Clusters, prices for each row and multilabel rows give the same answers in parts as in memory."""

import numpy as np
import pytest

import fourfold as ff
from fourfold.scale.memory import Budget
from fourfold.summaries import units

ONE, PAIR = {"y_true": "y", "y_score": "old"}, {"y_true": "y", "y_score": ["old", "new"]}
JOBS = {
    "clusters": (ff.evaluate, {**ONE, "cluster": "many", "sample_weight": "w", "count": "n"}),
    "a few clusters, as text": (ff.evaluate, {**ONE, "cluster": "site", "metrics": ["auc", "f1"]}),
    "clusters of one": (ff.evaluate, {**ONE, "cluster": "id", "maximize": "f1", "metrics": "ap"}),
    "clusters across segments": (ff.evaluate, {**ONE, "cluster": "many", "by": "site", "metrics": ["auc", "recall"]}),
    "one cluster in a segment": (ff.evaluate, {**ONE, "cluster": "site", "by": "site", "metrics": "recall"}),
    "clusters compared": (ff.compare, {**PAIR, "cluster": "many", "by": "shop", "metrics": ["auc", "f1", "brier"]}),
    "prices": (ff.evaluate, {**ONE, "cost_fn": "w", "by": "site", "metrics": ["cost", "recall"]}),
    "prices, ties and a bound": (
        ff.evaluate,
        {"y_true": "y", "y_score": "grade", "cost_fn": "w", "cost_fp": "n", "count": "n", "subject_to": "recall>=0.8"},
    ),
    "prices compared": (ff.compare, {**PAIR, "cost_fp": "w", "metrics": ["cost", "accuracy"]}),
}


@pytest.fixture
def same_in_parts(shrink, assert_same):
    def check(run, *arrays, **options):
        expected = run(*arrays, **options).to_dict(curves=True)
        shrink(1024)
        assert_same(run(*arrays, **options).to_dict(curves=True), expected)
        return expected

    return check


@pytest.mark.parametrize("name", JOBS)
def test_the_whole_result_is_that_of_memory(name, parquet, same_in_parts):
    run, options = JOBS[name]
    same_in_parts(run, data=parquet, **options)


@pytest.mark.parametrize("extra", [{"cluster": "id"}, {"cost_fn": "w"}])
def test_many_units_are_resampled_in_the_same_groups(extra, frame, monkeypatch, same_in_parts):
    monkeypatch.setattr(units, "FEW_ROWS", 100)
    same_in_parts(ff.compare, data=frame, **PAIR, maximize="cost", metrics=["auc", "cost"], **extra)


def test_groups_of_units_are_random_whatever_their_order():
    groups = units.unit_numbers(ff.inputs.rows.Rows(None, np.zeros(1 << 19, bool)), 0, 1 << 19)
    halves = np.bincount(2 * groups + np.arange(len(groups)) % 2)
    assert 0.8 < halves.var() / halves.mean() < 1.2  # as for Poisson counts


def test_numbers_and_text_as_clusters(frame, same_in_parts):
    keys = np.array([each if each < 150 else f"k{each}" for each in frame["many"]], object)
    same_in_parts(ff.evaluate, frame["y"], y_score=frame["old"], cluster=keys, maximize="f1", metrics="auc")


def test_a_cluster_that_cannot_fit_is_refused(frame, shrink, monkeypatch):
    shrink()
    monkeypatch.setattr("fourfold.scale.spilling.budget_within", lambda *_: Budget(10**9, 10**6))
    with pytest.raises(ff.InputError, match="rows have 'north' as their cluster"):
        ff.evaluate(data=frame, **ONE, cluster="site")


def test_images_are_clusters(frame, same_in_parts):
    masks, scores = (frame[each].to_numpy().reshape(60, 10, 10) for each in ("y", "old"))
    same_in_parts(ff.evaluate, masks, y_score=scores, task="binary", metrics="auc")
