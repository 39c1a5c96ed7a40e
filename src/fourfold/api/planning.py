"""Planning the size of a study."""

from collections.abc import Mapping, Sequence
from typing import Literal, cast

from fourfold.api.calls import evaluate
from fourfold.api.parameters import documented
from fourfold.decisions.constraints import read_number
from fourfold.errors import InputError
from fourfold.evaluation.gate import Bounds, parse_bounds
from fourfold.evaluation.options import Metrics, Options
from fourfold.evaluation.report import Report
from fourfold.evaluation.sample_size import Aim, Guesses, SampleSize, size_study
from fourfold.evaluation.settings import PREVALENCE, parse_settings
from fourfold.keywords import option
from fourfold.metrics.catalogue import MetricSet
from fourfold.metrics.metric import Metric, Parameter, share
from fourfold.types import ArrayLike, Label

_WIDTH = Parameter(0.1, lambda value: value > 0, "the whole width of the interval, above 0")
_POWER = Parameter(0.8, lambda value: 0.5 <= value <= 0.99, "a chance from 0.5 to 0.99")
_GUESSES = PREVALENCE, share(0.9), share(0.9), Parameter(0.8, lambda value: 0 < value < 1, "an AUC between 0 and 1")


@documented(
    metric="The metric to plan for, or several: any of the four counts, or roc_auc.",
    width="The greatest width of its confidence interval, from limit to limit.",
    min="Or a gate to pass: the metric's lower bound, or a bound for each of several, as in `check`.",
    max="The same for upper bounds.",
    power="The chance of meeting that goal; 0.8 by default.",
    prevalence="The share of positives that the study will draw from. A pilot's own is the default.",
    recall="A guess of the true recall, if the metric depends on it.",
    specificity="A guess of the true specificity, likewise.",
    auc="A guess of the true AUC. Scores are taken to be normal, with the same spread in both classes.",
    pilot="In place of guesses: a report on a pilot study, or its file or frame.",
    y_true="The pilot's column of true labels.",
    y_pred="The pilot's column of predicted labels.",
    y_score="The pilot's column of scores.",
    threshold="The threshold for the pilot's scores.",
    cost_fp="The price of a false alarm, for cost.",
    cost_fn="The price of a miss, for cost.",
    interval="'auto' by default; or 'wilson', 'exact' or 'delong', if the study will use that.",
)
def plan(
    metric: Metrics | None = None,
    *,
    width: float | None = None,
    min: float | Bounds | None = None,
    max: float | Bounds | None = None,
    power: float = 0.8,
    prevalence: float | None = None,
    recall: float | None = None,
    specificity: float | None = None,
    auc: float | None = None,
    pilot: ArrayLike = None,
    y_true: str | None = None,
    y_pred: str | None = None,
    y_score: str | None = None,
    pos_label: Label | None = None,
    threshold: float | None = None,
    cost_fp: float | None = None,
    cost_fn: float | None = None,
    confidence_level: float | None = None,
    interval: Literal["auto", "wilson", "exact", "delong"] | None = None,
    random_state: int | None = None,
) -> SampleSize:
    """Return how many rows a study needs for an interval of a stated width, or for a gate to pass.

    It simulates studies of independent rows, and gives each the interval that `evaluate` would.

    >>> import fourfold as ff
    >>> size = ff.plan("recall", recall=0.95, prevalence=0.1, min=0.9)
    >>> 200 < size.positives < 270
    True
    """
    if interval in ("bootstrap", "none"):
        raise InputError(f"A plan cannot go by {option('interval', interval)}. Leave it out.")
    known = MetricSet()
    how = Options(metrics=metric, confidence_level=confidence_level, interval=interval, random_state=random_state)
    settings = parse_settings(how, known=known)
    prices = parse_settings(Options(cost_fp=cost_fp, cost_fn=cost_fn))
    named = settings.metrics or ()
    bounds = parse_bounds(_by_metric(min, named), _by_metric(max, named), known)
    if (width is None) == (not bounds) or not (named or bounds):
        raise InputError(
            f"Name a metric and one goal: {option('width', 0.1)} for its interval, or {option('min', 0.85)} for a gate."
        )
    if idle := [each.name for each in named if bounds and each.name not in {own.metric.name for own in bounds}]:
        raise InputError(f"{idle[0]} has no bound. Give it one, or leave it out.")
    metrics = {each.name: prices.completed(each) for each in (*named, *(bound.metric for bound in bounds))}
    if prices.priced and not any(each.cost_of for each in metrics.values()):
        raise InputError("Prices would change nothing in this plan. Leave them out, or plan for cost.")
    aim = Aim(list(metrics.values()), None if width is None else _WIDTH.check(option("width"), width), bounds)

    given = zip(Guesses._fields, _GUESSES, (prevalence, recall, specificity, auc), strict=True)
    guesses = Guesses(*(None if value is None else rule.check(option(name), value) for name, rule, value in given))
    of_pilot = {"y_true": y_true, "y_pred": y_pred, "y_score": y_score, "pos_label": pos_label, "threshold": threshold}
    source: Guesses | Report = guesses
    if pilot is None:
        _refuse(of_pilot, f"It describes a {option('pilot')} study, and there is none.")
    elif isinstance(pilot, Report):
        _refuse(guesses._asdict() | of_pilot, "The pilot's report settles it.")
        source = pilot
    else:
        _refuse(guesses._replace(prevalence=None)._asdict(), "The pilot study takes the place of guesses.")
        source = evaluate(
            y_true, y_pred, y_score=y_score, data=pilot, pos_label=pos_label, threshold=threshold, prevalence=prevalence
        )
    return size_study(aim, source, settings.confidence, _POWER.check(option("power"), power))


def _by_metric(given: float | Bounds | None, named: Sequence[Metric]) -> Bounds | None:
    """A bare number is the bound on each metric named."""
    only = given[0] if isinstance(given, list) and len(given) == 1 else given
    if (bound := read_number(only)) is None:
        return cast(Bounds | None, given)
    return dict.fromkeys((each.name for each in named), bound)


def _refuse(given: Mapping[str, object], reason: str) -> None:
    for keyword in (keyword for keyword, value in given.items() if value is not None):
        raise InputError(f"Leave {option(keyword)} out. {reason}")
