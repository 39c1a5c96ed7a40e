"""Notes on one model, and the sentences of a report's verdict."""

from collections.abc import Sequence
from math import inf, isnan
from typing import Literal

from fourfold.keywords import option
from fourfold.messages.kinds import as_message, as_note
from fourfold.results import Estimate
from fourfold.words import (
    apart,
    between,
    joined_with_and,
    number,
    p_value,
    people,
    percent,
    price,
    whole_parts,
)

# Notes on one model. `prices` are those of a miss, in false alarms, between which it beats both constant answers.


@as_note()
def below_baseline(*, accuracy: float, baseline: float, these_rows: bool, prices: tuple[float, float] | None) -> str:
    subject = "On these rows, accuracy" if these_rows else "Accuracy"
    worth = "" if prices is None else f" {_when_cheaper(*prices)}"
    own, other = apart(accuracy, baseline)
    return f"{subject} {own} does not beat the best constant answer's {other}.{worth}"


@as_note("no_better_than_constant")
def no_cheaper_than_constant(*, cost: float, baseline: float) -> str:
    own, other = apart(cost, baseline)
    return f"The model is no better than a constant answer: {own} a row against {other}."


@as_note("no_better_than_constant")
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


@as_note()
def flag_nobody(*, goal: str) -> str:
    return f"Flagging nobody gives {goal}, so the model is of no use for this goal."


@as_note()
def worse_than_chance() -> str:
    return "The AUC is below 0.5. Check the positive class, and that higher scores mean it."


@as_note()
def label_thresholds_chosen(*, goal: str) -> str:
    return (
        f"Each label's threshold was chosen on these rows for {goal}, so the metrics of the predictions and their "
        "intervals are optimistic. For honest figures, set these thresholds on other rows."
    )


@as_note()
def abstained(*, share: float) -> str:
    return (
        f"The model gave no answer for {percent(share)} of the rows. Each is wrong for its true class, and a "
        "prediction of no class."
    )


@as_note()
def no_threshold() -> str:
    return (
        f"The scores do not all lie in [0, 1], so there is no default threshold. Set one with {option('threshold')}, "
        f"or have one chosen with {option('maximize')}, {option('subject_to')} or {option('cost_fn')}."
    )


@as_note()
def miscalibrated(*, better_threshold: float) -> str:
    where = f"Rows turn mostly positive near {better_threshold:.2g}"
    where = "At no score are most rows positive" if better_threshold == inf else where
    return (
        f"The scores are poorly calibrated, so the threshold 0.5 misleads. {where}: "
        f"choose one with {option('maximize')}."
    )


@as_note()
def bound_in_doubt(*, constraint: str, expected: float) -> str:
    return (
        f"{constraint} holds on these rows, but on new ones expect {number(expected)}. "
        f"Add {option('cautious', True)} for a threshold that keeps to it."
    )


# The goal of a threshold, and the sentences of a report's verdict.


@as_message
def goal(*, metric: str, highest: bool, constraints: Sequence[str], assured: bool) -> str:
    best = f"the {'highest' if highest else 'lowest'} {metric}"
    return f"{best} with {' and '.join(constraints)}{' assured' * assured}" if constraints else best


@as_message
def outcomes(*, cases: int, found: Estimate, missed: Estimate, false_alarms: Estimate, prevalence: float | None) -> str:
    at = "" if prevalence is None else f" at {percent(prevalence)} prevalence"
    shown = zip(("found", "missed", "false alarms"), (*whole_parts(found, missed), false_alarms), strict=True)
    counts = (
        f"{people(value)} {what}" + f" ({people(each.low)} to {people(each.high)})" * (each.low <= each.high)
        for (what, value), each in zip(shown, (found, missed, false_alarms), strict=True)
    )
    return f"Of {cases:,} new cases{at}: {', '.join(counts)}."


@as_message
def accuracy_not_above(*, accuracy: float, baseline: float, equal: bool) -> str:
    relation = "only equals" if equal else "is below"
    own, other = apart(accuracy, baseline)
    return f"Accuracy {own} {relation} the best constant answer's {other}."


@as_message
def accuracy_above(*, accuracy: float, baseline: float, clearly: bool, p: float, binomial_p: float | None) -> str:
    tests = p_value(p)
    if binomial_p is not None and p_value(binomial_p) != tests:
        tests += f"; binomial {p_value(binomial_p)}"
    relation = "beats" if clearly else "is not clearly above"
    own, other = apart(accuracy, baseline)
    return f"Accuracy {own} {relation} the best constant answer's {other} ({tests})."


@as_message
def cost_against_constant(*, cost: float, baseline: float) -> str:
    own, other = apart(cost, baseline)
    return f"Its errors cost {own} a row, against {other} for the cheapest constant answer."


@as_message
def flags_almost_nobody() -> str:
    return (
        f"The default threshold of 0.5 flags almost nobody: have one chosen with {option('maximize', 'f1')}, "
        f"or by the price of a miss with {option('cost_fn')}."
    )


Outcome = Literal["yes", "unclear", "no"]
Constant = Literal["nobody", "everybody", "commonest", "cheapest"]


@as_message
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


@as_message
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


@as_message
def lead_metric(*, metric: str, estimate: Estimate) -> str:
    interval = "" if isnan(estimate.low) else f" ({between(estimate.low, estimate.high)})"
    return f"{metric} is {number(estimate.value)}{interval}."
