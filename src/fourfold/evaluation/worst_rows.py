"""Listing single rows: a model's most confident errors, and the rows on which it parts from a baseline."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import repeat
from numbers import Integral
from typing import Literal, TypeAlias

import numpy as np

from fourfold.errors import InputError, quoted
from fourfold.evaluation.plan import Plan
from fourfold.inputs.encoding import plain_label
from fourfold.inputs.rows import ANSWERED, Rows
from fourfold.inputs.table import Categorical, Matrix, Values
from fourfold.keywords import option
from fourfold.types import Array

RowKind: TypeAlias = Literal["errors", "disagreements"]
# Rows as plain data: the values of each column, by its name.
Listing: TypeAlias = dict[str, list[object]]


def check_row_count(count: object, name: str) -> int:
    """Return how many rows to list, or refuse it under this `name`."""
    if isinstance(count, bool) or not isinstance(count, Integral) or int(count) < 1:
        raise InputError(f"{name} is {quoted(count)}. Give how many rows to list, such as 20.")
    return int(count)


@dataclass(frozen=True)
class RowLister:
    """A job's rows. Without `ids` they are named by position, counting from 0."""

    model: Plan
    baseline: Plan | None
    id_name: str
    ids: Values | None
    features: Mapping[str, Values]

    def worst(self, count: int, kind: RowKind | None = None, *, with_features: bool = False) -> Listing:
        """The worst rows first. With a baseline, those are by default the disagreements."""
        if kind not in (None, "errors", "disagreements"):
            raise InputError(f"kind is {quoted(kind)}. Give 'errors' or 'disagreements'.")
        if kind == "disagreements" and self.baseline is None:
            raise InputError(f"Disagreements need two models. Pass the other one as {option('baseline')}.")
        rows, badness = _rows_of(self.model), _badness(self.model)
        if self.baseline is None or kind == "errors":
            eligible, keys = _differ(rows.predicted, rows.truth), [badness]
        else:
            old = _rows_of(self.baseline)
            eligible, keys = _differ(rows.predicted, old.predicted), [badness - _badness(self.baseline)]
            if eligible is not None:  # the rows that the model broke come first, and those that it mended last
                keys.append(_wrong_labels(rows) - _wrong_labels(old))
        among = np.arange(len(rows)) if eligible is None else eligible.nonzero()[0]
        at = among[np.lexsort([-key[among] for key in keys])[:count]]
        listing: Listing = {self.id_name: at.tolist() if self.ids is None else _cells(self.ids, at)}
        listing |= {"truth": _labels(rows, rows.truth[at]), **_outputs(self.model, at, "")}
        if self.baseline is not None:
            listing |= _outputs(self.baseline, at, "baseline_")
        for name, values in self.features.items() if with_features else ():
            listing[name + " (feature)" * (name in listing)] = _cells(values, at)
        return listing


def _rows_of(plan: Plan) -> Rows:
    return plan.summary.in_memory().rows


def _differ(first: Array | None, second: Array | None) -> Array | None:
    """Which rows have different labels. None without predictions, when every row may be listed."""
    return None if first is None or second is None else _differences(first, second) > 0


def _differences(first: Array, second: Array) -> Array:
    unlike = first != second
    return np.asarray(unlike if unlike.ndim == 1 else np.ravel(unlike.sum(axis=1)), np.int32)


def _wrong_labels(rows: Rows) -> Array:
    assert rows.predicted is not None
    return _differences(rows.truth, rows.predicted)


def _badness(plan: Plan) -> Array:
    """How sure the model was of something other than the truth: the probability that it gave, if it gave one."""
    rows, threshold = _rows_of(plan), plan.summary.threshold
    if rows.scores is None:
        return _wrong_labels(rows).astype(float)
    if rows.task == "multiclass":
        own, others = rows.scores[np.arange(len(rows)), rows.truth], np.where(rows.outcomes(), -np.inf, rows.scores)
        return np.asarray(others.max(1) - (0 if plan.probabilities else own))
    if plan.probabilities or threshold is not None:
        lead = rows.scores.astype(float) - (0.5 if plan.probabilities else threshold)
    else:
        lead = rows.scores.argsort(0).argsort(0) / len(rows) - 0.5
    wrongly = np.where(rows.outcomes() if rows.truth.ndim > 1 else rows.truth, -lead, lead)
    return wrongly if wrongly.ndim == 1 else np.asarray(wrongly.max(1))


def _outputs(plan: Plan, at: Array, prefix: str) -> Listing:
    """The predictions, with None for an abstention, and the score: of the positive class, or the highest of many."""
    rows, listing = _rows_of(plan).take(at), Listing()
    if rows.predicted is not None:
        given = zip(_labels(rows, rows.predicted), rows.side.get(ANSWERED, repeat(True)), strict=False)
        listing[f"{prefix}predicted"] = [label if answered else None for label, answered in given]
    if rows.scores is not None and rows.task != "multilabel":
        scores = rows.scores if rows.task == "binary" else rows.scores.max(1)
        listing[f"{prefix}score"] = list(map(plan.settings.oriented, scores.tolist()))
    return listing


def _labels(rows: Rows, codes: Array) -> list[object]:
    labels, positive = rows.classes.labels, rows.classes.positive
    if codes.ndim > 1:
        flags = codes if isinstance(codes, np.ndarray) else codes.toarray()
        return [", ".join(str(labels[index]) for index in row.nonzero()[0]) for row in flags]
    return [labels[code if positive is None else positive if code else 1 - positive] for code in codes.tolist()]


def _cells(values: Values, at: Array) -> list[object]:
    """Some rows' values, all of one type, as a frame's column must be."""
    assert not isinstance(values, Matrix)
    own = map(values.values.__getitem__, values.codes[at]) if isinstance(values, Categorical) else values[at]
    cells = list(map(plain_label, own))
    kinds = set(map(type, cells)) - {type(None)}
    if len(kinds) < 2:
        return cells
    shared = float if kinds == {int, float} else str
    return [None if cell is None else shared(cell) for cell in cells]
