"""Reading from a workbook's XML what calamine does not tell: extent, uncalculated formulas, merges in OpenDocument."""

import re
import string
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import IO
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile, is_zipfile

from fourfold.errors import InputError, quoted
from fourfold.sources.paths import File

XML_ERRORS = (ElementTree.ParseError, BadZipFile, zlib.error, EOFError, KeyError, RuntimeError)

# Calamine takes memory for every cell of the range, filled or not, so a large range must not be almost empty.
_SMALL_RANGE, _MOST_CELLS_A_FILLED_CELL = 2_000_000, 50
_BLOCK_BYTES = 1 << 22
# An Excel cell that has content: its column's letters, its row and its other attributes.
_CELL = rb'<(?:\w+:)?c\s(?=[^>]*?\br="([A-Z]+)(\d+)")([^>]*+)(?<!/)>'
# The reference of such a cell, as in B7. It is met once a cell, and a pattern that starts with plain text is quicker.
_REFERENCE = rb'r="([A-Z]++\d++)"[^>]*+(?<!/)>'
_FORMULA = _CELL + rb"\s*<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*<[^>]*>)\s*(?:<(?:\w+:)?v>([^<]*))?"
_HALVES = string.digits.encode(), string.ascii_uppercase.encode()
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


@dataclass
class SheetFacts:
    """What the XML says of one sheet. Rows and columns count from 0.

    `uncalculated` has, by column, the rows of formulas with no result. `merged` has the corners of the merged
    ranges, or is None where calamine knows them.
    """

    filled: int = 0
    height: int = 0
    width: int = 0
    uncalculated: defaultdict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    merged: list[tuple[tuple[int, int], tuple[int, int]]] | None = None

    def refuse_if_sparse(self, file: File, title: str) -> None:
        if self.height * self.width > max(_SMALL_RANGE, _MOST_CELLS_A_FILLED_CELL * self.filled):
            raise InputError(
                f"{file.name}, sheet {quoted(title)}: {self.filled:,} filled cells are spread over {self.height:,} "
                f"rows and {self.width:,} columns. Delete the stray cells far from the table; Ctrl+End leads there."
            )


def inspect_sheets(file: File) -> Callable[[str], SheetFacts]:
    """Return a function from a sheet's title to its facts. A sheet too sparse to load is refused."""
    names = []
    if is_zipfile(file.path):
        with ZipFile(file.path) as archive:
            names = archive.namelist()
    if "content.xml" in names:  # Calamine loads all of these sheets at once.
        return _inspect_opendocument(file).__getitem__
    if "xl/workbook.xml" in names:
        return cache(lambda title: _inspect_excel(file, title))
    return lambda title: SheetFacts()


def _inspect_excel(file: File, title: str) -> SheetFacts:
    facts = SheetFacts()
    zeros: dict[int, list[int]] = defaultdict(list)
    calculated = set()
    with ZipFile(file.path) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        with archive.open(_sheet_member(archive, book, title)) as stream:
            for block in _blocks_of_cells(stream):
                if cells := re.findall(_REFERENCE, block):
                    letters, rows = (set(b" ".join(cells).translate(None, other).split()) for other in _HALVES)
                    facts.filled += len(cells)
                    facts.height = max(facts.height, *map(int, rows))
                    facts.width = max(facts.width, *map(_column_number, letters))
                formulas = re.findall(_FORMULA, block) if re.search(rb"f[\s/>]", block) else []
                for name, row, attributes, result in formulas:
                    column = _column_number(name) - 1
                    if result == b"0":
                        zeros[column].append(int(row) - 1)
                    elif result or b'"str"' in attributes:
                        calculated.add(column)
                    else:
                        facts.uncalculated[column].append(int(row) - 1)
    # Programs that cannot calculate, such as XlsxWriter, store 0 for every result and ask Excel to recalculate.
    if any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr")):
        for column in zeros.keys() - calculated:
            facts.uncalculated[column] += zeros[column]
    facts.refuse_if_sparse(file, title)
    return facts


def _sheet_member(archive: ZipFile, book: ElementTree.Element, title: str) -> str:
    """Return the name of the archive's member that holds a sheet."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    sheet = {each.get("name"): each for each in book.iterfind(".//{*}sheet")}[title]
    target = targets[next((value for key, value in sheet.items() if key.endswith("}id")), None)]
    path = "xl/" + target.removeprefix("/").removeprefix("xl/")
    return {name.casefold(): name for name in archive.namelist()}[path.casefold()]


def _blocks_of_cells(stream: IO[bytes]) -> Iterator[bytes]:
    """Yield the XML in blocks that cut no cell in two."""
    rest = b""
    while block := stream.read(_BLOCK_BYTES):
        end = max(block.rfind(b"</c>"), block.rfind(b":c>"), 0)
        if end:
            yield rest + block[:end]
            rest = b""
        rest = (rest + block[end:])[-_BLOCK_BYTES:]
    yield rest


@cache
def _column_number(letters: bytes) -> int:
    """Return 1 for A, 27 for AA, and so on."""
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _inspect_opendocument(file: File) -> dict[str, SheetFacts]:
    sheets = {}
    facts, row = SheetFacts(), 0
    merged: list[tuple[tuple[int, int], tuple[int, int]]] = []
    with ZipFile(file.path) as archive, archive.open("content.xml") as stream:
        for _, element in ElementTree.iterparse(stream):
            if element.tag == f"{_TABLE}table":
                title, facts.merged = element.get(f"{_TABLE}name", ""), merged
                facts.refuse_if_sparse(file, title)
                sheets[title] = facts
                facts, row, merged = SheetFacts(), 0, []
            elif element.tag == f"{_TABLE}table-row":
                row_end, column = row + _count(element, "rows-repeated"), 0
                for cell in element:
                    column_end = column + _count(cell, "columns-repeated")
                    if len(cell) or _VALUE_TYPE in cell.attrib:
                        facts.filled += 1
                        facts.height, facts.width = row_end, max(facts.width, column_end)
                    elif f"{_TABLE}formula" in cell.attrib:
                        facts.uncalculated[column].append(row)
                    if (span := _count(cell, "rows-spanned")) > 1:
                        merged.append(((row, column), (row + span - 1, column)))
                    column = column_end
                row = row_end
                element.clear()
    return sheets


def _count(element: ElementTree.Element, what: str) -> int:
    count = element.get(f"{_TABLE}number-{what}", "1")
    return int(count) if count.isdecimal() else 1
