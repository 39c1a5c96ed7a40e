"""Dask arrays, series and frames, cut alike."""

from collections.abc import Mapping
from math import isnan
from typing import Any, TypeVar

from fourfold.errors import InputError
from fourfold.inputs.arrays import library_of

Key = TypeVar("Key")


def aligned_partitions(collections: Mapping[Key, Any], names: Mapping[Key, str]) -> list[dict[Key, Any]]:
    """For each partition, every collection's delayed rows. `names` are for messages."""
    for key, given in collections.items():
        if library_of(given) != "dask" or not hasattr(given, "ndim") or not given.ndim:
            raise InputError(
                f"{names[key]} is a {type(given).__name__}, beside Dask inputs. "
                "Give every input as a Dask array or series, or as a column of one Dask DataFrame."
            )
    arrays = {key: given for key, given in collections.items() if hasattr(given, "chunks")}
    if arrays and len(collections) > 1 and len({_shuffles(given) for given in collections.values()}) > 1:
        raise InputError(
            f"{names[next(iter(arrays))]} is an array cut from a merged or shuffled Dask DataFrame, and Dask orders "
            "the rows of each such array anew. Pass the frame as data=, and name its columns."
        )
    known = {key: array for key, array in arrays.items() if not isnan(array.shape[0])}
    _same({names[key]: array.shape[0] for key, array in known.items()}, "rows", "Give one value for each row.")
    row_chunks = next((array.chunks[0] for array in known.values()), None)
    delayed = {}
    for key, given in collections.items():
        if key in arrays:
            chunks = dict.fromkeys(range(1, given.ndim), -1) | ({0: row_chunks} if key in known else {})
            given = given.rechunk(chunks) if chunks else given
        # Optimised one by one, the columns of a frame can come out in different numbers of partitions.
        pieces = given.to_delayed(optimize_graph=len(collections) == 1)
        delayed[key] = list(pieces.ravel() if key in arrays else pieces)
    _same({names[key]: len(each) for key, each in delayed.items()}, "partitions", "Put them in one Dask DataFrame.")
    return [dict(zip(delayed, partition, strict=True)) for partition in zip(*delayed.values(), strict=True)]


def _shuffles(collection: Any) -> frozenset[str]:
    """The steps behind it that leave rows in the order in which they happen to arrive."""
    steps = {str(key[0] if isinstance(key, tuple) else key) for key in collection.__dask_graph__()}
    return frozenset(step for step in steps if step.startswith(("diskshuffle", "p2pshuffle", "hashjoinp2p")))


def _same(sizes: Mapping[str, int], unit: str, remedy: str) -> None:
    first = next(iter(sizes), "")
    for name, size in sizes.items():
        if size != sizes[first]:
            raise InputError(f"{first} has {sizes[first]} {unit} but {name} has {size}. {remedy}")
