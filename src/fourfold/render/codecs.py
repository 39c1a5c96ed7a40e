"""Writing records as strict JSON data and reading them back, both by the types of their fields.

Strict JSON has no infinity, and ours has labels as text. So that nothing is lost, the true value of each such
place is listed under the place's path, and reading puts it back.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from inspect import signature
from math import isfinite, isnan, nan
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

import numpy as np

from fourfold.threads import lazy
from fourfold.types import Label

# What JSON text parses to. Its shape is known only when a codec has checked it.
Data = Any
_LARGEST_EXACT_FLOAT = 2**53


class Damaged(ValueError):
    """The data does not have the shape that the types call for."""


class JsonLayout(NamedTuple):
    """Where a record's JSON departs from a key for each field.

    `added` gives keys that are worked out for readers and not read back. `cached` names lazy attributes that are
    saved and restored. `with_curves` are the fields that only a page needs, and `if_set` those left out when None.
    """

    renamed: Mapping[str, str] = {}
    flattened: tuple[str, ...] = ()
    omitted: tuple[str, ...] = ()
    with_curves: tuple[str, ...] = ()
    if_set: tuple[str, ...] = ()
    cached: tuple[str, ...] = ()
    added: Callable[[Any], Mapping[str, Data]] | None = None


class Context(NamedTuple):
    """One writing or reading. `exact` holds true values by path, with numbers that JSON lacks as text."""

    exact: dict[str, Data]
    curves: bool = True

    def restored(self, data: Data, at: str) -> Any:
        if at not in self.exact:
            return data
        return float(true) if isinstance(true := self.exact[at], str) else true


class Codec:
    """Writes and reads the values of one type. This base class serves any plain data, by looking at it.

    `written` is the Python classes that it takes, and `parsed` those that its JSON parses to.
    """

    written: Any = object
    parsed: Any = object

    def write(self, value: Any, at: str, context: Context) -> Data:
        if isinstance(value, float):
            if isfinite(value):
                return float(value)
            if not isnan(value):
                context.exact[at] = repr(float(value))
            return None
        if isinstance(value, str):
            return str(value)  # a Message as plain text
        if value is None or isinstance(value, int):
            return value
        if isinstance(value, np.ndarray | np.generic):
            plain = value.dtype.kind in "biu" or (value.dtype.kind == "f" and np.isfinite(value).all())
            return value.tolist() if plain else _ANY.write(value.tolist(), at, context)
        if isinstance(value, Mapping):
            return {str(key): _ANY.write(each, f"{at}/{key}", context) for key, each in value.items()}
        return [_ANY.write(each, f"{at}/{index}", context) for index, each in enumerate(value)]

    def read(self, data: Data, at: str, context: Context) -> Any:
        if not self.fits(data):
            raise Damaged(f"{at} is {'missing' if data is None else 'not what it should be'}")
        return self.build(data, at, context)

    def fits(self, data: Data) -> bool:
        return isinstance(data, self.parsed)

    def build(self, data: Data, at: str, context: Context) -> Any:
        if isinstance(data, dict):
            return {key: _ANY.build(each, f"{at}/{key}", context) for key, each in data.items()}
        if isinstance(data, list):
            return [_ANY.build(each, f"{at}/{index}", context) for index, each in enumerate(data)]
        return context.restored(data, at)


_ANY = Codec()


class _Scalar(Codec):
    def __init__(self, kind: type, choices: Sequence[object] = ()) -> None:
        self.written = self.parsed = kind
        self.choices = choices

    def fits(self, data: Data) -> bool:
        return data in self.choices if self.choices else isinstance(data, self.parsed)


class _Number(Codec):
    written, parsed = (float, int, np.number), (float, int, NoneType)

    def build(self, data: Data, at: str, context: Context) -> Any:
        return context.restored(nan, at) if data is None else data


class _Label(Codec):
    parsed = (str, int, float)

    def write(self, value: Any, at: str, context: Context) -> Data:
        if value is None or isinstance(value, int | float | np.number | np.bool_):
            context.exact.setdefault(at, _ANY.write(value, at, context))
        return str(value)


class _Array(Codec):
    written, parsed = np.ndarray, list

    def build(self, data: Data, at: str, context: Context) -> Any:
        array = np.array(data)
        if array.dtype.kind in "biuf":
            return array
        cells = np.array(_ANY.build(data, at, context), object)
        rounded = any(isinstance(cell, int) and abs(cell) > _LARGEST_EXACT_FLOAT for cell in cells.flat)
        return cells if rounded else cells.astype(float)


class _Items(Codec):
    """A list, a tuple of any length, or, with several codecs, a tuple with a type for each place."""

    written, parsed = (list, tuple, range), list

    def __init__(self, make: Callable[[Any], Any], codecs: Sequence[Codec]) -> None:
        self.make, self.codecs = make, codecs

    def _places(self, items: Sequence[Any]) -> Any:
        return enumerate(
            zip(list(self.codecs) * len(items) if len(self.codecs) == 1 else self.codecs, items, strict=True)
        )

    def write(self, value: Any, at: str, context: Context) -> Data:
        return [codec.write(each, f"{at}/{index}", context) for index, (codec, each) in self._places(value)]

    def build(self, data: Data, at: str, context: Context) -> Any:
        return self.make(codec.read(each, f"{at}/{index}", context) for index, (codec, each) in self._places(data))


class _Entries(Codec):
    """A mapping. Its keys are written as labels are, and a key's own path ends in #."""

    written, parsed = Mapping, dict

    def __init__(self, make: Callable[[Any], Any], codec: Codec) -> None:
        self.make, self.codec = make, codec

    def write(self, value: Any, at: str, context: Context) -> Data:
        write = self.codec.write
        return {
            key if type(key) is str else _LABEL.write(key, f"{at}/{key}/#", context): write(
                each, f"{at}/{key}", context
            )
            for key, each in value.items()
        }

    def build(self, data: Data, at: str, context: Context) -> Any:
        read = self.codec.read
        return self.make(
            (context.restored(key, f"{at}/{key}/#"), read(each, f"{at}/{key}", context)) for key, each in data.items()
        )


