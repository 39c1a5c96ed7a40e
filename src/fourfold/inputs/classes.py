"""Which labels are the classes, in what order, and which one is positive."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from fourfold.errors import InputError, listed, nearest, quoted
from fourfold.inputs.encoding import plain_label, union
from fourfold.inputs.table import Column
from fourfold.inputs.validation import first_row
from fourfold.types import Array, Label

MAX_CLASSES = 100_000
# What PyTorch's losses skip. Taken for a class, it would shift every column of scores by one.
_IGNORED = -100


class Classes(NamedTuple):
    """The classes in the order shown. `positive` is an index into them, in a two-class job."""

    labels: tuple[Label, ...]
    positive: int | None = None

    @property
    def positive_label(self) -> Label | None:
        return None if self.positive is None else self.labels[self.positive]


ZERO_AND_ONE = Classes((0, 1), 1)


def has_standard_labels(values: Sequence[Any]) -> bool:
    """Whether 1 is plainly the positive class."""
    return {0, 1}.issuperset(values) or {-1, 1}.issuperset(values)


def check_named_labels(labels: Iterable[Any]) -> list[Label]:
    """The user's own list of classes."""
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise InputError(f"labels is {quoted(labels)}. Give a list of the classes.")
    named = [plain_label(label) for label in labels]
    if None in named or len(set(named)) < max(len(named), 1):
        raise InputError(f"labels must name each class once, but it is [{listed(named)}].")
    return named


def find_labels(columns: Sequence[Column], named: Sequence[Label] | None = None) -> list[Label]:
    """The classes: those named, which must cover the data, or else all that occur, sorted."""
    truth = columns[0]
    text = isinstance(truth.values.values[0], str)
    for column in columns:
        alike = {kind is str for kind in set(map(type, column.values.values))} == {text}
        if not alike and (found := first_row(column.values, lambda value: isinstance(value, str) != text)):
            raise column.refuse(
                found[0],
                f"holds {'the number' if text else 'the text'} {quoted(found[1])}",
                f"{truth.name} holds {'text' if text else 'numbers'} ({listed(truth.values.values, 3)}), "
                "and numbers never match text. Convert one side.",
            )
        if len(column.values.values) > MAX_CLASSES:
            raise InputError(
                f"{column.name} holds {len(column.values.values):,} different labels; the limit is "
                f"{MAX_CLASSES:,} classes. Is it an id column?"
            )
    if named is None:
        return union(column.values.values for column in columns)
    known = set(named)
    _refuse_first(
        columns,
        lambda value: value not in known,
        "which is not in labels",
        f"The classes named are {listed(named)}. Name them all, or correct the label.",
    )
    return list(named)


def two_classes(
    columns: Sequence[Column], labels: Sequence[Label], positive: Any, *, ordered: bool, otherwise: str
) -> Classes:
    """A negative and a positive class, in that order unless the user `ordered` them.

    `otherwise` tells the user how to go on if there really are more than two.
    """
    if len(labels) > 2 or (not ordered and len(str(labels[0])) > 1):  # a and A may well be two classes
        refuse_stray_spelling(columns, labels)
    if len(labels) > 2:
        _refuse_third_class(columns, labels, otherwise)
    if positive is None:
        if not has_standard_labels(labels):
            raise InputError(
                f"{columns[0].name} holds the labels {listed(labels)}. Say which class is positive, "
                f"for example pos_label={quoted(labels[-1])} (--positive)."
            )
        positive = True if isinstance(labels[0], bool) else 1
    positive = plain_label(positive)
    if positive not in labels:
        # One label alone may be the negative class of a batch without positives; a near miss is a typo.
        unlike = isinstance(positive, str) != isinstance(labels[0], str)
        if len(labels) == 2 or unlike or _spelling(positive) == _spelling(labels[0]):
            hint = nearest(positive, map(str, labels)) if isinstance(positive, str) and not unlike else ""
            raise InputError(
                f"The positive class {quoted(positive)} is not among the labels of {columns[0].name}: "
                f"{listed(labels)}.{hint}"
            )
        labels = [*labels, positive]
    if len(labels) == 1:
        labels = [type(positive)(not positive) if positive in (0, 1) else f"not {positive}", *labels]
    index = list(labels).index(positive)
    return Classes(tuple(labels), index) if ordered else Classes((labels[1 - index], labels[index]), 1)


def similar_spellings(labels: Sequence[Label]) -> list[list[Label]]:
    """The groups of labels that differ only in case, padding or closing punctuation."""
    groups: dict[Label, list[Label]] = {}
    for label in labels:
        groups.setdefault(_spelling(label), []).append(label)
    return [group for group in groups.values() if len(group) > 1]


def refuse_stray_spelling(columns: Sequence[Column], labels: Sequence[Label]) -> None:
    """Refuse labels that would be two classes, or one, but for their spelling."""
    if len({_spelling(label) for label in labels}) < min(len(labels), 3):
        usual, *strays = _commonest_first(columns, similar_spellings(labels)[0])
        _refuse_first(
            columns,
            strays.__contains__,
            f"a stray spelling of {quoted(usual)},",
            "Correct it, or name all the classes with labels (--labels) if they really differ.",
        )


def refuse_unrelated(truth: Column, predictions: Sequence[Column]) -> None:
    """Refuse predictions that share no label with the truth: they are coded another way, or are scores."""
    known = truth.values.values
    for column in predictions:
        own = column.values.values
        if min(len(known), len(own)) > 1 and set(known).isdisjoint(own):
            scores = any(isinstance(label, str) and isinstance(read_label(label, [0]), float) for label in own[:99])
            raise InputError(
                f"{column.name} ({listed(own, 4)}) shares no label with {truth.name} ({listed(known, 4)}). "
                + ("It looks like a score: pass it as y_score (--score)." if scores else "Write both the same way.")
            )


