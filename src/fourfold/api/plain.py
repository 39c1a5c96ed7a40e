"""Turning a catalogue metric into a plain function that returns a float."""

import sys
from collections.abc import Callable, Iterable, Sequence
from inspect import Parameter, signature
from math import inf
from typing import Any, cast, get_args

import numpy as np

from fourfold.api.parameters import DESCRIPTIONS, documented, refuse_unknown, with_parameters
from fourfold.api.signatures import LabelMetric
from fourfold.columns import BY_NAME
from fourfold.errors import InputError, UndefinedMetricWarning, quoted, warn
from fourfold.inputs.class_spec import ClassSpec
from fourfold.inputs.fast_path import as_vectors, plain_rows, ready_truth
from fourfold.inputs.options import AS_GIVEN, INPUT_KEYWORDS, InputOptions, label_list, parse_input_options
from fourfold.inputs.rows import Rows, Weights
from fourfold.metrics.applying import for_summary
from fourfold.metrics.catalogue import CATALOGUE, check_free_name
from fourfold.metrics.custom import from_function
from fourfold.metrics.grouped import mean_over_groups
from fourfold.metrics.kinds import CountMetric
from fourfold.metrics.metric import Average, Metric
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.ranking import rank
from fourfold.types import ArrayLike, Label

# A plain function returns one number, which could not say how many rows were dropped.
_INPUT_KEYWORDS = tuple(keyword for keyword in INPUT_KEYWORDS if keyword not in ("missing", "bins"))
_LOGITS = BY_NAME["logits"]


def export(name: str, example: float) -> Any:
    """The public function of a catalogue metric. `example` is its value, worked by hand, on the docstring's rows."""
    function = _function_of(CATALOGUE[name])
    function.__module__, function.__doc__ = "fourfold.api.functions", _docstring(CATALOGUE[name], function, example)
    return function


@documented(
    formula="A function of tp, fp, fn and tn.",
    name="What results call it; by default the function's own name.",
    higher_is_better="False for a loss.",
    bounds="Its lowest and highest possible value, within which its intervals stay.",
)
def metric(
    formula: Callable[..., Any],
    *,
    name: str | None = None,
    higher_is_better: bool = True,
    bounds: tuple[float, float] = (-inf, inf),
) -> LabelMetric:
    """Make a metric of your own formula over tp, fp, fn and tn, which may be NumPy arrays.

    The result is a plain function like `f1`, and serves in `metrics=`, `maximize=` and `check`.

    >>> import fourfold as ff
    >>> profit = ff.metric(lambda tp, fp, fn, tn: 5 * tp - fp, name="profit")
    >>> profit([0, 1, 1, 0], [1, 1, 0, 0])
    4.0
    """
    named = {} if name is None else {"name": check_free_name(name)}
    own = from_function(formula, low=bounds[0], high=bounds[1], higher_is_better=higher_is_better, **named)
    return cast(LabelMetric, _function_of(own))


