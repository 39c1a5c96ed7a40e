"""From a request to a job: finding its columns in arrays, a data frame or files, and reading them."""

import os
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from operator import length_hint
from typing import TYPE_CHECKING, Any

import numpy as np

from fourfold.api.request import Request, given_fields
from fourfold.columns import BY_KEYWORD, OUTPUT_ROLES, ROLES
from fourfold.errors import InputError
from fourfold.evaluation.findings import Source
from fourfold.evaluation.job import Job
from fourfold.evaluation.settings import Settings, several
from fourfold.inputs.arrays import frame_columns, is_frame, library_of, to_plain
from fourfold.inputs.batch import CLUSTER, TRUTH, Slot, length
from fourfold.inputs.checking import check_batch
from fourfold.inputs.options import InputOptions
from fourfold.inputs.segments import ordered_categories
from fourfold.inputs.table import Categorical, Column, Kind, Wanted
from fourfold.keywords import option
from fourfold.scale.memory import check_room_for_report, threads_within
from fourfold.scale.spilling import Loader
from fourfold.sources.conventions import Peek, UnclearColumns, guess_columns, guess_grades
from fourfold.sources.fold_columns import fold_columns, toolkit_columns
from fourfold.sources.names import resolve
from fourfold.sources.nesting import Records, is_records, with_paths
from fourfold.sources.selection import Given, Models, Selection, column_names_in, fill_slots, in_each_file, many_models
from fourfold.sources.streams import is_stream, open_stream
from fourfold.threads import at_most_threads, get_threads
from fourfold.types import ArrayLike, Label

if TYPE_CHECKING:
    from fourfold.sources.table import FileTable

ModelFinder = Callable[[Given], Models]
# So many fit in any memory, and measuring it would slow small calls.
_FEW_THREADS = 4
# Enough to tell whether a conventional name means what it usually does.
_ROWS_TO_PEEK = 100_000
_THRESHOLD_OPTIONS = ("threshold", "maximize", "subject_to", "cost_fp", "cost_fn", "costs")


@contextmanager
def open_job(request: Request, models_of: ModelFinder, settings: Settings) -> Iterator[Job]:
    """Read the request's rows. Whatever the job keeps on disk or on Dask workers lasts until the block ends."""
    limit = request.resources.memory_limit
    with ExitStack() as cleanup:
        if limit is not None or get_threads() > _FEW_THREADS:
            cleanup.enter_context(at_most_threads(threads_within(limit)))
        loader = partial(Loader, settings, request.resources, request.caller.progress, cleanup)
        if is_read_in_chunks(request.data):
            job = _from_table(request, models_of, loader, cleanup.enter_context(open_data(request)))
        else:
            job = _from_objects(request, models_of, loader)
        check_room_for_report(job, settings, limit)
        yield job


def names_files(data: object) -> bool:
    paths = data if isinstance(data, list | tuple) and data else [data]
    return all(isinstance(path, str | os.PathLike) for path in paths)


def is_read_in_chunks(data: object) -> bool:
    return data is not None and (names_files(data) or is_stream(data))


def open_data(request: Request) -> AbstractContextManager["FileTable"]:
    """Open the request's files, query or stream as one table."""
    from fourfold.sources.files import open_table

    # Readers look into a column of lists, which can be large, only if it was named.
    each_input = (own for given in request.columns.values() for own in _each_model(given))
    named = [name for given in each_input for name in column_names_in(given) or ()]
    if not names_files(request.data):
        _refuse_file_options(request, *["scheduler"] * (request.resources.scheduler is not None))
        return open_stream(request.data, named=named, spill_dir=request.resources.spill_dir)
    if request.resources.scheduler is not None:
        _refuse_unshared(request)
    reading = given_fields(request.files) | given_fields(replace(request.resources, scheduler=None))
    return open_table(request.data, **reading, named=named, progress=request.caller.progress)


