"""Regrouping rows in parts by a column of keys, such as clusters, so that no key spans two parts.

Parts become ranges of keys, cut where a random sample says. No process sees more keys than one part's and the sample.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise, starmap
from math import ceil
from typing import NamedTuple

import numpy as np

from fourfold.errors import InputError, quoted
from fourfold.inputs.batch import Batch, Slot, join_batches
from fourfold.inputs.encoding import code_type, encode, look_up, recode, union
from fourfold.inputs.quantiles import bin_codes
from fourfold.inputs.table import Categorical, Column, array_of
from fourfold.keywords import option
from fourfold.scale.census import detached
from fourfold.scale.compacting import FEW_KEYS, key_array
from fourfold.scale.executor import SAMPLES_A_RANGE, Executor, Parts, chained
from fourfold.summaries.aggregate import factorize, split_rows
from fourfold.types import Array, Label


class _Sample(NamedTuple):
    """The keys of some of a part's rows. `ends` has its lowest and highest key, if it has few."""

    keys: list[Label]
    ends: list[Label]


class _Piece(NamedTuple):
    """Some rows without their keys, the distinct keys, and each row's index into those; or else each row's key."""

    rows: Batch
    keys: Array
    codes: Array | None


# The rows in order of range, where each range starts, and what gives the keys and codes of one range's rows.
_Cut = tuple[Array, Array, Callable[[int, slice], tuple[Array, Array | None]]]


def regroup(executor: Executor, parts: Parts, slot: Slot) -> Parts:
    """Shuffle batches into ascending ranges of a column's keys. Only the keys' order is sure to be kept."""
    rate = SAMPLES_A_RANGE / executor.part_rows
    samples = executor.reduce(lambda batch: [_sample(batch.columns[slot].values, rate)], chained, parts)
    if all(each.ends for each in samples) and all(
        _order(before.ends[1]) < _order(after.ends[0]) for before, after in pairwise(samples)
    ):
        return parts
    keys = sorted(chained(each.keys for each in samples), key=_order)
    ((commonest, times),) = Counter(keys).most_common(1)
    if times / rate > executor.most_rows:
        raise InputError(
            f"About {times / rate:.2g} rows have {quoted(commonest)} as their {option(slot.keyword)}, and they must "
            f"fit in memory together. Raise {option('memory_limit')}, or evaluate a sample of them."
        )
    cuts = [key for key in dict.fromkeys(keys[SAMPLES_A_RANGE::SAMPLES_A_RANGE]) if key != keys[0]]
    return executor.shuffle(partial(_partition, slot, cuts), len(cuts) + 1, parts, gather=partial(_gather, slot))


def only_occurring(batch: Batch) -> Batch:
    """The batch with only the labels and keys that occur in it."""
    coded = {slot: each for slot, each in batch.columns.items() if isinstance(each.values, Categorical)}
    return Batch(batch.columns | {slot: each.holding(encode(each.values)) for slot, each in coded.items()})


def _order(key: Label) -> tuple[bool, Label]:
    """Numbers come before text, as in `union`."""
    return isinstance(key, str), key


def _sample(column: Categorical | Array, rate: float) -> _Sample:
    """Draw keys from a column, which has either codes or the whole numbers themselves."""
    rows = array_of(column)
    drawn = rows[np.random.default_rng(len(rows)).integers(len(rows), size=ceil(rate * len(rows)))].tolist()
    if not isinstance(column, Categorical):
        return _Sample(drawn, [])
    ends = [pick(column.values, key=_order) for pick in (min, max) if len(column.values) <= FEW_KEYS]
    return _Sample([column.values[code] for code in drawn], ends)


def _sorted(keys: Array) -> tuple[Array, Array]:
    """The distinct keys in order, and the position of each of the given ones among them."""
    if keys.dtype.kind == "i":
        low, high = int(keys.min()), int(keys.max())
        if high - low >= 2**63:
            return np.unique(keys, return_inverse=True)
        offsets, positions = factorize(np.subtract(keys, low, dtype=np.int64), high - low + 1)
        return offsets + low, positions
    distinct = union([keys])
    return np.array(distinct, object), recode(Categorical(np.arange(len(keys)), keys.tolist()), distinct)


def _partition(slot: Slot, cuts: Sequence[Label], batch: Batch) -> Iterator[_Piece | None]:
    column = batch.columns[slot].values
    order, starts, keys_of = (_cut_codes if isinstance(column, Categorical) else _cut_numbers)(column, cuts)
    others = Batch({each: column for each, column in batch.columns.items() if each != slot}).take(order)
    for index, rows in enumerate(starmap(slice, pairwise(starts.tolist()))):
        is_empty = rows.start == rows.stop
        yield None if is_empty else _Piece(detached(only_occurring(others.take(rows))), *keys_of(index, rows))


def _cut_numbers(ids: Array, cuts: Sequence[Label]) -> _Cut:
    limits = np.iinfo(ids.dtype)
    edges = [max(ceil(cut), limits.min) for cut in cuts if not isinstance(cut, str) and cut <= limits.max]
    ranges = bin_codes(ids, np.array(edges, ids.dtype)) if edges else np.zeros(len(ids), np.uint8)
    order, starts = split_rows(ranges, len(cuts) + 1)
    ids = look_up(ids, order)
    return order, starts, lambda _, rows: (ids[rows], None)


def _cut_codes(coded: Categorical, cuts: Sequence[Label]) -> _Cut:
    keys, positions = _sorted(key_array(coded.values))
    firsts = [0, *(bisect_left(keys, _order(cut), key=_order) for cut in cuts), len(keys)]
    range_of_key = np.arange(len(cuts) + 1, dtype=code_type(len(cuts) + 1)).repeat(np.diff(firsts))
    order, starts = split_rows(look_up(range_of_key[positions], coded.codes), len(cuts) + 1)
    codes = look_up(positions, look_up(coded.codes, order))

    def keys_of(index: int, rows: slice) -> tuple[Array, Array]:
        first, end = firsts[index : index + 2]
        return keys[first:end], (codes[rows] - first).astype(np.min_scalar_type(end - first))

    return order, starts, keys_of


def _gather(slot: Slot, given: list[_Piece | None]) -> Batch:
    pieces = [each for each in given if each is not None]
    keys, positions = _sorted(np.concatenate([each.keys for each in pieces]))
    by_piece = np.split(positions.astype(code_type(len(keys))), np.cumsum([len(each.keys) for each in pieces[:-1]]))
    codes = np.concatenate(
        [own if each.codes is None else look_up(own, each.codes) for own, each in zip(by_piece, pieces, strict=True)]
    )
    columns = detached(join_batches([each.rows for each in pieces])).columns
    # The codes follow the keys' order, and nothing asks for the keys themselves.
    return Batch(columns | {slot: Column(slot.keyword, Categorical(codes, ()))})
