"""Outputs with a container in each cell: probabilities by class, and the results of Hugging Face pipelines."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from itertools import chain, islice
from math import nan
from numbers import Real
from operator import itemgetter
from typing import Any

import numpy as np

from fourfold.errors import InputError, listed, quoted
from fourfold.inputs.arrays import is_frame, library_of
from fourfold.inputs.encoding import number_objects, plain_label
from fourfold.inputs.table import Categorical, Column, Matrix
from fourfold.keywords import option
from fourfold.types import Array, ArrayLike

# File readers hand over flat columns, so a stored list of labels travels as this private character and its JSON.
_STORED_LIST = "\ue000"
SEQUENCES = (list, tuple, np.ndarray)
_CONTAINERS = (*SEQUENCES, Set, Mapping)
# The keys of one answer of a text or image pipeline, and those of a zero-shot pipeline's.
ANSWER_KEYS, _ZERO_SHOT_KEYS = frozenset({"label", "score"}), frozenset({"sequence", "labels", "scores"})

_LABEL_TYPES = (str, int, np.integer)

Cells = Sequence[Any]


def stored_list(labels: Sequence[object]) -> str:
    """A file's list of labels as the text that `container_cells` reads back."""
    return _STORED_LIST + json.dumps(labels, default=str)


def container_cells(values: ArrayLike) -> Cells | None:
    """The cells of a column whose first value is a list, set or mapping; None for any other column."""
    kind = type(values)
    if kind is Categorical:
        first = next(filter(None, values.values), None)
        if not (isinstance(first, str) and first.startswith(_STORED_LIST)):
            return None
        lists = [json.loads(each[1:]) if str(each).startswith(_STORED_LIST) else each for each in values.values]
        return list(map(lists.__getitem__, values.codes.tolist()))
    if kind is not list and kind is not tuple:
        if not _may_hold_containers(values):
            return None
        values = getattr(values, {"pyarrow": "to_pylist", "polars": "to_list"}.get(library_of(values), "tolist"))()
    first = first_cell(values)
    return values if isinstance(first, _CONTAINERS) and getattr(first, "ndim", None) != 0 else None


def first_cell(cells: Iterable[Any]) -> Any:
    """The first cell that is not missing, or None."""
    return next((cell for cell in cells if not is_missing(cell)), None)


def is_missing(cell: object) -> bool:
    """Whether a cell is None, NaN or a library's null."""
    if isinstance(cell, float | np.floating):
        return bool(cell != cell)
    return cell is None or type(cell).__name__ == "NAType"


def _may_hold_containers(values: ArrayLike) -> bool:
    """Whether this is a vector or a series of a nested type, or of objects that start with a container."""
    library = library_of(values)
    if library not in ("numpy", "pandas", "polars", "pyarrow") or is_frame(values):
        return False
    dtype = getattr(values, "type" if library == "pyarrow" else "dtype", None)
    if library in ("polars", "pyarrow"):
        return str(dtype).lower().startswith(("list", "large_list", "fixed_size_list", "array", "struct", "object"))
    if getattr(dtype, "kind", "") != "O" or values.ndim != 1:
        return False
    return isinstance(first_cell(values), _CONTAINERS)


def as_mapping(cell: Any) -> Any:
    """A pipeline's scores for several classes as a mapping by class, and its one answer without a list around it.

    Any other cell comes back as it is.
    """
    if isinstance(cell, dict):
        if "sequence" not in cell or cell.keys() != _ZERO_SHOT_KEYS:
            return cell
        labels, scores = cell["labels"], cell["scores"]
        if isinstance(labels, SEQUENCES) and isinstance(scores, SEQUENCES) and len(labels) == len(scores):
            return dict(zip(map(str, labels), scores, strict=True))
    if isinstance(cell, SEQUENCES) and len(cell) and is_answer(cell[0]):
        with suppress(LookupError, TypeError):  # something else among the answers
            return cell[0] if len(cell) == 1 else {str(each["label"]): each["score"] for each in cell}
    return cell


def is_answer(cell: object) -> bool:
    """Whether this is a pipeline's predicted label with its confidence."""
    return isinstance(cell, dict) and cell.keys() == ANSWER_KEYS and isinstance(cell["label"], _LABEL_TYPES)


def holds_mappings(cells: Cells) -> bool:
    """Whether the first cell is a mapping, or a list of a pipeline's answers."""
    first = first_cell(cells)
    return isinstance(first, Mapping) or (isinstance(first, SEQUENCES) and any(map(is_answer, islice(first, 1))))


def split_answers(column: Column[Cells]) -> tuple[Column, Column]:
    """The predicted labels and their confidences, from a pipeline's one answer for each row."""
    if (fields := _fields(column.values)) is None or set(map(len, column.values)) != {len(ANSWER_KEYS)}:
        column = column.holding(list(map(as_mapping, column.values)))
        _refuse_odd_cell(column, is_answer, "a label with its score")
        fields = [[cell[key] if is_answer(cell) else None for cell in column.values] for key in ("label", "score")]
    labels, scores = fields
    return column.holding(np.fromiter(labels, object, len(labels))), column.holding(scores)


