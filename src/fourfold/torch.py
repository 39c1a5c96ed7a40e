"""A torchmetrics metric over an `Accumulator`, for a MetricCollection or Lightning."""

from math import nan
from typing import Any

from fourfold.accumulate.state_file import Snapshot
from fourfold.api.accumulator import Accumulator
from fourfold.api.jobs import report_on_snapshot, values_in_snapshot
from fourfold.columns import OUTPUT_ROLES
from fourfold.errors import InputError, listed, quoted
from fourfold.evaluation.options import Interval, Options
from fourfold.evaluation.report import Report
from fourfold.evaluation.scalars import as_scalars
from fourfold.inputs.batch import TRUTH, Slot
from fourfold.inputs.table import Matrix, array_of
from fourfold.inputs.validation import all_within, first_off_one
from fourfold.metrics.catalogue import MetricLike
from fourfold.types import ArrayLike

try:
    import torch
    import torchmetrics
except ImportError as error:
    raise ImportError("fourfold.torch needs PyTorch and torchmetrics: pip install 'fourfold[torch]'") from error

_OUTPUTS = tuple(role.keyword for role in OUTPUT_ROLES)


class Metric(torchmetrics.Metric):  # type: ignore[misc]
    """Collects batches, and computes exactly what `evaluate` would on the rows of all processes.

    Parameters
    ----------
    metric
        One metric, which makes `compute` give a single tensor. Without it, `compute` gives a dict of them.
    outputs
        What `preds` holds: 'y_logits', 'y_proba', 'y_score' or 'y_pred'. By default, as in torchmetrics, integers
        are labels, and floats are logits unless all of them, in every batch, are probabilities.
    prefix
        The start of each name in the dict, such as 'val/'.
    sync_on_compute, process_group
        As in torchmetrics: whether to gather the other processes' rows, and which processes those are.
    options
        The keywords of `Accumulator`.
    """

    is_differentiable = False

    def __init__(
        self,
        metric: MetricLike | None = None,
        *,
        outputs: str | None = None,
        prefix: str = "",
        sync_on_compute: bool = True,
        process_group: object = None,
        **options: Any,
    ) -> None:
        super().__init__(sync_on_compute=sync_on_compute, process_group=process_group)
        if outputs not in (None, *_OUTPUTS):
            raise InputError(f"outputs is {quoted(outputs)}. Give one of {listed(_OUTPUTS)}.")
        if metric is not None and "metrics" in options:
            raise InputError("Give one metric for a single value, or metrics for a dict of them, not both.")
        self._options = options if metric is None else {**options, "metrics": metric}
        self._outputs, self._prefix, self._is_single = outputs, prefix, metric is not None
        self._accumulator = Accumulator(**self._options)
        self._may_be_logits = False

    def update(self, preds: ArrayLike = None, target: ArrayLike = None, **rows: ArrayLike) -> None:
        """Add a batch: as ``(preds, target)``, in torchmetrics' order, or by the keywords of `Accumulator.update`."""
        self._accumulator.update(**self._keywords(preds, target, rows))

    def forward(self, preds: ArrayLike = None, target: ArrayLike = None, **rows: ArrayLike) -> Any:
        """Add a batch, and return the values on it alone. They are NaN, or absent, if it alone allows no report."""
        self.update(preds, target, **rows)
        alone = Accumulator(**self._options)
        try:
            alone.update(**self._keywords(preds, target, rows))
            values = self._tensors(alone.__getstate__())
        except InputError:
            values = torch.tensor(nan, dtype=torch.float64) if self._is_single else {}
        self._forward_cache = values
        return values

    def compute(self) -> Any:
        """The values on all the rows so far, as float64 tensors. Every process must call it."""
        return self._tensors(self._gathered())

    def report(self) -> Report:
        """The full report on all the rows so far, with its intervals. Every process must call it."""
        return report_on_snapshot(*self._as_meant(self._gathered()))

    def reset(self) -> None:
        """Forget the rows."""
        super().reset()
        self._accumulator.reset()
        self._may_be_logits = False

    def _keywords(self, preds: ArrayLike, target: ArrayLike, rows: dict[str, ArrayLike]) -> dict[str, ArrayLike]:
        if target is None:  # the outputs come by keyword, so a first argument is the truth
            return rows if preds is None else {"y_true": preds, **rows}
        if preds is None:
            return {"y_true": target, **rows}
        outputs = self._outputs
        if outputs is None:
            self._may_be_logits = torch.as_tensor(preds).is_floating_point()
            outputs = "y_score" if self._may_be_logits else "y_pred"
        return {"y_true": target, outputs: preds, **rows}

    def _gathered(self) -> Snapshot:
        """The rows of every process, in the order of their ranks."""
        if not (self.sync_on_compute and self.distributed_available_fn()):
            return self._accumulator.__getstate__()
        parts: list[Any] = [None] * torch.distributed.get_world_size(self.process_group)
        torch.distributed.all_gather_object(parts, (self._accumulator, self._may_be_logits), self.process_group)
        total = Accumulator()
        for accumulator, may_be_logits in parts:
            total.merge(accumulator)
            self._may_be_logits |= may_be_logits  # a process without rows cannot tell
        return total.__getstate__()

    def _as_meant(self, snapshot: Snapshot, interval: Interval | None = None) -> tuple[Snapshot, Options]:
        # An accumulator keeps the catalogue's names, so the user's own spellings are given again.
        overrides = Options(interval=interval, metrics=self._options.get("metrics"))
        return _as_logits_unless_probabilities(snapshot) if self._may_be_logits else snapshot, overrides

    def _tensors(self, snapshot: Snapshot) -> Any:
        scalars = as_scalars(values_in_snapshot(*self._as_meant(snapshot, "none")).items(), self._prefix)
        tensors = {name: torch.tensor(value, dtype=torch.float64) for name, value in scalars.items()}
        return next(iter(tensors.values())) if self._is_single else tensors


def _as_logits_unless_probabilities(snapshot: Snapshot) -> Snapshot:
    columns, slot = dict(snapshot.batch.columns), Slot("score")
    if slot not in columns:
        return snapshot
    scores, multilabel = array_of(columns[slot].values), isinstance(columns[TRUTH].values, Matrix)
    if all_within(scores, 0, 1) and (scores.ndim == 1 or multilabel or first_off_one(scores) is None):
        return snapshot
    columns[Slot("logits")] = columns.pop(slot)._replace(name="preds")
    return snapshot._replace(batch=snapshot.batch._replace(columns=columns))
