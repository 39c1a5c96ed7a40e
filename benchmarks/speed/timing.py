"""Timing one case: the best of several runs, with ours and the peers taking turns."""

import gc
import os
import subprocess
import sys
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

HEADER = "| Work | Rows | fourfold | Fastest peer | Ratio | Target | Peak memory |\n|---|--:|--:|---|--:|--:|--:|"
_SECONDS_EACH = 0.1
# The time and the answer of each slow peer, since several cases may share it.
_SLOW_PEERS = WeakKeyDictionary()


@dataclass
class Case:
    """Each contender returns a number, and all must agree unless `tolerance` is None.

    `target` is how many times as fast as the fastest peer we mean to be. A case also passes within 1.5
    times `one_pass`, which reads its input once.
    """

    name: str
    rows: int
    ours: Callable
    peers: dict[str, Callable]
    target: float
    tolerance: float | None = 1e-9
    one_pass: Callable | None = None
    part: str = ""


class Result(NamedTuple):
    name: str
    rows: int
    seconds: float
    peer: str
    peer_seconds: float
    target: float
    met: bool
    peak_bytes: int
    peer_peak_bytes: int
    part: str

    @property
    def ratio(self):
        return self.peer_seconds / self.seconds

    def rounded(self):
        return [f"{each:.3g}" if isinstance(each, float) else each for each in self]

    @classmethod
    def parsed(cls, texts):
        """The inverse of `rounded`."""
        return cls(
            *(
                text == "True" if kind is bool else kind(text)
                for kind, text in zip(cls.__annotations__.values(), texts, strict=True)
            )
        )

    def shown_ratio(self):
        """Bold if it misses the target."""
        text = f"{self.ratio:,.{3 if self.ratio < 0.1 else 2 if self.ratio < 2 else 1 if self.ratio < 100 else 0}f}x"
        return text if self.met else f"**{text}**"

    def line(self, *other_runs):
        """A row under `HEADER`. The ratios of the same case in other runs follow its own."""
        memory = _size(self.peak_bytes) + (f" (peer {_size(self.peer_peak_bytes)})" if self.peer_peak_bytes else "")
        cells = self.name, f"{self.rows:,}", _time(self.seconds), f"{self.peer} {_time(self.peer_seconds)}"
        ratios = [each.shown_ratio() for each in (self, *other_runs)]
        return f"| {' | '.join([*cells, *ratios])} | {self.target:.2g}x | {memory} |"


class Process:
    """A whole Python process as a contender. `read` finds its number in what it prints."""

    def __init__(self, *arguments, read=float):
        self.arguments, self.read, self.peak_bytes = [sys.executable, *map(str, arguments)], read, 0

    def __call__(self):
        return self.read(subprocess.run(self.arguments, capture_output=True, text=True, check=True).stdout)

    def peak(self):
        # A child's peak counts its parent's at the time of the fork, so a small process stands between.
        code = (
            "import resource, subprocess, sys; subprocess.run(sys.argv[1:], capture_output=True); "
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        peak = int(subprocess.check_output([sys.executable, "-c", code, *self.arguments]))
        return peak * (1 if os.uname().sysname == "Darwin" else 1024)


def measure(case):
    contenders = {"": case.ours, **case.peers, **({"one pass": case.one_pass} if case.one_pass else {})}
    best, answers = {}, {}
    for name, run in contenders.items():
        best[name], answers[name] = _SLOW_PEERS.get(run) or _once(run)
    if case.tolerance is not None:
        for name in case.peers:
            np.testing.assert_allclose(answers[name], answers[""], atol=case.tolerance, err_msg=f"{case.name}: {name}")
    # A slow peer that is far behind another cannot become the fastest, so it need not run again.
    fastest = min(best[name] for name in case.peers)
    again = {
        name: run
        for name, run in contenders.items()
        if name not in case.peers or (best[name] < max(2 * fastest, 0.3) and run not in _SLOW_PEERS)
    }
    for turn in range(3):
        for name, run in again.items():
            if best[name] < ((10, 1, 0.2) if name in case.peers else (3, 1, 1))[turn]:
                repeats = min(max(int(_SECONDS_EACH / 3 / best[name]), 1), 300)
                best[name] = min(best[name], *(_once(run)[0] for _ in range(repeats)))
    _SLOW_PEERS.update({run: (best[name], answers[name]) for name, run in case.peers.items() if best[name] > 0.2})
    peer = min(case.peers, key=best.get)
    met = best[peer] >= case.target * best[""] or best[""] <= 1.5 * best.get("one pass", 0)
    theirs = case.peers[peer].peak() if isinstance(case.peers[peer], Process) else 0
    return Result(
        case.name, case.rows, best[""], peer, best[peer], case.target, met, _peak(case.ours), theirs, case.part
    )


def _once(run):
    start = perf_counter()
    answer = run()
    return perf_counter() - start, answer


def _peak(run):
    """Of a process, its resident memory; of a call, what it allocates beyond its input."""
    if isinstance(run, Process):
        return run.peak()
    gc.collect(0)
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _time(seconds):
    value, unit = (
        (seconds, "s") if seconds >= 1 else (seconds * 1e3, "ms") if seconds >= 1e-3 else (seconds * 1e6, "µs")
    )
    return f"{value:.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def _size(size):
    return f"{size / 1e6:.0f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"
