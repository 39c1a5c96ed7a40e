"""Cross-validating scikit-learn's estimators into a table of predictions."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from importlib.util import find_spec
from numbers import Integral
from typing import Any

import numpy as np

from fourfold.api.parameters import documented
from fourfold.errors import InputError, listed, quoted
from fourfold.inputs.batch import TRUTH
from fourfold.inputs.checking import check_batch
from fourfold.inputs.classes import has_standard_labels
from fourfold.inputs.encoding import recode, union
from fourfold.inputs.table import Column, Matrix
from fourfold.render.frame import Library, as_frame
from fourfold.sources.conventions import element_names
from fourfold.sources.fold_columns import CROSS_PREDICTED, LABELS_SUFFIX
from fourfold.types import Array, ArrayLike, Label


@documented(
    estimators="scikit-learn's classifiers or pipelines by name, or just one. They are cloned, and stay unfitted.",
    X="The features, in any form that the estimators take.",
    y="The true class of each row.",
    cv="A splitter such as RepeatedStratifiedKFold, pairs of training and test rows, or a number of stratified folds.",
    groups="Each row's group, such as a patient. A number of folds keeps groups whole; a splitter may not.",
    pos_label="Of two classes, the one that scores are to be for. Without it, labels other than 0 and 1, -1 and 1 or "
    "booleans get a column of probabilities each.",
    n_jobs="How many models to fit at a time, as in scikit-learn.",
    library="The kind of frame to return: by default pandas if it is installed, else Polars.",
)
def cross_predict(
    estimators: Mapping[str, Any] | Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    cv: Any = 5,
    groups: ArrayLike = None,
    pos_label: Label | None = None,
    n_jobs: int | None = None,
    library: Library | None = None,
) -> Any:
    """Fit each estimator on the same splits, and return a frame of the predictions for the rows held out.

    Its columns are truth, fold, repeat, and each model's probabilities, or its decision function if it has none.
    Many classes take a column each, as in forest[0] and forest[1]. Of two classes, a decision function comes with
    the model's labels, as in svm and svm_pred. `compare` needs only ``data=`` this frame.

    >>> import fourfold as ff
    >>> from sklearn.naive_bayes import GaussianNB
    >>> rows = ff.cross_predict({"bayes": GaussianNB()}, [[x] for x in range(20)], [0] * 10 + [1] * 10, cv=2)
    >>> list(rows.columns), len(rows)
    (['truth', 'fold', 'repeat', 'bayes'], 20)
    """
    if not find_spec("sklearn"):
        raise InputError("cross_predict fits scikit-learn's estimators. Run: pip install scikit-learn")
    from sklearn.model_selection import StratifiedGroupKFold, check_cv
    from sklearn.utils.parallel import Parallel, delayed

    models = _named(estimators)
    coded = check_batch({TRUTH: Column("y", y)}).columns.get(TRUTH)
    if coded is None or isinstance(coded.values, Matrix):
        raise InputError("y must hold one class for each row. For multilabel rows, make the table yourself.")
    labels = union([coded.values.values])
    truth, shown = np.array(labels)[recode(coded.values, labels)], _classes_shown(labels, pos_label)
    if groups is not None and isinstance(cv, Integral):  # scikit-learn would ignore the groups, and so leak them
        cv = StratifiedGroupKFold(cv)
    every = np.arange(len(truth))
    splits = [
        (every[train], every[test]) for train, test in check_cv(cv, truth, classifier=True).split(X, truth, groups)
    ]
    if not splits:
        raise InputError("cv gives no split. Pass a splitter such as StratifiedKFold(5).")
    tests = [test for _, test in splits]
    fold, repeat = np.repeat(list(_numbered(tests, len(truth))), list(map(len, tests)), axis=0).T
    columns: dict[str, Any] = dict(zip(CROSS_PREDICTED, (truth[np.concatenate(tests)], fold, repeat), strict=True))
    for name, model in models.items():
        fit = delayed(partial(_predict, name, model, X, truth, labels, shown))
        parts = Parallel(n_jobs)(fit(*split) for split in splits)
        columns |= {column: np.concatenate([part[column] for part in parts]) for column in parts[0]}
    return as_frame(columns, library)


def _named(estimators: object) -> dict[str, Any]:
    given = estimators if isinstance(estimators, Mapping) else {type(estimators).__name__: estimators}
    models = {str(name): model for name, model in given.items()}
    if not models or not all(hasattr(model, "fit") for model in models.values()):
        raise InputError("Give estimators by name, as in {'forest': RandomForestClassifier()}.")
    for name in models:
        if name in CROSS_PREDICTED or name.endswith((LABELS_SUFFIX, "]")):
            raise InputError(f"The name {quoted(name)} would mean something else in the table. Choose another.")
    return models


def _classes_shown(labels: list[Label], pos_label: Label | None) -> list[int]:
    """The classes that get a column of scores: the positive one if it is known, and otherwise all."""
    if pos_label is None:
        return [1] if len(labels) == 2 and has_standard_labels(labels) else list(range(len(labels)))
    if len(labels) != 2 or pos_label not in labels:
        raise InputError(f"pos_label must be one of two classes, and y holds {listed(labels)}.")
    return [labels.index(pos_label)]


def _numbered(tests: Iterable[Array], rows: int) -> Iterator[tuple[int, int]]:
    """Each test set's fold and repeat, counted from 1. A new repeat begins when a row is tested again."""
    tested, fold, repeat = np.zeros(rows, bool), 0, 1
    for test in tests:
        if tested[test].any():
            tested[:], fold, repeat = False, 0, repeat + 1
        tested[test], fold = True, fold + 1
        yield fold, repeat


def _predict(
    name: str, model: Any, features: ArrayLike, truth: Array, labels: list[Label], shown: list[int], *split: Array
) -> dict[str, Array]:
    """Fit a copy of the model on one split's training rows, and give its columns for the test rows."""
    from sklearn.base import clone
    from sklearn.utils import _safe_indexing  # public, despite its name

    train, test = (_safe_indexing(features, rows) for rows in split)
    if _takes_kernel(model):
        train, test = (_safe_indexing(each, split[0], axis=1) for each in (train, test))
    fitted = clone(model).fit(train, truth[split[0]])
    if not (hasattr(fitted, "predict_proba") or hasattr(fitted, "decision_function")):
        return {name + LABELS_SUFFIX: np.asarray(fitted.predict(test))}
    # A class that the training rows lack can never be the answer.
    scores = np.full((len(split[1]), len(labels)), 0.0 if hasattr(fitted, "predict_proba") else -np.inf)
    own = fitted.predict_proba(test) if hasattr(fitted, "predict_proba") else fitted.decision_function(test)
    if own.ndim == 1:
        if len(labels) == len(shown) == 2:
            raise InputError(f"{name} gives one score for {listed(labels)}. Say which is positive with pos_label.")
        own = np.column_stack([-own, own])
    scores[:, [labels.index(each) for each in np.asarray(fitted.classes_).tolist()]] = own
    columns = dict(zip(element_names(name, len(shown)), scores.T[shown], strict=True))
    if len(shown) == 1 and not hasattr(fitted, "predict_proba"):  # no default threshold would give its labels
        columns[name + LABELS_SUFFIX] = np.asarray(fitted.predict(test))
    return columns


def _takes_kernel(model: Any) -> bool:
    """Whether the features are distances between rows, whose columns must be those of the training rows."""
    from sklearn import utils

    return hasattr(model, "__sklearn_tags__") and bool(utils.get_tags(model).input_tags.pairwise)
