"""Folds, repeats and groups for rows in parts, which must agree on their numbers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np

from fourfold.errors import InputError
from fourfold.inputs.batch import CLUSTER, ROW_ID, TRUTH, Batch, Slot
from fourfold.inputs.encoding import code_type, encode, look_up
from fourfold.inputs.grouping import (
    FOLD,
    GROUP,
    REPEAT,
    WITHIN,
    combinations,
    crossed_groups,
    find_folds,
    for_values,
    in_groups,
    is_weighted,
    refuse_folds_beside_within,
)
from fourfold.inputs.rows import Grouping, Rows
from fourfold.inputs.table import Categorical, Column
from fourfold.keywords import option
from fourfold.scale.executor import Executor, Parts, chained
from fourfold.scale.regrouping import regroup
from fourfold.summaries.aggregate import split_rows
from fourfold.types import Array, Label

# Each fold is ranked on its own, so leave-one-out would never end.
MOST_FOLDS = 1000

# Gives a part's rows their groups. It takes the part's batch too, or None for rows that only stand in.
Grouper = Callable[[Rows, Batch | None], Rows]
_Key = tuple[Label, ...]


def group_parts(
    executor: Executor, parts: Parts, slots: Sequence[Slot], example: Rows, size: int
) -> tuple[Parts, Grouper]:
    """The parts, regrouped so that no group of `within` spans two, and what gives their rows the job's groups.

    Any clusters must lie in one part each already.
    """
    if WITHIN in slots:
        refuse_folds_beside_within(slots)
        parts, groups, in_clusters = _by_groups(executor, parts, clustered=CLUSTER in slots)
        return parts, partial(_within, Grouping("groups", groups, size, is_weighted(example)), in_clusters)
    if not (columns := [slot for slot in (REPEAT, FOLD) if slot in slots]):
        return parts, _as_they_are
    keys = list(executor.reduce(lambda batch: _few(_keys_in(columns, batch)[0]), _united, parts))
    by_slot = zip(columns, zip(*keys, strict=True), strict=True)
    grouping, numbers = find_folds(
        example, Batch({slot: Column("", encode(np.array(own, object))) for slot, own in by_slot})
    )
    if ROW_ID in slots:
        if grouping.repeats == 1:
            grouping = replace(grouping, copies=_folds_of_an_id(executor, parts))
        parts = executor.map(Batch.without_carried, parts)
    return parts, partial(
        _in_folds, replace(grouping, size=size), columns, dict(zip(keys, numbers.tolist(), strict=True))
    )


def _by_groups(executor: Executor, parts: Parts, *, clustered: bool) -> tuple[Parts, int, bool]:
    """Parts that hold whole groups, the number of groups, and whether those lie inside clusters.

    If not, the groups are the units, and take the clusters' place.
    """
    # Regrouping by clusters has left only their codes, which the next regrouping could not join.
    by_group = regroup(executor, executor.defer(_without_clusters, parts), WITHIN)
    groups = executor.reduce(lambda batch: _count(batch, WITHIN), sum, by_group)
    if clustered:
        clusters, pairs = executor.reduce(partial(_keys_and_pairs, CLUSTER, WITHIN), sum, parts)
        if pairs == groups:
            parts = executor.map(partial(_encoded, WITHIN), parts)
            counts = executor.reduce(lambda batch: [_count(batch, WITHIN)], chained, parts)
            return executor.map(_numbered_on, parts, executor.scatter(accumulate([0, *counts[:-1]]))), groups, True
        if pairs > clusters:
            raise crossed_groups()
    return executor.defer(_as_clusters, by_group), groups, False


def _folds_of_an_id(executor: Executor, parts: Parts) -> float:
    """In how many folds a row is tested, on average. If any row lacks its id, that is taken to be one."""
    ids = executor.map(lambda batch: _encoded(ROW_ID, _only(batch, TRUTH, FOLD, ROW_ID)), parts)
    if executor.reduce(lambda batch: None in batch.columns[ROW_ID].values.values, any, ids):
        return 1.0
    distinct, pairs = executor.reduce(partial(_keys_and_pairs, ROW_ID, FOLD), sum, regroup(executor, ids, ROW_ID))
    return float(pairs / distinct)


def _count(batch: Batch, slot: Slot) -> int:
    """How many keys a column of codes has."""
    return int(batch.columns[slot].values.codes.max()) + 1


def _keys_and_pairs(slot: Slot, other: Slot, batch: Batch) -> Array:
    """How many keys a column of codes has, and how many combinations with those of another column occur."""
    codes, values = encode(batch.columns[other].values)
    pairs = batch.columns[slot].values.codes.astype(np.int64) * len(values) + codes
    return np.array([_count(batch, slot), len(np.unique(pairs))])


def _only(batch: Batch, *slots: Slot) -> Batch:
    return Batch({slot: batch.columns[slot] for slot in slots})


def _encoded(slot: Slot, batch: Batch) -> Batch:
    return Batch(batch.columns | {slot: Column("", encode(batch.columns[slot].values))})


def _numbered_on(batch: Batch, first: int) -> Batch:
    """The batch with its groups numbered from `first`, so that they stay apart from those of other parts."""
    codes = first + batch.columns[WITHIN].values.codes.astype(np.int64)
    return Batch(batch.columns | {WITHIN: Column("", Categorical(codes, ()))})


def _as_they_are(rows: Rows, _: Batch | None) -> Rows:
    return rows


def _without_clusters(batch: Batch) -> Batch:
    return Batch({slot: column for slot, column in batch.columns.items() if slot != CLUSTER})


def _as_clusters(batch: Batch) -> Batch:
    return Batch({CLUSTER if slot == WITHIN else slot: column for slot, column in batch.columns.items()})


def _within(grouping: Grouping, in_clusters: bool, rows: Rows, batch: Batch | None) -> Rows:
    if in_clusters:
        return in_groups(rows, grouping, rows.side[WITHIN.role])
    cluster = np.empty(0, np.intp) if batch is None else rows.cluster
    assert cluster is not None
    return in_groups(replace(rows, cluster=cluster), grouping, cluster)


def _in_folds(
    grouping: Grouping, columns: Sequence[Slot], numbers: dict[_Key, int], rows: Rows, batch: Batch | None
) -> Rows:
    keys, codes = ([], np.empty(0, np.intp)) if batch is None else _keys_in(columns, batch)
    return in_groups(
        rows, grouping, look_up(np.array([numbers[key] for key in keys], code_type(grouping.groups)), codes)
    )


def _keys_in(columns: Sequence[Slot], batch: Batch) -> tuple[list[_Key], Array]:
    return combinations([batch.columns[slot].values for slot in columns])


def _united(parts: Sequence[Sequence[_Key]]) -> list[_Key]:
    return _few(list(dict.fromkeys(key for part in parts for key in part)))


def _few(keys: list[_Key]) -> list[_Key]:
    if len(keys) > MOST_FOLDS:
        raise InputError(
            f"More than {MOST_FOLDS:,} folds need all the rows in one memory. "
            f"Raise {option('memory_limit')}, or give the rows without Dask."
        )
    return keys


def cut_by_group(cuts: Sequence[float], groups: int, rows: Rows) -> Iterator[Rows]:
    """Cut one part's rows into a piece for each new part. A cut at 3.5 lies halfway through the rows of group 3."""
    order, starts = split_rows(rows.side[GROUP], groups)
    plain = for_values(rows)
    return map(plain.take, np.split(order, np.rint(np.interp(cuts[1:], np.arange(groups + 1), starts)).astype(int)))
