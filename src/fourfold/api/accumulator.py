"""The `Accumulator` that users hold. Its rows are kept in `accumulate/`."""

from collections.abc import Sequence
from functools import wraps
from typing import Any, Literal, Self, cast

from fourfold.accumulate.state import AccumulatorState
from fourfold.accumulate.state_file import Snapshot, write_state
from fourfold.api import jobs, states
from fourfold.api.calls import Data
from fourfold.api.parameters import Function, documented
from fourfold.api.request import parse_request
from fourfold.errors import InputError
from fourfold.evaluation.naming import SegmentLike
from fourfold.evaluation.options import Constraints, Interval, Labels, Metrics, OnMissing, Options, Renames, Threshold
from fourfold.evaluation.report import Report
from fourfold.inputs.bins import BinsLike
from fourfold.inputs.options import Task
from fourfold.metrics.catalogue import MetricLike
from fourfold.output import PathName
from fourfold.types import ArrayLike, Label

# The default of an option that stays as the constructor set it, since None unsets it.
_KEEP: Any = ...


def _buffered(update: Function) -> Function:
    """Offer a batch to the buffer first, which takes small plain ones in less time than parsing a request would."""

    @wraps(update)
    def offer_first(self: "Accumulator", y_true: ArrayLike = None, y_pred: ArrayLike = None, **rows: Any) -> None:
        rows["y_true"] = y_true
        if y_pred is not None:
            rows["y_pred"] = y_pred
        if not self._state.offer(rows) and not states.offer_reduced(self._state, rows):
            update(self, **rows)

    return cast(Function, offer_first)


