"""The wording of every note, reason and verdict in a result.

Each function is one message: its name is the code and its parameters are the facts. Other modules decide what
is to be said and pass those facts; none of them writes or parses a sentence.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import ParamSpec

from fourfold.errors import listed
from fourfold.results import Message, Note
from fourfold.types import Label

Facts = ParamSpec("Facts")


def _message(wording: Callable[Facts, str]) -> Callable[Facts, Message]:
    """Make a wording return a `Message`. Its parameters must be keyword-only, so that each fact has a name."""

    @wraps(wording)
    def worded(*args: Facts.args, **facts: Facts.kwargs) -> Message:
        message = Message(wording(*args, **facts))
        message.code, message.arguments = wording.__name__, facts
        return message

    return worded


def _note(code: str = "") -> Callable[[Callable[Facts, str]], Callable[Facts, Note]]:
    """Make a wording return a `Note`. Its public code is the function's name, unless several share a `code`."""

    def decorate(wording: Callable[Facts, str]) -> Callable[Facts, Note]:
        worded = _message(wording)
        return wraps(wording)(lambda *args, **facts: Note(code or wording.__name__, worded(*args, **facts)))

    return decorate


# Reasons: why an estimate is not an ordinary number.


@_message
def one_class() -> str:
    return "the rows hold only one class"


@_message
def no_positives() -> str:
    return "the rows hold no positives"


@_message
def no_row_has_a_value() -> str:
    return "no row has a value"


@_message
def set_to_zero() -> str:
    return "set to 0: the predictions leave its denominator empty"


@_message
def infinite() -> str:
    return "infinite: its denominator is 0"


@_message
def undefined_for_a_model() -> str:
    return "it is undefined or infinite for one of the models"


@_message
def no_logistic_fit() -> str:
    return "the scores do not vary, or the classes do not overlap"


# Notes on one metric.


@_note()
def zero_division(*, metric: str, labels: Sequence[Label] = ()) -> str:
    where = f" for {listed(labels)}" if labels else ""
    return f"{metric} is set to 0{where}: the predictions leave a denominator empty."


@_note()
def undefined(*, metric: str, reason: str) -> str:
    return f"{metric} is undefined: {reason}."


@_note("left_out")
def undefined_classes_left_out(*, metric: str, labels: Sequence[Label]) -> str:
    return f"The average of {metric} leaves out {listed(labels)}, where it is undefined."


@_note("left_out")
def undefined_rows_left_out(*, metric: str) -> str:
    return f"The average of {metric} leaves out the rows where it is undefined."


@_note()
def log_loss_clipped() -> str:
    return "log_loss counts probabilities below 2^-52 for the true class as 2^-52."


@_note()
def undefined_replicates(*, resamples: int, undefined: Mapping[str, int]) -> str:
    counts = ", ".join(f"{count} for {metric}" for metric, count in undefined.items())
    return f"Of {resamples} bootstrap replicates, some were undefined and left out: {counts}."
