"""Exact curves, calibration and thresholds as plain functions. All are for two classes.

Each takes `pos_label`, `sample_weight` and `count`. A curve unpacks as ``x, y, thresholds``.
"""

from collections.abc import Sequence
from typing import Any, TypedDict, Unpack

import numpy as np

from fourfold.api.loading import open_job
from fourfold.api.options import Caller, Options, refuse_idle, refuse_unknown, settings_of
from fourfold.api.request import one_model
from fourfold.decisions import costs
from fourfold.decisions.calibration import Calibration
from fourfold.decisions.thresholds import choose
from fourfold.errors import InputError, UndefinedMetricWarning, warn
from fourfold.evaluation.plan import find_goal, suited
from fourfold.evaluation.scores import calibration_of
from fourfold.evaluation.settings import PREVALENCE
from fourfold.evaluation.tables import confusion_table
from fourfold.inference.estimates import Confidence
from fourfold.inputs.batch import Part
from fourfold.inputs.binding import ClassSpec
from fourfold.inputs.fast_path import plain_rows
from fourfold.metrics.catalogue import MetricLike, find_metric
from fourfold.metrics.curves import Curve, Sweep, sweep
from fourfold.metrics.kinds import CountMetric
from fourfold.summaries.summary import Summary
from fourfold.types import Array, ArrayLike


class Keywords(TypedDict, total=False):
    pos_label: Any
    labels: Sequence[Any] | None
    sample_weight: ArrayLike
    count: ArrayLike


def _summary(y_true: ArrayLike, outputs: ArrayLike, part: Part, two: bool | None, keywords: Keywords) -> Summary:
    refuse_unknown(keywords, Keywords.__annotations__)
    class_spec = ClassSpec(keywords.get("pos_label"), keywords.get("labels"), two)
    return Summary(plain_rows(y_true, outputs, part, class_spec, keywords.get("sample_weight"), keywords.get("count")))


def _sweep(y_true: ArrayLike, y_score: ArrayLike, keywords: Keywords, part: Part = "score") -> Sweep:
    summary = _summary(y_true, y_score, part, None, keywords)
    if summary.task != "binary":
        raise InputError("A curve is for two classes. Set one against the rest, as in (y_true == 2, y_score[:, 2]).")
    swept = sweep(summary.rankings()[0])
    if not (swept.tp[-1] and swept.fp[-1]):
        warn("The rows hold only one class, so part of the curve is undefined.", UndefinedMetricWarning)
    return swept


def roc_curve(y_true: ArrayLike, y_score: ArrayLike, **keywords: Unpack[Keywords]) -> Curve:
    """FPR and recall at every distinct score, from flagging nobody.

    >>> import fourfold as ff
    >>> fpr, recall, thresholds = ff.roc_curve([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])
    >>> fpr.tolist(), recall.tolist()
    ([0.0, 0.0, 0.5, 0.5, 1.0], [0.0, 0.5, 0.5, 1.0, 1.0])
    """
    return _sweep(y_true, y_score, keywords).roc()


def pr_curve(
    y_true: ArrayLike, y_score: ArrayLike, *, prevalence: float | None = None, **keywords: Unpack[Keywords]
) -> Curve:
    """Recall and precision at every distinct score; at another `prevalence` if one is given.

    >>> import fourfold as ff
    >>> ff.pr_curve([0, 1, 0, 1], [0.1, 0.4, 0.4, 0.9]).y.round(2).tolist()
    [1.0, 0.67, 0.5]
    """
    swept = _sweep(y_true, y_score, keywords)
    if prevalence is not None:
        with np.errstate(all="ignore"):
            swept = swept.at_prevalence(PREVALENCE.check("prevalence", prevalence))
    return swept.precision_recall()


def det_curve(y_true: ArrayLike, y_score: ArrayLike, **keywords: Unpack[Keywords]) -> Curve:
    """FPR and FNR at every distinct score.

    >>> import fourfold as ff
    >>> ff.det_curve([0, 1], [0.2, 0.7]).y.tolist()
    [1.0, 0.0, 0.0]
    """
    return _sweep(y_true, y_score, keywords).det()


def gain_curve(y_true: ArrayLike, y_score: ArrayLike, **keywords: Unpack[Keywords]) -> Curve:
    """The share of rows flagged, and the share of positives found among them.

    >>> import fourfold as ff
    >>> ff.gain_curve([0, 1], [0.2, 0.7]).x.tolist()
    [0.0, 0.5, 1.0]
    """
    return _sweep(y_true, y_score, keywords).gain()


def lift_curve(y_true: ArrayLike, y_score: ArrayLike, **keywords: Unpack[Keywords]) -> Curve:
    """The share of rows flagged, and how many times richer in positives they are.

    >>> import fourfold as ff
    >>> ff.lift_curve([0, 1], [0.2, 0.7]).y.tolist()
    [2.0, 1.0]
    """
    return _sweep(y_true, y_score, keywords).lift()


