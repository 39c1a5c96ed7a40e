"""What the threshold explorer is given: its stops, each with exact counts, and the score histograms."""

import json
from decimal import ROUND_FLOOR, Decimal
from itertools import pairwise
from math import floor, inf, isfinite, log10
from typing import Any, NamedTuple

import numpy as np

from fourfold.evaluation.report import Report
from fourfold.metrics.curves import Sweep
from fourfold.render.charts.axes import Axis, ScoreScale, score_scale
from fourfold.render.charts.curves import prices_of
from fourfold.summaries.hull import upper_hull
from fourfold.types import Array

# What the stops may take of a page's 200 KB, what they give up for each segment, and what they always keep.
_MOST_BYTES, _SEGMENT_BYTES, _FEWEST_BYTES = 80_000, 600, 20_000
_BINS = 40


class Bar(NamedTuple):
    """A class's share in one range of scores, its share above that range, and how much of the bar is flagged."""

    size: float
    above: float
    flagged: float


class Explorer(NamedTuple):
    """The explorer's data. `cut` places the threshold in use on `axis`; `bars` hold positives, then negatives."""

    data: dict[str, Any]
    axis: Axis
    cut: float | None
    bars: list[list[Bar]]
    every_score: bool


def explorer_of(report: Report) -> Explorer | None:
    """Prepare the explorer of a two-class report with scores, within the page's size."""
    if report.curves is None:
        return None
    sweep = report.curves.sweep
    scale, scores = score_scale([sweep], "Score"), sweep.thresholds.tolist()
    thresholds = [inf, *map(_shortest, scores[1:], [*scores[2:], -inf])] if report.curves.complete else scores.copy()
    used = None
    if report.threshold is not None:
        used = sum(score >= report.threshold for score in scores[1:])
        thresholds[used] = report.threshold
    columns = {
        "thresholds": np.array(list(map(repr, thresholds))),
        "at": np.rint(1000 * scale.axis.share(scale.positions(thresholds))).astype(int),
        "tp": _compact(sweep.tp),
        "fp": _compact(sweep.fp),
    }
    # With a score of infinity, no threshold flags nobody.
    first = int(scores[1] == inf)
    size = len(json.dumps([column.tolist() for column in columns.values()], separators=(",", ":")))
    budget = max(_MOST_BYTES - _SEGMENT_BYTES * len(report.groups), _FEWEST_BYTES)
    stops = _stops(sweep, first, used, len(scores) * budget // size)
    data = {
        **{name: column[stops].tolist() for name, column in columns.items()},
        "used": None if used is None else int(stops.searchsorted(used)),
        "prices": prices_of(report.decision),
        "prevalence": report.decision.prevalence,
    }
    cut = None if used is None else columns["at"][used] / 1000
    every_score = report.curves.complete and len(stops) == len(scores) - first
    return Explorer(data, scale.axis, cut, _histograms(sweep, scale, used or 0), every_score)


def _shortest(score: float, below: float) -> float:
    """A threshold of few digits that flags `score` and not the next score `below`."""
    room = min(score - below, abs(score) / 10)
    if isinstance(score, int) or not (isfinite(room) and room > 0):
        return score
    short = float(Decimal(repr(score)).quantize(Decimal(1).scaleb(floor(log10(room))), ROUND_FLOOR))
    return short if below < short <= score else score


def _compact(counts: Array) -> Array:
    """Whole numbers as integers, which JSON writes without a decimal point."""
    return counts.astype(np.int64) if counts[-1] < 2**53 and (counts == np.rint(counts)).all() else counts


def _stops(sweep: Sweep, first: int, used: int | None, room: int) -> Array:
    """About `room` of the thresholds: the one in use, those that are cheapest at some price, and others evenly."""

    def evenly(rows: Array, most: int) -> Array:
        return np.asarray(rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)])

    every = np.arange(first, len(sweep.tp))
    if len(every) <= room:
        return every
    cheapest = evenly(upper_hull(sweep.fp, sweep.tp), room // 2)
    return np.intersect1d(every, [*cheapest, *evenly(every, room - len(cheapest)), first if used is None else used])


def _histograms(sweep: Sweep, scale: ScoreScale, used: int) -> list[list[Bar]]:
    """The histogram of the positives' scores, then that of the negatives'."""
    along = scale.axis.share(scale.positions(sweep.thresholds[1:]))
    bins = np.minimum((along * _BINS + 1e-9).astype(int), _BINS - 1)
    # For each edge from left to right, the last threshold that is not below it.
    edges = (-bins).searchsorted(-np.arange(_BINS + 1), side="right")
    fpr, recall, _ = sweep.roc()
    return [
        [
            Bar(start - end, end, min(max((rate[used] - end) / (start - end), 0), 1) if start > end else 0)
            for start, end in pairwise(rate[edges].tolist())
        ]
        for rate in (recall, fpr)
    ]
