"""A table of what each decision costs for each true class."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fourfold.errors import InputError, listed
from fourfold.inputs.arrays import library_of
from fourfold.inputs.classes import read_label, refuse_unclear_order
from fourfold.inputs.encoding import plain_label, union
from fourfold.keywords import option
from fourfold.types import Array, Label

MAX_PRICED_CLASSES = 2_000
_EXAMPLE = "For example {'cat': {'cat': 0, 'dog': 1}, 'dog': {'cat': 5, 'dog': 0}}, with the truth outermost."


def check_price_table(costs: Any, labels: tuple[Label, ...], *, ordered: bool) -> Array:
    """Check a table of costs, and return it with the truth in rows, in the order of `labels`.

    A bare matrix follows the classes as the user `ordered` them, or else the sorted classes.
    """
    if len(labels) > MAX_PRICED_CLASSES:
        raise InputError(f"A cost table serves at most {MAX_PRICED_CLASSES:,} classes, and there are {len(labels):,}.")
    if library_of(costs) == "pandas":
        costs = costs.to_dict("index")
    if isinstance(costs, Mapping):
        rows = _in_order(costs, labels, "row")
        costs = [_in_order(row, labels, "column") if isinstance(row, Mapping) else None for row in rows]
        ordered = True
    try:
        table = np.array(costs, float)
    except (TypeError, ValueError):
        raise _refusal("must be a table of numbers") from None
    if table.shape != (len(labels), len(labels)):
        raise _refusal(f"needs a row and a column for each of the classes {listed(labels)}")
    if not (np.isfinite(table) & (table >= 0)).all():
        raise InputError(f"Every price in {option('costs')} must be finite and not negative. {_EXAMPLE}")
    if not ordered:
        refuse_unclear_order(labels, f"the rows and columns of {option('costs')}")
    order = list(range(len(labels))) if ordered else list(map(union([labels]).index, labels))
    return table[np.ix_(order, order)]


def _refusal(problem: str) -> InputError:
    return InputError(f"{option('costs')} {problem}. {_EXAMPLE}")


def _in_order(entries: Mapping[Any, Any], labels: tuple[Label, ...], axis: str) -> list[Any]:
    named = {read_label(str(plain_label(key)), labels): value for key, value in entries.items()}
    if missing := [label for label in labels if label not in named]:
        raise _refusal(f"has no {axis} for {listed(missing)}; its {axis}s are {listed(entries)}")
    return [named[label] for label in labels]
