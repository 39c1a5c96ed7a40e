"""Settling what to compute for one model: its threshold and its metrics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf

from fourfold.decisions.costs import costs_by_row, costs_by_table
from fourfold.decisions.held_out import with_held_out
from fourfold.decisions.optimism import OptimismCorrection, estimate_optimism
from fourfold.decisions.thresholds import Goal, cautious, choose
from fourfold.errors import InputError
from fourfold.evaluation.label_thresholds import LabelThresholds, chosen_thresholds, given_thresholds
from fourfold.evaluation.settings import Settings
from fourfold.evaluation.suitability import fit_settings
from fourfold.keywords import option
from fourfold.metrics import counting
from fourfold.metrics.applying import for_summary
from fourfold.metrics.calibration import CalibrationMetric
from fourfold.metrics.catalogue import MetricSet, find_metric
from fourfold.metrics.kinds import CountMetric, RankingMetric
from fourfold.metrics.losses import answer_rate
from fourfold.metrics.metric import Metric
from fourfold.metrics.ranked import roc_auc
from fourfold.results import Estimate
from fourfold.summaries.summary import Summary
from fourfold.threads import lazy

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
_TOP_2, _TOP_5 = map(find_metric, ("top_k_accuracy", "top_k_accuracy@5"))
# In order of preference, the usual metric that sorts segments and leads a comparison.
_LEADS = {
    "binary": (counting.cost, roc_auc, counting.accuracy),
    "multiclass": (counting.cost, roc_auc, counting.accuracy),
    "multilabel": (counting.cost, roc_auc, counting.f1),
}


@dataclass(frozen=True)
class Plan:
    """What to compute for one model. `summary` has its predictions by now, if it can.

    `goal` and `optimism` are set if the threshold was chosen. `probabilities` says that the scores are such.
    """

    summary: Summary
    settings: Settings
    metrics: list[Metric]
    probabilities: bool
    goal: Goal | None
    optimism: OptimismCorrection | None
    label_thresholds: LabelThresholds

    @property
    def has_expected(self) -> bool:
        """Whether new rows will differ from these: by a chosen threshold or by their prevalence."""
        return self.goal is not None or self.settings.prevalence is not None

    @property
    def flags_nobody(self) -> bool:
        """Whether the threshold lies above every score. An infinite score reaches an infinite threshold."""
        return bool(self.summary.threshold == inf and self.summary.score_range[1] < inf)

    @lazy
    def lead(self) -> Metric:
        """The metric that matters most: the first one named, else the goal's, else the first of `_LEADS`."""
        if self.settings.metrics is not None:
            return self.metrics[0]
        by_name = {metric.name: metric for metric in self.metrics}
        preferred = [self.goal.objective] if self.goal else _LEADS[self.summary.task]
        return next(by_name[each.name] for each in preferred if each.name in by_name)

    @lazy
    def standard(self) -> set[str]:
        """The names of the metrics that are the catalogue's. A user's own function may have any name."""
        return {metric.name for metric in self.metrics if metric.source is None}

    def computes(self, metric: Metric) -> bool:
        """Whether this metric of the catalogue is among those computed."""
        return metric.name in self.standard

    def with_baseline(self, metric: Metric, estimates: Mapping[str, Estimate]) -> tuple[float, float] | None:
        """A catalogue metric's value and its baseline's, if `estimates` holds both."""
        own, baseline = (
            estimates.get(name) if name in self.standard else None for name in (metric.name, metric.baseline)
        )
        return None if own is None or baseline is None else (own.value, baseline.value)


def make_plan(summary: Summary, settings: Settings) -> Plan:
    """Check the options against the rows, set or choose the threshold, and list the metrics."""
    settings = fit_settings(summary, settings)
    ranks = settings.metrics is None or any(isinstance(each, RankingMetric) for each in settings.metrics)
    if summary.task == "binary" and summary.has_scores and ranks:
        summary.rankings()  # needed anyway, and the scores' range then takes no pass of its own
    lower = settings.class_spec.lower_is_positive
    probabilities = summary.has_scores and not lower and summary.holds_probabilities
    in_unit_range = probabilities or (
        lower and summary.has_scores and -1 <= min(summary.score_range) <= max(summary.score_range) <= 0
    )
    default = 0.5 if in_unit_range and summary.task != "multiclass" else None
    goal, optimism, each = find_goal(summary, settings), None, _label_thresholds(summary, settings, default)
    given = default if settings.threshold is None else settings.threshold
    threshold = choose(goal, summary) if goal else None if given is None else settings.oriented(given)
    if each.by_label:
        summary = summary.decide_each(list(map(settings.oriented, each.by_label.values())))
    elif not summary.has_labels and (threshold is not None or summary.task == "multiclass"):
        summary = summary.decide(threshold)
    if goal is not None and threshold is not None:
        optimism = estimate_optimism(goal, summary, threshold, settings.confidence.level, settings.confidence.seed)
        if summary.design.grouping is not None:
            summary, optimism = with_held_out(goal, summary, optimism, settings.confidence.seed)
    return Plan(
        summary, settings, _metrics(summary, settings, probabilities, goal), probabilities, goal, optimism, each
    )


