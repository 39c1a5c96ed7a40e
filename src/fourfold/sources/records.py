"""JSON Lines, and JSON documents that hold a table."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from fourfold.errors import InputError, quoted
from fourfold.inputs.table import Wanted
from fourfold.sources.limits import LARGEST_JSON_DOCUMENT
from fourfold.sources.names import column_names
from fourfold.sources.reader import RawRows
from fourfold.sources.text import Text, count_byte

Record = dict[str, Any]


def open_json(text: Text) -> "JsonLines | JsonDocument":
    first, _, rest = text.head.strip().partition(b"\n")
    is_object = first.startswith(b"{") and first.rstrip().endswith(b"}")
    if is_object and (rest or text.name.endswith((".jsonl", ".ndjson"))):
        return JsonLines(text)
    return JsonDocument(text)


class _Json:
    decimal_comma = False

    def __init__(self, text: Text, sample: Sequence[Record]) -> None:
        self._text = text
        self.name = text.name
        keys = list(dict.fromkeys(key for record in sample for key in record))
        if not keys:
            raise InputError(f"{self.name} has no rows.")
        self.columns: Sequence[str] = column_names(keys, self.name)
        self._keys = dict(zip(self.columns, keys, strict=True))

    def stores_text(self, column: str) -> bool:
        return False

    def holds_text(self, column: str) -> bool:
        return True

    def _cells(self, records: Sequence[Record], wanted: Sequence[Wanted]) -> dict[Wanted, pl.Series]:
        return {
            column: pl.Series([_as_text(record.get(self._keys[column[0]])) for record in records], dtype=pl.String)
            for column in wanted
        }


class JsonLines(_Json):
    def __init__(self, text: Text) -> None:
        super().__init__(text, list(_parse_lines(next(text.blocks()), text.name, 1).values()))
        self.estimated_rows = text.estimated_lines

    @property
    def remarks(self) -> list[str]:
        return ["JSON Lines", *self._text.remarks]

    def place(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def batches(self, wanted: Sequence[Wanted]) -> Iterator[RawRows]:
        line = 1
        for block in self._text.blocks():
            lines = range(line, line + count_byte(block, b"\n"))
            try:
                frame = pl.read_ndjson(block, schema={self._keys[name]: pl.String for name, _ in wanted})
            except pl.exceptions.PolarsError:
                frame = pl.DataFrame()
            # Polars knows no line numbers, nor the NaN and Infinity that Python writes.
            if frame.height == len(lines):
                yield RawRows({column: frame[self._keys[column[0]]].alias("") for column in wanted}, lines)
            else:
                records = _parse_lines(block, self.name, line)
                yield RawRows(self._cells(list(records.values()), wanted), np.array(list(records), np.int64))
            line = lines.stop


class JsonDocument(_Json):
    def __init__(self, text: Text) -> None:
        self._records = _records_in(_parse(text.whole(LARGEST_JSON_DOCUMENT), text.name, 1), text.name)
        super().__init__(text, self._records)
        self.estimated_rows = len(self._records)

    @property
    def remarks(self) -> list[str]:
        return ["JSON", *self._text.remarks]

    def place(self, line: int) -> str:
        return f"{self.name}, record {line}"

    def batches(self, wanted: Sequence[Wanted]) -> Iterator[RawRows]:
        yield RawRows(self._cells(self._records, wanted), range(1, len(self._records) + 1))


def _as_text(value: object) -> str | None:
    if isinstance(value, str):  # JSON can spell half a character, which UTF-8 cannot hold
        return value if value.isascii() else value.encode(errors="backslashreplace").decode()
    return None if value is None else json.dumps(value)


def _without_repeats(pairs: list[tuple[str, Any]]) -> Record:
    record = dict(pairs)
    if len(record) < len(pairs):
        keys = [key for key, _ in pairs]
        raise KeyError(max(record, key=keys.count))
    return record


# Numbers stay text, to be read as those of any other file are.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=_without_repeats)


def _parse(source: bytes, name: str, line: int) -> Any:
    try:
        return _DECODER.decode(source.decode())
    except json.JSONDecodeError as error:
        near = error.doc[max(error.pos - 20, 0) : error.pos + 20].strip()
        raise InputError(
            f"{name}, line {line + error.lineno - 1}: this is not valid JSON near {quoted(near)} "
            f"({error.msg}). Correct it; if the file was cut short, get a whole copy."
        ) from error
    except KeyError as error:
        raise InputError(f"{name}: a record repeats the key {quoted(error.args[0])}. Keep one.") from error
    except RecursionError as error:
        raise InputError(f"{name} is nested too deeply to be a table.") from error


def _parse_lines(block: bytes, name: str, first_line: int) -> dict[int, Record]:
    records = {}
    for line, source in enumerate(block.split(b"\n"), first_line):
        if source.strip():
            records[line] = _parse(source, name, line)
            if not isinstance(records[line], dict):
                raise InputError(f'{name}, line {line}: each line must be a record, as in {{"label": 1}}.')
    return records


def _is_records(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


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
