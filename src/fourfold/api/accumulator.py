"""`Accumulator`: evaluation a batch at a time."""

import threading
from typing import Any, Self, Unpack

from fourfold.accumulate.buffer import BatchBuffer
from fourfold.accumulate.state_file import Saved, damaged, write_state
from fourfold.api import kept
from fourfold.api.locating import names_files
from fourfold.api.options import Caller, Options, settings_of
from fourfold.api.reports import Report, as_report
from fourfold.api.states import load_state, state_paths
from fourfold.api.total import READING_OPTIONS, Total, job_of, rows_in_memory, total_of_files
from fourfold.errors import InputError
from fourfold.evaluation.assess import assess
from fourfold.inputs.batch import Batch
from fourfold.output import PathName
from fourfold.types import ArrayLike

_OF_ROWS = {"y_true", "y_pred", "y_score", "y_proba", "sample_weight", "count", "by", "cluster", "cost_fp", "cost_fn"}
_OF_UPDATE = frozenset({*_OF_ROWS, "data", "missing", *READING_OPTIONS})


class Accumulator:
    """Collects batches, and reports what `evaluate` would on all their rows. Nothing is binned or sampled.

    It takes the settings of `evaluate`, such as `pos_label`, `labels` and `threshold`. Threads may share
    one, and it can be pickled. docs/accumulator.md has more.

    >>> import fourfold as ff
    >>> total = ff.Accumulator(pos_label="sick")
    >>> total.update(["healthy", "healthy"], y_score=[0.1, 0.6])
    >>> total.update(["sick", "sick"], y_score=[0.4, 0.9])
    >>> len(total), total.report()["roc_auc"].value
    (4, 0.75)
    """

    _total: Total
    _waiting: BatchBuffer | None
    _lock: threading.Lock

    def __init__(self, **settings: Unpack[Options]) -> None:
        self._start(Total(kept.keep(settings)))

    def update(self, y_true: ArrayLike = None, y_pred: ArrayLike = None, **rows: Unpack[Options]) -> None:
        """Add a copy of some rows, given as to `evaluate`. A batch that is refused changes nothing.

        >>> import fourfold as ff
        >>> total = ff.Accumulator()
        >>> total.update("label", "guess", by="site", data={"label": [0, 1], "guess": [1, 1], "site": ["a", "b"]})
        >>> [(group.by, group["accuracy"].value) for group in total.report().groups]
        [({'site': 'a'}, 0.0), ({'site': 'b'}, 1.0)]
        """
        given: Any = rows
        given["y_true"] = y_true
        if y_pred is not None:
            given["y_pred"] = y_pred
        with self._lock:
            if self._waiting is None or not self._waiting.offer(given):
                self._check_and_add({name: value for name, value in given.items() if value is not None})
            elif self._waiting.full:
                self._settled()

    def merge(self, other: "Accumulator") -> Self:
        """Add the rows of another with the same settings and inputs, which stays as it is. Returns this one.

        >>> import fourfold as ff
        >>> first, second = ff.Accumulator(), ff.Accumulator()
        >>> first.update([0, 0], [0, 1])
        >>> second.update([1, 1], [1, 1])
        >>> first.merge(second).report()["accuracy"].value
        0.75
        """
        if not isinstance(other, Accumulator):
            raise InputError(f"Cannot merge a {type(other).__name__}. Give an Accumulator; load reads a saved one.")
        if other is self:
            raise InputError("Merging an accumulator with itself would count its rows twice. Merge only the others.")
        theirs = other._saved()  # before taking our lock, or two threads merging both ways would wait for ever
        with self._lock:
            self._settled().merge(theirs)
            self._watch()
        return self

    def report(self, **settings: Unpack[Options]) -> Report:
        """Report on the rows so far. Settings given here replace the constructor's, for this report only.

        >>> import fourfold as ff
        >>> total = ff.Accumulator(threshold=0.5)
        >>> total.update([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9])
        >>> total.report()["recall"].value, total.report(threshold=0.3)["recall"].value
        (0.5, 1.0)
        """
        for name, value in settings.items():
            if value is not None and name in Options.__annotations__.keys() - kept.SETTINGS | {"missing"}:
                raise InputError(f"{name} is about reading rows, and they have been read. Leave it out of report.")
            if name in kept.SETTINGS and not kept.is_setting(name, value):
                raise InputError(f"A {name} for each row comes with the rows. Pass it to update.")
        job, checked = job_of(self._saved(), settings)
        return as_report(assess(job, "", checked).findings)

    def reset(self) -> None:
        """Forget the rows, and keep the settings.

        >>> import fourfold as ff
        >>> total = ff.Accumulator()
        >>> total.update([0, 1], [0, 1])
        >>> total.reset()
        >>> len(total)
        0
        """
        with self._lock:
            self._total, self._waiting = Total(self._total.settings), None

    def save(self, path: PathName) -> None:
        """Write the rows and settings to a file, whole or not at all. `fourfold report` reads such files too.

        >>> import os, tempfile, fourfold as ff
        >>> total = ff.Accumulator()
        >>> total.update([0, 1, 1], [0, 1, 0])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     total.save(path := os.path.join(folder, "shard.ffstate"))
        ...     ff.Accumulator.load(path).report()["recall"].value
        0.5
        """
        saved = self._saved()
        kept.check_savable(saved.settings)
        write_state(path, saved)

    @classmethod
    def load(cls, path: PathName) -> Self:
        """Read what `save` or ``--save-state`` wrote. Nothing in the file is run.

        >>> import fourfold as ff
        >>> ff.Accumulator.load("absent.ffstate")
        Traceback (most recent call last):
        fourfold.errors.InputError: Cannot read absent.ffstate: No such file or directory.
        """
        loaded, saved = cls.__new__(cls), load_state(path)
        try:
            loaded.__setstate__(saved)
        except InputError as error:
            raise damaged(path, error) from error
        return loaded

    @property
    def nbytes(self) -> int:
        """The memory that the rows take, without one copy of each label, segment and cluster id.

        >>> import numpy as np, fourfold as ff
        >>> total = ff.Accumulator()
        >>> total.update(np.arange(100_000) % 2, y_score=np.linspace(0, 1, 100_000))
        >>> total.nbytes
        900000
        """
        with self._lock:
            return self._settled().state.nbytes

    def __len__(self) -> int:
        with self._lock:
            return self._settled().state.rows

    def __repr__(self) -> str:
        settings = "".join(f", {name}={value!r}" for name, value in self._total.settings.items())
        return f"<Accumulator: {len(self):,} rows{settings}>"

    def __getstate__(self) -> Saved:
        return self._saved()

    def __setstate__(self, saved: Saved) -> None:
        total = Total({})
        total.merge(saved)
        self._start(total)

    def _start(self, total: Total) -> None:
        self._total, self._lock = total, threading.Lock()
        self._watch()

    def _watch(self) -> None:
        """Screen the next batches by what the total now holds."""
        schema = self._total.state.schema
        self._waiting = BatchBuffer(schema, self._total.class_spec) if schema.shapes else None

    def _settled(self) -> Total:
        """The total with every waiting row in it."""
        self._total.add(Batch({}) if self._waiting is None else self._waiting.drain())
        return self._total

    def _saved(self) -> Saved:
        with self._lock:
            return self._settled().saved()

    def _check_and_add(self, given: dict[str, Any]) -> None:
        if "missing" in given or not given.keys() <= _OF_UPDATE:
            settings_of({name: given[name] for name in given.keys() - (_OF_UPDATE - {"missing"})}, Caller())
        for name, value in given.items():
            if name not in _OF_UPDATE or (name != "missing" and kept.is_setting(name, value)):
                remedy = "Pass it to Accumulator or to report." if name in kept.SETTINGS else "Leave it out."
                raise InputError(f"{name} does not describe a batch. {remedy}")
        total = self._settled()
        drop = given.get("missing", total.settings.get("missing")) == "drop"
        if not names_files(given.get("data")):
            total.add(*rows_in_memory(given, drop=drop))
        elif states := state_paths(given["data"]):
            raise InputError(f"{states[0]} is a saved state. Add it with merge(Accumulator.load(path)).")
        else:
            read = total_of_files(given, total.settings, Caller(), drop=drop).saved()
            total.add(read.batch, read.source)
        self._watch()
