"""A metric along ordered segments, such as weeks or age bands: a line with its confidence band."""

from collections import defaultdict
from math import isnan

import numpy as np

from fourfold.evaluation.findings import Segment
from fourfold.evaluation.report import Report
from fourfold.inputs.bins import NO_VALUE
from fourfold.render.charts.axes import Axis, round_axis
from fourfold.render.charts.marks import COLOURS, Area, Chart, Dot, Line
from fourfold.render.segment_blocks import metric_heading
from fourfold.words import percent, segment_name

# About so many characters of the segments' names fit along the axis.
_AXIS_CHARACTERS = 44
_MOST_DOTS = 60


def trend_chart(report: Report, name: str) -> Chart | None:
    """A line along the first ordered column, for each value of the others. None without an order, or with too many."""
    if not report.ordered_by:
        return None
    along = report.ordered_by[0]
    segments = [segment for segment in report.groups if segment.by[along] != NO_VALUE]
    steps = {value: place for place, value in enumerate(dict.fromkeys(segment.by[along] for segment in segments))}
    series = defaultdict[str, list[Segment]](list)
    for segment in segments:
        series[segment_name({column: value for column, value in segment.by.items() if column != along})].append(segment)
    if len(steps) < 2 or len(series) > len(COLOURS):
        return None
    lines, areas, dots, ends = [], [], [], []
    for colour, (label, own) in enumerate(series.items()):
        x = np.array([steps[segment.by[along]] for segment in own], float)
        value, low, high = np.array([segment.on_new_rows(name)[:3] for segment in own], float).T
        lines.append(Line(x, value, colour, label))
        if (banded := np.isfinite(high - low)).any():
            areas.append(Area(x[banded], low[banded], high[banded], colour, f"{percent(report.confidence_level)} band"))
        ends += [*value, *low, *high]
        dots += [
            Dot(at, height, label="beyond chance", kind="crossing")
            for at, height, segment in zip(x.tolist(), value.tolist(), own, strict=True)
            if report.gap(name, segment).verdict != "inconclusive"
        ]
    reference = next(each for each in report.groups if each.by == report.reference)
    if not isnan(level := reference.on_new_rows(name).value):
        lines.append(Line([0, len(steps) - 1], [level] * 2, None, f"reference: {segment_name(reference.by)}", "guide"))
    title = f"{report.title(name)} by {along}"
    caption = "A cross marks a gap to the reference that is beyond chance."
    y = round_axis(metric_heading(report, name), [*ends, level])
    return Chart(title, caption, _named_axis(along, list(map(str, steps))), y, lines, areas, dots[:_MOST_DOTS])


def trend_charts(report: Report) -> list[Chart]:
    """The trend of each tested metric."""
    return [chart for name in report.tested if (chart := trend_chart(report, name))]


def _named_axis(label: str, names: list[str]) -> Axis:
    """An axis with a step for each name, and as many of the names as fit."""
    every = -(-len(names) * (max(map(len, names)) + 2) // _AXIS_CHARACTERS)
    ticks = tuple((float(place), names[place]) for place in range(min(every // 2, len(names) - 1), len(names), every))
    return Axis(label, -0.5, len(names) - 0.5, ticks)
