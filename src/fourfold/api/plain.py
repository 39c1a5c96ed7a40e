"""Turning a catalogue metric into a plain function that returns a float."""

from collections.abc import Callable, Sequence
from inspect import Parameter, signature
from math import inf
from typing import Any, Protocol, cast, get_args, overload

import numpy as np

from fourfold.errors import InputError, UndefinedMetricWarning, quoted, warn
from fourfold.inputs.batch import Part
from fourfold.inputs.binding import ClassSpec
from fourfold.inputs.fast_path import as_vectors, plain_rows, ready_flags, ready_scores, ready_weights
from fourfold.inputs.rows import Rows, Weights
from fourfold.metrics.applying import for_summary
from fourfold.metrics.catalogue import CATALOGUE
from fourfold.metrics.custom import from_function
from fourfold.metrics.kinds import CountMetric
from fourfold.metrics.metric import Average, Metric
from fourfold.summaries.ranking import rank
from fourfold.summaries.summary import Summary
from fourfold.types import Array, ArrayLike


class MetricFunction(Protocol):
    """A metric of the truth and a model's outputs; `average=None` gives an array of each class's value."""

    metric: Metric

    @overload
    def __call__(self, y_true: ArrayLike, outputs: ArrayLike = ..., /, *, average: None, **keywords: Any) -> Array: ...
    @overload
    def __call__(self, y_true: ArrayLike = ..., outputs: ArrayLike = ..., /, **keywords: Any) -> float: ...


def export(name: str, example: float) -> MetricFunction:
    """The public function of a catalogue metric. `example` is its value, worked by hand, on the docstring's rows."""
    function = _function_of(CATALOGUE[name])
    function.__module__, function.__doc__ = "fourfold.api.functions", _docstring(CATALOGUE[name], example)
    return function


def metric(
    formula: Callable[..., Any],
    *,
    name: str | None = None,
    higher_is_better: bool = True,
    bounds: tuple[float, float] = (-inf, inf),
) -> MetricFunction:
    """Make a metric of your own formula over tp, fp, fn and tn, which may be NumPy arrays.

    The result is a plain function like `f1`, and serves in `metrics=`, `maximize=` and `check`.

    >>> import fourfold as ff
    >>> profit = ff.metric(lambda tp, fp, fn, tn: 5 * tp - fp, name="profit")
    >>> profit([0, 1, 1, 0], [1, 1, 0, 0])
    4.0
    """
    named = {} if name is None else {"name": name}
    return _function_of(
        from_function(formula, low=bounds[0], high=bounds[1], higher_is_better=higher_is_better, **named)
    )


def _function_of(metric: Metric) -> MetricFunction:
    quiet = metric.formula in _QUIET

    def on_labels(
        y_true: ArrayLike,
        y_pred: ArrayLike,
        *,
        pos_label: Any = None,
        labels: Sequence[Any] | None = None,
        average: str | None = "auto",
        sample_weight: ArrayLike = None,
        count: ArrayLike = None,
        **parameters: Any,
    ) -> Any:
        return _checked_value(metric, parameters, y_true, y_pred, pos_label, labels, average, sample_weight, count)

    def on_scores(
        y_true: ArrayLike,
        y_score: ArrayLike = None,
        *,
        y_proba: ArrayLike = None,
        pos_label: Any = None,
        labels: Sequence[Any] | None = None,
        average: str | None = "auto",
        sample_weight: ArrayLike = None,
        count: ArrayLike = None,
        **parameters: Any,
    ) -> Any:
        if y_proba is not None:
            if y_score is not None:
                raise InputError("Give either y_score or y_proba, not both.")
            y_score = y_proba
        if quiet and pos_label is labels is count is None and average == "auto" and not parameters:
            if sample_weight is None and (type(y_true) is not np.ndarray or type(y_score) is not np.ndarray):
                y_true, y_score = as_vectors(y_true, y_score, "score")
            truth = ready_flags(y_true, y_score)
            if (
                truth is not None
                and ready_scores(y_score)
                and (sample_weight is None or ready_weights(sample_weight, truth))
            ):
                value = metric.formula(
                    rank(y_score, truth, None if sample_weight is None else Weights(None, sample_weight))
                )
                if value == value:
                    return float(value)
        return _checked_value(metric, parameters, y_true, y_score, pos_label, labels, average, sample_weight, count)

    function: Any = on_labels if metric.needs == "labels" else on_scores
    function.__name__ = function.__qualname__ = metric.name
    function.metric = metric
    own = [Parameter(name, Parameter.KEYWORD_ONLY, default=value) for name, value in metric.arguments.items()]
    function.__signature__ = signature(function).replace(
        parameters=[*list(signature(function).parameters.values())[:-1], *own]
    )
    return cast(MetricFunction, function)


