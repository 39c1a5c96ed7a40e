"""What a chosen threshold will do on new rows. Choosing and judging on the same rows is optimistic.

Cross-fitting measures that optimism: choose on nine tenths of the rows, judge on the other tenth, and
compare. It reweights the cells of the threshold grid, so its cost does not grow with the rows.
"""

from collections.abc import Sequence
from functools import partial
from math import inf, nan
from typing import NamedTuple

import numpy as np

from fourfold.decisions.thresholds import Goal, best_index, row_prices
from fourfold.inference.cells import Cells
from fourfold.inference.resampling import resample
from fourfold.inputs.rows import Rows, Weights
from fourfold.summaries import units
from fourfold.summaries.aggregate import add_up, factorize, join_rows, rows_of_cells
from fourfold.summaries.confusion import Counts
from fourfold.summaries.design import design_of
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.row_ranks import reached
from fourfold.summaries.score_counts import reaching
from fourfold.summaries.summary import RowFormula, Summary
from fourfold.types import Array

_FOLDS, _REPEATS, _DRAWS = 10, 10, 100


class OptimismCorrection(NamedTuple):
    """How recall and FPR change on new rows, likewise a cost priced by row, and where the threshold may land."""

    recall_shift: float = 0.0
    fpr_shift: float = 0.0
    cost_shift: float = 0.0
    threshold_low: float = nan
    threshold_high: float = nan

    def shifted(self, cells: Cells) -> Cells:
        """The four counts to expect from as many new rows."""
        if not (self.recall_shift or self.fpr_shift):
            return cells
        tp, fp, fn, tn = cells.mass
        found = np.clip(self.recall_shift * (tp + fn), -tp, fn)
        alarms = np.clip(self.fpr_shift * (fp + tn), -fp, tn)
        mass = np.array([tp + found, fp + alarms, fn - found, tn - alarms])
        squares = np.nan_to_num(cells.squares * mass / cells.mass, posinf=0) if cells.row_weight is not None else mass
        return cells._replace(mass=mass, squares=squares)


class _GridRows(NamedTuple):
    """Rows to split or redraw, each in a cell: its level, plus the number of levels if it is negative."""

    rows: Rows
    cell: Array
    thresholds: Array
    prices: Array | None

    def tables(self, amounts: Array) -> list[Array]:
        """Mass by replicate, class and level; and the same by price, if rows have their own."""
        masses = [amounts] if self.prices is None else [amounts, amounts * self.prices]
        return [add_up(self.cell, 2 * len(self.thresholds), each).reshape(len(each), 2, -1) for each in masses]


def estimate_optimism(
    goal: Goal, summary: Summary, threshold: float, confidence_level: float, seed: int
) -> OptimismCorrection:
    """Cross-fit the choice of threshold for the optimism, and bootstrap it for the range where it may land."""
    grid_rows, random = _grid_rows(goal, summary), np.random.default_rng(seed)
    scales = _scales(summary, threshold)
    changes = np.concatenate([_cross_fit(goal, grid_rows, scales, random) for _ in range(_REPEATS)], -1)
    shifts = changes.sum(-1) / _REPEATS
    sizes = summary.sizes
    recall, fpr = shifts[0] / [sizes.mass[0], sizes.total - sizes.mass[0]]
    cost = 0.0 if grid_rows.prices is None else (shifts[1, 1] - shifts[1, 0]) / sizes.total

    def chosen(amounts: Array) -> Array:
        return _choose(goal, [_flagged(table) for table in grid_rows.tables(amounts)])

    picks = resample(grid_rows.rows, chosen, _DRAWS, seed)
    if not (picks := picks[picks >= 0]).size:
        return OptimismCorrection(recall, fpr, cost)
    tail = (1 - confidence_level) / 2
    first, last = np.quantile(picks, [tail, 1 - tail], method="inverted_cdf")
    if not summary.grids[0].whole:  # the best score may lie anywhere in the pools on either side
        first, last = max(first - 1, 0), min(last + 1, len(grid_rows.thresholds))
    thresholds = [inf, *grid_rows.thresholds.tolist()]
    return OptimismCorrection(recall, fpr, cost, min(thresholds[last], threshold), max(thresholds[first], threshold))


def _scales(summary: Summary, threshold: float) -> Array:
    """For each class and threshold: the standard error of the rate at the chosen threshold, over that there.

    Optimism is proportional to the standard error. A fold may choose a threshold far from the real one, so its
    optimism is rescaled by this ratio.
    """
    grid = summary.grids[0]
    flagged = _flagged(np.array([grid.positives, grid.negatives]))
    rate, half_a_row = flagged / flagged[:, -1:], 0.5 / np.array(summary.sizes.rows)
    error = np.sqrt((rate + half_a_row) * (1 - rate + half_a_row))
    return np.asarray(error[:, reaching(grid.thresholds, threshold)] / error)


