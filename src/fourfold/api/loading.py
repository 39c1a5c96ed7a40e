"""From arrays, a data frame or files to a job."""

import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from fourfold.api.options import Caller
from fourfold.api.request import OUTPUTS, Models, Request, make_request
from fourfold.errors import InputError
from fourfold.evaluation.findings import Source
from fourfold.evaluation.job import Job, job_in_memory
from fourfold.evaluation.settings import Settings
from fourfold.inputs.arrays import frame_columns, library_of
from fourfold.inputs.batch import check_batch, join_batches
from fourfold.inputs.table import Column

_FILE_OPTIONS = ("sheet", "encoding", "join", "on", "unmatched")
_COLUMN_OPTIONS = ("y_true", *OUTPUTS, "sample_weight", "count", "cluster", "by")

ModelFinder = Callable[[Mapping[str, Any]], Models]


@contextmanager
def open_job(options: Mapping[str, Any], models_of: ModelFinder, settings: Settings, caller: Caller) -> Iterator[Job]:
    """Whatever the job keeps on disk lasts until the block ends."""
    data: Any = options.get("data")
    drop = options.get("missing") == "drop"
    of_files = {name: options[name] for name in _FILE_OPTIONS if options.get(name) is not None}
    if not _names_files(data):
        if of_files:
            raise InputError(f"{next(iter(of_files))} is for files. Pass their path as data=.")
        yield _from_memory(options, models_of, settings, drop)
        return
    from fourfold.sources.files import open_table

    with open_table(data, **of_files, spill_dir=options.get("spill_dir"), progress=caller.progress) as table:
        request, guessed = _request_of(options, models_of, table.columns, table.resolve)
        chunks = table.chunks(request.wanted, drop_missing=drop, alike=request.compared)
        batch = join_batches([check_batch(request.columns(chunk), drop_missing=drop) for chunk in chunks])
        read, costs = table.reading, options.get("costs", ())
        paths = (*table.paths, *([os.fspath(costs)] if _names_files(costs) else []))
        command = shlex.join(caller.command)
        source = Source(read.description, request.names, guessed, read.dropped, read.unmatched, paths, command)
        yield job_in_memory(batch, settings.naming, source)


def _names_files(data: Any) -> Any:
    paths = data if isinstance(data, list | tuple) and data else [data]
    return all(isinstance(path, str | os.PathLike) for path in paths)


def _from_memory(options: Mapping[str, Any], models_of: ModelFinder, settings: Settings, drop: bool) -> Job:
    data, guessed = options.get("data"), ()
    frame = {} if data is None else _frame(data)
    if data is None:
        request = make_request(options, models_of(options))
    else:
        request, guessed = _request_of(options, models_of, list(frame), lambda name: _resolve(name, list(frame)))
    chunk = {(name, kind): Column(str(name), frame[name]) for name, kind in request.wanted}
    batch = check_batch(request.columns(chunk), drop_missing=drop)
    return job_in_memory(batch, settings.naming, Source("", request.names, guessed))


def _frame(data: Any) -> Mapping[Any, Any]:
    if isinstance(data, Mapping):
        return data
    if library_of(data) == "polars" and hasattr(data, "collect"):
        data = data.collect()
    if library_of(data) not in ("pandas", "polars", "pyarrow") or len(getattr(data, "shape", ())) != 2:
        raise InputError(
            f"data is a {type(data).__name__}. Give a data frame, a dict of columns or the path of a file."
        )
    return frame_columns(data)


def _resolve(name: str, columns: Sequence[Any]) -> Any:
    from fourfold.sources.names import resolve

    by_text = {str(column): column for column in columns}
    return by_text[resolve(name, list(by_text), "data")]


def _request_of(
    options: Mapping[str, Any], models_of: ModelFinder, columns: Sequence[Any], resolve: Callable[[str], Any]
) -> tuple[Request, Any]:
    """The request, and the keywords that were filled in from conventional column names."""
    from fourfold.sources.conventions import guess_columns

    given = {name: _in_words(options.get(name)) for name in _COLUMN_OPTIONS}
    guessed = guess_columns([str(column) for column in columns], given)
    options = {**options, **guessed}
    return make_request(options, models_of(options), columns, resolve), tuple(guessed)


def _in_words(given: Any) -> Any:
    """Column names as they are; an array only needs to count as given."""
    names = isinstance(given, str) or (isinstance(given, list | tuple) and all(isinstance(each, str) for each in given))
    return given if given is None or names else "(an array)"
