"""A user's own formula over tp, fp, fn and tn: a Python function, or arithmetic typed as text."""

import ast
from collections.abc import Callable
from functools import reduce
from math import inf
from typing import Any

import numpy as np

from fourfold.errors import InputError, quoted
from fourfold.metrics.kinds import CountMetric
from fourfold.summaries.confusion import Counts

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
}
_ONE_ARGUMENT: dict[str, Callable[..., Any]] = {"sqrt": np.sqrt, "log": np.log, "abs": np.abs}
_MANY_ARGUMENTS: dict[str, Callable[..., Any]] = {"min": np.minimum, "max": np.maximum}
_LONGEST = 300
ANONYMOUS = "custom"


def from_function(function: Callable[..., Any], **facts: Any) -> CountMetric:
    """Make a metric of a function of tp, fp, fn and tn. Nothing is assumed of it but that it takes arrays."""
    given = facts.pop("name", getattr(function, "__name__", "<lambda>"))
    name = ANONYMOUS if given == "<lambda>" else given
    facts = {"low": -inf, "high": inf, "source": function, "anonymous": given != name, **facts}

    def formula(*cells: Any) -> Any:
        try:
            values = np.asarray(function(**Counts(*cells)._asdict()), float)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The formula {name} must take tp, fp, fn and tn, which may be NumPy arrays: use np.where "
                f"for if, and np.minimum for min. It raised: {error}"
            ) from error
        shape = np.broadcast_shapes(*map(np.shape, cells))
        if shape and not values.ndim:
            raise InputError(
                f"The formula {name} gave one number for arrays of counts, and must give one for each. "
                "In place of np.mean([a, b]) or np.min([a, b]), write (a + b) / 2 or np.minimum(a, b)."
            )
        return (values + np.zeros(shape))[()]

    return CountMetric(formula=formula, name=name, monotone=False, **facts)


def from_text(name: str, text: str) -> CountMetric:
    """Make a metric of arithmetic on tp, fp, fn and tn. The text is parsed and walked, never run as code."""
    refusal = InputError(
        f"Cannot read the formula {quoted(text)}. Use tp, fp, fn, tn, numbers, + - * / **, sqrt, log, abs, "
        f"min and max, in at most {_LONGEST} characters: for example 'profit=(5*tp-fp)/(tp+fp+fn+tn)'."
    )

    def value(node: ast.expr, cells: dict[str, Any]) -> Any:
        match node:
            case ast.Constant(int() | float() as number):
                return np.float64(number)
            case ast.Name(cell) if cell in cells:
                return cells[cell]
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return _OPERATORS[type(operator)](value(left, cells), value(right, cells))
            case ast.UnaryOp(operator, operand) if type(operator) in _OPERATORS:
                return _OPERATORS[type(operator)](value(operand, cells))
            case ast.Call(ast.Name(called), [argument], []) if called in _ONE_ARGUMENT:
                return _ONE_ARGUMENT[called](value(argument, cells))
            case ast.Call(ast.Name(called), [_, _, *_] as arguments, []) if called in _MANY_ARGUMENTS:
                return reduce(_MANY_ARGUMENTS[called], [value(argument, cells) for argument in arguments])
        raise refusal

    if len(text) > _LONGEST or not name.isidentifier():
        raise refusal
    try:
        tree = ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        raise refusal from None
    with np.errstate(all="ignore"):
        value(tree, dict.fromkeys(Counts._fields, np.float64(1)))
    return from_function(lambda **cells: value(tree, cells), name=name, definition=text.strip(), source=ast.dump(tree))
