"""Pairing the rows of several Dask collections, which Dask does not keep in one order.

A merge or a shuffle leaves rows in the order in which they happen to arrive, which differs each time it runs. Two
collections therefore hold their rows in the same order only if one run of it feeds both.
"""

from collections.abc import Mapping, Sequence
from math import isnan
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from fourfold.columns import BY_KEYWORD
from fourfold.errors import InputError
from fourfold.inputs.arrays import library_of

Key = TypeVar("Key")
# A Dask array, series or frame, and one partition of it as a `Delayed`. Dask gives neither a usable type.
Collection: TypeAlias = Any
Partition: TypeAlias = Any

# An array has no query plan to ask, so the names of its tasks are all that tells of a shuffle behind it.
_SHUFFLE_TASKS = ("diskshuffle", "p2pshuffle", "hashjoinp2p")
_REMEDY = "Give columns of one Dask DataFrame as they are. To persist them, persist the whole frame."


class _RowOrder(NamedTuple):
    """What decides the order of a collection's rows: shuffles yet to run, and frames that were persisted.

    A persisted frame has lost its history, so it may hold the outcome of a shuffle.
    """

    shuffles: frozenset[str] = frozenset()
    persisted: frozenset[str] = frozenset()


def computed_together(values: Mapping[str, object]) -> dict[str, Any]:
    """Return `values` with every Dask collection computed and the rows still paired, or refuse them.

    The keys are keywords. Collections are also found in dicts and lists of columns.
    """
    columns = {(key, at): each for key, value in values.items() for at, each in _columns_of(value).items()}
    lazy: dict[tuple[str, object], Collection] = {
        place: each for place, each in columns.items() if _is_collection(each)
    }
    if not lazy:
        return dict(values)
    from dask.base import compute

    names = {(key, at): key if at is None else f"{key}[{at!r}]" for key, at in columns}
    orders = {names[place]: _row_order(each) for place, each in lazy.items()}
    if any(map(any, orders.values())):
        others = (place for place in columns if place not in lazy)
        in_memory = {names[place]: _RowOrder() for place in others if _has_rows(place[0], columns[place], values)}
        by_index = _needs_index(orders | in_memory, [] if in_memory else list(lazy.values()))
        partitions = [_partitions(each, optimize=len(lazy) == 1, by_index=by_index) for each in lazy.values()]
        computed = list(map(_joined, compute(*partitions)))  # type: ignore[no-untyped-call]
    else:
        computed = [each.compute() for each in lazy.values()]
    columns |= dict(zip(lazy, computed, strict=True))
    result = dict(values)
    for key in {key for key, _ in lazy}:
        own = {at: columns[key, at] for at in _columns_of(values[key])}
        result[key] = own if isinstance(values[key], Mapping) else own.get(None, list(own.values()))
    return result


def aligned_partitions(collections: Mapping[Key, Collection], names: Mapping[Key, str]) -> list[dict[Key, Partition]]:
    """Cut collections at the same rows, and return each partition's piece of each. `names` are for messages.

    The pieces stay paired only if all of them are computed in one call.
    """
    for key, given in collections.items():
        if not _is_collection(given) or not given.ndim:
            raise InputError(
                f"{names[key]} is a {type(given).__name__}, beside Dask inputs. "
                "Give every input as a Dask array or series, or as a column of one Dask DataFrame."
            )
    alone = len(collections) == 1
    orders = {} if alone else {names[key]: _row_order(given) for key, given in collections.items()}
    by_index = _needs_index(orders, list(collections.values()))
    known = {key: given for key, given in collections.items() if _is_array(given) and not isnan(given.shape[0])}
    _same({names[key]: array.shape[0] for key, array in known.items()}, "rows", "Give one value for each row.")
    row_chunks = next((array.chunks[0] for array in known.values()), None)
    delayed = {
        key: _partitions(given.rechunk({0: row_chunks}) if key in known else given, optimize=alone, by_index=by_index)
        for key, given in collections.items()
    }
    _same({names[key]: len(each) for key, each in delayed.items()}, "partitions", "Put them in one Dask DataFrame.")
    return [dict(zip(delayed, partition, strict=True)) for partition in zip(*delayed.values(), strict=True)]


