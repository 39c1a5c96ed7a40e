"""Level lines over the precision-recall plane: why F is the harmonic mean."""

from collections.abc import Mapping

import numpy as np

from fourfold.render.charts.axes import round_axis
from fourfold.render.charts.marks import Chart, Dot, Line, Tag
from fourfold.types import Array

LEVELS = (0.2, 0.4, 0.6, 0.8)
_TITLES = {"pr_mean": "Arithmetic mean", "pr_min": "Minimum", "f1": "Harmonic mean: F1"}


def level_line(metric: str, level: float) -> tuple[Array, Array]:
    """The recalls and precisions that give the level, from left to right."""
    if metric == "pr_min":
        return np.array([level, level, 1]), np.array([1, level, level])
    if metric == "pr_mean":
        recall = np.array([max(2 * level - 1, 0), min(2 * level, 1)])
        return recall, 2 * level - recall
    # Evenly spaced in 1 / recall, which crowds the points towards the steep end, and mirrored for the flat one.
    steep = 1 / np.linspace(2 / level - 1, 1, 80)
    recall = np.unique([*steep, *np.linspace(steep[0], 1, 80)])
    return recall, level * recall / (2 * recall - level)


def level_marks(metric: str, prefix: str = "") -> tuple[list[Line], list[Tag]]:
    lines = [Line(*level_line(metric, level), kind="level") for level in LEVELS]
    return lines, [Tag(line.x[-1], line.y[-1], f"{prefix}{level:g}") for line, level in zip(lines, LEVELS, strict=True)]


def level_charts(models: Mapping[str, tuple[float, float]]) -> list[Chart]:
    """One chart for each way to join precision and recall. `models` are (precision, recall) pairs."""
    dots = [Dot(recall, precision, index, name) for index, (name, (precision, recall)) in enumerate(models.items())]
    charts = []
    for metric, title in _TITLES.items():
        lines, _ = level_marks(metric)
        # All three agree where precision equals recall, so that is where each line is named.
        tags = [Tag(level, level, f"{level:g}") for level in LEVELS]
        drawn = [line._replace(kind="curve") for line in lines]
        charts.append(Chart(title, "", round_axis("Recall"), round_axis("Precision"), drawn, dots=dots, tags=tags))
    return charts
