"""A comparison or a check, with the verdict first."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import ceil, floor, inf, isnan

import fourfold.messages as messages
from fourfold.decisions.dominance import Cheaper, Dominance
from fourfold.evaluation.check import Check, Condition, failures_first
from fourfold.evaluation.compare import Comparison, rivals_in_detail
from fourfold.evaluation.differences import Difference
from fourfold.keywords import option
from fourfold.render.blocks import Paragraph, Section, Table, Tone, tone_of
from fourfold.render.report_blocks import (
    estimate_cells,
    interval_heading,
    left_out,
    note_blocks,
    setting,
    thresholds_text,
    what_was_read,
)
from fourfold.render.selection import MOST_LINES, headline_differences
from fourfold.words import between, digits_apart, digits_for, number, p_figure, percent, price, segment_name, signed

_MOST_RANKED, _MOST_NOTES_UNDER_A_RANKING = 30, 3
_LONGEST_NAME_IN_A_HEADING = 14
_MOST_SHORTFALLS = 5
_MOST_CONDITIONS = 60


def comparison_sections(result: Comparison) -> list[Section]:
    """A comparison as sections, for the terminal and Markdown."""
    first = result.reports[result.baseline]
    thresholds = {name: thresholds_text(report) or "none" for name, report in result.reports.items()}
    heading = [Paragraph(what_was_read(result.source, result.rows), "faint")]
    if not result.paired:
        heading = [
            Paragraph(f"{name}: {what_was_read(report.source, report.rows)} {setting(report)}", "faint")
            for name, report in result.reports.items()
        ]
    elif len(set(thresholds.values())) == 1:
        heading.append(Paragraph(setting(first), "faint"))
    else:
        heading.append(Paragraph(setting(first, threshold=False), "faint"))
        heading.append(Paragraph(f"Thresholds: {', '.join(f'{k} {v}' for k, v in thresholds.items())}.", "faint"))
    return [
        [Paragraph(result.verdict, "strong")],
        [*heading],
        _ranking(result),
        *(_model(result, name) for name in _tabled(result)),
        _segments(result),
        [Paragraph(result.family, "faint"), *_notes(result)],
    ]


def shown_rivals(result: Comparison) -> Sequence[str]:
    """The models whose differences from the baseline are listed for each metric."""
    return rivals_in_detail(list(result.reports), result.ranking) if result.joint else list(result.reports)[1:]


def _tabled(result: Comparison) -> Sequence[str]:
    """A long ranking fills the screen by itself."""
    return shown_rivals(result) if len(result.reports) <= MOST_LINES or not result.joint else []


def _notes(result: Comparison) -> Section:
    """Under a long ranking, only the first few: each model may have its own."""
    shown = result.notes if _tabled(result) else result.notes[:_MOST_NOTES_UNDER_A_RANKING]
    return [*note_blocks(shown), *left_out(len(shown), len(result.notes), "notes")]


def standing_cells(result: Comparison, model: str) -> list[str]:
    """A model's lead metric and its interval, whether it may be the best, and its verdict against the baseline."""
    against = "(itself)" if model == result.baseline else difference_cells(result.difference(result.lead, model))[-1]
    return [*estimate_cells(result.reports[model].on_new_rows(result.lead)), _standing(result, model), against]


def _standing(result: Comparison, model: str) -> str:
    if result.reports[model].about[result.lead].untested:
        return "untested"
    return "contender" if model in result.contenders else "ruled out"


def standing_header(result: Comparison) -> list[str]:
    lead = result.reports[result.baseline].title(result.lead)
    return [lead, interval_heading(result.confidence_level), "as the best", f"against {result.baseline}"]


def _ranking(result: Comparison) -> Section:
    if not result.joint:
        return []
    shown = result.ranking[:_MOST_RANKED]
    rows = [[str(place), name, *standing_cells(result, name)] for place, name in enumerate(shown, 1)]
    tones: list[Tone] = ["strong" if _standing(result, name) == "contender" else "plain" for name in shown]
    *header, against = standing_header(result)
    if len(result.baseline) > _LONGEST_NAME_IN_A_HEADING and result.baseline in shown:
        against = f"against no. {shown.index(result.baseline) + 1}"
    table = Table(["", "", *header, against], rows, "rLrlll", tones)
    return [table, *left_out(len(shown), len(result.ranking), "models")]


