"""The catalogue of metrics, for `fourfold metrics`."""

from math import isfinite
from typing import Any

from fourfold.metrics.catalogue import CATALOGUE
from fourfold.metrics.metric import Metric
from fourfold.render.blocks import Paragraph, Section, Table


def _range(metric: Metric) -> str:
    return f"{metric.low:g} to {metric.high:g}"


def _direction(metric: Metric) -> str:
    if metric.ideal is not None:
        return f"nearer {metric.ideal:g}"
    return "higher" if metric.higher_is_better else "lower"


def _spelling(metric: Metric) -> str:
    return f"{metric.name}@{next(iter(metric.arguments.values())):g}" if len(metric.arguments) == 1 else metric.name


def catalogue_sections() -> list[Section]:
    rows = [[_spelling(each), _range(each), _direction(each), each.definition] for each in CATALOGUE.values()]
    advice = "Add _macro, _weighted, _micro or _samples for an average. `fourfold metrics NAME` explains one."
    return [[Table(["name", "range", "better", "formula"], rows, "llll")], [Paragraph(advice, "faint")]]


def metric_sections(metric: Metric) -> list[Section]:
    aliases = f" Also called {', '.join(metric.aliases)}." if metric.aliases else ""
    facts = f"From {_range(metric)}; {_direction(metric)} is better.{aliases}"
    heading = Paragraph(f"{_spelling(metric).split('@')[0]} = {metric.definition}", "strong")
    return [[heading, Paragraph(metric.use), Paragraph(f"Trap: {metric.trap}", "warning"), Paragraph(facts, "faint")]]


def metric_data(metric: Metric) -> dict[str, Any]:
    """A metric's entry in the catalogue, as JSON data."""
    return {
        "name": metric.name,
        "formula": metric.definition,
        "range": [each if isfinite(each) else None for each in (metric.low, metric.high)],
        "direction": _direction(metric),
        "needs": metric.needs,
        "parameters": dict(metric.arguments),
        "aliases": list(metric.aliases),
        "use": metric.use,
        "trap": metric.trap,
    }
