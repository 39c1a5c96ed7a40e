"""Finding a metric by what users call it: ``name[_average][@number]``, or a formula of their own."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import count
from typing import Any, TypeAlias, cast

from fourfold.errors import InputError, nearest, quoted
from fourfold.metrics import benefit, calibration, counting, losses, ordinal, ranked
from fourfold.metrics.custom import ANONYMOUS, from_function, from_text
from fourfold.metrics.metric import Average, Metric

MetricLike: TypeAlias = str | Callable[..., Any]

CATALOGUE = {
    metric.name: metric
    for module in (counting, losses, ordinal, ranked, calibration, benefit)
    for name, metric in vars(module).items()
    if isinstance(metric, Metric) and metric.name == name
}
_BY_NAME = {name: metric for metric in CATALOGUE.values() for name in (metric.name, *metric.aliases)}
_SPELLING = r"(?P<name>.*?)(?:_(?P<average>macro|weighted|micro|samples))?(?:@(?P<number>.*))?"


class MetricSet:
    """The metrics that one job names. Within it, a name means one metric.

    >>> metrics = MetricSet()
    >>> [metrics.find(each).name for each in (lambda tp, **_: tp, lambda tn, **_: tn, "profit=5*tp-fp", "profit")]
    ['custom', 'custom_2', 'profit', 'profit']
    """

    def __init__(self, metrics: Iterable[Metric] = ()) -> None:
        self._by_name: dict[str, Metric] = {}
        for metric in metrics:
            self.find(metric)

    def find(self, wanted: MetricLike | Metric) -> Metric:
        """Resolve a name, a formula or a function, and remember it. Refuse a second metric under a name in use."""
        if isinstance(wanted, str) and wanted.strip() in self._by_name:
            return self._by_name[wanted.strip()]
        metric = find_metric(wanted)
        if metric.anonymous:
            metric = self._numbered(metric)
        known = self._by_name.setdefault(metric.name, metric)
        if _identity(known) != _identity(metric):
            raise InputError(
                f"Two different metrics are named {quoted(metric.name)}. Give your own another name, "
                "as in 'profit=5*tp-fp' or ff.metric(function, name='profit')."
            )
        return known

    def _numbered(self, metric: Metric) -> Metric:
        """The anonymous metric under the name it already has here, or else under the first that is free."""
        for known in self._by_name.values():
            if known.anonymous and _identity(known) == _identity(metric):
                return known
        if metric.name not in self._by_name:
            return metric
        names = (f"{ANONYMOUS}_{number}" for number in count(2))
        return replace(metric, name=next(name for name in names if name not in self._by_name))


def _identity(metric: Metric) -> object:
    """What tells two metrics of one name apart. Within the catalogue, the name says it all."""
    return None if metric.source is None else (metric.source, metric.low, metric.high, metric.higher_is_better)


def find_metric(wanted: MetricLike | Metric) -> Metric:
    """Resolve one metric, named as a report will show it. A job's metrics go through its `MetricSet`."""
    wanted = getattr(wanted, "metric", wanted)  # the plain functions carry theirs
    if isinstance(wanted, Metric):
        return wanted
    if callable(wanted):
        return from_function(wanted)
    if not isinstance(wanted, str):
        raise InputError(
            f"{quoted(wanted)} is not a metric. Give a name such as 'f1', or a function of tp, fp, fn, tn."
        )
    if "=" in wanted:
        name, _, text = wanted.partition("=")
        metric: Metric = from_text(name.strip(), text)
        check_free_name(metric.name)
        return metric
    spelling = wanted.strip().lower()
    found, average, number = _parse(spelling)
    if found is None:
        raise InputError(
            f"There is no metric {quoted(wanted)}.{nearest(wanted, _BY_NAME)} `fourfold metrics` lists them."
        )
    metric, name = found, found.name + (f"_{average}" if average else "")
    if number is not None:
        metric = _with_number(metric, number)
    # A ranking metric means nothing without its number, so its name always shows it.
    if number is not None or (metric.needs == "scores" and metric.parameters):
        name += f"@{next(iter(metric.arguments.values())):.15g}"
        metric = replace(metric, pinned=True)
    if average:
        metric = metric.averaged(average)
    if not spelling.replace("-", "_").startswith(found.name) or spelling in found.aliases:
        return replace(metric, name=name, asked_as=spelling)
    return metric if name == metric.name else replace(metric, name=name)


def check_free_name(name: object) -> str:
    """Return a name that a user gave to a formula, or refuse it if it means a metric of the catalogue."""
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"The formula's name is {quoted(name)}. Give text, such as 'profit'.")
    if _parse(name)[0] is not None:
        raise InputError(f"{name} is the name of a metric already. Give the formula another.")
    return name


def _parse(spelling: str) -> tuple[Metric | None, Average | None, str | None]:
    """Split ``name[_average][@number]``, and look the name up in the catalogue."""
    parts = re.fullmatch(_SPELLING, spelling, re.DOTALL)
    assert parts is not None
    return (
        _BY_NAME.get(parts["name"]) or _BY_NAME.get(parts["name"].replace("-", "_")),
        cast(Average | None, parts["average"]),
        parts["number"],
    )


def _with_number(metric: Metric, text: str) -> Metric:
    """The metric with its one parameter set from the text after @."""
    if len(metric.parameters) != 1:
        raise InputError(f"{metric.name} takes no number after @.")
    (parameter,) = metric.parameters
    try:
        number: float | str = float(text)
    except ValueError:
        number = text
    return metric.given(**{parameter: number})
