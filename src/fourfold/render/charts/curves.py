"""The charts of scores. Each takes a report or a comparison, and raises `NothingToPlot` if that has no scores."""

from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from fourfold.decisions.costs import cost_curve, decision_curve
from fourfold.errors import InputError
from fourfold.evaluation.compare import Comparison
from fourfold.evaluation.findings import Decision
from fourfold.evaluation.report import Report
from fourfold.inference.bands import Band
from fourfold.keywords import option
from fourfold.metrics import counting
from fourfold.metrics.benefit import net_benefit_of
from fourfold.metrics.catalogue import MetricLike, MetricSet
from fourfold.metrics.kinds import CountMetric
from fourfold.metrics.metric import Metric
from fourfold.render.charts.axes import Axis, round_axis, score_scale
from fourfold.render.charts.levels import f1_marks
from fourfold.render.charts.marks import COLOURS, Area, Chart, Dot, Line
from fourfold.render.charts.models import NothingToPlot, Plotted, PlottedModel, reports_of, series_of
from fourfold.summaries.confusion import Counts
from fourfold.types import Label
from fourfold.words import number, percent

_DIAGONAL = Line((0, 1), (0, 1), label="chance", kind="guide")
_DET_TICKS = (0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95)


def _line(each: PlottedModel, x: Any, y: Any, label: str = "", **style: Any) -> Line:
    """A model's line. Once the colours run out, dashes tell the lines apart."""
    return Line(x, y, each.colour, label or each.label(), **{"dash": (each.colour or 0) // len(COLOURS), **style})


def _band(series: Sequence[PlottedModel], band: Band | None) -> list[Area]:
    """The band of a single curve. Several get none: overlapping bands would suggest a test that they are not."""
    label = f"{percent(series[0].report.confidence_level)} band"
    return [Area(*band, series[0].colour, label)] if band and len(series) == 1 else []


def _in_use(series: Sequence[PlottedModel], place: Callable[[Counts], Sequence[Any]]) -> list[Dot]:
    """A dot for each model's predictions, at the point that `place` computes from its counts."""
    dots = []
    for each in series:
        if each.counts:
            with np.errstate(all="ignore"):
                x, y = map(float, place(Counts(*np.array(each.counts))))
            label = "predictions" if each.report.threshold is None else "threshold in use"
            dots += [Dot(x, y, each.colour, label)] * (x == x and y == y)
    return dots


def _of(*metrics: CountMetric) -> Callable[[Counts], Sequence[Any]]:
    return lambda counts: [metric.raw(*counts) for metric in metrics]


def roc_chart(result: Plotted, label: Label | None = None) -> Chart:
    """Recall against the false positive rate."""
    series = series_of(result, label)
    crossings = [
        Dot(*crossing, label="curves cross", kind="crossing")
        for found in (result.dominance if isinstance(result, Comparison) else [])
        for crossing in found.crossings
    ]
    return Chart(
        "ROC curve",
        "How many positives are found for each level of false alarms. Nearer the top left is better.",
        round_axis("False positive rate"),
        round_axis("Recall"),
        [*(_line(each, *each.sweep.roc()[:2], each.label("roc_auc", "AUC")) for each in series), _DIAGONAL],
        _band(series, series[0].curves.roc_band),
        [*_in_use(series, _of(counting.fpr, counting.recall)), *crossings],
        cursors=["fpr recall"],
    )


def pr_chart(result: Plotted, label: Label | None = None) -> Chart:
    """Precision against recall."""
    series = series_of(result, label)
    lines, tags = f1_marks()
    for each in series:
        recall, precision, _ = each.sweep.precision_recall()
        points = np.append(0, recall), np.append(precision[0], precision)
        name = each.label("average_precision", "AP")
        lines.append(_line(each, *points, name, steps="before", live="recall precision"))
    if len(prevalences := {round(each.sweep.prevalence, 9) for each in series}) == 1:
        chance = (*prevalences, *prevalences)
        lines.append(Line((0, 1), chance, label="chance: the prevalence", kind="guide", live="recall prevalence"))
    return Chart(
        "Precision and recall",
        "How trustworthy the alarms stay as more positives are found. Nearer the top right is better.",
        round_axis("Recall"),
        round_axis("Precision"),
        lines,
        _band(series, series[0].curves.precision_band),
        _in_use(series, _of(counting.recall, counting.precision)),
        tags,
        ["recall precision"],
    )


def gain_chart(result: Plotted, label: Label | None = None) -> Chart:
    """Recall against the share of the cases that are flagged."""
    series = series_of(result, label)
    return Chart(
        "Gain",
        "The share of positives found by reviewing only the highest scores. Steeper is better.",
        round_axis("Share of cases flagged"),
        round_axis("Recall"),
        [*(_line(each, *each.sweep.gain()[:2], live="flag_rate recall") for each in series), _DIAGONAL],
        dots=_in_use(series, _of(counting.flag_rate, counting.recall)),
        cursors=["flag_rate recall"],
    )


def det_chart(result: Plotted, label: Label | None = None) -> Chart:
    """Detection error trade-off: the miss rate against the false alarm rate."""
    series, quantile = series_of(result, label), np.vectorize(NormalDist().inv_cdf, otypes=[float])

    def deviates(*rates: Any) -> list[Any]:
        # Rates of 0 and 1 lie infinitely far out, so their lines run off the edge.
        return [quantile(np.clip(rate, 1e-12, 1 - 1e-12)) for rate in rates]

    ticks = tuple((float(quantile(rate)), percent(rate)) for rate in _DET_TICKS)
    low, high = ticks[0][0], ticks[-1][0]
    return Chart(
        "Detection error trade-off",
        "Both error rates on normal scales, which spread out the rare errors. Nearer the bottom left is better.",
        Axis("False positive rate", low, high, ticks),
        Axis("False negative rate", low, high, ticks),
        [
            *(_line(each, *deviates(*each.sweep.det()[:2])) for each in series),
            _DIAGONAL._replace(x=(-high, high), y=(high, -high)),
        ],
        dots=_in_use(series, lambda counts: deviates(*_of(counting.fpr, counting.fnr)(counts))),
    )


def prices_of(decision: Decision) -> dict[str, float]:
    """The prices of the two errors. Where rows have their own, these are the means."""
    if decision.mean_prices:
        return {name: float(f"{price:.6g}") for name, price in decision.mean_prices.items()}
    given = {"cost_fp": decision.cost_fp, "cost_fn": decision.cost_fn}
    return {name: counting.PRICE.default if price is None else price for name, price in given.items()}


def on_cost_chart(counts: Counts, **prices: Any) -> tuple[Any, Any]:
    """The share of the stakes that is in misses, and the share lost. The stakes are what being always wrong costs."""
    tp, fp, fn, tn = counts
    stakes = counting.cost.formula(0, fp + tn, tp + fn, 0, **prices)
    in_misses = counting.cost.formula(0, 0, tp + fn, fp + tn, **prices)
    return in_misses / stakes, counting.cost.formula(*counts, **prices) / stakes


def cost_chart(result: Plotted, label: Label | None = None) -> Chart:
    """The cost curve: the least loss that any threshold gives, at each ratio of the prices."""
    series = series_of(result, label)
    report = series[0].report
    return Chart(
        "Cost",
        "The least loss at every price: misses grow dearer or commoner to the right. Lower is better.",
        round_axis("Share of the stakes in misses"),
        round_axis("Share of the stakes lost", (0, 0.5)),
        [
            *(_line(each, *cost_curve(each.sweep)[:2]) for each in series),
            Line((0, 0.5, 1), (0, 0.5, 0), label="best constant answer", kind="guide"),
        ],
        dots=[]
        if report.priced_by_row
        else _in_use(series, lambda own: on_cost_chart(own, **prices_of(report.decision))),
        cursors=["stakes loss"],
    )


def decision_curve_chart(result: Plotted) -> Chart:
    """Net benefit at each threshold probability (Vickers and Elkin). Like theirs, it has no band and no test."""
    binary = all(report.task == "binary" for report in reports_of(result).values())
    if not (series := [each for each in series_of(result) if each.report.calibration] if binary else []):
        raise NothingToPlot("There is no decision curve to draw. It needs probabilities, and two classes.")
    prevalence = series[0].sweep.prevalence
    # Beyond the probability that a twentieth of the positives reach, hardly anyone would be treated.
    reach = max(each.sweep.thresholds[each.sweep.tp.searchsorted(0.05 * each.sweep.tp[-1])] for each in series)
    x = round_axis("Threshold probability", (0, min(max(reach, 2 * prevalence), 1)))
    y = round_axis("Net benefit", (-0.1 * prevalence, prevalence))
    risks = np.linspace(0, min(x.high, 0.999), 400)
    lines = []
    for each in series:
        # Between the thresholds of a thinned curve, the counts are not known.
        own = each.sweep.thresholds[:0:-1]
        known = risks[each.curves.complete | (risks < own[0]) | (risks > own[-1])]
        exact = known if each.curves.complete else np.union1d(own[own <= risks[-1]], known)
        lines.append(_line(each, *decision_curve(each.sweep, exact)[:2]))
    treat_all = net_benefit_of(Counts(prevalence, 1 - prevalence, 0, 0), risks)
    treat_all[treat_all < y.low] = np.nan
    lines += [Line(risks, treat_all, label="treat all", kind="guide"), Line((0, x.high), (0, 0), label="treat none")]
    return Chart(
        "Decision curve",
        "The gain from treating at each probability. Higher is better; large losses are cut off.",
        x,
        y,
        lines,
    )


def thresholds_chart(result: Plotted, label: Label | None = None, metrics: Sequence[MetricLike] = ()) -> Chart:
    """Metrics of the counts against the threshold."""
    series = series_of(result, label)
    alone, scale = len(series) == 1, score_scale([each.sweep for each in series], "Threshold")
    usual = ("recall", "precision", "f1") if alone else ("f1",)
    wanted = [_count_metric(metric, series[0].report) for metric in map(MetricSet().find, metrics or usual)]
    lines, dots = [], []
    for each in series:
        end = scale.axis.high if each.report.lower_is_positive else scale.axis.low
        x = np.append(scale.positions(each.sweep.thresholds[1:]), end)
        for index, metric in enumerate(wanted):
            y = each.sweep.of(metric)[1:]
            line = _line(each, x, np.append(y, y[-1]), steps="after", live=f"score {metric.name}")
            if alone:
                line = line._replace(colour=index, label=metric.name)
            elif len(wanted) > 1:
                line = line._replace(dash=index, label=f"{line.label}: {metric.name}")
            lines.append(line)
            if (threshold := each.report.threshold) is not None:
                at = scale.positions([threshold])[0]
                dots += _in_use([each._replace(colour=line.colour)], lambda own: (at, metric.raw(*own)))  # noqa: B023
    heights = np.concatenate([line.y for line in lines])
    heights = heights[np.isfinite(heights)]
    top = 1 if all(metric.high == 1 for metric in wanted) else heights.max(initial=0)
    return Chart(
        "Metrics by threshold",
        "What a higher or lower threshold gains, and what it gives up.",
        scale.axis,
        round_axis(wanted[0].name if len(wanted) == 1 else "Value", (heights.min(initial=0), top)),
        lines,
        dots=dots,
        cursors=[f"score {metric.name}" for metric in wanted],
    )


def _count_metric(metric: Metric, report: Report) -> CountMetric:
    """The metric with the report's prices, or a refusal if it cannot be drawn against the threshold."""
    if not isinstance(metric, CountMetric) or metric.average:
        raise InputError(f"{metric.name} has no value at a threshold. Use a metric of the four counts, such as f1.")
    if "beta" in metric.parameters and not metric.pinned:
        raise InputError(f"Name {metric.name} with its beta, as in {metric.name}@2.")
    if not metric.cost_of:
        return metric
    if report.priced_by_row:
        raise InputError(
            "A curve of cost needs one price for each kind of error. "
            f"Give {option('cost_fp')} and {option('cost_fn')} as numbers."
        )
    return metric.given(**prices_of(report.decision))


def calibration_chart(result: Plotted) -> Chart:
    """The observed share of positives against the predicted probability."""
    reports, lines, dots = reports_of(result), [], []
    for index, (name, report) in enumerate(reports.items()):
        if report.calibration is None:
            continue
        fit, bins = report.calibration.isotonic, report.calibration.binned
        figures = f"slope {number(report.calibration.slope.value, 2)}, error {number(report.calibration.ece)}"
        label = f"{name or 'best rising fit'} ({figures})"
        lines.append(Line(fit.predicted, fit.observed, index, label, dash=index // len(COLOURS)))
        # Several models' bins and intervals would bury their lines.
        if len(reports) == 1:
            points = np.array([bins.predicted, bins.observed, bins.low, bins.high]).T.tolist()
            dots = [Dot(x, y, index, "each tenth of the scale", "bin", low, high) for x, y, low, high in points]
        elif len(fit.predicted) == 1:
            dots.append(Dot(fit.predicted[0], fit.observed[0], index, kind="bin"))
    if not lines:
        raise NothingToPlot("There is no calibration to draw. It needs probabilities, and one class a row.")
    many = report.task == "multiclass"
    return Chart(
        "Calibration",
        "Whether the probabilities mean what they say, on these rows. On the diagonal is best.",
        round_axis("Highest probability" if many else "Predicted probability"),
        round_axis("Share answered rightly" if many else "Share truly positive"),
        [*lines, _DIAGONAL._replace(label="perfect")],
        dots=dots,
    )
