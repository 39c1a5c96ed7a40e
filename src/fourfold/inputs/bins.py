"""The `bins` option: cutting a `by` column of numbers or dates into named, ordered segments."""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from itertools import pairwise
from math import inf, isfinite
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from fourfold.errors import InputError, listed, nearest, quoted
from fourfold.inputs.encoding import encode, look_up, plain_label
from fourfold.inputs.quantiles import bin_codes, nan_mask, quantile_edges
from fourfold.inputs.table import Categorical, Column, Matrix, Values
from fourfold.inputs.values import as_ordered
from fourfold.keywords import option
from fourfold.types import Array, Label

# How to cut one column: a number of quantile bins, a period, or edges. Edges are numbers, or dates as ISO text.
Rule: TypeAlias = int | str | list[float] | list[str]
# The rule of each column. The name "" stands for the only `by` column.
Bins: TypeAlias = Mapping[str, Rule]
BinsLike: TypeAlias = int | str | Iterable[Any] | Mapping[Any, Any]

# The segment of the rows that have no value in a `by` column.
NO_VALUE = "(missing)"
PERIODS = ("day", "week", "month", "quarter", "year")
MAX_BINS = 10_000
_LOWER_EDGE = re.compile(r"[\[(](.+), ")


def parse_bins(given: BinsLike | None) -> dict[str, Rule]:
    """Check the option, and give each column's rule in built-in types. Texts such as 'age=4' name their column."""
    if given is None:
        return {}
    texts = [given] if isinstance(given, str) else given
    if isinstance(texts, list | tuple) and texts and all(isinstance(each, str) for each in texts):
        pairs = [each.rpartition("=")[::2] for each in texts]
        if len(pairs) == 1 or any(name for name, _ in pairs):
            given = dict(pairs)
            if len(given) < len(pairs) or ("" in given and len(pairs) > 1):
                raise InputError(f"{option('bins')} is {quoted(texts)}. Name each column once, as in age=18,40,65.")
    return {str(name): _rule(each) for name, each in (given if isinstance(given, Mapping) else {"": given}).items()}


def _rule(given: Any) -> Rule:
    typed = given.strip().lower() if isinstance(given, str) else None
    if typed in PERIODS:
        return str(typed)
    if typed is not None and "," in typed:
        given = list(filter(None, map(str.strip, given.strip("[] ").split(","))))
    elif typed is not None and typed.isdecimal():
        given = int(typed)
    if isinstance(given, Integral) and 2 <= int(given) <= MAX_BINS:
        return int(given)
    if isinstance(given, Iterable) and not isinstance(given, str | Mapping) and (edges := _edges(list(given))):
        return edges
    raise InputError(
        f"Cannot read {option('bins')} {quoted(given)}.{nearest(typed or '', PERIODS)} Give a number of bins from 2 "
        f"to {MAX_BINS:,}; rising edges, as in 18,40,65 (end a single one with a comma); or one of {listed(PERIODS)}."
    )


def _edges(given: list[Any]) -> list[float] | list[str]:
    """The finite edges as plain data; none unless they rise."""
    values = None
    with suppress(TypeError):
        values = _numbers_or_dates(np.fromiter(given, object, len(given)))
    if values is None or nan_mask(values).any() or not (values[1:] > values[:-1]).all():
        return []
    return rule_of_edges(values)


def rule_of_edges(values: Array) -> list[float] | list[str]:
    """Rising numbers or dates as a rule, without any that are infinite."""
    if values.dtype.kind == "M":
        return _spelt(values)
    return [plain_label(each) for each in values.tolist() if isfinite(each)]


def rule_for(bins: Bins, column: str) -> Rule | None:
    """The rule of a `by` column, if it has one. Case does not count, as with the names of columns."""
    folded = {name.casefold(): rule for name, rule in bins.items()}
    return bins.get(column) or folded.get(column.casefold()) or bins.get("")


def check_binned_columns(bins: Bins, by: Collection[str]) -> None:
    """Refuse bins for anything but the `by` columns."""
    for name in bins:
        if not by or (name and name.casefold() not in map(str.casefold, by)):
            raise InputError(
                f"{option('bins')} cuts a column of segments{f', and {quoted(name)} is not one' * bool(name)}. "
                + (f"Those are {listed(by)}." if by else f"Name it as {option('by')} too.")
            )
        if not name and len(by) > 1:
            raise InputError(f"Say which of {listed(by)} to cut, as in {option('bins', {'COLUMN': bins[name]})}.")


def refuse_quantiles(bins: Bins, why: str) -> None:
    """Refuse quantile bins where the rows come in parts, each of which would have quantiles of its own."""
    for name in (name for name, rule in bins.items() if isinstance(rule, int)):
        raise InputError(
            f"Quantile bins need all the rows at once, and {why}. Give edges or a period instead, as in "
            f"{option('bins', {name or 'COLUMN': '18,40,65'})}."
        )


