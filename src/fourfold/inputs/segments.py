"""Segments: the combinations of the `by` columns that occur."""

from typing import NamedTuple

from fourfold.errors import InputError, listed
from fourfold.inputs.arrays import library_of
from fourfold.inputs.batch import Batch
from fourfold.inputs.encoding import encode, plain_label, recode, union
from fourfold.keywords import option
from fourfold.types import Array, ArrayLike, Label

MAX_SEGMENTS = 100_000


class Segments(NamedTuple):
    """Each segment's value in each column, in sorted order, and each row's segment."""

    keys: list[dict[str, Label]]
    codes: Array


def find_segments(batch: Batch) -> Segments | None:
    """Find the batch's segments; None if it has no `by` column."""
    segments = None
    columns = {slot.name: column.values for slot, column in batch.segment_columns.items()}
    for name, coded in columns.items():
        check_segment_count(len(coded.values), list(columns))
        values = union([coded.values])
        codes = recode(coded, values)
        if segments is None:
            segments = Segments([{name: value} for value in values], codes)
            continue
        codes, combinations = encode(segments.codes.astype(int) * len(values) + codes)
        check_segment_count(len(combinations), list(columns))
        pairs = (divmod(int(each), len(values)) for each in combinations)
        segments = Segments([{**segments.keys[earlier], name: values[own]} for earlier, own in pairs], codes)
    return segments


def ordered_categories(values: ArrayLike) -> list[Label]:
    """The values of an ordered categorical of pandas or Dask, or of a Polars Enum, in order; none for anything else."""
    dtype = getattr(values, "dtype", None)
    if getattr(dtype, "ordered", False) or (library_of(values) == "polars" and type(dtype).__name__ == "Enum"):
        return list(map(plain_label, values.dtype.categories))
    return []


def check_segment_count(count: int, names: list[str]) -> None:
    """Refuse more segments than the limit."""
    if count > MAX_SEGMENTS:
        raise InputError(
            f"Splitting by {listed(names)} gives {count:,} segments or more; the limit is {MAX_SEGMENTS:,}. "
            f"Cut numbers or dates with {option('bins')}, choose a coarser column, or pass ids as {option('cluster')}."
        )
