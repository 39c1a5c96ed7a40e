"""Whether a metric suits some rows, and the form it takes on them."""

from collections.abc import Sequence
from dataclasses import replace

from fourfold.errors import InputError, listed, quoted
from fourfold.keywords import command, option
from fourfold.metrics.counting import accuracy
from fourfold.metrics.kinds import ConfusionMetric, CountMetric, RankingMetric, RowMetric
from fourfold.metrics.losses import subset_accuracy
from fourfold.metrics.metric import Metric
from fourfold.summaries.summary import Summary
from fourfold.types import Label


def for_summary(metric: Metric, summary: Summary, *, ordered: bool, background: Sequence[Label] = ()) -> Metric:
    """The metric as it applies to these rows, or a refusal. `ordered` says the user gave the classes' order."""
    labels, task = summary.classes.labels, summary.task
    if summary.is_graded and not (metric.share_correct or metric.abstention_is == "only_error"):
        raise InputError(
            f"{metric.name} needs the classes, and {option('correct')} says only whether each answer was right. "
            f"Use accuracy, or give {option('y_true')} and {option('y_pred')}."
        )
    if isinstance(metric, ConfusionMetric) and len(labels) > 2 and isinstance(labels[0], str) and not ordered:
        raise InputError(
            f"{metric.name} depends on the order of the classes, and text has none of its own. "
            f"Give {listed(labels)} in order with {option('labels')}."
        )
    if isinstance(metric, RankingMetric) and metric.balanced and task == "multilabel":
        raise InputError(f"{metric.name} needs one class a row, and these rows are multilabel. Use roc_auc.")
    if metric.cost_of and isinstance(metric, CountMetric) and task == "multiclass":
        raise InputError(
            f"With many classes, {metric.name} needs a table of prices: "
            f"pass {option('costs')} to {command('evaluate')}."
        )
    if background:
        metric = _without_background(metric, summary, background)
    if summary.has_abstentions and metric.needs == "labels":
        metric = _for_abstentions(metric, summary, background)
    if metric.share_correct and task == "multilabel":
        return replace(subset_accuracy, name=metric.name)
    if isinstance(metric, RowMetric) and metric.floor is not None:
        return replace(metric, low=metric.floor(**metric.arguments))
    if metric.binary_high is not None and task != "multiclass":
        return metric.with_binary_high
    return metric


def _for_abstentions(metric: Metric, summary: Summary, background: Sequence[Label]) -> Metric:
    """The metric with its way of counting the rows without an answer."""
    how = metric.abstention_is
    if how == "only_error":  # as an accuracy, it has Wilson's interval and McNemar's test
        return replace(accuracy, name=metric.name, use=metric.use, baseline=None, counting=how)
    if isinstance(metric, CountMetric) and not metric.cost_of and (metric.average or summary.task == "multiclass"):
        averaged = [label not in background for label in summary.classes.labels]
        counted = () if metric.table and not metric.average else (*averaged, False)
        return replace(metric, counting="own_class", counted=counted)
    if how is None:
        raise InputError(
            f"{metric.name} has no rule for a row without an answer. Leave it out, or use {option('recode')} in place "
            f"of {option('abstain')} to say which class such rows count as."
        )
    return metric if how == "wrong" else replace(metric, counting=how)


def _without_background(metric: Metric, summary: Summary, background: Sequence[Label]) -> Metric:
    """The metric with these classes left out of its average, if it is an average over classes."""
    name, (labels, positive) = option("background"), summary.classes
    if summary.task == "multilabel":
        raise InputError(f"{name} needs one class a row, and these rows are multilabel. Leave that label's column out.")
    for label in set(background) - set(labels):
        raise InputError(f"{name} is {quoted(label)}, which is not among the classes: {listed(labels)}.")
    if set(background) == set(labels) or (positive is not None and labels[positive] in background):
        raise InputError(f"{name} leaves no class to evaluate. It cannot be the positive class, nor every class.")
    if isinstance(metric, RankingMetric) and positive is None and not metric.balanced:
        if metric.average == "micro":
            raise InputError(f"The micro average of {metric.name} cannot leave out a {name}. Use its macro average.")
    elif not isinstance(metric, CountMetric) or metric.has_table(summary) or not (metric.average or positive is None):
        return metric
    return replace(metric, counted=tuple(label not in background for label in metric.view(summary).classes.labels))
