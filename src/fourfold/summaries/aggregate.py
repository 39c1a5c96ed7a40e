"""Aggregating rows: sums by cell, pooling identical rows into one, and splitting and joining rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from math import prod
from operator import add
from typing import Any

import numpy as np

from fourfold.inputs.batch import join_numbers
from fourfold.inputs.classes import ZERO_AND_ONE, Classes
from fourfold.inputs.encoding import code_type
from fourfold.inputs.rows import Rows, Weights, amounts_of
from fourfold.summaries.score_counts import ScoreCounts
from fourfold.summaries.sort import sort_in_place
from fourfold.threads import BLOCK, map_blocks
from fourfold.types import Array


def add_up(cell: Array, size: int, amounts: Array | None = None) -> Array:
    """The rows, or their `amounts`, in each cell. Amounts may have a leading axis of replicates."""
    if amounts is not None and amounts.ndim > 1:
        return add_up_replicates(cell, size, amounts).astype(float, copy=False)
    if amounts is None and cell.itemsize == 1 and len(cell) > BLOCK:
        return _count_bytes(np.ascontiguousarray(cell), size)
    parts = map_blocks(
        lambda rows: np.bincount(cell[rows], None if amounts is None else amounts[rows], size),
        len(cell),
        max(BLOCK, 4 * size),
    )
    total: Array = sum(parts[1:], parts[0])
    return total if amounts is None or amounts.dtype.kind == "f" else total.astype(np.int64)


def add_up_replicates(cell: Array, size: int, amounts: Array) -> Array:
    """Each replicate's amounts in each cell. Whole amounts stay whole, since their running sums are much faster."""
    amounts = amounts.astype(np.float64 if amounts.dtype.kind == "f" else np.int64, copy=False)
    table = np.zeros((len(amounts), size), amounts.dtype)
    if len(cell) > 2000:
        for own, each in zip(table, amounts, strict=True):
            np.add.at(own, cell, each)
    else:
        np.add.at(table.reshape(-1), (cell + size * np.arange(len(amounts))[:, None]).ravel(), amounts.ravel())
    return table