def _function_of(metric: Metric) -> Any:
    """A function with the metric's own parameters in its signature, and the metric as its attribute."""
    quiet = not metric.needs_errstate

    def on_labels(
        y_true: ArrayLike,
        y_pred: ArrayLike = None,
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
                y_true, y_score = _computed(y_true=y_true, y_score=y_score)
                y_true, y_score = as_vectors(y_true, y_score, "score")
            if (truth := ready_truth(y_true, y_score, sample_weight)) is not None:
                value = metric.formula(
                    rank(y_score, truth, None if sample_weight is None else Weights(None, sample_weight))
                )
                if value == value:
                    return float(value)
        return _checked_value(metric, parameters, y_true, y_score, pos_label, labels, average, sample_weight, count)

    function: Any = on_labels if metric.needs == "labels" else on_scores
    function.__name__ = function.__qualname__ = metric.name
    function.metric = metric
    others = (_LOGITS.keyword, *["lower_is_positive"] * (metric.needs != "labels"), "within", "background")
    defaults = {**dict.fromkeys((*others, *_INPUT_KEYWORDS)), **metric.arguments}
    own = [Parameter(name, Parameter.KEYWORD_ONLY, default=value) for name, value in defaults.items()]
    function.__signature__ = signature(function).replace(
        parameters=[*list(signature(function).parameters.values())[:-1], *own]
    )
    return function


_AVERAGES = ("auto", None, "binary", *get_args(Average))
_PARTS: dict[str, str] = {"labels": "pred", "scores": "score", "probabilities": "proba"}


def _given(metric: Metric, parameters: dict[str, Any]) -> Metric:
    if not parameters:
        return metric
    if not parameters.keys() <= metric.parameters.keys():
        refuse_unknown(parameters, signature(_function_of(metric)).parameters, "Leave it out, or use evaluate.")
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
    options, part, within = AS_GIVEN, _PARTS[metric.needs], None
    background: Sequence[Label] = ()
    lower_is_positive = False
    if parameters:
        lower_is_positive = parameters.pop("lower_is_positive", False)
        background = label_list("background", parameters.pop("background", None))
        within = parameters.pop("within", None)
        outputs, part = outputs_or_logits(outputs, part, parameters.pop(_LOGITS.keyword, None))
        options = parse_input_options({keyword: parameters.pop(keyword, None) for keyword in _INPUT_KEYWORDS})
        metric = _given(metric, parameters)
    if average not in _AVERAGES:
        raise InputError(f"average is {quoted(average)}. Give 'macro', 'weighted', 'micro', 'samples' or None.")
    of_labels, averaged = metric.needs == "labels", average not in ("auto", "binary")
    if pos_label is not None and of_labels and averaged:
        raise InputError(f"average={average!r} covers every class, so pos_label has no meaning. Leave one out.")
    if averaged or metric.needs_class_scores:
        class_spec = ClassSpec(pos_label, labels, binary=False, task=options.task)
    else:
        one_class_matters = of_labels and not metric.symmetric
        class_spec = ClassSpec(
            pos_label,
            labels,
            True if one_class_matters or average == "binary" else None,
            symmetric=metric.symmetric,
            task=options.task,
        )
    if lower_is_positive:
        class_spec = class_spec._replace(lower_is_positive=True)
    rows = checked_rows(y_true, outputs, part, class_spec, weight, count, options, within, only_labels=of_labels)
    return _value(metric, rows, average, ordered=labels is not None, background=background)


def outputs_or_logits(outputs: ArrayLike, role: str, logits: ArrayLike) -> tuple[ArrayLike, str]:
    """The model's outputs and their role, from a function's second argument or else from its y_logits."""
    if logits is None:
        return outputs, role
    if outputs is not None:
        raise InputError("Give the model's outputs one way: as y_logits, or without it.")
    return logits, _LOGITS.name


def with_labels(rows: Rows) -> InMemorySummary:
    """A summary that has predicted labels. Logits predict what is most probable."""
    summary = InMemorySummary(rows)
    return summary if rows.predicted is not None else summary.decide(None if rows.task == "multiclass" else 0.5)


def checked_rows(
    y_true: ArrayLike,
    outputs: ArrayLike,
    role: str,
    class_spec: ClassSpec,
    weight: ArrayLike,
    count: ArrayLike,
    options: InputOptions = AS_GIVEN,
    within: ArrayLike = None,
    *,
    only_labels: bool = False,
) -> Rows:
    """Validate the arguments of a plain function, whose `outputs` have the named role."""
    if "dask" in sys.modules:
        named = {"y_true": y_true, BY_NAME[role].keyword: outputs, "sample_weight": weight, "count": count}
        y_true, outputs, weight, count, within = _computed(**named, within=within)
    return plain_rows(y_true, outputs, role, class_spec, weight, count, options, within, only_labels=only_labels)


def _computed(**columns: ArrayLike) -> Iterable[ArrayLike]:
    """The columns, with any Dask collections among them computed together so that their rows stay paired."""
    if "dask" in sys.modules and not all(each is None or type(each) is np.ndarray for each in columns.values()):
        from fourfold.scale.partitions import computed_together

        columns = computed_together(columns)
    return columns.values()


def _value(metric: Metric, rows: Rows, average: Any, ordered: bool = False, background: Sequence[Label] = ()) -> Any:
    summary = with_labels(rows) if metric.needs == "labels" else InMemorySummary(rows)
    if average not in ("auto", "binary"):
        metric = metric.averaged(average or "macro")
    metric = for_summary(metric, summary, ordered=ordered, background=background)
    classes, summary = len(summary.classes.labels), metric.answers_in(summary).in_memory()
    with np.errstate(all="ignore"):
        if rows.grouping is not None:
            measured, notes = mean_over_groups(metric, summary, by_class=average is None)
        else:
            measured = metric.measure(summary)
            notes = metric.explain(summary, measured)
            if average is None and isinstance(metric, CountMetric):
                measured = measured._replace(each=metric.guarded(summary.counts)[0])
    for note in notes:
        warn(note.message, UndefinedMetricWarning)
    if average is None:
        return np.atleast_1d(measured.value if measured.each is None else measured.each[:classes])
    return float(measured.value)


_EXAMPLE_TRUTH = "[1, 1, 1, 1, 0, 0, 0, 0, 0, 0]"
_EXAMPLE_OUTPUTS = {
    "labels": "[1, 1, 1, 0, 1, 1, 0, 0, 0, 0]",
    "scores": "[0.9, 0.8, 0.6, 0.3, 0.7, 0.6, 0.4, 0.2, 0.1, 0.1]",
}


_AVERAGE = (
    "With more than two classes: 'macro', 'weighted', 'micro', 'samples' for multilabel rows, or None for an array "
    "of each class's value."
)


def _docstring(metric: Metric, function: Callable[..., object], example: float) -> str:
    truth, outputs = _EXAMPLE_TRUTH, _EXAMPLE_OUTPUTS.get(metric.needs, _EXAMPLE_OUTPUTS["scores"])
    if metric.needs_class_scores:
        truth, outputs = "[0, 1, 2]", "[[0.6, 0.3, 0.1], [0.5, 0.4, 0.1], [0.5, 0.3, 0.2]]"
    own = {name: f"The formula's {name}: {each.wanted}." for name, each in metric.parameters.items()}
    meanings = DESCRIPTIONS | own | {"average": _AVERAGE}
    return with_parameters(
        f"{metric.use}\n\nFormula: {metric.definition}. {metric.trap}\n\n"
        f">>> import fourfold as ff\n>>> truth = {truth}\n"
        f">>> round(ff.{metric.name}(truth, {outputs}), 4)\n{round(example, 4)}",
        {name: meanings[name] for name in signature(function).parameters},
    )