def metric_curve(y_true: ArrayLike, y_score: ArrayLike, metric: MetricLike, **keywords: Unpack[Keywords]) -> Curve:
    """Each threshold, and any metric of the four counts there.

    >>> import fourfold as ff
    >>> ff.metric_curve([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9], "accuracy").y.tolist()
    [0.5, 0.75, 0.5, 0.75, 0.5]
    """
    found = find_metric(metric)
    if not isinstance(found, CountMetric) or found.average:
        raise InputError(
            f"{found.name} does not change with the threshold. Use a metric of the four counts, such as f1."
        )
    swept = _sweep(y_true, y_score, keywords)
    return Curve(swept.thresholds, swept.of(found), swept.thresholds)


def roc_hull(y_true: ArrayLike, y_score: ArrayLike, **keywords: Unpack[Keywords]) -> Curve:
    """The corners of the ROC curve's convex hull: the thresholds that are cheapest at some prices.

    >>> import fourfold as ff
    >>> ff.roc_hull([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9]).thresholds.tolist()
    [inf, 0.9, 0.4, 0.1]
    """
    return _sweep(y_true, y_score, keywords).hull().roc()


def cost_curve(y_true: ArrayLike, y_score: ArrayLike, **keywords: Unpack[Keywords]) -> Curve:
    """The least cost, as a share of the cost of getting every row wrong, over all prices and prevalences.

    x is ``prevalence * cost_fn / (prevalence * cost_fn + (1 - prevalence) * cost_fp)``.

    >>> import fourfold as ff
    >>> float(ff.cost_curve([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9]).y.max())
    0.25
    """
    return costs.cost_curve(_sweep(y_true, y_score, keywords))


def decision_curve(
    y_true: ArrayLike, y_score: ArrayLike, risks: ArrayLike = None, **keywords: Unpack[Keywords]
) -> Curve:
    """The net benefit of acting when the probability reaches each risk; by default 0.01, 0.02, ... 0.99.

    >>> import fourfold as ff
    >>> ff.decision_curve([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9], [0.2]).y.tolist()
    [0.4375]
    """
    levels = (
        np.arange(1, 100) / 100 if risks is None else np.array([PREVALENCE.check("A risk", each) for each in risks])
    )
    return costs.decision_curve(_sweep(y_true, y_score, keywords, "proba"), levels)


def calibration(y_true: ArrayLike, y_score: ArrayLike, **keywords: Unpack[Keywords]) -> Calibration:
    """How well probabilities match outcomes, from every distinct score. Of many classes, the most probable one's.

    >>> import fourfold as ff
    >>> ff.calibration([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9]).isotonic.observed.tolist()
    [0.0, 0.5, 1.0]
    """
    summary = _summary(y_true, y_score, "proba", None, keywords)
    if summary.task == "multilabel":
        raise InputError("Calibration is for one class a row. Pass one label's truth and probabilities at a time.")
    with np.errstate(all="ignore"):
        return calibration_of(summary, Confidence().z, every_score=True)


def confusion_matrix(y_true: ArrayLike, y_pred: ArrayLike, **keywords: Unpack[Keywords]) -> Array:
    """The truth in rows and the predictions in columns, in the order of `labels`, or else sorted.

    >>> import fourfold as ff
    >>> ff.confusion_matrix(["cat", "cat", "dog"], ["cat", "dog", "dog"]).tolist()
    [[1, 1], [0, 1]]
    """
    table = confusion_table(_summary(y_true, y_pred, "pred", False, keywords))
    if table is None:
        raise InputError("A confusion matrix needs one class a row, and at most 2,000 classes. Use evaluate.")
    return table


def choose_threshold(y_true: ArrayLike = None, y_score: ArrayLike = None, **options: Unpack[Options]) -> float:  # type: ignore[misc]
    """Only the threshold that `evaluate` would choose; infinity means flagging nobody.

    >>> import fourfold as ff
    >>> ff.choose_threshold([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9], cost_fn=5)
    0.4
    """
    given = {"y_true": y_true, **options, "y_score": y_score}
    settings = settings_of(given, Caller())
    refuse_idle(
        options,
        ("by", "threshold", "metrics", "interval", "resamples", "random_state"),
        "choose_threshold gives one number",
    )
    with open_job(given, one_model, settings, Caller()) as job, np.errstate(all="ignore"):
        summary = job.models[""]
        goal = find_goal(summary, suited(summary, settings))
        if goal is None:
            raise InputError("Say what the threshold is to achieve: maximize, subject_to or cost_fn.")
        used = {
            name for each in (goal.objective, *(bound.metric for bound in goal.constraints)) for name in each.parameters
        }
        refuse_idle(options, {"beta", "cost_fp", "cost_fn"} - used, f"the goal is {goal}")
        refuse_idle(options, () if "cost_fp" in used else ["costs"], f"the goal is {goal}")
        refuse_idle(options, () if settings.cautious else ["confidence_level"], "the choice is not cautious")
        return choose(goal, summary)
