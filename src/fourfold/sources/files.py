"""Opening files as one table."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING, Literal

from fourfold.errors import InputError, quoted
from fourfold.output import PathName
from fourfold.sources.paths import STANDARD_INPUT, expand, on_disk
from fourfold.sources.spill import Spill
from fourfold.threads import get_threads

if TYPE_CHECKING:
    from fourfold.sources.stack import RowSource, StackedFiles
    from fourfold.sources.table import FileTable


@contextmanager
def open_table(
    paths: PathName | Sequence[PathName],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    join: PathName | Sequence[PathName] | None = None,
    on: str | None = None,
    unmatched: Literal["refuse", "drop"] = "refuse",
    spill_dir: PathName | None = None,
    memory_limit: int | None = None,
    progress: Callable[[int, int | None], None] | None = None,
) -> Iterator["FileTable"]:
    """Files, globs, pipes or "-" (standard input) as one table, described in docs/files.md.

    `join` names more files whose rows are paired with these by the column `on` ("id", or "left=right").
    A join too large for `memory_limit` bytes, and a copy of any pipe, go under `spill_dir` until the
    block ends. `progress` is told the rows read and the estimated total; each pass starts from zero.
    """
    if (join is None) != (on is None):
        raise InputError("A join needs both the other file and the id column, as in --join FILE --on id.")
    if unmatched not in ("refuse", "drop"):
        raise InputError(f"unmatched is 'refuse' or 'drop', not {quoted(unmatched)}.")
    left, right = expand(paths), [] if join is None else expand(join)
    if _process_that_read_first() != os.getpid():
        raise InputError(
            "Files cannot be read in a process forked after its parent read one: Polars would hang. "
            "Start workers with multiprocessing.get_context('spawn'), or pass them arrays."
        )
    if "polars" not in sys.modules and get_threads() < (os.cpu_count() or 1):
        os.environ.setdefault("POLARS_MAX_THREADS", str(get_threads()))  # read once, when Polars starts
    from fourfold.sources.table import FileTable

    with ExitStack() as cleanup:
        spill = Spill(spill_dir, cleanup)
        stack = _stack(left, spill, sheet, encoding)
        rows: RowSource = stack
        if on is not None:
            from fourfold.sources.join import Join

            stacks = stack, _stack(right, spill, sheet, encoding)
            rows = Join(stacks, _stems(left[0], right[0]), on, unmatched == "drop", spill, memory_limit)
        if sheet is not None and "workbook" not in rows.description:
            raise InputError(f"A sheet was named, but {rows.name} is not a workbook. Leave out --sheet.")
        yield FileTable(rows, [path for path in left + right if path != STANDARD_INPUT], progress)


@cache
def _process_that_read_first() -> int:
    return os.getpid()


def _stack(paths: Sequence[str], spill: Spill, sheet: str | None, encoding: str | None) -> "StackedFiles":
    from fourfold.sources.formats import open_reader
    from fourfold.sources.stack import StackedFiles

    try:
        return StackedFiles([open_reader(on_disk(path, spill), sheet, encoding) for path in paths])
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or paths[0]}: {error.strerror or error}.") from error


def _stems(left: str, right: str) -> tuple[str, str]:
    """What to put before a column that both sides of a join have."""
    first, second = ("stdin" if path == STANDARD_INPUT else _stem(path) for path in (left, right))
    return ("left", "right") if first.casefold() == second.casefold() else (first, second)


def _stem(path: str) -> str:
    stem, extension = os.path.splitext(os.path.basename(path))
    return os.path.splitext(stem)[0] if extension in (".gz", ".bz2", ".xz", ".zst", ".zip") else stem
