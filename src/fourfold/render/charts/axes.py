"""Axes with round ticks, and where scores of any size lie on one."""

from collections.abc import Iterable, Sequence
from math import ceil, floor, isfinite, log10
from typing import Any, NamedTuple

import numpy as np

from fourfold.metrics.curves import Sweep
from fourfold.types import Array

# Beyond this, the length of an axis could overflow.
_LARGEST = 1e300
# The share of each class that may lie off either end of a score axis, if it would squeeze the rest together.
_STRAYS = 0.025


class Axis(NamedTuple):
    """An axis from `low` to `high`. Each tick is a position and its text."""

    label: str
    low: float
    high: float
    ticks: tuple[tuple[float, str], ...]

    def share(self, values: Any) -> Any:
        """How far along the axis each value lies, from 0 to 1."""
        return (np.clip(values, self.low, self.high) - self.low) / (self.high - self.low)


def round_axis(label: str, values: Iterable[float] = (0, 1), steps: int = 5) -> Axis:
    """The axis that holds the finite values in about `steps` round steps."""
    finite = [min(max(value, -_LARGEST), _LARGEST) for value in values if isfinite(value)] or [0.0, 1.0]
    low, high = min(finite), max(finite)
    if high - low <= max(1e-9 * abs(high), 1 / _LARGEST):
        margin = abs(high) / 10 if abs(high) > 1e-290 else 1.0
        low, high = low - margin * (low != 0), high + margin * (high != 1)
    power = 10.0 ** floor(log10((high - low) / steps))
    step = next(each * power for each in (1, 2, 2.5, 5, 10) if each * power * steps >= (high - low) * (1 - 1e-9))
    marks = [float(f"{index * step:.12g}") for index in range(floor(low / step + 1e-9), ceil(high / step - 1e-9) + 1)]
    return Axis(label, marks[0], marks[-1], tuple((mark, _tick(mark)) for mark in marks))


def _tick(value: float) -> str:
    return (f"{value:,.10g}" if abs(value) < 1e7 else f"{value:.7g}").replace("-", "−")


class ScoreScale(NamedTuple):
    """Places scores on an axis. Those too close together for their size are counted from `origin`."""

    axis: Axis
    origin: float

    def positions(self, scores: Any) -> Array:
        return np.asarray(np.clip(_from(self.origin, scores), self.axis.low, self.axis.high))


def _from(origin: float, scores: Any) -> Array:
    # Python's integers subtract exactly, where floats would round them first.
    return np.asarray(np.asarray(scores, object if origin else float) - origin, float)


def score_scale(sweeps: Sequence[Sweep], label: str) -> ScoreScale:
    """Choose an axis for the scores. If they hardly differ, it shows their offsets from the lowest."""
    scores = [score for sweep in sweeps for score in sweep.thresholds[1:].tolist()]
    finite = list(filter(isfinite, scores)) or [0.0, 1.0]
    low, high = min(finite), max(finite)
    if 0 < high - low < 1e-5 * abs(high):
        return ScoreScale(round_axis(f"{label} − {low!r}", (0, high - low)), low)
    if min(scores) >= 0 and max(scores) <= 1:
        return ScoreScale(round_axis(label, (0, 1 if high > 0.4 else high)), 0)
    bulk = [
        sweep.thresholds[flagged.searchsorted(share * flagged[-1])]
        for sweep in sweeps
        for flagged in (sweep.tp, sweep.fp)
        for share in (_STRAYS, 1 - _STRAYS)
    ]
    inner = [float(score) for score in bulk if isfinite(score)] or [low]
    squeezed = 0 < max(inner) - min(inner) < (high - low) / 4
    axis = round_axis(label, inner if squeezed else (low, high), 6)
    if min(scores) < axis.low or max(scores) > axis.high:
        axis = axis._replace(label=f"{label} (extremes drawn at the ends)")
    return ScoreScale(axis, 0)
