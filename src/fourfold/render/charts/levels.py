"""Level lines over the precision-recall plane: why F is the harmonic mean."""

from collections.abc import Mapping
from math import dist

import numpy as np

from fourfold.metrics.counting import f1, pr_mean, pr_min
from fourfold.metrics.metric import Metric
from fourfold.render.charts.axes import round_axis
from fourfold.render.charts.marks import Chart, Dot, Line, Tag
from fourfold.summaries.confusion import Counts
from fourfold.types import Array
from fourfold.words import number

LEVELS = (0.2, 0.4, 0.6, 0.8)
_TITLES = ((pr_mean, "Arithmetic mean"), (pr_min, "Minimum"), (f1, "Harmonic mean: F1"))


def level_line(metric: Metric, level: float) -> tuple[Array, Array]:
    """The recalls and precisions that give the level, from left to right."""
    if metric is pr_min:
        return np.array([level, level, 1]), np.array([1, level, level])
    if metric is pr_mean:
        recall = np.array([max(2 * level - 1, 0), min(2 * level, 1)])
        return recall, 2 * level - recall
    # Evenly spaced in 1 / recall, which crowds the points towards the steep end, and mirrored for the flat one.
    steep = 1 / np.linspace(2 / level - 1, 1, 80)
    recall = np.unique([*steep, *np.linspace(steep[0], 1, 80)])
    return recall, level * recall / (2 * recall - level)


def f1_marks() -> tuple[list[Line], list[Tag]]:
    """F1's level lines for a precision-recall chart, labelled short of the right edge, where good curves fall."""
    lines = [Line(*level_line(f1, level), kind="level") for level in LEVELS]
    heights = [float(np.interp(0.93, line.x, line.y)) for line in lines]
    return lines, [Tag(0.93, height, f"F1 {level:g}") for height, level in zip(heights, LEVELS, strict=True)]


def level_charts(models: Mapping[str, tuple[float, float]]) -> list[Chart]:
    """One chart for each way to join precision and recall. `models` are (precision, recall) pairs."""
    dots = [Dot(recall, precision, index, name) for index, (name, (precision, recall)) in enumerate(models.items())]
    # Figures beside crowded points could not be read.
    apart = [dot for dot in dots if all(dot is other or dist(dot[:2], other[:2]) > 0.15 for other in dots)]
    charts = []
    for metric, title in _TITLES:
        lines = [Line(*level_line(metric, level)) for level in LEVELS]
        tags = list(map(_near_the_top, lines, LEVELS))
        tags += [Tag(dot.x, dot.y, number(metric.raw(*counts_with(dot.y, dot.x))), dot.colour) for dot in apart]
        charts.append(Chart(title, "", round_axis("Recall"), round_axis("Precision"), lines, dots=dots, tags=tags))
    return charts


def _near_the_top(line: Line, level: float) -> Tag:
    """Label a level line out of the way of the diagonal, near which most models lie."""
    height = line.y[0] - 0.1
    return Tag(float(np.interp(height, line.y[::-1], line.x[::-1])), height, f"{level:g}")


def counts_with(precision: float, recall: float) -> Counts:
    """A table that has this precision and recall."""
    return Counts(1.0, 1 / max(precision, 1e-15) - 1, 1 / max(recall, 1e-15) - 1, 0.0)