def difference_cells(difference: Difference) -> list[str]:
    digits = digits_for(difference.low, difference.high)
    p = "" if isnan(difference.p_adjusted) else p_figure(difference.p_adjusted)
    verdict = "unclear" if difference.verdict == "inconclusive" else difference.verdict  # to fit 80 columns
    return [signed(difference.value, digits), between(difference.low, difference.high, digits), p, verdict]


def own_values(difference: Difference) -> list[str]:
    """The baseline's value and the model's."""
    return [number(difference.of_baseline), number(difference.of_model)]


def _model(result: Comparison, model: str) -> Section:
    own = headline_differences(result, model)
    rows = [[result.title(each.metric), *own_values(each), *difference_cells(each)] for each in own]
    header = ["", result.baseline, model, "change", interval_heading(result.confidence_level), "p", ""]
    for row, each in zip(rows, own, strict=True):
        row[0] += "*" * each.moves_with_prevalence
    table = Table(header, rows, "lrrrlrl", [tone_of(each.verdict) for each in own])
    if any(each.moves_with_prevalence for each in own):
        return [table, Paragraph("* It moves with the prevalence, which differs.", "faint")]
    changes = [messages.compared(metric=each.metric, ideal=each.ideal) for each in own if each.ideal is not None]
    explained = [Paragraph(f"The change is that in {', and in '.join(changes)}.", "faint")] * bool(changes)
    return [table, *explained, *(Paragraph(dominance_text(each)) for each in result.dominance if each.model == model)]


def dominance_text(found: Dominance) -> str:
    """Say how two ROC curves lie, and where each model is cheaper if they cross."""
    thinned = "" if found.exact else " (to within 0.002)"
    if found.relation == "identical":
        return f"The ROC curves are identical{thinned}."
    if found.relation != "crossing":
        above, below = (found.model, found.baseline)[:: 1 if found.relation == "dominates" else -1]
        return f"The ROC curve of {above} lies nowhere below that of {below}{thinned}: it is as cheap at every price."
    if found.beyond_noise is False:
        return "The ROC curves cross, within noise."
    noise = ", by more than noise" if found.beyond_noise else ""
    times = "" if found.crossing_count == 1 else f" {found.crossing_count:,} times, chiefly"
    ranges = [each for each in found.cheaper if each.model is not None]
    cheaper = "; ".join(map(_price_range, ranges[:4])) + ("; and so on" if len(ranges) > 4 else "")
    where = f"The ROC curves cross{times} near {percent(found.crossings[0].fpr)} FPR{noise}."
    return f"{where} Cheaper, by the price of a miss in false alarms: {cheaper}." if ranges else where


def _price_range(cheaper: Cheaper) -> str:
    low, high = price(cheaper.low), price(cheaper.high)
    if cheaper.high == inf:
        return f"{cheaper.model} {f'above {low}' if cheaper.low else 'at every price'}"
    return f"{cheaper.model} {f'from {low} to' if cheaper.low else 'below'} {high}"


def _segments(result: Comparison) -> Section:
    found = [(segment, each) for segment in result.groups for each in segment.differences if each.metric == result.lead]
    if not found:
        return []
    several, shown = len(result.reports) > 2, found[: 2 * MOST_LINES]
    rows = [
        [segment_name(g.by), each.model if several else "", f"{g.rows:,}", *difference_cells(each)] for g, each in shown
    ]
    header = [
        f"{result.title(result.lead)} by segment",
        "",
        "rows",
        "change",
        interval_heading(result.confidence_level),
        "p",
        "",
    ]
    table = Table(header, rows, "LLrrlrl", [tone_of(each.verdict) for _, each in shown])
    return [table, *left_out(len(shown), len(found), "lines")]


def condition_text(result: Check, condition: Condition) -> str:
    """A condition in short, such as ``recall >= 0.9``."""
    about = result.report.about[condition.metric]
    change = "drop" if about.higher_is_better else "rise"
    if about.ideal is not None:
        change = "worsening"
    phrase = {"min": ">=", "max": "<=", "max_drop": f"{change} <=", "max_gap": "gap <=", "min_ratio": "ratio >="}[
        condition.kind
    ]
    return f"{result.report.title(condition.metric)} {phrase} {condition.bound:g}"


