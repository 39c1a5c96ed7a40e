"""Nested data in memory: a list of records as a table, and dotted paths into cells that hold mappings."""

from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from fourfold.errors import InputError, listed, nearest, quoted
from fourfold.inputs.containers import container_cells, first_cell
from fourfold.types import ArrayLike


class Records(Mapping[Any, list[Any]]):
    """The columns of a list of records, each made when it is asked for. A key that a record lacks is missing there."""

    def __init__(self, records: Sequence[Any]) -> None:
        for row, record in enumerate(records):
            if not isinstance(record, Mapping):
                raise InputError(
                    f"data holds {quoted(record)} at row {row} (counting from 0). Give a dict for each row."
                )
        self._records, self._keys = records, dict.fromkeys(chain.from_iterable(records))

    def __getitem__(self, key: Any) -> list[Any]:
        if key not in self._keys:
            raise KeyError(key)
        return [record.get(key) for record in self._records]

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[Any]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


def is_records(data: object) -> bool:
    return isinstance(data, list | tuple) and len(data) > 0 and isinstance(data[0], Mapping)


def with_paths(table: Mapping[Any, ArrayLike], names: Iterable[str]) -> Mapping[Any, ArrayLike]:
    """The table with a column for each of these names that is a path into its cells."""
    paths = {name: _follow_path(name, table) for name in names if "." in name and name not in table}
    found = {name: values for name, values in paths.items() if values is not None}
    return ChainMap(found, table) if found else table  # type: ignore[arg-type]


def _follow_path(path: str, table: Mapping[Any, ArrayLike]) -> list[Any] | None:
    """The values at a path such as "doc.gold", or None if it does not start at a column of mappings."""
    name = max((name for name in table if path.startswith(f"{name}.")), key=lambda name: len(str(name)), default=None)
    cells = None if name is None else container_cells(table[name])
    if cells is None or not isinstance(first_cell(cells), Mapping):
        return None
    inner, rest = Records([cell if isinstance(cell, Mapping) else {} for cell in cells]), path[len(str(name)) + 1 :]
    keys = {str(key): key for key in inner}
    found = inner[keys[rest]] if rest in keys else _follow_path(rest, inner)
    if found is None:
        raise InputError(
            f"There is no {quoted(rest)} in {quoted(name)}.{nearest(rest, keys)} It holds {listed(keys, 20)}."
        )
    return found
