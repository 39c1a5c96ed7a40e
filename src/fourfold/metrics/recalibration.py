"""Fitting outcomes to probabilities: by bins, by a logistic model and by a smoother.

Each fit runs on the threshold grid, so its time does not grow with the rows.
"""

from typing import NamedTuple

import numpy as np

from fourfold.inputs.classes import ZERO_AND_ONE
from fourfold.inputs.logits import softplus
from fourfold.inputs.rows import Rows, amounts_of
from fourfold.metrics.losses import SMALLEST_PROBABILITY
from fourfold.summaries.aggregate import add_up, factorize, rows_of_cells
from fourfold.summaries.grid import ThresholdGrid
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.score_counts import dot
from fourfold.summaries.summary import Summary
from fourfold.threads import BLOCK, map_blocks
from fourfold.types import Array

#: The bins of the calibration error, and of the reliability diagram: ten equal ranges of probability.
BIN_EDGES = np.arange(1, 10) / 10
#: The smoother's settings are those of R's `lowess`: the share of the rows in each local fit, and the greatest
#: distance between two fits, as a share of the scores' range.
SPAN, STRIDE = 2 / 3, 0.01


class Forecasts(NamedTuple):
    """Distinct probabilities, lowest first, with each class's weight and squared weights at each."""

    probability: Array
    positives: Array
    negatives: Array
    positive_squares: Array
    negative_squares: Array

    @property
    def mass(self) -> Array:
        return np.add(self.positives, self.negatives, dtype=float)

    def squared_errors(self, fitted: Array) -> Array:
        """The sum of the squared weighted differences between outcomes and `fitted`, at each probability."""
        return np.asarray(self.positive_squares * (1 - fitted) ** 2 + self.negative_squares * fitted**2)

    def as_rows(self) -> Rows:
        """A row for each class at each probability."""
        truth, scores = np.array([True, False]).repeat(len(self.probability)), np.tile(self.probability, 2)
        return rows_of_cells(ZERO_AND_ONE, truth, np.concatenate(self[1:3]), np.concatenate(self[3:]), scores=scores)


def forecasts_in(grid: ThresholdGrid) -> Forecasts:
    """A grid's entries, each at the mean of the scores that it pools."""
    probability = grid.thresholds.astype(float)
    if not grid.whole:
        probability = np.clip(grid.score_sums / (grid.positives + grid.negatives), probability, grid.highest)
    columns = probability, grid.positives, grid.negatives, grid.positive_squares, grid.negative_squares
    return Forecasts(*(each[::-1] for each in columns))


def forecasts_of(summary: Summary) -> Forecasts:
    """The forecasts of two-class rows."""
    return summary.remember(Forecasts, lambda: forecasts_in(summary.grids[0]))


def probabilities_of(rows: Rows) -> Array:
    return rows.known_scores.astype(float, copy=False)


# Bins.


class Bins(NamedTuple):
    """Each bin's weight, and its gap: the share of positives less the mean probability.

    `noise` is the part of the squared gap that comes from each unit's product with itself, and `noise_of_rows` is the
    same if rows were the units. `own_share` is the share of all products that are of that kind.
    """

    mass: Array
    gap: Array
    noise: Array
    noise_of_rows: Array
    own_share: Array

    @property
    def design_effect(self) -> float:
        return float(np.nan_to_num(dot(self.mass, self.noise) / dot(self.mass, self.noise_of_rows), nan=1))

    @property
    def unbiased_squares(self) -> Array:
        """Each bin's squared gap, from products of different units only. A bin of one unit has none, and gives 0."""
        return np.where(self.own_share < 1 - 1e-9, (self.gap**2 - self.noise) / (1 - self.own_share), 0.0)


def bin_of(probability: Array) -> Array:
    """The bin of each probability. Comparing with every edge is several times as fast as a search among so few."""
    return np.asarray((probability >= BIN_EDGES[:, None]).view(np.uint8).sum(0, np.uint8))


