"""The wording of every note, reason and verdict in a result.

Each function is one message: its name is the code and its parameters are the facts. Other modules decide what
is to be said and pass those facts; none of them writes or parses a sentence.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from math import inf, isnan
from typing import Any, Literal, ParamSpec

from fourfold.errors import listed
from fourfold.keywords import option
from fourfold.results import Estimate, Message, Note
from fourfold.types import Label
from fourfold.words import (
    apart,
    between,
    joined_with_and,
    number,
    p_value,
    people,
    percent,
    price,
    segment_name,
    signed,
)

Facts = ParamSpec("Facts")
# The notes on how one model's segments differ, which a comparison of models leaves out.
ON_SEGMENTS = ("segment_differs", "segment_gap")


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
def unbounded_interval() -> str:
    return "the interval has no finite limit on one side"


@_message
def infinite_threshold(*, threshold: float) -> str:
    return f"the threshold is {threshold}"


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
def too_biased() -> str:
    return "no interval: with so few positives in each class, its bias is larger than its sampling error"


@_message
def nothing_expected() -> str:
    return "every probability is 0"


@_message
def no_logistic_fit() -> str:
    return "the scores do not vary, or the classes do not overlap"


@_message
def too_few_rows(*, rows: int) -> str:
    return f"a gap is tested only between segments of {rows} rows or more"


@_message
def no_ratio() -> str:
    return "the metric can be negative, so a ratio means nothing"


@_message
def undefined_in_a_segment() -> str:
    return "it is undefined in a segment"


@_message
def not_in_baseline() -> str:
    return "the baseline lacks this segment"


# Notes on one metric.


@_note()
def zero_division(*, metrics: Sequence[str], labels: Sequence[Label] = ()) -> str:
    where = f" for {listed(labels)}" if labels else ""
    return f"{_subject(metrics)} set to 0{where}: the predictions leave a denominator empty."


@_note()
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


@_note("left_out")
def undefined_classes_left_out(*, metric: str, labels: Sequence[Label]) -> str:
    return f"The average of {metric} leaves out {listed(labels)}, where it is undefined."


@_note("left_out")
def absent_classes_left_out(*, labels: Sequence[Label]) -> str:
    return f"Averages leave out {listed(labels)}: models are compared on the classes in the truth."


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


@_note()
def pooled_folds(*, metrics: Sequence[str]) -> str:
    return f"{_subject(metrics)} computed on the pooled rows, since some folds are too small or lack a class."


@_note()
def zero_in_groups(*, metrics: Sequence[str], count: int, groups: int, over: str) -> str:
    return f"{_subject(metrics)} set to 0 in {count:,} of {groups:,} {over}: the predictions leave a denominator empty."


@_note()
def groups_left_out(*, metrics: Sequence[str], count: int, groups: int, reason: str) -> str:
    return f"{_subject(metrics)} undefined in {count:,} of {groups:,} groups, which are left out: {reason}."


# Notes on the rows.


@_note()
def scales_differ(*, over: str, mean: float, pooled: float) -> str:
    return (
        f"The AUC is {number(mean)} within the {over} but {number(pooled)} pooled, so their scores seem to be on "
        "different scales. The curves and any one threshold use the pooled scores."
    )


@_message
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


@_note("repeated_rows")
def truth_repeats(*, copies: int, rows: int) -> str:
    return f"The truth repeats itself: {copies} times the same {rows:,} answers. {_if_repeated()}"


@_note("repeated_rows")
def ids_recur(*, column: str, ids: int, rows: int) -> str:
    return (
        f"{column} has only {ids:,} ids in {rows:,} rows. {_if_repeated()} For related rows, use {option('cluster')}."
    )


@_note("repeated_rows")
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


@_note()
def dropped_rows(*, rows: int) -> str:
    return f"Rows left out for a missing value: {rows:,}."


@_note()
def background_left_out(*, labels: Sequence[Label]) -> str:
    return f"Averages over classes leave out the background: {listed(labels)}."


@_note()
def like_logits() -> str:
    return (
        "The scores look like logits, and each column is ranked as given. If they are, pass them as "
        f"{option('y_logits')}: a softmax changes each class's ranking, and probabilities give more results."
    )


@_note()
def ignored_rows(*, rows: int) -> str:
    return f"Rows left out for a truth that is ignored: {rows:,}."


@_note()
def unmatched_rows(*, rows: int) -> str:
    return f"Rows left out for having no match in the join: {rows:,}."


@_note()
def similar_labels(*, spellings: Sequence[Sequence[Label]], column: str | None = None) -> str:
    sets = "; ".join(listed(each) for each in spellings[:4]) + "; ..." * (len(spellings) > 4)
    things = "classes" if column is None else f"values of {column}"
    return f"{sets} count as different {things}. If they are one, correct them."


@_note()
def few_clusters() -> str:
    return "The rows are worth two clusters at most, so nothing can be said of others."


@_note()
def segment_differs(*, metric: str, side: str, segments: Sequence[Mapping[str, Label]]) -> str:
    return f"{metric} is {side} than in the rest, beyond chance, for {listed(map(segment_name, segments), 4)}."


@_note()
def segment_gap(*, metrics: Sequence[str], reference: str, names: Sequence[str]) -> str:
    return f"The gap to {reference} is beyond chance in {', '.join(metrics)}, for {listed(names, 4)}."


@_note()
def tiny_segments(*, column: str, values: int) -> str:
    return (
        f"{column} has {values:,} values, and most segments are too small to judge. If it holds numbers or dates, "
        f"cut it, as in {option('bins', {column: 5})} or {option('bins', {column: 'month'})}."
    )


@_message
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


# Notes on one model. `prices` are those of a miss, in false alarms, between which it beats both constant answers.


@_note()
def below_baseline(*, accuracy: float, baseline: float, these_rows: bool, prices: tuple[float, float] | None) -> str:
    subject = "On these rows, accuracy" if these_rows else "Accuracy"
    worth = "" if prices is None else f" {_when_cheaper(*prices)}"
    own, other = apart(accuracy, baseline)
    return f"{subject} {own} does not beat the best constant answer's {other}.{worth}"


@_note("no_better_than_constant")
def no_cheaper_than_constant(*, cost: float, baseline: float) -> str:
    own, other = apart(cost, baseline)
    return f"The model is no better than a constant answer: {own} a row against {other}."


@_note("no_better_than_constant")
def no_fewer_errors_than_constant(*, prices: tuple[float, float]) -> str:
    answer = "nobody" if prices[0] >= 1 else "everybody"
    return f"On new cases it makes no fewer errors than flagging {answer}. {_when_cheaper(*prices)}"


def _when_cheaper(low: float, high: float) -> str:
    if low >= high:
        return "At no price of a miss is the model cheaper than a constant answer."
    return f"The model is cheaper than the constant answer {_price_limits(low, high)}."


def _price_limits(low: float, high: float) -> str:
    # The end that lies nearer to equal prices comes first.
    if low >= 1:
        return f"once a miss costs more than {_false_alarms(low)}" + f", and less than {price(high)}" * (high < inf)
    return f"while a miss costs less than {_false_alarms(high)}" + f", and more than {price(low)}" * (low > 0)


def _false_alarms(amount: float) -> str:
    return f"{price(amount)} false alarm{'s' * (price(amount) != '1')}"


@_note()
def flag_nobody(*, goal: str) -> str:
    return f"Flagging nobody gives {goal}, so the model is of no use for this goal."


@_note()
def worse_than_chance() -> str:
    return "The AUC is below 0.5. Check the positive class, and that higher scores mean it."


@_note()
def label_thresholds_chosen(*, goal: str) -> str:
    return (
        f"Each label's threshold was chosen on these rows for {goal}, so the metrics of the predictions and their "
        "intervals are optimistic. For honest figures, set these thresholds on other rows."
    )


@_note()
def abstained(*, share: float) -> str:
    return (
        f"The model gave no answer for {percent(share)} of the rows. Each is wrong for its true class, and a "
        "prediction of no class."
    )


@_note()
def no_threshold() -> str:
    return (
        f"The scores do not all lie in [0, 1], so there is no default threshold. Set one with {option('threshold')}, "
        f"or have one chosen with {option('maximize')}, {option('subject_to')} or {option('cost_fn')}."
    )


@_note()
def miscalibrated(*, better_threshold: float) -> str:
    where = f"Rows turn mostly positive near {better_threshold:.2g}"
    where = "At no score are most rows positive" if better_threshold == inf else where
    return (
        f"The scores are poorly calibrated, so the threshold 0.5 misleads. {where}: "
        f"choose one with {option('maximize')}."
    )


@_note()
def bound_in_doubt(*, constraint: str, expected: float) -> str:
    return (
        f"{constraint} holds on these rows, but on new ones expect {number(expected)}. "
        f"Add {option('cautious', True)} for a threshold that keeps to it."
    )


# The goal of a threshold, and the sentences of a report's verdict.


@_message
def goal(*, metric: str, highest: bool, constraints: Sequence[str], assured: bool) -> str:
    best = f"the {'highest' if highest else 'lowest'} {metric}"
    return f"{best} with {' and '.join(constraints)}{' assured' * assured}" if constraints else best


@_message
def outcomes(*, cases: int, found: Estimate, missed: Estimate, false_alarms: Estimate, prevalence: float | None) -> str:
    at = "" if prevalence is None else f" at {percent(prevalence)} prevalence"
    counts = (
        f"{people(each.value)} {what}" + f" ({people(each.low)} to {people(each.high)})" * (each.low <= each.high)
        for what, each in {"found": found, "missed": missed, "false alarms": false_alarms}.items()
    )
    return f"Of {cases:,} new cases{at}: {', '.join(counts)}."


@_message
def accuracy_not_above(*, accuracy: float, baseline: float, equal: bool) -> str:
    relation = "only equals" if equal else "is below"
    own, other = apart(accuracy, baseline)
    return f"Accuracy {own} {relation} the best constant answer's {other}."


@_message
def accuracy_above(*, accuracy: float, baseline: float, clearly: bool, p: float, binomial_p: float | None) -> str:
    tests = p_value(p)
    if binomial_p is not None and p_value(binomial_p) != tests:
        tests += f"; binomial {p_value(binomial_p)}"
    relation = "beats" if clearly else "is not clearly above"
    own, other = apart(accuracy, baseline)
    return f"Accuracy {own} {relation} the best constant answer's {other} ({tests})."


@_message
def cost_against_constant(*, cost: float, baseline: float) -> str:
    own, other = apart(cost, baseline)
    return f"Its errors cost {own} a row, against {other} for the cheapest constant answer."


@_message
def flags_almost_nobody() -> str:
    return (
        f"The default threshold of 0.5 flags almost nobody: have one chosen with {option('maximize', 'f1')}, "
        f"or by the price of a miss with {option('cost_fn')}."
    )


Outcome = Literal["yes", "unclear", "no"]
Constant = Literal["nobody", "everybody", "commonest", "cheapest"]


@_message
def against_doing_nothing(
    *, models: Sequence[str], outcome: Outcome, by_cost: bool, constant: Constant, prices: tuple[float, float] | None
) -> str:
    several = len(models) > 1
    subject = joined_with_and(models) or "This model"
    s, does, it, its = ("", "do", "they", "their") if several else ("s", "does", "it", "its")
    answer = f"flagging {constant}" if constant in ("nobody", "everybody") else f"always giving the {constant} answer"
    no = "no " * (outcome == "no")
    reason = f"{its} errors cost {no}less than" if by_cost else f"{it} make{s} {no}fewer errors than"
    if outcome == "yes":
        return f"{subject} beat{s} doing nothing: {reason} {answer}."
    if outcome == "unclear":
        return f"{subject} {does} not clearly beat doing nothing: {reason} {answer}, but that may be chance."
    unless = " if all errors cost the same" * (not by_cost)
    pays = "" if prices is None else f" It does {_price_limits(*prices)}."
    return f"{subject} {does} not beat doing nothing{unless}: {reason} {answer}.{pays}"


AucGrade = Literal["below_chance", "chance", "fair", "perhaps_good", "good"]


@_message
def auc(*, value: float, averaged: bool, grade: AucGrade) -> str:
    readings = {
        "below_chance": "is worse than chance (0.5)",
        "chance": "cannot be told from chance (0.5)",
        "fair": "is better than chance (0.5), but short of the 0.9 commonly called good",
        "perhaps_good": "is better than chance (0.5), and may reach the 0.9 commonly called good",
        "good": "is above 0.9, which is commonly called good",
    }
    shown, _ = apart(value, 0.5 if value < 0.7 else 0.9)
    return f"{'Mean AUC' if averaged else 'AUC'} {shown} {readings[grade]}."


@_message
def lead_metric(*, metric: str, estimate: Estimate) -> str:
    interval = "" if isnan(estimate.low) else f" ({between(estimate.low, estimate.high)})"
    return f"{metric} is {number(estimate.value)}{interval}."


# Comparisons and checks.


@_message
def compared(*, metric: str, ideal: float | None) -> str:
    return metric if ideal is None else f"{metric}'s distance from {ideal:g}"


@_message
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


@_message
def rows_needed(*, rows: int) -> str:
    return f"About {rows:,} rows would settle a difference of this size."


@_message
def best_of_many(*, model: str, models: int, metric: str, value: float, alone: bool) -> str:
    if alone:
        return f"{model} is the best of {models} models: {metric} {number(value)}. One-sided tests rule out the others."
    return f"{model} leads {models} models with {metric} {number(value)}."


@_message
def other_contenders(*, models: Sequence[str], ruled_out: int) -> str:
    if not ruled_out:
        return "None of the others can be ruled out as the best."
    *first, last = [*models[:4], *[f"one of {len(models) - 4} more"] * (len(models) > 4)]
    rest = f"other {ruled_out} are" if ruled_out > 1 else "other one is"
    return f"The best may also be {', '.join(first)}{' or ' * bool(first)}{last}; the {rest} ruled out."


@_message
def no_tests() -> str:
    return "No difference was tested, so nothing is corrected for the number of tests."


@_message
def holm_family(*, rivals: int, segments: int) -> str:
    if rivals == 1 and not segments:
        return "Each metric is a single test, so Holm's correction changes nothing."
    families = [f"{rivals} tests on all rows"] * (rivals > 1)
    families += [f"{rivals * segments:,} tests in the segments"] * (rivals * segments > 1)
    if not families:
        return "Each metric is a single test in each part, so Holm's correction changes nothing."
    return f"P-values and intervals have Holm's correction for each metric's {', and apart for its '.join(families)}."


@_note()
def chosen_thresholds() -> str:
    return "Each model's threshold was chosen on these rows, so the comparison uses what to expect on new rows."


@_message
def unpaired_family(*, segments: int) -> str:
    correction = f" Bonferroni's correction covers each metric's tests in {segments:,} segments." * (segments > 1)
    return f"The two reports are taken to be on different, independent rows.{correction}"


@_note()
def prevalence_differs(*, old: float, new: float, moving: Sequence[str], steady: Sequence[str]) -> str:
    change = (
        "The shares of the classes differ"
        if isnan(new)
        else f"The prevalence went from {percent(old)} to {percent(new)}"
    )
    remedy = f" Go by {', '.join(steady)}." if steady else ""
    return f"{change}, which moves these even if the model is as good: {', '.join(moving)}.{remedy}"


@_note()
def classes_differ(*, labels: Sequence[str]) -> str:
    return f"Only one of the reports has {listed(labels)}, so their averages are over different classes."


@_note()
def thresholds_differ() -> str:
    return "The thresholds differ, which moves every metric of the decisions."


@_note()
def unmatched_segments(*, segments: int) -> str:
    return f"Segments that only one of the reports has, and so are not compared: {segments:,}."


@_note()
def restated(*, prevalence: float, left_out: Sequence[str] = ()) -> str:
    others = f" That cannot be done for {', '.join(left_out)}, so there is none to show." if left_out else ""
    return f"The differences are restated at {percent(prevalence)} prevalence.{others}"


@_message
def of_model(*, model: str, message: str) -> str:
    return f"{model}: {message}"


@_message
def shortfall(*, certified: str, segment: Mapping[str, Label], wanted: float, rows: int | None) -> str:
    subject = f"The rows of {segment_name(segment)}" if segment else "These rows"
    more = "" if rows is None else f" About {rows:,} rows would settle the bound of {wanted:g}."
    return f"{subject} can certify {certified}.{more}"


@_message
def of_every_model(*, models: int, message: str) -> str:
    return f"{'Both models' if models == 2 else 'Every model'}: {message}"


@_message
def misses_bound(*, value: str, by: str, surely: bool) -> str:
    return f"at {value}, it {'misses' if surely else 'may miss'} the bound by {'up to ' * (not surely)}{by}"


@_message
def unmet(*, condition: str, segment: str, why: str) -> str:
    return f"{condition}{f' for {segment}' * bool(segment)}: {why}."


@_message
def check_outcome(*, status: str, conditions: Mapping[str, int]) -> str:
    words = {"pass": "passed", "fail": "failed", "inconclusive": "inconclusive"}
    tally = ", ".join(f"{conditions[each]:,} {word}" for each, word in words.items() if conditions.get(each))
    return f"{words[status].capitalize()} ({tally})."


# Diagnoses.


@_message
def has_value(*, column: str, value: Label | None) -> str:
    return f"{column} is missing" if value is None else f"{column} = {value}"


@_message
def in_range(*, column: str, low: float | str, high: float | str) -> str:
    if low == -inf:
        return f"{column} is not missing" if high == inf else f"{column} <= {high}"
    return f"{column} >= {low}" if high == inf else f"{low} <= {column} <= {high}"


@_message
def weak_segment(*, metric: str, where: str, value: float, reference: float, baseline: str | None) -> str:
    if baseline is None:
        return f"The model is weak where {where}: {metric} {number(value)}, against {number(reference)} elsewhere."
    return f"The model got worse where {where}: {metric} {number(value)}, against {number(reference)} for {baseline}."


@_message
def more_weak_segments(*, count: int) -> str:
    return f"{count} more segment{'s' * (count > 1)} held up too."


@_message
def no_weak_segment(*, metric: str, baseline: str | None) -> str:
    how = "is worse than elsewhere" if baseline is None else f"fell from {baseline}, and by more than elsewhere"
    return f"No segment was found in which {metric} {how}."


@_message
def nothing_searched(*, too_few_rows: bool) -> str:
    why = "there are too few rows or clusters" if too_few_rows else "every column was left out"
    return f"Nothing was searched: {why}."


@_message
def could_have_missed(*, gaps: Mapping[float, float]) -> str:
    if not (sizes := [f"{number(abs(gap))} in {percent(share)}" for share, gap in gaps.items() if not isnan(gap)]):
        return "A gap of any size could have been missed."
    return f"A gap could have been missed if it is under {', or '.join([f'{sizes[0]} of the rows', *sizes[1:]])}."


@_message
def on_all_rows(*, metric: str, estimate: Estimate, change: Estimate | None) -> str:
    if isnan(estimate.value):
        return f"On all rows {metric} is undefined: {estimate.reason}."
    moved = "" if change is None else f", a change of {signed(change.value)}"
    shown = between(*(estimate.low, estimate.high) if change is None else (change.low, change.high))
    return f"On all rows {metric} is {number(estimate.value)}{moved}{f' ({shown})' * bool(shown)}."


@_message
def search_method(*, columns: int, searched_rows: int, held_out_rows: int, candidates: int, by_cluster: bool) -> str:
    return (
        f"Searched {columns:,} column{'s' * (columns != 1)} on {searched_rows:,} rows, and tested {candidates} "
        f"candidate{'s' * (candidates != 1)} on the other {held_out_rows:,}"
        f"{', which share no cluster with them' * by_cluster}."
    )


@_message
def held_out_figures(*, has_baseline: bool) -> str:
    mix = "" if has_baseline else " The rest are taken at the segment's own mix of classes."
    return f"Values come from those, and the gaps' intervals hold together.{mix}"


@_message
def worst_rows_title(*, baseline: str | None, by_score: bool) -> str:
    if baseline is None:
        return "The most confident errors." if by_score else "Some of the errors."
    return f"The rows on which the model and {baseline} disagree, starting with those that it broke."


@_note()
def columns_left_out(*, columns: Sequence[str], why: str) -> str:
    reasons = {
        "id": "looks like an id, since no value recurs in enough rows or clusters",
        "constant": "has only one value",
        "lists": "has several values a row",
        "truth": "gives away the truth",
        "answer": "repeats the model's answer",
    }
    return f"Not searched: {listed(columns, 30)}. {'Each' if len(columns) > 1 else 'It'} {reasons[why]}."


@_note("repeated_rows")
def ids_as_clusters() -> str:
    return "The ids recur, so the rows of each were taken as one cluster."


@_note("repeated_rows")
def copies_in_both_halves() -> str:
    return (
        "The rows look repeated. A row that was searched may then have a copy among those tested, so a finding "
        f"could be chance. Name the column that identifies a row as {option('cluster')}."
    )


@_note()
def only_some_paired(*, most: int) -> str:
    return f"Every column was searched alone, but only the {most} most promising were searched in pairs."


# The size of a study.


@_message
def study_goal(*, metrics: Sequence[str], width: float | None, bounds: Sequence[str], level: float) -> str:
    if width is None:
        return f"a gate on {' and '.join(bounds)} passes, at {percent(level)} confidence"
    intervals = f"interval of {metrics[0]} is" if len(metrics) == 1 else f"intervals of {' and '.join(metrics)} are"
    return f"the {percent(level)} {intervals} at most {width:g} wide"


@_message
def sample_size(*, rows: int, positives: int, power: float, goal: str) -> str:
    return f"With {rows:,} rows, about {positives:,} of them positive, the chance is {power:.0%} that {goal}."


@_message
def sample_size_basis(*, assumed: Mapping[str, float], prevalence: float, pilot_rows: int | None, studies: int) -> str:
    values = " and ".join(f"{name} of {number(value)}" for name, value in assumed.items())
    source = "" if pilot_rows is None else f", as in the pilot's {pilot_rows:,} rows, whose own luck is not allowed for"
    return (
        f"That is from {studies:,} simulated studies of independent rows, with a true {values} at a prevalence of "
        f"{percent(prevalence)}{source}."
    )
