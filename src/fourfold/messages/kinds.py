"""Decorators that turn a function's sentence into a `Message` or a `Note`, which keep its name and arguments."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

from fourfold.results import Message, Note

Facts = ParamSpec("Facts")


def as_message(wording: Callable[Facts, str]) -> Callable[Facts, Message]:
    """Make a wording return a `Message`. Its parameters must be keyword-only, so that each fact has a name."""

    @wraps(wording)
    def worded(*args: Facts.args, **facts: Facts.kwargs) -> Message:
        message = Message(wording(*args, **facts))
        message.code, message.arguments = wording.__name__, facts
        return message

    return worded


def as_note(code: str = "") -> Callable[[Callable[Facts, str]], Callable[Facts, Note]]:
    """Make a wording return a `Note`. Its public code is the function's name, unless several share a `code`."""

    def decorate(wording: Callable[Facts, str]) -> Callable[Facts, Note]:
        worded = as_message(wording)
        return wraps(wording)(lambda *args, **facts: Note(code or wording.__name__, worded(*args, **facts)))

    return decorate
