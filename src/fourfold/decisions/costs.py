"""What errors cost: by row, by a table of classes, and over all prices."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fourfold.inputs.rows import Rows
from fourfold.metrics.benefit import net_benefit_of
from fourfold.metrics.counting import baseline_cost, cost
from fourfold.metrics.curves import Curve, Sweep
from fourfold.metrics.kinds import RowMetric
from fourfold.metrics.metric import Metric
from fourfold.summaries.confusion import Counts
from fourfold.summaries.score_counts import dot
from fourfold.summaries.summary import Summary
from fourfold.types import Array


def _mean_cost(like: Metric, formula: Callable[[Rows], Array], **facts: Any) -> RowMetric:
    """A mean of each row's cost that takes the place of the catalogue's metric `like`."""
    kept = ("name", "use", "high", "higher_is_better", "cost_of", "describes_data", "baseline")
    return RowMetric(formula=formula, **{name: getattr(like, name) for name in kept} | facts)


def error_prices(rows: Rows, cost_fp: float, cost_fn: float) -> Array:
    """What it costs to get each row wrong: its own price where it has one."""
    return np.where(
        rows.truth, cost_fn if rows.cost_fn is None else rows.cost_fn, cost_fp if rows.cost_fp is None else rows.cost_fp
    )


def costs_by_row(summary: Summary, cost_fp: float, cost_fn: float) -> list[RowMetric]:
    """The model's cost and the cheaper constant answer's, when rows have prices of their own."""

    prices = partial(error_prices, cost_fp=cost_fp, cost_fn=cost_fn)

    def priced(like: Metric, answer: Callable[[Rows], object]) -> RowMetric:
        return _mean_cost(like, lambda rows: prices(rows) * (answer(rows) != rows.truth), error_prices=prices)

    constants = [priced(baseline_cost, lambda _: False), priced(baseline_cost, lambda _: True)]
    constant = min(constants, key=lambda each: each.sums(summary).mean)
    return [priced(cost, lambda rows: rows.predicted), replace(constant, candidates=lambda _: [*constants])]


def mean_prices(summary: Summary, cost_fp: float, cost_fn: float) -> dict[str, float]:
    """The mean price of a false alarm and of a miss, when rows have prices of their own."""

    def mean(positive: bool, share: float) -> float:
        def prices(rows: Rows) -> Array:
            return np.asarray(error_prices(rows, cost_fp, cost_fn) * (rows.truth == positive))

        return float(np.divide(summary.sums((mean_prices, positive, cost_fp, cost_fn), prices).mean, share))

    prevalence = summary.support[0] / summary.sizes.total
    return {"cost_fp": mean(False, 1 - prevalence), "cost_fn": mean(True, prevalence)}


def costs_by_table(summary: Summary, table: Array, *, probabilities: bool) -> list[RowMetric]:
    """The cost of the decisions made, of the cheapest constant one, and of the cheapest under the probabilities."""
    dearest = float(table.max()) or 1.0

    def constant(part: Summary) -> RowMetric:
        answer = int(dot(table.T, part.support).argmin())
        return _mean_cost(baseline_cost, lambda rows: table[rows.truth, answer], high=dearest)

    def cheapest(rows: Rows) -> Array:
        assert rows.scores is not None
        return np.asarray(table[rows.truth, np.einsum("it,tp->ip", rows.scores, table).argmin(1)])

    metrics = [
        _mean_cost(cost, lambda rows: table[rows.truth, rows.predicted], high=dearest),
        replace(constant(summary), candidates=lambda part: [constant(part)]),
    ]
    use = "The cost of always taking the decision that the probabilities make cheapest."
    by_probability = _mean_cost(
        cost,
        cheapest,
        high=dearest,
        name="cheapest_cost",
        use=use,
        reads="probabilities",
        cost_of="probabilities",
        baseline=None,
    )
    return [*metrics, by_probability] if probabilities else metrics


def worthwhile_prices(counts: Counts) -> tuple[float, float]:
    """Between which prices of a miss, in false alarms, the model is cheaper than both constant answers."""
    tp, fp, fn, tn = map(float, counts)
    return fp / tp if tp else np.inf, tn / fn if fn else np.inf if tn else 0.0


def cost_curve(sweep: Sweep) -> Curve:
    """Drummond and Holte's curve: the least normalised cost for each share of the stakes that is in misses.

    It is straight between its points. Each threshold is the cheapest from its point to the next.
    """
    fpr, recall, thresholds = sweep.hull().roc()
    run, rise = np.diff(fpr), np.diff(recall)
    stakes = np.concatenate([[0], run / (run + rise)])
    least = stakes * (1 - recall) + (1 - stakes) * fpr
    return Curve(np.append(stakes, 1), np.append(least, 0), np.append(thresholds, thresholds[-1:]))


def decision_curve(sweep: Sweep, risks: Array) -> Curve:
    """The net benefit of acting whenever the probability reaches each risk."""
    reached = len(sweep.thresholds) - 1 - sweep.thresholds[::-1].searchsorted(risks)
    return Curve(risks, net_benefit_of(Counts(*(cell[reached] for cell in sweep.counts)), risks), risks)