_LABEL = _Label()


class _OneOf(Codec):
    """A union: the first of its members that the value, or the data, fits."""

    def __init__(self, codecs: Sequence[Codec], optional: bool) -> None:
        self.codecs, self.optional = codecs, optional

    def write(self, value: Any, at: str, context: Context) -> Data:
        if value is None:
            return None
        codec = next((each for each in self.codecs if isinstance(value, each.written)), self.codecs[0])
        data = codec.write(value, at, context)
        if data is None and self.optional:
            context.exact.setdefault(at, "nan")
        return data

    def fits(self, data: Data) -> bool:
        return (data is None and self.optional) or any(each.fits(data) for each in self.codecs)

    def build(self, data: Data, at: str, context: Context) -> Any:
        if self.optional and (data is None or context.exact.get(at, data) is None):
            return context.restored(None, at)
        if len(self.codecs) == 1:
            return self.codecs[0].build(data, at, context)
        fitting = [each for each in self.codecs if each.fits(data)]
        # Of several kinds of record, it is the one that has most of these keys.
        best = max(fitting, key=lambda each: sum(key in data for _, key, _ in getattr(each, "fields", ())))
        return best.build(data, at, context)


class RecordCodec(Codec):
    """A dataclass, a named tuple, or another class with `_fields`, as an object with a key for each field."""

    parsed = dict

    def __init__(self, kind: type, layout: JsonLayout, codec_of: Callable[[Any], Codec]) -> None:
        self.written, self.layout, self.codec_of = kind, layout, codec_of

    @lazy
    def fields(self) -> list[tuple[str, str, Codec]]:
        """Each field's name, key and codec. They are found on first use, since a record may hold its own kind."""
        kind, layout = self.written, self.layout
        hints = get_type_hints(kind.__new__ if issubclass(kind, float) else kind)
        hints |= {name: get_type_hints(getattr(kind, name).compute)["return"] for name in layout.cached}
        return [
            (name, layout.renamed.get(name, name), self.codec_of(hints[name]))
            for name in (*self._parameters, *layout.cached)
            if name not in layout.omitted and not name.startswith("_")
        ]

    @lazy
    def _parameters(self) -> dict[str, bool]:
        """The constructor's parameters, and whether each has a default."""
        return {name: each.default is not each.empty for name, each in signature(self.written).parameters.items()}

    def write(self, value: Any, at: str, context: Context) -> Data:
        layout, data = self.layout, dict[str, Data]()
        for name, key, codec in self.fields:
            if name in layout.with_curves and not context.curves:
                continue
            if (own := getattr(value, name)) is None and name in layout.if_set:
                continue
            if name in layout.flattened:
                data |= codec.write(own, at, context)
            else:
                data[key] = codec.write(own, f"{at}/{key}", context)
        for key, added in layout.added(value).items() if layout.added else ():
            if key in layout.if_set:
                context.exact[f"{at}/{key}"] = None
            data[key] = _ANY.write(added, f"{at}/{key}", context)
        return data

    def build(self, data: Data, at: str, context: Context) -> Any:
        layout, values = self.layout, {}
        for name, key, codec in self.fields:
            if name in layout.flattened:
                values[name] = codec.read(data, at, context)
            elif key in data:
                values[name] = codec.read(data[key], f"{at}/{key}", context)
            elif self._parameters.get(name) is False:
                values[name] = _absent(codec, f"{at}/{key}", context)
        cached = {name: values.pop(name) for name in layout.cached if name in values}
        record = self.written(**values)
        if cached:
            vars(record).update(cached)
        return record


