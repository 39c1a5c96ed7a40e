"""Jobs on Dask: its arrays and frames, or files that its workers read."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from fourfold.errors import InputError
from fourfold.evaluation.job import Job
from fourfold.inputs.arrays import library_of
from fourfold.inputs.batch import CLUSTER, Batch, Slot, join_batches
from fourfold.inputs.table import Categorical, Column, row_number
from fourfold.keywords import option
from fourfold.scale.census import Census, merge_censuses, take_in
from fourfold.scale.compacting import compacted
from fourfold.scale.dask import DaskExecutor, active_client, connected, to_bytes, with_caller_wording
from fourfold.scale.executor import Parts, chained
from fourfold.scale.memory import budget_within, bytes_a_row
from fourfold.scale.partitions import aligned_partitions
from fourfold.scale.quantiles import with_quantile_edges
from fourfold.scale.refusals import refuse_in_parts
from fourfold.scale.spilling import Loader, cut_batch, store, with_raw_ids
from fourfold.sources.selection import Selection, array_name

if TYPE_CHECKING:
    from fourfold.sources.labels import LabelType
    from fourfold.sources.shares import Share
    from fourfold.sources.table import FileTable


def job_of_collections(loader: Loader, data: Any) -> Job:
    """A job of Dask collections: on the workers if there is a client, and otherwise computed here and spilled."""
    import dask

    selection, address = loader.selection, loader.resources.scheduler
    refuse_in_parts(selection.widths, loader.settings, "these are in Dask partitions", "Compute the whole frame first")
    columns = list(dict.fromkeys(name for name, _ in selection.wanted))
    # A slot stands for its own collection, None for the frame, and a name for an entry of a dict.
    collections: dict[Any, Any] = dict(selection.arrays)
    if columns:
        collections |= {None: data[columns]} if library_of(data) == "dask" else {name: data[name] for name in columns}
    names = {key: array_name(key) if isinstance(key, Slot) else "data" for key in collections}
    names |= {name: f"data[{name!r}]" for name in columns}
    partitions = aligned_partitions(collections, names)

    def tasks(selection: Selection, then: Callable[[Batch], object]) -> list[Any]:
        # A search for quantiles reads segment columns as features.
        keys = [Slot("features", key.name) if _is_carried(key, selection) else key for key in collections]
        check = partial(_check_partition, selection.with_arrays(dict.fromkeys(selection.arrays)), keys)
        task = dask.delayed(with_caller_wording(partial(_then, then, check)), pure=False)  # type: ignore[attr-defined]
        return [task(index, *partition.values()) for index, partition in enumerate(partitions)]

    client = active_client() if address is None else loader.cleanup.enter_context(connected(address))
    if client is not None:
        executor = _executor(loader, client)

        def on_workers(selection: Selection, keep: Callable[[Batch], object]) -> Parts:
            return list(client.compute(tasks(selection, partial(_then, to_bytes, keep))))

        selection = with_quantile_edges(selection, executor, on_workers)
        return _job_on(loader, executor, on_workers(selection, _with_census))
    disk = loader.disk(budget_within(loader.resources.memory_limit), selection.widths)
    scheduler = "threads" if threading.main_thread().is_alive() else "sync"  # Dask's pool stops with the main thread

    def here(selection: Selection, then: Callable[[Batch], object]) -> Sequence[Any]:
        return tuple(dask.compute(*tasks(selection, then), scheduler=scheduler, num_workers=disk.lanes))  # type: ignore[attr-defined, no-untyped-call]

    selection = with_quantile_edges(selection, disk, lambda own, keep: here(own, partial(_then, disk.store, keep)))
    stored = here(selection, partial(cut_batch, rows=disk.part_rows, keep=partial(store, disk)))
    parts, censuses = zip(*stored, strict=True)
    return loader.from_parts(disk, chained(parts), merge_censuses(censuses))


def _is_carried(key: object, selection: Selection) -> bool:
    return isinstance(key, Slot) and key.role == "by" and key not in selection.inputs


def job_of_shared_files(
    loader: Loader, table: "FileTable", sheet: str | None, encoding: str | None, header: bool
) -> Job:
    """A job of files that every worker can open, each reading its own share."""
    from fourfold.sources.shares import shares_of

    selection, progress, address = loader.selection, loader.progress, loader.resources.scheduler
    assert address is not None
    selection.refuse_arrays("Dask workers read the files")
    refuse_in_parts(selection.widths, loader.settings, "Dask keeps them apart", f"Leave out {option('scheduler')}")
    executor = _executor(loader, loader.cleanup.enter_context(connected(address)))
    executor.size_parts_for(table.estimated_rows)
    shares = executor.scatter(
        shares_of(
            table.paths,
            sheet,
            encoding,
            executor.part_rows,
            header=header,
            named=[name for name, _ in selection.wanted],
        )
    )
    if progress:
        executor.progress = lambda share: progress(round(share * table.estimated_rows), table.estimated_rows)
    types: dict[str, LabelType] = {}
    if any(table.holds_text(name) for name, kind in selection.wanted if kind == "label"):
        types = executor.reduce(partial(_label_types, selection), _widest, shares)

    def read(selection: Selection, keep: Callable[[Batch], object]) -> Parts:
        return executor.map(partial(_then, keep, partial(_read_share, selection, types)), shares)

    taken = read(with_quantile_edges(selection, executor, read), _with_census)
    return _job_on(loader.after_reading(table), executor, taken)


def _executor(loader: Loader, client: Any) -> DaskExecutor:
    for name, where in (("memory_limit", "--memory-limit"), ("spill_dir", "--local-directory")):
        if getattr(loader.resources, name) is not None:
            raise InputError(f"{option(name)} is for one machine. Leave it out, and give `dask worker` {where}.")
    return DaskExecutor(client, bytes_a_row(loader.selection.widths, in_parts=True))


def _job_on(loader: Loader, executor: DaskExecutor, taken: Parts) -> Job:
    """Each of `taken` holds a batch and its census."""
    census = executor.reduce(itemgetter(1), merge_censuses, taken)
    executor.size_parts_for(sum(census.part_rows))
    return loader.from_parts(executor, executor.defer(itemgetter(0), taken), census)


def _then(then: Callable[[Any], object], first: Callable[..., object], *arguments: object) -> object:
    return then(first(*arguments))


def _with_census(batch: Batch) -> tuple[Batch, Census]:
    bare, census = take_in(batch)
    return compacted(bare), census


def _check_partition(selection: Selection, keys: Sequence[Any], index: int, *values: Any) -> Batch:
    given = dict(zip(keys, values, strict=True))
    frame = given.get(None, given)
    selection = selection.with_arrays({slot: given[slot] for slot in selection.arrays})
    columns = selection.columns({(name, kind): Column(str(name), frame[name]) for name, kind in selection.wanted})

    def place(row: int) -> str:
        return f"partition {index}, {row_number(row)}"

    batch = selection.check({slot: each._replace(place=place) for slot, each in columns.items()})
    if batch.layout.numbered:
        # The first axis is the cluster, and each partition has numbered its own from 0.
        codes, items = batch.columns[CLUSTER].values
        numbers = Categorical(codes, [(index << 32) + item for item in items])
        batch.columns[CLUSTER] = batch.columns[CLUSTER].holding(numbers)
    return batch


def _label_types(selection: Selection, share: "Share") -> dict[str, "LabelType"]:
    table = share.open()
    return table.label_types(selection.wanted, labels=selection.declared_labels)


def _widest(parts: Sequence[Mapping[str, "LabelType"]]) -> dict[str, "LabelType"]:
    return {name: max(part[name] for part in parts) for name in parts[0]}


def _read_share(selection: Selection, types: Mapping[str, "LabelType"], share: "Share") -> Batch:
    return join_batches(list(with_raw_ids(selection).batches(share.open(), share_of=types)))