def _is_collection(value: object) -> bool:
    return library_of(value) == "dask" and hasattr(value, "ndim")


def _is_array(collection: Collection) -> bool:
    return hasattr(type(collection), "chunks")


def _columns_of(value: object) -> dict[object, object]:
    """Return the entries of a dict or of a list of collections, or else the value itself under the key None."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, list | tuple) and any(map(_is_collection, value[:1])):
        return dict(enumerate(value))
    return {None: value}


def _has_rows(keyword: str, value: object, values: Mapping[str, object]) -> bool:
    """Tell whether a keyword's value is a column in memory, as opposed to a setting or the names of columns."""
    if isinstance(value, list | tuple):
        return keyword in BY_KEYWORD and (values.get("data") is None or not all(isinstance(x, str) for x in value))
    return (keyword in BY_KEYWORD or keyword == "data") and bool(getattr(value, "shape", ()))


def _row_order(collection: Collection) -> _RowOrder:
    """Find what decides the order of the rows, from the task graph."""
    steps = {key[0]: task for key, task in collection.__dask_graph__().items() if isinstance(key, tuple)}
    shuffles = (name for name in steps if name.startswith(_SHUFFLE_TASKS))
    # Only a frame has partitions of unknown length, and Dask names the step from a frame to an array "values".
    unknown = collection.name if _is_array(collection) and isnan(sum(collection.shape[:1])) else None
    persisted = (
        name
        for name, task in steps.items()
        if (library := _library_of_result(task)) == "pandas"
        or (library == "numpy" and (name == unknown or "values" in name.split("-")))
    )
    return _RowOrder(frozenset(shuffles), frozenset(persisted))


def _library_of_result(task: Any) -> str:
    """Name the library of a partition that is computed already, here or on a cluster. For a task, that is Dask."""
    if library_of(task) != "distributed" or not hasattr(task, "exception"):
        return library_of(task)
    task.exception()  # waits for the future, whose type is unknown until then
    return str(getattr(task.type, "__module__", "")).partition(".")[0]


def _needs_index(orders: Mapping[str, _RowOrder], collections: Sequence[Collection]) -> bool:
    """Tell whether only the index can show that rows are paired. Refuse collections where nothing can."""
    first, order = max(orders.items(), key=lambda item: sum(map(len, item[1])), default=("", _RowOrder()))
    for name, other in orders.items():
        if other.shuffles == order.shuffles and other.persisted <= order.persisted:
            continue
        divisions = set(map(_divisions, collections))
        if len(divisions) == 1 and None not in divisions:
            return True
        raise InputError(
            f"{first} and {name} may not hold their rows in the same order: Dask orders the rows of a merged or "
            f"shuffled frame anew for each part that is persisted, computed or made an array on its own. {_REMEDY}"
        )
    return False


def _divisions(collection: Collection) -> tuple[object, ...] | None:
    """Return the bounds of a sorted index in each partition. Without them, an index may only number the rows."""
    return None if _is_array(collection) or not collection.known_divisions else tuple(collection.divisions)


def _partitions(collection: Collection, *, optimize: bool, by_index: bool) -> list[Partition]:
    """Return the partitions as whole rows. Optimising one column of several would give it a shuffle of its own."""
    if _is_array(collection):
        whole_rows = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
        return list(whole_rows.to_delayed(optimize_graph=optimize).ravel())
    if by_index:
        collection = collection.map_partitions(_with_unique_index, meta=collection)
    return list(collection.to_delayed(optimize_graph=optimize))


def _with_unique_index(partition: Partition) -> Partition:
    if not partition.index.is_unique:
        raise InputError(f"These Dask inputs were persisted or shuffled apart, and their index has repeats. {_REMEDY}")
    return partition


def _joined(partitions: list[Partition]) -> object:
    if library_of(partitions[0]) == "pandas":
        from dask.dataframe.dispatch import concat

        return concat(partitions)  # type: ignore[no-untyped-call]
    return np.concatenate(partitions)


def _same(sizes: Mapping[str, int], unit: str, remedy: str) -> None:
    first = next(iter(sizes), "")
    for name, size in sizes.items():
        if size != sizes[first]:
            raise InputError(f"{first} has {sizes[first]} {unit} but {name} has {size}. {remedy}")
