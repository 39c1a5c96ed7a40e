"""Folds, repeats and groups of rows in parts give the answers of rows in memory."""

import numpy as np
import polars as pl
import pytest

import fourfold as ff

ONE = {"y_true": "y", "y_score": "old", "metrics": ["roc_auc", "f1"]}
PAIR = {"y_true": "y", "y_score": ["old", "new"], "metrics": ["roc_auc", "f1", "brier"]}
JOBS = {
    "folds": (ff.evaluate, {"y_true": "y", "y_score": "old", "fold": "fold", "repeat": "shop"}),
    "classes": (ff.evaluate, {"y_true": "animal", "y_proba": "p_*", "fold": "shop", "metrics": ["f1", "auc"]}),
    "seeds": (ff.compare, {**PAIR, "metrics": ["auc", "ece"], "repeat": "shop", "sample_weight": "w"}),
    "segments and clusters": (ff.compare, {**PAIR, "fold": "fold", "by": "shop", "cluster": "many"}),
    "within": (ff.evaluate, {"y_true": "y", "y_score": "old", "within": "many", "count": "n"}),
    "within segments": (ff.compare, {**PAIR, "within": "many", "by": "shop"}),
    "a threshold by folds": (ff.evaluate, {**ONE, "fold": "fold", "repeat": "shop", "maximize": "f1", "by": "shop"}),
    "a threshold by seeds": (ff.compare, {**PAIR, "metrics": "f1", "repeat": "shop", "maximize": "f1"}),
    "a threshold within": (ff.evaluate, {**ONE, "within": "many", "subject_to": "recall>=0.8"}),
    "groups in clusters": (ff.evaluate, {**ONE, "within": "many", "cluster": "town", "by": "shop"}),
    "clusters in groups": (ff.evaluate, {**ONE, "within": "town", "cluster": "many"}),
    "rows in several folds": (ff.evaluate, {**ONE, "fold": "fold", "row_id": "guess"}),
    "gate": (ff.check, {"y_true": "y", "y_score": "old", "within": "many", "min": {"roc_auc": 0.76}}),
}


@pytest.fixture(scope="module")
def path(frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("groups") / "rows.parquet"
    fold = pl.Series(np.array(["c", "a", "b"])[np.arange(len(frame)) // 2000])
    frame.with_columns(fold=fold, town=pl.col("many") % 47).write_parquet(path)
    return path


@pytest.mark.parametrize("name", JOBS)
def test_the_whole_result_is_that_of_memory(name, path, shrink, assert_same):
    run, options = JOBS[name]
    expected = run(data=path, **options).to_dict(curves=True)
    shrink()
    assert_same(run(data=path, **options).to_dict(curves=True), expected)


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"fold": "id"}, "More than 1,000 folds need all the rows in one memory"),
        ({"within": "many", "cluster": "site"}, "cut across"),
        ({"within": "many", "fold": "fold"}, "each say what to average over"),
    ],
)
def test_what_is_refused(options, says, path, shrink):
    shrink()
    with pytest.raises(ff.InputError, match=says):
        ff.evaluate("y", y_score="old", data=path, **options)


def test_a_clustered_band_that_ends_in_a_step_is_that_of_memory(path, shrink, assert_same):
    options = {"y_true": "y", "y_score": "new", "cluster": "many", "data": path}
    expected = ff.evaluate(**options).to_dict(curves=True)
    shrink()
    assert_same(ff.evaluate(**options).to_dict(curves=True), expected)
