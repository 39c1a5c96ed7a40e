"""Finding the table among the rows of a text file or a sheet: its header, titles above it and totals below."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import NamedTuple, TypeAlias

from fourfold.errors import InputError, listed, quoted
from fourfold.inputs.table import Wanted
from fourfold.keywords import option
from fourfold.sources.numbers import MISSING

Row: TypeAlias = Sequence[str]

SAMPLE_ROWS = 200
MOST_TITLE_ROWS = 50
_NUMBER = re.compile(r"\s*[-+−]?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?\s*%?\s*")
_INTEGER = re.compile(r"\s*[-+−]?\d+\s*")
_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|totale?|sum|summe|suma|gesamt|average|mean|all|overall|"
    r"(общий )?итого?|всего|сумма|среднее|合计|合計)( \(.*\))?"
)
_CLOSING_ROWS = 3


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


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _has_number(row: Row) -> bool:
    return any(map(is_number, row))


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def cells_by_column(rows: Sequence[Row]) -> list[list[str]]:
    """Each column's cells, without padding and without missing values."""
    return [[cell.strip() for cell in cells if not is_missing(cell)] for cells in zip_longest(*rows, fillvalue="")]


def is_numeric(cells: Sequence[str]) -> bool:
    """Whether most of a column's cells are numbers."""
    return 2 * sum(map(is_number, cells)) > len(cells)


def find_header(rows: Sequence[Row], header: bool = True) -> Header:
    """Find the header among a table's first rows, not all of which are blank. Without `header`, names are blank.

    A wrong guess cannot pass unseen, as the columns that the user names would not be found.
    """
    filled = [index for index, row in enumerate(rows) if not is_blank(row)]
    if not header:
        return _without_header(rows, filled)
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
    # Words above the first full row are a header with too few names, which is refused as ragged.
    if found - 1 in wordy and found not in wordy and _filled(rows[found - 1]) > 1:
        is_numbered = list(rows[found][1:]) == [str(number) for number in range(len(rows[found]) - 1)]
        found -= not is_numbered
    # Lines such as "Model:,v2" can be as wide as the table. An empty row or a colon sets them apart.
    for index in wordy:
        if found < index <= found + 10 and spans_the_table(rows[index]):
            above = [rows[earlier] for earlier in top if found <= earlier < index]
            after_blank = is_blank(rows[index - 1]) and body_has_numbers and index < filled[-1]
            is_fuller = _filled(rows[index]) > max(map(_filled, above)) and body_has_numbers
            if after_blank or is_fuller or all(map(is_remark, above)):
                found = index
                if not is_remark(rows[index]):
                    break
    width = max(extent(rows[index]) for index in filled if index >= found)
    named = extent(rows[found])
    # A header cell that is there but empty counts as a column if it has data under it.
    cells = rows[found][: max(named, min(width, len(rows[found])))]
    return Header(found, cells, found > filled[0])


def _without_header(rows: Sequence[Row], filled: Sequence[int]) -> Header:
    """Only comments are skipped: nothing else can be told from a row of data."""
    first = next((index for index in filled if not re.match(r"#(\s|$)", rows[index][0])), filled[0])
    return Header(first - 1, [""] * max(map(extent, rows[first:])), first > filled[0])


def refuse_missing_header(header: Row, first_rows: Sequence[Row], place: str) -> None:
    """Refuse a header that is plainly a row of data, which would otherwise be lost."""
    names = [cell.strip() for cell in header]
    if len(names) > 2 and names == [str(number) for number in range(len(names))]:
        return  # pandas' names for unnamed columns. Just 0,1 is as likely a truth and a prediction.
    columns = cells_by_column([row for row in first_rows if row != header])
    words = {cell for cells in columns for cell in cells}
    likeness = [_is_like_data(name, cells, words) for name, cells in zip(names, columns, strict=False) if cells]
    # Whole numbers name classes, as in "truth,0,1". A fraction leaves no doubt.
    has_fraction = any(is_number(name) and not _INTEGER.fullmatch(name) for name in names)
    if True in likeness and False not in likeness and (has_fraction or None not in likeness):
        raise InputError(f"{place}: {listed(names)} is a row of data, not a header. {no_header_remedy()}")


def no_header_remedy() -> str:
    return (
        f"If there is no header, give {option('header', False)} and call the columns 'column 1', 'column 2' "
        "and so on, or add a first line that names the columns in words."
    )


def _is_like_data(name: str, cells: Sequence[str], words: set[str]) -> bool | None:
    """Whether a header cell resembles the cells under it; None if that cannot be told."""
    if is_missing(name):
        return None if name else False
    if is_numeric(cells):
        is_whole_over_fractions = _INTEGER.fullmatch(name) and not any(map(_INTEGER.fullmatch, cells))
        return is_number(name) and not is_whole_over_fractions
    if name in words:
        return True
    shapes = {re.sub(r"\d+", "0", cell) for cell in cells}
    return re.sub(r"\d+", "0", name) in shapes if all("0" in shape for shape in shapes) else None  # ids like img_07


