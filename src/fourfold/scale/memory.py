"""How much memory there is, and how many rows it holds."""

import re
import sys
from collections.abc import Iterator, Mapping
from math import inf
from numbers import Real
from typing import NamedTuple

from fourfold.cgroups import memory_left
from fourfold.errors import InputError, quoted
from fourfold.evaluation.job import Job
from fourfold.evaluation.settings import Settings
from fourfold.evaluation.tables import MOST_CLASSES_IN_A_MATRIX
from fourfold.inputs.batch import Slot
from fourfold.keywords import option
from fourfold.scale.executor import MOST_PART_ROWS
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
# Smaller parts cost more in overhead than they save.
_LEAST_PART_BYTES = 16 * MEGABYTE
# One model's results for one segment or class, while they are being written out as JSON.
_BYTES_A_RESULT = 35_000
# An id or a feature of one row, and its bin.
_BYTES_A_VALUE = 9
# One cell of a confusion matrix: in its array, in a list, and as JSON text on its way out.
_BYTES_A_CELL = 32
# One bootstrap replicate of one value, in its batch and again when the batches are joined.
_BYTES_A_REPLICATE = 16
# How many of the usual metrics are resampled at once: in all, and for each class.
_USUAL_METRICS, _USUAL_CLASS_METRICS = 20, 5
# The room assumed for a job so small that measuring memory would slow it.
_UNMEASURED_ROOM = 1000 * MEGABYTE


def read_size(given: object) -> int:
    """Return a size in bytes, from a number or from text such as 1GB or 512MiB."""
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]*)\s*", given.lower()) if isinstance(given, str) else None
    size = float(match[1]) * _UNITS.get(match[2], 0) if match else given
    if isinstance(size, bool) or not isinstance(size, Real) or not 1 <= float(size) < 2**63:
        raise InputError(
            f"{option('memory_limit')} is {quoted(given)}. Give a number of bytes, or a size such as '1GB'."
        )
    return int(float(size))


def resident() -> int:
    """Return the bytes of memory that this process holds."""
    import psutil

    return int(psutil.Process().memory_info().rss)


def available() -> int:
    """Return the bytes that this process could still take: of the machine, in its container and under `ulimit`."""
    import psutil

    return min([int(psutil.virtual_memory().available), *memory_left(), *_left_under_ulimit()])


