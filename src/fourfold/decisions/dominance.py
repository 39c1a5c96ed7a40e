"""Whether one ROC curve lies nowhere below another, and what follows if they cross.

Curves are compared turned by 45 degrees: along FPR + recall, which always grows, each has one height.
"""

from dataclasses import dataclass
from functools import partial
from itertools import groupby, pairwise
from math import inf
from typing import Literal, NamedTuple

import numpy as np

from fourfold.decisions.costs import cost_curve
from fourfold.inference.estimates import Confidence
from fourfold.inference.resampling import resample
from fourfold.metrics.curves import Sweep, sweep, sweep_of
from fourfold.summaries.aggregate import pool_models
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.pair import Pair
from fourfold.types import Array

# Up to this many rows, every threshold is compared; beyond it, those of the threshold grids.
_EXACT_ROWS = 200_000
_MOST_CROSSINGS = 5
_FIRST_DRAWS, _DRAWS = 24, 300

Relation = Literal["dominates", "dominated", "crossing", "identical"]


class Crossing(NamedTuple):
    fpr: float
    recall: float


class Cheaper(NamedTuple):
    """Which model's best threshold costs less while a miss costs from `low` to `high` false alarms; None if neither."""

    model: str | None
    low: float
    high: float


@dataclass(frozen=True)
class Dominance:
    """How `model`'s ROC curve lies against `baseline`'s.

    `crossings` holds the few that part the largest areas, largest first, out of `crossing_count`.
    `beyond_noise` says that each curve is clearly the higher somewhere.
    """

    model: str
    baseline: str
    relation: Relation
    cheaper: list[Cheaper]
    exact: bool
    crossings: list[Crossing]
    crossing_count: int = 0
    beyond_noise: bool | None = None


def dominance(pair: Pair, names: tuple[str, str], prevalence: float | None, confidence: Confidence) -> Dominance:
    """Compare two models' ROC curves. `names` are the baseline's, then the model's."""
    thinned = [sweep_of(summary.grid_counts[0]) for summary in pair.models]
    whole = all(summary.grid_is_complete(0) for summary in pair.models)
    exact = whole or pair.first.count <= _EXACT_ROWS
    sweeps = pair.each(lambda index: sweep(pair.models[index].rankings()[0])) if exact and not whole else thinned
    curves = [_turned(each.fp, each.tp) for each in sweeps]
    along = np.union1d(curves[0][0], curves[1][0])
    heights = [np.interp(along, *curve) for curve in curves]
    gap = heights[1] - heights[0]
    side = np.sign(gap) * (abs(gap) > 1e-12)
    baseline, model = names
    cheaper = _cheaper(sweeps, names, sweeps[0].prevalence if prevalence is None else prevalence)
    if not side.min() < 0 < side.max():
        relation: Relation = "dominates" if side.max() > 0 else "dominated" if side.min() < 0 else "identical"
        return Dominance(model, baseline, relation, cheaper, exact, crossings=[])
    apart = side.nonzero()[0]
    before = apart[:-1][side[apart[1:]] != side[apart[:-1]]]
    area = np.cumsum((gap[1:] + gap[:-1]) / 2 * np.diff(along))
    # The crossing that parts the most area has most of one model's lead before it and of the other's after.
    largest = before[np.argsort(-abs(2 * area[before] - area[-1]), kind="stable")[:_MOST_CROSSINGS]]
    at = along[largest] + np.diff(along)[largest] * gap[largest] / (gap[largest] - gap[largest + 1])
    height = np.interp(at, *curves[0])
    crossings = list(map(Crossing, ((at - height) / 2).tolist(), ((at + height) / 2).tolist()))
    real = None if confidence.interval == "none" else _each_leads_somewhere(pair, thinned, confidence)
    return Dominance(
        model, baseline, "crossing", cheaper, exact, crossings, crossing_count=len(before), beyond_noise=real
    )


def _turned(fp: Array, tp: Array) -> tuple[Array, Array]:
    """The ROC curve turned by 45 degrees: the distance along the diagonal, and the height above it."""
    fpr, recall = fp / fp[..., -1:], tp / tp[..., -1:]
    return recall + fpr, recall - fpr


