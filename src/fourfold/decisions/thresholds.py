"""Choosing a threshold: exactly, over every observed score and flagging nobody."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any, NamedTuple

import numpy as np

import fourfold.messages as messages
from fourfold.decisions.constraints import Constraint
from fourfold.decisions.costs import error_prices
from fourfold.decisions.prevalence import count_metric_at
from fourfold.errors import InputError
from fourfold.inference.cells import POSITIVE_CELLS, Cells, cells_of, count_limits
from fourfold.inference.effects import fewest_df
from fourfold.inference.limits import normal_quantile, t_quantile
from fourfold.metrics.curves import Sweep, sweep_of
from fourfold.metrics.kinds import CountMetric
from fourfold.metrics.ranked import SLACK
from fourfold.summaries.confusion import Counts
from fourfold.summaries.ranking import Ranking, Slab
from fourfold.summaries.score_counts import ScoreCounts, Totals
from fourfold.summaries.summary import RowFormula, Summary
from fourfold.threads import BLOCK
from fourfold.types import Array


class Caution(NamedTuple):
    """For cautious constraints: the quantile, and what one independent observation of each class weighs."""

    z: float
    positive_unit: float
    negative_unit: float


@dataclass(frozen=True)
class Goal:
    """What a threshold should achieve. With `caution`, a constraint must hold for its whole interval."""

    objective: CountMetric
    constraints: Sequence[Constraint] = ()
    prevalence: float | None = None
    caution: Caution | None = None
    #: The user's scores are minus the rows', and so is any threshold that a message names.
    negated: bool = False

    def __str__(self) -> str:
        return messages.goal(
            metric=self.objective.title,
            highest=self.objective.higher_is_better,
            constraints=list(map(str, self.constraints)),
            assured=self.caution is not None,
        )

    @property
    def monotone(self) -> bool:
        """Whether flagging one more negative never helps, so that only scores of positives can be best."""
        return self.objective.monotone and all(
            each.from_below == each.metric.higher_is_better
            and (getattr(each.metric, "monotone", False) or each.metric.share_flagged)
            for each in self.constraints
        )

    def reach(self, constraint: Constraint, counts: Counts) -> Any:
        """The value by which a constraint is judged."""
        assert isinstance(constraint.metric, CountMetric)
        metric = count_metric_at(constraint.metric, self.prevalence)
        if self.caution is None:
            return metric.for_choosing(*counts)
        z, *units = self.caution
        mass = np.array(np.broadcast_arrays(*counts), float)
        unit = np.where(POSITIVE_CELLS, *units).reshape(-1, *[1] * (mass.ndim - 1))
        cells = Cells(mass, mass * unit, None if units == [1, 1] else unit)
        return count_limits([metric], cells, z, "auto")[0 if constraint.from_below else 1][0]

    def objective_values(self, counts: Counts, priced: Counts | None = None) -> Array:
        """The objective at each threshold, signed so that higher is better, and NaN where a constraint fails.

        `priced` has each row's own price as its mass.
        """
        if priced is not None:
            objective = -(priced.fp + priced.fn)
        else:
            objective = count_metric_at(self.objective, self.prevalence).for_choosing(*counts)
            objective = objective if self.objective.higher_is_better else -objective
        for constraint in self.constraints:
            objective = np.where(constraint.met_by(self.reach(constraint, counts)), objective, np.nan)
        return np.asarray(objective)


def best_index(objective: Array, fp: Array) -> Array:
    """The best threshold along the last axis, or -1 if none is allowed.

    Of equally good ones it is that with the fewest false alarms, and then the most positives found.
    """
    best = np.fmax.reduce(objective, -1, keepdims=True)
    tied = objective >= np.where(np.isfinite(best), best - SLACK * abs(best), best)
    tied &= fp == np.take_along_axis(fp, tied.argmax(-1)[..., None], -1)
    return np.where(tied.any(-1), objective.shape[-1] - 1 - tied[..., ::-1].argmax(-1), -1)


def row_prices(goal: Goal, summary: Summary) -> RowFormula | None:
    """What gives each row's own price, if that is what the goal minimises."""
    if goal.objective.cost_of != "model" or not summary.priced_by_row:
        return None
    return lambda rows: error_prices(rows, **goal.objective.arguments)


def choose(goal: Goal, summary: Summary) -> float:
    """Return the best threshold for the goal. Infinity flags nobody, unless a score is infinite too."""
    if not 0 < summary.support[0] < summary.sizes.total:
        raise InputError("A threshold cannot be chosen on rows of one class. Give rows of both, or set the threshold.")
    priced, candidates = None, None
    if (prices := row_prices(goal, summary)) is not None:
        candidates, priced = _priced_finalists(goal, summary, prices)
    elif goal.caution is not None:
        candidates = sweep_of(summary.grid_counts[0])
    else:
        candidates = _finalists(goal, summary.rankings()[0])
    objective = goal.objective_values(candidates.counts, priced)
    if summary.score_range[1] == inf:
        objective[0] = np.nan  # no threshold lies above an infinite score
    index = int(best_index(objective, candidates.fp))
    if index < 0:
        raise _unreachable(goal, summary)
    return candidates.thresholds[index : index + 1].tolist()[0]  # type: ignore[no-any-return]