def _left_under_ulimit() -> Iterator[int]:
    """Yield what is left under `ulimit -v` and `ulimit -d`, which count memory that is reserved but unused too."""
    if sys.platform == "linux":
        import resource

        import psutil

        used = psutil.Process().memory_info()
        for kind, taken in ((resource.RLIMIT_AS, used.vms), (resource.RLIMIT_DATA, used.data)):
            if (most := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                yield max(most - taken, 0)


def bytes_a_row(widths: Mapping[Slot, int], *, in_parts: bool = False) -> int:
    """Estimate the most that evaluating a row takes, its own values included, from each slot's number of columns."""
    columns = [(slot.kind, width) for slot, width in widths.items() if slot.content != "values"]
    carried = _BYTES_A_VALUE * (len(widths) - len(columns))
    roles = [role for role, _ in columns]
    models = len({slot.name for slot in widths if slot.kind.scope == "model"})
    segmented = any(role.scope == "many" for role in roles)
    weighted = any(role.content in ("amounts", "counts") and not role.or_number for role in roles)
    rankings = sum(width if width > 2 else 1 for role, width in columns if role.holds_scores)
    multiclass = rankings > models
    if in_parts and not segmented:  # models and classes are then ranked one at a time
        rankings = min(rankings, 1)
    # Clusters and a price for each row need each row's place in a ranking, as comparisons do.
    placed = any(role.or_number or (role.content == "keys" and role.scope == "job") for role in roles)
    by_row = models > 1 or multiclass or placed
    a_ranking = 12 + 30 * weighted + 20 * by_row + 35 * multiclass
    held = sum(role.bytes_a_row(width) for role, width in columns) + rankings * a_ranking
    # A part looks its rows' influences up, and needs none of the tables that finding them in memory does.
    working = 12 if not by_row else 24 if in_parts and not (placed or segmented) else 150
    return carried + (2 * held + 50 if segmented else held) + working


class Budget(NamedTuple):
    """A memory limit, and the `room` that is left of it for rows, both in bytes."""

    limit: int
    room: int

    def rows(self, row_bytes: int) -> int:
        """Return how many rows fit."""
        return self.room // row_bytes

    def parts(self, row_bytes: int) -> tuple[int, int]:
        """Return the rows in a part, and how many parts to work on at once."""
        lanes = max(min(get_threads(), self.room // _LEAST_PART_BYTES), 1)
        # A range of scores can be a third larger than planned, and is copied when its pieces are joined.
        rows = max(self.room // lanes // (2 * row_bytes), 1)
        # A power of two, so that runs in slightly different memory add up in the same order.
        return min(1 << (rows.bit_length() - 1), MOST_PART_ROWS), lanes


def _limit(given: int | None) -> int:
    return resident() + int(_SHARE_OF_AVAILABLE * available()) if given is None else given


def threads_within(given: int | None) -> int:
    """Return the most threads that a memory limit allows. None stands for the default limit."""
    return max(_limit(given) // _LIMIT_A_THREAD, 1)


def check_room_for_report(job: Job, settings: Settings, given: int | None) -> None:
    """Refuse a job whose results would pass the memory limit. Rows can go to disk, but results cannot."""
    summary = next(iter(job.models.values()))
    classes, models = len(summary.classes.labels), len(job.models)
    if settings.confidence.interval == "bootstrap":
        named = len(settings.metrics or ())
        values = (named or _USUAL_METRICS) + classes * (named or _USUAL_CLASS_METRICS)
        at_once = min(len(job.segments), get_threads()) or 1
        replicates = _BYTES_A_REPLICATE * settings.confidence.resamples * values * at_once
        if given is not None or replicates > _LEAST_PART_BYTES:
            what = f"The bootstrap would hold {settings.confidence.resamples:,} replicates of {values:,} values"
            _check_room(replicates + _RESERVE, _limit(given), what, f"lower {option('resamples')}")
    if given is not None:
        # Each model has its own results, and each but the first has its differences too.
        results = (len(job.segments) + classes) * (2 * models - 1)
        has_matrix = summary.task == "multiclass" and classes <= MOST_CLASSES_IN_A_MATRIX
        cells = has_matrix * models * (1 + len(job.segments)) * classes**2
        what = f"The report would hold {results:,} sets of results for segments and classes"
        remedy = "choose coarser segments" if len(job.segments) > classes else "merge some classes"
        _check_room(results * _BYTES_A_RESULT + cells * _BYTES_A_CELL, given, what, remedy)


def _check_room(size: int, limit: int, what: str, remedy: str) -> None:
    if (needed := resident() + size) > limit:
        raise InputError(
            f"{what}, which do not fit in {limit / MEGABYTE:,.0f} MB. "
            f"Raise {option('memory_limit')} to about {1.1 * needed / MEGABYTE:.0f}MB, or {remedy}."
        )


def budget_within(given: int | None, needed: float = inf, parser_bytes: int = 0) -> Budget:
    """Work out the room for rows, of which all would take `needed`. Call it once the input is open, to count that."""
    if given is None and needed < _LEAST_PART_BYTES:
        return Budget(0, _UNMEASURED_ROOM)
    used, threads = resident(), get_threads()
    limit = _limit(given)
    working = threads * _RESERVE_A_THREAD + parser_bytes
    reserve = _RESERVE + int(min(working, 4 * needed))
    least = used + reserve + _LEAST_PART_BYTES
    if limit < least and given is not None:
        raise InputError(
            f"{option('memory_limit')} is {limit / MEGABYTE:,.0f} MB, but it bounds the whole process, which holds "
            f"{used / MEGABYTE:,.0f} MB already and needs room to work. "
            f"Give at least {(least // (10 * MEGABYTE) + 2) * 10}MB."
        )
    return Budget(limit, max(limit - used - reserve, _LEAST_PART_BYTES))
