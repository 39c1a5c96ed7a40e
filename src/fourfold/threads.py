"""One shared thread pool. Work is cut the same way whatever its size, so results never depend on it."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence

# Not imported on first use: once the main thread has ended it cannot be, and Polars needs it too.
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from fourfold.cgroups import cpu_quotas
from fourfold.errors import InputError, quoted

if TYPE_CHECKING:
    from functools import cached_property as lazy
else:

    class lazy:
        """`functools.cached_property` without Python 3.11's lock, which all instances and threads share."""

        def __init__(self, compute: Callable[[object], object]) -> None:
            self.compute, self.__doc__ = compute, compute.__doc__

        def __get__(self, instance: object, owner: type | None = None) -> object:
            if instance is None:
                return self
            value = instance.__dict__[self.compute.__name__] = self.compute(instance)
            return value


__all__ = ["BLOCK", "NARROW", "at_most_threads", "get_threads", "lazy", "map_blocks", "parallel_map", "set_threads"]

Item = TypeVar("Item")
Result = TypeVar("Result")

# Rows a step: large enough to hide NumPy's call overhead, small enough to stay in cache.
BLOCK = 1 << 17
# NumPy has an overhead for each row that it runs along. Up to this many columns, going by columns is faster.
NARROW = 32

# glibc returns freed memory to the system until it has once seen a larger block freed. Without this,
# every block's temporaries are faulted in afresh, which triples the time of a call on 100,000 rows.
np.empty(1 << 24, np.uint8)

_chosen: int | None = None
_for_this_job: ContextVar[int | None] = ContextVar("threads", default=None)
_this_thread = threading.local()


def set_threads(count: int | None) -> None:
    """Use `count` threads from now on. `None` goes back to the default.

    >>> import fourfold as ff
    >>> ff.set_threads(1)
    >>> ff.get_threads()
    1
    >>> ff.set_threads(None)
    """
    global _chosen
    _chosen = None if count is None else _checked(count, "The thread count")


def get_threads() -> int:
    """Return the thread count: as set, else FOURFOLD_THREADS, else the cores that this process or its container has.

    >>> import fourfold as ff
    >>> ff.get_threads() >= 1
    True
    """
    if count := _for_this_job.get() or _chosen:
        return count
    if setting := os.environ.get("FOURFOLD_THREADS"):
        return _checked(setting, "FOURFOLD_THREADS")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _cpu_quota() or cores)


@cache
def _cpu_quota() -> int | None:
    return min(cpu_quotas(), default=None)


@contextmanager
def at_most_threads(count: int) -> Iterator[None]:
    """Cap the thread count for the work that this thread starts, until the block ends."""
    token = _for_this_job.set(min(count, get_threads()))
    try:
        yield
    finally:
        _for_this_job.reset(token)


def _checked(count: object, name: str) -> int:
    if not str(count).isdecimal() or int(str(count)) < 1:
        raise InputError(f"{name} is {quoted(count)}. Give a whole number from 1 up.")
    return int(str(count))


@cache
def _pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, thread_name_prefix="fourfold")


if hasattr(os, "register_at_fork"):
    # A forked child inherits the pool but none of its threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item], rows: int = BLOCK) -> list[Result]:
    """Apply `function` to each item on the shared threads, and return the results in order.

    A nested call runs on its caller's thread. So does one whose items each have few `rows`, since threads would
    only wait for each other.
    """
    if len(items) < 2 or rows < BLOCK // 8 or getattr(_this_thread, "busy", False) or (threads := get_threads()) == 1:
        return [function(item) for item in items]
    results: dict[int, Result] = {}
    errors: list[BaseException] = []
    waiting = list(range(len(items)))[::-1]
    helping = 0
    state = threading.Condition(threading.Lock())

    def take() -> int | None:
        with state:
            return waiting.pop() if waiting else None

    def work() -> None:
        _this_thread.busy = True
        try:
            while (index := take()) is not None:
                results[index] = function(items[index])
        finally:
            _this_thread.busy = False
            with state:
                waiting.clear()

    def help_out() -> None:
        nonlocal helping
        with state:
            helping += 1
        try:
            work()
        except BaseException as error:  # noqa: BLE001  (the caller raises it)
            errors.append(error)
        with state:
            helping -= 1
            state.notify()

    # The pool refuses once the main thread has ended, or when no thread can be started. The caller then works alone.
    # A refused task may still run, which is why the helpers are counted here and not through their futures.
    with suppress(RuntimeError):
        for _ in range(min(threads, len(items)) - 1):
            _pool(threads - 1).submit(copy_context().run, help_out)  # the context carries NumPy's error state
    work()
    with state:
        state.wait_for(lambda: not helping)
    if errors:
        raise errors[0]
    # Popped, since a helper that has yet to start still refers to the dict.
    return [results.pop(index) for index in range(len(items))]


def map_blocks(function: Callable[[slice], Result], rows: int, size: int = BLOCK) -> list[Result]:
    """Apply `function` to each cache-sized range of rows, and return the results in order."""
    if rows <= size:
        return [function(slice(0, rows))]
    return parallel_map(function, [slice(start, min(start + size, rows)) for start in range(0, rows, size)])
