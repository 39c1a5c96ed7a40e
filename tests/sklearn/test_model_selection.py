"""Both fourfold.sklearn and the plain functions as scikit-learn's scorers."""

import numpy as np
import pytest
from sklearn import metrics as theirs
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, cross_validate

import fourfold as ff
import fourfold.sklearn as ours

PROBA = {"response_method": "predict_proba"}
LOSS = {**PROBA, "greater_is_better": False}
# scikit-learn's name, the plain function, and the scorer's keywords.
TWO_CLASSES = [
    ("accuracy_score", ff.accuracy, {}),
    ("f1_score", ff.f1, {}),
    ("fbeta_score", ff.fbeta, {"beta": 2}),
    ("matthews_corrcoef", ff.mcc, {}),
    ("roc_auc_score", ff.roc_auc, {"response_method": ("decision_function", "predict_proba")}),
    ("average_precision_score", ff.average_precision, PROBA),
    ("log_loss", ff.log_loss, LOSS),
    ("brier_score_loss", ff.brier, LOSS),
]
# The positive class sorts first, so the scorer must pick the other column.
TEXT = [
    ("recall_score", ff.recall, {"pos_label": "a"}),
    ("average_precision_score", ff.average_precision, {"pos_label": "a", **PROBA}),
    ("brier_score_loss", ff.brier, {"pos_label": "a", **LOSS}),
]
MANY_CLASSES = [
    ("f1_score", ff.f1, {"average": "macro"}),
    ("cohen_kappa_score", ff.kappa, {}),
    ("average_precision_score", ff.average_precision, PROBA),
    ("top_k_accuracy_score", ff.top_k_accuracy, {"k": 2, **PROBA}),
    ("log_loss", ff.log_loss, LOSS),
]


def scorers(cases):
    return {
        f"{name}/{source}": make_scorer(function, **keywords)
        for name, plain, keywords in cases
        for source, function in (("theirs", getattr(theirs, name)), ("ours", getattr(ours, name)), ("plain", plain))
    }


def problem(labels):
    features, classes = make_classification(150, 6, n_informative=4, n_classes=len(labels), random_state=0)
    return features, np.array(labels)[classes]


def assert_sources_agree(results, prefix, cases):
    for name, _, _ in cases:
        expected = results[f"{prefix}_{name}/theirs"]
        assert np.isfinite(expected).all()
        for source in ("ours", "plain"):
            np.testing.assert_allclose(results[f"{prefix}_{name}/{source}"], expected, rtol=1e-12, err_msg=name)


@pytest.mark.parametrize(
    ("labels", "cases"), [([0, 1], TWO_CLASSES), (["a", "b"], TEXT), (["c", "a", "b"], MANY_CLASSES)]
)
def test_cross_validate(labels, cases):
    results = cross_validate(LogisticRegression(), *problem(labels), scoring=scorers(cases), cv=3, error_score="raise")
    assert_sources_agree(results, "test", cases)


def test_parallel_grid_search_with_weights():
    features, truth = problem([0, 1])
    search = GridSearchCV(
        LogisticRegression(),
        {"C": [0.01, 1]},
        scoring=scorers(TWO_CLASSES),
        refit="roc_auc_score/plain",
        cv=2,
        n_jobs=2,
        error_score="raise",
    )
    search.fit(features, truth, sample_weight=np.arange(len(truth)) % 3 + 0.5)
    assert_sources_agree(search.cv_results_, "mean_test", TWO_CLASSES)
