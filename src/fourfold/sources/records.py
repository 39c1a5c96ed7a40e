"""JSON Lines, and JSON documents that hold a table. The json module decides what they mean.

Polars reads a block of lines only once each is known to have a form on which the two cannot differ.
"""

import json
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import chain, pairwise, repeat
from math import inf
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from fourfold.errors import InputError, listed, quoted
from fourfold.inputs.containers import as_mapping, stored_list
from fourfold.inputs.table import Kind, Wanted
from fourfold.sources.conventions import element_names
from fourfold.sources.json_patterns import LARGEST_EXACT_INTEGER, Path, line_pattern
from fourfold.sources.limits import LARGEST_JSON_DOCUMENT, MOST_COLUMNS
from fourfold.sources.names import column_names
from fourfold.sources.reader import Positions, RawRows
from fourfold.sources.text import Text

Record: TypeAlias = dict[str, Any]

_DEEPEST_PATH = 16
# Records take many times the memory of their text, so few are parsed at once.
_BATCH_BYTES = 1 << 18
# Longer lists, such as images, are not split into columns.
_LONGEST_LIST = 32_768
_MOST_PATTERNS = 32


class _LongInteger:
    """Marks a column with integers that a float would round. It is read from its digits, as in CSV."""


def open_json(text: Text) -> "JsonLines | JsonDocument":
    """The reader for a JSON file, chosen by whether its first line is a whole record."""
    first, _, rest = text.head.strip().partition(b"\n")
    is_object = first.startswith(b"{") and first.rstrip().endswith(b"}")
    if is_object and (rest or text.name.endswith((".jsonl", ".ndjson"))):
        return JsonLines(text)
    return JsonDocument(text)


class _Field(NamedTuple):
    """A flat column: where its values are, their types (`object` if not known), and their index if in a list."""

    path: Path
    types: set[type]
    element: int | None = None


class _Schema:
    """Every path that occurs in the records added, with the types of its values."""

    def __init__(self) -> None:
        self.types: dict[Path, set[type]] = defaultdict(set)
        # The lengths of the lists at a path. A list that does not start with a number counts as 0.
        self._lengths: dict[Path, set[int]] = defaultdict(set)
        # Objects whose keys are data, such as a probability for each word. They would pass the limit on columns.
        self._unexpanded: set[Path] = set()

    def add(self, records: Sequence[Record]) -> None:
        self._add_level(records, ())
        while len(self.types) > MOST_COLUMNS and (nested := Counter(path[:1] for path in self.types if path[1:])):
            widest = max(nested, key=nested.__getitem__)
            self._unexpanded.add(widest)
            for path in [path for path in self.types if path[:1] == widest and path[1:]]:
                del self.types[path]

    @property
    def widths(self) -> dict[Path, int]:
        """The length of the lists at each path where all start with a number and have one length."""
        return {path: width for path, lengths in self._lengths.items() if len(lengths) == 1 and (width := min(lengths))}

    def fields(self) -> dict[str, _Field]:
        """The flat columns by name. Lists of numbers that all have one length give a column for each element."""
        fields: dict[str, _Field] = {}
        parents, widths = {path[:-1] for path in self.types}, self.widths
        for path in sorted(self.types, key=len):  # A key that holds a dot itself comes before a nested one.
            name, types = ".".join(path), self.types[path] - {type(None)}
            if types == {list} and widths.get(path, inf) <= _LONGEST_LIST:
                for at, element in enumerate(element_names(name, widths[path])):
                    fields.setdefault(element, _Field(path, {object}, at))
            elif types != {dict} or path not in parents:
                fields.setdefault(name, _Field(path, types))
        return fields

    def _add_level(self, records: Sequence[Record], parent: Path) -> None:
        keys, values = list(chain.from_iterable(records)), list(chain.from_iterable(map(dict.values, records)))
        if {list, dict} & set(map(type, values)):
            values = list(map(as_mapping, values))
        for key, kind in dict.fromkeys(zip(keys, map(type, values), strict=True)):
            self.types[*parent, key].add(kind)
        children = defaultdict(list)
        for key, value in zip(keys, values, strict=True):
            if type(value) is dict:
                children[key].append(value)
            elif type(value) is list:
                self._lengths[*parent, key].add(len(value) if value and isinstance(value[0], int | float) else 0)
            elif type(value) is int and abs(value) > LARGEST_EXACT_INTEGER:
                self.types[*parent, key].add(_LongInteger)
        for key, objects in children.items():
            if (path := (*parent, key)) not in self._unexpanded and len(path) < _DEEPEST_PATH:
                self._add_level(objects, path)


