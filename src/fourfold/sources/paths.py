"""Turning paths, globs, folders and pipes into files on disk that can be read more than once."""

import glob
import os
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import nullcontext, suppress
from fnmatch import fnmatch
from typing import NamedTuple

from fourfold.errors import InputError, nearest
from fourfold.output import PathName
from fourfold.sources.spill import Spill
from fourfold.words import printable

STANDARD_INPUT = "-"
# The mark, and soon after it a byte that no text has: a CSV file may begin with a column named PAR1.
PARQUET_START = re.compile(rb"PAR1.{0,59}?[\x00-\x08\x15]", re.DOTALL)
# Table formats that keep the files of earlier versions beside the current ones, by the folder that marks each.
_VERSIONED_TABLES = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}


class File(NamedTuple):
    """A file to read. `name` is for messages. `path` differs from it for a pipe, which is copied to disk first."""

    name: str
    path: str


class ReadOptions(NamedTuple):
    """How to read each file. A format ignores the options that do not apply to it."""

    sheet: str | None = None
    encoding: str | None = None
    header: bool = True
    named: Collection[str] | None = None


def expand(patterns: PathName | Sequence[PathName]) -> list[str]:
    """Return the files that paths, globs and Parquet folders name. A file named twice is refused."""
    typed = [patterns] if isinstance(patterns, str | os.PathLike) else patterns
    paths = [path for pattern in typed for path in _matches(os.fspath(pattern))]
    if not paths:
        raise InputError("No file was given. Name at least one.")
    unfinished = [path for path in paths if "_temporary" in _parts(path)[:-1]]
    if 0 < len(unfinished) < len(paths):
        raise InputError(
            f"{unfinished[0]} is in a _temporary folder, where Spark keeps unfinished copies of rows. "
            "Name the table's folder, or put the pattern in quotes."
        )
    seen = set()
    for path in paths:
        if (real := os.path.realpath(path)) in seen:
            raise InputError(f"{path} is given twice, so its rows would count twice. Name it once.")
        seen.add(real)
    return paths


def _matches(pattern: str) -> list[str]:
    path = os.path.expanduser(pattern)
    if os.path.isdir(path):
        return _parquet_folder(path)
    if path == STANDARD_INPUT or os.path.exists(path):
        return [path]
    if re.match(r"[A-Za-z][\w+.-]+://", pattern):
        raise InputError(f"{pattern} is a URL, and fourfold reads only local files. Download it first.")
    if found := sorted(_glob(path), key=_natural_order):
        return found
    if glob.escape(path) != path:
        raise InputError(f"No file matches {pattern}.")
    folder, name = os.path.split(path)
    neighbours = glob.glob("*", root_dir=folder or None)
    raise InputError(f"The file {pattern} does not exist.{nearest(name, neighbours)}")


def _glob(pattern: str) -> Iterator[str]:
    """Yield the files that match, except bookkeeping files that only a wildcard names."""
    spelt_out = [part for part in _parts(pattern) if part.startswith(("_", "~"))]

    def is_data(path: str) -> bool:
        *folders, name = _parts(path)
        # _scores.csv is somebody's table; _SUCCESS and Excel's lock file ~$book.xlsx are not.
        parts = folders if name.startswith("_") and "." in name else [*folders, name]
        hidden = [part for part in parts if _is_bookkeeping(part)]
        return os.path.isfile(path) and all(any(fnmatch(part, typed) for typed in spelt_out) for part in hidden)

    return filter(is_data, glob.iglob(pattern, recursive=True))


def _natural_order(path: str) -> tuple[list[str | int], str]:
    """Return a sort key that puts part-2 before part-10."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]+)", path))], path


def _parts(path: str) -> list[str]:
    return os.path.normpath(path).split(os.sep)


def _is_bookkeeping(name: str) -> bool:
    return name.startswith(("_", "~$")) and "=" not in name


def _parquet_folder(folder: str) -> list[str]:
    """Return the files of a Parquet data set, as Spark, Hive and Dask write one. Any other folder is refused."""
    for mark, title in _VERSIONED_TABLES.items():
        if os.path.isdir(os.path.join(folder, mark)):
            raise InputError(
                f"{folder} is a {title} table, whose files also hold deleted and replaced rows. "
                "Export its current rows as Parquet."
            )
    paths = []
    # Empty files are left out: Hadoop writes them as markers.
    for path in filter(os.path.getsize, _glob(os.path.join(glob.escape(folder), "**", "*"))):
        if not _is_parquet(path):
            example = os.path.join(folder, f"*{os.path.splitext(path)[1]}")
            raise InputError(
                f"{folder} is a folder, and {path} is not Parquet. Name the files, or a pattern such as '{example}'."
            )
        paths.append(path)
    if not paths:
        raise InputError(f"{folder} is a folder that holds no table. Name the files to read.")
    return sorted(paths, key=_natural_order)


def _is_parquet(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as stream:
        return bool(PARQUET_START.match(stream.read(64)))
    return False


def partition_values(path: str) -> dict[str, str | None]:
    """Return the columns that Hive-style folders, such as year=2024, give to every row of a file."""
    from urllib.parse import unquote

    pairs = (folder.partition("=") for folder in _parts(path)[:-1])
    return {
        unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, equals, value in pairs
        if key and equals
    }


def stem(path: str) -> str:
    """Return the name of a file or folder without its extensions for format and compression."""
    name, extension = os.path.splitext(os.path.basename(os.path.normpath(path)))
    return os.path.splitext(name)[0] if extension in (".gz", ".bz2", ".xz", ".zst", ".zip") else name


def on_disk(path: str, spill: Spill) -> File:
    """Return the file itself, or a temporary copy of a pipe."""
    if path != STANDARD_INPUT and os.path.isfile(path):
        return File(printable(path), path)
    from shutil import copyfileobj

    if path == STANDARD_INPUT and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("Nothing is piped to standard input. Pipe a table in, or name a file.")
    copy = File("standard input" if path == STANDARD_INPUT else printable(path), spill.new_path())
    with (
        nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else open(path, "rb") as pipe,
        spill.explained(),
        open(copy.path, "wb") as stream,
    ):
        copyfileobj(pipe, stream)
    return copy