def bins_of(summary: Summary) -> Bins:
    """Sum the forecasts in each tenth of the scale: their weight, their mean error and its sampling noise."""

    def compute() -> Bins:
        own = forecasts_of(summary)
        errors, squares = own.positives - own.mass * own.probability, own.positive_squares + own.negative_squares
        columns = own.mass, errors, own.squared_errors(own.probability), squares.astype(float)
        mass, errors, of_rows, squares = add_up(bin_of(own.probability), len(BIN_EDGES) + 1, np.array(columns))
        noise = of_rows
        if not summary.design.rows_are_units:
            noise, squares = summary.reduce(_squares_by_unit, sum)
        gap, *rest = np.nan_to_num([errors / mass, noise / mass**2, of_rows / mass**2, squares / mass**2])
        return Bins(mass, gap, *rest)

    return summary.remember(Bins, compute)


def _squares_by_unit(part: InMemorySummary) -> Array:
    """In each bin, the sum of the squares of the units' errors, and of their weights."""
    rows, probability, bins = part.rows, probabilities_of(part.rows), len(BIN_EDGES) + 1
    assert rows.cluster is not None
    cell, size, amounts = rows.cluster.astype(np.intp) * bins, rows.clusters * bins, amounts_of(rows.weights)
    cell += bin_of(probability)
    cells = np.arange(size) if size <= len(cell) else None
    if cells is None:
        cells, cell = factorize(cell, size)
    errors = rows.truth - probability
    by_cell = (add_up(cell, len(cells), each) for each in (errors if amounts is None else errors * amounts, amounts))
    return np.array([add_up(cells % bins, bins, np.square(each, dtype=float)) for each in by_cell])


# Logistic recalibration.


class Logistic(NamedTuple):
    """A logistic model of the outcome on the logit of the probability.

    `coefficients` are the intercept and the slope. `inverse` is that of the information for a weight of 1; its
    second row and column are 0 if the slope is held at 1.
    """

    coefficients: Array
    inverse: Array

    def fitted(self, logit: Array) -> Array:
        return np.asarray(1 / (1 + np.exp(-self.coefficients[0] - self.coefficients[1] * logit)))

    def influence(self, index: int, rows: Rows) -> Array:
        """Each row's influence on one coefficient."""
        logit = logit_of(probabilities_of(rows))
        return np.asarray((rows.truth - self.fitted(logit)) * (self.inverse[index, 0] + self.inverse[index, 1] * logit))


def logit_of(probability: Array) -> Array:
    """The log of the odds. Probabilities of 0 and 1 count as they do in the log loss."""
    kept = probability.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    return np.asarray(np.log(kept / (1 - kept)))


def logistic_fit(summary: Summary, *, with_slope: bool) -> Logistic | None:
    """The maximum-likelihood fit, or None if it has no finite solution.

    Where the grid pools scores, a last step of Newton's method is taken on the rows themselves.
    """

    def compute() -> Logistic | None:
        found = _newton(forecasts_of(summary), 2 if with_slope else 1)
        if found is None or summary.grid_is_complete(0):
            return found
        gradient = summary.reduce(lambda part: _gradient(found, part.rows), sum) / summary.sizes.total
        return found._replace(coefficients=found.coefficients + found.inverse @ gradient)

    return summary.remember((Logistic, with_slope), compute)


