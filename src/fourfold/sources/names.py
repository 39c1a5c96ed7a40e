"""Column names: tidying those in a file, and finding the one that a user means."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from fourfold.errors import InputError, listed, nearest, quoted
from fourfold.keywords import option
from fourfold.sources.limits import MOST_COLUMNS


def tidy(name: str) -> str:
    """Normalise a name: single spaces, no padding or invisible marks, and composed accents."""
    return unicodedata.normalize("NFC", " ".join(name.replace("\ufeff", "").replace("\u200b", "").split()))


def column_names(header: Iterable[str], place: str) -> list[str]:
    """The header's names, tidied. One left blank, as pandas leaves its index, is "column N"."""
    names = [tidy(name) or f"column {number}" for number, name in enumerate(header, 1)]
    if len(names) > MOST_COLUMNS:
        raise InputError(f"{place}: {len(names):,} columns are more than the limit of {MOST_COLUMNS:,}.")
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(
            f"{place}: the column name {quoted(repeated[0])} is repeated. "
            "The header must give each column a name of its own."
        )
    return names


def matching(name: str, columns: Sequence[str]) -> list[str]:
    """The columns with this name: exactly if possible, or else ignoring case and padding."""
    if name in columns:
        return [name]
    folded = tidy(name).casefold()
    return [column for column in columns if column.casefold() == folded]


def resolve(name: str, columns: Sequence[str], source: str) -> str:
    """The one column that the user means by `name`. `source` names the table in messages."""
    found = matching(name, columns)
    if len(found) > 1:
        raise InputError(f"In {source}, {quoted(name)} could be any of {listed(found)}. Type one exactly.")
    if not found:
        is_numbered = re.fullmatch(r"column \d+", name.casefold()) and "column 1" not in columns
        raise InputError(
            f"There is no column {quoted(name)} in {source}.{nearest(name, columns)} "
            f"The columns are {listed(columns, 20)}."
            + (f" If the first line of a file is data, give {option('header', False)}." if is_numbered else "")
        )
    return found[0]
