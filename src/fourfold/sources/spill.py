"""Temporary files. Where the system allows, they have no name, so nothing is left however the process ends."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import IO
from weakref import WeakSet

from fourfold.errors import InputError
from fourfold.keywords import option
from fourfold.output import OPEN_FILES, PathName


def check_folder(parent: PathName | None) -> None:
    """Refuse a folder for temporary files that does not exist."""
    if parent is not None and not os.path.isdir(parent):
        raise InputError(f"The folder for temporary files, {parent}, does not exist. Create it first.")


class Spill:
    """Makes temporary files under `parent`, which last at most until `cleanup` closes."""

    def __init__(self, parent: PathName | None, cleanup: ExitStack) -> None:
        check_folder(parent)
        self._parent = parent
        self._cleanup = cleanup
        self._files: WeakSet[IO[bytes]] = WeakSet()
        self._creating = threading.Lock()
        cleanup.callback(self._close_files)

    def new_file(self) -> IO[bytes]:
        """Open a file for writing and reading. Closing it frees its space."""
        from tempfile import TemporaryFile

        with self.explained(), self._creating:
            file = TemporaryFile(prefix="fourfold-", dir=self._parent)  # noqa: SIM115
            self._files.add(file)
        return file

    def new_path(self) -> str:
        """Return a path to write to, for libraries that need one. On Linux it is a link to a file without a name.

        Elsewhere it lies in a folder that is removed at the end, and on SIGTERM if this is the main thread.
        """
        if os.path.isdir(OPEN_FILES):
            return f"{os.path.realpath(OPEN_FILES)}/{self._cleanup.enter_context(self.new_file()).fileno()}"
        with self.explained():
            return os.path.join(self._folder, os.urandom(8).hex())

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a failure to write, such as a full disk, into a message."""
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot write temporary files in {self._parent or 'the temporary folder'}: "
                f"{error.strerror or error}. Free some space, or name another folder with {option('spill_dir')}."
            ) from error

    @cached_property
    def _folder(self) -> str:
        from tempfile import TemporaryDirectory

        self._cleanup.enter_context(_unwinding_on_signals())
        folder = TemporaryDirectory(prefix="fourfold-", dir=self._parent, ignore_cleanup_errors=True)
        return self._cleanup.enter_context(folder)

    def _close_files(self) -> None:
        with self._creating:  # after an error or Ctrl-C, another thread may still be making files
            for file in list(self._files):
                with suppress(OSError):  # closing writes out the buffer, which a full disk refuses again
                    file.close()


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Make SIGTERM and SIGHUP exit by an exception, so that named files are removed. A program's own handler stays."""

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_IGN)  # until the files are gone
        raise SystemExit(128 + number)

    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    with ExitStack() as restoring:
        for number in numbers if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) == signal.SIG_DFL:
                restoring.callback(signal.signal, number, signal.signal(number, stop))
        yield