def _gradient(fit: Logistic, rows: Rows) -> Array:
    amounts = amounts_of(rows.weights)

    def block(own: slice) -> tuple[float, float]:
        logit = logit_of(probabilities_of(rows.take(own)))
        errors = rows.truth[own] - fit.fitted(logit)
        errors = errors if amounts is None else errors * amounts[own]
        return errors.sum(), dot(errors, logit)

    return np.asarray(np.sum(map_blocks(block, len(rows), BLOCK // 4), axis=0))


def _newton(forecasts: Forecasts, free: int) -> Logistic | None:
    """Newton's method with halved steps, on the first `free` coefficients."""
    total, logit = forecasts.mass.sum(), logit_of(forecasts.probability)
    mass, positives = forecasts.mass / total, forecasts.positives / total
    of_positives, of_negatives = logit[forecasts.positives > 0], logit[forecasts.negatives > 0]
    if not (len(of_positives) and len(of_negatives)):
        return None
    # Classes that do not overlap have an infinite slope.
    if free == 2 and not (of_positives[0] < of_negatives[-1] and of_negatives[0] < of_positives[-1]):
        return None

    def loss(coefficients: Array) -> float:
        linear = coefficients[0] + coefficients[1] * logit
        return float(dot(mass, softplus(linear)) - dot(positives, linear))

    # Where scores near 0 or 1 are often wrong, no slope at all is the safer start.
    fit = Logistic(min((np.array([0.0, slope]) for slope in (1, 0)[:free]), key=loss), np.zeros((2, 2)))
    basis, current = np.array([np.ones(len(logit)), logit])[:free], loss(fit.coefficients)
    for _ in range(100):
        fitted = fit.fitted(logit)
        information = np.einsum("ik,jk->ij", basis * (mass * fitted * (1 - fitted)), basis)
        if not np.linalg.det(information) > 1e-12 * information.diagonal().prod():
            return None
        fit.inverse[:free, :free] = np.linalg.inv(information)
        step = fit.inverse[:, :free] @ dot(basis, positives - mass * fitted)
        if abs(step).max() < 1e-7:
            return fit._replace(coefficients=fit.coefficients + step)
        while (tried := loss(fit.coefficients + step)) > current * (1 + 1e-12) and abs(step).max() > 1e-9:
            step = step / 2
        fit, current = fit._replace(coefficients=fit.coefficients + step), tried
    return None


# The smoother.


class Smoother(NamedTuple):
    """Cleveland's lowess without its robustness steps: local linear fits at `knots`, joined by straight lines.

    `kernel` has a line for each knot: the weight in its fit of a row at each of the forecasts.
    """

    knots: Array
    values: Array
    kernel: Array

    def at(self, probability: Array) -> Array:
        return np.asarray(np.interp(probability, self.knots, self.values))

    def onto_knots(self, probability: Array, amounts: Array) -> Array:
        """Share out each amount between the two knots around its probability, as interpolation does."""
        place = np.interp(probability, self.knots, np.arange(len(self.knots)))
        left, size = place.astype(np.intp), len(self.knots) + 1
        right = amounts * (place - left)
        return np.asarray(add_up(left, size, amounts - right) + add_up(left + 1, size, right))[:-1]


def lowess(forecasts: Forecasts) -> Smoother:
    """Smooth the outcomes against the probabilities by local linear regression with tricube weights."""
    x, mass = forecasts.probability, forecasts.mass
    extent = x[-1] - x[0]
    following, places = np.maximum(x.searchsorted(x + STRIDE * extent, "right") - 1, np.arange(len(x)) + 1), [0]
    while places[-1] < len(x) - 1:
        places.append(following[places[-1]])
    knots, running = x[places], mass.cumsum()
    # Each knot's bandwidth is the narrowest that holds one of the runs of forecasts that make up the span.
    ends = running.searchsorted(running - mass + SPAN * running[-1] * (1 - 1e-9))
    starts = (ends < len(x)).nonzero()[0]
    bandwidth = np.maximum(knots[:, None] - x[starts], x[ends[starts]] - knots[:, None]).min(1, keepdims=True)
    distance = x - knots[:, None]
    near = np.minimum(abs(distance) / np.maximum(bandwidth, np.finfo(float).tiny), 1)
    kernel = 1 - near * near * near
    kernel *= kernel * kernel
    kernel /= dot(kernel, mass)[:, None]
    centre = dot(kernel * distance, mass)[:, None]
    distance -= centre
    variance = dot(kernel * distance * distance, mass)[:, None]
    # As in R, a fit has no slope where its forecasts hardly differ.
    kernel *= 1 - distance * np.where(variance > (0.001 * extent) ** 2, centre / variance, 0)
    return Smoother(knots, dot(kernel, forecasts.positives), kernel)
