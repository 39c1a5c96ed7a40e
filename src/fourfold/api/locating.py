"""Finding a job's columns: in files, in a data frame, or given as arrays."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from fourfold.api.request import OUTPUTS, Models, Request, make_request
from fourfold.errors import InputError
from fourfold.evaluation.findings import Source
from fourfold.inputs.arrays import frame_columns, is_frame, library_of
from fourfold.inputs.table import Column, Kind, Wanted
from fourfold.inputs.validation import check_keys
from fourfold.sources.conventions import Peek, guess_columns
from fourfold.sources.names import resolve

if TYPE_CHECKING:
    from fourfold.sources.table import FileTable

FILE_OPTIONS = ("sheet", "encoding", "join", "on", "unmatched")
_NAMING_OPTIONS = ("y_true", *OUTPUTS, "sample_weight", "count", "cluster", "by")
# Looking at values only improves a hint, so it is not worth reading a large table for.
_MOST_CELLS_TO_PEEK = 2_000_000

ModelFinder = Callable[[Mapping[str, Any]], Models]


def names_files(data: Any) -> bool:
    paths = data if isinstance(data, list | tuple) and data else [data]
    return all(isinstance(path, str | os.PathLike) for path in paths)


def locate_in_files(options: Mapping[str, Any], models_of: ModelFinder, table: "FileTable") -> tuple[Request, Source]:
    def peek(name: str) -> Any:
        kinds: tuple[Kind, ...] = ("number", "label")  # as labels, decimal commas and percentages would be text
        for kind in kinds:
            with suppress(InputError):
                (chunk,) = table.chunks([(name, kind)], drop_missing=True)
                return check_keys(chunk[name, kind])
        return None

    small = max(table.estimated_rows, 10_000) * len(table.columns) <= _MOST_CELLS_TO_PEEK
    return _located(options, models_of, table.columns, table.resolve, peek if small else None)


def locate_in_memory(
    options: Mapping[str, Any], models_of: ModelFinder
) -> tuple[Request, Source, dict[Wanted, Column]]:
    """Also the columns that the request wants of the data frame, if there is one."""
    for name in (name for name in FILE_OPTIONS if options.get(name) is not None):
        raise InputError(f"{name} is for files. Pass their path as data=.")
    if options.get("data") is None:
        return make_request(options, models_of(options)), Source(), {}
    frame = _frame(options["data"])
    by_text = {str(column): column for column in frame}
    request, source = _located(
        options, models_of, list(frame), lambda name: by_text[resolve(name, list(by_text), "data")]
    )
    return request, source, {(name, kind): Column(str(name), frame[name]) for name, kind in request.wanted}


def _frame(data: Any) -> Mapping[Any, Any]:
    if isinstance(data, Mapping):
        return data
    if library_of(data) == "dask" and getattr(data, "ndim", 0) == 2 and hasattr(data, "columns"):
        return {name: data[name] for name in data.columns}
    if library_of(data) == "polars" and hasattr(data, "collect"):
        data = data.collect()
    if not is_frame(data):
        raise InputError(
            f"data is a {type(data).__name__}. Give a data frame, a dict of columns or the path of a file."
        )
    return frame_columns(data)


def _located(
    options: Mapping[str, Any],
    models_of: ModelFinder,
    columns: Sequence[Any],
    find: Callable[[str], Any],
    peek: Peek | None = None,
) -> tuple[Request, Source]:
    """Keywords that were left out are filled in from conventional column names."""
    given = {name: _in_words(options.get(name)) for name in _NAMING_OPTIONS}
    guessed = guess_columns(list(map(str, columns)), given, peek, has_positive=options.get("pos_label") is not None)
    options = {**options, **guessed}
    request = make_request(options, models_of(options), columns, find)
    return request, Source("", request.names, tuple(guessed))


def _in_words(given: Any) -> Any:
    """Column names as they are; an array only needs to count as given."""
    names = isinstance(given, str) or (isinstance(given, list | tuple) and all(isinstance(each, str) for each in given))
    return given if given is None or names else "(an array)"
