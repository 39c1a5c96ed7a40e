"""Where the table lies among the rows of a text file or a sheet: under titles, above totals."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple, TypeAlias

from fourfold.errors import InputError, quoted

Row: TypeAlias = Sequence[str]

SAMPLE_ROWS = 200
MOST_TITLE_ROWS = 50
_NUMBER = re.compile(r"\s*[-+−]?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?\s*%?\s*")
_SEVERAL = re.compile(r"[2-9]|[1-9][\d,.\s]*\d")
_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|totale?|sum|summe|suma|gesamt|average|mean|"
    r"(общий )?итого?|всего|сумма|среднее|合计|合計)( \(.*\))?"
)


class Header(NamedTuple):
    """The row above the data (-1 if there is none), the columns' names, and whether a title was skipped."""

    row: int
    cells: Row
    has_title: bool


def is_blank(row: Row) -> bool:
    return not "".join(row).strip()


def extent(row: Row) -> int:
    """The length of the row without its trailing empty cells."""
    return next((end for end in range(len(row), 0, -1) if row[end - 1].strip()), 0)


def _filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _has_number(row: Row) -> bool:
    return any(map(_NUMBER.fullmatch, row))


def find_header(rows: Sequence[Row], header: bool = True) -> Header:
    """The header among a table's first rows, not all of which are blank.

    A wrong guess cannot pass unseen, as the columns that the user names would not be found.
    """
    filled = [index for index, row in enumerate(rows) if not is_blank(row)]
    body = [rows[index] for index in filled[len(filled) // 2 :]]
    usual_extent = Counter(map(extent, body)).most_common(1)[0][0]
    usual_filled = Counter(map(_filled, body)).most_common(1)[0][0]
    body_has_numbers = 2 * sum(map(_has_number, body)) > len(body)

    def spans_the_table(row: Row) -> bool:
        return extent(row) >= usual_extent and _filled(row) >= usual_filled - 1

    def is_remark(row: Row) -> bool:
        return row[0].startswith("#") or row[0].rstrip().endswith(":")

    top = filled[:MOST_TITLE_ROWS]
    wordy = [index for index in top if not _has_number(rows[index])]
    found = next((index for index in top if spans_the_table(rows[index])), top[0])
    if not header:
        return Header(found - 1, [""] * max(map(extent, rows[found:])), found > filled[0])
    # Words above the first full row are a header with too few names, which is refused as ragged.
    if found - 1 in wordy and found not in wordy and _filled(rows[found - 1]) > 1:
        is_numbered = list(rows[found][1:]) == [str(number) for number in range(len(rows[found]) - 1)]
        found -= not is_numbered
    # Lines such as "Model:,v2" can be as wide as the table. A gap or a colon sets them apart.
    for index in wordy:
        if found < index <= found + 10 and spans_the_table(rows[index]):
            above = [rows[earlier] for earlier in top if found <= earlier < index]
            after_gap = is_blank(rows[index - 1]) and body_has_numbers and index < filled[-1]
            is_fuller = _filled(rows[index]) > max(map(_filled, above)) and body_has_numbers
            if after_gap or is_fuller or all(map(is_remark, above)):
                found = index
                if not is_remark(rows[index]):
                    break
    width = max(extent(rows[index]) for index in filled if index >= found)
    named = extent(rows[found])
    # A header cell that is there but empty counts as a column if it has data under it.
    cells = rows[found][: max(named, min(width, len(rows[found])))]
    return Header(found, cells, found > filled[0])


def refuse_totals(
    first_rows: Sequence[Row], last_rows: Sequence[Row], columns: Row, place: Callable[[int], str]
) -> None:
    """Refuse a closing row of sums: a word such as Total, found nowhere above, among numbers."""
    closing = [index for index, row in enumerate(last_rows) if not is_blank(row)][-3:]
    for index in closing:
        row = last_rows[index]
        words = [at for at, cell in enumerate(row) if cell.strip() and not _NUMBER.fullmatch(cell)]
        if len({row[at] for at in words}) != 1 or not _TOTAL.fullmatch((word := row[words[0]]).strip(" :").casefold()):
            continue
        is_alone = last_rows.count(row) == 1 and not any(
            word in other and other != row for other in chain(first_rows, last_rows)
        )
        # Said twice, it may be a class that was predicted rightly, unless a sum stands beside it.
        if is_alone and (len(words) == 1 or any(map(_SEVERAL.fullmatch, row))):
            column = columns[min(words[0], len(columns) - 1)]
            raise InputError(
                f"{place(index)}, column {quoted(column)}: {quoted(word)} marks a totals row, which is "
                "not a prediction. Delete the row, or move it up if it is real data."
            )
