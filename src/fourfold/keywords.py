"""How a message names an option: by its keyword to Python users, and by its flag on the command line."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from fourfold.columns import BY_KEYWORD

_IRREGULAR_FLAGS = {
    "pos_label": "--positive",
    "metrics": "--metric",
    "confidence_level": "--confidence",
    "random_state": "--seed",
}
_IRREGULAR_COMMANDS = {"evaluate": "report", "from_counts": "counts", "load": "show"}
_use_flags: ContextVar[bool] = ContextVar("use_flags", default=False)


def flag_of(keyword: str) -> str:
    """The command-line flag of a keyword."""
    if keyword in BY_KEYWORD:
        return BY_KEYWORD[keyword].flag
    return _IRREGULAR_FLAGS.get(keyword) or f"--{keyword.replace('_', '-')}"


def option(keyword: str, value: object = None) -> str:
    """An option, perhaps with a value, as the caller would type it: ``missing='drop'`` or ``--missing drop``."""
    if not on_command_line():
        return keyword if value is None else f"{keyword}={value!r}"
    if value is None or value is True:
        return flag_of(keyword)
    if value is False:
        return f"--no-{flag_of(keyword)[2:]}"
    if isinstance(value, dict):
        value = [f"{name}={each}" for name, each in value.items()]
    flag, words = flag_of(keyword), list(map(str, value if isinstance(value, list) else [value]))
    if any(word.startswith("-") for word in words):  # on its own, such a word would be taken for a flag
        return " ".join(f"{flag}={shlex.quote(word)}" for word in words)
    return shlex.join([flag, *words])


def command(function: str) -> str:
    """A public call as the caller would type it: ``ff.evaluate`` or ``fourfold report``."""
    if not on_command_line():
        return f"ff.{function}"
    return f"fourfold {_IRREGULAR_COMMANDS.get(function, function)}"


def on_command_line() -> bool:
    return _use_flags.get()


@contextmanager
def using_flags(enabled: bool = True) -> Iterator[None]:
    """Name options by their flags until the block ends, in this thread and the pool's work for it."""
    token = _use_flags.set(enabled)
    try:
        yield
    finally:
        _use_flags.reset(token)
