"""Settling what to compute for one model: its threshold and its metrics. No option is silently ignored."""

from dataclasses import dataclass, replace

from fourfold.decisions.costs import costs_by_row, costs_by_table
from fourfold.decisions.optimism import OptimismCorrection, forecast
from fourfold.decisions.thresholds import Goal, cautious, choose
from fourfold.errors import InputError
from fourfold.evaluation.settings import Settings
from fourfold.inputs.prices import check_price_table
from fourfold.metrics import counting
from fourfold.metrics.applying import for_summary
from fourfold.metrics.catalogue import find_metric
from fourfold.metrics.kinds import CountMetric
from fourfold.metrics.metric import Metric
from fourfold.summaries.summary import Summary

_AVERAGES = " ".join(f"{name}_{how}" for how in ("micro", "weighted") for name in ("precision", "recall", "f1"))
_USUAL = {
    "binary": "accuracy baseline_accuracy balanced_accuracy precision recall specificity npv fpr fnr f1 pr_mean "
    "pr_min mcc kappa youden roc_auc average_precision brier log_loss",
    "multiclass": f"accuracy baseline_accuracy balanced_accuracy precision recall specificity npv f1 {_AVERAGES} mcc "
    "kappa top_k_accuracy roc_auc roc_auc_weighted roc_auc_ovo average_precision brier log_loss",
    "multilabel": f"subset_accuracy hamming_loss precision recall specificity f1 {_AVERAGES} precision_samples "
    "recall_samples f1_samples roc_auc average_precision brier log_loss",
}
_USUAL_METRICS = {task: [find_metric(name) for name in names.split()] for task, names in _USUAL.items()}
_COSTS = ("cost", "baseline_cost")
# In order of preference, the metric that sorts segments and leads a comparison.
_LEADS = ("cost", "roc_auc", "f1", "accuracy")


@dataclass(frozen=True)
class Plan:
    """`summary` has its predictions by now, if it can. `lead` names the metric that matters most."""

    summary: Summary
    settings: Settings
    metrics: list[Metric]
    lead: str
    probabilities: bool
    goal: Goal | None
    forecast: OptimismCorrection | None

    @property
    def foresees(self) -> bool:
        """Whether new rows will differ from these: by a chosen threshold or by their prevalence."""
        return self.goal is not None or self.settings.prevalence is not None


def make_plan(summary: Summary, settings: Settings) -> Plan:
    settings = suited(summary, settings)
    if summary.task == "binary" and summary.has_scores:
        summary.rankings()  # they give the scores' range for nothing
    probabilities = summary.has_scores and summary.holds_probabilities
    goal = find_goal(summary, settings)
    threshold, ahead = settings.threshold, None
    if goal is not None:
        threshold = choose(goal, summary)
    elif threshold is None and probabilities and summary.task != "multiclass":
        threshold = 0.5
    if not summary.has_labels and (threshold is not None or summary.task == "multiclass"):
        summary = summary.decide(threshold)
    if goal is not None and threshold is not None:
        ahead = forecast(goal, summary, threshold, settings.confidence.level, settings.confidence.seed)
    metrics = _metrics(summary, settings, probabilities)
    return Plan(summary, settings, metrics, _lead(summary, settings, metrics, goal), probabilities, goal, ahead)


def find_goal(summary: Summary, settings: Settings) -> Goal | None:
    """Constraints alone ask for the most recall, or for the most precision if they bound the misses."""
    by_cost = settings.priced or summary.priced_by_row
    chosen = settings.maximize or settings.constraints or (by_cost and settings.threshold is None)
    if not chosen or summary.has_labels or summary.task != "binary":
        return None
    bounds_misses = any(each.metric.name in ("recall", "fnr", "npv") for each in settings.constraints)
    usual = counting.cost if by_cost else counting.precision if bounds_misses else counting.recall
    objective = settings.completed(settings.maximize or usual)
    assert isinstance(objective, CountMetric)
    constraints = [each._replace(metric=settings.completed(each.metric)) for each in settings.constraints]
    if summary.priced_by_row and any(each.metric.name in _COSTS for each in constraints):
        raise InputError("A cost for each row can be minimised, but cannot be a constraint.")
    goal = Goal(objective, constraints, settings.prevalence)
    return cautious(goal, summary, settings.confidence.level) if settings.cautious else goal


