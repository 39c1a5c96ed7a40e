"""What the threshold explorer is given: its stops, each with exact counts, and the score histograms."""

import json
from itertools import pairwise
from math import inf, nextafter
from typing import Any, NamedTuple

import numpy as np

from fourfold.evaluation.findings import CASES, Curves
from fourfold.evaluation.report import Report
from fourfold.inputs.direction import negated
from fourfold.metrics.curves import Sweep
from fourfold.render.charts.axes import Axis, ScoreScale, score_scale
from fourfold.render.charts.curves import prices_of
from fourfold.summaries.hull import upper_hull
from fourfold.types import Array
from fourfold.words import shortest_between

# What the stops may take of a page's 200 KB, what they give up for each segment, and what they always keep.
_MOST_BYTES, _SEGMENT_BYTES, _FEWEST_BYTES = 80_000, 600, 10_000
# The same for the table of gaps, and for each trend chart.
_GAPS_BYTES, _TREND_BYTES = 10_000, 4000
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
    scale, lower = score_scale([sweep], "Score"), report.lower_is_positive
    # The stops are found on scores that fall, and then put back in the user's units.
    falling = report.curves.negated() if lower else report.curves
    scores = falling.sweep.thresholds.tolist()
    thresholds = [inf, *map(shortest_between, _next_scores(falling), scores[1:])]
    thresholds = list(map(negated, thresholds)) if lower else thresholds
    used = None
    if (in_use := report.shown_threshold) is not None:
        used = sum(score >= (negated(in_use) if lower else in_use) for score in scores[1:])
        thresholds[used] = in_use
    columns = {
        "thresholds": np.array([repr(each).removesuffix(".0") for each in thresholds]),
        "at": np.rint(1000 * scale.axis.share(scale.positions(thresholds))).astype(int),
        "tp": _compact(sweep.tp),
        "fp": _compact(sweep.fp),
    }
    # With a score of infinity, no threshold flags nobody.
    first = int(scores[1] == inf)
    size = _bytes_of([column.tolist() for column in columns.values()])
    taken = _SEGMENT_BYTES * len(report.groups) + _GAPS_BYTES * bool(report.groups)
    budget = max(_MOST_BYTES - taken - _TREND_BYTES * len(report.tested) * bool(report.ordered_by), _FEWEST_BYTES)
    stops = _stops(sweep, np.char.str_len(columns["thresholds"]), first, used, len(scores) * budget // size)
    every_score = report.curves.complete and len(stops) == len(scores) - first
    # With the scores themselves, any threshold that is typed can be counted exactly.
    exact = every_score and sweep.thresholds.dtype != object and size + _bytes_of(scores) <= budget
    data = {
        **{name: column[stops].tolist() for name, column in columns.items()},
        "scores": list(map(repr, sweep.thresholds[first:].tolist())) if exact else None,
        "used": None if used is None else int(stops.searchsorted(used)),
        "prices": prices_of(report.decision),
        "priced": report.decision.cost_fn is not None or report.priced_by_row,
        "prevalence": report.decision.prevalence,
        "cases": CASES,
        "lower": lower,
    }
    cut = None if used is None else columns["at"][used] / 1000
    return Explorer(data, scale.axis, cut, _histograms(sweep, scale, used or 0, lower), every_score)


def _next_scores(curves: Curves) -> list[float]:
    """The score under each threshold but the first. Where a file did not record it, it may be the very next float."""
    own = curves.sweep.thresholds[1:]
    if not curves.complete and curves.next_scores is None:
        return [nextafter(each, -inf) for each in own.tolist()]
    return [*(own if curves.next_scores is None else curves.next_scores)[1:].tolist(), -inf]


def _bytes_of(values: list[Any]) -> int:
    return len(json.dumps(values, separators=(",", ":")))


def _compact(counts: Array) -> Array:
    """Whole numbers as integers, which JSON writes without a decimal point."""
    return counts.astype(np.int64) if counts[-1] < 2**53 and (counts == np.rint(counts)).all() else counts


def _stops(sweep: Sweep, digits: Array, first: int, used: int | None, room: int) -> Array:
    """About `room` of the thresholds: the one in use, all that are cheapest at some price, and others evenly.

    Of each stretch of the others it keeps the one with the fewest `digits`, which a reader is likeliest to type.
    """
    every = np.arange(first, len(sweep.tp))
    if len(every) <= room:
        return every
    cheapest = upper_hull(sweep.fp, sweep.tp)
    stretches = np.array_split(every, max(room - len(cheapest), 1))
    roundest = [stretch[digits[stretch].argmin()] for stretch in stretches]
    return np.intersect1d(every, [*cheapest, *roundest, first, first if used is None else used])


def _histograms(sweep: Sweep, scale: ScoreScale, used: int, lower: bool) -> list[list[Bar]]:
    """The histogram of the positives' scores, then that of the negatives'."""
    along = scale.axis.share(scale.positions(sweep.thresholds[1:]))
    bins = np.minimum(((1 - along if lower else along) * _BINS + 1e-9).astype(int), _BINS - 1)
    # For each edge from the negative end, the last threshold that flags the scores beyond it.
    edges = (-bins).searchsorted(-np.arange(_BINS + 1), side="right")
    fpr, recall, _ = sweep.roc()
    return [
        [
            Bar(start - end, end, min(max((rate[used] - end) / (start - end), 0), 1) if start > end else 0)
            for start, end in pairwise(rate[edges].tolist())
        ][:: -1 if lower else 1]
        for rate in (recall, fpr)
    ]
