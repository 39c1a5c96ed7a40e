"""From what the user typed to files on disk that can be read more than once."""

import glob
import os
import re
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from typing import NamedTuple

from fourfold.errors import InputError, nearest
from fourfold.output import PathName
from fourfold.sources.spill import Spill
from fourfold.words import printable

STANDARD_INPUT = "-"


class File(NamedTuple):
    """`name` is for messages. `path` differs from it for a pipe, which is copied to disk first."""

    name: str
    path: str


def expand(patterns: PathName | Sequence[PathName]) -> list[str]:
    """The existing files that paths and globs name, each once."""
    typed = [patterns] if isinstance(patterns, str | os.PathLike) else patterns
    paths = [path for pattern in typed for path in _matches(os.fspath(pattern))]
    if not paths:
        raise InputError("No file was given. Name at least one.")
    seen = set()
    for path in paths:
        if (real := os.path.realpath(path)) in seen:
            raise InputError(f"{path} is given twice, so its rows would count twice. Name it once.")
        seen.add(real)
    return paths


def _matches(pattern: str) -> list[str]:
    path = os.path.expanduser(pattern)
    if os.path.isdir(path):
        example = os.path.join(pattern, "*.parquet")
        raise InputError(f"{pattern} is a folder. Name the files in it, or a pattern such as '{example}'.")
    if path == STANDARD_INPUT or os.path.exists(path):
        return [path]
    if re.match(r"[A-Za-z][\w+.-]+://", pattern):
        raise InputError(f"{pattern} is a URL, and fourfold reads only local files. Download it first.")
    if found := sorted(filter(os.path.isfile, glob.glob(path, recursive=True))):
        return found
    if glob.escape(path) != path:
        raise InputError(f"No file matches {pattern}.")
    folder, name = os.path.split(path)
    neighbours = glob.glob("*", root_dir=folder or None)
    raise InputError(f"The file {pattern} does not exist.{nearest(name, neighbours)}")


def on_disk(path: str, spill: Spill) -> File:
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
