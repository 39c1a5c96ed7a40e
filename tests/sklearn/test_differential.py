"""Every function against scikit-learn's: the same values, types, warnings and refusals."""

import inspect
import warnings
from itertools import product
from math import inf, nan

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn.metrics
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.exceptions import UndefinedMetricWarning

import fourfold.sklearn
from fourfold import InputError

NAMES = fourfold.sklearn.__all__
# scikit-learn stumbles into these on input that it neither checks nor supports.
ACCIDENTS = (AttributeError, IndexError, TypeError, ZeroDivisionError)


def outcome(library, name, arguments, keywords):
    """What a call returns or raises, and the kinds of warning that it means to give."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.filterwarnings("ignore", "The default value of `average` will change", FutureWarning)
        try:
            result = getattr(library, name)(*arguments, **keywords)
        except (ValueError, NotImplementedError, *ACCIDENTS) as error:
            result = error
    kinds = (UndefinedMetricWarning, UserWarning, FutureWarning, RuntimeWarning, Warning)
    return result, {next(kind for kind in kinds if issubclass(each.category, kind)) for each in caught}


def assert_same(ours, theirs, tolerance):
    if isinstance(theirs, np.ndarray):
        assert (type(ours), ours.dtype, ours.shape) == (np.ndarray, theirs.dtype, theirs.shape)
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)
    elif isinstance(theirs, tuple):
        assert type(ours) is tuple
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair, tolerance)
    elif isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        assert_same(tuple(ours.values()), tuple(theirs.values()), tolerance)
    elif isinstance(theirs, int | float | np.number):
        assert type(ours) is float or type(ours) is type(theirs)
        assert ours == pytest.approx(float(theirs), rel=tolerance, abs=tolerance, nan_ok=True)
    else:
        assert ours == theirs


def check(name, *arguments, **keywords):
    """Compare one call, and return what scikit-learn made of it."""
    narrow = any(getattr(each, "dtype", None) is np.dtype(np.float32) for each in (*arguments, *keywords.values()))
    ours, our_warnings = outcome(fourfold.sklearn, name, arguments, keywords)
    theirs, their_warnings = outcome(sklearn.metrics, name, arguments, keywords)
    if isinstance(theirs, ValueError):
        assert isinstance(ours, InputError), f"expected a refusal like {theirs!r}, got {ours!r}"
        assert isinstance(ours, TypeError) or not isinstance(theirs, TypeError)
    elif isinstance(theirs, NotImplementedError):
        assert isinstance(ours, NotImplementedError)
    elif isinstance(theirs, ACCIDENTS):
        assert isinstance(ours, InputError | type(theirs)) or not isinstance(ours, Exception)
    else:
        assert not isinstance(ours, Exception), f"expected {theirs!r}, got {ours!r}"
        assert_same(ours, theirs, 1e-5 if narrow else 1e-9)
        # Where scikit-learn leaves 0/0 to NumPy's warning, ours is none or the one for undefined metrics.
        optional = {RuntimeWarning, UndefinedMetricWarning} if RuntimeWarning in their_warnings else set()
        assert their_warnings - {RuntimeWarning} <= our_warnings <= (their_warnings | optional) - {RuntimeWarning}
    return theirs


VOCABULARIES = [
    [0, 1, 2, 3, 4],
    [1, 0, 2, 3, 4],
    [1, -1, 7, -300, 10**6],
    [2, 5, 3, 1, 0],
    [0.0, 1.0, 2.0, 3.0, -4.0],
    [False, True],
    ["ham", "spam", "a rather long label", "é", "1"],
]
VECTORS = {
    "array": np.array,
    "list": list,
    "tuple": tuple,
    "column": lambda values: np.array(values)[:, None],
    "strided": lambda values: np.repeat(values, 2)[::2],
    "pandas": lambda values: pd.Series(values, index=np.arange(len(values))[::-1]),
    "polars": pl.Series,
    "arrow": pa.array,
}
LABEL_VECTORS = {
    **VECTORS,
    "categorical": lambda values: pd.Series(values, dtype="category"),
    "object or nullable": lambda values: np.array(values, object) if isinstance(values[0], str) else pd.array(values),
}
MATRICES = {
    "array": np.array,
    "list": np.ndarray.tolist,
    "fortran": np.asfortranarray,
    "pandas": pd.DataFrame,
    "polars": lambda cells: pl.DataFrame(cells, orient="row"),
}
SPARSE = {"csr": sparse.csr_array, "csc": sparse.csc_matrix, "coo": sparse.coo_array}


class Case:
    """Draws the arguments of one call. Hypothesis picks the form of each; a seed fills in the rows."""

    def __init__(self, data):
        self.draw = data.draw
        self.random = np.random.default_rng(self.draw(st.integers(0, 2**32), label="seed"))
        self.rows = self.pick("rows", 12, 30, 5, 2, 1)
        self.vocabulary = self.pick("vocabulary", *VOCABULARIES)
        self.classes = self.vocabulary[: self.pick("classes", 2, 3, 2, 4, 1)]

    def pick(self, name, *choices):
        return self.draw(st.sampled_from(choices), label=name)

    def contain(self, name, values, containers):
        return containers[self.pick(f"container of {name}", *containers)](values)

    def label_list(self):
        return [self.classes[index] for index in self.random.integers(len(self.classes), size=self.rows)]

    def labels(self, name="y_true"):
        return self.contain(name, self.label_list(), LABEL_VECTORS)

    def indicators(self, name, containers):
        self.vocabulary, self.classes = [0, 1, 2, 3], [0, 1, 2]
        cells = self.random.random((self.rows, 3)) < self.pick("density", 0.5, 0.15, 0)
        return self.contain(name, cells.astype(self.pick("type", int, bool, float, np.uint8)), containers)

    def scores(self, width=None):
        shape = (self.rows,) if width is None else (self.rows, width)
        form = self.pick("scores", "normal", "tied", "unit", "float32", "integer", "boolean")
        normal = self.random.normal(size=shape)
        if form == "float32":
            return normal.astype(np.float32)
        forms = {"tied": normal.round(), "unit": normal % 1, "integer": (3 * normal).astype(int), "boolean": normal > 0}
        return self.numbers(forms.get(form, normal))

    def probabilities(self, width=None):
        form = self.pick("probabilities", "fine", "coarse", "float32", "fine", "not summing", "too large")
        mix = np.ones(max(width or 2, 2)) / max(width or 2, 2)
        proba = (
            self.random.multinomial(4, mix, self.rows) / 4
            if form == "coarse"
            else self.random.dirichlet(6 * mix, self.rows)
        )
        proba = proba * {"not summing": 0.9, "too large": 3}.get(form, 1)
        proba = proba[:, 1] if width is None else proba
        return proba.astype(np.float32) if form == "float32" else self.numbers(proba)

    def numbers(self, array):
        return self.contain("numbers", *((array, MATRICES) if array.ndim == 2 else (array.tolist(), VECTORS)))

    def weights(self, *, but=()):
        """Eighths add up exactly, so that both libraries see the same zeros and the same straight lines."""
        forms = (None, None, "float", "integer", "zeros", "boolean", "negative")
        form = self.pick("weights", *(each for each in forms if each not in but))
        low = {"zeros": -8, "negative": -3}.get(form, 1)
        whole = self.random.integers(low, 17, self.rows)
        whole[0] = 9  # weights that are all zero are among the odd columns
        special = {"integer": whole, "zeros": whole.clip(0) / 8, "boolean": whole > 5}
        return form and self.pick("container of weights", np.array, list, pd.Series)(
            special.get(form, whole / 8).tolist()
        )

    def some_labels(self):
        if self.pick("labels", "none", "some") == "none":
            return None
        chosen = self.random.permutation(len(self.vocabulary))[: self.random.integers(1, 5)]
        return self.pick("container of labels", list, np.array)([self.vocabulary[index] for index in chosen])

    def column_labels(self):
        """The `labels` that name columns of scores, and a number of columns that usually suits them."""
        form = self.pick("labels", "none", "none", "sorted", "wider", "reversed", "narrower")
        size = len(self.classes) + {"wider": 1, "narrower": -1}.get(form, 0)
        labels = sorted(self.vocabulary[: max(size, 1)], reverse=form == "reversed")
        width = len(labels) + self.pick("extra columns", 0, 0, 0, 0, 0, 1)
        return None if form == "none" else labels, self.pick("width", None, None, 2) if width <= 2 else width

    def options(self, name):
        """A value, or the default, for each option of this function that is not data."""
        choices = {
            "adjusted": [True],
            "average": [None, "micro", "macro", "weighted", "samples"] * 2,
            "digits": [0, 4, 14],
            "drop_intermediate": [True, False],
            "k": [1, 1, 3],
            "max_fpr": [None, None, 0.3, 0.5, 1],
            "multi_class": ["ovr", "ovo"] * 3,
            "normalize": ["true", "pred", "all"] if name == "confusion_matrix" else [False],
            "output_dict": [True],
            "pos_label": self.vocabulary[:3],
            "replace_undefined_by": [0.0, -1] if name == "cohen_kappa_score" else [1.0, {"LR+": inf, "LR-": 0.0}],
            "samplewise": [True],
            "scale_by_half": [True, False],
            "warn_for": [(), ("recall",), ["precision", "f-score"]],
            "weights": ["linear", "quadratic"],
            "zero_division": [0, 1.0, nan],
        }
        drawn = {key: self.pick(key, ..., *choices[key]) for key in parameters(name) if key in choices}
        if "beta" in parameters(name):
            drawn["beta"] = self.pick("beta", 1, 0.5, 2.0, 0, inf)
        return {key: value for key, value in drawn.items() if value is not ...}


def parameters(name):
    return inspect.signature(getattr(sklearn.metrics, name)).parameters


def named(*second_parameter):
    return [name for name in NAMES if list(parameters(name))[1] in second_parameter]


def differential(test):
    quick = settings(
        max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    return quick(given(data=st.data())(test))


def label_options(case, name):
    options = case.options(name)
    options["sample_weight"] = case.weights(
        but=["boolean"] * (options.get("normalize") is False)
    )  # see test_differences.py
    if "labels" in parameters(name):
        options["labels"] = case.some_labels()
    if "target_names" in parameters(name):
        options["target_names"] = case.pick("target_names", None, None, ["x", "y"], ["x", "y", "the longest of names"])
    if name == "classification_report" and options["sample_weight"] is not None:
        options["output_dict"] = True  # weighted means that lie on a rounding boundary may print either way
    return options


@pytest.mark.parametrize("name", named("y_pred", "y2"))
@differential
def test_one_label_a_row(name, data):
    case = Case(data)
    check(name, case.labels(), case.labels("y_pred"), **label_options(case, name))


TAKES_MULTILABEL = [
    name
    for name in named("y_pred")
    if name not in ("balanced_accuracy_score", "class_likelihood_ratios", "confusion_matrix", "matthews_corrcoef")
]


@pytest.mark.parametrize("name", TAKES_MULTILABEL)
@differential
def test_multilabel(name, data):
    case = Case(data)
    truth, predicted = (case.indicators(side, MATRICES | SPARSE) for side in ("y_true", "y_pred"))
    options = label_options(case, name)
    if options["sample_weight"] is not None and not options.get("samplewise"):
        # With integer weights, the type of scikit-learn's counts depends on whether the matrices are empty.
        options["sample_weight"] = np.asarray(options["sample_weight"], float)
    check(name, truth, predicted, **options)


@pytest.mark.parametrize("name", ["confusion_matrix_at_thresholds", "det_curve", "precision_recall_curve", "roc_curve"])
@differential
def test_curves(name, data):
    case = Case(data)
    check(name, case.labels(), case.scores(), sample_weight=case.weights(), **case.options(name))


@pytest.mark.parametrize("name", ["roc_auc_score", "average_precision_score"])
@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel"])
@differential
def test_areas(name, task, data):
    case = Case(data)
    options = case.options(name)
    if task == "binary":
        case.classes = case.classes[:2]
        arguments = case.labels(), case.scores()
    elif task == "multilabel":
        arguments = case.indicators("y_true", MATRICES), case.scores(3)
    else:
        case.classes = case.vocabulary[:3]
        labels, width = case.column_labels()
        arguments = case.labels(), case.probabilities(width)
        options = {key: value for key, value in options.items() if key not in ("max_fpr", "pos_label")}
        if name == "roc_auc_score":
            options["labels"] = labels
    # scikit-learn's partial AUC fails in several ways when weights empty a class.
    weights = case.weights(but=["zeros", "boolean", "negative"] if options.get("max_fpr", 1) not in (None, 1) else [])
    check(name, *arguments, sample_weight=weights, **options)


@pytest.mark.parametrize("name", [*named("y_proba", "pred_decision"), "top_k_accuracy_score"])
@differential
def test_a_column_for_each_class(name, data):
    case = Case(data)
    labels, width = case.column_labels()
    if name in named("y_proba"):
        outputs = case.probabilities(width)
    else:
        outputs = case.scores(width)
        labels = labels if len(labels or ()) != 2 or len(case.classes) < 3 else None  # see test_differences.py
    options = case.options(name)
    weights = case.weights(but=["boolean"] * ("normalize" in options))
    check(name, case.labels(), outputs, labels=labels, sample_weight=weights, **options)


@pytest.mark.parametrize("name", named("y_proba"))
@differential
def test_probabilities_of_indicators(name, data):
    case = Case(data)
    check(name, case.indicators("y_true", MATRICES), case.probabilities(3), sample_weight=case.weights())


@differential
def test_auc(data):
    case = Case(data)
    order = case.pick("order", np.sort, lambda x: np.sort(x)[::-1], np.array)
    check(
        "auc",
        case.numbers(order(case.random.normal(size=case.rows).round(1))),
        case.numbers(case.random.random(case.rows)),
    )


def good_call(name, rows=4, classes=2, seed=0):
    """Arguments that both libraries accept."""
    random = np.random.default_rng(seed)
    truth = random.permutation(np.arange(rows) % classes)
    proba = random.dirichlet(np.ones(classes), rows)
    if name == "auc":
        return [np.sort(proba[:, 0]), proba[:, 1]], {}
    keywords = {"beta": 2} if name == "fbeta_score" else {}
    if name in named("y_pred", "y2"):
        return [truth, proba.argmax(1)], keywords
    return [truth, proba[:, 1] if classes == 2 else proba], keywords


@pytest.mark.parametrize("name", NAMES)
def test_signature(name):
    def described(function):
        return [(each.name, each.kind, repr(each.default)) for each in inspect.signature(function).parameters.values()]

    # Since scikit-learn 1.10, average="warn" stands for None with a notice that the default will change.
    theirs = [
        (keyword, kind, "None" if (keyword, default) == ("average", "'warn'") else default)
        for keyword, kind, default in described(getattr(sklearn.metrics, name))
    ]
    assert described(getattr(fourfold.sklearn, name)) == theirs


NOT_FINITE = [[0, 1, nan, 1], [0, 1, inf, 1], [0, 1, None, 1], [1j, 0, 1, 0], pd.Series([0, 1, None, 1], dtype="Int64")]
ODD_COLUMNS = [
    [],
    [0, 1, 1],
    [0.5, 0.1, 0.2, 0.9],
    [-1, 1, 1, -1],
    ["a", "b", "a", "b"],
    [b"a", b"b", b"a", b"b"],
    [[0, 1], [1], [0], [1]],
    [[0, 1], [1, 0], [0, 1], [1, 1]],
    [[0, 1], [1, 2], [0, 1], [1, 1]],
    [[0], [1], [1], [0]],
    np.array([0, 1, 1, 0], np.int8),
    np.zeros((4, 2, 2)),
    np.zeros(4),
    pd.Series(["a", "b", None, "a"]),
    sparse.csr_array([[0], [1], [1], [0]]),
    "abcd",
    None,
    3,
]
ODD_LABELS = [*NOT_FINITE, *(np.array([0, 1, 1, 0], dtype) for dtype in (object, ">i4", np.float16))]


def call_with(name, place, column):
    """A good call but for one argument, given by position or by name."""
    arguments, keywords = good_call(name)
    (keywords if isinstance(place, str) else arguments)[place] = column
    return arguments, keywords


def places(name):
    """Where a function takes labels, and where numbers."""
    labels = [] if name == "auc" else [0, 1] if name in named("y_pred", "y2") else [0]
    return labels, [0, 1] if name == "auc" else [place for place in (1, "sample_weight") if place not in labels]


@pytest.mark.parametrize("name", NAMES)
def test_odd_columns(name):
    labels, numbers = places(name)
    for place, column in [*product(labels, ODD_COLUMNS + ODD_LABELS), *product(numbers, ODD_COLUMNS)]:
        arguments, keywords = call_with(name, place, column)
        check(name, *arguments, **keywords)


@pytest.mark.parametrize("name", [name for name in NAMES if name != "auc"])
def test_scores_and_weights_must_be_finite(name):
    """scikit-learn refuses most of these, and lets a few through to a meaningless result."""
    for place, column in product(places(name)[1], NOT_FINITE):
        assert isinstance(outcome(fourfold.sklearn, name, *call_with(name, place, column))[0], InputError)


BAD_OPTIONS = {
    "adjusted": [1],
    "average": ["mean", 1],
    "beta": [-1, nan, "1"],
    "digits": [-1, 1.5],
    "drop_intermediate": [None],
    "k": [0, 1.0],
    "labels": [1, "ab"],
    "max_fpr": [0, 1.5, nan],
    "multi_class": ["all", None],
    "normalize": ["yes", 1],
    "output_dict": [1],
    "pos_label": [[1]],
    "replace_undefined_by": [2, "nan", {"LR+": 1}, {"LR+": 0, "LR-": 0}, {"LR+": 1, "LR-": 2}],
    "samplewise": [0],
    "scale_by_half": ["yes", 1],
    "target_names": ["ab"],
    "warn_for": ["recall"],
    "weights": ["cubic"],
    "zero_division": [0.5, "ignore", None],
}


@pytest.mark.parametrize("name", NAMES)
def test_bad_options(name):
    arguments, keywords = good_call(name)
    assert not isinstance(check(name, *arguments, **keywords), Exception)
    for option in parameters(name).keys() & BAD_OPTIONS.keys():
        for value in BAD_OPTIONS[option]:
            assert isinstance(check(name, *arguments, **{**keywords, option: value}), ValueError), (option, value)


@pytest.mark.parametrize("name", ["log_loss", "d2_log_loss_score"])
def test_old_name_of_y_proba(name):
    assert isinstance(check(name, [0, 1], y_pred=[0.2, 0.7]), float)
    assert isinstance(check(name, [0, 1], [0.2, 0.7], y_pred=[0.2, 0.7]), ValueError)


def test_options_by_position():
    assert isinstance(check("confusion_matrix_at_thresholds", [0, 1], [0.2, 0.7], 0, [1, 2]), tuple)


@pytest.mark.parametrize("name", ["accuracy_score", "hamming_loss", "multilabel_confusion_matrix"])
@pytest.mark.parametrize("values", [(-1, 1), (1, 2), (0, 5)])
def test_indicators_other_than_zero_and_one(name, values):
    truth, predicted = np.random.default_rng(0).choice(values, (2, 9, 2))
    assert not isinstance(check(name, truth, predicted), Exception)


def test_labels_as_text_for_numbers():
    assert check("f1_score", [0, 1, 1], [0, 1, 0], labels=["1", "0"], average=None).all()


def test_a_list_of_numbers_and_text_is_text():
    assert check("accuracy_score", ["a", 1, 1], ["a", "1", "b"]) == 2 / 3


@pytest.mark.parametrize("name", TAKES_MULTILABEL)
@pytest.mark.parametrize(
    "forms", [(sparse.csr_array, sparse.coo_matrix), (sparse.csc_array, np.array), (np.array, sparse.csr_array)]
)
@pytest.mark.parametrize("density", [0.004, 0.2])
def test_large_sparse_matrices(name, forms, density):
    random = np.random.default_rng(0)
    truth = random.random((400, 300)) < density
    predicted = np.where(random.random((400, 1)) < 0.5, truth, random.random(truth.shape) < density)
    keywords = {"sample_weight": np.arange(400) % 3, **good_call(name)[1]}
    if "average" in parameters(name):
        keywords["average"] = "samples" if forms[0] is np.array else "weighted"
    if "labels" in parameters(name):
        keywords["labels"] = np.arange(250, 0, -2)
    assert not isinstance(check(name, forms[0](truth + 0), forms[1](predicted), **keywords), Exception)


def test_partial_auc_with_zero_and_negative_weights():
    weights = [4, 1, -1, 0, 2, 3]
    assert 0 < check("roc_auc_score", [1, 0, 1, 0, 0, 1], [6, 5, 4, 3, 2, 1], sample_weight=weights, max_fpr=0.5) < 1


@pytest.mark.parametrize("scores", [[3, 2, 1, -1, -2, -3], [1, -1, -2, -3, -4, -5], [2, 1, 1, -1, -1, -2]])
def test_a_straight_line_across_two_slabs(scores):
    """Above one block, scores of each sign lie in slabs of their own."""
    for truth in ([1, 1, 1, 1, 0, 0], [1, 0, 1, 0, 0, 1]):
        assert isinstance(check("roc_curve", np.repeat(truth, 22_000), np.repeat(scores, 22_000)), tuple)


def test_roc_curve_with_weights_that_round():
    (truth, scores), _ = good_call("roc_curve", 500)
    assert isinstance(check("roc_curve", truth, scores, sample_weight=np.where(truth, 0.7, 0.1)), tuple)


def test_integer_weights_too_large_for_floats():
    weights = np.array([2**60 + 1, 3, -(2**55) - 1, 7])
    ours = fourfold.sklearn.confusion_matrix([0, 0, 1, 1], [0, 0, 0, 1], sample_weight=weights)
    assert ours.tolist() == [[2**60 + 4, 0], [-(2**55) - 1, 7]]


@pytest.mark.parametrize("name", NAMES)
def test_more_rows_than_a_block(name):
    """Blocks, slabs and threads all begin above 131,072 rows."""
    two_only = name.endswith(("curve", "thresholds", "ratios", "auc"))
    (truth, outputs), keywords = good_call(name, 140_000, 2 if two_only else 3)
    if "average" in parameters(name):
        keywords["average"] = "weighted"
    if name == "roc_auc_score":
        keywords["multi_class"] = "ovr"
    if name != "auc" and NAMES.index(name) % 2:
        keywords["sample_weight"] = np.arange(len(truth)) % 5
    assert not isinstance(check(name, truth, outputs, **keywords), Exception)


@pytest.mark.parametrize("separation", [0, 2])
def test_weighted_curves_join_up_between_slabs(separation):
    random = np.random.default_rng(0)
    truth = random.integers(2, size=1_000_000)
    scores, weights = random.random(len(truth)) + separation * truth, random.random(len(truth))
    for rates in fourfold.sklearn.roc_curve(truth, scores, sample_weight=weights)[:2]:
        assert np.diff(rates).min() >= 0
    if separation:
        assert len(fourfold.sklearn.det_curve(truth, scores, sample_weight=weights)[0]) == 1