def select_in_table(request: Request, models_of: ModelFinder, table: "FileTable") -> tuple[Selection, Source]:
    """Find the request's columns in files."""

    def peek(name: str) -> Categorical | None:
        kinds: tuple[Kind, ...] = ("number", "label")  # as labels, decimal commas and percentages would be text
        for kind in kinds:
            with suppress(InputError):
                chunk = next(table.chunks([(name, kind)], drop_missing=True, rows=_ROWS_TO_PEEK))
                return _present_values(chunk[name, kind])
        return None

    is_small = table.estimated_rows <= _ROWS_TO_PEEK and request.files.join is None
    selection, source = _select(request, models_of, table.columns, table.resolve, peek, is_small)
    return selection, with_origin(source, request, table.paths)


def select_in_memory(request: Request, models_of: ModelFinder) -> tuple[Selection, Source, dict[Wanted, Column]]:
    """Find the request's arrays, and its columns in the data frame, which are returned too."""
    _refuse_file_options(request)
    if request.data is None:
        slots = fill_slots(request.columns, models_of(request.columns))
        return _selection(request, slots), with_origin(Source(categories=_categories(slots)), request), {}
    frame = with_paths(_frame(request.data), _names_given(request))
    by_text = {str(column): column for column in frame}

    def peek(name: str) -> Categorical | None:
        if library_of(values := frame[by_text[name]]) != "dask":
            with suppress(InputError):
                return _present_values(Column(name, values))
        return None

    some = next(iter(frame.values()), ())
    is_small = library_of(some) != "dask" and length_hint(some) <= _ROWS_TO_PEEK
    selection, source = _select(
        request, models_of, list(frame), lambda name: by_text[resolve(name, list(by_text), "data")], peek, is_small
    )
    chunk = {(name, kind): Column(str(name), frame[name]) for name, kind in selection.wanted}
    by_slot = selection.arrays | {slot: frame[names[0]] for slot, names in selection.named.items()}
    return selection, with_origin(replace(source, categories=_categories(by_slot)), request), chunk


def _categories(columns: Mapping[Slot, Any]) -> dict[str, list[Label]]:
    """The values, in order, of each `by` column that is an ordered categorical."""
    return {slot.name: own for slot, each in columns.items() if slot.role == "by" and (own := ordered_categories(each))}


def with_origin(source: Source, request: Request, paths: Sequence[str] = ()) -> Source:
    """Record the command, and the files that an output must never replace, wherever the process moves later."""
    if not (paths or request.costs_path or request.caller.command):
        return source
    inputs = tuple(map(os.path.abspath, filter(None, (*paths, request.costs_path))))
    return replace(source, paths=inputs, command=shlex.join(request.caller.command))


def _from_table(
    request: Request, models_of: ModelFinder, loader: Callable[[Selection, Source], Loader], table: "FileTable"
) -> Job:
    loading = loader(*select_in_table(request, models_of, table))
    if request.resources.scheduler is None:
        return loading.from_table(table)
    from fourfold.scale.distributing import job_of_shared_files

    return job_of_shared_files(
        loading, table, request.files.sheet, request.files.encoding, request.files.header is not False
    )


def _from_objects(request: Request, models_of: ModelFinder, loader: Callable[[Selection, Source], Loader]) -> Job:
    selection, source, chunk = select_in_memory(request, models_of)
    if "dask" in map(library_of, (*selection.arrays.values(), *(column.values for column in chunk.values()))):
        from fourfold.scale.distributing import job_of_collections

        return job_of_collections(loader(selection, source), request.data)
    if request.resources.scheduler is not None:
        raise InputError("scheduler is for files and Dask collections. These rows are in memory: leave it out.")
    return loader(selection, source).from_batch(selection.check(selection.columns(chunk)))


def _refuse_file_options(request: Request, *others: str) -> None:
    for name in (*given_fields(request.files), *others):
        raise InputError(f"{name} is for files. Pass their path as data=.")


def _refuse_unshared(request: Request) -> None:
    from fourfold.sources.paths import expand

    if request.files.join is not None:
        raise InputError(
            f"A join is done on one machine. Leave out {option('scheduler')}, or merge two Dask DataFrames."
        )
    if not all(map(os.path.isfile, expand(request.data))):
        raise InputError("Dask workers cannot read a pipe. Save it as a file that every machine can read.")


