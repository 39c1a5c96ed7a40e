"""Clusters, prices for each row and multilabel rows give the same answers in parts as in memory."""

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array

import fourfold as ff
from fourfold.scale.memory import Budget
from fourfold.summaries import units

ONE, PAIR = {"y_true": "y", "y_score": "old"}, {"y_true": "y", "y_score": ["old", "new"]}
CLASS_MODELS = {"p": "p_*", "q": "q_*"}
JOBS = {
    "clusters": (ff.evaluate, {**ONE, "cluster": "many", "sample_weight": "w", "count": "n"}),
    "a few clusters, as text": (ff.evaluate, {**ONE, "cluster": "site", "metrics": ["auc", "f1"]}),
    "clusters of one": (ff.evaluate, {**ONE, "cluster": "id", "maximize": "f1", "metrics": "ap"}),
    "clusters across segments": (ff.evaluate, {**ONE, "cluster": "many", "by": "site", "metrics": ["auc", "recall"]}),
    "one cluster in a segment": (ff.evaluate, {**ONE, "cluster": "site", "by": "site", "metrics": "recall"}),
    "clusters compared": (ff.compare, {**PAIR, "cluster": "many", "by": "shop", "metrics": ["auc", "f1", "brier"]}),
    "clusters of classes": (ff.evaluate, {"y_true": "animal", "y_proba": "p_*", "cluster": "many"}),
    "clusters of labels": (ff.compare, {"y_true": "many", "y_pred": ["guess", "other_guess"], "cluster": "grade"}),
    "micro averages": (ff.compare, {"y_true": "animal", "y_proba": CLASS_MODELS, "metrics": "ap_micro", "by": "shop"}),
    "micro averages in clusters": (
        ff.evaluate,
        {"y_true": "animal", "y_logits": "p_*", "metrics": ["auc", "auc_micro"], "cluster": "many", "by": "shop"},
    ),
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


@pytest.mark.parametrize(("spoiled", "task"), [(None, "multiclass"), (0, "multilabel"), (1, "multilabel")])
def test_one_hot_truth_is_judged_by_every_row(spoiled, task, frame, same_in_parts):
    both = [frame["animal"].to_dummies().to_numpy().copy(), frame.select("^p_.*$").to_numpy().copy()]
    if spoiled is not None:
        both[spoiled][5000] = 1
    assert same_in_parts(ff.evaluate, both[0], y_score=both[1], metrics=["auc", "f1"])["task"] == task


@pytest.mark.parametrize("extra", [{"sample_weight": "w", "by": "shop"}, {"cluster": "many", "maximize": "f1"}])
def test_multilabel_scores(extra, frame, same_in_parts):
    columns = {keyword: frame.get_column(name, default=name) for keyword, name in extra.items()}
    same_in_parts(ff.evaluate, frame["y", "shop"].to_numpy(), y_score=frame["old", "new"].to_numpy(), **columns)


@pytest.mark.parametrize(("keyword", "column"), [("y_proba", "sample_weight"), ("y_logits", "cluster")])
def test_many_classes_are_compared(keyword, column, frame, same_in_parts):
    # Half the rows have one class, which is ranked in ranges. The others are ranked by their runs.
    truth, odds = (frame["many"] % 32 * frame["shop"]).to_numpy()[:2500], np.random.default_rng(0).random((2, 2500, 32))
    odds[:, np.arange(2500), truth] *= 2
    odds[1] = odds[1].round(1) + 0.1  # with ties
    models = dict(zip("ab", odds / odds.sum(2, keepdims=True), strict=True))
    extra = {column: frame["w" if column == "sample_weight" else "guess"][:2500]}
    same_in_parts(ff.compare, truth, **{keyword: models}, **extra, metrics=["auc", "ap", "roc_auc_ovo"])


def test_many_rare_labels_need_no_shuffle_by_score(same_in_parts, monkeypatch):
    monkeypatch.delattr("fourfold.scale.ranges._sorted_range")
    random = np.random.default_rng(0)
    truth = random.random((2500, 40)) < np.linspace(0, 0.05, 40)
    scores = np.rint(3 * truth + 4 * random.normal(size=truth.shape)).astype(int)
    same_in_parts(ff.evaluate, truth, y_score=scores, threshold=2)


def test_images_are_clusters(frame, same_in_parts):
    masks, scores = (frame[each].to_numpy().reshape(60, 10, 10) for each in ("y", "old"))
    same_in_parts(ff.evaluate, masks, y_score=scores, task="binary", metrics="auc")


def test_sparse_labels_compared(frame, same_in_parts):
    truth, first, second = (
        csr_array(frame[each].to_numpy()[:, None] % [2, 3, 7] == 0) for each in ("many", "guess", "n")
    )
    same_in_parts(ff.compare, truth, {"a": first, "b": second}, by=frame["shop"], metrics=["f1", "accuracy"])


def test_tags_in_a_file(frame, tmp_path, same_in_parts):
    tags = {"true": pl.format("{};{}", "site", "animal"), "said": pl.when(pl.col("id") > 2000).then("site")}
    frame.select(**tags).write_csv(tmp_path / "tags.csv")
    same_in_parts(ff.evaluate, "true", "said", data=tmp_path / "tags.csv", label_separator=";")


@pytest.mark.parametrize("keyword", ["cluster", "within"])
@pytest.mark.parametrize("scale", [1, -(2**53)])
def test_ids_in_a_file_may_be_any_whole_numbers(keyword, scale, frame, tmp_path, same_in_parts):
    # Only the last rows have ids that need more than a byte.
    ids = np.where(frame["id"] < 4000, frame["many"] % 100, frame["many"] * scale)
    frame.with_columns(unit=ids).write_parquet(path := tmp_path / "rows.parquet")
    same_in_parts(ff.evaluate, "y", y_score="old", data=path, metrics=["auc", "f1"], **{keyword: "unit"})


RESAMPLED = {
    "at a prevalence": (ff.compare, {**PAIR, "prevalence": 0.1, "metrics": "ap", "sample_weight": "w"}),
    "three models": (ff.compare, {**PAIR, "y_score": ["old", "new", "grade"], "metrics": "ks"}),
    "in clusters": (ff.evaluate, {**ONE, "cluster": "many", "metrics": "ks"}),
    "ordered classes": (
        ff.compare,
        {"y_true": "n", "y_pred": ["shop", "y"], "cluster": "many", "metrics": "kappa_quadratic"},
    ),
}


@pytest.mark.parametrize("few_rows", [100, 10_000])
@pytest.mark.parametrize("name", RESAMPLED)
def test_metrics_without_influences_are_resampled_alike(name, few_rows, frame, same_in_parts, monkeypatch):
    monkeypatch.setattr(units, "FEW_ROWS", few_rows)
    run, options = RESAMPLED[name]
    same_in_parts(run, data=frame, **options)


def test_random_groups_give_about_the_interval_of_the_rows(frame, monkeypatch):
    def width():
        found = ff.evaluate(data=frame, **ONE, cluster="many", metrics="ks")["ks"]
        return found.high - found.low

    of_rows = width()
    monkeypatch.setattr(units, "FEW_ROWS", 100)
    assert 0.8 < width() / of_rows < 1.25
