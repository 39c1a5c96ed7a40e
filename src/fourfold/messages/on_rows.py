"""Notes on the rows, their folds and their segments."""

from collections.abc import Mapping, Sequence

from fourfold.errors import listed
from fourfold.keywords import option
from fourfold.messages.kinds import as_message, as_note
from fourfold.types import Label
from fourfold.words import (
    number,
    segment_name,
)

# The notes on how one model's segments differ, which a comparison of models leaves out.
ON_SEGMENTS = ("segment_differs", "segment_gap")


@as_note()
def scales_differ(*, over: str, mean: float, pooled: float) -> str:
    return (
        f"The AUC is {number(mean)} within the {over} but {number(pooled)} pooled, so their scores seem to be on "
        "different scales. The curves and any one threshold use the pooled scores."
    )


@as_message
def averaging(*, over: str, groups: int, repeats: int) -> str:
    if over == "groups":
        return f"Each value is the mean within {groups:,} groups, counted equally; intervals are for other such groups."
    if over == "repeats":
        return (
            f"Each value is the mean over {groups:,} repeats on one test set; intervals are for new rows and "
            "new seeds, with this training data."
        )
    folds = f"{groups:,} folds" + f" in {repeats:,} repeats" * (repeats > 1)
    return (
        f"Each value is the mean over {folds}; intervals are for this way of training on this much data, "
        "and not for one fitted model."
    )


@as_note("repeated_rows")
def truth_repeats(*, copies: int, rows: int) -> str:
    return f"The truth repeats itself: {copies} times the same {rows:,} answers. {_if_repeated()}"


@as_note("repeated_rows")
def ids_recur(*, column: str, ids: int, rows: int) -> str:
    return (
        f"{column} has only {ids:,} ids in {rows:,} rows. {_if_repeated()} For related rows, use {option('cluster')}."
    )


@as_note("repeated_rows")
def unused_fold_columns(*, columns: Mapping[str, str]) -> str:
    options = " and ".join(option(keyword, name) for keyword, name in columns.items())
    return (
        f"The rows look like those of cross-validation, and the intervals do not allow for that, so they may be far "
        f"too narrow. Add {options}."
    )


def _if_repeated() -> str:
    return (
        "If these are the same rows again, the intervals are too narrow: "
        f"say which repetition or seed each is from with {option('repeat')}, and its fold with {option('fold')}."
    )


@as_note()
def dropped_rows(*, rows: int) -> str:
    return f"Rows left out for a missing value: {rows:,}."


@as_note()
def background_left_out(*, labels: Sequence[Label]) -> str:
    return f"Averages over classes leave out the background: {listed(labels)}."


@as_note()
def like_logits() -> str:
    return (
        "The scores look like logits, and each column is ranked as given. If they are, pass them as "
        f"{option('y_logits')}: a softmax changes each class's ranking, and probabilities give more results."
    )


@as_note()
def ignored_rows(*, rows: int) -> str:
    return f"Rows left out for a truth that is ignored: {rows:,}."


@as_note()
def unmatched_rows(*, rows: int) -> str:
    return f"Rows left out for having no match in the join: {rows:,}."


@as_note()
def similar_labels(*, spellings: Sequence[Sequence[Label]], column: str | None = None) -> str:
    sets = "; ".join(listed(each) for each in spellings[:4]) + "; ..." * (len(spellings) > 4)
    things = "classes" if column is None else f"values of {column}"
    return f"{sets} count as different {things}. If they are one, correct them."


@as_note()
def few_clusters() -> str:
    return "The rows are worth two clusters at most, so nothing can be said of others."


@as_note()
def segment_differs(*, metric: str, side: str, segments: Sequence[Mapping[str, Label]]) -> str:
    return f"{metric} is {side} than in the rest, beyond chance, for {listed(map(segment_name, segments), 4)}."


@as_note()
def segment_gap(*, metrics: Sequence[str], reference: str, names: Sequence[str]) -> str:
    return f"The gap to {reference} is beyond chance in {', '.join(metrics)}, for {listed(names, 4)}."


@as_note()
def tiny_segments(*, column: str, values: int) -> str:
    return (
        f"{column} has {values:,} values, and most segments are too small to judge. If it holds numbers or dates, "
        f"cut it, as in {option('bins', {column: 5})} or {option('bins', {column: 'month'})}."
    )


@as_message
def gaps_tested(
    *, reference: Mapping[str, Label], metrics: Sequence[str], tested: int, clear: int, untested: int
) -> str:
    subject = f"to {segment_name(reference)}, the reference, in {', '.join(metrics)}"
    if tested == 1:
        found = f"The gap {subject} is {'beyond' if clear else 'within'} chance."
    elif clear in (0, tested):
        found = f"All {tested:,} gaps {subject} are {'beyond' if clear else 'within'} chance."
    else:
        found = f"Of {tested:,} gaps {subject}, {clear:,} {'is' if clear == 1 else 'are'} beyond chance."
        found += " The rest are within chance."
    return found + f" {untested:,} more could not be tested." * bool(untested)
