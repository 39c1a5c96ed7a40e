"""Rows that look repeated are never taken as independent in silence, and ordinary rows are left in peace."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GroupKFold, RepeatedStratifiedKFold, ShuffleSplit, cross_val_score
from sklearn.multiclass import OutputCodeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import fourfold as ff

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.random(100) < 0.4
CASE, REPEAT = np.tile(np.arange(100), 3), np.arange(3).repeat(100)
FOLD = np.concatenate([RANDOM.permutation(100) % 5 for _ in range(3)])
SCORE = 1 / (1 + np.exp(-RANDOM.normal(TRUTH)[CASE] - RANDOM.normal(0, 0.3, 300)))
PRED = SCORE > 0.5


def table(**columns):
    return pd.DataFrame(columns).sample(frac=1, random_state=0)


def warnings_of(result):
    return [note.message for note in result.notes if note.code == "repeated_rows"]


LAYOUTS = {
    "plain": table(y_true=TRUTH[CASE], y_pred=PRED, Fold=FOLD, seed=REPEAT),
    "caret": table(
        pred=PRED,
        obs=TRUTH[CASE],
        rowIndex=CASE,
        Resample=[f"Fold{f}.Rep{r}" for f, r in zip(FOLD, REPEAT, strict=True)],
    ),
    "tidymodels": table(
        id=[f"Repeat{r}" for r in REPEAT],
        id2=[f"Fold{f}" for f in FOLD],
        pred=PRED,
        truth=TRUTH[CASE],
        **{".row": CASE},
    ),
    "mlr3": table(row_ids=CASE, truth=TRUTH[CASE], response=PRED, iteration=5 * REPEAT + FOLD),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_conventional_columns_are_used_when_none_is_named(layout, tmp_path):
    expected = ff.evaluate(TRUTH[CASE], PRED, fold=FOLD, repeat=REPEAT)["accuracy"]
    LAYOUTS[layout].to_csv(tmp_path / "rows.csv", index=False)
    for data in (LAYOUTS[layout], tmp_path / "rows.csv"):
        report = ff.evaluate(data=data)
        assert report["accuracy"][:3] == pytest.approx(expected[:3])
        assert "fold" in report.source.guessed
        assert not warnings_of(report)


def test_conventional_columns_are_pointed_out_when_others_are_named():
    (message,) = warnings_of(ff.evaluate("y_true", "y_pred", data=LAYOUTS["plain"]))
    assert "fold='Fold' and repeat='seed'" in message
    assert "repeat='seed'" in warnings_of(ff.evaluate("y_true", "y_pred", fold="Fold", data=LAYOUTS["plain"]))[0]
    assert not warnings_of(ff.evaluate("y_true", "y_pred", fold="Fold", repeat="seed", data=LAYOUTS["plain"]))


def test_ids_that_recur_get_a_note_unless_they_are_the_clusters():
    rows = table(y=TRUTH[CASE], score=SCORE, id=CASE, name=CASE)
    assert "100 ids in 300 rows" in warnings_of(ff.evaluate("y", y_score="score", data=rows))[0]
    assert warnings_of(ff.evaluate(rows.y, y_score=rows.score, row_id=rows.name))
    assert len(warnings_of(ff.compare("y", y_score=["score", "name"], data=rows))) == 1
    assert not warnings_of(ff.evaluate("y", y_score="score", cluster="id", data=rows))


def test_a_truth_that_repeats_itself_gets_a_note():
    assert "3 times the same 100" in warnings_of(ff.evaluate(TRUTH[CASE], y_score=SCORE))[0]
    assert warnings_of(ff.evaluate(TRUTH[CASE], y_score=SCORE, fold=FOLD))
    order = np.argsort(TRUTH)[CASE] + 100 * REPEAT
    assert warnings_of(ff.evaluate(TRUTH[CASE][order], y_score=SCORE[order]))
    assert not warnings_of(ff.evaluate(TRUTH[CASE], y_score=SCORE, repeat=REPEAT))


@pytest.mark.parametrize(
    "truth",
    [[0, 1] * 300, [0] * 300 + [1] * 300, [0, 0, 1, 0, 1] * 120, ([0] * 50 + [1] * 50) * 6, list(range(30)) * 20,
     [0] * 599 + [1], [0, 1, 1, 0] * 2],
    ids=["alternating", "sorted", "short cycle", "blocks", "classes in turn", "rare", "tiny"],
)  # fmt: skip
def test_labels_laid_out_in_a_pattern_are_ordinary_rows(truth):
    random = np.random.default_rng(1)
    predicted = np.where(random.random(len(truth)) < 0.8, truth, random.permutation(truth))
    assert not warnings_of(ff.evaluate(truth, predicted))
    assert not warnings_of(ff.evaluate(truth, truth))


@pytest.mark.parametrize("columns", [{"fold": "test"}, {"repeat": CASE < 30}, {"seed": np.arange(300)}, {"run": 7}])
def test_columns_that_only_have_such_a_name_are_left_alone(columns):
    report = ff.evaluate(data=table(y_true=TRUTH[CASE], y_score=SCORE, id=np.arange(300), **columns))
    assert (report.averaging, warnings_of(report)) == (None, [])


X, Y = make_classification(90, 5, n_informative=3, random_state=0)
SPLITTER = RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_cross_predict_gives_scikit_learns_scores_straight_to_compare(library):
    models = {"linear": LogisticRegression(), "ridge": RidgeClassifier(), "near": KNeighborsClassifier()}
    rows = ff.cross_predict(models, pd.DataFrame(X), pd.Series(Y), cv=SPLITTER, library=library)
    assert list(rows.columns) == ["truth", "fold", "repeat", "linear", "ridge", "ridge_pred", "near"]
    for name, report in ff.compare(data=rows).reports.items():
        expected = cross_val_score(models[name], X, Y, cv=SPLITTER, scoring="roc_auc")
        assert report.averaging.values["roc_auc"] == pytest.approx(expected)
    assert not hasattr(models["linear"], "coef_")


def test_cross_predict_with_many_classes_labels_only_and_a_kernel():
    y = np.array(["c", "a", "b"])[Y + (X[:, 0] > 0)]
    models = {"linear": LogisticRegression(), "codes": OutputCodeClassifier(RidgeClassifier(), random_state=0)}
    result = ff.compare(data=ff.cross_predict(models, X, y, cv=3))
    for report, model in zip(sorted(result.reports.items(), reverse=True), models.values(), strict=True):
        assert report[1]["accuracy"].value == pytest.approx(cross_val_score(model, X, y, cv=3).mean())
    kernel = ff.evaluate(data=ff.cross_predict(SVC(kernel="precomputed"), X @ X.T, Y, cv=3))
    assert kernel["roc_auc"] == pytest.approx(
        cross_val_score(SVC(kernel="linear"), X, Y, cv=3, scoring="roc_auc").mean()
    )


def test_cross_predict_never_gives_the_other_class_its_score():
    y = np.array(["sick", "well"])[Y]
    expected = cross_val_score(LogisticRegression(), X, Y, cv=3, scoring="roc_auc").mean()
    for given in (None, "sick"):
        rows = ff.cross_predict(LogisticRegression(), X, y, cv=3, pos_label=given)
        assert ff.evaluate(data=rows, pos_label="sick")["roc_auc"] == pytest.approx(expected)
    with pytest.raises(ff.InputError, match="pos_label"):
        ff.cross_predict(RidgeClassifier(), X, y)


def test_cross_predict_starts_a_repeat_when_a_row_is_tested_again():
    model = {"linear": LogisticRegression()}
    shuffled = ff.cross_predict(model, X, Y, cv=ShuffleSplit(4, test_size=0.4, random_state=0))
    assert (set(shuffled.fold), set(shuffled["repeat"])) == ({1}, {1, 2, 3, 4})
    assert ff.evaluate(data=shuffled)["roc_auc"].method == "nadeau-bengio"
    grouped = ff.cross_predict(model, X, Y, cv=GroupKFold(3), groups=np.arange(90) // 10)
    assert (set(grouped.fold), set(grouped["repeat"])) == ({1, 2, 3}, {1})
