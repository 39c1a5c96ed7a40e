"""Opening files as one table."""

import os
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from fourfold.errors import InputError, quoted
from fourfold.forks import polars_is_unsafe
from fourfold.keywords import on_command_line, option
from fourfold.output import PathName
from fourfold.sources.environment import environment_default
from fourfold.sources.paths import STANDARD_INPUT, File, ReadOptions, expand, on_disk, stem
from fourfold.sources.spill import Spill
from fourfold.threads import get_threads

if TYPE_CHECKING:
    from fourfold.sources.stack import RowSource, StackedFiles
    from fourfold.sources.table import FileTable, Progress


@contextmanager
def open_table(
    paths: PathName | Sequence[PathName],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    header: bool = True,
    join: PathName | Sequence[PathName] | None = None,
    on: str | None = None,
    in_order: bool = False,
    unmatched: Literal["refuse", "drop"] = "refuse",
    named: Collection[str] | None = None,
    spill_dir: PathName | None = None,
    memory_limit: int | None = None,
    progress: Callable[[int, int | None], None] | None = None,
) -> Iterator["FileTable"]:
    """Open files, globs, Parquet folders, pipes or "-" (standard input) as one table. See docs/files.md.

    `join` names more files, whose rows are paired with these by the column `on` ("id", or "left=right"), or by
    position if `in_order`. A join too large for `memory_limit` bytes, and a copy of any pipe, go under `spill_dir`
    until the block ends. `progress` is told the rows read and the estimated total; each pass starts from zero.
    `named` has the column names and patterns that the user gave, if known: other lists need not be looked into.
    """
    _check_pairing(join is not None, on, in_order, unmatched)
    left, right = expand(paths), [] if join is None else expand(join)
    with ExitStack() as cleanup:
        spill = Spill(spill_dir, cleanup)
        with _explained(left[0]):
            files = [on_disk(path, spill) for path in left], [on_disk(path, spill) for path in right]
        stems = _stems(_stem(paths, left), _stem(join, right)) if join is not None else ("", "")
        inputs = [path for path in left + right if path != STANDARD_INPUT]
        plan = _Plan(
            files,
            inputs,
            stems,
            ReadOptions(sheet, encoding, header, named),
            on,
            unmatched == "drop",
            spill_dir,
            memory_limit,
        )
        if polars_is_unsafe():
            from fourfold.sources.remote import open_remotely

            yield cleanup.enter_context(open_remotely(plan.open, progress))
            return
        # Polars sizes its pool once for the life of the process, which only the command line owns.
        if on_command_line() and "polars" not in sys.modules and get_threads() < (os.cpu_count() or 1):
            cleanup.enter_context(environment_default("POLARS_MAX_THREADS", str(get_threads())))
        yield cleanup.enter_context(plan.open(progress))


def _check_pairing(has_join: bool, on: str | None, in_order: bool, unmatched: str) -> None:
    if unmatched not in ("refuse", "drop"):
        raise InputError(f"{option('unmatched')} is 'refuse' or 'drop', not {quoted(unmatched)}.")
    if has_join and in_order == (on is not None):
        raise InputError(
            f"Say how to pair the rows of the two files: either by an id column, as in {option('on', 'id')}, "
            f"or by position, with {option('in_order', True)}."
        )
    if not has_join and (in_order or on is not None):
        raise InputError(
            f"{option('in_order' if in_order else 'on')} pairs two files. Name the other with {option('join')}."
        )
    if in_order and unmatched == "drop":
        raise InputError(f"Rows paired in order must all match. Leave out {option('unmatched', 'drop')}.")


@dataclass(frozen=True)
class _Plan:
    """The files on each side of a join, and how to read them. It can be sent to another process."""

    files: tuple[list[File], list[File]]
    paths: list[str]
    stems: tuple[str, str]
    options: ReadOptions
    on: str | None
    drop_unmatched: bool
    spill_dir: PathName | None
    memory_limit: int | None

    @contextmanager
    def open(self, progress: "Progress | None") -> Iterator["FileTable"]:
        from fourfold.sources.table import FileTable

        with ExitStack() as cleanup:
            rows = self._rows(Spill(self.spill_dir, cleanup))
            if self.options.sheet is not None and "workbook" not in rows.description:
                raise InputError(f"A sheet was named, but {rows.name} is not a workbook. Leave out {option('sheet')}.")
            yield FileTable(rows, self.paths, progress)

    def _rows(self, spill: Spill) -> "RowSource":
        left, right = self.files
        if not right:
            return self._stack(left)
        from fourfold.sources.join import JoinInOrder, JoinOnId

        stacks = self._stack(left), self._stack(right)
        if self.on is None:
            return JoinInOrder(stacks, self.stems)
        return JoinOnId(stacks, self.stems, self.on, self.drop_unmatched, spill, self.memory_limit)

    def _stack(self, files: Sequence[File]) -> "StackedFiles":
        from fourfold.sources.formats import open_reader
        from fourfold.sources.stack import StackedFiles

        with _explained(files[0].name):
            return StackedFiles([open_reader(file, self.options) for file in files])


@contextmanager
def _explained(name: str) -> Iterator[None]:
    """Turn a failure to open a file into a message."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or name}: {error.strerror or error}.") from error


def _stem(typed: PathName | Sequence[PathName], paths: Sequence[str]) -> str:
    """Return the stem of the folder that the user typed, or else of the first file."""
    first = os.fspath(typed if isinstance(typed, str | os.PathLike) else typed[0])
    return "stdin" if paths[0] == STANDARD_INPUT else stem(first if os.path.isdir(first) else paths[0])


def _stems(left: str, right: str) -> tuple[str, str]:
    """Return the prefixes for a column that both sides of a join have."""
    return ("left", "right") if left.casefold() == right.casefold() else (left, right)
