"""Sorting scores with their row numbers, for weights and for finding rows again."""

from typing import NamedTuple

import numpy as np

from fourfold.summaries.sorting import FEW_ROWS, WIDTHS, lowest_bits, pieces, sort_in_place
from fourfold.threads import map_blocks, parallel_map
from fourfold.types import Array


class Ordered(NamedTuple):
    """A stretch of rows in order: their positions in the `source` of scores, and their flags if any were given.

    `starts` holds where each distinct score begins, or is None if every row has its own.
    """

    rows: Array
    flags: Array
    starts: Array | None
    source: Array

    def scores(self, at: Array | slice) -> Array:
        return np.asarray(self.source[self.rows[at]] + 0)  # adding zero turns -0.0 into 0.0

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
        top = _descending_bits(scores[rows])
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
                order = _descending_bits(exact).argsort(kind="stable")
                rows[unsure], exact = rows[unsure[order]], exact[order]
            first[unsure[1:]] = exact[1:] != exact[:-1]
        own_flags = lowest_bits(own)
        rows >>= 1
        return Ordered(rows, own_flags, None if first.all() else first[:-1].nonzero()[0], scores)

    map_blocks(pack, len(keys))
    sort_in_place([keys])
    return parallel_map(unpack, pieces(keys, low_bits))


def _span(scores: Array) -> tuple[np.uint64, int]:
    """The highest score's bits, and how many of the top ones a distance from it leaves unused."""
    highest, lowest = _descending_bits(np.array([scores.max(), scores.min()]))
    return highest, 64 - max(int(lowest - highest).bit_length(), 1)


def _descending_bits(scores: Array) -> Array:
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
