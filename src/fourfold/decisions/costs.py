"""What errors cost: by row, by a table of classes, and over all prices."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fourfold.inputs.rows import Rows
from fourfold.metrics.counting import baseline_cost, cost
from fourfold.metrics.curves import Curve, Sweep
from fourfold.metrics.kinds import RowMetric
from fourfold.metrics.metric import Metric
from fourfold.summaries.confusion import Counts
from fourfold.summaries.score_counts import dot
from fourfold.summaries.summary import Summary
from fourfold.types import Array


def _mean_cost(like: Metric, formula: Callable[[Rows], Array], **facts: Any) -> RowMetric:
    shared = {"name": like.name, "use": like.use, "high": like.high, "higher_is_better": False}
    shared |= {"cost_of": like.cost_of, "describes_data": like.describes_data}
    return RowMetric(formula=formula, **{**shared, **facts})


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

    constants = priced(baseline_cost, lambda _: False), priced(baseline_cost, lambda _: True)
    return [priced(cost, lambda rows: rows.predicted), min(constants, key=lambda each: each.sums(summary).mean)]


def costs_by_table(summary: Summary, table: Array, *, probabilities: bool) -> list[RowMetric]:
    """The cost of the decisions made, of the cheapest constant one, and of the cheapest under the probabilities."""
    constant, dearest = int(dot(table.T, summary.support).argmin()), float(table.max()) or 1.0

    def cheapest(rows: Rows) -> Array:
        assert rows.scores is not None
        return np.asarray(table[rows.truth, np.einsum("it,tp->ip", rows.scores, table).argmin(1)])

    metrics = [
        _mean_cost(cost, lambda rows: table[rows.truth, rows.predicted], high=dearest),
        _mean_cost(baseline_cost, lambda rows: table[rows.truth, constant], high=dearest),
    ]
    use = "The cost of always taking the decision that the probabilities make cheapest."
    by_probability = _mean_cost(
        cost, cheapest, high=dearest, name="cheapest_cost", use=use, reads="probabilities", cost_of="probabilities"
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


def net_benefit(counts: Counts, risk: Any) -> Any:
    """Vickers and Elkin's: positives found for each row, less false alarms priced at the odds of the risk."""
    return (counts.tp - counts.fp * risk / (1 - risk)) / sum(counts)


def decision_curve(sweep: Sweep, risks: Array) -> Curve:
    """The net benefit of acting whenever the probability reaches each risk."""
    reached = len(sweep.thresholds) - 1 - sweep.thresholds[::-1].searchsorted(risks)
    return Curve(risks, net_benefit(Counts(*(cell[reached] for cell in sweep.counts)), risks), risks)
