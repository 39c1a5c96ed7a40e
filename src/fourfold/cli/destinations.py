"""Checking, before any work, that a command's output files will replace nothing that the user needs."""

import os
from collections.abc import Sequence
from itertools import pairwise

from fourfold.accumulate.state_file import is_state, read_state
from fourfold.api.opening import is_saved
from fourfold.errors import InputError
from fourfold.output import PathName, check_destination
from fourfold.sources.paths import expand


def check_destinations(
    outputs: Sequence[str], state: str | None, inputs: Sequence[PathName | Sequence[PathName]], words: Sequence[str]
) -> None:
    """Refuse outputs that cannot or must not be written. `inputs` may hold patterns; `words` is the command."""
    paths = [*outputs, *([] if state is None else [state])]
    if not paths:
        return
    sources = [path for each in inputs for path in expand(each)]
    for path in paths:
        check_destination(path, inputs=sources)
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise InputError("Two outputs have the same file name. Give each its own.")
    if state is not None and _has_content(state) and not is_state(state):
        raise InputError(f"Cannot save the state as {state}: that file exists and is not a state. Choose another name.")
    # In `-o run*.json`, the shell puts the first input where the output's name should be.
    for word, following in pairwise(words):
        alike = following in sources and os.path.splitext(word)[1] == os.path.splitext(following)[1]
        if word in paths and alike and _has_content(word) and not _is_result(word):
            raise InputError(
                f"Cannot write {word}: it looks like the first of the input files. Name the inputs first, and the "
                "output after them."
            )


def _has_content(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0


def _is_result(path: str) -> bool:
    """Whether an earlier run made this file from others: a JSON result, or a merged state."""
    return bool(read_state(path).merged_from) if is_state(path) else is_saved(path)