def cut(column: Column[Values], rule: Rule, among: Column[Values], counts: Array | None) -> Categorical:
    """Name each row's bin; a missing value stays None. Quantiles are those of `among`, with its rows' `counts`."""
    values = amounts_in(column)
    if nan_mask(values).all():
        return Categorical(np.zeros(len(values), np.uint8), [NO_VALUE])
    dated = isinstance(rule, str) or (isinstance(rule, list) and isinstance(rule[0], str))
    if not isinstance(rule, int) and dated != (values.dtype.kind == "M"):
        holds, suits = ("numbers", "edges such as 18,40,65") if dated else ("dates", "dates as edges, or a period")
        raise InputError(f"{column.name} holds {holds}, so {option('bins')} cannot be {quoted(rule)}. Give {suits}.")
    if isinstance(rule, str):
        return _by_period(values, rule)
    if isinstance(rule, int):
        edges = quantile_edges(values if among is column else amounts_in(among), rule, repeats=counts)
    else:  # in a narrow float's own type, so that its 0.7 reaches the edge 0.7
        edges = np.array(rule, "datetime64" if dated else values.dtype if values.dtype.kind == "f" else None)
    ends = ["-inf", *_spelt(edges), "inf"]
    names = [f"{'(' if low == '-inf' else '['}{low}, {high})" for low, high in pairwise(ends)]
    return Categorical(bin_codes(values, edges), [*names, None])  # type: ignore[list-item]


def place_of_bin(name: Label) -> tuple[bool, float, str]:
    """A key that sorts the names of one column's bins. States keep only the names, so they carry the order.

    >>> sorted(["[10, inf)", "(missing)", "[9, 10)", "(-inf, 9)"], key=place_of_bin)
    ['(-inf, 9)', '[9, 10)', '[10, inf)', '(missing)']
    """
    edge = _LOWER_EDGE.match(str(name))
    number = _number(edge[1]) if edge else None
    return name == NO_VALUE, inf if number is None else number, str(name)


def amounts_in(column: Column[Values]) -> Array:
    """The column as numbers or dates, or an error that points at the first value that is neither."""
    try:
        if isinstance(column.values, Matrix):
            raise TypeError
        if (values := _numbers_or_dates(column.values)) is not None:
            return values
        codes, labels = encode(column.values)
    except TypeError:
        raise InputError(f"{column.name} holds several values a row. Give one number or date for each.") from None
    sorts = [None if each is None else _numbers_or_dates(np.array([each], object)) for each in labels[:MAX_BINS]]
    wrong = next((code for code, sort in enumerate(sorts) if sort is None and labels[code] is not None), None)
    remedy = f"{option('bins')} cuts numbers, or dates written as 2024-03-31 or 2024-03-31 14:00."
    if wrong is None:
        raise InputError(f"{column.name} mixes numbers, dates or text. {remedy}")
    raise column.refuse((codes == wrong).argmax(), f"holds {quoted(labels[wrong])}", remedy)


def _numbers_or_dates(given: Array | Categorical) -> Array | None:
    values = as_ordered(given)
    if isinstance(values, np.ndarray):
        return None if values.dtype.kind == "m" else values
    numbers = [np.nan if each is None else _number(each) for each in values.values]
    return None if None in numbers else look_up(np.array(numbers, float), values.codes)


def _number(label: Label) -> float | None:
    with suppress(ValueError):
        return float(label)
    return None


def _spelt(edges: Array) -> list[str]:
    if edges.dtype.kind == "M":
        return list(np.datetime_as_string(edges, "auto").tolist())
    return [str(edge).removesuffix(".0") for edge in edges]


def _by_period(times: Array, period: str) -> Categorical:
    """Name each time's period as ISO 8601 does, so that the names sort in order. Weeks start on Monday."""
    codes, numbers = encode(times.astype("M8[D]").view(np.int64))
    days = np.array(numbers).view("M8[D]")
    if period == "week":  # a week belongs to the year of its Thursday, and day 0 was a Thursday
        days = days + 3 - (days.view(np.int64) + 3) % 7
    years = days.astype("M8[Y]")
    names: Iterable[str]
    if period == "week":
        names = map("{}-W{:02}".format, years, (days - years).view(np.int64) // 7 + 1)
    elif period == "quarter":
        names = map("{}-Q{}".format, years, days.astype("M8[M]").view(np.int64) % 12 // 3 + 1)
    else:
        names = np.datetime_as_string(days.astype(f"M8[{period[0].upper()}]")).tolist()
    gaps = nan_mask(days).tolist()
    return Categorical(codes, [NO_VALUE if gap else name for name, gap in zip(names, gaps, strict=True)])
