"""The table of precision, recall and F1 by class, laid out as programs that parse scikit-learn's expect."""

from typing import Any

import numpy as np

from fourfold.errors import InputError, warn
from fourfold.sklearn.options import check_flag, check_sequence, check_whole
from fourfold.sklearn.pairs import LabelPair, read_pair
from fourfold.sklearn.ratios import F1, PRECISION, RECALL, ClassAverager, check_zero_division
from fourfold.sklearn.targets import read_labels
from fourfold.types import ArrayLike

_HEADINGS = ("precision", "recall", "f1-score", "support")
_RATIOS = (PRECISION, RECALL, F1)
_TYPE_OF_KIND = {"f": float, "b": bool, "i": int, "u": int}

# A name, then a number under each heading.
Line = tuple[Any, ...]


def classification_report(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike = None,
    target_names: ArrayLike = None,
    sample_weight: ArrayLike = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: str | float = "warn",
) -> Any:
    """Precision, recall, F1 and support of each class, then their averages: as text, or as a dict.

    >>> classification_report(["cat", "dog", "dog"], ["cat", "cat", "dog"], output_dict=True)["dog"]
    {'precision': 1.0, 'recall': 0.5, 'f1-score': 0.6666666666666666, 'support': 2.0}
    """
    check_whole("digits", digits, 0)
    check_flag("output_dict", output_dict)
    check_sequence("target_names", target_names)
    check_zero_division(zero_division)
    pair = read_pair(y_true, y_pred, sample_weight, sparse=True)
    named = None if labels is None else read_labels(labels)
    names = _names(pair, labels, target_names)

    each = ClassAverager(
        pair.by_class(named), None, None if pair.weights is None else pair.weights.amounts, zero_division
    )
    columns = [each.of(ratio).tolist() for ratio in _RATIOS]
    classes = list(zip(names, *columns, each.support.tolist(), strict=False))

    covers_all = not pair.truth.multilabel and (named is None or set(named).issuperset(pair.classes))
    averages = {
        "accuracy" if covers_all else "micro avg": each._replace(average="micro"),
        "macro avg": each._replace(average="macro"),
        "weighted avg": each._replace(average="weighted"),
    }
    if pair.truth.multilabel:
        averages["samples avg"] = each._replace(tally=pair.by_row(named), average="samples")
    support = each.support.sum().item()
    totals = [(name, *map(averaging.of, _RATIOS), support) for name, averaging in averages.items()]
    if output_dict:
        return _as_dict(classes + totals)
    return _as_text(classes, totals, max(len("weighted avg"), digits, *map(len, names)), digits)


def _names(pair: LabelPair, labels: ArrayLike, target_names: ArrayLike) -> list[Any]:
    shown = _as_given(pair) if labels is None else labels
    if target_names is None:
        return [str(label) for label in np.asarray(shown)]
    if len(target_names) != len(shown):
        mismatch = f"target_names has {len(target_names)} names for {len(shown)} classes."
        if labels is None:
            raise InputError(f"{mismatch} Give one for each, or choose the classes with labels.")
        warn(f"{mismatch} The report lists only the classes that have one.")
    return list(target_names)


def _as_given(pair: LabelPair) -> list[Any]:
    """The classes in the type they came in, so that 1.0 is not shown as 1."""
    given = {
        label: _TYPE_OF_KIND.get(target.kind, str)(label)
        for target in (pair.predicted, pair.truth)
        for label in target.values
    }
    return [given[label] for label in pair.classes]


def _as_dict(lines: list[Line]) -> dict[Any, Any]:
    report: dict[Any, Any] = {name: dict(zip(_HEADINGS, map(float, cells), strict=True)) for name, *cells in lines}
    if "accuracy" in report:
        report["accuracy"] = report["accuracy"]["precision"]
    return report


def _as_text(classes: list[Line], totals: list[Line], width: int, digits: int) -> str:
    def laid_out(name: str, *cells: object) -> str:
        return name.rjust(width) + " " + "".join(f" {cell:>9}" for cell in cells) + "\n"

    def figures(line: Line, blank: int = 0) -> str:
        name, *ratios, support = line
        return laid_out(name, *[""] * blank, *(f"{ratio:.{digits}f}" for ratio in ratios[blank:]), support)

    averages = "".join(figures(line, blank=2 if line[0] == "accuracy" else 0) for line in totals)
    return "\n".join([laid_out("", *_HEADINGS), "".join(map(figures, classes)), averages])