def _count_bytes(cell: Array, size: int) -> Array:
    """Two rows at a step, read as one 16-bit number."""
    pairs = cell[: len(cell) // 2 * 2].view(np.uint16)

    def count(rows: slice) -> Array:
        table = np.zeros(256 * size, np.intp)
        np.add.at(table, pairs[rows].astype(np.intp), 1)  # widening them first is the quicker
        return table.reshape(size, 256)[:, :size]

    table = reduce(add, map_blocks(count, len(pairs), 4 * BLOCK))
    return np.asarray(table.sum(0) + table.sum(1) + np.bincount(cell[2 * len(pairs) :], minlength=size))


def tally(cell: Array, size: int, mass: Weights | None) -> tuple[Array, Array]:
    """The mass in each cell, and the sum of the squared weights there."""
    total = add_up(cell, size, amounts_of(mass))
    return total, total if mass is None or mass.weight is None else add_up(cell, size, mass.squares)


def factorize(cell: Array, size: int) -> tuple[Array, Array]:
    """The cells that occur, ascending, and each row's index among them."""
    if size > max(2 * len(cell), 1 << 12):
        return np.unique(cell, return_inverse=True)
    seen = np.zeros(size, bool)
    seen[cell] = True
    return seen.nonzero()[0], (seen.cumsum() - 1).take(cell)


def split_rows(group: Array, groups: int) -> tuple[Array, Array]:
    """The rows in order of group, and where each group starts, followed by the end of the last."""
    row_bits = len(group).bit_length()
    unsigned: Any = np.uint32 if row_bits + groups.bit_length() <= 32 else np.uint64
    keys = np.left_shift(group, row_bits, dtype=unsigned, casting="unsafe")
    keys |= np.arange(len(group), dtype=unsigned)
    sort_in_place([keys])
    starts = keys.searchsorted(np.arange(groups + 1, dtype=unsigned) << row_bits)
    return np.bitwise_and(keys, (1 << row_bits) - 1, dtype=np.intp, casting="unsafe"), starts


def pool(keys: Sequence[tuple[Array, int]], mass: Weights | None) -> tuple[Array, Weights]:
    """One row for each combination of the (codes, how many) keys, and the mass behind each."""
    cell, size = _combined(keys)
    if size > max(2 * len(cell), 1 << 12):
        cells, cell = factorize(cell, size)
        size = len(cells)
    rows = add_up(cell, size)
    occupied = rows.nonzero()[0]
    example = _examples(cell, size, occupied)
    count = (rows if mass is None or mass.count is None else add_up(cell, size, mass.count))[occupied]
    if mass is None or mass.weight is None:
        return example, Weights(count)
    total, squares = (each[occupied] for each in tally(cell, size, mass))
    return example, Weights(count, total / count, squares, mass.unit)


def _combined(keys: Sequence[tuple[Array, int]]) -> tuple[Array, int]:
    """One code for each combination of the keys, in the narrowest type, and how many there can be."""
    cell, size = np.zeros(len(keys[0][0]), code_type(prod(values for _, values in keys) + 1)), 1
    for codes, values in keys:
        if size * values >= 1 << 62:
            cells, cell = factorize(cell, size)
            size = len(cells)
        cell *= values
        np.add(cell, codes, cell, casting="unsafe")
        size *= values
    return cell, size


def _examples(cell: Array, size: int, occupied: Array) -> Array:
    """A row in each occupied cell. Of few cells, the first block usually has one."""
    example, step = np.full(size, -1), max(BLOCK, 4 * size)
    for start in range(0, len(cell), step):
        example[cell[start : start + step]] = np.arange(start, min(start + step, len(cell)))
        if example[occupied].min() >= 0:
            break
    return example[occupied]


def pool_models(models: Sequence[Rows], outputs: Sequence[tuple[Array, int]]) -> list[Rows]:
    """Several models' rows, still aligned, pooled by truth, cluster and the given coded outputs."""
    first = models[0]
    keys = [(first.truth, len(first.classes.labels)), *outputs]
    if first.cluster is not None:
        keys.append((first.cluster, first.clusters))
    example, mass = pool(keys, first.weights)
    return [replace(replace(rows, weights=None).take(example), weights=mass) for rows in models]


def rows_of_cells(classes: Classes, truth: Array, mass: Array, squares: Array, **outputs: Array) -> Rows:
    """A row for each occupied cell, with the given `predicted` or `scores`."""
    kept = mass > 0
    mass, squares = mass[kept], squares[kept]
    behind = Weights(mass) if np.array_equal(mass, squares) else Weights(None, mass, squares)
    kept_outputs: dict[str, Any] = {name: values[kept] for name, values in outputs.items()}
    return Rows(classes, truth[kept], weights=behind, **kept_outputs)


def rows_of_levels(levels: ScoreCounts) -> Rows:
    """A row for each class at each level. A run of negatives pools, since no ranking metric sees inside it."""
    holds = levels.positives > 0
    starts = np.append(True, holds[1:] | holds[:-1]).nonzero()[0]
    mass, squares = (
        np.concatenate([np.add.reduceat(each, starts) for each in both])
        for both in ((levels.positives, levels.negatives), levels.squares)
    )
    truth, scores = np.array([True, False]).repeat(len(starts)), np.tile(levels.score(starts), 2)
    return rows_of_cells(ZERO_AND_ONE, truth, mass, squares, scores=scores)


def join_rows(parts: Sequence[Rows]) -> Rows:
    """One after another. They share their classes, their unit of weight and the numbering of their clusters."""
    first, masses = parts[0], [part.weights for part in parts if part.weights is not None]
    columns = {name: _joined(parts, name) for name in ("truth", "predicted", "scores", "log_odds", "cluster")}
    first = replace(first, side={role: np.concatenate([part.side[role] for part in parts]) for role in first.side})
    if not masses:
        return replace(first, **columns)  # type: ignore[arg-type]
    count, weight, squares = (_joined(masses, name) for name in ("count", "weight", "pooled_squares"))
    return replace(first, weights=Weights(count, weight, squares, masses[0].unit), **columns)  # type: ignore[arg-type]


def _joined(parts: Sequence[Rows | Weights], name: str) -> Array | None:
    return None if getattr(parts[0], name) is None else join_numbers([getattr(part, name) for part in parts], name)