class _JsonReader(ABC):
    """Records as columns. A value inside nested objects is the column named by its path, as in "meta.gold"."""

    decimal_comma = False

    def __init__(self, text: Text, format_name: str) -> None:
        self.name = text.name
        self._schema = _Schema()
        self.estimated_rows = self._survey()
        if not self._schema.types:
            raise InputError(f"{self.name} has no rows.")
        self.remarks = [format_name, *text.remarks]
        fields = self._schema.fields()
        self.columns: Sequence[str] = column_names(fields, self.name)
        self._fields = dict(zip(self.columns, fields.values(), strict=True))

    @abstractmethod
    def _survey(self) -> int:
        """Fill the schema, and return the number of records. Any record may bring a new key or type."""

    @abstractmethod
    def place(self, line: int) -> str: ...

    def stores_text(self, column: str) -> bool:
        return self._fields[column].types == {str}

    def holds_text(self, column: str) -> bool:
        return self._number_type(column) is None

    def _number_type(self, column: str) -> type[pl.DataType] | None:
        """The type of a column that holds only numbers or only booleans."""
        types = self._fields[column].types
        if types == {bool}:
            return pl.Boolean
        if types == {int}:
            return pl.Int64
        return pl.Float64 if types and types <= {int, float} else None

    def _raw_rows(self, wanted: Sequence[Wanted], records: Sequence[Record], lines: Positions) -> RawRows:
        return RawRows({column: self._cells(*column, records, lines) for column in wanted}, lines)

    def _cells(self, column: str, kind: Kind, records: Sequence[Record], lines: Positions) -> pl.Series:
        (first, *inner), types, element = self._fields[column]
        values = [record.get(first) for record in records]
        for key in inner:
            values = [value.get(key) if type(value) is dict else None for value in map(as_mapping, values)]
        if element is not None:
            values = [value and value[element] for value in values]
        if (dtype := self._number_type(column)) is not None:
            return pl.Series(values, dtype=dtype)
        if not types.isdisjoint([list, dict, object]):
            for line, value in zip(lines, values, strict=True):
                if isinstance(value, dict) or (isinstance(value, list) and (kind != "label" or types != {list})):
                    raise self._several_values(column, value, int(line))
        return pl.Series(list(map(_as_text, values)), dtype=pl.String)

    def _several_values(self, column: str, value: object, line: int) -> InputError:
        inside = [name for name in self.columns if name.startswith(f"{column}.")]
        remedy = (
            f"Name what you want of it: {listed(inside)}."
            if inside
            else "Give each its own key, or give every row a list of as many numbers."
        )
        return InputError(
            f"{self.place(line)}, column {quoted(column)}: {quoted(value)} is not a number or a label but "
            f"{'a list' if isinstance(value, list) else 'an object'} of several values. {remedy}"
        )