def cautious(goal: Goal, summary: Summary, confidence_level: float) -> Goal:
    """The goal with constraints that hold on new rows. The quantile allows for their number and for the search."""
    z = normal_quantile(1 - (1 - confidence_level) / len(goal.constraints))
    sizes, inflation = summary.sizes, 1.0
    if not summary.design.rows_are_units:
        cells = cells_of(summary.decide(choose(goal, summary)))
        for constraint in goal.constraints:
            assert isinstance(constraint.metric, CountMetric)
            formula = count_metric_at(constraint.metric, goal.prevalence).raw
            inflation = max(inflation, cells.design_effect(formula))
        z = float(t_quantile(z, max(fewest_df(summary), 1)))
    masses = sizes.mass[0], sizes.total - sizes.mass[0]
    units = (
        inflation * mass / rows[0] if summary.design.weighted else inflation
        for mass, rows in zip(masses, sizes.rows, strict=True)
    )
    return replace(goal, caution=Caution(z, *units))


def _finalists(goal: Goal, ranking: Ranking) -> Sweep:
    """Each slab's best threshold, between flagging nobody and flagging everybody."""
    positives, negatives = float(ranking.positives), float(ranking.negatives)
    only_steps = goal.monotone and ranking.rows > BLOCK

    def finalist(slab: Slab) -> list[tuple[Any, Any, Any]]:
        steps = slab.steps() if only_steps else slab.levels()
        if not len(steps.tp):
            return []
        tp, fp = steps.tp.astype(float, copy=False), steps.fp.astype(float, copy=False)
        with np.errstate(all="ignore"):
            index = best_index(goal.objective_values(Counts(tp, fp, _rest(positives, tp), _rest(negatives, fp))), fp)
        return [] if index < 0 else [(steps.score(index[None]).item(), tp[index], fp[index])]

    best = [(inf, 0.0, 0.0), *(each for found in ranking.map(finalist) for each in found)]
    thresholds, tp, fp = zip(*best, (ranking.score_range()[0], positives, negatives), strict=True)
    return Sweep(np.array(thresholds, object), np.minimum(tp, positives), np.minimum(fp, negatives))


def _priced_finalists(goal: Goal, summary: Summary, prices: RowFormula) -> tuple[Sweep, Counts]:
    """The same where each row has its own price, and the prices in each cell at those thresholds."""
    ranking = summary.rankings()[0]
    positives, negatives = float(ranking.positives), float(ranking.negatives)

    def finalist(levels: ScoreCounts, priced: ScoreCounts, totals: Totals) -> list[tuple[Any, ...]]:
        tp, fp = levels.tp.astype(float), levels.fp.astype(float)
        counts = Counts(tp, fp, _rest(positives, tp), _rest(negatives, fp))
        costs = Counts(priced.tp, priced.fp, _rest(totals.positives, priced.tp), _rest(totals.negatives, priced.fp))
        with np.errstate(all="ignore"):
            at = best_index(goal.objective_values(counts, costs), fp)
        found = [] if at < 0 else [(levels.score(at[None]).item(), tp[at], fp[at], *(each[at] for each in costs))]
        return [(inf, 0.0, 0.0, 0.0, 0.0, *totals), *found]

    by_range = summary.map_levels(lambda rows: prices(rows) * (rows.weights.total if rows.weights else 1.0), finalist)
    everybody = ranking.score_range()[0], positives, negatives, *by_range[0][0][-2:], 0.0, 0.0
    best = [by_range[0][0], *(each for found in by_range for each in found[1:]), everybody]
    thresholds, tp, fp, *costs = zip(*best, strict=True)
    sweep = Sweep(np.array(thresholds, object), np.minimum(tp, positives), np.minimum(fp, negatives))
    return sweep, Counts(*map(np.array, costs))


def _rest(total: float, running: Array) -> Array:
    rest = total - running
    return rest if rest[-1] >= 0 else rest.clip(0)  # weights may round past their total


def _unreachable(goal: Goal, summary: Summary) -> InputError:
    """Say how near the first constraint that fails can come, while those before it hold."""
    for position, constraint in enumerate(goal.constraints):
        assert isinstance(constraint.metric, CountMetric)
        earlier = replace(goal, constraints=goal.constraints[:position])
        towards = replace(constraint.metric, higher_is_better=constraint.from_below, monotone=False)
        if goal.caution is None:
            sweep = _finalists(replace(earlier, objective=towards), summary.rankings()[0])
        else:
            sweep = sweep_of(summary.grid_counts[0])
        values = goal.reach(constraint, sweep.counts)
        values = np.where(np.isnan(earlier.objective_values(sweep.counts)), np.nan, values)
        index = int(best_index(values if constraint.from_below else -values, sweep.fp))
        if index >= 0 and not constraint.met_by(values[index]):
            given = f" together with {' and '.join(map(str, earlier.constraints))}" if position else ""
            return InputError(
                f"No threshold gives {constraint}{given}. The best that can be "
                f"{'assured' if goal.caution else 'reached'} is {values[index]:.4g}, at the threshold "
                f"{(sweep.negated() if goal.negated else sweep).thresholds[index]}. Loosen the constraint."
            )
    return InputError(f"No threshold gives {goal}: it is undefined at every one.")
