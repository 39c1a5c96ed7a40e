"""Results as CSV that a spreadsheet opens safely."""

import csv
import io
import re
from collections.abc import Mapping, Sequence

from fourfold.words import printable

# A spreadsheet runs a cell that starts like this as a formula, unless the cell is just a number.
_FORMULA = re.compile(r"(?![-+]?\d+(\.\d+)?$)\s*[-+=@＝＋－＠]")


def as_csv(columns: Mapping[str, Sequence[object]]) -> str:
    """Return the columns as CSV text, with numbers at full precision and missing values empty."""
    text = io.StringIO()
    rows = (columns, *zip(*columns.values(), strict=True))
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    content = text.getvalue().removesuffix("\n")
    # Without this mark, Excel reads the file in the local code page.
    return content if content.isascii() else f"\ufeff{content}"


def _cell(value: object) -> object:
    if isinstance(value, str):
        # Where lists are parted by semicolons, what follows one starts a cell.
        return ";".join(f"'{part}" if _FORMULA.match(part) else part for part in printable(value).split(";"))
    return None if value != value else value
