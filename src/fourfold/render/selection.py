"""Which of the usual metrics each view shows, since all of them would not fit. Metrics that were named all show.

This is the one place that picks among the catalogue's metrics for display. A user's own formula is never left out.
"""

from collections.abc import Collection, Iterable
from math import inf, isnan

from fourfold.evaluation.compare import Comparison
from fourfold.evaluation.differences import Difference
from fourfold.evaluation.report import Report, holds_standard
from fourfold.types import Label

MOST_LINES = 12
_MOST_COLUMNS = 4
# In a report these share a sentence, and the others get a line each.
_MINOR = {
    "binary": "balanced_accuracy fpr fnr pr_mean pr_min kappa youden brier log_loss flag_rate",
    "multiclass": "specificity npv precision_micro recall_micro f1_micro precision_weighted recall_weighted "
    "roc_auc_weighted brier",
    "multilabel": "specificity precision_micro recall_micro precision_weighted recall_weighted precision_samples "
    "recall_samples brier",
}
_COMPARED = "cost roc_auc average_precision accuracy precision recall specificity f1 fbeta mcc log_loss subset_accuracy"
_BY_CLASS = "f1 precision recall roc_auc"
_MINOR_IN_A_PAPER = "brier"
_BY_PART_IN_A_PAPER = "recall specificity precision roc_auc"


def main_and_minor(report: Report) -> tuple[list[str], list[str]]:
    """Split the metrics into those that get a line each, and those of the usual list that need not."""
    beside_another = {about.baseline for about in report.about.values()}
    names = [name for name in report.metrics if name not in beside_another]
    if report.metrics_named or len(names) <= MOST_LINES:
        return names, []
    may_go = [name for name in names if name != report.lead and holds_standard(report, name)]
    minor = [name for name in may_go if name in _MINOR[report.task].split()]
    return [name for name in names if name not in minor], minor


def headline_differences(result: Comparison, model: str) -> list[Difference]:
    """The differences to show for a model, the lead metric first."""
    own = {each.metric: each for each in result.differences if each.model == model}
    shown = _shortened(result.reports[model], own, _COMPARED, MOST_LINES, result.lead)
    return [own[name] for name in sorted(shown, key=lambda name: name != result.lead)]


def weakest_first(report: Report) -> tuple[list[str], list[Label]]:
    """The metrics that a table of classes shows, and the classes from the weakest by the first of them."""
    own = next(iter(report.classes.values())).metrics
    usual = [] if report.metrics_named else [name for name in _BY_CLASS.split() if name in own]
    names = usual if usual and len(own) > _MOST_COLUMNS else list(own)[:_MOST_COLUMNS]
    sign = 1 if not names or report.about[names[0]].higher_is_better else -1
    objective = {label: sign * each[names[0]].value if names else 0 for label, each in report.classes.items()}
    return names, sorted(objective, key=lambda label: inf if isnan(objective[label]) else objective[label])


def minor_in_paper(minor: Iterable[str]) -> list[str]:
    """Those of the minor metrics that a paper's main table keeps."""
    return [name for name in minor if name in _MINOR_IN_A_PAPER.split()]


def by_part_in_paper(report: Report, names: Collection[str], lead: str) -> list[str]:
    """Those of a paper's metrics that it gives for each class and each segment."""
    return _shortened(report, names, _BY_PART_IN_A_PAPER, _MOST_COLUMNS, lead)


def _shortened(report: Report, names: Collection[str], kept: str, most: int, lead: str) -> list[str]:
    if report.metrics_named or len(names) <= most:
        return list(names)
    custom = [name for name, about in report.about.items() if about.custom]
    return [name for name in names if name in (lead, *kept.split(), *custom)]
