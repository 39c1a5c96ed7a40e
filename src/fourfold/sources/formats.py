"""Choosing a reader by what a file holds. Pipes have no extension, and extensions can be wrong."""

import re

from fourfold.errors import InputError
from fourfold.sources.delimited import Delimited
from fourfold.sources.parquet import Parquet
from fourfold.sources.paths import File
from fourfold.sources.reader import Reader
from fourfold.sources.text import ZIP_MARK, Text

_OLD_WORKBOOK_MARK = b"\xd0\xcf\x11\xe0"
_JSON_START = re.compile(rb'\s*(\{\s*["}]|\[\s*[\[\]{])')


def open_reader(file: File, sheet: str | None, encoding: str | None) -> Reader:
    with open(file.path, "rb") as stream:
        mark = stream.read(4)
    if mark == b"PAR1":
        return Parquet(file)
    if mark == _OLD_WORKBOOK_MARK or (mark == ZIP_MARK and _is_workbook_archive(file)):
        from fourfold.sources.workbook import Workbook

        return Workbook(file, sheet)
    text = Text(file, encoding)
    if _JSON_START.match(text.head) or re.search(r"\.(jsonl?|ndjson)$", file.name):
        from fourfold.sources.records import open_json

        return open_json(text)
    return Delimited(text)


def _is_workbook_archive(file: File) -> bool:
    from zipfile import BadZipFile, ZipFile

    try:
        with ZipFile(file.path) as archive:
            return not {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist())
    except BadZipFile as error:
        raise InputError(f"{file.name} is cut short or damaged ({error}). Get a whole copy.") from error
