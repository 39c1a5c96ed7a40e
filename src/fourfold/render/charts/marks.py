"""What a chart is made of."""

from collections.abc import Sequence
from math import nan
from typing import Any, Literal, NamedTuple

import numpy as np

from fourfold.render.charts.axes import Axis
from fourfold.types import Array

# Okabe and Ito's colours, which stay apart for colour-blind readers, each with its shade for a dark page.
COLOURS = (
    ("#0072b2", "#56a8e8"),
    ("#d55e00", "#f08040"),
    ("#009e73", "#2fc49a"),
    ("#cc79a7", "#e39ac3"),
    ("#e69f00", "#f0c95a"),
    ("#56b4e9", "#b5dff7"),
)

Steps = Literal["straight", "before", "after"]


class Line(NamedTuple):
    """A curve. `colour` None is grey. A guide is something to compare with, and a level is part of the background.

    `steps` says whether a point's height holds before it or after it. `live` names the explorer's
    formulas for x and y, if the line moves with the prevalence.
    """

    x: Any
    y: Any
    colour: int | None = None
    label: str = ""
    kind: Literal["curve", "guide", "level"] = "curve"
    steps: Steps = "straight"
    dash: int = 0
    live: str = ""

    def corners(self) -> tuple[Array, Array]:
        """The points to join with straight lines."""
        x, y = np.asarray(self.x, float), np.asarray(self.y, float)
        if self.steps != "straight":
            x, y = x.repeat(2), y.repeat(2)
            x, y = (x[:-1], y[1:]) if self.steps == "before" else (x[1:], y[:-1])
        drawn = np.isfinite(x) & np.isfinite(y)
        return x[drawn], y[drawn]


class Area(NamedTuple):
    x: Array
    low: Array
    high: Array
    colour: int | None
    label: str


class Dot(NamedTuple):
    """A point, with an upright interval if it has one."""

    x: float
    y: float
    colour: int | None = None
    label: str = ""
    kind: Literal["point", "crossing", "bin"] = "point"
    low: float = nan
    high: float = nan


class Tag(NamedTuple):
    """A few words beside a point."""

    x: float
    y: float
    text: str
    colour: int | None = None


class Chart(NamedTuple):
    """Axes with their marks. `cursors` name the explorer's formulas for x and y of points that follow its threshold."""

    title: str
    caption: str
    x: Axis
    y: Axis
    lines: Sequence[Line]
    areas: Sequence[Area] = ()
    dots: Sequence[Dot] = ()
    tags: Sequence[Tag] = ()
    cursors: Sequence[str] = ()

    @property
    def legend(self) -> list[Line | Area | Dot]:
        """One mark for each label: the curves, then what helps to read them."""
        curves = [line for line in self.lines if line.kind == "curve"]
        marks: list[Line | Area | Dot] = [*curves, *self.areas, *self.dots, *self.lines]
        entries: dict[str, Line | Area | Dot] = {}
        for mark in marks:
            if entries.setdefault(mark.label, mark).colour != mark.colour:
                entries[mark.label] = mark._replace(colour=None)
        return [mark for label, mark in entries.items() if label]