# Formulas that need no NumPy error state, which takes a tenth of a small call to set up.
_QUIET = frozenset(CATALOGUE[name].formula for name in ("roc_auc", "roc_auc_ovo", "average_precision", "gini"))


_AVERAGES = ("auto", None, "binary", *get_args(Average))
_PARTS: dict[str, Part] = {"labels": "pred", "scores": "score", "probabilities": "proba"}
# These are the same whichever of two classes is called positive.
_SYMMETRIC = ("roc_auc", "roc_auc_ovo", "gini", "ks", "brier", "log_loss")


def _given(metric: Metric, parameters: dict[str, Any]) -> Metric:
    if not parameters:
        return metric
    for name in parameters.keys() - metric.parameters.keys():
        raise TypeError(f"{metric.name}() got an unexpected keyword argument {name!r}")
    return metric.given(**parameters)


def _checked_value(
    metric: Metric,
    parameters: dict[str, Any],
    y_true: ArrayLike,
    outputs: ArrayLike,
    pos_label: Any,
    labels: Sequence[Any] | None,
    average: str | None,
    weight: ArrayLike,
    count: ArrayLike,
) -> Any:
    metric = _given(metric, parameters)
    if average not in _AVERAGES:
        raise InputError(f"average is {quoted(average)}. Give 'macro', 'weighted', 'micro', 'samples' or None.")
    part, averaged = _PARTS[metric.needs], average not in ("auto", "binary")
    if pos_label is not None and part == "pred" and averaged:
        raise InputError(f"average={average!r} covers every class, so pos_label has no meaning. Leave one out.")
    if averaged or metric.name == "top_k_accuracy":
        class_spec = ClassSpec(pos_label, labels, binary=False)
    else:
        one_class_matters = isinstance(metric, CountMetric) and metric.table is None
        symmetric = not one_class_matters if part == "pred" else metric.name in _SYMMETRIC
        class_spec = ClassSpec(
            pos_label, labels, True if one_class_matters or average == "binary" else None, symmetric=symmetric
        )
    rows = plain_rows(y_true, outputs, part, class_spec, weight, count)
    return _value(metric, rows, average, ordered=labels is not None)


def _value(metric: Metric, rows: Rows, average: Any, ordered: bool = False) -> Any:
    summary = Summary(rows)
    if average not in ("auto", "binary"):
        metric = metric.averaged(average or "macro")
    metric = for_summary(metric, summary, ordered=ordered)
    with np.errstate(all="ignore"):
        measured = metric.measure(summary)
        notes = metric.explain(summary, measured)
        if average is None and isinstance(metric, CountMetric):
            measured = measured._replace(each=metric.guarded(summary.counts)[0])
    for note in notes:
        warn(note.message, UndefinedMetricWarning)
    if average is None:
        return np.atleast_1d(measured.value if measured.each is None else measured.each)
    return float(measured.value)


_EXAMPLE_TRUTH = "[1, 1, 1, 1, 0, 0, 0, 0, 0, 0]"
_EXAMPLE_OUTPUTS = {
    "labels": "[1, 1, 1, 0, 1, 1, 0, 0, 0, 0]",
    "scores": "[0.9, 0.8, 0.6, 0.3, 0.7, 0.6, 0.4, 0.2, 0.1, 0.1]",
}


def _docstring(metric: Metric, example: float) -> str:
    truth, outputs = _EXAMPLE_TRUTH, _EXAMPLE_OUTPUTS.get(metric.needs, _EXAMPLE_OUTPUTS["scores"])
    if metric.name == "top_k_accuracy":
        truth, outputs = "[0, 1, 2]", "[[0.6, 0.3, 0.1], [0.5, 0.4, 0.1], [0.5, 0.3, 0.2]]"
    return (
        f"{metric.use}\n\nFormula: {metric.definition}. {metric.trap}\n\n"
        "`pos_label` names the positive class and `labels` orders the classes. With more than two, `average`\n"
        "is 'macro', 'weighted', 'micro', 'samples' or None. `sample_weight` and `count` weigh the rows.\n\n"
        f">>> import fourfold as ff\n>>> truth = {truth}\n"
        f">>> round(ff.{metric.name}(truth, {outputs}), 4)\n{round(example, 4)}\n"
    )
