"""Finding the rows whose truth is a label to ignore, such as the -100 of padded tokens or the 255 of void pixels."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

import numpy as np

from fourfold.errors import InputError, quoted
from fourfold.inputs.classes import read_label
from fourfold.inputs.encoding import encode, look_up
from fourfold.inputs.options import InputOptions
from fourfold.inputs.table import Column, Matrix, Values
from fourfold.keywords import option
from fourfold.types import Array, Label


def find_ignored(truth: Column[Values], options: InputOptions) -> Array:
    """A mask of the rows to ignore."""
    values, wanted = truth.values, [*options.ignore]
    if isinstance(values, Matrix):
        raise InputError(
            f"{truth.name} has several columns, and {option('ignore')} needs one label a row. If these are sequences "
            f"or masks, say so with {option('task', 'multiclass')} or {option('task', 'binary')}."
        )
    if options.from_text:
        wanted += [read_label(str(label), [0]) for label in wanted]
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf" and str not in map(type, wanted):
        return np.asarray(reduce(or_, (values == label for label in wanted)))
    try:
        codes, labels = encode(values)
    except TypeError:  # containers, which validation will refuse
        return np.zeros(len(values), bool)
    _refuse_other_type(truth, labels, wanted)
    return look_up(np.array([label in wanted for label in labels]), codes)


def _refuse_other_type(truth: Column, labels: Sequence[Label], wanted: Sequence[Label]) -> None:
    """Refuse to ignore '255' where the truth holds 255, or the reverse, which would silently ignore nothing."""
    spellings = set(map(str, wanted))
    for label in labels:
        if label not in wanted and str(label) in spellings:
            raise InputError(
                f"{truth.name} holds {quoted(label)}, and numbers never match text. Pass {option('ignore', label)}."
            )
