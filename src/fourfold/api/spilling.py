"""Keeping a job within the memory limit: in memory if it fits, and otherwise in parts on disk."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from fourfold.api.options import Caller
from fourfold.api.request import Request
from fourfold.errors import InputError
from fourfold.evaluation.findings import Source
from fourfold.evaluation.job import Job
from fourfold.evaluation.settings import Settings
from fourfold.inputs.batch import Batch, Slot, check_batch
from fourfold.inputs.encoding import encode
from fourfold.inputs.table import Categorical, Column, Wanted
from fourfold.scale.census import Census, merge_censuses, take_in
from fourfold.scale.disk import DiskExecutor
from fourfold.scale.executor import Executor, Parts
from fourfold.scale.job import job_in_parts
from fourfold.scale.memory import Budget, bytes_a_row, resident
from fourfold.scale.refusals import refuse_in_parts
from fourfold.sources.limits import MEGABYTE
from fourfold.sources.spill import Spill


@dataclass(frozen=True)
class Loading:
    """One call's request and options, and what must be undone when it ends."""

    request: Request
    options: Mapping[str, Any]
    settings: Settings
    caller: Caller
    cleanup: ExitStack

    @property
    def drop(self) -> bool:
        return self.options.get("missing") == "drop"

    def disk(self, budget: Budget, widths: Mapping[Slot, int]) -> DiskExecutor:
        row_bytes = bytes_a_row(widths, in_parts=True)
        return DiskExecutor(Spill(self.options.get("spill_dir"), self.cleanup), *budget.parts(row_bytes))

    def refuse_beyond(self, budget: Budget, widths: Mapping[Slot, int], needed: int) -> None:
        """Refuse what cannot be done on disk. `needed` is what the rows would take in memory."""
        why = f"these do not fit in {budget.limit / MEGABYTE:,.0f} MB"
        enough = 1.05 * (budget.limit - budget.room + max(needed, budget.room)) / MEGABYTE
        refuse_in_parts(widths, self.settings, why, f"Raise memory_limit (--memory-limit) to about {enough:,.0f} MB")

    def job(self, executor: Executor, parts: Parts, census: Census, source: Source) -> Job:
        if progress := self.caller.progress:
            rows = sum(census.part_rows)
            executor.progress = lambda share: progress(round(share * rows), rows)
        return job_in_parts(executor, parts, census, self.settings.class_spec, source)


def spill_chunks(
    loading: Loading, disk: DiskExecutor, chunks: Iterable[Mapping[Wanted, Column]]
) -> tuple[Parts, Census]:
    parts, census = [], Census()
    limit = loading.options.get("memory_limit")
    for chunk in chunks:
        if limit is not None and (used := resident()) > limit:
            raise InputError(
                f"Reading took {used / MEGABYTE:,.0f} MB, which is more than memory_limit. A Parquet row group, a "
                "workbook or a JSON document is read whole: write row groups of a million rows, or raise the limit."
            )
        batch, own = take_in(check_batch(loading.request.columns(chunk), drop_missing=loading.drop))
        parts.append(disk.store(batch))
        census = merge_censuses([census, own])
    return parts, census


def cut_batch(batch: Batch, rows: int, keep: Callable[[Batch], Any]) -> tuple[Parts, Census]:
    """Parts of at most so many rows, each as `keep` leaves it."""
    parts, census = [], Census(dropped=batch.dropped)
    for piece in _slices(batch, rows):
        bare, own = take_in(piece)
        parts.append(keep(bare))
        census = merge_censuses([census, own])
    return parts, census


def _slices(batch: Batch, rows: int) -> Iterator[Batch]:
    """Each with only the labels that occur in it."""
    for start in range(0, batch.rows, rows):
        columns = batch.take(slice(start, start + rows)).columns
        yield Batch(
            {
                slot: each._replace(values=encode(each.values)) if isinstance(each.values, Categorical) else each
                for slot, each in columns.items()
            }
        )
