"""Sorting scores with their truth alone, which is all that rows without weights need."""

import threading
from typing import Any, NamedTuple

import numpy as np

from fourfold.summaries.sorting import FEW_ROWS, WIDTHS, lowest_bits, pieces, sort_in_place
from fourfold.threads import BLOCK, map_blocks
from fourfold.types import Array


class Keys(NamedTuple):
    """Sorted keys: a score without its top bit, then one bit that says whether the row is positive.

    The lost bit is the same within ``keys[:split]``, which holds the higher scores, and within the
    rest. Losing it also makes -0.0 tie with 0.0.
    """

    keys: Array
    split: int
    dtype: np.dtype[Any]

    def flags(self) -> Array:
        return lowest_bits(self.keys)

    def scores(self, rows: Array) -> Array:
        """The scores at these ascending positions."""
        top_bit, kind = WIDTHS[self.dtype.itemsize].top_bit, self.dtype.kind
        bits = ~(self.keys if len(rows) == len(self.keys) > 2 else self.keys[rows])
        bits >>= 1
        boundary = rows.searchsorted(self.split)
        if kind == "u":
            bits[:boundary] |= top_bit
        else:
            bits[boundary:] ^= ~top_bit ^ top_bit if kind == "f" else top_bit
        return np.asarray(bits.view(self.dtype))

    def lasts(self) -> Array | None:
        """The last row of each distinct score, or None if every row is one."""
        keys, split, _ = self
        rows = len(keys)
        if rows > BLOCK and keys[0] ^ keys[-1] <= 1:
            return np.array([rows - 1])
        differences = keys[1:] ^ keys[:-1]
        if 0 < split < rows:
            differences[split - 1] = 2
        if rows == 1 or differences[differences.argmin()] > 1:
            return None
        last = np.ones(rows, bool)
        np.greater(differences, 1, last[:-1])
        return last.nonzero()[0]

    def cut(self) -> list["Keys"]:
        """Cache-sized pieces, none of which shares a score with another."""
        keys, split, dtype = self
        halves = ((keys[:split], split), (keys[split:], 0))
        return [Keys(half[piece], upper, dtype) for half, upper in halves for piece in pieces(half, 1)]


def sort_with_flags(scores: Array, flags: Array) -> Keys:
    """Sort 32- or 64-bit scores, each with a boolean, in the memory of one copy of them."""
    if len(scores) > FEW_ROWS and (step := _direction(scores)):
        return _in_given_order(scores, flags, step)
    if len(scores) <= BLOCK:
        higher, lower = _pack(scores, flags)
        higher.sort()
        if lower is None:
            return Keys(higher, len(higher), scores.dtype)
        lower.sort()
        return Keys(np.concatenate((higher, lower)), len(higher), scores.dtype)
    keys = np.empty(len(scores), WIDTHS[scores.itemsize].unsigned)
    free, lock = [0, len(keys)], threading.Lock()

    def fill(rows: slice) -> None:
        """The higher half grows from the left, and the lower from the right."""
        higher, lower = _pack(scores[rows], flags[rows])
        with lock:
            start, end = free
            free[:] = start + len(higher), end - (rows.stop - rows.start - len(higher))
        keys[start : start + len(higher)] = higher
        if lower is not None:
            keys[end - len(lower) : end] = lower

    map_blocks(fill, len(keys))
    sort_in_place([keys[: free[0]], keys[free[0] :]])
    return Keys(keys, free[0], scores.dtype)


def _direction(scores: Array) -> int:
    """1 if the scores never rise, -1 if they never fall, else 0. Files of predictions often come ranked."""
    step = 1 if scores[0] >= scores[-1] else -1
    never_rises = np.greater_equal if step == 1 else np.less_equal
    sample = scores[:: len(scores) // 16]
    if not never_rises(sample[:-1], sample[1:]).all():
        return 0
    return step * all(map_blocks(lambda rows: never_rises(scores[rows], scores[1:][rows]).all(), len(scores) - 1))


def _in_given_order(scores: Array, flags: Array, step: int) -> Keys:
    """The flags within a tie stay as they came; nothing reads their order."""
    keys = np.empty(len(scores), WIDTHS[scores.itemsize].unsigned)

    def fill(rows: slice) -> int:
        higher, lower = _pack(scores[rows], flags[rows])
        np.concatenate([half[::step] for half in (higher, lower) if half is not None], out=keys[::step][rows][::step])
        return len(higher)

    return Keys(keys, sum(map_blocks(fill, len(keys))), scores.dtype)


def _pack(scores: Array, flags: Array) -> tuple[Array, Array | None]:
    """The keys of the higher half, and of the lower if it has any."""
    unsigned, top_bit, all_but_last = WIDTHS[scores.itemsize]
    kind, bits = scores.dtype.kind, np.ascontiguousarray(scores).view(unsigned)
    keys = bits + bits
    keys |= flags
    if kind != "u" and bits[bits.argmax()] < top_bit:
        keys ^= all_but_last
        return keys, None
    is_lower = bits < top_bit if kind == "u" else bits.view(scores.dtype) < 0
    higher, lower = keys.compress(~is_lower), keys.compress(is_lower)
    higher ^= all_but_last
    if kind != "f":  # the bits of a negative float already grow as it falls
        lower ^= all_but_last
    return higher, lower
