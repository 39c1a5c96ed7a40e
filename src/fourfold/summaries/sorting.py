"""What both ways of putting scores in order share: `keys` and `ordering`.

NumPy sorts values several times faster than it sorts indexes, so whatever must travel with a score
is packed into the low bits of an integer that sorts as the score does.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fourfold.threads import BLOCK, get_threads, parallel_map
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
