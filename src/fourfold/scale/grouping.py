"""Folds, repeats and groups for rows in parts, which must agree on their numbers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fourfold.errors import InputError
from fourfold.inputs.batch import CLUSTER, Batch, Slot
from fourfold.inputs.encoding import code_type, encode, look_up
from fourfold.inputs.grouping import (
    FOLD,
    GROUP,
    REPEAT,
    WITHIN,
    combinations,
    find_folds,
    for_values,
    in_groups,
    is_weighted,
)
from fourfold.inputs.rows import Grouping, Rows
from fourfold.inputs.table import Column
from fourfold.keywords import option
from fourfold.scale.executor import Executor, Parts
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
    """The parts, regrouped so that no group of `within` spans two, and what gives their rows the job's groups."""
    if WITHIN in slots:
        parts = executor.map(_as_clusters, regroup(executor, parts, WITHIN))
        groups = executor.reduce(lambda batch: int(batch.columns[CLUSTER].values.codes.max()) + 1, sum, parts)
        return parts, partial(_within, Grouping("groups", groups, size, is_weighted(example)))
    if not (columns := [slot for slot in (REPEAT, FOLD) if slot in slots]):
        return parts, _as_they_are
    keys = list(executor.reduce(lambda batch: _few(_keys_in(columns, batch)[0]), _united, parts))
    by_slot = zip(columns, zip(*keys, strict=True), strict=True)
    grouping, numbers = find_folds(
        example, Batch({slot: Column("", encode(np.array(own, object))) for slot, own in by_slot})
    )
    return parts, partial(
        _in_folds, replace(grouping, size=size), columns, dict(zip(keys, numbers.tolist(), strict=True))
    )


def _as_they_are(rows: Rows, _: Batch | None) -> Rows:
    return rows


def _as_clusters(batch: Batch) -> Batch:
    return Batch({CLUSTER if slot == WITHIN else slot: column for slot, column in batch.columns.items()})


def _within(grouping: Grouping, rows: Rows, batch: Batch | None) -> Rows:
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
