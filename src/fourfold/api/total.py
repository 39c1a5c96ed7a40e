"""A running total of rows with its settings and its sources: what an accumulator holds, and a state file."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from fourfold.accumulate.state_file import Saved
from fourfold.accumulate.store import State
from fourfold.api import kept
from fourfold.api.locating import FILE_OPTIONS, locate_in_files, locate_in_memory
from fourfold.api.options import Caller, settings_of
from fourfold.api.request import one_model
from fourfold.errors import InputError, quoted
from fourfold.evaluation.findings import Source
from fourfold.evaluation.job import Job, job_in_memory
from fourfold.evaluation.settings import Settings
from fourfold.inputs.batch import TRUTH, Batch, Slot, check_batch
from fourfold.inputs.binding import ClassSpec
from fourfold.inputs.table import Categorical, Column, Matrix

READING_OPTIONS = (*FILE_OPTIONS, "spill_dir")
_CHUNK_ROWS = 1 << 20


class Total:
    """Each method either completes, or raises and changes nothing."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings, self.state, self.source = settings, State(), Source()

    @property
    def class_spec(self) -> ClassSpec:
        return _naming(self.settings)

    def add(self, batch: Batch, source: Source | None = None) -> None:
        self.state.add(batch, self.class_spec)
        if source is not None or batch.dropped:
            self.source = _together(self.source, source or Source(), batch.dropped)

    def merge(self, other: Saved) -> None:
        """A total with neither rows nor settings fits any other."""
        blank = not self.settings and not self.state.rows
        if not blank and (other.settings or other.batch.columns):
            kept.check_alike(self.settings, other.settings)
        _check_same_columns(self.source, other.source)
        settings = other.settings if blank else self.settings
        self.state.add(other.batch, _naming(settings))
        self.settings, self.source = settings, _together(self.source, other.source)

    def saved(self) -> Saved:
        """The content, which later changes leave alone."""
        self.state.compact()
        return Saved(self.state.batch(), self.settings, self.source)


def rows_in_memory(given: Mapping[str, Any], *, drop: bool) -> tuple[Batch, Source | None]:
    """Arrays, or the columns of a data frame."""
    request, source, chunk = locate_in_memory(given, one_model)
    return check_batch(request.columns(chunk), drop_missing=drop), source if chunk else None


def total_of_files(given: Mapping[str, Any], settings: dict[str, Any], caller: Caller, *, drop: bool) -> Total:
    """The files' rows, read a chunk at a time."""
    from fourfold.sources.files import open_table

    total = Total(settings)
    of_files = {name: given[name] for name in READING_OPTIONS if name in given}
    with open_table(given["data"], **of_files, progress=caller.progress) as table:
        request, source = locate_in_files(given, one_model, table)
        if arrays := [keyword for keyword, _ in request.inputs.values() if keyword not in request.names]:
            raise InputError(f"Files are added a part at a time, so {arrays[0]} must name one of their columns.")
        for chunk in table.chunks(request.wanted, drop_missing=drop, rows=_CHUNK_ROWS, alike=request.compared):
            batch = check_batch(request.columns(chunk), drop_missing=drop)
            if caller.command and not total.state.rows:
                total.settings = kept.keep(read_typed(settings, batch))
            total.add(batch)
        read = table.reading
        total.add(Batch({}), replace(source, dropped=read.dropped, unmatched=read.unmatched, paths=tuple(table.paths)))
    return total


def read_typed(options: Mapping[str, Any], batch: Batch) -> dict[str, Any]:
    truth = batch.columns[TRUTH].values if batch.columns else None
    return kept.read_typed(options, truth.values) if isinstance(truth, Categorical) else dict(options)


def job_of(saved: Saved, overrides: Mapping[str, Any]) -> tuple[Job, Settings]:
    """The rows as a job in memory, and the settings to assess it by."""
    settings = settings_of(kept.overridden(saved.settings, overrides), Caller())
    columns = dict(saved.batch.columns)
    if "labels" in saved.settings and "labels" in overrides:
        columns |= _named_by_class(columns, saved.settings["labels"])
    batch = Batch(columns, saved.source.dropped)
    return job_in_memory(batch, settings.class_spec, replace(saved.source, dropped=0)), settings


def _naming(settings: Mapping[str, Any]) -> ClassSpec:
    return ClassSpec(settings.get("pos_label"), settings.get("labels"))


def _named_by_class(columns: Mapping[Slot, Column], labels: list[Any]) -> Iterator[tuple[Slot, Column]]:
    """Unnamed score columns stay with the classes that they were given for, in whatever order a report shows them."""
    for slot, column in columns.items():
        matrix = column.values
        unnamed = isinstance(matrix, Matrix) and matrix.names in (None, tuple(range(len(labels))))
        if unnamed and isinstance(columns[TRUTH].values, Categorical):
            yield slot, column._replace(values=Matrix(matrix.data, tuple(map(str, labels))))


def _check_same_columns(mine: Source, theirs: Source) -> None:
    for keyword in mine.columns.keys() & theirs.columns.keys():
        first, second = mine.columns[keyword], theirs.columns[keyword]
        # Several columns are matched by the names that their matrix keeps.
        if first.casefold() != second.casefold() and ", " not in first + second:
            raise InputError(
                f"The set-ups differ: {keyword} is the column {quoted(first)} in one and {quoted(second)} in the "
                "other. Read the same column for both, or name the two alike."
            )


def _together(first: Source, second: Source, dropped: int = 0) -> Source:
    return Source(
        columns=first.columns | second.columns,
        guessed=tuple(dict.fromkeys(first.guessed + second.guessed)),
        dropped=first.dropped + second.dropped + dropped,
        unmatched=first.unmatched + second.unmatched,
        paths=tuple(dict.fromkeys(first.paths + second.paths)),
    )
