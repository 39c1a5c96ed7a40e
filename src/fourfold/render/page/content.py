"""What each part of the page says. The templates only lay it out."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from math import isnan
from typing import NamedTuple, TypeVar

from fourfold.evaluation.check import Check
from fourfold.evaluation.compare import Comparison
from fourfold.evaluation.report import Report
from fourfold.render.charts import curves
from fourfold.render.charts.marks import Area, Chart, Dot, Line
from fourfold.render.charts.models import UNNAMED, NothingToPlot, Plotted, reports_of
from fourfold.render.charts.ranges import Ranges, metric_ranges
from fourfold.render.comparison_blocks import check_verdict
from fourfold.render.comparison_blocks import shown_rivals as shown_rivals
from fourfold.render.page.first_screen import unmet_conditions
from fourfold.render.report_blocks import thresholds_text
from fourfold.render.selection import main_and_minor
from fourfold.render.text import Result
from fourfold.results import Note
from fourfold.words import percent

# These could not change a decision, so they go with the methods.
_TECHNICAL_NOTES = ("log_loss_clipped",)

Mark = TypeVar("Mark", Line, Area, Dot)


class Fact(NamedTuple):
    name: str
    text: str


def opening(result: Result) -> tuple[str, str]:
    """The headline and the lines under it."""
    if isinstance(result, Check):
        return check_verdict(result), unmet_conditions(result)
    first, *rest = result.sentences
    return first, " ".join(rest)


def reports_in_detail(result: Comparison) -> dict[str, Report]:
    """The reports to picture side by side: the baseline's, and those of the models set against it in full."""
    return {name: result.reports[name] for name in (result.baseline, *shown_rivals(result))}


def assumptions(result: Plotted) -> Iterator[Fact]:
    """What the figures rest on: the rows, the positive class, the threshold, the prices and the design."""
    reports = reports_of(result)
    report = next(iter(reports.values()))
    decision = report.decision
    samples = list(reports.values()) if isinstance(result, Comparison) and not result.paired else [report]
    yield Fact("Rows", ", then ".join(f"{each.rows:,}" for each in samples))
    if report.task == "binary":
        yield Fact("Positive class", str(report.positive))
        seen = ", then ".join(percent(each.prevalence or 0) for each in samples)
        stated = decision.prevalence and f"{percent(decision.prevalence)} assumed; {seen} in these rows"
        yield Fact("Prevalence", stated or seen)
    elif not report.is_graded:
        yield Fact("Classes" if report.task == "multiclass" else "Labels", f"{len(report.labels):,}")
    rules = {name: _rule(each) for name, each in reports.items() if thresholds_text(each)}
    if len(rules) == len(reports) and len(set(rules.values())) == 1:
        yield Fact("Flagged", rules.popitem()[1])
    else:
        yield from (Fact(f"Flagged by {name}", rule) for name, rule in rules.items())
    if decision.goal is not None:
        yield Fact("Threshold chosen for", decision.goal)
    if len(reports) == 1 and not isnan(decision.threshold_low):
        yield Fact("On other samples", f"{decision.threshold_low:.4g} to {decision.threshold_high:.4g}")
    if decision.cost_fn is not None:
        yield Fact("Prices", f"a miss {decision.cost_fn:g}, a false alarm {decision.cost_fp:g}")
    elif decision.mean_prices and not isnan(sum(decision.mean_prices.values())):
        yield Fact(
            "Prices by row",
            "on average a miss {cost_fn:.4g}, a false alarm {cost_fp:.4g}".format(**decision.mean_prices),
        )
    if report.design:
        yield Fact("Intervals allow for", " and ".join(report.design))
    if report.averaging is not None:
        yield Fact("Values", report.averaging.meaning)


def _rule(report: Report) -> str:
    sign = "≤" if report.lower_is_positive else "≥"
    return "nobody" if report.flags_nobody else f"score {sign} {thresholds_text(report)}"


def decisive_notes(result: Plotted) -> list[Note]:
    return [note for note in result.notes if note.code not in _TECHNICAL_NOTES]


def metric_tables(report: Report) -> tuple[Ranges, Ranges]:
    """The main metrics, and those of the usual long list that are folded away."""
    main, minor = main_and_minor(report)
    return metric_ranges(report, main), metric_ranges(report, minor)


def charts_of(result: Plotted) -> list[Chart]:
    """The page's charts of scores, leaving out those that this result cannot give."""
    makers: list[Callable[[Plotted], Chart]] = [curves.roc_chart, curves.pr_chart, curves.calibration_chart]
    if all(report.task == "binary" for report in reports_of(result).values()):
        makers += [curves.decision_curve_chart, curves.cost_chart, curves.gain_chart, curves.thresholds_chart]
    charts = []
    for make in makers:
        with suppress(NothingToPlot):
            charts.append(make(result))
    return charts


def charts_among(report: Report, among: Mapping[str, Report]) -> list[Chart]:
    """One model's charts, under the name and in the colour that it has `among` those it is compared with."""
    if not among:
        return charts_of(report)
    colour, name = next((index, name) for index, (name, each) in enumerate(among.items()) if each is report)

    def own(mark: Mark) -> Mark:
        label = name if mark.label == UNNAMED else mark.label
        return mark if mark.colour is None else mark._replace(colour=colour, label=label)

    # Lines that colours told apart are told apart by dashes.
    return [
        chart._replace(
            lines=[own(line._replace(dash=line.colour or 0)) for line in chart.lines],
            areas=list(map(own, chart.areas)),
            dots=list(map(own, chart.dots)),
        )
        for chart in charts_of(report)
    ]


def methods(result: Plotted) -> Iterator[Fact]:
    """How the intervals, tests and curves were made."""
    reports = list(reports_of(result).values())
    report, users = reports[-1], defaultdict[str, dict[str, None]](dict)
    for name, estimate in (*report.metrics.items(), *report.expected.items()):
        users[f"Interval: {estimate.method}"][report.title(name)] = None
    for each in result.differences if isinstance(result, Comparison) else []:
        users[f"Difference: {each.method}"][report.title(each.metric)] = None
    units = next((each for each in ("clusters", "groups") if each in report.design), "rows")
    yield Fact(
        "Confidence",
        f"{percent(report.confidence_level)}. Intervals cover the luck of the sample. They assume independent "
        f"{units} that resemble the cases to come.",
    )
    yield from (Fact(method, ", ".join(names)) for method, names in users.items())
    if isinstance(result, Comparison):
        yield Fact("Many tests", result.family)
    elif report.baseline_p_value is not None:
        yield Fact("Accuracy's p-value", "One-sided, from the rows where the model and the constant answer differ.")
    yield from (Fact("Note", note.message) for note in result.notes if note.code in _TECHNICAL_NOTES)
    held = [each.curves for each in reports] + [own.curves for each in reports for own in each.classes.values()]
    if drawn := list(filter(None, held)):
        whole = all(each.complete for each in drawn)
        source = "every distinct score" if whole else "a few thousand thresholds, each with its exact counts"
        yield Fact("Curves", f"Drawn from {source}. A band holds at each point on its own, not along the whole curve.")