def _label_thresholds(summary: Summary, settings: Settings, default: float | None) -> LabelThresholds:
    if settings.thresholds is not None:
        return given_thresholds(summary, settings, default)
    if summary.task == "multilabel" and (settings.maximize or settings.constraints):
        return chosen_thresholds(summary, settings, lambda label: find_goal(label, settings))
    return LabelThresholds({})


def find_goal(summary: Summary, settings: Settings) -> Goal | None:
    """Return what the threshold should achieve, or None if none is to be chosen.

    Constraints alone ask for the most recall, or for the most precision if they bound the misses.
    """
    by_cost = settings.priced or summary.priced_by_row
    chosen = settings.maximize or settings.constraints or (by_cost and settings.threshold is None)
    if not chosen or summary.has_labels or summary.task != "binary":
        return None
    bounds_misses = any(each.metric.limits_misses for each in settings.constraints)
    usual = counting.cost if by_cost else counting.precision if bounds_misses else counting.recall
    objective = settings.completed(settings.maximize or usual)
    assert isinstance(objective, CountMetric)
    constraints = [each._replace(metric=settings.completed(each.metric)) for each in settings.constraints]
    if summary.priced_by_row and any(each.metric.cost_of for each in constraints):
        raise InputError("A cost for each row can be minimised, but cannot be a constraint.")
    goal = Goal(objective, constraints, settings.prevalence, negated=settings.class_spec.lower_is_positive)
    return cautious(goal, summary, settings.confidence.level) if settings.cautious else goal


def _metrics(summary: Summary, settings: Settings, probabilities: bool, goal: Goal | None) -> list[Metric]:
    """The metrics named, or else the usual ones that the outputs allow, each in the form that suits these rows."""
    available = {"labels": summary.has_labels, "scores": summary.has_scores, "probabilities": probabilities}
    priced: Sequence[Metric] = []
    if settings.costs is not None:
        priced = costs_by_table(summary, settings.costs, probabilities=probabilities)
    elif summary.priced_by_row:
        priced = costs_by_row(summary, **settings.completed(counting.cost).arguments)
    if settings.metrics is None:
        wanted = [each for each in _usual(summary, settings, priced) if available[each.needs]]
    else:
        wanted = list(settings.metrics)
        costs = {each.cost_of for each in wanted}
        if "model" in costs:
            wanted += priced
        elif settings.costs is not None and "constant" not in costs:
            raise InputError(
                f"{option('costs')} is for the built-in metric cost, which is not among the metrics named. "
                f"Add it, or leave {option('costs')} out."
            )
    named, metrics = MetricSet(), {}
    by_role = {each.cost_of: each for each in priced}
    for metric in map(named.find, wanted):
        by_confidence = summary.has_confidences and isinstance(metric, CalibrationMetric) and metric.of_top_label
        if not (available[metric.needs] or by_confidence):
            raise InputError(f"{metric.name} needs {_lacking(metric, summary, settings)}.")
        if metric.average and metric.cost_of in by_role:
            raise InputError(f"{metric.name} cannot use a price for each row or class. Leave its average out.")
        own = by_role.get(metric.cost_of) or settings.completed(metric)
        if "threshold" in own.parameters and not own.pinned:
            own = _at_threshold(own, settings, goal)
        metrics[metric.name] = for_summary(own, summary, ordered=settings.ordered, background=settings.background)
    return list(metrics.values())


def _at_threshold(metric: Metric, settings: Settings, goal: Goal | None) -> Metric:
    """The metric at the job's threshold, if that was set beforehand."""
    if goal is not None:
        raise InputError(
            f"{metric.name} needs one threshold probability that is set beforehand. Name it, as in {metric.name}@0.2."
        )
    return metric if settings.threshold is None else metric.given(threshold=settings.threshold)


def _usual(summary: Summary, settings: Settings, priced: Sequence[Metric]) -> list[Metric]:
    """The task's usual metrics, and those that other options bring in."""
    answered = [answer_rate] * summary.has_abstentions
    if summary.is_graded:
        return [counting.accuracy, *answered]
    usual = list(_USUAL_METRICS[summary.task])
    usual[1:1] = answered
    if summary.task == "multiclass" and len(summary.classes.labels) > 10:
        usual[usual.index(_TOP_2)] = _TOP_5
    usual += [counting.fbeta] * ("beta" in settings.arguments)
    usual += priced or [counting.cost, counting.baseline_cost] * settings.priced
    return [*usual, *filter(None, [settings.maximize]), *(each.metric for each in settings.constraints)]


def _lacking(metric: Metric, summary: Summary, settings: Settings) -> str:
    """What a metric needs that the model's outputs do not give, with the remedy."""
    if metric.needs == "labels":
        return (
            "predictions, and the scores do not all lie in [0, 1]. "
            f"Set a {option('threshold')}, or have one chosen with {option('maximize')}"
        )
    if settings.class_spec.lower_is_positive:
        return f"probabilities of the positive class. Give those, and leave out {option('lower_is_positive')}"
    if summary.has_scores:
        return f"probabilities, and these scores are not: pass logits as {option('y_logits')}"
    return f"scores: pass {option('y_score')} or {option('y_proba')}"
