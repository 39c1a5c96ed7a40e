"""Intervals for formulas of a few cells, under any sampling design."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fourfold.inference import limits
from fourfold.inference.design import class_freedom, small_sample
from fourfold.inference.limits import FEW, Limits
from fourfold.metrics.kinds import CountMetric
from fourfold.summaries.aggregate import tally
from fourfold.summaries.clusters import class_products, cluster_products
from fourfold.summaries.pair import Pair
from fourfold.summaries.sizes import kish
from fourfold.summaries.summary import Summary
from fourfold.types import Array

# Which of tp, fp, fn and tn hold positives.
POSITIVE_CELLS = np.array([True, False, True, False])


class Cells(NamedTuple):
    """Masses along the first axis, and how they vary from sample to sample. Further axes are classes or segments.

    With clusters, `covariance` holds the products of their totals and `clusters` the smaller class's number.
    `freedom` is that of the design's variance.
    """

    mass: Array
    squares: Array
    positive: Array = POSITIVE_CELLS
    weighted: bool = False
    covariance: Array | None = None
    clusters: Any = np.inf
    freedom: Any = np.inf

    @property
    def simple(self) -> bool:
        """Whether each cell is a plain count of independent rows."""
        return not self.weighted and self.covariance is None

    def gradient(self, formula: Callable[..., Any]) -> Array:
        steps = 1e-6 * self.mass
        one_at_a_time = np.eye(len(steps)).reshape(len(steps), len(steps), *[1] * (steps.ndim - 1))
        up, down = (formula(*(self.mass[:, None] + sign * one_at_a_time * steps)) for sign in (1, -1))
        return np.asarray(np.nan_to_num((up - down) / (2 * steps), posinf=0, neginf=0))

    def variances(self, formula: Callable[..., Any]) -> tuple[Any, Any]:
        """The formula's variance if rows were independent, and under the design."""
        gradient = self.gradient(formula)
        by_rows = (gradient * gradient * self.squares).sum(0)
        if self.covariance is None:
            return by_rows, by_rows
        by_clusters = np.einsum("i...,ij...,j...->...", gradient, self.covariance, gradient)
        return by_rows, by_clusters * small_sample(self.clusters)

    def units(self, formula: Callable[..., Any]) -> Any:
        """What one independent observation in each cell weighs, as far as this formula goes."""
        if self.simple:
            return 1.0
        units = self._row_weights() if self.weighted else 1.0
        if self.covariance is None:
            return units
        by_rows, by_design = self.variances(formula)
        # Without errors nothing shows how alike a cluster's rows are, so assume that they are all alike.
        alike = np.einsum("ij...->...", self.covariance) / self.squares.sum(0)
        return units * np.fmax(np.where(by_rows > 1e-18, by_design / by_rows, alike), 1)

    def limits(self, formula: Callable[..., Any], value: Any, z: Any) -> Limits:
        quantile = z if self.simple else limits.t_quantile(z, self.freedom)
        return limits.square_and_add(formula, value, self.mass, self.units(formula), quantile)

    def _row_weights(self) -> Array:
        """A thin cell may have missed its heavy rows, so it is given three more, of the weight to be feared there."""
        feared = overall = self.squares.sum(0) / self.mass.sum(0)
        if not self.positive.all():
            by_class = (each.reshape(-1, 2, *each.shape[1:]) for each in (self.mass, self.squares))
            feared = _feared_weights(*by_class).reshape(self.mass.shape)
            feared = np.where(feared > 0, feared, overall)
        padded = (self.squares + 3 * feared * feared) / (self.mass + 3 * feared)
        return np.asarray(np.fmax(self.squares / self.mass, padded))


def _feared_weights(mass: Array, squares: Array) -> Array:
    """Cells run by prediction, then by class. Rows may have been sampled by either.

    A row weighs as its class does, or more if the other class's rows with its prediction say so.
    """
    own, usual, rows = squares / mass, squares.sum(0) / mass.sum(0), kish(mass, squares)
    trust = 1 / (1 / rows).sum(1)
    evidence = np.where(trust > 0, trust * np.log(own[:, 0] / own[:, 1]), 0).sum(0)
    ratio = np.exp((evidence + np.log(usual[0] / usual[1])) / (trust.sum(0) + 1))
    heavier = np.fmax(own[:, ::-1] * np.array([ratio, 1 / ratio]) / usual, 1)
    return np.asarray(usual * heavier ** (rows / (rows + 1))[:, ::-1])


