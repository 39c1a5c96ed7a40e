"""Keeping a job within the memory limit: in memory if it fits, and otherwise in parts on disk."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, Protocol

from fourfold.errors import InputError
from fourfold.evaluation.findings import Source
from fourfold.evaluation.job import Job, job_in_memory
from fourfold.evaluation.settings import Settings
from fourfold.inputs.batch import Batch, Excluded, Slot
from fourfold.inputs.table import Column, Matrix
from fourfold.keywords import option
from fourfold.output import PathName
from fourfold.scale.census import Census, merge_censuses, take_in
from fourfold.scale.compacting import compacted
from fourfold.scale.disk import DiskExecutor
from fourfold.scale.executor import Executor, Part, Parts
from fourfold.scale.job import job_in_parts
from fourfold.scale.memory import Budget, budget_within, bytes_a_row, resident
from fourfold.scale.quantiles import with_quantile_edges
from fourfold.scale.refusals import refuse_in_parts
from fourfold.scale.regrouping import only_occurring
from fourfold.sources.limits import MEGABYTE
from fourfold.sources.selection import Selection
from fourfold.sources.spill import Spill

if TYPE_CHECKING:
    from fourfold.sources.table import FileTable


class DaskClient(Protocol):
    """A `distributed.Client`, as type checkers can tell it without Dask."""

    scheduler_info: Callable[..., Any]


@dataclass(frozen=True)
class Resources:
    """Where a job may run: within so many bytes, spilling to a folder, or on a Dask scheduler."""

    memory_limit: int | None = None
    spill_dir: PathName | None = None
    scheduler: "str | DaskClient | None" = None


@dataclass(frozen=True)
class Loader:
    """Turns selected columns into a job. `cleanup` takes whatever must be undone when the call ends."""

    settings: Settings
    resources: Resources
    progress: Callable[[int, int | None], None] | None
    cleanup: ExitStack
    selection: Selection
    source: Source
    unmatched: Excluded = field(default_factory=Excluded)

    def from_batch(self, batch: Batch) -> Job:
        """A job of rows that are in memory already. They spill if evaluating them would pass the limit."""
        widths = widths_of(batch)
        row_bytes = bytes_a_row(widths)
        budget = budget_within(self.resources.memory_limit, batch.rows * row_bytes)
        if batch.rows <= budget.rows(row_bytes):
            return self._in_memory(batch)
        refuse_beyond(budget, widths, self.settings, batch.rows * row_bytes)
        disk = self.disk(budget, widths)
        return self.from_parts(disk, *cut_batch(batch, disk.part_rows, lambda part: disk.scatter([part])[0]))

    def from_table(self, table: "FileTable") -> Job:
        """A job of files, read whole if they fit."""
        limit, widths = self.resources.memory_limit, self.selection.widths
        row_bytes = bytes_a_row(widths)
        budget = budget_within(limit, table.estimated_rows * row_bytes, table.parser_bytes)
        if table.estimated_rows < budget.rows(row_bytes):
            # A second batch shows that the estimate was too low.
            whole = list(islice(self.selection.batches(table, budget.rows(row_bytes)), 2))
            if len(whole) == 1:
                return self.after_reading(table)._in_memory(whole.pop())
            del whole
            budget = budget_within(limit, parser_bytes=table.parser_bytes)
        refuse_beyond(budget, widths, self.settings, table.estimated_rows * row_bytes)
        self.selection.refuse_arrays("the files are too large to read at once")
        disk = self.disk(budget, widths)

        def batches(selection: Selection) -> Iterator[Batch]:
            return self._within_limit(with_raw_ids(selection).batches(table, disk.part_rows))

        selection = with_quantile_edges(
            self.selection, disk, lambda own, keep: list(map(disk.store, map(keep, batches(own))))
        )
        parts, census = _store(batches(selection), partial(store, disk))
        return self.after_reading(table).from_parts(disk, parts, census)

    def from_parts(self, executor: Executor, parts: Parts, census: Census) -> Job:
        """A job of batches that the executor holds."""
        if progress := self.progress:
            rows = sum(census.part_rows)
            executor.progress = lambda share: progress(round(share * rows), rows)
        job = job_in_parts(executor, parts, census, self.settings, self.source)
        return replace(job, excluded=census.excluded + self.unmatched)

    def after_reading(self, table: "FileTable") -> "Loader":
        """This loader with what reading found: the table's description, and the rows that a join left out."""
        source = replace(self.source, description=table.reading.description, unmatched=table.reading.unmatched)
        return replace(self, source=source, unmatched=self.selection.unmatched_in(table))

    def disk(self, budget: Budget, widths: Mapping[Slot, int]) -> DiskExecutor:
        return disk_within(budget, widths, Spill(self.resources.spill_dir, self.cleanup))

    def _in_memory(self, batch: Batch) -> Job:
        batch = batch._replace(excluded=batch.excluded + self.unmatched)
        return job_in_memory(batch, self.settings.class_spec, self.source)

    def _within_limit(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        limit = self.resources.memory_limit
        for batch in batches:
            if limit is not None and (used := resident()) > limit:
                raise InputError(
                    f"Reading took {used / MEGABYTE:,.0f} MB, which is more than {option('memory_limit')}. A Parquet "
                    "row group, a workbook or a JSON document is read whole: write row groups of a million rows, or "
                    "raise the limit."
                )
            yield batch


def disk_within(budget: Budget, widths: Mapping[Slot, int], spill: Spill) -> DiskExecutor:
    """An executor whose parts, of rows with these columns, keep within the budget."""
    row_bytes = bytes_a_row(widths, in_parts=True)
    part_rows, lanes = budget.parts(row_bytes)
    return DiskExecutor(spill, part_rows, lanes, budget.room / lanes / row_bytes)


def refuse_beyond(budget: Budget, widths: Mapping[Slot, int], settings: Settings, needed: int) -> None:
    """Refuse what cannot be done on disk. `needed` is what the rows would take in memory."""
    why = f"these do not fit in {budget.limit / MEGABYTE:,.0f} MB"
    enough = 1.05 * (budget.limit - budget.room + max(needed, budget.room)) / MEGABYTE
    refuse_in_parts(widths, settings, why, f"Raise {option('memory_limit')} to about {enough:,.0f} MB")


def with_raw_ids(selection: Selection) -> Selection:
    """The selection for a file in parts. Numbering each part's ids would take longer than regrouping by them."""
    return replace(selection, options=replace(selection.options, raw_ids=True))


def store(disk: DiskExecutor, batch: Batch) -> Part:
    """Write a batch to disk as a part."""
    return disk.store(compacted(batch))


def cut_batch(batch: Batch, rows: int, keep: Callable[[Batch], Part]) -> tuple[Parts, Census]:
    """Cut a batch into parts of at most so many rows, each as `keep` leaves it."""
    parts, census = _store(slices(batch, rows), keep)
    return parts, merge_censuses([Census(excluded=batch.excluded, numbered=batch.layout.numbered), census])


def _store(batches: Iterable[Batch], keep: Callable[[Batch], Part]) -> tuple[Parts, Census]:
    parts, census = [], Census()
    for batch in batches:
        bare, own = take_in(batch)
        parts.append(keep(bare))
        census = merge_censuses([census, own])
    return parts, census


def slices(batch: Batch, rows: int) -> Iterator[Batch]:
    """Consecutive rows, each slice with only the labels that occur in it."""
    for start in range(0, batch.rows, rows):
        yield only_occurring(batch.take(slice(start, start + rows)))


def widths_of(batch: Batch) -> dict[Slot, int]:
    """Each slot's number of columns."""
    return {slot: _width(column) for slot, column in batch.columns.items()}


def _width(column: Column) -> int:
    """How many values a row has. A sparse matrix counts as a dense one of about its size."""
    if not isinstance(column.values, Matrix):
        return 1
    data = column.values.data
    return int(2 + 8 * data.nnz / data.shape[0] if hasattr(data, "nnz") else data.shape[1])
