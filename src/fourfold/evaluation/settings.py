"""What the user asked for, checked before any row is read."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from math import isnan
from numbers import Integral, Real
from typing import Any

from fourfold.decisions.constraints import Constraint, parse_constraint
from fourfold.errors import InputError, listed, nearest, quoted
from fourfold.inference.estimates import INTERVALS, Confidence
from fourfold.inputs.binding import ClassSpec
from fourfold.metrics.catalogue import find_metric
from fourfold.metrics.counting import BETA, PRICE
from fourfold.metrics.kinds import CountMetric
from fourfold.metrics.metric import Metric, Parameter

MAX_RESAMPLES = 1_000_000
PREVALENCE = Parameter(0.01, lambda value: 0 < value < 1, "a share between 0 and 1")
_LEVEL = Parameter(0.95, lambda value: 0.5 <= value < 1, "a share from 0.5 to below 1")
_RESAMPLES = Parameter(
    2000,
    lambda value: value.is_integer() and 2 <= value <= MAX_RESAMPLES,
    f"a whole number from 2 to {MAX_RESAMPLES:,}",
)


@dataclass(frozen=True)
class Settings:
    """`metrics` is None for the usual ones. `arguments` holds the given beta, cost_fp and cost_fn."""

    class_spec: ClassSpec
    confidence: Confidence
    metrics: tuple[Metric, ...] | None = None
    arguments: dict[str, float] = field(default_factory=dict)
    costs: Any = None
    threshold: float | None = None
    maximize: Metric | None = None
    constraints: tuple[Constraint, ...] = ()
    cautious: bool = False
    prevalence: float | None = None
    thresholds: dict[str, float] | list[float] | None = None

    def for_model(self, model: str, models: list[str]) -> "Settings":
        """With that model's threshold, if each has its own: by name, or in order."""
        if (given := self.thresholds) is None:
            return self
        if not (set(given) <= set(models) if isinstance(given, dict) else len(given) == len(models)):
            each = f", or one for each of {listed(models)}" if len(models) > 1 else ""
            raise InputError(f"threshold is {quoted(given)}. Give one number{each}.")
        return replace(self, threshold=given.get(model) if isinstance(given, dict) else given[models.index(model)])

    @property
    def ordered(self) -> bool:
        return self.class_spec.labels is not None

    @property
    def priced(self) -> bool:
        return bool(self.arguments.keys() & {"cost_fp", "cost_fn"})

    def completed(self, metric: Metric) -> Metric:
        """The metric with the job's beta or prices, unless its own name gave a number."""
        if "@" in metric.name or not metric.parameters:
            return metric
        return metric.given(**{name: value for name, value in self.arguments.items() if name in metric.parameters})


def check_settings(
    *,
    pos_label: Any = None,
    labels: Any = None,
    typed: bool = False,
    threshold: Any = None,
    metrics: Any = None,
    beta: Any = None,
    cost_fp: Any = None,
    cost_fn: Any = None,
    costs: Any = None,
    maximize: Any = None,
    subject_to: Any = None,
    cautious: bool = False,
    prevalence: Any = None,
    confidence_level: Any = 0.95,
    interval: Any = "auto",
    resamples: Any = None,
    random_state: Any = None,
) -> Settings:
    given = {"beta": (BETA, beta), "cost_fp": (PRICE, cost_fp), "cost_fn": (PRICE, cost_fn)}
    one_constraint = isinstance(subject_to, tuple) and len(subject_to) == 3 and isinstance(subject_to[2], Real)
    thresholds: Any = None
    if hasattr(threshold, "items"):
        threshold, thresholds = None, {str(model): _threshold(each) for model, each in threshold.items()}
    elif isinstance(threshold, list | tuple) or getattr(threshold, "ndim", 0) > 0:
        threshold, thresholds = None, list(map(_threshold, threshold))
    named = named_metrics(metrics)
    settings = Settings(
        ClassSpec(pos_label, labels, from_text=typed, strict=True),
        _confidence(confidence_level, interval, resamples, random_state),
        named or None,
        {name: rule.check(name, value) for name, (rule, value) in given.items() if value is not None},
        costs,
        None if threshold is None else _threshold(threshold),
        None if maximize is None else find_metric(maximize, named),
        tuple(parse_constraint(each, named) for each in ([subject_to] if one_constraint else several(subject_to))),
        bool(cautious),
        None if prevalence is None else PREVALENCE.check("prevalence", prevalence),
        thresholds,
    )
    _check_together(settings)
    return settings


def several(given: Any) -> list[Any]:
    """An option that may be given once or as a list."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _threshold(threshold: Any) -> float:
    if isinstance(threshold, bool) or not isinstance(threshold, Real) or isnan(threshold):
        raise InputError(f"threshold is {quoted(threshold)}. Give a number, such as 0.5.")
    return int(threshold) if isinstance(threshold, Integral) else float(threshold)


def named_metrics(wanted: Any) -> tuple[Metric, ...]:
    metrics: dict[str, Metric] = {}
    for metric in map(find_metric, several(wanted)):
        if metrics.setdefault(metric.name, metric).formula is not metric.formula and not metric.average:
            raise InputError(f"Two different metrics are named {quoted(metric.name)}. Name each with ff.metric.")
    if not metrics and wanted is not None:
        raise InputError("metrics is empty. Name at least one, or leave it out for the usual ones.")
    return tuple(metrics.values())


def _confidence(level: Any, interval: Any, resamples: Any, seed: Any) -> Confidence:
    interval = "none" if interval is None else interval
    if interval not in INTERVALS:
        raise InputError(
            f"interval is {quoted(interval)}.{nearest(str(interval), INTERVALS)} Give one of {listed(INTERVALS)}."
        )
    if resamples is not None and interval != "bootstrap":
        raise InputError("resamples counts bootstrap replicates. Add interval='bootstrap' (--interval bootstrap).")
    if seed is not None and (not isinstance(seed, Integral) or seed < 0):
        raise InputError(f"random_state is {quoted(seed)}. Give a whole number from 0 up.")
    replicates = _RESAMPLES.default if resamples is None else _RESAMPLES.check("resamples", resamples)
    return Confidence(_LEVEL.check("confidence_level", level), interval, int(replicates), int(seed or 0))


def _check_together(settings: Settings) -> None:
    goals = [metric for metric in (settings.maximize, *(each.metric for each in settings.constraints)) if metric]
    for metric in goals:
        if not isinstance(metric, CountMetric) or metric.average:
            raise InputError(f"{metric.name} cannot choose a threshold. Use a metric of the four counts, such as f1.")
    if goals and (settings.threshold is not None or settings.thresholds is not None):
        raise InputError("Either set the threshold or have it chosen (maximize, subject_to), not both.")
    if settings.cautious and not settings.constraints:
        raise InputError("cautious makes constraints hold on new rows. Add one, as in subject_to='recall>=0.9'.")
    if settings.costs is not None and settings.priced:
        raise InputError("Give either a table of costs or cost_fp and cost_fn, not both.")
    if settings.arguments.get("cost_fp") == settings.arguments.get("cost_fn") == 0:
        raise InputError("cost_fp and cost_fn are both 0. Give at least one a price, such as cost_fn=5.")
    named = [*(settings.metrics or ()), *goals]
    if "beta" in settings.arguments and settings.metrics and not any("beta" in each.parameters for each in named):
        raise InputError("beta is for fbeta, which is not among the metrics named. Add it, or leave beta out.")
