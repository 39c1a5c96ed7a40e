"""Checks on the arguments that are not data."""

from numbers import Integral, Real

import numpy as np

from fourfold.errors import InputError, listed, quoted

# The built-in types come first because asking an abstract class is slow.
REAL = (float, int, Real)


class ArgumentError(InputError, TypeError):
    """An argument of the wrong kind. In scikit-learn too, both `ValueError` and `TypeError` catch it."""


def refusal(name: str, value: object, wanted: str) -> ArgumentError:
    return ArgumentError(f"{name} is {quoted(value)}. Give {wanted}.")


def check_choice(name: str, value: object, choices: tuple[str | None, ...]) -> None:
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise refusal(name, value, f"one of {listed(choices)}")


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, (bool, np.bool_)):
        raise refusal(name, value, "True or False")


def check_whole(name: str, value: object, least: int) -> None:
    if not isinstance(value, (int, Integral)) or int(value) < least:
        raise refusal(name, value, f"a whole number from {least} up")


def check_sequence(name: str, value: object) -> None:
    if value is not None and (isinstance(value, str) or not hasattr(value, "__len__")):
        raise refusal(name, value, "a list or an array")


def check_pos_label(value: object, *, optional: bool = True) -> None:
    if not ((value is None and optional) or isinstance(value, (str, np.bool_, REAL))):
        raise refusal("pos_label", value, "one label: a number, a boolean or text")


def is_between(value: object, low: float, high: float) -> bool:
    return isinstance(value, REAL) and low <= float(value) <= high


def is_nan(value: object) -> bool:
    return isinstance(value, REAL) and value != value
