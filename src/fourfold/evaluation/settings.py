"""What the user asked for, checked before any row is read."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from math import isnan
from numbers import Integral, Real
from typing import Any, TypeAlias

from fourfold.decisions.constraints import Constraint, parse_constraint
from fourfold.errors import InputError, listed, nearest, quoted
from fourfold.evaluation.naming import SegmentLike
from fourfold.evaluation.options import ConstraintLike, Constraints, Options
from fourfold.inference.estimates import INTERVALS, Confidence
from fourfold.inputs.bins import Bins
from fourfold.inputs.class_spec import ClassSpec
from fourfold.inputs.direction import negated
from fourfold.inputs.encoding import plain_label
from fourfold.inputs.options import label_list
from fourfold.keywords import option
from fourfold.metrics.catalogue import CATALOGUE, MetricLike, MetricSet
from fourfold.metrics.counting import BETA, PRICE
from fourfold.metrics.kinds import CountMetric
from fourfold.metrics.metric import Metric, Parameter
from fourfold.types import Label

# By model or by label: by name, or in order. Each model may have one for each label.
Thresholds: TypeAlias = "dict[str, float | Thresholds] | list[float]"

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
    """The checked options of a job.

    `metrics` is None for the usual ones. `arguments` holds the given beta, cost_fp and cost_fn.
    """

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
    thresholds: "Thresholds | None" = None
    background: tuple[Label, ...] = ()
    bins: Bins = field(default_factory=dict)
    reference: SegmentLike | None = None

    def for_model(self, model: str, models: list[str]) -> "Settings":
        """These settings with that model's threshold, if each has its own: by name, or in order.

        Any `thresholds` that remain are for the labels of a multilabel job.
        """
        given = self.thresholds
        if given is None or not (set(given) <= set(models) if isinstance(given, dict) else len(given) == len(models)):
            return self
        own = given.get(model) if isinstance(given, dict) else given[models.index(model)]
        if isinstance(own, dict | list):
            return replace(self, thresholds=own)
        return replace(self, threshold=own, thresholds=None)

    def oriented(self, threshold: float) -> float:
        """Turn a threshold in the user's units into one on the rows' scores, or back. They differ at most in sign."""
        return negated(threshold) if self.class_spec.lower_is_positive else threshold

    @property
    def ordered(self) -> bool:
        return self.class_spec.labels is not None

    @property
    def priced(self) -> bool:
        return bool(self.arguments.keys() & {"cost_fp", "cost_fn"})

    def completed(self, metric: Metric) -> Metric:
        """The metric with the job's beta or prices, unless its own name gave a number."""
        if metric.pinned or not metric.parameters:
            return metric
        return metric.given(**{name: value for name, value in self.arguments.items() if name in metric.parameters})


def parse_settings(options: Options, *, from_text: bool = False, known: MetricSet | None = None) -> Settings:
    """Check the options, before any row is read. `known` collects the metrics that they name."""
    known = known or MetricSet()
    inputs = options.for_inputs()
    named = {metric.name: metric for metric in map(known.find, several(options.metrics))}
    if not named and options.metrics is not None:
        raise InputError(f"{option('metrics')} is empty. Name at least one, or leave it out for the usual ones.")
    numbers = {"beta": (BETA, options.beta), "cost_fp": (PRICE, options.cost_fp), "cost_fn": (PRICE, options.cost_fn)}
    threshold = _thresholds(options.threshold)
    settings = Settings(
        class_spec=ClassSpec(
            options.pos_label,
            options.labels,
            from_text=from_text,
            strict=True,
            lower_is_positive=bool(options.lower_is_positive),
            task=options.task,
        ),
        confidence=_confidence(options),
        metrics=tuple(named.values()) or None,
        arguments={
            name: rule.check(option(name), given) for name, (rule, given) in numbers.items() if given is not None
        },
        costs=options.costs,
        bins=inputs.bins,
        reference=options.reference,
        threshold=None if isinstance(threshold, dict | list) else threshold,
        thresholds=threshold if isinstance(threshold, dict | list) else None,
        maximize=None if options.maximize is None else known.find(options.maximize),
        constraints=tuple(parse_constraint(each, known) for each in _each_constraint(options.subject_to)),
        cautious=bool(options.cautious),
        background=label_list("background", options.background),
        prevalence=None if options.prevalence is None else PREVALENCE.check(option("prevalence"), options.prevalence),
    )
    _check_together(settings)
    return settings


