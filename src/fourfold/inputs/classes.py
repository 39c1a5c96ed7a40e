"""Which labels are the classes, in what order, and which one is positive."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from fourfold.errors import InputError, listed, nearest, quoted
from fourfold.inputs.encoding import plain_label, union
from fourfold.inputs.table import LabelColumn, MatrixColumn
from fourfold.inputs.validation import first_row
from fourfold.keywords import command, option
from fourfold.types import Array, Label

MAX_CLASSES = 100_000


class Classes(NamedTuple):
    """The classes in the order shown. `positive` is an index into them, in a two-class job."""

    labels: tuple[Label, ...]
    positive: int | None = None

    @property
    def positive_label(self) -> Label | None:
        return None if self.positive is None else self.labels[self.positive]


class OneHotClasses(Classes):
    """Classes of a truth that came with a column for each, in this order."""


class Grades(Classes):
    """The stand-in classes of rows that say only whether each answer was right. The truth is always "right"."""


GRADES = Grades(("wrong", "right"))
ZERO_AND_ONE = Classes((0, 1), 1)


def has_standard_labels(values: Sequence[Any]) -> bool:
    """Whether 1 is plainly the positive class."""
    return {0, 1}.issuperset(values) or {-1, 1}.issuperset(values)


def check_named_labels(labels: Iterable[Any]) -> list[Label]:
    """Check the user's own list of classes, and return it as plain labels."""
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise InputError(f"{option('labels')} is {quoted(labels)}. Give a list of the classes.")
    named = [plain_label(label) for label in labels]
    if None in named or len(set(named)) < max(len(named), 1):
        raise InputError(f"{option('labels')} must name each class once, but it is [{listed(named)}].")
    return named


def find_labels(columns: Sequence[LabelColumn], named: Sequence[Label] | None = None) -> list[Label]:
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
                f"and numbers never match text. Convert one side, or rename its labels with {option('recode')}.",
            )
        if len(column.values.values) > MAX_CLASSES:
            raise InputError(
                f"{column.name} holds {len(column.values.values):,} different labels; the limit is "
                f"{MAX_CLASSES:,} classes. Is it an id column?"
            )
    if named is None:
        return union(column.values.values for column in columns)
    known = set(named)
    if not all(known.issuperset(column.values.values) for column in columns):
        remedy = (
            f"The classes named are {listed(named)}. Name them all, correct the label, "
            f"or leave out rows with such a truth by {option('ignore')}."
        )
        refuse_first(columns, lambda value: value not in known, f"which is not in {option('labels')}", remedy)
    return list(named)


def two_classes(columns: Sequence[LabelColumn], labels: Sequence[Label], positive: Any, *, ordered: bool) -> Classes:
    """A negative and a positive class from one or two labels, in that order unless the user `ordered` them."""
    if not ordered and len(str(labels[0])) > 1:  # a and A may well be two classes
        refuse_stray_spelling(columns, labels)
    if positive is None:
        if not has_standard_labels(labels):
            raise InputError(
                f"{columns[0].name} holds the labels {listed(labels)}. Say which class is positive, "
                f"for example {option('pos_label', labels[-1])}."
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


def refuse_stray_spelling(columns: Sequence[LabelColumn], labels: Sequence[Label]) -> None:
    """Refuse labels that would be two classes, or one, but for their spelling."""
    if len({_spelling(label) for label in labels}) < min(len(labels), 3):
        usual, *strays = _commonest_first(columns, similar_spellings(labels)[0])
        refuse_first(
            columns,
            strays.__contains__,
            f"a stray spelling of {quoted(usual)},",
            f"Correct it, or name all the classes with {option('labels')} if they really differ.",
        )


def refuse_third_class(columns: Sequence[LabelColumn], labels: Sequence[Label], remedy: str) -> None:
    """Refuse a two-class job with more labels, pointing at a row that has one of the rarer."""
    refuse_stray_spelling(columns, labels)
    main, found = _commonest_first(columns, labels)[:2], f"The labels found are {listed(labels)}."
    refuse_first(columns, lambda value: value not in main, "a third class,", f"{found} {remedy}")
    raise InputError(f"{option('labels')} names {len(labels)} classes in a two-class job. {remedy}")


def refuse_unclear_order(labels: Sequence[Label], what: str) -> None:
    """Refuse to pair `what` with text labels by position if they sort differently as text and by their numbers."""
    if isinstance(labels[0], str) and (by_number := sorted(labels, key=_natural_order)) != (as_text := sorted(labels)):
        at = next(index for index, label in enumerate(as_text) if label != by_number[index])
        raise InputError(
            f"The order of {what} is unclear: the classes are text, and {quoted(as_text[at])} comes before "
            f"{quoted(by_number[at])} as text but after it as a number. Give the classes in that order with "
            f"{option('labels')}."
        )


def refuse_first(columns: Sequence[LabelColumn], wrong: Callable[[Label], bool], problem: str, remedy: str) -> None:
    """Refuse the first row whose label is `wrong`, if there is one."""
    for column in columns:
        if found := first_row(column.values, wrong):
            raise column.refuse(found[0], f"holds {quoted(found[1])}, {problem}", remedy)


def count_labels(column: LabelColumn, count: Array | None) -> Counter[Label]:
    """How often each label occurs, taking each row as often as its count says."""
    codes, labels = column.values
    return Counter(dict(zip(labels, np.bincount(codes, count).tolist(), strict=False)))


def column_classes(column: MatrixColumn, labels: Sequence[Label], named: bool) -> list[Label]:
    """The class of each column of scores: by the columns' names if they have any, else by position.

    Unless the classes are `named` in full, a column may stand for a class that no row has.
    """
    name, names, width = column.name, column.values.names or (), column.values.width
    if column.values.is_named:
        bound = _bind_names([str(plain_label(each)) for each in names], labels)
        if bound is None or (named and width != len(labels)):
            raise InputError(
                f"The columns of {name.partition(' (')[0]} ({listed(names)}) do not name the classes "
                f"{listed(labels)}. Give one column a class, named after it; a shared prefix or suffix, as in p_cat "
                f"and p_dog, is fine. For several models, use {command('compare')}."
            )
        return bound
    if width == len(labels):
        return list(labels)
    if not named and set(labels) <= set(range(width)) and 0 in labels:
        return list(range(width))
    raise InputError(
        f"{name} has {width} columns but there are {len(labels)} classes ({listed(labels)}). "
        f"Give the class of each column, in order, with {option('labels')}."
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


def _commonest_first(columns: Sequence[LabelColumn], labels: Sequence[Label]) -> list[Label]:
    rows = sum((count_labels(column, None) for column in columns), Counter[Label]())
    return sorted(labels, key=lambda label: -rows[label])


def _natural_order(label: Label) -> list[str | float]:
    """A sort key that reads the numbers in a text: class_2 comes before class_10, and -2 before -1."""
    if isinstance(number := read_label(str(label), [0]), int | float):
        return ["", number]
    return [float(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(label)))]
