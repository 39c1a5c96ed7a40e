"""Output files: written whole or not at all, and never over an input."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, TypeAlias

from fourfold.errors import InputError

PathName: TypeAlias = str | os.PathLike[str]


def write_whole(path: PathName, content: str | bytes, *, inputs: Iterable[PathName] = ()) -> None:
    """Put `content` (text as UTF-8) at `path` in one step. See `writing_whole`."""
    with writing_whole(path, inputs=inputs) as stream:
        stream.write(content.encode(errors="backslashreplace") if isinstance(content, str) else content)


@contextmanager
def writing_whole(path: PathName, *, inputs: Iterable[PathName] = ()) -> Iterator[BinaryIO]:
    """A binary stream whose content appears at `path` only if the block ends without an error."""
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
        if os.path.exists(source) and os.path.samefile(source, target):
            raise InputError(f"Cannot write {path}: it is the input file {source}. Choose another name.")
    if not os.access(target, os.W_OK):
        raise InputError(f"Cannot write {path}: the file is read-only. Choose another name.")


@contextmanager
def _replacing(target: str) -> Iterator[BinaryIO]:
    # Not `tempfile`: its files are private to the user, whatever the umask says.
    draft = os.path.join(os.path.dirname(target), f".fourfold-{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as stream:
            with suppress(FileNotFoundError):
                os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
