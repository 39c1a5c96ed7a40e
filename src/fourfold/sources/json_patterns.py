"""Regular expressions for the lines of JSON that have the form of a given record.

A line that matches is valid JSON, repeats no key, and brings no new key or type, so it need not be parsed to learn
a file's columns. Its values are written as programs usually write them, on which Polars and the json module agree:
no -0, NaN, extreme exponents or halves of surrogate pairs.
"""

from collections.abc import Mapping
from typing import TypeAlias

import polars as pl

from fourfold.inputs.containers import as_mapping, is_answer

# The keys that lead from a record to a value, outermost first.
Path: TypeAlias = tuple[str, ...]

LARGEST_EXACT_INTEGER = 2**53
# Larger patterns take longer to compile than they save.
_LONGEST_PATTERN, _LONGEST_COUNTED_LIST, _DEEPEST = 50_000, 1000, 16
_INTEGER = "0|-?[1-9][0-9]{0,14}|[1-8][0-9]{15}"
_LONG_INTEGER = "0|-?[1-9][0-9]{0,17}|[1-8][0-9]{18}"
_NUMBER = rf"{_INTEGER}|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+|(?:\.[0-9]+)?[eE][-+]?[0-9][0-9]?)"
_HEX = "[0-9a-fA-F]"
_CODE_POINT = rf"[0-9a-cefA-CEF]{_HEX}{{3}}|[dD][0-7]{_HEX}{{2}}|[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}}"
_STRING = rf'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u(?:{_CODE_POINT}))*"'
_SCALARS = {type(None): "null", bool: "true|false", int: _INTEGER, float: _NUMBER, str: _STRING}


class _NoPattern(Exception):
    """The value must be parsed wherever it occurs, as a pipeline's answers must, whose labels name columns."""


def line_pattern(record: Mapping[str, object], widths: Mapping[Path, int]) -> str | None:
    """Return a pattern for lines with the record's keys in order, each with null or a value of the same form.

    `widths` has the length of each list that is split into columns. None means that there is no such pattern.
    """
    try:
        pattern = _object(record, (), widths)
    except _NoPattern:
        return None
    return rf"^{pattern}\r?$" if len(pattern) <= _LONGEST_PATTERN else None


def _object(record: Mapping[str, object], path: Path, widths: Mapping[Path, int]) -> str:
    if not all(key.isprintable() and {'"', "\\"}.isdisjoint(key) for key in record):
        raise _NoPattern
    members = (
        f' *"{pl.escape_regex(key)}" *: *(?:{_value(value, (*path, key), widths)}|null) *'
        for key, value in record.items()
    )
    return rf"\{{{','.join(members)}\}}"


def _value(value: object, path: Path, widths: Mapping[Path, int]) -> str:
    if len(path) > _DEEPEST or as_mapping(value) is not value:
        raise _NoPattern
    if isinstance(value, dict):
        return _object(value, path, widths)
    if isinstance(value, list):
        return _list(value, path, widths)
    return _LONG_INTEGER if type(value) is int and abs(value) > LARGEST_EXACT_INTEGER else _SCALARS[type(value)]


def _list(items: list[object], path: Path, widths: Mapping[Path, int]) -> str:
    if path in widths:
        if widths[path] > _LONGEST_COUNTED_LIST:
            raise _NoPattern
        return rf"\[ *(?:{_NUMBER}) *(?:, *(?:{_NUMBER}) *){{{widths[path] - 1}}}\]"
    if any(map(is_answer, items)):
        raise _NoPattern
    # What such a list holds makes no column, so it may hold any number of the forms that this one does.
    forms = "|".join(dict.fromkeys(_value(each, (*path, "[]"), {}) for each in items))
    return rf"\[(?: *(?:{forms}) *(?:, *(?:{forms}) *)*)?\]" if forms else r"\[\]"
