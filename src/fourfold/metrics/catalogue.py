"""Finding a metric by what users call it: ``name[_average][@number]``, or a formula of their own."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeAlias

from fourfold.errors import InputError, nearest, quoted
from fourfold.metrics import counting, losses, ordinal, ranked  # noqa: F401  (they fill the catalogue)
from fourfold.metrics.custom import from_function, from_text
from fourfold.metrics.metric import CATALOGUE, Metric

__all__ = ["CATALOGUE", "MetricLike", "find_metric"]

MetricLike: TypeAlias = str | Callable[..., Any]

_BY_NAME = {name: metric for metric in CATALOGUE.values() for name in (metric.name, *metric.aliases)}
_SPELLING = r"(?P<name>.*?)(?:_(?P<average>macro|weighted|micro|samples))?(?:@(?P<number>.*))?"


def find_metric(wanted: MetricLike | Metric, own: Iterable[Metric] = ()) -> Metric:
    """The metric meant, named as a report will show it. It may be one of the user's `own`."""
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
        if name.strip() in _BY_NAME:
            raise InputError(f"{name.strip()} is the name of a metric already. Give the formula another.")
        return from_text(name.strip(), text)
    if named := [metric for metric in own if metric.name == wanted.strip()]:
        return named[0]
    parts = re.fullmatch(_SPELLING, wanted.strip().lower(), re.DOTALL)
    assert parts is not None
    metric = _BY_NAME.get(parts["name"]) or _BY_NAME.get(parts["name"].replace("-", "_"))
    if metric is None:
        raise InputError(
            f"There is no metric {quoted(wanted)}.{nearest(wanted, _BY_NAME)} `fourfold metrics` lists them."
        )
    name = metric.name + (f"_{parts['average']}" if parts["average"] else "")
    if parts["number"] is not None:
        metric = _with_number(metric, parts["number"])
    # These mean nothing without their number, so their name always shows it.
    if parts["number"] is not None or (metric.needs == "scores" and metric.parameters):
        name += f"@{next(iter(metric.arguments.values())):.15g}"
    if parts["average"]:
        metric = metric.averaged(parts["average"])  # type: ignore[arg-type]
    return metric if name == metric.name else replace(metric, name=name)


def _with_number(metric: Metric, text: str) -> Metric:
    if len(metric.parameters) != 1:
        raise InputError(f"{metric.name} takes no number after @.")
    (parameter,) = metric.parameters
    try:
        number: float | str = float(text)
    except ValueError:
        number = text
    return metric.given(**{parameter: number})