def _cheaper(sweeps: list[Sweep], names: tuple[str, str], prevalence: float) -> list[Cheaper]:
    """Find which model is cheaper over each range of prices, from where their cost curves cross."""
    curves = [cost_curve(each)[:2] for each in sweeps]

    def saving(stakes: Array) -> Array:
        return np.asarray(np.interp(stakes, *curves[0]) - np.interp(stakes, *curves[1]))

    corners = np.union1d(curves[0][0], curves[1][0])
    gap = saving(corners)
    turns = (gap[:-1] * gap[1:] < 0).nonzero()[0]
    meetings = corners[turns] + np.diff(corners)[turns] * gap[turns] / (gap[turns] - gap[turns + 1])
    stakes = np.unique(np.concatenate([corners, meetings]).round(12))
    middle = saving((stakes[1:] + stakes[:-1]) / 2)
    winners = [None if abs(each) < 1e-12 else names[int(each > 0)] for each in middle]
    prices = [inf if each == 1 else each / (1 - each) * (1 - prevalence) / prevalence for each in stakes.tolist()]
    runs = [(name, list(run)) for name, run in groupby(zip(winners, pairwise(prices), strict=True), lambda x: x[0])]
    return [Cheaper(name, run[0][1][0], run[-1][1][1]) for name, run in runs]


def _each_leads_somewhere(pair: Pair, sweeps: list[Sweep], confidence: Confidence) -> bool:
    """Whether the gap leaves a simultaneous one-sided band both upwards and downwards."""
    marks = 1 - np.cos(np.linspace(0, np.pi, 66)[1:-1])
    sweeps = [each.take(np.unique(_turned(each.fp, each.tp)[0].searchsorted([0, *marks, 2]))) for each in sweeps]
    grid = marks[1::3]
    first, second = (np.interp(grid, *_turned(each.fp, each.tp)) for each in sweeps)
    if not (observed := second - first).min() < 0 < observed.max() or pair.first.design.too_few_units(pair.first.sizes):
        return False
    coarse = pair.coarse([each.thresholds[:0:-1] for each in sweeps])
    models = [each.in_memory() for each in coarse.models]
    if not pair.first.design.rows_are_units:
        # The same seed draws the same clusters for both, so each model's rows can be pooled without the other's.
        outputs = ((each.rows, (each.rows.known_scores, len(marks) + 3)) for each in models)
        models = [InMemorySummary(*pool_models([rows], [scores])) for rows, scores in outputs]

    def heights(summary: InMemorySummary, amounts: Array) -> Array:
        levels = summary.row_ranks(0).reweighted(amounts)
        along, height = np.zeros((2, len(amounts), len(levels) + 1))
        along[:, 1:], height[:, 1:] = _turned(levels.fp, levels.tp)
        # Laid end to end, the replicates' curves need one call between them. One that lacks a class is all NaN.
        starts = 3 * np.arange(len(amounts))[:, None]
        return np.asarray(np.interp(grid + starts, (np.fmax(along, 0) + starts).ravel(), height.ravel()))

    def gaps(draws: int) -> Array:
        if pair.first.design.rows_are_units:
            old, new = models
            return resample(old.rows, lambda each: heights(new, each) - heights(old, each), draws, confidence.seed)
        before, after = (resample(each.rows, partial(heights, each), draws, confidence.seed) for each in models)
        return np.asarray(after - before)

    # One row of the smaller class is the finest gap that can be seen.
    finest = 1 / np.minimum(*pair.first.sizes.rows)[0]
    for draws in (_FIRST_DRAWS, _DRAWS):
        noise = gaps(draws) - observed
        noise[np.isnan(noise)] = 0
        error = np.hypot(noise.std(0), finest)
        if min((observed / error).max(), (-observed / error).max()) < confidence.z / 2:
            return False  # far short of any band, as a few draws can tell
    return all(
        (sign * observed / error).max() > np.quantile((sign * noise / error).max(1), confidence.level)
        for sign in (1, -1)
    )
