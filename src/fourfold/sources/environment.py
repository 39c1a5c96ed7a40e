"""Setting one of Polars' environment variables for a while, and leaving the caller's process as it was."""

import os
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

_lock = threading.Lock()
_users: Counter[str] = Counter()


@contextmanager
def environment_default(name: str, value: str) -> Iterator[None]:
    """Set a variable that the user has not set, until the last thread that needs it leaves its block."""
    with _lock:
        if is_ours := _users[name] > 0 or name not in os.environ:
            _users[name] += 1
            os.environ.setdefault(name, value)
    try:
        yield
    finally:
        with _lock:
            _users[name] -= is_ours
            if is_ours and not _users[name]:
                os.environ.pop(name, None)