def _fields(answers: Cells) -> list[list[Any]] | None:
    """The labels and the scores, if all of these are dicts that have both, with text as the label."""
    with suppress(KeyError):
        if set(map(type, answers)) == {dict}:
            fields = [list(map(itemgetter(key), answers)) for key in ("label", "score")]
            return fields if set(map(type, fields[0])) == {str} else None
    return None


def matrix_of_mappings(column: Column[Cells]) -> Matrix:
    """A column for each key, or for each label of a pipeline's results."""
    if (matrix := _matrix_of_answers(column.values)) is not None:
        return matrix
    cells = present = list(map(as_mapping, column.values))
    column = column.holding(cells)
    if set(map(type, cells)) != {dict}:
        _refuse_odd_cell(column, lambda cell: isinstance(cell, Mapping), "a mapping by class")
        present = [cell for cell in cells if isinstance(cell, Mapping)]
    if not (keys := list(dict.fromkeys(chain.from_iterable(present)))):
        raise InputError(f"{column.name} holds only empty mappings. Give every row a value for every class.")
    if min(map(len, present)) < len(keys):
        _refuse_partial_rows(column, keys)
    if len(present) < len(cells):
        cells = [cell if isinstance(cell, Mapping) else dict.fromkeys(keys, nan) for cell in cells]
    values = _as_array([cell.get(key, 0.0) for cell in cells for key in keys])
    return Matrix(values.reshape(len(cells), len(keys)), tuple(map(plain_label, keys)))


def _matrix_of_answers(cells: Cells) -> Matrix | None:
    """The matrix of lists that each hold one answer for every class, without a loop in Python. None for other cells."""
    if type(cells[0]) is not list or set(map(type, cells)) != {list} or len(set(map(len, cells))) > 1:
        return None
    if (fields := _fields(list(chain.from_iterable(cells)))) is None:
        return None
    (codes, keys), scores = number_objects(fields[0]), _as_array(fields[1])
    if not 1 < len(keys) == len(cells[0]):
        return None
    source = np.full((len(cells), len(keys)), -1)
    np.put_along_axis(source, codes.reshape(source.shape), np.arange(source.size).reshape(source.shape), 1)
    return None if source.min() < 0 else Matrix(scores.take(source), tuple(keys))


def _as_array(values: list[Any]) -> Array:
    """Anything but numbers stays as it is, for validation to point at."""
    types = set(map(type, values))
    if types != {float} and all(issubclass(kind, Real | np.bool_) for kind in types):
        return np.array(values)
    return np.fromiter(values, float if types == {float} else object, len(values))


def with_missing_rows(cells: Cells) -> Cells:
    """Lists of numbers, with a list of NaN in place of each that is missing."""
    if set(map(type, cells)) <= set(SEQUENCES):
        return cells
    width = len(first_cell(cells))
    return [[nan] * width if is_missing(cell) else cell for cell in cells]


def positive_columns(column: Column[Cells], truth_shape: tuple[int, ...], task: str | None) -> Array | None:
    """The matrix behind scikit-learn's list with an array of shape (rows, 2) for each label; None if it is no such."""
    parts = column.values
    if len(truth_shape) != 2 or len(parts) != truth_shape[1] or task not in (None, "multilabel"):
        return None
    if not all(getattr(part, "ndim", 0) == 2 and len(part) == truth_shape[0] for part in parts):
        return None
    if truth_shape[0] == truth_shape[1] and task is None:
        raise InputError(
            f"{column.name} could hold an array for each label, or for each sequence. Say which with "
            f"{option('task', 'multilabel')} or {option('task', 'binary')}."
        )
    for index, part in enumerate(parts):
        if part.shape[1] != 2:
            raise InputError(
                f"{column.name} has an array for each label, and that of label {index} has shape {part.shape}. "
                "Give each a column for absent and one for present, or evaluate that output alone."
            )
    return np.column_stack([np.asarray(part)[:, 1] for part in parts])


def _refuse_odd_cell(column: Column[Cells], is_usual: Callable[[object], bool], usual: str) -> None:
    for row, cell in enumerate(column.values):
        if not is_usual(cell) and not is_missing(cell):
            raise column.refuse(row, f"holds {quoted(cell)}", f"Give every row {usual}, as the first has.")


def _refuse_partial_rows(column: Column[Cells], keys: Sequence[object]) -> None:
    """A row may leave a class out only if its other probabilities add up to 1."""
    for row, cell in enumerate(column.values):
        if isinstance(cell, Mapping) and len(cell) < len(keys):
            total = sum(float(value) for value in cell.values() if isinstance(value, Real))
            if not abs(total - 1) < 1e-6:
                raise column.refuse(
                    row,
                    f"has no value for {listed([key for key in keys if key not in cell], 4)}",
                    "Give every row a value for every class; a pipeline does so with top_k=None.",
                )
