"""One shared thread pool. Work is cut the same way whatever its size, so results never depend on it."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from fourfold.errors import InputError, quoted

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor
    from functools import cached_property as lazy
else:

    class lazy:
        """`functools.cached_property` without Python 3.11's lock, which all instances and threads share."""

        def __init__(self, compute: Callable[[Any], Any]) -> None:
            self.compute, self.__doc__ = compute, compute.__doc__

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            value = instance.__dict__[self.compute.__name__] = self.compute(instance)
            return value


__all__ = ["BLOCK", "at_most_threads", "get_threads", "lazy", "map_blocks", "parallel_map", "set_threads"]

Item = TypeVar("Item")
Result = TypeVar("Result")

# Rows a step: large enough to hide NumPy's call overhead, small enough to stay in cache.
BLOCK = 1 << 17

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
    """The thread count: as set, else FOURFOLD_THREADS, else the cores this process may use.

    >>> import fourfold as ff
    >>> ff.get_threads() >= 1
    True
    """
    if count := _for_this_job.get() or _chosen:
        return count
    if setting := os.environ.get("FOURFOLD_THREADS"):
        return _checked(setting, "FOURFOLD_THREADS")
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def at_most_threads(count: int) -> Iterator[None]:
    """For the work started from this thread until the block ends."""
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
def _pool(workers: int) -> "ThreadPoolExecutor":
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(workers, thread_name_prefix="fourfold")


if hasattr(os, "register_at_fork"):
    # A forked child inherits the pool but none of its threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item], rows: int = BLOCK) -> list[Result]:
    """`function` of each item, in order. A call from inside another runs on its caller's thread.

    So does one whose items each have few `rows`: threads would then only wait for each other.
    """
    if len(items) < 2 or rows < BLOCK // 8 or getattr(_this_thread, "busy", False) or (threads := get_threads()) == 1:
        return [function(item) for item in items]
    results: dict[int, Result] = {}
    waiting = list(range(len(items)))[::-1]
    lock = threading.Lock()

    def take() -> int | None:
        with lock:
            return waiting.pop() if waiting else None

    def work() -> None:
        _this_thread.busy = True
        try:
            while (index := take()) is not None:
                results[index] = function(items[index])
        finally:
            _this_thread.busy = False
            with lock:
                waiting.clear()

    # The copied context carries NumPy's error state to the helpers.
    helpers = [_pool(threads - 1).submit(copy_context().run, work) for _ in range(min(threads, len(items)) - 1)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[index] for index in range(len(items))]


def map_blocks(function: Callable[[slice], Result], rows: int, size: int = BLOCK) -> list[Result]:
    """`function` of each cache-sized range of rows."""
    if rows <= size:
        return [function(slice(0, rows))]
    return parallel_map(function, [slice(start, min(start + size, rows)) for start in range(0, rows, size)])
