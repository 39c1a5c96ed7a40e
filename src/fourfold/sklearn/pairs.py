"""True labels beside predicted ones, and their counts for any choice of classes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fourfold.errors import InputError, listed, quoted, warn
from fourfold.sklearn.arrays import SignedWeights, as_frequencies, check_rows, read_weights
from fourfold.sklearn.targets import Target, read_labels, read_target
from fourfold.summaries.confusion import Confusion, Counts, count_confusion, count_indicators
from fourfold.types import ArrayLike, Label


class ClassCounts(NamedTuple):
    """The counts of each class or each row, and whether scikit-learn would return them as integers."""

    counts: Counts
    whole: bool


class LabelPair(NamedTuple):
    """`classes` holds the labels found on either side, sorted; for multilabel rows, the columns' numbers."""

    truth: Target
    predicted: Target
    classes: Sequence[Label]
    weights: SignedWeights | None

    @property
    def signed(self) -> bool:
        return self.weights is not None and self.weights.least < 0

    def confusion(self) -> Confusion:
        truth, predicted = self.truth.among(self.classes), self.predicted.among(self.classes)
        return count_confusion(truth, predicted, len(self.classes), as_frequencies(self.weights))

    def table(self, labels: ArrayLike = None) -> Confusion:
        """Count the confusion among `labels`. Rows with another label on either side are left out."""
        if self.truth.multilabel:
            raise InputError("The labels have several columns. This metric takes one label for each row.")
        table = self.confusion()
        if labels is not None:
            named = read_labels(labels)
            position = {label: index for index, label in enumerate(named)}
            if position.keys().isdisjoint(self.truth.values):
                raise InputError(f"labels names none of the true labels, which are {listed(self.truth.values)}.")
            moves = np.array([position.get(label, -1) for label in self.classes])
            truth, predicted = moves[table.truth], moves[table.predicted]
            kept = (truth >= 0) & (predicted >= 0)
            table = Confusion(len(named), truth[kept], predicted[kept], table.mass[kept], table.squares[kept])
        if table.size == 1:
            warn("There is only one label, so the confusion matrix has a single cell. Name every class in labels.")
        return table

    def counts(self, table: Confusion) -> Counts:
        return _with_remainder(table.counts, table.mass.sum()) if self.signed else table.counts

    def by_class(self, labels: Sequence[Label] | None) -> ClassCounts:
        """Count each of `labels` against the rest, over all rows."""
        if self.truth.multilabel:
            amounts = None if self.weights is None else self.weights.amounts
            counts = count_indicators(*self._columns(labels), amounts)
            return ClassCounts(counts if amounts is None else _with_remainder(counts, amounts.sum()), amounts is None)
        table = self.confusion()
        counts = self.counts(table)
        # scikit-learn's counts turn to floats when no row is right.
        whole = self.weights is None and bool(np.count_nonzero(counts.tp))
        if labels is None or labels == self.classes:
            return ClassCounts(counts, whole)
        cells = np.zeros((4, table.size + 1))  # the last column serves every label that no row has
        cells[:, :-1], cells[3, -1] = counts, table.mass.sum()
        return ClassCounts(Counts(*cells.take(self._positions(labels), 1)), whole)

    def by_row(self, labels: Sequence[Label] | None) -> ClassCounts:
        """Count each row's labels, times its weight."""
        if not self.truth.multilabel:
            raise InputError("Results by sample need multilabel rows, and these have one label each.")
        counts = count_indicators(*self._columns(labels), axis=1)
        if self.weights is None:
            return ClassCounts(counts, True)
        return ClassCounts(Counts(*(cell * self.weights.amounts for cell in counts)), self.weights.integers is not None)

    def _positions(self, labels: Sequence[Label]) -> list[int]:
        # scikit-learn joins the two lists in one array, where 1 and "1" become the same.
        same = not labels or isinstance(labels[0], str) == isinstance(self.classes[0], str)
        position = {label if same else str(label): index for index, label in enumerate(self.classes)}
        return [position.get(label if same else str(label), -1) for label in labels]

    def _columns(self, labels: Sequence[Label] | None) -> tuple[Any, Any]:
        truth, predicted = self.truth.indicators(), self.predicted.indicators()
        if labels is None:
            return truth, predicted
        for label in labels:
            if label not in self.classes:
                last = len(self.classes) - 1
                raise InputError(f"labels holds {quoted(label)}. For multilabel rows give columns, from 0 to {last}.")
        columns = np.array(labels, np.intp)
        return truth[:, columns], predicted[:, columns]


def read_pair(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    sample_weight: ArrayLike,
    *,
    sparse: bool = False,
    names: tuple[str, str] = ("y_true", "y_pred"),
) -> LabelPair:
    truth, predicted = read_target(y_true, names[0], sparse=sparse), read_target(y_pred, names[1], sparse=sparse)
    if truth.codes.shape != predicted.codes.shape:
        check_rows(names[1], predicted.codes, truth.rows)
        raise InputError(
            f"{names[0]} has shape {truth.codes.shape} but {names[1]} has {predicted.codes.shape}. "
            "Give both as one label a row, or both as multilabel matrices of one width."
        )
    if isinstance(truth.values[0], str) != isinstance(predicted.values[0], str):
        raise InputError(
            f"{names[0]} holds {listed(truth.values)} but {names[1]} holds {listed(predicted.values)}. "
            "Give both as text or both as numbers."
        )
    classes = truth.values if truth.multilabel else sorted({*truth.values, *predicted.values})
    return LabelPair(truth, predicted, classes, read_weights(sample_weight, truth.rows))


def _with_remainder(counts: Counts, total: float) -> Counts:
    """Recompute tn as what is left of the total. Negative weights may take it below 0, where summaries stop it."""
    return counts._replace(tn=total - counts.tp - counts.fp - counts.fn)
