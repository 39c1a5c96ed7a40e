"""Groups that every metric is computed in and averaged over: folds, repeats, or those of `within`."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from fourfold.errors import InputError
from fourfold.inputs.batch import CLUSTER, ROW_ID, Batch, Slot
from fourfold.inputs.encoding import encode, number_objects, recode, union
from fourfold.inputs.rows import Grouping, Rows, Weights
from fourfold.inputs.table import Categorical
from fourfold.keywords import option
from fourfold.types import Array, Label

FOLD, REPEAT, WITHIN = Slot("fold"), Slot("repeat"), Slot("within")
GROUPING_ROLES = (FOLD.role, REPEAT.role, WITHIN.role)
# The columns whose ids say which rows belong together.
UNIT_SLOTS = CLUSTER, WITHIN
# The name in `Rows.side` of each row's group. It is left out if the groups are the rows' clusters.
GROUP = "group"
# caret writes both in one column, as in Fold01.Rep1.
_REPEAT_IN_A_NAME = re.compile(r"(?<![a-z])rep(?:eat)?[ _]?(\d+)", re.IGNORECASE)


def with_groups(models: dict[str, Rows], batch: Batch) -> dict[str, Rows]:
    """Give each model's rows the groups that the batch's columns describe, if there are any."""
    first = next(iter(models.values()))
    if not first.side or first.side.keys().isdisjoint(GROUPING_ROLES):
        return models
    grouping, group = _within(first, batch) if WITHIN in batch.columns else find_folds(first, batch)
    cluster = _units(first, group, grouping.groups) if grouping.over == "groups" else first.cluster
    return {name: in_groups(replace(rows, cluster=cluster), grouping, group) for name, rows in models.items()}


def in_groups(rows: Rows, grouping: Grouping, group: Array) -> Rows:
    """The rows with each one's group in place of the columns that it was made from."""
    side = {role: values for role, values in rows.side.items() if role not in GROUPING_ROLES}
    if grouping.groups < 2 and grouping.over != "groups":  # one fold is an ordinary test set
        return replace(rows, side=side)
    side |= {} if group is rows.cluster else {GROUP: group}
    return replace(rows, weights=_as_copies(rows, grouping.copies), side=side, grouping=grouping)


def group_of(rows: Rows) -> Array:
    """Each row's group."""
    return np.asarray(rows.side.get(GROUP, rows.cluster))


def for_values(rows: Rows) -> Rows:
    """The rows without their design: its groups, clusters and the weights that mark copies, which intervals need."""
    assert rows.grouping is not None
    weights = rows.weights
    if weights is not None and not rows.grouping.weighted:
        weights = None if weights.count is None else Weights(weights.count)
    elif weights is not None and rows.grouping.copies != 1:
        weights = replace(weights, pooled_squares=weights.squares / rows.grouping.copies)
    return replace(rows, weights=weights, cluster=None, grouping=None)


def combinations(columns: Sequence[Categorical]) -> tuple[list[tuple[Label, ...]], Array]:
    """The combinations of these columns' values that occur, in the order of their codes, and each row's."""
    shape = [len(each.values) for each in columns]
    codes, cells = encode(np.ravel_multi_index([each.codes for each in columns], shape))
    places = np.transpose(np.unravel_index(np.array(cells, int), shape)).tolist()
    return [tuple(each.values[at] for each, at in zip(columns, own, strict=True)) for own in places], codes


def _within(rows: Rows, batch: Batch) -> tuple[Grouping, Array]:
    refuse_folds_beside_within(batch.columns)
    groups = len(batch.columns[WITHIN].values.values)
    return Grouping("groups", groups, len(rows), is_weighted(rows)), rows.side[WITHIN.role]


def refuse_folds_beside_within(slots: Collection[Slot]) -> None:
    """Refuse a job with `within` that has folds or repeats too."""
    for slot in filter(slots.__contains__, (FOLD, REPEAT)):
        raise InputError(
            f"{option('within')} and {option(slot.keyword)} each say what to average over. Give one of them. "
            f"To see each {slot.role}'s mean within groups, pass that column as {option('by')}."
        )


def find_folds(rows: Rows, batch: Batch) -> tuple[Grouping, Array]:
    """A group for each fold of each repeat, in sorted order."""
    fold, repeat = (_sorted(batch.columns[slot].values) if slot in batch.columns else None for slot in (FOLD, REPEAT))
    if fold is not None and repeat is None:
        repeat = _repeats_named_in(fold)
    columns = {slot.role: coded for slot, coded in ((REPEAT, repeat), (FOLD, fold)) if coded is not None}
    found, group = combinations(list(columns.values()))
    keys = [dict(zip(columns, each, strict=True)) for each in found]
    repeats = 1 if repeat is None else len(repeat.values)
    copies = repeats if repeats > 1 else _folds_of_an_id(batch, group, len(keys))
    repeat_of = number_objects([key.get(REPEAT.role) for key in keys]).codes
    grouping = Grouping("repeats" if fold is None else "folds", len(keys), len(rows), is_weighted(rows))
    return replace(grouping, repeats=repeats, copies=copies, keys=keys, repeat_of=repeat_of.tolist()), group


def _sorted(coded: Categorical) -> Categorical:
    values = union([coded.values])
    return Categorical(recode(coded, values), values)


def _repeats_named_in(fold: Categorical) -> Categorical | None:
    found = [_REPEAT_IN_A_NAME.search(str(name)) for name in fold.values]
    numbers = [int(each[1]) for each in found if each]
    return _sorted(encode(np.array(numbers)[fold.codes])) if len(numbers) == len(found) else None


def _folds_of_an_id(batch: Batch, fold: Array, folds: int) -> float:
    """In how many folds a row is tested, on average: more than one under the bootstrap, or if repeats go unnamed."""
    if (column := batch.carried.get(ROW_ID)) is None:
        return 1.0
    ids = encode(column.values)
    if None in ids.values:
        return 1.0
    return len(np.unique(ids.codes.astype(np.int64) * folds + fold)) / len(ids.values)


def is_weighted(rows: Rows) -> bool:
    """Whether the rows have sampling weights."""
    return rows.weights is not None and rows.weights.weight is not None


def _as_copies(rows: Rows, copies: float) -> Weights | None:
    """Weights under which the copies of a row are together worth one row, to every interval that goes by rows."""
    if copies == 1:
        return rows.weights
    mass = rows.weights or Weights()
    mass = mass if mass.weight is not None else replace(mass, weight=np.ones(len(rows)))
    return replace(mass, pooled_squares=mass.squares * copies)


def _units(rows: Rows, group: Array, groups: int) -> Array:
    """Each row's independent unit under `within`: its cluster if that holds whole groups, and otherwise its group."""
    if rows.cluster is None:
        return group
    if _lie_inside(group, groups, rows.cluster):
        return rows.cluster
    if _lie_inside(rows.cluster, rows.clusters, group):
        return group
    raise crossed_groups()


def crossed_groups() -> InputError:
    """The error for groups of `within` and clusters of which neither lie inside the others."""
    return InputError(
        f"The groups of {option('within')} cut across those of {option('cluster')}, and no interval is known to hold "
        f"then. Leave out {option('cluster')}, or give clusters that hold whole groups."
    )


def _lie_inside(inner: Array, size: int, outer: Array) -> bool:
    outer_of = np.zeros(size, outer.dtype)
    outer_of[inner] = outer
    return np.array_equal(outer_of[inner], outer)
