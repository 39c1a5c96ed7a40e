"""From arrays, a data frame or files to a job."""

import os
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from fourfold.api.locating import FILE_OPTIONS, ModelFinder, locate_in_files, locate_in_memory, names_files
from fourfold.api.options import Caller
from fourfold.api.request import Request
from fourfold.api.spilling import Loading, cut_batch, spill_chunks
from fourfold.errors import InputError
from fourfold.evaluation.findings import Source
from fourfold.evaluation.job import Job, job_in_memory
from fourfold.evaluation.settings import Settings
from fourfold.inputs.arrays import library_of
from fourfold.inputs.batch import check_batch
from fourfold.inputs.table import Column, Matrix
from fourfold.scale.memory import budget_within, bytes_a_row, check_room_for_results, read_size, threads_within
from fourfold.sources.spill import check_folder
from fourfold.threads import at_most_threads, get_threads

if TYPE_CHECKING:
    from fourfold.sources.table import FileTable

# So many fit in any memory, and measuring it would slow small calls.
_FEW_THREADS = 4


@contextmanager
def open_job(options: Mapping[str, Any], models_of: ModelFinder, settings: Settings, caller: Caller) -> Iterator[Job]:
    """Whatever the job keeps on disk or on a cluster lasts until the block ends."""
    limit = None if options.get("memory_limit") is None else read_size(options["memory_limit"])
    options = {**options, "memory_limit": limit}
    check_folder(options.get("spill_dir"))
    with ExitStack() as cleanup:
        if limit is not None or get_threads() > _FEW_THREADS:
            cleanup.enter_context(at_most_threads(threads_within(limit)))
        begin = partial(Loading, options=options, settings=settings, caller=caller, cleanup=cleanup)
        if names_files(options.get("data")):
            job = _from_files(options, models_of, begin, cleanup.enter_context(_opened(options, caller)))
        else:
            job = _from_objects(options, models_of, begin)
        if limit is not None:
            # Each model has its own results, and each but the first has its differences too.
            each = len(job.segments) + len(next(iter(job.models.values())).classes.labels)
            check_room_for_results(each * (2 * len(job.models) - 1), limit)
        yield job


def _opened(options: Mapping[str, Any], caller: Caller) -> AbstractContextManager["FileTable"]:
    from fourfold.sources.files import open_table

    if options.get("scheduler") is not None:
        _refuse_unshared(options)
    names = (*FILE_OPTIONS, "spill_dir", "memory_limit")
    given = {name: options[name] for name in names if options.get(name) is not None}
    return open_table(options["data"], **given, progress=caller.progress)


def _from_files(
    options: Mapping[str, Any], models_of: ModelFinder, begin: Callable[[Request], Loading], table: "FileTable"
) -> Job:
    request, source = locate_in_files(options, models_of, table)
    loading, costs = begin(request), options.get("costs", ())
    paths = (*table.paths, *([os.fspath(costs)] if names_files(costs) else []))
    source = replace(source, paths=paths, command=shlex.join(loading.caller.command))

    def as_read() -> Source:
        return replace(source, **vars(table.reading))

    def chunks(rows: int) -> Any:
        return table.chunks(request.wanted, drop_missing=loading.drop, rows=rows, alike=request.compared)

    if options.get("scheduler") is not None:
        from fourfold.api.distributing import job_of_shared_files

        _refuse_arrays(request, "a cluster reads the files")
        return job_of_shared_files(loading, table, as_read())
    limit, row_bytes = options.get("memory_limit"), bytes_a_row(request.widths)
    budget = budget_within(limit, table.estimated_rows * row_bytes, table.parser_bytes)
    if table.estimated_rows < budget.rows(row_bytes):
        # A second chunk shows that the estimate was too low.
        whole = list(islice(chunks(budget.rows(row_bytes)), 2))
        if len(whole) == 1:
            batch = check_batch(request.columns(whole.pop()), drop_missing=loading.drop)
            return job_in_memory(batch, loading.settings.class_spec, as_read())
        del whole
        budget = budget_within(limit, parser_bytes=table.parser_bytes)
    loading.refuse_beyond(budget, request.widths, table.estimated_rows * row_bytes)
    _refuse_arrays(request, "the files are too large to read at once")
    disk = loading.disk(budget, request.widths)
    parts, census = spill_chunks(loading, disk, chunks(disk.part_rows))
    return loading.job(disk, parts, census, as_read())


def _refuse_arrays(request: Request, why: str) -> None:
    for slot in request.arrays:
        raise InputError(f"{request.inputs[slot][0]} is an array, and {why}. Put it in them as a column.")


def _refuse_unshared(options: Mapping[str, Any]) -> None:
    from fourfold.sources.paths import expand

    if options.get("join") is not None:
        raise InputError("A join is done on one machine. Leave out the scheduler, or merge two Dask DataFrames.")
    if not all(map(os.path.isfile, expand(options["data"]))):
        raise InputError("A cluster's workers cannot read a pipe. Save it as a file that every machine can read.")


def _from_objects(options: Mapping[str, Any], models_of: ModelFinder, begin: Callable[[Request], Loading]) -> Job:
    request, source, chunk = locate_in_memory(options, models_of)
    loading = begin(request)
    if "dask" in map(library_of, (*request.arrays.values(), *(column.values for column in chunk.values()))):
        from fourfold.api.distributing import job_of_collections

        return job_of_collections(loading, source)
    if options.get("scheduler") is not None:
        raise InputError("scheduler is for files and Dask collections. These rows are in memory: leave it out.")
    batch = check_batch(request.columns(chunk), drop_missing=loading.drop)
    widths = {slot: _width(column) for slot, column in batch.columns.items()}
    row_bytes = bytes_a_row(widths)
    budget = budget_within(options.get("memory_limit"), batch.rows * row_bytes)
    if batch.rows <= budget.rows(row_bytes):
        return job_in_memory(batch, loading.settings.class_spec, source)
    loading.refuse_beyond(budget, widths, batch.rows * row_bytes)
    disk = loading.disk(budget, widths)
    return loading.job(disk, *cut_batch(batch, disk.part_rows, lambda part: disk.scatter([part])[0]), source)


def _width(column: Column) -> int:
    """A sparse matrix counts as a dense one of about its size."""
    if not isinstance(column.values, Matrix):
        return 1
    data = column.values.data
    return int(2 + 8 * data.nnz / data.shape[0] if hasattr(data, "nnz") else data.shape[1])
