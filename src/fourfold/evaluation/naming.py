"""Finding a segment by what a user calls it, and putting ordered segments in their order."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from fourfold.errors import InputError, listed, nearest, quoted
from fourfold.inputs.bins import NO_VALUE, Bins, place_of_bin, rule_for
from fourfold.inputs.encoding import plain_label
from fourfold.types import Label
from fourfold.words import segment_name

# A segment's value; with several columns, their values in order or by column; or its name as reports write it.
SegmentLike: TypeAlias = Label | Sequence[Label] | Mapping[str, Label]
Key: TypeAlias = Mapping[str, Label]


def spelling_of(wanted: SegmentLike) -> str:
    """The text that names a segment, however it was given."""
    if isinstance(wanted, Mapping):
        return ", ".join(sorted(f"{column}={spelling_of(value)}" for column, value in wanted.items()))
    if isinstance(wanted, list | tuple):
        return ", ".join(map(spelling_of, wanted))
    return NO_VALUE if (label := plain_label(wanted)) is None else str(label)


def find_segment(wanted: SegmentLike, keys: Sequence[Key], what: str) -> int:
    """The position of the segment that is `wanted`. `what` names the argument, for the error if there is none."""
    text = spelling_of(wanted)
    values = [", ".join(map(str, key.values())) for key in keys]
    if text in values:
        return values.index(text)
    for index, key in enumerate(keys):
        if _loose(text) in map(_loose, (values[index], segment_name(key), spelling_of(key))):
            return index
    raise InputError(
        f"{what} is {quoted(wanted)}, which is no segment.{nearest(text, values[:1000])} Give one of {listed(values)}."
    )


def _loose(text: str) -> str:
    """The text without the differences of case and spacing, and with true and false as 1 and 0."""
    folded = text.replace(", ", ",").casefold()
    return {"true": "1", "false": "0"}.get(folded, folded)


def ordering(
    keys: Sequence[Key], bins: Bins, categories: Mapping[str, Sequence[Label]]
) -> tuple[tuple[str, ...], Callable[[Key], list[Any]]]:
    """The `by` columns that have an order, and a key that sorts segments by them. `categories` lists some in order."""
    places: dict[str, Callable[[Label], Any]] = {}
    for column in keys[0] if keys else ():
        if rule_for(bins, column):
            places[column] = place_of_bin
        elif column in categories:
            places[column] = _place_among(categories[column])
    return tuple(places), lambda key: [place(key[column]) for column, place in places.items()]


def _place_among(values: Sequence[Label]) -> Callable[[Label], int]:
    places = {value: place for place, value in enumerate(values)}
    return lambda value: places.get(value, len(places))
