"""How much memory there is, and how many rows it holds."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from math import inf
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

from fourfold.errors import InputError, quoted
from fourfold.inputs.batch import COUNT, WEIGHT, Slot
from fourfold.sources.limits import MEGABYTE
from fourfold.threads import get_threads

_UNITS = {"": 1, "b": 1} | {
    prefix + ending: base**power
    for power, prefix in enumerate("kmgt", 1)
    for ending, base in (("", 1000), ("b", 1000), ("ib", 1024))
}
_SHARE_OF_AVAILABLE = 0.8
# Kept free for what does not follow the rows: modules yet to load, results, and each thread's blocks.
_RESERVE, _RESERVE_A_THREAD = 50 * MEGABYTE, 15 * MEGABYTE
# Each thread's allocator holds on to what it has freed, so a small limit allows few threads.
_LIMIT_A_THREAD = 200 * MEGABYTE
# Smaller parts cost more in overhead than they save, and larger ones gain no speed.
_LEAST_PART_BYTES, _MOST_PART_ROWS = 16 * MEGABYTE, 1 << 22
# One model's results for one segment or class, while they are being written out as JSON.
_BYTES_A_RESULT = 35_000
# Taken for granted by a job too small to be worth measuring anything for.
_UNMEASURED_ROOM = 1000 * MEGABYTE


def read_size(given: Any) -> int:
    """Bytes, from a number or from text such as 1GB or 512MiB."""
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]*)\s*", given.lower()) if isinstance(given, str) else None
    size = float(match[1]) * _UNITS.get(match[2], 0) if match else given
    if isinstance(size, bool) or not isinstance(size, Real) or not 1 <= float(size) < 2**63:
        raise InputError(f"memory_limit is {quoted(given)}. Give a number of bytes, or a size such as '1GB'.")
    return int(float(size))


def resident() -> int:
    import psutil

    return int(psutil.Process().memory_info().rss)


def available() -> int:
    """What this process could still take, from the machine and within any container."""
    import psutil

    return min([int(psutil.virtual_memory().available), *room_in_cgroups(Path("/"))])


def room_in_cgroups(root: Path) -> Iterator[int]:
    """What is left under the limit of the process's control group and of each above it, in either version."""
    try:
        memberships = [line.split(":", 2) for line in (root / "proc/self/cgroup").read_text().splitlines()]
    except OSError:
        return
    for _, controllers, path in memberships:
        if not controllers:
            mount, limit, usage = "", "memory.max", "memory.current"
        elif "memory" in controllers.split(","):
            mount, limit, usage = "memory", "memory.limit_in_bytes", "memory.usage_in_bytes"
        else:
            continue
        for group in (Path(path), *Path(path).parents):
            folder = root / "sys/fs/cgroup" / mount / str(group).lstrip(os.sep)
            with suppress(OSError, ValueError):  # no such group here, or a limit of "max"
                most, used = (int((folder / name).read_text()) for name in (limit, usage))
                # Cached files count as used, but give way.
                cached = re.findall(r"^(?:in)?active_file (\d+)", (folder / "memory.stat").read_text(), re.MULTILINE)
                yield most - used + sum(map(int, cached))


def bytes_a_row(widths: Mapping[Slot, int], *, in_parts: bool = False) -> int:
    """The most that evaluating a row takes, its own values included, given how many columns each role has."""
    parts = [slot.role for slot in widths]
    models = len({slot.name for slot in widths if slot.role in ("pred", "score", "proba")})
    rankings = sum(width if width > 2 else 1 for slot, width in widths.items() if slot.role in ("score", "proba"))
    many = rankings > models
    if in_parts and "by" not in parts:  # classes are then ranked one at a time
        rankings = min(rankings, models)
    by_row = models > 1 or many or any(part in parts for part in ("cluster", "cost_fp", "cost_fn"))
    a_ranking = 12 + 30 * (WEIGHT in widths or COUNT in widths) + 20 * by_row + 35 * many
    # Labels in several columns are booleans, and scores in several are copied to put the classes in order.
    held = sum(8 + 2 * width if slot.role in ("truth", "pred") else 16 * width - 8 for slot, width in widths.items())
    held += rankings * a_ranking
    return (2 * held + 50 if "by" in parts else held) + (150 if by_row else 12)


class Budget(NamedTuple):
    """`room` is what is left of the limit for rows."""

    limit: int
    room: int

    def rows(self, row_bytes: int) -> int:
        return self.room // row_bytes

    def parts(self, row_bytes: int) -> tuple[int, int]:
        """The rows in a part, and how many parts to work on at once."""
        lanes = max(min(get_threads(), self.room // _LEAST_PART_BYTES), 1)
        # A range of scores can be a third larger than planned, and is copied when its pieces are joined.
        rows = max(self.room // lanes // (2 * row_bytes), 1)
        # A power of two, so that runs in slightly different memory add up in the same order.
        return min(1 << (rows.bit_length() - 1), _MOST_PART_ROWS), lanes


def _limit(given: int | None) -> int:
    return resident() + int(_SHARE_OF_AVAILABLE * available()) if given is None else given


def threads_within(given: int | None) -> int:
    return max(_limit(given) // _LIMIT_A_THREAD, 1)


def check_room_for_results(results: int, limit: int) -> None:
    """Rows can spill, but a report cannot."""
    if (needed := resident() + results * _BYTES_A_RESULT) > limit:
        raise InputError(
            f"The report would hold {results:,} sets of results for segments and classes, which do not fit in "
            f"memory_limit. Raise it to about {1.1 * needed / MEGABYTE:,.0f}MB, or choose coarser segments."
        )


def budget_within(given: int | None, needed: float = inf, parser_bytes: int = 0) -> Budget:
    """Call once the input is open, so that what it takes is counted. `needed` is what all its rows would take."""
    if given is None and needed < _LEAST_PART_BYTES:
        return Budget(0, _UNMEASURED_ROOM)
    used, threads = resident(), get_threads()
    limit = _limit(given)
    working = threads * _RESERVE_A_THREAD + parser_bytes
    reserve = _RESERVE + int(min(working, 4 * needed))
    least = used + reserve + _LEAST_PART_BYTES
    if limit < least and given is not None:
        raise InputError(
            f"memory_limit is {limit / MEGABYTE:,.0f} MB, but it bounds the whole process, which holds "
            f"{used / MEGABYTE:,.0f} MB already and needs room to work. "
            f"Give at least {(least // (10 * MEGABYTE) + 2) * 10}MB."
        )
    return Budget(limit, max(limit - used - reserve, _LEAST_PART_BYTES))
