"""A temporary folder that exists only once something needs it."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import IO

from fourfold.errors import InputError
from fourfold.output import PathName


def check_folder(parent: PathName | None) -> None:
    if parent is not None and not os.path.isdir(parent):
        raise InputError(f"The folder for temporary files, {parent}, does not exist. Create it first.")


class Spill:
    """Temporary files under `parent`, removed when `cleanup` closes."""

    def __init__(self, parent: PathName | None, cleanup: ExitStack) -> None:
        check_folder(parent)
        self._parent = parent
        self._cleanup = cleanup
        self._creating = threading.Lock()

    @cached_property
    def _folder(self) -> str:
        from shutil import rmtree
        from tempfile import TemporaryDirectory

        self._cleanup.enter_context(_unwinding_on_signals())
        folder = TemporaryDirectory(prefix="fourfold-", dir=self._parent, ignore_cleanup_errors=True)

        @self._cleanup.callback
        def remove() -> None:
            # After an error or Ctrl-C, another thread may still be making files.
            with self._creating:
                rmtree(folder.name, ignore_errors=True)
            folder.cleanup()  # last: if a second Ctrl-C cuts the above short, it runs at exit

        return folder.name

    def prepare(self) -> None:
        """Make the folder now. Only the main thread can arrange for its removal on SIGTERM."""
        self.new_path()

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a failure to write, such as a full disk, into a message."""
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot write temporary files in {self._parent or 'the temporary folder'}: "
                f"{error.strerror or error}. Free some space, or name another folder with --spill-dir."
            ) from error

    def new_path(self) -> str:
        with self.explained():
            return os.path.join(self._folder, os.urandom(8).hex())

    @contextmanager
    def new_file(self) -> Iterator[IO[bytes]]:
        with self.explained(), ExitStack() as closing:
            with self._creating:
                stream = closing.enter_context(open(self.new_path(), "wb"))
            yield stream


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Being told to stop would end the process on the spot. Exit by an exception, unless the program has a handler."""

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_IGN)  # until the files are gone
        raise SystemExit(128 + number)

    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    with ExitStack() as restoring:
        for number in numbers if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) == signal.SIG_DFL:
                restoring.callback(signal.signal, number, signal.signal(number, stop))
        yield