def condition_place(condition: Condition) -> str:
    """The segment that a condition is judged in, or the two that it is judged between."""
    if not condition.between:
        return segment_name(condition.by)
    lower, higher = condition.between
    return f"{segment_name(lower)} vs {', '.join(map(str, higher.values()))}"


def condition_cells(condition: Condition) -> list[str]:
    """The value and its interval. A change has its sign, or a gain would read as the drop."""
    value, low, high = condition.estimate.value, condition.estimate.low, condition.estimate.high
    marks = (condition.bound, -condition.bound)
    digits = max(digits_apart(each, mark, digits_for(low, high)) for each in (value, low, high) for mark in marks)
    return [(signed if condition.kind == "max_drop" else number)(value, digits), between(low, high, digits)]


def bound_of(result: Check, condition: Condition) -> float:
    """The bound on the scale of the estimate, where a drop is negative."""
    return -condition.bound if _is_drop(result, condition) else condition.bound


def _is_drop(result: Check, condition: Condition) -> bool:
    return condition.kind == "max_drop" and result.report.about[condition.metric].higher_is_better


def shortfall_of(result: Check, condition: Condition) -> str:
    """Say by how much a condition misses its bound, or may miss it. Nothing if it meets it."""
    estimate, bound = condition.estimate, bound_of(result, condition)
    if condition.evidence == "pass":
        return ""
    if condition.evidence == "inconclusive" and estimate.reason:
        return estimate.reason
    from_below = condition.kind in ("min", "min_ratio") or _is_drop(result, condition)
    worst = estimate.value if condition.evidence == "fail" else estimate.low if from_below else estimate.high
    value = condition_cells(condition)[0]
    return messages.misses_bound(value=value, by=number(abs(worst - bound)), surely=condition.evidence == "fail")


def value_heading(result: Check) -> str:
    """The heading of the values, which are for new rows if a threshold was chosen or a prevalence given."""
    return "new rows" if result.report.expected else "value"


def _shortfall(result: Check, condition: Condition) -> str:
    """What the rows can certify of an undecided condition. The bound is rounded so that it would pass."""
    assert condition.certified is not None
    scale = 10 ** digits_for(condition.estimate.low, condition.estimate.high)
    bound = (floor if condition.kind == "min" else ceil)(condition.certified * scale) / scale
    return messages.shortfall(
        certified=condition_text(result, replace(condition, bound=bound)),
        segment=condition.by,
        wanted=condition.bound,
        rows=condition.rows_needed,
    )


def _unjudged(result: Check, shown: Sequence[Condition]) -> Section:
    """Why conditions could not be judged at all, once for each metric and reason."""
    reasons = {(each.metric, each.estimate.reason): None for each in shown if each.evidence == "inconclusive"}
    return [Paragraph(f"{result.report.title(name)} cannot be judged: {why}.") for name, why in reasons if why]


def check_verdict(result: Check) -> str:
    return messages.check_outcome(status=result.status, conditions=Counter(each.status for each in result.conditions))


def check_sections(result: Check) -> list[Section]:
    """A check as sections, for the terminal and Markdown."""
    report, shown = result.report, result.conditions
    if len(shown) > _MOST_CONDITIONS:
        shown = failures_first(shown)[:_MOST_CONDITIONS]
    rows = []
    for each in shown:
        status = each.status.upper() + "*" * (each.status != each.evidence)
        rows.append([status, condition_text(result, each), condition_place(each), *condition_cells(each)])
    header = [
        "",
        "condition",
        "",
        value_heading(result),
        interval_heading(report.confidence_level),
    ]
    undecided = [each for each in shown if each.certified is not None][:_MOST_SHORTFALLS]
    settled = any(each.status != each.evidence for each in shown)
    return [
        [Paragraph(what_was_read(report.source, report.rows), "faint"), Paragraph(setting(report), "faint")],
        [
            Table(header, rows, "llLrl", [tone_of(each.status) for each in shown]),
            *left_out(len(shown), len(result.conditions), "conditions"),
            *[Paragraph(f"* The interval cannot tell; settled by {option('inconclusive')}.", "faint")] * settled,
        ],
        [*(Paragraph(_shortfall(result, each)) for each in undecided), *_unjudged(result, shown)],
        note_blocks(result.comparison.notes if result.comparison else report.notes),
        [Paragraph(check_verdict(result), "strong")],
    ]
