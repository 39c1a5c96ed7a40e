"""The notes and verdicts of the search for weak segments."""

from collections.abc import Mapping, Sequence
from math import inf, isnan

from fourfold.errors import listed
from fourfold.keywords import option
from fourfold.messages.kinds import as_message, as_note
from fourfold.results import Estimate
from fourfold.types import Label
from fourfold.words import (
    between,
    number,
    percent,
    signed,
)


@as_message
def has_value(*, column: str, value: Label | None) -> str:
    return f"{column} is missing" if value is None else f"{column} = {value}"


@as_message
def in_range(*, column: str, low: float | str, high: float | str) -> str:
    if low == -inf:
        return f"{column} is not missing" if high == inf else f"{column} <= {high}"
    return f"{column} >= {low}" if high == inf else f"{low} <= {column} <= {high}"


@as_message
def weak_segment(*, metric: str, where: str, value: float, reference: float, baseline: str | None) -> str:
    if baseline is None:
        return f"The model is weak where {where}: {metric} {number(value)}, against {number(reference)} elsewhere."
    return f"The model got worse where {where}: {metric} {number(value)}, against {number(reference)} for {baseline}."


@as_message
def more_weak_segments(*, count: int) -> str:
    return f"{count} more segment{'s' * (count > 1)} held up too."


@as_message
def no_weak_segment(*, metric: str, baseline: str | None) -> str:
    how = "is worse than elsewhere" if baseline is None else f"fell from {baseline}, and by more than elsewhere"
    return f"No segment was found in which {metric} {how}."


@as_message
def nothing_searched(*, too_few_rows: bool) -> str:
    why = "there are too few rows or clusters" if too_few_rows else "every column was left out"
    return f"Nothing was searched: {why}."


@as_message
def could_have_missed(*, gaps: Mapping[float, float]) -> str:
    if not (sizes := [f"{number(abs(gap))} in {percent(share)}" for share, gap in gaps.items() if not isnan(gap)]):
        return "A gap of any size could have been missed."
    return f"A gap could have been missed if it is under {', or '.join([f'{sizes[0]} of the rows', *sizes[1:]])}."


@as_message
def on_all_rows(*, metric: str, estimate: Estimate, change: Estimate | None) -> str:
    if isnan(estimate.value):
        return f"On all rows {metric} is undefined: {estimate.reason}."
    moved = "" if change is None else f", a change of {signed(change.value)}"
    shown = between(*(estimate.low, estimate.high) if change is None else (change.low, change.high))
    return f"On all rows {metric} is {number(estimate.value)}{moved}{f' ({shown})' * bool(shown)}."


@as_message
def search_method(*, columns: int, searched_rows: int, held_out_rows: int, candidates: int, by_cluster: bool) -> str:
    return (
        f"Searched {columns:,} column{'s' * (columns != 1)} on {searched_rows:,} rows, and tested {candidates} "
        f"candidate{'s' * (candidates != 1)} on the other {held_out_rows:,}"
        f"{', which share no cluster with them' * by_cluster}."
    )


@as_message
def held_out_figures(*, has_baseline: bool) -> str:
    mix = "" if has_baseline else " The rest are taken at the segment's own mix of classes."
    return f"Values come from those, and the gaps' intervals hold together.{mix}"


@as_message
def worst_rows_title(*, baseline: str | None, by_score: bool) -> str:
    if baseline is None:
        return "The most confident errors." if by_score else "Some of the errors."
    return f"The rows on which the model and {baseline} disagree, starting with those that it broke."


@as_note()
def columns_left_out(*, columns: Sequence[str], why: str) -> str:
    reasons = {
        "id": "looks like an id, since no value recurs in enough rows or clusters",
        "constant": "has only one value",
        "lists": "has several values a row",
        "truth": "gives away the truth",
        "answer": "repeats the model's answer",
    }
    return f"Not searched: {listed(columns, 30)}. {'Each' if len(columns) > 1 else 'It'} {reasons[why]}."


@as_note("repeated_rows")
def ids_as_clusters() -> str:
    return "The ids recur, so the rows of each were taken as one cluster."


@as_note("repeated_rows")
def copies_in_both_halves() -> str:
    return (
        "The rows look repeated. A row that was searched may then have a copy among those tested, so a finding "
        f"could be chance. Name the column that identifies a row as {option('cluster')}."
    )


@as_note()
def only_some_paired(*, most: int) -> str:
    return f"Every column was searched alone, but only the {most} most promising were searched in pairs."
