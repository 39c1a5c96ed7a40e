"""Exact curves, calibration and the confusion matrix as plain functions. A curve unpacks as ``x, y, thresholds``."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fourfold.api.parameters import documented
from fourfold.api.plain import checked_rows, outputs_or_logits, with_labels
from fourfold.decisions import costs
from fourfold.decisions.calibration import Calibration, measure_calibration
from fourfold.errors import InputError, UndefinedMetricWarning, warn
from fourfold.evaluation.options import Labels, Renames
from fourfold.evaluation.settings import PREVALENCE
from fourfold.evaluation.tables import confusion_table
from fourfold.inference.estimates import Confidence
from fourfold.inputs.class_spec import ClassSpec
from fourfold.inputs.logits import sigmoid
from fourfold.inputs.options import Task, parse_input_options
from fourfold.inputs.rows import Rows
from fourfold.metrics.catalogue import MetricLike, find_metric
from fourfold.metrics.curves import Curve, Sweep, sweep
from fourfold.metrics.kinds import CountMetric
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.types import Array, ArrayLike, Label

_MISPLACED = "Leave it out, or use evaluate."


def _rows(given: Mapping[str, Any], role: str, *, binary: bool | None = None) -> Rows:
    """Check the arguments of one of these functions, whose outputs have the named role unless they are logits."""
    options, of_labels = parse_input_options(given), role == "pred"
    class_spec = ClassSpec(
        given["pos_label"],
        given["labels"],
        binary,
        task=options.task,
        lower_is_positive=given.get("lower_is_positive", False),
    )
    outputs, role = outputs_or_logits(given["y_pred" if of_labels else "y_score"], role, given["y_logits"])
    weights = given["sample_weight"], given["count"]
    return checked_rows(given["y_true"], outputs, role, class_spec, *weights, options, only_labels=of_labels)


def _sweep(given: Mapping[str, Any], role: str = "score") -> Sweep:
    """Count the rows flagged at every distinct score. Logits are ranked by their log-odds, and cut as probabilities."""
    summary = InMemorySummary(_rows(given, role))
    if summary.task != "binary":
        raise InputError("A curve is for two classes. Set one against the rest, as in (y_true == 2, y_score[:, 2]).")
    by_log_odds = given["y_logits"] is not None and role == "score"
    swept = sweep((summary.unsaturated if by_log_odds else summary).rankings()[0])
    if not (swept.tp[-1] and swept.fp[-1]):
        warn("The rows hold only one class, so part of the curve is undefined.", UndefinedMetricWarning)
    if by_log_odds:
        swept.thresholds[1:] = sigmoid(swept.thresholds[1:])[0]
    return swept.negated() if given.get("lower_is_positive") else swept


@documented(_MISPLACED)
def roc_curve(
    y_true: ArrayLike,
    y_score: ArrayLike = None,
    *,
    y_logits: ArrayLike = None,
    pos_label: Label | None = None,
    labels: ArrayLike = None,
    lower_is_positive: bool = False,
    sample_weight: ArrayLike = None,
    count: ArrayLike = None,
    task: Task | None = None,
    class_axis: int | None = None,
    ignore: Labels | None = None,
    recode: Renames | None = None,
) -> Curve:
    """FPR and recall at every distinct score, from flagging nobody.

    >>> import fourfold as ff
    >>> fpr, recall, thresholds = ff.roc_curve([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])
    >>> fpr.tolist(), recall.tolist()
    ([0.0, 0.0, 0.5, 0.5, 1.0], [0.0, 0.5, 0.5, 1.0, 1.0])
    """
    return _sweep(locals()).roc()


@documented(_MISPLACED)
def pr_curve(
    y_true: ArrayLike,
    y_score: ArrayLike = None,
    *,
    y_logits: ArrayLike = None,
    prevalence: float | None = None,
    pos_label: Label | None = None,
    labels: ArrayLike = None,
    lower_is_positive: bool = False,
    sample_weight: ArrayLike = None,
    count: ArrayLike = None,
    task: Task | None = None,
    class_axis: int | None = None,
    ignore: Labels | None = None,
    recode: Renames | None = None,
) -> Curve:
    """Recall and precision at every distinct score; at another `prevalence` if one is given.

    >>> import fourfold as ff
    >>> ff.pr_curve([0, 1, 0, 1], [0.1, 0.4, 0.4, 0.9]).y.round(2).tolist()
    [1.0, 0.67, 0.5]
    """
    swept = _sweep(locals())
    if prevalence is not None:
        with np.errstate(all="ignore"):
            swept = swept.at_prevalence(PREVALENCE.check("prevalence", prevalence))
    return swept.precision_recall()


@documented(_MISPLACED)
def det_curve(
    y_true: ArrayLike,
    y_score: ArrayLike = None,
    *,
    y_logits: ArrayLike = None,
    pos_label: Label | None = None,
    labels: ArrayLike = None,
    lower_is_positive: bool = False,
    sample_weight: ArrayLike = None,
    count: ArrayLike = None,
    task: Task | None = None,
    class_axis: int | None = None,
    ignore: Labels | None = None,
    recode: Renames | None = None,
) -> Curve:
    """FPR and FNR at every distinct score.

    >>> import fourfold as ff
    >>> ff.det_curve([0, 1], [0.2, 0.7]).y.tolist()
    [1.0, 0.0, 0.0]
    """
    return _sweep(locals()).det()


@documented(_MISPLACED)
def gain_curve(
    y_true: ArrayLike,
    y_score: ArrayLike = None,
    *,
    y_logits: ArrayLike = None,
    pos_label: Label | None = None,
    labels: ArrayLike = None,
    lower_is_positive: bool = False,
    sample_weight: ArrayLike = None,
    count: ArrayLike = None,
    task: Task | None = None,
    class_axis: int | None = None,
    ignore: Labels | None = None,
    recode: Renames | None = None,
) -> Curve:
    """The share of rows flagged, and the share of positives found among them.

    >>> import fourfold as ff
    >>> ff.gain_curve([0, 1], [0.2, 0.7]).x.tolist()
    [0.0, 0.5, 1.0]
    """
    return _sweep(locals()).gain()


@documented(_MISPLACED)
def lift_curve(
    y_true: ArrayLike,
    y_score: ArrayLike = None,
    *,
    y_logits: ArrayLike = None,
    pos_label: Label | None = None,
    labels: ArrayLike = None,
    lower_is_positive: bool = False,
    sample_weight: ArrayLike = None,
    count: ArrayLike = None,
    task: Task | None = None,
    class_axis: int | None = None,
    ignore: Labels | None = None,
    recode: Renames | None = None,
) -> Curve:
    """The share of rows flagged, and how many times richer in positives they are.

    >>> import fourfold as ff
    >>> ff.lift_curve([0, 1], [0.2, 0.7]).y.tolist()
    [2.0, 1.0]
    """
    return _sweep(locals()).lift()


@documented(_MISPLACED, metric="A metric of the four counts: its name, a formula or a function.")
def metric_curve(
    y_true: ArrayLike,
    y_score: ArrayLike = None,
    metric: MetricLike | None = None,
    *,
    y_logits: ArrayLike = None,
    pos_label: Label | None = None,
    labels: ArrayLike = None,
    lower_is_positive: bool = False,
    sample_weight: ArrayLike = None,
    count: ArrayLike = None,
    task: Task | None = None,
    class_axis: int | None = None,
    ignore: Labels | None = None,
    recode: Renames | None = None,
) -> Curve:
    """Each threshold, and any metric of the four counts there.

    >>> import fourfold as ff
    >>> ff.metric_curve([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9], "accuracy").y.tolist()
    [0.5, 0.75, 0.5, 0.75, 0.5]
    """
    if metric is None:
        raise InputError("Name the metric, as in metric='f1'.")
    found = find_metric(metric)
    if not isinstance(found, CountMetric) or found.average:
        raise InputError(
            f"{found.name} does not change with the threshold. Use a metric of the four counts, such as f1."
        )
    swept = _sweep(locals())
    return Curve(swept.thresholds, swept.of(found), swept.thresholds)


@documented(_MISPLACED)
def roc_hull(
    y_true: ArrayLike,
    y_score: ArrayLike = None,
    *,
    y_logits: ArrayLike = None,
    pos_label: Label | None = None,
    labels: ArrayLike = None,
    lower_is_positive: bool = False,
    sample_weight: ArrayLike = None,
    count: ArrayLike = None,
    task: Task | None = None,
    class_axis: int | None = None,
    ignore: Labels | None = None,
    recode: Renames | None = None,
) -> Curve:
    """The corners of the ROC curve's convex hull: the thresholds that are cheapest at some prices.

    >>> import fourfold as ff
    >>> ff.roc_hull([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9]).thresholds.tolist()
    [inf, 0.9, 0.4, 0.1]
    """
    return _sweep(locals()).hull().roc()


@documented(_MISPLACED)
def cost_curve(
    y_true: ArrayLike,
    y_score: ArrayLike = None,
    *,
    y_logits: ArrayLike = None,
    pos_label: Label | None = None,
    labels: ArrayLike = None,
    lower_is_positive: bool = False,
    sample_weight: ArrayLike = None,
    count: ArrayLike = None,
    task: Task | None = None,
    class_axis: int | None = None,
    ignore: Labels | None = None,
    recode: Renames | None = None,
) -> Curve:
    """The least cost, as a share of the cost of getting every row wrong, over all prices and prevalences.

    x is ``prevalence * cost_fn / (prevalence * cost_fn + (1 - prevalence) * cost_fp)``.

    >>> import fourfold as ff
    >>> float(ff.cost_curve([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9]).y.max())
    0.25
    """
    return costs.cost_curve(_sweep(locals()))


@documented(_MISPLACED, risks="The probabilities at which to act, each between 0 and 1.")
def decision_curve(
    y_true: ArrayLike,
    y_score: ArrayLike = None,
    risks: ArrayLike = None,
    *,
    y_logits: ArrayLike = None,
    pos_label: Label | None = None,
    labels: ArrayLike = None,
    sample_weight: ArrayLike = None,
    count: ArrayLike = None,
    task: Task | None = None,
    class_axis: int | None = None,
    ignore: Labels | None = None,
    recode: Renames | None = None,
) -> Curve:
    """The net benefit of acting when the probability reaches each risk; by default 0.01, 0.02, ... 0.99.

    >>> import fourfold as ff
    >>> ff.decision_curve([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9], [0.2]).y.tolist()
    [0.4375]
    """
    levels = (
        np.arange(1, 100) / 100 if risks is None else np.array([PREVALENCE.check("A risk", each) for each in risks])
    )
    return costs.decision_curve(_sweep(locals(), "proba"), levels)


@documented(_MISPLACED)
def calibration(
    y_true: ArrayLike,
    y_score: ArrayLike = None,
    *,
    y_logits: ArrayLike = None,
    pos_label: Label | None = None,
    labels: ArrayLike = None,
    sample_weight: ArrayLike = None,
    count: ArrayLike = None,
    task: Task | None = None,
    class_axis: int | None = None,
    ignore: Labels | None = None,
    recode: Renames | None = None,
) -> Calibration:
    """How well probabilities match outcomes, from every distinct score. Of many classes, the most probable one's.

    >>> import fourfold as ff
    >>> ff.calibration([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9]).isotonic.observed.tolist()
    [0.0, 0.5, 1.0]
    """
    summary = InMemorySummary(_rows(locals(), "proba"))
    if summary.task == "multilabel":
        raise InputError("Calibration is for one class a row. Pass one label's truth and probabilities at a time.")
    many = summary.task == "multiclass"
    return measure_calibration(summary.top_label if many else summary, Confidence(), {}, of_top_label=many)


@documented(_MISPLACED)
def confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike = None,
    *,
    y_logits: ArrayLike = None,
    pos_label: Label | None = None,
    labels: ArrayLike = None,
    sample_weight: ArrayLike = None,
    count: ArrayLike = None,
    task: Task | None = None,
    class_axis: int | None = None,
    ignore: Labels | None = None,
    recode: Renames | None = None,
) -> Array:
    """The truth in rows and the predictions in columns, in the order of `labels`, or else sorted.

    >>> import fourfold as ff
    >>> ff.confusion_matrix(["cat", "cat", "dog"], ["cat", "dog", "dog"]).tolist()
    [[1, 1], [0, 1]]
    """
    table = confusion_table(with_labels(_rows(locals(), "pred", binary=False)))
    if table is None:
        raise InputError("A confusion matrix needs one class a row, and at most 2,000 classes. Use evaluate.")
    return table