def _grid_rows(goal: Goal, summary: Summary) -> _GridRows:
    """One pooled row for each cell of the grid, unless clusters or prices tell the rows apart."""
    grid, prices = summary.grids[0], row_prices(goal, summary)
    levels = len(grid.thresholds)
    if not summary.design.rows_are_units or prices is not None:
        of_part = partial(_rows_of_part, grid.thresholds, prices, summary.size)
        return summary.reduce(of_part, partial(_joined, summary.size), summary.first_units)
    mass, squares = (
        np.concatenate([grid.positives, grid.negatives]),
        np.concatenate([grid.positive_squares, grid.negative_squares]),
    )
    cell = np.arange(2 * levels)
    return _GridRows(
        rows_of_cells(summary.classes, cell < levels, mass, squares), cell[mass > 0], grid.thresholds, None
    )


def _rows_of_part(
    thresholds: Array, prices: RowFormula | None, size: int, part: InMemorySummary, first_unit: int
) -> _GridRows:
    """One part's rows, in a job of this `size`."""
    rows, levels = part.rows, len(thresholds)
    cell = levels - reached(part.ordered(0), thresholds[::-1]) + levels * ~rows.truth
    cluster = (
        None if part.design.rows_are_units and size <= units.FEW_ROWS else units.unit_numbers(rows, first_unit, size)
    )
    bare = Rows(rows.classes, rows.truth, weights=rows.weights, cluster=cluster)
    return _joined(size, [_GridRows(bare, cell, thresholds, prices and prices(rows))])


def _joined(size: int, parts: Sequence[_GridRows]) -> _GridRows:
    """The parts as one. In a large job, the rows of one group of units in one cell are pooled."""
    rows, cell = join_rows([each.rows for each in parts]), np.concatenate([each.cell for each in parts])
    thresholds, priced = parts[0].thresholds, [each.prices for each in parts if each.prices is not None]
    prices = np.concatenate(priced) if priced else None
    if size <= units.FEW_ROWS or rows.cluster is None:
        return _GridRows(rows, cell, thresholds, prices)
    cells, total = 2 * len(thresholds), np.ones(len(rows)) if rows.weights is None else rows.weights.total
    keys, index = factorize(rows.cluster * cells + cell, units.GROUPS * cells)
    (group, cell), mass = np.divmod(keys, cells), add_up(index, len(keys), total)
    pooled = Rows(rows.classes, cell < len(thresholds), weights=Weights(weight=mass), cluster=group)
    return _GridRows(pooled, cell, thresholds, None if prices is None else np.bincount(index, prices * total) / mass)


def _folds(grid_rows: _GridRows, random: np.random.Generator) -> list[Array]:
    """The tables of each fold. A cluster stays whole; the rows behind a pooled one are dealt out."""
    rows, design, size = grid_rows.rows, design_of(grid_rows.rows), 2 * len(grid_rows.thresholds)
    total = np.ones(len(rows)) if rows.weights is None else rows.weights.total
    if design.rows_are_units and rows.weights is not None:
        behind = np.maximum(np.rint(total * (total / rows.weights.squares)), 1).astype(np.int64)
        if behind.max() > 1:
            return grid_rows.tables(random.multinomial(behind, [1 / _FOLDS] * _FOLDS).T * (total / behind))
    unit = design.unit_of_row(rows)
    cell = (random.permutation(int(unit.max()) + 1) % _FOLDS * size).take(unit) + grid_rows.cell
    masses = [total] if grid_rows.prices is None else [total, total * grid_rows.prices]
    return [add_up(cell, _FOLDS * size, each).reshape(_FOLDS, 2, -1) for each in masses]


def _cross_fit(goal: Goal, grid_rows: _GridRows, scales: Array, random: np.random.Generator) -> Array:
    """For each table, class and fold: the held-out mass flagged, less what the training rates predicted."""
    folds = _folds(grid_rows, random)
    # Subtract before cumulating, so that a score held out leaves exactly nothing behind, whatever the weights.
    held_out, training = [_flagged(each) for each in folds], [_flagged(each.sum(0) - each) for each in folds]
    picks = _choose(goal, training)
    usable = (picks >= 0) & (training[0][..., -1] > 0).all(1)
    fold = usable.nonzero()[0]
    changes = []
    for test, train in zip(held_out, training, strict=True):
        predicted = np.nan_to_num(train[fold, :, picks[fold]] / train[fold, :, -1]) * test[fold, :, -1]
        changes.append((test[fold, :, picks[fold]] - predicted).T * scales[:, picks[fold]] * _FOLDS / max(len(fold), 1))
    return np.array(changes)


def _flagged(table: Array) -> Array:
    """The mass flagged at each threshold, starting with nobody."""
    flagged = np.zeros((*table.shape[:-1], table.shape[-1] + 1))
    table.cumsum(-1, out=flagged[..., 1:])
    return flagged


def _choose(goal: Goal, flagged: Sequence[Array]) -> Array:
    """The index of the best threshold in each replicate, or -1 where none is allowed."""
    counts = [Counts(*each.swapaxes(0, 1), *(each[..., -1:] - each).swapaxes(0, 1)) for each in flagged]
    objective = goal.objective_values(*counts)
    # A score that none of these rows has cannot be chosen.
    objective[:, 1:][np.diff(counts[0].tp + counts[0].fp) <= 0] = nan
    return best_index(objective, counts[0].fp)