class JsonLines(_JsonReader):
    """One record on each line, read in blocks."""

    def __init__(self, text: Text) -> None:
        self._text = text
        # Each is made from a line that the earlier ones did not match. See `line_pattern`.
        self._patterns: list[str] = []
        self._all_matched: list[bool] = []
        super().__init__(text, "JSON Lines")

    def place(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def _survey(self) -> int:
        first_line = 1
        for block in self._text.blocks():
            lines = _numbered_lines(block, first_line)
            self._all_matched.append(self._survey_lines(lines))
            first_line += lines.height
            if len(self._schema.types) > MOST_COLUMNS:
                break  # and is refused with the names
        return first_line - 1

    def _survey_lines(self, lines: pl.DataFrame) -> bool:
        """Add to the schema the lines that match no pattern, learning more patterns. Return whether all matched."""
        for pattern in self._patterns:
            lines = _unmatched(lines, pattern)
        misses = 0
        while lines.height and len(self._patterns) + misses < _MOST_PATTERNS:
            records, _ = next(self._records(lines.head(1), _CHECKING_DECODER))
            self._schema.add(records)
            own = line_pattern(records[0], self._schema.widths) if records else None
            if own is not None and _unmatched(lines.head(1), own).is_empty():
                self._patterns.append(own)
                lines = _unmatched(lines, own)
            else:
                lines, misses = lines[1:], misses + 1
        for records, _ in self._records(lines, _CHECKING_DECODER):
            self._schema.add(records)
            if len(self._schema.types) > MOST_COLUMNS:
                break
        return not (misses or lines.height)

    def batches(self, wanted: Sequence[Wanted]) -> Iterator[RawRows]:
        types, line = self._polars_schema([name for name, _ in wanted]), 1
        for block, all_matched in zip(self._text.blocks(), chain(self._all_matched, repeat(False)), strict=False):
            if types is not None and all_matched:
                frame = pl.read_ndjson(block, schema=types)
                cells = {each: _inside(frame, self._fields[each[0]]) for each in wanted}
                yield RawRows(cells, range(line, line + frame.height))
            else:
                frame = _numbered_lines(block, line)
                yield from (self._raw_rows(wanted, *batch) for batch in self._records(frame, _DECODER))
            line += frame.height

    def _polars_schema(self, columns: Sequence[str]) -> dict[str, Any] | None:
        """The types under which Polars reads just these columns. None if one, or an object above it, has several."""
        root: dict[str, Any] = {}
        for column in columns:
            path, _, element = self._fields[column]
            dtype = pl.String if self.stores_text(column) else self._number_type(column)
            parents = (self._schema.types[path[:depth]] - {type(None)} for depth in range(1, len(path)))
            if (dtype is None and element is None) or any(types != {dict} for types in parents):
                return None
            inner = reduce(lambda outer, key: outer.setdefault(key, {}), path[:-1], root)
            inner[path[-1]] = dtype or pl.List(pl.Float64)
        return _with_structs(root)

    def _records(self, lines: pl.DataFrame, decoder: json.JSONDecoder) -> Iterator[tuple[list[Record], Positions]]:
        """Parse the lines that are not blank, a few at a time. Each record comes with its line's number."""
        batch = lines["text"].str.len_bytes().cum_sum() // _BATCH_BYTES
        for start, stop in pairwise([0, *batch.rle().struct.field("len").cum_sum()]):
            numbers, every = lines["line"][start:stop].to_numpy(), lines["text"][start:stop].to_list()
            sources = list(filter(str.strip, every))
            if len(sources) < len(every):
                numbers = numbers[[bool(source.strip()) for source in every]]
            # As one list, the lines are parsed several times as fast. One by one, a fault has its line.
            try:
                records = decoder.decode(f"[{','.join(sources)}]")
            except (ValueError, RecursionError):
                records = None
            if not _is_records(records) or len(records) != len(sources):
                records = [self._record(source, int(line)) for source, line in zip(sources, numbers, strict=True)]
            yield records, numbers

    def _record(self, source: str, line: int) -> Record:
        if not isinstance(record := _parse(source, self.name, line), dict):
            raise InputError(f'{self.place(line)}: each line must be a record, as in {{"label": 1}}.')
        return record


class JsonDocument(_JsonReader):
    """One JSON value that holds a table, read whole."""

    def __init__(self, text: Text) -> None:
        self._rows = _records_in(_parse(text.whole(LARGEST_JSON_DOCUMENT).decode(), text.name), text.name)
        super().__init__(text, "JSON")

    def place(self, line: int) -> str:
        return f"{self.name}, record {line}"

    def _survey(self) -> int:
        self._schema.add(self._rows)
        return len(self._rows)

    def batches(self, wanted: Sequence[Wanted]) -> Iterator[RawRows]:
        yield self._raw_rows(wanted, self._rows, range(1, len(self._rows) + 1))


def _numbered_lines(block: bytes, first: int) -> pl.DataFrame:
    text = pl.Series([block.decode()[:-1]]).str.split("\n")[0]
    return pl.DataFrame({"line": np.arange(first, first + len(text)), "text": text})


def _unmatched(lines: pl.DataFrame, pattern: str) -> pl.DataFrame:
    try:
        return lines.filter(~lines["text"].str.contains(pattern)) if lines.height else lines
    except pl.exceptions.ComputeError:  # the pattern is too large to compile
        return lines


def _with_structs(types: dict[str, Any]) -> dict[str, Any]:
    return {key: pl.Struct(_with_structs(own)) if isinstance(own, dict) else own for key, own in types.items()}


def _inside(frame: pl.DataFrame, field: _Field) -> pl.Series:
    """A flat column's values, from a frame of nested ones."""
    values = frame.to_struct()
    for key in field.path:
        values = values.struct.unnest()[key].alias("")  # Polars takes a name such as ^x$ for a pattern
    return values if field.element is None else values.list.get(field.element)


def _as_text(value: object) -> str | None:
    if isinstance(value, str):  # JSON can spell half a character, which UTF-8 cannot hold
        return value if value.isascii() else value.encode(errors="backslashreplace").decode()
    return None if value is None else stored_list(value) if isinstance(value, list) else str(value).lower()


def _without_repeats(pairs: list[tuple[str, object]]) -> Record:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"a record repeats the key {quoted(key)}")
    return record