def refuse_id_column(columns: Sequence[Column]) -> None:
    """Refuse a column with a new label in every row, beside one with few."""
    fewest = min(len(column.values.values) for column in columns)
    for column in columns:
        rows, distinct = len(column.values.codes), len(column.values.values)
        if distinct == rows >= 100 and distinct > 10 * fewest:
            raise InputError(
                f"{column.name} holds a different label in each of its {rows:,} rows, so it looks like "
                "an id column. Choose the column that holds the classes."
            )


def count_labels(column: Column, count: Array | None) -> Counter[Label]:
    codes, labels = column.values
    return Counter(dict(zip(labels, np.bincount(codes, count).tolist(), strict=False)))


def refuse_totals(columns: Sequence[Column], count_of: Callable[[int], Counter[Label]]) -> None:
    """Refuse columns of 0 and 1 with their sum in one row, and perhaps subtotals in others.

    `count_of` says how often each label occurs in the column at an index.
    """
    for index, column in enumerate(columns):
        labels = column.values.values
        if isinstance(labels[0], str) or len(labels) < 3 or 2 in labels or not {0, 1} <= set(labels):
            return
        rows = count_of(index)
        others = sum(label * rows[label] for label in labels if label != 1)
        if sum(rows.values()) < 8 or max(labels) != rows[1] or others not in (rows[1], 2 * rows[1]):
            return
    remedy = "Delete such rows, or name all the classes with labels (--labels) if they are real."
    _refuse_first(columns, lambda label: label > 1, "which looks like a total of its 0s and 1s,", remedy)


def column_classes(
    name: str, names: Sequence[Any] | None, width: int, labels: Sequence[Label], named: bool
) -> list[Label]:
    """The class of each column of scores: by the columns' names if they have any, else by position."""
    if names is not None and list(names) != list(range(width)):
        bound = _bind_names([str(plain_label(each)) for each in names], labels)
        if bound is None or (named and width != len(labels)):
            raise InputError(
                f"The columns of {name.partition(' (')[0]} ({listed(names)}) do not name the classes "
                f"{listed(labels)}. Give one column a class, named after it; a shared prefix or suffix, as in p_cat "
                "and p_dog, is fine. For several models, use compare (fourfold compare)."
            )
        return bound
    if not named and _IGNORED in labels:
        raise InputError(
            f"The label {_IGNORED} marks rows to ignore, and has no column in {name}. Leave those rows out."
        )
    if width == len(labels):
        return list(labels)
    if not named and set(labels) <= set(range(width)) and 0 in labels:
        return list(range(width))
    raise InputError(
        f"{name} has {width} columns but there are {len(labels)} classes ({listed(labels)}). "
        "Give the class of each column, in order, with labels (--labels)."
    )


def read_label(text: str, like: Sequence[Label]) -> Label:
    """A label typed as text, read as the same sort of value as the labels in the data."""
    if isinstance(like[0], str):
        return text
    if text.strip().casefold() in ("true", "false"):
        return text.strip().casefold() == "true"
    try:
        number: Label | None = int(text) if text.isdecimal() else plain_label(float(text))
    except ValueError:
        return text
    return text if number is None else number


def stems(names: Sequence[Any]) -> list[str]:
    """The names without what they all share at either end."""
    text = [str(name) for name in names]
    prefix, suffix = _shared_ends(text)
    return [name[prefix : len(name) - suffix] for name in text]


def _shared_ends(names: Sequence[str]) -> tuple[int, int]:
    return len(os.path.commonprefix(names)), len(os.path.commonprefix([name[::-1] for name in names]))


def _bind_names(names: Sequence[str], labels: Sequence[Label]) -> list[Label] | None:
    """Strip the least of what the names share at either end that leaves every class named."""
    prefix, suffix = _shared_ends(names)
    by_spelling = {_spelling(label): label for label in labels}
    for exact, start, end in product((True, False), range(prefix + 1), range(suffix + 1)):
        bound = [read_label(name[start : len(name) - end], labels) for name in names]
        if not exact:
            bound = [by_spelling.get(_spelling(label), label) for label in bound]
        if len(set(bound)) == len(bound) and set(labels) <= set(bound):
            return bound
    return None


def _spelling(label: Label) -> Label:
    return label.casefold().strip().rstrip(".,;:!") if isinstance(label, str) else label


def _commonest_first(columns: Sequence[Column], labels: Sequence[Label]) -> list[Label]:
    rows = dict.fromkeys(labels, 0)
    for column in columns:
        for label, count in zip(column.values.values, np.bincount(column.values.codes).tolist(), strict=False):
            if label in rows:
                rows[label] += count
    return sorted(labels, key=lambda label: -rows[label])


def _refuse_third_class(columns: Sequence[Column], labels: Sequence[Label], otherwise: str) -> None:
    main = _commonest_first(columns, labels)[:2]
    remedy = f"The labels found are {listed(labels)}. {otherwise}"
    _refuse_first(columns, lambda value: value not in main, "a third class,", remedy)
    raise InputError(f"labels names {len(labels)} classes in a two-class job. {otherwise}")


def _refuse_first(columns: Sequence[Column], wrong: Callable[[Any], bool], problem: str, remedy: str) -> None:
    for column in columns:
        if found := first_row(column.values, wrong):
            raise column.refuse(found[0], f"holds {quoted(found[1])}, {problem}", remedy)