def _frame(data: Any) -> Mapping[Any, Any]:
    """The columns of a table in memory, or of a Dask frame, by name."""
    if isinstance(data, Mapping):
        return data
    if is_records(data):
        return Records(data)
    if library_of(data) == "dask" and getattr(data, "ndim", 0) == 2 and hasattr(data, "columns"):
        return {name: data[name] for name in data.columns}
    if not is_frame(data):
        raise InputError(
            f"data is a {type(data).__name__}. Give a data frame, a dict of columns, a list of records or a path."
        )
    return frame_columns(data)


def _select(
    request: Request,
    models_of: ModelFinder,
    columns: Sequence[Any],
    find: Callable[[str], Any],
    peek: Peek,
    is_small: bool,
) -> tuple[Selection, Source]:
    """Roles that were left out are filled in from conventional column names.

    Unless the table `is_small`, signs of repeated rows are sought in the names alone: values would take a second read.
    """
    names = list(map(str, columns))
    named = {role.keyword: None for role in ROLES} | {
        role.keyword: column_names_in(given) or "(an array)" for role, given in request.columns.items()
    }
    given_names = {keyword: own for keyword, own in named.items() if own}
    folds = fold_columns(names, given_names, peek if is_small else lambda _: None)
    sets_threshold = any(getattr(request.options, name) is not None for name in _THRESHOLD_OPTIONS)
    toolkit = toolkit_columns(names, many_models=models_of is many_models, sets_threshold=sets_threshold)
    guessed = {} if given_names else toolkit
    guessed |= folds.used
    try:
        guessed |= guess_columns(names, named | guessed, peek)
    except UnclearColumns as unclear:
        unclear.suggestion |= {keyword: name for keyword, name in guessed.items() if isinstance(name, str)}
        unnamed = request.columns.keys().isdisjoint([BY_KEYWORD["y_true"], *OUTPUT_ROLES])
        grades = guess_grades(names, peek) if unnamed else []
        if not grades or (len(grades) > 1) != (models_of is many_models):
            if models_of is many_models and names_files(request.data) and several(request.data)[1:]:
                raise InputError(f"{unclear} {stacked_files()}") from None
            raise
        guessed["correct"] = grades if grades[1:] else grades[0]
    given = {**request.columns, **{BY_KEYWORD[keyword]: name for keyword, name in guessed.items()}}
    given = {role: given[role] for role in ROLES if role in given}
    if models_of is many_models and request.files.join is not None:
        given |= {role: in_each_file(given[role], names) for role in OUTPUT_ROLES if role in given}
    selection = _selection(request, fill_slots(given, models_of(given), columns, find))
    return selection, Source("", selection.description, tuple(guessed), cautions=tuple(folds.notes))


def stacked_files() -> str:
    """The remedy for naming each model's file as data."""
    return (
        "Files that are named together are stacked. To set one model's file against another's, give the second as "
        f"{option('join')}, with their id column as {option('on')}."
    )


def _names_given(request: Request) -> Iterator[str]:
    """Every text that may name a column."""
    for given in request.columns.values():
        for each in _each_model(given):
            yield from column_names_in(each) or ()


def _each_model(given: ArrayLike) -> Iterable[ArrayLike]:
    return given.values() if isinstance(given, Mapping) else [given]


def _present_values(column: Column) -> Categorical | None:
    """A column's values, without the missing ones."""
    rows = length(to_plain(column.values, column.name).values)
    given = {TRUTH: Column("", np.zeros(rows, bool)), CLUSTER: column}
    batch = check_batch(given, InputOptions(missing="drop"))
    return batch.columns[CLUSTER].values if batch.columns else None


def _selection(request: Request, slots: dict[Any, Any]) -> Selection:
    options, inputs = request.options, request.options.for_inputs(from_text=request.from_text)
    named = (options.pos_label, *several(options.labels), *inputs.labels)
    return Selection(slots, inputs, [each for each in named if isinstance(each, str)])
