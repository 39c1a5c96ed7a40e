"""Cutting numbers and dates into bins. A bin runs from one edge, inclusive, to the next."""

import numpy as np

from fourfold.inputs.encoding import code_type
from fourfold.threads import BLOCK, map_blocks
from fourfold.types import Array

_TIME_UNITS = ("Y", "M", "D", "h", "m", "s", "ms")
_MOST_DIGITS = 15


def nan_mask(values: Array) -> Array:
    """A mask of the NaN or NaT."""
    return np.asarray(values != values)


def sorted_present(values: Array) -> Array:
    """The values in order, without the missing ones."""
    ordered = np.sort(values)
    return ordered[: len(ordered) - np.count_nonzero(nan_mask(ordered))]


def quantile_edges(values: Array, count: int, *, slack: float = 0.0, repeats: Array | None = None) -> Array:
    """The inner edges of `count` bins with equally many rows, or of fewer where values are tied.

    Each edge is the roundest number or date that cuts the same rows, give or take `slack` of a bin.
    `repeats` says how many rows each value stands for.

    >>> quantile_edges(np.array([0.12, 0.31, 0.48, 0.73, np.nan]), 2).tolist()
    [0.4]
    """
    ordered = sorted_present(values)
    if len(ordered) < 2:
        return ordered[:0]
    at, play = np.arange(1, count) * len(ordered) // count, int(slack * len(ordered) / count)
    if repeats is not None:
        rows = repeats[values.argsort()[: len(ordered)]].cumsum()
        at = rows.searchsorted(np.arange(1, count, dtype=object) * int(rows[-1]) // count, "right")
    # An edge that falls on the lowest value would leave its bin empty, so it goes to the next value.
    at = np.maximum(at, ordered.searchsorted(ordered[0], "right"))
    at = at[at < len(ordered)]
    below = ordered.searchsorted(ordered[np.maximum(at - play, 0)]) - 1
    return np.unique(_roundest(ordered[np.maximum(below, 0)], ordered[np.minimum(at + play, len(ordered) - 1)]))


def _roundest(above: Array, up_to: Array) -> Array:
    """For each pair, the value with the fewest digits that is above the first and at most the second."""
    if up_to.dtype.kind == "M":
        rounded = np.array([up_to.astype(f"M8[{unit}]").astype(up_to.dtype) for unit in _TIME_UNITS])
    elif up_to.dtype.kind == "f":
        with np.errstate(all="ignore"):
            size = np.floor(np.log10(np.maximum(abs(above), abs(up_to)), dtype=float))
            places = np.arange(-1, _MOST_DIGITS)[:, None] - size
            # Only whole powers of ten are exact, so divide by one or multiply by one.
            up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)
            rounded = (np.floor(up_to * up / down) * down / up + 0.0).astype(up_to.dtype)
    else:
        return up_to
    options = np.vstack([rounded, up_to])
    return np.asarray(options[((options > above) & (options <= up_to)).argmax(0), np.arange(len(up_to))])


def bin_codes(values: Array, edges: Array) -> Array:
    """Each value's bin, from 0 to len(edges). Missing values get the code after that.

    >>> bin_codes(np.array([1.0, 2.0, 3.0, np.nan]), np.array([2.0])).tolist()
    [0, 1, 1, 2]
    """
    depth = len(edges).bit_length()
    padded = edges[np.minimum(np.arange((1 << depth) - 1), len(edges) - 1)]
    codes = np.empty(len(values), code_type(len(edges) + 2))

    def fill(rows: slice) -> None:
        # A binary search of all rows at once. It has no branches to mispredict, unlike searchsorted.
        own = values[rows]
        found = np.zeros(len(own), np.intp)
        for level in reversed(range(depth)):
            reached = own >= padded[(1 << level) - 1 :: 2 << level].take(found, mode="wrap")
            found += found
            found += reached
        codes[rows] = np.minimum(found, len(edges))
        codes[rows][nan_mask(own)] = len(edges) + 1

    map_blocks(fill, len(values), BLOCK // 4)
    return codes
