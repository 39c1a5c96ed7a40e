"""Choosing the figures of a report or a comparison, and the model that each one shows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from numbers import Real

import numpy as np

from fourfold.errors import InputError, listed, quoted
from fourfold.evaluation.compare import Comparison
from fourfold.evaluation.findings import shown_name
from fourfold.evaluation.report import Report, holds_standard
from fourfold.metrics import counting
from fourfold.metrics.catalogue import MetricLike
from fourfold.render.charts import curves, levels, ranges
from fourfold.render.charts.heat import Heat, heat_map
from fourfold.render.charts.marks import Chart
from fourfold.render.charts.models import NothingToPlot, Plotted, reports_of
from fourfold.render.charts.trends import trend_chart
from fourfold.summaries.confusion import Counts

MOST_SEGMENTS = 40

Figure = Chart | Heat | ranges.Ranges | list[Chart]


def pick_model(model: str | None, among: Sequence[str]) -> str:
    """Return the model named, or by default the last."""
    if model is not None and model not in among:
        raise InputError(f"model is {quoted(model)}. Give one of {listed(among)}.")
    return among[-1] if model is None else model


def confusion_of(result: Plotted, model: str | None) -> Heat:
    """The heat map of a report, or of one of a comparison's models."""
    if isinstance(result, Report):
        if model is not None:
            raise InputError("model picks one of a comparison's models. Leave it out for a report.")
        return heat_map(result)
    name = pick_model(model, list(result.reports))
    heat = heat_map(result.reports[name])
    return heat._replace(title=f"{heat.title}: {name}")


def segments_figure(result: Plotted, metric: MetricLike | None = None) -> Chart | ranges.Ranges:
    """A trend along ordered segments, and otherwise an interval for each."""
    if isinstance(result, Report) and (trend := trend_chart(result, shown_name(metric or result.lead, result.metrics))):
        return trend
    found = ranges.segment_ranges(result, MOST_SEGMENTS, metric)
    # A table keeps every segment that differs, and a figure has no room for that many.
    return found._replace(rows=found.rows[:MOST_SEGMENTS], left_out=found.left_out + len(found.rows[MOST_SEGMENTS:]))


def figures_of(result: Plotted) -> dict[str, Figure]:
    """Every figure that the result allows, by file name. Models are numbered, since their names may not suit a file."""
    names = ("roc", "pr", "det", "gain", "cost", "thresholds", "calibration", "decision_curve")
    makers: dict[str, Callable[[], Figure]] = {
        name: partial(getattr(curves, f"{name}_chart"), result) for name in names
    }
    makers["groups"] = partial(segments_figure, result)
    if isinstance(result, Comparison):
        for place, model in enumerate(result.reports, 1):
            makers[f"confusion_{place}"] = partial(confusion_of, result, model)
            if model != result.baseline:
                makers[f"differences_{place}"] = partial(ranges.difference_ranges, result, model)
    else:
        makers["confusion"] = partial(confusion_of, result, None)
    if all(
        report.counts and report.prevalence and report.abstentions is None for report in reports_of(result).values()
    ):
        makers["f_levels"] = lambda: levels.level_charts(level_points(result))
    figures = {}
    for name, make in makers.items():
        with suppress(NothingToPlot):
            figures[name] = make()
    return figures


def level_points(models: object) -> dict[str, tuple[float, float]]:
    """Each model's precision and recall, from a report, a comparison, or a mapping of names to reports or pairs."""
    if isinstance(models, Report | Comparison):
        models = models.reports if isinstance(models, Comparison) else {"this model": models}
    if not isinstance(models, Mapping):
        raise InputError("Give a report, a comparison, or names with pairs, as in {'new': (precision, recall)}.")
    return {str(name): _point(name, model) for name, model in models.items()}


def _point(name: object, model: object) -> tuple[float, float]:
    pair = (
        _precision_and_recall(model)
        if isinstance(model, Report)
        else list(model)
        if isinstance(model, Iterable)
        else []
    )
    if len(pair) != 2 or not all(isinstance(each, Real) and 0 <= float(each) <= 1 for each in pair):
        raise InputError(
            f"{quoted(name)} has no precision and recall to draw. Give a pair of shares, as in (0.6, 0.9)."
        )
    return float(pair[0]), float(pair[1])


def _precision_and_recall(report: Report) -> list[float]:
    """Compute the two from the outcomes where there are any, since `metrics` may have left them out."""
    metrics = counting.precision, counting.recall
    if (outcomes := report.decision.outcomes) is None:
        return [report[metric.name].value for metric in metrics if holds_standard(report, metric.name)]
    with np.errstate(all="ignore"):
        return [metric.guarded(Counts(*np.array(outcomes)))[0] for metric in metrics]
