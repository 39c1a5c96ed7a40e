"""The rows that an accumulator has moved to disk, to stay within its memory limit."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fourfold.errors import InputError
from fourfold.evaluation.findings import Source
from fourfold.evaluation.job import Job
from fourfold.evaluation.settings import Settings
from fourfold.inputs.batch import COUNT, RMS_WEIGHT, WEIGHT, Batch, Slot, join_batches
from fourfold.inputs.table import Column
from fourfold.keywords import option
from fourfold.scale.census import Census, detached, merge_censuses, take_in
from fourfold.scale.disk import DiskExecutor
from fourfold.scale.job import job_in_parts
from fourfold.scale.memory import budget_within, bytes_a_row
from fourfold.scale.spilling import Resources, disk_within, refuse_beyond, slices, widths_of
from fourfold.sources.limits import MEGABYTE
from fourfold.sources.spill import Spill


@dataclass(frozen=True)
class Overflow:
    """Batches in files without a name, which close with the last reference to them. It never changes once made.

    `rows` counts a pooled row once, and `widths` has every column that any of the batches has.
    """

    resources: Resources
    disk: DiskExecutor
    widths: dict[Slot, int]
    parts: Sequence[Callable[[], Batch]] = ()
    rows: int = 0

    @classmethod
    def for_rows_like(cls, batch: Batch, resources: Resources) -> "Overflow":
        widths, spill = widths_of(batch), Spill(resources.spill_dir, ExitStack())
        return cls(resources, disk_within(budget_within(resources.memory_limit), widths, spill), widths)

    def with_rows(self, batch: Batch) -> "Overflow":
        """These rows and the batch's, which are written to disk."""
        parts = [self.disk.store(detached(each)) for each in slices(batch, self.disk.part_rows)]
        widths = self.widths | widths_of(batch)
        return replace(self, widths=widths, parts=[*self.parts, *parts], rows=self.rows + batch.rows)

    def fits_in_memory(self) -> bool:
        """Whether the rows could be evaluated without the disk."""
        return self.rows <= budget_within(self.resources.memory_limit).rows(bytes_a_row(self.widths))

    def batch(self) -> Batch:
        """All the rows, read back into memory."""
        budget = budget_within(self.resources.memory_limit)
        # Once as they are, and once joined.
        needed = 2 * self.rows * sum(slot.kind.bytes_a_row(width) for slot, width in self.widths.items())
        if needed > budget.room:
            raise InputError(
                f"These rows are on disk, and to save, pickle or merge them would take about "
                f"{needed / MEGABYTE:,.0f} MB. Raise {option('memory_limit')}, or report on them here."
            )
        return detached(join_batches([self._load(part) for part in self.parts]))

    def job(self, settings: Settings, source: Source, census: Census, change: Callable[[Batch], Batch]) -> Job:
        """A job in parts, of each batch as `change` leaves it. `census` has what the rows cannot show."""
        budget = budget_within(self.resources.memory_limit)
        refuse_beyond(budget, self.widths, settings, self.rows * bytes_a_row(self.widths))
        disk = disk_within(budget, self.widths, Spill(self.resources.spill_dir, ExitStack()))
        parts = [partial(lambda part: change(self._load(part)), part) for part in self.parts]
        census = merge_censuses([census, disk.reduce(lambda batch: take_in(batch)[1], merge_censuses, parts)])
        return job_in_parts(disk, parts, census, settings, source)

    def _load(self, part: Callable[[], Batch]) -> Batch:
        """Read a batch. If only others were pooled, each of its rows stands for itself."""
        batch = part()
        if COUNT in self.widths and COUNT not in batch.columns:
            batch.columns[COUNT] = Column(COUNT.keyword, np.ones(batch.rows, np.int64))
        if RMS_WEIGHT in self.widths:
            batch.columns.setdefault(RMS_WEIGHT, batch.columns[WEIGHT])
        return batch
