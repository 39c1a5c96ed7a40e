"""Running a FileTable in a new process, for a fork in which Polars would hang.

`subprocess` starts it, since a daemonic worker may not use `multiprocessing`. Data crosses a pipe as pickles.
The table, its methods and its iterators stay in the new process, and the caller gets proxies for them.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from itertools import count
from types import BuiltinFunctionType, FunctionType
from typing import IO, TYPE_CHECKING, TypeAlias, cast

from fourfold.errors import InputError
from fourfold.keywords import on_command_line, using_flags
from fourfold.threads import get_threads

if TYPE_CHECKING:
    from fourfold.sources.table import FileTable, Progress

Opener: TypeAlias = Callable[["Progress | None"], AbstractContextManager["FileTable"]]


@contextmanager
def open_remotely(opener: Opener, progress: "Progress | None") -> Iterator["FileTable"]:
    """Call `opener`, which must be picklable, in a new process, and give a proxy of its table."""
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    environment = {"POLARS_MAX_THREADS": str(get_threads()), **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as process:
        assert process.stdin is not None
        assert process.stdout is not None
        try:
            yield cast("FileTable", _Client(process.stdin, process.stdout, progress).ask(opener, on_command_line()))
        finally:
            process.kill()  # its temporary files are in a folder that the caller removes
            with suppress(OSError):
                process.stdin.close()


class _Client:
    """The caller's end of the pipe."""

    def __init__(self, requests: IO[bytes], replies: IO[bytes], progress: "Progress | None") -> None:
        self._requests, self._replies, self._progress = requests, replies, progress
        self._lock = threading.Lock()
        self.released: list[int] = []

    def ask(self, *request: object) -> object:
        """Send a request, and return its result or raise its error."""
        with self._lock:
            released, self.released = self.released, []
            kind, value = self._exchange((released, request))
            while kind == "progress":
                if self._progress:
                    self._progress(*cast("tuple[int, int | None]", value))
                kind, value = self._exchange(None)
        if isinstance(value, BaseException):
            raise value
        return value

    def _exchange(self, message: object) -> tuple[str, object]:
        client = self

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, key: int) -> _Proxy:
                return _Proxy(client, key)

        try:
            if message is not None:
                self._requests.write(pickle.dumps(message))
                self._requests.flush()
            kind, value = Unpickler(self._replies).load()
        except (EOFError, OSError, ValueError, pickle.UnpicklingError) as error:
            raise InputError(
                "The process that reads files for this forked worker has ended, perhaps for lack of memory. "
                "Start workers with multiprocessing.get_context('spawn'), which need none."
            ) from error
        return kind, value


class _Proxy:
    """Stands for an object in the other process."""

    def __init__(self, client: _Client, key: int) -> None:
        self._client, self._key = client, key

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._client.ask(self._key, "__getattribute__", (name,), {})

    def __call__(self, *arguments: object, **keywords: object) -> object:
        return self._client.ask(self._key, "__call__", arguments, keywords)

    def __iter__(self) -> "_Proxy":
        return self

    def __next__(self) -> object:
        return self._client.ask(self._key, "__next__", (), {})

    def __del__(self) -> None:
        self._client.released.append(self._key)


def serve() -> None:
    """Answer requests from standard input until it closes."""
    import signal

    from fourfold.sources.table import FileTable

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the caller's to handle
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing printed gets among the replies
    objects: dict[int, object] = {}
    keys = count()

    class Pickler(pickle.Pickler):
        def persistent_id(self, value: object) -> int | None:
            has_public_name = isinstance(value, type | BuiltinFunctionType) or (
                isinstance(value, FunctionType) and "<" not in value.__qualname__
            )
            if has_public_name or not (callable(value) or isinstance(value, Iterator | FileTable)):
                return None
            objects[key := next(keys)] = value
            return key

    def reply(kind: str, value: object) -> None:
        Pickler(replies, pickle.HIGHEST_PROTOCOL).dump((kind, value))
        replies.flush()

    def answer(work: Callable[[], object]) -> None:
        try:
            result = work()
        except Exception as error:  # noqa: BLE001  (raised again in the caller)
            result = error
        reply("result", result)

    with suppress(EOFError, BrokenPipeError), ExitStack() as cleanup:
        _, (opener, with_flags) = pickle.load(sys.stdin.buffer)
        cleanup.enter_context(using_flags(with_flags))
        answer(lambda: cleanup.enter_context(opener(lambda *done: reply("progress", done))))
        while True:
            released, (key, method, arguments, keywords) = pickle.load(sys.stdin.buffer)
            for each in released:
                del objects[each]
            answer(partial(getattr(objects[key], method), *arguments, **keywords))