_DECODER = json.JSONDecoder()
_CHECKING_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)


def _parse(source: str, name: str, line: int | None = None) -> object:
    """The value of one line of a file, or of the whole file."""
    place = name if line is None else f"{name}, line {line}"
    try:
        return _CHECKING_DECODER.decode(source)
    except json.JSONDecodeError as error:
        near = error.doc[max(error.pos - 20, 0) : error.pos + 20].strip()
        raise InputError(
            f"{name}, line {line or error.lineno}: this is not valid JSON near {quoted(near)} "
            f"({error.msg}). Correct it; if the file was cut short, get a whole copy."
        ) from error
    except ValueError as error:
        raise InputError(f"{place}: {error}. Correct it.") from error
    except RecursionError as error:
        raise InputError(f"{place} is nested too deeply to be a table.") from error


def _is_records(value: object) -> bool:
    return isinstance(value, list) and set(map(type, value)) <= {dict}


def _records_in(document: Any, name: str) -> list[Record]:
    """The rows of a list of records, bare or under one key, or of the layouts that pandas writes."""
    if _is_records(document):
        return list(document)
    if isinstance(document, dict):
        values = list(document.values())
        if len(tables := [value for value in values if value and _is_records(value)]) == 1:
            return list(tables[0])
        if all(isinstance(value, dict) for value in values):
            index = dict.fromkeys(row for value in values for row in value)
            return [{key: value.get(row) for key, value in document.items()} for row in index]
        if not any(isinstance(value, list | dict) for value in values):
            return [document]
        try:
            if {"columns", "data"} <= document.keys():
                return [dict(zip(map(str, document["columns"]), row, strict=True)) for row in document["data"]]
            if all(isinstance(value, list) for value in values) and not tables:
                return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
        except (TypeError, ValueError) as error:
            raise InputError(f"{name}: its lists differ in length. Give every row every column.") from error
    raise InputError(f'{name} does not hold one table. Save a list of records, as in [{{"label": 1}}].')
