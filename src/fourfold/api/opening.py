"""Reopening a result that was saved as JSON."""

import json
import os
import re
from pathlib import Path
from typing import Any

from fourfold.errors import InputError
from fourfold.output import PathName

# How every saved result begins, unlike a JSON file of predictions, and the bytes that it takes to tell.
_START, _START_BYTES = re.compile(rb'\W*"format"\s*:\s*\d'), 64
_REMEDY = "Give a report, comparison or check that fourfold saved as .json."


def load(path: PathName) -> Any:
    """Return the `Report`, `Comparison` or `Check` that the JSON file at `path` holds, from release 0.1.0 on.

    It prints, converts and compares as the original did. It can draw curves if it was saved with them.

    >>> import tempfile, fourfold as ff
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     ff.from_counts(tp=20, fp=50, fn=5, tn=1000).save(f"{folder}/report.json")
    ...     ff.load(f"{folder}/report.json")["recall"].value
    0.8
    """
    from fourfold.render.codecs import Damaged
    from fourfold.render.data import FORMAT, from_data
    from fourfold.render.migration import migrated

    data = _parsed(path)
    if data["format"] > FORMAT:
        raise InputError(f"{path} was saved by a later release of fourfold. Run: pip install --upgrade fourfold")
    try:
        result = from_data(migrated(data))
        str(result)  # parts that contradict each other fail here, not later in the caller's hands
    except (ArithmeticError, AttributeError, LookupError, StopIteration, TypeError, ValueError) as error:
        fault = error if isinstance(error, Damaged) else "some of its parts are missing or do not fit together"
        raise InputError(f"{path} is damaged: {fault}. Run the job again.") from error
    return result


def is_saved(path: PathName) -> bool:
    """Whether the file begins as a saved result does."""
    if not os.path.isfile(path := os.path.expanduser(path)) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as stream:
        return bool(_START.match(stream.read(_START_BYTES)))


def _parsed(path: PathName) -> dict[str, Any]:
    try:
        with Path(path).expanduser().open("rb") as stream:
            # A file of predictions may be huge, and is told by its start.
            start = stream.read(_START_BYTES)
            data = json.loads(start + stream.read()) if b"{" in start else None
    except TypeError:
        raise InputError(f"path is a {type(path).__name__}. Give the name of a .json file.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not whole JSON: {error}. {_REMEDY}") from error
    if not isinstance(data, dict) or not isinstance(data.get("format"), int):
        raise InputError(f"{path} is not a saved result. {_REMEDY}")
    return data
