"""Whether a metric suits some rows, and the form it takes on them."""

from dataclasses import replace

from fourfold.errors import InputError, listed
from fourfold.keywords import command, option
from fourfold.metrics.kinds import ConfusionMetric, CountMetric, RankingMetric
from fourfold.metrics.losses import subset_accuracy
from fourfold.metrics.metric import Metric
from fourfold.summaries.summary import Summary


def for_summary(metric: Metric, summary: Summary, *, ordered: bool) -> Metric:
    """The metric as it applies to these rows, or a refusal. `ordered` says the user gave the classes' order."""
    labels, task = summary.classes.labels, summary.task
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
    if metric.share_correct and task == "multilabel":
        return replace(subset_accuracy, name=metric.name)
    if metric.binary_high is not None and task != "multiclass":
        return replace(metric, high=metric.binary_high)
    return metric
