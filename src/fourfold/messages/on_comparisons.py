"""The notes and verdicts of comparisons and checks."""

from collections.abc import Mapping, Sequence
from math import isnan

from fourfold.errors import listed
from fourfold.messages.kinds import as_message, as_note
from fourfold.results import Estimate
from fourfold.types import Label
from fourfold.words import (
    between,
    number,
    p_value,
    percent,
    segment_name,
    signed,
)


@as_message
def compared(*, metric: str, ideal: float | None) -> str:
    return metric if ideal is None else f"{metric}'s distance from {ideal:g}"


@as_message
def difference(*, model: str, baseline: str, metric: str, change: Estimate, p: float, verdict: str) -> str:
    figures = f"{metric} {signed(change.value)}"
    if verdict == "untested":
        interval = "" if isnan(change.low) else f" ({between(change.low, change.high)})"
        return f"{model} against {baseline}, with no test of significance: {figures}{interval}."
    if not isnan(p):
        figures += f" ({between(change.low, change.high)}, {p_value(p)})"
    if verdict == "inconclusive":
        return f"{model} against {baseline} is inconclusive: {figures}."
    return f"{model} is {verdict} than {baseline}: {figures}."


@as_message
def rows_needed(*, rows: int) -> str:
    return f"About {rows:,} rows would settle a difference of this size."


@as_message
def best_of_many(*, model: str, models: int, metric: str, value: float, alone: bool) -> str:
    if alone:
        return f"{model} is the best of {models} models: {metric} {number(value)}. One-sided tests rule out the others."
    return f"{model} leads {models} models with {metric} {number(value)}."


@as_message
def other_contenders(*, models: Sequence[str], ruled_out: int) -> str:
    if not ruled_out:
        return "None of the others can be ruled out as the best."
    *first, last = [*models[:4], *[f"one of {len(models) - 4} more"] * (len(models) > 4)]
    rest = f"other {ruled_out} are" if ruled_out > 1 else "other one is"
    return f"The best may also be {', '.join(first)}{' or ' * bool(first)}{last}; the {rest} ruled out."


@as_message
def no_tests() -> str:
    return "No difference was tested, so nothing is corrected for the number of tests."


@as_message
def holm_family(*, rivals: int, segments: int) -> str:
    if rivals == 1 and not segments:
        return "Each metric is a single test, so Holm's correction changes nothing."
    families = [f"{rivals} tests on all rows"] * (rivals > 1)
    families += [f"{rivals * segments:,} tests in the segments"] * (rivals * segments > 1)
    if not families:
        return "Each metric is a single test in each part, so Holm's correction changes nothing."
    return f"P-values and intervals have Holm's correction for each metric's {', and apart for its '.join(families)}."


@as_note()
def chosen_thresholds() -> str:
    return "Each model's threshold was chosen on these rows, so the comparison uses what to expect on new rows."


@as_message
def unpaired_family(*, segments: int) -> str:
    correction = f" Bonferroni's correction covers each metric's tests in {segments:,} segments." * (segments > 1)
    return f"The two reports are taken to be on different, independent rows.{correction}"


@as_note()
def prevalence_differs(*, old: float, new: float, moving: Sequence[str], steady: Sequence[str]) -> str:
    change = (
        "The shares of the classes differ"
        if isnan(new)
        else f"The prevalence went from {percent(old)} to {percent(new)}"
    )
    remedy = f" Go by {', '.join(steady)}." if steady else ""
    return f"{change}, which moves these even if the model is as good: {', '.join(moving)}.{remedy}"


@as_note()
def classes_differ(*, labels: Sequence[str]) -> str:
    return f"Only one of the reports has {listed(labels)}, so their averages are over different classes."


@as_note()
def thresholds_differ() -> str:
    return "The thresholds differ, which moves every metric of the decisions."


@as_note()
def unmatched_segments(*, segments: int) -> str:
    return f"Segments that only one of the reports has, and so are not compared: {segments:,}."


@as_note()
def restated(*, prevalence: float, left_out: Sequence[str] = ()) -> str:
    others = f" That cannot be done for {', '.join(left_out)}, so there is none to show." if left_out else ""
    return f"The differences are restated at {percent(prevalence)} prevalence.{others}"


@as_message
def of_model(*, model: str, message: str) -> str:
    return f"{model}: {message}"


@as_message
def shortfall(*, certified: str, segment: Mapping[str, Label], wanted: float, rows: int | None) -> str:
    subject = f"The rows of {segment_name(segment)}" if segment else "These rows"
    more = "" if rows is None else f" About {rows:,} rows would settle the bound of {wanted:g}."
    return f"{subject} can certify {certified}.{more}"


@as_message
def of_every_model(*, models: int, message: str) -> str:
    return f"{'Both models' if models == 2 else 'Every model'}: {message}"


@as_message
def misses_bound(*, value: str, by: str, surely: bool) -> str:
    return f"at {value}, it {'misses' if surely else 'may miss'} the bound by {'up to ' * (not surely)}{by}"


@as_message
def unmet(*, condition: str, segment: str, why: str) -> str:
    return f"{condition}{f' for {segment}' * bool(segment)}: {why}."


@as_message
def check_outcome(*, status: str, conditions: Mapping[str, int]) -> str:
    words = {"pass": "passed", "fail": "failed", "inconclusive": "inconclusive"}
    tally = ", ".join(f"{conditions[each]:,} {word}" for each, word in words.items() if conditions.get(each))
    return f"{words[status].capitalize()} ({tally})."
