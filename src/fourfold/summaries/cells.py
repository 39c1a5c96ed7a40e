"""Adding rows up by cell, and splitting them by group."""

from typing import Any

import numpy as np

from fourfold.inputs.rows import Mass, amounts_of
from fourfold.summaries.sorting import sort_in_place
from fourfold.threads import BLOCK, map_blocks
from fourfold.types import Array


def add_up(cell: Array, size: int, amounts: Array | None = None) -> Array:
    """The rows, or their `amounts`, in each cell. Amounts may have a leading axis of replicates."""
    if amounts is not None and amounts.ndim > 1:
        if len(cell) > 2000:
            return np.array([np.bincount(cell, each, size) for each in amounts])
        spread = cell + size * np.arange(len(amounts))[:, None]
        return np.bincount(spread.ravel(), amounts.ravel(), size * len(amounts)).reshape(len(amounts), size)
    if amounts is None and cell.itemsize == 1 and len(cell) > BLOCK:
        return _count_bytes(np.ascontiguousarray(cell), size)
    parts = map_blocks(
        lambda rows: np.bincount(cell[rows], None if amounts is None else amounts[rows], size),
        len(cell),
        max(BLOCK, 4 * size),
    )
    total: Array = sum(parts[1:], parts[0])
    return total if amounts is None or amounts.dtype.kind == "f" else total.astype(np.int64)


def _count_bytes(cell: Array, size: int) -> Array:
    """Two rows at a step, read as one 16-bit number."""
    pairs = cell[: len(cell) // 2 * 2].view(np.uint16)

    def count(rows: slice) -> Array:
        table = np.zeros(256 * size, np.intp)
        np.add.at(table, pairs[rows].astype(np.intp), 1)  # widening them first is the quicker
        return table.reshape(size, 256)[:, :size]

    table = np.sum(map_blocks(count, len(pairs), 4 * BLOCK), axis=0)
    return np.asarray(table.sum(0) + table.sum(1) + np.bincount(cell[2 * len(pairs) :], minlength=size))


def tally(cell: Array, size: int, mass: Mass | None) -> tuple[Array, Array]:
    """The mass in each cell, and the sum of the squared weights there."""
    total = add_up(cell, size, amounts_of(mass))
    return total, total if mass is None or mass.weight is None else add_up(cell, size, mass.squares)


def occupied(cell: Array, size: int) -> tuple[Array, Array]:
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
