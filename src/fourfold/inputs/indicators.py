"""Labels with a column for each: pairing their columns, and telling one-hot classes from multilabel rows."""

from collections.abc import Sequence

import numpy as np

from fourfold.errors import InputError, listed
from fourfold.inputs import classes as settle
from fourfold.inputs.batch import TRUTH, Batch
from fourfold.inputs.logits import are_log_probabilities
from fourfold.inputs.options import Task
from fourfold.inputs.table import Categorical, Column, LabelColumn, Matrix, MatrixColumn
from fourfold.inputs.validation import all_within, first_off_one
from fourfold.keywords import option
from fourfold.types import Array, Label


def is_one_hot(batch: Batch, task: Task | None, *, provisional: bool) -> bool:
    """Whether the labels are classes: the task says so, or each row has one, and probabilities that add up to 1."""
    truth, scores = batch.columns[TRUTH], [column.values for column in batch.score_columns.values()]
    if task == "multilabel":
        return False
    if task is not None:
        for column in batch.label_columns.values():
            if (row := first_not_one_hot(beside_truth(column, truth).values.data)) is not None:
                remedy = f"Give one-hot rows or a single column of labels, or say {option('task', 'multilabel')}."
                raise column.refuse(row, "does not mark exactly one class", remedy)
        return True
    if not scores or not all(isinstance(each, Matrix) and each.width == truth.values.width for each in scores):
        return False
    outputs = batch.score_columns.items()
    # The first rows rule out nearly every multilabel job, without a pass over the rest.
    for rows in (slice(64), slice(None)):
        if first_not_one_hot(truth.values.data[rows]) is not None:
            return False
        if not all(slot.content == "logits" or _add_to_one(each.values.data[rows]) for slot, each in outputs):
            return False
    for slot, column in outputs:
        if slot.content == "logits" and not are_log_probabilities(column.values.data):
            if provisional:
                return False
            raise InputError(
                f"Each row of {truth.name} has one label, so {column.name} could be for a softmax or a sigmoid. "
                f"Say which with {option('task', 'multiclass')} or {option('task', 'multilabel')}."
            )
    for column in batch.label_columns.values():
        if column is not truth and (row := first_not_one_hot(beside_truth(column, truth).values.data)) is not None:
            if provisional:
                return False
            remedy = (
                f"{truth.name} is one-hot and the probabilities add up to 1, so each row has one class. "
                f"Leave out {option('y_pred')} to predict the most probable, or pass {option('task', 'multilabel')}."
            )
            raise column.refuse(row, "does not predict exactly one class", remedy)
    return True


def _add_to_one(scores: Array) -> bool:
    return first_off_one(scores) is None and all_within(scores, 0, 1)


def first_not_one_hot(indicators: Array) -> int | None:
    """The first row that does not mark exactly one column."""
    wrong = np.ravel(indicators.sum(axis=1)) != 1
    return int(wrong.argmax()) if wrong.any() else None


def from_one_hot(column: MatrixColumn, labels: Sequence[Label]) -> LabelColumn:
    return column.holding(Categorical(np.ravel(column.values.data.argmax(axis=1)), labels))


def beside_truth(column: Column, truth: MatrixColumn) -> MatrixColumn:
    """Outputs with a column for each of the truth's, put in the truth's order."""
    width, wanted = truth.values.width, truth.values.names
    if not isinstance(column.values, Matrix) or column.values.width != width:
        raise InputError(f"{truth.name} has {width} columns, one a label. Give {column.name} as many.")
    data, names = column.values
    if names is None or wanted is None or names == wanted:
        return column.holding(Matrix(data))
    own, theirs = settle.stems(names), settle.stems(wanted)
    if set(own) != set(theirs):
        raise InputError(
            f"The columns of {column.name} ({listed(names)}) do not pair with those of {truth.name} "
            f"({listed(wanted)}). Name them alike; a shared prefix or suffix, as in true_cat and p_cat, is fine."
        )
    return column.holding(Matrix(data[:, [own.index(stem) for stem in theirs]]))
