"""Multilabel rows given as tags: a set or a list in each cell, or text with a separator.

Each distinct set of tags is one `Tags` value of a `Categorical`, so batches whose tags differ join like any others.
The sets become a column for each label only when the whole job's labels are known.
"""

import ast
from collections.abc import Callable, Sequence, Set
from contextlib import suppress
from itertools import chain
from numbers import Real
from typing import Any, cast

import numpy as np

from fourfold.errors import InputError, listed, quoted
from fourfold.inputs.classes import MAX_CLASSES, check_named_labels, column_classes, refuse_unclear_order
from fourfold.inputs.containers import SEQUENCES, Cells, first_cell, is_missing
from fourfold.inputs.encoding import number_objects, plain_label, union
from fourfold.inputs.table import Categorical, Column, LabelColumn, Matrix, MatrixColumn, Tags
from fourfold.keywords import option
from fourfold.types import Label

# A larger matrix of labels is made sparse.
_MOST_DENSE_CELLS = 1 << 24
_PLAIN_CELLS = frozenset({set, frozenset, list, tuple})


def holds_tags(column: Column) -> bool:
    return isinstance(column.values, Categorical) and Tags in map(type, column.values.values[:2])


def are_tags(labels: Sequence[Cells | None], scores: Sequence[Cells | None], task: str | None) -> bool:
    """Whether the cells of the label columns, the truth first, hold tags rather than sequences or a 0/1 matrix.

    None stands for a column without containers. Lists are tags if the `task` says so, or if they cannot be
    sequences: none repeats a label, and a row's output is longer or shorter than its truth.
    """
    given = [cells for cells in labels if cells is not None]
    if len(given) < len(labels) or task not in (None, "multilabel"):
        return False
    if any(isinstance(first_cell(cells), Set) for cells in given):
        return True
    if task == "multilabel":
        has_lists = any(isinstance(first_cell(cells), SEQUENCES) for cells in given)
        return has_lists and not all(map(_is_zero_one_matrix, given))
    if all(map(_is_number_matrix, given)):
        return False
    try:
        truth, *outputs = (_lengths(cells) for cells in (*labels, *scores) if cells is not None)
        if all({1, None}.issuperset(own) for own in (truth, *outputs[: len(labels) - 1])):  # columns of single labels
            return False
        unlike = len(outputs) < len(labels) + len(scores) - 1 or any(
            one != other and None not in (one, other) for own in outputs for one, other in zip(truth, own, strict=False)
        )
        return unlike and all(len(set(cell)) == len(cell) for cell in chain(*given) if not is_missing(cell))
    except TypeError:  # deeper lists, or single labels among them
        return False


def encode_tags(column: Column[Cells]) -> Categorical:
    """Give a code to each distinct set of tags. A single label is one tag, and a missing cell becomes None."""
    cells, remedy = column.values, "Give each row a flat list of labels, which are text or whole numbers."
    try:
        codes, sets = number_objects(cells, frozenset if _PLAIN_CELLS.issuperset(map(type, cells)) else _as_set)
    except TypeError:
        raise InputError(f"{column.name} holds lists inside lists. {remedy}") from None
    if None not in sets and {str, int}.issuperset(map(type, chain(*cast(list[Any], sets)))):
        return Categorical(codes, list(map(cast(Any, Tags), sets)))
    distinct: list[Any] = [own if own is None else Tags(map(plain_label, own)) for own in cast(list[Any], sets)]
    for code, own in enumerate(cast(list[Any], sets)):
        if not all(isinstance(tag, str | Real) and isinstance(plain_label(tag), int | str) for tag in own or ()):
            row = int((codes == code).argmax())
            raise column.refuse(row, f"holds {quoted(cells[row])}", remedy)
    return Categorical(codes, distinct)


def _as_set(cell: Any) -> frozenset[Any] | None:
    return None if is_missing(cell) else frozenset(cell if isinstance(cell, (*SEQUENCES, Set)) else [cell])


def splitter(separator: str) -> Callable[[Any], Tags]:
    """The function that reads a label as tags between separators. An empty or missing cell has none."""

    def split(label: Any) -> Tags:
        parts = () if label is None else map(str.strip, str(label).split(separator))
        return label if type(label) is Tags else Tags(filter(None, parts))

    return split


def written_lists(labels: Sequence[Any]) -> list[Any] | None:
    """The lists behind labels such as "['a', 'b']", as pandas writes them to a CSV file; None unless all are such."""
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if all(label is None or (isinstance(label, str) and label.endswith(("]", ")", "}"))) for label in labels):
            lists = [label and ast.literal_eval(label) for label in labels]
            return lists if all(isinstance(each, list | tuple | set | None) for each in lists) else None
    return None


def find_tags(columns: Sequence[LabelColumn], scores: Sequence[Column], named: Sequence[Any] | None) -> list[Label]:
    """The labels of the job: those named, or else all that occur or have a column of scores, sorted."""
    found = union(chain(*_sets(column)) for column in columns)
    if len({isinstance(tag, str) for tag in found}) > 1:
        raise InputError(f"The tags mix numbers and text: {listed([found[0], found[-1]])}. Convert them to one type.")
    if named is not None:
        labels = check_named_labels(named)
        known = set(map(str, labels))
        for column in columns:
            if strays := {tag for tag in chain(*_sets(column)) if str(tag) not in known}:
                stray = min(strays)
                row = np.array([stray in each for each in _sets(column)])[column.values.codes].argmax()
                problem = f"holds {quoted(stray)}, which is not in {option('labels')}"
                raise column.refuse(row, problem, f"The labels named are {listed(labels)}. Name them all.")
        return labels
    if not 0 < len(found) <= MAX_CLASSES:
        raise InputError(f"The rows have {len(found):,} different tags. Give from 1 to {MAX_CLASSES:,}.")
    for column in scores:
        if isinstance(column.values, Matrix):
            if not column.values.is_named:
                refuse_unclear_order(found, f"the columns of {column.name}")
            return union([column_classes(column.holding(column.values), found, named=False)])
    return found


def indicators(column: LabelColumn, labels: Sequence[Label]) -> MatrixColumn:
    """A column of booleans for each of the job's labels."""
    codes, sets = column.values.codes, _sets(column)
    position = {str(label): index for index, label in enumerate(labels)}
    sizes = list(map(len, sets))
    cells = np.arange(len(sets)).repeat(sizes), np.array([position[str(tag)] for tag in chain(*sets)], np.intp)
    table: Any
    if len(codes) * len(labels) > _MOST_DENSE_CELLS:
        from scipy.sparse import csr_array

        table = csr_array((np.ones(sum(sizes), bool), cells), (len(sets), len(labels)))
    else:
        table = np.zeros((len(sets), len(labels)), bool)
        table[cells] = True
    return column.holding(Matrix(table[codes]))


def _sets(column: LabelColumn) -> Sequence[Tags]:
    return cast(Sequence[Tags], column.values.values)


def _lengths(cells: Cells) -> list[int | None]:
    return [None if is_missing(cell) else len(cell) for cell in cells]


def _is_number_matrix(cells: Cells) -> bool:
    """Whether all rows have one length, and start with a number."""
    first = first_cell(cells)
    with suppress(TypeError):
        return set(map(len, cells)) == {len(first)} != {0} and not isinstance(first[0], str)
    return False


def _is_zero_one_matrix(cells: Cells) -> bool:
    with suppress(TypeError):
        return _is_number_matrix(cells) and {0, 1}.issuperset(chain.from_iterable(cells))
    return False
