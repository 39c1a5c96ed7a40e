"""Detecting a forked process in which Polars would hang. A fork inherits its thread pools, but not their threads."""

import os
import sys
from contextlib import suppress

# Linux sets this flag on a process that was forked and has not started a new program since.
_PF_FORKNOEXEC = 0x40

_is_unsafe: bool | None = None


def polars_is_unsafe() -> bool:
    """Return whether this process is a fork that may have inherited a running Polars.

    Where this module was first imported after the fork, a Polars that is already loaded counts as inherited.
    """
    global _is_unsafe
    if _is_unsafe is None:
        _is_unsafe = "polars" in sys.modules and _is_fork()
    return _is_unsafe


def _is_fork() -> bool:
    with suppress(OSError), open("/proc/self/stat", "rb") as status:
        if int(status.read().rpartition(b")")[2].split()[6]) & _PF_FORKNOEXEC:
            return True
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing is None or multiprocessing.parent_process() is None:
        return False
    return bool(multiprocessing.get_start_method(allow_none=True) != "spawn")


def _after_fork() -> None:
    global _is_unsafe
    _is_unsafe = "polars" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
