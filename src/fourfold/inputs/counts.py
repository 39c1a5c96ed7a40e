"""Turning a confusion matrix into rows that each stand for a cell."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from fourfold.errors import InputError, listed, quoted
from fourfold.inputs.arrays import library_of, to_plain
from fourfold.inputs.classes import check_named_labels, has_standard_labels, read_label
from fourfold.inputs.encoding import plain_label
from fourfold.inputs.table import Categorical, Column, Matrix
from fourfold.inputs.validation import check_counts
from fourfold.keywords import option
from fourfold.types import Array, ArrayLike


def rows_of_table(matrix: ArrayLike, cells: Mapping[str, Any], labels: Any, positive: Any) -> dict[str, Any]:
    """The keywords that evaluate a square `matrix` with the truth in rows, or the four `cells` tp, fp, fn and tn."""
    given = [name for name, count in cells.items() if count is not None]
    if len(given) != (4 if matrix is None else 0):
        raise InputError("Give all four of tp, fp, fn and tn, or else a square matrix with the truth in rows.")
    labels = None if labels is None else check_named_labels(labels)
    if matrix is None:
        for name, count in cells.items():
            if not isinstance(count, Real) or not 0 <= float(count) < 2**53 or count % 1:
                raise InputError(f"{name} is {quoted(count)}. Give a whole number of rows, from 0 to 9e15.")
        if labels is None:
            positive = "positive" if positive is None else plain_label(positive)
            labels = ["negative" if isinstance(positive, str) else type(positive)(not positive), positive]
        if positive is None and has_standard_labels(read := [read_label(str(label), [0]) for label in labels]):
            positive = labels[read.index(1)] if 1 in read else None  # a command line gives even these as text
        matrix = np.array([[cells["tn"], cells["fp"]], [cells["fn"], cells["tp"]]])
        matrix = matrix[::-1, ::-1] if labels[0] == plain_label(positive) else matrix
    elif library_of(matrix) == "pandas" and matrix.ndim == 2 and type(matrix.index).__name__ != "RangeIndex":
        labels = labels or check_named_labels(matrix.index.union(matrix.columns, sort=False))
        if strays := [label for label in (*matrix.index, *matrix.columns) if label not in labels]:
            raise InputError(f"The table has the classes {listed(strays)}, which {option('labels')} does not name.")
        matrix = matrix.reindex(index=labels, columns=labels, fill_value=0)
    table = to_plain(matrix, "matrix").values
    size = table.data.shape[0] if isinstance(table, Matrix) else 0
    labels = labels or list(range(size))
    if not isinstance(table, Matrix) or table.data.shape != (len(labels), len(labels)):
        raise InputError(f"The table must be square, with a row and a column for each label: {listed(labels)}.")
    if len(labels) > 2 and str(labels[-1]).casefold() in ("all", "total", "sum") and _ends_in_sums(table.data):
        raise InputError(f"The table's last row and column, {quoted(labels[-1])}, hold totals. Leave them out.")
    truth, predicted = (table.data != 0).nonzero()
    if not len(truth):
        raise InputError("Every count is 0. Give at least one row.")
    count = check_counts(
        Column("The table", table.data[truth, predicted], lambda at: f"[{truth[at]}, {predicted[at]}]")
    )
    coded = {"y_true": Categorical(truth, labels), "y_pred": Categorical(predicted, labels)}
    return {**coded, "count": count, "labels": labels, "pos_label": positive}


def _ends_in_sums(table: Array) -> bool:
    """Whether the last row and column are the sums of the others."""
    return table.dtype.kind in "iuf" and all(np.array_equal(each[:-1].sum(0), each[-1]) for each in (table, table.T))
