"""Sorting scores: with their truth alone, or with their row numbers.

NumPy sorts values several times faster than it sorts indexes, so whatever must travel with a score
is packed into the low bits of an integer that sorts as the score does.
"""

import threading
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fourfold.threads import BLOCK, get_threads, map_blocks, parallel_map
from fourfold.types import Array


class _Width(NamedTuple):
    unsigned: np.dtype[Any]
    top_bit: Any
    all_but_last: Any


def _width(unsigned: type[np.unsignedinteger[Any]]) -> _Width:
    top_bit = unsigned(np.iinfo(unsigned).max // 2 + 1)
    return _Width(np.dtype(unsigned), top_bit, np.array(~unsigned(1)))


# Up to this many rows, the calls around a sort cost more than the sort.
FEW_ROWS = 4096
WIDTHS = {4: _width(np.uint32), 8: _width(np.uint64)}


_ONE_BYTE = np.array(1, np.uint8)


def sort_in_place(arrays: list[Array]) -> None:
    """Sort each array. Large ones are first partitioned, so that every thread gets an equal share."""
    rows = sum(map(len, arrays))
    if rows <= 2 * BLOCK:
        for array in arrays:
            array.sort()
        return
    share = max(1.15 * rows / get_threads(), BLOCK)

    def halve(array: Array) -> list[Array]:
        if len(array) <= share:
            return [array]
        middle = len(array) // 2
        array.partition(middle)
        return [array[:middle], array[middle:]]

    while max(map(len, arrays)) > share:
        arrays = [half for halves in parallel_map(halve, arrays) for half in halves]
    parallel_map(np.ndarray.sort, sorted(arrays, key=len, reverse=True))


def lowest_bits(keys: Array) -> Array:
    low_bytes = keys.astype(np.uint8)
    low_bytes &= _ONE_BYTE
    return low_bytes.view(bool)


def pieces(keys: Array, low_bits: int) -> list[slice]:
    """Ranges of about a block that never part keys equal above `low_bits`; a long run stands alone."""
    if len(keys) <= BLOCK:
        return [slice(0, len(keys))] if len(keys) else []
    firsts = keys[BLOCK::BLOCK] >> low_bits << low_bits
    starts, ends = keys.searchsorted(firsts), keys.searchsorted(firsts + ((1 << low_bits) - 1), "right")
    cuts = sorted({0, *starts.tolist(), *ends[ends - starts > BLOCK // 2].tolist(), len(keys)})
    return [slice(start, end) for start, end in pairwise(cuts)]


class PackedScores(NamedTuple):
    """Sorted keys: a score without its top bit, then one bit that says whether the row is positive.

    The lost bit is the same within ``keys[:split]``, which holds the higher scores, and within the
    rest. Losing it also makes -0.0 tie with 0.0.
    """

    keys: Array
    split: int
    dtype: np.dtype[Any]

    def flags(self) -> Array:
        return lowest_bits(self.keys)

    def scores(self, rows: Array | slice) -> Array:
        """The scores at these ascending positions, or with a slice at all of them."""
        top_bit, kind = WIDTHS[self.dtype.itemsize].top_bit, self.dtype.kind
        if isinstance(rows, slice) or len(rows) == len(self.keys) > 2:
            bits, boundary = ~self.keys, self.split
        else:
            bits, boundary = ~self.keys[rows], int(rows.searchsorted(self.split))
        bits >>= 1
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

    def cut(self) -> list["PackedScores"]:
        """Cache-sized pieces, none of which shares a score with another."""
        keys, split, dtype = self
        halves = ((keys[:split], split), (keys[split:], 0))
        return [PackedScores(half[piece], upper, dtype) for half, upper in halves for piece in pieces(half, 1)]


def sort_with_flags(scores: Array, flags: Array) -> PackedScores:
    """Sort 32- or 64-bit scores, each with a boolean, in the memory of one copy of them."""
    if len(scores) > FEW_ROWS and (step := _direction(scores)):
        return _in_given_order(scores, flags, step)
    if len(scores) <= BLOCK:
        higher, lower = _pack(scores, flags)
        higher.sort()
        if lower is None:
            return PackedScores(higher, len(higher), scores.dtype)
        lower.sort()
        return PackedScores(np.concatenate((higher, lower)), len(higher), scores.dtype)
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
    return PackedScores(keys, free[0], scores.dtype)


def _direction(scores: Array) -> int:
    """1 if the scores never rise, -1 if they never fall, else 0. Files of predictions often come ranked."""
    step = 1 if scores[0] >= scores[-1] else -1
    never_rises = np.greater_equal if step == 1 else np.less_equal
    sample = scores[:: len(scores) // 16]
    if not never_rises(sample[:-1], sample[1:]).all():
        return 0
    return step * all(map_blocks(lambda rows: never_rises(scores[rows], scores[1:][rows]).all(), len(scores) - 1))


def _in_given_order(scores: Array, flags: Array, step: int) -> PackedScores:
    """The flags within a tie stay as they came; nothing reads their order."""
    keys = np.empty(len(scores), WIDTHS[scores.itemsize].unsigned)

    def fill(rows: slice) -> int:
        higher, lower = _pack(scores[rows], flags[rows])
        np.concatenate([half[::step] for half in (higher, lower) if half is not None], out=keys[::step][rows][::step])
        return len(higher)

    return PackedScores(keys, sum(map_blocks(fill, len(keys))), scores.dtype)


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


class Ordered(NamedTuple):
    """A stretch of rows in order: their positions in the `source` of scores, and their flags if any were given.

    `starts` holds where each distinct score begins, or is None if every row has its own.
    """

    rows: Array
    flags: Array
    starts: Array | None
    source: Array

    def scores(self, at: Array | slice) -> Array:
        rows = self.rows[at].astype(np.intp, copy=False)  # stored rows are narrower, and index more slowly
        return np.asarray(self.source[rows] + 0)  # adding zero turns -0.0 into 0.0

    def lasts(self) -> Array | None:
        return None if self.starts is None else np.append(self.starts[1:], len(self.rows)) - 1

    def levels(self, first: int = 0) -> Array:
        """The number of each row's distinct score, counting from `first`."""
        if self.starts is None:
            return np.arange(first, first + len(self.rows))
        return np.arange(first, first + len(self.starts)).repeat(np.diff(self.starts, append=len(self.rows)))


def sort_with_rows(scores: Array, flags: Array | None = None) -> list[Ordered]:
    """A descending argsort, in cache-sized pieces none of which shares a score with another.

    A key is the top bits of a score, the row's number and its flag. Fetching a value by row is slower
    than the sort, so scores are looked up only for the rows whose top bits are the same as a neighbour's.
    """
    if len(scores) <= FEW_ROWS:
        rows = scores.argsort()[::-1].copy()
        ordered, first = scores.take(rows), np.ones(len(rows), bool)
        np.not_equal(ordered[1:], ordered[:-1], first[1:])
        starts = None if np.count_nonzero(first) == len(rows) else first.nonzero()[0]
        return [Ordered(rows, first if flags is None else flags.take(rows), starts, scores)]
    low_bits = len(scores).bit_length() + 1
    low = np.uint64((1 << low_bits) - 1)
    keys = np.empty(len(scores), np.uint64)
    # Integers, and floats that lie close together, differ only in their low bits: those are moved to the top.
    highest, spare_bits = np.uint64(0), 64 - 8 * scores.itemsize
    if spare_bits < low_bits and _span(scores[:: len(scores) // 64])[1] > 10:
        highest, spare_bits = _span(scores)

    def pack(rows: slice) -> None:
        top = descending_bits(scores[rows])
        if spare_bits:
            top -= highest
            top <<= spare_bits
        top &= ~low
        if flags is not None:
            top |= flags[rows]
        np.bitwise_or(top, np.arange(2 * rows.start, 2 * rows.stop, 2, dtype=np.uint64), keys[rows])

    def unpack(piece: slice) -> Ordered:
        own = keys[piece]
        first = np.ones(len(own) + 1, bool)
        np.greater(own[1:] ^ own[:-1], low, first[1:-1])
        own &= low
        rows = own.view(np.int64)
        if low_bits > spare_bits and len(unsure := (~(first[1:] & first[:-1])).nonzero()[0]):
            exact = scores[rows[unsure] >> 1]
            if (exact[1:] > exact[:-1]).any():
                order = descending_bits(exact).argsort(kind="stable")
                rows[unsure], exact = rows[unsure[order]], exact[order]
            first[unsure[1:]] = exact[1:] != exact[:-1]
        own_flags = lowest_bits(own)
        rows >>= 1
        return Ordered(rows, own_flags, None if first.all() else first[:-1].nonzero()[0], scores)

    map_blocks(pack, len(keys))
    sort_in_place([keys])
    return parallel_map(unpack, pieces(keys, low_bits))


def sort_each_line(scores: Array) -> tuple[Array, Array]:
    """A descending argsort of each line of a matrix, as flat positions; and the scores in that order.

    A key is the top bits of a score and its position. Lines in which that is too coarse are sorted again.
    """
    low = np.uint64((1 << scores.size.bit_length()) - 1)
    keys = descending_bits(scores.astype(float, copy=False).ravel())
    keys &= ~low
    keys |= np.arange(scores.size, dtype=np.uint64)
    keys = keys.reshape(scores.shape)
    keys.sort()
    keys &= low
    order = keys.view(np.int64)
    ordered = scores.take(order)
    if (rises := ordered[:, 1:] > ordered[:, :-1]).any():
        lines = np.flatnonzero(rises.any(1))
        order[lines] = scores[lines].argsort()[:, ::-1] + lines[:, None] * scores.shape[1]
        ordered[lines] = scores.take(order[lines])
    return order, ordered


def _span(scores: Array) -> tuple[np.uint64, int]:
    """The highest score's bits, and how many of the top ones a distance from it leaves unused."""
    highest, lowest = descending_bits(np.array([scores.max(), scores.min()]))
    return highest, 64 - max(int(lowest - highest).bit_length(), 1)


def descending_bits(scores: Array) -> Array:
    """Unsigned 64-bit integers that fall as the scores rise."""
    unsigned, top_bit, _ = WIDTHS[scores.itemsize]
    if scores.dtype.kind == "f":
        bits = (scores + 0).view(unsigned)  # adding zero turns -0.0 into 0.0
        signed = bits[bits.argmax()] >= top_bit
        bits ^= (
            ~top_bit if not signed else (~bits.view(f"i{bits.itemsize}") >> (8 * bits.itemsize - 1)).view(unsigned) >> 1
        )
    else:
        bits = scores.view(unsigned) ^ (~top_bit if scores.dtype.kind == "i" else ~top_bit | top_bit)
    return np.asarray(bits, np.uint64)
