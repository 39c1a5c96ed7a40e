"""Pooling rows that are alike into one, so that what follows costs by the cell and not by the row."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fourfold.inputs.classes import ZERO_AND_ONE, Classes
from fourfold.inputs.rows import Mass, Rows
from fourfold.summaries.cells import add_up, occupied, tally
from fourfold.summaries.levels import Levels
from fourfold.types import Array


def pool(keys: Sequence[tuple[Array, int]], mass: Mass | None) -> tuple[Array, Mass]:
    """One row for each combination of the (codes, how many) keys, and the mass behind each."""
    cell, size = np.zeros(len(keys[0][0]), np.intp), 1
    for codes, values in keys:
        if size * values >= 1 << 62:
            cells, cell = occupied(cell, size)
            size = len(cells)
        cell *= values
        np.add(cell, codes, cell, casting="unsafe")
        size *= values
    cells, index = occupied(cell, size)
    example = np.empty(len(cells), np.intp)
    example[index] = np.arange(len(index))
    count = add_up(index, len(cells), None if mass is None else mass.count)
    if mass is None or mass.weight is None:
        return example, Mass(count)
    total, squares = tally(index, len(cells), mass)
    return example, Mass(count, total / count, squares, mass.unit)


def pool_models(models: Sequence[Rows], outputs: Sequence[tuple[Array, int]]) -> list[Rows]:
    """Several models' rows, still aligned, pooled by truth, cluster and the given coded outputs."""
    first = models[0]
    keys = [(first.truth, len(first.classes.labels)), *outputs]
    if first.cluster is not None:
        keys.append((first.cluster, first.clusters))
    example, mass = pool(keys, first.mass)
    return [replace(replace(rows, mass=None).take(example), mass=mass) for rows in models]


def rows_of_cells(classes: Classes, truth: Array, mass: Array, squares: Array, **outputs: Array) -> Rows:
    """A row for each occupied cell, with the given `predicted` or `scores`."""
    kept = mass > 0
    mass, squares = mass[kept], squares[kept]
    behind = Mass(mass) if np.array_equal(mass, squares) else Mass(None, mass, squares)
    return Rows(classes, truth[kept], mass=behind, **{name: values[kept] for name, values in outputs.items()})


def rows_of_levels(levels: Levels) -> Rows:
    """A row for each class at each level. A run of negatives pools, since no ranking metric sees inside it."""
    holds = levels.positives > 0
    starts = np.append(True, holds[1:] | holds[:-1]).nonzero()[0]
    mass, squares = (
        np.concatenate([np.add.reduceat(each, starts) for each in both])
        for both in ((levels.positives, levels.negatives), levels.squares)
    )
    truth, scores = np.array([True, False]).repeat(len(starts)), np.tile(levels.score(starts), 2)
    return rows_of_cells(ZERO_AND_ONE, truth, mass, squares, scores=scores)