def normalized(options: Options) -> Options:
    """Checked options in one form, so that they can be compared and saved. Only a user's functions are not data."""
    options = options.as_plain_data()
    settings = parse_settings(options)
    known = MetricSet()

    def spelt(wanted: MetricLike) -> MetricLike:
        metric = known.find(wanted)
        is_name = isinstance(wanted, str) and "=" not in wanted
        return metric.title if is_name or (metric.source is None and metric == CATALOGUE.get(metric.name)) else wanted

    metrics = None if options.metrics is None else list(map(spelt, several(options.metrics)))
    maximize = None if options.maximize is None else spelt(options.maximize)
    constraints = [
        given if parsed.metric.source is not None else f"{parsed.metric.name}{parsed.sign}{parsed.bound!r}"
        for given, parsed in zip(_each_constraint(options.subject_to), settings.constraints, strict=True)
    ]
    threshold = _thresholds(options.threshold)
    return replace(options, metrics=metrics, maximize=maximize, subject_to=constraints or None, threshold=threshold)


def several(given: Any) -> list[Any]:
    """As a list, an option that may be given once or as a list."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _each_constraint(given: Constraints | None) -> list[ConstraintLike]:
    is_one = isinstance(given, tuple) and len(given) == 3 and isinstance(given[2], Real | Decimal)
    return several([given] if is_one else given)


def _thresholds(given: Any) -> Any:
    """One threshold, or `Thresholds`, in built-in types."""
    if hasattr(given, "items"):
        return {
            str(plain_label(name)): _threshold(each) if each is None else _thresholds(each)
            for name, each in given.items()
        }
    if isinstance(given, list | tuple) or getattr(given, "ndim", 0) > 0:
        return list(map(_threshold, given))
    return None if given is None else _threshold(given)


def _threshold(given: Any) -> float:
    number = given.item() if getattr(given, "ndim", None) == 0 else given
    if isinstance(number, bool) or not isinstance(number, Real | Decimal) or isnan(number):
        raise InputError(f"{option('threshold')} is {quoted(given)}. Give a number, such as 0.5.")
    return int(number) if isinstance(number, Integral) else float(number)


def _confidence(options: Options) -> Confidence:
    interval, seed = options.interval or "auto", options.random_state
    if interval not in INTERVALS:
        raise InputError(
            f"{option('interval')} is {quoted(interval)}.{nearest(str(interval), INTERVALS)} "
            f"Give one of {listed(INTERVALS)}."
        )
    if options.resamples is not None and interval != "bootstrap":
        raise InputError(f"{option('resamples')} counts bootstrap replicates. Add {option('interval', 'bootstrap')}.")
    if seed is not None and (not isinstance(seed, Integral) or seed < 0):
        raise InputError(f"{option('random_state')} is {quoted(seed)}. Give a whole number from 0 up.")
    level, replicates = (
        rule.default if given is None else rule.check(option(name), given)
        for name, rule, given in (
            ("confidence_level", _LEVEL, options.confidence_level),
            ("resamples", _RESAMPLES, options.resamples),
        )
    )
    return Confidence(level, interval, int(replicates), int(seed or 0))


def _check_together(settings: Settings) -> None:
    goals = [metric for metric in (settings.maximize, *(each.metric for each in settings.constraints)) if metric]
    for metric in goals:
        if not isinstance(metric, CountMetric) or metric.average:
            raise InputError(f"{metric.name} cannot choose a threshold. Use a metric of the four counts, such as f1.")
    if goals and (settings.threshold is not None or settings.thresholds is not None):
        raise InputError(
            f"Either set the threshold or have it chosen ({option('maximize')}, {option('subject_to')}), not both."
        )
    if settings.cautious and not settings.constraints:
        raise InputError(
            f"{option('cautious')} makes constraints hold on new rows. "
            f"Add one, as in {option('subject_to', 'recall>=0.9')}."
        )
    if settings.costs is not None and settings.priced:
        raise InputError(f"Give either a table of costs or {option('cost_fp')} and {option('cost_fn')}, not both.")
    if settings.arguments.get("cost_fp") == settings.arguments.get("cost_fn") == 0:
        raise InputError(f"The two prices are both 0. Give at least one error a price, as in {option('cost_fn', 5)}.")
    named = [*(settings.metrics or ()), *goals]
    if "beta" in settings.arguments and settings.metrics and not any("beta" in each.parameters for each in named):
        raise InputError(
            f"{option('beta')} is for fbeta, which is not among the metrics named. Add it, or leave that out."
        )