class Accumulator:
    """Collects batches, and reports what `evaluate` would on all their rows. Nothing is binned or sampled.

    Threads may share one, and it can be pickled to pass between processes. docs/accumulator.md has more.

    >>> import fourfold as ff
    >>> total = ff.Accumulator(pos_label="sick")
    >>> total.update(["healthy", "healthy"], y_score=[0.1, 0.6])
    >>> total.update(["sick", "sick"], y_score=[0.4, 0.9])
    >>> len(total), total.report()["roc_auc"].value
    (4, 0.75)
    """

    @documented("It is about rows. Pass it to update.")
    def __init__(
        self,
        *,
        pos_label: Label | None = None,
        labels: ArrayLike = None,
        threshold: Threshold | None = None,
        lower_is_positive: bool | None = None,
        metrics: Metrics | None = None,
        background: Labels | None = None,
        beta: float | None = None,
        cost_fp: float | None = None,
        cost_fn: float | None = None,
        costs: ArrayLike = None,
        maximize: MetricLike | None = None,
        subject_to: Constraints | None = None,
        cautious: bool | None = None,
        prevalence: float | None = None,
        confidence_level: float | None = None,
        interval: Interval | None = None,
        resamples: int | None = None,
        random_state: int | None = None,
        keep: Literal["labels"] | None = None,
        task: Task | None = None,
        class_axis: int | None = None,
        bins: BinsLike | None = None,
        reference: SegmentLike | None = None,
        ignore: Labels | None = None,
        abstain: Labels | None = None,
        recode: Renames | None = None,
        label_separator: str | None = None,
        missing: OnMissing | None = None,
        memory_limit: int | str | None = None,
        spill_dir: PathName | None = None,
    ) -> None:
        """Start with no rows, and with the options of the reports to come.

        >>> import fourfold as ff
        >>> ff.Accumulator(threshold=0.3)
        <Accumulator: 0 rows, threshold=0.3>
        """
        request = parse_request(locals())
        self._state = AccumulatorState(states.options_alone(request), request.resources)

    @_buffered
    @documented(
        "It does not describe a batch. Pass it to Accumulator or to report.",
        cost_fp="The price of a false alarm in each row.",
        cost_fn="The price of a miss in each row.",
        row_id="Names the rows. It is not kept, so that identical rows can still be pooled.",
    )
    def update(
        self,
        y_true: ArrayLike = None,
        y_pred: ArrayLike = None,
        *,
        y_score: ArrayLike = None,
        y_proba: ArrayLike = None,
        y_logits: ArrayLike = None,
        y_confidence: ArrayLike = None,
        correct: ArrayLike = None,
        data: Data = None,
        sample_weight: ArrayLike = None,
        count: ArrayLike = None,
        cluster: ArrayLike = None,
        fold: ArrayLike = None,
        repeat: ArrayLike = None,
        within: ArrayLike = None,
        by: ArrayLike = None,
        row_id: ArrayLike = None,
        cost_fp: ArrayLike = None,
        cost_fn: ArrayLike = None,
        missing: OnMissing | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        header: bool | None = None,
        join: PathName | Sequence[PathName] | None = None,
        on: str | None = None,
        in_order: bool | None = None,
        unmatched: OnMissing | None = None,
        spill_dir: PathName | None = None,
    ) -> None:
        """Add a copy of some rows, given as to `evaluate`. A batch that is refused changes nothing.

        >>> import fourfold as ff
        >>> total = ff.Accumulator()
        >>> total.update("label", "guess", by="site", data={"label": [0, 1], "guess": [1, 1], "site": ["a", "b"]})
        >>> [(group.by, group["accuracy"].value) for group in total.report().groups]
        [({'site': 'a'}, 0.0), ({'site': 'b'}, 1.0)]
        """
        states.add_rows(self._state, parse_request(locals()))

    @documented("It is about reading rows, and they have been read. Leave it out.")
    def report(
        self,
        *,
        pos_label: Label | None = _KEEP,
        labels: ArrayLike = _KEEP,
        threshold: Threshold | None = _KEEP,
        lower_is_positive: bool | None = _KEEP,
        metrics: Metrics | None = _KEEP,
        background: Labels | None = _KEEP,
        beta: float | None = _KEEP,
        cost_fp: float | None = _KEEP,
        cost_fn: float | None = _KEEP,
        costs: ArrayLike = _KEEP,
        maximize: MetricLike | None = _KEEP,
        subject_to: Constraints | None = _KEEP,
        cautious: bool | None = _KEEP,
        prevalence: float | None = _KEEP,
        confidence_level: float | None = _KEEP,
        interval: Interval | None = _KEEP,
        resamples: int | None = _KEEP,
        random_state: int | None = _KEEP,
        reference: SegmentLike | None = _KEEP,
    ) -> Report:
        """Report on the rows so far. Options given here replace the constructor's for this report; None unsets one.

        >>> import fourfold as ff
        >>> total = ff.Accumulator(threshold=0.5)
        >>> total.update([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9])
        >>> total.report()["recall"].value, total.report(threshold=0.3)["recall"].value
        (0.5, 1.0)
        """
        given = {name: value for name, value in locals().items() if value is not _KEEP}
        unset = [name for name, value in given.items() if value is None]
        return jobs.report_on_state(self._state, states.options_alone(parse_request(given)), unset)

    def merge(self, other: "Accumulator") -> Self:
        """Add the rows of `other`, which has the same options and inputs and stays as it is. Returns this one.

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
        self._state.merge(other._state.snapshot())
        return self

    def reset(self) -> None:
        """Forget the rows, and keep the options.

        >>> import fourfold as ff
        >>> total = ff.Accumulator()
        >>> total.update([0, 1], [0, 1])
        >>> total.reset()
        >>> len(total)
        0
        """
        self._state.clear()

    def save(self, path: PathName) -> None:
        """Write the rows and options to the file at `path`, whole or not at all. `fourfold report` reads it too.

        >>> import os, tempfile, fourfold as ff
        >>> total = ff.Accumulator()
        >>> total.update([0, 1, 1], [0, 1, 0])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     total.save(path := os.path.join(folder, "shard.ffstate"))
        ...     ff.Accumulator.load(path).report()["recall"].value
        0.5
        """
        write_state(path, self._state.snapshot())

    @classmethod
    def load(cls, path: PathName) -> Self:
        """Read the file at `path`, which `save` or ``--save-state`` wrote. Nothing in it is run.

        >>> import fourfold as ff
        >>> ff.Accumulator.load("absent.ffstate")
        Traceback (most recent call last):
        fourfold.errors.InputError: Cannot read absent.ffstate: No such file or directory.
        """
        loaded = cls.__new__(cls)
        loaded._state = states.load_state(path)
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
        return self._state.nbytes

    def __len__(self) -> int:
        return self._state.rows

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self._state.options.to_dict().items())
        return f"<Accumulator: {len(self):,} rows{options}>"

    def __getstate__(self) -> Snapshot:
        return self._state.snapshot()

    def __setstate__(self, snapshot: Snapshot) -> None:
        self._state = AccumulatorState(Options())
        self._state.merge(snapshot)
