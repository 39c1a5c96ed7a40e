"""Why an estimate is not an ordinary number, and notes on single metrics."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from fourfold.errors import listed
from fourfold.keywords import option
from fourfold.messages.kinds import as_message, as_note
from fourfold.results import Note
from fourfold.types import Label

# Reasons: why an estimate is not an ordinary number.


@as_message
def unbounded_interval() -> str:
    return "the interval has no finite limit on one side"


@as_message
def infinite_threshold(*, threshold: float) -> str:
    return f"the threshold is {threshold}"


@as_message
def one_class() -> str:
    return "the rows hold only one class"


@as_message
def no_positives() -> str:
    return "the rows hold no positives"


@as_message
def no_row_has_a_value() -> str:
    return "no row has a value"


@as_message
def set_to_zero() -> str:
    return "set to 0: the predictions leave its denominator empty"


@as_message
def infinite() -> str:
    return "infinite: its denominator is 0"


@as_message
def undefined_for_a_model() -> str:
    return "it is undefined or infinite for one of the models"


@as_message
def too_biased() -> str:
    return "no interval: with so few positives in each class, its bias is larger than its sampling error"


@as_message
def nothing_expected() -> str:
    return "every probability is 0"


@as_message
def no_logistic_fit() -> str:
    return "the scores do not vary, or the classes do not overlap"


@as_message
def too_few_rows(*, rows: int) -> str:
    return f"a gap is tested only between segments of {rows} rows or more"


@as_message
def no_ratio() -> str:
    return "the metric can be negative, so a ratio means nothing"


@as_message
def undefined_in_a_segment() -> str:
    return "it is undefined in a segment"


@as_message
def alike_by_default() -> str:
    return f"flagging almost nobody makes all segments alike; if 0.5 is meant, give {option('threshold', 0.5)}"


@as_message
def not_in_baseline() -> str:
    return "the baseline lacks this segment"


# Notes on one metric.


@as_note()
def zero_division(*, metrics: Sequence[str], labels: Sequence[Label] = ()) -> str:
    where = f" for {listed(labels)}" if labels else ""
    return f"{_subject(metrics)} set to 0{where}: the predictions leave a denominator empty."


@as_note()
def undefined(*, metrics: Sequence[str], reason: str) -> str:
    return f"{_subject(metrics)} undefined: {reason}."


def _subject(metrics: Sequence[str]) -> str:
    return f"{', '.join(metrics)} {'are' if len(metrics) > 1 else 'is'}"


def merge_alike(notes: Iterable[Note]) -> list[Note]:
    """Drop repeated notes, and make one of those that say the same of several metrics."""
    wordings: dict[str, Callable[..., Note]] = {
        each.__name__: each for each in (undefined, zero_division, pooled_folds, zero_in_groups, groups_left_out)
    }
    merged: dict[object, Note] = {}
    for note in notes:
        facts: dict[str, Any] = dict(note.arguments)
        metrics = facts.pop("metrics", None)
        key = note if metrics is None else (note.code, repr(facts))
        if metrics is not None and key in merged:
            earlier: Any = merged[key].arguments["metrics"]
            note = wordings[note.code](metrics=[*earlier, *metrics], **facts)
        merged[key] = note
    return list(merged.values())


@as_note("left_out")
def undefined_classes_left_out(*, metric: str, labels: Sequence[Label]) -> str:
    return f"The average of {metric} leaves out {listed(labels)}, where it is undefined."


@as_note("left_out")
def absent_classes_left_out(*, labels: Sequence[Label]) -> str:
    return f"Averages leave out {listed(labels)}: models are compared on the classes in the truth."


@as_note("left_out")
def undefined_rows_left_out(*, metric: str) -> str:
    return f"The average of {metric} leaves out the rows where it is undefined."


@as_note()
def log_loss_clipped() -> str:
    return "log_loss counts probabilities below 2^-52 for the true class as 2^-52."


@as_note()
def undefined_replicates(*, resamples: int, undefined: Mapping[str, int]) -> str:
    counts = ", ".join(f"{count} for {metric}" for metric, count in undefined.items())
    return f"Of {resamples} bootstrap replicates, some were undefined and left out: {counts}."


@as_note()
def pooled_folds(*, metrics: Sequence[str]) -> str:
    return f"{_subject(metrics)} computed on the pooled rows, since some folds are too small or lack a class."


@as_note()
def zero_in_groups(*, metrics: Sequence[str], count: int, groups: int, over: str) -> str:
    return f"{_subject(metrics)} set to 0 in {count:,} of {groups:,} {over}: the predictions leave a denominator empty."


@as_note()
def groups_left_out(*, metrics: Sequence[str], count: int, groups: int, reason: str) -> str:
    return f"{_subject(metrics)} undefined in {count:,} of {groups:,} groups, which are left out: {reason}."
