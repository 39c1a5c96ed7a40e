"""Columns that may hold anything, gaps included, such as row ids and features."""

import re

import numpy as np

from fourfold.inputs.arrays import UnevenRows, to_plain
from fourfold.inputs.encoding import code_type, encode, look_up
from fourfold.inputs.table import Categorical, Column, Matrix, Values
from fourfold.types import Array

_ISO_TIME = re.compile(r"(\d{4}[-/]\d\d[-/]\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?)( ?(Z|UTC|[-+]\d\d(:?\d\d)?))?")


def plain_values(column: Column) -> Values:
    """A column free of its library, with each null as NaN, NaT or None. One that holds lists becomes a `Matrix`."""
    try:
        values, nulls = to_plain(column.values, column.name)
    except UnevenRows:
        return Matrix(np.empty((len(column.values), 0)))
    if nulls is None or not nulls.any() or isinstance(values, Matrix):
        return values
    if isinstance(values, Categorical):
        codes = values.codes.astype(code_type(len(values.values) + 1))
        codes[nulls] = len(values.values)
        return Categorical(codes, [*values.values, None])  # type: ignore[list-item]
    kind = values.dtype.kind
    if kind == "f" or (kind in "iu" and max(-int(values.min()), values.max()) <= 2**53):
        return np.where(nulls, np.nan, values)
    filled = values.copy() if kind in "mM" else values.astype(object)
    filled[nulls] = None
    return filled


def as_ordered(values: Array | Categorical) -> Array | Categorical:
    """Numbers and dates as an array, however they were held, and anything else encoded.

    Dates may be objects or ISO text; a time keeps its clock and loses its zone. Raises TypeError if unhashable.

    >>> as_ordered(np.array(["2024-03-01", None], object))
    array(['2024-03-01',        'NaT'], dtype='datetime64[D]')
    """
    if isinstance(values, np.ndarray) and values.dtype.kind in "iufmM":
        return values
    coded = encode(values)
    kinds = set(map(type, coded.values)) - {type(None)}
    # Whole numbers that a library holds as categories are names, not amounts.
    if kinds <= {int, float} and (float in kinds or (kinds and not isinstance(values, Categorical))):
        return look_up(np.array(coded.values, float), coded.codes)
    if kinds == {str} and (times := _as_times(coded)) is not None:
        return look_up(times, coded.codes)
    return coded


def _as_times(text: Categorical) -> Array | None:
    spelt = []
    for value in text.values:
        if value is not None and not (found := _ISO_TIME.fullmatch(str(value))):
            return None
        spelt.append(value and found and found[1].replace("/", "-"))
    try:
        return np.array(spelt, "datetime64")
    except ValueError:  # such as a 13th month
        return None