def refuse_totals(
    first_rows: Sequence[Row],
    last_rows: Sequence[Row],
    columns: Row,
    place: Callable[[int], str],
    wanted: Sequence[Wanted] | None = None,
) -> None:
    """Refuse a closing row of totals: a word such as Total, beside values that summarise the rows above.

    `wanted` are the columns in use (all, by default). `place` names a row by its index in `last_rows`.
    """
    wanted = wanted or [(name, "label") for name in columns]
    used = {columns.index(name) for name, _ in wanted}
    labels = {columns.index(name) for name, kind in wanted if kind != "number"}
    for index in [index for index, row in enumerate(last_rows) if not is_blank(row)][-_CLOSING_ROWS:]:
        row = last_rows[index]
        words = [at for at, cell in enumerate(row) if cell.strip() and not is_number(cell)]
        if len({row[at] for at in words}) != 1 or not _TOTAL.fullmatch((word := row[words[0]]).strip(" :").casefold()):
            continue
        # The first rows are the whole of a short table.
        is_whole = row in first_rows and len(first_rows) < SAMPLE_ROWS - MOST_TITLE_ROWS
        sample = first_rows if is_whole else [*first_rows, *last_rows[len(last_rows) // 2 :]]
        if sum(other == row for other in last_rows) == 1 and _is_totals_row(row, words, sample, is_whole, used, labels):
            column = columns[min(words[0], len(columns) - 1)]
            raise InputError(
                f"{place(index)}, column {quoted(column)}: {quoted(word)} marks a totals row, which is "
                "not a prediction. Delete the row, or move it up if it is real data."
            )


def _is_totals_row(
    row: Row, words: Sequence[int], sample: Sequence[Row], is_whole: bool, used: set[int], labels: set[int]
) -> bool:
    """Tell totals from a class or a company of that name. `words` are the positions of the word in the row."""
    word = row[words[0]]
    above = cells_by_column([other for other in sample if word not in other and not _has_total_word(other, words)])
    cells = {at: cell.strip() for at, cell in enumerate(row[: len(above)]) if at not in words and cell.strip()}
    # A word that stands once may be anything, such as a company's name beside its large revenue.
    compared = [at for at in cells if len(words) > 1 or at in used]
    has_sum = any(_is_sum(cells[at], above[at], is_whole) for at in compared)
    if any(word in other and other != row for other in sample):
        return has_sum and len(words) > 1  # The corner of a table with margins, as in All,All,30.
    if has_sum or any(_is_mean(cells[at], above[at], is_whole) for at in compared):
        return True
    other_labels = labels.difference(words)
    if not other_labels:
        return len(words) == 1 and words[0] in labels and (word.casefold() != "all" or not cells)
    return any(at not in cells or _is_aggregate(cells[at], above[at]) for at in other_labels)


def _is_aggregate(cell: str, labels: Sequence[str]) -> bool:
    """Whether a number under recurring labels is rather their count, sum or mean: larger than all, or a fraction."""
    value, known = _value(cell), list(map(_value, labels))
    are_ids = len(set(labels)) == len(labels) > 2
    return not are_ids and value not in known and not (value.is_integer() and value <= max(known, default=0))


def _has_total_word(row: Row, positions: Sequence[int]) -> bool:
    """Whether this is another closing row, such as Mean under Total, to judge by its being a lone word."""
    filled = [cell for cell in row if cell.strip() and not is_number(cell)]
    return len(filled) == len(positions) == 1 and _TOTAL.fullmatch(filled[0].strip(" :").casefold()) is not None


def _value(cell: str) -> float:
    """A cell's number, or NaN."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan


def _is_sum(cell: str, above: Sequence[str], is_whole: bool) -> bool:
    """Whether a cell is the sum of its column, of which `above` is all or a part."""
    total, values = _value(cell), list(map(_value, above))
    is_serial = [*values, total] == [values[0] + step for step in range(len(values) + 1)] if values else True
    if is_serial or not total > max(values):
        return False
    return math.isclose(total, sum(values), rel_tol=1e-2) if is_whole else total >= sum(values) / 2 > max(values)


def _is_mean(cell: str, above: Sequence[str], is_whole: bool) -> bool:
    """Whether a cell is the mean of its column, to the two or more decimals that it shows."""
    decimals = len(cell.replace(",", ".").partition(".")[2])
    values = list(map(_value, above))
    if not is_whole or decimals < 2 or len(set(values)) < 2:
        return False
    return abs(_value(cell) - sum(values) / len(values)) <= max(0.5 * 10.0**-decimals, 1e-12)