def count_limits(metric: CountMetric, value: Any, cells: Cells, z: float, interval: str) -> tuple[Any, Any, Any]:
    """The limits of a count metric, and the method's name."""
    if metric.proportion is not None and cells.simple:
        low, high, method = proportion_limits(*metric.proportion(*cells.mass), z, interval)
        return metric.link(low), metric.link(high), method
    if not metric.odds:
        return *cells.limits(metric.raw, value, z), "cell-score"
    shares = cells.limits(lambda *each: 1 - 1 / (1 + metric.raw(*each)), 1 - 1 / (1 + value), z)
    low, high = (share / (1 - share) for share in np.clip(shares, 0, 1))
    return low, high, "cell-score"


def proportion_limits(hits: Any, rows: Any, z: float, interval: str) -> tuple[Any, Any, Any]:
    if interval == "exact":
        return *limits.clopper_pearson(hits, rows, z), "clopper-pearson"
    few = np.minimum(hits, rows - hits) < FEW
    if interval == "wilson" or not np.any(few):
        (low, high), method = limits.wilson(hits / rows, rows, z), "wilson"
    else:
        low, high = limits.guarded_wilson(hits / rows, rows, z * (1 + 0.1 * few))
        method = np.where(few, "modified-wilson", "wilson")  # type: ignore[assignment]
    return np.fmax(low, 0), np.fmin(high, 1), method


def cells_of(summary: Summary) -> Cells:
    """The four counts: of the positive class, or of each class against the rest."""
    cells = Cells(np.array(summary.counts), np.array(summary.squares), weighted=summary.weighted)
    if summary.weighted or summary.clustered:
        freedom = class_freedom(summary)
        cells = cells._replace(freedom=freedom[summary.entries(0)] if summary.task == "binary" else freedom)
    if not summary.clustered:
        return cells
    rows, clusters = summary.rows, np.minimum(*summary.sizes.units)
    if summary.task == "binary":
        return cells._replace(
            covariance=summary.remember(cells_of, lambda: cluster_products(summary.in_memory().cell, 4, rows)),
            clusters=clusters[0],
        )
    return cells._replace(covariance=class_products(rows), clusters=clusters)


def cells_by(cell: Array, positive: Array, summary: Summary) -> Cells:
    """From each row's cell. A second axis of length 1 lets a test try many quantiles at once."""
    mass, squares = (each.astype(float)[:, None] for each in tally(cell, len(positive), summary.rows.weights))
    cells = Cells(mass, squares, positive, summary.weighted, freedom=class_freedom(summary).min())
    if not summary.clustered:
        return cells
    clusters = np.minimum(*summary.sizes.units)[summary.support > 0].min(initial=np.inf)
    return cells._replace(covariance=cluster_products(cell, len(positive), summary.rows)[..., None], clusters=clusters)


def paired_cells(pair: Pair) -> Cells:
    """Eight cells: the first model's four where the second flags the row, then where it does not."""
    assert pair.second.rows.predicted is not None
    return cells_by(
        pair.first.in_memory().cell + 4 * ~pair.second.rows.predicted, np.tile(POSITIVE_CELLS, 2), pair.first
    )


def difference_of(metric: CountMetric) -> Callable[..., Any]:
    """The second model's value less the first's, as a formula of `paired_cells`."""

    def formula(*cells: Array) -> Any:
        flagged, cleared = cells[:4], cells[4:]
        first = [one + other for one, other in zip(flagged, cleared, strict=True)]
        second = [side[start] + side[start + 2] for side in (flagged, cleared) for start in (0, 1)]
        return metric.for_choosing(*second) - metric.for_choosing(*first)

    return formula


def stack_cells(parts: Sequence[Cells]) -> Cells:
    """Two-class cells side by side, so that one call serves every segment."""
    mass, squares, _, _, covariance, clusters, freedom = zip(*parts, strict=True)
    stacked = parts[0]._replace(mass=np.column_stack(mass), squares=np.column_stack(squares))
    if stacked.simple:
        return stacked
    stacked = stacked._replace(freedom=np.hstack(freedom))
    return (
        stacked
        if covariance[0] is None
        else stacked._replace(covariance=np.stack(covariance, -1), clusters=np.array(clusters))
    )
