"""The limits that Linux control groups, and so containers, put on this process's memory and processors."""

import os
from collections.abc import Iterator
from contextlib import suppress
from math import ceil

# For each version: the files that hold limits, the file that holds the usage, and the prefix in memory.stat of the
# figures that include the groups below.
_MEMORY_FILES = {
    1: (("memory.limit_in_bytes",), "memory.usage_in_bytes", "total_"),
    2: (("memory.max", "memory.high"), "memory.current", ""),
}
# Read one after the other, these give the quota and the period.
_QUOTA_FILES = {1: ("cpu.cfs_quota_us", "cpu.cfs_period_us"), 2: ("cpu.max",)}


def memory_left(root: str = "/") -> Iterator[int]:
    """Yield the bytes left under each memory limit."""
    for version, folder in _groups(root, "memory"):
        limits, usage, prefix = _MEMORY_FILES[version]
        for limit in limits:
            with suppress(OSError, ValueError):  # no such group here, or a limit of "max"
                most, used = map(int, _words(folder, limit, usage))
                words = _words(folder, "memory.stat")
                figures = dict(zip(words[::2], words[1::2], strict=True))
                # Cached files count as used, but the system drops them when memory is needed.
                cached = sum(int(figures.get(f"{prefix}{kind}_file", 0)) for kind in ("active", "inactive"))
                yield max(most - used + cached, 0)


def cpu_quotas(root: str = "/") -> Iterator[int]:
    """Yield each quota of processor time as a number of cores, rounded up."""
    for version, folder in _groups(root, "cpu"):
        with suppress(OSError, ValueError):  # no such group here, or a quota of "max"
            quota, period = map(int, _words(folder, *_QUOTA_FILES[version]))
            if quota > 0:
                yield ceil(quota / period)


def _groups(root: str, controller: str) -> Iterator[tuple[int, str]]:
    """Yield the version and the folder of the process's group, and of each group above it."""
    try:
        with open(os.path.join(root, "proc/self/cgroup"), "rb") as stream:
            memberships = [os.fsdecode(line).rstrip("\n").split(":", 2) for line in stream]
    except OSError:
        return
    for _, controllers, path in memberships:
        if not controllers or controller in controllers.split(","):
            version, mount = (1, controller) if controllers else (2, "")
            steps = [step for step in path.split("/") if step]
            for depth in range(len(steps) + 1):
                yield version, os.path.join(root, "sys/fs/cgroup", mount, *steps[:depth])


def _words(folder: str, *names: str) -> list[str]:
    words = []
    for name in names:
        with open(os.path.join(folder, name), "rb") as stream:
            words += stream.read().decode().split()
    return words
