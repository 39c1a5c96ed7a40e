"""Jobs on Dask: its arrays and frames, or files that a cluster's workers read."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from fourfold.api.request import Named, Request
from fourfold.api.spilling import Loading, cut_batch
from fourfold.errors import InputError
from fourfold.evaluation.findings import Source
from fourfold.evaluation.job import Job
from fourfold.inputs.arrays import library_of
from fourfold.inputs.batch import Batch, Slot, check_batch, join_batches
from fourfold.inputs.table import Column, row_number
from fourfold.scale.census import Census, merge_censuses, take_in
from fourfold.scale.dask import DaskExecutor, active_client, connected, to_bytes
from fourfold.scale.executor import Parts, chained
from fourfold.scale.memory import budget_within
from fourfold.scale.partitions import aligned_partitions
from fourfold.scale.refusals import refuse_in_parts

if TYPE_CHECKING:
    from fourfold.sources.labels import LabelType
    from fourfold.sources.shares import Share
    from fourfold.sources.table import FileTable


def job_of_collections(loading: Loading, source: Source) -> Job:
    """On a cluster if there is one. Otherwise Dask's threads compute the partitions, which go to disk."""
    import dask

    request, address = loading.request, loading.options.get("scheduler")
    data: Any = loading.options.get("data")
    refuse_in_parts(request.widths, loading.settings, "these are in Dask partitions", "Call .compute() on them first")
    columns = list(dict.fromkeys(name for name, _ in request.wanted))
    # A role stands for its own collection, None for the frame, and a name for an entry of a dict.
    collections: dict[Any, Any] = dict(request.arrays)
    if columns:
        collections |= {None: data[columns]} if library_of(data) == "dask" else {name: data[name] for name in columns}
    names = {key: request.inputs[key][0] if isinstance(key, Slot) else "data" for key in collections}
    names |= {name: f"data[{name!r}]" for name in columns}
    partitions = aligned_partitions(collections, names)
    bare = Request(
        {slot: (key, given if isinstance(given, Named) else None) for slot, (key, given) in request.inputs.items()}
    )
    check = partial(_check_partition, bare, loading.drop, list(collections))

    def tasks(then: Callable[[Batch], Any]) -> list[Any]:
        task = dask.delayed(partial(_then, then, check), pure=False)  # type: ignore[attr-defined]
        return [task(index, *partition.values()) for index, partition in enumerate(partitions)]

    client = active_client() if address is None else loading.cleanup.enter_context(connected(address))
    if client is not None:
        cluster = _cluster(loading, client)
        return _job_on(loading, cluster, client.compute(tasks(_frozen_with_census)), source)
    disk = loading.disk(budget_within(loading.options.get("memory_limit")), request.widths)
    stored = tasks(partial(cut_batch, rows=disk.part_rows, keep=disk.store))
    parts, censuses = zip(*dask.compute(*stored, scheduler="threads", num_workers=disk.lanes), strict=True)  # type: ignore[attr-defined, no-untyped-call]
    return loading.job(disk, chained(parts), merge_censuses(censuses), source)


def job_of_shared_files(loading: Loading, table: "FileTable", source: Source) -> Job:
    from fourfold.sources.shares import shares_of

    request, options, progress = loading.request, loading.options, loading.caller.progress
    refuse_in_parts(request.widths, loading.settings, "a cluster keeps them apart", "Leave out the scheduler")
    cluster = _cluster(loading, loading.cleanup.enter_context(connected(options["scheduler"])))
    cluster.size_parts_for(table.estimated_rows)
    shares = cluster.scatter(shares_of(table.paths, options.get("sheet"), options.get("encoding"), cluster.part_rows))
    if progress:
        cluster.progress = lambda share: progress(round(share * table.estimated_rows), table.estimated_rows)
    types: dict[str, LabelType] = {}
    if any(table.holds_text(name) for name, kind in request.wanted if kind == "label"):
        types = cluster.reduce(partial(_label_types, request, loading.drop), _widest, shares)
    return _job_on(loading, cluster, cluster.map(partial(_read_share, request, loading.drop, types), shares), source)


def _cluster(loading: Loading, client: Any) -> DaskExecutor:
    for name, where in (("memory_limit", "--memory-limit"), ("spill_dir", "--local-directory")):
        if loading.options.get(name) is not None:
            raise InputError(f"{name} is for one machine. On a cluster, leave it out and give `dask worker` {where}.")
    return DaskExecutor(client)


def _job_on(loading: Loading, cluster: DaskExecutor, taken: Parts, source: Source) -> Job:
    """Each of `taken` holds a batch and its census."""
    census = cluster.reduce(itemgetter(1), merge_censuses, taken)
    cluster.size_parts_for(sum(census.part_rows))
    return loading.job(cluster, cluster.map(itemgetter(0), taken), census, source)


def _then(then: Callable[[Batch], Any], check: Callable[..., Batch], *partition: Any) -> Any:
    return then(check(*partition))


def _frozen_with_census(batch: Batch) -> Any:
    return to_bytes(take_in(batch))


def _check_partition(request: Request, drop: bool, keys: Sequence[Any], index: int, *values: Any) -> Batch:
    given = dict(zip(keys, values, strict=True))
    frame = given.get(None, given)
    request = Request({slot: (key, given.get(slot, named)) for slot, (key, named) in request.inputs.items()})
    columns = request.columns({(name, kind): Column(str(name), frame[name]) for name, kind in request.wanted})
    placed = {
        slot: each._replace(place=lambda row: f"partition {index}, {row_number(row)}") for slot, each in columns.items()
    }
    return check_batch(placed, drop_missing=drop)


def _label_types(request: Request, drop: bool, share: "Share") -> dict[str, "LabelType"]:
    return share.open().label_types(request.wanted, drop_missing=drop)


def _widest(parts: Sequence[Mapping[str, "LabelType"]]) -> dict[str, "LabelType"]:
    return {name: max(part[name] for part in parts) for name in parts[0]}


def _read_share(request: Request, drop: bool, types: Mapping[str, "LabelType"], share: "Share") -> tuple[Batch, Census]:
    table = share.open()
    chunks = table.chunks(request.wanted, drop_missing=drop, alike=request.compared, share_of=types)
    batch = join_batches([check_batch(request.columns(chunk), drop_missing=drop) for chunk in chunks])
    return take_in(batch._replace(dropped=batch.dropped + table.reading.dropped))