def _absent(codec: Codec, at: str, context: Context) -> Any:
    """The value of a field without a default that the file lacks, as older files lack newer fields: empty, or None."""
    if isinstance(codec, _Number):
        raise Damaged(f"{at} is missing")
    return codec.read(codec.parsed() if codec.parsed in (list, dict, bool) else None, at, context)


def codecs(record_of: Callable[[type, Callable[[Any], Codec]], Codec]) -> Callable[[Any], Codec]:
    """Return the function that gives any type's codec. `record_of` makes those of records."""

    @cache
    def codec_of(hint: Any) -> Codec:
        kind, arguments = get_origin(hint) or hint, get_args(hint)
        if kind in (Union, UnionType):
            members = [each for each in arguments if each is not NoneType]
            others = [each for each in members if each not in get_args(Label)]
            is_label = len(members) - len(others) == len(get_args(Label))
            own = [*map(codec_of, others), _LABEL] if is_label else list(map(codec_of, members))
            return own[0] if len(own) == 1 and NoneType not in arguments else _OneOf(own, NoneType in arguments)
        if kind is Literal:
            return _Scalar(type(arguments[0]), arguments)
        if kind is float:
            return _Number()
        if kind is np.ndarray:
            return _Array()
        if kind in (Any, object) or not isinstance(kind, type):
            return _ANY
        if dataclasses.is_dataclass(kind) or hasattr(kind, "_fields"):
            return record_of(kind, codec_of)
        if issubclass(kind, str | int):
            return _Scalar(str if issubclass(kind, str) else kind)
        if issubclass(kind, Mapping):
            *_, values = arguments or get_args(kind.__orig_bases__[0])  # type: ignore[attr-defined]
            return _Entries(kind if issubclass(kind, dict) else dict, codec_of(values))
        if issubclass(kind, Sequence):
            return _Items(tuple if kind is tuple else list, [codec_of(each) for each in arguments if each is not ...])
        raise TypeError(f"A result cannot hold {hint}, which has no form in JSON.")

    return codec_of