def suited(summary: Summary, settings: Settings) -> Settings:
    """Refuse the options that these rows cannot honour, and read the table of costs."""
    choosing = settings.maximize is not None or bool(settings.constraints)
    two_class_options = {
        "maximize and subject_to": choosing,
        "prevalence": settings.prevalence is not None,
        "cost_fp and cost_fn": summary.priced_by_row or (settings.priced and summary.task == "multiclass"),
        "threshold": settings.threshold is not None and summary.task == "multiclass",
    }
    for name, given in two_class_options.items():
        if given and summary.task != "binary":
            remedy = "Give a table as costs (--costs)." if name.startswith("cost") else "Leave it out."
            raise InputError(f"These rows are {summary.task}, and {name} can serve two classes only. {remedy}")
    if summary.has_labels and (choosing or settings.threshold is not None):
        raise InputError("A threshold applies to scores, and predicted labels were given. Pass only y_score (--score).")
    if summary.priced_by_row and settings.prevalence is not None:
        raise InputError("A cost for each row cannot be restated at another prevalence. Use sample_weight (--weight).")
    if settings.confidence.interval in ("exact", "wilson") and (summary.weighted or summary.clustered):
        raise InputError(
            f"The {settings.confidence.interval} interval is for independent rows without weights. "
            "Leave interval out: the default respects weights and clusters."
        )
    if settings.costs is None:
        return settings
    if summary.task == "multilabel" or summary.priced_by_row:
        raise InputError("A table of costs needs one class a row, and no other prices. Use cost_fp and cost_fn.")
    table = check_price_table(settings.costs, summary.classes.labels, ordered=settings.ordered)
    if (positive := summary.classes.positive) is None:
        return replace(settings, costs=table)
    if table.diagonal().any():
        raise InputError("With two classes, right answers cost 0. Subtract each row's right answer from that row.")
    prices = {"cost_fp": table[1 - positive, positive].item(), "cost_fn": table[positive, 1 - positive].item()}
    return replace(settings, costs=None, arguments={**settings.arguments, **prices})


def _metrics(summary: Summary, settings: Settings, probabilities: bool) -> list[Metric]:
    available = {"labels": summary.has_labels, "scores": summary.has_scores, "probabilities": probabilities}
    priced: dict[str, Metric] = {}
    if settings.costs is not None:
        priced = {each.name: each for each in costs_by_table(summary, settings.costs, probabilities=probabilities)}
    elif summary.priced_by_row:
        priced = {each.name: each for each in costs_by_row(summary, **settings.completed(counting.cost).arguments)}
    if settings.metrics is None:
        wanted = [each for each in _usual(summary, settings, priced) if available[each.needs]]
    else:
        wanted = list(settings.metrics)
        if "cost" in [each.name for each in wanted]:
            wanted += priced.values()
        elif settings.costs is not None and "baseline_cost" not in [each.name for each in wanted]:
            raise InputError("costs is for cost, which is not among the metrics named. Add it, or leave costs out.")
    metrics = {}
    for metric in wanted:
        if not available[metric.needs]:
            raise InputError(f"{metric.name} needs {_lacking(metric, summary)}.")
        own = priced.get(metric.name) or settings.completed(metric)
        metrics[metric.name] = for_summary(own, summary, ordered=settings.ordered)
    return list(metrics.values())


def _usual(summary: Summary, settings: Settings, priced: dict[str, Metric]) -> list[Metric]:
    usual = list(_USUAL_METRICS[summary.task])
    if summary.task == "multiclass" and len(summary.classes.labels) > 10:
        usual = [find_metric("top_k_accuracy@5") if each.name.startswith("top_k") else each for each in usual]
    usual += [counting.fbeta] * ("beta" in settings.arguments)
    usual += priced.values() or [counting.cost, counting.baseline_cost] * settings.priced
    return [*usual, *filter(None, [settings.maximize]), *(each.metric for each in settings.constraints)]


def _lacking(metric: Metric, summary: Summary) -> str:
    if metric.needs == "labels":
        return "predictions, and the scores do not all lie in [0, 1]. Set a threshold, or have one chosen (maximize)"
    if summary.has_scores:
        return "probabilities, and these scores are not: apply a sigmoid or softmax first"
    return "scores: pass y_score (--score) or y_proba (--proba)"


def _lead(summary: Summary, settings: Settings, metrics: list[Metric], goal: Goal | None) -> str:
    names = [metric.name for metric in metrics]
    if settings.metrics is not None:
        return names[0]
    if goal is not None:
        return goal.objective.name
    leads = _LEADS if summary.task == "multilabel" else [name for name in _LEADS if name != "f1"]
    return next(name for name in leads if name in names)
