"""The sentences of a planned study's size."""

from collections.abc import Mapping, Sequence

from fourfold.messages.kinds import as_message
from fourfold.words import (
    number,
    percent,
)


@as_message
def study_goal(*, metrics: Sequence[str], width: float | None, bounds: Sequence[str], level: float) -> str:
    if width is None:
        return f"a gate on {' and '.join(bounds)} passes, at {percent(level)} confidence"
    intervals = f"interval of {metrics[0]} is" if len(metrics) == 1 else f"intervals of {' and '.join(metrics)} are"
    return f"the {percent(level)} {intervals} at most {width:g} wide"


@as_message
def sample_size(*, rows: int, positives: int, power: float, goal: str) -> str:
    return f"With {rows:,} rows, about {positives:,} of them positive, the chance is {power:.0%} that {goal}."


@as_message
def sample_size_basis(*, assumed: Mapping[str, float], prevalence: float, pilot_rows: int | None, studies: int) -> str:
    values = " and ".join(f"{name} of {number(value)}" for name, value in assumed.items())
    source = "" if pilot_rows is None else f", as in the pilot's {pilot_rows:,} rows, whose own luck is not allowed for"
    return (
        f"That is from {studies:,} simulated studies of independent rows, with a true {values} at a prevalence of "
        f"{percent(prevalence)}{source}."
    )
