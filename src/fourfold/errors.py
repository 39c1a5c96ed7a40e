"""What fourfold raises and warns, and how messages quote what users gave."""

import sys
import warnings
from collections.abc import Iterable
from itertools import islice

_LONGEST_QUOTE = 60


class InputError(ValueError):
    """The data or an option cannot be used as given. The message says where, and what to do.

    >>> import fourfold as ff
    >>> ff.accuracy([0, 1], [0])
    Traceback (most recent call last):
    fourfold.errors.InputError: y_true has 2 rows but y_pred has 1. Give one value for each row.
    """


class UndefinedMetricWarning(UserWarning):
    """A metric met zero over zero, or an average left classes out.

    >>> import warnings, fourfold as ff
    >>> with warnings.catch_warnings(action="ignore", category=ff.UndefinedMetricWarning):
    ...     ff.precision([0, 1], [0, 0])
    0.0
    """


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn, pointing at the line from which the user called us."""
    frame, depth = sys._getframe(), 1
    while frame.f_back is not None and frame.f_globals.get("__name__", "").startswith("fourfold."):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, category, stacklevel=depth)


def quoted(value: object) -> str:
    """A user's value as a message shows it: control characters escaped, long text cut."""
    text = repr(value)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[: _LONGEST_QUOTE - 4]}...{text[-1]}"


def listed(values: Iterable[object], most: int = 8) -> str:
    """The first few values, quoted and joined by commas."""
    first = list(islice(values, most + 1))
    return ", ".join(map(quoted, first[:most])) + (", ..." if len(first) > most else "")


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the known name most like a mistyped one, or "" if none is close."""
    from difflib import get_close_matches

    by_folded = {candidate.casefold(): candidate for candidate in known}
    close = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.6)
    return f" Did you mean {quoted(by_folded[close[0]])}?" if close else ""
