"""Output files: written whole or not at all, and never over an input."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, TypeAlias

from fourfold.errors import InputError

PathName: TypeAlias = str | os.PathLike[str]

# On Linux, this folder has a link to each open file, even to one without a name.
OPEN_FILES = "/proc/self/fd"


def write_whole(path: PathName, content: str | bytes, *, inputs: Iterable[PathName] = ()) -> None:
    """Put `content` (text as UTF-8) at `path` in one step. See `writing_whole`."""
    with writing_whole(path, inputs=inputs) as stream:
        stream.write(content.encode(errors="backslashreplace") if isinstance(content, str) else content)


@contextmanager
def writing_whole(path: PathName, *, inputs: Iterable[PathName] = ()) -> Iterator[BinaryIO]:
    """Open a binary stream whose content appears at `path` only if the block ends without an error."""
    check_destination(path, inputs=inputs)
    target = os.path.expanduser(path)
    # A pipe or a device such as /dev/null cannot be replaced, only written to.
    is_device = os.path.exists(target) and not os.path.isfile(target)
    try:
        with open(target, "wb") if is_device else _replacing(os.path.realpath(target)) as stream:
            yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def check_destination(path: PathName, *, inputs: Iterable[PathName] = ()) -> None:
    """Refuse a path that cannot or must not be written. Cheap, so it can precede long work."""
    target = os.path.expanduser(path)
    if os.path.isdir(target) or not os.path.basename(target):
        raise InputError(f"Cannot write {path}: it names a folder. Give a file name.")
    folder = os.path.dirname(target) or os.curdir
    if not os.path.isdir(folder):
        raise InputError(f"Cannot write {path}: the folder {folder} does not exist. Create it first.")
    if not os.path.isfile(target):
        return
    for source in inputs:
        if _is_same_file(source, target):
            what = "the input file on standard input" if source == "-" else f"the input file {source}"
            raise InputError(f"Cannot write {path}: it is {what}. Choose another name.")
    if not os.access(target, os.W_OK):
        raise InputError(f"Cannot write {path}: the file is read-only. Choose another name.")


def _is_same_file(source: PathName, target: str) -> bool:
    try:
        return os.path.samestat(os.stat(0 if source == "-" else source), os.stat(target))
    except OSError:
        return False


@contextmanager
def _replacing(target: str) -> Iterator[BinaryIO]:
    """Write a draft beside the target, then rename it. Not by `tempfile`, whose files ignore the umask."""
    folder = os.path.dirname(target)
    draft = os.path.join(folder, f".fourfold-{os.urandom(8).hex()}.tmp")
    try:
        unnamed = _unnamed_file(folder)
        with unnamed or open(draft, "xb") as stream:
            with suppress(FileNotFoundError):
                os.chmod(stream.name, stat.S_IMODE(os.stat(target).st_mode))
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
            if unnamed:
                # The descriptor goes unused beside an absolute path, but without one Python does not follow the link.
                os.link(f"{OPEN_FILES}/{stream.fileno()}", draft, src_dir_fd=stream.fileno())
        os.replace(draft, target)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


def _unnamed_file(folder: str) -> BinaryIO | None:
    """Open a file without a name, which a killed process cannot leave behind. None where the system has none."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir(OPEN_FILES):
        with suppress(OSError):
            return open(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None
